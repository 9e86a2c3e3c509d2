//! `policy explain`: the source level of each value in a cluster's policy.

use std::path::PathBuf;

use addonkeeper_core::policy::{self, PolicyId, Problem, Stored};
use addonkeeper_engine::{
    resolve_cluster_arn,
    store::{generate_hash_key, get_display_hash_key, load_policies_for_cluster},
};
use anyhow::Result;
use serde_json::json;

use super::output::{RedactionArgs, format_value};
use crate::{
    context::Context,
    exit::Exit,
    policy_args::{fail_on_problems, read_policy_files},
    render,
};

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name or ARN
    #[arg(long)]
    cluster: String,
    /// Use these files instead of the stack's table. With an ARN, this needs no AWS account
    #[arg(long, value_name = "FILE", num_args = 1..)]
    policy: Vec<PathBuf>,
    #[command(flatten)]
    redaction: RedactionArgs,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let (cluster, items, hash_key) = if args.policy.is_empty() {
        let engine = context.create_stack_engine().await?;
        let cluster = resolve_cluster_arn(&engine, &args.cluster).await?;
        let items =
            load_policies_for_cluster(&engine.store, &cluster, engine.get_allowed_accounts())
                .await?;
        (cluster, items, get_display_hash_key(&engine.store).await?.clone())
    } else {
        let batch = read_policy_files(&args.policy, None)?;
        fail_on_problems(&batch.check(&[]))?;
        let cluster = match args.cluster.trim().parse() {
            Ok(arn) => arn,
            Err(_) => {
                resolve_cluster_arn(&context.create_read_only_engine(None).await?, &args.cluster)
                    .await?
            }
        };
        let cluster_id = PolicyId::Cluster(cluster.clone());
        let stored = batch.items().iter().map(|item| {
            let id = item.id().unwrap_or(&cluster_id).clone();
            Stored { id: id.to_string(), item: item.clone().with_id(id) }
        });
        (cluster, stored.collect(), generate_hash_key()?)
    };

    let (mut values, problems) = match policy::explain(&cluster, &items) {
        Ok(values) => (values, Vec::<Problem>::new()),
        Err(problems) => (Vec::new(), problems),
    };
    for row in &mut values {
        row.value = args.redaction.redact(&row.field, &row.value, &hash_key);
    }
    if context.wants_json()? {
        render::print_json(&json!({ "cluster": cluster, "values": values, "problems": problems }))?;
    } else if !problems.is_empty() {
        problems.iter().for_each(|problem| render::print_error(&problem.to_string()));
    } else if values.is_empty() {
        render::print(format!("No item covers {cluster}, so it is never changed."))?;
    } else {
        let rows = values.into_iter().map(|row| {
            let from = if row.from.is_empty() { "(built in)".into() } else { row.from.join(", ") };
            [
                row.field.clone(),
                format_value(&row.field, &row.value),
                from.replace(&cluster.to_string(), "the cluster"),
            ]
        });
        render::print(format!(
            "{cluster}\n{}",
            render::format_table(["FIELD", "VALUE", "FROM"], rows)
        ))?;
    }
    Ok(if problems.is_empty() { Exit::Done } else { Exit::Blocked })
}
