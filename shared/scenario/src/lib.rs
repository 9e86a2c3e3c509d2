//! Scenario files, and the runner that executes them through the real handlers in the sandbox.
//!
//! [`run_scenario`] sets up and runs a scenario. [`World`] sets a scenario up for a test that drives the
//! sandbox itself.

mod actions;
mod check;
mod environment;
mod event;
mod expect;
mod format;
mod invariants;
mod report;
mod runner;
mod scheduler;
#[cfg(test)]
mod tests;
mod worker;
mod world;

pub use self::{
    event::{Action, Event},
    expect::{
        AddonExpectation, Bounds, ClusterExpectation, Expectations, FleetExpectation,
        OutcomeExpectation,
    },
    format::{DEMOS, Scenario},
    report::{Entry, EntryKind, Published, Report, Write},
    runner::run_scenario,
    world::{ClockMode, InvocationStats, OnReply, Options, Programs, World},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the scenario {0}: {1}")]
    Unreadable(String, std::io::Error),
    #[error("invalid scenario: {0}")]
    Invalid(String),
    #[error(transparent)]
    Sandbox(#[from] addonkeeper_sandbox::Error),
    #[error("the engine failed: {0}")]
    Engine(String),
}

impl Error {
    fn engine(cause: impl ToString) -> Self {
        Self::Engine(cause.to_string())
    }
}

impl From<addonkeeper_sandbox::ApiError> for Error {
    fn from(api_error: addonkeeper_sandbox::ApiError) -> Self {
        Self::Sandbox(api_error.into())
    }
}
