//! Syncing a self-managed add-on by its image tags, and nothing else.

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    inventory::Workload,
    outcome::{AddonCondition, AddonResult},
    policy::VersionChoice,
    reason::Reason,
    step::{ImageChange, Purpose, Step, Write, list},
    version::AddonVersion,
    vpc_cni,
};

use crate::addon::{
    cni_checks,
    context::{AddonContext, AddonPlan, Planned, block},
    defaults, live_settings, preconditions, target,
};

/// EKS stopped publishing `-minimal-` tags of kube-proxy with this minor.
const FIRST_WITHOUT_MINIMAL: (u32, u32) = (1, 34);

pub fn plan_in_place_sync(cx: &mut AddonContext, workload: &Workload) -> Planned<AddonPlan> {
    let running = defaults::parse_workload_version(&cx.addon, workload)?;
    check_settings_applied(cx, workload)?;
    let target_version = target::select_target_version(cx, running)?;
    let (version, limit_condition) =
        select_reachable_version(cx, workload, running, target_version.version)?;
    let is_at_version = target::matches_version(running, version);
    // Keep the style of tag: upstream's manifests for the VPC CNI carry no build.
    let version = if running.build.is_some() { version } else { version.release() };
    let agent = select_agent(workload, running, version)?;
    if is_at_version && agent.is_none() {
        return Err(limit_condition.unwrap_or(target_version.unchanged_condition).into());
    }
    if !workload.has_rolling_update {
        let message = "Its rollout is paused or set to OnDelete, so a new image would not reach the pods. Update it by hand, or set `action: skip`.";
        return block(Reason::UnrecognisedWorkload, message);
    }
    preconditions::check_before_change(cx, running, version, None)?;
    if cx.addon == Addon::VpcCni {
        check_added_rules(cx, running, version)?;
    }
    let mut images = Vec::new();
    for container in &workload.containers {
        let Some(image) = Image::parse(&container.image) else { continue };
        let candidates = match agent {
            _ if container.name != defaults::NODE_AGENT => {
                list_candidates(cx, &image, running, version)
            }
            Some(agent) => list_agent_candidates(&image, agent),
            None => continue,
        };
        images.push(ImageChange {
            container: container.name.clone(),
            init: container.init,
            index: container.index,
            from: container.image.clone(),
            to: select_existing(cx, candidates)?.to_string(),
        });
    }
    preconditions::wait_for_schedulable_nodes(cx, Some(workload), None)?;
    let step = Step {
        purpose: Purpose::Sync,
        from: Some(running),
        write: Write::Patch { version, images, template: None },
    };
    Ok(AddonPlan { steps: vec![step], then: limit_condition })
}

/// Blocks if the policy has a setting that a patch cannot deliver, which would be a false success.
fn check_settings_applied(cx: &mut AddonContext, workload: &Workload) -> Planned<()> {
    let (configuration, role) = (&cx.desired.configuration, &cx.desired.service_account_role_arn);
    if configuration.is_empty() && role.is_none() {
        return Ok(());
    }
    let details = cx.read_required(cx.inventory.get_details(&cx.addon)?)?;
    let live = live_settings::extract_configuration(cx, workload, details, &|_| true).configuration;
    let paths = live.changed_paths(&live.merge_with(configuration));
    let mut missing: Vec<_> =
        paths.into_iter().map(|path| format!("configuration.{path}")).collect();
    missing
        .extend((role.is_some() && *role != details.role).then(|| "serviceAccountRoleArn".into()));
    if missing.is_empty() {
        return Ok(());
    }
    block(
        Reason::NeedsAdoption,
        format!(
            "`in-place` changes only images, and cannot deliver {}. Set `selfManaged: adopt`.",
            list(missing)
        ),
    )
}

/// Whether a patch of the VPC CNI to `version` could give the node agent the right tag.
fn is_agent_known(workload: &Workload, running: AddonVersion, version: AddonVersion) -> bool {
    workload.find_container(defaults::NODE_AGENT).is_none()
        || running.release() == version.release()
        || vpc_cni::get_shipped_agent(version).is_some()
}

/// A new minor of the VPC CNI also changes its RBAC and its pod, so images alone stay in one.
fn select_reachable_version(
    cx: &AddonContext,
    workload: &Workload,
    running: AddonVersion,
    target: AddonVersion,
) -> Planned<(AddonVersion, Option<AddonCondition>)> {
    let is_reachable = |version: AddonVersion| {
        version.minor_version() == running.minor_version()
            && is_agent_known(workload, running, version)
    };
    if cx.addon != Addon::VpcCni || is_reachable(target) {
        return Ok((target, None));
    }
    let catalog = cx.inventory.get_catalog(&cx.addon)?;
    let limit_message = match running.minor_version() == target.minor_version() {
        true => "`in-place` keeps vpc-cni at releases whose node agent addonkeeper knows".into(),
        false => format!("`in-place` keeps vpc-cni within v{}.{}", running.major, running.minor),
    };
    if !catalog.is_compatible(running) {
        let message = format!(
            "{limit_message}, which does not fit Kubernetes {}. Set `selfManaged: adopt`.",
            cx.cluster.kubernetes
        );
        return block(Reason::NeedsAdoption, message);
    }
    if matches!(target::get_version_choice(cx), Some(VersionChoice::Exact(_))) {
        return block(
            Reason::NeedsAdoption,
            format!("{limit_message}, and the policy pins {target}. Set `selfManaged: adopt`."),
        );
    }
    // Within the target's own minor, no version above the target is selected.
    let newer = |version: &AddonVersion| {
        is_reachable(*version)
            && *version > running
            && (*version < target || running.minor_version() != target.minor_version())
    };
    let highest = match target::list_allowed_versions(cx, catalog).into_iter().rfind(newer) {
        Some(highest) => target::check_version_allowed(cx, highest)?,
        None => running,
    };
    let message = format!(
        "{limit_message}, short of the target, {target}. Set `selfManaged: adopt` to go further."
    );
    Ok((highest, Some(AddonCondition::new(AddonResult::Unchanged, Reason::InPlaceLimit, message))))
}

/// The release that the VPC CNI's node agent moves to, if it has to move. A newer agent than the
/// CNI ships with stays, unless the CNI is downgraded.
fn select_agent(
    workload: &Workload,
    running: AddonVersion,
    version: AddonVersion,
) -> Planned<Option<AddonVersion>> {
    let Some(agent) = cni_checks::get_agent_version(workload) else {
        let expects_agent = (workload.find_container("aws-node"))
            .is_some_and(|cni| cni.env.contains_key("NETWORK_POLICY_ENFORCING_MODE"));
        if expects_agent && version != running && version >= vpc_cni::FIRST_TO_REQUIRE_AGENT {
            let message = format!(
                "aws-node has no node agent and sets NETWORK_POLICY_ENFORCING_MODE, with which vpc-cni {version} fails every new pod. Remove that variable."
            );
            return block(Reason::UnrecognisedWorkload, message);
        }
        return Ok(None);
    };
    let is_downgrade = version.release() < running.release();
    Ok(vpc_cni::get_shipped_agent(version)
        .filter(|shipped| agent < *shipped || (is_downgrade && agent.release() != *shipped)))
}

/// An image patch does not apply the rules that some patch releases add to the ClusterRole.
fn check_added_rules(
    cx: &mut AddonContext,
    running: AddonVersion,
    version: AddonVersion,
) -> Planned<()> {
    for (since, group, resource, verbs) in vpc_cni::ADDED_RULES {
        if running < since && since <= version {
            let details = cx.read_required(cx.inventory.get_details(&cx.addon)?)?;
            preconditions::check_rule(cx, details, version, (group, resource, verbs))?;
        }
    }
    Ok(())
}

/// The tags under which `version` may be published, the likeliest first.
fn list_candidates(
    cx: &AddonContext,
    image: &Image,
    running: AddonVersion,
    version: AddonVersion,
) -> Vec<Image> {
    let mut candidates = vec![image.at(version, false)];
    if cx.addon == Addon::KubeProxy {
        let minimal_first = version.minor_version() < FIRST_WITHOUT_MINIMAL
            && (image.is_minimal() || running.minor_version() >= FIRST_WITHOUT_MINIMAL);
        candidates.insert(usize::from(!minimal_first), image.at(version, true));
    }
    candidates
}

/// No API returns the agent's build. EKS numbers builds from 1, and upstream's bare tag is in the
/// same repository.
fn list_agent_candidates(image: &Image, agent: AddonVersion) -> Vec<Image> {
    let has_build = image.version().is_some_and(|running| running.build.is_some());
    let first_build = has_build.then_some(AddonVersion { build: Some(1), ..agent });
    first_build.into_iter().chain([agent]).map(|version| image.at(version, false)).collect()
}

/// The image to move to. An image that cannot be checked is assumed to exist, since a failed pull
/// is rolled back.
fn select_existing(cx: &mut AddonContext, candidates: Vec<Image>) -> Planned<Image> {
    for candidate in &candidates {
        match cx.inventory.image_exists(candidate)? {
            Some(false) => continue,
            Some(true) => {}
            None => cx.add_finding(
                Reason::NotChecked,
                format!("The registry could not be asked whether {candidate} exists."),
            ),
        }
        return Ok(candidate.clone());
    }
    let message = format!(
        "The registry has none of: {}. Push the tag, or pin a version that it has.",
        list(candidates)
    );
    block(Reason::ImageNotFound, message)
}
