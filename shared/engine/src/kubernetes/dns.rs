//! Whether a DNS server other than the default CoreDNS backs the `kube-dns` Service.

use addonkeeper_core::inventory::{KubernetesResult, OtherDns};
use k8s_openapi::api::{
    apps::v1::DaemonSet,
    core::v1::Pod,
    discovery::v1::{Endpoint, EndpointSlice},
};
use kube::{Api, ResourceExt, api::ListParams};

use super::client::{Kubernetes, NAMESPACE};
use crate::aws::client::Session;

/// An endpoint gives only its pod's name, which for a Deployment is `<name>-<hash>-<suffix>`. One
/// that could be CoreDNS's own must not lift a guard.
fn is_other_dns_endpoint(endpoint: &Endpoint) -> bool {
    let pod = endpoint.target_ref.as_ref().and_then(|target| target.name.as_deref());
    let rest = pod.and_then(|name| name.strip_prefix("coredns-"));
    rest.is_none_or(|rest| rest.matches('-').count() != 1)
}

fn is_ready(endpoint: &Endpoint) -> bool {
    endpoint.conditions.as_ref().and_then(|conditions| conditions.ready) != Some(false)
}

fn is_default_coredns_pod(pod: &Pod) -> bool {
    pod.owner_references().iter().any(|owner| {
        owner.kind == "ReplicaSet"
            && owner.name.strip_prefix("coredns-").is_some_and(|hash| !hash.contains('-'))
    })
}

fn creates_dns_pods(set: DaemonSet) -> bool {
    let labels = set.spec.and_then(|spec| spec.template.metadata?.labels).unwrap_or_default();
    labels.get("k8s-app").is_some_and(|app| app == "kube-dns")
}

pub(crate) async fn find_other_dns(
    kubernetes: &Kubernetes,
    session: &Session,
) -> KubernetesResult<OtherDns> {
    let client = kubernetes.client(session).await?;
    let page = || ListParams::default().limit(50);
    let (mut ready, mut has_endpoint, mut has_pod, mut has_set) = (false, false, false, false);
    let slices = Api::namespaced(client.clone(), NAMESPACE);
    let pods = Api::namespaced(client.clone(), NAMESPACE);
    let sets = Api::namespaced(client, NAMESPACE);
    let of_service = page().labels("kubernetes.io/service-name=kube-dns");
    futures::try_join!(
        kubernetes.visit_items(&slices, of_service, |slice: EndpointSlice| {
            let mut others = slice
                .endpoints
                .iter()
                .filter(|endpoint| is_other_dns_endpoint(endpoint))
                .peekable();
            has_endpoint |= others.peek().is_some();
            ready = others.any(is_ready);
            !ready
        }),
        // A pod with no node has no endpoint.
        kubernetes.visit_items(&pods, page().labels("k8s-app=kube-dns"), |pod| {
            has_pod = !is_default_coredns_pod(&pod);
            !has_pod
        }),
        // A DaemonSet with no node has no pod.
        kubernetes.visit_items(&sets, page(), |set| {
            has_set = creates_dns_pods(set);
            !has_set
        }),
    )?;
    Ok(OtherDns { ready, installed: has_endpoint || has_pod || has_set })
}
