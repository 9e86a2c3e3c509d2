//! What a sweep, a policy edit or a rollout's refresh does.
//!
//! It retries the pending add-ons in their own runs, and then compares the other add-ons with the
//! policy in a new run. So a blocked add-on delays no other.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    inventory::{Inventory, Read},
    message::Resync,
    operation::Operations,
    run::{Goal, Run, Trigger},
    state::{ClusterState, OpenRun},
    version::KubernetesVersion,
};

use super::{
    decision::{Decision, PolicyInput, ReconcileInput},
    ownership, run_start,
};

fn is_applied_on(trigger: Trigger, policy: PolicyInput) -> bool {
    let apply_on = trigger.get_required_apply_on().zip(policy.resolution.policy());
    apply_on.is_some_and(|(on, policy)| policy.apply_on.contains(&on))
}

fn is_edited(known: Option<&String>, policy: PolicyInput) -> bool {
    known.zip(policy.get_hash()).is_some_and(|(known, hash)| *known != hash)
}

/// The first half: an edit that is applied supersedes the pending runs. Otherwise they are retried.
pub fn retry_pending_runs(
    input: &ReconcileInput,
    policy: PolicyInput,
    inventory: &Inventory,
) -> Result<Decision, BTreeSet<Read>> {
    let (mut decision, state) = (input.to_decision(), input.state);
    let may_start = !input.actor.is_cli() && state.get_active_run().is_none();
    let Some(resync) = decision.state.resync.take_if(|_| may_start) else { return Ok(decision) };
    if resync == Resync::Refresh {
        // A rollout asks about health, and a paused run would read nothing.
        inventory.require_managed(state.runs.iter().flat_map(|open| open.run.addons.keys()))?;
    }
    if state.runs.is_empty() {
        open_resync_run(&mut decision, input, policy, resync, inventory.cluster.kubernetes);
        return Ok(decision);
    }
    let follows_policy = |open: &OpenRun| open.run.goal == Goal::Policy;
    let policy_runs = || state.runs.iter().filter(|open| follows_policy(open));
    if is_applied_on(Trigger::PolicyChange, policy)
        && policy_runs().any(|open| is_edited(open.policy_hash.as_ref(), policy))
        && !policy_runs().any(|open| open.run.trigger.is_creation())
    {
        let mut run = run_start::build_run(input, Trigger::PolicyChange);
        run_start::supersede_runs(
            &mut decision,
            input,
            &mut run,
            "The policy changed.",
            follows_policy,
        );
        run_start::open_run(&mut decision, input, run, None, inventory.cluster.kubernetes);
        return Ok(decision);
    }
    let ClusterState { runs, operations, deferred_resync, .. } = &mut decision.state;
    runs.iter_mut().for_each(|open| retry_run(&mut open.run, operations));
    *deferred_resync = (*deferred_resync).max(Some(resync));
    Ok(decision)
}

/// Lets blocked add-ons and suspended operations be planned again.
fn retry_run(run: &mut Run, operations: &Operations) {
    for (addon, progress) in &mut run.addons {
        let is_suspended = operations.get(addon).is_some_and(|operation| operation.run == run.id);
        if (is_suspended || progress.is_pending()) && progress.condition.take().is_some() {
            progress.reset_wait_timers();
            (run.view_granted_at, run.grant_refusal) = (None, None);
        }
    }
}

/// The second half, once the pending runs have been planned and are quiescent.
pub fn start_resync_run(
    input: &ReconcileInput,
    policy: PolicyInput,
    version: KubernetesVersion,
) -> Decision {
    let (mut decision, state) = (input.to_decision(), input.state);
    let may_start = !input.actor.is_cli() && state.get_active_run().is_none();
    let Some(resync) = decision.state.deferred_resync.take_if(|_| may_start) else {
        return decision;
    };
    // If the retry has finished every run, their outcomes stand for this resync.
    if !state.runs.is_empty() || resync == Resync::Refresh {
        open_resync_run(&mut decision, input, policy, resync, version);
    }
    decision
}

/// Opens the run for the add-ons that are not pending, if there are any. Whether it writes or only
/// previews also depends on the policy's `mode`, which its plan checks.
fn open_resync_run(
    decision: &mut Decision,
    input: &ReconcileInput,
    policy: PolicyInput,
    resync: Resync,
    version: KubernetesVersion,
) {
    let state = input.state;
    let deferred = ownership::list_deferred_addons(state, None);
    let known_addons = state.runs.iter().flat_map(|open| open.run.addons.keys());
    if known_addons.chain(&Addon::DEFAULTS).all(|addon| deferred.contains(addon)) {
        return;
    }
    let known = state.runs.iter().rev().find_map(|open| open.policy_hash.as_ref());
    let known = known.or(state.policy_hash.as_ref());
    let is_edited = is_edited(known, policy);
    let trigger = match is_edited || resync == Resync::PolicyEdit {
        true => Trigger::PolicyChange,
        false => Trigger::Schedule,
    };
    // A cluster observed for the first time is only recorded, and an edit that does not affect it
    // changes nothing.
    let is_due = known.is_some() && (resync == Resync::Sweep || is_edited);
    let preview = !(is_due && is_applied_on(trigger, policy));
    if is_edited {
        // The edit is handled once, and not again by each sweep while these runs are pending.
        for open in decision.state.runs.iter_mut().filter(|open| open.policy_hash.is_some()) {
            open.policy_hash = policy.get_hash();
        }
    }
    let run = Run { preview, ..run_start::build_run(input, trigger) };
    run_start::open_run(decision, input, run, None, version);
}
