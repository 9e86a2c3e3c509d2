//! Whether a step's result counts for or against its version, fleet-wide.

use addonkeeper_core::{
    fleet::Fleet,
    inventory::{AddonStatus, Read},
    outcome::AddonCondition,
    reason::Reason,
    step::{Purpose, Step},
};

use super::{context::AddonContext, preconditions};

/// Counts a step's regression against its version. A mirror that lacks a tag says nothing about the
/// version, and nor do new settings or a lack of nodes.
pub fn record_release_failure(
    cx: &AddonContext,
    step: &Step,
    cause: &AddonCondition,
    fleet: &mut Fleet,
) {
    let workload = cx.get_observed_workload();
    let is_local_failure = (step.is_in_cluster() && cause.reason == Reason::ImagePullFailed)
        || preconditions::lacks_nodes(workload, None);
    if let Some(version) = step
        .to()
        .filter(|to| !is_local_failure && step.from != Some(*to) && step.purpose != Purpose::Revert)
    {
        fleet.record_failure(cx.to_release(version), &cx.cluster.arn, cx.now);
    }
}

/// Records in `fleet` that the installed version is healthy here, if it is. That needs at least one
/// ready pod.
pub fn record_release_health(cx: &AddonContext, fleet: &mut Fleet) -> Result<(), Read> {
    let Some(version) = cx.progress.to.as_ref().and_then(|version| version.parse().ok()) else {
        return Ok(());
    };
    let release = cx.to_release(version);
    if fleet
        .releases
        .get(&release)
        .is_some_and(|record| record.healthy && !record.failures.contains(&cx.cluster.arn))
    {
        return Ok(());
    }
    let managed = cx.get_observed_managed();
    let is_active = managed.is_none_or(|managed| managed.status == AddonStatus::Active);
    let has_healthy_pods = match cx.inventory.workloads.get(&cx.addon) {
        Some(Ok(Some(workload))) => {
            let health = &workload.health;
            health.current
                && health.pod_failure.is_none()
                && health.ready > 0
                && health.updated + health.count_unready() >= health.running
                && health.ready > health.count_unready()
        }
        Some(Ok(None)) => false,
        _ => {
            managed.is_some()
                && cx.inventory.get_node_groups()?.as_ref().is_ok_and(|groups| !groups.is_empty())
        }
    };
    if is_active && has_healthy_pods {
        fleet.record_healthy(release, &cx.cluster.arn, cx.now);
    }
    Ok(())
}
