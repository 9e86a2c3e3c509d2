//! Tests of the shrinker, the properties and the handling of refused events.

use addonkeeper_scenario::{Options, Scenario, World, run_scenario};
use serde_json::{Value, json};

use super::{
    campaign::format_failure,
    execution::{execute_scenario, find_violations, format_scenario},
    generator::generate_scenario,
    model::get_items,
    shrinker::shrink_scenario,
};

/// A trigger updates a managed CoreDNS under a policy with `coredns` as its entry.
fn build_update_scenario(coredns: Value) -> Value {
    json!({
        "timing": {"addon": ["4s", "4s"], "addonTimeout": "20s"},
        "delivery": {"native": false},
        "clusters": [{
            "name": "a", "version": "1.33", "managed": {"coredns": {"version": "v1.11.4-eksbuild.51"}},
        }],
        "policies": [{
            "id": "default", "addons": {"coredns": coredns, "vpc-cni": "skip", "kube-proxy": "skip"},
        }],
        "events": [{"trigger": {}}, {"at": "1h", "sweep": {}}],
    })
}

#[test]
fn seed_determines_the_scenario() {
    assert_eq!(generate_scenario(7), generate_scenario(7));
    assert_ne!(generate_scenario(7)["events"], generate_scenario(8)["events"]);
}

#[test]
fn shrinker_keeps_only_the_events_that_the_predicate_needs() {
    let has_action = |scenario: &Value, action: &str| {
        get_items(&scenario["events"]).iter().any(|event| event.get(action).is_some())
    };
    let fails = |scenario: &Value| has_action(scenario, "pause") && has_action(scenario, "fault");
    for scenario in (0..).map(generate_scenario).filter(fails).take(20) {
        let minimal = shrink_scenario(scenario, |candidate| Some(candidate).filter(fails));
        let count_items = |list: &str| get_items(&minimal[list]).len();
        let lists = ["events", "clusters", "policies", "faults", "mishaps", "interruptions"];
        assert_eq!(lists.map(count_items), [2, 1, 0, 0, 0, 0], "{minimal}");
    }
}

#[test]
fn shrinker_reduces_a_simulation_that_violates_an_injected_property() {
    let mut scenario = build_update_scenario(json!({"timeout": "5m"}));
    scenario["policies"][0]["order"] = json!("parallel");
    scenario["interruptions"] = json!([{"call": 9, "how": "lose-reply"}]);
    scenario["faults"] = json!([{"kind": "throttle", "operation": "eks:*", "times": 1}]);
    // The injected property: CoreDNS is never updated.
    let minimal = shrink_scenario(scenario, |candidate| {
        let execution = execute_scenario(candidate);
        let writes = execution.report?.writes;
        let fails = writes.iter().any(|write| write.text.starts_with("UpdateAddon coredns"));
        fails.then_some(execution.scenario)
    });
    assert_eq!(minimal["events"], json!([{"trigger": {}}]));
    let addons = json!({"vpc-cni": "skip", "kube-proxy": "skip"});
    assert_eq!(minimal["policies"], json!([{"id": "default", "addons": addons}]));
    assert_eq!([&minimal["faults"], &minimal["interruptions"]], [&json!([]); 2]);

    let file = format_failure(0, "injected", execute_scenario(minimal));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let report =
        runtime.block_on(run_scenario(&Scenario::parse(&file).unwrap(), Options::default()));
    assert!(report.unwrap().to_string().contains("UpdateAddon coredns"), "{file}");
}

#[test]
fn refused_event_is_dropped() {
    let mut scenario = build_update_scenario(json!("sync"));
    scenario["events"] =
        json!([{"deleteAddon": {"addonName": "vpc-cni"}}, {"at": "5s", "revert": {}}]);
    let execution = execute_scenario(scenario);
    assert_eq!((execution.attempt_count, &execution.scenario["events"]), (3, &json!([])));
    assert!(execution.violations.is_empty(), "{:?}", execution.violations);
}

/// Checking a correct simulation against another scenario stands in for a product that misbehaves.
#[tokio::test]
async fn properties_reject_a_simulation_that_contradicts_the_scenario() {
    let mut scenario = build_update_scenario(json!({"onFailure": "halt"}));
    scenario["clusters"][0]["kubernetes"] = json!({"images": {"crashing": ["coredns:v1.12.1"]}});
    let parsed = Scenario::parse(&format_scenario(&scenario)).unwrap();
    let world = World::new(&parsed, Options::default()).await.unwrap();
    let report = world.run_scenario().await.unwrap();
    assert!(find_violations(&scenario, &world, &report).await.is_empty());

    let windows = json!([{"hours": "22:00-23:00"}]);
    for (pointer, replacement, expected_kind) in [
        ("/policies/0/addons/coredns", json!("sync"), "rollback-not-made"),
        ("/events/0", json!({"revert": {}}), "request-without-outcome"),
        ("/events/0", json!({"upgrade": {"to": "1.34"}}), "upgrade-without-outcome"),
        ("/events/0", json!({"at": "-1s", "pause": "all"}), "write-during-pause"),
        ("/policies/0/addons/coredns", json!("observe"), "write-under-skip-or-observe"),
        ("/policies/0", json!({"id": "default", "windows": windows}), "write-outside-window"),
        ("/policies", json!([]), "write-without-enforcement"),
        ("/policies", json!([]), "grant-without-enforcement"),
    ] {
        let mut other = scenario.clone();
        *other.pointer_mut(pointer).unwrap() = replacement;
        let violations = find_violations(&other, &world, &report).await;
        let is_found = violations.iter().any(|violation| violation.kind == expected_kind);
        assert!(is_found, "expected {expected_kind}, got {violations:?}");
    }
}
