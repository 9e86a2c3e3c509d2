use addonkeeper_sandbox::Function;
use jiff::SignedDuration;
use serde_json::json;

use crate::{Options, Report, Scenario, World, run_scenario};

const UPGRADE: &str = "
timing: { clusterUpgrade: 1m, addon: [12s, 15s] }
clusters: [{ name: prod, version: 1.33, defaults: managed }]
policies: [id: default]
events: [upgrade: { to: 1.34 }]
";

async fn run_upgrade(more: &str, options: Options) -> Report {
    run_scenario(&Scenario::parse(&format!("{UPGRADE}{more}")).unwrap(), options).await.unwrap()
}

#[tokio::test]
async fn invalid_scenario_error_names_the_cause() {
    for (yaml, cause) in [
        ("clustres: []", "clustres"),
        ("clusters: [{ name: a, version: 1.33, nodes: 2 }]", "nodes"),
        ("clusters: [{ name: a }]", "version"),
        ("clusters: [{ name: a, version: 1.20 }]", "no default for Kubernetes 1.20"),
        ("clusters: [{ name: a, version: 1.33, count: 100001 }]", "count"),
        ("events: [upgrad: {}]", "upgrad"),
        ("events: [upgrade: { to: 1.34, end: fails }]", "`end`"),
        ("events: [{ sweep: {}, redrive: {} }]", "second action"),
        ("events: [{ at: 1h }]", "needs an action"),
        ("events: [{ at: -1h, sweep: {} }]", "not from 0s"),
        ("events: [{ cluster: b, trigger: {} }]", "no cluster is named b"),
        ("timing: { clusterLag: 99999999h }", "not from 0s"),
        ("faults: [kind: slow]", "must have `delay`"),
        ("events: [fault: { kind: throttle, delay: 1s }]", "must have `delay`"),
        ("stack: { ReadOnyl: true }", "ReadOnyl"),
        ("stack: { KubernetesAccess: all }", "grant, provided, none"),
        ("expect: { clusters: { a: { last: { status: fine } } } }", "fine"),
        (
            "{ clusters: [{ name: a, version: 1.33 }], events: [upgrade: { to: 1.35 }] }",
            "1.33 to 1.35",
        ),
    ] {
        let result =
            async { run_scenario(&Scenario::parse(yaml)?, Options::default()).await }.await;
        let error = result.err().unwrap_or_else(|| panic!("accepted: {yaml}")).to_string();
        assert!(error.contains(cause), "{yaml}: {error}");
    }
}

#[tokio::test]
async fn every_unmet_expectation_is_a_problem() {
    let wrong = "
expect:
  alerts: [[trouble]]
  events: [detail-type: Fleet Notice]
  calls: { 'eks:UpdateAddon': { atMost: 2 } }
  callErrors: { 'eks:* Nonsense': { atLeast: 1 } }
  failures: ['* killed']
  secrets: [coredns]
  deadLetters: 1
  fleet: [{ write: '*coredns*', clusters: { atLeast: 2 } }]
  clusters:
    prod:
      outcomes: [{ status: failed, findings: [], addons: { coredns: { says: [nonsense] } } }]
      sometime: [status: blocked]
      last: { addons: { coredns: { to: v9 } } }
      writes: []
      access: []
      noWriteAfter: 1m
      addons: { coredns: null }
      objects: { Deployment/coredns: { spec: { replicas: 9 } } }
      audit: [nonsense]
";
    let problems = run_upgrade(wrong, Options::default()).await.problems.join("\n");
    for substring in [
        "the alerts are",
        "Fleet Notice",
        "3, expected at most 2",
        "eks:* Nonsense",
        "the failures are",
        "the secret",
        "1 dead letters",
        "1, expected at least 2",
        "expected failed",
        "findings is",
        "does not say",
        "expected blocked",
        "expected v9",
        "the writes are",
        "the access writes are",
        "outside the expected time",
        "the add-on coredns",
        "Deployment/coredns",
        "no audit record",
    ] {
        assert!(problems.contains(substring), "`{substring}` is not in:\n{problems}");
    }
}

#[tokio::test]
async fn unrecorded_write_and_cluster_modification_violate_invariants() {
    let world = World::new(&Scenario::parse(UPGRADE).unwrap(), Options::default()).await.unwrap();
    let mut report = world.run_scenario().await.unwrap();
    assert_eq!(report.problems, [""; 0]);
    let hub = world.sandbox.hub();
    for (action, input) in [
        ("eks:DeleteAddon", json!({ "name": "prod", "addonName": "coredns" })),
        ("eks:UpdateClusterVersion", json!({ "name": "prod", "version": "1.35" })),
    ] {
        world.sandbox.call(hub, action, input).await.unwrap();
        let mut call = world.sandbox.calls().pop().unwrap();
        call.function = Some(Function::Reconcile);
        report.calls.push(call);
    }
    let problems = crate::invariants::check_invariants(&world, &report).unwrap().join("\n");
    assert!(problems.contains("`DeleteAddon coredns` has no intent"), "{problems}");
    assert!(problems.contains("UpdateClusterVersion would modify"), "{problems}");
}

#[tokio::test]
async fn loopback_and_in_process_transports_give_the_same_writes_at_the_same_times() {
    let writes = async |loopback| {
        let options = Options { serial_invocations: true, loopback, ..Options::default() };
        let report = run_upgrade("seed: 7", options).await;
        report.writes.into_iter().map(|write| (write.time, write.text)).collect::<Vec<_>>()
    };
    assert_eq!(writes(true).await, writes(false).await);
}

#[tokio::test]
async fn a_slow_request_takes_effect_after_its_delay_although_the_client_timed_out() {
    let get_first_update_time = async |faults: &str, serial_invocations| {
        let report =
            run_upgrade(faults, Options { serial_invocations, ..Options::default() }).await;
        report.writes.iter().find(|write| !write.is_access).unwrap().time
    };
    let fault = "faults: [{ kind: slow, delay: 30s, operation: 'eks:UpdateAddon', times: 1 }]";
    for serial_invocations in [false, true] {
        let undelayed = get_first_update_time("", serial_invocations).await;
        let delayed = get_first_update_time(fault, serial_invocations).await;
        assert_eq!(delayed.duration_since(undelayed), SignedDuration::from_secs(30));
    }
}

#[tokio::test]
async fn a_hanging_endpoint_costs_the_request_timeout_in_virtual_time() {
    let get_first_outcome_time = async |endpoint: &str| {
        let yaml = format!(
            "clusters: [{{ name: prod, version: 1.33, endpoint: {{ public: false, private: true }},
                           kubernetes: {{ endpoint: {endpoint} }} }}]
policies: [id: default]
events: [trigger: {{}}]"
        );
        let report =
            run_scenario(&Scenario::parse(&yaml).unwrap(), Options::default()).await.unwrap();
        report.outcomes[0].time
    };
    let refused = get_first_outcome_time("refuses").await;
    let timed_out = get_first_outcome_time("hangs").await;
    assert_eq!(timed_out.duration_since(refused), SignedDuration::from_secs(4));
}

#[tokio::test]
async fn an_invocation_that_is_running_at_the_end_finishes_and_no_other_starts() {
    let yaml = "
clusters: [{ name: prod, version: 1.33, defaults: managed }]
faults: [{ kind: slow, delay: 5s }]
events: [trigger: {}, { at: 10s, trigger: {} }]
runFor: 1s";
    let report = run_scenario(&Scenario::parse(yaml).unwrap(), Options::default()).await.unwrap();
    assert_eq!(report.invocations, [(Function::Reconcile, 1)].into());
    assert!(report.end.duration_since(report.start) > SignedDuration::from_secs(10), "{report}");
    assert_eq!(report.failures, [""; 0]);
}

#[tokio::test]
async fn kill_drops_the_handler_and_the_message_is_redelivered() {
    let report =
        run_upgrade("interruptions: [{ call: 20, how: kill-after }]", Options::default()).await;
    assert_eq!(report.failures.iter().filter(|failure| failure.ends_with("killed")).count(), 1);
    assert!(report.problems.is_empty(), "{report}");
    assert_eq!(report.writes.iter().filter(|write| !write.is_access).count(), 3);
}

#[tokio::test]
async fn database_file_persists_audit_records_and_is_not_reused() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("store.db");
    let options = Options { database: Some(file.clone()), ..Options::default() };
    let report = run_upgrade("", options.clone()).await;
    let error = World::new(&Scenario::default(), options).await.err().unwrap().to_string();
    assert!(error.contains("store.db already holds"), "{error}");
    let scan = addonkeeper_embedded::client(Some(&file)).unwrap().scan();
    let kept = scan.table_name("addonkeeper-AuditTable").send().await.unwrap().count;
    assert!(kept > 0 && kept as usize == report.audit.len());
}
