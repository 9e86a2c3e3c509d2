//! Whether a message is handled, and what of it is stored.
//!
//! Messages may be lost, repeated or reordered, and the process may die at any call. So a message
//! only adds to the stored state, and decisions come from that state and from what is observed.

use addonkeeper_core::message::{ReconcileReason, ReconcileRequest};
use jiff::SignedDuration;

use super::{
    decision::{Decision, ReconcileInput},
    lease,
};

/// The clocks of two functions differ by less than this.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(2);

/// Far more than one cluster is sent while a message is still being repeated.
const MAX_STORED_IDS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Handle,
    /// It adds nothing, and is dropped.
    Stale,
    /// It stays on the queue.
    Postpone,
}

pub fn classify_request(input: &ReconcileInput, request: &ReconcileRequest) -> Disposition {
    if is_stale(input, request) {
        Disposition::Stale
    } else if lease::is_lease_held(input) || is_over_limit(input, &request.cause) {
        Disposition::Postpone
    } else {
        Disposition::Handle
    }
}

fn is_stale(input: &ReconcileInput, request: &ReconcileRequest) -> bool {
    let state = input.state;
    let is_overtaken = state.observed_at > Some(request.due + MAX_CLOCK_SKEW);
    match &request.cause {
        ReconcileReason::Requeue(generation) => {
            *generation < state.requeue_generation && !input.actor.is_cli()
        }
        ReconcileReason::Event => is_overtaken,
        ReconcileReason::Doctor(_) => true,
        // An unreleased lease is from a reconcile that died, and this may be its message.
        ReconcileReason::Slot => {
            is_overtaken || (state.queued.is_none() && state.lease_until.is_none())
        }
        ReconcileReason::CloudTrail(_)
        | ReconcileReason::Resync(_)
        | ReconcileReason::Request(_) => false,
    }
}

/// Whether storing the request would displace a pending one.
fn is_over_limit(input: &ReconcileInput, reason: &ReconcileReason) -> bool {
    let state = input.state;
    let is_new = matches!(reason, ReconcileReason::Request(request) if !state.requested.contains(&request.run));
    is_new && !input.actor.is_cli() && state.requests.len() >= MAX_STORED_IDS
}

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(MAX_STORED_IDS));
}

/// Stores what the message carries. Doing so twice changes nothing.
pub fn store_reason(input: &ReconcileInput, reason: &ReconcileReason) -> Decision {
    let mut decision = input.to_decision();
    let state = &mut decision.state;
    match reason {
        ReconcileReason::CloudTrail(call) if !state.calls.contains(call) => {
            push_bounded(&mut state.calls, call.clone())
        }
        ReconcileReason::Resync(resync) => state.resync = state.resync.max(Some(*resync)),
        ReconcileReason::Request(request) if !state.requested.contains(&request.run) => {
            push_bounded(&mut state.requested, request.run.clone());
            state.requests.push(request.clone());
        }
        _ => {}
    }
    decision
}
