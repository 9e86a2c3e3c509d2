//! Self-managed add-ons on a small and a large cluster.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    cost_table::{self, CostTable},
    environment::{Environment, LATENCY},
};
use crate::Binaries;

const PODS_PER_NODE: usize = 25;

pub async fn run(binaries: &Binaries, [small_size, large_size]: [usize; 2]) -> Result<()> {
    let ((small, _), (large, lists)) =
        (measure(binaries, small_size).await?, measure(binaries, large_size).await?);
    let [least, most] = [small_size, large_size].map(|nodes| nodes * PODS_PER_NODE);
    let title = format!("A cluster of {small_size} / {large_size} nodes and {least} / {most} pods");
    cost_table::print(&title, small, large);
    println!(
        "Each of the {lists} requests for the large clusters' pods asked for one page of one workload's.\n"
    );
    Ok(())
}

/// Also returns the number of requests that listed pods.
async fn measure(binaries: &Binaries, nodes: usize) -> Result<(CostTable, usize)> {
    let kubernetes_spec =
        format!("access: rbac, nodes: [{{ count: {nodes}, pods: {PODS_PER_NODE} }}]");
    let scenario = format!(
        "stack: {{ KubernetesAccess: provided }}
clusters:
  - {{ name: stock, count: 2, version: '1.33', kubernetes: {{ {kubernetes_spec} }} }}
  - name: cilium
    version: '1.34'
    kubernetes: {{ {kubernetes_spec}, selfManaged: {{ vpc-cni: absent }}, cilium: {{ kubeProxyReplacement: true, directApiServer: true }} }}
  - {{ name: veteran, version: '1.34', kubernetes: {{ access: rbac }} }}
policies:
  - id: default
  - {{ id: '${{cilium}}', customCni: cilium, addons: {{ kube-proxy: remove }} }}
timing: {{ clusterUpgrade: 10s, clusterLag: 1s }}"
    );
    let (environment, mut cost_table) =
        (Environment::new(binaries, &scenario, LATENCY).await?, CostTable::default());
    environment.run_events(json!([{"cluster": "veteran", "trigger": {}}])).await?;
    let plans = [
        ("plan --cluster stock-1 --kubernetes-version 1.34", "kube-proxy  update"),
        ("policy init --cluster stock-1", "Drafted"),
    ];
    cost_table.add_commands(&environment, &plans).await?;
    let removal = environment.run("plan --cluster cilium", "kube-proxy  remove").await?;
    cost_table.add("`plan` of removing kube-proxy", removal.0);

    let upgrade = |name| json!([{"cluster": name, "upgrade": {"to": "1.34"}}]);
    let updated = environment
        .run_events(upgrade("stock-1"))
        .await?
        .ensure_write_count("patch DaemonSet/kube-proxy", 1)?;
    cost_table.add("The functions update the add-ons in place", updated.cost());
    let removed = environment.run_events(json!([{"cluster": "cilium", "trigger": {}}])).await?;
    let removed = removed.ensure_write_count("delete DaemonSet/kube-proxy", 1)?;
    cost_table.add("The functions remove kube-proxy", removed.cost());

    // No function runs after this point, so only the CLI handles the upgrade.
    let sandbox = &environment.world.sandbox;
    let upgrade = serde_json::from_value(json!({"to": "1.34"}))?;
    sandbox.upgrade_cluster(environment.arn("stock-2")?, &upgrade).await?;
    sandbox.advance(jiff::SignedDuration::from_mins(1)).await?;
    let synced =
        sandbox.run_accelerated(environment.run("sync --cluster stock-2", "updated")).await??;
    cost_table.add("`sync` updates them in place (waits)", synced.0);

    let mut lists = 0;
    for call in sandbox.calls().iter().filter(|call| call.operation == "list") {
        let request = call.request();
        if request["kind"] == "Pod" {
            let query = request["query"].as_str().unwrap_or_default();
            let is_narrow = query.contains("labelSelector=") && query.contains("limit=");
            ensure!(is_narrow, "a list of all pods: {request}");
            lists += 1;
        }
    }
    Ok((cost_table, lists))
}
