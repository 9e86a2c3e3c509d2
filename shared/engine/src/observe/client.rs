//! Fetches the reads that the planner requests for one cluster.

use std::collections::BTreeSet;

use addonkeeper_core::{
    arn::ClusterArn,
    inventory::{Cluster, Inventory, Read},
};
use futures::future::try_join_all;

use super::{
    addons::{describe_addon, describe_addon_update},
    catalogs::{check_image_exists, load_catalog, load_schema},
    cluster::{ClusterDescription, list_update_ids},
    compute::{count_compute, list_node_groups},
};
use crate::{
    aws::client::Session,
    engine::Engine,
    error::Result,
    kubernetes::{
        client::Kubernetes,
        cni::{list_replaced_nodes, list_unproxied_nodes, read_daemons},
        details::read_details,
        dns::find_other_dns,
        nodes::{count_nodes, find_ready_nodes},
        pods::list_daemon_pods,
        sandbox_failures::list_sandbox_failures,
        workload::read_workload,
    },
};

/// One cluster, and the clients that read and write it.
pub(crate) struct ClusterClient<'a> {
    pub engine: &'a Engine,
    pub arn: &'a ClusterArn,
    pub session: Session,
    pub kubernetes: Kubernetes,
}

/// Inserts the result of one read into the inventory.
type InventoryUpdate = Box<dyn FnOnce(&mut Inventory) + Send>;

impl<'a> ClusterClient<'a> {
    pub fn new(
        engine: &'a Engine,
        arn: &'a ClusterArn,
        session: Session,
        description: &ClusterDescription,
    ) -> Self {
        Self { engine, arn, kubernetes: Kubernetes::new(engine, arn, description), session }
    }

    pub fn create_inventory(&self, cluster: Cluster) -> Inventory {
        Inventory::new(cluster, self.kubernetes.can_grant)
    }

    /// Reads what `decide` names as missing, until it has everything that it needs.
    pub async fn decide<T>(
        &self,
        inventory: &mut Inventory,
        decide: impl Fn(&Inventory) -> Result<T, BTreeSet<Read>>,
    ) -> Result<T> {
        loop {
            let reads = match decide(inventory) {
                Ok(decision) => return Ok(decision),
                Err(reads) => reads,
            };
            Box::pin(self.fetch(inventory, reads)).await?;
        }
    }

    pub async fn fetch(&self, inventory: &mut Inventory, mut reads: BTreeSet<Read>) -> Result<()> {
        // The planner asks for a default add-on's workload next. Fetching both saves a round trip.
        let workloads = reads.iter().filter_map(|read| match read {
            Read::Managed(addon)
                if addon.is_default() && !inventory.workloads.contains_key(addon) =>
            {
                Some(Read::Workload(addon.clone()))
            }
            _ => None,
        });
        reads.extend(workloads.collect::<Vec<_>>());
        let parts =
            try_join_all(reads.into_iter().map(|read| self.fetch_part(read, inventory))).await?;
        parts.into_iter().for_each(|part| part(inventory));
        Ok(())
    }

    async fn fetch_part(&self, read: Read, inventory: &Inventory) -> Result<InventoryUpdate> {
        let cluster = &inventory.cluster;
        let Self { engine, arn, session, kubernetes } = self;
        macro_rules! part {
            ($field:ident[$key:expr] = $fetch:expr) => {{
                let value = $fetch;
                Box::new(move |inventory| _ = inventory.$field.insert($key, value))
            }};
            ($field:ident = $fetch:expr) => {{
                let value = $fetch;
                Box::new(move |inventory| inventory.$field = Some(value))
            }};
        }
        Ok(match read {
            Read::Managed(addon) => {
                part!(managed[addon] = describe_addon(session, arn, &addon).await?)
            }
            Read::Update(addon, id) => {
                part!(
                    updates[(addon, id)] = describe_addon_update(session, arn, &addon, &id).await?
                )
            }
            Read::UpdateIds(addon) => {
                part!(update_ids[addon] = list_update_ids(session, arn, Some(&addon)).await?)
            }
            Read::Catalog(addon) => {
                part!(catalogs[addon] = load_catalog(engine, session, cluster, &addon).await?)
            }
            Read::Schema(addon, version) => {
                part!(
                    schemas[(addon, version)] =
                        load_schema(engine, session, cluster, &addon, version).await?
                )
            }
            Read::Image(image) => {
                part!(images[image] = check_image_exists(session, &image).await?)
            }
            Read::NodeGroups => part!(node_groups = list_node_groups(session, arn).await?),
            Read::Compute => part!(compute = count_compute(session, arn).await?),
            Read::Workload(addon) => {
                part!(workloads[addon] = read_workload(kubernetes, session, &addon).await)
            }
            Read::Pods(addon) => {
                let workload =
                    inventory.workloads.get(&addon).and_then(|seen| seen.as_ref().ok()?.as_ref());
                part!(
                    pods[addon] = match workload {
                        Some(workload) => list_daemon_pods(kubernetes, session, workload).await,
                        None => Ok(Vec::new()),
                    }
                )
            }
            Read::ReadyNodes(nodes) => {
                part!(ready_nodes[nodes] = find_ready_nodes(kubernetes, session, &nodes).await)
            }
            Read::ReplacedNodes(addon) => {
                part!(
                    replaced_nodes[addon] = list_replaced_nodes(kubernetes, session, &addon).await
                )
            }
            Read::SandboxFailures => {
                part!(sandbox_failures = list_sandbox_failures(kubernetes, session).await)
            }
            Read::Details(addon) => {
                part!(details[addon] = read_details(kubernetes, session, &addon).await)
            }
            Read::Daemons => part!(daemons = read_daemons(kubernetes, session).await),
            Read::OtherDns => part!(other_dns = find_other_dns(kubernetes, session).await),
            Read::Unproxied => part!(unproxied = list_unproxied_nodes(kubernetes, session).await),
            Read::Nodes => part!(nodes = count_nodes(kubernetes, session).await),
        })
    }
}
