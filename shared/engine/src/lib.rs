//! All of addonkeeper's I/O: observe, apply, record. The functions and the CLI share it.
//!
//! `handlers::intake` enqueues a `ReconcileRequest` for an event, and `handlers::reconcile` passes
//! it to the `reconciler`, which calls `observe`, the planner, `store`, `apply` and `queue` in turn.

mod apply;
mod aws;
mod controls;
pub mod doctor;
mod engine;
mod environment;
mod error;
pub mod handlers;
mod kubernetes;
mod metrics;
mod observe;
mod policy_generator;
mod preview;
mod publisher;
mod queue;
mod random;
mod reconciler;
pub mod rollout;
mod settings;
pub mod store;

pub use aws::identity::{get_caller_arn, list_caller_clusters, resolve_cluster_arn};
pub use controls::{
    InFlight, PauseScope, build_run_request, close_breaker, pause_scope, request_refresh,
    resume_scope, trigger_run,
};
pub use engine::Engine;
pub use environment::{Environment, KubernetesConnector};
pub use error::{AwsErrorKind, Error};
pub use observe::reader::{ClusterReader, open_cluster_reader};
pub use policy_generator::{GeneratedPolicy, generate_policy};
pub use preview::{find_active_cluster, preview_cluster};
pub use random::RandomSource;
pub use reconciler::{ReconcileResult, reconcile_cluster};
pub use settings::{KubernetesAccess, Settings};
