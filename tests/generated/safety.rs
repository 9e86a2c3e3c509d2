//! Properties that hold in every simulation, whether or not its disturbances end.

use super::{
    addons::{ADDONS, AddonFixture, USER_LABEL, strip_build},
    execution::Violation,
    history::{History, Record, WriteKind},
    model::{Policy, get_text},
};

pub fn check_safety(history: &History) -> Vec<Violation> {
    let mut violations = Vec::from_iter(check_grants(history));
    for addon in &ADDONS {
        violations.extend(history.list_intents(addon.name).find_map(|intent| {
            // An edit in the same millisecond as the commit may come before or after it.
            check_intent(history, intent, intent.commit_time - 1).and(check_intent(
                history,
                intent,
                intent.commit_time,
            ))
        }));
        violations.extend(check_window(history, addon));
        violations.extend(check_deleted_workload(history, addon));
        violations.extend(check_reported_health(history, addon));
        violations.extend(check_reported_state(history, addon));
        violations.extend(check_user_configuration(history, addon));
    }
    violations
}

/// Promises 1, 2, 3 and 6 of `docs/concepts.md`, under the policy and the pauses at `time`.
fn check_intent(history: &History, intent: &Record, time: i64) -> Option<Violation> {
    use WriteKind::*;
    let (model, addon) = (history.model, intent.get_text("addon"));
    let (policy, write) = (model.get_policy(time), intent.get_write_kind());
    let action = policy.get_action(addon);
    let is_removal = matches!(write, HandOver | DeleteAddon | DeleteObjects);
    let (kind, circumstance) = if let Some(prohibition) = policy.find_write_prohibition() {
        ("write-without-enforcement", prohibition)
    } else if model.is_paused(time) {
        ("write-during-pause", "a pause")
    } else if policy.replaces(addon) && !is_removal && write != Detach {
        ("replaced-cni-written", "a replacing CNI")
    } else if matches!(action, "skip" | "observe") {
        ("write-under-skip-or-observe", action)
    } else if is_removal && action != "remove" {
        ("removal-without-remove", action)
    } else if is_removal && is_in_use(history, &policy, addon) {
        ("removal-while-in-use", "no `force`, with nodes and no replacement")
    } else if write == Install && action != "ensure" {
        ("install-without-ensure", action)
    } else {
        return None;
    };
    Some(Violation::new(kind, format!("{} under {circumstance}", intent.describe())))
}

fn is_in_use(history: &History, policy: &Policy, addon: &str) -> bool {
    let model = history.model;
    let fixture = ADDONS.iter().find(|fixture| fixture.name == addon).unwrap();
    // A removal that `force` started may finish without it.
    let was_forced =
        model.list_policies_since(0).any(|earlier| earlier.get_addon_field(addon, "force") == true);
    model.has_initial_nodes()
        && model.cluster["kubernetes"]["cilium"].is_null()
        && model.cluster["kubernetes"]["selfManaged"][addon] != "absent"
        && policy.get_action(addon) == "remove"
        && !was_forced
        && history.list_foreign_write_times(fixture).is_empty()
}

/// Access is granted only on a cluster whose policy is enforced.
fn check_grants(history: &History) -> Option<Violation> {
    let mut grants = history
        .list_records("access")
        .filter(|record| record.get_text("message").starts_with("grant"));
    let grant = grants.find(|grant| {
        [grant.commit_time - 1, grant.commit_time]
            .iter()
            .all(|time| history.model.get_policy(*time).find_write_prohibition().is_some())
    })?;
    Some(Violation::new("grant-without-enforcement", grant.describe()))
}

/// An add-on's first write waits for a window. Later ones may belong to an admitted operation.
fn check_window(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let intent = history.list_intents(addon.name).next()?;
    let decision_time = intent.get_text("time").parse().unwrap();
    let is_allowed = matches!(intent.get_text("trigger"), "create" | "reinstall" | "revert")
        || [intent.commit_time - 1, intent.commit_time]
            .iter()
            .any(|time| history.model.get_policy(*time).is_window_open(decision_time));
    (!is_allowed).then(|| Violation::new("write-outside-window", intent.describe()))
}

/// No update or rollback recreates a workload that someone deleted.
fn check_deleted_workload(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let model = history.model;
    let mut changes = model.list_events("kubernetes");
    let (deletion_time, _) = changes.find(|(_, change)| change["delete"][0] == addon.workload)?;
    // EKS applies a write 2 s after the call, so an earlier call can recreate the workload too.
    let write = history
        .list_writes(addon)
        .find(|call| history.convert_time(call.time) + 2000 >= deletion_time)?;
    let write_time = history.convert_time(write.time);
    let intent =
        history.list_intents(addon.name).rfind(|intent| intent.commit_time <= write_time)?;
    // The decision must rest on reads that were made after the deletion.
    let staleness = match () {
        () if model.has_fault("slow") => 120_000,
        () if model.has_fault("stale-read") => 20_000,
        () => 4000,
    };
    let is_revived = write.function.is_some()
        && write.operation == "UpdateAddon"
        && intent.commit_time > deletion_time + staleness
        && model.get_policy(intent.commit_time).get_action(addon.name) != "ensure";
    let message = || format!("{}, deleted at {} s", intent.describe(), deletion_time / 1000);
    is_revived.then(|| Violation::new("deleted-workload-revived", message()))
}

/// A version whose pods cannot run is never reported as a verified success.
fn check_reported_health(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let outcome = history.list_records("outcome").find(|outcome| {
        outcome.fields["status"] == "succeeded"
            && outcome.find_addon(addon.name).is_some_and(|entry| {
                let image = format!("{}:{}", addon.repository, get_text(&entry["to"]));
                matches!(get_text(&entry["result"]), "updated" | "installed")
                    && entry["verified"] == true
                    && history.model.is_broken_image(&image)
            })
    })?;
    (history.model.has_initial_nodes() && history.list_foreign_write_times(addon).is_empty())
        .then(|| Violation::new("broken-version-reported-as-success", outcome.describe()))
}

/// The last reported change is true at the end, unless the add-on was written to since.
fn check_reported_state(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let state = history.final_states.get(addon.name)?;
    let last_intent = history.list_intents(addon.name).next_back()?;
    let last_write_time = history.convert_time(history.list_writes(addon).next_back()?.time);
    let (outcome, entry) = history.list_records("outcome").rev().find_map(|outcome| {
        let entry = outcome.find_addon(addon.name)?;
        let is_change =
            matches!(get_text(&entry["result"]), "updated" | "installed" | "removed" | "reverted");
        (is_change && outcome.fields["status"] != "previewed").then_some((outcome, entry))
    })?;
    let is_last = outcome.fields["run"] == last_intent.fields["run"]
        && outcome.commit_time >= last_write_time.max(last_intent.commit_time);
    if !is_last || history.has_foreign_write_since(addon, last_intent.commit_time) {
        return None;
    }
    let version = get_text(&entry["to"]);
    let is_true = match get_text(&entry["result"]) {
        "removed" => state.managed.is_null() && state.workload.is_null(),
        _ => {
            state.get_image().contains(&format!(":{}", strip_build(version)))
                && (state.managed.is_null() || state.managed["addonVersion"] == version)
        }
    };
    let (image, managed_version) = (state.get_image(), &state.managed["addonVersion"]);
    let message = || {
        format!(
            "{} says {} `{version}`, but the image is `{image}` and the managed version {managed_version}",
            outcome.describe(),
            entry["result"]
        )
    };
    (!is_true).then(|| Violation::new("false-outcome", message()))
}

/// Promise 4: configuration that the user set survives updates and rollbacks.
fn check_user_configuration(history: &History, addon: &AddonFixture) -> Option<Violation> {
    let has_label =
        |addon: &serde_json::Value| get_text(&addon["configurationValues"]).contains(USER_LABEL);
    let managed = &history.final_states.get(addon.name)?.managed;
    let is_lost = has_label(&history.model.cluster["managed"][addon.name])
        && !has_label(managed)
        && history
            .list_writes(addon)
            .all(|call| call.function.is_some() && call.operation == "UpdateAddon");
    is_lost.then(|| Violation::new("configuration-lost", format!("{} is {managed}", addon.name)))
}
