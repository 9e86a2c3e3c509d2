//! A rollout, a revert or a sweep beside a pending run.

use addonkeeper_core::{
    addon::Addon,
    inventory::PodFailure,
    message::{RequestKind, Resync},
    outcome::Status,
    state::RequestStatus,
};

use super::{fixture::Fixture, model::list_versions};

const BLOCKED_DNS: &str = "coredns: { version: v9.9.9-eksbuild.1 }";

/// A requested sync that has updated kube-proxy and vpc-cni, and is blocked on CoreDNS.
fn build_blocked_sync() -> Fixture {
    let mut fixture = Fixture::new(&format!("addons: {{ {BLOCKED_DNS} }}"));
    fixture.sync("sync");
    fixture
}

fn request_rollout(fixture: &mut Fixture, addon: Addon) {
    fixture.fleet.rollout = Some("id".into());
    let targets = [(addon.clone(), list_versions(&addon)[4])].into();
    fixture.request("rollout", RequestKind::Rollout { id: "id".into(), targets });
}

fn get_status(fixture: &Fixture, run: &str) -> Option<Status> {
    match fixture.state.get_request_status(run) {
        RequestStatus::Open { outcome, .. } | RequestStatus::Completed(outcome) => {
            Some(outcome?.status)
        }
        RequestStatus::Unknown | RequestStatus::Pending => None,
    }
}

#[test]
fn a_rollout_and_a_pending_sync_each_keep_their_outcome() {
    let mut fixture = build_blocked_sync();
    request_rollout(&mut fixture, Addon::KubeProxy);
    fixture.reconcile();
    assert_eq!(get_status(&fixture, "sync"), Some(Status::Blocked));
    assert_eq!(fixture.describe_latest(&Addon::CoreDns), "blocked version-not-offered");
    fixture.finish_runs();
    fixture.resync(Resync::Sweep);
    assert_eq!(
        ["sync", "rollout"].map(|run| get_status(&fixture, run)),
        [Some(Status::Blocked), Some(Status::Succeeded)]
    );
}

#[test]
fn a_waiting_rollout_does_not_hide_a_blocked_addon() {
    let mut fixture = build_blocked_sync();
    fixture.set_policy(&format!(
        "windows: [{{ days: mon, hours: '01:00-02:00', timeZone: UTC }}], addons: {{ {BLOCKED_DNS} }}"
    ));
    request_rollout(&mut fixture, Addon::KubeProxy);
    fixture.finish_runs();
    fixture.resync(Resync::Sweep);
    assert_eq!(get_status(&fixture, "rollout"), Some(Status::Waiting));
    assert_eq!(fixture.describe_latest(&Addon::CoreDns), "blocked version-not-offered");
}

#[test]
fn a_sweep_reports_the_health_of_a_blocked_addon() {
    let mut fixture = build_blocked_sync();
    fixture.model.workloads.get_mut(&Addon::CoreDns).unwrap().health.pod_failure =
        Some(PodFailure::CrashLoop);
    fixture.resync(Resync::Sweep);
    assert_eq!(fixture.state.latest.as_ref().unwrap().unhealthy, [Addon::CoreDns]);
}

#[test]
fn a_later_runs_suspended_rollback_stops_the_pending_run() {
    let mut fixture = build_blocked_sync();
    fixture.model.crashing = Some(list_versions(&Addon::VpcCni)[4]);
    request_rollout(&mut fixture, Addon::VpcCni);
    fixture.reconcile();
    assert_eq!(fixture.state.runs[0].run.addons[&Addon::VpcCni].on_probation, None);
    fixture.set_policy("addons: { vpc-cni: observe }");
    fixture.finish_runs();
    fixture.resync(Resync::PolicyEdit);
    assert_eq!(fixture.list_writes(), ["kube-proxy sync", "vpc-cni sync", "vpc-cni sync"]);
}

#[test]
fn a_run_whose_rollback_a_revert_finishes_does_not_repeat_its_change() {
    let only_dns = "addons: { kube-proxy: skip, vpc-cni: skip }";
    let mut fixture = Fixture::new(only_dns);
    fixture.model.crashing = Some(list_versions(&Addon::CoreDns)[3]);
    fixture.request("sync", RequestKind::Sync);
    fixture.reconcile();
    fixture.set_policy("mode: observe");
    fixture.finish_runs();
    fixture.set_policy(only_dns);
    fixture.request("revert", RequestKind::Revert { run: "sync".into() });
    fixture.finish_runs();
    assert_eq!(fixture.state.runs, []);
    assert_eq!(fixture.describe_latest(&Addon::CoreDns), "reverted crash-loop");
}

#[test]
fn a_rollout_skips_an_addon_whose_operation_waits_in_another_run() {
    let mut fixture = Fixture::new("addons: { kube-proxy: skip, vpc-cni: skip, coredns: ensure }");
    fixture.model.nodes = 0;
    fixture.model.managed.remove(&Addon::CoreDns);
    fixture.model.workloads.remove(&Addon::CoreDns);
    fixture.sync("sync");
    request_rollout(&mut fixture, Addon::CoreDns);
    fixture.finish_runs();
    assert_eq!(
        ["sync", "rollout"].map(|run| get_status(&fixture, run)),
        [Some(Status::Waiting), Some(Status::Succeeded)]
    );
    assert_eq!(fixture.describe_latest(&Addon::CoreDns), "waiting waiting-for-nodes");
}

#[test]
fn a_rollout_plans_an_addon_that_is_blocked_in_an_older_run() {
    let mut fixture = build_blocked_sync();
    fixture.set_policy("");
    request_rollout(&mut fixture, Addon::CoreDns);
    fixture.finish_runs();
    assert_eq!(fixture.model.version(&Addon::CoreDns), Some(list_versions(&Addon::CoreDns)[4]));
}
