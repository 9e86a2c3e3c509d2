//! How a scenario describes the inside of a cluster, and later changes to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::ObjectRef;

/// A cluster at the start. The default is two EC2 nodes and the three default add-ons, all healthy.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Spec {
    pub nodes: Nodes,
    /// `false` makes a bare cluster: only what `selfManaged` names is installed.
    pub bootstrap: Option<bool>,
    /// By add-on: an image tag, `default` or `absent`.
    pub self_managed: BTreeMap<String, String>,
    /// Where self-managed images come from, if not the region's ECR.
    pub registry: Option<String>,
    pub ipv6: bool,
    pub cilium: Option<Cilium>,
    pub calico: Option<Calico>,
    /// Further objects. `apiVersion` may be left out, and so may the namespace `kube-system`.
    pub objects: Vec<Value>,
    /// A user's edits, each a strategic merge patch.
    pub patches: BTreeMap<ObjectRef, Value>,
    /// Objects that an admission webhook lets no client change or delete.
    pub protected: Vec<ObjectRef>,
    pub images: Images,
    pub endpoint: Endpoint,
    pub access: Access,
    pub co_owned_fields: CoOwnedFields,
}

/// What an update with PRESERVE does to an unedited field that the first installer owns beside
/// EKS. AWS does not document it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CoOwnedFields {
    /// It takes the new version's default.
    #[default]
    Move,
    /// It keeps its value, unless it is an image.
    Stay,
}

/// A later change to a cluster.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Change {
    /// Nodes that join.
    pub nodes: Option<Nodes>,
    /// The numbers of the nodes whose kubelet stops. The first node is 1.
    pub stop_nodes: Vec<usize>,
    /// Objects that a user creates, or merges over those that exist.
    pub objects: Vec<Value>,
    pub patches: BTreeMap<ObjectRef, Value>,
    pub delete: Vec<ObjectRef>,
    /// Replaces the image faults.
    pub images: Option<Images>,
    pub endpoint: Option<Endpoint>,
    pub access: Option<Access>,
}

/// A number of ordinary nodes, or groups of identical nodes.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a number, or a list of groups with count, kind, unschedulable, ready, labels, taints and pods"
)]
pub enum Nodes {
    Count(usize),
    Groups(Vec<NodeGroup>),
}

impl Default for Nodes {
    fn default() -> Self {
        Self::Count(2)
    }
}

impl Nodes {
    /// One entry per node, named in order after the `existing` ones.
    pub(super) fn expand(&self, existing: usize) -> Vec<Node> {
        let groups = match self {
            Self::Count(count) => vec![NodeGroup { count: *count, ..NodeGroup::default() }],
            Self::Groups(groups) => groups.clone(),
        };
        let list_pod_states = |group: NodeGroup| {
            let count = group.count;
            std::iter::repeat_n(Arc::new(group.with_implicit_labels()), count)
        };
        let node = |(group, number): (Arc<NodeGroup>, usize)| Node {
            name: format!("node-{number:04}"),
            kind: group.kind,
            group,
        };
        groups.into_iter().flat_map(list_pod_states).zip(existing + 1..).map(node).collect()
    }
}

/// A group of identical nodes.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodeGroup {
    pub count: usize,
    pub kind: NodeKind,
    /// Cordoned.
    pub unschedulable: bool,
    pub ready: bool,
    pub labels: BTreeMap<String, String>,
    /// Each `key` or `key=value`, with the effect NoSchedule.
    pub taints: Vec<String>,
    /// Application pods on each node.
    pub pods: usize,
}

impl Default for NodeGroup {
    fn default() -> Self {
        Self {
            count: 1,
            kind: NodeKind::Ec2,
            unschedulable: false,
            ready: true,
            labels: BTreeMap::new(),
            taints: Vec::new(),
            pods: 0,
        }
    }
}

impl NodeGroup {
    /// Adds the labels and taints that such nodes get by themselves. A Fargate node is left
    /// untainted, which stands for a Fargate profile that matches CoreDNS.
    fn with_implicit_labels(mut self) -> Self {
        let (os, compute) = match self.kind {
            NodeKind::Ec2 => ("linux", None),
            NodeKind::Windows => ("windows", None),
            NodeKind::Fargate => ("linux", Some("fargate")),
            NodeKind::Auto => ("linux", Some("auto")),
            NodeKind::Hybrid => ("linux", Some("hybrid")),
        };
        let compute = compute.map(|compute| ("eks.amazonaws.com/compute-type", compute));
        let labels = [("kubernetes.io/os", os), ("kubernetes.io/arch", "amd64")];
        for (key, value) in labels.into_iter().chain(compute) {
            self.labels.entry(key.into()).or_insert_with(|| value.into());
        }
        self.taints.extend(self.unschedulable.then(|| "node.kubernetes.io/unschedulable".into()));
        self.taints.extend((!self.ready).then(|| "node.kubernetes.io/not-ready".into()));
        self
    }

    pub(super) fn taints(&self) -> impl Iterator<Item = (&str, &str)> {
        self.taints.iter().map(|taint| taint.split_once('=').unwrap_or((taint, "")))
    }
}

/// What a node runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeKind {
    Ec2,
    Fargate,
    Auto,
    Hybrid,
    Windows,
}

/// A node that has joined.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub kind: NodeKind,
    pub group: Arc<NodeGroup>,
}

impl Node {
    /// Stops the kubelet. The Node and its pods stay.
    pub(super) fn stop(&mut self) {
        self.group = Arc::new(
            NodeGroup { ready: false, ..NodeGroup::clone(&self.group) }.with_implicit_labels(),
        );
    }

    pub(super) fn object(&self) -> Value {
        let taint = |(key, value)| json!({"key": key, "value": value, "effect": "NoSchedule"});
        let taints: Vec<_> = self.group.taints().map(taint).collect();
        let capacity = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
        let ready = if self.group.ready { "True" } else { "False" };
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": self.name, "labels": self.group.labels},
            "spec": {"unschedulable": self.group.unschedulable, "taints": taints},
            "status": {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": ready}]},
        })
    }

    /// One of the application's pods, which live in the namespace `default`.
    pub(super) fn build_application_pod(&self, number: usize) -> Value {
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("app-{}-{number:03}", self.name), "namespace": "default"},
            "spec": {"nodeName": self.name, "containers": [{"name": "app", "image": "example.com/app:1"}]},
        })
    }
}

/// How Cilium is set up. By default it replaces the VPC CNI and leaves Services to kube-proxy.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Cilium {
    pub chained: bool,
    pub kube_proxy_replacement: bool,
    /// It is configured with the API server's address, so it can start without kube-proxy.
    pub direct_api_server: bool,
    pub namespace: Option<String>,
}

/// How Calico is set up.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calico {
    Full,
    PolicyOnly,
    Ebpf,
}

/// Image faults. An image is selected by a substring of its reference, such as `coredns:v1.12.4`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Images {
    pub unpullable: Vec<String>,
    pub crashing: Vec<String>,
    /// `aws-node` is ready with these, and every new pod on its node gets no network.
    pub failing_new_pods: Vec<String>,
    /// An admission webhook puts this registry in front of every pod's images.
    pub mirror: Option<String>,
}

impl Images {
    /// Rewrites a pod's spec as the webhook does. Its workload's template does not change.
    pub(super) fn rewrite(&self, spec: &mut Value) {
        let Some(mirror) = &self.mirror else { return };
        for list in ["containers", "initContainers"] {
            for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
            {
                let image = crate::json::text(&container["image"]);
                if !image.starts_with(mirror) {
                    container["image"] = format!("{mirror}/{image}").into();
                }
            }
        }
    }
}

/// What the cluster's endpoint does with a connection.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Endpoint {
    #[default]
    Answers,
    Hangs,
    Refuses,
}

/// How callers are authenticated and authorized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// By EKS's access entries alone.
    #[default]
    Entries,
    /// Every caller is also mapped to the group that `infra/rbac.yaml` binds.
    Rbac,
    /// Every caller is known and has no permissions: 403.
    Forbidden,
    /// No caller is known: 401.
    None,
}
