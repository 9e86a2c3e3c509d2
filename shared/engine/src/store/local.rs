//! The tables of a store that belongs to no stack.

use std::sync::Arc;

use aws_sdk_dynamodb::{
    Client,
    types::{
        AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType,
        Projection, ProjectionType, ScalarAttributeType,
    },
};

use super::client::Store;
use crate::{
    error::{Error, Result},
    random::SystemRandom,
};

struct Table {
    /// The template's logical id, which is part of the table's name in a stack.
    name: &'static str,
    keys: &'static [&'static str],
    indexes: &'static [(&'static str, [&'static str; 2])],
}

const TABLES: [Table; 3] = [
    Table { name: "PolicyTable", keys: &["id"], indexes: &[] },
    Table { name: "StateTable", keys: &["scope", "key"], indexes: &[] },
    Table {
        name: "AuditTable",
        keys: &["subject", "key"],
        indexes: &[("by-time", ["year", "key"]), ("by-run", ["run", "key"])],
    },
];

fn build_key_schema(keys: &[&str]) -> Result<Option<Vec<KeySchemaElement>>> {
    let element = |(name, kind): (&&str, KeyType)| {
        KeySchemaElement::builder().attribute_name(*name).key_type(kind).build()
    };
    keys.iter()
        .zip([KeyType::Hash, KeyType::Range])
        .map(element)
        .collect::<Result<_, _>>()
        .map(Some)
        .map_err(Error::from_build_error)
}

/// Opens the tables behind `client`, and makes those that are missing. The demo leaves a
/// whole stack's tables, so a table is known by the logical id in its name.
pub async fn open_local_store(client: Client) -> Result<Store> {
    let existing = client
        .list_tables()
        .send()
        .await
        .map_err(Error::aws("ListTables"))?
        .table_names
        .unwrap_or_default();
    let mut names = TABLES.map(|table| table.name);
    for (table, name) in TABLES.iter().zip(&mut names) {
        match existing.iter().find(|existing| existing.contains(table.name)) {
            Some(existing) => *name = existing,
            None => create_table(&client, table).await?,
        }
    }
    Ok(Store::new(client, Arc::new(SystemRandom), names))
}

async fn create_table(client: &Client, table: &Table) -> Result<()> {
    let mut request = client
        .create_table()
        .table_name(table.name)
        .billing_mode(BillingMode::PayPerRequest)
        .set_key_schema(build_key_schema(table.keys)?);
    for name in table.keys.iter().chain(table.indexes.iter().map(|(_, [hash, _])| hash)) {
        let attribute = AttributeDefinition::builder()
            .attribute_name(*name)
            .attribute_type(ScalarAttributeType::S);
        request =
            request.attribute_definitions(attribute.build().map_err(Error::from_build_error)?);
    }
    for (name, keys) in table.indexes {
        let index = GlobalSecondaryIndex::builder()
            .index_name(*name)
            .set_key_schema(build_key_schema(keys)?);
        let index =
            index.projection(Projection::builder().projection_type(ProjectionType::All).build());
        request = request.global_secondary_indexes(index.build().map_err(Error::from_build_error)?);
    }
    request.send().await.map(drop).map_err(Error::aws("CreateTable"))
}
