//! Turning a self-managed workload's live settings into a managed add-on's configuration.

use std::collections::BTreeMap;

use addonkeeper_core::{
    addon::Addon,
    configuration::Configuration,
    corefile,
    inventory::{Container, Workload, WorkloadDetails},
    policy::parse_configuration,
};
use serde_json::Value;

use super::{context::AddonContext, defaults};

/// The node agent's flags: name, EKS default, and path in the configuration.
const AGENT_FLAGS: &[(&str, &str, &[&str])] = &[
    ("enable-network-policy", "false", &["enableNetworkPolicy"]),
    ("enable-cloudwatch-logs", "false", &["nodeAgent", "enableCloudWatchLogs"]),
    ("enable-policy-event-logs", "false", &["nodeAgent", "enablePolicyEventLogs"]),
    (
        "log-file",
        "/var/log/aws-routed-eni/network-policy-agent.log",
        &["nodeAgent", "networkPolicyAgentLogFileLocation"],
    ),
    ("log-level", "debug", &["nodeAgent", "logLevel"]),
    ("metrics-bind-addr", "8162", &["nodeAgent", "metricsBindAddr"]),
    ("health-probe-bind-addr", "8163", &["nodeAgent", "healthProbeBindAddr"]),
    ("conntrack-cache-cleanup-period", "300", &["nodeAgent", "conntrackCacheCleanupPeriod"]),
    ("conntrack-cache-table-size", "524288", &["nodeAgent", "conntrackCacheTableSize"]),
];

/// The keys of ConfigMap `amazon-vpc-cni`: name, EKS default, and name in the configuration.
pub const CNI_CONFIG: &[(&str, &str, &str)] = &[
    ("enable-windows-ipam", "false", "enableWindowsIpam"),
    ("enable-network-policy-controller", "false", "enableNetworkPolicy"),
    ("enable-windows-prefix-delegation", "false", "enableWindowsPrefixDelegation"),
    ("warm-prefix-target", "0", "warmWindowsPrefixTarget"),
    ("warm-ip-target", "1", "warmWindowsIPTarget"),
    ("minimum-ip-target", "3", "minimumWindowsIPTarget"),
    ("branch-eni-cooldown", "60", "branchENICooldown"),
];

#[derive(Default)]
pub struct ExtractedSettings {
    /// The caller must validate it against the version's schema.
    pub configuration: Configuration,
    /// Settings that no configuration can express, by name.
    pub unsupported_settings: Vec<String>,
}

/// Extracts the settings that differ from the EKS defaults, and any whose name matches `is_forced`.
pub fn extract_configuration(
    cx: &AddonContext,
    workload: &Workload,
    details: &WorkloadDetails,
    is_forced: &dyn Fn(&str) -> bool,
) -> ExtractedSettings {
    let mut extractor =
        SettingsExtractor { cx, is_forced, extracted: ExtractedSettings::default() };
    extractor.extract_scheduling(workload);
    for container in &workload.containers {
        extractor.extract_container(container);
    }
    match cx.addon {
        Addon::CoreDns => extractor.extract_coredns(workload, details),
        Addon::KubeProxy => extractor.extract_kube_proxy(details),
        _ => extractor.extract_vpc_cni(workload, details),
    }
    // v1.18 shipped the permission to patch pods, which matters only to ANNOTATE_POD_IP.
    let is_patch_rule_unused =
        get_minor_version(workload) == Some((1, 18)) && !annotates_pods(workload);
    let added = details.rbac_rules.iter().flatten().filter(|rule @ (_, resource, verb)| {
        !(defaults::is_default_rbac_rule(&cx.addon, rule)
            || (is_patch_rule_unused && resource == "pods" && verb == "patch"))
    });
    extractor.extracted.unsupported_settings.extend(
        added.map(|(_, resource, verb)| format!("the ClusterRole's right to {verb} {resource}")),
    );
    extractor.extracted
}

/// The minor of a VPC CNI workload.
fn get_minor_version(workload: &Workload) -> Option<(u32, u32)> {
    Some(defaults::get_main_image(&Addon::VpcCni, workload)?.version()?.minor_version())
}

fn annotates_pods(workload: &Workload) -> bool {
    workload
        .containers
        .iter()
        .any(|container| container.env.get("ANNOTATE_POD_IP") == Some(&Some("true".into())))
}

struct SettingsExtractor<'a> {
    cx: &'a AddonContext<'a>,
    is_forced: &'a dyn Fn(&str) -> bool,
    extracted: ExtractedSettings,
}

/// The schemas require a number where the default is one, except for ports.
fn parse_typed_value(text: &str, numeric: bool) -> Value {
    text.parse::<i64>().ok().filter(|_| numeric).map_or_else(|| text.into(), Value::from)
}

impl SettingsExtractor<'_> {
    fn add_setting(&mut self, path: &[&str], is_default: bool, value: impl Into<Value>) {
        if !is_default || path.last().is_some_and(|name| (self.is_forced)(name)) {
            self.extracted.configuration.set(path, value);
        }
    }

    fn extract_scheduling(&mut self, workload: &Workload) {
        let tolerations = workload
            .get_pod_spec_field("tolerations")
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default();
        self.add_setting(
            &["tolerations"],
            defaults::has_default_tolerations(&self.cx.addon, &tolerations),
            tolerations,
        );
        let spread = workload
            .get_pod_spec_field("topologySpreadConstraints")
            .filter(|spread| **spread != defaults::build_default_topology_spread());
        for (name, value) in [
            ("nodeSelector", defaults::get_node_selector(workload)),
            ("affinity", defaults::get_affinity(workload)),
            ("topologySpreadConstraints", spread),
        ] {
            if let Some(value) = value {
                self.add_setting(&[name], false, value.clone());
            }
        }
        let reserved_prefixes =
            ["k8s-app", "eks.amazonaws.com/", "app.kubernetes.io/", "kubectl.kubernetes.io/"];
        for (name, map) in
            [("podLabels", &workload.pod_labels), ("podAnnotations", &workload.pod_annotations)]
        {
            for (key, value) in map
                .iter()
                .filter(|(key, _)| !reserved_prefixes.iter().any(|start| key.starts_with(start)))
            {
                self.add_setting(&[name, key], false, value.as_str());
            }
        }
    }

    fn extract_container(&mut self, container: &Container) {
        let is_agent = container.name == defaults::NODE_AGENT;
        let prefix: &[&str] = if container.init {
            &["init"]
        } else if is_agent {
            &["nodeAgent"]
        } else {
            &[]
        };
        if container.resources.as_object().is_some_and(|resources| !resources.is_empty()) {
            let is_default = defaults::has_default_resources(&self.cx.addon, &container.resources);
            self.add_setting(
                &[prefix, &["resources"]].concat(),
                is_default,
                container.resources.clone(),
            );
        }
        if container.env_from {
            self.extracted
                .unsupported_settings
                .push(format!("envFrom of container {}", container.name));
        }
        let (ipv4, ipv6) = ((!self.cx.cluster.ipv6).to_string(), self.cx.cluster.ipv6.to_string());
        for (name, value) in &container.env {
            match (name.as_str(), value.as_deref()) {
                // EKS sets these by itself, from the version and the cluster.
                ("MY_NODE_NAME" | "MY_POD_NAME" | "NODE_NAME", None)
                | ("VPC_CNI_VERSION" | "VPC_ID", _) => {}
                ("CLUSTER_NAME", Some(value)) if value == self.cx.cluster.arn.name() => {}
                ("ENABLE_IPv4", Some(value)) if value == ipv4 => {}
                ("ENABLE_IPv6", Some(value)) if value == ipv6 => {}
                (_, Some(value)) if self.cx.addon == Addon::VpcCni && !is_agent => {
                    self.add_setting(
                        &[prefix, &["env", name]].concat(),
                        defaults::get_cni_default(name) == Some(value),
                        value,
                    );
                }
                _ => self
                    .extracted
                    .unsupported_settings
                    .push(format!("variable {name} of container {}", container.name)),
            }
        }
        if is_agent {
            self.extract_agent_flags(&container.args, &ipv6);
        }
    }

    fn extract_agent_flags(&mut self, args: &[String], ipv6: &str) {
        for arg in args {
            let (name, value) = arg
                .trim_start_matches('-')
                .split_once('=')
                .unwrap_or((arg.trim_start_matches('-'), "true"));
            let value = value.trim_start_matches(':');
            match AGENT_FLAGS.iter().find(|(known, ..)| *known == name) {
                Some((_, default, path)) => self.add_setting(
                    path,
                    value == *default,
                    parse_typed_value(value, name.starts_with("conntrack")),
                ),
                None if (name, value) == ("enable-ipv6", ipv6) => {}
                None if arg.starts_with('-') => self
                    .extracted
                    .unsupported_settings
                    .push(format!("the node agent's flag --{name}")),
                None => {
                    self.extracted.unsupported_settings.push("an argument of the node agent".into())
                }
            }
        }
    }

    fn extract_vpc_cni(&mut self, workload: &Workload, details: &WorkloadDetails) {
        for (key, default, name) in CNI_CONFIG {
            if let Some(value) = details.config.get(*key).filter(|value| value != default) {
                self.add_setting(&[name], false, parse_typed_value(value, true));
            }
        }
        let has_agent =
            workload.containers.iter().any(|container| container.name == defaults::NODE_AGENT);
        if !has_agent && get_minor_version(workload) >= Some((1, 14)) {
            self.add_setting(&["nodeAgent", "enabled"], false, false);
        }
        if annotates_pods(workload) && details.rbac_rules.is_none() {
            self.extracted.unsupported_settings.push("the right to patch pods that ANNOTATE_POD_IP needs, in a ClusterRole that cannot be read".into());
        }
    }

    fn extract_coredns(&mut self, workload: &Workload, details: &WorkloadDetails) {
        if let Some(corefile) = details.config.get("Corefile") {
            self.add_setting(&["corefile"], corefile::is_default(corefile), corefile.as_str());
        }
        if let Some(replicas) = workload.replicas {
            self.add_setting(&["replicaCount"], replicas == 2, replicas);
        }
    }

    fn extract_kube_proxy(&mut self, details: &WorkloadDetails) {
        let config = details
            .config
            .get("config")
            .and_then(|text| parse_configuration(text))
            .unwrap_or_default();
        let leaves: BTreeMap<_, _> = config.leaves();
        let text = |path: &str| {
            leaves.get(path).and_then(|value| value.as_str()).filter(|text| !text.is_empty())
        };
        if let Some(mode) = text("mode") {
            self.add_setting(&["mode"], mode == "iptables", mode);
        }
        if let Some(scheduler) = text("ipvs.scheduler") {
            self.add_setting(&["ipvs", "scheduler"], false, scheduler);
        }
    }
}
