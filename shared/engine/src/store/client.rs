//! The DynamoDB client, the table names and the per-process caches.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use addonkeeper_core::{arn::Scope, hash_key::HashKey};
use aws_sdk_dynamodb::{Client, types::AttributeValue};

use crate::{
    error::{Error, Result},
    random::RandomSource,
    settings::Settings,
};

pub(crate) type Attributes = HashMap<String, AttributeValue>;

pub struct Store {
    pub(crate) client: Client,
    pub(crate) policy_table: String,
    pub(crate) state_table: String,
    pub(crate) audit_table: String,
    pub(super) random: Arc<dyn RandomSource>,
    pub(super) installed_at: tokio::sync::OnceCell<jiff::Timestamp>,
    pub(super) hash_key: tokio::sync::OnceCell<HashKey>,
    /// Separate from `hash_key`, because it may be a temporary key that no record may use.
    pub(super) display_hash_key: tokio::sync::OnceCell<HashKey>,
    /// When this process last stored an event time for each scope.
    pub(super) event_times: Mutex<BTreeMap<Scope, jiff::Timestamp>>,
}

impl Store {
    pub(super) fn new(
        client: Client,
        random: Arc<dyn RandomSource>,
        [policy_table, state_table, audit_table]: [&str; 3],
    ) -> Self {
        Self {
            client,
            random,
            policy_table: policy_table.into(),
            state_table: state_table.into(),
            audit_table: audit_table.into(),
            installed_at: Default::default(),
            hash_key: Default::default(),
            display_hash_key: Default::default(),
            event_times: Mutex::default(),
        }
    }

    pub(crate) fn for_stack(
        client: Client,
        random: Arc<dyn RandomSource>,
        settings: &Settings,
    ) -> Self {
        Self::new(
            client,
            random,
            [&settings.policy_table, &settings.state_table, &settings.audit_table],
        )
    }
}

pub(crate) fn to_string_attribute(value: impl Into<String>) -> AttributeValue {
    AttributeValue::S(value.into())
}

pub(crate) fn to_number_attribute(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Unreadable(error.to_string()))
}
