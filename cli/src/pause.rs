//! `pause` and `resume`.

use addonkeeper_core::fleet::Release;
use addonkeeper_engine::{
    Engine, PauseScope, close_breaker, get_caller_arn, pause_scope, resolve_cluster_arn,
    resume_scope, store::load_cluster_state,
};
use anyhow::Result;
use serde_json::json;

use crate::{context::Context, exit::Exit, render};

#[derive(clap::Args)]
#[group(id = "span", required = true, multiple = false)]
struct PauseScopeArgs {
    /// One cluster, by name or ARN
    #[arg(long)]
    cluster: Option<String>,
    /// Every cluster of one account
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    /// Every cluster
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub struct PauseArgs {
    #[command(flatten)]
    scope: PauseScopeArgs,
    /// The reason for the pause, shown by `status`
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    scope: PauseScopeArgs,
    /// Close the breaker of this version
    #[arg(long, group = "span", value_name = "ADDON@VERSION")]
    release: Option<Release>,
}

impl PauseScopeArgs {
    async fn resolve(self, engine: &Engine) -> Result<PauseScope> {
        Ok(match (self.cluster, self.account) {
            (Some(cluster), _) => PauseScope::Cluster(resolve_cluster_arn(engine, &cluster).await?),
            (_, Some(account)) => format!("account:{account}").parse()?,
            (None, None) => PauseScope::All,
        })
    }
}

/// A local store needs no AWS identity.
async fn create_engine_with_caller(context: &Context) -> Result<(Engine, String)> {
    let engine = context.create_store_engine().await?;
    let caller = if engine.settings().is_some() {
        get_caller_arn(&engine).await?
    } else {
        "a local user".into()
    };
    Ok((engine, caller))
}

pub async fn pause(context: &Context, args: PauseArgs) -> Result<Exit> {
    let (json, (engine, caller)) =
        (context.wants_json()?, create_engine_with_caller(context).await?);
    let scope = args.scope.resolve(&engine).await?;
    let in_flight = pause_scope(&engine, &scope, &caller, args.why.as_deref()).await?;
    if let PauseScope::Cluster(cluster) = &scope
        && load_cluster_state(&engine.store, cluster).await?.revision == 0
    {
        render::print_note(format!("{cluster} is not in the state table. Check its name."));
    }
    if json {
        render::print_json(&json!({"paused": scope.to_string(), "inFlight": in_flight}))?;
    } else if in_flight.is_empty() {
        render::print(format!("Paused {scope}. No step is in progress."))?;
    } else {
        let rows = in_flight.into_iter().map(|step| {
            [
                step.cluster.to_string(),
                step.addon.to_string(),
                step.step,
                step.update_id.unwrap_or_else(|| "-".into()),
            ]
        });
        let table = render::format_table(["CLUSTER", "ADD-ON", "STEP", "EKS UPDATE"], rows);
        render::print(format!(
            "Paused {scope}. These steps were already submitted, and will continue:\n\n{table}"
        ))?;
    }
    Ok(Exit::Done)
}

pub async fn resume(context: &Context, args: ResumeArgs) -> Result<Exit> {
    let (json, (engine, caller)) =
        (context.wants_json()?, create_engine_with_caller(context).await?);
    let message = match &args.release {
        Some(release) => close_breaker(&engine, release, &caller).await?,
        None => resume_scope(&engine, &args.scope.resolve(&engine).await?, &caller).await?,
    };
    render::print_message(json, &message)
}
