//! Removing an add-on, once the guards allow it.

use addonkeeper_core::{
    addon::Addon,
    inventory::AddonStatus,
    operation::{Phase, Removal},
    outcome::Found,
    policy::{Action, Mode},
    reason::Reason,
    step::{Kind, Object, Purpose, Settings, Step, Write},
};

use super::create;
use crate::addon::{
    context::{AddonContext, AddonPlan, Planned, block, keep_unchanged, wait},
    defaults,
    installation::{self, Installation},
    removal_guards,
};

/// Enough for a console or eksctl that installs once, with one to spare.
const MAX_REMOVALS: u32 = 3;

/// Covers a crash between the import and the delete.
const IMPORT_TIMEOUT: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);

fn build_removal_step(write: Write) -> Step {
    Step { purpose: Purpose::Remove, from: None, write }
}

/// An enforcing policy that syncs the add-on again ends its removal where it is.
pub fn cancel_unwanted_removal(cx: &mut AddonContext) {
    let syncs = cx.input.get_policy().is_some_and(|policy| policy.mode == Mode::Enforce)
        && matches!(cx.desired.action, Action::Sync | Action::Ensure);
    if syncs && matches!(cx.operation.phase, Phase::Removing(_)) {
        cx.operation.phase = Phase::Applying;
    }
}

pub fn plan_removal(cx: &mut AddonContext) -> Planned<AddonPlan> {
    let installation = installation::classify_addon_with_access(cx)?;
    let Installation { found, managed, workload, kubernetes_error } = &installation;
    if let Some(owner) = workload.and_then(|workload| workload.owner.as_ref()) {
        return block(
            Reason::OwnedElsewhere,
            format!("{owner} owns {} and would bring it back. Remove it there.", cx.addon),
        );
    }
    match (found, &cx.operation.phase) {
        (Found::Absent, Phase::Removing(Removal { objects, .. })) if !objects.is_empty() => {
            return Ok(vec![build_removal_step(Write::DeleteObjects {
                uid: None,
                objects: objects.clone(),
            })]
            .into());
        }
        (Found::Absent, _) => {
            return keep_unchanged(Reason::Absent, "Not installed, as the policy asks.");
        }
        (Found::Unknown, _) if cx.history.removed_unseen => {
            return keep_unchanged(
                Reason::Absent,
                "Removed through EKS. Kubernetes cannot be read to confirm it.",
            );
        }
        // A workload that this removal has detached is EKS's, whatever was added to it.
        (Found::SelfManaged, Phase::Removing(_)) => {}
        (Found::SelfManaged, _) => {
            _ = workload
                .map(|workload| defaults::parse_workload_version(&cx.addon, workload))
                .transpose()?
        }
        _ => {}
    }
    let is_deleting = managed
        .map_or(workload.is_some_and(|workload| workload.deleting), |managed| {
            managed.status == AddonStatus::Deleting
        });
    if is_deleting && !cx.input.is_preview() {
        return wait(Reason::AddonBusy, format!("{} is being deleted.", cx.addon));
    }
    if cx.history.removals >= MAX_REMOVALS {
        let message = format!(
            "{} came back after each of {MAX_REMOVALS} removals, so another tool owns it. Turn it off there, then run `addonkeeper trigger`.",
            cx.addon
        );
        return block(Reason::KeepsReturning, message);
    }

    // Importing an unobserved workload into EKS installs it where it was absent. Even `force` must
    // not do that to a cluster with nodes.
    let is_forced = cx.desired.force && *found != Found::Unknown;
    // The import may have installed the VPC CNI on a cluster meant for another. A node group made
    // in the minutes since is no reason to leave it there.
    let is_recently_imported = cx.addon == Addon::VpcCni
        && matches!(cx.operation.phase, Phase::Removing(Removal { imported_at: Some(at), .. }) if cx.now < at + IMPORT_TIMEOUT);
    if !(is_forced || is_recently_imported) {
        removal_guards::check_removal_guards(cx, &installation)?;
    }
    let (delete, detach) = (
        build_removal_step(Write::Delete { preserve: false }),
        build_removal_step(Write::Delete { preserve: true }),
    );
    if cx.addon == Addon::VpcCni && !cx.progress.verified && !is_recently_imported {
        check_shared_objects_unused(cx, &installation)?;
    }
    Ok(AddonPlan::from(match (managed, workload) {
        // EKS would delete the CRDs, with their objects, and a ConfigMap that the control plane
        // reads.
        (Some(_), _) if cx.addon == Addon::VpcCni && cx.progress.verified => {
            let uid = workload.map(|workload| workload.uid.clone());
            vec![
                detach,
                build_removal_step(Write::DeleteObjects {
                    uid,
                    objects: list_objects_to_delete(cx)?,
                }),
            ]
        }
        // EKS would delete the Service, and with it the replacement's address. Once it is detached,
        // the workload is removed as a self-managed one.
        (Some(_), _) if kubernetes_error.is_none() && has_other_dns(cx)? => vec![detach],
        (Some(_), _) => vec![delete],
        (None, Some(workload)) => vec![build_removal_step(Write::DeleteObjects {
            uid: Some(workload.uid.clone()),
            objects: list_objects_to_delete(cx)?,
        })],
        (None, None) => {
            vec![build_import_step(cx, kubernetes_error.as_deref().unwrap_or_default())?, delete]
        }
    }))
}

/// Without Kubernetes, only EKS can delete the VPC CNI, and it deletes the CRDs and ConfigMap
/// `amazon-vpc-cni` too. That needs a cluster where nothing is known to use them, even with
/// `force`.
fn check_shared_objects_unused(cx: &mut AddonContext, installation: &Installation) -> Planned<()> {
    let configuration = installation
        .managed
        .and_then(|managed| managed.settings.configuration())
        .unwrap_or_default();
    let leaves = configuration.leaves();
    let feature_flags =
        ["enableWindowsIpam", "enableNetworkPolicy", "env.AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"];
    let is_enabled =
        |path: &&str| leaves.get(*path).is_some_and(|value| **value == "true" || **value == true);
    let usage = match feature_flags.into_iter().find(is_enabled) {
        Some(path) => Some(format!("its configuration sets {path}")),
        None if cx.cluster.auto_mode => Some("Auto Mode uses them".into()),
        None => removal_guards::describe_possible_nodes(cx, true)?,
    };
    let Some(usage) = usage else { return Ok(()) };
    let message = format!(
        "Without Kubernetes access only EKS can remove vpc-cni, and it would delete the CRDs and ConfigMap amazon-vpc-cni too. The cluster may need them: {usage}. {} Or run `addonkeeper sync` from a terminal that has access.",
        installation.kubernetes_error.as_deref().unwrap_or_default()
    );
    block(Reason::NoKubernetesAccess, message)
}

fn has_other_dns(cx: &mut AddonContext) -> Planned<bool> {
    Ok(cx.addon == Addon::CoreDns && cx.read_required(cx.inventory.get_other_dns()?)?.installed)
}

/// A replacement DNS needs the `kube-dns` Service, and may share CoreDNS's account and config.
fn list_objects_to_delete(cx: &mut AddonContext) -> Planned<Vec<Object>> {
    let mut objects = defaults::list_objects(&cx.addon);
    if has_other_dns(cx)? {
        objects
            .retain(|object| matches!(object.kind, Kind::Deployment | Kind::PodDisruptionBudget));
    }
    Ok(objects)
}

fn build_import_step(cx: &AddonContext, kubernetes_error: &str) -> Planned<Step> {
    create::check_earlier_conflicts(cx)?;
    match cx.inventory.get_catalog(&cx.addon)?.default {
        Some(version) => Ok(build_removal_step(Write::Create {
            version,
            settings: Settings::default(),
            overwrite: true,
        })),
        None => block(Reason::NoKubernetesAccess, kubernetes_error),
    }
}
