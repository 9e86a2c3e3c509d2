//! The per-process cache of add-on catalogs and configuration schemas.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use addonkeeper_core::{
    addon::Addon,
    inventory::Catalog,
    version::{AddonVersion, KubernetesVersion},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::error::Result;

/// Reduces EKS calls when a fleet changes at once, and is too short to hide a withdrawn version for
/// long.
const CACHE_TTL: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub(crate) struct CatalogCache {
    /// By region, Kubernetes version and add-on.
    pub(super) versions: TtlCache<(String, KubernetesVersion, Addon), Arc<Catalog>>,
    /// By region, add-on and version.
    pub(super) schemas: TtlCache<(String, Addon, AddonVersion), Option<Arc<Value>>>,
}

pub(super) struct TtlCache<K, V>(Mutex<BTreeMap<K, (Timestamp, V)>>);

impl<K, V> Default for TtlCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Clone> TtlCache<K, V> {
    pub(super) async fn get(
        &self,
        key: K,
        now: Timestamp,
        fetch: impl Future<Output = Result<V>>,
    ) -> Result<V> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries().retain(|_, (at, _)| now < *at + CACHE_TTL);
        if let Some((_, value)) = entries().get(&key) {
            return Ok(value.clone());
        }
        let value = fetch.await?;
        entries().insert(key, (now, value.clone()));
        Ok(value)
    }
}
