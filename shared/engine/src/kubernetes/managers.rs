//! Who owns the fields of a default add-on's workload.

use addonkeeper_core::{
    addon::Addon,
    inventory::KubernetesResult,
    step::{Kind, Object},
};
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use kube::Api;

use super::client::{Kubernetes, NAMESPACE};
use crate::aws::client::Session;

/// In order, and without the controllers that only write its status.
pub(crate) async fn list_field_managers(
    kubernetes: &Kubernetes,
    session: &Session,
    addon: &Addon,
) -> KubernetesResult<Vec<String>> {
    let client = kubernetes.client(session).await?;
    let entries = match Object::workload(addon) {
        Some(Object { kind: Kind::Deployment, name }) => {
            let api = Api::<Deployment>::namespaced(client, NAMESPACE);
            kubernetes.read(api.get_metadata(&name)).await?.metadata.managed_fields
        }
        Some(Object { name, .. }) => {
            let api = Api::<DaemonSet>::namespaced(client, NAMESPACE);
            kubernetes.read(api.get_metadata(&name)).await?.metadata.managed_fields
        }
        None => None,
    };
    let owners = entries.into_iter().flatten().filter(|entry| entry.subresource.is_none());
    let mut names = Vec::from_iter(owners.filter_map(|entry| entry.manager));
    names.sort();
    names.dedup();
    Ok(names)
}
