//! The phase that an operation moves to when its step ends.

use addonkeeper_core::{
    addon::Addon,
    fleet::Fleet,
    history::LastApplied,
    intent::{Intent, PreStepState, WriteResponse},
    inventory::Read,
    operation::{FailedCreate, Phase, Removal, Rollback},
    outcome::{AddonCondition, AddonResult},
    policy::OnFailure,
    reason::Reason,
    snapshot::Snapshot,
    step::{Purpose, Settings, Write, list},
};
use jiff::SignedDuration;

use super::{condition, create, instructions, rollback, snapshot, step_result::StepResult};
use crate::addon::{
    context::{AddonContext, EndedStep},
    defaults, preconditions, release_health, target,
};

/// A block that lasts a week is retried every hour, and each attempt has an update id.
const MAX_UPDATE_IDS: usize = 30;

pub fn end_step(
    cx: &mut AddonContext,
    intent: Intent,
    result: StepResult,
    fleet: &mut Fleet,
) -> Result<(), Read> {
    let update_id = intent.get_update_id().cloned();
    cx.operation.intent = None;
    if !matches!(result, StepResult::NotApplied(_) | StepResult::Throttled) {
        let progress = &mut cx.progress;
        (progress.attempts, progress.unacknowledged) = (progress.attempts + 1, false);
        progress.reset_wait_timers();
        progress.update_ids.extend(update_id.clone());
        progress.update_ids.drain(..progress.update_ids.len().saturating_sub(MAX_UPDATE_IDS));
    }
    // Otherwise a slow or unacknowledged clean-up would outlast the conflicts of every attempt.
    let elapsed = get_elapsed_time(cx, &intent);
    if let (Phase::RecoveringCreate(failed), Purpose::CleanUp) =
        (&mut cx.operation.phase, intent.step.purpose)
    {
        failed.at = failed.at.zip(elapsed).map(|(at, elapsed)| at + elapsed);
    }
    let condition = match result {
        StepResult::Done => complete_step(cx, &intent, fleet)?,
        StepResult::NotApplied(message) => {
            cx.progress.busy_since.get_or_insert(cx.now);
            if let Write::DeleteObjects { objects, .. } = &intent.step.write {
                let removal = Removal { objects: objects.clone(), imported_at: None };
                cx.operation.phase = Phase::Removing(removal);
            }
            AddonCondition::new(AddonResult::Unchanged, Reason::AddonBusy, message)
        }
        StepResult::Throttled => handle_throttled_step(cx, &intent),
        StepResult::Undone => handle_undone_step(cx, &intent),
        StepResult::Blocked(blocked) => stop_addon(cx, blocked),
        StepResult::CreateFailed { conflicts, failure, regressed } => {
            if regressed {
                release_health::record_release_failure(cx, &intent.step, &failure, fleet);
            }
            let at = elapsed.map(|_| cx.now);
            cx.operation.phase = (build_rollback(cx, &intent, &failure).filter(|_| regressed))
                .unwrap_or(Phase::RecoveringCreate(FailedCreate {
                    conflicts,
                    failure: failure.clone(),
                    at,
                }));
            failure
        }
        StepResult::Failed { cause, .. } if cx.operation.is_rolling_back() => {
            fail_rollback_step(cx, cause)
        }
        StepResult::Failed { cause, regressed, revertible } => {
            if cause.reason == Reason::NodesNotReady {
                cx.history.stalled = true;
            } else if regressed {
                release_health::record_release_failure(cx, &intent.step, &cause, fleet);
                if intent.step.changes_settings() {
                    cx.history.failed_settings = intent.step.settings().map(Settings::fingerprint);
                }
            }
            match build_rollback(cx, &intent, &cause).filter(|_| regressed && revertible) {
                Some(phase) => {
                    cx.operation.phase = phase;
                    cause
                }
                None => fail_without_rollback(cx, &intent, cause),
            }
        }
    };
    cx.ended = Some(EndedStep { addon: cx.addon.clone(), step: intent.step, update_id, condition });
    Ok(())
}

/// A throttled write is retried for as long as it takes. A rollback that has waited for its
/// `timeout` is suspended instead, so that it alerts.
fn handle_throttled_step(cx: &mut AddonContext, intent: &Intent) -> AddonCondition {
    let message = "The write was throttled.";
    if let Phase::RollingBack(pending) = &mut cx.operation.phase
        && cx.now >= *pending.throttled_since.get_or_insert(cx.now) + intent.timeout
    {
        return stop_addon(
            cx,
            AddonCondition::new(AddonResult::Blocked, Reason::AwsUnavailable, message),
        );
    }
    AddonCondition::new(AddonResult::Unchanged, Reason::AddonBusy, message)
}

fn handle_undone_step(cx: &mut AddonContext, intent: &Intent) -> AddonCondition {
    record_last_applied(cx, intent);
    let installed = cx.progress.to.as_deref().unwrap_or("nothing");
    let message = intent.step.to().map(|set| target::describe_lowered_version(set, installed));
    let reason =
        if cx.operation.is_rolling_back() { Reason::CannotRevert } else { Reason::VersionLowered };
    stop_addon(cx, AddonCondition::new(AddonResult::Blocked, reason, message.unwrap_or_default()))
}

fn fail_rollback_step(cx: &mut AddonContext, cause: AddonCondition) -> AddonCondition {
    match &mut cx.operation.phase {
        // EKS applied nothing, so the same write may yet succeed.
        Phase::RollingBack(rollback_state)
            if !rollback_state.retried && cause.reason == Reason::UpdateFailed =>
        {
            rollback_state.retried = true
        }
        _ => {
            let failure = rollback::abandon_rollback(cx, "The revert failed too", cause.clone());
            condition::set_condition(cx, failure);
        }
    }
    cause
}

fn fail_without_rollback(
    cx: &mut AddonContext,
    intent: &Intent,
    cause: AddonCondition,
) -> AddonCondition {
    let (step, snapshot) = (&intent.step, snapshot::capture_snapshot(cx, intent));
    let instructions = instructions::format_rollback_instructions(cx, snapshot.as_ref());
    // Otherwise the version that a requested revert has reached would pass for another writer's.
    cx.history.set.take_if(|_| step.purpose == Purpose::Revert);
    let is_installed = cx.progress.to == step.to().map(|version| version.to_string());
    if step.purpose == Purpose::Sync && is_installed {
        snapshot::append_snapshot(&mut cx.progress.snapshot, snapshot);
    }
    stop_addon(cx, AddonCondition { message: format!("{} {instructions}", cause.message), ..cause })
}

/// `None` well past the step's timeout: no reconcile was polling it, so it may have ended long ago.
fn get_elapsed_time(cx: &AddonContext, intent: &Intent) -> Option<SignedDuration> {
    Some(cx.now.duration_since(intent.at))
        .filter(|elapsed| *elapsed <= intent.timeout + create::CONFLICTS_TTL)
}

/// The rollback of a failed step, if the policy asks for one and the step has a snapshot.
fn build_rollback(cx: &AddonContext, intent: &Intent, cause: &AddonCondition) -> Option<Phase> {
    let is_enabled = intent.on_failure == OnFailure::Revert
        && matches!(intent.step.purpose, Purpose::Sync | Purpose::Adopt);
    let snapshot = snapshot::capture_snapshot(cx, intent).filter(|_| is_enabled)?;
    let before = PreStepState { template: None, ..intent.before.clone() };
    let rollback =
        Rollback { snapshot, cause: cause.clone(), before, retried: false, throttled_since: None };
    Some(Phase::RollingBack(rollback.into()))
}

fn stop_addon(cx: &mut AddonContext, condition: AddonCondition) -> AddonCondition {
    condition::set_condition(cx, condition.clone());
    condition
}

fn record_last_applied(cx: &mut AddonContext, intent: &Intent) {
    let Some(version) = intent.step.to() else { return };
    let settings = intent.step.settings().map(Settings::fingerprint).unwrap_or_default();
    let previous =
        cx.history.set.as_ref().filter(|set| set.version == version && set.settings == settings);
    let repeats = previous.map_or(0, |set| set.repeats + 1);
    cx.history.set =
        Some(LastApplied { version, choice: intent.choice, at: cx.now, settings, repeats });
}

/// What a finished step wrote. A removal may have been forbidden to delete some of its objects.
fn summarize_write(intent: &Intent) -> String {
    let mut step = intent.step.clone();
    match (&mut step.write, &intent.response) {
        (Write::DeleteObjects { objects, .. }, WriteResponse::Deleted { left })
            if !left.is_empty() =>
        {
            objects.retain(|object| !left.contains(object));
            let deleted =
                if objects.is_empty() { "delete nothing".into() } else { step.to_string() };
            format!("{deleted} (refused: {})", list(left))
        }
        _ => step.to_string(),
    }
}

fn complete_step(
    cx: &mut AddonContext,
    intent: &Intent,
    fleet: &mut Fleet,
) -> Result<AddonCondition, Read> {
    let (step, summary) = (&intent.step, summarize_write(intent));
    let (result, reason) = condition::get_step_result(step.purpose);
    let done = AddonCondition::new(result, reason, format!("Done: {summary}."));
    if step.purpose == Purpose::CleanUp {
        return Ok(done);
    }
    let cause = match std::mem::take(&mut cx.operation.phase) {
        Phase::RollingBack(rollback) => Some(rollback.cause),
        _ => None,
    };
    // The rollback of a stalled rollout leaves the run as it was, so that it can be retried.
    let is_retryable = cause.as_ref().is_some_and(|cause| !cause.result.is_failure());
    if !is_retryable {
        cx.progress.done.push((step.purpose, summary));
        cx.progress.changes.extend(step.changes(cx.input.hash_key));
        preconditions::check_after_change(cx, step);
        match step.purpose {
            Purpose::Revert => {
                cx.history.reverted.extend(step.from.filter(|from| Some(*from) != step.to()));
                cx.history.set = None;
            }
            Purpose::Remove => complete_removal_step(cx, intent),
            _ => complete_forward_step(cx, intent, fleet)?,
        }
    }
    let Some(cause) = cause else { return Ok(done) };
    let result = if is_retryable { cause.result } else { AddonResult::Reverted };
    let message = format!("{} Done: {step}.", cause.message);
    condition::set_condition(cx, AddonCondition::new(result, cause.reason, message));
    Ok(AddonCondition { result: AddonResult::Reverted, reason: cause.reason, ..done })
}

fn complete_removal_step(cx: &mut AddonContext, intent: &Intent) {
    let imported_at = match intent.step.write {
        Write::Create { .. } => Some(intent.at),
        Write::Delete { preserve: true } => None,
        _ => {
            cx.history.removals += 1;
            (cx.history.removed_unseen, cx.history.set) = (!cx.progress.verified, None);
            return;
        }
    };
    // CoreDNS is detached only beside another DNS server, which may use its objects.
    let objects =
        if cx.addon == Addon::VpcCni { defaults::list_objects(&cx.addon) } else { Vec::new() };
    cx.operation.phase = Phase::Removing(Removal { objects, imported_at });
}

fn complete_forward_step(
    cx: &mut AddonContext,
    intent: &Intent,
    fleet: &mut Fleet,
) -> Result<(), Read> {
    record_last_applied(cx, intent);
    (cx.history.removed_unseen, cx.history.stalled) = (false, false);
    if intent.before.sandbox_failures.is_some() {
        // The intent has the node baseline, against which a rollback is checked.
        cx.progress.on_probation = Some(intent.clone().into());
    }
    if intent.step.changes_settings() && cx.history.failed_settings.take().is_some() {
        cx.history.failed = false;
    }
    snapshot::append_snapshot(&mut cx.progress.snapshot, Snapshot::from_step(&intent.step));
    release_health::record_release_health(cx, fleet)
}
