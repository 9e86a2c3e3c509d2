//! Syncing an add-on that EKS manages.

use addonkeeper_core::{
    addon::Addon,
    inventory::{AddonStatus, Managed, Workload},
    reason::Reason,
    run::Trigger,
    step::{Purpose, Settings, Step, Write},
    version::AddonVersion,
};

use crate::addon::{
    cni_checks,
    context::{AddonContext, AddonPlan, Planned, block, wait},
    defaults, preconditions, target,
};

/// Drift is corrected this often in a row before it is attributed to another tool.
const MAX_REPEATS: u32 = 2;

pub fn get_installed_version(managed: &Managed) -> Planned<AddonVersion> {
    managed.version.parse().or_else(|error| {
        block(
            Reason::UnrecognisedWorkload,
            format!("{error}, so it cannot be compared with others."),
        )
    })
}

pub fn plan_managed_sync(
    cx: &mut AddonContext,
    managed: &Managed,
    workload: Option<&Workload>,
) -> Planned<AddonPlan> {
    if managed.status == AddonStatus::CreateFailed {
        let message = "Someone's attempt to create the add-on failed. Delete it with `aws eks delete-addon --preserve`, which keeps the workload.";
        return block(Reason::Refused, message);
    }
    let installed = get_installed_version(managed)?;
    let target_version = target::select_target_version(cx, installed)?;
    let settings = merge_policy_settings(cx, &managed.settings)?;
    // After a conflict EKS may show the version that it failed to apply.
    let runs_other_version = workload
        .and_then(|workload| defaults::get_main_image(&cx.addon, workload)?.version())
        .is_some_and(|running| running.release() != installed.release());
    let conflicted = managed.has_issue("ConfigurationConflict");
    let undelivered =
        managed.status == AddonStatus::UpdateFailed && (runs_other_version || conflicted);
    if target_version.version == installed && settings == managed.settings && !undelivered {
        return Err(target_version.unchanged_condition.into());
    }
    if target_version.version == installed && !undelivered {
        check_not_undone(cx, &settings)?;
    }
    let is_requested = cx.input.run.trigger == Trigger::Manual;
    if !is_requested
        && !cx.has_failed_settings()
        && cx.history.failed_settings == Some(settings.fingerprint())
    {
        let message = "The policy's settings caused a regression, and were reverted. Correct them, or run `addonkeeper trigger` to send them again.";
        return block(Reason::SettingsReverted, message);
    }
    let mut steps =
        plan_upgrade_path(cx, installed, target_version.version, &managed.settings, &settings)?;
    if undelivered && target_version.version != installed && cx.addon == Addon::VpcCni {
        steps.splice(
            ..0,
            plan_upgrade_path(cx, installed, installed, &managed.settings, &settings)?,
        );
    }
    if managed.pod_identities > 0 {
        preconditions::check_pod_identity_agent(cx)?;
    }
    preconditions::check_before_change(cx, installed, target_version.version, Some(&settings))?;
    match (&cx.addon, workload) {
        (Addon::CoreDns, _) if !cx.overwrites_conflicts() => {
            preconditions::check_preserved_corefile(cx, &managed.settings, target_version.version)?
        }
        (Addon::VpcCni, Some(workload))
            if !cx.overwrites_conflicts() && installed < target_version.version =>
        {
            cni_checks::check_preserved_edits(workload, installed, target_version.version)?
        }
        _ => {}
    }
    preconditions::wait_for_schedulable_nodes(cx, workload, Some(managed))?;
    check_not_busy(cx, managed)?;
    Ok(steps.into())
}

pub fn check_not_busy(cx: &AddonContext, managed: &Managed) -> Planned<()> {
    let is_busy = matches!(
        managed.status,
        AddonStatus::Creating
            | AddonStatus::Updating
            | AddonStatus::Deleting
            | AddonStatus::Unknown
    );
    if is_busy && !cx.input.is_preview() {
        return wait(Reason::AddonBusy, format!("Someone else is changing {}.", cx.addon));
    }
    Ok(())
}

fn check_not_undone(cx: &AddonContext, settings: &Settings) -> Planned<()> {
    let Some(set) = cx.history.set.as_ref().filter(|set| set.settings == settings.fingerprint())
    else {
        return Ok(());
    };
    if cx.now < set.at + target::CONSISTENCY_WINDOW && !cx.input.is_preview() {
        return wait(Reason::InProgress, "Waiting for the new settings to show.");
    }
    let is_requested = cx.input.run.trigger == Trigger::Manual && cx.progress.done.is_empty();
    if set.repeats >= MAX_REPEATS && !is_requested {
        return block(
            Reason::VersionLowered,
            "Someone keeps undoing the settings. If another tool owns them, set `action: observe`.",
        );
    }
    Ok(())
}

/// `live`, with the policy's role and configuration merged into it. Text that needs no change is
/// kept byte for byte, so that a tool that compares it sees no drift.
pub fn merge_policy_settings(cx: &AddonContext, live: &Settings) -> Planned<Settings> {
    let Some(current) = live.configuration() else {
        return block(
            Reason::InvalidConfiguration,
            "The add-on's live configuration is neither a JSON nor a YAML map. Fix it by hand.",
        );
    };
    let merged = current.merge_with(&cx.desired.configuration);
    Ok(Settings {
        role: cx.desired.service_account_role_arn.clone().or_else(|| live.role.clone()),
        values: if merged == current { live.values.clone() } else { Some(merged.to_text()) },
    })
}

/// The updates from one version to another, each checked before the first is made.
pub fn plan_upgrade_path(
    cx: &mut AddonContext,
    from: AddonVersion,
    to: AddonVersion,
    live: &Settings,
    settings: &Settings,
) -> Planned<Vec<Step>> {
    let intermediate_versions =
        target::list_allowed_versions(cx, cx.inventory.get_catalog(&cx.addon)?);
    let path = target::build_upgrade_path(cx, from, to, &intermediate_versions)?;
    for version in &path {
        target::check_version_allowed(cx, *version)?;
        preconditions::check_schema(cx, *version, settings)?;
    }
    Ok(build_update_steps(Purpose::Sync, from, &path, live, settings, cx.overwrites_conflicts()))
}

pub fn build_update_steps(
    purpose: Purpose,
    from: AddonVersion,
    path: &[AddonVersion],
    live: &Settings,
    settings: &Settings,
    overwrite: bool,
) -> Vec<Step> {
    let (mut from, mut previous) = (from, live);
    let step = |version: &AddonVersion| {
        let write = Write::Update {
            version: *version,
            settings: settings.clone(),
            previous: previous.clone(),
            overwrite,
        };
        let step = Step { purpose, from: Some(from), write };
        (from, previous) = (*version, settings);
        step
    };
    path.iter().map(step).collect()
}
