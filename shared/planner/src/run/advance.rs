//! Starting an add-on's next step, if the serial order and the gates allow it.

use addonkeeper_core::{
    configuration,
    fleet::Fleet,
    intent::{Intent, PreStepState, WriteResponse},
    outcome::{AddonCondition, AddonResult},
    policy::Policy,
    reason::Reason,
    run::Trigger,
    step::{Purpose, Settings, Step},
};

use super::{gate, serial_order::SerialOrder, slot};
use crate::{
    addon::{
        baseline,
        context::{AddonContext, AddonPlan, Planned, Stop, fail, skip, wait},
        findings, release_health, target,
    },
    operation::{condition, conflict_retry, dispatch, remove, rollback},
};

/// With each step's timeout, this bounds a run. The longest upgrade path of the VPC CNI is far
/// shorter.
const MAX_STEPS: usize = 30;

/// Plans an add-on that has no step in flight.
pub fn advance_addon(cx: &mut AddonContext, order: &SerialOrder, fleet: &mut Fleet) -> Stop {
    remove::cancel_unwanted_removal(cx);
    cx.input.is_admitted = cx.operation.has_follow_up();
    let policy = rollback::check_applicable(cx).and_then(|()| gate::check_permitted(cx));
    let result = policy.or_else(|stop| finish_despite_pause(cx, stop)).and_then(|policy| {
        let has_follow_up = cx.operation.has_follow_up();
        if let Some(active) =
            order.active.as_ref().filter(|active| **active != cx.addon && !has_follow_up)
        {
            return wait(Reason::Queued, format!("{active} goes first."));
        }
        let plan = dispatch::plan_addon(cx);
        if let Err(Stop::Condition(AddonCondition { result: AddonResult::Unchanged, .. })) = &plan {
            if cx.history.failed && !cx.input.is_preview() && findings::is_unhealthy(cx) {
                let message = "It failed in an earlier run, and is still not healthy. Fix the cause, then run `addonkeeper trigger`.";
                return fail(Reason::Unhealthy, message);
            }
            release_health::record_release_health(cx, fleet)?;
        }
        start_step(cx, policy, plan?, order, fleet)
    });
    result.map_or_else(|stop| stop, Stop::Condition)
}

/// An add-on whose last step ended during a pause has nothing to wait for.
fn finish_despite_pause<T>(cx: &mut AddonContext, stop: Stop) -> Planned<T> {
    let paused = matches!(stop, Stop::Condition(AddonCondition { reason: Reason::Paused, .. }));
    if paused
        && !cx.progress.done.is_empty()
        && !cx.operation.has_follow_up()
        && let Err(
            replanned @ (Stop::Read(_)
            | Stop::Condition(AddonCondition { result: AddonResult::Unchanged, .. })),
        ) = dispatch::plan_addon(cx)
    {
        return Err(replanned);
    }
    Err(stop)
}

fn start_step(
    cx: &mut AddonContext,
    policy: &Policy,
    plan: AddonPlan,
    order: &SerialOrder,
    fleet: &mut Fleet,
) -> Planned<AddonCondition> {
    let run = cx.input.run;
    let has_follow_up = cx.operation.has_follow_up();
    let is_automatic =
        matches!(run.trigger, Trigger::Schedule | Trigger::PolicyChange | Trigger::Reinstall);
    // Other settings than the ones that failed are a correction, and not a retry.
    let is_correction = cx.history.failed_settings.is_some()
        && plan.steps.first().is_some_and(|step| {
            step.changes_settings()
                && step.settings().map(Settings::fingerprint) != cx.history.failed_settings
        });
    if cx.history.failed
        && is_automatic
        && !is_correction
        && !has_follow_up
        && !cx.input.is_preview()
    {
        return skip(
            Reason::EarlierFailure,
            "It failed in an earlier run. Fix the cause, then run `addonkeeper trigger`.",
        );
    }
    if !has_follow_up && run.trigger != Trigger::Revert {
        order.size_budget.check(cx, &plan.steps)?;
    }
    if cx.input.is_preview() {
        return if cx.input.has_written() {
            dispatch::describe_drift(cx, plan)
        } else {
            Ok(condition::build_preview(cx, plan.steps, plan.then))
        };
    }
    let Some(step) = plan.steps.into_iter().next() else {
        return fail(Reason::Refused, "The plan has no step.");
    };
    if cx.progress.done.len() >= MAX_STEPS {
        return fail(
            Reason::TimedOut,
            format!(
                "{MAX_STEPS} steps have not brought it in sync. Another writer is changing it too."
            ),
        );
    }
    if cx.progress.busy_since.is_some_and(|since| cx.now >= since + cx.desired.timeout) {
        return wait(
            Reason::AddonBusy,
            format!("The write to {} is not getting through.", cx.addon),
        );
    }
    let attempt =
        (!has_follow_up).then(|| conflict_retry::build_next_attempt(cx, &step)).transpose()?;
    // A compensating step waits for no window, no slot and no other add-on.
    let is_compensation = has_follow_up
        && matches!(step.purpose, Purpose::Revert | Purpose::CleanUp | Purpose::Remove);
    if !is_compensation {
        if let Some(failed) = &order.failed {
            return skip(
                Reason::EarlierFailure,
                format!(
                    "{failed} failed, which stops a serial run. Fix that, then run `addonkeeper trigger`."
                ),
            );
        }
        gate::check_timing(cx, policy, &step)?;
    }
    let mut admitted = fleet.clone();
    if !is_compensation && slot::requires_slot(run.trigger, &step) {
        slot::admit_step(cx, &step, &mut admitted)?;
    }
    // A workload is not detached unless its rollback patch can be written afterwards.
    let rollback_step =
        cx.operation.get_rollback().map(|pending| pending.snapshot.build_rollback_step());
    gate::check_write_access(cx, rollback_step.as_ref().unwrap_or(&step))?;
    let before = baseline::capture_baseline(cx, &step)?;
    *fleet = admitted;
    cx.progress.last_attempt = attempt.or(cx.progress.last_attempt.take());
    Ok(open_intent(cx, step, before))
}

/// The same write has the same token until an attempt has a known response.
fn derive_token(cx: &AddonContext, step: &Step) -> String {
    let (run, attempt) = (cx.input.run, cx.progress.attempts);
    let settings = step.settings().map(Settings::fingerprint).unwrap_or_default();
    let write = format!("{} {} {} {attempt} {step} {settings}", cx.cluster.arn, run.id, cx.addon);
    // Release 0.1.0 stored unkeyed tokens, and a retry of its write must send the same one.
    let unkeyed_token = format!("addonkeeper-{}", configuration::hash(&write));
    if run.list_intents(cx.input.operations).any(|(_, intent)| intent.token == unkeyed_token) {
        return unkeyed_token;
    }
    format!("addonkeeper-{}", cx.input.hash_key.hash(write))
}

fn open_intent(cx: &mut AddonContext, step: Step, before: PreStepState) -> AddonCondition {
    let token = derive_token(cx, &step);
    let condition = AddonCondition {
        result: AddonResult::Waiting,
        reason: Reason::InProgress,
        message: format!("Under way: {step}."),
    };
    cx.has_started = true;
    cx.progress.on_probation = None;
    cx.operation.intent = Some(Intent {
        step,
        token,
        at: cx.now,
        response: WriteResponse::Unknown,
        before,
        timeout: cx.desired.timeout,
        on_failure: cx.desired.on_failure,
        choice: target::get_version_choice(cx),
        rolled: 0,
        progressed_at: cx.now,
        ended_at: None,
        healthy_since: None,
        idle: false,
        sandbox_failing_since: None,
    });
    condition
}
