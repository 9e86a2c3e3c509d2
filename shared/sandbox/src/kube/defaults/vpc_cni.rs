//! The VPC CNI.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    ClusterContext, Release, build_binding, build_env_var, build_field_env_var, build_host_volume,
    build_mounts, build_node_daemon_set, build_object, build_rule, format_setting, set_resources,
};
use crate::json::{fields as entries, list as items};

/// Each variable of `aws-node`, its default, and the minor version that brought it.
const ENVIRONMENT: [(&str, &str, u32); 22] = [
    ("ADDITIONAL_ENI_TAGS", "{}", 0),
    ("AWS_VPC_CNI_NODE_PORT_SUPPORT", "true", 0),
    ("AWS_VPC_ENI_MTU", "9001", 0),
    ("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "false", 0),
    ("AWS_VPC_K8S_CNI_EXTERNALSNAT", "false", 0),
    ("AWS_VPC_K8S_CNI_LOGLEVEL", "DEBUG", 0),
    ("AWS_VPC_K8S_CNI_LOG_FILE", "/host/var/log/aws-routed-eni/ipamd.log", 0),
    ("AWS_VPC_K8S_CNI_RANDOMIZESNAT", "prng", 0),
    ("AWS_VPC_K8S_CNI_VETHPREFIX", "eni", 0),
    ("AWS_VPC_K8S_PLUGIN_LOG_FILE", "/var/log/aws-routed-eni/plugin.log", 0),
    ("AWS_VPC_K8S_PLUGIN_LOG_LEVEL", "DEBUG", 0),
    ("DISABLE_INTROSPECTION", "false", 0),
    ("DISABLE_METRICS", "false", 0),
    ("DISABLE_NETWORK_RESOURCE_PROVISIONING", "false", 0),
    ("ENABLE_IMDS_ONLY_MODE", "false", 19),
    ("ENABLE_MULTI_NIC", "false", 20),
    ("ENABLE_POD_ENI", "false", 0),
    ("ENABLE_SUBNET_DISCOVERY", "true", 18),
    ("NETWORK_POLICY_ENFORCING_MODE", "standard", 17),
    ("VPC_ID", "vpc-0123456789abcdef0", 13),
    ("WARM_ENI_TARGET", "1", 0),
    ("WARM_PREFIX_TARGET", "1", 0),
];

/// The node agent's version, from the CNI release that first carried it.
const AGENTS: [(u32, u32, &str); 28] = [
    (14, 0, "1.0.1"),
    (14, 1, "1.0.2"),
    (15, 1, "1.0.4"),
    (15, 3, "1.0.5"),
    (15, 4, "1.0.6"),
    (15, 5, "1.0.7"),
    (16, 3, "1.0.8"),
    (17, 1, "1.1.0"),
    (18, 1, "1.1.1"),
    (18, 2, "1.1.2"),
    (18, 4, "1.1.3"),
    (18, 6, "1.1.4"),
    (19, 0, "1.1.5"),
    (19, 2, "1.1.6"),
    (19, 3, "1.2.0"),
    (19, 4, "1.2.1"),
    (19, 6, "1.2.2"),
    (20, 0, "1.2.3"),
    (20, 1, "1.2.4"),
    (20, 2, "1.2.6"),
    (20, 4, "1.2.7"),
    (21, 0, "1.3.0"),
    (21, 1, "1.3.1"),
    (21, 2, "1.3.5"),
    (22, 3, "1.3.7"),
    (22, 4, "1.4.0"),
    (23, 0, "1.4.1"),
    (23, 1, "1.4.2"),
];

/// The version of the node agent that ships with the CNI of this tag, if one does.
pub fn get_agent_version(tag: &str) -> Option<&'static str> {
    let release = Release::of(tag);
    AGENTS
        .iter()
        .rfind(|(minor, patch, _)| release.is_at_least(*minor, *patch))
        .map(|(.., agent)| *agent)
}

/// Each key of the ConfigMap, the configuration value that sets it, and its default.
const SWITCHES: [(&str, &str, &str); 7] = [
    ("branch-eni-cooldown", "branchENICooldown", "60"),
    ("enable-network-policy-controller", "enableNetworkPolicy", "false"),
    ("enable-windows-ipam", "enableWindowsIpam", "false"),
    ("enable-windows-prefix-delegation", "enableWindowsPrefixDelegation", "false"),
    ("minimum-ip-target", "minimumWindowsIPTarget", "3"),
    ("warm-ip-target", "warmWindowsIPTarget", "1"),
    ("warm-prefix-target", "warmWindowsPrefixTarget", "0"),
];

pub fn render(tag: &str, values: &Value, cluster_context: &ClusterContext) -> Vec<Value> {
    let release = Release::of(tag);
    let version = tag.split('-').next().unwrap_or(tag);
    let pod_labels = json!({
        "k8s-app": "aws-node", "app.kubernetes.io/name": "aws-node",
        "app.kubernetes.io/instance": "aws-vpc-cni",
    });
    let mut labels = pod_labels.clone();
    labels["app.kubernetes.io/version"] = version.into();
    // EKS renders the chart, so this label is there although no Helm release is.
    labels["app.kubernetes.io/managed-by"] = "Helm".into();

    let mut containers = vec![build_main_container(tag, version, values, cluster_context)];
    let mut volumes = vec![
        build_host_volume("cni-bin-dir", "/opt/cni/bin", ""),
        build_host_volume("cni-net-dir", "/etc/cni/net.d", ""),
        build_host_volume("log-dir", "/var/log/aws-routed-eni", "DirectoryOrCreate"),
        build_host_volume("run-dir", "/var/run/aws-node", "DirectoryOrCreate"),
        build_host_volume(
            "xtables-lock",
            "/run/xtables.lock",
            if release.minor > 12 { "FileOrCreate" } else { "" },
        ),
    ];
    if let Some(agent) = build_agent_container(tag, values, cluster_context) {
        containers.push(agent);
        volumes.insert(0, build_host_volume("bpf-pin-path", "/sys/fs/bpf", ""));
    }
    volumes.extend(items(&values["extraVolumes"]).iter().cloned());
    let mut pod = json!({"terminationGracePeriodSeconds": 10});
    pod["initContainers"] =
        vec![build_init_container(tag, &values["init"], cluster_context)].into();
    pod["containers"] = containers.into();
    pod["volumes"] = volumes.into();
    let excluded: &[_] =
        if release.minor >= 19 { &["fargate", "hybrid", "auto"] } else { &["fargate"] };

    let mut objects = vec![
        build_object(
            "CustomResourceDefinition",
            "eniconfigs.crd.k8s.amazonaws.com",
            &labels,
            build_crd(),
        ),
        build_object("ServiceAccount", "aws-node", &labels, json!({})),
        build_object("ClusterRole", "aws-node", &labels, json!({"rules": build_rules(release)})),
        build_binding("aws-node", "aws-node", "aws-node", &labels),
        build_object(
            "DaemonSet",
            "aws-node",
            &labels,
            build_node_daemon_set("aws-node", &pod_labels, excluded, pod),
        ),
    ];
    if release.minor >= 14 {
        let data: BTreeMap<_, _> = SWITCHES
            .iter()
            .map(|(key, value, default)| (key, format_setting(&values[value], default)))
            .collect();
        objects.push(build_object("ConfigMap", "amazon-vpc-cni", &labels, json!({"data": data})));
    }
    objects
}

fn build_environment<'a>(mut defaults: BTreeMap<&'a str, String>, values: &'a Value) -> Vec<Value> {
    defaults.extend(
        entries(&values["env"]).map(|(name, value)| (name.as_str(), format_setting(value, ""))),
    );
    defaults.iter().map(|(name, value)| build_env_var(name, value)).collect()
}

fn build_init_container(tag: &str, values: &Value, cluster_context: &ClusterContext) -> Value {
    let defaults = [
        ("DISABLE_TCP_EARLY_DEMUX", "false".to_owned()),
        ("ENABLE_IPv6", cluster_context.ipv6.to_string()),
    ];
    let mut container = json!({
        "name": "aws-vpc-cni-init", "image": format!("{}/amazon-k8s-cni-init:{tag}", cluster_context.registry),
        "env": build_environment(defaults.into(), values), "securityContext": {"privileged": true},
        "resources": {"requests": {"cpu": "25m"}},
        "volumeMounts": build_mounts(&[("cni-bin-dir", "/host/opt/cni/bin")]),
    });
    set_resources(&mut container, values);
    container
}

fn build_main_container(
    tag: &str,
    version: &str,
    values: &Value,
    cluster_context: &ClusterContext,
) -> Value {
    let minor = Release::of(tag).minor;
    let known = ENVIRONMENT.iter().filter(|(.., since)| minor >= *since);
    let mut defaults: BTreeMap<_, _> =
        known.map(|(name, value, _)| (*name, (*value).to_owned())).collect();
    defaults.extend([
        ("ENABLE_IPv4", (!cluster_context.ipv6).to_string()),
        ("ENABLE_IPv6", cluster_context.ipv6.to_string()),
        ("ENABLE_PREFIX_DELEGATION", cluster_context.ipv6.to_string()),
    ]);
    defaults.extend((minor >= 13).then(|| ("CLUSTER_NAME", cluster_context.name.to_owned())));
    defaults.extend((minor >= 15).then(|| ("VPC_CNI_VERSION", version.to_owned())));
    defaults.extend((minor == 18).then(|| ("ANNOTATE_POD_IP", "false".to_owned())));
    if values["nodeAgent"]["enabled"] == false {
        defaults.remove("NETWORK_POLICY_ENFORCING_MODE");
    }
    let mut env = build_environment(defaults, values);
    env.push(build_field_env_var("MY_NODE_NAME", "spec.nodeName"));
    env.push(build_field_env_var("MY_POD_NAME", "metadata.name"));
    env.extend(items(&values["extraEnv"]).iter().cloned());
    let mut mounted = build_mounts(&[
        ("cni-bin-dir", "/host/opt/cni/bin"),
        ("cni-net-dir", "/host/etc/cni/net.d"),
        ("log-dir", "/host/var/log/aws-routed-eni"),
        ("run-dir", "/var/run/aws-node"),
        ("xtables-lock", "/run/xtables.lock"),
    ]);
    mounted.extend(items(&values["extraVolumeMounts"]).iter().cloned());
    let address =
        if minor >= 23 { "-addr=unix:///var/run/aws-node/ipamd.sock" } else { "-addr=:50051" };
    let probe = |delay: u32, timeout: &str| {
        json!({
            "exec": {"command": ["/app/grpc-health-probe", address, "-connect-timeout=5s", "-rpc-timeout=5s"]},
            "initialDelaySeconds": delay, "timeoutSeconds": values[timeout].as_u64().unwrap_or(10),
        })
    };
    json!({
        "name": "aws-node", "image": format!("{}/amazon-k8s-cni:{tag}", cluster_context.registry), "env": env,
        "ports": [{"name": "metrics", "containerPort": 61678, "protocol": "TCP"}],
        "livenessProbe": probe(60, "livenessProbeTimeoutSeconds"),
        "readinessProbe": probe(1, "readinessProbeTimeoutSeconds"),
        "resources": {"requests": {"cpu": "25m"}}, "volumeMounts": mounted,
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
    })
}

fn build_agent_container(
    tag: &str,
    values: &Value,
    cluster_context: &ClusterContext,
) -> Option<Value> {
    let (release, own) = (Release::of(tag), &values["nodeAgent"]);
    let version = get_agent_version(tag)?;
    if own["enabled"] == false {
        return None;
    }
    let log = "/var/log/aws-routed-eni/network-policy-agent.log";
    let mut args = vec![
        format!("--enable-ipv6={}", cluster_context.ipv6),
        format!(
            "--enable-network-policy={}",
            format_setting(&values["enableNetworkPolicy"], "false")
        ),
        format!(
            "--enable-cloudwatch-logs={}",
            format_setting(&own["enableCloudWatchLogs"], "false")
        ),
        format!(
            "--enable-policy-event-logs={}",
            format_setting(&own["enablePolicyEventLogs"], "false")
        ),
        format!("--log-file={}", format_setting(&own["networkPolicyAgentLogFileLocation"], log)),
        format!("--metrics-bind-addr=:{}", format_setting(&own["metricsBindAddr"], "8162")),
        format!(
            "--health-probe-bind-addr=:{}",
            format_setting(&own["healthProbeBindAddr"], "8163")
        ),
        format!(
            "--conntrack-cache-cleanup-period={}",
            format_setting(&own["conntrackCacheCleanupPeriod"], "300")
        ),
    ];
    if release.is_at_least(21, 2) {
        let size = format_setting(&own["conntrackCacheTableSize"], "524288");
        args.push(format!("--conntrack-cache-table-size={size}"));
    }
    if release.minor >= 19 {
        args.push(format!("--log-level={}", format_setting(&own["logLevel"], "debug")));
    }
    let build = if tag.contains("-eksbuild") { "-eksbuild.1" } else { "" };
    let mut container = json!({
        "name": "aws-eks-nodeagent", "args": args,
        "image": format!("{}/amazon/aws-network-policy-agent:v{version}{build}", cluster_context.registry),
        "env": [build_field_env_var("MY_NODE_NAME", "spec.nodeName")],
        "resources": {"requests": {"cpu": "25m"}},
        "securityContext": {"privileged": true, "capabilities": {"add": ["NET_ADMIN"]}},
        "volumeMounts": build_mounts(&[
            ("cni-bin-dir", "/host/opt/cni/bin"), ("bpf-pin-path", "/sys/fs/bpf"),
            ("log-dir", "/var/log/aws-routed-eni"), ("run-dir", "/var/run/aws-node"),
        ]),
    });
    if release.minor >= 19 {
        container["ports"] =
            json!([{"name": "agentmetrics", "containerPort": 8162, "protocol": "TCP"}]);
    }
    set_resources(&mut container, own);
    Some(container)
}

fn build_rules(release: Release) -> Vec<Value> {
    let read = ["list", "watch", "get"];
    let pods: &[_] = if release.minor == 18 { &["list", "watch", "get", "patch"] } else { &read };
    let mut rules = vec![
        build_rule("crd.k8s.amazonaws.com", &["eniconfigs"], &read),
        build_rule("", &["namespaces"], &read),
        build_rule("", &["pods"], pods),
        build_rule("", &["nodes"], &read),
        json!({"apiGroups": ["", "events.k8s.io"], "resources": ["events"], "verbs": ["create", "patch", "list"]}),
    ];
    if release.minor <= 12 {
        rules[3] = build_rule("", &["nodes"], &["list", "watch", "get", "update"]);
        rules.insert(4, build_rule("extensions", &["*"], &["list", "watch"]));
    }
    if release.minor >= 14 {
        let count = if release.is_at_least(21, 1) { 2 } else { 1 };
        let kinds = &["policyendpoints", "clusterpolicyendpoints"][..count];
        let statuses = &["policyendpoints/status", "clusterpolicyendpoints/status"][..count];
        rules.push(build_rule("networking.k8s.aws", kinds, &["get", "list", "watch"]));
        rules.push(build_rule("networking.k8s.aws", statuses, &["get"]));
    }
    if release.minor >= 15 {
        rules.push(build_rule(
            "vpcresources.k8s.aws",
            &["cninodes"],
            &["get", "list", "watch", "patch"],
        ));
    }
    if release.minor >= 21 {
        let urls = ["/apis/networking.k8s.aws", "/apis/networking.k8s.aws/*"];
        rules.push(json!({"nonResourceURLs": urls, "verbs": ["get"]}));
    }
    rules
}

fn build_crd() -> Value {
    json!({"spec": {
        "group": "crd.k8s.amazonaws.com", "scope": "Cluster",
        "names": {"kind": "ENIConfig", "plural": "eniconfigs", "singular": "eniconfig"},
        "versions": [{
            "name": "v1alpha1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        }],
    }})
}
