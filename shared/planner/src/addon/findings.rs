//! Findings: warnings that do not affect a result.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    inventory::{AddonStatus, Daemons, Health, KNOWN_CNIS, Read},
    outcome::{Finding, Found},
    policy::{CniMode, Policy},
    reason::Reason,
    step::list,
};

use super::{cni_checks, context::AddonContext, input::PlanInput, preconditions};

/// Whether the inventory recognises the CNI of this name.
pub fn is_known_cni(name: &str) -> bool {
    KNOWN_CNIS.iter().any(|(known, _)| *known == name)
}

/// The run's findings and the custom CNIs seen. The cluster as a whole is checked only once the run
/// is quiescent, when an outcome is about to be recorded.
pub fn collect_findings(
    input: &PlanInput,
    addons: &[AddonContext],
    is_quiescent: bool,
) -> Result<(Vec<Finding>, Vec<String>), BTreeSet<Read>> {
    let mut findings: Vec<_> = addons.iter().flat_map(|cx| cx.progress.findings.clone()).collect();
    for cx in addons {
        if is_unhealthy(cx) {
            findings.push(Finding::new(Reason::Unhealthy, format!("{} is not healthy.", cx.addon)));
        }
        let agent_conflict =
            cx.get_observed_workload().and_then(cni_checks::describe_agent_conflict);
        findings
            .extend(agent_conflict.map(|message| Finding::new(Reason::NodeAgentTooOld, message)));
        if let Some(replicas) =
            cx.progress.replicas.filter(|replicas| replicas.after < replicas.before)
        {
            let message = format!(
                "{} went from {} replicas to {}.",
                cx.addon, replicas.before, replicas.after
            );
            findings.push(Finding::new(Reason::ReplicasDropped, message));
        }
    }
    let Some(policy) = input.get_policy().filter(|_| is_quiescent) else {
        return Ok((findings, Vec::new()));
    };
    // An add-on that finished in an earlier reconcile has not been read in this one.
    let cni = addons.iter().find(|cx| cx.addon == Addon::VpcCni);
    if cni.is_some_and(|cx| cx.progress.verified && cx.progress.found != Some(Found::Absent)) {
        input.inventory.get_workload(&Addon::VpcCni).map_err(|read| BTreeSet::from([read]))?;
    }
    let (groups, daemons) = match (input.inventory.get_node_groups(), input.inventory.get_daemons())
    {
        (Ok(groups), Ok(daemons)) => (groups, daemons.as_ref().ok()),
        (groups, daemons) => return Err(groups.err().into_iter().chain(daemons.err()).collect()),
    };
    findings.extend(daemons.and_then(|daemons| find_cni_mismatch(policy, daemons)));

    let kubernetes = input.inventory.cluster.kubernetes;
    let outdated_groups: Vec<_> = (groups.iter().flatten())
        .filter_map(|group| {
            Some(format!(
                "{} ({})",
                group.name,
                group.kubernetes.filter(|version| *version < kubernetes)?
            ))
        })
        .collect();
    if !outdated_groups.is_empty() {
        let message = format!(
            "The control plane is at {kubernetes}, and these node groups are behind: {}.",
            list(outdated_groups)
        );
        findings.push(Finding::new(Reason::NodeGroupsBehind, message));
    }
    if groups.is_err() {
        findings.push(Finding::new(Reason::NotChecked, "The node groups could not be listed."));
    }
    Ok((
        findings,
        daemons.iter().flat_map(|daemons| &daemons.cnis).map(|cni| cni.name.clone()).collect(),
    ))
}

/// Whether this reconcile observed enough to check the add-on's health.
pub fn is_examined(cx: &AddonContext) -> bool {
    let is_observed = cx.get_observed_managed().is_some()
        || (cx.inventory.managed.contains_key(&cx.addon)
            && cx.inventory.workloads.get(&cx.addon).is_none_or(Result::is_ok));
    // The effect of a step that ended in this reconcile is reported by its result.
    let was_finished = (cx.input.run.addons.get(&cx.addon))
        .and_then(|earlier| earlier.condition.as_ref())
        .is_some_and(|condition| !condition.result.is_failure());
    is_observed && (cx.progress.attempts == 0 || was_finished) && cx.operation.intent.is_none()
}

/// Whether the add-on is unhealthy although no step of the run failed on it.
pub fn is_unhealthy(cx: &AddonContext) -> bool {
    let managed = cx.get_observed_managed();
    let workload = cx.get_observed_workload();
    let is_degraded = managed.is_some_and(|managed| managed.status == AddonStatus::Degraded);
    is_examined(cx)
        && !preconditions::lacks_nodes(workload, managed)
        && (is_degraded || workload.is_some_and(|workload| is_stalled(&workload.health)))
}

/// Its new pods fail, or its rollout is blocked by pods that are not ready.
fn is_stalled(health: &Health) -> bool {
    health.pod_failure.is_some()
        || (health.current
            && health.count_unready() > 0
            && health.updated + health.count_unready() < health.desired)
}

/// A finding if a running CNI differs from the policy's declaration.
pub fn find_cni_mismatch(policy: &Policy, daemons: &Daemons) -> Option<Finding> {
    let Some(declared) = &policy.custom_cni else {
        let cni = daemons.cnis.first()?;
        let mode = match cni.chained {
            Some(true) => " and `cniMode: chained`",
            Some(false) => "",
            None => ", and `cniMode: chained` if it relies on the VPC CNI",
        };
        return Some(Finding::new(
            Reason::UndeclaredCni,
            format!("{0} is running but not declared. Set `customCni: {0}`{mode}.", cni.name),
        ));
    };
    // A declared name is free text, so it may refer to a CNI that is not recognised by name.
    let other = daemons.cnis.iter().find(|cni| {
        let is_comparable =
            is_known_cni(declared) || matches!(cni.name.as_str(), "cilium" | "calico");
        is_comparable && is_known_cni(&cni.name) && cni.name != "multus"
    });
    let message = match (daemons.cnis.iter().find(|cni| cni.name == *declared), other) {
        (Some(cni), _) => match (cni.chained?, policy.cni_mode) {
            (true, CniMode::Replace) => format!(
                "{declared} relies on the VPC CNI here, and the policy says that it replaces it. Set `cniMode: chained`."
            ),
            (false, CniMode::Chained) => format!(
                "{declared} does its own networking here, and the policy says that it is chained. Set `cniMode: replace`."
            ),
            _ => return None,
        },
        (None, Some(other)) => format!(
            "The policy declares {declared}, and {} is running. Correct `customCni`.",
            other.name
        ),
        (None, None) => return None,
    };
    Some(Finding::new(Reason::CniMismatch, message))
}
