//! The fields of one level, and their canonical form.
//!
//! The reader, the writer and the schema each match exhaustively on these keys, so none can omit a
//! new field.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use serde_json::{Map, Value, json};
use strum::{VariantArray, VariantNames};

use super::{
    effective::{
        Action, ApplyOn, CniMode, Conflicts, Mode, OnFailure, Order, SelfManaged, VersionChoice,
        VersionRule,
    },
    windows::Windows,
};
use crate::{addon::Addon, configuration::Configuration, version::VersionPrefix};

/// The canonical names of an item's attributes.
pub const FIELDS: &[&str] = Key::VARIANT_NAMES;

/// The newest stored item format that this build supports.
pub(super) const FORMAT_VERSION: u32 = 1;

macro_rules! keys {
    ($($name:ident { $($(#[$doc:meta])+ $variant:ident,)+ })+) => {$(
        /// The schema shows each variant's comment to the policy's author.
        #[derive(Clone, Copy, PartialEq, strum::AsRefStr, strum::Display, strum::EnumMessage, VariantArray, VariantNames)]
        #[strum(serialize_all = "camelCase")]
        pub(super) enum $name { $($(#[$doc])+ $variant),+ }

        impl $name {
            pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;
        }
    )+};
}

keys! {
    Key {
        /// What the item covers: a cluster ARN, account:ID, profile:NAME or default.
        Id,
        /// A note for people. It has no effect.
        Description,
        /// The profile to merge between the account's item and the cluster's.
        Profile,
        /// observe only records the plan. paused at any level wins.
        Mode,
        /// The CNI that runs instead of or beside the VPC CNI, or none. Makes skip the default action for vpc-cni.
        CustomCni,
        /// chained means that the custom CNI still needs vpc-cni.
        CniMode,
        /// The triggers that apply changes. The others only preview.
        ApplyOn,
        /// Whether add-ons change one at a time or together.
        Order,
        /// How long after an upgrade to leave compatible add-ons alone.
        HoldAfterUpgrade,
        /// When steps may start. Creation runs ignore it.
        Windows,
        /// The cluster's place in a fleet rollout, lowest first.
        Wave,
        /// An action, or a map of settings, for each add-on.
        Addons,
        /// The layout of a stored item. Optional.
        FormatVersion,
        /// Written by policy export and policy apply, to notice edits made in the console. Leave it as it is.
        Fingerprint,
    }
    AddonKey {
        /// What to do with the add-on. ensure also installs it; observe only reports drift.
        Action,
        /// The target: one choice, or a map of choices by Kubernetes version or "*".
        Version,
        /// Versions, or their leading components, never to use. Lists from all levels add up.
        Deny,
        /// Values to merge over the live ones: a map, or JSON or YAML text.
        Configuration,
        /// The IAM role of the add-on's service account. By default, the live one.
        ServiceAccountRoleArn,
        /// Whether a self-managed add-on has its images patched, or becomes a managed one.
        SelfManaged,
        /// Whether an update may overwrite a field that was edited by hand.
        Conflicts,
        /// What to do when an update leaves the add-on less healthy.
        OnFailure,
        /// How long a step may go without progress.
        Timeout,
        /// Lifts the removal guards. Valid only beside remove in a cluster's own item.
        Force,
    }
    WindowKey {
        /// The days on which the window opens, such as [sat, sun] or mon-thu. By default, every day.
        Days,
        /// Such as "22:00-04:00", which ends on the next day. By default, all day.
        Hours,
        /// An IANA name, such as Europe/Berlin, or UTC.
        TimeZone,
    }
}

impl Key {
    const VARIANT_NAMES: &[&str] = <Self as VariantNames>::VARIANTS;
}

/// A field that is `None` or empty is inherited from wider levels.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields {
    pub description: Option<String>,
    pub profile: Option<String>,
    pub mode: Option<Mode>,
    /// `Some(None)` is `none`.
    pub custom_cni: Option<Option<String>>,
    pub cni_mode: Option<CniMode>,
    pub apply_on: Option<BTreeSet<ApplyOn>>,
    pub order: Option<Order>,
    pub hold_after_upgrade: Option<SignedDuration>,
    pub windows: Option<Windows>,
    pub wave: Option<u32>,
    pub addons: BTreeMap<Addon, AddonFields>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct AddonFields {
    pub action: Option<Action>,
    pub version: Option<VersionRule>,
    pub deny: BTreeSet<VersionPrefix>,
    pub configuration: Configuration,
    pub service_account_role_arn: Option<String>,
    pub self_managed: Option<SelfManaged>,
    pub conflicts: Option<Conflicts>,
    pub on_failure: Option<OnFailure>,
    pub timeout: Option<SignedDuration>,
    pub force: Option<bool>,
}

impl Fields {
    pub(super) fn to_json(&self) -> Map<String, Value> {
        let value = |key| match key {
            Key::Id | Key::FormatVersion | Key::Fingerprint => Value::Null,
            Key::Description => json!(self.description),
            Key::Profile => json!(self.profile),
            Key::Mode => json!(self.mode),
            Key::CustomCni => {
                json!(self.custom_cni.as_ref().map(|cni| cni.as_deref().unwrap_or("none")))
            }
            Key::CniMode => json!(self.cni_mode),
            Key::ApplyOn => json!(self.apply_on),
            Key::Order => json!(self.order),
            Key::HoldAfterUpgrade => json!(self.hold_after_upgrade.map(format_duration)),
            Key::Windows => self.windows.as_ref().map_or(Value::Null, Windows::to_json),
            Key::Wave => json!(self.wave),
            Key::Addons if self.addons.is_empty() => Value::Null,
            Key::Addons => {
                let addons = self.addons.iter();
                addons.map(|(addon, fields)| (addon.as_str(), fields.to_json())).collect()
            }
        };
        collect_non_null(Key::ALL, value)
    }
}

impl AddonFields {
    pub(super) fn to_json(&self) -> Map<String, Value> {
        let value = |key| match key {
            AddonKey::Action => json!(self.action),
            AddonKey::Version => self.version.as_ref().map_or(Value::Null, version_rule_to_json),
            AddonKey::Deny => json!((!self.deny.is_empty()).then_some(&self.deny)),
            AddonKey::Configuration => {
                json!((!self.configuration.is_empty()).then_some(&self.configuration))
            }
            AddonKey::ServiceAccountRoleArn => json!(self.service_account_role_arn),
            AddonKey::SelfManaged => json!(self.self_managed),
            AddonKey::Conflicts => json!(self.conflicts),
            AddonKey::OnFailure => json!(self.on_failure),
            AddonKey::Timeout => json!(self.timeout.map(format_duration)),
            AddonKey::Force => json!(self.force),
        };
        collect_non_null(AddonKey::ALL, value)
    }
}

fn collect_non_null<K: Copy + AsRef<str>>(
    keys: &[K],
    value: impl Fn(K) -> Value,
) -> Map<String, Value> {
    let set = keys.iter().map(|key| (key, value(*key))).filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (key.as_ref().into(), value)).collect()
}

/// Hashes depend on this format, so it must not depend on a library's formatting.
fn format_duration(duration: SignedDuration) -> String {
    let seconds = duration.as_secs();
    let units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')];
    let whole = units.into_iter().find(|(size, _)| seconds != 0 && seconds % size == 0);
    let (size, unit) = whole.unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}

fn version_rule_to_json(rule: &VersionRule) -> Value {
    let choice = |choice: &VersionChoice| match choice {
        VersionChoice::Exact(version) => json!(version),
        keyword => json!(keyword),
    };
    match rule {
        VersionRule::Always(always) => choice(always),
        VersionRule::ByKubernetes(map) => map
            .iter()
            .map(|(key, value)| (key.map_or("*".into(), |key| key.to_string()), choice(value)))
            .collect(),
    }
}
