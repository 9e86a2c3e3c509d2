//! Reading the policy of one cluster, and making sure that it still holds when a write is committed.

use std::collections::{BTreeMap, HashMap};

use addonkeeper_core::{
    arn::{AllowedAccounts, ClusterArn},
    policy::{self, Item, PolicyId, PolicyResolution, Stored},
    step::list,
};
use addonkeeper_planner::cluster::decision::PolicyInput;
use aws_sdk_dynamodb::types::{ConditionCheck, KeysAndAttributes};
use serde_json::json;

use super::{
    client::{Attributes, Store, to_string_attribute},
    overrides::Overrides,
};
use crate::{
    engine::Engine,
    error::{Error, Result},
};

/// A file can hold an item for each cluster of a fleet, so each cluster must not scan all of it.
fn find_items_by_id<'a>(
    sorted: &'a [Item],
    id: Option<&PolicyId>,
) -> impl Iterator<Item = Item> + use<'a> {
    let start = sorted.partition_point(|item| item.id() < id);
    sorted[start..sorted.partition_point(|item| item.id() <= id)].iter().cloned()
}

/// A cluster's policy, and the table's items as they were read.
pub(crate) struct Policies {
    pub resolution: PolicyResolution,
    read: BTreeMap<String, Option<Attributes>>,
    overridden: bool,
}

impl Policies {
    pub fn to_input(&self) -> PolicyInput<'_> {
        PolicyInput { resolution: &self.resolution, is_overridden: self.overridden }
    }
}

pub(crate) fn parse_stored_policy(
    item: impl Into<serde_dynamo::Item>,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Stored {
    Stored::from_dynamo(&json!(item.into()), allowed_accounts)
}

pub(crate) async fn load_policies(engine: &Engine, cluster: &ClusterArn) -> Result<Policies> {
    let own = PolicyId::Cluster(cluster.clone());
    let to_input_error = |problems: Vec<policy::Problem>| Error::Input(list(problems));
    let mut read = BTreeMap::new();
    let mut items = Vec::new();
    if let Some(overrides) = &engine.overrides.items {
        for id in policy::get_level_ids(cluster) {
            items.extend(find_items_by_id(overrides, Some(&id)).map(Stored::from));
        }
        for item in find_items_by_id(overrides, None) {
            items.push(item.with_id(own.clone()).map_err(to_input_error)?.into());
        }
        if let Some(profile) = policy::find_referenced_profile(cluster, &items) {
            items.extend(find_items_by_id(overrides, Some(&profile)).map(Stored::from));
        }
    } else {
        let parse = |read: &BTreeMap<_, Option<Attributes>>| {
            read.values()
                .flatten()
                .map(|item| parse_stored_policy(item.clone(), engine.get_allowed_accounts()))
                .collect()
        };
        read = load_policy_items(&engine.store, &policy::get_level_ids(cluster)).await?;
        items = parse(&read);
        if let Some(profile) = policy::find_referenced_profile(cluster, &items) {
            read.extend(load_policy_items(&engine.store, &[profile]).await?);
            items = parse(&read);
        }
    }

    let Overrides { custom_cni, skip, .. } = &engine.overrides;
    let mut resolution = policy::resolve(cluster, &items);
    // Flags narrow a policy. They never bring a cluster under one.
    if matches!(resolution, PolicyResolution::Valid(_))
        && (custom_cni.is_some() || !skip.is_empty())
    {
        let found = items.iter().position(|stored| stored.id == own.to_string());
        let item = found.map_or(Ok(Item::empty(own)), |index| items.swap_remove(index).item);
        items.push(
            item.and_then(|item| item.with_flags(custom_cni.as_deref(), skip))
                .map_err(to_input_error)?
                .into(),
        );
        resolution = policy::resolve(cluster, &items);
    }
    Ok(Policies { resolution, read, overridden: engine.overrides.are_set() })
}

async fn load_policy_items(
    store: &Store,
    ids: &[PolicyId],
) -> Result<BTreeMap<String, Option<Attributes>>> {
    let keys =
        ids.iter().map(|id| [("id".into(), to_string_attribute(id.to_string()))].into()).collect();
    let keys = KeysAndAttributes::builder()
        .set_keys(Some(keys))
        .consistent_read(true)
        .build()
        .map_err(Error::from_build_error)?;
    let mut items: BTreeMap<_, _> = ids.iter().map(|id| (id.to_string(), None)).collect();
    let mut unread = Some(keys);
    // An item that was not read must not be treated as absent. A call that can read none fails, so
    // this ends.
    while let Some(keys) = unread.filter(|unread| !unread.keys.is_empty()) {
        let request = store.client.batch_get_item().request_items(&store.policy_table, keys);
        let reply = request.send().await.map_err(Error::aws("BatchGetItem"))?;
        for item in reply.responses.into_iter().flat_map(HashMap::into_values).flatten() {
            let id = item
                .get("id")
                .and_then(|id| id.as_s().ok())
                .ok_or_else(|| Error::missing("BatchGetItem", "id"))?;
            items.insert(id.clone(), Some(item));
        }
        unread = reply.unprocessed_keys.into_iter().flat_map(HashMap::into_values).next();
    }
    Ok(items)
}

/// Conditions that hold only while the items are as they were read.
pub(crate) fn build_policy_checks(
    store: &Store,
    policies: &Policies,
) -> Result<Vec<ConditionCheck>> {
    let check = |(id, item): (&String, &Option<Attributes>)| {
        let UnchangedCondition { expression, names, values } =
            UnchangedCondition::of(item.as_ref());
        (ConditionCheck::builder()
            .table_name(&store.policy_table)
            .key("id", to_string_attribute(id)))
        .condition_expression(expression)
        .set_expression_attribute_names(Some(names))
        .set_expression_attribute_values(values)
        .build()
    };
    policies.read.iter().map(check).collect::<Result<_, _>>().map_err(Error::from_build_error)
}

/// The condition that a policy item is as it was read, or still absent.
///
/// A console edit bumps no revision, so every attribute is compared. A condition cannot say "and
/// no others", so the fields that the item lacks are named, in their usual spellings.
pub(crate) struct UnchangedCondition {
    pub expression: String,
    pub names: HashMap<String, String>,
    pub values: Option<Attributes>,
}

impl UnchangedCondition {
    pub fn of(item: Option<&Attributes>) -> Self {
        let (mut terms, mut names, mut values) = (Vec::new(), HashMap::new(), Attributes::new());
        // Sorted, so that equal items give equal requests.
        let attributes: BTreeMap<_, _> = item.into_iter().flatten().collect();
        for (n, (name, value)) in attributes.into_iter().enumerate() {
            terms.push(format!("#a{n} = :a{n}"));
            names.insert(format!("#a{n}"), name.clone());
            values.insert(format!(":a{n}"), value.clone());
        }
        let spellings = |field: &&str| [field.to_string(), field[..1].to_uppercase() + &field[1..]];
        let absent: Vec<_> = match item {
            Some(item) => policy::FIELDS
                .iter()
                .flat_map(spellings)
                .filter(|name| !item.contains_key(name))
                .collect(),
            None => vec!["id".into()],
        };
        for (n, name) in absent.into_iter().enumerate() {
            terms.push(format!("attribute_not_exists(#b{n})"));
            names.insert(format!("#b{n}"), name);
        }
        Self { expression: terms.join(" AND "), names, values: item.map(|_| values) }
    }
}
