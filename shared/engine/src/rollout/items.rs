//! A rollout's items in the state table.

use addonkeeper_core::rollout::{Member, Rollout};

use crate::{
    error::Result,
    store::{
        client::Store,
        item::{VersionedItem, get_item, query_all},
    },
};

pub(super) fn get_member_scope(rollout: &Rollout) -> String {
    format!("rollout/{}", rollout.id)
}

pub(super) fn get_wave_prefix(wave: u32) -> String {
    format!("{wave:010}#")
}

/// The running rollout, or the last one.
pub async fn load_rollout(store: &Store) -> Result<Option<VersionedItem<Rollout>>> {
    get_item(store, "fleet", "rollout").await
}

/// Its clusters, in the order of their waves.
pub async fn load_rollout_members(store: &Store, rollout: &Rollout) -> Result<Vec<Member>> {
    query_all(store, &get_member_scope(rollout), "").await
}
