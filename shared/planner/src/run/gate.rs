//! The gates before a step: a valid policy, pauses, holds, windows and write access.

use addonkeeper_core::{
    policy::{Mode, Policy, PolicyResolution},
    reason::Reason,
    run::Trigger,
    step::{Grant, Step, list},
};
use jiff::SignedDuration;

use crate::addon::{
    context::{AddonContext, Planned, block, skip, wait},
    input::PlanInput,
};

/// An access policy takes "several seconds" to work.
const EDIT_PROPAGATION_DELAY: SignedDuration = SignedDuration::from_secs(5);

/// The policy, if there is a valid one that lets the run continue.
pub fn check_permitted<'a>(cx: &mut AddonContext<'a>) -> Planned<&'a Policy> {
    let preview = cx.input.is_preview();
    let policy = match cx.input.resolution {
        PolicyResolution::Valid(policy) => policy,
        PolicyResolution::Invalid(problems) => return block(Reason::InvalidPolicy, list(problems)),
        PolicyResolution::NoPolicy => {
            let run = cx.input.run;
            let message = "No policy covers this cluster, so it is not changed.";
            let awaits_policy = !preview
                && !cx.input.has_written()
                && run.trigger.get_required_apply_on().is_some();
            return if cx.operation.has_follow_up() {
                block(
                    Reason::OperationSuspended,
                    format!("A change is suspended midway. {message}"),
                )
            } else if awaits_policy {
                wait(Reason::NoPolicy, format!("{message} One written within 24 hours is applied."))
            } else if cx.input.was_pending && cx.input.has_written() && !preview {
                block(Reason::NoPolicy, format!("{message} The run stays pending."))
            } else {
                skip(Reason::NoPolicy, message)
            };
        }
    };
    if preview {
        return Ok(policy);
    }
    if let Some((target, pause)) = cx.input.fleet.find_pause(&cx.cluster.arn) {
        let why = pause.why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
        return wait(
            Reason::Paused,
            format!("{} paused {target}{why}. `addonkeeper resume` lets the run go on.", pause.by),
        );
    }
    if policy.mode == Mode::Paused {
        return wait(
            Reason::Paused,
            "The policy says `mode: paused`. The run goes on once that is removed.",
        );
    }
    Ok(policy)
}

pub fn check_timing(cx: &mut AddonContext, policy: &Policy, step: &Step) -> Planned<()> {
    let run = cx.input.run;
    let is_automatic =
        matches!(run.trigger, Trigger::Upgrade | Trigger::PolicyChange | Trigger::Schedule);
    if let Some(upgraded_at) = cx.input.get_upgrade_time().filter(|_| is_automatic)
        && let held_until = upgraded_at.saturating_add(policy.hold_after_upgrade).unwrap_or(jiff::Timestamp::MAX)
        && cx.now < held_until
        && let Some(from) = step.from
        // Only a new version can prevent a rollback to the earlier Kubernetes version.
        && (run.trigger == Trigger::Upgrade || step.to() != Some(from))
        && cx.inventory.get_catalog(&cx.addon)?.is_compatible(from)
    {
        cx.until = Some(held_until);
        return wait(
            Reason::HeldAfterUpgrade,
            format!(
                "{from} is still compatible, and is held until {held_until:.0} so that a cluster rollback stays possible."
            ),
        );
    }
    let ignores_windows = run.trigger.is_creation() || run.trigger == Trigger::Revert;
    if let Some(opens_at) = policy.windows.get_next_opening(cx.now).filter(|_| !ignores_windows) {
        cx.until = Some(opens_at);
        return wait(Reason::OutsideWindow, format!("The next window opens at {opens_at:.0}."));
    }
    Ok(())
}

/// In `grant` mode, Edit is attached only while a write needs it.
pub fn check_write_access(cx: &mut AddonContext, step: &Step) -> Planned<()> {
    let PlanInput { run, history, .. } = cx.input;
    let is_own_entry = history.access_entry || run.needs_edit || cx.needs_edit;
    if !(step.is_in_cluster() && cx.inventory.can_grant && is_own_entry) {
        return Ok(());
    }
    match (history.edit_granted_at, &run.grant_refusal) {
        (Some(at), _) if cx.now >= at + EDIT_PROPAGATION_DELAY => return Ok(()),
        (Some(_), _) => {}
        (None, Some(refusal)) => {
            return block(
                Reason::NoKubernetesAccess,
                format!("The stack could not grant itself Edit: {refusal}"),
            );
        }
        (None, None) => cx.grant = Some(Grant::Edit),
    }
    wait(Reason::AccessPending, "Waiting for Edit access to take effect.")
}
