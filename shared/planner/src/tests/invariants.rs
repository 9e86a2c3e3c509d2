//! Each invariant detects a decision that violates it.

use addonkeeper_core::{
    addon::Addon,
    audit::{Details, Record, RecordKind},
    message::RequestKind,
    operation::{Operation, Phase},
    outcome::{AddonOutcome, AddonResult, Status},
    reason::Reason,
    state::ClusterState,
    step::{Grant, Purpose, Step},
};

use super::{
    fixture::{Fixture, START},
    model::list_versions,
};
use crate::{
    cluster::{
        decision::{Command, Decision},
        run_step,
    },
    invariants::{Violation, check_invariants},
};

/// The state before a run's first write, and the decision that starts that write.
fn decide_first_write() -> (Fixture, Decision) {
    let mut fixture = Fixture::new("");
    fixture.request("run", RequestKind::Sync);
    fixture.start_runs();
    let (input, open) = (fixture.to_input(), &fixture.state.runs[0]);
    let decision = fixture.with_run_input(|run_input| {
        fixture.decide(|inventory| run_step::advance_run(&input, open, run_input, inventory))
    });
    (fixture, decision)
}

fn get_operation(decision: &mut Decision) -> &mut Operation {
    decision.state.operations.values_mut().next().unwrap()
}

fn get_step(decision: &mut Decision) -> &mut Step {
    &mut get_operation(decision).intent.as_mut().unwrap().step
}

type Mutation = fn(&mut Decision);

fn assert_detected(before: &ClusterState, decision: &Decision, cases: &[(Mutation, Violation)]) {
    assert_eq!(check_invariants(before, decision), []);
    for (corrupt, expected) in cases {
        let mut decision = decision.clone();
        corrupt(&mut decision);
        let violations = check_invariants(before, &decision);
        assert!(violations.contains(expected), "expected {expected:?}, got {violations:?}");
    }
}

#[test]
fn a_corrupted_start_of_a_write_is_detected() {
    use Violation::*;
    let ((fixture, decision), addon) = (decide_first_write(), || Addon::KubeProxy);
    let duplicate_run: Mutation = |it| it.state.runs.push(it.state.runs[0].clone());
    assert_detected(
        &fixture.state,
        &decision,
        &[
            (duplicate_run, SeveralActiveRuns),
            (duplicate_run, DuplicateRun("run".into())),
            (|it| it.state.runs.clear(), OrphanedOperation(addon())),
            (|it| get_operation(it).intent = None, OrphanedOperation(addon())),
            (|it| it.records.clear(), UnrecordedWrite(addon())),
            (|it| it.commands.clear(), UnrecordedWrite(addon())),
            (|it| it.state.operations.clear(), UnrecordedWrite(addon())),
            (|it| it.commands.push(Command::Grant(Grant::Edit)), UnrecordedGrant),
            (|it| it.state.runs[0].run.preview = true, UnauthorizedWrite(addon())),
            (|it| it.state.runs[0].is_quiescent = true, UnauthorizedWrite(addon())),
            (|it| get_step(it).purpose = Purpose::Revert, WriteOutsidePhase(addon())),
            (|it| get_step(it).purpose = Purpose::CleanUp, WriteOutsidePhase(addon())),
            (|it| get_step(it).from = None, MissingSnapshot(addon())),
        ],
    );
}

#[test]
fn a_dropped_intent_rollback_or_request_is_detected() {
    use Violation::*;
    let mut fixture = Fixture::new("");
    fixture.model.crashing = Some(list_versions(&Addon::KubeProxy)[3]);
    fixture.request("run", RequestKind::Sync);
    fixture.reconcile_until(|fixture| fixture.writes.len() == 2);
    fixture.request("pending", RequestKind::Sync);
    let addon = || Addon::KubeProxy;
    assert_detected(
        &fixture.state,
        &fixture.to_input().to_decision(),
        &[
            (|it| it.state.operations.clear(), UnrecordedStep(addon())),
            (|it| get_step(it).from = None, UnrecordedStep(addon())),
            (
                |it| get_operation(it).intent.as_mut().unwrap().token.clear(),
                UnrecordedStep(addon()),
            ),
            (|it| get_operation(it).phase = Phase::Applying, LostRollback(addon())),
            (
                |it| {
                    let Phase::RollingBack(rollback) = &mut get_operation(it).phase else {
                        panic!("no rollback")
                    };
                    rollback.snapshot = rollback.snapshot.reverse();
                },
                LostRollback(addon()),
            ),
            (|it| it.state.requests.clear(), UnrecordedRequest("pending".into())),
        ],
    );
}

#[test]
fn a_false_success_is_detected() {
    let (before, decision) = decide_first_write();
    for (result, run, is_false) in [
        (AddonResult::Updated, "other", false),
        (AddonResult::Updated, "run", true),
        (AddonResult::Waiting, "other", true),
        (AddonResult::Blocked, "other", true),
    ] {
        let addons =
            vec![AddonOutcome::new_unobserved(Addon::KubeProxy, result, Reason::Synced, "")];
        let details = Details {
            run: Some(run.into()),
            status: Some(Status::Succeeded),
            addons,
            ..Details::default()
        };
        let mut decision = decision.clone();
        decision.records.push(Record::new("cluster", START, RecordKind::Outcome, "", details));
        let expected =
            Vec::from_iter(is_false.then_some(Violation::FalseSuccess(Addon::KubeProxy)));
        assert_eq!(check_invariants(&before.state, &decision), expected, "{result} in {run}");
    }
}
