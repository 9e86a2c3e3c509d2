//! Whether a cluster can be reconciled: it may be deleted, replaced, or in the middle of a change.

use addonkeeper_core::{
    fleet::Fleet,
    hash_key::HashKey,
    state::{ClusterState, UpdateHistory},
    version::KubernetesVersion,
};
use jiff::{SignedDuration, Timestamp};

use super::{
    admission,
    decision::{Decision, ReconcileInput},
    records, reporting,
};

/// The version can flap just after an update. If it still differs after this long, the update that
/// explains it is not listed, and the version is taken as correct.
const VERSION_MISMATCH_TIMEOUT: SignedDuration = SignedDuration::from_mins(20);

/// After this long, only a sweep or an event checks a cluster that is not ready.
const READINESS_POLL_TIMEOUT: SignedDuration = SignedDuration::from_hours(24);

/// How the cluster that EKS describes relates to the stored state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Incarnation {
    Current,
    /// A stale read of the cluster that had the name before.
    Previous,
    /// Another cluster has taken the name.
    Recreated,
}

pub fn classify_incarnation(state: &ClusterState, created_at: Timestamp) -> Incarnation {
    match state.updates.created_at {
        _ if state.updates.replaces == Some(created_at) => Incarnation::Previous,
        Some(known) if known != created_at => Incarnation::Recreated,
        _ => Incarnation::Current,
    }
}

/// Ends every run, and frees the cluster's slot and its entry in the queue.
fn end_cluster(input: &ReconcileInput, fleet: &Fleet, hash_key: &HashKey, why: &str) -> Decision {
    let mut decision = input.to_decision();
    for open in std::mem::take(&mut decision.state.runs) {
        records::abandon_operations(&mut decision, input, &open, hash_key, why);
        reporting::report_superseded_run(&mut decision, input, &open, why);
    }
    admission::leave_queue(&mut decision);
    let mut fleet = fleet.clone();
    if fleet.slots.remove(input.cluster).is_some() {
        decision.fleet = Some(fleet);
        (decision.state.notification_pending, decision.state.slot_until) = (true, None);
    }
    decision
}

pub fn record_deletion(input: &ReconcileInput, fleet: &Fleet, hash_key: &HashKey) -> Decision {
    let why = "The cluster was deleted.";
    let mut decision = end_cluster(input, fleet, hash_key, why);
    records::drop_requests(&mut decision, input, why, |_| true);
    let state = &mut decision.state;
    (state.resync, state.deferred_resync, state.created_run_at) = (None, None, None);
    state.deleted = true;
    decision
}

/// Nothing that was known of the previous cluster holds for the one created at `created_at`.
pub fn record_recreation(
    input: &ReconcileInput,
    fleet: &Fleet,
    hash_key: &HashKey,
    created_at: Timestamp,
) -> Decision {
    let why = "The cluster was deleted, and another made under its name.";
    let mut decision = end_cluster(input, fleet, hash_key, why);
    let state = &mut decision.state;
    state.updates = UpdateHistory {
        created_at: Some(created_at),
        replaces: state.updates.created_at,
        ..UpdateHistory::default()
    };
    (state.baseline, state.policy_hash, state.latest, state.last_run) = Default::default();
    (state.history, state.deleted) = Default::default();
    decision
}

/// What EKS shows of a cluster that exists.
#[derive(Debug, Clone, Copy)]
pub struct ClusterObservation {
    pub created_at: Timestamp,
    /// `None` unless the cluster is active and no version update is in progress.
    pub version: Option<KubernetesVersion>,
}

/// The cluster's version if it is ready for a run. Otherwise the decision waits for that.
pub fn check_readiness(
    input: &ReconcileInput,
    observation: ClusterObservation,
) -> (Decision, Option<KubernetesVersion>) {
    let (mut decision, now) = (input.to_decision(), input.started_at);
    let state = &mut decision.state;
    state.deleted = false;
    state.updates.created_at.get_or_insert(observation.created_at);
    let is_explained = observation.version.is_none_or(|version| is_explained(state, version));
    state.version_mismatch_since =
        (!is_explained).then(|| state.version_mismatch_since.unwrap_or(now));
    let is_settled =
        state.version_mismatch_since.is_none_or(|since| now >= since + VERSION_MISMATCH_TIMEOUT);
    let version = observation.version.filter(|_| is_settled);
    if version.is_some() {
        state.unready_since = None;
        return (decision, version);
    }
    state.reset_wait_timers();
    let waited = now.duration_since(*state.unready_since.get_or_insert(now));
    decision.requeue_after =
        (waited < READINESS_POLL_TIMEOUT).then(|| (waited / 60).max(SignedDuration::from_secs(15)));
    admission::leave_queue(&mut decision);
    (decision, None)
}

/// Whether `version` agrees with the cluster's newest update, or has been accepted despite it.
fn is_explained(state: &ClusterState, version: KubernetesVersion) -> bool {
    let newest = state.updates.newest.as_ref();
    let is_accepted = state.baseline.as_ref().is_some_and(|baseline| {
        baseline.version == version && baseline.update.as_ref() == newest.map(|newest| &newest.id)
    });
    is_accepted
        || newest.and_then(|newest| newest.version).is_none_or(|expected| expected == version)
}
