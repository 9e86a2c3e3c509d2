//! Merging the items that cover a cluster into its policy.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    cni::CniSettings,
    effective::{
        Action, AddonPolicy, ApplyOn, Mode, Order, Policy, PolicyResolution, VersionChoice,
        VersionRule,
    },
    fields::{AddonFields, AddonKey, Fields, Key},
    id::PolicyId,
    item::{Item, Stored},
    problem::{Problem, truncate_problems},
    spelling,
};
use crate::{
    addon::Addon,
    arn::ClusterArn,
    configuration::{Configuration, hash},
    hash_key::HashKey,
};

/// The IDs that implicitly cover `cluster`, widest first.
pub fn get_level_ids(cluster: &ClusterArn) -> [PolicyId; 3] {
    [
        PolicyId::Default,
        PolicyId::Account(cluster.account().into()),
        PolicyId::Cluster(cluster.clone()),
    ]
}

/// The profile that [`resolve`] needs in addition to the items of [`get_level_ids`].
pub fn find_referenced_profile(cluster: &ClusterArn, items: &[Stored]) -> Option<PolicyId> {
    let levels: Vec<_> =
        get_level_ids(cluster).iter().filter_map(|id| find_item(items, id)?.ok()).collect();
    find_profile_reference(&levels).map(|(_, profile)| profile)
}

/// Resolves the policy of `cluster`. `items` may include unrelated items.
pub fn resolve(cluster: &ClusterArn, items: &[Stored]) -> PolicyResolution {
    match collect_levels(cluster, items) {
        Err(problems) => {
            PolicyResolution::Invalid(problems.iter().map(Problem::to_string).collect())
        }
        Ok(levels) if levels.is_empty() => PolicyResolution::NoPolicy,
        Ok(levels) => PolicyResolution::Valid(Box::new(Merge::new(&levels).build_policy())),
    }
}

/// One effective value.
#[derive(Clone, PartialEq, Serialize)]
pub struct ExplainedValue {
    /// A dotted path.
    pub field: String,
    /// Under `configuration`, this is the value itself, which may be a secret.
    pub value: Value,
    /// The items that it came from. Empty for a built-in default.
    pub from: Vec<String>,
}

/// Every effective value of `cluster`'s policy. Empty if no item covers it.
pub fn explain(
    cluster: &ClusterArn,
    items: &[Stored],
) -> Result<Vec<ExplainedValue>, Vec<Problem>> {
    let levels = collect_levels(cluster, items)?;
    if levels.is_empty() {
        return Ok(Vec::new());
    }
    let mut merge = Merge::new(&levels);
    let mut fields = to_explicit_fields(&merge.build_policy());
    fields.profile = merge.resolve_field("profile", |fields| fields.profile.clone());
    let mut rows = Vec::new();
    let top = fields.to_json();
    for key in Key::ALL.iter().filter(|key| **key != Key::Addons) {
        rows.extend(top.get(key.as_ref()).map(|value| (key.to_string(), value.clone())));
    }
    for (addon, fields) in &mut fields.addons {
        fields.version.get_or_insert(VersionRule::Always(VersionChoice::Default));
        let values = fields.to_json();
        for key in AddonKey::ALL.iter().filter(|key| **key != AddonKey::Configuration) {
            rows.extend(
                values
                    .get(key.as_ref())
                    .map(|value| (format!("addons.{addon}.{key}"), value.clone())),
            );
        }
        let leaves = fields.configuration.leaves().into_iter();
        rows.extend(
            leaves.map(|(path, value)| {
                (format!("addons.{addon}.configuration.{path}"), value.clone())
            }),
        );
    }
    let explained = |(field, value)| ExplainedValue {
        from: merge.origins.remove(&field).unwrap_or_default(),
        field,
        value,
    };
    Ok(rows.into_iter().map(explained).collect())
}

fn find_item<'a>(items: &'a [Stored], id: &PolicyId) -> Option<Result<&'a Item, Vec<Problem>>> {
    let key = id.to_string();
    let mut found = items.iter().filter(|stored| stored.id == key).map(|stored| &stored.item);
    Some(match (found.next()?, found.next()) {
        // Table keys are unique, but all of a file's items without an ID get the cluster's.
        (_, Some(Ok(duplicate))) => Err(vec![duplicate.build_problem(
            "id",
            "another item is for the same cluster",
            "merge the two, or give each its id",
        )]),
        (item, _) => item.as_ref().map_err(Vec::clone),
    })
}

/// The items that cover `cluster`, widest first. Fails if one is invalid or they contradict.
fn collect_levels<'a>(
    cluster: &ClusterArn,
    items: &'a [Stored],
) -> Result<Vec<&'a Item>, Vec<Problem>> {
    let (mut levels, mut problems) = (Vec::new(), Vec::new());
    for found in get_level_ids(cluster).iter().filter_map(|id| find_item(items, id)) {
        match found {
            Ok(item) => levels.push(item),
            Err(found) => problems.push(found),
        }
    }
    if !problems.is_empty() {
        return Err(truncate_problems(problems.concat()));
    }
    if let Some((referrer, id)) = find_profile_reference(&levels) {
        let known = items.iter().filter_map(|stored| stored.item.as_ref().ok()?.id());
        let profile = find_item(items, &id)
            .ok_or_else(|| vec![build_missing_profile_problem(referrer, known)])?;
        insert_profile(&mut levels, profile?);
    }
    CniSettings::merge(&levels)
        .find_contradiction()
        .map_or(Ok(levels), |problem| Err(vec![problem]))
}

/// The narrowest level that names a profile, and that profile.
pub(super) fn find_profile_reference<'a>(levels: &[&'a Item]) -> Option<(&'a Item, PolicyId)> {
    levels
        .iter()
        .rev()
        .find_map(|item| Some((*item, PolicyId::Profile(item.fields.profile.clone()?))))
}

pub(super) fn insert_profile<'a>(levels: &mut Vec<&'a Item>, profile: &'a Item) {
    levels.insert(levels.partition_point(|item| !is_cluster_item(item)), profile);
}

pub(super) fn build_missing_profile_problem<'a>(
    referrer: &Item,
    known: impl Iterator<Item = &'a PolicyId>,
) -> Problem {
    let name = referrer.fields.profile.as_deref().unwrap_or_default();
    let names = known.filter_map(|id| match id {
        PolicyId::Profile(name) => Some(name),
        _ => None,
    });
    let fix = match spelling::find_nearest(name, names, 2) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "add that item, or name another profile".into(),
    };
    referrer.build_problem("profile", format!("there is no item `profile:{name}`"), fix)
}

/// An item without an ID is later assigned the cluster's.
fn is_cluster_item(item: &Item) -> bool {
    matches!(item.id, None | Some(PolicyId::Cluster(_)))
}

fn format_item_id(item: &Item) -> String {
    item.id().map(PolicyId::to_string).unwrap_or_default()
}

/// Resolves each field, and records the level that it came from.
struct Merge<'a> {
    levels: &'a [&'a Item],
    origins: BTreeMap<String, Vec<String>>,
}

impl<'a> Merge<'a> {
    fn new(levels: &'a [&'a Item]) -> Self {
        Self { levels, origins: BTreeMap::new() }
    }

    fn record_origin<T>(&mut self, field: &str, found: Option<(T, &Item)>) -> Option<T> {
        let (value, level) = found?;
        self.origins.insert(field.into(), vec![format_item_id(level)]);
        Some(value)
    }

    fn resolve_field<T>(&mut self, field: &str, get: impl Fn(&Fields) -> Option<T>) -> Option<T> {
        let found = self.levels.iter().rev().find_map(|level| Some((get(&level.fields)?, *level)));
        self.record_origin(field, found)
    }

    fn resolve_addon_field<T>(
        &mut self,
        addon: &Addon,
        key: AddonKey,
        get: impl Fn(&AddonFields) -> Option<T>,
    ) -> Option<T> {
        self.resolve_field(&format!("addons.{addon}.{key}"), |fields| {
            get(fields.addons.get(addon)?)
        })
    }

    fn build_policy(&mut self) -> Policy {
        let mut policy = self.values();
        let full = to_explicit_fields(&policy);
        // Only non-default values are hashed, so adding a field does not change existing hashes.
        let mut non_defaults =
            diff_from_defaults(&full, &to_explicit_fields(&Merge::new(&[]).values()));
        let pinned = policy.addons.iter().filter(|(_, addon)| has_cluster_pin(addon));
        non_defaults.extend(pinned.map(|(addon, _)| (format!("{addon}.ownPin"), true.into())));
        policy.hash = hash(Value::from(non_defaults).to_string());
        policy
    }

    fn values(&mut self) -> Policy {
        let cni = CniSettings::merge(self.levels);
        let named = self.levels.iter().flat_map(|level| level.fields.addons.keys().cloned());
        let names: BTreeSet<_> = named.chain(Addon::DEFAULTS).collect();
        let paused =
            self.resolve_field("mode", |fields| fields.mode.filter(|mode| *mode == Mode::Paused));
        self.record_origin("cniMode", cni.mode);
        Policy {
            mode: paused
                .or_else(|| self.resolve_field("mode", |fields| fields.mode))
                .unwrap_or(Mode::Enforce),
            custom_cni: self.record_origin("customCni", cni.custom).flatten().map(String::from),
            cni_mode: cni.mode(),
            apply_on: self
                .resolve_field("applyOn", |fields| fields.apply_on.clone())
                .unwrap_or([ApplyOn::Create, ApplyOn::Upgrade].into()),
            order: self.resolve_field("order", |fields| fields.order).unwrap_or(Order::Serial),
            hold_after_upgrade: self
                .resolve_field("holdAfterUpgrade", |fields| fields.hold_after_upgrade)
                .unwrap_or(SignedDuration::ZERO),
            windows: self
                .resolve_field("windows", |fields| fields.windows.clone())
                .unwrap_or_default(),
            wave: self.resolve_field("wave", |fields| fields.wave).unwrap_or(0),
            addons: names
                .into_iter()
                .map(|addon| (addon.clone(), self.merge_addon(&addon, &cni)))
                .collect(),
            sources: self.levels.iter().map(|level| format_item_id(level)).collect(),
            hash: String::new(),
        }
    }

    fn merge_addon(&mut self, addon: &Addon, cni: &CniSettings) -> AddonPolicy {
        let action = if *addon == Addon::VpcCni {
            let implied = cni.custom.and_then(|(name, level)| name.map(|_| (Action::Skip, level)));
            self.record_origin("addons.vpc-cni.action", cni.action.or(implied))
        } else {
            self.resolve_addon_field(addon, AddonKey::Action, |fields| fields.action)
        };
        let base = AddonPolicy::default();
        let mut policy = AddonPolicy {
            action: action.unwrap_or(base.action),
            version: self
                .resolve_addon_field(addon, AddonKey::Version, |fields| fields.version.clone()),
            service_account_role_arn: self.resolve_addon_field(
                addon,
                AddonKey::ServiceAccountRoleArn,
                |fields| fields.service_account_role_arn.clone(),
            ),
            self_managed: self
                .resolve_addon_field(addon, AddonKey::SelfManaged, |fields| fields.self_managed)
                .unwrap_or(base.self_managed),
            conflicts: self
                .resolve_addon_field(addon, AddonKey::Conflicts, |fields| fields.conflicts)
                .unwrap_or(base.conflicts),
            on_failure: self
                .resolve_addon_field(addon, AddonKey::OnFailure, |fields| fields.on_failure)
                .unwrap_or(base.on_failure),
            timeout: self
                .resolve_addon_field(addon, AddonKey::Timeout, |fields| fields.timeout)
                .unwrap_or(base.timeout),
            force: self
                .resolve_addon_field(addon, AddonKey::Force, |fields| fields.force)
                .unwrap_or(base.force),
            ..base
        };
        for level in self.levels {
            let Some(fields) = level.fields.addons.get(addon) else { continue };
            policy.is_cluster_level_version |= is_cluster_item(level) && fields.version.is_some();
            if !fields.deny.is_empty() {
                policy.deny.extend(fields.deny.iter().cloned());
                self.origins
                    .entry(format!("addons.{addon}.deny"))
                    .or_default()
                    .push(format_item_id(level));
            }
            policy.configuration = policy.configuration.merge_with(&fields.configuration);
            for path in fields.configuration.leaves().keys() {
                self.record_origin(
                    &format!("addons.{addon}.configuration.{path}"),
                    Some(((), level)),
                );
            }
        }
        policy.deny.sort();
        policy.deny.dedup();
        policy
    }
}

/// Whether the cluster's own item pins an exact version, which is the only way to downgrade.
fn has_cluster_pin(addon: &AddonPolicy) -> bool {
    let exact = |choice: &VersionChoice| matches!(choice, VersionChoice::Exact(_));
    addon.is_cluster_level_version
        && addon.version.as_ref().is_some_and(|rule| match rule {
            VersionRule::Always(choice) => exact(choice),
            VersionRule::ByKubernetes(map) => map.values().any(exact),
        })
}

/// The policy as one level that sets everything.
fn to_explicit_fields(policy: &Policy) -> Fields {
    let addon = |policy: &AddonPolicy| AddonFields {
        action: Some(policy.action),
        version: policy.version.clone(),
        deny: policy.deny.iter().cloned().collect(),
        configuration: policy.configuration.clone(),
        service_account_role_arn: policy.service_account_role_arn.clone(),
        self_managed: Some(policy.self_managed),
        conflicts: Some(policy.conflicts),
        on_failure: Some(policy.on_failure),
        timeout: Some(policy.timeout),
        force: Some(policy.force),
    };
    Fields {
        description: None,
        profile: None,
        mode: Some(policy.mode),
        custom_cni: Some(policy.custom_cni.clone()),
        cni_mode: Some(policy.cni_mode),
        apply_on: Some(policy.apply_on.clone()),
        order: Some(policy.order),
        hold_after_upgrade: Some(policy.hold_after_upgrade),
        windows: Some(policy.windows.clone()),
        wave: Some(policy.wave),
        addons: policy.addons.iter().map(|(name, policy)| (name.clone(), addon(policy))).collect(),
    }
}

fn diff_from_defaults(fields: &Fields, defaults: &Fields) -> Map<String, Value> {
    let without = |mut values: Map<String, Value>, defaults: &Map<String, Value>| {
        values.retain(|key, value| key != Key::Addons.as_ref() && defaults.get(key) != Some(value));
        values
    };
    let mut differences = without(fields.to_json(), &defaults.to_json());
    let addon_defaults =
        defaults.addons.values().next().map(AddonFields::to_json).unwrap_or_default();
    let addons = fields
        .addons
        .iter()
        .map(|(addon, fields)| (addon.as_str(), without(fields.to_json(), &addon_defaults)));
    differences.insert(Key::Addons.to_string(), addons.collect());
    differences
}

impl Policy {
    /// The hash that records and `status` show.
    pub fn compute_keyed_hash(&self, hash_key: &HashKey) -> String {
        hash_key.hash(&self.hash)
    }

    /// The policy as the audit record shows it, with configuration as paths and hashes.
    pub fn redact(&self, hash_key: &HashKey) -> Value {
        let mut fields = to_explicit_fields(self);
        // Each record of a run stores this with an outcome, in a DynamoDB item of at most 400 KB.
        let mut remaining_bytes: usize = 64 << 10;
        for addon in fields.addons.values_mut() {
            let Some(left) = remaining_bytes.checked_sub(addon.configuration.path_bytes()) else {
                let whole = json!(hash_key.hash(addon.configuration.to_text()));
                addon.configuration = Configuration(Map::from_iter([("*".into(), whole)]));
                continue;
            };
            remaining_bytes = left;
            let leaves =
                Configuration::default().changes_to(&addon.configuration, hash_key).into_iter();
            addon.configuration =
                Configuration(leaves.map(|leaf| (leaf.path, json!(leaf.after))).collect());
        }
        fields.to_json().into()
    }
}
