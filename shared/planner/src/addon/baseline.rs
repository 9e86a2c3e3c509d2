//! Recording an add-on's state before a step, as the baseline for its health check.

use addonkeeper_core::{
    addon::Addon,
    intent::{NodeBaseline, PreStepState},
    inventory::{AddonStatus, Workload},
    operation::Rollback,
    step::{Purpose, Step},
};

use super::{
    cni_checks,
    context::{AddonContext, Planned},
    defaults,
    node_health::{self, MAX_BASELINE_NODES},
};

pub fn capture_baseline(cx: &mut AddonContext, step: &Step) -> Planned<PreStepState> {
    let (managed, workload) = (cx.get_observed_managed(), cx.get_observed_workload());
    let mut images = defaults::get_container_names(&cx.addon)
        .iter()
        .map(|(name, _)| Some(((*name).to_owned(), workload?.find_container(name)?.image.clone())));
    let mut before = PreStepState {
        active: managed.is_some_and(|managed| managed.status == AddonStatus::Active),
        health: workload.map(|workload| workload.health),
        image: images.next().flatten().map(|(_, image)| image),
        other_images: images.flatten().collect(),
        nodes: None,
        sandbox_failures: None,
        pod_identities: managed.map_or(0, |managed| managed.pod_identities),
        template: workload
            .filter(|_| step.purpose == Purpose::Adopt)
            .map(|workload| workload.template.clone()),
    };
    if let Some(Rollback { before: original, .. }) = cx.operation.get_rollback() {
        // A rollback is compared with the state before the failed step, not with the state before
        // itself.
        before.active = original.active;
        before.health = original.health;
        before.nodes.clone_from(&original.nodes);
        before.sandbox_failures.clone_from(&original.sandbox_failures);
    } else if cx.progress.verified && !matches!(step.purpose, Purpose::Remove | Purpose::CleanUp) {
        before.nodes = capture_nodes(cx, workload)?;
        if cx.addon == Addon::VpcCni && workload.is_some() {
            before.sandbox_failures = cni_checks::build_sandbox_baseline(cx)?;
        }
    }
    Ok(before)
}

fn capture_nodes(
    cx: &mut AddonContext,
    workload: Option<&Workload>,
) -> Planned<Option<NodeBaseline>> {
    Ok(match workload {
        _ if cx.addon == Addon::CoreDns => None,
        None => Some(node_health::build_baseline(&Workload::default(), &[])),
        Some(workload) if workload.health.desired > MAX_BASELINE_NODES => None,
        Some(workload) => {
            let pods = cx.read_optional(cx.inventory.get_pods(&cx.addon)?)?.ok();
            pods.map(|pods| node_health::build_baseline(workload, pods))
        }
    })
}
