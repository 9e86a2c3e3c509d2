//! `revert`: rolls back the changes of one run.

use addonkeeper_core::{message::RequestKind, snapshot::SNAPSHOT_TTL};
use addonkeeper_engine::{
    get_caller_arn,
    store::{find_run_cluster, load_snapshots},
    trigger_run,
};
use anyhow::Result;

use crate::{
    context::Context,
    exit::{Exit, bad_input},
    render,
    sync::{self, WaitOptions},
    wait::{self, Timeout},
};

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, as `audit` and `status` show it
    #[arg(long, value_name = "ID")]
    run: String,
    #[command(flatten)]
    timeout: Timeout,
}

pub async fn run(
    context: &Context,
    Args { run, timeout: Timeout { timeout } }: Args,
) -> Result<Exit> {
    context.wants_json()?;
    let (engine, run) = (context.create_store_engine().await?, run.trim().to_owned());
    let found = if run.is_empty() { None } else { find_run_cluster(&engine.store, &run).await? };
    let cluster = found.ok_or_else(|| bad_input(format!("there is no run {run:?}")))?;
    if load_snapshots(&engine.store, &cluster, &run, engine.now()).await?.is_empty() {
        let days = SNAPSHOT_TTL.as_hours() / 24;
        return Err(bad_input(format!(
            "run {run} has no update to roll back. Installs, adoptions and removals are not reverted, nor are runs older than \
             {days} days: pin the version that you want in the cluster's own item, and run `addonkeeper trigger`"
        )));
    }
    let request_kind = RequestKind::Revert { run };
    let outcome = if engine.settings().is_some() {
        let run =
            trigger_run(&engine, &cluster, request_kind, &get_caller_arn(&engine).await?).await?;
        wait::follow_run(&engine, &cluster, &run, timeout).await?
    } else {
        let (engine, _) = context.create_cluster_engine(&cluster.to_string(), true).await?;
        let engine = engine.with_overrides(addonkeeper_engine::store::Overrides::defaults());
        sync::drive_run(&engine, &cluster, request_kind, &WaitOptions { wait: false, timeout })
            .await?
    };
    render::outcome::print_applied(context, &outcome)
}
