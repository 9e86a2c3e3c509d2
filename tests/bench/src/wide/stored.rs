//! The commands that read or write only the tables. The fleet is copies of one real upgrade.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    cost_table::{self, CostTable},
    environment::{Environment, LATENCY},
};
use crate::Binaries;

/// `veteran` proves the versions, so that `original` is not delayed as an unproven update.
const SCENARIO: &str = "stack: { KubernetesAccess: provided }
clusters:
  - { name: original, version: '1.33', defaults: managed, kubernetes: { access: rbac } }
  - { name: veteran, version: '1.34', defaults: managed, kubernetes: { access: rbac } }
policies: [id: default]
timing: { clusterUpgrade: 10s, clusterLag: 1s, addon: [3s, 6s] }";

/// DynamoDB's limit for BatchWriteItem.
const BATCH_SIZE: usize = 25;

pub async fn run(binaries: &Binaries, [small_size, large_size]: [usize; 2]) -> Result<()> {
    let ((small, least), (large, most)) =
        (measure(binaries, small_size).await?, measure(binaries, large_size).await?);
    let title = format!(
        "{small_size} / {large_size} clusters and policies, with {least} / {most} audit records"
    );
    cost_table::print(&title, small, large);
    Ok(())
}

/// An item for each cluster, with a version map, a `deny` list and a configuration.
pub fn generate_policies(arns: impl Iterator<Item = impl AsRef<str>>) -> String {
    let item = |(n, arn): (usize, _)| {
        format!(
            "---\nid: {}\nwave: {}\naddons:\n  kube-proxy: skip\n  vpc-cni:\n    \
             version: {{ \"1.33\": v1.20.4-eksbuild.2, \"*\": default }}\n    deny: [v1.21.0]\n    \
             configuration: {{ env: {{ WARM_IP_TARGET: \"{}\" }} }}\n",
            AsRef::<str>::as_ref(&arn),
            n % 5,
            n + 1
        )
    };
    arns.enumerate().map(item).collect()
}

/// Copies the table's items for `original` as `app-1` to `app-<count>`. Returns the table's new
/// item count.
async fn copy_items(
    environment: &Environment,
    table: &str,
    run: &str,
    count: usize,
) -> Result<usize> {
    let sandbox = &environment.world.sandbox;
    let table = sandbox.output(table);
    let scanned = sandbox.call(sandbox.hub(), "dynamodb:Scan", json!({"TableName": table})).await?;
    let items = scanned["Items"].as_array().context("no items")?;
    let originals: Vec<_> =
        items.iter().map(Value::to_string).filter(|item| item.contains("/original")).collect();
    let mut copies = (1..=count).flat_map(|n| {
        originals.iter().map(move |item| {
            let item = item.replace("/original", &format!("/app-{n}"));
            serde_json::from_str(&item.replace(run, &format!("{run}-{n}")))
                .map(|item: Value| json!({"PutRequest": {"Item": item}}))
        })
    });
    loop {
        let batch: Vec<_> = copies.by_ref().take(BATCH_SIZE).collect::<Result<_, _>>()?;
        if batch.is_empty() {
            return Ok(items.len() + count * originals.len());
        }
        let request = json!({"RequestItems": {table: batch}});
        sandbox.call(sandbox.hub(), "dynamodb:BatchWriteItem", request).await?;
    }
}

async fn measure(binaries: &Binaries, count: usize) -> Result<(CostTable, usize)> {
    let (environment, mut cost_table) =
        (Environment::new(binaries, SCENARIO, LATENCY).await?, CostTable::default());
    environment.run_events(json!([{"cluster": "veteran", "trigger": {}}])).await?;
    let upgraded =
        environment.run_events(json!([{"cluster": "original", "upgrade": {"to": "1.34"}}])).await?;
    let run = &upgraded.report.outcomes.last().context("no outcome")?.outcome.run;
    copy_items(&environment, "StateTable", run, count).await?;
    let records = copy_items(&environment, "AuditTable", run, count).await?;
    let original = environment.arn("original")?;
    let arns = (1..=count).map(|n| original.replace("/original", &format!("/app-{n}")));
    environment.write("all.yaml", &generate_policies(arns))?;

    let last = format!("app-{count}");
    let reads = [
        ("status", &last[..]),
        ("status --output json", &last),
        ("status --output csv", &last),
        ("status --cluster original", "original"),
    ];
    cost_table.add_commands(&environment, &reads).await?;
    cost_table.command(&environment, "status --cluster ARN", ("ARN", original), "original").await?;
    let export = cost_table
        .command(&environment, "audit --output json", ("", ""), "\"unreadable\": 0")
        .await?;
    let exported = export.matches("\"formatVersion\"").count();
    ensure!(exported == records, "{exported} of {records} records were exported");
    let searches =
        [("audit", &last[..]), ("audit --output csv", &last), ("audit --cluster app-2", "coredns")];
    cost_table.add_commands(&environment, &searches).await?;
    cost_table.command(&environment, "audit --run RUN", ("RUN", run), "coredns").await?;

    let counted = |what: &str| format!("{count} {what}");
    let others = [
        ("report --out report.html", &format!("{} clusters", count + 2)[..]),
        ("pause --all", "Paused all"),
        ("resume --all", "resumed all"),
        ("policy validate all.yaml", &counted("valid")),
        ("policy apply all.yaml", &counted("created")),
        ("policy diff all.yaml", &counted("unchanged")),
        ("policy export", &last),
        ("policy explain --cluster app-2", "WARM_IP_TARGET"),
        ("policy init --cluster original", "Drafted"),
        ("policy schema", "$schema"),
        ("completions bash", "addonkeeper"),
    ];
    cost_table.add_commands(&environment, &others).await?;
    Ok((cost_table, records))
}
