//! The call log.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::{Error, Function, Grant, json::list, sandbox::to_plain_item};

/// One call to AWS or to a cluster's Kubernetes API. Calls are kept in the order of their effects.
#[derive(Debug, Clone)]
pub struct Call {
    pub time: Timestamp,
    /// The function that made it, directly or through the member role.
    pub function: Option<Function>,
    /// The caller's ARN, which ends in the session name if it is a role's.
    pub caller: String,
    /// The signing name, such as `eks` or `dynamodb`, or `kubernetes`.
    pub service: String,
    /// An AWS operation, or a Kubernetes verb.
    pub operation: String,
    /// The ARN of the cluster that the call is to or about.
    pub cluster: Option<String>,
    /// The error code, if it was refused.
    pub error: Option<String>,
    /// Whether the call changed state. A replay of a request token does not.
    pub wrote: bool,
    /// The statements that allowed it.
    pub grants: Vec<Arc<Grant>>,
    /// Kept as text, which takes a tenth of the memory.
    pub(crate) input: Box<str>,
}

impl Call {
    /// Path labels, query values and body together. For Kubernetes: `kind`, `namespace`, `name`
    /// and `body`.
    pub fn request(&self) -> Value {
        serde_json::from_str(&self.input).unwrap_or_default()
    }

    /// The items, as plain JSON, that the call puts in a DynamoDB table.
    pub fn list_put_items(&self, table: &str) -> Result<Vec<Value>, Error> {
        if self.service != "dynamodb" || !self.input.contains(table) {
            return Ok(Vec::new());
        }
        let request = self.request();
        let puts =
            list(&request["TransactItems"]).iter().map(|part| &part["Put"]).chain([&request]);
        puts.filter(|put| put["TableName"] == table)
            .filter_map(|put| put.get("Item"))
            .map(to_plain_item)
            .collect()
    }

    /// Whether it changed something in EKS or in Kubernetes.
    pub fn is_cluster_write(&self) -> bool {
        self.wrote && matches!(self.service.as_str(), "eks" | "kubernetes")
    }
}
