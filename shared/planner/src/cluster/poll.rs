//! The cheap reconcile: mostly one EKS call, and no lease, since it writes nothing.

use addonkeeper_core::{
    addon::Addon,
    inventory::{AddonUpdate, UpdateStatus},
};
use jiff::{SignedDuration, Timestamp};

use super::{
    decision::{Actor, Decision, ReconcileInput},
    outbox,
};
use crate::timing::get_poll_interval;

/// Polls that find nothing new commit their generation once in each interval of this many seconds.
/// A repeated message starts a second chain of polls, and the next commit ends all chains but one.
const COMMIT_INTERVAL_SECONDS: i64 = 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Poll {
    pub run: String,
    /// The updates to describe, by add-on and id. A full reconcile follows if any has ended.
    pub updates: Vec<(Addon, String)>,
    pub requeue_after: SignedDuration,
}

fn is_last_in_interval(input: &ReconcileInput, requeue_after: SignedDuration) -> bool {
    let get_interval = |time: Timestamp| time.as_second().div_euclid(COMMIT_INTERVAL_SECONDS);
    get_interval(input.started_at + requeue_after) != get_interval(input.started_at)
}

/// `None` if a full reconcile is due.
pub fn plan_poll(input: &ReconcileInput) -> Option<Poll> {
    let (state, now) = (input.state, input.started_at);
    let mut requeue_after =
        state.next_full_reconcile_at.filter(|until| now < *until)?.duration_since(now);
    if state.notification_pending || outbox::get_next_event(input).is_some() {
        return None;
    }
    let run = &state.get_current_run()?.run;
    let (mut updates, mut less_urgent) = (Vec::new(), Vec::new());
    for (addon, intent) in state.list_intents().filter(|(_, intent)| !intent.idle) {
        let id = intent.get_update_id().filter(|_| intent.ended_at.is_none())?;
        requeue_after = requeue_after.min(get_poll_interval(now.duration_since(intent.at)));
        // The run cannot end before the first update does. Nothing waits on the end of another,
        // unless its add-on has a further step to take.
        let target = run.addons.get(addon)?.target.map(|(_, version)| version);
        let is_urgent = updates.is_empty() || intent.step.to() != target;
        let list = if is_urgent { &mut updates } else { &mut less_urgent };
        list.push((addon.clone(), id.clone()));
    }
    if is_last_in_interval(input, requeue_after) {
        updates.extend(less_urgent);
    }
    Some(Poll { run: run.id.clone(), updates, requeue_after })
}

/// The decision has no `requeue_after` if an update has ended.
pub fn apply_poll_results<'a>(
    input: &ReconcileInput,
    mut updates: impl Iterator<Item = &'a Option<AddonUpdate>>,
    requeue_after: SignedDuration,
) -> Decision {
    let mut decision = input.to_decision();
    decision.state.consecutive_failures = 0;
    let are_in_progress = updates.all(|update| {
        update.as_ref().is_some_and(|update| update.status == UpdateStatus::InProgress)
    });
    Decision { requeue_after: are_in_progress.then_some(requeue_after), ..decision }
}

/// Whether a poll commits its generation. `stored_failure_count` is from before the poll.
pub fn should_commit_poll(
    input: &ReconcileInput,
    stored_failure_count: u32,
    requeue_after: SignedDuration,
) -> bool {
    if input.state.consecutive_failures != stored_failure_count {
        return true;
    }
    match input.actor {
        // It has to renew `cli_until`, or the stack takes over.
        Actor::Cli { has_stack, .. } => *has_stack,
        Actor::Function { .. } => is_last_in_interval(input, requeue_after),
    }
}
