//! Rolling an add-on back to a snapshot, automatically or on request.
//!
//! An automatic rollback ends by its success, by someone else's change, or by a terminal rejection
//! or failure. Anything else suspends it, and each sweep and policy edit resumes it.

use addonkeeper_core::{
    addon::Addon,
    inventory::{AddonStatus, Managed},
    operation::{Phase, Rollback},
    outcome::{AddonCondition, AddonResult, Found},
    reason::Reason,
    snapshot::{Delta, Snapshot},
    step::{Purpose, Settings, list},
    version::AddonVersion,
};

use super::{create, instructions, snapshot, update};
use crate::addon::{
    context::{AddonContext, AddonPlan, Planned, block, keep_unchanged},
    installation::{self, Installation},
    preconditions, target,
};

/// Stops with `cannot-revert` if a rollback would revive a deleted or replaced workload.
fn check_not_revived(cx: &AddonContext, installation: &Installation) -> Planned<()> {
    if installation.found == Found::Disabled && installation.workload.is_none() {
        let message = "Its workload was deleted since, and an update would bring it back.";
        return block(Reason::CannotRevert, message);
    }
    if cx.addon == Addon::VpcCni && cx.input.replaces_vpc_cni() {
        return block(Reason::CannotRevert, "The policy now declares a CNI that replaces it.");
    }
    Ok(())
}

/// Stops with `cannot-revert` if a rollback that is pending must never be made. That needs no valid
/// policy.
pub fn check_applicable(cx: &mut AddonContext) -> Planned<()> {
    let Some(Rollback { snapshot, cause, .. }) = cx.operation.get_rollback().cloned() else {
        return Ok(());
    };
    let installation = installation::classify_addon(cx)?;
    check_not_revived(cx, &installation)?;
    if snapshot::is_unchanged_since(&snapshot, &installation) {
        return Ok(());
    }
    if snapshot::is_restored(&snapshot, &installation) {
        cx.operation.phase = Phase::Applying;
        cx.history.set = None;
        cx.history.reverted.extend((snapshot.after != snapshot.before).then_some(snapshot.after));
        let message =
            format!("{} Someone has since rolled it back to {}.", cause.message, snapshot.before);
        return Err(AddonCondition::new(AddonResult::Reverted, cause.reason, message).into());
    }
    let message = "Someone else has changed the add-on's version, settings or pod template since.";
    block(Reason::CannotRevert, message)
}

pub fn plan_automatic_rollback(cx: &mut AddonContext, snapshot: &Snapshot) -> Planned<AddonPlan> {
    if !cx.is_enforced() {
        return block(
            Reason::RollbackSuspended,
            format!("The policy now skips or only observes {}.", cx.addon),
        );
    }
    let installation = installation::classify_addon(cx)?;
    plan_rollback(cx, snapshot, &installation)
}

/// `addonkeeper revert`.
pub fn plan_requested_rollback(cx: &mut AddonContext, snapshot: &Snapshot) -> Planned<AddonPlan> {
    let installation = installation::classify_addon_with_access(cx)?;
    if snapshot::is_restored(snapshot, &installation) {
        return keep_unchanged(Reason::UpToDate, format!("Back at {}.", snapshot.before));
    }
    check_not_revived(cx, &installation)?;
    let is_between_minors = matches!(snapshot.delta, Delta::Managed { .. })
        && installation.managed.is_some()
        && cx.progress.done.iter().any(|(purpose, _)| *purpose == Purpose::Revert);
    let is_unchanged = is_between_minors || snapshot::is_unchanged_since(snapshot, &installation);
    if is_unchanged && installation.found != Found::OwnedElsewhere {
        return plan_rollback(cx, snapshot, &installation);
    }
    let message = format!(
        "That run left {} at {}, and it has changed since (now {}). Pin the version that you want in the cluster's own item.",
        cx.addon,
        snapshot.after,
        cx.progress.to.as_deref().unwrap_or("absent or unreadable")
    );
    block(Reason::CannotRevert, message)
}

/// The steps that are left until the add-on is as it was before the snapshot's change.
fn plan_rollback(
    cx: &mut AddonContext,
    snapshot: &Snapshot,
    installation: &Installation,
) -> Planned<AddonPlan> {
    if let (Delta::Managed { before, .. }, Some(managed)) = (&snapshot.delta, installation.managed)
    {
        return plan_managed_rollback(cx, snapshot.before, before, managed);
    }
    cx.read_required(cx.inventory.get_workload(&cx.addon)?)?;
    let patch = snapshot.build_rollback_step();
    let Some(managed) = installation.managed else { return Ok(vec![patch].into()) };
    // An adopted workload is detached first, or EKS would apply its own template again.
    if managed.status != AddonStatus::Creating {
        update::check_not_busy(cx, managed)?;
    }
    Ok(vec![create::DETACH_STEP, patch].into())
}

fn plan_managed_rollback(
    cx: &AddonContext,
    version: AddonVersion,
    settings: &Settings,
    managed: &Managed,
) -> Planned<AddonPlan> {
    let available = Vec::from_iter(cx.inventory.get_catalog(&cx.addon)?.available.iter().copied());
    if !available.contains(&version) {
        let message = format!(
            "EKS does not offer {version} for Kubernetes {}, and would refuse it. Pin one of these in the cluster's own item: {}.",
            cx.cluster.kubernetes,
            list(available.iter().rev())
        );
        return block(Reason::CannotRevert, message);
    }
    let (installed, live) = (update::get_installed_version(managed)?, &managed.settings);
    let settings = settings.to_replacement_for(live);
    let path = target::build_upgrade_path(cx, installed, version, &available)?;
    // `version` itself has already run with `settings`.
    for intermediate in path.iter().filter(|intermediate| **intermediate != version) {
        preconditions::check_schema(cx, *intermediate, &settings)?;
    }
    update::check_not_busy(cx, managed)?;
    Ok(update::build_update_steps(Purpose::Revert, installed, &path, live, &settings, false).into())
}

/// The add-on's condition when `obstacle` keeps its rollback from being made now. The rollback
/// stays pending unless that is `cannot-revert`.
pub fn suspend_rollback(cx: &mut AddonContext, obstacle: AddonCondition) -> AddonCondition {
    match obstacle.reason {
        Reason::CannotRevert => abandon_rollback(cx, "It was not reverted", obstacle),
        // The user's own choice is no failure, and must not stop the other add-ons of every run.
        Reason::RollbackSuspended => AddonCondition {
            result: AddonResult::Blocked,
            reason: obstacle.reason,
            ..describe_obstacle(cx, "The revert is suspended", obstacle)
        },
        _ => describe_obstacle(
            cx,
            "The revert is suspended, and each sweep tries it again",
            obstacle,
        ),
    }
}

/// Ends the rollback unfinished, keeps its snapshot, and returns the add-on's condition.
pub fn abandon_rollback(
    cx: &mut AddonContext,
    summary: &str,
    obstacle: AddonCondition,
) -> AddonCondition {
    let condition = describe_obstacle(cx, summary, obstacle);
    if let Phase::RollingBack(rollback) = std::mem::take(&mut cx.operation.phase) {
        snapshot::append_snapshot(&mut cx.progress.snapshot, Some(rollback.snapshot));
    }
    condition
}

/// The cause of the rollback that is due, with `obstacle`. Without one, `obstacle` itself.
pub fn describe_obstacle(
    cx: &AddonContext,
    summary: &str,
    obstacle: AddonCondition,
) -> AddonCondition {
    let Some(Rollback { snapshot, cause, .. }) = cx.operation.get_rollback() else {
        return obstacle;
    };
    let instructions = instructions::format_rollback_instructions(cx, Some(snapshot));
    let message = format!("{} {summary}: {} {instructions}", cause.message, obstacle.message);
    AddonCondition { message, ..cause.clone() }
}
