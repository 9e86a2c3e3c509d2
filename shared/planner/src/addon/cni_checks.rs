//! What can be wrong with the VPC CNI although EKS accepts it: its node agent, its probes, and the
//! pods that depend on it.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    configuration,
    image::Image,
    intent::{Intent, SandboxBaseline},
    inventory::{NoAccessKind, PodState, SandboxFailure, Workload},
    reason::Reason,
    step::list,
    version::AddonVersion,
    vpc_cni,
};
use jiff::SignedDuration;

use super::{
    context::{AddonContext, Planned, block},
    defaults,
};

/// A pod that starts while `aws-node` restarts fails too, and succeeds on a retry within seconds.
const SANDBOX_FAILURE_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);

/// Keeps the baseline small where each message is different.
const MAX_STORED_CAUSES: usize = 20;

pub fn get_agent_version(workload: &Workload) -> Option<AddonVersion> {
    Image::parse(&workload.find_container(defaults::NODE_AGENT)?.image)?.version()
}

fn get_cni_version(workload: &Workload) -> Option<AddonVersion> {
    defaults::get_main_image(&Addon::VpcCni, workload)?.version()
}

/// Describes a node agent that is too old for the CNI beside it.
pub fn describe_agent_conflict(workload: &Workload) -> Option<String> {
    let (cni, agent) = (get_cni_version(workload)?, get_agent_version(workload)?);
    let (minimum, effect) = vpc_cni::find_agent_conflict(cni, agent)?;
    let expected = vpc_cni::get_shipped_agent(cni).unwrap_or(minimum);
    Some(format!(
        "vpc-cni {cni} runs beside node agent {agent}, and needs {minimum} or later: {effect}. Container {} of aws-node should run {expected}.",
        defaults::NODE_AGENT
    ))
}

/// The commands of the probes that query ipamd on an address where `version` does not listen.
fn find_stale_probes(
    workload: &Workload,
    version: AddonVersion,
) -> impl Iterator<Item = &Vec<String>> {
    let has_socket = version >= vpc_cni::FIRST_WITH_PROBE_SOCKET;
    let unused_address = if has_socket { ":50051" } else { "/ipamd.sock" };
    let commands =
        workload.find_container("aws-node").into_iter().flat_map(|cni| &cni.probe_commands);
    commands
        .filter(move |command| command.iter().any(|argument| argument.ends_with(unused_address)))
}

/// Describes a probe that was not updated with the image.
pub fn describe_stale_probe(workload: &Workload) -> Option<String> {
    let cni = get_cni_version(workload)?;
    find_stale_probes(workload, cni).next()?;
    Some(format!(
        "EKS kept the earlier probe commands of aws-node, and vpc-cni {cni} does not listen on their address. \
         Move any hand edits into `configuration`, then set `conflicts: overwrite`."
    ))
}

/// Blocks an update with PRESERVE from `from` to `to` if a manual edit that it keeps would break
/// the CNI.
pub fn check_preserved_edits(
    workload: &Workload,
    from: AddonVersion,
    to: AddonVersion,
) -> Planned<()> {
    let pinned_agent = get_agent_version(workload).filter(|agent| {
        vpc_cni::get_shipped_agent(from).is_some_and(|shipped| *agent < shipped)
            && vpc_cni::find_agent_conflict(to, *agent).is_some()
    });
    let default_probe =
        ["/app/grpc-health-probe", "-addr=:50051", "-connect-timeout=5s", "-rpc-timeout=5s"];
    let edit = match pinned_agent {
        Some(agent) => format!("the node agent's image at {agent}"),
        None if find_stale_probes(workload, to).any(|command| *command != default_probe) => {
            "a probe command that uses TCP port 50051".into()
        }
        None => return Ok(()),
    };
    let message = format!(
        "EKS would keep a hand edit of aws-node that does not work with vpc-cni {to}: {edit}. Undo it, or set `conflicts: overwrite`."
    );
    block(Reason::Conflict, message)
}

/// The failures that a step is not responsible for.
pub fn build_sandbox_baseline(cx: &mut AddonContext) -> Planned<Option<SandboxBaseline>> {
    Ok(read_sandbox_failures(cx)?.map(|failures| SandboxBaseline {
        nodes: failures.iter().map(|failure| failure.node.as_str()).collect(),
        causes: (failures.iter().take(MAX_STORED_CAUSES))
            .map(|failure| configuration::hash(&failure.cause))
            .collect(),
    }))
}

/// `None` if the read is forbidden, or has kept failing.
fn read_sandbox_failures<'a>(
    cx: &mut AddonContext<'a>,
) -> Planned<Option<&'a Vec<SandboxFailure>>> {
    let failures = match cx.inventory.get_sandbox_failures()? {
        Err(error) if error.kind == NoAccessKind::Denied => None,
        observed => cx.read_optional(observed)?.ok(),
    };
    if failures.is_none() {
        let message =
            "Events could not be listed, so new pods were not checked for FailedCreatePodSandBox.";
        cx.add_finding(Reason::NotChecked, message);
    }
    Ok(failures)
}

/// Updates `intent.sandbox_failing_since`, and describes failures that outlast
/// `SANDBOX_FAILURE_TIMEOUT`.
pub fn track_sandbox_failures(
    cx: &mut AddonContext,
    intent: &mut Intent,
    workload: &Workload,
) -> Planned<Option<String>> {
    let is_applied = workload.health.current && workload.health.updated > 0;
    let Some(before) = intent.before.sandbox_failures.as_ref().filter(|_| is_applied) else {
        return Ok(None);
    };
    let is_new = |failure: &&SandboxFailure| {
        !before.nodes.contains(&failure.node)
            && !before.causes.contains(&configuration::hash(&failure.cause))
    };
    // A failed read does not show that a failure has ended.
    let Some(failures) = read_sandbox_failures(cx)? else { return Ok(None) };
    let mut failures: Vec<_> = failures.iter().filter(is_new).collect();
    if !failures.is_empty()
        && let Ok(pods) = cx.inventory.get_pods(&cx.addon)?
    {
        let updated = pods.iter().filter(|pod| pod.updated && pod.state == PodState::Ready);
        let updated_nodes: BTreeSet<_> = updated.map(|pod| &pod.node).collect();
        failures.retain(|failure| updated_nodes.contains(&failure.node));
    }
    let Some(first) = failures.first() else {
        intent.sandbox_failing_since = None;
        return Ok(None);
    };
    let since = *intent.sandbox_failing_since.get_or_insert(cx.now);
    Ok((cx.now >= since + SANDBOX_FAILURE_TIMEOUT).then(|| {
        let nodes: BTreeSet<_> = failures.iter().map(|failure| &failure.node).collect();
        let cause: String = intent.step.scrub(&first.cause).chars().take(200).collect();
        format!("New pods fail with FailedCreatePodSandBox ({cause}) on nodes whose new aws-node is ready: {}.", list(nodes))
    }))
}
