//! `policy init`: generates initial policies for existing clusters.

use std::collections::BTreeSet;

use addonkeeper_core::{arn::ClusterArn, policy::PolicyId};
use addonkeeper_engine::{
    generate_policy, list_caller_clusters, resolve_cluster_arn,
    store::{load_policies_for_cluster, load_policy_table},
};
use anyhow::Result;
use futures::{StreamExt, stream};

use super::output::print_items;
use crate::{context::Context, exit::Exit, limits::MAX_CONCURRENCY, render};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// A cluster's name or ARN. May be repeated
    #[arg(long)]
    cluster: Vec<String>,
    /// Every cluster of your account and region that has no item of its own in the stack
    #[arg(long)]
    all: bool,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let engine = context.create_read_only_engine(args.cluster.first().map(String::as_str)).await?;
    let mut clusters = BTreeSet::<ClusterArn>::new();
    for name in &args.cluster {
        clusters.insert(resolve_cluster_arn(&engine, name).await?);
    }
    let stored = match (engine.get_allowed_accounts(), &Vec::from_iter(&clusters)[..]) {
        (None, _) => Vec::new(),
        (allowed_accounts, [only]) => {
            load_policies_for_cluster(&engine.store, only, allowed_accounts).await?
        }
        (allowed_accounts, _) => load_policy_table(&engine.store, allowed_accounts).await?.items,
    };
    let (cluster_items, inherited_items): (Vec<_>, Vec<_>) =
        stored.into_iter().partition(|item| matches!(item.id.parse(), Ok(PolicyId::Cluster(_))));
    let cluster_items: BTreeSet<_> = cluster_items.into_iter().map(|item| item.id).collect();
    if args.all {
        clusters.extend(
            list_caller_clusters(&engine)
                .await?
                .into_iter()
                .filter(|cluster| !cluster_items.contains(&cluster.to_string())),
        );
    }

    let progress = render::start_spinner("Reading clusters");
    let drafts = stream::iter(&clusters)
        .map(|cluster| generate_policy(&engine, cluster, &inherited_items))
        .buffered(MAX_CONCURRENCY);
    let mut drafts = drafts.zip(stream::iter(&clusters));
    let (mut items, mut exit) = (Vec::new(), Exit::Done);
    while let Some((draft, cluster)) = drafts.next().await {
        match draft {
            Ok(draft) => {
                let replaces = cluster_items
                    .contains(&cluster.to_string())
                    .then(|| "Applying this replaces the cluster's existing item.".into());
                for note in draft.notes.into_iter().chain(replaces) {
                    progress.suspend(|| render::print_note(format!("{}: {note}", cluster.name())));
                }
                items.push(draft.item);
            }
            Err(error) if !args.all => {
                return Err(anyhow::Error::from(error).context(cluster.to_string()));
            }
            Err(error) => {
                exit = Exit::Failed;
                progress.suspend(|| render::print_error(&format!("{cluster}: {error}")));
            }
        }
        progress.set_message(format!("Generated {} of {} policies", items.len(), clusters.len()));
    }
    drop(progress);
    print_items(items, context.wants_json()?).map(|()| exit)
}
