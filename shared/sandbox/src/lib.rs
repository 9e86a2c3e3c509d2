//! Simulators of AWS and of the clusters in it, served to the real clients in process or
//! on loopback.
//!
//! They follow AWS's documentation and API models, edge cases included, and do not depend on the
//! engine. `docs/sandbox.md` says what is simulated and what is not.

mod arn;
mod calls;
mod clock;
mod cloud;
mod eks;
mod faults;
mod identity;
mod in_process;
mod json;
pub mod kube;
mod lambda;
mod rng;
mod runtime_api;
mod sandbox;
mod server;
mod services;
mod session;
mod stack;
#[cfg(test)]
mod tests;
mod timer_queue;
mod tls;
mod wire;

pub use self::{
    arn::{AccountRegion, get_last_segment, wildcard_match},
    calls::Call,
    clock::{Clock, deserialize_duration, deserialize_optional_duration},
    eks::{
        Actor, AddonEnding, AddonFault, AuthenticationMode, Catalog, CatalogChange, ClusterSpec,
        Creation, Defaults, EndpointAccess, ManagedAddon, Timing, UnsetConditionKeys, Upgrade,
        UpgradeEnding,
    },
    faults::{Delivery, Fault, FaultKind, Interrupt, Interruption},
    identity::SECRET_ACCESS_KEY,
    in_process::InProcessConnector,
    lambda::{DeadLetter, Function, Invocation},
    runtime_api::Bootstrap,
    sandbox::{Options, Sandbox},
    session::Session,
    stack::{Grant, ResolvedTemplate, StackSpec},
    tls::certificate_authority,
    wire::ApiError,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the stack template cannot be deployed: {0}")]
    Template(String),
    #[error("invalid catalog: {0}")]
    Catalog(String),
    #[error("the cluster `{0}` {1}")]
    Cluster(String, String),
    #[error("{} already holds tables; remove it, or name another file", .0.display())]
    DatabaseInUse(std::path::PathBuf),
    #[error("cannot start {0}: {1}")]
    Program(String, std::io::Error),
    #[error(transparent)]
    Refused(#[from] ApiError),
    #[error(transparent)]
    Kubernetes(#[from] kube::Error),
    #[error(transparent)]
    Store(#[from] addonkeeper_embedded::OpenError),
    #[error("not a DynamoDB item: {0}")]
    Item(#[from] serde_dynamo::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
