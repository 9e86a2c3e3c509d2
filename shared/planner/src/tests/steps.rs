//! How a step in flight ends.

use addonkeeper_core::{
    addon::Addon,
    fleet::Fleet,
    history::LastApplied,
    intent::{RejectionKind, WriteResponse},
    inventory::{AddonStatus, AddonUpdate, PodFailure, PodState, UpdateStatus},
    operation::{FailedCreate, Phase},
    reason::Reason,
    step::{Purpose, Settings, Step, Write},
};

use super::{
    case::{Case, assert_table, describe_planned},
    fixture::{START, seconds},
    model::REGISTRY,
};
use crate::{
    addon::{context::build_failure, defaults::NODE_AGENT},
    operation::{create::DETACH_STEP, response},
};

const WAITING: &str = "waiting in-progress";
const SYNCED: &str = "updated synced";

/// An update that was accepted 100 s ago, and that EKS shows as delivered.
fn deliver_update(addon: Addon) -> Case {
    let mut case = Case::new(addon);
    case.start_step(case.build_update());
    case.install(3);
    case.get_intent().ended_at = Some(START);
    case.advance_clock(100);
    case
}

fn set_values(case: &mut Case) {
    case.get_managed().settings.values = Some("replicaCount: 3".into());
}

fn set_image(case: &mut Case, index: usize) {
    case.get_workload().containers[0].image =
        format!("{REGISTRY}/coredns:{}", case.get_version(index));
}

fn add_update(case: &mut Case, status: UpdateStatus, values: Option<&str>) {
    let (created_at, version) = (Some(START), Some(case.get_version(3)));
    let update = AddonUpdate {
        status,
        created_at,
        version,
        values: values.map(Into::into),
        errors: Vec::new(),
    };
    case.inventory.update_ids.insert(case.addon.clone(), vec!["id".into()]);
    case.inventory.updates.insert((case.addon.clone(), "id".into()), Some(update));
}

#[test]
fn an_update_is_done_once_its_version_settings_and_image_are_delivered() {
    assert_table(
        || deliver_update(Addon::CoreDns),
        Case::evaluate_step,
        &[
            (|_| {}, SYNCED),
            (|it| it.advance_clock(-20), WAITING),
            (set_values, "failed not-delivered"),
            (|it| set_image(it, 2), "failed not-delivered"),
            // A tag need not equal the add-on's version, and may have had it already.
            (|it| set_image(it, 4), SYNCED),
            (
                |it| {
                    it.get_intent().before.image =
                        Some(it.get_workload().containers[0].image.clone())
                },
                SYNCED,
            ),
            (|it| it.install(2), "blocked version-lowered"),
            (
                |it| {
                    add_update(it, UpdateStatus::Failed, None);
                    it.get_intent().response =
                        WriteResponse::Accepted { update: Some("id".into()) };
                    set_values(it);
                },
                "failed not-delivered",
            ),
        ],
    );
}

#[test]
fn an_unproven_kube_proxy_must_stay_healthy_unless_it_is_a_rollback() {
    assert_table(
        || deliver_update(Addon::KubeProxy),
        Case::evaluate_step,
        &[
            (|_| {}, WAITING),
            (|it| it.get_intent().healthy_since = Some(START + seconds(71)), WAITING),
            (|it| it.get_intent().healthy_since = Some(START + seconds(70)), SYNCED),
            (|it| it.get_intent().step.purpose = Purpose::Revert, "updated reverted-on-request"),
        ],
    );
}

#[test]
fn an_unacknowledged_update_is_recognised_by_its_version_and_values() {
    let build = || {
        let mut case = deliver_update(Addon::CoreDns);
        let intent = case.get_intent();
        intent.response = WriteResponse::Unknown;
        let Write::Update { settings, .. } = &mut intent.step.write else { panic!("no update") };
        settings.values = Some("replicaCount: 3".into());
        set_values(&mut case);
        case
    };
    assert_table(
        build,
        Case::evaluate_step,
        &[
            (|_| {}, "unchanged addon-busy"),
            (|it| add_update(it, UpdateStatus::Successful, None), SYNCED),
            (|it| add_update(it, UpdateStatus::Successful, Some(r#"{"replicaCount":3}"#)), SYNCED),
            (
                |it| add_update(it, UpdateStatus::Successful, Some("replicaCount: 4")),
                "unchanged addon-busy",
            ),
        ],
    );
}

/// A creation of the installed version, in place of an absent add-on.
fn start_creation(purpose: Purpose) -> Case {
    let mut case = Case::new(Addon::CoreDns);
    let write = Write::Create {
        version: case.get_version(2),
        settings: Settings::default(),
        overwrite: false,
    };
    case.start_step(Step { purpose, from: None, write });
    case
}

#[test]
fn an_unacknowledged_creation_is_recognised_by_its_version_and_settings() {
    let build = || {
        let mut case = start_creation(Purpose::Install);
        case.get_intent().response = WriteResponse::Unknown;
        case
    };
    assert_table(
        build,
        Case::evaluate_step,
        &[
            (|_| {}, "installed installed"),
            (set_values, "unchanged addon-busy"),
            (|it| it.install(3), "unchanged addon-busy"),
            (|it| it.detach(), WAITING),
        ],
    );
}

#[test]
fn an_import_for_removal_waits_two_minutes_for_its_creation() {
    fn keep_creating(case: &mut Case, elapsed: i64) {
        case.get_managed().status = AddonStatus::Creating;
        case.advance_clock(elapsed);
    }
    assert_table(
        || start_creation(Purpose::Remove),
        Case::evaluate_step,
        &[
            (|_| {}, "removed removed"),
            (|it| keep_creating(it, 119), WAITING),
            (|it| keep_creating(it, 120), "removed removed"),
        ],
    );
}

#[test]
fn a_failed_creation_counts_against_its_version_only_if_it_regressed() {
    for (pod_failure, count) in [(None, 0), (Some(PodFailure::CrashLoop), 1)] {
        let (mut case, mut fleet) = (start_creation(Purpose::Install), Fleet::default());
        (case.get_managed().status, case.get_health().pod_failure) =
            (AddonStatus::CreateFailed, pod_failure);
        assert_eq!(
            describe_planned(case.with_context(|cx| response::watch_step(cx, &mut fleet))),
            "ok"
        );
        assert_eq!(fleet.releases.len(), count, "{pod_failure:?}");
    }
}

#[test]
fn a_patch_that_a_dead_node_stalls_ends_after_ten_minutes() {
    let build = || {
        let mut case = Case::new(Addon::KubeProxy);
        let pods = case.inventory.pods.get_mut(&Addon::KubeProxy).unwrap().as_mut().unwrap();
        pods.iter_mut().for_each(|pod| pod.updated = false);
        pods[0].state = PodState::AwaitingKubelet;
        (case.get_health().updated, case.get_health().ready) = (0, 2);
        let write =
            Write::Patch { version: case.get_version(3), images: Vec::new(), template: None };
        case.start_step(Step { write, ..case.build_update() });
        case
    };
    assert_table(
        build,
        Case::evaluate_step,
        &[
            (|it| it.advance_clock(599), WAITING),
            (|it| it.advance_clock(600), "blocked nodes-not-ready"),
        ],
    );
}

#[test]
fn a_deletion_waits_for_its_own_workload_and_not_for_a_new_one() {
    let build = || {
        let mut case = Case::new(Addon::KubeProxy);
        let write = Write::DeleteObjects { uid: Some("uid".into()), objects: Vec::new() };
        case.start_step(Step { purpose: Purpose::Remove, from: None, write });
        case
    };
    assert_table(
        build,
        Case::evaluate_step,
        &[(|_| {}, WAITING), (|it| it.get_workload().uid = "new".into(), "removed removed")],
    );
}

#[test]
fn a_write_that_rbac_rejects_is_retried_only_while_a_grant_may_be_pending() {
    let build = || {
        let mut case = deliver_update(Addon::CoreDns);
        case.get_intent().response = WriteResponse::Refused(RejectionKind::Rbac, "403".into());
        case.inventory.can_grant = true;
        case
    };
    let (retried, blocked) = ("unchanged addon-busy", "blocked no-kubernetes-access");
    assert_table(
        build,
        Case::evaluate_step,
        &[
            (|_| {}, retried),
            (|it| it.fixture.state.history.edit_granted_at = Some(START), retried),
            (|it| it.fixture.state.history.edit_granted_at = Some(START - seconds(20)), blocked),
            (|it| it.inventory.can_grant = false, blocked),
            (|it| it.run.grant_refusal = Some("denied".into()), blocked),
            (
                |it| {
                    it.get_progress().busy_since = Some(START - seconds(60));
                    it.advance_clock(-41)
                },
                WAITING,
            ),
        ],
    );
}

#[test]
fn the_conflicts_of_a_failed_creation_do_not_age_during_its_clean_up() {
    let mut case = Case::new(Addon::CoreDns);
    case.start_step(DETACH_STEP);
    let failure = build_failure(Reason::Conflict, "");
    let failed = FailedCreate { conflicts: vec!["field".into()], failure, at: Some(START) };
    case.get_operation().phase = Phase::RecoveringCreate(failed.clone());
    case.detach();
    case.advance_clock(400);
    case.with_context(|cx| {
        assert_eq!(describe_planned(response::watch_step(cx, &mut Fleet::default())), "ok");
        assert_eq!(
            cx.operation.phase,
            Phase::RecoveringCreate(FailedCreate { at: Some(cx.now), ..failed })
        );
    });
}

#[test]
fn repeats_count_deliveries_of_the_same_version_and_settings() {
    for (index, expected) in [(3, 1), (2, 0)] {
        let mut case = deliver_update(Addon::CoreDns);
        let (version, settings) = (case.get_version(index), Settings::default().fingerprint());
        case.get_history().set =
            Some(LastApplied { version, choice: None, at: START, settings, repeats: 0 });
        case.with_context(|cx| {
            assert_eq!(describe_planned(response::watch_step(cx, &mut Fleet::default())), "ok");
            assert_eq!(cx.history.set.as_ref().unwrap().repeats, expected);
        });
    }
}

#[test]
fn an_unchanged_node_agent_is_delivered_only_if_it_is_new_enough() {
    for (tag, expected) in [("v1.2.7", SYNCED), ("v1.2.6", "failed not-delivered")] {
        let (mut case, image) =
            (deliver_update(Addon::VpcCni), format!("{REGISTRY}/aws-network-policy-agent:{tag}"));
        case.add_container(NODE_AGENT, &image);
        case.get_intent().before.other_images.insert(NODE_AGENT.into(), image);
        assert_eq!(case.evaluate_step(), expected, "{tag}");
    }
}
