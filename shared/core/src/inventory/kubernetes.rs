//! What the Kubernetes API shows.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{addon::Addon, step::Template};

/// The result of a Kubernetes read. A failed read never means that the object is absent.
pub type KubernetesResult<T> = Result<T, NoAccess>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NoAccess {
    pub kind: NoAccessKind,
    /// The cause and its exact fix.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoAccessKind {
    /// 401 or 403.
    Denied,
    /// Turned off, or impossible to set up.
    Disabled,
    /// A timeout that the cluster's endpoint settings would explain.
    NetworkRestricted,
    /// A timeout or a server error with no persistent cause.
    Transient,
}

/// The DaemonSet or Deployment of a default add-on. Environment and arguments may hold secrets.
#[derive(Clone, Default)]
pub struct Workload {
    pub uid: String,
    /// `metadata.generation`, which increases with every change to the spec.
    pub generation: Option<i64>,
    pub deleting: bool,
    /// "Helm release kube-system/cni", for instance.
    pub owner: Option<String>,
    /// `None` for a DaemonSet.
    pub replicas: Option<u32>,
    /// A change of image reaches the pods by itself: not `OnDelete`, and not paused.
    pub has_rolling_update: bool,
    /// With this many pods unready, a DaemonSet's rollout replaces no ready pod.
    pub max_unavailable: u32,
    /// The label selector of its pods, as a query.
    pub selector: String,
    /// The `pod-template-generation` label of a DaemonSet's new pods.
    pub template_generation: Option<String>,
    pub containers: Vec<Container>,
    pub template: Template,
    pub pod_labels: BTreeMap<String, String>,
    pub pod_annotations: BTreeMap<String, String>,
    pub health: Health,
}

impl Workload {
    pub fn find_container(&self, name: &str) -> Option<&Container> {
        self.containers.iter().find(|container| container.name == name)
    }

    /// A field of the pod template's spec.
    pub fn get_pod_spec_field(&self, field: &str) -> Option<&Value> {
        self.template.0["spec"].get(field)
    }
}

impl fmt::Debug for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let images: Vec<_> = self.containers.iter().map(|container| &container.image).collect();
        write!(f, "Workload({images:?}, {:?}, {:?})", self.owner, self.health)
    }
}

#[derive(Clone, Default)]
pub struct Container {
    pub name: String,
    pub init: bool,
    /// Its index in `containers` or `initContainers`.
    pub index: usize,
    pub image: String,
    /// `None` for a value that comes from a reference.
    pub env: BTreeMap<String, Option<String>>,
    pub env_from: bool,
    pub args: Vec<String>,
    pub resources: Value,
    /// The commands of its liveness and readiness probes.
    pub probe_commands: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// The controller has seen the newest spec, so the counts are about it.
    pub current: bool,
    pub desired: u32,
    /// Pods of any revision.
    pub running: u32,
    pub updated: u32,
    pub ready: u32,
    /// Pods of the newest revision that run and are not ready.
    #[serde(rename = "sick")]
    pub unready_running_count: u32,
    /// Why pods of the newest revision fail.
    #[serde(rename = "trouble")]
    pub pod_failure: Option<PodFailure>,
    /// There are pods, and none of them can be scheduled.
    pub unschedulable: bool,
}

impl Health {
    pub fn count_unready(&self) -> u32 {
        self.desired.saturating_sub(self.ready)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PodFailure {
    ImagePull,
    CrashLoop,
}

/// One pod of a DaemonSet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DaemonPod {
    /// The node that it runs on, or was created for.
    pub node: String,
    /// It has the hash of the DaemonSet's present template.
    pub updated: bool,
    pub state: PodState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PodState {
    Ready,
    /// It waits for its kubelet: to start it, to stop it, or to report on it again. That takes
    /// seconds, unless the node is down.
    AwaitingKubelet,
    /// It is being scheduled, or its containers are being started.
    Starting,
    /// Its containers run, and a readiness probe fails.
    Unready,
    Failing(PodFailure),
}

/// A pod that has no network yet, and has had a `FailedCreatePodSandBox` event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxFailure {
    pub node: String,
    /// The innermost error of the event's message.
    pub cause: String,
}

/// The objects beside a workload. ConfigMap data may hold secrets.
#[derive(Clone, Default)]
pub struct WorkloadDetails {
    /// From the ServiceAccount's annotation.
    pub role: Option<String>,
    pub config: BTreeMap<String, String>,
    /// The ClusterRole, as (API group, resource, verb). `None` when it may not be read.
    pub rbac_rules: Option<BTreeSet<(String, String, String)>>,
}

impl fmt::Debug for WorkloadDetails {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Details({:?}, {:?})", self.role, self.config.keys())
    }
}

/// What uses the `kube-dns` Service besides the `coredns` Deployment.
#[derive(Debug, Clone, Copy, Default)]
pub struct OtherDns {
    /// It has a ready endpoint that is surely not CoreDNS's own.
    pub ready: bool,
    /// It is there, even if it has no pod that is ready, or no pod at all.
    pub installed: bool,
}

/// What the cluster's DaemonSets reveal.
#[derive(Debug, Clone, Default)]
pub struct Daemons {
    /// In the order of [`KNOWN_CNIS`], and then the others, so that a primary CNI comes first.
    pub cnis: Vec<Cni>,
    pub pod_identity_agent: bool,
    /// Some DaemonSet has a desired pod, so there is a node.
    pub any_scheduled: bool,
}

/// The CNIs that are recognised by name: as a policy declares each, and its DaemonSet's name or
/// `k8s-app` label.
pub const KNOWN_CNIS: [(&str, &[&str]); 7] = [
    ("cilium", &["cilium"]),
    ("calico", &["calico-node"]),
    ("flannel", &["flannel", "kube-flannel", "kube-flannel-ds"]),
    ("weave", &["weave", "weave-net"]),
    ("antrea", &["antrea-agent"]),
    ("kube-router", &["kube-router"]),
    ("multus", &["multus", "kube-multus", "kube-multus-ds"]),
];

/// A DaemonSet that provides pod networking, or writes the nodes' CNI configuration.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cni {
    /// One of [`KNOWN_CNIS`], or else the DaemonSet's name.
    pub name: String,
    /// It relies on another CNI for addresses. `None` when that is not known.
    pub chained: Option<bool>,
    pub desired: u32,
    pub ready: u32,
    pub replaces_kube_proxy: bool,
    /// It reaches the API server without the Service address that kube-proxy provides.
    pub direct_to_api_server: bool,
}

impl Cni {
    /// Whether a node that runs it needs no `addon`.
    pub fn replaces(&self, addon: &Addon) -> bool {
        match addon {
            Addon::VpcCni => self.chained == Some(false),
            Addon::KubeProxy => self.replaces_kube_proxy,
            Addon::CoreDns | Addon::Other(_) => false,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Nodes {
    /// From the Nodes themselves. Otherwise they may not be read, and `some` comes from pods.
    pub listed: bool,
    /// A few names, Auto Mode's last. Empty when there are no nodes.
    pub some: Vec<String>,
    /// Listed nodes that are not Auto Mode's.
    pub ordinary: u32,
    /// Those of them that run DaemonSets on Linux: not Fargate, not Windows.
    pub linux: u32,
}
