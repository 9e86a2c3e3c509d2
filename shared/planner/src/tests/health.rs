//! An add-on's health, and what it says about a step or a version.

use addonkeeper_core::{
    addon::Addon,
    fleet::{Fleet, Release},
    intent::Intent,
    inventory::{AddonStatus, Health, PodFailure, SandboxFailure},
    outcome::Found,
    reason::Reason,
    step::{Purpose, Step, Write},
};
use serde_json::json;

use super::{
    case::{Case, assert_table, describe_planned, describe_stop},
    fixture::START,
};
use crate::{
    addon::{
        assessment::{self, Assessment},
        cni_checks,
        context::{AddonContext, build_failure},
        findings, health, installation, release_health,
    },
    operation::probation,
};

fn build_health(updated: u32, ready: u32) -> Health {
    Health { current: true, desired: 3, running: 3, updated, ready, ..Health::default() }
}

#[test]
fn an_idle_addon_is_examined_if_it_was_read_and_is_unhealthy_if_its_pods_fail_or_stall() {
    let evaluate = |case: &mut Case| {
        case.with_context(|cx| (findings::is_examined(cx), findings::is_unhealthy(cx)))
    };
    assert_table(
        || Case::new(Addon::CoreDns),
        evaluate,
        &[
            (|_| {}, (true, false)),
            (|it| it.get_health().pod_failure = Some(PodFailure::CrashLoop), (true, true)),
            (|it| *it.get_health() = build_health(1, 2), (true, true)),
            (|it| *it.get_health() = build_health(2, 2), (true, false)),
            (
                |it| *it.get_health() = Health { current: false, ..build_health(1, 2) },
                (true, false),
            ),
            (
                |it| *it.get_health() = Health { unschedulable: true, ..build_health(1, 2) },
                (true, false),
            ),
            (|it| it.get_managed().status = AddonStatus::Degraded, (true, true)),
            (|it| it.deny_kubernetes(), (true, false)),
            (|it| it.detach(), (true, false)),
            (
                |it| {
                    it.detach();
                    it.deny_kubernetes()
                },
                (false, false),
            ),
            (
                |it| {
                    (it.get_progress().attempts, it.get_managed().status) =
                        (1, AddonStatus::Degraded)
                },
                (false, false),
            ),
            (|it| it.start_step(it.build_update()), (false, false)),
        ],
    );
}

#[test]
fn a_finished_cni_is_read_for_its_findings_only_if_it_was_observed() {
    let evaluate = |case: &mut Case| {
        case.inventory.workloads.clear();
        case.with_input(|input| {
            findings::collect_findings(&input, &[AddonContext::new(input, Addon::VpcCni)], true)
                .is_err()
        })
    };
    assert_table(
        || Case::new(Addon::VpcCni),
        evaluate,
        &[
            (
                |it| {
                    (it.get_progress().verified, it.get_progress().found) =
                        (true, Some(Found::Managed))
                },
                true,
            ),
            (
                |it| {
                    (it.get_progress().verified, it.get_progress().found) =
                        (true, Some(Found::Absent))
                },
                false,
            ),
            (|it| it.get_progress().found = Some(Found::Managed), false),
        ],
    );
}

#[test]
fn a_version_is_proven_only_by_healthy_pods_of_an_active_addon() {
    let evaluate = |case: &mut Case| {
        let mut fleet = case.fixture.fleet.clone();
        case.with_context(|cx| {
            installation::classify_addon(cx).unwrap();
            release_health::record_release_health(cx, &mut fleet).unwrap();
            fleet.is_proven(&cx.to_release(case.get_version(2)))
        })
    };
    assert_table(
        || Case::new(Addon::KubeProxy),
        evaluate,
        &[
            (|_| {}, true),
            (|it| *it.get_health() = build_health(2, 2), true),
            (|it| *it.get_health() = build_health(1, 3), false),
            (|it| *it.get_health() = build_health(3, 1), false),
            (|it| it.get_health().current = false, false),
            (|it| it.get_health().pod_failure = Some(PodFailure::CrashLoop), false),
            (|it| it.get_managed().status = AddonStatus::Degraded, false),
            (|it| it.deny_kubernetes(), false),
            (
                |it| {
                    let release = Release { addon: Addon::KubeProxy, version: it.get_version(2) };
                    it.fixture.fleet.record_healthy(
                        release.clone(),
                        &it.inventory.cluster.arn,
                        START,
                    );
                    it.fixture.fleet.record_failure(release, &it.inventory.cluster.arn, START);
                },
                true,
            ),
        ],
    );
}

#[test]
fn only_a_pull_failure_of_a_patch_is_not_counted_against_its_version() {
    let case = Case::new(Addon::KubeProxy);
    let write = Write::Patch { version: case.get_version(3), images: Vec::new(), template: None };
    let (update, patch) = (case.build_update(), Step { write, ..case.build_update() });
    for (step, reason, count) in [
        (&patch, Reason::ImagePullFailed, 0),
        (&patch, Reason::CrashLoop, 1),
        (&update, Reason::ImagePullFailed, 1),
    ] {
        let mut fleet = Fleet::default();
        case.with_context(|cx| {
            release_health::record_release_failure(cx, step, &build_failure(reason, ""), &mut fleet)
        });
        assert_eq!(fleet.releases.len(), count, "{step} {reason}");
    }
}

#[test]
fn a_workload_that_was_failing_has_rolled_out_once_more_pods_are_ready() {
    let before = Health { pod_failure: Some(PodFailure::CrashLoop), ..build_health(3, 2) };
    assert!(health::has_rolled_out(&build_health(3, 3), Some(&before)));
    assert!(!health::has_rolled_out(&build_health(3, 2), Some(&before)));
}

#[test]
fn progress_is_the_number_of_pods_that_are_new_and_ready() {
    let mut case = Case::new(Addon::KubeProxy);
    case.start_step(case.build_update());
    case.advance_clock(60);
    // The counts of the last two rows began with all three old pods, before the spec changed.
    for (rolled, desired, updated, expected) in [
        (0, 3, 1, (1, 60)),
        (1, 3, 1, (1, 0)),
        (2, 4, 1, (2, 0)),
        (3, 3, 1, (1, 0)),
        (3, 4, 1, (1, 0)),
    ] {
        *case.get_health() = Health { desired, ..build_health(updated, 3) };
        let mut intent = Intent { rolled, ..case.get_intent().clone() };
        case.with_context(|cx| {
            let installation = installation::classify_addon(cx).unwrap();
            assessment::track_progress(cx, &mut intent, &installation);
        });
        assert_eq!((intent.rolled, intent.progressed_at.duration_since(START).as_secs()), expected);
    }
}

#[test]
fn a_step_is_broken_if_its_scheduling_takes_the_addon_off_a_ready_node() {
    let build = || {
        let mut case = Case::new(Addon::KubeProxy);
        case.start_step(case.build_update());
        let removed = case
            .inventory
            .pods
            .get_mut(&Addon::KubeProxy)
            .unwrap()
            .as_mut()
            .unwrap()
            .pop()
            .unwrap();
        case.inventory
            .ready_nodes
            .insert([removed.node.as_str()].into_iter().collect(), Ok(vec![removed.node]));
        *case.get_health() = Health { desired: 2, running: 2, ..build_health(2, 2) };
        case
    };
    let evaluate = |case: &mut Case| {
        let mut intent = case.get_intent().clone();
        case.with_context(|cx| {
            let installation = installation::classify_addon(cx).unwrap();
            let assessment = assessment::assess_step(cx, &mut intent, &installation);
            matches!(assessment.map_err(describe_stop).unwrap(), Assessment::Broken(_))
        })
    };
    fn add_selector(case: &mut Case) {
        case.get_workload().template.0["spec"]["nodeSelector"] = json!({"pool": "a"});
    }
    assert_table(
        build,
        evaluate,
        &[
            (|_| {}, false),
            (add_selector, true),
            (
                |it| {
                    add_selector(it);
                    it.get_health().desired = 3
                },
                false,
            ),
            (|it| it.get_health().ready = 1, false),
        ],
    );
}

#[test]
fn a_baseline_has_nodes_only_for_an_observed_step_that_leaves_pods() {
    for (purpose, is_readable, has_nodes) in
        [(Purpose::Sync, true, true), (Purpose::Remove, true, false), (Purpose::Sync, false, false)]
    {
        let mut case = Case::new(Addon::KubeProxy);
        if !is_readable {
            case.deny_kubernetes();
        }
        case.start_step(Step { purpose, ..case.build_update() });
        assert_eq!(case.get_intent().before.nodes.is_some(), has_nodes, "{purpose} {is_readable}");
    }
}

#[test]
fn a_sandbox_failure_is_new_only_on_another_node_with_another_cause() {
    let build = |node: &str, cause: &str| {
        Some(Ok(vec![SandboxFailure { node: node.into(), cause: cause.into() }]))
    };
    for (node, cause, is_new) in
        [("node-1", "new", true), ("node-0", "new", false), ("node-1", "old", false)]
    {
        let mut case = Case::new(Addon::VpcCni);
        case.inventory.sandbox_failures = build("node-0", "old");
        case.start_step(case.build_update());
        case.inventory.sandbox_failures = build(node, cause);
        let (mut intent, workload) = (case.get_intent().clone(), case.get_workload().clone());
        assert_eq!(
            describe_planned(case.with_context(|cx| cni_checks::track_sandbox_failures(
                cx,
                &mut intent,
                &workload
            ))),
            "ok"
        );
        assert_eq!(intent.sandbox_failing_since.is_some(), is_new, "{node} {cause}");
    }
}

#[test]
fn only_unready_pods_that_use_the_cni_put_it_on_probation() {
    for (addon, ready, has_step, expected) in [
        (Addon::CoreDns, 1, true, true),
        (Addon::CoreDns, 2, true, false),
        (Addon::CoreDns, 1, false, false),
        (Addon::KubeProxy, 1, true, false),
    ] {
        let mut case = Case::new(addon);
        if has_step {
            case.start_step(case.build_update());
        }
        case.get_health().ready = ready;
        assert_eq!(
            case.with_context(|cx| probation::awaits_pod_network(cx)),
            expected,
            "{} {ready}",
            case.addon
        );
    }
}
