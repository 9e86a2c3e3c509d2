//! Pods whose network the CNI fails to set up.

use std::{collections::BTreeMap, time::Duration};

use addonkeeper_core::inventory::{KubernetesResult, NoAccess, NoAccessKind, SandboxFailure};
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::{Api, api::ListParams};

use super::client::{Kubernetes, TIMEOUT};
use crate::aws::client::Session;

/// A broken CNI fails every new pod, so this many events or pending pods include affected pods.
const MAX_ITEMS: usize = 2_500;

/// The API server scans all events to answer. Timing out before [`TIMEOUT`] keeps a slow scan from
/// marking the whole server as down.
const SCAN_TIMEOUT: Duration = TIMEOUT.saturating_sub(Duration::from_millis(500));

pub(crate) async fn list_sandbox_failures(
    kubernetes: &Kubernetes,
    session: &Session,
) -> KubernetesResult<Vec<SandboxFailure>> {
    let client = kubernetes.client(session).await?;
    let select = |fields| ListParams::default().fields(fields).limit(250);
    let (mut causes, mut failures) = (BTreeMap::new(), Vec::new());
    let scan = async {
        let mut indexes = 1..;
        let visit = |event: Event| {
            let message = event.message.unwrap_or_default();
            let cause = message.rsplit(": ").next().unwrap_or_default().to_owned();
            causes.extend(event.involved_object.uid.map(|uid| (uid, cause)));
            indexes.next() < Some(MAX_ITEMS)
        };
        kubernetes
            .visit_items(&Api::all(client.clone()), select("reason=FailedCreatePodSandBox"), visit)
            .await?;
        if causes.is_empty() {
            return Ok(());
        }
        // An event outlives its cause by an hour, so only the pod shows whether that remains.
        let mut indexes = 1..;
        let visit = |pod: Pod| {
            let is_stuck = pod.status.is_none_or(|status| status.pod_ip.is_none());
            let cause = pod.metadata.uid.and_then(|uid| causes.remove(&uid)).filter(|_| is_stuck);
            let node = pod.spec.and_then(|spec| spec.node_name);
            failures.extend(node.zip(cause).map(|(node, cause)| SandboxFailure { node, cause }));
            !causes.is_empty() && indexes.next() < Some(MAX_ITEMS)
        };
        kubernetes.visit_items(&Api::all(client), select("status.phase=Pending"), visit).await
    };
    let timed_out = NoAccess {
        kind: NoAccessKind::Transient,
        message: format!("Listing events and pending pods took over {SCAN_TIMEOUT:?}."),
    };
    kubernetes.timer.timeout(SCAN_TIMEOUT, scan).await.unwrap_or(Err(timed_out))?;
    Ok(failures)
}
