//! A managed node group moving to another Kubernetes version. Its nodes are not replaced.

use serde_json::{Value, json};

use super::{
    ControlPlane, Step,
    cluster::{Cluster, Update},
    in_use, invalid, not_found,
};
use crate::{ApiError, wire::Request};

pub(super) struct NodeGroupChange {
    update: String,
    group: String,
    version: String,
}

impl Cluster {
    pub(super) fn is_updating_node_group(&self, name: &str) -> bool {
        let mut open = self.record.updates.iter().filter(|update| update.status == "InProgress");
        open.any(|update| update.node_group.as_deref() == Some(name))
    }

    pub(super) fn end_node_group_change(&mut self, change: NodeGroupChange, now: jiff::Timestamp) {
        self.edit(now).end_update(&change.update, "Successful", None);
        self.node_groups.entry(change.group).and_modify(|version| *version = change.version);
    }
}

impl ControlPlane {
    /// Returns the reply of UpdateNodegroupVersion.
    pub(super) fn update_node_group(
        &mut self,
        cluster: &mut Cluster,
        request: &Request,
    ) -> Result<Value, ApiError> {
        let (group, now) = (request.text("nodegroupName"), self.now());
        let Some(current) = cluster.node_groups.get(group) else {
            return Err(not_found(format!("No node group found for name: {group}.")));
        };
        if cluster.is_busy || cluster.is_updating_node_group(group) {
            return Err(in_use(format!("Nodegroup {group} cannot be updated now")));
        }
        let version = request.optional("version").unwrap_or(&cluster.record.version).to_owned();
        if ![current, &cluster.record.version].contains(&&version) {
            return Err(invalid("A node group keeps its version, or takes the cluster's."));
        }
        let update = Update {
            id: self.generate_id(cluster, group),
            addon: None,
            node_group: Some(group.into()),
            kind: "VersionUpdate",
            status: "InProgress",
            parameters: vec![("Version", version.clone())],
            created: now,
            listed_from: now + self.timing.cluster_lag,
            error: None,
        };
        let reply = json!({ "update": update.describe() });
        let change = NodeGroupChange { update: update.id.clone(), group: group.into(), version };
        cluster.edit(now).updates.push(update);
        self.schedule(cluster, self.timing.cluster_upgrade, Step::EndNodeGroupChange(change));
        Ok(reply)
    }
}
