//! `plan`: a read-only preview, of one cluster or of all.

use addonkeeper_core::version::KubernetesVersion;
use addonkeeper_engine::{list_caller_clusters, preview_cluster};
use anyhow::Result;
use futures::{StreamExt, stream};
use serde_json::json;

use crate::{
    context::Context, exit::Exit, limits::MAX_CONCURRENCY, policy_args::PolicyArgs, render,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("clusters").args(["cluster", "all"]).required(true))]
pub struct Args {
    /// The cluster's name or ARN
    #[arg(long, alias = "eks-cluster-arn")]
    cluster: Option<String>,
    /// Every cluster of your account and region
    #[arg(long)]
    all: bool,
    /// Plan as if the control plane were at this version
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<KubernetesVersion>,
    #[command(flatten)]
    policy: PolicyArgs,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let (json, overrides) = (context.wants_json()?, args.policy.build_overrides(context)?);
    if let Some(cluster) = &args.cluster {
        let (engine, cluster) = context.create_cluster_engine(cluster, false).await?;
        let outcome =
            preview_cluster(&engine.with_overrides(overrides), &cluster, args.kubernetes_version)
                .await?;
        return render::outcome::print(context, &outcome);
    }

    let engine = context.create_read_only_engine(None).await?.with_overrides(overrides);
    let clusters = list_caller_clusters(&engine).await?;
    let progress = render::start_spinner("Planning");
    let mut previews = stream::iter(&clusters)
        .map(|cluster| preview_cluster(&engine, cluster, args.kubernetes_version))
        .buffered(MAX_CONCURRENCY)
        .zip(stream::iter(&clusters));
    let (mut outcomes, mut errors, mut exit) = (Vec::new(), Vec::new(), Exit::Done);
    while let Some((preview, cluster)) = previews.next().await {
        match preview {
            Ok(outcome) => {
                exit = exit.max((&outcome).into());
                outcomes.push(outcome);
            }
            Err(error) => {
                exit = exit.max(Exit::Failed);
                progress.suspend(|| render::print_error(&format!("{cluster}: {error}")));
                errors.push(json!({"cluster": cluster, "message": error.to_string()}));
            }
        }
        progress.set_message(format!(
            "Planned {} of {} clusters",
            outcomes.len() + errors.len(),
            clusters.len()
        ));
    }
    drop(progress);
    if json {
        render::print_json(&json!({"outcomes": outcomes, "errors": errors}))?;
    } else {
        let changed_count = outcomes
            .iter()
            .filter(|outcome| outcome.addons.iter().any(|addon| addon.result.is_change()))
            .count();
        let mut parts: Vec<_> = outcomes.iter().map(render::outcome::format_outcome).collect();
        parts.push(format!("{changed_count} of {} clusters would change.", clusters.len()));
        render::print(parts.join("\n\n"))?;
    }
    Ok(exit)
}
