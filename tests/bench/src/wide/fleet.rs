//! The functions, and the commands that reach clusters or wait for the stack.

use addonkeeper_sandbox::Function;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    cost_table::{self, CostTable},
    environment::{Cost, Environment, LATENCY, WorkResult, sum_usage},
    stored::generate_policies,
};
use crate::Binaries;

pub async fn run(binaries: &Binaries, [small_size, large_size]: [usize; 2]) -> Result<()> {
    let (small, large) =
        (measure(binaries, small_size).await?, measure(binaries, large_size).await?);
    cost_table::print(&format!("A fleet of {small_size} / {large_size} clusters"), small, large);
    Ok(())
}

/// One function's share, with the sum of its invocations as the wall time.
fn get_function_cost(work_result: &WorkResult, function: Function) -> Cost {
    let samples = || work_result.samples.iter().filter(|sample| sample.function == function);
    Cost {
        wall: samples().map(|sample| sample.duration).sum(),
        usage: sum_usage(samples()),
        calls: work_result.calls().filter(|call| call.function == Some(function)).count(),
    }
}

async fn measure(binaries: &Binaries, count: usize) -> Result<CostTable> {
    let scenario = format!(
        "clusters: [{{ name: app, count: {count}, version: '1.33', defaults: managed }}]
policies: [id: default]
timing: {{ addon: [3s, 6s] }}"
    );
    let (environment, mut cost_table) =
        (Environment::new(binaries, &scenario, LATENCY).await?, CostTable::default());
    measure_functions(&environment, &mut cost_table, count).await?;
    measure_commands(&environment, &mut cost_table, count).await?;
    Ok(cost_table)
}

async fn measure_functions(
    environment: &Environment,
    cost_table: &mut CostTable,
    count: usize,
) -> Result<()> {
    let sweep = json!([{"sweep": {}}]);
    cost_table.add("The first sweep", environment.run_events(sweep.clone()).await?.cost());
    // A run creates an access entry, and a sweep does not.
    environment
        .run_events(json!([{"trigger": {}}]))
        .await?
        .ensure_write_count("CreateAccessEntry", count)?;
    let later = environment.run_events(sweep).await?;
    cost_table.add("A later sweep", later.cost());
    cost_table.add("`sweep` alone, in that", get_function_cost(&later, Function::Sweep));

    let hub = environment.world.sandbox.hub();
    let event = |arn| {
        json!({"event": {
            "version": "0", "id": arn, "source": "aws.eks", "detail-type": "EKS Addon Health Degraded",
            "account": hub.account, "region": hub.region, "time": environment.world.sandbox.clock().now(),
            "resources": [arn], "detail": {},
        }})
    };
    let events = environment
        .run_events(environment.world.find_cluster_arns("*").map(event).collect())
        .await?;
    ensure!(events.messages == count, "{count} events queued {} reconciles", events.messages);
    cost_table.add(
        "`intake` alone, of an event for each cluster",
        get_function_cost(&events, Function::Intake),
    );

    let edit = json!({"id": "default", "addons": {"coredns": {"version": "latest"}}});
    let edited = environment.run_events(json!([{"putPolicy": edit}])).await?;
    let previews = edited.calls().filter(|call| call.operation == "PutEvents").count();
    ensure!(previews == count, "an edit for {count} clusters made {previews} previews");
    cost_table.add("An edit of `default`, up to the last preview", edited.cost());

    environment
        .write("fleet.yaml", &generate_policies(environment.world.find_cluster_arns("*")))?;
    environment.run("policy apply fleet.yaml", &format!("{count} created")).await?;
    let edited = environment.run_events(json!([])).await?;
    cost_table.add("An edit of each cluster's item, up to the last preview", edited.cost());
    cost_table.add("`intake` alone, in that", get_function_cost(&edited, Function::Intake));
    Ok(())
}

async fn measure_commands(
    environment: &Environment,
    cost_table: &mut CostTable,
    count: usize,
) -> Result<()> {
    let (changing, last) = (format!("{count} of {count} clusters"), format!("app-{count}"));
    let reads = [
        ("plan --cluster app-1", "coredns"),
        ("plan --all", &changing),
        ("plan --all --kubernetes-version 1.34", &changing),
        ("plan --all --policy fleet.yaml", &changing),
        ("doctor --access-entries", &last),
    ];
    cost_table.add_commands(environment, &reads).await?;
    // With a stack, `init` would skip these clusters, which have items.
    cost_table.add_commands(environment, &[("policy init --all --state-dir none", &last)]).await?;
    cost_table.add_waiting_command(environment, "doctor", "0 failed").await?;

    let synced = cost_table
        .add_waiting_command(environment, "sync --cluster app-1 --output json", "updated")
        .await?;
    environment.run_events(json!([])).await?;
    let synced: Value = serde_json::from_str(&synced)?;
    let revert = format!("revert --run {}", synced["run"].as_str().context("no run")?);
    cost_table.add(
        "`revert --run RUN` (waits)",
        environment.run_with_stack_running(&revert, "coredns").await?.0,
    );
    cost_table.add_commands(environment, &[("trigger --cluster app-2", "Asked for run")]).await?;
    environment.run_events(json!([])).await?;
    cost_table.add_waiting_command(environment, "wait --cluster app-2", "updated").await?;
    environment.run_events(json!([])).await?;

    cost_table
        .add_commands(environment, &[("doctor --access-entries --revoke", "revoked")])
        .await?;
    cost_table.add_waiting_command(environment, "rollout start --yes", "Started rollout").await?;
    cost_table
        .add_commands(environment, &[("rollout status", "PENDING"), ("rollout stop", "stopped")])
        .await
}
