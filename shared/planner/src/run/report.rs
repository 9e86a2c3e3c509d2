//! A run's progress, as an outcome.

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    outcome::{AddonCondition, AddonOutcome, AddonResult, Outcome, Status},
    reason::Reason,
    run::{Progress, Run},
    step::Step,
};

use crate::addon::context::AddonContext;

pub fn to_outcome(name: &Addon, progress: &Progress, condition: AddonCondition) -> AddonOutcome {
    AddonOutcome {
        name: name.clone(),
        result: condition.result,
        from: progress.from.clone(),
        to: progress.to.clone(),
        verified: progress.verified,
        reason: condition.reason,
        message: condition.message,
        found: progress.found,
        steps: progress.done.iter().map(|(_, line)| line.clone()).collect(),
        configuration: progress.changes.clone(),
        update_ids: progress.update_ids.clone(),
        replicas: progress.replicas,
    }
}

pub fn build_addon_outcome(cx: &AddonContext) -> AddonOutcome {
    let unplanned =
        || AddonCondition::new(AddonResult::Waiting, Reason::Queued, "Not planned yet.");
    let condition = cx.get_condition().cloned().unwrap_or_else(unplanned);
    let mut outcome = to_outcome(&cx.addon, &cx.progress, condition);
    if let Some(last) = cx.planned_steps.last() {
        outcome.to = last.to().map(|version| version.to_string());
        outcome.steps = cx.planned_steps.iter().map(Step::to_string).collect();
        outcome.configuration =
            cx.planned_steps.iter().flat_map(|step| step.changes(cx.input.hash_key)).collect();
    }
    outcome
}

/// The outcome of a run that ends early, because of `why`.
pub fn build_superseded_outcome(cluster: &ClusterArn, run: &Run, message: &str) -> Outcome {
    let superseded = AddonCondition::new(AddonResult::Skipped, Reason::Superseded, message);
    let addons = run.addons.iter().map(|(name, progress)| {
        to_outcome(name, progress, progress.condition.clone().unwrap_or_else(|| superseded.clone()))
    });
    Outcome {
        cluster: cluster.clone(),
        run: run.id.clone(),
        status: Status::Superseded,
        findings: Vec::new(),
        addons: addons.collect(),
    }
}
