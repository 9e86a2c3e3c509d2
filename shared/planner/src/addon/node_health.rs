//! Evaluating a DaemonSet's rollout node by node, against the nodes that it served before the step.

use addonkeeper_core::{
    configuration,
    intent::NodeBaseline,
    inventory::{DaemonPod, Health, NodeSet, PodFailure, PodState, Workload},
};
use serde_json::json;

/// A baseline takes 8 bytes of the cluster's state item for each node. A larger DaemonSet is
/// evaluated by its counts.
pub const MAX_BASELINE_NODES: u32 = 5_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NodeRollout {
    /// Every node that can be updated runs a ready new pod.
    Complete,
    /// No new pod has been seen to work, or old ones remain, and these nodes are the only reason.
    Stalled(Vec<String>),
    /// A node lacks a ready pod, and the step is responsible for it.
    Unavailable(Option<PodFailure>),
    /// Nothing is worse than before, and the rollout has not ended.
    Incomplete,
}

/// Only a change to these fields can take a DaemonSet off a node that stays in the cluster.
pub fn hash_scheduling(workload: &Workload) -> String {
    let fields =
        ["nodeSelector", "affinity", "tolerations"].map(|field| workload.get_pod_spec_field(field));
    configuration::hash(json!(fields).to_string())
}

pub fn build_baseline(workload: &Workload, pods: &[DaemonPod]) -> NodeBaseline {
    let ready = pods.iter().filter(|pod| pod.state == PodState::Ready);
    NodeBaseline {
        ready: ready.map(|pod| pod.node.as_str()).collect(),
        scheduling_hash: hash_scheduling(workload),
    }
}

/// Evaluates `pods`. `is_progress_overdue` means that the rollout has made no progress for longer than a live
/// kubelet takes to act.
pub fn evaluate_rollout(
    pods: &[DaemonPod],
    health: &Health,
    before: &Health,
    was_ready: &NodeSet,
    is_progress_overdue: bool,
) -> NodeRollout {
    // The other nodes are waited for if none was served, or if the step may fix their pods.
    let must_wait_for_other_nodes = was_ready.is_empty() || before.pod_failure.is_some();
    let is_tolerated = |pod: &&DaemonPod| match (was_ready.contains(&pod.node), pod.state) {
        (_, PodState::AwaitingKubelet) if is_progress_overdue => true,
        (true, _) => false,
        (false, PodState::Failing(_)) => !pod.updated || before.pod_failure.is_some(),
        (false, _) => {
            !must_wait_for_other_nodes || (is_progress_overdue && before.count_unready() > 0)
        }
    };
    let (ready, unready): (Vec<_>, Vec<_>) =
        pods.iter().partition(|pod| pod.state == PodState::Ready);
    let (tolerated, unavailable): (Vec<_>, Vec<_>) = unready.into_iter().partition(is_tolerated);
    if !unavailable.is_empty() {
        return NodeRollout::Unavailable(unavailable.iter().find_map(|pod| match pod.state {
            PodState::Failing(pod_failure) if pod.updated => Some(pod_failure),
            _ => None,
        }));
    }
    let has_old_pods = ready.iter().any(|pod| !pod.updated);
    let has_every_pod = health.current && pods.len() >= health.desired as usize;
    let are_all_down = tolerated.iter().all(|pod| pod.state == PodState::AwaitingKubelet);
    if !has_every_pod && health.count_unready() > before.count_unready() {
        // A pod was deleted, and admission or a quota may be rejecting its replacement.
        NodeRollout::Unavailable(None)
    } else if has_every_pod && !has_old_pods && (tolerated.is_empty() || !ready.is_empty()) {
        NodeRollout::Complete
    } else if has_every_pod && !tolerated.is_empty() && (has_old_pods || are_all_down) {
        NodeRollout::Stalled(tolerated.iter().map(|pod| pod.node.clone()).collect())
    } else {
        NodeRollout::Incomplete
    }
}

#[cfg(test)]
mod tests {
    use super::{NodeRollout::*, *};

    const CRASH: PodState = PodState::Failing(PodFailure::CrashLoop);
    const DOWN: PodState = PodState::AwaitingKubelet;
    const NEW: (bool, PodState) = (true, PodState::Ready);
    const OLD: (bool, PodState) = (false, PodState::Ready);

    /// The pods are on nodes `a`, `b` and `c`, in that order.
    fn evaluate_pods(
        pods: &[(bool, PodState)],
        was_ready: &[&str],
        before: Health,
        is_progress_overdue: bool,
    ) -> NodeRollout {
        let build_pod = |((updated, state), node): (&(bool, PodState), &str)| DaemonPod {
            node: node.into(),
            updated: *updated,
            state: *state,
        };
        let pods: Vec<_> = pods.iter().zip(["a", "b", "c"]).map(build_pod).collect();
        let health = Health { current: true, desired: pods.len() as u32, ..Health::default() };
        evaluate_rollout(
            &pods,
            &health,
            &before,
            &was_ready.iter().copied().collect(),
            is_progress_overdue,
        )
    }

    #[test]
    fn a_node_that_was_served_must_have_a_ready_new_pod() {
        let check = |last, is_progress_overdue| {
            evaluate_pods(&[NEW, last], &["a", "b"], Health::default(), is_progress_overdue)
        };
        assert_eq!(check(NEW, false), Complete);
        assert_eq!(check(OLD, true), Incomplete);
        assert_eq!(check((true, PodState::Starting), true), Unavailable(None));
        assert_eq!(check((true, PodState::Unready), true), Unavailable(None));
        assert_eq!(check((true, CRASH), false), Unavailable(Some(PodFailure::CrashLoop)));
        assert_eq!(check((false, CRASH), false), Unavailable(None));
    }

    #[test]
    fn a_pod_that_is_not_replaced_is_unavailable() {
        let pods = [DaemonPod { node: "a".into(), updated: false, state: PodState::Ready }];
        let before = Health { current: true, desired: 2, ready: 2, ..Health::default() };
        let was_ready = NodeSet::from_iter(["a", "b"]);
        let rollout =
            evaluate_rollout(&pods, &Health { ready: 1, ..before }, &before, &was_ready, true);
        assert_eq!(rollout, Unavailable(None));
    }

    #[test]
    fn unresponsive_kubelet_is_tolerated_only_after_timeout() {
        let check = |is_progress_overdue| {
            evaluate_pods(&[NEW, (true, DOWN)], &["a", "b"], Health::default(), is_progress_overdue)
        };
        assert_eq!(check(false), Unavailable(None));
        assert_eq!(check(true), Complete);
    }

    #[test]
    fn a_node_that_joins_counts_only_if_the_new_pod_fails_there() {
        let check = |state| evaluate_pods(&[NEW, (true, state)], &["a"], Health::default(), false);
        for state in [DOWN, PodState::Starting, PodState::Unready] {
            assert_eq!(check(state), Complete, "{state:?}");
        }
        assert_eq!(check(CRASH), Unavailable(Some(PodFailure::CrashLoop)));
    }

    #[test]
    fn previously_failing_node_does_not_mask_new_failure() {
        let before = Health {
            desired: 3,
            ready: 2,
            pod_failure: Some(PodFailure::CrashLoop),
            ..Health::default()
        };
        let check = |pods: &[_]| evaluate_pods(pods, &["a", "b"], before, false);
        assert_eq!(check(&[NEW, NEW, (true, CRASH)]), Complete);
        assert_eq!(check(&[NEW, NEW, (true, PodState::Starting)]), Unavailable(None));
        assert_eq!(check(&[NEW, (true, CRASH), NEW]), Unavailable(Some(PodFailure::CrashLoop)));
        assert_eq!(check(&[OLD, OLD, (true, CRASH)]), Stalled(vec!["c".into()]));
    }

    #[test]
    fn empty_baseline_requires_a_ready_new_pod() {
        let empty = Health::default();
        let broken = Health { desired: 2, pod_failure: Some(PodFailure::CrashLoop), ..empty };
        assert_eq!(evaluate_pods(&[], &[], empty, false), Complete);
        assert_eq!(
            evaluate_pods(&[NEW, (true, PodState::Unready)], &[], empty, true),
            Unavailable(None)
        );
        assert_eq!(evaluate_pods(&[NEW, (true, DOWN)], &[], empty, true), Complete);
        assert_eq!(evaluate_pods(&[(true, DOWN)], &[], empty, true), Stalled(vec!["a".into()]));
        assert_eq!(evaluate_pods(&[(true, CRASH), (true, CRASH)], &[], broken, true), Incomplete);
    }
}
