//! Adds events, faults and kills to a draft, mostly while its operation is in progress.
//!
//! Each temporary disturbance ends by itself, so that the final sweep finds a recoverable system.

use serde_json::{Value, json};

use super::draft::{GeneratedPolicy, Operation, choose_weighted};

type AddDisturbance = fn(&mut GeneratedPolicy, u32);

const DISTURBANCES: [(u32, AddDisturbance); 12] = [
    (16, add_temporary_policy_edit),
    (9, add_permanent_policy_edit),
    (8, add_pause),
    (14, add_request),
    (7, add_cluster_change),
    (9, add_foreign_addon_call),
    (7, add_kubernetes_change),
    (5, add_kubernetes_outage),
    (17, add_fault),
    (7, add_addon_fault),
    (9, add_interruption),
    (2, add_unreliable_delivery),
];

pub fn add_disturbances(draft: &mut GeneratedPolicy) {
    let count = choose_weighted(&mut draft.rng, &[(2, 0), (25, 1), (35, 2), (25, 3), (13, 4)]);
    let mut times: Vec<_> = (0..count).map(|_| draw_time(draft)).collect();
    times.sort_unstable();
    for second in times {
        choose_weighted(&mut draft.rng, &DISTURBANCES)(draft, second);
    }
}

/// A step takes 10 to 20 s. The rollback of a managed add-on starts after about 140 s.
fn draw_time(draft: &mut GeneratedPolicy) -> u32 {
    let is_rollback_late =
        draft.regresses && (draft.is_managed || draft.operation == Operation::Adopt);
    let rollback_weight = if is_rollback_late { 60 } else { 2 };
    let ranges = [(55, (0, 16)), (25, (16, 45)), (6, (45, 130)), (rollback_weight, (130, 190))];
    let (first, end) = choose_weighted(&mut draft.rng, &ranges);
    draft.run_start + draft.rng.u32(first..end)
}

fn draw_duration(draft: &mut GeneratedPolicy) -> u32 {
    let ranges = [(50, (2, 30)), (42, (30, 240)), (8, (240, 700))];
    let (first, end) = choose_weighted(&mut draft.rng, &ranges);
    draft.rng.u32(first..end)
}

fn add_temporary_policy_edit(draft: &mut GeneratedPolicy, second: u32) {
    let (mut edited, name) = (draft.policy.clone(), draft.addon.name);
    let variant = draft.rng.u8(..8);
    match variant {
        0 | 1 => edited["unknownField"] = json!(true),
        2 => edited["mode"] = json!("observe"),
        3 => edited["mode"] = json!("paused"),
        4 => edited["addons"][name] = json!("skip"),
        5 => edited["addons"][name] = json!("observe"),
        6 => edited["windows"] = json!([{"hours": "09:20-23:00", "timeZone": "UTC"}]),
        _ => {}
    }
    let edit = match variant {
        7 => json!({"deletePolicy": edited["id"]}),
        _ => json!({"putPolicy": edited}),
    };
    draft.add_event(second, edit);
    let end = second + draw_duration(draft);
    draft.add_event(end, json!({"putPolicy": draft.policy}));
}

fn add_permanent_policy_edit(draft: &mut GeneratedPolicy, second: u32) {
    let (addon, variant) = (draft.addon, draft.rng.u8(..9));
    let policy = &mut draft.policy;
    let is_replaced = addon.name == "vpc-cni" && policy["customCni"].is_string();
    let fields = &mut policy["addons"][addon.name];
    match variant {
        0 | 1 => {
            policy["customCni"] = json!("cilium");
            policy["addons"]["vpc-cni"] = json!({});
        }
        2 => {
            *fields = json!({"action": "remove"});
            if addon.name == "vpc-cni" {
                policy["customCni"] = json!("cilium");
            }
        }
        3 => {
            *fields = json!({"action": if draft.rng.bool() { "ensure" } else { "sync" }});
            if is_replaced {
                policy.as_object_mut().unwrap().remove("customCni");
            }
        }
        4 => fields["configuration"] = json!({"podLabels": {"team": "b"}}),
        5 => fields["selfManaged"] = json!("adopt"),
        6 => fields["deny"] = json!([addon.default_versions[draft.rng.usize(..2)]]),
        7 => {
            fields["version"] = json!(if addon.name == "vpc-cni" { "compatible" } else { "latest" })
        }
        _ => policy["wave"] = json!(2),
    }
    draft.add_event(second, json!({"putPolicy": draft.policy}));
}

fn add_pause(draft: &mut GeneratedPolicy, second: u32) {
    let scope = draft.rng.choice(["all", "${a}", "account:111122223333"]);
    let end = second + draw_duration(draft);
    draft.add_event(second, json!({"pause": scope}));
    draft.add_event(end, json!({"resume": scope}));
}

fn add_request(draft: &mut GeneratedPolicy, second: u32) {
    let is_revertible = matches!(draft.operation, Operation::Update | Operation::Configure);
    let actions = [(4, "trigger"), (3, "sweep"), (if is_revertible { 7 } else { 1 }, "revert")];
    match choose_weighted(&mut draft.rng, &actions) {
        // A revert needs an earlier write, which may wait 5 s for access.
        "revert" => draft.add_event(second + 11, json!({"cluster": "a", "revert": {}})),
        action => draft.add_event(second, json!({action: {}})),
    }
}

fn add_cluster_change(draft: &mut GeneratedPolicy, second: u32) {
    if draft.draw_chance(10) {
        draft.add_event(second, json!({"cluster": "a", "delete": {}}));
    } else if draft.minor < 35 {
        draft.scenario["delivery"]["native"] = json!(draft.draw_chance(90));
        draft.add_upgrade(second);
    }
}

fn add_foreign_addon_call(draft: &mut GeneratedPolicy, second: u32) {
    let addon = draft.addon;
    let is_created = matches!(draft.operation, Operation::Adopt | Operation::Install);
    let may_exist = draft.is_managed || is_created;
    let mut request = json!({"addonName": addon.name});
    // The creation of an add-on that still exists is repeated for 48 hours, which is expensive.
    let is_removed_soon = draft.operation == Operation::Remove
        && draft.scenario["clusters"][0]["kubernetes"]["nodes"] == 0;
    let action = if !may_exist || is_removed_soon && draft.draw_chance(70) {
        request["resolveConflicts"] = json!("OVERWRITE");
        "createAddon"
    } else {
        match draft.rng.u8(..5) {
            0 => request["addonVersion"] = json!(addon.old_version),
            1 => request["addonVersion"] = json!(addon.default_versions[0]),
            2 => request["configurationValues"] = json!(r#"{"podLabels":{"owner":"other"}}"#),
            _ => request["preserve"] = json!(draft.rng.bool()),
        }
        if request["preserve"].is_null() { "updateAddon" } else { "deleteAddon" }
    };
    draft.add_event(second, json!({"cluster": "a", action: request}));
}

fn add_kubernetes_change(draft: &mut GeneratedPolicy, second: u32) {
    let workload = draft.addon.workload;
    let has_nodes = draft.scenario["clusters"][0]["kubernetes"]["nodes"] != 0;
    let annotation =
        json!({"spec": {"template": {"metadata": {"annotations": {"edited": "yes"}}}}});
    let change = match draft.rng.u8(..10) {
        _ if !has_nodes && draft.rng.bool() => json!({"nodes": 1}),
        0..5 => json!({"delete": [workload]}),
        5..8 => json!({"patches": {workload: annotation}}),
        _ => json!({"nodes": 1}),
    };
    draft.add_event(second, json!({"cluster": "a", "kubernetes": change}));
}

fn add_kubernetes_outage(draft: &mut GeneratedPolicy, second: u32) {
    let access =
        draft.scenario["clusters"][0]["kubernetes"]["access"].as_str().unwrap_or("entries");
    let (outage, recovery) = match draft.rng.u8(..3) {
        0 => (json!({"endpoint": "refuses"}), json!({"endpoint": "answers"})),
        1 => (json!({"endpoint": "hangs"}), json!({"endpoint": "answers"})),
        _ => (json!({"access": "forbidden"}), json!({"access": access})),
    };
    let end = second + draw_duration(draft);
    draft.add_event(second, json!({"cluster": "a", "kubernetes": outage}));
    draft.add_event(end, json!({"cluster": "a", "kubernetes": recovery}));
}

fn add_fault(draft: &mut GeneratedPolicy, second: u32) {
    let kinds = [
        (6, "denied"),
        (3, "throttle"),
        (2, "server-error"),
        (4, "lost-reply"),
        (4, "slow"),
        (2, "conflict"),
        (2, "stale-read"),
    ];
    let kind = choose_weighted(&mut draft.rng, &kinds);
    let writes = match draft.operation {
        Operation::Remove => ["eks:DeleteAddon", "kubernetes:delete"],
        Operation::Adopt | Operation::Install => ["eks:CreateAddon", "eks:DeleteAddon"],
        _ if draft.is_managed => ["eks:UpdateAddon"; 2],
        _ => ["kubernetes:patch"; 2],
    };
    let operations = [
        (4, writes[0]),
        (4, writes[1]),
        (1, "kubernetes:patch"),
        (2, "eks:*"),
        (1, "eks:*AccessPolicy"),
        (2, "kubernetes:*"),
        (u32::from(kind != "denied"), "dynamodb:TransactWriteItems"),
        (u32::from(kind != "denied"), "*"),
    ];
    let operation = match kind {
        "stale-read" => "*",
        _ => choose_weighted(&mut draft.rng, &operations),
    };
    // A denial also has to reach a rollback, which may start minutes after the regression.
    let extension = if kind == "denied" && draft.regresses { 150 } else { 0 };
    let lasts = format!("{}s", draw_duration(draft) + extension);
    let mut fault = json!({"kind": kind, "operation": operation, "lasts": lasts});
    match draft.rng.u8(..3) {
        0 => fault["times"] = json!(draft.rng.u8(1..=4)),
        _ if operation.ends_with('*') && kind != "denied" => fault["probability"] = json!(0.3),
        _ => {}
    }
    if kind == "slow" {
        // Below every timeout, above Kubernetes' 4 s, and above a lease.
        let delay = draft.rng.choice([2, 10, 40, 200]).unwrap();
        fault["delay"] = json!(format!("{delay}s"));
    }
    // A fault that starts with the run hits its first write.
    if draft.draw_chance(if draft.regresses { 25 } else { 60 }) {
        draft.append("faults", fault);
    } else {
        draft.add_event(second, json!({"fault": fault}));
    }
}

fn add_addon_fault(draft: &mut GeneratedPolicy, second: u32) {
    let mut mishap: Value = match draft.rng.u8(..8) {
        0..4 => json!({"ends": "fails"}),
        4 => json!({"ends": "fails-yet-applied"}),
        5 => json!({"takes": "150s"}),
        6 => json!({"conflict": "ConfigMap settings - .data.edited"}),
        _ => json!({"ends": "succeeds"}),
    };
    mishap["addon"] = json!(draft.addon.name);
    mishap["times"] = json!(if draft.draw_chance(80) { 1 } else { 2 });
    if draft.rng.bool() {
        draft.append("mishaps", mishap);
    } else {
        draft.add_event(second, json!({"mishap": mishap}));
    }
}

fn add_interruption(draft: &mut GeneratedPolicy, _second: u32) {
    let call = draft.rng.u32(1..if draft.regresses { 260 } else { 90 });
    let how = draft.rng.choice(["kill-before", "kill-after", "lose-reply"]);
    draft.append("interruptions", json!({"call": call, "how": how}));
}

fn add_unreliable_delivery(draft: &mut GeneratedPolicy, _second: u32) {
    draft.scenario["delivery"] = json!({"lost": 0.3, "repeated": 0.2, "lateBy": "30s"});
}
