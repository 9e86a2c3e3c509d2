//! Clusters being created, changing version and being deleted.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{
    Actor, Catalog, ClusterSpec, ControlPlane, Creation, Defaults, Eks, Step, Upgrade,
    UpgradeEnding,
    cluster::{Addon, Cluster, Issue, Record, Settings, Update},
    cluster_not_found, in_use, invalid, parse_minor_version,
};
use crate::{ApiError, Error, arn::AccountRegion, kube, rng};

const DEFAULT_ADDONS: [&str; 3] = ["vpc-cni", "coredns", "kube-proxy"];
const MAX_COUNT: usize = 100_000;
const CLUSTER_AGE: SignedDuration = SignedDuration::from_hours(400 * 24);

pub(super) struct VersionChange {
    update: String,
    kind: &'static str,
    upgrade: Upgrade,
}

impl Eks {
    /// Registers `spec`, and returns the ARNs of the clusters that it defines.
    pub async fn add(&mut self, spec: &ClusterSpec) -> Result<Vec<String>, Error> {
        let is_name = spec.name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && spec.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_name || parse_minor_version(&spec.version).is_none() {
            let cause =
                "needs a `name` of letters, digits, - and _, and a `version` such as \"1.33\"";
            return Err(Error::Cluster(spec.name.clone(), cause.into()));
        }
        if spec.count.is_some_and(|count| !(1..=MAX_COUNT).contains(&count)) {
            return Err(Error::Cluster(
                spec.name.clone(),
                format!("needs a `count` from 1 to {MAX_COUNT}"),
            ));
        }
        let (hub, spec) = (self.plane.cloud.stack.location.clone(), Arc::new(spec.clone()));
        let mut accounts = spec.accounts.iter().cycle();
        let mut arns = Vec::new();
        for number in 1..=spec.count.unwrap_or(1) {
            let account = accounts.next().unwrap_or(&hub.account);
            let location = AccountRegion::new(account, spec.region.as_ref().unwrap_or(&hub.region));
            let arn = match spec.count {
                Some(_) => location.cluster_arn(&format!("{}-{number}", spec.name)),
                None => location.cluster_arn(&spec.name),
            };
            if self.specs.insert(arn.clone(), (location, spec.clone())).is_some() {
                return Err(Error::Cluster(arn, "is described twice".into()));
            }
            if spec.exists {
                let mut cluster = self.new_cluster(&arn, self.plane.now() - CLUSTER_AGE)?;
                self.plane.activate(&mut cluster, &self.catalog).await?;
                cluster.history.clear();
                self.clusters.insert(arn.clone(), cluster);
            }
            arns.push(arn);
        }
        Ok(arns)
    }

    fn new_cluster(&self, arn: &str, created: Timestamp) -> Result<Cluster, ApiError> {
        let (location, spec) =
            self.specs.get(arn).cloned().ok_or_else(|| cluster_not_found(arn))?;
        Ok(Cluster {
            arn: arn.into(),
            name: crate::arn::get_last_segment(arn).into(),
            id: rng::derive_uuid(self.plane.cloud.seed, (arn, created)),
            record: Record {
                status: "CREATING",
                version: spec.version.clone(),
                ..Record::default()
            },
            visible_from: created + self.plane.timing.cluster_lag,
            created,
            location,
            spec,
            kubernetes: None,
            node_groups: BTreeMap::new(),
            is_busy: true,
            tokens: Default::default(),
            history: Vec::new(),
        })
    }

    pub fn create(&mut self, arn: &str, creation: &Creation) -> Result<(), ApiError> {
        let mut cluster = self.new_cluster(arn, self.plane.now())?;
        if self.clusters.contains_key(arn) {
            return Err(in_use(format!("Cluster already exists with name: {}", cluster.name)));
        }
        if let Some(version) = &creation.version {
            cluster.record.version.clone_from(version);
        }
        let plane = &mut self.plane;
        let request = json!({ "name": cluster.name, "version": cluster.record.version });
        let reply = json!({ "cluster": cluster.describe(&cluster.record, "") });
        plane.emit_cloud_trail_event(&cluster, creation.by, "CreateCluster", request, Ok(&reply));
        plane.emit_event(&cluster, "EKS Cluster Creation Started", json!({}));
        plane.schedule(
            &cluster,
            plane.timing.cluster_creation,
            Step::EndCreation { fails: creation.fails },
        );
        self.clusters.insert(arn.into(), cluster);
        Ok(())
    }

    /// Returns the reply of UpdateClusterVersion.
    pub fn upgrade(&mut self, arn: &str, upgrade: &Upgrade) -> Result<Value, ApiError> {
        let cluster = self.clusters.get_mut(arn).ok_or_else(|| cluster_not_found(arn))?;
        let reply = self.plane.start_version_change(cluster, upgrade);
        let request = json!({ "name": cluster.name, "version": upgrade.to });
        self.plane.emit_cloud_trail_event(
            cluster,
            upgrade.by,
            "UpdateClusterVersion",
            request,
            reply.as_ref(),
        );
        reply
    }

    pub fn delete(&mut self, arn: &str) -> Result<(), ApiError> {
        let cluster = self.clusters.get_mut(arn).ok_or_else(|| cluster_not_found(arn))?;
        let plane = &mut self.plane;
        cluster.edit(plane.now()).status = "DELETING";
        cluster.is_busy = true;
        let reply = json!({ "cluster": cluster.describe(&cluster.record, "") });
        plane.emit_cloud_trail_event(
            cluster,
            Actor::Role,
            "DeleteCluster",
            json!({ "name": cluster.name }),
            Ok(&reply),
        );
        plane.emit_event(cluster, "EKS Cluster Deletion Started", json!({}));
        plane.schedule(cluster, plane.timing.cluster_deletion, Step::EndDeletion);
        Ok(())
    }

    pub(super) fn end_deletion(&mut self, arn: &str) {
        let Some(cluster) = self.clusters.remove(arn) else { return };
        if let Some(kubernetes) = &cluster.kubernetes {
            self.plane.kubernetes.delete(kubernetes);
        }
        self.plane.cloud.access.lock().remove_cluster(arn);
        self.plane.emit_event(&cluster, "EKS Cluster Deletion Succeeded", json!({}));
    }
}

impl ControlPlane {
    pub(super) async fn end_creation(
        &mut self,
        cluster: &mut Cluster,
        catalog: &Catalog,
        fails: bool,
    ) -> Result<(), Error> {
        if fails {
            cluster.edit(self.now()).status = "FAILED";
            self.emit_event(cluster, "EKS Cluster Creation Failed", json!({}));
        } else {
            self.activate(cluster, catalog).await?;
            self.emit_event(cluster, "EKS Cluster Creation Succeeded", json!({}));
        }
        Ok(())
    }

    /// Creates the Kubernetes cluster with the add-ons of the spec.
    async fn activate(&mut self, cluster: &mut Cluster, catalog: &Catalog) -> Result<(), Error> {
        let (spec, version, now) =
            (cluster.spec.clone(), cluster.record.version.clone(), self.now());
        let default_of = |addon: &str| match catalog.default_version(addon, &version) {
            Some(default) => Ok(default.to_owned()),
            None => Err(Error::Catalog(format!("{addon} has no default for Kubernetes {version}"))),
        };
        let (mut specs, mut defaults) = (spec.managed.clone(), BTreeMap::new());
        for name in DEFAULT_ADDONS {
            defaults.insert(name.to_owned(), default_of(name)?);
            if spec.defaults == Defaults::Managed
                && !spec.kubernetes.self_managed.contains_key(name)
            {
                specs.entry(name.into()).or_default();
            }
        }
        let mut managed = Vec::new();
        for (name, addon) in specs {
            let association =
                addon.pod_identity.then(|| self.generate_association_arn(cluster, &name));
            let settings = Settings {
                version: addon.version.map_or_else(|| default_of(&name), Ok)?,
                values: addon.configuration_values,
                role: addon.service_account_role_arn,
                pod_identity: association.into_iter().collect(),
            };
            managed.push(settings.to_kubernetes_addon(&name));
            let since = if spec.exists { cluster.created } else { now };
            let addon = self.new_addon(cluster, &name, settings);
            cluster
                .record
                .addons
                .insert(name, Addon { status: "ACTIVE", created: since, modified: since, ..addon });
        }
        let (arn, name, region) =
            (cluster.arn.clone(), cluster.name.clone(), cluster.location.region.clone());
        let bootstrap = kube::Bootstrap { arn, name, region, defaults, managed };
        let kubernetes = self.kubernetes.create(bootstrap, &spec.kubernetes).await?;
        let has_instances =
            kubernetes.nodes().iter().any(|node| matches!(node.kind, kube::NodeKind::Ec2));
        let workers =
            || has_instances.then(|| ("workers".to_owned(), version.clone())).into_iter().collect();
        cluster.node_groups = spec.node_groups.clone().unwrap_or_else(workers);
        cluster.kubernetes = Some(kubernetes);
        cluster.is_busy = false;
        cluster.edit(now).status = "ACTIVE";
        Ok(())
    }

    fn start_version_change(
        &mut self,
        cluster: &mut Cluster,
        upgrade: &Upgrade,
    ) -> Result<Value, ApiError> {
        if upgrade.ends == UpgradeEnding::Refused {
            let message = format!(
                "Not authorized to perform: eks:UpdateClusterVersion on resource: {}",
                cluster.arn
            );
            return Err(ApiError::new(403, "AccessDenied", message));
        }
        let addon_is_busy = cluster.record.addons.values().any(|addon| addon.status == "UPDATING");
        if cluster.is_busy || (addon_is_busy && upgrade.by != Actor::Eks) {
            return Err(in_use(format!("Cluster {} has another update in progress", cluster.name)));
        }
        let (from, to) = (&cluster.record.version, &upgrade.to);
        let kind = match parse_minor_version(to)
            .zip(parse_minor_version(from))
            .map(|(to, from)| to - from)
        {
            Some(1) => "VersionUpdate",
            Some(-1) => "VersionRollback",
            _ => {
                return Err(invalid(format!(
                    "Unsupported Kubernetes minor version update from {from} to {to}"
                )));
            }
        };
        let now = self.now();
        let update = Update {
            id: self.generate_id(cluster, kind),
            addon: None,
            node_group: None,
            kind,
            status: "InProgress",
            parameters: vec![("Version", to.clone()), ("PlatformVersion", "eks.8".into())],
            created: now,
            listed_from: now + self.timing.cluster_lag,
            error: None,
        };
        let reply = json!({ "update": update.describe() });
        let change = VersionChange { update: update.id.clone(), kind, upgrade: upgrade.clone() };
        cluster.is_busy = true;
        cluster.edit(now).updates.push(update);
        self.emit_version_change_event(cluster, &change, "Started");
        let takes = upgrade.takes.unwrap_or(self.timing.cluster_upgrade);
        self.schedule(cluster, self.timing.cluster_lag.min(takes), Step::ShowUpdating);
        self.schedule(cluster, takes, Step::EndVersionChange(change));
        Ok(reply)
    }

    /// The update reads Successful, and the cluster ACTIVE, shortly before the version changes.
    pub(super) fn end_version_change(&mut self, cluster: &mut Cluster, change: VersionChange) {
        let failure = Issue {
            code: "InsufficientFreeAddresses",
            message: "A subnet has no free address".into(),
        };
        let (status, error) = match change.upgrade.ends {
            UpgradeEnding::Succeeds => ("Successful", None),
            UpgradeEnding::Cancelled => ("Cancelled", None),
            UpgradeEnding::Fails | UpgradeEnding::Refused => ("Failed", Some(failure)),
        };
        let record = cluster.edit(self.now());
        record.status = "ACTIVE";
        record.end_update(&change.update, status, error);
        if change.upgrade.ends == UpgradeEnding::Succeeds {
            self.emit_version_change_event(cluster, &change, "Succeeded");
            self.schedule(cluster, self.timing.cluster_lag, Step::ShowVersion(change.upgrade.to));
        } else {
            self.emit_version_change_event(cluster, &change, "Failed");
            cluster.is_busy = false;
        }
    }

    fn emit_version_change_event(&self, cluster: &Cluster, change: &VersionChange, phase: &str) {
        let (family, detail) = match change.upgrade.by {
            Actor::Eks => ("Managed", json!({ "schemaVersion": 1, "eventId": change.update })),
            _ => ("Cluster", json!({ "updateType": change.kind })),
        };
        self.emit_event(cluster, &format!("EKS {family} Update {phase}"), detail);
    }
}
