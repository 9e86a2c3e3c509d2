//! One cluster's progress in a rollout.

use addonkeeper_core::{
    message::{ReconcileReason, Request, RequestKind, Resync},
    outcome::{AddonResult, Status},
    reason::Reason,
    rollout::{Member, MemberStatus, Rollout, RolloutPhase},
    state::{ClusterState, RequestStatus, Summary},
};
use jiff::{SignedDuration, Timestamp};

/// A request may sit in a busy queue. Sending it on every scan would only lengthen that queue.
const REQUEST_RETRY_INTERVAL: SignedDuration = SignedDuration::from_mins(10);

/// Long enough for a control plane upgrade and its run, which keep a cluster from being checked.
const HEALTH_CHECK_TIMEOUT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Clone, PartialEq)]
pub enum MemberProgress {
    Finished,
    /// With the message to send to the cluster, if one is due.
    Unfinished(Option<ReconcileReason>),
    Failed(String),
}

/// Whether `advance_member` depends on the cluster's state.
pub fn needs_cluster_state(rollout: &Rollout, member: &Member) -> bool {
    matches!(
        (&rollout.phase, member.status),
        (RolloutPhase::Changing, MemberStatus::Pending)
            | (RolloutPhase::Checking { .. }, MemberStatus::Done)
    )
}

/// `is_running`: the fleet's item still names the rollout.
pub fn advance_member(
    rollout: &Rollout,
    member: &mut Member,
    state: Option<&ClusterState>,
    is_running: bool,
    now: Timestamp,
) -> MemberProgress {
    let mut progress = match (state, &rollout.phase) {
        _ if member.status == MemberStatus::Failed => {
            MemberProgress::Failed(member.note.clone().unwrap_or_default())
        }
        (Some(state), RolloutPhase::Checking { since }) => check_health(member, state, *since, now),
        (Some(state), _) => track_run(rollout, member, state, is_running),
        (None, _) => MemberProgress::Finished,
    };
    if let MemberProgress::Unfinished(reason @ Some(_)) = &mut progress {
        match member.requested_at.filter(|at| now < *at + REQUEST_RETRY_INTERVAL) {
            Some(_) => *reason = None,
            None => member.requested_at = Some(now),
        }
    }
    progress
}

fn finish_member(
    member: &mut Member,
    status: MemberStatus,
    note: Option<String>,
) -> MemberProgress {
    (member.status, member.note, member.requested_at) = (status, note.clone(), None);
    match status {
        MemberStatus::Failed => MemberProgress::Failed(note.unwrap_or_default()),
        _ => MemberProgress::Finished,
    }
}

fn skip_member(member: &mut Member, note: &str) -> MemberProgress {
    finish_member(member, MemberStatus::Skipped, Some(note.into()))
}

fn wait_if(is_waiting: bool) -> MemberProgress {
    if is_waiting { MemberProgress::Unfinished(None) } else { MemberProgress::Finished }
}

/// Follows the cluster's run, and requests it first. Once the rollout has stopped, only steps in
/// flight are waited for.
fn track_run(
    rollout: &Rollout,
    member: &mut Member,
    state: &ClusterState,
    is_running: bool,
) -> MemberProgress {
    if state.deleted || state.unreachable.is_some() {
        return skip_member(member, "It is gone or cannot be reached.");
    }
    let run = rollout.get_run_id(&member.cluster);
    let outcome = match state.get_request_status(&run) {
        RequestStatus::Unknown | RequestStatus::Pending if !is_running => {
            return MemberProgress::Finished;
        }
        RequestStatus::Unknown => {
            let targets =
                member.moves.iter().map(|(addon, step)| (addon.clone(), step.to)).collect();
            let request_kind = RequestKind::Rollout { id: rollout.id.clone(), targets };
            let request = Request { run, by: rollout.by.clone(), kind: request_kind };
            return MemberProgress::Unfinished(Some(ReconcileReason::Request(request)));
        }
        RequestStatus::Open { is_quiescent: true, outcome: Some(outcome) }
        | RequestStatus::Completed(Some(outcome)) => outcome,
        RequestStatus::Completed(None) => return skip_member(member, "Another run took over."),
        RequestStatus::Pending | RequestStatus::Open { .. } => {
            return wait_if(is_running || state.list_intents().next().is_some());
        }
    };
    let addons = || outcome.addons.iter().filter(|addon| member.moves.contains_key(&addon.name));
    let describe_first = |predicate: fn(AddonResult) -> bool| {
        let addon = addons().find(|addon| predicate(addon.result))?;
        Some(format!("{} {}: {}", addon.name, addon.result, addon.message))
    };
    if let Some(failure) = describe_first(AddonResult::is_failure) {
        return finish_member(member, MemberStatus::Failed, Some(failure));
    }
    let is_waiting = addons().any(|addon| {
        addon.result == AddonResult::Waiting && addon.reason != Reason::WaitingForNodes
    });
    match describe_first(|result| !matches!(result, AddonResult::Updated | AddonResult::Unchanged))
    {
        note if is_waiting => {
            member.note = note;
            wait_if(is_running)
        }
        Some(note) => skip_member(member, &note),
        None if outcome.status == Status::Previewed => {
            skip_member(member, "Its policy only observes.")
        }
        None => finish_member(member, MemberStatus::Done, None),
    }
}

/// After the soak, a reconcile that began after `since` must find the add-ons healthy.
fn check_health(
    member: &mut Member,
    state: &ClusterState,
    since: Timestamp,
    now: Timestamp,
) -> MemberProgress {
    if state.deleted {
        return MemberProgress::Finished;
    }
    let is_conclusive = |latest: &&Summary| {
        latest.at >= since && member.moves.keys().all(|addon| latest.examined.contains(addon))
    };
    let is_overdue = now >= since + HEALTH_CHECK_TIMEOUT
        && member.requested_at.is_some_and(|at| now >= at + REQUEST_RETRY_INTERVAL);
    let failure = match state.latest.as_ref().filter(is_conclusive) {
        Some(latest) => match member.moves.keys().find(|addon| latest.unhealthy.contains(addon)) {
            Some(addon) => format!("After the soak, {addon} is not healthy."),
            None => return MemberProgress::Finished,
        },
        None if is_overdue => {
            "After the soak, its add-ons could not be checked for an hour.".into()
        }
        None => return MemberProgress::Unfinished(Some(ReconcileReason::Resync(Resync::Refresh))),
    };
    finish_member(member, MemberStatus::Failed, Some(failure))
}
