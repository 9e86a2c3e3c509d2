//! Scaling at ten times the clusters. Only work is measured, so calls have no latency and waits are
//! skipped.

use std::time::Duration;

use addonkeeper_sandbox::Function;
use anyhow::{Result, ensure};
use serde_json::json;

use super::environment::{Environment, WorkResult, sum_usage};
use crate::{Binaries, table};

const MAX_GROWTH: f64 = 12.0;

/// The tolerance for allocator overhead in a constant-memory target.
const MAX_MEMORY_GROWTH: f64 = 1.25;

/// EKS's default quota of clusters in one account and region.
const CLUSTERS_PER_ACCOUNT: usize = 100;

/// `veteran` already runs the versions that the others move to, which proves them.
async fn create_environment(binaries: &Binaries, count: usize) -> Result<Environment> {
    let accounts: Vec<_> =
        (0..count.div_ceil(CLUSTERS_PER_ACCOUNT)).map(|n| format!("444455556{n:03}")).collect();
    let scenario = format!(
        "stack: {{ MemberAccounts: '{}', KubernetesAccess: provided }}
clusters:
  - {{ name: app, count: {count}, accounts: {accounts:?}, version: '1.33', defaults: managed, kubernetes: {{ access: rbac }} }}
  - {{ name: veteran, version: '1.34', defaults: managed, kubernetes: {{ access: rbac }} }}
policies: [id: default]
timing: {{ clusterUpgrade: 10s, clusterLag: 1s, addon: [3s, 6s] }}",
        accounts.join(",")
    );
    Environment::new(binaries, &scenario, Duration::ZERO).await
}

pub async fn measure_upgrades(binaries: &Binaries, sizes: [usize; 2]) -> Result<()> {
    compare("upgrades", sizes, async |count| {
        let environment = create_environment(binaries, count).await?;
        environment.run_events(json!([{"cluster": "veteran", "trigger": {}}])).await?;
        let work_result =
            environment.run_events(json!([{"cluster": "app*", "upgrade": {"to": "1.34"}}])).await?;
        let outcomes = work_result.report.list_final_outcomes();
        let updated = |addon: &addonkeeper_core::outcome::AddonOutcome| addon.result.is_change();
        let done = outcomes.iter().filter(|outcome| outcome.addons.iter().all(updated)).count();
        ensure!(done == count, "{done} of {count} upgrades updated every add-on");
        work_result.ensure_write_count("UpdateAddon", 3 * count)
    })
    .await
}

pub async fn measure_sweeps(binaries: &Binaries, sizes: [usize; 2]) -> Result<()> {
    compare("clusters in a first sweep", sizes, async |count| {
        let work_result =
            create_environment(binaries, count).await?.run_events(json!([{"sweep": {}}])).await?;
        let previews = work_result.report.list_final_outcomes().len();
        ensure!(previews == count + 1, "{previews} previews of {count} clusters");
        Ok(work_result)
    })
    .await
}

/// Each metric's name, value, formatted value and maximum growth.
fn collect_metrics(work_result: &WorkResult) -> Vec<(String, f64, String, f64)> {
    let cost = work_result.cost();
    let count = |name: &str, n: usize| (name.to_owned(), n as f64, n.to_string(), MAX_GROWTH);
    let cpu = cost.usage.cpu;
    let mut measures = vec![
        ("CPU of the functions".into(), cpu.as_secs_f64(), table::format_duration(cpu), MAX_GROWTH),
        count("Calls", cost.calls),
        count("Invocations", work_result.samples.len()),
    ];
    for function in [Function::Intake, Function::Reconcile, Function::Sweep] {
        let peak =
            sum_usage(work_result.samples.iter().filter(|read| read.function == function)).peak;
        let name = format!("Peak memory of `{function}`");
        measures.extend(
            (peak > 0).then(|| (name, peak as f64, table::format_memory(peak), MAX_MEMORY_GROWTH)),
        );
    }
    measures
}

async fn compare(
    what: &str,
    [small_size, large_size]: [usize; 2],
    work: impl AsyncFn(usize) -> Result<WorkResult>,
) -> Result<()> {
    let small = collect_metrics(&work(small_size).await?);
    let large = collect_metrics(&work(large_size).await?);
    let rows = small.into_iter().zip(large).map(|((name, a, small, most), (_, b, large, _))| {
        let verdict = if b / a <= most { "met" } else { "missed" };
        vec![name, small, large, table::format_number(b / a), format!("at most {most}: {verdict}")]
    });
    let header = ["Measure", &small_size.to_string(), &large_size.to_string(), "Ratio", "Target"];
    table::print(&format!("{small_size} against {large_size} {what}"), &header, rows);
    Ok(())
}
