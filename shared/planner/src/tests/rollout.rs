//! The rollout's state machine, and each member's part in it.

use std::ops::ControlFlow;

use addonkeeper_core::{
    addon::Addon,
    fleet::ConcurrencyLimits,
    message::{ReconcileReason, RequestKind, Resync},
    rollout::{Member, MemberStatus, Rollout, RolloutPhase},
};

use super::{
    fixture::{Fixture, START, seconds},
    model::list_versions,
};
use crate::rollout::{
    draft::{self, RolloutPlan},
    member::{self, MemberProgress},
    wave::{self, ScannedPage, Tick},
};

/// A cluster whose preview shows three updates, and a rollout of two waves that starts with it.
fn start_rollout() -> (Fixture, Rollout, Member) {
    let mut fixture = Fixture::new("");
    fixture.resync(Resync::Refresh);
    let mut plan = RolloutPlan::default();
    plan.add_cluster(&fixture.state, &[Addon::CoreDns], fixture.now);
    let member = plan.members.remove(0);
    let members = [member.clone(), Member { wave: 1, ..member.clone() }];
    fixture.fleet.rollout = Some("id".into());
    (fixture, draft::build_rollout("id".into(), &members, seconds(600), "tester", START), member)
}

#[test]
fn a_cluster_is_left_out_with_its_reason() {
    type Mutation = fn(&mut Fixture);
    let cases: [(Mutation, &str); 6] = [
        (|it| it.state.unreachable = Some("Denied".into()), "it cannot be reached"),
        (|it| it.state.unready_since = Some(START), "it is being created or updated"),
        (|it| it.state.resync = Some(Resync::Refresh), "its preview has not come in"),
        (|it| it.state.latest.as_mut().unwrap().at = START, "its preview has not come in"),
        (
            |it| {
                it.request("other", RequestKind::Sync);
                it.start_runs()
            },
            "run other is open",
        ),
        (
            |it| {
                it.set_policy("mode: observe");
                it.resync(Resync::Refresh)
            },
            "its mode is observe",
        ),
    ];
    for (prepare, expected) in cases {
        let (mut fixture, ..) = start_rollout();
        let (mut plan, fresh_since) = (RolloutPlan::default(), fixture.now);
        prepare(&mut fixture);
        plan.add_cluster(&fixture.state, &[], fresh_since);
        assert_eq!((plan.members.len(), &*plan.left_out[0].1), (0, expected));
        assert_eq!(plan.awaited, usize::from(expected.contains("preview")));
    }
}

#[test]
fn a_member_ends_as_its_run_does() {
    type Mutation = fn(&mut Fixture);
    let cases: [(Mutation, MemberStatus); 6] = [
        (|_| {}, MemberStatus::Done),
        (|it| it.model.crashing = Some(list_versions(&Addon::CoreDns)[3]), MemberStatus::Failed),
        (|it| it.set_policy("mode: paused"), MemberStatus::Pending),
        (|it| it.set_policy("mode: observe"), MemberStatus::Skipped),
        (|it| it.set_policy("invalid"), MemberStatus::Skipped),
        (|it| it.state.unreachable = Some("Denied".into()), MemberStatus::Skipped),
    ];
    for (index, (prepare, expected)) in cases.into_iter().enumerate() {
        let (mut fixture, rollout, mut member) = start_rollout();
        let mut advance = |fixture: &Fixture| {
            member::advance_member(&rollout, &mut member, Some(&fixture.state), true, fixture.now)
        };
        let MemberProgress::Unfinished(Some(request)) = advance(&fixture) else {
            panic!("no request")
        };
        assert_eq!(advance(&fixture), MemberProgress::Unfinished(None));
        prepare(&mut fixture);
        fixture.receive(request);
        fixture.finish_runs();
        advance(&fixture);
        assert_eq!(member.status, expected, "case {index}");
    }
}

#[test]
fn after_the_soak_a_member_must_be_checked_and_healthy() {
    let refresh = MemberProgress::Unfinished(Some(ReconcileReason::Resync(Resync::Refresh)));
    let failed = |why: &str| MemberProgress::Failed(format!("After the soak, {why}."));
    for (is_checked, unhealthy, elapsed, expected) in [
        (true, None, 0, MemberProgress::Finished),
        (true, Some(Addon::KubeProxy), 0, MemberProgress::Finished),
        (true, Some(Addon::CoreDns), 0, failed("coredns is not healthy")),
        (false, None, 599, MemberProgress::Unfinished(None)),
        (false, None, 3599, refresh),
        (false, None, 3600, failed("its add-ons could not be checked for an hour")),
    ] {
        let (mut fixture, mut rollout, mut member) = start_rollout();
        let since = fixture.now + seconds(i64::from(!is_checked));
        (rollout.phase, member.status, member.requested_at) =
            (RolloutPhase::Checking { since }, MemberStatus::Done, Some(since));
        fixture.state.latest.as_mut().unwrap().unhealthy.extend(unhealthy);
        assert!(member::needs_cluster_state(&rollout, &member));
        let now = since + seconds(elapsed);
        assert_eq!(
            member::advance_member(&rollout, &mut member, Some(&fixture.state), true, now),
            expected
        );
    }
}

#[test]
fn a_scan_moves_the_rollout_to_its_next_phase() {
    use MemberProgress::{Failed, Finished, Unfinished};
    let (_, initial, member) = start_rollout();
    let stopped = |why: &str| Tick::End(RolloutPhase::Stopped { why: why.into() });
    let after = |delay| Tick::RequeueAfter(seconds(delay));
    let failure = format!("{}: crash", member.cluster);
    let (soaking, failed) =
        (RolloutPhase::Soaking { until: START + seconds(600) }, || Failed("crash".into()));
    let requests = || Unfinished(Some(ReconcileReason::Event));
    for (phase, members, is_running, expected) in [
        (RolloutPhase::Changing, vec![Finished], true, (after(0), soaking, 2, 0)),
        (RolloutPhase::Changing, vec![requests()], true, (after(30), RolloutPhase::Changing, 2, 1)),
        (
            RolloutPhase::Changing,
            vec![failed(), requests()],
            true,
            (stopped(&failure), RolloutPhase::Changing, 2, 0),
        ),
        (
            RolloutPhase::Changing,
            vec![failed(), requests()],
            false,
            (after(30), RolloutPhase::Changing, 2, 0),
        ),
        (
            RolloutPhase::Changing,
            vec![Finished],
            false,
            (stopped("a cluster failed"), RolloutPhase::Changing, 2, 0),
        ),
        (
            RolloutPhase::Checking { since: START },
            vec![Finished],
            true,
            (after(0), RolloutPhase::Changing, 1, 0),
        ),
    ] {
        let mut rollout = Rollout { phase, ..initial.clone() };
        let members =
            members.into_iter().map(|progress| (member.cluster.clone(), progress)).collect();
        let (page, limits) = (ScannedPage { members, cursor: None }, ConcurrencyLimits::default());
        let (tick, requests) = wave::advance_rollout(&mut rollout, page, is_running, limits, START);
        assert_eq!((tick, rollout.phase, rollout.waves.len(), requests.len()), expected);
    }
}

#[test]
fn a_tick_scans_unless_the_rollout_soaks_or_is_between_scans() {
    let (_, initial, _) = start_rollout();
    let (later, scan) = (START + seconds(100), ControlFlow::Continue(0));
    let wait = |delay| ControlFlow::Break(Tick::RequeueAfter(seconds(delay)));
    for (phase, next_scan_at, is_running, expected) in [
        (RolloutPhase::Soaking { until: later }, None, true, wait(100)),
        (RolloutPhase::Soaking { until: later }, None, false, scan.clone()),
        (RolloutPhase::Soaking { until: START }, None, true, scan.clone()),
        (RolloutPhase::Changing, Some(later), true, wait(30)),
        (RolloutPhase::Changing, Some(later), false, scan.clone()),
        (RolloutPhase::Changing, Some(START), true, scan),
    ] {
        let mut rollout = Rollout { phase, next_scan_at, ..initial.clone() };
        assert_eq!(wave::begin_tick(&mut rollout, is_running, START), expected);
        assert_eq!([0, 1].map(|tick| wave::is_current_tick(&rollout, "id", tick)), [false, true]);
        assert!(!wave::is_current_tick(&rollout, "other", 1));
        assert_eq!(
            [1800, 1801].map(|age| wave::is_stalled(&rollout, START + seconds(age))),
            [false, true]
        );
    }
}

#[test]
fn a_long_wave_is_scanned_less_often() {
    let (_, initial, member) = start_rollout();
    for (unfinished_count, interval) in [(49, 0), (50, 30), (250, 150), (5000, 600)] {
        let members =
            vec![(member.cluster.clone(), MemberProgress::Unfinished(None)); unfinished_count];
        let (mut rollout, page) = (initial.clone(), ScannedPage { members, cursor: None });
        wave::advance_rollout(&mut rollout, page, true, ConcurrencyLimits::default(), START);
        assert_eq!(rollout.next_scan_at, Some(START + seconds(interval)));
    }
}

#[test]
fn a_failed_member_stays_failed_and_members_are_listed_by_wave() {
    let (_, rollout, member) = start_rollout();
    let mut failed = Member {
        wave: 1,
        status: MemberStatus::Failed,
        note: Some("crash".into()),
        ..member.clone()
    };
    assert_eq!(
        member::advance_member(&rollout, &mut failed, None, true, START),
        MemberProgress::Failed("crash".into())
    );
    let mut plan =
        RolloutPlan { members: vec![failed.clone(), member.clone()], ..RolloutPlan::default() };
    plan.sort();
    assert_eq!(plan.members, [member, failed]);
}
