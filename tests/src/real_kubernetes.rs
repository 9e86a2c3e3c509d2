//! Runs every scenario except the large fleets on a real API server.

use std::{
    path::{Path, PathBuf},
    sync::Mutex,
};

use addonkeeper_core::outcome::Outcome;
use addonkeeper_sandbox::kube::Backend;
use addonkeeper_scenario::{Action, Options, Report, Scenario, World};

use crate::scenarios::{FILES, read};

/// A control plane hosts one cluster, so a scenario runs once per cluster. Larger scenarios are
/// fleets of identical clusters.
const MAX_CLUSTERS: usize = 8;

/// The number of clusters that a scenario creates, including re-creations.
fn count_clusters(scenario: &Scenario) -> usize {
    let described: usize = scenario.clusters.iter().map(|spec| spec.count.unwrap_or(1)).sum();
    let deletions =
        scenario.events.iter().filter(|event| matches!(event.action, Action::Delete {}));
    described + deletions.count()
}

/// Returns the report, and whether any remaining cluster is on the real API server.
async fn run_on_backend(scenario: &Scenario, kubernetes: Backend) -> (Report, bool) {
    let options =
        Options { kubernetes, serial_invocations: true, loopback: true, ..Options::default() };
    let world = World::new(scenario, options).await.expect(&scenario.about);
    let report = world.run_scenario().await.expect(&scenario.about);
    let mut real = false;
    for arn in world.find_cluster_arns("*") {
        real |= world.sandbox.kubernetes(arn).await.is_some_and(|cluster| cluster.is_real());
    }
    (report, real)
}

/// Outcomes and writes, without IDs, hashes and messages: a message may name a pod or a port.
fn normalize_report(report: &Report) -> Vec<String> {
    let outcome = |mut outcome: Outcome| {
        outcome.run.clear();
        outcome.findings.iter_mut().for_each(|finding| finding.message.clear());
        for addon in &mut outcome.addons {
            addon.message.clear();
            addon.update_ids.clear();
            // Each installation has its own hash key.
            for change in &mut addon.configuration {
                change.before.iter_mut().chain(&mut change.after).for_each(String::clear);
            }
        }
        serde_json::to_string(&outcome).unwrap()
    };
    let outcomes = report.outcomes.iter().map(|published| outcome(published.outcome.clone()));
    let writes = report.writes.iter().map(|write| format!("{} {}", write.cluster, write.text));
    outcomes.chain(writes).collect()
}

/// Runs a scenario with each of its clusters on the real API server in turn. Returns the number of
/// real clusters and the failures.
async fn compare(file: &str, scenario: &Scenario, directory: &Path) -> (usize, Vec<String>) {
    let expected = normalize_report(&run_on_backend(scenario, Backend::FakeApiServer).await.0);
    let (mut real_clusters, mut failures) = (0, Vec::new());
    for cluster in 0..count_clusters(scenario) {
        let (report, real) =
            run_on_backend(scenario, Backend::Real { directory: directory.into(), cluster }).await;
        real_clusters += usize::from(real);
        let found = normalize_report(&report);
        let lines = 0..expected.len().max(found.len());
        let mut pairs = lines.map(|line| (expected.get(line), found.get(line)));
        if let Some((expected, found)) = pairs.find(|(expected, found)| expected != found) {
            failures.push(format!(
                "{file}, cluster {cluster}:\nfake     {expected:?}\nreal     {found:?}"
            ));
        } else if !report.problems.is_empty() {
            failures.push(format!("{file}, cluster {cluster}: {:#?}", report.problems));
        }
    }
    // Printed immediately, since a panic in another scenario would lose them.
    failures.iter().for_each(|failure| eprintln!("{failure}"));
    (real_clusters, failures)
}

/// `ADDONKEEPER_SCENARIOS` narrows it to the files whose paths start with one of its comma-separated prefixes.
#[test]
#[ignore = "needs the control planes of tests/real.sh"]
fn scenario_results_match_the_fake_api_server() {
    let prefixes = std::env::var("ADDONKEEPER_SCENARIOS").unwrap_or_default();
    let files = FILES.iter().map(|file| file.to_string());
    let (small, fleets): (Vec<_>, Vec<_>) = files
        .filter(|file| prefixes.split(',').any(|prefix| file.starts_with(prefix)))
        .map(|file| (read(&file), file))
        .filter(|(scenario, _)| !scenario.has_slow_fault())
        .partition(|(scenario, _)| count_clusters(scenario) <= MAX_CLUSTERS);

    let queue = Mutex::new(small.iter());
    let next = || queue.lock().unwrap().next();
    let work = |directory: PathBuf| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let compare = |(scenario, file): &(Scenario, String)| {
            runtime.block_on(compare(file, scenario, &directory))
        };
        std::iter::from_fn(next).map(compare).collect::<Vec<_>>()
    };
    let (real, failures): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let control_planes = Backend::list_control_planes().unwrap().into_iter();
        let workers: Vec<_> =
            control_planes.map(|directory| scope.spawn(|| work(directory))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).unzip()
    });

    let (real, failures) = (real.iter().sum::<usize>(), failures.concat());
    let fleets: Vec<_> = fleets.iter().map(|(_, file)| file).collect();
    println!("{real} real clusters in {} files; fleets left out: {fleets:?}", small.len());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(real > 0, "no cluster was on the real server");
}
