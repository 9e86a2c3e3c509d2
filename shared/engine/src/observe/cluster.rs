//! The cluster itself, and its version changes.

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    inventory::Cluster,
    state::{UpdateHistory, VersionChange},
    version::KubernetesVersion,
};
use aws_sdk_eks::types::{self as eks, ClusterStatus, UpdateStatus};
use jiff::Timestamp;

use crate::{
    aws::{
        client::{Session, to_timestamp},
        identity::open_session,
    },
    engine::Engine,
    error::{Error, Result, ignore_not_found},
};

pub(crate) struct ClusterDescription {
    pub phase: Phase,
    pub created_at: Timestamp,
    pub raw: eks::Cluster,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Active(KubernetesVersion),
    Changing,
    /// Being deleted, or permanently failed.
    Terminating,
}

impl ClusterDescription {
    pub fn to_cluster(
        &self,
        arn: &ClusterArn,
        kubernetes: KubernetesVersion,
        rolled_back: bool,
    ) -> Cluster {
        let raw = &self.raw;
        Cluster {
            arn: arn.clone(),
            created_at: self.created_at,
            kubernetes,
            rolled_back,
            auto_mode: raw.compute_config().and_then(|compute| compute.enabled) == Some(true),
            remote_networks: raw
                .remote_network_config()
                .is_some_and(|remote| !remote.remote_node_networks().is_empty()),
            ipv6: raw.kubernetes_network_config().and_then(|network| network.ip_family())
                == Some(&eks::IpFamily::Ipv6),
        }
    }
}

pub(super) fn get_update_parameter<'a>(update: &'a eks::Update, name: &str) -> Option<&'a str> {
    update
        .params()
        .iter()
        .find(|param| param.r#type().is_some_and(|kind| kind.as_str() == name))?
        .value()
}

/// `None` when there is no such cluster, or it is only connected to EKS.
pub(crate) async fn describe_cluster(
    session: &Session,
    arn: &ClusterArn,
) -> Result<Option<ClusterDescription>> {
    let reply = ignore_not_found(
        session
            .eks
            .describe_cluster()
            .name(arn.name())
            .send()
            .await
            .map_err(Error::aws("DescribeCluster")),
    )?;
    let Some(reply) = reply else { return Ok(None) };
    let missing = |field| Error::missing("DescribeCluster", field);
    let raw = reply.cluster.ok_or_else(|| missing("cluster"))?;
    // EKS takes only the name, so another account's credentials would describe that account's
    // cluster.
    if let Some(other) = raw.arn().filter(|other| *other != arn.to_string()) {
        return Err(Error::Input(format!(
            "these credentials reach {other}, not {arn}: use credentials of account {}",
            arn.account()
        )));
    }
    if raw.connector_config.is_some() {
        return Ok(None);
    }
    let phase = match raw.status() {
        Some(ClusterStatus::Active) => Phase::Active(
            raw.version()
                .and_then(|version| version.parse().ok())
                .ok_or_else(|| missing("version"))?,
        ),
        Some(ClusterStatus::Deleting | ClusterStatus::Failed) => Phase::Terminating,
        _ => Phase::Changing,
    };
    let created_at = raw.created_at().and_then(to_timestamp).ok_or_else(|| missing("createdAt"))?;
    Ok(Some(ClusterDescription { phase, created_at, raw }))
}

/// The updates of the cluster itself, or of one add-on, in unspecified order.
pub(crate) async fn list_update_ids(
    session: &Session,
    arn: &ClusterArn,
    addon: Option<&Addon>,
) -> Result<Vec<String>> {
    let request =
        session.eks.list_updates().name(arn.name()).set_addon_name(addon.map(Addon::to_string));
    let ids = request
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .map_err(Error::aws("ListUpdates"));
    Ok(ignore_not_found(ids)?.unwrap_or_default())
}

pub(super) async fn describe_update(
    session: &Session,
    arn: &ClusterArn,
    addon: Option<&Addon>,
    id: &str,
) -> Result<Option<eks::Update>> {
    let request = session
        .eks
        .describe_update()
        .name(arn.name())
        .update_id(id)
        .set_addon_name(addon.map(Addon::to_string));
    Ok(ignore_not_found(request.send().await.map_err(Error::aws("DescribeUpdate")))?
        .and_then(|reply| reply.update))
}

/// Brings `history` up to date, keeping what it has read if it is interrupted. Returns whether a
/// version change is in progress.
pub(crate) async fn refresh_update_history(
    session: &Session,
    arn: &ClusterArn,
    history: &mut UpdateHistory,
) -> Result<bool> {
    let ids = list_update_ids(session, arn, None).await?;
    let listed: std::collections::HashSet<_> = ids.iter().collect();
    history.ended.retain(|id| listed.contains(id));
    let mut changing = false;
    for id in &ids {
        if history.ended.contains(id) {
            continue;
        }
        let Some(update) = describe_update(session, arn, None, id).await? else { continue };
        let kind = update.r#type().map_or("", |kind| kind.as_str());
        let changes_version = matches!(kind, "VersionUpdate" | "VersionRollback");
        match update.status() {
            Some(UpdateStatus::Successful) if changes_version => {
                let at = update
                    .created_at()
                    .and_then(to_timestamp)
                    .ok_or_else(|| Error::missing("DescribeUpdate", "createdAt"))?;
                if history.newest.as_ref().is_none_or(|newest| newest.at < at) {
                    let version = get_update_parameter(&update, "Version")
                        .and_then(|version| version.parse().ok());
                    history.newest = Some(VersionChange {
                        id: id.clone(),
                        at,
                        version,
                        rollback: kind == "VersionRollback",
                    });
                }
            }
            Some(UpdateStatus::Successful | UpdateStatus::Failed | UpdateStatus::Cancelled) => {}
            _ => {
                changing |= changes_version;
                continue;
            }
        }
        history.ended.insert(id.clone());
    }
    Ok(changing)
}

/// Describes `cluster`. Fails with [`Error::Input`] if it does not exist or is terminating.
pub(crate) async fn find_cluster(
    engine: &Engine,
    cluster: &ClusterArn,
) -> Result<(Session, ClusterDescription)> {
    let session = open_session(engine, cluster.scope(), "look").await?;
    match describe_cluster(&session, cluster).await? {
        Some(description) if description.phase != Phase::Terminating => Ok((session, description)),
        Some(_) => Err(Error::Input(format!("cluster {cluster} is being deleted, or has failed"))),
        None => Err(Error::Input(format!(
            "there is no cluster {} in {} of account {}",
            cluster.name(),
            cluster.region(),
            cluster.account()
        ))),
    }
}
