//! `policy`: commands for policy files.

mod apply;
mod explain;
mod init;
mod output;

use std::path::PathBuf;

use addonkeeper_core::policy;
use addonkeeper_engine::store::load_policy_table;
use anyhow::Result;
use serde_json::json;

use self::output::print_items;
use crate::{
    context::Context,
    exit::Exit,
    policy_args::{fail_on_problems, read_policy_files},
    render,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Validate files, with no AWS account. Together they must define every profile that they
    /// reference
    #[command(after_help = "Example:\n  addonkeeper policy validate policies/*.yaml")]
    Validate {
        /// Policy files, in YAML or JSON
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Show what `apply` would write
    #[command(
        after_help = "Example:\n  addonkeeper policy diff --stack addonkeeper policies/*.yaml"
    )]
    Diff(apply::Args),
    /// Write files to the stack's policy table, without overwriting edits made in the console
    #[command(
        after_help = "Example:\n  addonkeeper policy apply --stack addonkeeper policies/*.yaml"
    )]
    Apply {
        #[command(flatten)]
        args: apply::Args,
        /// Overwrite the conflicting edits that `diff` showed with this token
        #[arg(long, value_name = "TOKEN")]
        overwrite: Option<String>,
    },
    /// Print the stack's policies as YAML, configuration values included
    #[command(
        after_help = "Example:\n  addonkeeper policy export --stack addonkeeper > policies.yaml"
    )]
    Export,
    /// Show each effective value of a cluster's policy, and the level that it comes from
    #[command(
        after_help = "Example:\n  addonkeeper policy explain --stack addonkeeper --cluster prod"
    )]
    Explain(explain::Args),
    /// Print the JSON Schema of a policy file, for editors
    #[command(after_help = "Example:\n  addonkeeper policy schema > policy.schema.json")]
    Schema,
    /// Generate policies from the clusters' current state, so that the first plan is empty
    #[command(after_help = "Example:\n  addonkeeper policy init --all > policies.yaml")]
    Init(init::Args),
}

pub async fn run(context: &Context, command: Command) -> Result<Exit> {
    let json = context.wants_json()?;
    match command {
        Command::Validate { files } => validate(&files, json),
        Command::Diff(args) => apply::run(context, args, apply::ApplyMode::Diff).await,
        Command::Apply { args, overwrite } => {
            apply::run(context, args, apply::ApplyMode::Write { overwrite }).await
        }
        Command::Export => export(context, json).await,
        Command::Explain(args) => explain::run(context, args).await,
        Command::Schema => render::print_json(&policy::schema()).map(|()| Exit::Done),
        Command::Init(args) => init::run(context, args).await,
    }
}

fn validate(files: &[PathBuf], json: bool) -> Result<Exit> {
    let batch = read_policy_files(files, None)?;
    let (problems, count) = (batch.check(&[]), batch.items().len());
    if json {
        render::print_json(
            &json!({ "valid": problems.is_empty(), "items": count, "problems": problems }),
        )?;
        return Ok(if problems.is_empty() { Exit::Done } else { Exit::BadInput });
    }
    fail_on_problems(&problems)?;
    render::print(format!("{count} valid {}.", if count == 1 { "item" } else { "items" }))?;
    Ok(Exit::Done)
}

async fn export(context: &Context, json: bool) -> Result<Exit> {
    let engine = context.create_stack_engine().await?;
    let (mut items, mut exit) = (Vec::new(), Exit::Done);
    for stored in load_policy_table(&engine.store, engine.get_allowed_accounts()).await?.items {
        match stored.item {
            Ok(item) => items.push(item.exported()),
            Err(problems) => {
                exit = Exit::Failed;
                problems
                    .iter()
                    .for_each(|problem| render::print_error(&format!("not exported: {problem}")));
            }
        }
    }
    print_items(items, json).map(|()| exit)
}
