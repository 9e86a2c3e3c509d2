//! `self-test`: runs the same probes against a disposable cluster and the sandbox, and compares the
//! results.
//!
//! No other command changes the cluster itself, so this code is not in the engine.

mod addons;
mod co_owned_fields;
mod events;
mod iam;
mod probe;
mod report;
mod upgrade;

use std::io::{IsTerminal, Write};

use addonkeeper_core::{addon::Addon, arn::ClusterArn};
use addonkeeper_sandbox::{ClusterSpec, Options, Sandbox};
use anyhow::{Result, anyhow, bail};
use futures::FutureExt;
use jiff::SignedDuration;

use self::{
    events::Listener,
    probe::{Findings, Probe, TAG},
};
use crate::{
    context::Context,
    exit::{Exit, bad_input},
    parsers::parse_duration,
    render,
};

#[derive(clap::Args)]
pub struct Args {
    /// A disposable cluster, whose tag addonkeeper:disposable equals its name
    #[arg(long, value_name = "NAME|ARN")]
    cluster: String,
    /// The cluster's name again, to skip the confirmation prompt
    #[arg(long, value_name = "NAME")]
    confirm: Option<String>,
    /// A role to assume with only the stack's permissions, for the IAM checks
    #[arg(long, value_name = "ARN")]
    role: Option<String>,
    /// Also upgrade the control plane and one node group by a minor version, irreversibly
    #[arg(long)]
    upgrade_control_plane: bool,
    /// How long to wait for each operation
    #[arg(long, value_parser = parse_duration, default_value = "1h", value_name = "DURATION")]
    timeout: SignedDuration,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let json = context.wants_json()?;
    let config = context.load_aws_config(Some(&args.cluster)).await?;
    let mut probe = Probe::new(&config, &args.cluster, args.timeout, None).await?;
    if probe.read_cluster().await?.get_version().is_none() {
        return Err(bad_input(format!("{} is not active: try again when it is", probe.arn)));
    }
    probe.role =
        args.role.as_deref().map(|role| iam::validate_role(&probe.arn, role)).transpose()?;
    probe.upgrades_control_plane = args.upgrade_control_plane;
    print_planned_changes(&probe);
    confirm(&probe.arn, args.confirm)?;

    let expected = Box::pin(run_in_sandbox()).await?;
    let leftovers = Box::pin(run_probes(&probe, listen_for_interruption()?)).await;
    let exit = report::print(json, &probe.arn, &probe.findings.borrow(), &expected, &leftovers);
    // Also when the report could not be printed.
    leftovers.iter().for_each(|leftover| render::print_error(leftover));
    exit.map(|exit| if leftovers.is_empty() { exit } else { Exit::Failed })
}

fn print_planned_changes(probe: &Probe) {
    render::print_note(format!("{} has the tag {TAG}. The self-test will:", probe.arn));
    let role = probe.role.as_ref();
    let steps = [
        Some("create an EventBridge rule and an SQS queue, and remove them".into()),
        Some("turn kube-proxy, vpc-cni and coredns into managed add-ons, overwriting edits".into()),
        Some("update kube-proxy several times, and try to move vpc-cni by two minors".into()),
        Some("move vpc-cni across v1.23 and back, which can make aws-node unready".into()),
        role.map(|role| format!("assume {role}, create an access entry for it, and remove that")),
        role.map(|_| "pass that role to kube-proxy, release kube-proxy and adopt it again".into()),
        probe
            .upgrades_control_plane
            .then(|| "UPGRADE the control plane and one node group, irreversibly".into()),
    ];
    steps.iter().flatten().for_each(|step: &String| render::print_note(format!("  - {step}")));
}

fn confirm(cluster: &ClusterArn, confirmation: Option<String>) -> Result<()> {
    let name = cluster.name();
    let answer = match confirmation {
        Some(answer) => answer,
        None if std::io::stdin().is_terminal() => {
            write!(render::stderr(), "Type the cluster's name to start: ")?;
            std::io::stdin().lines().next().transpose()?.unwrap_or_default()
        }
        None => return Err(bad_input("nothing was done: pass --confirm with the cluster's name")),
    };
    match answer.trim() == name {
        true => Ok(()),
        false => Err(bad_input(format!("nothing was done: {answer:?} is not the cluster's name"))),
    }
}

/// Resolves on SIGINT, SIGTERM or SIGHUP. After this call, those signals do not end the process.
#[cfg(unix)]
fn listen_for_interruption() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut signals = Vec::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signal = signal(kind)?;
        signals.push(async move { signal.recv().await }.boxed());
    }
    Ok(futures::future::select_all(signals).map(drop))
}

#[cfg(windows)]
fn listen_for_interruption() -> Result<impl Future<Output = ()>> {
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(async move { signal.recv().await }.map(drop))
}

/// Runs every probe on a new cluster in an in-process sandbox.
async fn run_in_sandbox() -> Result<Findings> {
    let sandbox = Sandbox::start(Options::default()).await?;
    let (name, hub) = ("reference", sandbox.hub());
    let tags = [(TAG.into(), name.into())].into();
    let spec =
        ClusterSpec { name: name.into(), version: "1.33".into(), tags, ..Default::default() };
    sandbox.add_clusters(&spec).await?;
    let (config, timeout) =
        (sandbox.administrator(hub).sdk_config(), SignedDuration::from_hours(1));
    let mut probe = Probe::new(&config, name, timeout, Some(&sandbox)).await?;
    (probe.role, probe.upgrades_control_plane) = (Some(hub.arn("iam", "role/administrator")), true);
    run_probes(&probe, std::future::pending()).await;
    let findings = probe.findings.take();
    if let Some((topic, reason)) = findings.topic_errors.first_key_value() {
        bail!("nothing was done, as the check of {topic} failed in the sandbox: {reason}");
    }
    Ok(findings)
}

/// Runs every probe. Returns a message for each resource that could not be removed or repaired.
async fn run_probes(probe: &Probe<'_>, interrupted: impl Future<Output = ()>) -> Vec<String> {
    let listener = Listener::new(probe);
    // Resources that need cleanup are created before an interruption can cancel a call in flight.
    let listener_result = listener.start().await;
    let mut leftovers = Vec::new();
    probe.run_topic("iam-access", iam::check_access_entry(probe, &mut leftovers)).await;
    let mut repair_instructions = None;
    let probes = async {
        for addon in &Addon::DEFAULTS {
            probe
                .run_topic(&format!("managers-{addon}"), addons::check_field_managers(probe, addon))
                .await;
            probe
                .run_topic(&format!("adoption-{addon}"), addons::check_adoption(probe, addon))
                .await;
        }
        probe.run_topic("token", addons::check_request_tokens(probe)).await;
        probe.run_topic("update", addons::check_update_in_progress(probe)).await;
        probe.run_topic("catalogue", addons::check_unknown_addon(probe)).await;
        // An update accepted in `check_cni_minor_skip` could change the same fields, and end their
        // co-ownership.
        let check = co_owned_fields::check_preserve(probe, &mut repair_instructions);
        probe.run_topic("co-owned-fields", check).await;
        probe.run_topic("cni", addons::check_cni_minor_skip(probe)).await;
        probe.run_topic("iam-addons", iam::check_addon_calls(probe)).await;
        probe.run_topic("pass-role", iam::check_pass_role(probe)).await;
        let mut update = None;
        probe
            .run_topic("cluster-update", upgrade::check_control_plane_upgrade(probe, &mut update))
            .await;
        probe
            .run_topic(
                "node-group-update",
                upgrade::check_node_group_upgrade(probe, update.is_some()),
            )
            .await;
        for (topic, kind) in events::EVENT_KINDS {
            let event_check = async {
                listener_result.as_ref().map_err(|error| anyhow!("{error:#}"))?;
                listener.check_event(kind, update.as_deref()).await
            };
            probe.run_topic(topic, event_check).await;
        }
    };
    tokio::select! {
        biased;
        () = interrupted => render::print_note("Interrupted. Updates that EKS has accepted will continue."),
        () = Box::pin(probes) => {}
    }
    leftovers.extend(repair_instructions);
    leftovers.extend(listener.remove().await);
    leftovers
}
