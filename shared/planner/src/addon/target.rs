//! An add-on's target version, and the intermediate versions.

use addonkeeper_core::{
    addon::Addon,
    inventory::{Catalog, Read},
    outcome::{AddonCondition, AddonResult},
    policy::{Action, VersionChoice},
    reason::Reason,
    run::{Goal, Trigger},
    step::list,
    version::AddonVersion,
};
use jiff::SignedDuration;

use super::context::{AddonContext, Planned, block, wait};

/// How long after a step EKS may still show the version from before it.
pub const CONSISTENCY_WINDOW: SignedDuration = SignedDuration::from_secs(90);

/// The policy's choice for this cluster. `None` when its version map has no entry.
pub fn get_version_choice(cx: &AddonContext) -> Option<VersionChoice> {
    match &cx.desired.version {
        Some(rule) => rule.get_choice(cx.cluster.kubernetes),
        // The tool that made the cluster may still be installing versions of its own.
        None if cx.input.run.trigger.is_creation() => Some(VersionChoice::Compatible),
        None => Some(VersionChoice::Default),
    }
}

fn is_denied(cx: &AddonContext, version: &AddonVersion) -> bool {
    cx.desired.deny.iter().any(|prefix| prefix.covers(version))
}

/// The available versions that the policy allows, lowest first.
pub fn list_allowed_versions(cx: &AddonContext, catalog: &Catalog) -> Vec<AddonVersion> {
    catalog.available.iter().filter(|version| !is_denied(cx, version)).copied().collect()
}

/// Resolves `default` and `latest` once, so that a catalog change does not move a run's target.
pub fn pin_target_version(cx: &mut AddonContext) -> Result<(), Read> {
    let syncs = cx.input.get_policy().is_some()
        && !matches!(cx.desired.action, Action::Skip | Action::Remove);
    let is_unpinned = cx.progress.target.is_none() && cx.get_condition().is_none();
    if let Some(choice) = get_version_choice(cx).filter(|_| syncs && is_unpinned) {
        resolve_target(cx, choice)?;
    }
    Ok(())
}

fn resolve_target(
    cx: &mut AddonContext,
    choice: VersionChoice,
) -> Result<Option<AddonVersion>, Read> {
    let catalog = cx.inventory.get_catalog(&cx.addon)?;
    let allowed = list_allowed_versions(cx, catalog);
    let pinned_target = cx
        .progress
        .target
        .filter(|(earlier_choice, version)| *earlier_choice == choice && allowed.contains(version));
    let version = pinned_target.map(|(_, version)| version).or_else(|| match choice {
        VersionChoice::Exact(version) => Some(version),
        VersionChoice::Latest => allowed.last().copied(),
        // A denied default falls back to an older build, never to one newer than AWS's default.
        VersionChoice::Default | VersionChoice::Compatible => {
            allowed.iter().rfind(|version| Some(**version) <= catalog.default).copied()
        }
    });
    cx.progress.target = version.map(|version| (choice, version));
    Ok(version)
}

/// An add-on's target version, and its condition if it needs no write.
pub struct TargetVersion {
    pub version: AddonVersion,
    pub unchanged_condition: AddonCondition,
}

/// The version to install where there is none.
pub fn select_install_version(cx: &mut AddonContext) -> Planned<AddonVersion> {
    let (_, version) = resolve_desired_version(cx)?;
    check_version_allowed(cx, version)
}

fn resolve_desired_version(cx: &mut AddonContext) -> Planned<(VersionChoice, AddonVersion)> {
    let (addon, kubernetes) = (cx.addon.clone(), cx.cluster.kubernetes);
    let Some(choice) = get_version_choice(cx) else {
        let message = format!(
            "addons.{addon}.version has no entry for {kubernetes}. Add one, or a \"*\" entry."
        );
        return block(Reason::NoVersionForKubernetes, message);
    };
    if let Goal::Rollout { targets, .. } = &cx.input.run.goal
        && let Some(version) = targets.get(&addon)
        && !matches!(choice, VersionChoice::Exact(_))
    {
        let build = cx
            .inventory
            .get_catalog(&addon)?
            .available
            .iter()
            .rfind(|available| matches_version(*version, **available));
        return Ok((choice, *build.unwrap_or(version)));
    }
    match resolve_target(cx, choice)? {
        Some(version) => Ok((choice, version)),
        None if cx.inventory.get_catalog(&addon)?.default.is_none() => {
            let message = format!(
                "EKS names no default version of {addon} for {kubernetes}. Check the add-on's name, or pin a version."
            );
            block(Reason::NoVersionForKubernetes, message)
        }
        None => block(
            Reason::VersionDenied,
            format!(
                "`deny` rules out every candidate version of {addon}. Pin one, or shorten the list."
            ),
        ),
    }
}

/// `version`, if it may be written.
pub fn check_version_allowed(cx: &AddonContext, version: AddonVersion) -> Planned<AddonVersion> {
    let catalog = cx.inventory.get_catalog(&cx.addon)?;
    if !catalog.available.contains(&version) {
        let (kubernetes, available) = (cx.cluster.kubernetes, list(catalog.available.iter().rev()));
        let message = format!(
            "{version} is not offered for Kubernetes {kubernetes}. Pin one of: {available}."
        );
        return block(Reason::VersionNotOffered, message);
    }
    if is_denied(cx, &version) {
        return block(
            Reason::VersionDenied,
            format!("{version} is in `deny`. Pin another version, or shorten the list."),
        );
    }
    if cx.history.reverted.iter().any(|reverted| matches_version(*reverted, version)) {
        let message = format!(
            "{version} was reverted on this cluster. Pin another version, or run `addonkeeper trigger` to try it again."
        );
        return block(Reason::VersionDenied, message);
    }
    Ok(version)
}

/// An image tag with no build matches any build of its release.
pub fn matches_version(running: AddonVersion, available: AddonVersion) -> bool {
    running == available || running == available.release()
}

/// The target version of an installed add-on.
pub fn select_target_version(
    cx: &mut AddonContext,
    installed: AddonVersion,
) -> Planned<TargetVersion> {
    let keep_installed = |reason, message: String| {
        Ok(TargetVersion {
            version: installed,
            unchanged_condition: AddonCondition::new(AddonResult::Unchanged, reason, message),
        })
    };
    let kubernetes = cx.cluster.kubernetes;
    let is_compatible = cx.inventory.get_catalog(&cx.addon)?.is_compatible(installed);
    let (choice, version) = resolve_desired_version(cx)?;
    let pinned = matches!(choice, VersionChoice::Exact(_));
    if matches_version(installed, version) {
        return keep_installed(Reason::UpToDate, format!("Already at {installed}."));
    }
    if pinned {
        check_version_allowed(cx, version)?;
    }
    // After a rollback, a compatible add-on may be one that the user downgraded to prepare it.
    let keeps_compatible = choice == VersionChoice::Compatible
        || (cx.input.run.trigger == Trigger::Rollback && version > installed);
    if is_compatible && keeps_compatible && !is_denied(cx, &installed) {
        return keep_installed(
            Reason::StillCompatible,
            format!("{installed} fits Kubernetes {kubernetes}."),
        );
    }
    if version < installed {
        if !((pinned && cx.desired.is_cluster_level_version)
            || (cx.cluster.rolled_back && !is_compatible))
        {
            return keep_installed(
                Reason::Ahead,
                format!("{installed} is ahead of the target, {version}, and is not downgraded."),
            );
        }
    } else {
        check_not_lowered(cx, installed, choice)?;
    }
    let unchanged_condition = AddonCondition::new(
        AddonResult::Unchanged,
        Reason::UpToDate,
        format!("Already at {version}."),
    );
    Ok(TargetVersion { version: check_version_allowed(cx, version)?, unchanged_condition })
}

/// Raising a version that another tool keeps downgrading would restart the pods indefinitely.
fn check_not_lowered(
    cx: &AddonContext,
    installed: AddonVersion,
    choice: VersionChoice,
) -> Planned<()> {
    let last_applied =
        cx.history.set.as_ref().filter(|set| installed < set.version && set.choice == Some(choice));
    match last_applied {
        None => Ok(()),
        Some(set) if cx.now < set.at + CONSISTENCY_WINDOW && !cx.input.is_preview() => {
            wait(Reason::InProgress, format!("Waiting for {} to show.", set.version))
        }
        Some(set) => {
            block(Reason::VersionLowered, describe_lowered_version(set.version, installed))
        }
    }
}

pub fn describe_lowered_version(set: AddonVersion, now: impl std::fmt::Display) -> String {
    format!(
        "addonkeeper set {set}, and another writer lowered it to {now}. If another tool owns the version, \
         set `action: observe`. Otherwise pin the version that you want."
    )
}

/// The versions to apply, in order, ending at `to`. The VPC CNI moves one minor at a time,
/// through the highest of `intermediate_versions` in each.
pub fn build_upgrade_path(
    cx: &AddonContext,
    from: AddonVersion,
    to: AddonVersion,
    intermediate_versions: &[AddonVersion],
) -> Planned<Vec<AddonVersion>> {
    let mut path = Vec::new();
    if cx.addon == Addon::VpcCni && from.major == to.major {
        for minor in from.minor.min(to.minor) + 1..from.minor.max(to.minor) {
            let Some(candidate) = intermediate_versions
                .iter()
                .rfind(|candidate| candidate.minor_version() == (from.major, minor))
            else {
                let message = format!(
                    "vpc-cni moves one minor at a time, and v{}.{minor} between {from} and {to} is denied \
                     or not offered for Kubernetes {}. Lift the `deny` entry, or cross the gap by hand.",
                    from.major, cx.cluster.kubernetes
                );
                return block(Reason::MissingStep, message);
            };
            path.push(*candidate);
        }
        if to < from {
            path.reverse();
        }
    }
    path.push(to);
    Ok(path)
}
