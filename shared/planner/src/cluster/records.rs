//! The audit records of runs, steps and requests.

use addonkeeper_core::{
    addon::Addon,
    audit::{Details, Record, RecordKind},
    hash_key::HashKey,
    outcome::{AddonResult, Status},
    reason::Reason,
    state::OpenRun,
    step::Step,
};

use super::decision::{Decision, ReconcileInput};
use crate::{addon::context::EndedStep, run::plan::Plan};

/// What every record of a run says.
pub(crate) fn describe_run(open: &OpenRun) -> Details {
    Details {
        run: Some(open.run.id.clone()),
        trigger: Some(open.run.trigger),
        caller: open.caller.clone(),
        started_at: Some(open.run.started_at),
        kubernetes: Some(open.kubernetes),
        ..Details::default()
    }
}

fn describe_step(addon: &Addon, step: &Step, run: &Details, hash_key: &HashKey) -> Details {
    Details {
        addon: Some(addon.clone()),
        from: step.from.map(|version| version.to_string()),
        to: step.to().map(|version| version.to_string()),
        changes: step.changes(hash_key),
        ..run.clone()
    }
}

/// The records of the steps that `plan` ends, and of the writes that it starts.
pub(crate) fn build_plan_records(
    input: &ReconcileInput,
    plan: &Plan,
    run: &Details,
    hash_key: &HashKey,
) -> Vec<Record> {
    let mut records = Vec::new();
    for EndedStep { addon, step, update_id, condition } in &plan.ended {
        let details = Details {
            result: Some(condition.result),
            reason: Some(condition.reason),
            update_id: update_id.clone(),
            policy: None,
            ..describe_step(addon, step, run, hash_key)
        };
        records.push(input.build_record(RecordKind::Step, &condition.message, details));
    }
    if let Some(grant) = plan.grant {
        records.push(input.build_record(RecordKind::Access, grant.to_string(), run.clone()));
    }
    for (addon, intent) in plan.run.list_intents(&plan.operations) {
        if plan.starts.contains(addon) {
            let token = Some(intent.token.clone());
            let details = Details { token, ..describe_step(addon, &intent.step, run, hash_key) };
            records.push(input.build_record(RecordKind::Intent, intent.step.to_string(), details));
        }
    }
    records
}

/// Drops the operations of a run that ends because of `why`, with a step record for each intent.
pub(crate) fn abandon_operations(
    decision: &mut Decision,
    input: &ReconcileInput,
    open: &OpenRun,
    hash_key: &HashKey,
    why: &str,
) {
    for (addon, intent) in open.run.list_intents(&decision.state.operations) {
        let details = Details {
            result: Some(AddonResult::Skipped),
            reason: Some(Reason::Superseded),
            ..describe_step(addon, &intent.step, &describe_run(open), hash_key)
        };
        let message = format!("{why} The result of this step is not known: {}.", intent.step);
        decision.records.push(input.build_record(RecordKind::Step, message, details));
    }
    decision.state.operations.retain(|_, operation| operation.run != open.run.id);
}

/// Drops the pending requests whose run id matches `predicate`, with a record for each.
pub(crate) fn drop_requests(
    decision: &mut Decision,
    input: &ReconcileInput,
    why: &str,
    predicate: impl Fn(&str) -> bool,
) {
    for request in decision.state.requests.extract_if(.., |request| predicate(&request.run)) {
        let details = Details {
            run: Some(request.run),
            caller: Some(request.by),
            status: Some(Status::Superseded),
            ..Details::default()
        };
        let message = format!("{why} The requested run did not start.");
        decision.records.push(input.build_record(RecordKind::Outcome, message, details));
    }
}
