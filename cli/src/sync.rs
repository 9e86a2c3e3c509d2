//! `sync`: one run from this machine. The CLI replaces the queue, and sleeps between reconciles.

use std::collections::BTreeMap;

use addonkeeper_core::{
    arn::ClusterArn,
    message::{ReconcileReason, RequestKind},
    outcome::{AddonResult, Outcome, Status},
    reason::Reason,
    state::RequestStatus,
};
use addonkeeper_engine::{
    Engine, ReconcileResult, build_run_request, find_active_cluster, get_caller_arn,
    reconcile_cluster,
};
use anyhow::Result;
use jiff::SignedDuration;

use crate::{
    context::{Context, get_default_state_directory},
    exit::{Exit, bad_input},
    parsers::parse_duration,
    policy_args::PolicyArgs,
    render,
};

/// The retry interval while another reconcile holds the lease.
const LEASE_RETRY_INTERVAL: SignedDuration = SignedDuration::from_secs(2);

/// The poll interval while the run waits for an operator.
const SUSPENDED_POLL_INTERVAL: SignedDuration = SignedDuration::from_secs(15);

const LEASE_HELD: &str = "Waiting for the lease, which the stack or another `sync` holds.";

const NOT_STARTED: &str =
    "Waiting for the run to start, after any creation or update of the cluster.";

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name or ARN
    #[arg(long, visible_alias = "eks-cluster-arn")]
    cluster: String,
    #[command(flatten)]
    wait_options: WaitOptions,
    #[command(flatten)]
    policy: PolicyArgs,
}

#[derive(clap::Args)]
pub struct WaitOptions {
    /// Also wait for nodes, a window or a pause to end. Steps are always waited for
    #[arg(long)]
    pub wait: bool,
    /// Give up waiting after this long, with exit code 4
    #[arg(long, visible_alias = "wait-timeout", value_parser = parse_duration, default_value = "2h", value_name = "DURATION")]
    pub timeout: SignedDuration,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    context.wants_json()?;
    let overrides = args.policy.build_overrides(context)?;
    let (engine, cluster) = context.create_cluster_engine(&args.cluster, true).await?;
    if engine.settings().is_some() {
        find_active_cluster(&engine, &cluster).await?;
    } else if let Some(directory) =
        get_default_state_directory(&cluster).filter(|_| context.state_dir.is_none())
    {
        render::print_note(format!("Keeping the record in {} (--state-dir).", directory.display()));
    }
    let outcome = drive_run(
        &engine.with_overrides(overrides),
        &cluster,
        RequestKind::Sync,
        &args.wait_options,
    )
    .await?;
    let exit = render::outcome::print_applied(context, &outcome)?;
    if outcome.addons.iter().all(|addon| addon.reason == Reason::NoPolicy) {
        return Err(bad_input(format!(
            "no policy item covers {cluster}: add one for it, its account or `default`"
        )));
    }
    Ok(exit)
}

/// Reconciles until the run completes, is quiescent, or exceeds `wait_options.timeout`.
pub async fn drive_run(
    engine: &Engine,
    cluster: &ClusterArn,
    request_kind: RequestKind,
    wait_options: &WaitOptions,
) -> Result<Outcome> {
    let (run, mut reconcile_request) =
        build_run_request(engine, cluster, request_kind, &get_caller_arn(engine).await?)?;
    let actor = engine.build_cli_actor(&run);
    let deadline = engine.now() + wait_options.timeout;
    let mut progress = Progress::default();
    let mut outcome = Outcome::new_unstarted(cluster, &run);
    loop {
        let delay = match reconcile_cluster(engine, &actor, &reconcile_request).await? {
            ReconcileResult::LeaseHeld | ReconcileResult::Stale => {
                progress.show_once(cluster.name(), LEASE_HELD);
                LEASE_RETRY_INTERVAL
            }
            ReconcileResult::Done { state, requeue_after } => {
                reconcile_request.cause = ReconcileReason::Requeue(state.requeue_generation);
                if state.deleted {
                    return Err(bad_input(format!("cluster {cluster} was deleted")));
                }
                match state.get_request_status(&run) {
                    RequestStatus::Completed(final_outcome) => {
                        return Ok(final_outcome
                            .cloned()
                            .unwrap_or(Outcome { status: Status::Superseded, ..outcome }));
                    }
                    RequestStatus::Open { outcome: Some(partial_outcome), is_quiescent } => {
                        outcome = partial_outcome.clone();
                        let is_waiting =
                            outcome.addons.iter().any(|addon| addon.result == AddonResult::Waiting);
                        if is_quiescent && !(wait_options.wait && is_waiting) {
                            return Ok(outcome);
                        }
                    }
                    _ => {}
                }
                progress.show(&outcome);
                requeue_after.unwrap_or(SUSPENDED_POLL_INTERVAL)
            }
        };
        let remaining = deadline.duration_since(engine.now());
        if !remaining.is_positive() {
            render::print_note(
                "Timed out. Steps that have started carry on, and running the command again picks them up.",
            );
            return Ok(outcome);
        }
        tokio::time::sleep(delay.min(remaining).unsigned_abs()).await;
    }
}

/// Prints each add-on's state when it changes.
#[derive(Default)]
pub struct Progress(BTreeMap<String, String>);

impl Progress {
    pub fn show(&mut self, outcome: &Outcome) {
        for addon in &outcome.addons {
            let (subject, message) = match addon.reason {
                Reason::Queued => continue,
                // Every run starts so, and it is about no add-on in particular.
                Reason::ClusterNotReady => (outcome.cluster.name(), NOT_STARTED),
                _ => (addon.name.as_str(), addon.message.as_str()),
            };
            self.show_once(subject, message);
        }
    }

    fn show_once(&mut self, subject: &str, message: &str) {
        if self.0.insert(subject.into(), message.into()).as_deref() != Some(message) {
            render::print_note(format!("{subject}: {message}"));
        }
    }
}
