//! An add-on that is installed again just after its removal from a new cluster.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    hash_key::HashKey,
    inventory::{AddonStatus, Inventory, Read},
    outcome::{AddonResult, Status},
    policy::{Action, Policy},
    reason::Reason,
    run::{Goal, Trigger},
    state::ClusterState,
};
use jiff::SignedDuration;

use super::{
    decision::{Decision, PolicyInput, ReconcileInput},
    run_start,
};

/// The console and eksctl install their add-ons within minutes of a cluster becoming active.
const POLL_DURATION: SignedDuration = SignedDuration::from_mins(30);
const WATCH_DURATION: SignedDuration = SignedDuration::from_hours(24);

/// The time since the cluster's creation run began, while a function watches for reinstalls.
pub(crate) fn get_cluster_age(input: &ReconcileInput) -> Option<SignedDuration> {
    let age = input.started_at.duration_since(input.state.created_run_at?);
    (age < WATCH_DURATION && !input.actor.is_cli()).then_some(age)
}

fn list_addons_to_remove(policy: &Policy) -> impl Iterator<Item = &Addon> {
    let removals = policy.addons.iter().filter(|(_, desired)| desired.action == Action::Remove);
    removals.map(|(addon, _)| addon)
}

/// When to check again, even if no event reports a reinstall.
pub(crate) fn get_check_interval(
    input: &ReconcileInput,
    policy: PolicyInput,
) -> Option<SignedDuration> {
    list_addons_to_remove(policy.resolution.policy()?).next()?;
    let age = get_cluster_age(input).filter(|age| *age < POLL_DURATION)?;
    Some((age / 4).max(SignedDuration::from_secs(30)))
}

/// The add-ons that the last run left absent, under this policy.
fn list_removed_addons<'a>(
    state: &ClusterState,
    policy: &'a Policy,
    hash_key: &HashKey,
) -> Vec<&'a Addon> {
    // Format 1 may have the unkeyed hash.
    let hashes = [&policy.compute_keyed_hash(hash_key), &policy.hash];
    let last = state.last_run.as_ref().filter(|last| {
        last.outcome.status != Status::Previewed
            && last.policy.as_ref().is_some_and(|earlier| hashes.contains(&&earlier.hash))
    });
    let was_removed = |addon: &&Addon| {
        last.iter().flat_map(|last| &last.outcome.addons).any(|outcome| {
            outcome.name == **addon
                && (outcome.result == AddonResult::Removed || outcome.reason == Reason::Absent)
        })
    };
    list_addons_to_remove(policy).filter(was_removed).collect()
}

/// Has each reinstalled add-on planned again, by the pending run or by a new one.
pub fn start_run_for_reinstall(
    input: &ReconcileInput,
    policy: PolicyInput,
    inventory: &Inventory,
    hash_key: &HashKey,
) -> Result<Decision, BTreeSet<Read>> {
    let mut decision = input.to_decision();
    let is_due = get_cluster_age(input).is_some() && input.state.get_active_run().is_none();
    let Some(policy) = policy.resolution.policy().filter(|_| is_due) else { return Ok(decision) };
    let mut reinstalled = list_removed_addons(input.state, policy, hash_key);
    inventory.require_managed(reinstalled.iter().copied())?;
    reinstalled.retain(|addon| {
        matches!(inventory.get_managed(addon), Ok(Some(managed)) if managed.status != AddonStatus::Deleting)
    });
    match decision.state.runs.iter_mut().find(|open| open.run.goal == Goal::Policy) {
        _ if reinstalled.is_empty() => {}
        Some(open) => open.run.addons.retain(|addon, _| !reinstalled.contains(&addon)),
        None => {
            let run = run_start::build_run(input, Trigger::Reinstall);
            run_start::open_run(&mut decision, input, run, None, inventory.cluster.kubernetes);
        }
    }
    Ok(decision)
}
