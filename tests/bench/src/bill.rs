//! Estimates the monthly AWS bill from the measured requests of the compiled functions.

mod dynamodb_meter;
mod limits;
mod usage;

use anyhow::{Result, ensure};
use serde_json::json;

use self::usage::{MEMORY_GB, MeteredUsage};
use crate::{
    Binaries, table,
    wide::{Environment, LATENCY},
};

const FLEETS: [f64; 3] = [10.0, 200.0, 5_000.0];

/// The fleet is groups of this many clusters, each in a member account and region of its own.
const GROUP_SIZE: usize = 10;

const HOURS_PER_MONTH: f64 = 730.0;
const UPGRADES_PER_MONTH: f64 = 3.0 / 12.0;
/// Edits of the policy that covers every cluster.
const EDITS_PER_MONTH: f64 = 4.0;
/// The audit table only grows, so the bill is that of the stack's twelfth month.
const MONTHS_STORED: f64 = 12.0;
/// The template's default for `LogRetentionDays`.
const MONTHS_OF_LOGS: f64 = 3.0;

/// Each of the two queues' mappings keeps five long polls of 20 s open.
const IDLE_POLLS: f64 = 2.0 * 5.0 * 180.0 * HOURS_PER_MONTH;
/// DynamoDB caches a table's key for five minutes per caller. This assumes that all three functions
/// use all three tables continuously.
const KEY_REQUESTS: f64 = 3.0 * 3.0 * 12.0 * HOURS_PER_MONTH;

const TEMPLATE: &str = include_str!("../../../infra/template.yaml");
const MILLION: f64 = 1e6;
const GB: f64 = (1 << 30) as f64;

/// One cluster's usage for each kind of event.
struct ClusterUsage {
    sweep: MeteredUsage,
    upgrade: MeteredUsage,
    edit: MeteredUsage,
}

pub async fn run(binaries: &Binaries) -> Result<()> {
    let scenario = format!(
        "stack: {{ MemberAccounts: '444455556666' }}
clusters:
  - {{ name: app, count: {GROUP_SIZE}, account: '444455556666', version: '1.33', defaults: managed }}
  - {{ name: veteran, version: '1.34', defaults: managed }}
policies: [id: default]"
    );
    let environment = Environment::new(binaries, &scenario, LATENCY).await?;
    // `veteran` proves the versions in the first sweep, and is then deleted.
    let hour = json!([{"sweep": {}}, {"cluster": "app-1", "heartbeat": {}}]);
    environment.run_events(hour.clone()).await?;
    environment.run_events(json!([{"cluster": "veteran", "delete": {}}])).await?;
    // A cluster's access entry is created once, so it is excluded from the upgrade's cost.
    environment.run_events(json!([{"cluster": "app-*", "trigger": {}}])).await?;
    let upgrade =
        environment.run_events(json!([{"cluster": "app-*", "upgrade": {"to": "1.34"}}])).await?;
    let upgrade = upgrade.ensure_write_count("UpdateAddon", 3 * GROUP_SIZE)?;
    let edit = json!({"id": "default", "addons": {"coredns": {"deny": ["v1.11"]}}});
    let edit = environment.run_events(json!([{"putPolicy": edit}])).await?;
    let sweep = environment.run_events(hour).await?;
    ensure!(sweep.messages > GROUP_SIZE, "the sweep queued {} messages", sweep.messages);

    let measure_usage = |work_result| {
        MeteredUsage::measure(&environment, work_result)
            .map(|all| all.scale(1.0 / GROUP_SIZE as f64))
    };
    let (sweep, upgrade, edit) =
        (measure_usage(&sweep)?, measure_usage(&upgrade)?, measure_usage(&edit)?);
    let cluster_usage = ClusterUsage { sweep, upgrade, edit };
    print_usage(&cluster_usage);
    print_bill(&cluster_usage);
    limits::print(&cluster_usage)
}

fn print_usage(cluster_usage: &ClusterUsage) {
    let row = |name: &str, get_amount: fn(&MeteredUsage) -> f64| {
        let metrics = [&cluster_usage.sweep, &cluster_usage.upgrade, &cluster_usage.edit]
            .map(|usage| table::format_number(get_amount(usage)));
        [name.to_owned()].into_iter().chain(metrics).collect()
    };
    let rows = [
        row("DynamoDB write units", |usage| usage.writes),
        row("DynamoDB read units", |usage| usage.reads),
        row("SQS requests", |usage| usage.sqs),
        row("Lambda requests", |usage| usage.invocations),
        row("Lambda seconds", |usage| usage.seconds),
        row("EventBridge events", |usage| usage.events),
        row("Bytes logged", |usage| usage.log_bytes),
        row("Audit bytes, with indexes", |usage| usage.audit_bytes + usage.index_bytes),
        row("EKS calls, which are free", |usage| usage.eks),
    ];
    let header = ["For one cluster", "An hourly sweep", "An upgrade", "A policy edit"];
    table::print("Counted requests", &header, rows);
}

/// Each line item's name, price as text, and cost in dollars, at us-east-1 prices.
fn calculate_line_items(
    cluster_usage: &ClusterUsage,
    clusters: f64,
) -> Vec<(&'static str, String, f64)> {
    let month = (cluster_usage.sweep.scale(HOURS_PER_MONTH))
        .add_usage(&cluster_usage.upgrade.scale(UPGRADES_PER_MONTH))
        .add_usage(&cluster_usage.edit.scale(EDITS_PER_MONTH))
        .scale(clusters);
    let tables =
        (month.audit_bytes * MONTHS_STORED + cluster_usage.sweep.state_bytes * clusters) / GB;
    let (indexes, logs) = (month.index_bytes * MONTHS_STORED / GB, month.log_bytes / GB);
    // A metric is billed for the hours in which it is sent: `Sweeps` in all, and `Steps` and
    // `RunsSucceeded` in those with an upgrade.
    let metrics = 1.0 + 2.0 * (clusters * UPGRADES_PER_MONTH / HOURS_PER_MONTH).min(1.0);
    let count_resources =
        |kind: &str| TEMPLATE.matches(&format!("Type: AWS::{kind}\n")).count() as f64;
    let line = |name, price: f64, unit: &str, amount: f64| {
        (name, format!("${price} {unit}"), price * amount)
    };
    vec![
        line("DynamoDB writes", 0.625, "a million units", month.writes / MILLION),
        line("DynamoDB reads", 0.125, "a million units", month.reads / MILLION),
        line("DynamoDB storage", 0.25, "a GB", tables + indexes),
        line("Point-in-time recovery", 0.2, "a GB", tables),
        line("Lambda time", 0.0000166667, "a GB-second", month.seconds * MEMORY_GB),
        line("Lambda requests", 0.2, "a million", month.invocations / MILLION),
        line("SQS messages", 0.4, "a million requests", month.sqs / MILLION),
        line("SQS idle polling", 0.4, "a million requests", IDLE_POLLS / MILLION),
        line("EventBridge", 1.0, "a million events", month.events / MILLION),
        line("Logs taken in", 0.5, "a GB", logs),
        line("Logs stored", 0.03, "a GB", logs * MONTHS_OF_LOGS),
        line("Custom metrics", 0.3, "each", metrics),
        line("Alarms", 0.1, "each", count_resources("CloudWatch::Alarm")),
        line("Dashboard", 3.0, "each", count_resources("CloudWatch::Dashboard")),
        line("KMS key", 1.0, "each", count_resources("KMS::Key")),
        line("KMS requests", 3.0, "a million", KEY_REQUESTS / MILLION),
    ]
}

fn print_bill(cluster_usage: &ClusterUsage) {
    let bills = FLEETS.map(|clusters| calculate_line_items(cluster_usage, clusters));
    let row = |name: &str, price: &str, costs: [f64; 3]| {
        let costs = costs.map(|cost| format!("${cost:.2}"));
        [name.to_owned(), price.to_owned()].into_iter().chain(costs).collect()
    };
    let rows = (bills[0].iter().enumerate()).map(|(index, (name, price, _))| {
        row(name, price, bills.each_ref().map(|bill| bill[index].2))
    });
    let totals = bills.each_ref().map(|bill| bill.iter().map(|(_, _, cost)| cost).sum());
    let fleets = FLEETS.map(|clusters| format!("{clusters} clusters"));
    let header = ["Item", "Price", &fleets[0], &fleets[1], &fleets[2]];
    table::print("The monthly bill", &header, rows.chain([row("**Total**", "", totals)]));
}
