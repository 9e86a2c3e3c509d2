//! Checks whether UpdateAddon with PRESERVE updates a default field that the first installer
//! co-owns.
//!
//! The fields are aws-node's probe commands. They change at [`NEW_PROBES_MINOR`], and a pod whose
//! commands do not match its image never becomes ready.

use addonkeeper_core::{addon::Addon, inventory::Workload, version::AddonVersion};
use addonkeeper_planner::get_main_image;
use anyhow::{Context, Result, anyhow, ensure};
use aws_sdk_eks::types::{
    ResolveConflicts::{self, Overwrite, Preserve},
    UpdateStatus,
};
use serde_json::{Value, json};

use super::{
    addons::send_update,
    probe::{Probe, UpdateTarget},
};

const CNI: &Addon = &Addon::VpcCni;

/// The first minor of vpc-cni whose probes use a Unix socket in place of TCP port 50051.
const NEW_PROBES_MINOR: u32 = 23;

/// `repair_instructions` is set for as long as aws-node may be unready, so that the caller has it
/// after an error or an interruption.
pub async fn check_preserve(
    probe: &Probe<'_>,
    repair_instructions: &mut Option<String>,
) -> Result<()> {
    // An earlier run leaves EKS as the only owner of the probes.
    ensure!(probe.has_finding(&format!("adoption-{CNI}")), "this run did not adopt {CNI}");
    let original_version = get_version(probe).await?;
    *repair_instructions = Some(format!(
        "aws-node may be unready. Once {CNI} has no update in progress, run: aws eks update-addon \
         --region {} --cluster-name {} --addon-name {CNI} --resolve-conflicts OVERWRITE",
        probe.arn.region(),
        probe.arn.name()
    ));
    let comparison = compare_probe_commands(probe, original_version).await;
    restore_version(probe, original_version).await?;
    *repair_instructions = None;
    comparison
}

/// Crosses [`NEW_PROBES_MINOR`] in whichever direction it lies from `version`.
async fn compare_probe_commands(probe: &Probe<'_>, mut version: AddonVersion) -> Result<()> {
    let target_minor =
        if version.minor < NEW_PROBES_MINOR { NEW_PROBES_MINOR } else { NEW_PROBES_MINOR - 1 };
    let before = get_probe_commands(&get_workload(probe).await?);
    let status = loop {
        version = find_next_version(probe, version, target_minor).await?;
        let status = update_version(probe, version, Preserve).await?;
        if version.minor == target_minor {
            break status;
        }
        ensure!(status == UpdateStatus::Successful, "the update to {version} ended as {status}");
    };
    let workload = get_workload(probe).await?;
    let image_version = get_main_image(CNI, &workload).and_then(|image| image.version());
    ensure!(
        image_version.is_some_and(|image_version| image_version.minor == target_minor),
        "the update to {version} ended as {status}, and did not change aws-node's image"
    );
    let after_preserve = get_probe_commands(&workload);

    // Reveals EKS's commands for `version`, and repairs aws-node if PRESERVE did not update them.
    update_version(probe, version, Overwrite).await?;
    let after_overwrite = get_probe_commands(&get_workload(probe).await?);
    ensure!(after_overwrite != before, "{version} does not change aws-node's probe commands");
    let answer = if after_preserve == after_overwrite { "moves" } else { "stays" };
    let evidence = json!({
        "version": version,
        "update": status.as_str(),
        "before": before,
        "afterPreserve": after_preserve,
        "afterOverwrite": after_overwrite,
    });
    probe.record_finding("a co-owned default field under PRESERVE", answer, evidence);
    Ok(())
}

/// Returns to `original_version` with OVERWRITE, and waits until every aws-node pod is ready.
async fn restore_version(probe: &Probe<'_>, original_version: AddonVersion) -> Result<()> {
    let mut version = get_version(probe).await?;
    while version.minor.abs_diff(original_version.minor) > 1 {
        version = find_next_version(probe, version, original_version.minor).await?;
        update_version(probe, version, Overwrite).await?;
    }
    update_version(probe, original_version, Overwrite).await?;
    let check_ready = async || {
        let health = get_workload(probe).await?.health;
        let is_ready = health.current && health.updated.min(health.ready) >= health.desired;
        Ok(is_ready.then_some(()))
    };
    probe.wait_until("aws-node to be ready", check_ready).await
}

/// The newest version that is one minor closer to `target_minor`. EKS rejects a larger step.
async fn find_next_version(
    probe: &Probe<'_>,
    from: AddonVersion,
    target_minor: u32,
) -> Result<AddonVersion> {
    let minor = if from.minor < target_minor { from.minor + 1 } else { from.minor - 1 };
    let (reader, kubernetes) = probe.wait_until_active().await?;
    let available = &reader.load_catalog(CNI, kubernetes).await?.available;
    let next = available.iter().rfind(|next| next.major == from.major && next.minor == minor);
    next.copied().with_context(|| format!("EKS offers no {CNI} v{}.{minor}", from.major))
}

async fn update_version(
    probe: &Probe<'_>,
    version: AddonVersion,
    resolve_conflicts: ResolveConflicts,
) -> Result<UpdateStatus> {
    let request = probe.build_update_request(&probe.eks, CNI, &probe.managed(CNI).await?);
    let request = request.addon_version(version.to_string()).resolve_conflicts(resolve_conflicts);
    probe
        .wait_for_final_status(UpdateTarget::Addon(CNI.as_str()), &send_update(request).await?)
        .await
}

async fn get_version(probe: &Probe<'_>) -> Result<AddonVersion> {
    Ok(probe.managed(CNI).await?.version.parse()?)
}

async fn get_workload(probe: &Probe<'_>) -> Result<Workload> {
    let workload = probe.read_cluster().await?.read_workload(CNI).await;
    workload.map_err(|error| anyhow!(error.message))?.context("aws-node does not exist")
}

fn get_probe_commands(workload: &Workload) -> Value {
    let mut containers =
        workload.get_pod_spec_field("containers").and_then(Value::as_array).into_iter().flatten();
    let container = containers.find(|container| container["name"] == "aws-node");
    let get_command = |field: &str| container.map(|container| &container[field]["exec"]["command"]);
    json!({ "liveness": get_command("livenessProbe"), "readiness": get_command("readinessProbe") })
}
