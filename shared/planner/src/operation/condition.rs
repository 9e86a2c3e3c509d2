//! An add-on's condition in a run: the summary of its steps, and whether that is final.

use addonkeeper_core::{
    operation::Phase,
    outcome::{AddonCondition, AddonResult, Found},
    reason::Reason,
    step::{Purpose, Step},
};

use super::{conflict_retry, rollback};
use crate::addon::context::AddonContext;

pub fn get_step_result(purpose: Purpose) -> (AddonResult, Reason) {
    match purpose {
        Purpose::Sync => (AddonResult::Updated, Reason::Synced),
        Purpose::Adopt => (AddonResult::Updated, Reason::Adopted),
        Purpose::Install => (AddonResult::Installed, Reason::Installed),
        Purpose::Remove => (AddonResult::Removed, Reason::Removed),
        Purpose::Revert => (AddonResult::Updated, Reason::RevertedOnRequest),
        Purpose::CleanUp => (AddonResult::Unchanged, Reason::Refused),
    }
}

/// Summarizes a series of steps. `remainder` is the condition that follows them.
pub fn describe_change(
    cx: &AddonContext,
    purpose: Purpose,
    to: Option<String>,
    remainder: Option<AddonCondition>,
    done: bool,
) -> AddonCondition {
    let (result, reason) = get_step_result(purpose);
    let (from, to) =
        (cx.progress.from.as_deref().unwrap_or("an unknown version"), to.unwrap_or_default());
    let select_tense =
        |past: &str, present: &str| if done { past.to_owned() } else { format!("Would {present}") };
    let message = match purpose {
        Purpose::Remove => format!("{} {}.", select_tense("Removed", "remove"), cx.addon),
        Purpose::Install => format!("{} {to}.", select_tense("Installed", "install")),
        Purpose::Adopt => {
            format!(
                "{} the self-managed add-on, from {from} to {to}.",
                select_tense("Adopted", "adopt")
            )
        }
        _ if from == to && cx.progress.found == Some(Found::SelfManaged) => {
            format!("{} its other images to those of {to}.", select_tense("Moved", "move"))
        }
        _ if from == to => format!("{} the settings.", select_tense("Changed", "change")),
        _ => format!("{} from {from} to {to}.", select_tense("Moved", "move")),
    };
    match remainder.filter(|remainder| {
        remainder.reason == Reason::InPlaceLimit || remainder.result == AddonResult::Skipped
    }) {
        Some(remainder) => {
            let reason =
                if remainder.reason == Reason::InPlaceLimit { remainder.reason } else { reason };
            AddonCondition::new(result, reason, format!("{message} {}", remainder.message))
        }
        None => AddonCondition::new(result, reason, message),
    }
}

/// The purpose that summarizes the finished steps: that of the first step after the last removal,
/// which cancels all earlier ones.
fn get_overall_purpose(cx: &AddonContext) -> Option<Purpose> {
    let done = &cx.progress.done;
    let is_absent = cx.progress.found == Some(Found::Absent) || cx.history.removed_unseen;
    let since_removal = done.rsplit(|(purpose, _)| *purpose == Purpose::Remove).next()?;
    since_removal.first().or(done.last().filter(|_| is_absent)).map(|(purpose, _)| *purpose)
}

/// Sets the add-on's condition: for this reconcile if it is a wait, and otherwise in the stored
/// run.
pub fn set_condition(cx: &mut AddonContext, mut condition: AddonCondition) {
    if condition.reason == Reason::AddonBusy {
        let since = *cx.progress.busy_since.get_or_insert(cx.now);
        if cx.now >= since + cx.desired.timeout {
            let message = format!(
                "{} That has lasted {:#}. Once it ends, run `addonkeeper trigger`.",
                condition.message, cx.desired.timeout
            );
            condition =
                AddonCondition { result: AddonResult::Failed, reason: Reason::TimedOut, message };
        }
    }
    if !condition.is_active() || condition.reason == Reason::FleetCap {
        cx.progress.busy_since = None;
    }
    if condition.reason == Reason::Paused {
        // Kubernetes is not polled during a pause, so that time is no evidence of an outage.
        cx.progress.unreachable_since = None;
        // A rollback that is due must alert. It stays transient, so that a resume continues it.
        cx.transient_condition =
            Some(rollback::describe_obstacle(cx, "The revert is suspended", condition));
        return;
    }
    if condition.result == AddonResult::Waiting || !cx.planned_steps.is_empty() {
        cx.transient_condition = Some(condition);
        return;
    }
    if cx.operation.is_rolling_back() {
        condition = rollback::suspend_rollback(cx, condition);
    }
    let is_blocked = condition.result == AddonResult::Blocked;
    let is_suspended = match cx.operation.phase {
        Phase::Applying => false,
        Phase::RollingBack(_) => true,
        Phase::Removing(_) => is_blocked,
        Phase::RecoveringCreate(_) => is_blocked && cx.progress.found == Some(Found::Managed),
    };
    if !is_suspended {
        cx.operation.phase = Phase::Applying;
    }
    if let (AddonResult::Unchanged | AddonResult::Skipped, Some(purpose)) =
        (condition.result, get_overall_purpose(cx))
    {
        condition = describe_change(cx, purpose, cx.progress.to.clone(), Some(condition), true);
    }
    conflict_retry::record_attempt_result(cx, &condition);
    cx.history.failed |= condition.result.is_failure();
    cx.progress.condition = Some(condition);
}

/// The condition that summarizes `steps` in a preview.
pub fn build_preview(
    cx: &mut AddonContext,
    steps: Vec<Step>,
    then: Option<AddonCondition>,
) -> AddonCondition {
    let purpose = steps.first().map_or(Purpose::Sync, |step| step.purpose);
    let to = steps.last().and_then(Step::to).map(|version| version.to_string());
    cx.planned_steps = steps;
    describe_change(cx, purpose, to, then, false)
}
