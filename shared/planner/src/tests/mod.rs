//! Table and property tests of the decisions. None builds an SDK.

mod addon_plans;
mod case;
mod failure;
mod fixture;
mod health;
mod invariants;
mod lifecycle;
mod messages;
mod model;
mod open_runs;
mod operations;
mod properties;
mod reporting;
mod rollout;
mod run_plans;
mod run_selection;
mod sequences;
mod settings;
mod steps;
