//! Policy files and overrides that are given on the command line.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use addonkeeper_core::{
    addon::Addon,
    policy::{Batch, limits},
};
use addonkeeper_engine::store::Overrides;
use anyhow::Result;
use clap::Args;

use crate::{context::Context, exit::bad_input};

/// The policy source and overrides of `plan` and `sync`.
#[derive(Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyArgs {
    /// Use this file instead of the stack's table or, with no stack, the defaults. An item without
    /// `id` applies to the cluster
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The CNI that replaces the VPC CNI, which is then skipped
    #[arg(long, value_name = "NAME")]
    custom_cni: Option<String>,
    /// Skip coredns
    #[arg(long)]
    skip_coredns: bool,
    /// Skip kube-proxy
    #[arg(long)]
    skip_kube_proxy: bool,
    /// Skip vpc-cni
    #[arg(long, visible_alias = "skip-vpc-cni")]
    skip_aws_vpc_cni: bool,
}

impl PolicyArgs {
    pub fn build_overrides(&self, context: &Context) -> Result<Overrides> {
        let items = match &self.policy {
            Some(path) => {
                let batch = read_policy_files(std::slice::from_ref(path), None)?;
                fail_on_problems(&batch.check(&[]))?;
                Some(batch.items().to_vec())
            }
            None if context.stack_name().is_some() => None,
            None => Overrides::defaults().items,
        };
        let skips = [
            (self.skip_kube_proxy, Addon::KubeProxy),
            (self.skip_aws_vpc_cni, Addon::VpcCni),
            (self.skip_coredns, Addon::CoreDns),
        ];
        let skip =
            skips.into_iter().filter_map(|(skipped, addon)| skipped.then_some(addon)).collect();
        Ok(Overrides { items, custom_cni: self.custom_cni.clone(), skip })
    }
}

/// Reads `paths` into a batch. Validation problems are returned later, by [`Batch::check`].
pub fn read_policy_files(
    paths: &[PathBuf],
    allowed_accounts: Option<&addonkeeper_core::arn::AllowedAccounts>,
) -> Result<Batch> {
    let read = |path: &Path| {
        // One byte over the limit is enough for the reader to reject the file.
        std::io::read_to_string(std::fs::File::open(path)?.take(limits::FILE_BYTES as u64 + 1))
    };
    let mut batch = Batch::default();
    for path in paths {
        let text = read(path)
            .map_err(|error| bad_input(format!("cannot read {}: {error}", path.display())))?;
        batch.read(&path.display().to_string(), &text, allowed_accounts);
    }
    Ok(batch)
}

/// Returns an input error with one line per problem, unless `problems` is empty.
pub fn fail_on_problems(problems: &[addonkeeper_core::policy::Problem]) -> Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    Err(crate::exit::InputErrors(problems.iter().map(ToString::to_string).collect()).into())
}
