//! The CLI: argument parsing and rendering. All other logic is in the engine.

// The SDK's futures exceed the default recursion limit.
#![recursion_limit = "256"]

mod args;
mod audit;
mod backoff;
mod context;
mod demo;
mod doctor;
mod exit;
mod limits;
mod parsers;
mod pause;
mod plan;
mod policy;
mod policy_args;
#[cfg(test)]
mod reference;
mod render;
mod report;
mod revert;
mod rollout;
mod self_test;
mod status;
mod sync;
mod wait;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::{
    args::{Cli, Command},
    context::Context,
    exit::{Exit, InputErrors},
};

fn main() -> ExitCode {
    let Cli { context, command } = Cli::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result =
        runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(&context, command)));
    result.unwrap_or_else(report_error).into()
}

async fn run(context: &Context, command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Demo(args) => demo::run(context, args).await,
        Command::Plan(args) => plan::run(context, args).await,
        Command::Sync(args) => sync::run(context, args).await,
        Command::Trigger(args) => wait::trigger(context, args).await,
        Command::Wait(args) => wait::run(context, args).await,
        Command::Status(args) => status::run(context, args).await,
        Command::Audit(args) => audit::run(context, *args).await,
        Command::Report(args) => report::run(context, args).await,
        Command::Doctor(args) => doctor::run(context, args).await,
        Command::Policy(command) => policy::run(context, command).await,
        Command::Pause(args) => pause::pause(context, args).await,
        Command::Resume(args) => pause::resume(context, args).await,
        Command::Revert(args) => revert::run(context, args).await,
        Command::Rollout(command) => rollout::run(context, command).await,
        Command::SelfTest(args) => self_test::run(context, args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "addonkeeper", &mut script);
            render::print(String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
    }
}

fn report_error(error: anyhow::Error) -> Exit {
    let (lines, exit) = match (error.downcast_ref::<InputErrors>(), error.downcast_ref()) {
        (Some(InputErrors(lines)), _) => (lines.clone(), Exit::BadInput),
        (_, Some(addonkeeper_engine::Error::Input(message))) => {
            (vec![message.clone()], Exit::BadInput)
        }
        _ => (vec![format!("{error:#}")], Exit::Failed),
    };
    lines.iter().for_each(|line| render::print_error(line));
    exit
}
