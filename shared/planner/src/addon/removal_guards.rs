//! The evidence that a removal needs: that nothing in the cluster depends on the add-on.

use addonkeeper_core::{
    addon::Addon,
    inventory::{Daemons, Nodes, Read},
    outcome::Found,
    reason::Reason,
    step::list,
};
use jiff::SignedDuration;

use super::{
    context::{AddonContext, Planned, block},
    findings,
    installation::Installation,
};

/// A cluster below this age is still getting its nodes, and is not scaled to zero. It covers a
/// creation whose event was lost, and that the hourly sweep finds.
const NEW_CLUSTER_AGE: SignedDuration = SignedDuration::from_hours(2);

pub fn is_new_cluster(cx: &AddonContext) -> bool {
    cx.now < cx.cluster.created_at + NEW_CLUSTER_AGE
}

/// The conditions, in order:
///
/// 1. A cluster whose only nodes are Auto Mode needs none of the three.
/// 2. `vpc-cni` needs a declared replacement, whatever runs today.
/// 3. Without Kubernetes, AWS must show nothing that could be a node.
/// 4. What runs must be what the policy declares.
/// 5. A cluster that is scaled to zero keeps the add-on, since its nodes will be back.
/// 6. No node may rely on the add-on, now or when it joins.
pub fn check_removal_guards(cx: &mut AddonContext, installation: &Installation) -> Planned<()> {
    let nodes = match installation.kubernetes_error {
        None => Some(cx.read_required(cx.inventory.get_nodes()?)?),
        Some(_) => None,
    };
    let served_count = installation
        .workload
        .map_or(0, |workload| workload.health.desired.max(workload.health.running));
    if has_only_auto_mode(cx, nodes)? && (served_count == 0 || cx.addon == Addon::CoreDns) {
        return Ok(());
    }
    let policy = cx.input.get_policy();
    let is_replaced = cx.input.replaces_vpc_cni();
    if cx.addon == Addon::VpcCni && !is_replaced {
        return block_in_use("The policy names no CNI to replace it. Set `customCni`".into());
    }
    let Some(nodes) = nodes else {
        return match describe_possible_nodes(cx, true)? {
            None => Ok(()),
            Some(evidence) => {
                let detail = installation.kubernetes_error.as_deref().unwrap_or_default();
                let message = format!(
                    "Kubernetes cannot be read, so a removal needs a cluster with no compute, and {evidence}. {detail} Or run `addonkeeper sync` from a terminal that has access."
                );
                block(Reason::NoKubernetesAccess, message)
            }
        };
    };
    let daemons = cx.read_required(cx.inventory.get_daemons()?)?;
    let has_nodes = !nodes.some.is_empty() || daemons.any_scheduled;
    let names = if nodes.some.is_empty() { "unnamed".into() } else { list(&nodes.some) };
    if cx.addon == Addon::VpcCni && served_count > 0 {
        let mismatch_hint = policy
            .and_then(|policy| findings::find_cni_mismatch(policy, daemons))
            .map(|finding| format!(" {}", finding.message));
        return block_in_use(format!(
            "aws-node still serves {served_count} of the cluster's nodes ({names}).{} Move them to the new CNI, and keep aws-node off them with a node selector",
            mismatch_hint.unwrap_or_default()
        ));
    }
    if let Some(mismatch) = policy
        .and_then(|policy| findings::find_cni_mismatch(policy, daemons))
        .filter(|_| cx.addon != Addon::CoreDns)
    {
        return block(Reason::CniMismatch, mismatch.message);
    }
    let is_disabled = installation.workload.is_none_or(|workload| workload.replicas == Some(0));
    let find_idle_compute = || match is_disabled || is_new_cluster(cx) {
        true => Ok(None),
        false => describe_possible_nodes(cx, false),
    };
    // Fargate runs no DaemonSet, and unless a selector keeps aws-node off it would serve the next node.
    let is_idle = !has_nodes
        || (cx.addon != Addon::CoreDns && !daemons.any_scheduled)
        || (cx.addon == Addon::VpcCni && installation.found != Found::Disabled);
    if is_idle && let Some(evidence) = find_idle_compute()? {
        return block_in_use(format!(
            "No node runs {} now, but the cluster may only be scaled to zero: {evidence}",
            cx.addon
        ));
    }
    if !has_nodes {
        return Ok(());
    }
    match cx.addon.clone() {
        Addon::VpcCni => check_replacement_cni(cx, daemons, nodes),
        // A selector that matches no node now may match a node group that is at zero.
        _ if installation.found == Found::Disabled && find_idle_compute()?.is_none() => Ok(()),
        Addon::KubeProxy => check_replacement_proxy(cx, daemons, served_count, &names),
        _ if cx.read_required(cx.inventory.get_other_dns()?)?.ready => Ok(()),
        _ => block_in_use(format!(
            "The cluster has nodes ({names}), and nothing else is ready behind the kube-dns Service"
        )),
    }
}

fn block_in_use(detail: String) -> Planned<()> {
    block(
        Reason::StillInUse,
        format!("{detail}. `force: true` in the cluster's own item lifts this guard."),
    )
}

fn has_only_auto_mode(cx: &AddonContext, nodes: Option<&Nodes>) -> Result<bool, Read> {
    // An idle node group or Fargate profile will need the add-ons again.
    Ok(cx.cluster.auto_mode
        && nodes.is_none_or(|nodes| nodes.ordinary == 0)
        && describe_possible_nodes(cx, nodes.is_none())?.is_none())
}

/// Any evidence of a node in the AWS APIs. A failed read counts as evidence.
pub fn describe_possible_nodes(
    cx: &AddonContext,
    count_auto_mode: bool,
) -> Result<Option<String>, Read> {
    if cx.cluster.remote_networks {
        return Ok(Some("it has remote networks for hybrid nodes".into()));
    }
    match cx.inventory.get_node_groups()? {
        Ok(groups) if groups.is_empty() => {}
        Ok(groups) => {
            return Ok(Some(format!(
                "it has node groups ({})",
                list(groups.iter().map(|group| &group.name))
            )));
        }
        Err(detail) => return Ok(Some(format!("its node groups could not be listed ({detail})"))),
    }
    Ok(match cx.inventory.get_compute()? {
        Ok(compute) if compute.fargate_profiles > 0 => Some("it has Fargate profiles".into()),
        Ok(compute) if compute.instances > 0 || (count_auto_mode && compute.auto_instances > 0) => {
            Some("EC2 instances are tagged for it".into())
        }
        Ok(_) => None,
        Err(detail) => {
            Some(format!("its Fargate profiles or instances could not be listed ({detail})"))
        }
    })
}

/// A CNI that is recognised by name must have a ready pod. For any other, the policy's declaration
/// is trusted.
fn check_replacement_cni(cx: &AddonContext, daemons: &Daemons, nodes: &Nodes) -> Planned<()> {
    let declared =
        cx.input.get_policy().and_then(|policy| policy.custom_cni.as_deref()).unwrap_or_default();
    let is_needed = !nodes.listed || nodes.linux > 0;
    if !is_needed || !findings::is_known_cni(declared) {
        return Ok(());
    }
    match daemons.cnis.iter().find(|cni| cni.name == declared) {
        // Of the others, no settings are read.
        Some(cni) if cni.chained.is_none() && declared == "cilium" => block_in_use(format!(
            "The settings of {declared} could not be read, so it may be chained"
        )),
        Some(cni) if cni.chained != Some(true) && cni.ready > 0 => Ok(()),
        Some(_) => block_in_use(format!("No pod of {declared} is ready")),
        None => block(
            Reason::CniMismatch,
            format!(
                "The policy declares {declared}, and the cluster has nodes but does not run it."
            ),
        ),
    }
}

fn check_replacement_proxy(
    cx: &mut AddonContext,
    daemons: &Daemons,
    served_count: u32,
    names: &str,
) -> Planned<()> {
    let Some(cni) = daemons.cnis.iter().find(|cni| cni.replaces_kube_proxy) else {
        return block_in_use(format!(
            "The cluster has nodes ({names}), and nothing is seen to replace kube-proxy"
        ));
    };
    if cni.ready == 0 || cni.ready < cni.desired.max(served_count) {
        return block_in_use(format!(
            "{} replaces kube-proxy, but is ready on only {} of {} nodes",
            cni.name,
            cni.ready,
            cni.desired.max(served_count)
        ));
    }
    if !cni.direct_to_api_server {
        return block_in_use(format!(
            "{} reaches the API server through the Service address, so today's nodes would work and new ones would not. \
             Point its KUBERNETES_SERVICE_HOST at the cluster's endpoint",
            cni.name
        ));
    }
    match &cx.read_required(cx.inventory.get_unproxied_nodes()?)?[..] {
        [] => Ok(()),
        nodes => block_in_use(format!(
            "On some nodes that run kube-proxy ({}), {} is not ready or has not restarted since its settings changed",
            list(nodes),
            cni.name
        )),
    }
}
