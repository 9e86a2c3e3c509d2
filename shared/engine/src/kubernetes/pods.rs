//! The pods of a workload, matched by owner and template hash. Their images say nothing, since an
//! admission webhook may have rewritten them.

use std::collections::BTreeMap;

use addonkeeper_core::inventory::{DaemonPod, KubernetesResult, PodFailure, PodState, Workload};
use k8s_openapi::api::{apps::v1::ReplicaSet, core::v1::Pod};
use kube::{Api, Client, ResourceExt, api::ListParams};

use super::client::{Kubernetes, NAMESPACE};
use crate::aws::client::Session;

/// A bad image stalls a rollout among its first pods, so a sample of the new ones shows it.
const MAX_SAMPLED_PODS: usize = 100;

pub(super) const REVISION: &str = "deployment.kubernetes.io/revision";

/// Completes `workload.health` from a sample of its pods. `revision` is a Deployment's.
pub(super) async fn sample_pods(
    kubernetes: &Kubernetes,
    client: Client,
    workload: &mut Workload,
    revision: Option<&str>,
) -> KubernetesResult<()> {
    let selector = select_new_pods(&workload.selector, workload.template_generation.as_ref());
    let params = ListParams::default().labels(&selector).limit(50);
    // Whether each owner has the current template. `None` where ReplicaSets may not be listed.
    let owners = match workload.replicas {
        None => Some(BTreeMap::from([(workload.uid.clone(), true)])),
        Some(_) => {
            let api = Api::<ReplicaSet>::namespaced(client.clone(), NAMESPACE);
            let all = params.clone().limit(250);
            kubernetes.read_if_allowed(api.list_metadata(&all)).await?.map(|sets| {
                let own = sets.into_iter().filter(|set| is_owned_by(set, &workload.uid));
                own.map(|set| {
                    let is_new = set.annotations().get(REVISION).map(String::as_str) == revision;
                    (set.uid().unwrap_or_default(), is_new)
                })
                .collect()
            })
        }
    };
    let (health, mut pod_count, mut unschedulable_count) = (&mut workload.health, 0, 0);
    let visit = |pod: Pod| {
        let is_new = owners.as_ref().map_or(Some(true), |owners| {
            pod.owner_references().iter().find_map(|owner| owners.get(&owner.uid).copied())
        });
        if let (Some(is_new), None) = (is_new, &pod.metadata.deletion_timestamp) {
            pod_count += 1;
            unschedulable_count += usize::from(is_unschedulable(&pod));
            health.unready_running_count +=
                u32::from(is_new && is_running(&pod) && !is_ready(&pod));
            health.pod_failure = health.pod_failure.or(find_pod_failure(&pod).filter(|_| is_new));
        }
        pod_count < MAX_SAMPLED_PODS
    };
    kubernetes.visit_items(&Api::namespaced(client, NAMESPACE), params, visit).await?;
    health.unschedulable = health.ready == 0 && pod_count > 0 && unschedulable_count == pod_count;
    Ok(())
}

/// Every pod of a DaemonSet.
pub(crate) async fn list_daemon_pods(
    kubernetes: &Kubernetes,
    session: &Session,
    workload: &Workload,
) -> KubernetesResult<Vec<DaemonPod>> {
    let api = Api::namespaced(kubernetes.client(session).await?, NAMESPACE);
    let (mut by_hash, mut present_hash) = (BTreeMap::<_, Vec<_>>::new(), None);
    let visit = |pod: Pod| {
        if let Some(node) = get_target_node(&pod).filter(|_| is_owned_by(&pod, &workload.uid)) {
            let hash = pod.labels().get("controller-revision-hash").cloned();
            if pod.labels().get("pod-template-generation") == workload.template_generation.as_ref()
            {
                present_hash = Some(hash.clone());
            }
            by_hash.entry(hash).or_default().push((node.to_owned(), get_state(&pod)));
        }
        true
    };
    kubernetes
        .visit_items(&api, ListParams::default().labels(&workload.selector).limit(100), visit)
        .await?;
    // After a rollback, pods of an earlier generation have the current hash, and there may be no
    // pod of the current generation to read it from. The controller has counted them.
    let is_counted = |pods: &Vec<_>| pods.len() == workload.health.updated as usize;
    let pods = by_hash.into_iter().flat_map(|(hash, pods)| {
        let updated = present_hash.as_ref().map_or(is_counted(&pods), |present| *present == hash);
        pods.into_iter().map(move |(node, state)| DaemonPod { node, updated, state })
    });
    Ok(pods.collect())
}

/// Narrows a DaemonSet's selector to the pods that were created from its current template.
pub(super) fn select_new_pods(selector: &str, generation: Option<&String>) -> String {
    match generation {
        Some(generation) => format!("{selector},pod-template-generation={generation}"),
        None => selector.into(),
    }
}

fn is_owned_by(object: &impl ResourceExt, uid: &str) -> bool {
    object.owner_references().iter().any(|owner| owner.uid == uid)
}

/// Until it is scheduled, a DaemonSet's pod names its node in its affinity.
fn get_target_node(pod: &Pod) -> Option<&str> {
    let spec = pod.spec.as_ref()?;
    spec.node_name.as_deref().or_else(|| {
        let affinity = spec.affinity.as_ref()?.node_affinity.as_ref()?;
        let required = affinity.required_during_scheduling_ignored_during_execution.as_ref()?;
        let field = required.node_selector_terms.first()?.match_fields.as_ref()?.first()?;
        Some(field.values.as_ref()?.first()?)
    })
}

fn get_state(pod: &Pod) -> PodState {
    let containers =
        pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    // No status yet, or ready containers in a pod that the node controller has marked unready.
    let is_unreported = containers.clone().all(|container| container.ready);
    match find_pod_failure(pod) {
        _ if pod.metadata.deletion_timestamp.is_some() => PodState::AwaitingKubelet,
        _ if is_ready(pod) => PodState::Ready,
        Some(pod_failure) => PodState::Failing(pod_failure),
        None if is_unschedulable(pod) => PodState::Starting,
        // A kubelet that rejects a pod reports no container.
        None if get_phase(pod) == Some("Failed") => PodState::Unready,
        None if is_unreported => PodState::AwaitingKubelet,
        None if is_running(pod) => PodState::Unready,
        None => PodState::Starting,
    }
}

fn is_unschedulable(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| {
        condition.type_ == "PodScheduled" && condition.reason.as_deref() == Some("Unschedulable")
    })
}

fn is_running(pod: &Pod) -> bool {
    get_phase(pod) == Some("Running")
}

fn get_phase(pod: &Pod) -> Option<&str> {
    pod.status.as_ref()?.phase.as_deref()
}

pub(super) fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

fn find_pod_failure(pod: &Pod) -> Option<PodFailure> {
    let status = pod.status.as_ref()?;
    let mut statuses =
        status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
    statuses.find_map(|status| {
        match status.state.as_ref()?.waiting.as_ref()?.reason.as_deref()? {
            "ErrImagePull"
            | "ImagePullBackOff"
            | "InvalidImageName"
            | "ErrImageNeverPull"
            | "ImageInspectError"
            | "RegistryUnavailable" => Some(PodFailure::ImagePull),
            "CrashLoopBackOff" => Some(PodFailure::CrashLoop),
            _ => None,
        }
    })
}
