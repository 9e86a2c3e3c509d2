//! The CloudWatch metrics.

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Metric {
    RunsSucceeded,
    RunsFailed,
    RunsBlocked,
    Steps,
    Throttles,
    RefusedEvents,
    InvalidPolicies,
    Sweeps,
    UnreachableScopes,
    BreakersTripped,
}
