//! Which outcomes are published, and their records, events and alerts.

use std::collections::BTreeSet;

use addonkeeper_core::{
    audit::{Details, Record, RecordKind},
    configuration,
    event::Event,
    fleet::Fleet,
    metric::Metric,
    operation::Operations,
    outcome::{AddonOutcome, AddonResult, Outcome, Status},
    reason::Reason,
    run::{Run, Trigger},
    state::{ClusterState, OpenRun, Summary},
    step::list,
};
use serde_json::json;

use super::{
    decision::{Decision, PolicyInput, ReconcileInput},
    records,
};
use crate::run::{plan::Plan, report};

/// Equal for outcomes that say the same to a reader. A wait's message may change as it goes on.
fn get_digest(outcome: &Outcome) -> String {
    let summarize = |addon: &AddonOutcome| {
        let message = (addon.result != AddonResult::Waiting).then_some(&addon.message);
        json!([addon.name, addon.result, addon.reason, addon.to, message])
    };
    let addons: Vec<_> = outcome.addons.iter().map(summarize).collect();
    configuration::hash(json!([outcome.status, outcome.findings, addons]).to_string())
}

/// A run that nobody requested, and that has written nothing.
fn is_routine(run: &Run, operations: &Operations) -> bool {
    matches!(run.trigger, Trigger::Schedule | Trigger::PolicyChange) && !run.has_written(operations)
}

fn set_last_run(state: &mut ClusterState, summary: Summary) {
    if summary.trigger.get_required_apply_on().is_none() {
        let earlier = state.last_requested.replace(summary.outcome.clone());
        let earlier = earlier.filter(|earlier| earlier.run != summary.outcome.run);
        state.other_requested = earlier.or(state.other_requested.take());
    }
    state.last_run = Some(summary);
}

/// Records `summary`'s outcome, and adds its event to the outbox.
pub(crate) fn publish_outcome(
    decision: &mut Decision,
    input: &ReconcileInput,
    summary: &Summary,
    details: Details,
) {
    let (Summary { outcome, trigger, .. }, state) = (summary, &mut decision.state);
    let problems = outcome.addons.iter().filter(|addon| addon.result.is_failure_or_block());
    let problems: BTreeSet<_> =
        problems.map(|addon| format!("{} {}", addon.name, addon.reason)).collect();
    let is_applied = !matches!(outcome.status, Status::Previewed | Status::Superseded);
    let alerts = is_applied && !problems.is_subset(&state.alerted);
    if is_applied {
        state.alerted = problems;
    }
    state.outbox.push(Event::outcome(outcome, *trigger, alerts));
    state.last_published_outcome = Some(outcome.clone());

    let mut message =
        list(outcome.addons.iter().map(|addon| format!("{} {}", addon.name, addon.result)));
    if outcome.status == Status::Previewed
        && outcome.addons.iter().any(|addon| addon.result.is_change())
    {
        message = format!(
            "Would be: {message}. To apply it: `addonkeeper trigger --cluster {}`",
            input.cluster
        );
    }
    let details = Details {
        status: Some(outcome.status),
        addons: outcome.addons.clone(),
        findings: outcome.findings.clone(),
        ..details
    };
    decision.records.push(input.build_record(RecordKind::Outcome, message, details));
    decision.metrics.extend(match outcome.status {
        Status::Succeeded => Some(Metric::RunsSucceeded),
        Status::Failed => Some(Metric::RunsFailed),
        Status::Blocked => Some(Metric::RunsBlocked),
        Status::Waiting | Status::Previewed | Status::Superseded => None,
    });
}

/// Publishes the outcome of a run that ends early because of `why`.
pub(crate) fn report_superseded_run(
    decision: &mut Decision,
    input: &ReconcileInput,
    open: &OpenRun,
    why: &str,
) {
    if open.run.preview && is_routine(&open.run, &input.state.operations) {
        return;
    }
    let outcome = report::build_superseded_outcome(input.cluster, &open.run, why);
    let summary = Summary::new(input.now, open.run.trigger, Some(open.kubernetes), outcome);
    publish_outcome(decision, input, &summary, records::describe_run(open));
    set_last_run(&mut decision.state, summary);
}

/// Stores the plan's `summary` for `status`, and publishes its outcome if that says something new.
pub(crate) fn report_plan(
    decision: &mut Decision,
    input: &ReconcileInput,
    plan: &Plan,
    policy: PolicyInput,
    summary: Summary,
    details: Details,
) {
    if should_publish(input.state, plan, policy, &summary) {
        publish_outcome(decision, input, &summary, details);
        if let Some(open) = decision.state.find_run_mut(&plan.run.id) {
            open.published_digest = Some(get_digest(&plan.outcome));
        }
    }
    let state = &mut decision.state;
    let is_last_run = state.last_run.as_ref().is_some_and(|last| last.outcome.run == plan.run.id);
    if is_last_run || !(plan.schedule.is_terminal && is_routine(&plan.run, &plan.operations)) {
        set_last_run(state, summary.clone());
    }
    state.latest = Some(keep_newer_outcomes(input.state, plan, summary));
}

fn is_in_sync(addon: &AddonOutcome) -> bool {
    matches!(addon.result, AddonResult::Unchanged | AddonResult::Skipped)
        && addon.reason != Reason::Drift
}

fn should_publish(
    state: &ClusterState,
    plan: &Plan,
    policy: PolicyInput,
    summary: &Summary,
) -> bool {
    let (outcome, trigger) = (&plan.outcome, plan.run.trigger);
    if !plan.schedule.is_quiescent {
        return false;
    }
    let is_routine = is_routine(&plan.run, &plan.operations);
    // The run that a deferred add-on is pending in has published its condition.
    let is_own = |addon: &&AddonOutcome| plan.run.addons.contains_key(&addon.name);
    let is_uneventful = is_routine && outcome.addons.iter().filter(is_own).all(is_in_sync);
    let is_own_unhealthy = plan.unhealthy.iter().any(|addon| plan.run.addons.contains_key(addon));
    let findings = || {
        outcome
            .findings
            .iter()
            .filter(|finding| finding.reason != Reason::Unhealthy || is_own_unhealthy)
    };
    let follows_from = |earlier: &Outcome| {
        let is_applied = earlier.status != Status::Previewed;
        let was_in_sync =
            |addon: &AddonOutcome| is_in_sync(addon) || (is_applied && addon.result.is_change());
        (earlier.status == Status::Succeeded
            || earlier.addons.iter().filter(is_own).all(was_in_sync))
            && findings().all(|finding| earlier.findings.contains(finding))
    };
    // An edit that arrived during a run was applied by that run, whose outcome says so.
    let is_already_applied = state.latest.as_ref().is_some_and(|latest| {
        latest.outcome.status == Status::Succeeded
            && latest.outcome.run != outcome.run
            && latest.policy.is_some()
            && latest.policy == summary.policy
            && follows_from(&latest.outcome)
    });
    if is_uneventful && is_already_applied {
        return false;
    }
    let is_edited = policy.get_hash().is_some_and(|hash| Some(hash) != state.policy_hash);
    let has_deferred = !outcome.addons.iter().all(|addon| is_own(&addon));
    if trigger == Trigger::PolicyChange && is_edited && plan.schedule.is_terminal && !has_deferred {
        return true;
    }
    let (digest, last) = (get_digest(outcome), state.last_published_outcome.as_ref());
    let own_digest = state.find_run(&outcome.run).and_then(|open| open.published_digest.as_ref());
    let is_repeated = own_digest == Some(&digest)
        || last.is_some_and(|last| {
            (is_routine || last.run == outcome.run) && get_digest(last) == digest
        });
    // A sweep that finds everything in sync has nothing to say, unless the last outcome differed.
    let is_silent_sweep = (trigger == Trigger::Schedule || has_deferred)
        && is_uneventful
        && last.is_some_and(follows_from);
    !(is_repeated || is_silent_sweep)
}

/// A plan says nothing new about an add-on that its run finished earlier or does not include, so
/// for those `latest` keeps what another run found.
fn keep_newer_outcomes(state: &ClusterState, plan: &Plan, mut summary: Summary) -> Summary {
    let (Some(latest), Some(open)) = (&state.latest, state.find_run(&plan.run.id)) else {
        return summary;
    };
    let mut applied = Vec::new();
    for outcome in &mut summary.outcome.addons {
        let earlier = open.run.addons.get(&outcome.name).filter(|earlier| !earlier.is_pending());
        let is_finished = earlier
            .zip(plan.run.addons.get(&outcome.name))
            .is_some_and(|(earlier, now)| earlier.condition == now.condition);
        let newer = latest.outcome.addons.iter().find(|newer| newer.name == outcome.name);
        let is_silent = is_finished
            || outcome.reason == Reason::NotInRun
            || (outcome.reason == Reason::Queued && !plan.run.goal.includes(&outcome.name));
        let is_informative = |newer: &&AddonOutcome| {
            // An outcome of an unreachable cluster has observed nothing.
            let is_observed = newer.found.is_some() || !is_finished;
            is_observed && (newer.result != AddonResult::Waiting || state.runs.len() > 1)
        };
        if let Some(newer) = newer.filter(|newer| is_silent && is_informative(newer)) {
            *outcome = newer.clone();
            summary.previewed.extend(latest.is_previewed(&newer.name).then(|| newer.name.clone()));
        }
        applied.extend((!summary.previewed.contains(&outcome.name)).then(|| outcome.clone()));
    }
    if summary.outcome.status != Status::Previewed {
        summary.outcome.status = Status::from_outcomes(&applied);
    }
    summary
}

/// Records and announces the breakers that are open in `after` and were not in `before`.
pub(crate) fn report_opened_breakers(
    decision: &mut Decision,
    input: &ReconcileInput,
    before: &Fleet,
    after: &Fleet,
) {
    for (release, record) in after.list_open_breakers() {
        if before.list_open_breakers().any(|(known, _)| known == release) {
            continue;
        }
        let message = format!(
            "The breaker is open for {release}, which failed its health check on {}. No other cluster starts on it until `addonkeeper resume --release {release}`.",
            list(&record.failures)
        );
        decision.state.outbox.push(Event::notice("breaker", &message));
        let details = Details {
            addon: Some(release.addon.clone()),
            to: Some(release.version.to_string()),
            reason: Some(Reason::BreakerOpen),
            ..Details::default()
        };
        decision.records.push(Record::new("fleet", input.now, RecordKind::Fleet, message, details));
        decision.metrics.push(Metric::BreakersTripped);
    }
}
