//! Format 1 of a cluster's state, in which a run holds its add-ons' operations.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, de::Error};

use crate::{
    addon::Addon,
    intent::{Intent, PreStepState},
    operation::{FailedCreate, Operation, Phase, Removal, Rollback},
    outcome::AddonCondition,
    reason::Reason,
    snapshot::Snapshot,
    state::{ClusterState, OpenRun, Summary},
    step::{Object, Step},
};

/// The fields that held the runs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Runs<R> {
    open: Option<R>,
    set_aside: Option<R>,
}

#[derive(Deserialize)]
struct RunOperations {
    run: RunAddons,
}

#[derive(Deserialize)]
struct RunAddons {
    id: String,
    addons: BTreeMap<Addon, Progress>,
}

/// The fields of an add-on's progress that are now its operation.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    open: Option<Intent>,
    sequel: Option<Box<Sequel>>,
    handed_over_at: Option<Timestamp>,
    verdict: Option<AddonCondition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sequel {
    FailedCreate(FailedCreate),
    Revert {
        step: Box<Step>,
        cause: AddonCondition,
        before: Box<PreStepState>,
        #[serde(default)]
        retried: bool,
    },
    FinishRemoval(Vec<Object>),
}

/// Reads the body of a cluster's item.
pub fn migrate_cluster_state(body: &str) -> serde_json::Result<ClusterState> {
    let mut state: ClusterState = serde_json::from_str(body)?;
    let Runs::<OpenRun> { open, set_aside } = serde_json::from_str(body)?;
    state.runs = set_aside.into_iter().chain(open).collect();

    let Runs::<RunOperations> { open, set_aside } = serde_json::from_str(body)?;
    for RunOperations { run } in set_aside.into_iter().chain(open) {
        for (addon, mut progress) in run.addons {
            let intent = progress.open.take();
            let operation = Operation { run: run.id.clone(), intent, phase: get_phase(progress)? };
            if !operation.is_finished() {
                state.operations.insert(addon, operation);
            }
        }
    }
    state.latest.iter_mut().for_each(restore_unhealthy_addons);
    Ok(state)
}

fn get_phase(progress: Progress) -> serde_json::Result<Phase> {
    let imported_at = progress.handed_over_at;
    Ok(match progress.sequel.map(|sequel| *sequel) {
        Some(Sequel::FailedCreate(failed)) => Phase::RecoveringCreate(failed),
        Some(Sequel::FinishRemoval(objects)) => Phase::Removing(Removal { objects, imported_at }),
        Some(Sequel::Revert { step, cause, before, retried }) => {
            let snapshot = Snapshot::from_step(&step)
                .ok_or_else(|| Error::custom("a rollback step must be an update or a patch"))?
                .reverse();
            Phase::RollingBack(
                Rollback { snapshot, cause, before: *before, retried, throttled_since: None }
                    .into(),
            )
        }
        None if imported_at.is_some() && progress.verdict.is_none() => {
            Phase::Removing(Removal { objects: Vec::new(), imported_at })
        }
        None => Phase::Applying,
    })
}

/// Format 1 names an unhealthy add-on only at the start of its finding's message.
fn restore_unhealthy_addons(summary: &mut Summary) {
    let findings = summary.outcome.findings.iter();
    summary.unhealthy = (findings.filter(|finding| finding.reason == Reason::Unhealthy))
        .filter_map(|finding| finding.message.split_once(' ')?.0.parse().ok())
        .collect();
}
