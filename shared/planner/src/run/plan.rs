//! Planning one run: from policy, inventory, state and time to the steps that start now.
//!
//! For each add-on it evaluates the step in flight (`operation::response`), lists the steps that
//! are left (`operation::dispatch`), and decides whether the first may start (`advance`).

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    fleet::{Fleet, Release},
    history::ClusterHistory,
    inventory::Read,
    operation::Operations,
    outcome::{AddonResult, Found, Outcome, Status},
    policy::PolicyResolution,
    reason::Reason,
    run::{Goal, Run},
    step::Grant,
};

use super::{advance, report, schedule::RequeueSchedule, serial_order::SerialOrder, slot};
use crate::{
    addon::{
        context::{AddonContext, EndedStep, Stop},
        findings,
        input::PlanInput,
        installation, target,
    },
    operation::{condition, probation, response},
};

/// What to store and what to write. It takes effect only once it is committed.
#[derive(Debug, Clone)]
pub struct Plan {
    pub run: Run,
    pub operations: Operations,
    pub history: ClusterHistory,
    pub fleet: Fleet,
    /// The add-ons whose intent in `operations` is new, and is to be sent.
    pub starts: Vec<Addon>,
    pub grant: Option<Grant>,
    pub ended: Vec<EndedStep>,
    /// The cluster waits for a slot, to take this release if the step has one.
    pub queued_for: Option<Option<Release>>,
    pub outcome: Outcome,
    pub schedule: RequeueSchedule,
    /// The CNIs observed besides the VPC CNI, once the run is quiescent.
    pub cnis: Vec<String>,
    /// The add-ons whose health was checked, and those of them that are not healthy.
    pub examined: Vec<Addon>,
    pub unhealthy: Vec<Addon>,
}

/// Plans the run, or names what must be read first.
pub fn plan_run(input: PlanInput) -> Result<Plan, BTreeSet<Read>> {
    let plan = plan_addons(input)?;
    if !(input.was_pending && plan.schedule.is_terminal && plan.outcome.status == Status::Succeeded)
    {
        return Ok(plan);
    }
    // A pending run succeeds only if the add-ons that it finished earlier are still as it left them.
    let mut run = input.run.clone();
    for (addon, progress) in &mut run.addons {
        let result = progress.condition.as_ref().map(|condition| condition.result);
        if result.is_some_and(|result| result.is_change() || result == AddonResult::Unchanged) {
            let mut cx = AddonContext::new(input, addon.clone());
            installation::classify_addon(&mut cx).map_err(|read| BTreeSet::from([read]))?;
            let is_observed = cx.progress.found != Some(Found::Unknown);
            progress.condition.take_if(|_| is_observed && cx.progress.to != progress.to);
        }
    }
    if run == *input.run { Ok(plan) } else { plan_addons(PlanInput { run: &run, ..input }) }
}

fn plan_addons(input: PlanInput) -> Result<Plan, BTreeSet<Read>> {
    let mut fleet = input.fleet.clone();
    let mut addons: Vec<_> =
        input.list_addons().into_iter().map(|addon| AddonContext::new(input, addon)).collect();
    // Steps in flight come first: their failures and their slots affect every other add-on.
    evaluate_steps(&mut addons, &mut fleet)?;
    advance_addons(&input, &mut addons, &mut fleet)?;
    // In the failing cluster's own commit, so that no other cluster starts a step in between.
    if let Goal::Rollout { id, .. } = &input.run.goal
        && addons.iter().any(AddonContext::has_failed)
    {
        fleet.rollout.take_if(|running| running == id);
    }
    slot::update_slot(&input, &addons, &mut fleet);

    let mut outcomes: Vec<_> = addons.iter().map(report::build_addon_outcome).collect();
    outcomes.extend_from_slice(input.deferred);
    let is_previewed = input.is_preview() && !input.has_written();
    let status = if is_previewed { Status::Previewed } else { Status::from_outcomes(&outcomes) };
    let schedule = RequeueSchedule::new(&input, &addons, status);
    let grant = select_grant(&input, &addons, schedule.is_quiescent);

    let (mut run, mut history) = (input.run.clone(), input.history.clone());
    let mut operations = input.operations.clone();
    history.upgraded_at = input.get_upgrade_time();
    history.edit_requested |= grant == Some(Grant::Edit);
    history.kubernetes_answered = is_kubernetes_responsive(&input, &addons, schedule.is_quiescent);
    run.has_no_policy = *input.resolution == PolicyResolution::NoPolicy;
    run.needs_edit |= addons.iter().any(|cx| cx.needs_edit);
    operations.retain(|_, operation| operation.run != run.id);
    for cx in &mut addons {
        let reason = cx.get_condition().map(|condition| condition.reason);
        if cx.progress.verified && reason != Some(Reason::KubernetesBusy) {
            cx.progress.unreachable_since = None;
        }
        run.addons.insert(cx.addon.clone(), cx.progress.clone());
        history.addons.insert(cx.addon.clone(), cx.history.clone());
        if !cx.operation.is_finished() {
            operations.insert(cx.addon.clone(), cx.operation.clone());
        }
    }
    // The deferred add-ons are not planned, but their health is reported.
    addons.extend(input.deferred.iter().map(|other| AddonContext::new(input, other.name.clone())));
    let (findings, cnis) = findings::collect_findings(&input, &addons, schedule.is_quiescent)?;
    let list_addons = |predicate: fn(&AddonContext) -> bool| {
        addons.iter().filter(|cx| predicate(cx)).map(|cx| cx.addon.clone()).collect()
    };
    let cluster = input.inventory.cluster.arn.clone();
    Ok(Plan {
        outcome: Outcome { cluster, run: run.id.clone(), status, findings, addons: outcomes },
        starts: list_addons(|cx| cx.has_started),
        examined: list_addons(findings::is_examined),
        unhealthy: list_addons(findings::is_unhealthy),
        ended: addons.iter().filter_map(|cx| cx.ended.clone()).collect(),
        queued_for: addons.iter().find_map(|cx| cx.queued_for.clone()),
        run,
        operations,
        history,
        fleet,
        grant,
        schedule,
        cnis,
    })
}

fn require_reads(reads: BTreeSet<Read>) -> Result<(), BTreeSet<Read>> {
    if reads.is_empty() { Ok(()) } else { Err(reads) }
}

fn evaluate_steps(addons: &mut [AddonContext], fleet: &mut Fleet) -> Result<(), BTreeSet<Read>> {
    let mut reads = BTreeSet::new();
    for cx in addons.iter_mut() {
        reads.extend(target::pin_target_version(cx).err());
        match response::watch_step(cx, fleet) {
            Err(Stop::Read(read)) => drop(reads.insert(read)),
            Err(Stop::Condition(waiting)) => cx.transient_condition = Some(waiting),
            Ok(()) => {}
        }
    }
    if reads.is_empty() && addons.iter().any(probation::awaits_pod_network) {
        for cx in addons {
            if let Err(Stop::Read(read)) = probation::recheck_finished_step(cx, fleet) {
                reads.insert(read);
            }
        }
    }
    require_reads(reads)
}

fn advance_addons(
    input: &PlanInput,
    addons: &mut [AddonContext],
    fleet: &mut Fleet,
) -> Result<(), BTreeSet<Read>> {
    let (mut reads, mut order) = (BTreeSet::new(), SerialOrder::new(input, addons));
    // An operation that has begun goes first, since the others wait for its end.
    let mut unplanned: Vec<_> =
        addons.iter_mut().filter(|cx| cx.get_condition().is_none()).collect();
    unplanned.sort_by_key(|cx| !cx.operation.has_follow_up());
    for cx in unplanned {
        match advance::advance_addon(cx, &order, fleet) {
            Stop::Condition(condition) => condition::set_condition(cx, condition),
            Stop::Read(read) => drop(reads.insert(read)),
        }
        order.record_addon(cx);
    }
    require_reads(reads)
}

/// The grant that an add-on waits for, or else the revocation of an Edit that no write needs.
fn select_grant(input: &PlanInput, addons: &[AddonContext], is_quiescent: bool) -> Option<Grant> {
    let awaits_slot = addons.iter().any(|cx| cx.queued_for.is_some())
        && addons.iter().all(|cx| cx.operation.is_finished());
    let revokes =
        (is_quiescent || awaits_slot) && input.history.edit_requested && input.inventory.can_grant;
    addons.iter().find_map(|cx| cx.grant).or(revokes.then_some(Grant::RevokeEdit))
}

fn is_kubernetes_responsive(
    input: &PlanInput,
    addons: &[AddonContext],
    is_quiescent: bool,
) -> bool {
    let workloads = &input.inventory.workloads;
    workloads.values().any(Result::is_ok)
        || (input.history.kubernetes_answered
            && !addons.iter().any(|cx| cx.outage_timed_out)
            && (workloads.is_empty() || !is_quiescent))
}
