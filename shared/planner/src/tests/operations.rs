//! An operation is suspended by what blocks it, and is never dropped.

use addonkeeper_core::{
    addon::Addon,
    inventory::AddonStatus,
    message::{ReconcileReason, RequestKind, Resync},
    operation::Operations,
};
use jiff::SignedDuration;

use super::{
    fixture::Fixture,
    model::{Model, list_versions},
};

const ONLY_DNS: &str = "addons: { kube-proxy: skip, vpc-cni: skip }";
const REMOVES_CNI: &str = "customCni: cilium, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { action: remove, force: true } }";

/// A sync of CoreDNS to a version that crashes, at the moment its update has been sent.
fn start_failing_update() -> Fixture {
    let mut fixture = Fixture::new(ONLY_DNS);
    fixture.model.crashing = Some(list_versions(&Addon::CoreDns)[3]);
    fixture.request("first", RequestKind::Sync);
    fixture.reconcile();
    fixture
}

/// The same, once the rollback is due and `policy` has suspended it.
fn suspend_rollback(policy: &str) -> Fixture {
    let mut fixture = start_failing_update();
    fixture.set_policy(policy);
    fixture.finish_runs();
    assert!(fixture.state.operations[&Addon::CoreDns].is_rolling_back(), "{policy}");
    assert_eq!(fixture.list_writes(), ["coredns sync"], "{policy}");
    fixture
}

#[test]
fn a_snapshot_is_stored_with_the_first_intent() {
    let fixture = start_failing_update();
    let snapshot = &fixture.snapshots["first"][&Addon::CoreDns];
    assert_eq!([snapshot.before, snapshot.after], list_versions(&Addon::CoreDns)[2..4]);
}

#[test]
fn a_rollback_resumes_after_each_kind_of_suspension() {
    for (policy, expected) in [
        ("invalid", "failed crash-loop"),
        ("deleted", "failed crash-loop"),
        ("mode: paused", "failed crash-loop"),
        ("mode: observe", "blocked rollback-suspended"),
        (
            "addons: { coredns: skip, kube-proxy: skip, vpc-cni: skip }",
            "blocked rollback-suspended",
        ),
    ] {
        let mut fixture = suspend_rollback(policy);
        assert_eq!(fixture.describe_latest(&Addon::CoreDns), expected, "{policy}");
        // Longer than a blocked run stays open.
        fixture.now += SignedDuration::from_hours(30 * 24);
        fixture.resync(Resync::Sweep);
        fixture.set_policy(ONLY_DNS);
        fixture.resync(Resync::PolicyEdit);
        assert_eq!(fixture.list_writes(), ["coredns sync", "coredns revert"], "{policy}");
        assert_eq!(fixture.state.operations, Operations::new(), "{policy}");
    }
}

#[test]
fn a_rollback_does_not_depend_on_apply_on() {
    let mut fixture = Fixture::new(&format!("applyOn: [schedule], {ONLY_DNS}"));
    fixture.model.crashing = Some(list_versions(&Addon::CoreDns)[3]);
    fixture.resync(Resync::Sweep);
    fixture.receive(ReconcileReason::Resync(Resync::Sweep));
    fixture.reconcile();
    fixture.set_policy("applyOn: [upgrade], order: parallel");
    fixture.finish_runs();
    assert_eq!(fixture.list_writes(), ["coredns sync", "coredns revert"]);
}

#[test]
fn a_suspended_rollback_is_finished_by_each_kind_of_later_run() {
    for request_kind in [RequestKind::Sync, RequestKind::Revert { run: "first".into() }] {
        let mut fixture = suspend_rollback("invalid");
        fixture.set_policy(ONLY_DNS);
        fixture.request("second", request_kind.clone());
        fixture.reconcile_until(|fixture| fixture.state.find_run("second").is_none());
        let outcome = fixture.state.last_requested.clone().unwrap();
        assert_eq!(fixture.model.version(&Addon::CoreDns), Some(list_versions(&Addon::CoreDns)[2]));
        assert_eq!(
            fixture.list_writes(),
            ["coredns sync", "coredns revert"],
            "{request_kind:?} {outcome:?}"
        );
    }
}

#[test]
fn a_rollback_ends_without_a_write_after_a_foreign_change_and_keeps_its_snapshot() {
    type Mutation = fn(&mut Model);
    let changes: [(&str, Mutation); 4] = [
        ("another version", |model| model.install(&Addon::CoreDns, 4)),
        ("other settings", |model| {
            model.managed.get_mut(&Addon::CoreDns).unwrap().settings.values =
                Some("replicaCount: 3".into())
        }),
        ("a deleted workload", |model| drop(model.workloads.remove(&Addon::CoreDns))),
        ("a detached add-on", |model| drop(model.managed.remove(&Addon::CoreDns))),
    ];
    for (name, change) in changes {
        let mut fixture = suspend_rollback("invalid");
        change(&mut fixture.model);
        fixture.set_policy(ONLY_DNS);
        fixture.resync(Resync::PolicyEdit);
        assert_eq!(fixture.state.operations, Operations::new(), "{name}");
        assert!(fixture.snapshots["first"].contains_key(&Addon::CoreDns), "{name}");
        fixture.request("revert", RequestKind::Revert { run: "first".into() });
        fixture.finish_runs();
        assert_eq!(fixture.describe_latest(&Addon::CoreDns), "blocked cannot-revert", "{name}");
        assert_eq!(fixture.list_writes(), ["coredns sync"], "{name}");
    }
}

#[test]
fn a_suspended_rollback_stops_the_serial_changes_of_later_runs() {
    let mut fixture = suspend_rollback("invalid");
    fixture.set_policy("applyOn: [schedule]");
    // EKS keeps the rollback from starting.
    fixture.model.managed.get_mut(&Addon::CoreDns).unwrap().status = AddonStatus::Updating;
    fixture.model.workloads.get_mut(&Addon::CoreDns).unwrap().health.pod_failure = None;
    fixture.resync(Resync::Sweep);
    fixture.resync(Resync::Sweep);
    assert_eq!(fixture.list_writes(), ["coredns sync"]);
    assert_eq!(fixture.describe_latest(&Addon::KubeProxy), "skipped earlier-failure");
}

#[test]
fn a_removal_resumes_after_each_kind_of_suspension() {
    for (policy, expected) in [
        ("invalid", "blocked invalid-policy"),
        ("deleted", "blocked operation-suspended"),
        ("mode: paused", "waiting paused"),
        ("mode: observe", "blocked operation-suspended"),
        (
            "customCni: cilium, addons: { kube-proxy: skip, coredns: skip }",
            "blocked operation-suspended",
        ),
    ] {
        let mut fixture = Fixture::new(REMOVES_CNI);
        fixture.request("first", RequestKind::Sync);
        fixture.reconcile();
        fixture.set_policy(policy);
        fixture.finish_runs();
        fixture.now += SignedDuration::from_hours(30 * 24);
        fixture.resync(Resync::Sweep);
        assert_eq!(fixture.describe_latest(&Addon::VpcCni), expected, "{policy}");
        assert!(fixture.model.workloads.contains_key(&Addon::VpcCni), "{policy}");
        fixture.set_policy(REMOVES_CNI);
        fixture.resync(Resync::PolicyEdit);
        assert!(!fixture.model.workloads.contains_key(&Addon::VpcCni), "{policy}");
    }
}

#[test]
fn a_removal_that_the_policy_calls_off_is_not_reported_as_removed() {
    for (version_index, expected) in [(3, "unchanged up-to-date"), (0, "blocked needs-adoption")] {
        let mut fixture = Fixture::new(REMOVES_CNI);
        fixture.model.install(&Addon::VpcCni, version_index);
        fixture.request("first", RequestKind::Sync);
        fixture.reconcile();
        fixture.set_policy("addons: { kube-proxy: skip, coredns: skip }");
        fixture.finish_runs();
        assert_eq!(fixture.describe_latest(&Addon::VpcCni), expected);
        assert_eq!(fixture.state.operations, Operations::new());
    }
}

#[test]
fn a_requested_revert_goes_back_through_each_minor() {
    let mut fixture =
        Fixture::new("addons: { kube-proxy: skip, coredns: skip, vpc-cni: { version: latest } }");
    fixture.sync("first");
    fixture.request("revert", RequestKind::Revert { run: "first".into() });
    fixture.finish_runs();
    let minors = fixture.writes.iter().map(|(_, step, _)| step.to().unwrap().minor);
    assert_eq!(Vec::from_iter(minors), [20, 21, 22, 21, 20, 19]);
    assert_eq!(fixture.describe_latest(&Addon::VpcCni), "updated reverted-on-request");
}
