//! The caller's identity, and sessions in other accounts and regions.

use addonkeeper_core::arn::{ClusterArn, Scope};
use aws_config::{Region, identity::IdentityCache, retry::RetryConfig};
use aws_credential_types::provider::SharedCredentialsProvider;

use super::client::{Session, build_client};
use crate::{
    engine::Engine,
    error::{Error, Result},
};

/// `purpose` ends the role session's name, where the account's own CloudTrail shows it.
pub(crate) async fn open_session(engine: &Engine, scope: &Scope, purpose: &str) -> Result<Session> {
    let mut config = engine.aws.config.to_builder().region(Region::new(scope.region().to_owned()));
    if let Some(settings) = engine.get_function_settings() {
        if scope.account() != settings.hub_account {
            let credentials = engine
                .aws
                .assume_role(
                    settings.get_role_arn(scope.account()),
                    format!("addonkeeper-{purpose}"),
                )
                .await?;
            config = config
                .credentials_provider(SharedCredentialsProvider::new(credentials))
                .identity_cache(IdentityCache::no_cache());
        }
        // One quick retry preserves the reconcile's other reads. After that it requeues, since a
        // function is billed while it backs off.
        let retries =
            engine.aws.config.retry_config().cloned().unwrap_or_else(RetryConfig::standard);
        config = config.retry_config(retries.with_max_attempts(2));
    }
    let config = config.build();
    Ok(Session {
        eks: build_client!(aws_sdk_eks, &config, engine.aws.retry_partition),
        retry_partition: engine.aws.retry_partition.clone(),
        config,
        connector: engine.aws.connector.clone(),
    })
}

/// The caller's ARN.
pub async fn get_caller_arn(engine: &Engine) -> Result<String> {
    let reply = engine.aws.build_sts_client().get_caller_identity().send().await;
    reply
        .map_err(Error::aws("GetCallerIdentity"))?
        .arn
        .ok_or_else(|| Error::missing("GetCallerIdentity", "ARN"))
}

pub(crate) fn get_region(engine: &Engine) -> Result<&str> {
    let missing = || Error::Input("no AWS region is set: pass --region or set AWS_REGION".into());
    engine.aws.config.region().map(Region::as_ref).ok_or_else(missing)
}

/// The partition, account and region of the caller.
async fn get_caller_scope(engine: &Engine) -> Result<(String, Scope)> {
    let region = get_region(engine)?;
    match get_caller_arn(engine).await?.split(':').collect::<Vec<_>>()[..] {
        [_, partition, _, _, account, ..] => Ok((partition.into(), Scope::new(account, region)?)),
        _ => Err(Error::missing("GetCallerIdentity", "ARN")),
    }
}

/// An ARN as it is, or a name as a cluster of the caller's account and region.
pub async fn resolve_cluster_arn(engine: &Engine, text: &str) -> Result<ClusterArn> {
    let text = text.trim();
    if !addonkeeper_core::arn::is_cluster_name(text) {
        return Ok(text.parse()?);
    }
    let (partition, scope) = get_caller_scope(engine).await?;
    Ok(ClusterArn::new(&partition, scope, text)?)
}

/// Every cluster of the caller's account and region.
pub async fn list_caller_clusters(engine: &Engine) -> Result<Vec<ClusterArn>> {
    let (partition, scope) = get_caller_scope(engine).await?;
    let pages = open_session(engine, &scope, "list")
        .await?
        .eks
        .list_clusters()
        .into_paginator()
        .items()
        .send();
    let mut names = pages.try_collect().await.map_err(Error::aws("ListClusters"))?;
    names.sort();
    Ok(names
        .iter()
        .map(|name| ClusterArn::new(&partition, scope.clone(), name))
        .collect::<Result<_, _>>()?)
}
