//! The fleet sizes at which AWS limits are reached, from the same counts as the bill.

use addonkeeper_core::fleet::{Fleet, Release};
use anyhow::Result;
use jiff::Timestamp;

use super::ClusterUsage;
use crate::table::{self, format_number};

/// The template's default for `MaximumConcurrency`.
const WORKERS: f64 = 3.0;

/// Three add-ons in series, at the sandbox's mean of 70 s.
const UPGRADE_SECONDS: f64 = 210.0;

const PARTITION_WRITES: f64 = 1000.0;

/// The bytes that one changing cluster adds to the fleet item.
fn measure_slot_bytes() -> Result<f64> {
    let (mut fleet, release) = (Fleet::default(), "vpc-cni@v1.21.1-eksbuild.7".parse::<Release>()?);
    let empty = serde_json::to_string(&fleet)?.len();
    let cluster = "arn:aws:eks:eu-west-1:444455556666:cluster/payments-prod".parse()?;
    fleet.renew_slot(&cluster, [release].into(), Timestamp::constant(1_800_000_000, 123_000_000));
    Ok((serde_json::to_string(&fleet)?.len() - empty) as f64)
}

pub fn print(ClusterUsage { sweep, upgrade, edit, .. }: &ClusterUsage) -> Result<()> {
    // Each limit, its rate per second, and one cluster's consumption.
    let mut hourly = [
        (
            "`MaximumConcurrency`, 3: a stack parameter",
            WORKERS,
            sweep.reconcile_seconds,
            "s in a sweep",
        ),
        ("Lambda: 1,000 concurrent executions", 1000.0, sweep.reconcile_seconds, "s in a sweep"),
        ("STS: 600 requests a second", 600.0, 1.0, "AssumeRole in a sweep, at worst"),
        (
            "DynamoDB: 3,000 read units a second on the fleet's item",
            3000.0,
            sweep.fleet_reads,
            "units in a sweep",
        ),
        (
            "DynamoDB: 1,000 write units a second on the year's key of `by-time`",
            PARTITION_WRITES,
            edit.by_time_writes,
            "units in a policy edit",
        ),
    ]
    .map(|(limit, rate, each, unit)| {
        (limit, format!("{rate} x 3600 s / {} {unit}", format_number(each)), rate * 3600.0 / each)
    });
    hourly.sort_by(|a, b| a.2.total_cmp(&b.2));
    let rows = hourly.map(|(limit, sum, clusters)| {
        vec![limit.into(), sum, format!("{clusters:.0} clusters in an hour")]
    });

    // With n slots in use, the item's size is n slots and it gets n clusters' commits, at twice the
    // cost.
    let (slot, commits) = (measure_slot_bytes()?, upgrade.fleet_commits);
    let max_concurrent =
        (PARTITION_WRITES * UPGRADE_SECONDS * 1024.0 / (2.0 * commits * slot)).sqrt();
    let fleet_item = vec![
        "DynamoDB: 1,000 write units a second on the fleet's item".into(),
        format!(
            "n x {} commits / {UPGRADE_SECONDS} s x 2 x (n x {slot} B / 1024 B) = 1000",
            format_number(commits)
        ),
        format!("{max_concurrent:.0} clusters changing at once"),
    ];
    let header = ["Limit", "Arithmetic", "Met at"];
    table::print("Limits", &header, [fleet_item].into_iter().chain(rows));
    Ok(())
}
