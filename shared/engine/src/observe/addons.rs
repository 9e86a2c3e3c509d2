//! Managed add-ons and their updates.

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    inventory::{AddonStatus, AddonUpdate, Issue, Managed, UpdateStatus},
    step::Settings,
};
use aws_sdk_eks::types as eks;

use super::cluster::{describe_update, get_update_parameter};
use crate::{
    aws::client::{Session, to_timestamp},
    error::{Error, Result, ignore_not_found},
};

fn build_issue(code: Option<&str>, message: Option<&str>) -> Issue {
    Issue {
        code: code.unwrap_or("Unknown").into(),
        message: message.unwrap_or("no message").into(),
    }
}

/// `None` only when EKS says that there is no such add-on.
pub(crate) async fn describe_addon(
    session: &Session,
    arn: &ClusterArn,
    addon: &Addon,
) -> Result<Option<Managed>> {
    let request = session.eks.describe_addon().cluster_name(arn.name()).addon_name(addon.as_str());
    let Some(reply) = ignore_not_found(request.send().await.map_err(Error::aws("DescribeAddon")))?
    else {
        return Ok(None);
    };
    let raw = reply.addon.ok_or_else(|| Error::missing("DescribeAddon", "addon"))?;
    let status = match raw.status() {
        Some(eks::AddonStatus::Active) => AddonStatus::Active,
        Some(eks::AddonStatus::Degraded) => AddonStatus::Degraded,
        Some(eks::AddonStatus::Creating) => AddonStatus::Creating,
        Some(eks::AddonStatus::CreateFailed) => AddonStatus::CreateFailed,
        Some(eks::AddonStatus::Updating) => AddonStatus::Updating,
        Some(eks::AddonStatus::UpdateFailed) => AddonStatus::UpdateFailed,
        Some(eks::AddonStatus::Deleting) => AddonStatus::Deleting,
        Some(eks::AddonStatus::DeleteFailed) => AddonStatus::DeleteFailed,
        _ => AddonStatus::Unknown,
    };
    // Sent back as an empty string, a role is an error.
    let non_blank =
        |text: Option<&str>| text.filter(|text| !text.trim().is_empty()).map(str::to_owned);
    let issues = raw.health().map_or(&[][..], |health| health.issues());
    Ok(Some(Managed {
        version: non_blank(raw.addon_version())
            .ok_or_else(|| Error::missing("DescribeAddon", "addonVersion"))?,
        status,
        settings: Settings {
            role: non_blank(raw.service_account_role_arn()),
            values: non_blank(raw.configuration_values()),
        },
        pod_identities: raw.pod_identity_associations().len(),
        other_namespace: raw
            .namespace_config()
            .and_then(|config| config.namespace())
            .is_some_and(|name| name != "kube-system"),
        issues: issues
            .iter()
            .map(|found| build_issue(found.code().map(|code| code.as_str()), found.message()))
            .collect(),
    }))
}

pub(crate) async fn describe_addon_update(
    session: &Session,
    arn: &ClusterArn,
    addon: &Addon,
    id: &str,
) -> Result<Option<AddonUpdate>> {
    Ok(describe_update(session, arn, Some(addon), id).await?.map(|update| AddonUpdate {
        status: match update.status() {
            Some(eks::UpdateStatus::Successful) => UpdateStatus::Successful,
            Some(eks::UpdateStatus::Failed | eks::UpdateStatus::Cancelled) => UpdateStatus::Failed,
            _ => UpdateStatus::InProgress,
        },
        created_at: update.created_at().and_then(to_timestamp),
        version: get_update_parameter(&update, "AddonVersion")
            .and_then(|version| version.parse().ok()),
        values: get_update_parameter(&update, "ConfigurationValues").map(Into::into),
        errors: update
            .errors()
            .iter()
            .map(|error| {
                build_issue(error.error_code().map(|code| code.as_str()), error.error_message())
            })
            .collect(),
    }))
}
