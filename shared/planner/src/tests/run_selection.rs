//! Which run starts, and what it does to the open ones.

use std::collections::BTreeMap;

use addonkeeper_core::{
    addon::Addon,
    hash_key::HashKey,
    message::{RequestKind, Resync},
    outcome::Status,
    run::Trigger,
    state::RequestStatus,
    step::list,
};

use super::fixture::{Fixture, START, build_cli_actor, seconds};
use crate::{
    cluster::{decision::Actor, reinstall, run_selection},
    rollout::draft::RolloutPlan,
};

const BLOCKED_DNS: &str = "addons: { coredns: { version: v9.9.9-eksbuild.1 } }";

fn build_rollout_request() -> RequestKind {
    RequestKind::Rollout { id: "rollout".into(), targets: BTreeMap::new() }
}

fn list_triggers(fixture: &Fixture) -> String {
    list(fixture.state.runs.iter().map(|open| open.run.trigger))
}

/// A cluster that has just been upgraded, with its run open.
fn build_upgraded_cluster(policy: &str) -> Fixture {
    let mut fixture = Fixture::new(policy);
    fixture.start_runs();
    fixture.model.cluster.kubernetes = "1.35".parse().unwrap();
    fixture.start_runs();
    fixture
}

#[test]
fn a_request_supersedes_suspends_or_waits_for_the_open_run() {
    let function = Actor::Function { read_only: false };
    for (actor, is_quiescent, request_kind, expected) in [
        (function.clone(), false, RequestKind::Sync, "manual"),
        (function.clone(), true, RequestKind::Sync, "manual"),
        (function.clone(), false, build_rollout_request(), "upgrade"),
        (function, true, build_rollout_request(), "upgrade, rollout"),
        (build_cli_actor("new", true), false, build_rollout_request(), "rollout"),
        (build_cli_actor("other", true), true, RequestKind::Sync, "upgrade"),
    ] {
        let mut fixture = build_upgraded_cluster("");
        (fixture.actor, fixture.state.runs[0].is_quiescent) = (actor.clone(), is_quiescent);
        fixture.request("new", request_kind.clone());
        fixture.start_runs();
        assert_eq!(list_triggers(&fixture), expected, "{actor:?} {is_quiescent} {request_kind:?}");
    }
}

#[test]
fn a_sync_waits_for_an_active_run_that_was_requested() {
    let mut fixture = Fixture::new("");
    for run in ["first", "second"] {
        fixture.request(run, RequestKind::Sync);
        fixture.start_runs();
    }
    assert!(matches!(fixture.state.get_request_status("second"), RequestStatus::Pending));
}

#[test]
fn a_cli_without_a_stack_records_the_requests_that_it_drops() {
    for (has_stack, expected) in [(false, &["none superseded"][..]), (true, &[])] {
        let mut fixture = Fixture::new("");
        fixture.actor = build_cli_actor("own", has_stack);
        fixture.request("earlier", RequestKind::Sync);
        fixture.request("own", RequestKind::Sync);
        fixture.start_runs();
        assert_eq!(fixture.list_outcomes(), expected);
        assert_eq!(fixture.state.requests.len(), usize::from(has_stack));
    }
}

#[test]
fn a_resync_previews_or_applies_as_the_policy_says() {
    let (on_schedule, on_edit) = ("applyOn: [schedule]", "applyOn: [policy-change]");
    for (before, after, resync, expected) in [
        ("", "", Resync::Sweep, None),
        (on_schedule, on_schedule, Resync::Sweep, Some("schedule succeeded")),
        (on_schedule, on_schedule, Resync::Refresh, None),
        (on_edit, on_edit, Resync::PolicyEdit, None),
        ("", on_edit, Resync::PolicyEdit, Some("policy-change succeeded")),
        ("", on_edit, Resync::Sweep, Some("policy-change succeeded")),
        ("", on_schedule, Resync::PolicyEdit, Some("policy-change previewed")),
    ] {
        let mut fixture = Fixture::new(before);
        // A cluster that is observed for the first time is only previewed.
        fixture.resync(Resync::Sweep);
        fixture.set_policy(after);
        fixture.resync(resync);
        let expected = Vec::from_iter(["schedule previewed"].into_iter().chain(expected));
        assert_eq!(fixture.list_outcomes(), expected, "{before:?} to {after:?} on {resync:?}");
    }
}

#[test]
fn a_blocked_addon_does_not_stop_drift_correction_of_another() {
    let mut fixture =
        build_upgraded_cluster(&format!("applyOn: [upgrade, schedule], {BLOCKED_DNS}"));
    fixture.finish_runs();
    fixture.resync(Resync::Sweep);
    assert_eq!(fixture.list_outcomes(), ["upgrade blocked"]);
    fixture.model.install(&Addon::KubeProxy, 2);
    fixture.state.history.addons.clear();
    fixture.resync(Resync::Sweep);
    fixture.resync(Resync::Sweep);
    assert_eq!(fixture.list_writes(), ["kube-proxy sync", "vpc-cni sync", "kube-proxy sync"]);
    assert_eq!(fixture.list_outcomes(), ["upgrade blocked", "schedule blocked"]);
    assert_eq!(list_triggers(&fixture), "upgrade");
}

#[test]
fn a_blocked_addon_does_not_hide_the_drift_of_another_or_exclude_it_from_a_rollout() {
    let mut fixture = build_upgraded_cluster(BLOCKED_DNS);
    fixture.finish_runs();
    fixture.model.install(&Addon::KubeProxy, 2);
    fixture.state.history.addons.clear();
    fixture.resync(Resync::Refresh);
    // An event plans the pending run alone.
    fixture.reconcile();
    assert_eq!(fixture.describe_latest(&Addon::CoreDns), "blocked version-not-offered");
    let latest = fixture.state.latest.as_ref().unwrap();
    assert_eq!(
        (latest.outcome.status, latest.is_previewed(&Addon::CoreDns)),
        (Status::Blocked, false)
    );
    let mut plan = RolloutPlan::default();
    plan.add_cluster(&fixture.state, &[], START);
    assert_eq!(Vec::from_iter(plan.members[0].moves.keys()), [&Addon::KubeProxy]);
    assert_eq!(plan.left_out[0].1, "coredns is blocked (version-not-offered)");
}

#[test]
fn addons_that_are_blocked_in_two_runs_are_both_retried() {
    let policy = |dns: &str, proxy: &str| {
        format!(
            "applyOn: [upgrade, schedule], addons: {{ coredns: {{ version: {dns} }}, kube-proxy: {{ version: {proxy} }} }}"
        )
    };
    let missing = "v9.9.9-eksbuild.1";
    let mut fixture = build_upgraded_cluster(&policy(missing, "default"));
    fixture.finish_runs();
    fixture.set_policy(&policy(missing, missing));
    for _ in 0..4 {
        fixture.resync(Resync::Sweep);
    }
    assert_eq!(list_triggers(&fixture), "upgrade, schedule");
    assert_eq!(
        fixture.list_outcomes(),
        ["upgrade blocked", "policy-change previewed", "schedule blocked"]
    );
    fixture.set_policy(&policy("default", "latest"));
    fixture.resync(Resync::PolicyEdit);
    assert_eq!(list_triggers(&fixture), "");
    assert_eq!(fixture.list_writes()[2..], ["coredns sync", "kube-proxy sync"]);
}

#[test]
fn an_applied_edit_supersedes_a_pending_upgrade_but_not_a_pending_creation() {
    for (trigger, expected) in [
        (Trigger::Upgrade, &["upgrade blocked", "upgrade superseded", "policy-change succeeded"]),
        (Trigger::Create, &["create blocked", "create succeeded", "policy-change succeeded"]),
    ] {
        let mut fixture = build_upgraded_cluster(BLOCKED_DNS);
        fixture.state.runs[0].run.trigger = trigger;
        fixture.finish_runs();
        fixture.set_policy("applyOn: [create, upgrade, policy-change], addons: { kube-proxy: { version: latest } }");
        fixture.resync(Resync::PolicyEdit);
        fixture.resync(Resync::Sweep);
        assert_eq!(fixture.list_outcomes(), expected);
    }
}

#[test]
fn the_policy_is_read_only_if_a_run_may_be_planned() {
    type Mutation = fn(&mut Fixture);
    let cases: [(Mutation, bool); 5] = [
        (|_| {}, false),
        (|it| it.state.resync = Some(Resync::Sweep), true),
        (
            |it| (it.state.resync, it.actor) = (Some(Resync::Sweep), build_cli_actor("run", true)),
            false,
        ),
        (|it| it.state.created_run_at = Some(START), true),
        (|it| it.state.history.edit_requested = true, true),
    ];
    for (index, (prepare, expected)) in cases.into_iter().enumerate() {
        let mut fixture = Fixture::new("");
        prepare(&mut fixture);
        fixture.apply(run_selection::resume_leftovers(&fixture.to_input()));
        assert_eq!(run_selection::has_work(&fixture.to_input()), expected, "case {index}");
    }
}

const REMOVES_CNI: &str = "customCni: cilium, addons: { vpc-cni: { action: remove, force: true } }";

#[test]
fn a_reconcile_requeues_for_queued_work_and_to_watch_a_new_clusters_removal() {
    for (policy, age, resync, expected) in [
        ("", 0, None, None),
        ("", 0, Some(Resync::Sweep), Some(1)),
        (REMOVES_CNI, 0, None, Some(30)),
        (REMOVES_CNI, 1000, None, Some(250)),
        (REMOVES_CNI, 1800, None, None),
    ] {
        let mut fixture = Fixture::new(policy);
        (fixture.state.created_run_at, fixture.state.resync) = (Some(START - seconds(age)), resync);
        let decision = run_selection::schedule_next_reconcile(
            &fixture.to_input(),
            fixture.to_policy_input(),
            None,
        );
        assert_eq!(fixture.apply(decision), expected.map(seconds), "{policy} after {age} s");
    }
}

#[test]
fn a_reinstall_starts_a_run_only_after_a_removal_under_the_same_policy() {
    type Mutation = fn(&mut Fixture);
    let cases: [(Mutation, &str); 3] = [
        (|_| {}, "reinstall"),
        (|it| it.set_policy(&format!("order: parallel, {REMOVES_CNI}")), ""),
        (|it| it.state.last_run.as_mut().unwrap().outcome.status = Status::Previewed, ""),
    ];
    for (prepare, expected) in cases {
        let mut fixture = Fixture::new(REMOVES_CNI);
        fixture.sync("run");
        fixture.state.created_run_at = Some(START);
        fixture.model.install(&Addon::VpcCni, 2);
        fixture.inventory.take();
        prepare(&mut fixture);
        let (input, policy, hash_key) =
            (fixture.to_input(), fixture.to_policy_input(), HashKey::new([1; 32]));
        fixture.apply(fixture.decide(|inventory| {
            reinstall::start_run_for_reinstall(&input, policy, inventory, &hash_key)
        }));
        assert_eq!(list_triggers(&fixture), expected);
    }
}
