//! One seed gives one trace: the timeline, every call with its request, and all that is stored.

use addonkeeper_scenario::{Options, Report, Scenario, run_scenario};

use crate::chaos;

/// Concurrent workers on managed and self-managed clusters, with every kind of fault, kills, a
/// hanging endpoint, and operator commands, which generate identifiers.
const FAULTY_FLEET: &str = "
timing: { clusterUpgrade: 1m, addon: [12s, 15s] }
stack: { MemberAccounts: '444455556666' }
delivery: { repeated: 0.2 }
clusters:
  - { name: self-managed, count: 6, version: '1.33', accounts: ['111122223333', '444455556666'] }
  - { name: managed, count: 2, version: '1.33', defaults: managed }
  - { name: hanging, version: '1.33', kubernetes: { endpoint: hangs } }
policies:
  - id: default
    addons: { coredns: { configuration: { replicaCount: 3 } }, vpc-cni: skip }
    order: parallel
faults:
  - { kind: throttle, probability: 0.03 }
  - { kind: server-error, probability: 0.03 }
  - { kind: conflict, probability: 0.05 }
  - { kind: stale-read, probability: 0.1 }
  - { kind: lost-reply, probability: 0.02 }
  - { kind: failed-entries, probability: 0.05 }
  - { kind: slow, delay: 3s, probability: 0.05 }
  - { kind: slow, delay: 20s, probability: 0.01 }
interruptions: [{ call: 150, how: kill-before }, { call: 400, how: kill-after }]
events:
  - upgrade: { to: '1.34' }
  - { at: 3m, cluster: managed-1, trigger: {} }
  - { at: 4m, pause: all }
  - { at: 5m, resume: all }
runFor: 10m
";

async fn run_with_defaults(scenario: &Scenario) -> Report {
    run_scenario(scenario, Options::default()).await.unwrap()
}

/// One line for each call, which locates a divergence, and then the whole report.
fn format_trace(report: &Report) -> Vec<String> {
    let calls = report.calls.iter().map(|call| format!("{call:?}"));
    calls.chain([format!("{report:?}")]).collect()
}

fn assert_identical_traces(expected: &Report, actual: &Report, name: &str) {
    for (index, (expected, actual)) in
        format_trace(expected).iter().zip(format_trace(actual)).enumerate()
    {
        assert_eq!(*expected, actual, "{name}: the traces differ at line {index}");
    }
}

#[tokio::test]
async fn the_same_seed_gives_an_identical_trace_with_faults_kills_and_concurrent_workers() {
    let scenario = Scenario::parse(FAULTY_FLEET).unwrap();
    let expected = run_with_defaults(&scenario).await;
    let kill_count = expected.failures.iter().filter(|failure| failure.ends_with("killed")).count();
    assert_eq!(kill_count, 2, "{expected}");
    assert!(expected.writes.iter().any(|write| write.text.starts_with("patch")), "{expected}");
    assert!(expected.count_call_errors().len() >= 5, "{expected}");

    // Another simulation on the same runtime must have no effect on the trace.
    let other_scenario = Scenario { seed: 1, ..scenario.clone() };
    let (actual, other) =
        tokio::join!(run_with_defaults(&scenario), run_with_defaults(&other_scenario));
    assert_identical_traces(&expected, &actual, "seed 0");
    assert!(format_trace(&expected) != format_trace(&other), "seeds 0 and 1 gave the same trace");
}

#[tokio::test]
async fn chaos_seeds_give_identical_traces_when_repeated() {
    // A fleet, a bad release and a rollout.
    for seed in 5..8 {
        let scenario = Scenario::parse(&chaos::build_scenario(seed).to_string()).unwrap();
        let (expected, actual) =
            (run_with_defaults(&scenario).await, run_with_defaults(&scenario).await);
        assert_identical_traces(&expected, &actual, &scenario.about);
    }
}
