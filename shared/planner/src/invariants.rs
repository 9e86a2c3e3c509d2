//! What must hold for every decision. The runtime commits none that violates it.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    audit::{Record, RecordKind},
    intent::Intent,
    operation::{Operation, Phase},
    outcome::{AddonOutcome, AddonResult, Status},
    run::Goal,
    snapshot::Snapshot,
    state::ClusterState,
    step::{Purpose, Step},
};

use crate::cluster::decision::{Command, Decision};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("more than one run is active")]
    SeveralActiveRuns,
    #[error("run {0} is open twice")]
    DuplicateRun(String),
    #[error("the operation on {0} has no open run, or has nothing left to do")]
    OrphanedOperation(Addon),
    #[error("the intent of {0} ended without a step record")]
    UnrecordedStep(Addon),
    #[error("the write to {0} does not have exactly one intent, intent record and command")]
    UnrecordedWrite(Addon),
    #[error("a grant has no access record")]
    UnrecordedGrant,
    #[error("a preview, or a run that is not active, writes to {0}")]
    UnauthorizedWrite(Addon),
    #[error("the write to {0} does not belong to its operation's phase")]
    WriteOutsidePhase(Addon),
    #[error("the rollback of {0} changed its snapshot, or ended without a result")]
    LostRollback(Addon),
    #[error("the update of {0} has no snapshot")]
    MissingSnapshot(Addon),
    #[error("request {0} was dropped without a record")]
    UnrecordedRequest(String),
    #[error("a run succeeded although {0} is pending, failed or being changed")]
    FalseSuccess(Addon),
}

/// The invariants that `decision` violates when it follows the state `before`.
pub fn check_invariants(before: &ClusterState, decision: &Decision) -> Vec<Violation> {
    let mut violations = check_state(&decision.state);
    let addons: BTreeSet<_> = (before.operations.keys().chain(decision.state.operations.keys()))
        .chain(decision.commands.iter().filter_map(|command| match command {
            Command::Write(addon) => Some(addon),
            Command::Grant(_) => None,
        }))
        .collect();
    for addon in addons {
        violations.extend(check_intents(before, decision, addon));
        violations.extend(check_rollback(before, decision, addon));
    }
    violations.extend(check_records(before, decision));
    violations
}

fn check_state(state: &ClusterState) -> Vec<Violation> {
    let mut violations = Vec::new();
    if state.runs.iter().filter(|open| !open.is_quiescent).count() > 1 {
        violations.push(Violation::SeveralActiveRuns);
    }
    let mut ids = BTreeSet::new();
    let duplicates = state.runs.iter().filter(|open| !ids.insert(&open.run.id));
    violations.extend(duplicates.map(|open| Violation::DuplicateRun(open.run.id.clone())));
    for (addon, operation) in &state.operations {
        if operation.is_finished() || state.find_run(&operation.run).is_none() {
            violations.push(Violation::OrphanedOperation(addon.clone()));
        }
    }
    violations
}

fn count_records(decision: &Decision, kind: RecordKind, addon: &Addon) -> usize {
    let records = decision.records.iter().filter(|record| record.kind == kind);
    records.filter(|record| record.details.addon.as_ref() == Some(addon)).count()
}

fn get_intent<'a>(state: &'a ClusterState, addon: &Addon) -> Option<&'a Intent> {
    state.operations.get(addon)?.intent.as_ref()
}

/// An intent begins with an intent record and a command, and ends with a step record.
fn check_intents(before: &ClusterState, decision: &Decision, addon: &Addon) -> Option<Violation> {
    let (earlier, later) = (get_intent(before, addon), get_intent(&decision.state, addon));
    let command = Command::Write(addon.clone());
    let command_count = decision.commands.iter().filter(|other| **other == command).count();
    let is_same = command_count == 0
        && earlier.zip(later).is_some_and(|(a, b)| a.token == b.token && a.step == b.step);
    if earlier.is_some() && !is_same && count_records(decision, RecordKind::Step, addon) == 0 {
        return Some(Violation::UnrecordedStep(addon.clone()));
    }
    let new = later.filter(|_| !is_same);
    let expected_count = usize::from(new.is_some());
    if [command_count, count_records(decision, RecordKind::Intent, addon)] != [expected_count; 2] {
        return Some(Violation::UnrecordedWrite(addon.clone()));
    }
    check_write(decision, addon, &new?.step)
}

fn check_write(decision: &Decision, addon: &Addon, step: &Step) -> Option<Violation> {
    let operation = decision.state.operations.get(addon)?;
    let open = decision.state.find_run(&operation.run)?;
    if open.run.preview || open.is_quiescent {
        return Some(Violation::UnauthorizedWrite(addon.clone()));
    }
    let is_in_phase = match (&operation.phase, step.purpose) {
        (Phase::RollingBack(_), purpose) => matches!(purpose, Purpose::Revert | Purpose::CleanUp),
        (phase, Purpose::CleanUp) => matches!(phase, Phase::RecoveringCreate(_)),
        (_, Purpose::Revert) => matches!(open.run.goal, Goal::Revert(_)),
        _ => true,
    };
    if !is_in_phase {
        return Some(Violation::WriteOutsidePhase(addon.clone()));
    }
    (step.purpose == Purpose::Sync && Snapshot::from_step(step).is_none())
        .then(|| Violation::MissingSnapshot(addon.clone()))
}

/// A rollback keeps its snapshot. It ends only with a result that reports the failure, or with the
/// cluster.
fn check_rollback(before: &ClusterState, decision: &Decision, addon: &Addon) -> Option<Violation> {
    let (earlier, state) = (before.operations.get(addon)?.get_rollback()?, &decision.state);
    let is_kept = match state.operations.get(addon).and_then(Operation::get_rollback) {
        Some(later) => later.snapshot == earlier.snapshot,
        None => {
            let mut outcomes = state.latest.iter().flat_map(|latest| &latest.outcome.addons);
            let is_reported = outcomes.any(|outcome| {
                outcome.name == *addon
                    && outcome.result.is_failure_or_block()
                    && outcome.reason == earlier.cause.reason
            });
            is_reported || state.deleted || state.updates.created_at != before.updates.created_at
        }
    };
    (!is_kept).then(|| Violation::LostRollback(addon.clone()))
}

fn check_records(before: &ClusterState, decision: &Decision) -> Vec<Violation> {
    let (state, mut violations) = (&decision.state, Vec::new());
    let list_records = |kind| decision.records.iter().filter(move |record| record.kind == kind);
    let grants = decision.commands.iter().any(|command| matches!(command, Command::Grant(_)));
    if grants && list_records(RecordKind::Access).next().is_none() {
        violations.push(Violation::UnrecordedGrant);
    }
    for request in before.requests.iter().filter(|request| !state.requests.contains(request)) {
        let is_recorded = list_records(RecordKind::Outcome)
            .any(|record| record.details.run.as_ref() == Some(&request.run));
        if !is_recorded && state.find_run(&request.run).is_none() {
            violations.push(Violation::UnrecordedRequest(request.run.clone()));
        }
    }
    for Record { details, .. } in list_records(RecordKind::Outcome) {
        let is_unfinished = |outcome: &&AddonOutcome| {
            let operation = state.operations.get(&outcome.name);
            outcome.result.is_failure_or_block()
                || outcome.result == AddonResult::Waiting
                || operation.is_some_and(|operation| Some(&operation.run) == details.run.as_ref())
        };
        if details.status == Some(Status::Succeeded) {
            let unfinished = details.addons.iter().filter(is_unfinished);
            violations
                .extend(unfinished.map(|outcome| Violation::FalseSuccess(outcome.name.clone())));
        }
    }
    violations
}
