//! `trigger` and `wait`: requesting a run from the stack, and polling for its outcome.

use std::time::Duration;

use addonkeeper_core::{
    arn::ClusterArn,
    message::RequestKind,
    outcome::{AddonResult, Outcome, Status},
    reason::Reason,
    state::{ClusterState, RequestStatus, Summary},
    version::KubernetesVersion,
};
use addonkeeper_engine::{
    Engine, find_active_cluster, get_caller_arn, request_refresh, resolve_cluster_arn,
    store::load_cluster_state, trigger_run,
};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{
    context::Context,
    exit::{Exit, bad_input},
    parsers::parse_duration,
    render,
    sync::Progress,
};

const POLL_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Timeout {
    /// Give up waiting after this long, with exit code 4
    #[arg(long, value_parser = parse_duration, default_value = "2h", value_name = "DURATION")]
    pub timeout: SignedDuration,
}

#[derive(clap::Args)]
pub struct TriggerArgs {
    /// The cluster's name or ARN
    #[arg(long)]
    cluster: String,
    /// Follow the run for up to `--timeout`, and exit with its result
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name or ARN
    #[arg(long)]
    cluster: String,
    /// The version whose run to wait for [default: the cluster's, once it is active]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<KubernetesVersion>,
    /// Leave out add-ons that wait for nodes, for a pipeline whose next step adds them
    #[arg(long)]
    before_nodes: bool,
    #[command(flatten)]
    timeout: Timeout,
}

pub async fn trigger(context: &Context, args: TriggerArgs) -> Result<Exit> {
    let (json, engine) = (context.wants_json()?, context.create_stack_engine().await?);
    let (cluster, caller) =
        (resolve_cluster_arn(&engine, &args.cluster).await?, get_caller_arn(&engine).await?);
    // A mistyped name is caught here if it can be. Only the stack can read another account's cluster.
    if caller.split(':').nth(4) == Some(cluster.account())
        && let Err(error @ addonkeeper_engine::Error::Input(_)) =
            find_active_cluster(&engine, &cluster).await
    {
        return Err(error.into());
    }
    let run = trigger_run(&engine, &cluster, RequestKind::Sync, &caller).await?;
    if args.wait {
        return render::outcome::print_applied(
            context,
            &follow_run(&engine, &cluster, &run, args.timeout.timeout).await?,
        );
    }
    if json {
        render::print_json(&json!({"cluster": cluster, "run": run}))
    } else {
        render::print(format!("Asked for run {run} on {cluster}."))
    }?;
    Ok(Exit::Done)
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    context.wants_json()?;
    let engine = context.create_stack_engine().await?;
    let cluster = resolve_cluster_arn(&engine, &args.cluster).await?;
    let deadline = engine.now() + args.timeout.timeout;
    let (version, created_at) = match args.kubernetes_version {
        Some(version) => (version, None),
        None if get_caller_arn(&engine).await?.split(':').nth(4) != Some(cluster.account()) => {
            return Err(bad_input(format!(
                "your credentials cannot read the version of {cluster}: pass --kubernetes-version"
            )));
        }
        None => loop {
            if let Some((version, created_at)) = find_active_cluster(&engine, &cluster).await? {
                break (version, Some(created_at));
            }
            if engine.now() >= deadline {
                return render::outcome::print(context, &Outcome::new_unstarted(&cluster, ""));
            }
            tokio::time::sleep(5 * POLL_INTERVAL).await;
        },
    };
    // If the EKS event was lost, this avoids waiting for the next sweep.
    request_refresh(&engine, &cluster).await?;
    let find_version_outcome = |state: &ClusterState| {
        let is_baseline_current =
            state.baseline.as_ref().is_some_and(|baseline| baseline.version == version)
                && created_at.is_none_or(|at| state.updates.created_at == Some(at));
        // The newest outcome may belong to a superseded run.
        let is_relevant = |summary: &&Summary| {
            state.runs.is_empty() || state.find_run(&summary.outcome.run).is_some()
        };
        let is_current = !state.deleted && state.requests.is_empty();
        let summary = state
            .last_run
            .iter()
            .chain(&state.latest)
            .find(|summary| summary.kubernetes == Some(version));
        Ok(summary
            .filter(is_relevant)
            .filter(|_| is_baseline_current && is_current)
            .map(|summary| summary.outcome.clone()))
    };
    let get_status = |outcome: &Outcome| match outcome.status {
        Status::Waiting if args.before_nodes => get_status_before_nodes(outcome),
        status => status,
    };
    let outcome =
        poll_outcome(&engine, &cluster, "", deadline, find_version_outcome, get_status).await?;
    let exit = render::outcome::print_applied(context, &outcome)?;
    Ok(match (exit, get_status(&outcome)) {
        (Exit::Waiting, Status::Succeeded) => Exit::Done,
        (Exit::Waiting, Status::Blocked) => Exit::Blocked,
        _ => exit,
    })
}

fn get_status_before_nodes(outcome: &Outcome) -> Status {
    let mut others = outcome.addons.clone();
    others.retain(|addon| {
        (addon.result, addon.reason) != (AddonResult::Waiting, Reason::WaitingForNodes)
    });
    Status::from_outcomes(&others)
}

pub async fn follow_run(
    engine: &Engine,
    cluster: &ClusterArn,
    run: &str,
    timeout: SignedDuration,
) -> Result<Outcome> {
    let find_run_outcome = |state: &ClusterState| match state.get_request_status(run) {
        RequestStatus::Open { outcome, .. } | RequestStatus::Completed(outcome @ Some(_)) => {
            Ok(outcome.cloned())
        }
        RequestStatus::Completed(None) if state.deleted => {
            Err(bad_input(format!("there is no cluster {cluster}")))
        }
        RequestStatus::Completed(None) => Ok(Some(Outcome {
            status: Status::Superseded,
            addons: Vec::new(),
            ..Outcome::new_unstarted(cluster, run)
        })),
        RequestStatus::Unknown | RequestStatus::Pending => Ok(None),
    };
    poll_outcome(engine, cluster, run, engine.now() + timeout, find_run_outcome, |outcome| {
        outcome.status
    })
    .await
}

/// Reads the cluster's state until `find_outcome` returns an outcome whose status is not waiting.
async fn poll_outcome(
    engine: &Engine,
    cluster: &ClusterArn,
    run: &str,
    deadline: Timestamp,
    find_outcome: impl Fn(&ClusterState) -> Result<Option<Outcome>>,
    get_status: impl Fn(&Outcome) -> Status,
) -> Result<Outcome> {
    let (mut progress, started) = (Progress::default(), engine.now());
    loop {
        let state = load_cluster_state(&engine.store, cluster).await?.value;
        // A denial from before this command may have been fixed since.
        let unreachable = state.latest.as_ref().filter(|_| {
            state.unreachable.is_some() && engine.now() > started + SignedDuration::from_secs(30)
        });
        if let Some(latest) = unreachable {
            return Ok(latest.outcome.clone());
        }
        let outcome = find_outcome(&state)?.unwrap_or_else(|| Outcome::new_unstarted(cluster, run));
        let is_in_progress = state.get_active_run().is_some_and(|open| open.run.id == outcome.run);
        if (get_status(&outcome) != Status::Waiting && !is_in_progress) || engine.now() >= deadline
        {
            return Ok(outcome);
        }
        progress.show(&outcome);
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
