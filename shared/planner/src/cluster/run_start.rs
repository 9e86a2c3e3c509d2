//! Opening a run: which open runs it supersedes, and the operations that it takes over.

use addonkeeper_core::{
    outcome::{AddonCondition, AddonResult},
    reason::Reason,
    run::{Goal, Progress, Run, Trigger, generate_run_id},
    state::{ClusterState, OpenRun},
    version::KubernetesVersion,
};

use super::{
    decision::{Actor, Decision, ReconcileInput},
    reporting,
};

/// A run that nobody requested.
pub(crate) fn build_run(input: &ReconcileInput, trigger: Trigger) -> Run {
    let seed = format!("{} {} {trigger}", input.cluster, input.revision);
    Run::new(generate_run_id(input.started_at, &seed), trigger, input.started_at)
}

/// Adds `run` to the open runs.
pub(crate) fn open_run(
    decision: &mut Decision,
    input: &ReconcileInput,
    mut run: Run,
    caller: Option<String>,
    kubernetes: KubernetesVersion,
) {
    run.preview |= *input.actor == Actor::Function { read_only: true };
    if run.trigger != Trigger::Schedule && !run.preview {
        decision.state.alerted.clear();
    }
    decision.state.runs.push(OpenRun {
        run,
        kubernetes,
        caller,
        policy_hash: None,
        is_quiescent: false,
        own_policy: matches!(input.actor, Actor::Cli { has_stack: true, has_overrides: true, .. }),
        published_digest: None,
        snapshots_digest: None,
    });
}

/// Ends the open runs that match `predicate` because of `why`, and gives their operations to
/// `run`, since none can be cancelled. A revert also takes over those on the add-ons that it restores.
pub(crate) fn supersede_runs(
    decision: &mut Decision,
    input: &ReconcileInput,
    run: &mut Run,
    why: &str,
    predicate: impl Fn(&OpenRun) -> bool,
) {
    let superseded: Vec<_> = decision.state.runs.extract_if(.., |open| predicate(open)).collect();
    for open in superseded.iter().rev() {
        reporting::report_superseded_run(decision, input, open, why);
    }
    let ClusterState { operations, runs, .. } = &mut decision.state;
    for (addon, operation) in operations {
        let is_reverted =
            matches!(&run.goal, Goal::Revert(snapshots) if snapshots.contains_key(addon));
        if !is_reverted && superseded.iter().all(|open| open.run.id != operation.run) {
            continue;
        }
        let owner = std::mem::replace(&mut operation.run, run.id.clone());
        // The outcome of `run` covers the whole operation, so it starts from the results so far.
        let earlier = input.state.find_run(&owner).and_then(|open| open.run.addons.get(addon));
        let progress =
            Progress { target: None, condition: None, ..earlier.cloned().unwrap_or_default() };
        run.addons.insert(addon.clone(), progress);
        // The earlier run is done with the add-on, or it would make the same change again.
        let open = runs.iter_mut().find(|open| open.run.id == owner);
        if let Some(progress) = open.and_then(|open| open.run.addons.get_mut(addon))
            && progress.is_pending()
        {
            let message = format!("Run {} has taken over the change.", run.id);
            progress.condition =
                Some(AddonCondition::new(AddonResult::Skipped, Reason::Superseded, message));
        }
    }
}
