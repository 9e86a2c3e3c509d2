//! Probes add-on calls during a control plane upgrade and a node group upgrade.

use addonkeeper_core::{addon::Addon, version::KubernetesVersion};
use anyhow::{Context, Result, anyhow, ensure};
use aws_sdk_eks::types::UpdateStatus;

use super::{
    addons::{KUBE_PROXY, check_concurrent_update},
    probe::{Probe, UpdateTarget, classify_failure, get_update_id},
};

pub fn ensure_upgrade_started(probe: &Probe, started: bool) -> Result<()> {
    ensure!(probe.upgrades_control_plane, "needs --upgrade-control-plane");
    ensure!(started, "the control plane was not upgraded");
    Ok(())
}

/// Sets `started` to the update's ID, even if a later step fails.
pub async fn check_control_plane_upgrade(
    probe: &Probe<'_>,
    started: &mut Option<String>,
) -> Result<()> {
    ensure_upgrade_started(probe, true)?;
    let live = probe.managed(KUBE_PROXY).await?;
    for addon in &Addon::DEFAULTS {
        probe.wait_until_quiescent(addon).await?;
    }
    let (_, from) = probe.wait_until_active().await?;
    let to = KubernetesVersion { minor: from.minor + 1, ..from };
    let request = probe.eks.update_cluster_version().name(probe.arn.name()).version(to.to_string());
    let reply = request.send().await.map_err(classify_failure("UpdateClusterVersion"))?;
    let id = started.insert(get_update_id(reply.update)?);

    probe
        .wait_until("the cluster to show its update", async || {
            let is_updating = probe.read_cluster().await?.get_version().is_none();
            Ok((is_updating || probe.get_final_status(UpdateTarget::Cluster, id).await?.is_some())
                .then_some(()))
        })
        .await?;
    let overlap = check_concurrent_update(
        probe,
        "UpdateAddon during a cluster update",
        &live,
        UpdateTarget::Cluster,
        id,
    )
    .await;
    let status = probe.wait_for_final_status(UpdateTarget::Cluster, id).await?;
    ensure!(status == UpdateStatus::Successful, "the upgrade ended as {status}");
    let check_version =
        async || Ok((probe.read_cluster().await?.get_version() == Some(to)).then_some(()));
    probe.wait_until(&format!("the cluster to be on {to}"), check_version).await?;
    overlap
}

pub async fn check_node_group_upgrade(probe: &Probe<'_>, started: bool) -> Result<()> {
    ensure_upgrade_started(probe, started)?;
    let live = probe.managed(KUBE_PROXY).await?;
    let (reader, version) = probe.wait_until_active().await?;
    let groups = reader.list_node_groups().await?.map_err(|denial| anyhow!(denial))?;
    let outdated = groups
        .iter()
        .find(|group| group.kubernetes.is_some_and(|group_version| group_version < version));
    let name = &outdated.context("no managed node group is behind the control plane")?.name;
    let request = (probe.eks.update_nodegroup_version().cluster_name(probe.arn.name()))
        .nodegroup_name(name)
        .version(version.to_string());
    let id = get_update_id(
        request.send().await.map_err(classify_failure("UpdateNodegroupVersion"))?.update,
    )?;
    // The node group update is slow, and its completion is not needed.
    check_concurrent_update(
        probe,
        "UpdateAddon during a node group update",
        &live,
        UpdateTarget::NodeGroup(name),
        &id,
    )
    .await
}
