//! The access entries that the stack created for itself, and their deletion before the stack's.

use addonkeeper_core::{
    arn::ClusterArn,
    audit::{Details, Record, RecordKind},
};
use futures::{TryStreamExt, future};
use serde::Serialize;

use crate::{
    aws::identity::open_session,
    engine::Engine,
    error::{Error, Result, ignore_not_found},
    store::{
        audit::build_audit_put,
        commit::{commit_writes, put_once},
        item::build_conditional_put,
        state::{load_cluster_state, scan_clusters},
    },
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct AccessEntry {
    pub cluster: ClusterArn,
    pub principal: String,
}

/// Fails on an unreadable item, since an entry left out would outlive the stack.
pub async fn list_access_entries(engine: &Engine) -> Result<Vec<AccessEntry>> {
    let settings = &engine.require_stack()?.settings;
    let entry = |cluster: ClusterArn| AccessEntry {
        principal: settings.get_role_arn(cluster.account()),
        cluster,
    };
    let entries = scan_clusters(&engine.store).try_filter_map(|state| {
        future::ok(state.cluster.filter(|_| state.history.made_entry).map(entry))
    });
    let mut entries: Vec<_> = entries.try_collect().await?;
    entries.sort();
    Ok(entries)
}

/// Deletes the entry with the caller's own identity. The audit record is written first and the
/// state last, so an interrupted attempt can be retried.
pub async fn revoke_access_entry(engine: &Engine, entry: &AccessEntry, caller: &str) -> Result<()> {
    let AccessEntry { cluster, principal } = entry;
    // EKS takes only the name, so another account's credentials would address that account's
    // cluster.
    if caller.split(':').nth(4) != Some(cluster.account()) {
        return Err(Error::Input(format!(
            "with credentials of account {}, run `aws eks delete-access-entry --region {} --cluster-name {} --principal-arn {principal}`",
            cluster.account(),
            cluster.region(),
            cluster.name()
        )));
    }
    let (store, now) = (&engine.store, engine.now());
    let mut item = load_cluster_state(store, cluster).await?;
    if item.value.lease_until > Some(now) || item.value.get_active_run().is_some() {
        return Err(Error::Input("a run is in progress: try again when it has ended".into()));
    }
    let details = Details { caller: Some(caller.into()), ..Details::default() };
    let message = format!("Delete the access entry of {principal}");
    let record = Record::new(cluster, now, RecordKind::Access, message, details);
    put_once(store, build_audit_put(store, record, "revoke")?).await?;

    let eks = open_session(engine, cluster.scope(), "doctor").await?.eks;
    let request = eks.delete_access_entry().cluster_name(cluster.name()).principal_arn(principal);
    ignore_not_found(request.send().await.map_err(Error::aws("DeleteAccessEntry")))?;

    let history = &mut item.value.history;
    history.made_entry = false;
    (history.access_entry, history.edit_requested, history.edit_granted_at) = (false, false, None);
    commit_writes(store, build_conditional_put(store, &item)?).await
}
