//! The slot that a cluster holds while it is changing.

use addonkeeper_core::{
    fleet::{AdmissionError, Fleet, Release},
    outcome::AddonCondition,
    reason::Reason,
    run::Trigger,
    step::{Purpose, Step},
};

use crate::addon::{
    context::{AddonContext, Planned, wait},
    input::PlanInput,
};

/// A new cluster's removals race its first nodes, and a rollback is a repair.
pub fn requires_slot(trigger: Trigger, step: &Step) -> bool {
    step.purpose != Purpose::Revert && !(trigger.is_creation() && step.purpose == Purpose::Remove)
}

/// The version that a step brings to the cluster for the first time.
fn get_release(cx: &AddonContext, step: &Step) -> Option<Release> {
    let is_forward = matches!(step.purpose, Purpose::Sync | Purpose::Install | Purpose::Adopt);
    step.to().filter(|to| is_forward && step.from != Some(*to)).map(|to| cx.to_release(to))
}

pub fn admit_step(cx: &mut AddonContext, step: &Step, fleet: &mut Fleet) -> Planned<()> {
    let release = get_release(cx, step);
    let limits = cx.input.limits;
    let Err(error) = fleet.admit(&cx.cluster.arn, release.as_ref(), limits, cx.now) else {
        return Ok(());
    };
    let name = release.as_ref().map(Release::to_string).unwrap_or_default();
    let message = match error {
        AdmissionError::Breaker => {
            let message = format!(
                "{name} failed its health check on two clusters. `deny` it, or close the breaker with `addonkeeper resume --release {name}`."
            );
            return wait(Reason::BreakerOpen, message);
        }
        AdmissionError::UnprovenCap => format!(
            "{} clusters are already trying {name}, which has yet to prove healthy.",
            limits.unproven
        ),
        AdmissionError::ChangingCap => {
            format!("{} clusters are already changing.", limits.changing)
        }
    };
    cx.queued_for = Some(release);
    wait(Reason::FleetCap, message)
}

/// A cluster holds a slot for exactly as long as it is changing.
pub fn update_slot(input: &PlanInput, addons: &[AddonContext], fleet: &mut Fleet) {
    let cluster = &input.inventory.cluster.arn;
    let is_changing = |cx: &&AddonContext| match &cx.operation.intent {
        Some(intent) => !intent.idle,
        None => {
            cx.operation.has_follow_up()
                && cx.get_condition().is_some_and(AddonCondition::is_active)
                && cx.queued_for.is_none()
        }
    };
    let changing: Vec<_> = addons.iter().filter(is_changing).collect();
    if changing.is_empty() {
        fleet.slots.remove(cluster);
    } else if fleet.slots.contains_key(cluster) {
        let releases =
            changing.iter().filter_map(|cx| get_release(cx, &cx.operation.intent.as_ref()?.step));
        fleet.renew_slot(cluster, releases.collect(), input.now);
    }
}
