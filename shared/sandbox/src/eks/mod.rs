//! Amazon EKS, in any number of accounts and regions.

mod access;
mod addon_calls;
mod addon_operation;
mod api;
mod catalog;
mod cluster;
mod lifecycle;
mod node_groups;
mod notifications;
mod schemas;
mod spec;

use std::{collections::BTreeMap, sync::Arc};

pub(crate) use access::AccessEntries;
pub use access::UnsetConditionKeys;
pub(crate) use api::route;
pub use catalog::{Catalog, CatalogChange};
pub(crate) use cluster::MAX_STALENESS;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
pub use spec::*;

use self::{addon_operation::AddonOperation, cluster::Cluster, lifecycle::VersionChange};
use crate::{
    ApiError, Error,
    arn::AccountRegion,
    clock::seconds,
    cloud::Cloud,
    kube::{self, Kubernetes},
    timer_queue::TimerQueue,
};

pub(crate) struct Eks {
    pub catalog: Catalog,
    pub addon_faults: Vec<AddonFault>,
    /// Substrings of the image names that are missing from the registry.
    pub missing_images: Vec<String>,
    /// By ARN, so that the clusters of one account and region are a range.
    clusters: BTreeMap<String, Cluster>,
    /// The spec of every registered cluster, whether or not it currently exists.
    specs: BTreeMap<String, (AccountRegion, Arc<ClusterSpec>)>,
    plane: ControlPlane,
}

/// The state that an operation uses besides its cluster.
struct ControlPlane {
    cloud: Arc<Cloud>,
    kubernetes: Kubernetes,
    timing: Timing,
    task_queue: TimerQueue<Task>,
}

struct Task {
    cluster: String,
    cluster_id: String,
    step: Step,
}

enum Step {
    EndCreation { fails: bool },
    ShowUpdating,
    EndVersionChange(VersionChange),
    ShowVersion(String),
    EndNodeGroupChange(node_groups::NodeGroupChange),
    EndDeletion,
    ApplyAddon(AddonOperation),
    CheckAddon(AddonOperation),
    DeleteAddon { work: AddonOperation, preserve: bool },
    CheckHealth,
}

impl Eks {
    pub fn new(
        cloud: Arc<Cloud>,
        kubernetes: Kubernetes,
        catalog: Catalog,
        timing: Timing,
    ) -> Self {
        Self {
            catalog,
            addon_faults: Vec::new(),
            missing_images: Vec::new(),
            clusters: BTreeMap::new(),
            specs: BTreeMap::new(),
            plane: ControlPlane { cloud, kubernetes, timing, task_queue: TimerQueue::default() },
        }
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.plane.task_queue.next_due()
    }

    pub async fn settle_kubernetes(&self) -> Result<(), Error> {
        Ok(self.plane.kubernetes.settle().await?)
    }

    /// Runs every task that is due.
    pub async fn run_due_tasks(&mut self) -> Result<(), Error> {
        while let Some((_, task)) = self.plane.task_queue.take_due(self.plane.now()) {
            let found = self.clusters.get_mut(&task.cluster);
            let Some(cluster) = found.filter(|cluster| cluster.id == task.cluster_id) else {
                continue;
            };
            let (now, plane) = (self.plane.now(), &mut self.plane);
            match task.step {
                Step::EndDeletion => self.end_deletion(&task.cluster),
                _ if cluster.record.status == "DELETING" => {}
                Step::EndCreation { fails } => {
                    plane.end_creation(cluster, &self.catalog, fails).await?
                }
                Step::ShowUpdating if cluster.is_busy => cluster.edit(now).status = "UPDATING",
                Step::ShowUpdating => {}
                Step::EndVersionChange(change) => plane.end_version_change(cluster, change),
                Step::ShowVersion(version) => {
                    cluster.edit(now).version = version;
                    cluster.is_busy = false;
                }
                Step::EndNodeGroupChange(change) => cluster.end_node_group_change(change, now),
                Step::ApplyAddon(work) => plane.apply_addon(cluster, work).await?,
                Step::CheckAddon(work) => plane.check_addon(cluster, work).await?,
                Step::DeleteAddon { work, preserve } => {
                    plane.end_addon(cluster, work, preserve).await?
                }
                Step::CheckHealth => plane.check_all_health(cluster).await?,
            }
        }
        Ok(())
    }

    pub fn kubernetes(&self, arn: &str) -> Option<Arc<kube::Cluster>> {
        self.clusters.get(arn)?.kubernetes.clone()
    }

    /// Applies `change` to a cluster, and schedules add-on health checks.
    pub async fn change_kubernetes(
        &mut self,
        arn: &str,
        change: &kube::Change,
    ) -> Result<(), Error> {
        let cluster = self.clusters.get(arn).ok_or_else(|| cluster_not_found(arn))?;
        cluster.kubernetes.as_ref().ok_or_else(|| cluster_not_found(arn))?.change(change).await?;
        for delay in [15, 60] {
            self.plane.schedule(cluster, seconds(delay), Step::CheckHealth);
        }
        Ok(())
    }

    pub async fn addons(&mut self, arn: &str) -> Result<BTreeMap<String, Value>, Error> {
        let Some(cluster) = self.clusters.get_mut(arn) else { return Ok(BTreeMap::new()) };
        self.plane.check_all_health(cluster).await?;
        let addons = cluster.record.addons.iter();
        Ok(addons
            .map(|(name, addon)| (name.clone(), addon.describe(&cluster.name, name)))
            .collect())
    }

    pub fn set_node_groups(
        &mut self,
        arn: &str,
        groups: BTreeMap<String, String>,
    ) -> Result<(), Error> {
        self.clusters.get_mut(arn).ok_or_else(|| cluster_not_found(arn))?.node_groups = groups;
        Ok(())
    }

    /// The names of the clusters in `location` that sort after `after`.
    pub fn list_cluster_names<'a>(
        &'a self,
        location: &AccountRegion,
        after: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        use std::ops::Bound::{Excluded, Unbounded};
        let (prefix, now) = (location.cluster_arn(""), self.plane.now());
        let later = self.clusters.range((Excluded(location.cluster_arn(after)), Unbounded));
        let here =
            later.take_while(move |(arn, _)| arn.starts_with(&prefix)).map(|(_, cluster)| cluster);
        here.filter(move |cluster| cluster.visible_from <= now).map(|cluster| cluster.name.as_str())
    }
}

impl ControlPlane {
    fn now(&self) -> Timestamp {
        self.cloud.clock.now()
    }

    fn schedule(&mut self, cluster: &Cluster, delay: SignedDuration, step: Step) {
        let task = Task { cluster: cluster.arn.clone(), cluster_id: cluster.id.clone(), step };
        self.task_queue.add(self.now() + delay, task);
        self.cloud.changed.notify_waiters();
    }

    /// An id that depends only on the seed and on this cluster's own history.
    fn generate_id(&self, cluster: &Cluster, subject: &str) -> String {
        let history = (&cluster.id, cluster.record.updates.len(), self.now(), subject);
        crate::rng::derive_uuid(self.cloud.seed, history)
    }
}

/// The minor of `1.33` or of `v1.33.10-eksbuild.18`.
fn parse_minor_version(version: &str) -> Option<i64> {
    version.split('.').nth(1)?.parse().ok()
}

fn cluster_not_found(name: &str) -> ApiError {
    not_found(format!("No cluster found for name: {}.", crate::arn::get_last_segment(name)))
}

fn not_found(message: impl Into<String>) -> ApiError {
    ApiError::new(404, "ResourceNotFoundException", message)
}

fn in_use(message: impl Into<String>) -> ApiError {
    ApiError::new(409, "ResourceInUseException", message)
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::new(400, "InvalidParameterException", message)
}
