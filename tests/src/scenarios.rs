//! Runs the files in `scenarios/` and the built-in demos through the real handlers.

use std::path::Path;

use addonkeeper_sandbox::kube::Backend;
use addonkeeper_scenario::{Options, Report, Scenario, run_scenario};

/// Reads a file of `scenarios/`.
pub fn read(file: &str) -> Scenario {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios").join(file);
    Scenario::read(&path).unwrap_or_else(|error| panic!("{file}: {error}"))
}

/// Runs a scenario, and panics with its problems and timeline if it has any.
pub async fn assert_scenario_passes(scenario: &Scenario, options: Options) -> Report {
    let report = run_scenario(scenario, options).await.unwrap_or_else(|error| panic!("{error}"));
    assert!(report.problems.is_empty(), "{}\n{report}", scenario.about);
    report
}

/// With `ADDONKEEPER_REAL_KUBERNETES` set, the first cluster is on the real API server, unless the
/// scenario needs virtual timers.
async fn assert_file_passes(file: &str) {
    let scenario = read(file);
    let kubernetes = match std::env::var_os("ADDONKEEPER_REAL_KUBERNETES") {
        Some(_) if !scenario.has_slow_fault() => Backend::real(0).unwrap(),
        _ => Backend::FakeApiServer,
    };
    let expect = &scenario.expect;
    assert!(
        !expect.clusters.is_empty() || !expect.fleet.is_empty(),
        "{file} expects nothing of any cluster"
    );
    assert_scenario_passes(&scenario, Options { kubernetes, ..Options::default() }).await;
}

include!(concat!(env!("OUT_DIR"), "/scenarios.rs"));

#[tokio::test]
async fn the_default_demo_meets_its_expectations() {
    assert_scenario_passes(&Scenario::demo("fleet").unwrap().unwrap(), Options::default()).await;
}
