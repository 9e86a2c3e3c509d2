//! Evaluating an accepted step: whether it was delivered, and whether the add-on is healthy.

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    intent::Intent,
    inventory::{AddonStatus, Container, Issue, Managed, UpdateStatus, Workload},
    outcome::{AddonCondition, AddonResult},
    reason::Reason,
    step::{Purpose, Settings, Write, list},
    version::AddonVersion,
    vpc_cni,
};
use jiff::SignedDuration;

use super::{
    create, instructions, snapshot,
    step_result::{
        StepResult, describe_issues, has_new_images, wait_in_progress, wait_or_time_out,
    },
};
use crate::addon::{
    assessment::{self, Assessment, assess_step},
    cni_checks,
    context::{AddonContext, Planned, build_failure, fail, wait},
    defaults,
    installation::{self, Installation},
    preconditions, target,
};

/// An update that EKS timed out usually recovers, so it is watched this long without progress.
const GRACE_PERIOD: SignedDuration = SignedDuration::from_mins(10);

/// Pods that are seen to crash or to fail their pull get only a few restarts' time.
const SHORT_GRACE_PERIOD: SignedDuration = SignedDuration::from_mins(2);

/// Covers the first two back-offs of a container that crashes.
pub const SOAK_DURATION: SignedDuration = SignedDuration::from_secs(30);

/// EKS waits for a pod on every node, a dead one too, and times out by itself. Its timeout is not
/// documented, and users report about half an hour.
const EKS_UPDATE_TIMEOUT: SignedDuration = SignedDuration::from_hours(2);

/// kube-proxy has no probe, so its pods are ready for as long as they are up. An unproven version
/// must stay up for `SOAK_DURATION`.
fn has_stayed_healthy(
    cx: &AddonContext,
    intent: &mut Intent,
    installation: &Installation,
    is_healthy: bool,
) -> bool {
    let unproven = intent.step.to().is_some_and(|to| !cx.input.fleet.is_proven(&cx.to_release(to)));
    let has_pods = installation.workload.is_some_and(|workload| workload.health.ready > 0);
    if !(is_healthy
        && unproven
        && has_pods
        && cx.addon == Addon::KubeProxy
        && intent.step.purpose != Purpose::Revert)
    {
        intent.healthy_since = None;
        return is_healthy;
    }
    cx.now >= *intent.healthy_since.get_or_insert(cx.now) + SOAK_DURATION
}

/// Ends a step whose rollout `nodes` have stalled. Its template must not be left for the next node.
fn end_stalled(
    cx: &mut AddonContext,
    intent: &Intent,
    nodes: &[String],
    revertible: bool,
) -> StepResult {
    let message = format!(
        "The rollout of {} stalled on nodes that it did not break: {}. Repair or delete them.",
        assessment::describe_release(cx, intent),
        list(nodes)
    );
    if intent.step.purpose == Purpose::Revert {
        // The earlier template is restored, and the controller continues once the nodes allow it.
        cx.add_finding(Reason::NodesNotReady, message);
        return StepResult::Done;
    }
    let cause = AddonCondition::new(AddonResult::Blocked, Reason::NodesNotReady, message);
    StepResult::Failed { cause, regressed: true, revertible }
}

/// Waits while EKS works on the step, up to its `timeout`.
fn wait_for_eks(
    cx: &mut AddonContext,
    intent: &mut Intent,
    installation: &Installation,
) -> Planned<StepResult> {
    assessment::track_progress(cx, intent, installation);
    if cx.now < intent.progressed_at + intent.timeout {
        return wait_in_progress(intent);
    }
    let assessment = assess_step(cx, intent, installation)?;
    let has_unready_pods =
        installation.workload.is_some_and(|workload| workload.health.count_unready() > 0);
    let awaits_nodes =
        has_unready_pods && matches!(assessment, Assessment::Healthy | Assessment::Stalled(_));
    if awaits_nodes && cx.now < intent.progressed_at + EKS_UPDATE_TIMEOUT {
        return wait_in_progress(intent);
    }
    wait_or_time_out(cx, intent, assessment.has_regressed())
}

/// A wait for nodes blocks no other add-on, and suspends the step's timeout.
fn wait_for_nodes(
    cx: &AddonContext,
    intent: &mut Intent,
    installation: &Installation,
) -> Planned<()> {
    let was_running = intent.before.health.map_or(intent.before.active, |health| health.ready > 0);
    // If it ran before and cannot be scheduled now, the step itself may be the cause.
    intent.idle =
        !was_running && preconditions::lacks_nodes(installation.workload, installation.managed);
    if intent.idle {
        (intent.progressed_at, intent.ended_at) = (cx.now, None);
        return wait(Reason::WaitingForNodes, format!("No node can run {} yet.", cx.addon));
    }
    Ok(())
}

/// Past its timeout, a patch that cannot be observed fails the run and releases its slot. Its intent
/// stays, so that a sweep still rolls a regression back once Kubernetes can be read.
fn suspend_unobserved_patch(cx: &AddonContext, intent: &mut Intent) -> Planned<StepResult> {
    if cx.now < intent.progressed_at + intent.timeout {
        return wait_in_progress(intent);
    }
    intent.idle = true;
    let snapshot =
        snapshot::capture_snapshot(cx, intent).filter(|_| intent.step.purpose != Purpose::Revert);
    let message = format!(
        "No progress for {:#}: {}. Kubernetes cannot be read, and each sweep checks again. {}",
        intent.timeout,
        intent.step,
        instructions::format_rollback_instructions(cx, snapshot.as_ref())
    );
    fail(Reason::TimedOut, message)
}

pub(super) fn evaluate_patch(cx: &mut AddonContext, intent: &mut Intent) -> Planned<StepResult> {
    let installation = installation::classify_addon(cx)?;
    if installation.kubernetes_error.is_some() {
        return suspend_unobserved_patch(cx, intent);
    }
    if !has_new_images(cx, intent) {
        return Ok(StepResult::Undone);
    }
    let assessment = assess_step(cx, intent, &installation)?;
    let is_healthy = matches!(assessment, Assessment::Healthy);
    match has_stayed_healthy(cx, intent, &installation, is_healthy) {
        true => return Ok(StepResult::Done),
        false if is_healthy => return wait_in_progress(intent),
        false => {}
    }
    wait_for_nodes(cx, intent, &installation)?;
    match assessment {
        // The old pods' last crashes must not fail the rollback.
        Assessment::Broken(cause) if intent.step.purpose != Purpose::Revert => {
            Ok(StepResult::Failed { cause, regressed: true, revertible: true })
        }
        Assessment::Stalled(nodes)
            if cx.now >= intent.progressed_at + GRACE_PERIOD.min(intent.timeout) =>
        {
            Ok(end_stalled(cx, intent, &nodes, true))
        }
        assessment => wait_or_time_out(cx, intent, assessment.has_regressed()),
    }
}

pub(super) fn evaluate_create(
    cx: &mut AddonContext,
    intent: &mut Intent,
    version: AddonVersion,
    settings: &Settings,
) -> Planned<StepResult> {
    let installation = installation::classify_addon_with_access(cx)?;
    let Some(managed) = installation.managed else {
        return if cx.now < intent.at + target::CONSISTENCY_WINDOW {
            wait_in_progress(intent)
        } else {
            Ok(StepResult::Undone)
        };
    };
    if managed.status == AddonStatus::CreateFailed {
        let overwrote = matches!(intent.step.write, Write::Create { overwrite: true, .. });
        let (conflicts, failure) = match list_conflicts(&managed.issues) {
            Some(conflicts) => (conflicts, describe_conflict(intent, &managed.issues)),
            None => (
                Vec::new(),
                build_failure(
                    Reason::UpdateFailed,
                    format!(
                        "EKS could not create the add-on: {}",
                        describe_issues(intent, &managed.issues)
                    ),
                ),
            ),
        };
        let regressed = failure.result == AddonResult::Failed
            && assess_step(cx, intent, &installation)?.has_regressed();
        return Ok(StepResult::CreateFailed {
            conflicts: if overwrote { Vec::new() } else { conflicts },
            failure,
            regressed,
        });
    }
    let is_creating = managed.status == AddonStatus::Creating;
    if intent.step.purpose == Purpose::Remove {
        // It only has to become managed. With no nodes, CoreDNS stays CREATING for a long time.
        let is_imported =
            !is_creating || !managed.issues.is_empty() || cx.now >= intent.at + SHORT_GRACE_PERIOD;
        return if is_imported { Ok(StepResult::Done) } else { wait_in_progress(intent) };
    }
    wait_for_nodes(cx, intent, &installation)?;
    if is_creating {
        return wait_for_eks(cx, intent, &installation);
    }
    check_delivery(cx, intent, &installation, managed, version, settings)
}

pub(super) fn evaluate_update(
    cx: &mut AddonContext,
    intent: &mut Intent,
    id: Option<&str>,
    version: AddonVersion,
    settings: &Settings,
) -> Planned<StepResult> {
    let update = id.map(|id| cx.inventory.get_update(&cx.addon, id)).transpose()?.flatten();
    if let Some(update) = update.filter(|update| list_conflicts(&update.errors).is_some()) {
        return Ok(StepResult::Blocked(describe_conflict(intent, &update.errors)));
    }
    let installation = installation::classify_addon_with_access(cx)?;
    let is_recent = cx.now < intent.at + target::CONSISTENCY_WINDOW;
    let Some(managed) = installation.managed else { return Ok(StepResult::Undone) };
    wait_for_nodes(cx, intent, &installation)?;
    if update.map_or(is_recent, |update| update.status == UpdateStatus::InProgress) {
        return wait_for_eks(cx, intent, &installation);
    }
    let ended_at = *intent.ended_at.get_or_insert(cx.now);
    let same_version = managed.version == version.to_string();
    if !same_version
        || (intent.step.from == Some(version) && !managed.settings.is_equivalent_to(settings))
    {
        return match update.filter(|update| update.status == UpdateStatus::Failed) {
            _ if cx.now < ended_at + target::CONSISTENCY_WINDOW => wait_in_progress(intent),
            Some(update) => {
                let cause = build_failure(
                    Reason::UpdateFailed,
                    format!(
                        "EKS could not update the add-on: {}",
                        describe_issues(intent, &update.errors)
                    ),
                );
                Ok(StepResult::Failed { cause, regressed: false, revertible: false })
            }
            None if same_version => {
                check_delivery(cx, intent, &installation, managed, version, settings)
            }
            None => Ok(StepResult::Undone),
        };
    }
    check_delivery(cx, intent, &installation, managed, version, settings)
}

/// Checks the add-on's health, settings and images once EKS has finished the write.
fn check_delivery(
    cx: &mut AddonContext,
    intent: &mut Intent,
    installation: &Installation,
    managed: &Managed,
    version: AddonVersion,
    settings: &Settings,
) -> Planned<StepResult> {
    let ended_at = *intent.ended_at.get_or_insert(cx.now);
    let assessment = assess_step(cx, intent, installation)?;
    let is_degradation_tolerated = installation.workload.is_some_and(|workload| {
        let was_degraded = !intent.before.active && intent.before.health.is_some();
        let lacks_only_tolerated_pods = workload.health.count_unready() > 0
            && managed.issues.iter().all(|issue| issue.code == "InsufficientNumberOfReplicas");
        managed.status == AddonStatus::Degraded && (was_degraded || lacks_only_tolerated_pods)
    });
    let is_healthy = matches!(assessment, Assessment::Healthy)
        && (managed.status == AddonStatus::Active || is_degradation_tolerated);
    if !has_stayed_healthy(cx, intent, installation, is_healthy) && is_healthy {
        return wait_in_progress(intent);
    }
    if !is_healthy {
        let is_conclusive = matches!(assessment, Assessment::Broken(_));
        if cx.now
            < ended_at.max(intent.progressed_at)
                + if is_conclusive { SHORT_GRACE_PERIOD } else { GRACE_PERIOD }
        {
            return wait_in_progress(intent);
        }
        let (regressed, revertible) =
            (assessment.has_regressed(), managed.status != AddonStatus::Updating);
        let cause = match assessment {
            Assessment::Stalled(nodes) => return Ok(end_stalled(cx, intent, &nodes, revertible)),
            Assessment::Broken(cause) => cause,
            _ => {
                let (release, issues) = (
                    assessment::describe_release(cx, intent),
                    describe_issues(intent, &managed.issues),
                );
                build_failure(
                    Reason::Unhealthy,
                    format!("{release} is not healthy. As for EKS, {issues}"),
                )
            }
        };
        return Ok(StepResult::Failed { cause, regressed, revertible });
    }

    let stale_container = installation
        .workload
        .and_then(|workload| find_stale_container(cx, intent, workload, version));
    let missing = if managed.settings.role != settings.role {
        format!("its role is {}", managed.settings.role.as_deref().unwrap_or("gone"))
    } else if !managed.settings.is_equivalent_to(settings) {
        "its configuration is not what was sent".into()
    } else if managed.pod_identities < intent.before.pod_identities {
        "a Pod Identity association is gone".into()
    } else if let Some(container) = stale_container {
        format!(
            "container {} still runs {}, which may have been set by hand",
            container.name, container.image
        )
    } else {
        return Ok(StepResult::Done);
    };
    if cx.now < ended_at + target::CONSISTENCY_WINDOW {
        return wait_in_progress(intent);
    }
    let cause = build_failure(
        Reason::NotDelivered,
        format!("EKS shows {} at {version}, but {missing}.", cx.addon),
    );
    Ok(StepResult::Failed { cause, regressed: false, revertible: false })
}

/// With PRESERVE, a manually set image can outlive the update. A tag need not equal its add-on's
/// version, so only an image that has not changed counts.
fn find_stale_container<'a>(
    cx: &AddonContext,
    intent: &Intent,
    workload: &'a Workload,
    version: AddonVersion,
) -> Option<&'a Container> {
    if intent.step.from.is_some_and(|from| from.release() == version.release()) {
        return None;
    }
    let find_if_stale = |(index, (name, _)): (usize, &(&str, &str))| {
        let container = workload.find_container(name)?;
        let before = if index == 0 {
            intent.before.image.as_ref()
        } else {
            intent.before.other_images.get(*name)
        };
        let is_expected = if *name == defaults::NODE_AGENT {
            let (shipped, running) =
                (vpc_cni::get_shipped_agent(version), cni_checks::get_agent_version(workload));
            running >= shipped
        } else {
            let running = Image::parse(&container.image).and_then(|image| image.version());
            running.is_some_and(|running| running.release() == version.release())
        };
        (before == Some(&container.image) && !is_expected).then_some(container)
    };
    defaults::get_container_names(&cx.addon).iter().enumerate().find_map(find_if_stale)
}

fn list_conflicts(issues: &[Issue]) -> Option<Vec<String>> {
    let mut conflicts =
        issues.iter().filter(|issue| issue.code == "ConfigurationConflict").peekable();
    conflicts.peek()?;
    Some(conflicts.flat_map(|issue| create::parse_conflicts(&issue.message)).collect())
}

fn describe_conflict(intent: &Intent, issues: &[Issue]) -> AddonCondition {
    let fields = list_conflicts(issues)
        .filter(|fields| !fields.is_empty())
        .map_or_else(|| describe_issues(intent, issues), list);
    let message = format!(
        "EKS would overwrite a field that was edited by hand: {fields}. Move the edit into `configuration`, undo it, or set `conflicts: overwrite`."
    );
    AddonCondition::new(AddonResult::Blocked, Reason::Conflict, message)
}
