//! Generates a scenario from a seed: one operation on one add-on, and a few disturbances.

use serde_json::{Value, json};

use super::{
    addons::{ADDONS, MISSING_POOL, USER_LABEL, strip_build},
    disturbances::add_disturbances,
    draft::{Cause, GeneratedPolicy, Operation, choose_weighted},
};

/// The time of the final sweep, in seconds. Every disturbance ends well before it.
const FINAL_SWEEP_TIME: u32 = 3600;

pub fn generate_scenario(seed: u64) -> Value {
    let mut draft = GeneratedPolicy::new(seed);
    choose_access(&mut draft);
    choose_installation(&mut draft);
    choose_operation_policy(&mut draft);
    choose_policy_options(&mut draft);
    add_first_run(&mut draft);
    add_clusters(&mut draft);
    add_disturbances(&mut draft);
    draft.add_event(FINAL_SWEEP_TIME, json!({"sweep": {}}));
    let events = draft.scenario["events"].as_array_mut().unwrap();
    events.sort_by_key(|event| super::model::parse_seconds(&event["at"]));
    draft.scenario
}

fn choose_access(draft: &mut GeneratedPolicy) {
    let no_access_weight =
        if draft.is_managed || draft.operation == Operation::Remove { 20 } else { 6 };
    let modes = [(40, "grant"), (40, "provided"), (no_access_weight, "none"), (3, "refused")];
    match choose_weighted(&mut draft.rng, &modes) {
        "grant" => {}
        "provided" => {
            draft.scenario["stack"]["KubernetesAccess"] = json!("provided");
            draft.cluster["kubernetes"]["access"] = json!("rbac");
        }
        "none" => draft.scenario["stack"]["KubernetesAccess"] = json!("none"),
        _ => {
            draft.cluster["authenticationMode"] = json!("CONFIG_MAP");
            draft.cluster["kubernetes"]["access"] = json!("none");
        }
    }
}

/// Chooses the installed version, and which later version is broken.
fn choose_installation(draft: &mut GeneratedPolicy) {
    let (addon, is_cni) = (draft.addon, draft.addon.name == "vpc-cni");
    let mut later_versions = vec![addon.default_versions[0]];
    let operation = draft.operation;
    let version = match operation {
        Operation::Install => "absent",
        Operation::Adopt if draft.draw_chance(70) => addon.unoffered_version,
        Operation::Adopt => addon.old_version,
        Operation::Update if is_cni && !draft.is_managed => {
            later_versions = vec!["v1.19.6"];
            addon.old_version
        }
        Operation::Update if is_cni && draft.draw_chance(40) => {
            later_versions.push("v1.19.6");
            "v1.18.6-eksbuild.1"
        }
        Operation::Update if draft.cause != Cause::Upgrade => addon.old_version,
        _ => {
            later_versions.clear();
            addon.default_versions[0]
        }
    };
    if draft.cause == Cause::Upgrade {
        later_versions.push(addon.default_versions[1]);
    }
    if draft.is_managed {
        let values = json!({"podLabels": {USER_LABEL: "set"}}).to_string();
        draft.cluster["managed"][addon.name] = json!({"version": version});
        if draft.draw_chance(30) {
            draft.cluster["managed"][addon.name]["configurationValues"] = json!(values);
        }
    } else {
        draft.cluster["kubernetes"]["selfManaged"][addon.name] = json!(version);
    }
    if draft.operation != Operation::Remove
        && draft.draw_chance(45)
        && let Some(version) = draft.rng.choice(later_versions)
    {
        let defect = if draft.draw_chance(80) { "crashing" } else { "unpullable" };
        // Without the patch number, it matches whichever build a multi-minor update takes.
        let prefix = if version.starts_with("v1.20.") { "v1.20" } else { strip_build(version) };
        let image = format!("{}:{prefix}", addon.repository);
        draft.cluster["kubernetes"]["images"][defect] = json!([image]);
        draft.regresses = true;
    }
}

fn choose_operation_policy(draft: &mut GeneratedPolicy) {
    let (name, operation) = (draft.addon.name, draft.operation);
    draft.policy["addons"][name] = match operation {
        Operation::Update => json!({}),
        Operation::Adopt => json!({"selfManaged": "adopt"}),
        Operation::Install => json!({"action": "ensure"}),
        Operation::Remove => json!({"action": "remove"}),
        Operation::Configure if name != "kube-proxy" && draft.draw_chance(40) => {
            draft.regresses = true;
            let term = json!({"key": "pool", "operator": "In", "values": [MISSING_POOL]});
            let required = json!({"nodeSelectorTerms": [{"matchExpressions": [term]}]});
            let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": required});
            json!({"configuration": {"affinity": {"nodeAffinity": affinity}}})
        }
        Operation::Configure => json!({"configuration": {"podLabels": {"team": "a"}}}),
    };
    if draft.operation != Operation::Remove {
        return;
    }
    if name != "coredns" {
        draft.policy["customCni"] = json!("cilium");
    }
    let has_access = draft.scenario["stack"]["KubernetesAccess"] != "none";
    if draft.draw_chance(if has_access && name != "coredns" { 45 } else { 80 }) {
        draft.cluster["kubernetes"]["nodes"] = json!(0);
    } else if name != "coredns" && draft.draw_chance(85) {
        draft.cluster["kubernetes"]["cilium"] =
            json!({"kubeProxyReplacement": true, "directApiServer": true});
    }
    if draft.cluster["kubernetes"]["nodes"] != 0 && draft.draw_chance(60) {
        draft.policy["id"] = json!("${a}");
        draft.policy["addons"][name]["force"] = json!(true);
    }
}

fn choose_policy_options(draft: &mut GeneratedPolicy) {
    let name = draft.addon.name;
    for other in ADDONS.iter().filter(|other| other.name != name) {
        let is_replaced = other.name == "vpc-cni" && draft.policy["customCni"].is_string();
        draft.policy["addons"][other.name] = match draft.rng.u8(..100) {
            _ if is_replaced => continue,
            0..8 => {
                draft.cluster["managed"][other.name] = json!({"version": other.old_version});
                json!("sync")
            }
            8..11 => json!("sync"),
            11..15 => json!({"version": "v9.9.9-eksbuild.9"}),
            _ => json!("skip"),
        };
    }
    let label = json!({"podLabels": {"team": "a"}});
    let may_configure = draft.operation == Operation::Adopt
        || draft.operation == Operation::Update && draft.is_managed;
    for (percent, field, value) in [
        (8, "onFailure", json!("halt")),
        (15, "timeout", json!("1m")),
        (5, "conflicts", json!("overwrite")),
        (if may_configure { 15 } else { 0 }, "configuration", label),
    ] {
        if draft.draw_chance(percent) {
            draft.policy["addons"][name][field] = value;
        }
    }
    // The first window closes within a minute of the start.
    let windows =
        ["08:00-09:01", "09:20-23:00"].map(|hours| json!({"hours": hours, "timeZone": "UTC"}));
    for (percent, field, value) in [
        (15, "order", json!("parallel")),
        (12, "windows", json!(windows)),
        (4, "holdAfterUpgrade", json!("1m")),
        (12, "applyOn", json!(["create", "upgrade", "policy-change", "schedule"])),
    ] {
        if draft.draw_chance(percent) {
            draft.policy[field] = value;
        }
    }
}

fn add_first_run(draft: &mut GeneratedPolicy) {
    let mut initial_policy = None;
    match draft.cause {
        Cause::Trigger => draft.add_event(0, json!({"trigger": {}})),
        Cause::Upgrade => draft.add_upgrade(0),
        Cause::Creation => {
            draft.cluster["exists"] = json!(false);
            draft.add_event(0, json!({"create": {}}));
        }
        Cause::PolicyEdit => {
            draft.policy["applyOn"] = json!(["upgrade", "policy-change"]);
            initial_policy = Some(json!({"id": draft.policy["id"], "mode": "observe"}));
            draft.add_event(10, json!({"putPolicy": draft.policy}));
        }
        Cause::Schedule => {
            draft.policy["applyOn"] = json!(["upgrade", "schedule"]);
            draft.add_event(10, json!({"sweep": {}}));
        }
        Cause::Rollout => draft.add_event(30, json!({"rollout": {"soak": "20s"}})),
    }
    if matches!(draft.cause, Cause::PolicyEdit | Cause::Schedule | Cause::Rollout) {
        // The first sweep only records and previews the cluster.
        draft.add_event(0, json!({"sweep": {}}));
    }
    draft.run_start = match draft.cause {
        Cause::Trigger => 0,
        Cause::Rollout => 30,
        _ => 10,
    };
    if draft.cause == Cause::Rollout && draft.draw_chance(25) {
        let second = draft.run_start + draft.rng.u32(1..40);
        draft.add_event(second, json!({"stopRollout": {}}));
    }
    draft.append("policies", initial_policy.unwrap_or_else(|| draft.policy.clone()));
}

/// A second cluster competes for one slot, shares the breaker, and is a rollout's second wave.
fn add_clusters(draft: &mut GeneratedPolicy) {
    let mut cluster = draft.cluster.clone();
    draft.append("clusters", cluster.clone());
    let percent = if draft.cause == Cause::Rollout { 40 } else { 4 };
    if draft.policy["id"] == "default" && draft.draw_chance(percent) {
        cluster["name"] = json!("b");
        draft.append("clusters", cluster);
        draft.append("policies", json!({"id": "${b}", "wave": 1}));
        draft.scenario["stack"]["MaxChanging"] = json!(draft.rng.u8(1..=2));
    }
}
