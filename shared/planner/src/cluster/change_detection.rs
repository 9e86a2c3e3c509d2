//! Detecting the cluster change that needs a run. Only EKS's state decides it, so no event can
//! cause a change.

use addonkeeper_core::{
    run::Trigger,
    state::{Baseline, ClusterState},
    version::KubernetesVersion,
};
use jiff::{SignedDuration, Timestamp};

/// The maximum difference between a CreateCluster call's time and the cluster's `createdAt`.
const MAX_CREATION_TIME_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// The change that the cluster has been through since `state.baseline`, if any.
pub fn detect_change(state: &ClusterState, version: KubernetesVersion) -> Option<Trigger> {
    let baseline = state.baseline.as_ref()?;
    if version != baseline.version {
        return Some(if version < baseline.version { Trigger::Rollback } else { Trigger::Upgrade });
    }
    // An upgrade and a rollback, in either order. An update that was only listed late is not a
    // change.
    let newest = state.updates.newest.as_ref()?;
    let is_new = baseline.update.as_ref() != Some(&newest.id) && newest.at > baseline.at;
    is_new.then_some(if newest.rollback { Trigger::Rollback } else { Trigger::Upgrade })
}

/// The change that a cluster seen for the first time has been through since `watched_since`.
pub fn detect_first_change(state: &ClusterState, watched_since: Timestamp) -> Option<Trigger> {
    match &state.updates.newest {
        Some(newest) if newest.at >= watched_since => {
            Some(if newest.rollback { Trigger::Rollback } else { Trigger::Upgrade })
        }
        _ => (state.updates.created_at >= Some(watched_since)).then_some(Trigger::Create),
    }
}

pub fn build_baseline(
    state: &ClusterState,
    version: KubernetesVersion,
    change: Option<Trigger>,
    now: Timestamp,
) -> Baseline {
    let newest = state.updates.newest.as_ref();
    Baseline {
        at: now,
        version,
        update: newest.map(|newest| newest.id.clone()),
        rolled_back: change.map_or(newest.is_some_and(|newest| newest.rollback), |change| {
            change == Trigger::Rollback
        }),
    }
}

/// Who made the change behind `trigger`, if CloudTrail has reported it.
pub fn find_caller(state: &ClusterState, trigger: Trigger) -> Option<String> {
    let call = state.calls.iter().rfind(|call| match (trigger, &call.update) {
        (Trigger::Create, None) => state
            .updates
            .created_at
            .is_some_and(|at| at.duration_since(call.at).abs() < MAX_CREATION_TIME_SKEW),
        (Trigger::Upgrade | Trigger::Rollback, Some(update)) => {
            state.updates.newest.as_ref().is_some_and(|newest| newest.id == *update)
        }
        _ => false,
    });
    call.map(|call| call.caller.clone())
}
