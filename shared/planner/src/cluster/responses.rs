//! Storing the responses to a decision's commands.

use addonkeeper_core::{
    addon::Addon, intent::WriteResponse, metric::Metric, state::ClusterState, step::Grant,
};
use jiff::SignedDuration;

use super::{
    decision::{Decision, ReconcileInput},
    failure::{self, AwsErrorKind, Failure, FailureCause},
};
use crate::timing::MIN_REQUEUE_DELAY;

/// A throttled write is not sent again sooner.
const MIN_WRITE_BACKOFF: SignedDuration = SignedDuration::from_secs(10);

/// Stores each response in its intent. `requeue_after` is that of the decision that sent the writes.
pub fn apply_write_responses(
    input: &ReconcileInput,
    responses: &[(Addon, WriteResponse)],
    requeue_after: Option<SignedDuration>,
) -> Decision {
    let mut decision = Decision { requeue_after, ..input.to_decision() };
    for (addon, response) in responses {
        match response {
            WriteResponse::Throttled => {
                decision.metrics.push(Metric::Throttles);
                let delay = failure::back_off(&mut decision, input);
                decision.requeue_after = Some(delay.max(MIN_WRITE_BACKOFF));
            }
            WriteResponse::Refused(..) | WriteResponse::Deleted { .. } => {
                decision.requeue_after = Some(MIN_REQUEUE_DELAY)
            }
            _ => {}
        }
        decision.metrics.push(Metric::Steps);
        let operation = decision.state.operations.get_mut(addon);
        if let Some(intent) = operation.and_then(|operation| operation.intent.as_mut()) {
            intent.response = response.clone();
        }
    }
    decision
}

/// Stores the response to `grant`, which the run `id` requested. `Ok` says whether an access entry
/// was created. Returns whether a failure is handled, and otherwise it fails the reconcile.
pub fn apply_grant_response(
    input: &ReconcileInput,
    id: &str,
    grant: Grant,
    response: Result<bool, Failure>,
) -> (Decision, bool) {
    use AwsErrorKind::{Denied, Invalid, NotFound, Uncertain};
    let (mut decision, now) = (input.to_decision(), input.now);
    let ClusterState { history, runs, .. } = &mut decision.state;
    let run = runs.iter_mut().map(|open| &mut open.run).find(|run| run.id == id);
    history.made_entry |= response == Ok(true);
    match (response, grant, run) {
        (Ok(_), Grant::RevokeEdit, _) => history.record_revocation(now),
        (Ok(_), Grant::Edit, _) => {
            (history.access_entry, history.edit_granted_at) = (true, Some(now))
        }
        (Ok(_), Grant::View, run) => {
            history.access_entry = true;
            run.into_iter().for_each(|run| run.view_granted_at = Some(now));
        }
        (
            Err(Failure { cause: FailureCause::Aws(Denied | Invalid), message, .. }),
            Grant::View | Grant::Edit,
            Some(run),
        ) => run.grant_refusal = Some(message),
        (Err(Failure { cause, .. }), ..) => {
            if grant == Grant::Edit && cause == FailureCause::Aws(Uncertain) {
                history.edit_unacknowledged_at = Some(now);
            }
            // The entry may be missing, or not visible yet. The next attempt creates it again.
            history.access_entry &= cause != FailureCause::Aws(NotFound);
            return (decision, false);
        }
    }
    (decision, true)
}
