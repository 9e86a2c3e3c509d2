//! The engine's own reads of one cluster, for a program that checks them against AWS.

use std::sync::Arc;

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    inventory::{Catalog, KubernetesResult, Managed, NodeGroup, Workload},
    version::KubernetesVersion,
};
use aws_config::SdkConfig;

use super::{
    addons::describe_addon,
    catalogs::load_catalog,
    client::ClusterClient,
    cluster::{ClusterDescription, Phase, find_cluster},
    compute::list_node_groups,
};
use crate::{
    engine::Engine,
    error::Result,
    kubernetes::{managers::list_field_managers, workload::read_workload},
};

/// Its Kubernetes token lasts a quarter of an hour, so open a new reader after a wait.
pub struct ClusterReader<'a> {
    client: ClusterClient<'a>,
    description: ClusterDescription,
}

pub async fn open_cluster_reader<'a>(
    engine: &'a Engine,
    arn: &'a ClusterArn,
) -> Result<ClusterReader<'a>> {
    let (session, description) = find_cluster(engine, arn).await?;
    Ok(ClusterReader {
        client: ClusterClient::new(engine, arn, session, &description),
        description,
    })
}

impl ClusterReader<'_> {
    /// For clients in the cluster's region.
    pub fn get_sdk_config(&self) -> &SdkConfig {
        &self.client.session.config
    }

    pub fn get_tag(&self, key: &str) -> Option<&str> {
        self.description.raw.tags()?.get(key).map(String::as_str)
    }

    /// `None` unless the cluster is active.
    pub fn get_version(&self) -> Option<KubernetesVersion> {
        match self.description.phase {
            Phase::Active(version) => Some(version),
            _ => None,
        }
    }

    pub async fn describe_addon(&self, addon: &Addon) -> Result<Option<Managed>> {
        describe_addon(&self.client.session, self.client.arn, addon).await
    }

    pub async fn load_catalog(&self, addon: &Addon, on: KubernetesVersion) -> Result<Arc<Catalog>> {
        let ClusterClient { engine, arn, session, .. } = &self.client;
        load_catalog(engine, session, &self.description.to_cluster(arn, on, false), addon).await
    }

    /// The inner error is a denial.
    pub async fn list_node_groups(&self) -> Result<Result<Vec<NodeGroup>, String>> {
        list_node_groups(&self.client.session, self.client.arn).await
    }

    pub async fn read_workload(&self, addon: &Addon) -> KubernetesResult<Option<Workload>> {
        read_workload(&self.client.kubernetes, &self.client.session, addon).await
    }

    pub async fn list_field_managers(&self, addon: &Addon) -> KubernetesResult<Vec<String>> {
        list_field_managers(&self.client.kubernetes, &self.client.session, addon).await
    }
}
