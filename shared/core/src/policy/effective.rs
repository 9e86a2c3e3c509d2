//! The policy of one cluster, after its levels are merged and defaults applied.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::windows::Windows;
use crate::{
    addon::Addon,
    configuration::Configuration,
    version::{AddonVersion, KubernetesVersion, VersionPrefix},
};

/// The result of resolving one cluster's policy.
#[derive(Debug, Clone, PartialEq)]
pub enum PolicyResolution {
    /// No item covers it, so it is never changed.
    NoPolicy,
    /// An item that covers it is invalid. Each line names the item, the field and the fix, and
    /// quotes no configuration value.
    Invalid(Vec<String>),
    Valid(Box<Policy>),
}

impl PolicyResolution {
    pub fn policy(&self) -> Option<&Policy> {
        match self {
            Self::Valid(policy) => Some(policy),
            Self::NoPolicy | Self::Invalid(_) => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    pub mode: Mode,
    /// In lower case. `None` where the VPC CNI is the only CNI.
    pub custom_cni: Option<String>,
    pub cni_mode: CniMode,
    pub apply_on: BTreeSet<ApplyOn>,
    pub order: Order,
    pub hold_after_upgrade: SignedDuration,
    pub windows: Windows,
    pub wave: u32,
    /// Always contains the three default add-ons.
    pub addons: BTreeMap<Addon, AddonPolicy>,
    /// The ids of the items that were merged, widest first.
    pub sources: Vec<String>,
    /// Depends only on semantics: not on spelling, `description`, or a release that adds a field.
    /// It is unkeyed, for comparisons within the state table. Records show [`Self::compute_keyed_hash`].
    pub hash: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AddonPolicy {
    pub action: Action,
    /// `None` when no level sets it. That means `default`, except that a creation run distinguishes
    /// the two.
    pub version: Option<VersionRule>,
    /// `version` comes from the cluster's own item, so an exact version may downgrade the add-on.
    pub is_cluster_level_version: bool,
    pub deny: Vec<VersionPrefix>,
    pub configuration: Configuration,
    pub service_account_role_arn: Option<String>,
    pub self_managed: SelfManaged,
    pub conflicts: Conflicts,
    pub on_failure: OnFailure,
    pub timeout: SignedDuration,
    pub force: bool,
}

impl Default for AddonPolicy {
    fn default() -> Self {
        Self {
            action: Action::Sync,
            version: None,
            is_cluster_level_version: false,
            deny: Vec::new(),
            configuration: Configuration::default(),
            service_account_role_arn: None,
            self_managed: SelfManaged::InPlace,
            conflicts: Conflicts::Preserve,
            on_failure: OnFailure::Revert,
            timeout: SignedDuration::from_mins(45),
            force: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum VersionRule {
    Always(VersionChoice),
    /// By Kubernetes version; `None` is the `"*"` entry.
    ByKubernetes(BTreeMap<Option<KubernetesVersion>, VersionChoice>),
}

impl VersionRule {
    pub fn get_choice(&self, kubernetes: KubernetesVersion) -> Option<VersionChoice> {
        match self {
            Self::Always(choice) => Some(*choice),
            Self::ByKubernetes(map) => map.get(&Some(kubernetes)).or(map.get(&None)).copied(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VersionChoice {
    Default,
    Latest,
    Compatible,
    /// Always has a build number.
    Exact(AddonVersion),
}

macro_rules! keywords {
    ($($name:ident { $($variant:ident),+ })+) => {$(
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize,
            serde::Deserialize, strum::Display, strum::VariantArray,
        )]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($variant),+ }
    )+};
}

keywords! {
    Mode { Enforce, Observe, Paused }
    CniMode { Replace, Chained }
    ApplyOn { Create, Upgrade, PolicyChange, Schedule }
    Order { Serial, Parallel }
    Action { Sync, Ensure, Observe, Skip, Remove }
    SelfManaged { InPlace, Adopt }
    Conflicts { Preserve, Overwrite }
    OnFailure { Revert, Halt }
}
