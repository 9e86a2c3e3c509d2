//! The stack's own access entry on a cluster, in `grant` mode.

use addonkeeper_core::step::Grant;
use aws_sdk_eks::types::{AccessScope, AccessScopeType};

use super::eks::build_write_client;
use crate::{
    error::{Error, Result, ignore_not_found},
    kubernetes::client::NAMESPACE,
    observe::client::ClusterClient,
};

/// Idempotent. Returns whether it created the access entry.
pub(crate) async fn apply_grant(
    client: &ClusterClient<'_>,
    grant: Grant,
    has_entry: bool,
) -> Result<bool> {
    let (eks, cluster) = (build_write_client(client), client.arn.name());
    let role = client.engine.require_stack()?.settings.get_role_arn(client.arn.account());
    let policy = |name: &str| {
        format!(
            "arn:{}:eks::aws:cluster-access-policy/AmazonEKS{name}Policy",
            client.arn.partition()
        )
    };
    let associate = |name: &str, scope: AccessScope| {
        eks.associate_access_policy()
            .cluster_name(cluster)
            .principal_arn(&role)
            .policy_arn(policy(name))
            .access_scope(scope)
            .send()
    };
    if grant == Grant::RevokeEdit {
        let request = eks
            .disassociate_access_policy()
            .cluster_name(cluster)
            .principal_arn(&role)
            .policy_arn(policy("Edit"));
        return ignore_not_found(
            request.send().await.map_err(Error::aws("DisassociateAccessPolicy")),
        )
        .map(|_| false);
    }
    let mut is_created = false;
    if grant == Grant::View || !has_entry {
        match eks
            .create_access_entry()
            .cluster_name(cluster)
            .principal_arn(&role)
            .r#type("STANDARD")
            .client_request_token(client.engine.random.generate_request_token())
            .send()
            .await
        {
            Err(error)
                if !error
                    .as_service_error()
                    .is_some_and(|error| error.is_resource_in_use_exception()) =>
            {
                return Err(Error::aws("CreateAccessEntry")(error));
            }
            created => is_created = created.is_ok(),
        }
        let cluster_scope = AccessScope::builder().r#type(AccessScopeType::Cluster).build();
        associate("View", cluster_scope).await.map_err(Error::aws("AssociateAccessPolicy"))?;
    }
    if grant == Grant::Edit {
        let namespace_scope =
            AccessScope::builder().r#type(AccessScopeType::Namespace).namespaces(NAMESPACE).build();
        associate("Edit", namespace_scope).await.map_err(Error::aws("AssociateAccessPolicy"))?;
    }
    Ok(is_created)
}
