//! Properties that hold once every disturbance has ended and a final sweep has run.

use std::collections::BTreeSet;

use addonkeeper_scenario::World;
use serde_json::Value;

use super::{
    addons::{ADDONS, AddonFixture, MISSING_POOL},
    execution::Violation,
    history::{History, Record, WriteKind},
    model::{get_items, get_text},
};

pub fn check_liveness(history: &History, world: &World) -> Vec<Violation> {
    let Some(sweep_time) = history.model.find_recovery_sweep() else { return Vec::new() };
    let mut violations = Vec::new();
    violations.extend(check_requests(history));
    violations.extend(check_slot(history, world));
    violations.extend(ADDONS.iter().filter_map(|addon| check_step_records(history, addon)));
    if history.final_states.is_empty() {
        return violations;
    }
    violations.extend(check_upgrade(history));
    violations.extend(check_waiting_runs(history));
    violations.extend(check_edit_grant(history));
    for addon in &ADDONS {
        let action = history.model.get_policy(sweep_time).get_action(addon.name);
        if !matches!(action, "skip" | "observe") {
            violations.extend(check_rollback(history, addon, sweep_time));
            violations.extend(check_removal(history, addon));
            violations.extend(check_failed_creation(history, addon));
        }
    }
    violations
}

/// An add-on's intent and step records alternate, and the last one is a step.
fn check_step_records(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let mut open_intent: Option<&Record> = None;
    for record in history.records.iter().filter(|record| record.fields["addon"] == addon.name) {
        match (record.get_text("kind"), open_intent) {
            ("intent", Some(_)) => break,
            ("intent", None) => open_intent = Some(record),
            ("step", _) => open_intent = None,
            _ => {}
        }
    }
    // A step that waits for nodes stays open for 7 days.
    let is_waiting =
        find_last_entry(history, addon).is_some_and(|entry| entry["reason"] == "waiting-for-nodes");
    let intent = open_intent.filter(|_| !is_waiting || history.final_states.is_empty())?;
    Some(Violation::new("intent-without-step-record", intent.describe()))
}

/// The add-on's entry in the last outcome that is not a preview.
fn find_last_entry<'a>(history: &'a History, addon: &AddonFixture) -> Option<&'a Value> {
    let outcomes = history.list_records("outcome").rev();
    outcomes
        .filter(|outcome| outcome.fields["status"] != "previewed")
        .find_map(|outcome| outcome.find_addon(addon.name))
}

fn check_requests(history: &History) -> Option<Violation> {
    let count_runs = |trigger: &str| {
        let outcomes = history.list_records("outcome");
        let matching = outcomes.filter(|outcome| outcome.get_text("trigger") == trigger);
        matching.map(|outcome| outcome.get_text("run")).collect::<BTreeSet<_>>().len()
    };
    let count_unanswered = |action: &'static str, trigger: &str| {
        history.model.list_events(action).count().saturating_sub(count_runs(trigger))
    };
    let triggers = count_unanswered("trigger", "manual");
    let reverts = count_unanswered("revert", "revert");
    // The record of a request that a deleted cluster never started has no `trigger`.
    let unstarted_count = if history.final_states.is_empty() { count_runs("") } else { 0 };
    let message = format!("no outcome for {triggers} `trigger` and {reverts} `revert` requests");
    (triggers + reverts > unstarted_count)
        .then(|| Violation::new("request-without-outcome", message))
}

/// The last upgrade is answered by a run, even if all its events were lost.
fn check_upgrade(history: &History) -> Option<Violation> {
    let (_, upgrade) = history.model.list_events("upgrade").last()?;
    let is_answered = history.list_records("outcome").any(|outcome| {
        outcome.fields["kubernetes"] == upgrade["to"]
            && matches!(outcome.get_text("trigger"), "upgrade" | "create" | "manual")
    });
    (!is_answered).then(|| Violation::new("upgrade-without-outcome", upgrade.to_string()))
}

/// Only a lack of nodes or an open breaker keeps a run waiting.
fn check_waiting_runs(history: &History) -> Option<Violation> {
    let mut runs = BTreeSet::new();
    let mut last_outcomes = history
        .list_records("outcome")
        .rev()
        .filter(|outcome| runs.insert(outcome.get_text("run")));
    let outcome = last_outcomes.find(|outcome| {
        let mut entries = get_items(&outcome.fields["addons"]).iter();
        outcome.fields["status"] == "waiting"
            && !entries.any(|entry| {
                matches!(get_text(&entry["reason"]), "waiting-for-nodes" | "breaker-open")
            })
    })?;
    // A scheduled or policy-change run that has nothing new to say publishes no last outcome.
    let is_routine = matches!(outcome.get_text("trigger"), "schedule" | "policy-change");
    (!is_routine).then(|| Violation::new("run-left-waiting", outcome.describe()))
}

fn check_edit_grant(history: &History) -> Option<Violation> {
    let mut writes = history.report.writes.iter();
    let last =
        writes.rfind(|write| write.cluster == history.arn && write.text.ends_with("EditPolicy"))?;
    let message = format!("`{}` at {} s", last.text, history.convert_time(last.time) / 1000);
    last.text.starts_with("Associate").then(|| Violation::new("edit-grant-left", message))
}

/// Reads the fleet's item in its stored format, which `stored` keeps stable.
fn check_slot(history: &History, world: &World) -> Option<Violation> {
    let items = world.sandbox.items("StateTable").unwrap();
    let item = items.iter().find(|item| item["scope"] == "fleet" && item["key"] == "fleet")?;
    let fleet: Value = serde_json::from_str(get_text(&item["body"])).unwrap();
    let slot = fleet["slots"].get(history.arn)?;
    Some(Violation::new("slot-left", slot.to_string()))
}

/// A step that broke the workload is rolled back, except as `docs/fleet-safety.md` lists.
fn check_rollback(history: &History, addon: &AddonFixture, sweep_time: i64) -> Option<Violation> {
    let (model, state) = (history.model, &history.final_states[addon.name]);
    let is_broken =
        |version: &str| model.is_broken_image(&format!("{}:{version}", addon.repository));
    let has_broken_image = model.is_broken_image(state.get_image());
    let has_broken_affinity = state.workload["spec"].to_string().contains(MISSING_POOL);
    let cause = history.list_intents(addon.name).rfind(|intent| {
        let is_forward = matches!(
            intent.get_write_kind(),
            WriteKind::Update | WriteKind::Patch | WriteKind::Adopt
        );
        let breaks_image = is_broken(intent.get_text("to")) && !is_broken(intent.get_text("from"));
        let breaks_affinity = intent.fields["changes"].to_string().contains("affinity");
        is_forward && (has_broken_image && breaks_image || has_broken_affinity && breaks_affinity)
    })?;
    let time = cause.commit_time;
    let mishaps = model.list_declared("mishaps", "mishap");
    let count_mishaps = |ending: &str| -> u64 {
        let matching = mishaps.iter().filter(|(_, mishap)| mishap["ends"] == ending);
        matching.filter_map(|(_, mishap)| mishap["times"].as_u64()).sum()
    };
    let is_exempt = time >= sweep_time
        || !model.has_initial_nodes()
        || history.has_foreign_write_since(addon, time)
        || model.list_policies_since(time - 1).any(|policy| {
            policy.replaces(addon.name) || policy.get_addon_field(addon.name, "onFailure") == "halt"
        })
        || cause.get_write_kind() == WriteKind::Update
            && !state.offered_versions.contains(cause.get_text("from"))
        // A rollback is tried twice, and a conflict is a terminal refusal.
        || count_mishaps("fails") >= 2
        || mishaps.iter().any(|(_, mishap)| mishap["conflict"].is_string())
        // Without Kubernetes there is no template to restore, and EKS is the only witness.
        || !model.has_kubernetes_access()
            && (cause.get_write_kind() == WriteKind::Adopt || has_broken_affinity || count_mishaps("succeeds") > 0);
    let message = || {
        format!(
            "{}; last: {:?}",
            cause.describe(),
            find_last_entry(history, addon).map(Value::to_string)
        )
    };
    (!is_exempt).then(|| Violation::new("rollback-not-made", message()))
}

/// A removal that has changed the cluster is finished, unless a guard now blocks it.
fn check_removal(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let (model, state) = (history.model, &history.final_states[addon.name]);
    let write = history.list_writes(addon).rfind(|call| call.function.is_some())?;
    let write_time = history.convert_time(write.time);
    let intent =
        history.list_intents(addon.name).rfind(|intent| intent.commit_time <= write_time)?;
    let is_removal = match intent.get_write_kind() {
        WriteKind::HandOver | WriteKind::DeleteAddon | WriteKind::DeleteObjects => true,
        // It is a clean-up or a rollback if it follows a creation.
        WriteKind::Detach => history.list_writes(addon).all(|call| call.operation != "CreateAddon"),
        _ => false,
    };
    // `skip`, `observe` and an invalid policy only suspend a removal. Other actions cancel it.
    let is_still_asked = model.get_policy(i64::MAX).get_action(addon.name) == "remove"
        && model.list_policies_since(intent.commit_time).all(|policy| {
            policy.find_write_prohibition().is_some()
                || !matches!(policy.get_action(addon.name), "sync" | "ensure")
        });
    let is_finished =
        state.managed.is_null() && state.workload.is_null() && !state.has_service_account;
    let last_entry = find_last_entry(history, addon);
    // A later run only skips an add-on that has failed, so the step's record has the reason.
    let last_step = history.list_records("step").rfind(|step| step.fields["addon"] == addon.name);
    let is_explained =
        last_entry.into_iter().chain(last_step.map(|step| &step.fields)).any(|entry| {
            matches!(get_text(&entry["reason"]), "still-in-use" | "update-failed" | "timed-out")
        });
    // Without Kubernetes access, the guard against new nodes has another reason code.
    let has_new_compute =
        last_entry.is_some_and(|entry| get_text(&entry["message"]).contains("with no compute"));
    let is_violated = is_removal
        && is_still_asked
        && !is_finished
        && !is_explained
        && !has_new_compute
        && !history.has_foreign_write_since(addon, intent.commit_time);
    let message = || format!("{}; last: {:?}", intent.describe(), last_entry.map(Value::to_string));
    is_violated.then(|| Violation::new("removal-not-finished", message()))
}

/// A managed add-on whose creation by the product failed is deleted again.
fn check_failed_creation(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let creation = history.list_writes(addon).rfind(|call| call.operation == "CreateAddon")?;
    let is_left = creation.function.is_some()
        && history.final_states[addon.name].managed["status"] == "CREATE_FAILED";
    let time = history.convert_time(creation.time) / 1000;
    is_left.then(|| Violation::new("failed-creation-left", format!("{} at {time} s", addon.name)))
}
