//! What a new version needs, checked before anything is written.

use addonkeeper_core::{
    addon::Addon,
    corefile,
    inventory::{Managed, Read, Workload, WorkloadDetails},
    reason::Reason,
    step::{Settings, Step, Write, list},
    version::AddonVersion,
};
use serde_json::Value;

use super::context::{AddonContext, Planned, block, wait};

const fn build_version(minor: u32, patch: u32) -> AddonVersion {
    AddonVersion::new_release(1, minor, patch)
}

pub fn list_schema_violations(
    cx: &AddonContext,
    version: AddonVersion,
    settings: &Settings,
) -> Result<Vec<String>, Read> {
    let Some(values) = settings.configuration().filter(|values| !values.is_empty()) else {
        return Ok(Vec::new());
    };
    Ok(match cx.inventory.get_schema(&cx.addon, version)? {
        Some(schema) => values.list_violations(schema),
        None => vec!["it takes no configuration".into()],
    })
}

pub fn check_schema(cx: &AddonContext, version: AddonVersion, settings: &Settings) -> Planned<()> {
    let violations = list_schema_violations(cx, version, settings)?;
    if violations.is_empty() {
        return Ok(());
    }
    let message = format!(
        "The configuration does not fit {} {version}: {}. Fix it in the policy or on the add-on. No key is dropped for you.",
        cx.addon,
        list(violations)
    );
    block(Reason::InvalidConfiguration, message)
}

/// New pods get no credentials from an association whose agent is missing.
pub fn check_pod_identity_agent(cx: &mut AddonContext) -> Planned<()> {
    let agent = Addon::Other("eks-pod-identity-agent".into());
    // Auto Mode's nodes have the agent built in, but the VPC CNI runs only on the others.
    if cx.inventory.get_managed(&agent)?.is_some()
        || (cx.cluster.auto_mode && cx.addon != Addon::VpcCni)
        || cx
            .read_optional(cx.inventory.get_daemons()?)?
            .is_ok_and(|daemons| daemons.pod_identity_agent)
    {
        return Ok(());
    }
    let message = format!(
        "{} uses Pod Identity, and no {agent} was found. Install that add-on first.",
        cx.addon
    );
    block(Reason::PodIdentityAgentMissing, message)
}

/// CoreDNS's health cannot be checked until its pods are scheduled, so a change waits for one.
pub fn wait_for_schedulable_nodes(
    cx: &AddonContext,
    workload: Option<&Workload>,
    managed: Option<&Managed>,
) -> Planned<()> {
    if !cx.input.is_preview() && lacks_nodes(workload, managed) {
        return wait(Reason::WaitingForNodes, format!("No node can run {} yet.", cx.addon));
    }
    Ok(())
}

pub fn lacks_nodes(workload: Option<&Workload>, managed: Option<&Managed>) -> bool {
    if let Some(workload) = workload {
        return workload.replicas.is_some() && workload.health.unschedulable;
    }
    // EKS has one code for pods that are unscheduled and pods that crash. Only its text differs.
    managed.into_iter().flat_map(|managed| &managed.issues).any(|issue| {
        issue.code == "InsufficientNumberOfReplicas"
            && ["unscheduled", "no nodes", "nodes are available"]
                .iter()
                .any(|text| issue.message.contains(text))
    })
}

pub fn check_before_change(
    cx: &mut AddonContext,
    from: AddonVersion,
    to: AddonVersion,
    settings: Option<&Settings>,
) -> Planned<()> {
    match cx.addon {
        Addon::CoreDns => check_coredns(cx, to, settings)?,
        Addon::VpcCni => {
            if from < build_version(22, 1) && to >= build_version(22, 1) {
                let message = format!(
                    "vpc-cni {to} needs ec2:DescribeSubnets and ec2:DescribeSecurityGroups. With a custom or IPv6 \
                     policy that lacks them, aws-node crash-loops."
                );
                cx.add_finding(Reason::NeedsEc2Permissions, message);
            }
            if from < build_version(13, 2) && to >= build_version(13, 2) {
                cx.add_finding(
                    Reason::NodesNeedReplacing,
                    format!("vpc-cni was at {from}. Replace all nodes after the update."),
                );
            }
        }
        Addon::KubeProxy | Addon::Other(_) => {}
    }
    Ok(())
}

/// kube-proxy reads its file only as it starts, and EKS does not restart it for a new one.
pub fn check_after_change(cx: &mut AddonContext, step: &Step) {
    let is_in_config_file =
        |path: &str| matches!(path.split('.').next(), Some("mode" | "ipvs" | "conntrack"));
    let paths = step.changed_paths();
    if cx.addon == Addon::KubeProxy
        && matches!(step.write, Write::Update { version, .. } if step.from == Some(version))
        && !paths.is_empty()
        && paths.iter().all(|path| is_in_config_file(path))
    {
        let message = format!(
            "EKS does not restart kube-proxy for a change to {}, so running pods keep the old values. \
             Run `kubectl -n kube-system rollout restart daemonset/kube-proxy`.",
            list(paths)
        );
        cx.add_finding(Reason::NotDelivered, message);
    }
}

/// Checks the Corefile that `to` would load: the configured one, or else the live one.
pub fn check_corefile(settings: &Settings, live: Option<&String>, to: AddonVersion) -> Planned<()> {
    let configured = settings.configuration().unwrap_or_default();
    let corefile =
        configured.0.get("corefile").and_then(Value::as_str).or(live.map(String::as_str));
    let problems =
        corefile.map(|corefile| corefile::list_problems(corefile, to)).unwrap_or_default();
    if problems.is_empty() {
        return Ok(());
    }
    block(
        Reason::CorefileIncompatible,
        format!("CoreDNS {to} would not run with this Corefile: {}.", problems.join("; ")),
    )
}

/// PRESERVE keeps a Corefile that was edited manually, whichever one the update configures.
pub fn check_preserved_corefile(
    cx: &mut AddonContext,
    applied: &Settings,
    to: AddonVersion,
) -> Planned<()> {
    let details = cx.read_optional(cx.inventory.get_details(&cx.addon)?)?.ok();
    let Some(live) = details.and_then(|details| details.config.get("Corefile")) else {
        return Ok(());
    };
    let is_edited =
        match applied.configuration().unwrap_or_default().0.get("corefile").and_then(Value::as_str)
        {
            Some(configured) => configured.trim() != live.trim(),
            None => !corefile::is_default(live),
        };
    let problems = corefile::list_problems(live, to);
    if !is_edited || problems.is_empty() {
        return Ok(());
    }
    let message = format!(
        "ConfigMap coredns was edited by hand, so EKS would keep its Corefile over the configured one, and CoreDNS {to} would not run with it: {}. \
         Fix the ConfigMap, or set `conflicts: overwrite`.",
        problems.join("; ")
    );
    block(Reason::CorefileIncompatible, message)
}

/// `settings` is `None` for an in-place change.
fn check_coredns(
    cx: &mut AddonContext,
    to: AddonVersion,
    settings: Option<&Settings>,
) -> Planned<()> {
    let details = cx.read_optional(cx.inventory.get_details(&cx.addon)?)?;
    let live = details.as_ref().ok().and_then(|details| details.config.get("Corefile"));
    let is_replaced = settings.is_some() && cx.overwrites_conflicts();
    check_corefile(settings.unwrap_or(&Settings::default()), live.filter(|_| !is_replaced), to)?;
    let details = match (details, settings) {
        (Ok(details), _) => details,
        (Err(error), None) => return block(Reason::NoKubernetesAccess, error),
        (Err(_), Some(_)) => {
            cx.add_finding(
                Reason::NotChecked,
                "The live Corefile and CoreDNS's ClusterRole could not be read.",
            );
            return Ok(());
        }
    };
    if settings.is_none() && live.is_none() {
        return block(
            Reason::UnrecognisedWorkload,
            "ConfigMap coredns has no Corefile to check. Update CoreDNS by hand, or set `action: skip`.",
        );
    }
    if to < build_version(8, 3) || is_replaced {
        return Ok(());
    }
    check_rule(cx, details, to, ("discovery.k8s.io", "endpointslices", &["list", "watch"]))
}

/// Blocks unless the add-on's ClusterRole has a rule that `to` needs: API group, resource and verbs.
pub fn check_rule(
    cx: &mut AddonContext,
    details: &WorkloadDetails,
    to: AddonVersion,
    (group, resource, verbs): (&str, &str, &[&str]),
) -> Planned<()> {
    let (name, role) = match cx.addon {
        Addon::CoreDns => ("CoreDNS", "system:coredns"),
        _ => ("vpc-cni", "aws-node"),
    };
    let Some(rbac_rules) = &details.rbac_rules else {
        let message = format!(
            "ClusterRole {role} could not be read. {name} needs {} on {resource}.",
            verbs.join(" and ")
        );
        cx.add_finding(Reason::NotChecked, message);
        return Ok(());
    };
    let is_allowed = |verb: &&str| {
        let covers = |granted: &str, needed: &str| granted == needed || granted == "*";
        rbac_rules
            .iter()
            .any(|(g, r, v)| covers(g, group) && covers(r, resource) && covers(v, verb))
    };
    if verbs.iter().all(is_allowed) {
        return Ok(());
    }
    let group = if group.is_empty() { "\"\"" } else { group };
    let message = format!(
        "{name} {to} needs this rule in ClusterRole {role}: {{apiGroups: [{group}], resources: [{resource}], verbs: [{}]}}.",
        verbs.join(", ")
    );
    block(Reason::MissingPermission, message)
}
