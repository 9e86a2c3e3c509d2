//! Messages, the lease, polls and the outbox.

use addonkeeper_core::{
    event::Event,
    message::{CloudTrailCall, ReconcileReason, ReconcileRequest, RequestKind, Resync},
};

use super::fixture::{Fixture, START, build_cli_actor, build_request, seconds};
use crate::cluster::{
    decision::{Actor, ReconcileInput},
    inbox::{self, Disposition},
    lease, poll,
};

fn build_message(fixture: &Fixture, cause: ReconcileReason) -> ReconcileRequest {
    ReconcileRequest { cluster: fixture.model.cluster.arn.clone(), due: START, cause }
}

#[test]
fn a_message_is_handled_dropped_or_postponed() {
    use Disposition::{Handle, Postpone, Stale};
    use ReconcileReason::{Event, Requeue, Slot};
    type Mutation = fn(&mut Fixture);
    let request = || ReconcileReason::Request(build_request("new", RequestKind::Sync));
    let cases: [(ReconcileReason, Mutation, Disposition); 14] = [
        (Requeue(2), |it| it.state.requeue_generation = 2, Handle),
        (Requeue(1), |it| it.state.requeue_generation = 2, Stale),
        (
            Requeue(1),
            |it| (it.state.requeue_generation, it.actor) = (2, build_cli_actor("own", true)),
            Handle,
        ),
        (Event, |it| it.state.observed_at = Some(START + seconds(2)), Handle),
        (Event, |it| it.state.observed_at = Some(START + seconds(3)), Stale),
        (Event, |it| it.state.lease_until = Some(START + seconds(1)), Postpone),
        (Event, |it| it.state.lease_until = Some(START), Handle),
        (Slot, |_| {}, Stale),
        (Slot, |it| it.state.queued = Some("key".into()), Handle),
        (Slot, |it| it.state.lease_until = Some(START), Handle),
        (
            Slot,
            |it| {
                (it.state.queued, it.state.observed_at) =
                    (Some("key".into()), Some(START + seconds(3)))
            },
            Stale,
        ),
        (request(), |it| it.state.observed_at = Some(START + seconds(3)), Handle),
        (
            request(),
            |it| (0..19).for_each(|run| it.request(&run.to_string(), RequestKind::Sync)),
            Handle,
        ),
        (
            request(),
            |it| (0..20).for_each(|run| it.request(&run.to_string(), RequestKind::Sync)),
            Postpone,
        ),
    ];
    for (index, (reason, prepare, expected)) in cases.into_iter().enumerate() {
        let mut fixture = Fixture::new("");
        prepare(&mut fixture);
        let disposition =
            inbox::classify_request(&fixture.to_input(), &build_message(&fixture, reason));
        assert_eq!(disposition, expected, "case {index}");
    }
}

#[test]
fn a_repeated_message_is_stored_once() {
    let mut fixture = Fixture::new("");
    let call = CloudTrailCall { caller: "tester".into(), at: START, update: None };
    for resync in [Resync::Sweep, Resync::Refresh] {
        fixture.request("run", RequestKind::Sync);
        fixture.receive(ReconcileReason::CloudTrail(call.clone()));
        fixture.receive(ReconcileReason::Resync(resync));
    }
    let state = &fixture.state;
    assert_eq!(
        (state.requests.len(), state.calls.len(), state.resync),
        (1, 1, Some(Resync::Sweep))
    );
}

#[test]
fn only_a_cli_takes_over_a_clis_lease_early() {
    let (function, cli) = (Actor::Function { read_only: false }, build_cli_actor("own", true));
    for (holder, contender, duration) in [
        (&function, &function, 150),
        (&function, &cli, 150),
        (&cli, &function, 150),
        (&cli, &cli, 20),
    ] {
        let mut fixture = Fixture::new("");
        fixture.actor = holder.clone();
        fixture.apply(lease::acquire_lease(&fixture.to_input()));
        fixture.actor = contender.clone();
        for (elapsed, is_held) in [(duration - 1, true), (duration, false)] {
            fixture.now = START + seconds(elapsed);
            assert_eq!(
                lease::is_lease_held(&fixture.to_input()),
                is_held,
                "{holder:?} {contender:?}"
            );
        }
    }
}

#[test]
fn releasing_a_lease_requeues_for_the_stack_when_work_is_left() {
    let (function, cli) = (Actor::Function { read_only: false }, build_cli_actor("own", true));
    for (actor, request, requeue_after, message_delay, cli_wait) in [
        (&function, None, None, None, None),
        (&function, None, Some(0), Some(1), None),
        (&function, None, Some(9999), Some(900), None),
        (&cli, None, None, None, None),
        (&cli, Some("own"), Some(5), Some(65), Some(65)),
        (&cli, Some("own"), None, Some(2), None),
        (&cli, Some("other"), Some(5), Some(2), None),
    ] {
        let mut fixture = Fixture::new("");
        request.into_iter().for_each(|run| fixture.request(run, RequestKind::Sync));
        fixture.actor = actor.clone();
        let release = lease::release_lease(&fixture.to_input(), requeue_after.map(seconds));
        assert_eq!(release.message_delay, message_delay.map(seconds), "{actor:?} {request:?}");
        fixture.apply(release.decision);
        assert_eq!(
            (fixture.state.requeue_generation, lease::get_cli_wait(&fixture.to_input())),
            (1, None)
        );
        fixture.actor = function.clone();
        assert_eq!(lease::get_cli_wait(&fixture.to_input()), cli_wait.map(seconds));
    }
}

#[test]
fn only_a_resync_of_an_idle_cluster_defers_its_lease() {
    type Mutation = fn(&mut Fixture);
    let sweep = ReconcileReason::Resync(Resync::Sweep);
    let cases: [(&ReconcileReason, Mutation, bool); 6] = [
        (&sweep, |_| {}, true),
        (&ReconcileReason::Event, |_| {}, false),
        (&sweep, |it| it.request("run", RequestKind::Sync), false),
        (
            &sweep,
            |it| {
                it.request("run", RequestKind::Sync);
                it.start_runs()
            },
            false,
        ),
        (&sweep, |it| it.state.outbox.push(Event::notice("topic", "message")), false),
        (&sweep, |it| it.state.notification_pending = true, false),
    ];
    for (index, (reason, prepare, expected)) in cases.into_iter().enumerate() {
        let mut fixture = Fixture::new("");
        prepare(&mut fixture);
        assert_eq!(lease::may_defer_lease(&fixture.to_input(), reason), expected, "case {index}");
        assert!(!lease::may_defer_lease(
            &ReconcileInput { revision: 0, ..fixture.to_input() },
            reason
        ));
    }
}

#[test]
fn a_poll_describes_the_first_update_and_the_others_once_in_each_interval() {
    let mut fixture = Fixture::new("order: parallel");
    fixture.request("run", RequestKind::Sync);
    fixture.reconcile();
    fixture.state.notification_pending = false;
    for (elapsed, update_count, commits) in
        [(0, Some(1), false), (15, Some(1), false), (16, Some(3), true), (300, None, false)]
    {
        fixture.now = START + seconds(elapsed);
        let poll = poll::plan_poll(&fixture.to_input());
        assert_eq!(poll.map(|poll| poll.updates.len()), update_count, "after {elapsed} s");
        assert_eq!(poll::should_commit_poll(&fixture.to_input(), 0, seconds(4)), commits);
        assert!(poll::should_commit_poll(&fixture.to_input(), 1, seconds(4)));
    }
    fixture.now = START;
    fixture.state.outbox.push(Event::notice("topic", "message"));
    for (actor, is_polled) in [
        (Actor::Function { read_only: false }, false),
        (build_cli_actor("run", true), true),
        (build_cli_actor("run", false), false),
    ] {
        fixture.actor = actor;
        assert_eq!(
            poll::plan_poll(&fixture.to_input()).is_some(),
            is_polled,
            "{:?}",
            fixture.actor
        );
    }
}
