//! The lease that lets one reconcile at a time work on a cluster.

use addonkeeper_core::{message::ReconcileReason, state::RequestStatus};
use jiff::SignedDuration;

use super::decision::{Actor, Decision, ReconcileInput};
use crate::timing::{LEASE_DURATION, MAX_REQUEUE_DELAY, MIN_REQUEUE_DELAY};

/// A CLI that has held its lease this long was most likely interrupted, so the next one takes over.
/// If it is alive, its next commit fails, and it has sent no write that is not recorded.
const CLI_TAKEOVER_DELAY: SignedDuration = SignedDuration::from_secs(20);

/// The stack takes over a CLI's run when the CLI's next reconcile is this late.
const CLI_TIMEOUT: SignedDuration = SignedDuration::from_secs(60);

/// How soon the stack picks up what the CLI leaves.
const HANDOVER_DELAY: SignedDuration = SignedDuration::from_secs(2);

pub fn is_lease_held(input: &ReconcileInput) -> bool {
    let is_between_clis = input.actor.is_cli() && input.state.is_cli_lease;
    let remainder =
        if is_between_clis { LEASE_DURATION - CLI_TAKEOVER_DELAY } else { SignedDuration::ZERO };
    input.state.lease_until > Some(input.started_at + remainder)
}

/// How long a function has to leave the cluster to a CLI that is between two reconciles.
pub fn get_cli_wait(input: &ReconcileInput) -> Option<SignedDuration> {
    let until = input.state.cli_until.filter(|_| !input.actor.is_cli())?;
    Some(until.duration_since(input.started_at)).filter(SignedDuration::is_positive)
}

pub fn acquire_lease(input: &ReconcileInput) -> Decision {
    let mut decision = input.to_decision();
    let state = &mut decision.state;
    state.lease_until = Some(input.started_at + LEASE_DURATION);
    (state.is_cli_lease, state.next_full_reconcile_at) = (input.actor.is_cli(), None);
    decision
}

/// Most reconciles are resyncs that find nothing to do. Those store the lease with their first
/// commit, which precedes any write and fails if another reconcile has come in between.
pub fn may_defer_lease(input: &ReconcileInput, reason: &ReconcileReason) -> bool {
    let state = input.state;
    matches!(reason, ReconcileReason::Resync(_))
        && input.revision > 0
        && state.runs.is_empty()
        && state.requests.is_empty()
        && state.outbox.is_empty()
        && !state.notification_pending
}

/// The end of a reconcile.
#[derive(Debug, Clone)]
pub struct LeaseRelease {
    /// Its `requeue_after` is the actor's own.
    pub decision: Decision,
    /// The delay of the requeue message for the stack. It is sent before the commit: otherwise a
    /// crash in between would leave only stale messages.
    pub message_delay: Option<SignedDuration>,
}

pub fn release_lease(
    input: &ReconcileInput,
    requeue_after: Option<SignedDuration>,
) -> LeaseRelease {
    let requeue_after =
        requeue_after.map(|delay| delay.clamp(MIN_REQUEUE_DELAY, MAX_REQUEUE_DELAY));
    let mut decision = Decision { requeue_after, ..input.to_decision() };
    let state = &mut decision.state;
    (state.requeue_generation, state.lease_until) = (state.requeue_generation + 1, None);
    let Actor::Cli { run, .. } = input.actor else {
        return LeaseRelease { decision, message_delay: requeue_after };
    };
    let is_unfinished = matches!(
        state.get_request_status(run),
        RequestStatus::Open { .. } | RequestStatus::Pending
    );
    let timeout = requeue_after.filter(|_| is_unfinished).map(|delay| delay + CLI_TIMEOUT);
    state.cli_until = timeout.map(|timeout| input.now + timeout);
    let leaves_work = !state.runs.is_empty() || state.has_queued_work() || !state.outbox.is_empty();
    let message_delay = timeout.or(leaves_work.then_some(HANDOVER_DELAY));
    LeaseRelease { decision, message_delay }
}
