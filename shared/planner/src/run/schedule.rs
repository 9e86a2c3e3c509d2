//! When a run should be reconciled again.

use addonkeeper_core::{
    intent::{Intent, WriteResponse},
    outcome::{AddonCondition, AddonResult, Status},
    reason::Reason,
    step::Write,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    addon::{context::AddonContext, input::PlanInput},
    operation::delivery::SOAK_DURATION,
    timing::get_poll_interval,
};

/// A blocked run is retried for this long, and a cluster waits this long for nodes.
const BLOCKED_RUN_TTL: SignedDuration = SignedDuration::from_hours(7 * 24);

/// After this, only the sweep reconciles a cluster that has no nodes.
const NODE_POLL_DURATION: SignedDuration = SignedDuration::from_hours(2);

/// A slow update gets a full reconcile this often, to follow its rollout and to renew its slot.
const FULL_RECONCILE_INTERVAL: SignedDuration = SignedDuration::from_mins(5);

/// Replacing running pods seldom takes less, so an earlier poll would be wasted.
const MIN_ROLLOUT_DURATION: SignedDuration = SignedDuration::from_secs(10);

/// Shorter than a crashing container's first back-off (10 s), so that none falls between two
/// reconciles.
const SOAK_POLL_INTERVAL: SignedDuration = SignedDuration::from_secs(8);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequeueSchedule {
    /// Nothing is in progress, so the outcome can be recorded.
    pub is_quiescent: bool,
    /// The run has ended.
    pub is_terminal: bool,
    /// `None` when only a sweep, an event or a user can advance the run.
    pub requeue_after: Option<SignedDuration>,
    /// Until then, a reconcile only polls whether the updates in flight have ended.
    pub next_full_reconcile_at: Option<Timestamp>,
}

/// An update that EKS has accepted and has not been seen to finish.
fn is_eks_update_pending(intent: &Intent) -> bool {
    intent.ended_at.is_none()
        && !intent.idle
        && matches!(intent.response, WriteResponse::Accepted { update: Some(_) })
}

/// An update to another version, of an add-on that has pods running.
fn replaces_pods(intent: &Intent) -> bool {
    let Intent { step, before, .. } = intent;
    matches!(step.write, Write::Update { version, .. } if step.from != Some(version))
        && before.health.is_some_and(|health| health.ready > 0)
}

impl RequeueSchedule {
    pub(crate) fn new(input: &PlanInput, addons: &[AddonContext], status: Status) -> Self {
        let now = input.now;
        let age = now.duration_since(input.run.started_at);
        let (mut delays, mut full_reconcile_times) = (Vec::new(), Vec::new());
        for cx in addons {
            let Some(condition) =
                cx.get_condition().filter(|condition| condition.result == AddonResult::Waiting)
            else {
                continue;
            };
            let intent = cx.operation.intent.as_ref();
            let since = |start: Option<Timestamp>| now.duration_since(start.unwrap_or(now));
            let delay = match condition.reason {
                Reason::InProgress if cx.has_started && intent.is_some_and(replaces_pods) => {
                    MIN_ROLLOUT_DURATION
                }
                Reason::InProgress => {
                    match intent.filter(|intent| !is_eks_update_pending(intent)) {
                        // These are full reconciles, so their interval grows faster.
                        Some(intent) => {
                            match intent.healthy_since.map(|healthy_since| {
                                SOAK_DURATION - now.duration_since(healthy_since)
                            }) {
                                Some(remaining) if remaining.is_positive() => {
                                    remaining.min(SOAK_POLL_INTERVAL)
                                }
                                _ => get_poll_interval(
                                    since(intent.ended_at.or(Some(intent.at))) * 8,
                                ),
                            }
                        }
                        None => get_poll_interval(since(intent.map(|intent| intent.at))),
                    }
                }
                Reason::AccessPending => SignedDuration::from_secs(5),
                Reason::AddonBusy => get_poll_interval(since(cx.progress.busy_since) * 4),
                Reason::KubernetesBusy => SignedDuration::from_secs(20),
                Reason::WaitingForNodes if age < NODE_POLL_DURATION => {
                    (age / 8).max(SignedDuration::from_secs(15))
                }
                _ => match cx.until {
                    Some(until) => until.duration_since(now),
                    None => continue,
                },
            };
            delays.push(delay);
            full_reconcile_times.push(
                match intent.filter(|intent| {
                    condition.reason == Reason::InProgress && is_eks_update_pending(intent)
                }) {
                    Some(intent) => {
                        (now + FULL_RECONCILE_INTERVAL).min(intent.progressed_at + intent.timeout)
                    }
                    // The engine makes the first reconcile after a new write a poll, if the write
                    // allows it.
                    None if cx.has_started => now + FULL_RECONCILE_INTERVAL.min(cx.desired.timeout),
                    None => now + delay,
                },
            );
        }
        let conditions = || addons.iter().filter_map(AddonContext::get_condition);
        // A suspended operation keeps its run open, however old that is.
        let is_suspended = addons.iter().any(|cx| {
            cx.operation.has_follow_up() || (cx.operation.intent.is_some() && cx.has_failed())
        });
        let is_pending = conditions().any(|condition| match condition.result {
            AddonResult::Waiting => {
                condition.reason != Reason::WaitingForNodes || age < BLOCKED_RUN_TTL
            }
            AddonResult::Blocked => age < BLOCKED_RUN_TTL,
            _ => false,
        });
        Self {
            is_quiescent: !conditions().any(AddonCondition::is_active),
            is_terminal: !is_suspended && (status == Status::Previewed || !is_pending),
            requeue_after: delays.into_iter().min(),
            next_full_reconcile_at: full_reconcile_times.into_iter().min(),
        }
    }
}
