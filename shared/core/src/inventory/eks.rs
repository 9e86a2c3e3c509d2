//! What the EKS API shows.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    arn::ClusterArn,
    step::Settings,
    version::{AddonVersion, KubernetesVersion},
};

#[derive(Debug, Clone)]
pub struct Cluster {
    pub arn: ClusterArn,
    pub created_at: Timestamp,
    pub kubernetes: KubernetesVersion,
    /// The newest version change was a rollback.
    pub rolled_back: bool,
    pub auto_mode: bool,
    pub remote_networks: bool,
    pub ipv6: bool,
}

/// An add-on that EKS manages.
#[derive(Debug, Clone)]
pub struct Managed {
    /// As EKS returns it. Some other add-ons' versions do not parse.
    pub version: String,
    pub status: AddonStatus,
    pub settings: Settings,
    pub pod_identities: usize,
    /// It was installed somewhere other than `kube-system`.
    pub other_namespace: bool,
    pub issues: Vec<Issue>,
}

impl Managed {
    pub fn has_issue(&self, code: &str) -> bool {
        self.issues.iter().any(|issue| issue.code == code)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddonStatus {
    Active,
    Degraded,
    Creating,
    CreateFailed,
    Updating,
    UpdateFailed,
    Deleting,
    DeleteFailed,
    /// Newer than this program.
    Unknown,
}

/// A health issue of an add-on, or an error of an update.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    pub code: String,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct AddonUpdate {
    pub status: UpdateStatus,
    pub created_at: Option<Timestamp>,
    pub version: Option<AddonVersion>,
    pub values: Option<String>,
    pub errors: Vec<Issue>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UpdateStatus {
    InProgress,
    Successful,
    /// Failed or cancelled.
    Failed,
}

/// The versions of one add-on that EKS offers for one Kubernetes version, in one region.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    pub available: BTreeSet<AddonVersion>,
    pub default: Option<AddonVersion>,
}

impl Catalog {
    /// Whether the version's minor is available. Single builds get withdrawn and still work.
    pub fn is_compatible(&self, version: AddonVersion) -> bool {
        self.available.iter().any(|available| available.minor_version() == version.minor_version())
    }
}

#[derive(Debug, Clone)]
pub struct NodeGroup {
    pub name: String,
    pub kubernetes: Option<KubernetesVersion>,
}

/// What could be a node besides node groups, seen from outside the cluster.
#[derive(Debug, Clone, Copy, Default)]
pub struct Compute {
    pub fargate_profiles: usize,
    /// EC2 instances tagged for the cluster that Auto Mode did not launch.
    pub instances: usize,
    pub auto_instances: usize,
}
