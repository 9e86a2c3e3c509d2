//! Seeded chaos: small fleets under lost, repeated and late events, stale reads, conflicts,
//! throttles, server errors and lost replies, with several workers and with policy edits mid-run.
//!
//! `CHAOS_SEEDS=0..10000` chooses the seeds. A seed determines the scenario and its whole trace, so
//! a failing seed fails the same way every time.

use std::{collections::BTreeSet, ops::Range};

use addonkeeper_scenario::{Options, Scenario, run_scenario};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::fleet::assert_concurrency_limits_hold;

/// Bounded by a scenario's length: three clusters, polled for at most a few hours.
const MAX_MESSAGES: usize = 1500;

#[derive(Default)]
struct ScenarioBuilder {
    clusters: Vec<Value>,
    policies: Vec<Value>,
    events: Vec<Value>,
    expect: serde_json::Map<String, Value>,
    fleet: Vec<Value>,
}

impl ScenarioBuilder {
    /// One cluster, changed once, with the exact writes that must follow.
    fn add_cluster(&mut self, rng: &mut Rng, name: &str) {
        let account = ["111122223333", "444455556666"][rng.usize(..2)];
        let mut cluster = json!({"name": name, "version": "1.33", "account": account});
        let mut change =
            json!({"upgrade": {"to": "1.34", "by": if rng.bool() { "eks" } else { "role" }}});
        let mut policy = json!({"id": format!("${{{name}}}")});
        let (proxy, cni, dns) = (
            "UpdateAddon kube-proxy v1.34.6-eksbuild.18",
            "UpdateAddon vpc-cni v1.21.1-eksbuild.7",
            "UpdateAddon coredns v1.12.4-eksbuild.18",
        );
        let writes = match rng.u8(..5) {
            0 => {
                cluster["defaults"] = json!("managed");
                json!([proxy, cni, dns])
            }
            1 => {
                cluster["kubernetes"] = json!({"cilium": {}, "selfManaged": {"vpc-cni": "absent"}});
                policy["customCni"] = json!("cilium");
                json!(["patch DaemonSet/kube-proxy", "patch Deployment/coredns"])
            }
            2 => {
                policy["addons"] = json!({"coredns": {"selfManaged": "adopt"}, "kube-proxy": "skip", "vpc-cni": "skip"});
                json!(["CreateAddon coredns v1.12.1-eksbuild.2", dns])
            }
            3 => {
                cluster = json!({"name": name, "version": "1.34", "account": account, "exists": false, "kubernetes": {"nodes": 0}});
                change = json!({"create": {}});
                policy["customCni"] = json!("cilium");
                policy["addons"] = json!({"vpc-cni": "remove"});
                json!(["delete DaemonSet/aws-node", "delete ServiceAccount/aws-node"])
            }
            _ => {
                cluster["defaults"] = json!("managed");
                policy["order"] = json!("parallel");
                policy["addons"] = json!({"kube-proxy": "skip", "vpc-cni": {"configuration": {"env": {"WARM_IP_TARGET": "3"}}}});
                json!(["UpdateAddon *", "UpdateAddon *"])
            }
        };
        let at = rng.u32(..120);
        (change["at"], change["cluster"]) = (json!(format!("{at}s")), json!(name));
        self.events.push(change);
        if rng.bool() {
            // A pause in the middle of the run, by a policy edit or by the command.
            let (from, until) =
                (format!("{}s", at + rng.u32(60..200)), format!("{}s", at + rng.u32(200..900)));
            let mut paused = policy.clone();
            paused["mode"] = json!("paused");
            self.events.extend(match rng.bool() {
                true => [
                    json!({"at": from, "putPolicy": paused}),
                    json!({"at": until, "putPolicy": policy}),
                ],
                false => [
                    json!({"at": from, "pause": policy["id"]}),
                    json!({"at": until, "resume": policy["id"]}),
                ],
            });
        }
        self.expect
            .insert(name.into(), json!({"writes": writes, "sometime": [{"status": "succeeded"}]}));
        self.clusters.push(cluster);
        self.policies.push(policy);
    }

    /// Four clusters get a version that crashes, at most two concurrently.
    fn add_bad_release(&mut self) {
        self.clusters.push(json!({"name": "app", "count": 4, "version": "1.33", "kubernetes": {"images": {"crashing": ["kube-proxy:v1.34"]}}}));
        self.policies
            .push(json!({"id": "default", "addons": {"coredns": "skip", "vpc-cni": "skip"}}));
        self.events.push(json!({"upgrade": {"to": "1.34"}}));
        self.fleet.push(
            json!({"write": "patch DaemonSet/kube-proxy", "clusters": {"atLeast": 2, "atMost": 3}}),
        );
        self.fleet.push(json!({"last": {"addons": {"kube-proxy": {"reason": "breaker-open"}}}, "clusters": {"atLeast": 1, "atMost": 2}}));
        self.expect.insert(
            "app-*".into(),
            json!({"objects": {"DaemonSet/kube-proxy": {"status": {"numberReady": 2}}}}),
        );
    }

    fn add_rollout(&mut self) {
        self.clusters
            .push(json!({"name": "app", "count": 3, "version": "1.33", "defaults": "managed"}));
        self.policies.push(json!({"id": "default", "addons": {"coredns": {"version": "latest"}, "kube-proxy": "skip", "vpc-cni": "skip"}}));
        self.policies.push(json!({"id": "${app-3}", "wave": 1}));
        self.events.extend([
            json!({"sweep": {}}),
            json!({"at": "10m", "sweep": {}}),
            json!({"at": "55m", "rollout": {"soak": "2m"}}),
        ]);
        self.expect.insert("app-*".into(), json!({"writes": ["UpdateAddon coredns v1.13*"], "sometime": [{"status": "succeeded"}]}));
    }
}

pub fn build_scenario(seed: u64) -> Value {
    let (rng, mut builder) = (&mut Rng::with_seed(seed), ScenarioBuilder::default());
    match seed % 8 {
        6 => builder.add_bad_release(),
        7 => builder.add_rollout(),
        _ => ["a", "b", "c"][..rng.usize(1..=3)]
            .iter()
            .for_each(|name| builder.add_cluster(rng, name)),
    }
    // Sweeps detect a change whose events were all lost.
    builder.events.extend(["1h", "2h"].map(|at| json!({"at": at, "sweep": {}})));
    let mut faults = Vec::new();
    for (kind, operation, maximum) in [
        ("throttle", "eks:*", 0.2),
        ("throttle", "dynamodb:*", 0.05),
        ("server-error", "*", 0.05),
        ("conflict", "*", 0.2),
        ("stale-read", "*", 0.4),
        ("lost-reply", "*", 0.04),
        ("failed-entries", "events:*", 0.3),
    ] {
        faults.extend((rng.u8(..4) > 0).then(|| json!({"kind": kind, "operation": operation, "probability": rng.f64() * maximum, "lasts": "90m"})));
    }
    let kills: Vec<_> = (0..rng.u8(..4)).map(|_| json!({"call": rng.u64(1..400), "how": if rng.bool() { "kill-before" } else { "kill-after" }})).collect();
    json!({
        "about": format!("chaos seed {seed}"),
        "seed": seed,
        "stack": {"MemberAccounts": "444455556666", "MaxChanging": rng.u8(1..=3), "MaxUnproven": rng.u8(1..=2)},
        "timing": {"clusterUpgrade": "60s", "clusterCreation": "60s", "addon": ["5s", "15s"]},
        "delivery": {"lost": rng.f64() * 0.6, "repeated": rng.f64() * 0.4, "lateBy": format!("{}s", rng.u32(..300))},
        "faults": faults,
        "interruptions": kills,
        "clusters": builder.clusters,
        "policies": builder.policies,
        "events": builder.events,
        "expect": {"clusters": builder.expect, "fleet": builder.fleet},
    })
}

/// [`build_scenario`], with requests that are delayed by less than the shortest timeout
/// (Kubernetes' 4 s), by more than it, and by more than a lease. Timeouts are rare, since frequent
/// ones are an outage, in which other writes are expected.
fn build_slow_scenario(seed: u64) -> Value {
    let (mut rng, mut scenario) = (Rng::with_seed(!seed), build_scenario(seed));
    let faults = scenario["faults"].as_array_mut().unwrap();
    for (delay_seconds, max_probability) in [(1..4, 0.3), (4..60, 0.05), (150..300, 0.02)] {
        let delay = format!("{}s", rng.u32(delay_seconds));
        let probability = rng.f64() * max_probability;
        faults.push(
            json!({"kind": "slow", "delay": delay, "probability": probability, "lasts": "30m"}),
        );
    }
    scenario
}

async fn assert_seeds_pass(seeds: impl Iterator<Item = u64>, build_scenario: fn(u64) -> Value) {
    let (mut failed_seeds, mut maximum) = (Vec::new(), 0);
    for seed in seeds {
        let file = build_scenario(seed).to_string();
        let scenario = Scenario::parse(&file).unwrap();
        let mut report = run_scenario(&scenario, Options::default())
            .await
            .unwrap_or_else(|error| panic!("{file}\n{error}"));
        assert_concurrency_limits_hold(&scenario, &report);
        let intents = report.audit.iter().filter(|record| record["kind"] == "intent");
        let runs: BTreeSet<_> =
            intents.map(|record| (record["subject"].as_str(), record["run"].as_str())).collect();
        if runs.len() > runs.iter().map(|(cluster, _)| cluster).collect::<BTreeSet<_>>().len() {
            report.problems.push(format!("one change started two runs: {runs:?}"));
        }
        if report.messages > MAX_MESSAGES {
            report.problems.push(format!("{} messages were sent", report.messages));
        }
        maximum = maximum.max(report.messages);
        if !report.problems.is_empty() {
            println!("{file}\n{report}");
            failed_seeds.push(seed);
        }
    }
    println!("at most {maximum} messages in a scenario");
    assert!(failed_seeds.is_empty(), "these seeds failed: {failed_seeds:?}");
}

fn get_seed_range() -> Range<u64> {
    let text = std::env::var("CHAOS_SEEDS").unwrap_or("16..316".into());
    let (first, end) = text.split_once("..").expect("CHAOS_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[tokio::test]
async fn no_run_is_lost_or_duplicated_under_a_few_seeds() {
    assert_seeds_pass(0..16, build_scenario).await;
}

// Split into two tests, so that they run on two cores.
#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_even_seeds_lose_and_duplicate_no_run() {
    assert_seeds_pass(get_seed_range().filter(|seed| seed % 2 == 0), build_scenario).await;
}

#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_odd_seeds_lose_and_duplicate_no_run() {
    assert_seeds_pass(get_seed_range().filter(|seed| seed % 2 == 1), build_scenario).await;
}

#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_delayed_requests_lose_and_duplicate_no_run() {
    assert_seeds_pass(get_seed_range(), build_slow_scenario).await;
}
