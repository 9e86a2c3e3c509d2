//! Evaluating the step in flight: whether its write was applied, and whether it has ended.

use addonkeeper_core::{
    fleet::Fleet,
    intent::{Intent, RejectionKind, WriteResponse},
    inventory::AddonStatus,
    outcome::{AddonCondition, AddonResult},
    reason::Reason,
    step::{Purpose, Settings, Write, list},
};
use jiff::SignedDuration;

use super::{
    delivery::{evaluate_create, evaluate_patch, evaluate_update},
    step_result::{
        StepResult, describe_issues, has_new_images, wait_in_progress, wait_or_time_out,
    },
    transition,
};
use crate::addon::{
    context::{ACCESS_PROPAGATION_TIMEOUT, AddonContext, Planned, build_failure},
    installation::{self, Installation},
    target,
};

/// How long a write that got no response may take to become visible. Sent again sooner, it could be
/// made twice.
const UNACKNOWLEDGED_WRITE_TIMEOUT: SignedDuration = SignedDuration::from_secs(90);

/// DeleteAddon takes no token, so a delayed one would detach the add-on that the next attempt
/// creates. AWS rejects a request five minutes after it was signed.
const UNACKNOWLEDGED_CLEAN_UP_TIMEOUT: SignedDuration = SignedDuration::from_secs(5 * 60 + 15);

/// Kubernetes writes carry preconditions, so one sent again cannot apply twice.
const UNACKNOWLEDGED_KUBERNETES_WRITE_TIMEOUT: SignedDuration = SignedDuration::from_secs(10);

/// Returns once the add-on has no step in flight, and otherwise stops with the wait.
pub fn watch_step(cx: &mut AddonContext, fleet: &mut Fleet) -> Planned<()> {
    let Some(mut intent) = cx.operation.intent.clone() else { return Ok(()) };
    match evaluate_step(cx, &mut intent) {
        Ok(result) => Ok(transition::end_step(cx, intent, result, fleet)?),
        Err(stop) => {
            cx.operation.intent = Some(intent);
            Err(stop)
        }
    }
}

fn evaluate_step(cx: &mut AddonContext, intent: &mut Intent) -> Planned<StepResult> {
    if intent.response == WriteResponse::InUse && cx.progress.unacknowledged {
        intent.response = WriteResponse::Unknown;
    }
    if intent.response == WriteResponse::Unknown {
        let timeout = if intent.step.is_in_cluster() {
            UNACKNOWLEDGED_KUBERNETES_WRITE_TIMEOUT
        } else if intent.step.purpose == Purpose::CleanUp && !cx.operation.is_rolling_back() {
            UNACKNOWLEDGED_CLEAN_UP_TIMEOUT
        } else {
            UNACKNOWLEDGED_WRITE_TIMEOUT
        };
        match find_unacknowledged_write(cx, intent)? {
            Some(response) => intent.response = response,
            None if cx.now < intent.at + timeout => return wait_in_progress(intent),
            None => {
                cx.progress.unacknowledged = true;
                return Ok(StepResult::NotApplied(
                    "There was no answer, and no trace of the write.".into(),
                ));
            }
        }
    }
    match (intent.response.clone(), intent.step.write.clone()) {
        (WriteResponse::Throttled, _) => Ok(StepResult::Throttled),
        (WriteResponse::InUse | WriteResponse::Refused(RejectionKind::Rbac, _), _)
            if is_backing_off(cx, intent) =>
        {
            wait_in_progress(intent)
        }
        (WriteResponse::InUse, _) => Ok(StepResult::NotApplied(
            "EKS refused the write, because another operation is in progress.".into(),
        )),
        (WriteResponse::Unknown | WriteResponse::Stale, _) => {
            Ok(StepResult::NotApplied("The add-on changed after it was observed.".into()))
        }
        (WriteResponse::Refused(rejection, message), _) => {
            Ok(evaluate_rejection(cx, intent, rejection, &message))
        }
        (WriteResponse::Deleted { left }, _) => {
            if !left.is_empty() {
                cx.add_finding(
                    Reason::ObjectsLeft,
                    format!("Not allowed to delete: {}. Delete them by hand.", list(left)),
                );
            }
            evaluate_deletion(cx, intent)
        }
        (WriteResponse::Accepted { .. }, Write::Delete { .. } | Write::DeleteObjects { .. }) => {
            evaluate_deletion(cx, intent)
        }
        (WriteResponse::Accepted { .. }, Write::Patch { .. }) => evaluate_patch(cx, intent),
        (WriteResponse::Accepted { .. }, Write::Create { version, settings, .. }) => {
            evaluate_create(cx, intent, version, &settings)
        }
        (WriteResponse::Accepted { update }, Write::Update { version, settings, .. }) => {
            evaluate_update(cx, intent, update.as_deref(), version, &settings)
        }
    }
}

/// Searches for the effect of a write whose response was lost.
fn find_unacknowledged_write(
    cx: &mut AddonContext,
    intent: &Intent,
) -> Planned<Option<WriteResponse>> {
    let is_applied = match &intent.step.write {
        Write::Update { version, settings, .. } => {
            // The two clocks differ a little, and an earlier attempt may be identical.
            let earliest = intent.at - SignedDuration::from_secs(30);
            for id in cx
                .inventory
                .get_update_ids(&cx.addon)?
                .iter()
                .filter(|id| !cx.progress.update_ids.contains(id))
            {
                let Some(update) = cx.inventory.get_update(&cx.addon, id)? else { continue };
                let sent = Settings { role: settings.role.clone(), values: update.values.clone() };
                if update.created_at >= Some(earliest)
                    && update.version == Some(*version)
                    && (sent.values.is_none() || sent.is_equivalent_to(settings))
                {
                    return Ok(Some(WriteResponse::Accepted { update: Some(id.clone()) }));
                }
            }
            false
        }
        Write::Create { version, settings, .. } => match cx.inventory.get_managed(&cx.addon)? {
            // Another tool won the race. Its add-on is planned for like any other.
            Some(managed)
                if managed.version != version.to_string()
                    || !managed.settings.is_equivalent_to(settings) =>
            {
                return Ok(Some(WriteResponse::Stale));
            }
            managed => managed.is_some(),
        },
        Write::Delete { .. } => cx
            .inventory
            .get_managed(&cx.addon)?
            .is_none_or(|managed| managed.status == AddonStatus::Deleting),
        Write::Patch { template, .. } => match cx.inventory.get_workload(&cx.addon)? {
            Ok(workload) => {
                let both = template.as_ref().zip(workload.as_ref());
                has_new_images(cx, intent)
                    && both.is_none_or(|(sent, live)| sent.to == live.template)
            }
            // Planning again could find the add-on up to date, and leave its rollout unwatched.
            Err(_) if cx.now < intent.at + intent.timeout => return wait_in_progress(intent),
            Err(_) => true,
        },
        // Deleting again is harmless, and finishes what a crash left.
        Write::DeleteObjects { .. } => false,
    };
    Ok(is_applied.then_some(WriteResponse::Accepted { update: None }))
}

/// The delay before a rejected write is sent again grows with the time since its first rejection.
fn is_backing_off(cx: &AddonContext, intent: &Intent) -> bool {
    let rejected_for = intent.at.duration_since(cx.progress.busy_since.unwrap_or(intent.at));
    cx.now < intent.at + rejected_for.min(UNACKNOWLEDGED_WRITE_TIMEOUT)
}

fn evaluate_rejection(
    cx: &mut AddonContext,
    intent: &Intent,
    rejection: RejectionKind,
    message: &str,
) -> StepResult {
    let message = intent.step.scrub(message);
    let is_grant_pending = cx.inventory.can_grant
        && cx.input.run.grant_refusal.is_none()
        && cx
            .input
            .history
            .edit_granted_at
            .is_none_or(|at| cx.now < at + ACCESS_PROPAGATION_TIMEOUT);
    let (reason, message) = match rejection {
        RejectionKind::Rbac if is_grant_pending => {
            cx.needs_edit = true;
            return StepResult::NotApplied("Edit access is not in effect yet.".into());
        }
        RejectionKind::Rbac => (
            Reason::NoKubernetesAccess,
            format!(
                "Kubernetes refused the write: {message} Bind the shipped RBAC, or run `addonkeeper sync` from a terminal that has access."
            ),
        ),
        RejectionKind::PassRole => {
            let role = intent
                .step
                .settings()
                .and_then(|settings| settings.role.as_deref())
                .unwrap_or("the add-on's Pod Identity role");
            (
                Reason::RoleNotPassable,
                format!(
                    "iam:PassRole or iam:GetRole is denied for {role}, and the add-on is never sent without its role. Add it to the stack's PassableRoles."
                ),
            )
        }
        RejectionKind::Iam => (Reason::AccessDenied, message),
        RejectionKind::Invalid => (Reason::Refused, format!("The write was refused: {message}")),
    };
    StepResult::Blocked(AddonCondition::new(AddonResult::Blocked, reason, message))
}

fn evaluate_deletion(cx: &mut AddonContext, intent: &Intent) -> Planned<StepResult> {
    let Installation { managed, workload, .. } = installation::classify_addon_with_access(cx)?;
    let is_recent = cx.now < intent.at + target::CONSISTENCY_WINDOW;
    let pending = match (&intent.step.write, managed) {
        (Write::DeleteObjects { uid, .. }, _) => {
            workload.is_some_and(|workload| Some(&workload.uid) == uid.as_ref())
        }
        (_, Some(managed)) if managed.status == AddonStatus::DeleteFailed && !is_recent => {
            let cause = build_failure(
                Reason::UpdateFailed,
                format!(
                    "EKS could not delete the add-on: {}",
                    describe_issues(intent, &managed.issues)
                ),
            );
            return Ok(StepResult::Failed { cause, regressed: false, revertible: false });
        }
        // Past the time of stale reads, an add-on that is not being deleted is a new one.
        (_, Some(managed)) => managed.status == AddonStatus::Deleting || is_recent,
        (Write::Delete { preserve }, None) => {
            !preserve && workload.is_some_and(|workload| workload.deleting)
        }
        (_, None) => false,
    };
    if pending { wait_or_time_out(cx, intent, false) } else { Ok(StepResult::Done) }
}
