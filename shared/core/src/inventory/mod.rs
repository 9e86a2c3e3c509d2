//! What was observed of one cluster.
//!
//! An inventory starts nearly empty. The planner names what it lacks as a [`Read`], the engine
//! fetches that and plans again, so nothing is fetched that no decision depends on.

mod eks;
mod kubernetes;
mod node_set;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use eks::*;
pub use kubernetes::*;
pub use node_set::NodeSet;

use crate::{addon::Addon, image::Image, version::AddonVersion};

#[derive(Debug, Clone)]
pub struct Inventory {
    pub cluster: Cluster,
    /// Whether the observer may create an access entry for itself on this cluster.
    pub can_grant: bool,
    /// `None` only where EKS said that there is no such add-on.
    pub managed: BTreeMap<Addon, Option<Managed>>,
    pub catalogs: BTreeMap<Addon, Arc<Catalog>>,
    /// `None` where the version takes no configuration.
    pub schemas: BTreeMap<(Addon, AddonVersion), Option<Arc<serde_json::Value>>>,
    pub updates: BTreeMap<(Addon, String), Option<AddonUpdate>>,
    pub update_ids: BTreeMap<Addon, Vec<String>>,
    /// `None` where the registry could not be queried.
    pub images: BTreeMap<Image, Option<bool>>,
    pub node_groups: Option<Result<Vec<NodeGroup>, String>>,
    pub compute: Option<Result<Compute, String>>,
    pub workloads: BTreeMap<Addon, KubernetesResult<Option<Workload>>>,
    /// Every pod of a DaemonSet.
    pub pods: BTreeMap<Addon, KubernetesResult<Vec<DaemonPod>>>,
    /// For each set of nodes, the names of a few that are still in the cluster and ready.
    pub ready_nodes: BTreeMap<NodeSet, KubernetesResult<Vec<String>>>,
    /// The nodes on which another CNI's ready pod replaces an add-on.
    pub replaced_nodes: BTreeMap<Addon, KubernetesResult<NodeSet>>,
    pub sandbox_failures: Option<KubernetesResult<Vec<SandboxFailure>>>,
    pub details: BTreeMap<Addon, KubernetesResult<WorkloadDetails>>,
    pub daemons: Option<KubernetesResult<Daemons>>,
    pub nodes: Option<KubernetesResult<Nodes>>,
    pub other_dns: Option<KubernetesResult<OtherDns>>,
    /// Some nodes that run kube-proxy, and no ready replacement that has loaded its settings.
    pub unproxied: Option<KubernetesResult<Vec<String>>>,
}

/// One missing part of an inventory.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    Managed(Addon),
    Catalog(Addon),
    Schema(Addon, AddonVersion),
    Update(Addon, String),
    UpdateIds(Addon),
    Image(Image),
    NodeGroups,
    Compute,
    Workload(Addon),
    Pods(Addon),
    ReadyNodes(NodeSet),
    ReplacedNodes(Addon),
    SandboxFailures,
    Details(Addon),
    Daemons,
    Nodes,
    OtherDns,
    Unproxied,
}

impl Inventory {
    pub fn new(cluster: Cluster, can_grant: bool) -> Self {
        Self {
            cluster,
            can_grant,
            managed: BTreeMap::new(),
            catalogs: BTreeMap::new(),
            schemas: BTreeMap::new(),
            updates: BTreeMap::new(),
            update_ids: BTreeMap::new(),
            images: BTreeMap::new(),
            node_groups: None,
            compute: None,
            workloads: BTreeMap::new(),
            pods: BTreeMap::new(),
            ready_nodes: BTreeMap::new(),
            replaced_nodes: BTreeMap::new(),
            sandbox_failures: None,
            details: BTreeMap::new(),
            daemons: None,
            nodes: None,
            other_dns: None,
            unproxied: None,
        }
    }

    pub fn get_managed(&self, addon: &Addon) -> Result<Option<&Managed>, Read> {
        self.managed.get(addon).map(Option::as_ref).ok_or_else(|| Read::Managed(addon.clone()))
    }

    /// Names those of `addons` that have not been read from EKS.
    pub fn require_managed<'a>(
        &self,
        addons: impl Iterator<Item = &'a Addon>,
    ) -> Result<(), BTreeSet<Read>> {
        let reads: BTreeSet<_> = addons.filter_map(|addon| self.get_managed(addon).err()).collect();
        if reads.is_empty() { Ok(()) } else { Err(reads) }
    }

    pub fn get_catalog(&self, addon: &Addon) -> Result<&Catalog, Read> {
        self.catalogs.get(addon).map(Arc::as_ref).ok_or_else(|| Read::Catalog(addon.clone()))
    }

    pub fn get_schema(
        &self,
        addon: &Addon,
        version: AddonVersion,
    ) -> Result<Option<&serde_json::Value>, Read> {
        let schema = self.schemas.get(&(addon.clone(), version));
        schema.map(Option::as_deref).ok_or_else(|| Read::Schema(addon.clone(), version))
    }

    pub fn get_update(&self, addon: &Addon, id: &str) -> Result<Option<&AddonUpdate>, Read> {
        let update = self.updates.get(&(addon.clone(), id.into()));
        update.map(Option::as_ref).ok_or_else(|| Read::Update(addon.clone(), id.into()))
    }

    pub fn get_update_ids(&self, addon: &Addon) -> Result<&Vec<String>, Read> {
        self.update_ids.get(addon).ok_or_else(|| Read::UpdateIds(addon.clone()))
    }

    pub fn image_exists(&self, image: &Image) -> Result<Option<bool>, Read> {
        match image.ecr() {
            Some(_) => self.images.get(image).copied().ok_or_else(|| Read::Image(image.clone())),
            None => Ok(None),
        }
    }

    pub fn get_node_groups(&self) -> Result<&Result<Vec<NodeGroup>, String>, Read> {
        self.node_groups.as_ref().ok_or(Read::NodeGroups)
    }

    pub fn get_compute(&self) -> Result<&Result<Compute, String>, Read> {
        self.compute.as_ref().ok_or(Read::Compute)
    }

    pub fn get_workload(&self, addon: &Addon) -> Result<&KubernetesResult<Option<Workload>>, Read> {
        self.workloads.get(addon).ok_or_else(|| Read::Workload(addon.clone()))
    }

    pub fn get_pods(&self, addon: &Addon) -> Result<&KubernetesResult<Vec<DaemonPod>>, Read> {
        self.pods.get(addon).ok_or_else(|| Read::Pods(addon.clone()))
    }

    pub fn get_ready_nodes(&self, among: NodeSet) -> Result<&KubernetesResult<Vec<String>>, Read> {
        self.ready_nodes.get(&among).ok_or(Read::ReadyNodes(among))
    }

    pub fn get_replaced_nodes(&self, addon: &Addon) -> Result<&KubernetesResult<NodeSet>, Read> {
        self.replaced_nodes.get(addon).ok_or_else(|| Read::ReplacedNodes(addon.clone()))
    }

    pub fn get_sandbox_failures(&self) -> Result<&KubernetesResult<Vec<SandboxFailure>>, Read> {
        self.sandbox_failures.as_ref().ok_or(Read::SandboxFailures)
    }

    pub fn get_details(&self, addon: &Addon) -> Result<&KubernetesResult<WorkloadDetails>, Read> {
        self.details.get(addon).ok_or_else(|| Read::Details(addon.clone()))
    }

    pub fn get_daemons(&self) -> Result<&KubernetesResult<Daemons>, Read> {
        self.daemons.as_ref().ok_or(Read::Daemons)
    }

    pub fn get_other_dns(&self) -> Result<&KubernetesResult<OtherDns>, Read> {
        self.other_dns.as_ref().ok_or(Read::OtherDns)
    }

    pub fn get_unproxied_nodes(&self) -> Result<&KubernetesResult<Vec<String>>, Read> {
        self.unproxied.as_ref().ok_or(Read::Unproxied)
    }

    pub fn get_nodes(&self) -> Result<&KubernetesResult<Nodes>, Read> {
        self.nodes.as_ref().ok_or(Read::Nodes)
    }
}
