//! Which run starts for a cluster change or a request, and which open run is planned next.

use addonkeeper_core::{
    message::{Request, RequestKind, Resync},
    run::{Goal, Run, Trigger},
    snapshot::Snapshots,
    state::OpenRun,
    version::KubernetesVersion,
};
use jiff::{SignedDuration, Timestamp};

use super::{
    change_detection,
    decision::{Decision, PolicyInput, ReconcileInput},
    records, reinstall, run_start,
};
use crate::timing::MIN_REQUEUE_DELAY;

/// Whether `start_run_for_change` needs to know since when the stack has watched the cluster's
/// account and region. Without a stack, no event can have been missed.
pub fn needs_watch_time(input: &ReconcileInput) -> bool {
    input.state.baseline.is_none() && input.actor.has_stack()
}

pub fn start_run_for_change(
    input: &ReconcileInput,
    version: KubernetesVersion,
    watched_since: Option<Timestamp>,
) -> Decision {
    let (mut decision, state) = (input.to_decision(), input.state);
    let change = match watched_since {
        Some(since) => change_detection::detect_first_change(state, since),
        None => change_detection::detect_change(state, version),
    };
    if change.is_some() || state.baseline.is_none() {
        decision.state.baseline =
            Some(change_detection::build_baseline(state, version, change, input.started_at));
    }
    if let Some(trigger) = change {
        decision.state.created_run_at = (trigger == Trigger::Create).then_some(input.started_at);
        decision.state.history.start(trigger);
        // A requested sync covers all that this run would do.
        if !state.requests.iter().any(|request| request.kind == RequestKind::Sync) {
            let mut run = run_start::build_run(input, trigger);
            let why = "The cluster changed again.";
            run_start::supersede_runs(&mut decision, input, &mut run, why, |_| true);
            run_start::open_run(&mut decision, input, run, None, version);
        }
    }
    for open in decision.state.runs.iter_mut().filter(|open| open.caller.is_none()) {
        open.caller = change_detection::find_caller(state, open.run.trigger);
    }
    decision
}

/// The request to start now. A sync supersedes an active run that nobody requested. Any other
/// request waits until the active run is quiescent, unless it is the CLI's own.
pub fn select_request<'a>(input: &ReconcileInput<'a>) -> Option<&'a Request> {
    let state = input.state;
    let request = state.requests.iter().find(|request| input.actor.may_drive(&request.run))?;
    let must_wait = state.get_active_run().is_some_and(|active| {
        request.kind != RequestKind::Sync || state.requested.contains(&active.run.id)
    });
    (input.actor.is_cli() || !must_wait).then_some(request)
}

/// `snapshots` are those of the run that a revert names.
pub fn start_requested_run(
    input: &ReconcileInput,
    request: &Request,
    version: KubernetesVersion,
    snapshots: Snapshots,
) -> Decision {
    let (trigger, goal) = match request.kind.clone() {
        RequestKind::Sync => (Trigger::Manual, Goal::Policy),
        RequestKind::Revert { .. } => (Trigger::Revert, Goal::Revert(snapshots)),
        RequestKind::Rollout { id, targets } => (Trigger::Rollout, Goal::Rollout { id, targets }),
    };
    let (mut decision, why) = (input.to_decision(), "Someone asked for a new run.");
    decision.state.requests.retain(|other| other.run != request.run);
    // Without a stack, any other request is from a CLI that has exited.
    records::drop_requests(&mut decision, input, why, |_| !input.actor.has_stack());
    decision.state.history.start(trigger);
    // A run that covers only some add-ons leaves a pending run of the policy open.
    let stays_open = |open: &OpenRun| {
        trigger != Trigger::Manual
            && open.run.goal == Goal::Policy
            && open.is_quiescent
            && !open.own_policy
    };
    let mut run = Run { goal, ..Run::new(request.run.clone(), trigger, input.started_at) };
    run_start::supersede_runs(&mut decision, input, &mut run, why, |open| !stays_open(open));
    run_start::open_run(&mut decision, input, run, Some(request.by.clone()), version);
    decision
}

/// A function takes up what earlier runs left: a run whose CLI has exited, and Edit access that was
/// not revoked, which any plan does.
pub fn resume_leftovers(input: &ReconcileInput) -> Decision {
    let mut decision = input.to_decision();
    let state = &mut decision.state;
    if !input.actor.is_cli() {
        for open in state.runs.iter_mut().filter(|open| open.own_policy) {
            open.run.goal = Goal::Abandoned;
        }
        if state.runs.is_empty() && state.history.edit_requested {
            state.resync.get_or_insert(Resync::Refresh);
        }
    }
    decision
}

/// Whether the policy has to be read, because a run may be planned.
pub fn has_work(input: &ReconcileInput) -> bool {
    let state = input.state;
    let may_start = state.resync.is_some()
        || state.deferred_resync.is_some()
        || reinstall::get_cluster_age(input).is_some();
    select_next_run(input, &[]).is_some() || (may_start && !input.actor.is_cli())
}

/// The open run to plan next, given the ids that this reconcile has `planned`. An active run
/// excludes the others, which are otherwise planned oldest first.
pub fn select_next_run<'a>(input: &ReconcileInput<'a>, planned: &[String]) -> Option<&'a OpenRun> {
    let state = input.state;
    let candidates = state.get_active_run().map_or(&state.runs[..], std::slice::from_ref);
    candidates
        .iter()
        .find(|open| input.actor.may_drive(&open.run.id) && !planned.contains(&open.run.id))
}

/// Ends the work of a reconcile, whose plans asked for `requeue_after`.
pub fn schedule_next_reconcile(
    input: &ReconcileInput,
    policy: PolicyInput,
    requeue_after: Option<SignedDuration>,
) -> Decision {
    let mut decision = Decision { requeue_after, ..input.to_decision() };
    let state = input.state;
    if !input.actor.is_cli() && state.get_active_run().is_none() && state.has_queued_work() {
        decision.state.next_full_reconcile_at = None;
        decision.requeue_within(Some(MIN_REQUEUE_DELAY));
    }
    if let Some(interval) = reinstall::get_check_interval(input, policy) {
        let next = &mut decision.state.next_full_reconcile_at;
        *next = next.map(|at| at.min(input.started_at + interval));
        decision.requeue_within(Some(interval));
    }
    decision
}
