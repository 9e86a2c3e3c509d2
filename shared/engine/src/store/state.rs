//! Reading the state table's items for clusters, snapshots and the fleet.

use addonkeeper_core::{arn::ClusterArn, fleet::Fleet, snapshot::Snapshots, state::ClusterState};
use futures::{Stream, TryStreamExt, future};
use jiff::Timestamp;

use super::{
    client::Store,
    item::{CLUSTER_PREFIX, VersionedItem, get_item, scan_items},
};
use crate::error::Result;

pub(crate) const WAITERS_SCOPE: &str = "waiting";

pub(crate) fn get_snapshots_key(cluster: &ClusterArn, run: &str) -> String {
    format!("undo/{}/{run}", cluster.name())
}

/// A cluster's state, or an empty one that is not stored yet.
pub async fn load_cluster_state(
    store: &Store,
    cluster: &ClusterArn,
) -> Result<VersionedItem<ClusterState>> {
    let (scope, key) = (cluster.scope().to_string(), format!("{CLUSTER_PREFIX}{}", cluster.name()));
    let new = || {
        VersionedItem::new(
            &scope,
            &key,
            ClusterState { cluster: Some(cluster.clone()), ..ClusterState::default() },
        )
    };
    Ok(get_item(store, &scope, &key).await?.unwrap_or_else(new))
}

/// Every cluster that exists, as far as is known, in no order. An unreadable item yields an error,
/// and the stream continues.
pub fn scan_clusters(store: &Store) -> impl Stream<Item = Result<ClusterState>> + use<> {
    scan_clusters_by_prefix(store, "", "")
}

/// Those whose account and name start like this. DynamoDB leaves out the others, so they are
/// neither sent nor parsed.
pub fn scan_clusters_by_prefix(
    store: &Store,
    account: &str,
    name: &str,
) -> impl Stream<Item = Result<ClusterState>> + use<> {
    scan_items::<ClusterState>(store, account, &format!("{CLUSTER_PREFIX}{name}"))
        .map_ok(|item| item.value)
        .try_filter(|state| future::ready(!state.deleted))
}

pub async fn load_fleet(store: &Store) -> Result<VersionedItem<Fleet>> {
    Ok(get_item(store, "fleet", "fleet")
        .await?
        .unwrap_or_else(|| VersionedItem::new("fleet", "fleet", Fleet::default())))
}

/// The snapshots for rolling back `run`. DynamoDB deletes expired items only days later.
pub async fn load_snapshots(
    store: &Store,
    cluster: &ClusterArn,
    run: &str,
    now: Timestamp,
) -> Result<Snapshots> {
    let item = get_item::<Snapshots>(
        store,
        &cluster.scope().to_string(),
        &get_snapshots_key(cluster, run),
    )
    .await?;
    Ok(item.filter(|item| item.expires_at > Some(now)).map(|item| item.value).unwrap_or_default())
}
