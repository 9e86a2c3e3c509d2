//! The top-level parser and its subcommands.

use clap::{Parser, Subcommand};

use crate::{context::Context, demo, pause, plan, revert, rollout, sync, wait};

/// Keeps the default add-ons of Amazon EKS clusters in sync with a policy.
#[derive(Parser)]
#[command(name = "addonkeeper", version, max_term_width = 110)]
#[command(after_help = "Exit codes: 0 done, 1 failed, 2 bad input, 3 blocked, 4 still waiting.")]
pub struct Cli {
    #[command(flatten)]
    pub context: Context,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a scenario through the real handlers in a sandbox, with no AWS account
    #[command(
        after_help = "Examples:\n  addonkeeper demo\n  addonkeeper demo bad-release --state-dir demo-state"
    )]
    Demo(demo::Args),
    /// Show what a sync would do, and change nothing
    #[command(
        after_help = "Examples:\n  addonkeeper plan --cluster prod --kubernetes-version 1.35\n  addonkeeper plan --all --policy policies.yaml"
    )]
    Plan(plan::Args),
    /// Sync one cluster's add-ons, from this machine and with your own identity
    #[command(
        after_help = "Examples:\n  addonkeeper sync --cluster prod --custom-cni cilium\n  addonkeeper sync --cluster prod --policy prod.yaml"
    )]
    Sync(sync::Args),
    /// Request an immediate sync of one cluster from the stack
    #[command(
        after_help = "Example:\n  addonkeeper trigger --stack addonkeeper --cluster prod --wait"
    )]
    Trigger(wait::TriggerArgs),
    /// Wait until the stack has reconciled a cluster's add-ons, before rolling its nodes
    #[command(
        after_help = "Example:\n  addonkeeper wait --stack addonkeeper --cluster prod --kubernetes-version 1.35"
    )]
    Wait(wait::Args),
    /// Show required actions and the status of each cluster
    #[command(
        after_help = "Examples:\n  addonkeeper status --stack addonkeeper\n  addonkeeper status --state-dir demo-state --output csv"
    )]
    Status(crate::status::Args),
    /// Show what happened, who caused it, and under which policy
    #[command(
        after_help = "Examples:\n  addonkeeper audit --stack addonkeeper --cluster prod --addon vpc-cni --during 2027-03\n  addonkeeper audit --stack addonkeeper --status failed,blocked --since 7d --output csv\n  addonkeeper audit --stack addonkeeper --run 20270112T094200Z-5f0c2a9e41"
    )]
    Audit(Box<crate::audit::Args>),
    /// Write the fleet and its recent runs as one HTML page
    #[command(after_help = "Example:\n  addonkeeper report --stack addonkeeper --out report.html")]
    Report(crate::report::Args),
    /// Have the deployed functions check their events, roles and Kubernetes access
    #[command(
        after_help = "Examples:\n  addonkeeper doctor --stack addonkeeper\n  addonkeeper doctor --stack addonkeeper --access-entries --revoke"
    )]
    Doctor(crate::doctor::Args),
    /// Manage policy files: validate, diff, apply, export, explain and generate them
    #[command(subcommand, after_help = "Example:\n  addonkeeper policy validate policies/*.yaml")]
    Policy(crate::policy::Command),
    /// Stop runs before their next write
    #[command(
        after_help = "Example:\n  addonkeeper pause --stack addonkeeper --all --why \"release freeze\""
    )]
    Pause(pause::PauseArgs),
    /// Remove a pause, or close the breaker of a version
    #[command(
        after_help = "Examples:\n  addonkeeper resume --stack addonkeeper --all\n  addonkeeper resume --stack addonkeeper --release vpc-cni@v1.21.1-eksbuild.7"
    )]
    Resume(pause::ResumeArgs),
    /// Roll back the versions and settings that a run changed
    #[command(
        after_help = "Example:\n  addonkeeper revert --stack addonkeeper --run 20270112T094200Z-5f0c2a9e41"
    )]
    Revert(revert::Args),
    /// Roll out a change to the whole fleet, wave by wave
    #[command(
        subcommand,
        after_help = "Example:\n  addonkeeper rollout start --stack addonkeeper --addon vpc-cni"
    )]
    Rollout(rollout::Command),
    /// Compare AWS with the sandbox, by changing a disposable cluster
    #[command(
        after_help = "Example:\n  addonkeeper self-test --cluster scratch --role arn:aws:iam::111122223333:role/self-test"
    )]
    SelfTest(crate::self_test::Args),
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  addonkeeper completions bash")]
    Completions {
        /// The target shell
        shell: clap_complete::Shell,
    },
}
