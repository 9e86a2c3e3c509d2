//! The audit table, whose records are plain attributes, readable in the console, and never changed.

use addonkeeper_core::{arn::ClusterArn, audit::Record};
use aws_sdk_dynamodb::types::Put;

use super::client::{Store, to_string_attribute};
use crate::error::{Error, Result};

/// The cluster that a run was about.
pub async fn find_run_cluster(store: &Store, run: &str) -> Result<Option<ClusterArn>> {
    let request =
        (store.client.query().table_name(&store.audit_table).index_name("by-run").limit(1))
            .key_condition_expression("#run = :run")
            .expression_attribute_names("#run", "run")
            .expression_attribute_values(":run", to_string_attribute(run));
    let reply = request.send().await.map_err(Error::aws("Query"))?;
    Ok(reply.items().first().and_then(|item| item.get("subject")?.as_s().ok()?.parse().ok()))
}

/// The write that adds `record`. `unique` distinguishes it within its subject and millisecond.
pub(crate) fn build_audit_put(store: &Store, mut record: Record, unique: &str) -> Result<Put> {
    record.key = format!("{}#{unique}", record.key);
    let item =
        serde_dynamo::to_item(record).map_err(|error| Error::Unreadable(error.to_string()))?;
    let put = Put::builder().table_name(&store.audit_table).set_item(Some(item));
    put.condition_expression("attribute_not_exists(formatVersion)")
        .build()
        .map_err(Error::from_build_error)
}
