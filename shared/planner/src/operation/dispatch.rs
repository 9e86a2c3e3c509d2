//! The steps that are left for an add-on, by its action and by how it is installed.

use addonkeeper_core::{
    addon::Addon,
    inventory::Workload,
    operation::Phase,
    outcome::{AddonCondition, AddonResult, Found},
    policy::{Action, CniMode, SelfManaged},
    reason::Reason,
    run::Goal,
    step::Step,
};

use super::{create, patch, remove, rollback, update};
use crate::addon::{
    context::{AddonContext, AddonPlan, Planned, Stop, block, keep_unchanged, skip},
    installation::{self, Installation},
};

pub fn plan_addon(cx: &mut AddonContext) -> Planned<AddonPlan> {
    match cx.operation.phase.clone() {
        Phase::RollingBack(pending) => {
            return rollback::plan_automatic_rollback(cx, &pending.snapshot);
        }
        Phase::RecoveringCreate(_) => {
            if let Some(clean_up) = create::plan_cleanup(cx)? {
                check_not_suspended(cx, "The clean-up of a failed creation")?;
                return Ok(vec![clean_up].into());
            }
            // What the failed creation left must not be reported as up to date.
            installation::classify_addon(cx)?;
            create::check_earlier_conflicts(cx)?;
        }
        Phase::Removing(_) => {
            check_not_suspended(cx, "The removal")?;
            // Even in a run whose goal does not include the add-on.
            if cx.desired.action == Action::Remove {
                return remove::plan_removal(cx);
            }
        }
        Phase::Applying => {}
    }
    let action = cx.desired.action;
    let is_excluded = match &cx.input.run.goal {
        Goal::Policy => false,
        Goal::Abandoned => true,
        Goal::Rollout { id, targets } => {
            let stopped = cx.input.fleet.rollout.as_ref() != Some(id);
            stopped || action == Action::Remove || !targets.contains_key(&cx.addon)
        }
        Goal::Revert(snapshots) => match snapshots.get(&cx.addon) {
            Some(snapshot) if matches!(action, Action::Sync | Action::Ensure) => {
                return rollback::plan_requested_rollback(cx, snapshot);
            }
            Some(_) => {
                return block(
                    Reason::CannotRevert,
                    format!("The policy's action is now `{action}`, which allows no update."),
                );
            }
            None => true,
        },
    };
    if is_excluded || action == Action::Skip {
        installation::classify_addon(cx)?;
    }
    match action {
        _ if is_excluded => skip(
            Reason::NotInRun,
            match cx.input.run.goal {
                Goal::Abandoned => {
                    "The CLI that started this run with its own policy has exited.".into()
                }
                _ => format!("Not part of this {}, or it was stopped.", cx.input.run.trigger),
            },
        ),
        Action::Skip => describe_skip(cx),
        Action::Observe => plan_observation(cx),
        Action::Remove => remove::plan_removal(cx),
        Action::Sync | Action::Ensure => plan_sync(cx),
    }
}

fn check_not_suspended(cx: &mut AddonContext, operation: &str) -> Planned<()> {
    if cx.is_enforced() {
        return Ok(());
    }
    installation::classify_addon(cx)?;
    let message = format!(
        "{operation} is suspended midway, because the policy now skips or only observes {}.",
        cx.addon
    );
    block(Reason::OperationSuspended, message)
}

fn describe_skip(cx: &AddonContext) -> Planned<AddonPlan> {
    let replacing = cx.input.get_policy().filter(|policy| policy.cni_mode == CniMode::Replace);
    match replacing.and_then(|policy| policy.custom_cni.as_ref()) {
        Some(cni) if cx.addon == Addon::VpcCni => skip(
            Reason::CustomCniDeclared,
            format!("The policy declares {cni} as the CNI, so vpc-cni is left alone."),
        ),
        _ => skip(
            Reason::SkippedByPolicy,
            format!("The policy's action for {} is `skip`.", cx.addon),
        ),
    }
}

/// What `sync` would do, as a report.
fn plan_observation(cx: &mut AddonContext) -> Planned<AddonPlan> {
    match plan_sync(cx) {
        Ok(plan) => describe_drift(cx, plan),
        Err(Stop::Condition(AddonCondition { result: AddonResult::Blocked, reason, message })) => {
            skip(reason, message)
        }
        Err(Stop::Condition(AddonCondition {
            reason: Reason::WaitingForNodes | Reason::AddonBusy,
            message,
            ..
        })) => skip(Reason::Drift, format!("It differs from the policy. {message}")),
        Err(stop) => Err(stop),
    }
}

pub fn describe_drift<T>(cx: &AddonContext, plan: AddonPlan) -> Planned<T> {
    let steps: Vec<_> = plan.steps.iter().map(Step::to_string).collect();
    skip(
        Reason::Drift,
        format!("{} is only observed. To match the policy: {}.", cx.addon, steps.join("; ")),
    )
}

fn plan_sync(cx: &mut AddonContext) -> Planned<AddonPlan> {
    let installation = installation::classify_addon_with_access(cx)?;
    let ensures = cx.desired.action == Action::Ensure;
    let Installation { found, managed, workload, kubernetes_error } = &installation;
    let plan = match (found, managed, workload) {
        (Found::OwnedElsewhere, _, Some(workload)) => {
            let owner = workload.owner.as_deref().unwrap_or("Another tool");
            skip(Reason::OwnedElsewhere, format!("{owner} owns {}. Update it there.", cx.addon))
        }
        // A step's own settings disabled it, so different settings may enable it again.
        (Found::Disabled, Some(managed), Some(_))
            if cx.has_failed_settings()
                && update::merge_policy_settings(cx, &managed.settings)? != managed.settings =>
        {
            update::plan_managed_sync(cx, managed, *workload)
        }
        (Found::Disabled, _, Some(_)) => skip(
            Reason::Parked,
            "Its selector or replica count keeps it off the nodes, so it is left alone.",
        ),
        (Found::Disabled, ..) if kubernetes_error.is_some() => skip(
            Reason::Parked,
            "EKS reports that its Kubernetes objects are missing (K8sResourceNotFound), and an update would bring them back.",
        ),
        (Found::Disabled, ..) => {
            skip(Reason::Parked, "Its workload was deleted, and an update would bring it back.")
        }
        (_, Some(managed), _) => update::plan_managed_sync(cx, managed, *workload),
        (_, None, Some(workload)) => match cx.desired.self_managed {
            SelfManaged::InPlace => patch::plan_in_place_sync(cx, workload),
            SelfManaged::Adopt => create::plan_adoption(cx, workload),
        },
        _ if ensures => create::plan_install(cx, kubernetes_error.is_some()),
        _ => match kubernetes_error {
            Some(error) => Err(installation::describe_missing_access(&cx.addon, error).into()),
            None => keep_unchanged(Reason::Absent, "Not installed, and `sync` never installs."),
        },
    };
    match workload.filter(|_| cx.history.stalled) {
        Some(workload) => block_stalled_rollout(workload, plan),
        None => plan,
    }
}

/// Keeps a rollout that unready nodes have stalled from being started, and rolled back, at every
/// sweep. One that was not rolled back must not be reported as up to date.
fn block_stalled_rollout(workload: &Workload, plan: Planned<AddonPlan>) -> Planned<AddonPlan> {
    let (health, limit) = (&workload.health, workload.max_unavailable);
    let needs_rollout = match &plan {
        Ok(_) => true,
        Err(Stop::Condition(AddonCondition { result: AddonResult::Unchanged, .. })) => {
            health.updated + health.count_unready() < health.desired
        }
        Err(_) => false,
    };
    if !needs_rollout || health.count_unready() < limit {
        return plan;
    }
    let message = "Unready nodes stalled the last rollout, and still use up the DaemonSet's maxUnavailable. Repair or delete them.";
    block(Reason::NodesNotReady, message)
}
