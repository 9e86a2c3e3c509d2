//! The three tables: policies, state and audit.

pub(crate) mod audit;
pub(crate) mod client;
pub(crate) mod commit;
pub(crate) mod hash_key;
pub(crate) mod item;
mod local;
pub(crate) mod overrides;
pub(crate) mod policies;
mod policy_table;
pub(crate) mod scopes;
mod search;
pub(crate) mod state;

pub use audit::find_run_cluster;
pub use client::Store;
pub use hash_key::{get_display_hash_key, get_or_create_hash_key, read_hash_key};
pub use item::VersionedItem;
pub use local::open_local_store;
pub use overrides::Overrides;
pub use policy_table::{PolicyTable, load_policies_for_cluster, load_policy_table, write_policies};
pub use scopes::{LastEvent, list_last_events};
pub use search::{Search, Source, find_audited_clusters, stream_records};
pub use state::{
    load_cluster_state, load_fleet, load_snapshots, scan_clusters, scan_clusters_by_prefix,
};

pub use crate::random::generate_hash_key;
