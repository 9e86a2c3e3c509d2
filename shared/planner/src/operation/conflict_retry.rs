//! Rate-limiting a write that keeps ending in the same conflict.
//!
//! EKS reports a conflict only after it has accepted the call, so each attempt is a real operation
//! on the add-on, during which it rejects other writers.

use addonkeeper_core::{
    configuration,
    outcome::AddonCondition,
    reason::Reason,
    run::Attempt,
    step::{Settings, Step},
};
use jiff::SignedDuration;

use crate::addon::context::{AddonContext, Planned, block};

/// The conflict may be in an object that is not read, and is often resolved within hours.
const MAX_IMMEDIATE_ATTEMPTS: u32 = 3;

const CONFLICT_RETRY_INTERVAL: SignedDuration = SignedDuration::from_hours(24);

/// The record of attempting `step` now. Blocks if the same input keeps ending in a conflict.
pub fn build_next_attempt(cx: &AddonContext, step: &Step) -> Planned<Attempt> {
    let details = cx.inventory.details.get(&cx.addon).and_then(|observed| observed.as_ref().ok());
    let input_hash = configuration::hash(format!(
        "{step} {:?} {:?} {:?} {:?}",
        step.settings().map(Settings::fingerprint),
        cx.input.get_policy().map(|policy| &policy.hash),
        cx.get_observed_workload().map(|workload| &workload.template.0),
        details.map(|details| (&details.config, &details.rbac_rules)),
    ));
    let last = cx.progress.last_attempt.as_ref().filter(|last| last.input_hash == input_hash);
    match last {
        Some(Attempt {
            at, conflict: Some(message), conflicts: MAX_IMMEDIATE_ATTEMPTS.., ..
        }) if cx.now < *at + CONFLICT_RETRY_INTERVAL => block(Reason::Conflict, message),
        _ => {
            let conflicts = last.map_or(0, |last| last.conflicts);
            Ok(Attempt { input_hash, at: cx.now, conflict: None, conflicts })
        }
    }
}

pub fn record_attempt_result(cx: &mut AddonContext, condition: &AddonCondition) {
    if let Some(last @ Attempt { conflict: None, .. }) = &mut cx.progress.last_attempt
        && condition.reason == Reason::Conflict
    {
        (last.conflict, last.conflicts) = (Some(condition.message.clone()), last.conflicts + 1);
    }
}
