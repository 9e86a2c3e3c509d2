//! The queue for slots. A cluster in it does not poll: whoever releases a slot notifies the next.

use addonkeeper_core::{
    arn::ClusterArn,
    fleet::{AdmissionError, ConcurrencyLimits, Fleet, Release},
    run::Run,
    state::Waiter,
};
use jiff::Timestamp;

use super::decision::{Decision, ReconcileInput};

/// Queues the cluster for a slot of `run`, to take the release if there is one.
pub(crate) fn join_queue(
    decision: &mut Decision,
    input: &ReconcileInput,
    run: &Run,
    release: Option<Release>,
) {
    // Runs that started first are served first, so a fleet finishes cluster by cluster.
    let name = release.as_ref().map(Release::to_string).unwrap_or_default();
    let key = Some(format!("{:.3}#{}#{name}", run.started_at, input.cluster));
    if key != decision.state.queued {
        leave_queue(decision);
        decision.state.queued = key;
        decision.waiter = Some(Waiter { cluster: input.cluster.clone(), release });
    }
}

pub(crate) fn leave_queue(decision: &mut Decision) {
    decision.state.notification_pending |= decision.state.queued.take().is_some();
}

/// The waiters, in queue order, for which `fleet` has a slot. They leave the queue by themselves.
pub fn select_waiters(
    waiters: Vec<Waiter>,
    mut fleet: Fleet,
    limits: ConcurrencyLimits,
    now: Timestamp,
) -> Vec<ClusterArn> {
    let admit = |Waiter { cluster, release }| {
        let admitted = match fleet.admit(&cluster, release.as_ref(), limits, now) {
            // It has to learn of the breaker, and its other add-ons will need a slot.
            Err(AdmissionError::Breaker) => fleet.admit(&cluster, None, limits, now),
            other => other,
        };
        admitted.is_ok().then_some(cluster)
    };
    waiters.into_iter().filter_map(admit).collect()
}
