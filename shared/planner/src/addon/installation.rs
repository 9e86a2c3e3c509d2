//! Classifying how an add-on is installed, which selects its plan.

use addonkeeper_core::{
    addon::Addon,
    inventory::{AddonStatus, Managed, Read, Workload},
    outcome::{AddonCondition, AddonResult, Found, Replicas},
    reason::Reason,
};

use super::{
    context::{AddonContext, Planned},
    defaults,
};

pub struct Installation<'a> {
    pub found: Found,
    pub managed: Option<&'a Managed>,
    pub workload: Option<&'a Workload>,
    /// Why Kubernetes could not be read.
    pub kubernetes_error: Option<String>,
}

/// Classifies the add-on, requesting or waiting for access if that is possible.
pub fn classify_addon_with_access<'a>(cx: &mut AddonContext<'a>) -> Planned<Installation<'a>> {
    let mut installation = classify_addon(cx)?;
    if installation.kubernetes_error.is_some() {
        installation.kubernetes_error =
            cx.read_optional(cx.inventory.get_workload(&cx.addon)?)?.err();
    }
    Ok(installation)
}

/// Classifies the add-on with the current access, and records the result in `cx.progress`.
pub fn classify_addon<'a>(cx: &mut AddonContext<'a>) -> Result<Installation<'a>, Read> {
    let managed = cx.inventory.get_managed(&cx.addon)?;
    let is_observable =
        cx.addon.is_default() && !managed.is_some_and(|managed| managed.other_namespace);
    let observed = if is_observable { Some(cx.inventory.get_workload(&cx.addon)?) } else { None };
    let workload = observed.and_then(|observed| observed.as_ref().ok()?.as_ref());
    let kubernetes_error =
        observed.and_then(|observed| Some(observed.as_ref().err()?.message.clone()));
    let verified = is_observable && kubernetes_error.is_none();

    let found = match (managed, workload) {
        (_, Some(workload)) if workload.owner.is_some() => Found::OwnedElsewhere,
        (_, Some(workload)) if is_disabled(cx, workload)? => Found::Disabled,
        // The workload was deleted outside EKS. An update would recreate it.
        (Some(managed), None) if verified && is_established(managed) => Found::Disabled,
        // Where Kubernetes cannot be read, EKS's own health issue is the only sign of that.
        (Some(managed), None)
            if is_observable
                && is_established(managed)
                && managed.has_issue("K8sResourceNotFound") =>
        {
            Found::Disabled
        }
        (Some(_), _) => Found::Managed,
        (None, Some(_)) => Found::SelfManaged,
        (None, None) if kubernetes_error.is_some() => Found::Unknown,
        (None, None) => Found::Absent,
    };

    let running = || Some(defaults::get_main_image(&cx.addon, workload?)?.version()?.to_string());
    let version = managed.map(|managed| managed.version.clone()).or_else(running);
    let progress = &mut cx.progress;
    if progress.attempts == 0 && cx.operation.intent.is_none() {
        (progress.from, progress.replicas) = (version.clone(), None);
    }
    if let Some(after) = workload.and_then(|workload| workload.replicas) {
        progress.replicas.get_or_insert(Replicas { before: after, after }).after = after;
    }
    (progress.to, progress.found, progress.verified) = (version, Some(found), verified);
    Ok(Installation { found, managed, workload, kubernetes_error })
}

fn is_established(managed: &Managed) -> bool {
    !matches!(
        managed.status,
        AddonStatus::Creating | AddonStatus::CreateFailed | AddonStatus::Deleting
    )
}

/// Zero desired pods alone is normal on an empty, Fargate-only, Windows or Auto Mode cluster.
fn is_disabled(cx: &AddonContext, workload: &Workload) -> Result<bool, Read> {
    let has_node_constraints = defaults::get_node_selector(workload).is_some()
        || defaults::has_custom_node_affinity(workload);
    Ok(match workload.replicas {
        None => has_node_constraints && workload.health.desired == 0,
        Some(0) => true,
        Some(_) => {
            has_node_constraints
                && workload.health.unschedulable
                && cx.inventory.get_nodes()?.as_ref().is_ok_and(|nodes| !nodes.some.is_empty())
        }
    })
}

pub fn describe_missing_access(addon: &Addon, error: &str) -> AddonCondition {
    let eks_only_hint = match addon {
        Addon::VpcCni => "",
        _ => " To go through EKS alone, set `action: ensure` and `selfManaged: adopt`.",
    };
    let message = format!(
        "{addon} is not a managed add-on, and Kubernetes cannot be read. {error} Or run `addonkeeper sync` \
         from a terminal that has access.{eks_only_hint}"
    );
    AddonCondition::new(AddonResult::Blocked, Reason::NoKubernetesAccess, message)
}
