//! Access entries and their policies.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AuthenticationMode, cluster::Cluster, in_use, invalid, not_found};
use crate::{
    ApiError,
    arn::{get_last_segment, parse_account},
    json::scalars,
    kube,
    wire::Request,
};

/// What EKS gives IAM as `eks:username` and `eks:kubernetesGroups` if the request does not set
/// them. AWS does not document it.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnsetConditionKeys {
    #[default]
    Omitted,
    Empty,
}

impl UnsetConditionKeys {
    /// The values of the condition key for the request's `field`.
    pub(super) fn get_values(self, field: &Value) -> Vec<String> {
        let values = scalars(field);
        match self {
            Self::Empty if values.is_empty() => vec![String::new()],
            Self::Empty | Self::Omitted => values,
        }
    }
}

/// By cluster ARN, then by principal.
#[derive(Default)]
pub(crate) struct AccessEntries(HashMap<String, BTreeMap<String, Entry>>);

struct Entry {
    groups: Vec<String>,
    effective_from: Timestamp,
    /// By policy ARN: the access scope, and when it takes effect.
    policies: BTreeMap<String, (Value, Timestamp)>,
}

pub(super) fn format_entry_arn(cluster: &Cluster, principal: &str) -> String {
    let rest =
        format!("role/{}/{}/{}", parse_account(principal), get_last_segment(principal), cluster.id);
    cluster.format_child_arn("access-entry", &rest)
}

impl AccessEntries {
    pub fn get_effective_entry(
        &self,
        cluster: &str,
        principal: &str,
        now: Timestamp,
    ) -> Option<kube::AccessEntry> {
        let entry =
            self.0.get(cluster)?.get(principal).filter(|entry| entry.effective_from <= now)?;
        let policies = entry.policies.iter().filter(|(_, (_, from))| *from <= now);
        let policies = policies.map(|(arn, (scope, _))| kube::AccessPolicy {
            arn: arn.clone(),
            namespaces: scalars(&scope["namespaces"]),
        });
        Some(kube::AccessEntry { groups: entry.groups.clone(), policies: policies.collect() })
    }

    pub(super) fn remove_cluster(&mut self, cluster: &str) {
        self.0.remove(cluster);
    }

    /// Returns the reply, and whether anything changed. A change takes effect at `from`.
    pub(super) fn serve(
        &mut self,
        cluster: &Cluster,
        request: &Request,
        from: Timestamp,
    ) -> Result<(Value, bool), ApiError> {
        if cluster.spec.authentication_mode == AuthenticationMode::ConfigMap {
            let message = "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.";
            return Err(ApiError::new(400, "InvalidRequestException", message));
        }
        let entries = self.0.entry(cluster.arn.clone()).or_default();
        let (principal, policy) = (request.text("principalArn"), request.text("policyArn"));
        let describe = |entry: &Entry| {
            json!({ "accessEntry": {
                "clusterName": cluster.name, "principalArn": principal, "type": "STANDARD",
                "accessEntryArn": format_entry_arn(cluster, principal), "kubernetesGroups": entry.groups,
            } })
        };
        let associated =
            |arn: &str, scope: &Value| json!({ "policyArn": arn, "accessScope": scope });
        match (request.operation.as_str(), entries.get_mut(principal)) {
            ("ListAccessEntries", _) => {
                Ok((json!({ "accessEntries": entries.keys().collect::<Vec<_>>() }), false))
            }
            ("CreateAccessEntry", Some(_)) => Err(in_use(
                "The specified access entry resource is already in use on this cluster.",
            )),
            ("CreateAccessEntry", None) if principal.split(':').nth(2) != Some("iam") => {
                Err(invalid("The specified principalArn is invalid: invalid principal."))
            }
            ("CreateAccessEntry", None) => {
                let groups = scalars(&request.input["kubernetesGroups"]);
                let entry = Entry { groups, effective_from: from, policies: BTreeMap::new() };
                Ok((describe(entries.entry(principal.into()).or_insert(entry)), true))
            }
            (_, None) => Err(not_found("The specified principalArn could not be found.")),
            ("DescribeAccessEntry", Some(entry)) => Ok((describe(entry), false)),
            ("DeleteAccessEntry", Some(_)) => Ok((json!({}), entries.remove(principal).is_some())),
            ("ListAssociatedAccessPolicies", Some(entry)) => {
                let policies =
                    entry.policies.iter().map(|(arn, (scope, _))| associated(arn, scope));
                Ok((json!({ "associatedAccessPolicies": policies.collect::<Value>() }), false))
            }
            ("AssociateAccessPolicy", Some(entry)) => {
                let prefix =
                    format!("arn:{}:eks::aws:cluster-access-policy/", cluster.location.partition());
                if !policy.starts_with(&prefix) {
                    return Err(not_found("The specified policyArn could not be found."));
                }
                let scope = &request.input["accessScope"];
                let is_new = entry.policies.get(policy).is_none_or(|(old, _)| old != scope);
                if is_new {
                    entry.policies.insert(policy.into(), (scope.clone(), from));
                }
                Ok((json!({ "associatedAccessPolicy": associated(policy, scope) }), is_new))
            }
            ("DisassociateAccessPolicy", Some(entry)) => match entry.policies.remove(policy) {
                Some(_) => Ok((json!({}), true)),
                None => {
                    Err(not_found("The specified policyArn is not associated with the principal."))
                }
            },
            _ => Err(request.unknown()),
        }
    }
}
