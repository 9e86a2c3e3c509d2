//! Large fleets, and the limits on concurrently changing clusters.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_core::{fleet::ConcurrencyLimits, outcome::AddonResult};
use addonkeeper_sandbox::Call;
use addonkeeper_scenario::{Options, Report, Scenario};

use crate::scenarios::assert_scenario_passes;

/// The peak number of clusters with an open step: in total, and on one unproven version.
fn measure_peak_concurrency(report: &Report) -> ConcurrencyLimits {
    let mut records: Vec<_> = report
        .audit
        .iter()
        .filter(|record| record["kind"] == "intent" || record["kind"] == "step")
        .collect();
    // The clock is frozen during reconciles, so at equal timestamps order step ends before intents.
    records.sort_by_key(|record| {
        (
            record["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap(),
            record["kind"] == "intent",
        )
    });
    let (mut open, mut proven, mut peak) =
        (BTreeMap::new(), BTreeSet::new(), ConcurrencyLimits { changing: 0, unproven: 0 });
    for record in records {
        let text = |field: &str| record[field].as_str().unwrap_or_default();
        let (step, release) = ((text("subject"), text("addon")), (text("addon"), text("to")));
        if record["kind"] == "step" {
            open.remove(&step);
            proven.extend(
                (record["result"] == "updated" || record["result"] == "installed")
                    .then_some(release),
            );
        } else if !text("to").is_empty() && !text("message").starts_with("revert") {
            open.insert(step, release);
            peak.changing = peak
                .changing
                .max(open.keys().map(|(cluster, _)| cluster).collect::<BTreeSet<_>>().len());
            if !proven.contains(&release) {
                peak.unproven = peak
                    .unproven
                    .max(open.values().filter(|open_release| **open_release == release).count());
            }
        }
    }
    peak
}

pub fn assert_concurrency_limits_hold(scenario: &Scenario, report: &Report) {
    let get_limit = |name: &str, default| {
        scenario
            .stack
            .get(name)
            .and_then(|value| value.as_u64())
            .map_or(default, |limit| limit as usize)
    };
    let (peak, default) = (measure_peak_concurrency(report), ConcurrencyLimits::default());
    let is_within_limits = peak.changing <= get_limit("MaxChanging", default.changing)
        && peak.unproven <= get_limit("MaxUnproven", default.unproven);
    assert!(is_within_limits, "{}: {peak:?} with {:?}\n{report}", scenario.about, scenario.stack);
}

#[tokio::test]
async fn concurrency_limits_are_reached_and_never_exceeded_with_many_workers() {
    let scenario = Scenario::parse(
        "about: Twelve clusters share five slots.
stack: { MaxChanging: 5, MaxUnproven: 2, MaximumConcurrency: 10 }
clusters: [{ name: app, count: 12, version: '1.33', defaults: managed, kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, addon: [10s, 15s] }
events: [upgrade: { to: '1.34' }]
expect: { fleet: [{ last: { status: succeeded }, clusters: { atLeast: 12 } }] }",
    );
    let report = assert_scenario_passes(&scenario.unwrap(), Options::default()).await;
    assert_eq!(measure_peak_concurrency(&report), ConcurrencyLimits { changing: 5, unproven: 2 });
}

#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_a_bad_release_reaches_few_clusters_and_each_is_reverted() {
    let scenario = Scenario::demo("bad-release").unwrap().unwrap();
    let report = assert_scenario_passes(&scenario, Options::default()).await;
    assert_concurrency_limits_hold(&scenario, &report);
    let received = report
        .writes
        .iter()
        .filter(|write| write.text.starts_with("UpdateAddon vpc-cni v1.21"))
        .count();
    let results: Vec<_> = report
        .list_final_outcomes()
        .iter()
        .flat_map(|outcome| &outcome.addons)
        .map(|addon| addon.result)
        .collect();
    let count = |result| results.iter().filter(|found| **found == result).count();
    println!("{received} clusters received it");
    assert_eq!(
        (count(AddonResult::Reverted), count(AddonResult::Waiting)),
        (received, 200 - received)
    );
}

#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_a_good_release_reaches_the_whole_fleet() {
    let scenario = Scenario::demo("good-release").unwrap().unwrap();
    let report = assert_scenario_passes(&scenario, Options::default()).await;
    assert_concurrency_limits_hold(&scenario, &report);
    let (first, last) = (report.writes.first().unwrap().time, report.outcomes.last().unwrap().time);
    println!("{:#} from the first write to the last outcome", last.duration_since(first));
}

#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_a_thousand_clusters_in_twenty_accounts_converge_under_throttling() {
    let accounts: Vec<_> = (0..20).map(|n| format!("4444555566{n:02}")).collect();
    let scenario = Scenario::parse(&format!(
        "about: A thousand clusters upgrade at once.
stack: {{ MemberAccounts: '{}' }}
clusters: [{{ name: app, count: 1000, accounts: {accounts:?}, version: '1.33', defaults: managed }}]
policies: [id: default]
timing: {{ clusterUpgrade: 60s, addon: [3s, 6s] }}
eksRate: 20
events: [upgrade: {{ to: '1.34' }}]
expect:
  alerts: []
  clusters:
    app-*:
      outcomes: [status: succeeded]
      writes: [UpdateAddon kube-proxy *, UpdateAddon vpc-cni *, UpdateAddon coredns *]",
        accounts.join(",")
    ))
    .unwrap();
    let report = assert_scenario_passes(&scenario, Options::default()).await;
    assert_concurrency_limits_hold(&scenario, &report);
    let throttled = report
        .calls
        .iter()
        .filter(|call| call.error.as_deref() == Some("TooManyRequestsException"))
        .count();
    println!(
        "{:#} of sandbox time, {} calls, {throttled} throttled, {} messages",
        report.end.duration_since(report.start),
        report.calls.len(),
        report.messages
    );
    assert!(throttled > 1000);
}

#[tokio::test]
async fn rollout_scans_a_long_wave_infrequently_and_finishes() {
    let scenario = Scenario::parse(
        "about: Twelve clusters take a rollout one at a time, over twelve minutes.
stack: { MaxChanging: 1, KubernetesAccess: none }
clusters: [{ name: app, count: 12, version: '1.33', defaults: managed }]
policies: [{ id: default, addons: { coredns: { version: latest } } }]
timing: { addon: [1m, 1m] }
events: [sweep: {}, { at: 10m, rollout: { soak: 1h } }]
expect:
  alerts: [[started rollout], [finished]]
  clusters: { app-*: { writes: [UpdateAddon coredns *] } }",
    );
    let report = assert_scenario_passes(&scenario.unwrap(), Options::default()).await;
    let is_wave_scan =
        |call: &&Call| call.operation == "Query" && call.request().to_string().contains("rollout/");
    // A scan every 30 s would make 25.
    let scan_count = report.calls.iter().filter(is_wave_scan).count();
    assert!((5..18).contains(&scan_count), "{scan_count} scans");
}
