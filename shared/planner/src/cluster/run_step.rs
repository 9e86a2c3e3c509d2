//! Taking an open run one step further: its plan, as a decision about the whole cluster.

use std::collections::BTreeSet;

use addonkeeper_core::{
    audit::Details,
    configuration,
    fleet::{ConcurrencyLimits, Fleet},
    hash_key::HashKey,
    history::ClusterHistory,
    inventory::{Inventory, Read},
    outcome::{Outcome, Status},
    policy::Policy,
    run::{Run, Trigger, generate_run_id},
    state::{ClusterState, OpenRun, PolicySummary, Summary},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{
    admission,
    decision::{Actor, Command, Decision, PolicyInput, ReconcileInput},
    ownership, records, reporting,
};
use crate::{
    addon::input::PlanInput,
    operation::snapshot,
    run::plan::{self, Plan},
};

/// The CLI is not notified of a free slot, so it polls for one.
const CLI_SLOT_POLL_INTERVAL: SignedDuration = SignedDuration::from_secs(10);

/// What a plan depends on besides the cluster's state and inventory.
#[derive(Debug, Clone, Copy)]
pub struct RunInput<'a> {
    pub policy: PolicyInput<'a>,
    pub fleet: &'a Fleet,
    pub hash_key: &'a HashKey,
    pub limits: ConcurrencyLimits,
}

fn plan_open_run(
    input: &ReconcileInput,
    run: &Run,
    run_input: RunInput,
    inventory: &Inventory,
) -> Result<Plan, BTreeSet<Read>> {
    let (state, RunInput { policy, fleet, hash_key, limits }) = (input.state, run_input);
    plan::plan_run(PlanInput {
        resolution: policy.resolution,
        inventory,
        run,
        operations: &state.operations,
        deferred: &ownership::list_deferred_outcomes(state, run),
        reserved_bytes: ownership::count_reserved_bytes(state, run),
        history: &state.history,
        fleet,
        hash_key,
        limits,
        now: input.now,
        was_pending: state.find_run(&run.id).is_some_and(|open| open.published_digest.is_some()),
        is_admitted: false,
    })
}

/// Plans `open`, or names what must be read first.
pub fn advance_run(
    input: &ReconcileInput,
    open: &OpenRun,
    run_input: RunInput,
    inventory: &Inventory,
) -> Result<Decision, BTreeSet<Read>> {
    let plan = plan_open_run(input, &open.run, run_input, inventory)?;
    let RunInput { policy, fleet, hash_key, .. } = run_input;
    let has_finished_addon = plan.run.addons.values().any(|progress| !progress.is_pending())
        || plan.outcome.status == Status::Previewed;
    let snapshots = snapshot::list_run_snapshots(&plan.run, &plan.operations);
    let next = OpenRun {
        snapshots_digest: (!snapshots.is_empty())
            .then(|| configuration::hash(json!(snapshots).to_string())),
        run: plan.run.clone(),
        is_quiescent: plan.schedule.is_quiescent,
        policy_hash: open.policy_hash.clone().or(policy.get_hash().filter(|_| has_finished_addon)),
        ..open.clone()
    };
    let mut decision = input.to_decision();
    let state = &mut decision.state;
    state
        .runs
        .iter_mut()
        .filter(|open| open.run.id == next.run.id)
        .for_each(|open| *open = next.clone());
    for open in &mut state.runs {
        // An earlier run's step is no longer the one to blame for a failure.
        let changed = open.run.addons.iter_mut().filter(|(addon, _)| plan.starts.contains(addon));
        changed.for_each(|(_, progress)| progress.on_probation = None);
    }
    (state.operations, state.history) = (plan.operations.clone(), plan.history.clone());

    let valid_policy = policy.resolution.policy();
    let details = Details {
        policy_hash: valid_policy.map(|policy| policy.compute_keyed_hash(hash_key)),
        policy: valid_policy.map(|policy| policy.redact(hash_key)),
        ..records::describe_run(&next)
    };
    decision.records = records::build_plan_records(input, &plan, &details, hash_key);
    decision.commands.extend(plan.grant.map(Command::Grant));
    decision.commands.extend(plan.starts.iter().cloned().map(Command::Write));
    if next.snapshots_digest != open.snapshots_digest {
        decision.snapshots = Some((plan.run.id.clone(), snapshots));
    }

    let summary = build_summary(input, &plan, valid_policy, &details);
    reporting::report_plan(&mut decision, input, &plan, policy, summary, details);
    update_fleet(&mut decision, input, &plan, fleet);
    schedule_requeue(&mut decision, input, &plan);
    if plan.schedule.is_terminal {
        records::abandon_operations(&mut decision, input, &next, hash_key, "No node came in time.");
        let state = &mut decision.state;
        state.runs.retain(|open| open.run.id != next.run.id);
        state.policy_hash = next.policy_hash.or(policy.get_hash()).or(state.policy_hash.take());
    }
    Ok(decision)
}

fn build_summary(
    input: &ReconcileInput,
    plan: &Plan,
    policy: Option<&Policy>,
    details: &Details,
) -> Summary {
    let policy = policy.zip(details.policy_hash.clone()).map(|(policy, hash)| PolicySummary {
        hash,
        sources: policy.sources.clone(),
        mode: policy.mode,
        custom_cni: policy.custom_cni.clone(),
        wave: policy.wave,
    });
    let latest = input.state.latest.as_ref().filter(|_| !plan.schedule.is_quiescent);
    Summary {
        cnis: latest.map_or(&plan.cnis, |latest| &latest.cnis).clone(),
        examined: plan.examined.clone(),
        unhealthy: plan.unhealthy.clone(),
        policy,
        ..Summary::new(input.now, plan.run.trigger, details.kubernetes, plan.outcome.clone())
    }
}

fn update_fleet(decision: &mut Decision, input: &ReconcileInput, plan: &Plan, fleet: &Fleet) {
    decision.state.slot_until = plan.fleet.slots.get(input.cluster).map(|slot| slot.until);
    match plan.queued_for.clone() {
        Some(release) => admission::join_queue(decision, input, &plan.run, release),
        None => admission::leave_queue(decision),
    }
    reporting::report_opened_breakers(decision, input, fleet, &plan.fleet);
    if plan.fleet != *fleet {
        let only_takes_slot =
            !fleet.slots.contains_key(input.cluster) && plan.fleet.releases == fleet.releases;
        decision.state.notification_pending |= !only_takes_slot;
        decision.fleet = Some(plan.fleet.clone());
    }
}

fn schedule_requeue(decision: &mut Decision, input: &ReconcileInput, plan: &Plan) {
    // Another run that this reconcile has planned may be due sooner.
    let next = &mut decision.state.next_full_reconcile_at;
    *next = next.take().into_iter().chain(plan.schedule.next_full_reconcile_at).min();
    let polls_for_slot = input.actor.is_cli() && plan.queued_for.is_some();
    decision.requeue_after =
        plan.schedule.requeue_after.or(polls_for_slot.then_some(CLI_SLOT_POLL_INTERVAL));
}

/// What a run with `trigger` would do now, whatever the open runs are doing.
pub fn preview_run(
    history: &ClusterHistory,
    trigger: Trigger,
    run_input: RunInput,
    inventory: &Inventory,
    now: Timestamp,
) -> Result<Outcome, BTreeSet<Read>> {
    let (cluster, mut history) = (&inventory.cluster.arn, history.clone());
    history.start(trigger);
    let run = Run::new(generate_run_id(now, &cluster.to_string()), trigger, now);
    let input = ReconcileInput {
        cluster,
        actor: &Actor::Function { read_only: true },
        state: &ClusterState { history, ..ClusterState::default() },
        revision: 0,
        started_at: now,
        now,
    };
    Ok(plan_open_run(&input, &Run { preview: true, ..run }, run_input, inventory)?.outcome)
}
