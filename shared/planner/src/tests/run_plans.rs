//! What a run's plan decides across its add-ons: slots, size, order and when to requeue.

use std::collections::BTreeMap;

use addonkeeper_core::{
    addon::Addon,
    fleet::{ConcurrencyLimits, Fleet, Release},
    inventory::{Health, NoAccess, NoAccessKind},
    message::RequestKind,
    operation::{Phase, Removal},
    outcome::{AddonCondition, AddonResult, Status},
    reason::Reason,
    run::{Goal, Trigger},
    step::{Purpose, Step},
};

use super::{
    case::{Case, assert_table, describe_planned, describe_stop},
    fixture::{Fixture, START, build_cli_actor, seconds},
    model::list_versions,
};
use crate::{
    addon::context::{AddonContext, build_failure},
    cluster::decision::Actor,
    operation::condition,
    run::{
        advance, schedule::RequeueSchedule, serial_order::SerialOrder, size_budget::SizeBudget,
        slot,
    },
};

#[test]
fn a_run_requeues_as_its_step_requires() {
    let build = || {
        let mut case = Case::new(Addon::CoreDns);
        case.start_step(case.build_update());
        case
    };
    let get_delay = |case: &Case, reason, has_started| {
        case.with_input(|input| {
            let mut cx = AddonContext::new(input, case.addon.clone());
            cx.transient_condition = Some(AddonCondition::new(AddonResult::Waiting, reason, ""));
            cx.has_started = has_started;
            RequeueSchedule::new(&input, &[cx], Status::Waiting)
                .requeue_after
                .map(|delay| delay.as_secs())
        })
    };
    assert_table(
        build,
        |case| get_delay(case, Reason::InProgress, true),
        &[
            (|_| {}, Some(10)),
            (|it| it.get_intent().before.health = Some(Health::default()), Some(4)),
            (|it| it.get_intent().step.from = Some(it.get_version(3)), Some(4)),
        ],
    );
    assert_table(
        build,
        |case| get_delay(case, Reason::InProgress, false),
        &[
            (|_| {}, Some(4)),
            (|it| it.get_intent().healthy_since = Some(START), Some(8)),
            (|it| it.get_intent().healthy_since = Some(START - seconds(28)), Some(2)),
            (|it| it.get_intent().healthy_since = Some(START - seconds(31)), Some(4)),
        ],
    );
    assert_table(
        build,
        |case| get_delay(case, Reason::WaitingForNodes, false),
        &[(|_| {}, Some(15)), (|it| it.advance_clock(7200), None)],
    );
}

#[test]
fn every_step_needs_a_slot_but_a_rollback_and_a_new_clusters_removal() {
    let update = Case::new(Addon::CoreDns).build_update();
    for (trigger, purpose, expected) in [
        (Trigger::Create, Purpose::Sync, true),
        (Trigger::Create, Purpose::Remove, false),
        (Trigger::Manual, Purpose::Remove, true),
        (Trigger::Manual, Purpose::Revert, false),
    ] {
        assert_eq!(
            slot::requires_slot(trigger, &Step { purpose, ..update.clone() }),
            expected,
            "{trigger} {purpose}"
        );
    }
}

#[test]
fn a_slot_is_taken_without_notifying_the_waiters_and_released_with_it() {
    let mut fixture = Fixture::new("addons: { kube-proxy: skip, vpc-cni: skip }");
    fixture.request("run", RequestKind::Sync);
    fixture.reconcile();
    assert_eq!((fixture.fleet.slots.len(), fixture.state.notification_pending), (1, false));
    let release = Release { addon: Addon::CoreDns, version: list_versions(&Addon::CoreDns)[3] };
    fixture.fleet.record_healthy(release, &fixture.model.cluster.arn, START);
    fixture.finish_runs();
    assert_eq!((fixture.fleet.slots.len(), fixture.state.notification_pending), (0, true));
}

#[test]
fn only_a_queued_cli_polls_for_a_slot() {
    let function = Actor::Function { read_only: false };
    for (actor, expected) in [(build_cli_actor("run", true), Some(10)), (function, None)] {
        let mut fixture = Fixture::new("");
        for index in 0..ConcurrencyLimits::default().changing {
            let other =
                format!("arn:aws:eks:eu-west-1:111122223333:cluster/c{index}").parse().unwrap();
            fixture.fleet.admit(&other, None, ConcurrencyLimits::default(), START).unwrap();
        }
        fixture.actor = actor;
        fixture.request("run", RequestKind::Sync);
        assert_eq!(
            (fixture.reconcile(), fixture.state.queued.is_some()),
            (expected.map(seconds), true)
        );
    }
}

#[test]
fn the_size_budget_counts_an_adopted_template_and_a_daemon_sets_nodes() {
    let build = |addon| {
        let mut case = Case::new(addon);
        case.get_workload().template.0["padding"] = "x".repeat(50_000).into();
        case.get_health().desired = 5000;
        case
    };
    for (addon, purpose, expected) in [
        (Addon::CoreDns, Purpose::Adopt, "ok"),
        (Addon::KubeProxy, Purpose::Adopt, "blocked too-large"),
        (Addon::KubeProxy, Purpose::Sync, "ok"),
    ] {
        let case = build(addon);
        let steps = [Step { purpose, ..case.build_update() }];
        assert_eq!(
            describe_planned(case.with_context(|cx| SizeBudget::default().check(cx, &steps))),
            expected
        );
    }
}

#[test]
fn a_wait_for_a_slot_resets_the_busy_timer_and_a_step_in_progress_does_not() {
    for (reason, is_kept) in
        [(Reason::InProgress, true), (Reason::FleetCap, false), (Reason::OutsideWindow, false)]
    {
        let mut case = Case::new(Addon::CoreDns);
        case.get_progress().busy_since = Some(START);
        case.with_context(|cx| {
            condition::set_condition(cx, AddonCondition::new(AddonResult::Waiting, reason, ""));
            assert_eq!(cx.progress.busy_since.is_some(), is_kept, "{reason}");
        });
    }
}

#[test]
fn an_operation_that_has_begun_does_not_queue_behind_another_addon() {
    for (is_removing, expected) in [(false, "waiting queued"), (true, "waiting in-progress")] {
        let mut case = Case::new(Addon::CoreDns);
        if is_removing {
            case.set_policy("action: remove, force: true");
            case.get_operation().phase =
                Phase::Removing(Removal { objects: Vec::new(), imported_at: None });
        }
        let order = SerialOrder { active: Some(Addon::KubeProxy), ..SerialOrder::default() };
        assert_eq!(
            describe_stop(case.with_context(|cx| advance::advance_addon(
                cx,
                &order,
                &mut Fleet::default()
            ))),
            expected
        );
    }
}

#[test]
fn a_policy_that_is_missing_for_a_day_turns_the_run_into_a_preview() {
    let build = || {
        let mut case = Case::new(Addon::CoreDns);
        case.run.trigger = Trigger::Create;
        case.advance_clock(86_400);
        case
    };
    let evaluate = |case: &mut Case| {
        (case.with_input(|input| input.is_preview()), case.plan_run().run.has_no_policy)
    };
    assert_table(
        build,
        evaluate,
        &[
            (|_| {}, (false, false)),
            (|it| it.run.has_no_policy = true, (true, false)),
            (|it| it.fixture.set_policy("deleted"), (true, true)),
            (
                |it| {
                    it.fixture.set_policy("deleted");
                    it.advance_clock(-1)
                },
                (false, true),
            ),
        ],
    );
}

#[test]
fn a_failure_stops_only_its_own_rollout() {
    for (running, expected) in [("own", None), ("other", Some("other"))] {
        let mut case = Case::new(Addon::CoreDns);
        case.run.goal = Goal::Rollout { id: "own".into(), targets: BTreeMap::new() };
        case.fixture.fleet.rollout = Some(running.into());
        case.get_progress().condition = Some(build_failure(Reason::CrashLoop, ""));
        assert_eq!(case.plan_run().fleet.rollout.as_deref(), expected);
    }
}

#[test]
fn kubernetes_counts_as_responsive_until_a_run_ends_without_it() {
    let build = || {
        let mut case = Case::new(Addon::CoreDns);
        let error = NoAccess { kind: NoAccessKind::Denied, message: "403".into() };
        case.inventory.workloads.values_mut().for_each(|workload| *workload = Err(error.clone()));
        case.fixture.state.history.kubernetes_answered = true;
        case
    };
    assert_table(
        build,
        |case| case.plan_run().history.kubernetes_answered,
        &[
            (|_| {}, true),
            (|it| it.run.preview = true, false),
            (|it| it.fixture.state.history.kubernetes_answered = false, false),
        ],
    );
}
