//! What a reconcile does when an error ends it. The message is not at fault, so it is not failed:
//! the dead-letter queue holds only what a retry cannot cure.

use addonkeeper_core::{
    addon::Addon,
    configuration,
    intent::WriteResponse,
    metric::Metric,
    outcome::{AddonOutcome, AddonResult, Outcome, Status},
    reason::Reason,
    run::{Trigger, generate_run_id},
    state::Summary,
};
use jiff::SignedDuration;

use super::{
    admission,
    decision::{Actor, Decision, ReconcileInput},
    records, reporting,
};

/// About two hours of retries. After that an alert is sent, and each sweep retries.
const MAX_CONSECUTIVE_FAILURES: u32 = 30;

const MAX_CONSECUTIVE_CLI_FAILURES: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AwsErrorKind {
    Throttled,
    Denied,
    NotFound,
    /// The request was understood and rejected.
    Invalid,
    /// The resource has another operation in progress, so the request had no effect.
    InUse,
    /// A server error, a timeout or a lost response. A write may have happened all the same.
    Uncertain,
}

/// An error, as far as a decision depends on it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub cause: FailureCause,
    /// Equal for errors that need only one alert.
    pub name: String,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureCause {
    Aws(AwsErrorKind),
    RevisionConflict,
    /// An input or a stored item is wrong, and would be wrong again.
    Permanent,
    /// A decision violated an invariant, which is a bug. Failing the message raises an alarm.
    Bug,
}

/// Doubles from 4 s to 5 min, with jitter that separates clusters that were throttled together.
pub(crate) fn back_off(decision: &mut Decision, input: &ReconcileInput) -> SignedDuration {
    let state = &mut decision.state;
    let max_seconds = (4_i64 << state.consecutive_failures.min(7)).min(300);
    state.consecutive_failures += 1;
    state.reset_wait_timers();
    let hash = configuration::hash(format!("{} {}", input.cluster, input.revision));
    let jitter = i64::from_str_radix(&hash[..8], 16).unwrap_or(0) % (max_seconds / 2 + 1);
    SignedDuration::from_secs(max_seconds / 2 + jitter)
}

pub fn handle_throttle(input: &ReconcileInput) -> Decision {
    let mut decision = input.to_decision();
    decision.metrics.push(Metric::Throttles);
    decision.requeue_after = Some(back_off(&mut decision, input));
    decision
}

pub fn handle_success(input: &ReconcileInput) -> Decision {
    let mut decision = input.to_decision();
    let state = &mut decision.state;
    (state.observed_at, state.unreachable) = (Some(input.started_at), None);
    // Otherwise the backoff of a write that stays throttled would not grow.
    if input.state.list_intents().all(|(_, intent)| intent.response != WriteResponse::Throttled) {
        state.consecutive_failures = 0;
    }
    decision
}

/// The decision, and whether the error is returned to the caller.
pub fn handle_failure(input: &ReconcileInput, failure: &Failure) -> (Decision, bool) {
    let max_failures =
        if input.actor.is_cli() { MAX_CONSECUTIVE_CLI_FAILURES } else { MAX_CONSECUTIVE_FAILURES };
    let is_retryable = match failure.cause {
        FailureCause::Aws(AwsErrorKind::Throttled) | FailureCause::RevisionConflict => true,
        FailureCause::Aws(AwsErrorKind::Denied) | FailureCause::Permanent | FailureCause::Bug => {
            false
        }
        // The next reconcile's first call detects a cluster that is not found.
        FailureCause::Aws(_) => input.state.consecutive_failures < max_failures,
    };
    let mut decision = input.to_decision();
    if failure.cause == FailureCause::Aws(AwsErrorKind::Throttled) {
        decision = handle_throttle(input);
    } else if is_retryable {
        decision.requeue_after = Some(back_off(&mut decision, input));
    } else if let Actor::Cli { run, .. } = input.actor {
        let why = format!("The CLI failed: {}.", failure.message);
        records::drop_requests(&mut decision, input, &why, |id| id == run);
        decision.state.consecutive_failures = 0;
    } else {
        report_unreachable(&mut decision, input, failure);
        admission::leave_queue(&mut decision);
        // Its step may still be running, so it keeps its slot. No other cluster sees that expire.
        decision.requeue_after =
            input.state.slot_until.map(|until| until.duration_since(input.now));
    }
    decision.state.next_full_reconcile_at = None;
    (decision, failure.cause == FailureCause::Bug || (!is_retryable && input.actor.is_cli()))
}

/// Publishes, once for each cause, that the cluster cannot be reconciled. Its runs stay open.
fn report_unreachable(decision: &mut Decision, input: &ReconcileInput, failure: &Failure) {
    let state = input.state;
    if decision.state.unreachable.replace(failure.name.clone()).as_ref() == Some(&failure.name) {
        return;
    }
    let reason = match failure.cause {
        FailureCause::Aws(AwsErrorKind::Denied) => Reason::AccessDenied,
        _ => Reason::AwsUnavailable,
    };
    let message = format!("{}. Each sweep tries again.", failure.message);
    let build_blocked =
        |name| AddonOutcome::new_unobserved(name, AddonResult::Blocked, reason, &message);
    let mut details = state.get_current_run().map(records::describe_run).unwrap_or_default();
    let run =
        details.run.get_or_insert_with(|| generate_run_id(input.now, &input.cluster.to_string()));
    let outcome = Outcome {
        cluster: input.cluster.clone(),
        run: run.clone(),
        status: Status::Blocked,
        findings: Vec::new(),
        addons: Addon::DEFAULTS.map(build_blocked).into(),
    };
    let (cnis, policy) =
        state.latest.clone().map(|latest| (latest.cnis, latest.policy)).unwrap_or_default();
    let trigger = details.trigger.unwrap_or(Trigger::Schedule);
    let kubernetes = state.baseline.as_ref().map(|baseline| baseline.version);
    let summary = Summary { cnis, policy, ..Summary::new(input.now, trigger, kubernetes, outcome) };
    reporting::publish_outcome(decision, input, &summary, details);
    decision.state.latest = Some(summary);
    // The runs publish their outcomes again once the cluster is reachable.
    decision.state.runs.iter_mut().for_each(|open| open.published_digest = None);
}
