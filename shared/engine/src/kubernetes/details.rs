//! The objects beside a default add-on's workload.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    inventory::{KubernetesResult, WorkloadDetails},
};
use k8s_openapi::api::{
    core::v1::{ConfigMap, ServiceAccount},
    rbac::v1::ClusterRole,
};
use kube::{Api, Client};

use super::client::{Kubernetes, NAMESPACE};
use crate::aws::client::Session;

pub(crate) async fn read_details(
    kubernetes: &Kubernetes,
    session: &Session,
    addon: &Addon,
) -> KubernetesResult<WorkloadDetails> {
    let client = kubernetes.client(session).await?;
    let (account, config, role) = match addon {
        Addon::CoreDns => ("coredns", "coredns", Some("system:coredns")),
        Addon::VpcCni => ("aws-node", "amazon-vpc-cni", Some("aws-node")),
        _ => ("kube-proxy", "kube-proxy-config", None),
    };
    let accounts = Api::<ServiceAccount>::namespaced(client.clone(), NAMESPACE);
    let configs = Api::<ConfigMap>::namespaced(client.clone(), NAMESPACE);
    let (account, config, rbac_rules) = futures::try_join!(
        kubernetes.read(accounts.get_opt(account)),
        kubernetes.read(configs.get_opt(config)),
        read_rbac_rules(kubernetes, client, role),
    )?;
    Ok(WorkloadDetails {
        role: account
            .and_then(|account| account.metadata.annotations?.remove("eks.amazonaws.com/role-arn"))
            .filter(|role| !role.is_empty()),
        config: config.and_then(|config| config.data).unwrap_or_default(),
        rbac_rules,
    })
}

async fn read_rbac_rules(
    kubernetes: &Kubernetes,
    client: Client,
    role: Option<&str>,
) -> KubernetesResult<Option<BTreeSet<(String, String, String)>>> {
    let Some(name) = role else { return Ok(Some(BTreeSet::new())) };
    let Some(role) =
        kubernetes.read_if_allowed(Api::<ClusterRole>::all(client).get_opt(name)).await?
    else {
        return Ok(None);
    };
    let mut rbac_rules = BTreeSet::new();
    for rule in role.and_then(|role| role.rules).into_iter().flatten() {
        for group in rule.api_groups.iter().flatten() {
            for resource in rule.resources.iter().flatten() {
                rbac_rules.extend(
                    rule.verbs.iter().map(|verb| (group.clone(), resource.clone(), verb.clone())),
                );
            }
        }
    }
    Ok(Some(rbac_rules))
}
