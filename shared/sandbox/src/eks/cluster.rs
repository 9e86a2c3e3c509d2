//! EKS's state for one cluster, and its API representation.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::spec::ClusterSpec;
use crate::{
    arn::AccountRegion,
    clock::{seconds, to_epoch_seconds},
    json::remove_nulls,
    kube,
};

/// The maximum age of the data that a stale read returns.
pub(crate) const MAX_STALENESS: SignedDuration = seconds(20);

pub(super) struct Cluster {
    pub arn: String,
    pub name: String,
    pub location: AccountRegion,
    /// Distinguishes a cluster from an earlier one of the same name.
    pub id: String,
    pub spec: Arc<ClusterSpec>,
    pub created: Timestamp,
    /// Reads return not found before this time.
    pub visible_from: Timestamp,
    /// `None` until the cluster is first active.
    pub kubernetes: Option<Arc<kube::Cluster>>,
    pub node_groups: BTreeMap<String, String>,
    /// Set as soon as a call is accepted, before the status changes.
    pub is_busy: bool,
    /// For each request token: when it was used, the request and the reply.
    pub tokens: HashMap<String, (Timestamp, Value, String)>,
    pub record: Record,
    /// The previous record for each recent change.
    pub history: Vec<(Timestamp, Record)>,
}

#[derive(Clone, Default)]
pub(super) struct Record {
    pub status: &'static str,
    pub version: String,
    pub updates: Vec<Update>,
    pub addons: BTreeMap<String, Addon>,
}

#[derive(Clone)]
pub(super) struct Update {
    pub id: String,
    pub addon: Option<String>,
    pub node_group: Option<String>,
    pub kind: &'static str,
    pub status: &'static str,
    pub parameters: Vec<(&'static str, String)>,
    pub created: Timestamp,
    /// ListUpdates omits the update before this time.
    pub listed_from: Timestamp,
    pub error: Option<Issue>,
}

#[derive(Clone)]
pub(super) struct Addon {
    pub arn: String,
    pub status: &'static str,
    pub settings: Settings,
    pub issue: Option<Issue>,
    pub created: Timestamp,
    pub modified: Timestamp,
    /// The id of the operation in progress.
    pub work: Option<String>,
    /// The add-on is degraded until this time, regardless of pod health.
    pub degraded_until: Option<Timestamp>,
}

#[derive(Clone, Default)]
pub(super) struct Settings {
    pub version: String,
    pub values: Option<String>,
    pub role: Option<String>,
    pub pod_identity: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Issue {
    pub code: &'static str,
    pub message: String,
}

impl Cluster {
    /// Saves the record to `history`, and returns it for mutation.
    pub fn edit(&mut self, now: Timestamp) -> &mut Record {
        self.history.retain(|(changed, _)| *changed + MAX_STALENESS > now);
        if self.history.last().is_none_or(|(changed, _)| *changed < now) {
            self.history.push((now, self.record.clone()));
        }
        &mut self.record
    }

    pub fn get_stale_record(&self, now: Timestamp) -> &Record {
        let recent = self.history.iter().find(|(changed, _)| *changed + MAX_STALENESS > now);
        recent.map_or(&self.record, |(_, record)| record)
    }

    pub fn format_child_arn(&self, kind: &str, rest: &str) -> String {
        self.location.arn("eks", format_args!("{kind}/{}/{rest}", self.name))
    }

    pub fn describe(&self, record: &Record, certificate_authority: &str) -> Value {
        let (spec, location, id) =
            (&self.spec, &self.location, self.id.replace('-', "").to_uppercase());
        let mut network = match spec.kubernetes.ipv6 {
            true => json!({ "ipFamily": "ipv6", "serviceIpv6Cidr": "fd00:10:100::/108" }),
            false => json!({ "ipFamily": "ipv4", "serviceIpv4Cidr": "10.100.0.0/16" }),
        };
        network["elasticLoadBalancing"] = json!({ "enabled": spec.auto_mode });
        let issuer =
            format!("https://oidc.eks.{}.{}/id/{id}", location.region, location.url_suffix());
        let is_up = self.kubernetes.is_some();
        remove_nulls(json!({
            "name": self.name,
            "arn": self.arn,
            "createdAt": to_epoch_seconds(self.created),
            "version": record.version,
            "status": record.status,
            "platformVersion": "eks.8",
            "roleArn": location.arn("iam", "role/eks-cluster"),
            "endpoint": self.kubernetes.as_ref().map(|kubernetes| kubernetes.endpoint()),
            "certificateAuthority": remove_nulls(json!({ "data": is_up.then_some(certificate_authority) })),
            "identity": is_up.then(|| json!({ "oidc": { "issuer": issuer } })),
            "resourcesVpcConfig": {
                "vpcId": "vpc-0a1b2c3d4e5f60001",
                "subnetIds": ["subnet-0a1b2c3d4e5f60002", "subnet-0a1b2c3d4e5f60003"],
                "securityGroupIds": spec.security_group_ids,
                "clusterSecurityGroupId": "sg-0a1b2c3d4e5f60004",
                "endpointPublicAccess": spec.endpoint.public,
                "endpointPrivateAccess": spec.endpoint.private || !spec.endpoint.public,
                "publicAccessCidrs": spec.endpoint.cidrs,
            },
            "kubernetesNetworkConfig": network,
            "logging": { "clusterLogging": [{
                "types": ["api", "audit", "authenticator", "controllerManager", "scheduler"],
                "enabled": false,
            }] },
            "tags": spec.tags,
            "accessConfig": { "authenticationMode": spec.authentication_mode },
            "upgradePolicy": { "supportType": "EXTENDED" },
            "zonalShiftConfig": { "enabled": false },
            "computeConfig": spec.auto_mode.then(|| json!({
                "enabled": true,
                "nodePools": ["general-purpose", "system"],
                "nodeRoleArn": location.arn("iam", "role/eks-auto-node"),
            })),
            "storageConfig": { "blockStorage": { "enabled": spec.auto_mode } },
            "remoteNetworkConfig": (!spec.remote_networks.is_empty())
                .then(|| json!({ "remoteNodeNetworks": [{ "cidrs": spec.remote_networks }] })),
            "deletionProtection": false,
            "controlPlaneScalingConfig": { "tier": "standard" },
        }))
    }

    pub fn describe_node_group(&self, name: &str) -> Option<Value> {
        let version = self.node_groups.get(name)?;
        Some(json!({
            "nodegroupName": name,
            "nodegroupArn": self.format_child_arn("nodegroup", &format!("{name}/{}", self.id)),
            "clusterName": self.name,
            "version": version,
            "releaseVersion": format!("{version}.0-20260101"),
            "createdAt": to_epoch_seconds(self.created),
            "modifiedAt": to_epoch_seconds(self.created),
            "status": if self.is_updating_node_group(name) { "UPDATING" } else { "ACTIVE" },
            "capacityType": "ON_DEMAND",
            "amiType": "AL2023_x86_64_STANDARD",
            "instanceTypes": ["m7i.large"],
            "scalingConfig": { "minSize": 0, "maxSize": 10, "desiredSize": 2 },
            "nodeRole": self.location.arn("iam", "role/eks-node"),
            "health": { "issues": [] },
            "tags": {},
        }))
    }
}

impl Record {
    pub fn end_update(&mut self, id: &str, status: &'static str, error: Option<Issue>) {
        if let Some(update) = self.updates.iter_mut().find(|update| update.id == id) {
            (update.status, update.error) = (status, error);
        }
    }
}

impl Update {
    pub fn describe(&self) -> Value {
        let parameters =
            self.parameters.iter().map(|(kind, value)| json!({ "type": kind, "value": value }));
        let errors = self
            .error
            .iter()
            .map(|error| json!({ "errorCode": error.code, "errorMessage": error.message }));
        json!({
            "id": self.id,
            "status": self.status,
            "type": self.kind,
            "params": parameters.collect::<Value>(),
            "createdAt": to_epoch_seconds(self.created),
            "errors": errors.collect::<Value>(),
        })
    }
}

impl Addon {
    pub fn describe(&self, cluster: &str, name: &str) -> Value {
        let issues =
            self.issue.iter().map(|issue| json!({ "code": issue.code, "message": issue.message }));
        let Settings { version, values, role, pod_identity } = &self.settings;
        remove_nulls(json!({
            "addonName": name,
            "clusterName": cluster,
            "addonArn": self.arn,
            "status": self.status,
            "addonVersion": version,
            "health": { "issues": issues.collect::<Value>() },
            "createdAt": to_epoch_seconds(self.created),
            "modifiedAt": to_epoch_seconds(self.modified),
            "serviceAccountRoleArn": role,
            "configurationValues": values,
            "podIdentityAssociations": (!pod_identity.is_empty()).then_some(pod_identity),
            "namespaceConfig": { "namespace": "kube-system" },
            "tags": {},
        }))
    }
}

impl Settings {
    pub fn parse_values(&self) -> Result<Value, String> {
        let Some(values) = &self.values else { return Ok(Value::Null) };
        serde_saphyr::from_str(values).map_err(|_| "The values are neither JSON nor YAML".into())
    }

    pub fn to_kubernetes_addon(&self, name: &str) -> kube::Addon {
        kube::Addon {
            name: name.into(),
            version: self.version.clone(),
            configuration: self.parse_values().unwrap_or_default(),
            role: self.role.clone(),
        }
    }
}
