//! Keeping a run small enough to store. If a step could be stored and its rollback could not, a
//! regression would remain, so the size budget covers both before the step starts.

use std::collections::BTreeMap;

use addonkeeper_core::{
    addon::Addon,
    reason::Reason,
    step::{Purpose, Step},
};
use serde::Serialize;

use crate::addon::{
    context::{AddonContext, Planned, block},
    node_health::MAX_BASELINE_NODES,
};

/// A cluster's state is one DynamoDB item of at most 400 KB, which also holds earlier outcomes and
/// other open runs.
const RUN_BYTES: usize = 256 << 10;

/// At worst a step is stored in the run's snapshot, in the pending rollback, and in that rollback's
/// intent.
const STEP_COPIES: usize = 3;

/// The rollback of an adoption holds two pod templates, and is stored twice.
const TEMPLATE_COPIES: usize = 4;

/// A changed value is listed in the run, four outcomes and an event, and a rollback lists it again.
const CHANGE_COPIES: usize = 12;

/// A node's hash takes 8 bytes, in the pending rollback and in that rollback's intent.
const BYTES_PER_NODE: usize = 16;

/// The most bytes that each add-on planned so far may come to need.
#[derive(Default)]
pub struct SizeBudget(BTreeMap<Addon, usize>);

impl SizeBudget {
    pub fn reserve(&mut self, cx: &AddonContext) {
        let rollback =
            cx.operation.get_rollback().map(|pending| pending.snapshot.build_rollback_step());
        let intent = cx.operation.intent.as_ref().or(cx.progress.on_probation.as_deref());
        let stored = rollback.as_ref().or(intent.map(|intent| &intent.step));
        let steps = stored.map_or(&cx.planned_steps[..], std::slice::from_ref);
        self.0.insert(cx.addon.clone(), estimate_bytes(cx, steps));
    }

    pub fn check(&self, cx: &AddonContext, steps: &[Step]) -> Planned<()> {
        let others = self.0.iter().filter(|(addon, _)| **addon != cx.addon);
        let own_bytes = estimate_bytes(cx, steps);
        let reserved_bytes =
            cx.input.reserved_bytes + others.map(|(_, bytes)| bytes).sum::<usize>();
        if own_bytes + reserved_bytes <= RUN_BYTES {
            return Ok(());
        }
        let message = format!(
            "Storing this change and its rollback would take {} KiB, and the run has {} KiB left. Shorten the configuration, or update {} by hand.",
            own_bytes.div_ceil(1024),
            RUN_BYTES.saturating_sub(reserved_bytes) / 1024,
            cx.addon
        );
        block(Reason::TooLarge, message)
    }
}

pub fn count_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

fn estimate_bytes(cx: &AddonContext, steps: &[Step]) -> usize {
    let largest =
        steps.iter().map(count_bytes).fold(count_bytes(&cx.progress.snapshot), usize::max);
    let adopted = cx
        .get_observed_workload()
        .filter(|_| steps.iter().any(|step| step.purpose == Purpose::Adopt));
    let changes: Vec<_> = steps.iter().flat_map(|step| step.changes(cx.input.hash_key)).collect();
    let daemon_set = cx
        .get_observed_workload()
        .filter(|workload| workload.replicas.is_none() && !steps.is_empty());
    let node_count =
        daemon_set.map_or(0, |workload| workload.health.desired.min(MAX_BASELINE_NODES));
    STEP_COPIES * largest
        + BYTES_PER_NODE * node_count as usize
        + TEMPLATE_COPIES * adopted.map_or(0, |workload| count_bytes(&workload.template))
        + CHANGE_COPIES * (count_bytes(&cx.progress.changes) + count_bytes(&changes))
}
