//! The whole policy table, for the CLI, which compares files with it and writes them to it.

use std::collections::HashMap;

use addonkeeper_core::{
    arn::{AllowedAccounts, ClusterArn},
    hash_key::HashKey,
    policy::{Edit, Stored},
};
use aws_sdk_dynamodb::{
    operation::scan::builders::ScanFluentBuilder,
    types::{Delete, Put},
};
use serde_json::json;

use super::{
    client::{Attributes, Store, to_string_attribute},
    commit::{Commit, commit_with_retry},
    policies::{UnchangedCondition, parse_stored_policy},
};
use crate::error::{Error, Result};

/// DynamoDB's limit on the writes of one transaction.
const MAX_WRITES: usize = 100;

/// Its limit is 4 MB. This counts DynamoDB JSON, which is longer than what it counts.
const MAX_BYTES: usize = 3 << 20;

/// Every item, as it was when scanned.
pub struct PolicyTable {
    /// In order of id.
    pub items: Vec<Stored>,
    attributes: HashMap<String, Attributes>,
}

impl PolicyTable {
    /// A short hash that changes when any of these items does.
    pub fn compute_token<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        hash_key: &HashKey,
    ) -> String {
        let items: Vec<_> = ids.map(|id| self.as_json(id)).collect();
        hash_key.hash(json!(items).to_string())[..12].into()
    }

    fn as_json(&self, id: &str) -> serde_json::Value {
        json!(self.attributes.get(id).cloned().map(serde_dynamo::Item::from))
    }
}

pub async fn load_policy_table(
    store: &Store,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Result<PolicyTable> {
    scan_policies(store, store.client.scan(), allowed_accounts).await
}

/// Every item but those of other clusters, which are most of a large table. It is a scan too,
/// so it needs no other permission.
pub async fn load_policies_for_cluster(
    store: &Store,
    cluster: &ClusterArn,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Result<Vec<Stored>> {
    let request = (store.client.scan())
        .filter_expression("id = :own OR NOT begins_with(id, :cluster)")
        .expression_attribute_values(":own", to_string_attribute(cluster.to_string()))
        .expression_attribute_values(":cluster", to_string_attribute("arn:"));
    Ok(scan_policies(store, request, allowed_accounts).await?.items)
}

async fn scan_policies(
    store: &Store,
    request: ScanFluentBuilder,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Result<PolicyTable> {
    let request = request.table_name(&store.policy_table).consistent_read(true);
    let mut scan = request.into_paginator().items().send();
    let mut table = PolicyTable { items: Vec::new(), attributes: HashMap::new() };
    while let Some(attributes) = scan.try_next().await.map_err(Error::aws("Scan"))? {
        let item = parse_stored_policy(attributes.clone(), allowed_accounts);
        table.attributes.insert(item.id.clone(), attributes);
        table.items.push(item);
    }
    table.items.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(table)
}

/// Makes `edits` in order, in as few transactions as hold them, and calls `on_commit` with the size
/// of each. Stops with [`Error::RevisionConflict`] at one whose items are no longer as in `table`.
pub async fn write_policies(
    store: &Store,
    table: &PolicyTable,
    edits: &[&Edit<'_>],
    mut on_commit: impl FnMut(usize),
) -> Result<()> {
    let size = |edit: &Edit| {
        json!([table.as_json(&edit.id), edit.new.as_ref().map(|item| item.to_dynamo())])
            .to_string()
            .len()
    };
    let mut rest = edits;
    while !rest.is_empty() {
        let totals = rest.iter().take(MAX_WRITES).scan(0, |total, edit| {
            *total += size(edit);
            Some(*total)
        });
        let part;
        (part, rest) = rest.split_at(totals.take_while(|total| *total <= MAX_BYTES).count().max(1));
        commit_with_retry(store, build_policy_commit(store, table, part)?).await?;
        on_commit(part.len());
    }
    Ok(())
}

fn build_policy_commit(store: &Store, table: &PolicyTable, edits: &[&Edit]) -> Result<Commit> {
    let mut commit = Commit::default();
    for edit in edits {
        let UnchangedCondition { expression, names, values } =
            UnchangedCondition::of(table.attributes.get(&edit.id));
        macro_rules! if_unchanged {
            ($write:expr) => {
                ($write.table_name(&store.policy_table).condition_expression(expression))
                    .set_expression_attribute_names(Some(names))
                    .set_expression_attribute_values(values)
                    .build()
                    .map_err(Error::from_build_error)?
            };
        }
        match &edit.new {
            Some(item) => {
                let item: serde_dynamo::Item = serde_json::from_value(item.to_dynamo())
                    .map_err(|error| Error::Unreadable(error.to_string()))?;
                commit.puts.push(if_unchanged!(Put::builder().set_item(Some(item.into()))));
            }
            None => commit
                .deletes
                .push(if_unchanged!(Delete::builder().key("id", to_string_attribute(&edit.id)))),
        }
    }
    Ok(commit)
}
