//! Which of several open runs is responsible for an add-on.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    outcome::{AddonCondition, AddonOutcome, AddonResult},
    reason::Reason,
    run::{Goal, Run},
    state::ClusterState,
};

use crate::run::{report, size_budget};

/// The add-ons that `run`, or a new run of the policy if that is `None`, leaves to other runs: those
/// with another run's operation and, between runs of the policy, those pending in an older one.
pub(crate) fn list_deferred_addons(state: &ClusterState, run: Option<&Run>) -> BTreeSet<Addon> {
    let is_other = |id: &String| run.is_none_or(|run| run.id != *id);
    let follows_policy = |run: &Run| run.goal == Goal::Policy;
    let older = state.runs.iter().map(|open| &open.run).take_while(|older| is_other(&older.id));
    let older = older.filter(|older| follows_policy(older) && run.is_none_or(follows_policy));
    let pending =
        older.flat_map(|older| &older.addons).filter(|(_, progress)| progress.is_pending());
    let mut deferred: BTreeSet<_> = pending.map(|(addon, _)| addon.clone()).collect();
    for (addon, operation) in &state.operations {
        match is_other(&operation.run) {
            true => deferred.insert(addon.clone()),
            false => deferred.remove(addon),
        };
    }
    // A result that `run` has already reached stays in its outcome.
    let is_finished = |addon: &Addon| {
        run.and_then(|run| run.addons.get(addon)).is_some_and(|progress| !progress.is_pending())
    };
    deferred.retain(|addon| !is_finished(addon));
    deferred
}

/// The outcome of each add-on that `run` leaves to another run, as it stands in that run.
pub(crate) fn list_deferred_outcomes(state: &ClusterState, run: &Run) -> Vec<AddonOutcome> {
    let build_outcome = |addon: Addon| {
        let owner =
            state.operations.get(&addon).and_then(|operation| state.find_run(&operation.run));
        let (owner, progress) = owner.into_iter().chain(&state.runs).find_map(|open| {
            let progress = open.run.addons.get(&addon)?;
            (owner == Some(open) || progress.is_pending()).then_some((&open.run.id, progress))
        })?;
        let message = format!("Run {owner} is pending for {addon}.");
        let condition = match (&progress.condition, &run.goal) {
            (Some(condition), _) => condition.clone(),
            // A wait is stored only in `latest`.
            (None, Goal::Policy) => (state.latest.iter().flat_map(|latest| &latest.outcome.addons))
                .find(|outcome| {
                    outcome.name == addon
                        && (outcome.result == AddonResult::Waiting
                            || outcome.result.is_failure_or_block())
                })
                .map_or(
                    AddonCondition::new(AddonResult::Waiting, Reason::Queued, message),
                    |outcome| AddonCondition::new(outcome.result, outcome.reason, &outcome.message),
                ),
            // Whoever follows a rollout or a revert must not wait for another run.
            (None, _) => AddonCondition::new(AddonResult::Skipped, Reason::NotInRun, message),
        };
        Some(report::to_outcome(&addon, progress, condition))
    };
    list_deferred_addons(state, Some(run)).into_iter().filter_map(build_outcome).collect()
}

/// The size of the other open runs and their operations.
pub(crate) fn count_reserved_bytes(state: &ClusterState, run: &Run) -> usize {
    let runs = state.runs.iter().filter(|open| open.run.id != run.id);
    let operations = state.operations.values().filter(|operation| operation.run != run.id);
    runs.map(size_budget::count_bytes).chain(operations.map(size_budget::count_bytes)).sum()
}
