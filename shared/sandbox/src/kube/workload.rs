//! The rules of the DaemonSet and Deployment controllers.
//!
//! The fake API server acts on them. The real backend waits until the real controllers have done
//! what these rules say, so a rule that is wrong fails there.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::kubelet::Phase;
use super::select::find_eligible_nodes;
use super::spec::Node;
use crate::json::text;

/// The annotation from which a DaemonSet's new pods get their `pod-template-generation` label.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// The annotation that numbers a Deployment's templates, on it and on each of its ReplicaSets.
pub const REVISION: &str = "deployment.kubernetes.io/revision";

/// A pod as its controller sees it.
#[derive(Clone, Copy, Debug)]
pub struct PodState {
    pub node: Option<usize>,
    /// Made from the present template, or from an equal one before a revert.
    pub current: bool,
    pub phase: Phase,
}

impl PodState {
    fn ready(&self) -> bool {
        self.phase == Phase::Ready
    }
}

/// What a controller does next.
#[derive(Debug)]
pub enum ControllerAction {
    /// Make a pod for each entry, on that node if it names one.
    Create(Vec<Option<usize>>),
    /// Delete the pods at these indexes.
    Delete(BTreeSet<usize>),
}

fn is_daemon(workload: &Value) -> bool {
    workload["kind"] == "DaemonSet"
}

/// The nodes on which a workload's new pods can run.
pub fn find_candidate_nodes(workload: &Value, nodes: &[Node]) -> Vec<usize> {
    find_eligible_nodes(&workload["spec"]["template"]["spec"], is_daemon(workload), nodes)
}

/// The controller's next action, or `None` in a steady state.
pub fn plan_next_action(
    workload: &Value,
    nodes: &[Node],
    pods: &[PodState],
) -> Option<ControllerAction> {
    let moves = if is_daemon(workload) {
        plan_daemon_set_actions(
            &workload["spec"]["updateStrategy"],
            &find_candidate_nodes(workload, nodes),
            pods,
        )
    } else {
        plan_deployment_actions(&workload["spec"], pods)
    };
    moves.into_iter().find(|found| match found {
        ControllerAction::Create(target_nodes) => !target_nodes.is_empty(),
        ControllerAction::Delete(positions) => !positions.is_empty(),
    })
}

fn plan_deletion(
    pods: &[PodState],
    limit: usize,
    predicate: impl Fn(&PodState) -> bool,
) -> ControllerAction {
    ControllerAction::Delete(
        (0..pods.len()).filter(|&index| predicate(&pods[index])).take(limit).collect(),
    )
}

fn count_pods(pods: &[PodState], predicate: impl Fn(&PodState) -> bool) -> usize {
    pods.iter().filter(|pod| predicate(pod)).count()
}

/// A number, or a percentage of `total`.
fn resolve_int_or_percent(value: &Value, total: usize, round_up: bool) -> usize {
    match text(value).trim_end_matches('%').parse::<usize>() {
        Ok(percent) if round_up => (total * percent).div_ceil(100),
        Ok(percent) => total * percent / 100,
        Err(_) => value.as_u64().unwrap_or(0) as usize,
    }
}

fn plan_daemon_set_actions(
    strategy: &Value,
    predicate: &[usize],
    pods: &[PodState],
) -> Vec<ControllerAction> {
    let served: BTreeSet<_> = pods.iter().filter_map(|pod| pod.node).collect();
    let mut moves = vec![
        plan_deletion(pods, usize::MAX, |pod| {
            pod.node.is_none_or(|n| predicate.binary_search(&n).is_err())
        }),
        ControllerAction::Create(
            predicate.iter().filter(|n| !served.contains(n)).map(|n| Some(*n)).collect(),
        ),
    ];
    if strategy["type"] != "OnDelete" {
        let allowed = resolve_int_or_percent(
            &strategy["rollingUpdate"]["maxUnavailable"],
            predicate.len(),
            true,
        );
        let deletable_count = allowed.max(1).saturating_sub(count_pods(pods, |pod| !pod.ready()));
        moves.push(plan_deletion(pods, usize::MAX, |pod| !pod.current && !pod.ready()));
        moves.push(plan_deletion(pods, deletable_count, |pod| !pod.current));
    }
    moves
}

fn plan_deployment_actions(spec: &Value, pods: &[PodState]) -> Vec<ControllerAction> {
    let predicate = resolve_int_or_percent(&spec["replicas"], 0, false);
    let limits = &spec["strategy"]["rollingUpdate"];
    let surge = resolve_int_or_percent(&limits["maxSurge"], predicate, true);
    let unavailable = match spec["strategy"]["type"].as_str() {
        Some("Recreate") => predicate,
        _ => resolve_int_or_percent(&limits["maxUnavailable"], predicate, false)
            .max(usize::from(surge == 0)),
    };
    let min_available = predicate.saturating_sub(unavailable);
    let current = count_pods(pods, |pod| pod.current);
    let create_count =
        predicate.saturating_sub(current).min((predicate + surge).saturating_sub(pods.len()));
    let deletable_count = pods
        .len()
        .saturating_sub(min_available + count_pods(pods, |pod| pod.current && !pod.ready()));
    vec![
        plan_deletion(pods, current.saturating_sub(predicate), |pod| pod.current && !pod.ready()),
        plan_deletion(pods, current.saturating_sub(predicate), |pod| pod.current),
        ControllerAction::Create(vec![None; create_count]),
        plan_deletion(pods, deletable_count, |pod| !pod.current && !pod.ready()),
        plan_deletion(
            pods,
            count_pods(pods, PodState::ready).saturating_sub(min_available),
            |pod| !pod.current,
        ),
    ]
}

/// The status of a workload in a steady state. `null` marks a count that the API server omits when
/// zero.
pub fn build_status(workload: &Value, pods: &[PodState]) -> Value {
    let (all, ready, current) =
        (pods.len(), count_pods(pods, PodState::ready), count_pods(pods, |p| p.current));
    let some = |number: usize| (number > 0).then_some(number);
    let generation = &workload["metadata"]["generation"];
    if is_daemon(workload) {
        json!({
            "observedGeneration": generation, "desiredNumberScheduled": all,
            "currentNumberScheduled": all, "numberMisscheduled": 0, "numberReady": ready,
            "updatedNumberScheduled": some(current), "numberAvailable": some(ready),
            "numberUnavailable": some(all - ready),
        })
    } else {
        json!({
            "observedGeneration": generation, "replicas": some(all), "updatedReplicas": some(current),
            "readyReplicas": some(ready), "availableReplicas": some(ready),
            "unavailableReplicas": some(all - ready),
        })
    }
}
