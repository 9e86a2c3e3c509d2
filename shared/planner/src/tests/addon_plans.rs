//! The steps that are planned for one add-on, and what blocks them.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    fleet::Fleet,
    history::LastApplied,
    inventory::{AddonStatus, Issue, Nodes},
    operation::{FailedCreate, Phase},
    outcome::Found,
    reason::Reason,
    run::{Goal, Trigger},
    snapshot::{Delta, Snapshot},
    step::{Purpose, Settings},
};

use super::{
    case::{Case, assert_table, describe_planned, describe_stop},
    fixture::{START, seconds},
    model::REGISTRY,
};
use crate::{
    addon::{
        context::{Stop, build_failure},
        defaults::NODE_AGENT,
        installation, removal_guards,
    },
    operation::{condition, dispatch},
    run::{advance, serial_order::SerialOrder},
};

const DNS_UPDATE: &str = "update to v1.33.4-eksbuild.1";

fn set_last_settings(case: &mut Case, repeats: u32, age: i64) {
    case.set_policy("version: compatible, configuration: { replicaCount: 3 }");
    let settings = Settings { role: None, values: Some("replicaCount: 3".into()) }.fingerprint();
    let (version, at) = (case.get_version(2), START - seconds(age));
    case.get_history().set = Some(LastApplied { version, choice: None, at, settings, repeats });
}

fn set_rollout_goal(case: &mut Case, is_running: bool) {
    case.run.goal = Goal::Rollout {
        id: "id".into(),
        targets: [(case.addon.clone(), case.get_version(3))].into(),
    };
    case.fixture.fleet.rollout = is_running.then(|| "id".into());
}

fn set_revert_goal(case: &mut Case) {
    case.run.goal = Goal::Revert(
        [(case.addon.clone(), Snapshot::from_step(&case.build_update()).unwrap())].into(),
    );
    case.install(3);
}

#[test]
fn a_managed_coredns_is_updated_unless_something_forbids_it() {
    let settings_update = "update the settings, setting replicaCount";
    assert_table(
        || Case::new(Addon::CoreDns),
        Case::plan_addon,
        &[
            (|_| {}, DNS_UPDATE),
            (|it| it.get_health().unschedulable = true, "waiting waiting-for-nodes"),
            (
                |it| it.get_details().rbac_rules = Some(BTreeSet::new()),
                "blocked missing-permission",
            ),
            (|it| it.delete_workload(), "skipped parked"),
            (
                |it| {
                    it.delete_workload();
                    it.get_managed().other_namespace = true
                },
                DNS_UPDATE,
            ),
            (
                |it| it.fixture.set_policy("customCni: cilium, addons: { coredns: skip }"),
                "skipped skipped-by-policy",
            ),
            (|it| set_last_settings(it, 0, 89), "waiting in-progress"),
            (
                |it| {
                    set_last_settings(it, 0, 89);
                    it.run.preview = true
                },
                settings_update,
            ),
            (|it| set_last_settings(it, 2, 90), settings_update),
            (
                |it| {
                    set_last_settings(it, 2, 90);
                    it.run.trigger = Trigger::Schedule
                },
                "blocked version-lowered",
            ),
            (|it| set_rollout_goal(it, true), DNS_UPDATE),
            (|it| set_rollout_goal(it, false), "skipped not-in-run"),
            (
                |it| {
                    set_rollout_goal(it, true);
                    it.set_policy("action: remove")
                },
                "skipped not-in-run",
            ),
            (
                |it| {
                    set_revert_goal(it);
                    it.fixture.set_policy("customCni: cilium")
                },
                "revert to v1.32.3-eksbuild.1",
            ),
            (
                |it| {
                    set_revert_goal(it);
                    it.set_policy("action: observe")
                },
                "blocked cannot-revert",
            ),
        ],
    );
}

#[test]
fn a_failed_update_is_sent_again_only_if_its_image_was_not_delivered() {
    for (image_index, expected) in [(3, "unchanged up-to-date"), (2, "update the settings")] {
        let mut case = Case::new(Addon::CoreDns);
        case.install(image_index);
        (case.get_managed().version, case.get_managed().status) =
            (case.get_version(3).to_string(), AddonStatus::UpdateFailed);
        assert_eq!(case.plan_addon(), expected);
    }
}

#[test]
fn a_deleted_workload_is_attributed_to_whoever_showed_it() {
    let mut case = Case::new(Addon::CoreDns);
    case.delete_workload();
    let describe = |case: &Case| match case.with_context(dispatch::plan_addon) {
        Err(Stop::Condition(condition)) => condition.message,
        _ => panic!("the add-on is not skipped"),
    };
    assert!(describe(&case).starts_with("Its workload was deleted"));
    case.deny_kubernetes();
    case.get_managed()
        .issues
        .push(Issue { code: "K8sResourceNotFound".into(), message: String::new() });
    assert!(describe(&case).starts_with("EKS reports"));
}

fn add_agent(case: &mut Case, tag: &str) {
    case.add_container(NODE_AGENT, &format!("{REGISTRY}/aws-network-policy-agent:{tag}"));
}

#[test]
fn a_pinned_node_agent_blocks_a_managed_update_that_would_keep_it() {
    assert_table(
        || Case::new(Addon::VpcCni),
        Case::plan_addon,
        &[
            (|it| add_agent(it, "v1.2.0"), "update to v1.20.4-eksbuild.1"),
            (|it| add_agent(it, "v1.1.6"), "blocked conflict"),
            (
                |it| {
                    add_agent(it, "v1.1.6");
                    it.set_policy("conflicts: overwrite")
                },
                "update to v1.20.4-eksbuild.1, overwriting conflicts",
            ),
        ],
    );
}

fn build_self_managed(addon: Addon) -> Case {
    let mut case = Case::new(addon);
    case.detach();
    case
}

#[test]
fn a_patch_keeps_the_style_of_its_tag_and_moves_an_old_node_agent() {
    assert_eq!(
        build_self_managed(Addon::KubeProxy).plan_addon(),
        "update in place to kube-proxy:v1.33.4-eksbuild.1"
    );
    assert_table(
        || build_self_managed(Addon::VpcCni),
        Case::plan_addon,
        &[
            (|it| add_agent(it, "v1.2.1"), "unchanged in-place-limit"),
            (
                |it| add_agent(it, "v1.1.6"),
                "update in place to amazon-k8s-cni:v1.19.3-eksbuild.1, aws-network-policy-agent:v1.2.0",
            ),
        ],
    );
    let Err(Stop::Condition(limit)) =
        build_self_managed(Addon::VpcCni).with_context(dispatch::plan_addon)
    else {
        panic!("no limit")
    };
    assert!(limit.message.contains("within v1.19"), "{}", limit.message);
}

#[test]
fn an_adoption_overwrites_only_packaging_and_starts_at_a_version_that_takes_its_settings() {
    fn add_conflict(case: &mut Case, conflict: &str) {
        let (conflicts, failure) = (vec![conflict.into()], build_failure(Reason::Conflict, ""));
        case.get_operation().phase =
            Phase::RecoveringCreate(FailedCreate { conflicts, failure, at: Some(START) });
    }
    let build = || {
        let mut case = Case::new(Addon::KubeProxy);
        case.install(3);
        case.detach();
        case.set_policy("selfManaged: adopt");
        case
    };
    assert_table(
        build,
        Case::plan_addon,
        &[
            (
                |it| add_conflict(it, "ClusterRole.rbac x - .rules"),
                "adopt at v1.33.4-eksbuild.1, overwriting conflicts",
            ),
            (|it| add_conflict(it, "ClusterRole.rbac x - .aggregationRule"), "blocked conflict"),
            (
                |it| it.set_policy("selfManaged: adopt, version: v1.33.5-eksbuild.1"),
                "adopt at v1.33.4-eksbuild.1, update to v1.33.5-eksbuild.1",
            ),
            (
                |it| {
                    it.set_policy(
                        "selfManaged: adopt, version: v1.33.5-eksbuild.1, configuration: { a: b }",
                    );
                    it.inventory.schemas.insert((Addon::KubeProxy, it.get_version(3)), None);
                },
                "adopt at v1.33.5-eksbuild.1, setting a",
            ),
        ],
    );
}

#[test]
fn an_install_of_coredns_checks_its_corefile() {
    let mut case = build_self_managed(Addon::CoreDns);
    case.delete_workload();
    case.set_policy("action: ensure, configuration: { corefile: '.:53 { errors }' }");
    assert_eq!(case.plan_addon(), "blocked corefile-incompatible");
}

#[test]
fn a_recognised_replacement_cni_must_run_wherever_a_linux_node_may_exist() {
    fn set_nodes(case: &mut Case, listed: bool, linux: u32) {
        case.inventory.nodes =
            Some(Ok(Nodes { listed, some: vec!["node".into()], ordinary: 1, linux }));
    }
    let build = || {
        let mut case = Case::new(Addon::VpcCni);
        case.fixture.set_policy("customCni: cilium");
        case.delete_workload();
        case
    };
    let evaluate = |case: &mut Case| {
        case.with_context(|cx| {
            let installation = installation::classify_addon(cx).unwrap();
            describe_planned(removal_guards::check_removal_guards(cx, &installation))
        })
    };
    assert_table(
        build,
        evaluate,
        &[
            (|it| set_nodes(it, true, 1), "blocked cni-mismatch"),
            (|it| set_nodes(it, false, 0), "blocked cni-mismatch"),
            (|it| set_nodes(it, true, 0), "ok"),
            (|it| it.fixture.set_policy("customCni: in-house"), "ok"),
        ],
    );
}

#[test]
fn a_change_is_described_by_what_moved() {
    for (found, to, expected) in [
        (Found::Managed, "v2", "Moved from v1 to v2."),
        (Found::SelfManaged, "v2", "Moved from v1 to v2."),
        (Found::Managed, "v1", "Changed the settings."),
        (Found::SelfManaged, "v1", "Moved its other images to those of v1."),
    ] {
        let mut case = Case::new(Addon::VpcCni);
        (case.get_progress().from, case.get_progress().found) = (Some("v1".into()), Some(found));
        let change = case.with_context(|cx| {
            condition::describe_change(cx, Purpose::Sync, Some(to.into()), None, true)
        });
        assert_eq!(change.message, expected);
    }
}

#[test]
fn settings_that_failed_are_sent_again_only_on_request_and_corrected_ones_at_once() {
    fn record_failure(case: &mut Case, values: &str) {
        case.run.trigger = Trigger::Schedule;
        case.fixture.set_policy("applyOn: [schedule], addons: { coredns: { version: compatible, configuration: { replicaCount: 3 } } }");
        let fingerprint = Settings { role: None, values: Some(values.into()) }.fingerprint();
        (case.get_history().failed, case.get_history().failed_settings) = (true, Some(fingerprint));
    }
    let evaluate = |case: &mut Case| {
        describe_stop(case.with_context(|cx| {
            advance::advance_addon(cx, &SerialOrder::default(), &mut Fleet::default())
        }))
    };
    assert_table(
        || Case::new(Addon::CoreDns),
        evaluate,
        &[
            (|it| record_failure(it, "replicaCount: 3"), "blocked settings-reverted"),
            (|it| record_failure(it, "replicaCount: 0"), "waiting in-progress"),
            (
                |it| {
                    record_failure(it, "replicaCount: 3");
                    it.run.trigger = Trigger::Manual
                },
                "waiting in-progress",
            ),
        ],
    );
}

#[test]
fn a_requested_revert_checks_the_schema_of_each_intermediate_version() {
    for (index, expected) in [
        (3, "blocked invalid-configuration"),
        (2, "revert to v1.20.4-eksbuild.1, setting a, revert to v1.19.3-eksbuild.1"),
    ] {
        let mut case = Case::new(Addon::VpcCni);
        let before = Settings { role: None, values: Some("a: b".into()) };
        let delta = Delta::Managed { before, after: Settings::default() };
        let snapshot = Snapshot { before: case.get_version(2), after: case.get_version(4), delta };
        case.run.goal = Goal::Revert([(Addon::VpcCni, snapshot)].into());
        case.install(4);
        case.inventory.schemas.insert((Addon::VpcCni, case.get_version(index)), None);
        assert_eq!(case.plan_addon(), expected);
    }
}

#[test]
fn a_revert_of_a_patch_does_not_detach_an_addon_that_someone_has_adopted() {
    let mut case = Case::new(Addon::KubeProxy);
    let snapshot = Snapshot {
        before: case.get_version(1),
        after: case.get_version(2),
        delta: Delta::InPlace(Vec::new()),
    };
    case.run.goal = Goal::Revert([(Addon::KubeProxy, snapshot)].into());
    case.get_progress().done.push((Purpose::Revert, String::new()));
    assert_eq!(case.plan_addon(), "blocked cannot-revert");
}
