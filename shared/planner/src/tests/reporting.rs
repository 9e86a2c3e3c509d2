//! Which outcomes are published, and which of them alert.

use addonkeeper_core::{addon::Addon, inventory::PodFailure, message::Resync};

use super::{fixture::Fixture, model::Model};

fn count_alerts(fixture: &Fixture) -> usize {
    fixture.state.outbox.iter().filter(|event| event.detail.get("alert").is_some()).count()
}

#[test]
fn a_sweep_publishes_only_what_has_changed() {
    type Mutation = fn(&mut Model);
    let steps: [(Mutation, Option<&str>); 6] = [
        (|_| {}, None),
        (|model| model.install(&Addon::CoreDns, 4), None),
        (|model| model.install(&Addon::CoreDns, 2), Some("schedule previewed")),
        (|_| {}, None),
        (|model| model.install(&Addon::CoreDns, 3), Some("schedule previewed")),
        (|_| {}, None),
    ];
    let mut fixture = Fixture::new("");
    fixture.sync("run");
    for (index, (change, expected)) in steps.into_iter().enumerate() {
        fixture.records.clear();
        change(&mut fixture.model);
        fixture.resync(Resync::Sweep);
        assert_eq!(fixture.list_outcomes(), Vec::from_iter(expected), "step {index}");
    }
    assert_eq!(
        (count_alerts(&fixture), &*fixture.state.last_run.as_ref().unwrap().outcome.run),
        (0, "run")
    );
}

#[test]
fn a_block_alerts_once_for_each_request() {
    let mut fixture = Fixture::new("addons: { coredns: { version: v9.9.9-eksbuild.1 } }");
    fixture.sync("first");
    fixture.resync(Resync::Sweep);
    assert_eq!(count_alerts(&fixture), 1);
    fixture.sync("second");
    assert_eq!(count_alerts(&fixture), 2);
    assert_eq!(fixture.list_outcomes(), ["manual blocked", "manual superseded", "manual blocked"]);
}

#[test]
fn a_sweep_names_the_unhealthy_addon() {
    let mut fixture = Fixture::new("");
    fixture.sync("run");
    fixture.model.workloads.get_mut(&Addon::CoreDns).unwrap().health.pod_failure =
        Some(PodFailure::CrashLoop);
    fixture.resync(Resync::Sweep);
    assert_eq!(fixture.state.latest.as_ref().unwrap().unhealthy, [Addon::CoreDns]);
    assert_eq!(fixture.list_outcomes(), ["manual succeeded", "schedule previewed"]);
}

#[test]
fn a_sweep_beside_a_blocked_run_is_silent_about_what_that_run_changed() {
    let mut fixture = Fixture::new("addons: { coredns: { version: v9.9.9-eksbuild.1 } }");
    fixture.sync("run");
    fixture.model.workloads.get_mut(&Addon::CoreDns).unwrap().health.pod_failure =
        Some(PodFailure::CrashLoop);
    fixture.resync(Resync::Sweep);
    fixture.model.workloads.get_mut(&Addon::KubeProxy).unwrap().health.pod_failure =
        Some(PodFailure::CrashLoop);
    let published_count = fixture.list_outcomes().len();
    assert!(!fixture.list_outcomes().contains(&"schedule previewed".into()));
    fixture.resync(Resync::Sweep);
    assert_eq!(fixture.list_outcomes()[published_count..], ["schedule previewed"]);
}
