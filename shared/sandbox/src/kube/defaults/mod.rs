//! The objects that EKS installs, and those of other CNIs.
//!
//! They follow the real ones in names, labels, containers, environment, scheduling and RBAC, and in
//! how these differ between versions. Managed and self-managed installs share them.

mod coredns;
mod kube_proxy;
mod others;
mod regions;
mod vpc_cni;

use serde_json::{Value, json};

use super::object::{RBAC, SYSTEM};
use super::{Error, ObjectRef, fields};

pub use others::{build_control_plane_objects, build_other_cnis};
pub use regions::{get_partition, registry};
pub use vpc_cni::get_agent_version;

/// The add-ons that come with a cluster.
pub const DEFAULTS: [&str; 3] = ["vpc-cni", "coredns", "kube-proxy"];

/// What an add-on's objects depend on in a cluster.
pub struct ClusterContext<'a> {
    pub name: &'a str,
    pub region: &'a str,
    pub registry: String,
    pub ipv6: bool,
}

/// The numbers in an image tag. One that is missing counts as the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub minor: u32,
    pub patch: u32,
}

impl Release {
    pub fn of(tag: &str) -> Self {
        let number = |index| {
            tag.split(['.', '-']).nth(index).and_then(|n| n.parse().ok()).unwrap_or(u32::MAX)
        };
        Self { minor: number(1), patch: number(2) }
    }

    pub fn is_at_least(self, minor: u32, patch: u32) -> bool {
        self >= Self { minor, patch }
    }
}

/// The image tag of an add-on version.
pub fn get_image_tag(name: &str, version: &str) -> String {
    if name == "kube-proxy" && Release::of(version).minor < 34 {
        version.replace("-eksbuild", "-minimal-eksbuild")
    } else {
        version.to_owned()
    }
}

/// The workload that runs an add-on.
pub fn get_workload_ref(name: &str) -> Result<ObjectRef, Error> {
    match name {
        "vpc-cni" => ObjectRef::new("DaemonSet", None, "aws-node"),
        "coredns" => ObjectRef::new("Deployment", None, name),
        _ => ObjectRef::new("DaemonSet", None, name),
    }
}

/// An add-on's objects. One that is not a default is a plain DaemonSet of its own name.
pub fn render(
    name: &str,
    tag: &str,
    values: &Value,
    role: Option<&str>,
    cluster_context: &ClusterContext,
) -> Vec<Value> {
    let mut objects = match name {
        "vpc-cni" => vpc_cni::render(tag, values, cluster_context),
        "coredns" => coredns::render(tag, values, cluster_context),
        "kube-proxy" => kube_proxy::render(tag, values, cluster_context),
        _ => vec![others::build_agent(
            name,
            SYSTEM,
            &format!("{}/eks/{name}:{tag}", cluster_context.registry),
            &[],
        )],
    };
    for object in &mut objects {
        if let Some(role) = role.filter(|_| object["kind"] == "ServiceAccount") {
            object["metadata"]["annotations"] = json!({"eks.amazonaws.com/role-arn": role});
        }
        if let Some(template) = object.pointer_mut("/spec/template") {
            apply_common_values(template, values);
        }
    }
    objects
}

/// Applies the configuration values that mean the same for every add-on.
fn apply_common_values(template: &mut Value, values: &Value) {
    for (value, field) in [("podLabels", "labels"), ("podAnnotations", "annotations")] {
        if let Some(mut entries) = values[value].as_object().cloned() {
            // The API server accepts only strings here.
            for scalar in entries.values_mut().filter(|v| v.is_number() || v.is_boolean()) {
                *scalar = scalar.to_string().into();
            }
            fields::patch(&mut template["metadata"], &json!({field: entries}));
        }
    }
    for field in ["affinity", "nodeSelector", "tolerations", "topologySpreadConstraints"] {
        if !values[field].is_null() {
            template["spec"][field] = values[field].clone();
        }
    }
    set_resources(&mut template["spec"]["containers"][0], values);
}

fn set_resources(container: &mut Value, values: &Value) {
    if values["resources"].is_object() {
        fields::patch(container, &json!({"resources": values["resources"]}));
    }
}

/// A configuration value as text, or its default.
fn format_setting(value: &Value, default: &str) -> String {
    match value {
        Value::Null => default.to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn build_object(kind: &str, name: &str, labels: &Value, mut rest: Value) -> Value {
    rest["kind"] = kind.into();
    fields::patch(&mut rest, &json!({"metadata": {"name": name, "labels": labels}}));
    rest
}

fn build_rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn build_binding(name: &str, role: &str, account: &str, labels: &Value) -> Value {
    let rest = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": SYSTEM}],
    });
    build_object("ClusterRoleBinding", name, labels, rest)
}

/// Keeps pods on Linux nodes, and off these compute types.
fn build_node_affinity(excluded: &[&str]) -> Value {
    let mut expressions = vec![
        json!({"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}),
        json!({"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64", "arm64"]}),
    ];
    if !excluded.is_empty() {
        let key = "eks.amazonaws.com/compute-type";
        expressions.push(json!({"key": key, "operator": "NotIn", "values": excluded}));
    }
    json!({"requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [{"matchExpressions": expressions}],
    }})
}

/// The spec of a DaemonSet that is part of each node's network.
fn build_node_daemon_set(name: &str, labels: &Value, excluded: &[&str], mut pod: Value) -> Value {
    let common = json!({
        "affinity": {"nodeAffinity": build_node_affinity(excluded)}, "hostNetwork": true,
        "priorityClassName": "system-node-critical", "serviceAccountName": name,
        "tolerations": [{"operator": "Exists"}],
    });
    fields::patch(&mut pod, &common);
    let mut daemon = json!({"spec": {
        "selector": {"matchLabels": {"k8s-app": name}},
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "10%"}},
        "template": {"metadata": {"labels": labels}},
    }});
    daemon["spec"]["template"]["spec"] = pod;
    daemon
}

fn build_env_var(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

fn build_field_env_var(name: &str, path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}})
}

fn build_mounts(pairs: &[(&str, &str)]) -> Vec<Value> {
    pairs.iter().map(|(name, path)| json!({"name": name, "mountPath": path})).collect()
}

fn build_host_volume(name: &str, path: &str, kind: &str) -> Value {
    json!({"name": name, "hostPath": {"path": path, "type": kind}})
}
