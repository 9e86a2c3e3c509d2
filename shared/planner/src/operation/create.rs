//! Creating a managed add-on: installing what is absent, or adopting what is self-managed.
//!
//! The first attempt never overwrites. If EKS lists conflicts, the failed add-on is deleted with
//! `preserve`, and a second attempt overwrites only if each conflict is known to be harmless.

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    inventory::{AddonStatus, Read, Workload},
    operation::{FailedCreate, Phase},
    policy::{CniMode, SelfManaged},
    reason::Reason,
    step::{Purpose, Settings, Step, Write, list},
    version::AddonVersion,
};
use jiff::SignedDuration;

use super::{patch, update};
use crate::addon::{
    context::{AddonContext, AddonPlan, Planned, block, keep_unchanged},
    defaults, installation, live_settings, preconditions, removal_guards, target,
};

/// A pause or a window can delay the second attempt for days, and an edit made meanwhile is not
/// among the conflicts. After this long, EKS is asked for them again.
pub const CONFLICTS_TTL: SignedDuration = SignedDuration::from_mins(5);

/// The `<Kind> <name> - <field path>` entries of a conflict message.
pub fn parse_conflicts(message: &str) -> Vec<String> {
    let listed = message.split_once("Conflicts:").map_or("", |(_, listed)| listed);
    listed.split_whitespace().collect::<Vec<_>>().chunks(4).map(|words| words.join(" ")).collect()
}

/// A field that differs between any two releases, or between EKS's and upstream's packaging.
fn is_packaging_difference(conflict: &str) -> bool {
    let [kind, _, "-", path] = conflict.split(' ').collect::<Vec<_>>()[..] else { return false };
    let labels = ["app.kubernetes.io/version", "app.kubernetes.io/managed-by", "helm.sh/chart"];
    match kind.split('.').next() {
        Some("CustomResourceDefinition") => true,
        Some("ClusterRole") if path == ".rules" => true,
        _ => {
            path.ends_with("].image")
                || path.ends_with("].imagePullPolicy")
                || path.contains(r#".env[name="VPC_CNI_VERSION"]"#)
                || path
                    .split_once(".metadata.labels.")
                    .is_some_and(|(_, label)| labels.contains(&label))
        }
    }
}

/// A field that `extract_configuration` reads, so that it is either an EKS default or in the
/// configuration.
fn is_extracted_field(conflict: &str) -> bool {
    let [kind, name, "-", path] = conflict.split(' ').collect::<Vec<_>>()[..] else { return false };
    let in_pod = |field: &str| {
        path.strip_prefix(".spec.template.spec.").is_some_and(|rest| rest.starts_with(field))
    };
    match (kind.split('.').next(), name) {
        (Some("ConfigMap"), "coredns") => path == ".data.Corefile",
        (Some("ConfigMap"), "amazon-vpc-cni") => live_settings::CNI_CONFIG
            .iter()
            .any(|(key, ..)| path.strip_prefix(".data.") == Some(key)),
        (Some("DaemonSet" | "Deployment"), _) => {
            path == ".spec.replicas"
                || ["tolerations", "affinity", "nodeSelector", "topologySpreadConstraints"]
                    .into_iter()
                    .any(in_pod)
                || path.contains("].resources.")
                || (path.contains("].env[name=") && path.ends_with("].value"))
                || path.ends_with(&format!(r#"[name="{}"].args"#, defaults::NODE_AGENT))
        }
        _ => false,
    }
}

/// Ends EKS's management, and leaves the workload.
pub const DETACH_STEP: Step =
    Step { purpose: Purpose::CleanUp, from: None, write: Write::Delete { preserve: true } };

/// The step that detaches addonkeeper's own failed creation, while EKS still has it.
pub fn plan_cleanup(cx: &AddonContext) -> Result<Option<Step>, Read> {
    let failed = cx
        .inventory
        .get_managed(&cx.addon)?
        .is_some_and(|managed| managed.status == AddonStatus::CreateFailed);
    Ok(failed.then_some(DETACH_STEP))
}

/// The conflicts of the previous attempt, if they are recent. Stops if it failed in another way.
pub fn check_earlier_conflicts(cx: &AddonContext) -> Planned<Vec<String>> {
    let Phase::RecoveringCreate(FailedCreate { conflicts, failure, at }) = &cx.operation.phase
    else {
        return Ok(Vec::new());
    };
    if conflicts.is_empty() {
        return Err(failure.clone().into());
    }
    let is_recent = at.is_some_and(|at| cx.now < at + CONFLICTS_TTL);
    Ok(if is_recent { conflicts.clone() } else { Vec::new() })
}

fn may_overwrite(
    cx: &AddonContext,
    conflicts: &[String],
    is_harmless: impl Fn(&str) -> bool,
) -> Planned<bool> {
    let edits: Vec<_> = conflicts.iter().filter(|conflict| !is_harmless(conflict)).collect();
    if edits.is_empty() || cx.overwrites_conflicts() {
        return Ok(!conflicts.is_empty());
    }
    let message = format!(
        "EKS would overwrite these fields: {}. Undo the edits, or set `conflicts: overwrite`.",
        list(edits)
    );
    block(Reason::Conflict, message)
}

fn build_create_step(
    purpose: Purpose,
    from: Option<AddonVersion>,
    version: AddonVersion,
    settings: Settings,
    overwrite: bool,
) -> Step {
    Step { purpose, from, write: Write::Create { version, settings, overwrite } }
}

/// `ensure`, where no workload was seen. If `has_kubernetes_error`, one may still exist.
pub fn plan_install(cx: &mut AddonContext, has_kubernetes_error: bool) -> Planned<AddonPlan> {
    let conflicts = check_earlier_conflicts(cx)?;
    match cx.addon.clone() {
        // Nodes that have run without a managed VPC CNI have a self-managed one, or another CNI.
        Addon::VpcCni
            if has_kubernetes_error
                && !removal_guards::is_new_cluster(cx)
                && removal_guards::describe_possible_nodes(cx, false)?.is_some() =>
        {
            let error =
                cx.read_optional(cx.inventory.get_workload(&cx.addon)?)?.err().unwrap_or_default();
            return Err(installation::describe_missing_access(&cx.addon, &error).into());
        }
        Addon::KubeProxy
            if has_kubernetes_error
                && cx.input.get_policy().is_some_and(|policy| policy.custom_cni.is_some())
                && cx.desired.self_managed != SelfManaged::Adopt
                && !removal_guards::is_new_cluster(cx) =>
        {
            let error =
                cx.read_optional(cx.inventory.get_workload(&cx.addon)?)?.err().unwrap_or_default();
            let message = format!(
                "The declared CNI may replace kube-proxy, and Kubernetes cannot be read to rule that out. {error}"
            );
            return block(Reason::NoKubernetesAccess, message);
        }
        Addon::VpcCni | Addon::KubeProxy if !has_kubernetes_error => check_installable(cx)?,
        Addon::CoreDns
            if !has_kubernetes_error
                && cx.read_required(cx.inventory.get_other_dns()?)?.installed =>
        {
            let message = "Another DNS server is behind the kube-dns Service, so coredns is not installed. Set `action: skip`.";
            return block(Reason::OtherDnsInstalled, message);
        }
        _ => {}
    }
    let version = target::select_install_version(cx)?;
    let settings = update::merge_policy_settings(cx, &Settings::default())?;
    preconditions::check_schema(cx, version, &settings)?;
    if cx.addon == Addon::CoreDns {
        preconditions::check_corefile(&settings, None, version)?;
    }
    let is_adoption = has_kubernetes_error && !conflicts.is_empty();
    if is_adoption && (cx.addon == Addon::VpcCni || cx.desired.self_managed != SelfManaged::Adopt) {
        let error =
            cx.read_optional(cx.inventory.get_workload(&cx.addon)?)?.err().unwrap_or_default();
        return Err(installation::describe_missing_access(&cx.addon, &error).into());
    }
    let overwrite = may_overwrite(cx, &conflicts, is_packaging_difference)?;
    let purpose = if is_adoption { Purpose::Adopt } else { Purpose::Install };
    Ok(vec![build_create_step(purpose, None, version, settings, overwrite)].into())
}

/// An `ensure` inherited from a wider level must not start a second CNI or service proxy.
fn check_installable(cx: &mut AddonContext) -> Planned<()> {
    let daemons = cx.read_required(cx.inventory.get_daemons()?)?;
    let is_declared_chained = |name: &str| {
        let policy = cx.input.get_policy().filter(|policy| policy.cni_mode == CniMode::Chained);
        policy
            .and_then(|policy| policy.custom_cni.as_deref())
            .is_some_and(|declared| name.contains(declared))
    };
    let replacement = daemons.cnis.iter().find(|cni| match cx.addon {
        Addon::VpcCni => !cni.chained.unwrap_or_else(|| is_declared_chained(&cni.name)),
        // Calico's eBPF mode cannot always be seen, but it needs the API server's own address.
        Addon::KubeProxy => {
            cni.replaces_kube_proxy
                || (cni.name == "calico" && cni.direct_to_api_server && cni.ready > 0)
        }
        _ => false,
    });
    match replacement {
        Some(cni) => {
            let message = format!(
                "{} runs in place of {}, so it is not installed. Declare `customCni`, or set `action: skip`.",
                cni.name, cx.addon
            );
            block(Reason::CniMismatch, message)
        }
        None => Ok(()),
    }
}

/// `desired`, with the live role and the live values of `keys`.
fn defer_settings(desired: &Settings, live: &Settings, keys: &[&str]) -> Settings {
    let (all, old) = (desired.configuration(), live.configuration().unwrap_or_default());
    let mut safe = all.clone().unwrap_or_default();
    for &key in keys {
        match old.0.get(key) {
            Some(value) => safe.0.insert(key.into(), value.clone()),
            None => safe.0.remove(key),
        };
    }
    let values = match all {
        Some(all) if all == safe => desired.values.clone(),
        _ => (!safe.is_empty()).then(|| safe.to_text()),
    };
    Settings { role: live.role.clone(), values }
}

pub fn plan_adoption(cx: &mut AddonContext, workload: &Workload) -> Planned<AddonPlan> {
    let conflicts = check_earlier_conflicts(cx)?;
    let running = defaults::parse_workload_version(&cx.addon, workload)?;
    let catalog = cx.inventory.get_catalog(&cx.addon)?;
    let candidates: Vec<_> = target::list_allowed_versions(cx, catalog)
        .into_iter()
        .filter(|version| *version >= running)
        .collect();
    let Some(nearest) = candidates.first().copied() else {
        return match cx.cluster.rolled_back {
            true => patch::plan_in_place_sync(cx, workload),
            false => keep_unchanged(
                Reason::Ahead,
                format!("{running} is ahead of every available version, so it is not adopted."),
            ),
        };
    };
    target::build_upgrade_path(cx, running, nearest, &[])?;
    let target_version = target::select_target_version(cx, nearest)?;

    let mirrored = workload
        .containers
        .iter()
        .find(|c| !Image::parse(&c.image).is_some_and(|image| image.is_from_aws()));
    if let Some(container) = mirrored.filter(|_| !cx.overwrites_conflicts()) {
        let message = format!(
            "{} comes from a mirror, and the managed add-on pulls from AWS's registry. Keep `selfManaged: in-place`, \
             or accept that with `conflicts: overwrite`.",
            container.image
        );
        return block(Reason::CannotCarry, message);
    }

    // If EKS reports a conflict on a variable that matches the known default, the live value is the
    // one to keep.
    let is_conflicting = |name: &str| {
        conflicts.iter().any(|conflict| conflict.contains(&format!(".env[name=\"{name}\"]")))
    };
    let details = cx.read_required(cx.inventory.get_details(&cx.addon)?)?;
    let extracted = live_settings::extract_configuration(cx, workload, details, &is_conflicting);
    let values = (!extracted.configuration.is_empty()).then(|| extracted.configuration.to_text());
    let live = Settings { role: details.role.clone(), values };
    let settings = update::merge_policy_settings(cx, &live)?;

    // A minor's first builds may lack keys that its later ones have.
    let later = candidates.iter().rfind(|version| {
        version.minor_version() == nearest.minor_version() && **version <= target_version.version
    });
    let version = match later {
        Some(later)
            if !preconditions::list_schema_violations(cx, nearest, &settings)?.is_empty() =>
        {
            *later
        }
        _ => nearest,
    };
    let mut unsupported_settings = extracted.unsupported_settings;
    unsupported_settings.extend(preconditions::list_schema_violations(cx, version, &live)?);
    if !unsupported_settings.is_empty() {
        let message = format!(
            "The managed {} {version} has no configuration value for: {}. Undo these, or keep `selfManaged: in-place`.",
            cx.addon,
            list(unsupported_settings)
        );
        return block(Reason::CannotCarry, message);
    }
    target::check_version_allowed(cx, version)?;
    preconditions::check_schema(cx, version, &settings)?;
    let overwrite = may_overwrite(cx, &conflicts, |conflict| {
        is_packaging_difference(conflict) || is_extracted_field(conflict)
    })?;
    if details.rbac_rules.is_none()
        && conflicts.iter().any(|conflict| conflict.ends_with(" - .rules"))
    {
        cx.add_finding(
            Reason::NotChecked,
            format!(
                "The ClusterRole of {} could not be read before EKS replaced its rules.",
                cx.addon
            ),
        );
    }

    // The rollback of an adoption restores only the pod template. Settings stored elsewhere follow
    // in an update, whose own rollback restores them, unless the add-on may need them in order to
    // run at all.
    let deferred_keys: &[_] = match preconditions::check_corefile(&live, None, version) {
        Ok(()) => &["corefile", "mode"],
        Err(_) => &[],
    };
    let first = match workload.health.ready {
        0 => settings.clone(),
        _ => defer_settings(&settings, &live, deferred_keys),
    };
    let mut steps =
        vec![build_create_step(Purpose::Adopt, Some(running), version, first.clone(), overwrite)];
    if target_version.version != version || first != settings {
        steps.extend(update::plan_upgrade_path(
            cx,
            version,
            target_version.version,
            &first,
            &settings,
        )?);
    }
    preconditions::check_before_change(cx, running, target_version.version, Some(&settings))?;
    preconditions::wait_for_schedulable_nodes(cx, Some(workload), None)?;
    Ok(steps.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_conflicts_separated_by_spaces_or_newlines() {
        let image =
            r#"DaemonSet.apps aws-node - .spec.template.spec.containers[name="aws-node"].image"#;
        let probe = r#"DaemonSet.apps aws-node - .spec.template.spec.containers[name="aws-node"].livenessProbe.timeoutSeconds"#;
        for separator in [" ", "\n"] {
            assert_eq!(
                parse_conflicts(&format!(
                    "Will not continue. Conflicts:{separator}{image}{separator}{probe}"
                )),
                [image, probe]
            );
        }
        assert!(is_packaging_difference(image));
        assert!(!is_packaging_difference(probe) && !is_extracted_field(probe));
    }

    #[test]
    fn truncated_conflict_list_is_not_harmless() {
        let conflicts = parse_conflicts("Conflicts: ClusterRole.rbac aws-node - .rules ...");
        assert!(
            !conflicts
                .iter()
                .all(|conflict| is_packaging_difference(conflict) || is_extracted_field(conflict))
        );
    }
}
