//! The health of an add-on's workload after a step, compared with the step's baseline.

use addonkeeper_core::{
    addon::Addon,
    intent::{Intent, NodeBaseline},
    inventory::{AddonStatus, NodeSet, PodFailure, Read, Workload},
    outcome::{AddonCondition, Found},
    reason::Reason,
    step::{Purpose, list},
};
use jiff::SignedDuration;

use super::{
    cni_checks,
    context::{AddonContext, Planned, build_failure},
    health,
    installation::Installation,
    node_health::{self, NodeRollout},
};

/// A live kubelet starts or stops a pod well within this, its termination grace period included.
const KUBELET_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);

pub enum Assessment {
    /// The rollout has ended, and nothing is worse than before.
    Healthy,
    /// It has not ended, and nothing is worse than before.
    Incomplete,
    /// Only these nodes keep it from ending, and the step did not break them.
    Stalled(Vec<String>),
    /// Fewer pods are ready than before. That is normal until the rollout ends.
    Unavailable,
    /// It has regressed, for a cause that is not transient.
    Broken(AddonCondition),
}

impl Assessment {
    pub fn has_regressed(&self) -> bool {
        matches!(self, Self::Unavailable | Self::Broken(_))
    }
}

/// Advances `intent.progressed_at` if more pods are new and ready than at any earlier reconcile.
pub fn track_progress(cx: &AddonContext, intent: &mut Intent, installation: &Installation) {
    let Some(Workload { health, .. }) = installation.workload else { return };
    let rolled = health.updated.min(health.ready);
    // A reconcile from before EKS changed the spec counted every old pod that was ready.
    let counted_all = intent.before.health.is_none_or(|before| intent.rolled >= before.ready);
    if intent.rolled >= health.desired || (counted_all && intent.rolled > health.updated) {
        intent.rolled = rolled;
    }
    let was_failing = intent.before.health.is_some_and(|before| before.pod_failure.is_some());
    if health.current && (health.pod_failure.is_none() || was_failing) && rolled > intent.rolled {
        (intent.rolled, intent.progressed_at) = (rolled, cx.now);
    }
}

pub fn assess_step(
    cx: &mut AddonContext,
    intent: &mut Intent,
    installation: &Installation,
) -> Planned<Assessment> {
    track_progress(cx, intent, installation);
    let Some(workload) = installation.workload else {
        let is_active =
            installation.managed.is_none_or(|managed| managed.status == AddonStatus::Active);
        return Ok(match is_active {
            true if !cx.progress.verified => Assessment::Healthy,
            false if intent.before.active => Assessment::Unavailable,
            _ => Assessment::Incomplete,
        });
    };
    let assessment = match &intent.before.nodes {
        Some(baseline) => assess_nodes(cx, intent, workload, baseline)?,
        None => assess_counts(cx, intent, workload, installation.found),
    };
    if cx.addon != Addon::VpcCni {
        return Ok(assessment);
    }
    let changes_version =
        intent.step.purpose != Purpose::Revert && intent.step.from != intent.step.to();
    // With no node yet, nothing else shows that EKS kept a stale probe.
    let checks_probes =
        assessment.has_regressed() || (changes_version && !intent.step.is_in_cluster());
    let mut problem = (cni_checks::describe_agent_conflict(workload).filter(|_| changes_version))
        .or_else(|| cni_checks::describe_stale_probe(workload).filter(|_| checks_probes));
    if problem.is_none() && !matches!(assessment, Assessment::Broken(_)) {
        problem = cni_checks::track_sandbox_failures(cx, intent, workload)?;
    }
    Ok(match (problem, assessment) {
        (Some(message), _) => Assessment::Broken(build_failure(Reason::Unhealthy, message)),
        (None, Assessment::Healthy) if intent.sandbox_failing_since.is_some() => {
            Assessment::Unavailable
        }
        (None, assessment) => assessment,
    })
}

/// For a Deployment, and for a DaemonSet that has no node baseline.
fn assess_counts(
    cx: &AddonContext,
    intent: &Intent,
    workload: &Workload,
    found: Found,
) -> Assessment {
    let (health, before) = (&workload.health, intent.before.health.as_ref());
    // Zero ready of zero is not health, where there were pods before the step.
    let was_disabled = found == Found::Disabled && before.is_some_and(|before| before.ready > 0);
    if was_disabled || health::has_regressed(health, before) {
        assess_unavailable(cx, intent, health.pod_failure)
    } else if health::has_rolled_out(health, before) {
        Assessment::Healthy
    } else {
        Assessment::Incomplete
    }
}

/// Lists the pods only where the DaemonSet's counts are inconclusive.
fn assess_nodes(
    cx: &AddonContext,
    intent: &Intent,
    workload: &Workload,
    baseline: &NodeBaseline,
) -> Result<Assessment, Read> {
    let health = &workload.health;
    let is_rescheduled = !baseline.ready.is_empty()
        && node_health::hash_scheduling(workload) != baseline.scheduling_hash;
    let is_progress_overdue = cx.now >= intent.progressed_at + KUBELET_TIMEOUT.min(intent.timeout);
    let has_old_pods = health.updated + health.count_unready() < health.desired;
    let is_complete = [health.running, health.updated, health.ready] == [health.desired; 3];
    if !health.current || (has_old_pods && health.pod_failure.is_none() && !is_progress_overdue) {
        return Ok(Assessment::Incomplete);
    }
    if is_complete && !is_rescheduled {
        return Ok(Assessment::Healthy);
    }
    let Ok(pods) = cx.inventory.get_pods(&cx.addon)? else { return Ok(Assessment::Unavailable) };
    let served: NodeSet = pods.iter().map(|pod| pod.node.as_str()).collect();
    let unserved = baseline.ready.difference(&served);
    // With fewer pods than desired, one may be between its deletion and its replacement.
    if is_rescheduled && !unserved.is_empty() && pods.len() >= health.desired as usize {
        let replaced = cx.inventory.get_replaced_nodes(&cx.addon)?.clone().unwrap_or_default();
        match cx.inventory.get_ready_nodes(unserved.difference(&replaced))? {
            Ok(nodes) if nodes.is_empty() => {}
            Ok(nodes) => {
                let message = format!(
                    "The step's selector, affinity or tolerations took {} off nodes that it served, among them {}.",
                    cx.addon,
                    list(nodes)
                );
                return Ok(Assessment::Broken(build_failure(Reason::Unhealthy, message)));
            }
            Err(_) => return Ok(Assessment::Unavailable),
        }
    }
    let before = intent.before.health.unwrap_or_default();
    Ok(
        match node_health::evaluate_rollout(
            pods,
            health,
            &before,
            &baseline.ready,
            is_progress_overdue,
        ) {
            NodeRollout::Complete => Assessment::Healthy,
            NodeRollout::Incomplete => Assessment::Incomplete,
            NodeRollout::Stalled(nodes) => Assessment::Stalled(nodes),
            NodeRollout::Unavailable(pod_failure) => assess_unavailable(cx, intent, pod_failure),
        },
    )
}

fn assess_unavailable(
    cx: &AddonContext,
    intent: &Intent,
    pod_failure: Option<PodFailure>,
) -> Assessment {
    let release = describe_release(cx, intent);
    Assessment::Broken(match pod_failure {
        None => return Assessment::Unavailable,
        Some(PodFailure::ImagePull) => {
            build_failure(Reason::ImagePullFailed, format!("Nodes could not pull {release}."))
        }
        Some(PodFailure::CrashLoop) => {
            build_failure(Reason::CrashLoop, format!("The pods of {release} keep crashing."))
        }
    })
}

pub fn describe_release(cx: &AddonContext, intent: &Intent) -> String {
    format!(
        "{} {}",
        cx.addon,
        intent.step.to().map(|version| version.to_string()).unwrap_or_default()
    )
}
