//! The installation's hash key. It is in the state table, which already holds configuration
//! values, so a reader of only the audit table, events or alerts cannot get it.

use addonkeeper_core::hash_key::HashKey;

use super::{
    client::Store,
    commit::commit_writes,
    item::{VersionedItem, build_conditional_put, get_item},
};
use crate::error::{AwsErrorKind, Error, Result};

/// A partition of its own, so that IAM can grant it without any cluster's state.
const SCOPE: &str = "secrets";
const KEY: &str = "hash-key";

/// The key for stored hashes. The first caller creates it, and each process reads it once.
pub async fn get_or_create_hash_key(store: &Store) -> Result<&HashKey> {
    let load = async || {
        if let Some(item) = get_item(store, SCOPE, KEY).await? {
            return Ok(item.value);
        }
        let item = VersionedItem::new(SCOPE, KEY, store.random.generate_hash_key()?);
        match commit_writes(store, build_conditional_put(store, &item)?).await {
            // Another process created the key first.
            Err(Error::RevisionConflict) => {
                Ok(get_item(store, SCOPE, KEY).await?.ok_or(Error::RevisionConflict)?.value)
            }
            result => result.map(|()| item.value),
        }
    };
    store.hash_key.get_or_try_init(load).await
}

/// `None` if the key does not exist yet, or the caller may not read it.
pub async fn read_hash_key(store: &Store) -> Result<Option<HashKey>> {
    match get_item(store, SCOPE, KEY).await {
        Err(error) if error.get_aws_kind() == Some(AwsErrorKind::Denied) => Ok(None),
        result => Ok(result?.map(|item| item.value)),
    }
}

/// The key for read-only commands: the stored one, or else one that lasts for this process.
pub async fn get_display_hash_key(store: &Store) -> Result<&HashKey> {
    let generate = || store.random.generate_hash_key();
    let load = async || read_hash_key(store).await?.map_or_else(generate, Ok);
    store.display_hash_key.get_or_try_init(load).await
}
