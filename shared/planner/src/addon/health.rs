//! Whether a workload is healthy after a change, by its pod counts.

use addonkeeper_core::inventory::Health;

/// Every pod that could be replaced was, and the workload has not regressed. Pods that were unready
/// before, as on a dead node, do not count as a regression.
pub fn has_rolled_out(current_health: &Health, before: Option<&Health>) -> bool {
    let tolerated_unready_count = before.map_or(0, Health::count_unready);
    // Where pods were crashing, their replacements may only have been too young to crash yet.
    let has_recovered = before.is_none_or(|before| before.pod_failure.is_none())
        || current_health.count_unready() < tolerated_unready_count
        || (current_health.pod_failure.is_some()
            && current_health.updated >= current_health.desired);
    current_health.current
        && has_recovered
        && !has_regressed(current_health, before)
        && current_health.updated + tolerated_unready_count >= current_health.desired.max(current_health.running)
        // More pods are ready than there are old ones, so a new one has been seen to work.
        && (current_health.desired == 0 || (current_health.updated > 0 && current_health.ready > current_health.running.saturating_sub(current_health.updated)))
}

pub fn has_regressed(current_health: &Health, before: Option<&Health>) -> bool {
    let before = before.copied().unwrap_or_default();
    current_health.count_unready() > before.count_unready()
        || current_health.unready_running_count > before.unready_running_count
        || (current_health.pod_failure.is_some() && before.pod_failure.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;
    use addonkeeper_core::inventory::PodFailure;

    fn build_health(desired: u32, updated: u32, ready: u32) -> Health {
        Health { current: true, desired, running: desired, updated, ready, ..Health::default() }
    }

    #[test]
    fn a_dead_node_does_not_fail_a_rollout_but_a_newly_unready_pod_does() {
        let before = build_health(10, 10, 9);
        assert!(has_rolled_out(&build_health(10, 9, 9), Some(&before)));
        assert!(!has_rolled_out(&build_health(10, 10, 8), Some(&before)));
        assert!(!has_rolled_out(&build_health(10, 8, 9), Some(&before)));
    }

    #[test]
    fn ready_old_pod_does_not_complete_rollout_of_unready_new_pods() {
        let (before, surging) =
            (build_health(2, 2, 1), Health { running: 3, ..build_health(2, 2, 1) });
        assert!(!has_rolled_out(&surging, Some(&before)));
        assert!(has_rolled_out(&build_health(2, 2, 1), Some(&before)));
        assert!(!has_rolled_out(&build_health(4, 2, 2), Some(&build_health(4, 4, 2))));
    }

    #[test]
    fn stale_spec_or_old_pods_do_not_complete_rollout() {
        let healthy = build_health(2, 2, 2);
        assert!(!has_rolled_out(&Health { current: false, ..healthy }, Some(&healthy)));
        assert!(!has_rolled_out(&Health { running: 3, ..healthy }, Some(&healthy)));
        assert!(!has_rolled_out(
            &Health { pod_failure: Some(PodFailure::CrashLoop), ..healthy },
            Some(&healthy)
        ));
    }
}
