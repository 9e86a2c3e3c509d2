//! Evaluating the VPC CNI's finished step again while a later add-on rolls out.
//!
//! On an idle cluster CoreDNS's are the first pods to need the new CNI. If they get no network, it
//! is the CNI that must be rolled back.

use addonkeeper_core::{addon::Addon, fleet::Fleet, intent::WriteResponse, reason::Reason};

use super::{step_result::StepResult, transition};
use crate::addon::{
    cni_checks,
    context::{AddonContext, Planned, build_failure},
    installation,
};

/// Whether the add-on's step in flight may be waiting for pods that need the CNI.
pub fn awaits_pod_network(cx: &AddonContext) -> bool {
    let has_unready_pods = cx.get_observed_workload().is_none_or(|workload| {
        workload.health.ready < workload.health.desired.max(workload.health.running)
    });
    let uses_cni = !matches!(cx.addon, Addon::VpcCni | Addon::KubeProxy);
    uses_cni && cx.operation.intent.is_some() && has_unready_pods
}

/// Fails the add-on's last finished step if new pods have been failing since.
pub fn recheck_finished_step(cx: &mut AddonContext, fleet: &mut Fleet) -> Planned<()> {
    let Some(mut intent) = cx.progress.on_probation.clone() else { return Ok(()) };
    let Some(workload) = installation::classify_addon(cx)?.workload else { return Ok(()) };
    let Some(message) = cni_checks::track_sandbox_failures(cx, &mut intent, workload)? else {
        cx.progress.on_probation = Some(intent);
        return Ok(());
    };
    cx.progress.on_probation = None;
    cx.progress.condition = None;
    // Its update id is already recorded.
    intent.response = WriteResponse::Accepted { update: None };
    let result = StepResult::Failed {
        cause: build_failure(Reason::Unhealthy, message),
        regressed: true,
        revertible: true,
    };
    Ok(transition::end_step(cx, *intent, result, fleet)?)
}
