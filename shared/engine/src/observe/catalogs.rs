//! Available add-on versions, their schemas, and image tags.

use std::sync::Arc;

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    inventory::{Catalog, Cluster},
    version::{AddonVersion, KubernetesVersion},
};
use aws_config::Region;
use aws_sdk_ecr::types::{ImageFailureCode, ImageIdentifier};
use serde_json::Value;

use crate::{
    aws::client::{Session, build_client},
    engine::Engine,
    error::{AwsErrorKind, Error, Result},
};

/// EKS does not say how it answers for an add-on or a version that it does not know.
fn ignore_unknown<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error)
            if matches!(
                error.get_aws_kind(),
                Some(AwsErrorKind::NotFound | AwsErrorKind::Invalid)
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub(super) async fn load_catalog(
    engine: &Engine,
    session: &Session,
    cluster: &Cluster,
    addon: &Addon,
) -> Result<Arc<Catalog>> {
    let key = (cluster.arn.region().to_owned(), cluster.kubernetes, addon.clone());
    let fetch = fetch_catalog(session, addon, cluster.kubernetes);
    engine.catalog_cache.versions.get(key, engine.now(), fetch).await
}

/// `None` when the version takes no configuration.
pub(super) async fn load_schema(
    engine: &Engine,
    session: &Session,
    cluster: &Cluster,
    addon: &Addon,
    version: AddonVersion,
) -> Result<Option<Arc<Value>>> {
    let key = (cluster.arn.region().to_owned(), addon.clone(), version);
    engine.catalog_cache.schemas.get(key, engine.now(), fetch_schema(session, addon, version)).await
}

async fn fetch_catalog(
    session: &Session,
    addon: &Addon,
    kubernetes: KubernetesVersion,
) -> Result<Arc<Catalog>> {
    let kubernetes = kubernetes.to_string();
    let request = session
        .eks
        .describe_addon_versions()
        .addon_name(addon.as_str())
        .kubernetes_version(&kubernetes);
    let listed = request
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .map_err(Error::aws("DescribeAddonVersions"));
    let mut catalog = Catalog::default();
    for info in ignore_unknown(listed)?
        .iter()
        .flatten()
        .filter(|info| info.addon_name() == Some(addon.as_str()))
    {
        for version_info in info.addon_versions() {
            let compatibility = version_info
                .compatibilities()
                .iter()
                .find(|compatibility| compatibility.cluster_version() == Some(&kubernetes));
            // A version is sent back as it is printed, so only one that prints the same is usable.
            let version = version_info.addon_version().and_then(|text| {
                text.parse().ok().filter(|version: &AddonVersion| version.to_string() == text)
            });
            if let (Some(compatibility), Some(version)) = (compatibility, version) {
                catalog.available.insert(version);
                catalog.default =
                    catalog.default.max(compatibility.default_version.then_some(version));
            }
        }
    }
    Ok(Arc::new(catalog))
}

async fn fetch_schema(
    session: &Session,
    addon: &Addon,
    version: AddonVersion,
) -> Result<Option<Arc<Value>>> {
    let request = session
        .eks
        .describe_addon_configuration()
        .addon_name(addon.as_str())
        .addon_version(version.to_string());
    let reply =
        ignore_unknown(request.send().await.map_err(Error::aws("DescribeAddonConfiguration")))?;
    Ok(reply
        .and_then(|reply| serde_json::from_str(&reply.configuration_schema?).ok())
        .filter(Value::is_object)
        .map(Arc::new))
}

/// `None` when the registry cannot be queried. A denial does not mean that the image is missing.
pub(super) async fn check_image_exists(session: &Session, image: &Image) -> Result<Option<bool>> {
    let Some(registry) = image.ecr() else { return Ok(None) };
    let config =
        session.config.to_builder().region(Region::new(registry.region.to_owned())).build();
    let request = (build_client!(aws_sdk_ecr, &config, session.retry_partition)
        .batch_get_image()
        .registry_id(registry.account))
    .repository_name(&image.repository)
    .image_ids(ImageIdentifier::builder().image_tag(&image.tag).build());
    match request.send().await.map_err(Error::aws("BatchGetImage")) {
        Ok(reply) if !reply.images().is_empty() => Ok(Some(true)),
        Ok(reply) => Ok(reply
            .failures()
            .iter()
            .any(|failure| failure.failure_code == Some(ImageFailureCode::ImageNotFound))
            .then_some(false)),
        Err(error) if error.get_aws_kind() == Some(AwsErrorKind::Throttled) => Err(error),
        Err(_) => Ok(None),
    }
}
