//! Writes to managed add-ons. Each returns the id of the update that EKS started, if it has one.

use addonkeeper_core::{
    addon::Addon,
    intent::{RejectionKind, WriteResponse},
    step::Settings,
    version::AddonVersion,
};
use aws_config::retry::RetryConfig;
use aws_sdk_eks::types::ResolveConflicts;

use crate::{
    error::{AwsErrorKind, Error, Result},
    observe::client::ClusterClient,
};

pub(super) fn classify_error(error: Error) -> WriteResponse {
    let message = error.to_string();
    match error.get_aws_kind() {
        Some(AwsErrorKind::Throttled) => WriteResponse::Throttled,
        Some(AwsErrorKind::NotFound) => WriteResponse::Stale,
        Some(AwsErrorKind::Denied)
            if ["iam:PassRole", "iam:GetRole"].iter().any(|action| message.contains(action)) =>
        {
            WriteResponse::Refused(RejectionKind::PassRole, message)
        }
        Some(AwsErrorKind::Denied) => WriteResponse::Refused(RejectionKind::Iam, message),
        Some(AwsErrorKind::Invalid) => WriteResponse::Refused(RejectionKind::Invalid, message),
        Some(AwsErrorKind::InUse) => WriteResponse::InUse,
        Some(AwsErrorKind::Uncertain) | None => WriteResponse::Unknown,
    }
}

pub(super) async fn create_addon(
    client: &ClusterClient<'_>,
    addon: &Addon,
    version: AddonVersion,
    settings: &Settings,
    overwrite: bool,
    token: &str,
) -> Result<Option<String>> {
    let request = (build_write_client(client)
        .create_addon()
        .cluster_name(client.arn.name())
        .addon_name(addon.as_str()))
    .addon_version(version.to_string())
    .set_service_account_role_arn(settings.role.clone())
    .set_configuration_values(settings.values.clone())
    .resolve_conflicts(if overwrite { ResolveConflicts::Overwrite } else { ResolveConflicts::None })
    .client_request_token(token);
    request.send().await.map(|_| None).map_err(Error::aws("CreateAddon"))
}

/// The role is sent every time, since EKS drops one that is left out. Pod Identity
/// associations never are, since EKS keeps those and an empty list deletes them.
pub(super) async fn update_addon(
    client: &ClusterClient<'_>,
    addon: &Addon,
    version: AddonVersion,
    settings: &Settings,
    overwrite: bool,
    token: &str,
) -> Result<Option<String>> {
    let request = (build_write_client(client)
        .update_addon()
        .cluster_name(client.arn.name())
        .addon_name(addon.as_str()))
    .addon_version(version.to_string())
    .set_service_account_role_arn(settings.role.clone())
    .set_configuration_values(settings.values.clone())
    .resolve_conflicts(if overwrite {
        ResolveConflicts::Overwrite
    } else {
        ResolveConflicts::Preserve
    })
    .client_request_token(token);
    let reply = request.send().await.map_err(Error::aws("UpdateAddon"))?;
    reply
        .update
        .and_then(|update| update.id)
        .map(Some)
        .ok_or_else(|| Error::missing("UpdateAddon", "update id"))
}

pub(super) async fn delete_addon(
    client: &ClusterClient<'_>,
    addon: &Addon,
    preserve: bool,
) -> Result<Option<String>> {
    let request = build_write_client(client)
        .delete_addon()
        .cluster_name(client.arn.name())
        .addon_name(addon.as_str())
        .preserve(preserve);
    request.send().await.map(|_| None).map_err(Error::aws("DeleteAddon"))
}

/// A client without retries. A rejection of a retry would not prove that the first attempt had no
/// effect.
pub(super) fn build_write_client(client: &ClusterClient<'_>) -> aws_sdk_eks::Client {
    aws_sdk_eks::Client::from_conf(
        client.session.eks.config().to_builder().retry_config(RetryConfig::disabled()).build(),
    )
}
