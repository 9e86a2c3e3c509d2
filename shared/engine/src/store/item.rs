//! An item of the state table. Every write is conditional on the revision that was read.

use addonkeeper_core::wire::{self, STATE_FORMAT_VERSION};
use aws_sdk_dynamodb::types::{ConditionCheck, Delete, Put};
use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::client::{Attributes, Store, to_json, to_number_attribute, to_string_attribute};
use crate::error::{Error, Result};

pub(crate) const CLUSTER_PREFIX: &str = "cluster/";

#[derive(Debug, Clone, PartialEq)]
pub struct VersionedItem<T> {
    pub scope: String,
    pub key: String,
    /// Zero for an item that is not stored yet.
    pub revision: u64,
    pub expires_at: Option<Timestamp>,
    pub value: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawItem {
    scope: String,
    key: String,
    format_version: u32,
    revision: u64,
    expires_at: Option<i64>,
    body: String,
}

fn build_key(scope: &str, key: &str) -> Attributes {
    Attributes::from([
        ("scope".into(), to_string_attribute(scope)),
        ("key".into(), to_string_attribute(key)),
    ])
}

impl<T> VersionedItem<T> {
    pub(crate) fn new(scope: impl ToString, key: impl ToString, value: T) -> Self {
        Self {
            scope: scope.to_string(),
            key: key.to_string(),
            revision: 0,
            expires_at: None,
            value,
        }
    }

    /// The same item at the same revision, with another value.
    pub(crate) fn with_value<U>(&self, value: U) -> VersionedItem<U> {
        let Self { scope, key, revision, expires_at, .. } = self;
        VersionedItem {
            revision: *revision,
            expires_at: *expires_at,
            ..VersionedItem::new(scope, key, value)
        }
    }
}

impl<T: DeserializeOwned> VersionedItem<T> {
    pub(crate) fn from_attributes(item: Attributes) -> Result<Self> {
        let name = item.get("key").and_then(|key| key.as_s().ok()).cloned().unwrap_or_default();
        let unreadable = |cause: String| {
            Error::Unreadable(format!("the state item {name} cannot be read: {cause}"))
        };
        let stored: RawItem =
            serde_dynamo::from_item(item).map_err(|error| unreadable(error.to_string()))?;
        if stored.format_version > STATE_FORMAT_VERSION {
            return Err(unreadable(format!(
                "its format, {}, is from a newer release",
                stored.format_version
            )));
        }
        // The parser's own message could quote a configuration value.
        let value = match stored.format_version {
            ..=1 if stored.key.starts_with(CLUSTER_PREFIX) => {
                (wire::v1::migrate_cluster_state(&stored.body).and_then(serde_json::to_value))
                    .and_then(serde_json::from_value)
            }
            _ => serde_json::from_str(&stored.body),
        };
        let value = value.map_err(|error| {
            unreadable(format!("its body is wrong at column {}", error.column()))
        })?;
        let expires_at = stored.expires_at.and_then(|second| Timestamp::from_second(second).ok());
        Ok(Self {
            scope: stored.scope,
            key: stored.key,
            revision: stored.revision,
            expires_at,
            value,
        })
    }
}

pub(crate) async fn get_item<T: DeserializeOwned>(
    store: &Store,
    scope: &str,
    key: &str,
) -> Result<Option<VersionedItem<T>>> {
    let request = store
        .client
        .get_item()
        .table_name(&store.state_table)
        .set_key(Some(build_key(scope, key)))
        .consistent_read(true);
    request
        .send()
        .await
        .map_err(Error::aws("GetItem"))?
        .item
        .map(VersionedItem::from_attributes)
        .transpose()
}

/// Up to `limit` items of a scope whose keys lie above `after` and start with `prefix`, and the key
/// to continue from.
pub(crate) async fn query_page<T: DeserializeOwned>(
    store: &Store,
    scope: &str,
    prefix: &str,
    after: Option<&str>,
    limit: i32,
) -> Result<(Vec<Result<VersionedItem<T>>>, Option<String>)> {
    let mut request =
        (store.client.query().table_name(&store.state_table).consistent_read(true).limit(limit))
            .set_exclusive_start_key(after.map(|key| build_key(scope, key)))
            .key_condition_expression("#scope = :scope")
            .expression_attribute_names("#scope", "scope")
            .expression_attribute_values(":scope", to_string_attribute(scope));
    if !prefix.is_empty() {
        request = (request
            .key_condition_expression("#scope = :scope AND begins_with(#key, :prefix)"))
        .expression_attribute_names("#key", "key")
        .expression_attribute_values(":prefix", to_string_attribute(prefix));
    }
    let reply = request.send().await.map_err(Error::aws("Query"))?;
    let next = reply.last_evaluated_key.and_then(|key| key.get("key")?.as_s().ok().cloned());
    Ok((
        reply.items.unwrap_or_default().into_iter().map(VersionedItem::from_attributes).collect(),
        next,
    ))
}

/// The values of all of a scope's items whose keys start with `prefix`.
pub(crate) async fn query_all<T: DeserializeOwned>(
    store: &Store,
    scope: &str,
    prefix: &str,
) -> Result<Vec<T>> {
    let (mut values, mut after) = (Vec::new(), None);
    loop {
        let (items, next) = query_page(store, scope, prefix, after.as_deref(), 1000).await?;
        for item in items {
            values.push(item?.value);
        }
        after = next;
        if after.is_none() {
            return Ok(values);
        }
    }
}

/// Every item whose scope starts with `scope` and whose key starts with `prefix`. One that cannot
/// be read yields an error, and the stream continues.
pub(crate) fn scan_items<T: DeserializeOwned>(
    store: &Store,
    scope: &str,
    prefix: &str,
) -> impl Stream<Item = Result<VersionedItem<T>>> + use<T> {
    let mut request = (store.client.scan().table_name(&store.state_table).consistent_read(true))
        .filter_expression("begins_with(#key, :prefix)")
        .expression_attribute_names("#key", "key")
        .expression_attribute_values(":prefix", to_string_attribute(prefix));
    if !scope.is_empty() {
        request = request
            .filter_expression("begins_with(#key, :prefix) AND begins_with(#scope, :scope)")
            .expression_attribute_names("#scope", "scope")
            .expression_attribute_values(":scope", to_string_attribute(scope));
    }
    let items = stream::unfold(request.into_paginator().items().send(), async |mut items| {
        Some((items.next().await?, items))
    });
    items.map(|item| VersionedItem::from_attributes(item.map_err(Error::aws("Scan"))?))
}

/// The write that stores `item` unconditionally.
pub(crate) fn build_put<T: Serialize>(store: &Store, item: &VersionedItem<T>) -> Result<Put> {
    let mut attributes = build_key(&item.scope, &item.key);
    attributes.insert("formatVersion".into(), to_number_attribute(STATE_FORMAT_VERSION));
    attributes.insert("revision".into(), to_number_attribute(item.revision + 1));
    attributes.insert("body".into(), to_string_attribute(to_json(&item.value)?));
    attributes.extend(
        item.expires_at.map(|at| ("expiresAt".into(), to_number_attribute(at.as_second()))),
    );
    Put::builder()
        .table_name(&store.state_table)
        .set_item(Some(attributes))
        .build()
        .map_err(Error::from_build_error)
}

/// The write that stores `item` if its revision is unchanged.
pub(crate) fn build_conditional_put<T: Serialize>(
    store: &Store,
    item: &VersionedItem<T>,
) -> Result<Put> {
    let mut put = build_put(store, item)?;
    // The SDK sends a write again when its reply is lost. `write_id` lets it succeed again.
    let write_id = to_number_attribute(store.random.generate_id());
    put.item.insert("write".into(), write_id.clone());
    let (unchanged, mut values) = build_revision_condition(item);
    values.insert(":write".into(), write_id);
    put.condition_expression = Some(format!("{unchanged} OR #write = :write"));
    put.expression_attribute_names = Some([("#write".into(), "write".into())].into());
    put.expression_attribute_values = Some(values);
    Ok(put)
}

pub(crate) fn build_revision_check<T>(
    store: &Store,
    item: &VersionedItem<T>,
) -> Result<ConditionCheck> {
    let (unchanged, values) = build_revision_condition(item);
    (ConditionCheck::builder()
        .table_name(&store.state_table)
        .set_key(Some(build_key(&item.scope, &item.key))))
    .condition_expression(unchanged)
    .set_expression_attribute_values(Some(values).filter(|values| !values.is_empty()))
    .build()
    .map_err(Error::from_build_error)
}

pub(crate) fn build_delete(store: &Store, scope: &str, key: &str) -> Result<Delete> {
    Delete::builder()
        .table_name(&store.state_table)
        .set_key(Some(build_key(scope, key)))
        .build()
        .map_err(Error::from_build_error)
}

fn build_revision_condition<T>(item: &VersionedItem<T>) -> (&'static str, Attributes) {
    match item.revision {
        0 => ("attribute_not_exists(revision)", Attributes::new()),
        revision => {
            ("revision = :revision", [(":revision".into(), to_number_attribute(revision))].into())
        }
    }
}
