//! The cluster's nodes, from the Nodes themselves or else from the pods on them.

use std::collections::BTreeSet;

use addonkeeper_core::inventory::{KubernetesResult, NoAccessKind, NodeSet, Nodes};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, Client, ResourceExt, api::ListParams};

use super::{
    client::{Kubernetes, MAX_NAMES},
    pods,
};
use crate::aws::client::Session;

/// Names a few of `candidates` that are still in the cluster and ready.
pub(crate) async fn find_ready_nodes(
    kubernetes: &Kubernetes,
    session: &Session,
    candidates: &NodeSet,
) -> KubernetesResult<Vec<String>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let (client, page) = (kubernetes.client(session).await?, ListParams::default().limit(100));
    let mut names = BTreeSet::new();
    let mut add_name = |name: Option<String>| {
        names.extend(name.filter(|name| candidates.contains(name)));
        names.len() < MAX_NAMES
    };
    let visit = |node: Node| {
        let mut conditions = node.status.into_iter().flat_map(|status| status.conditions).flatten();
        // A node that has lost its CNI may say that it is not ready. A dead one has status
        // `Unknown`.
        let is_alive =
            conditions.any(|condition| condition.type_ == "Ready" && condition.status != "Unknown");
        add_name(node.metadata.name.filter(|_| is_alive))
    };
    match kubernetes.visit_items(&Api::all(client.clone()), page.clone(), visit).await {
        // Every node runs a service proxy, so some DaemonSet's pod shows that it is there.
        Err(refusal) if refusal.kind == NoAccessKind::Denied => {
            let visit = |pod: Pod| {
                let is_ready = pods::is_ready(&pod);
                add_name(pod.spec.and_then(|spec| spec.node_name).filter(|_| is_ready))
            };
            kubernetes
                .visit_items(&Api::all(client), page.labels("controller-revision-hash"), visit)
                .await?
        }
        listed => listed?,
    }
    Ok(names.into_iter().collect())
}

pub(crate) async fn count_nodes(
    kubernetes: &Kubernetes,
    session: &Session,
) -> KubernetesResult<Nodes> {
    let client = kubernetes.client(session).await?;
    let (api, mut params) = (Api::<Node>::all(client.clone()), ListParams::default().limit(250));
    let (mut nodes, mut auto) = (Nodes { listed: true, ..Nodes::default() }, Vec::new());
    loop {
        let Some(page) = kubernetes.read_if_allowed(api.list_metadata(&params)).await? else {
            return infer_nodes_from_pods(kubernetes, client).await;
        };
        for node in &page.items {
            let label = |key: &str| node.labels().get(key).map(String::as_str);
            let kind = label("eks.amazonaws.com/compute-type");
            let names = if kind == Some("auto") { &mut auto } else { &mut nodes.some };
            names.extend((names.len() < MAX_NAMES).then(|| node.name_any()));
            nodes.ordinary += u32::from(kind != Some("auto"));
            nodes.linux += u32::from(
                !matches!(kind, Some("auto" | "fargate"))
                    && label("kubernetes.io/os") != Some("windows"),
            );
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        // One ordinary Linux node is enough for every guard.
        if params.continue_token.is_none() || nodes.linux > 0 {
            nodes.some.extend(auto);
            nodes.some.truncate(MAX_NAMES);
            return Ok(nodes);
        }
    }
}

/// AWS's access policies cannot read Nodes, but a scheduled pod names one.
async fn infer_nodes_from_pods(kubernetes: &Kubernetes, client: Client) -> KubernetesResult<Nodes> {
    let (mut names, mut seen) = (BTreeSet::new(), 0);
    let visit = |pod: Pod| {
        names.extend(pod.spec.and_then(|spec| spec.node_name));
        seen += 1;
        names.len() < MAX_NAMES && seen < 20
    };
    kubernetes
        .visit_items(
            &Api::all(client),
            ListParams::default().fields("spec.nodeName!=").limit(20),
            visit,
        )
        .await?;
    Ok(Nodes { some: names.into_iter().collect(), ..Nodes::default() })
}
