//! `doctor`: checks the deployed functions' permissions, and lists the access entries that they
//! created.

use std::time::Duration;

use addonkeeper_core::arn::ClusterArn;
use addonkeeper_engine::{
    Engine,
    doctor::{Check, CheckStatus, list_access_entries, revoke_access_entry, start_diagnostics},
    get_caller_arn, resolve_cluster_arn,
};
use anyhow::Result;
use futures::{StreamExt, stream};
use jiff::SignedDuration;
use serde_json::json;

use crate::{
    backoff::PollBackoff,
    context::Context,
    exit::Exit,
    limits::MAX_CONCURRENCY,
    parsers::{parse_account_id, parse_duration},
    render::{self, BOLD, ERROR, SUCCESS, WARNING, sanitize},
};

const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Only this cluster, by name or ARN
    #[arg(long, conflicts_with = "account")]
    cluster: Option<String>,
    /// Only this account
    #[arg(long, value_name = "ID", value_parser = parse_account_id)]
    account: Option<String>,
    /// List the access entries that the stack created for itself, and run no checks
    #[arg(long)]
    access_entries: bool,
    /// Delete those entries, with your own identity. An enforced run recreates them
    #[arg(long, requires = "access_entries")]
    revoke: bool,
    /// Time out when no new response has arrived for this long
    #[arg(long, value_parser = parse_duration, default_value = "2m", value_name = "DURATION")]
    timeout: SignedDuration,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let (json, engine) = (context.wants_json()?, context.create_stack_engine().await?);
    let cluster = match &args.cluster {
        Some(text) => Some(resolve_cluster_arn(&engine, text).await?),
        None => None,
    };
    if args.access_entries {
        return run_access_entries(&engine, &args, cluster.as_ref(), json).await;
    }
    let mut diagnostics =
        start_diagnostics(&engine, args.account.as_deref(), cluster.as_ref()).await?;
    let progress = render::start_spinner("Requesting diagnostics");
    let mut backoff = PollBackoff::new(MIN_POLL_INTERVAL, args.timeout);
    loop {
        let pending_count = diagnostics.poll().await?;
        let Some(delay) = backoff.next_delay(engine.now(), pending_count) else { break };
        progress.set_message(format!("Waiting for {pending_count} responses from the stack"));
        tokio::time::sleep(delay).await;
    }
    drop(progress);
    let checks = diagnostics.finish().await?;
    if json {
        render::print_json(&json!({"checks": checks}))
    } else {
        render::print(format_checks(&checks))
    }?;
    let has_failed = checks.iter().any(|check| check.verdict == CheckStatus::Failed);
    Ok(if has_failed { Exit::Failed } else { Exit::Done })
}

fn format_checks(checks: &[Check]) -> String {
    let mut lines = Vec::new();
    for group in checks.chunk_by(|a, b| a.subject == b.subject) {
        lines.push(format!("{BOLD}{}{BOLD:#}", sanitize(&group[0].subject)));
        for Check { check, verdict, message, .. } in group {
            let style = match verdict {
                CheckStatus::Ok => SUCCESS,
                CheckStatus::Warning => WARNING,
                CheckStatus::Failed => ERROR,
            };
            lines.push(format!("  {style}{verdict:7}{style:#}  {check:11}  {}", sanitize(message)));
        }
    }
    let [ok, warning, failed] = [CheckStatus::Ok, CheckStatus::Warning, CheckStatus::Failed]
        .map(|verdict| checks.iter().filter(|check| check.verdict == verdict).count());
    format!("{}\n\n{ok} ok, {warning} with warnings, {failed} failed.", lines.join("\n"))
}

async fn run_access_entries(
    engine: &Engine,
    args: &Args,
    cluster: Option<&ClusterArn>,
    json: bool,
) -> Result<Exit> {
    let mut entries = list_access_entries(engine).await?;
    entries.retain(|entry| {
        cluster.is_none_or(|cluster| *cluster == entry.cluster)
            && args.account.as_ref().is_none_or(|account| account == entry.cluster.account())
    });
    let caller = if args.revoke { Some(get_caller_arn(engine).await?) } else { None };
    let (mut rows, mut exit) = (Vec::new(), Exit::Done);
    let revoke = async |entry| Some(revoke_access_entry(engine, entry, caller.as_ref()?).await);
    let results: Vec<_> =
        stream::iter(&entries).map(revoke).buffered(MAX_CONCURRENCY).collect().await;
    for (entry, revoked) in entries.iter().zip(results) {
        let state = match revoked {
            None => "in place".into(),
            Some(Ok(())) => "revoked".into(),
            Some(Err(error)) => {
                exit = Exit::Failed;
                format!("left: {error}")
            }
        };
        rows.push([entry.cluster.to_string(), entry.principal.clone(), state]);
    }
    if json {
        let entry = |[cluster, principal, state]: &[String; 3]| json!({"cluster": cluster, "principal": principal, "state": state});
        render::print_json(&json!({"accessEntries": rows.iter().map(entry).collect::<Vec<_>>()}))
    } else if rows.is_empty() {
        render::print("The stack has created no access entry.")
    } else {
        render::print(render::format_table(["CLUSTER", "PRINCIPAL", "STATE"], rows))
    }?;
    Ok(exit)
}
