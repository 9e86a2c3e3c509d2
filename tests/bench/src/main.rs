//! The benchmark. `tests/bench/run.sh` builds what it needs, and `docs/performance.md` has its method.

mod bill;
mod measure;
mod meter;
mod peers;
mod table;
mod wide;

use std::{ffi::OsString, path::PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};

/// Measures addonkeeper against the sandbox, and prints Markdown. Without a command, it runs all.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    binaries: Binaries,
    #[command(subcommand)]
    part: Option<Part>,
}

/// The binaries under test.
#[derive(Args, Clone)]
pub struct Binaries {
    /// The directory that contains intake, reconcile and sweep
    #[arg(long, value_name = "DIR", default_value = ".tools/bench/functions", global = true)]
    pub functions: PathBuf,
    /// The addonkeeper program
    #[arg(long, value_name = "FILE", default_value = "target/release/addonkeeper", global = true)]
    pub cli: PathBuf,
}

#[derive(Subcommand)]
enum Part {
    /// Run the same job with addonkeeper and its peers, in real time
    Peers(peers::Options),
    /// Time every command and function on small and large inputs, and estimate the bill
    Wide(wide::Options),
    #[command(hide = true)]
    Launch {
        report: PathBuf,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

fn main() -> Result<()> {
    let Arguments { binaries, part } = Arguments::parse();
    let (peers, wide) = match part {
        Some(Part::Launch { report, command }) => return measure::launch(&report, &command),
        Some(Part::Peers(options)) => (Some(options), None),
        Some(Part::Wide(options)) => (None, Some(options)),
        None => (Some(Parser::parse_from(["peers"])), Some(Parser::parse_from(["wide"]))),
    };
    let find = |path: PathBuf| {
        path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
    };
    let binaries = Binaries { functions: find(binaries.functions)?, cli: find(binaries.cli)? };
    tokio::runtime::Runtime::new()?.block_on(async {
        if let Some(options) = peers {
            peers::run(&binaries, &options).await?;
        }
        if let Some(options) = wide {
            wide::run(&binaries, &options).await?;
        }
        Ok(())
    })
}
