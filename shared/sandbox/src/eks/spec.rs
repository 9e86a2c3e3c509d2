//! How a test or a scenario describes clusters, and what EKS does with them.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::Deserialize;

use crate::{clock::seconds, kube};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ClusterSpec {
    pub name: String,
    /// The Kubernetes version.
    pub version: String,
    /// Makes this many clusters, named `<name>-1` and so on.
    pub count: Option<usize>,
    /// The hub's when empty. A fleet is distributed round-robin over them.
    #[serde(alias = "account", deserialize_with = "one_or_more")]
    pub accounts: Vec<String>,
    /// The hub's when not set.
    pub region: Option<String>,
    /// False for a cluster that is created later. Otherwise it is older than the stack.
    pub exists: bool,
    /// How the three default add-ons are installed, unless `managed` or `kubernetes` names one.
    pub defaults: Defaults,
    pub managed: BTreeMap<String, ManagedAddon>,
    pub authentication_mode: AuthenticationMode,
    pub endpoint: EndpointAccess,
    /// Names and Kubernetes versions. When not set, EC2 nodes are in a group named `workers`.
    pub node_groups: Option<BTreeMap<String, String>>,
    pub fargate_profiles: Vec<String>,
    pub auto_mode: bool,
    /// Address ranges of hybrid nodes.
    pub remote_networks: Vec<String>,
    pub security_group_ids: Vec<String>,
    pub tags: BTreeMap<String, String>,
    pub kubernetes: kube::Spec,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Defaults {
    SelfManaged,
    Managed,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ManagedAddon {
    /// The catalog's default when not set.
    pub version: Option<String>,
    /// JSON or YAML text, kept as it is.
    pub configuration_values: Option<String>,
    pub service_account_role_arn: Option<String>,
    /// Whether it has a Pod Identity association.
    pub pod_identity: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AuthenticationMode {
    Api,
    ApiAndConfigMap,
    ConfigMap,
}

/// The endpoint settings in DescribeCluster. `kubernetes.endpoint` decides whether the server
/// responds.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct EndpointAccess {
    pub public: bool,
    pub private: bool,
    pub cidrs: Vec<String>,
}

/// A change of the control plane's version, up or down.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upgrade {
    pub to: String,
    #[serde(default)]
    pub ends: UpgradeEnding,
    #[serde(default)]
    pub by: Actor,
    #[serde(default, deserialize_with = "crate::deserialize_optional_duration")]
    pub takes: Option<SignedDuration>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UpgradeEnding {
    #[default]
    Succeeds,
    Fails,
    Cancelled,
    /// IAM denies the call, which CloudTrail still records.
    Refused,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Creation {
    /// Overrides the version in the cluster's spec.
    pub version: Option<String>,
    pub fails: bool,
    pub by: Actor,
}

/// Who changes a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Actor {
    #[default]
    Role,
    Oidc,
    User,
    Root,
    Service,
    /// EKS itself, at the end of support. There is no call for CloudTrail to record.
    Eks,
}

/// Decides how some add-on operations end.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddonFault {
    pub addon: String,
    /// A cluster's name, with wildcards.
    pub cluster: Option<String>,
    /// Only operations whose target is this version.
    pub version: Option<String>,
    /// How many operations to affect. Without it there is no limit.
    pub times: Option<u32>,
    #[serde(default)]
    pub ends: AddonEnding,
    #[serde(default, deserialize_with = "crate::deserialize_optional_duration")]
    pub takes: Option<SignedDuration>,
    /// A conflict that EKS reports unless the request has `OVERWRITE`, even under `PRESERVE`.
    pub conflict: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AddonEnding {
    /// As the workload's health decides.
    #[default]
    Normally,
    Never,
    /// Fails with nothing applied.
    Fails,
    /// Fails on EKS's timeout with the version applied, and recovers two minutes later.
    FailsYetApplied,
    /// Succeeds regardless of the workload's health.
    Succeeds,
    /// Succeeds, but without the role that was sent.
    LosesRole,
}

/// The durations of EKS operations.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Timing {
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub cluster_creation: SignedDuration,
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub cluster_upgrade: SignedDuration,
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub cluster_deletion: SignedDuration,
    /// Until reads show that a cluster is being created or updated, or has its new version.
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub cluster_lag: SignedDuration,
    /// The shortest and the longest add-on operation. Each duration is derived from the seed.
    #[serde(deserialize_with = "crate::clock::deserialize_duration_range")]
    pub addon: [SignedDuration; 2],
    /// Until reads show that an add-on is being updated.
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub addon_lag: SignedDuration,
    /// Until EKS times out on a workload that does not become healthy.
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub addon_timeout: SignedDuration,
    /// Until an access entry or an access policy takes effect.
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub access_lag: SignedDuration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            cluster_creation: seconds(600),
            cluster_upgrade: seconds(720),
            cluster_deletion: seconds(300),
            cluster_lag: seconds(20),
            addon: [seconds(20), seconds(120)],
            addon_lag: seconds(2),
            addon_timeout: seconds(1500),
            access_lag: seconds(5),
        }
    }
}

impl Default for EndpointAccess {
    fn default() -> Self {
        Self { public: true, private: false, cidrs: vec!["0.0.0.0/0".into()] }
    }
}

impl Default for ClusterSpec {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl ClusterSpec {
    /// A healthy cluster as the API makes it, with the three defaults self-managed.
    pub fn new(name: &str, version: &str) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            count: None,
            accounts: Vec::new(),
            region: None,
            exists: true,
            defaults: Defaults::SelfManaged,
            managed: BTreeMap::new(),
            authentication_mode: AuthenticationMode::ApiAndConfigMap,
            endpoint: EndpointAccess::default(),
            node_groups: None,
            fargate_profiles: Vec::new(),
            auto_mode: false,
            remote_networks: Vec::new(),
            security_group_ids: Vec::new(),
            tags: BTreeMap::new(),
            kubernetes: kube::Spec::default(),
        }
    }
}

impl Upgrade {
    pub fn to(version: &str) -> Self {
        Self { to: version.into(), ..Self::default() }
    }
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(crate::json::scalars(&serde_json::Value::deserialize(input)?))
}
