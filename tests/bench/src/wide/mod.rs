//! Every command and function on a small and a large input, growth with the fleet, and the bill.

mod cluster;
mod cost_table;
mod environment;
mod fleet;
mod growth;
mod stored;

use std::{num::NonZeroUsize, time::Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;

pub use self::environment::{Environment, LATENCY, WorkResult};
use crate::{Binaries, bill};

#[derive(clap::Parser)]
pub struct Options {
    /// Run only these parts
    #[arg(long, value_enum, value_delimiter = ',', value_name = "PART")]
    only: Vec<Part>,
    /// Divide the input sizes by this, for a quick run
    #[arg(long, default_value = "1", value_name = "N")]
    shrink: NonZeroUsize,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// 100 against 1,000 upgrades
    Upgrades,
    /// A sweep of 1,000 against 10,000 clusters
    Sweeps,
    /// The functions, and the commands that reach clusters or wait for the stack
    Fleet,
    /// The commands that read or write only the tables
    Stored,
    /// Self-managed add-ons on a cluster of 2,000 nodes
    Cluster,
    /// The monthly bill, and the limits that a larger fleet would meet
    Bill,
}

pub async fn run(binaries: &Binaries, options: &Options) -> Result<()> {
    let sizes = |sizes: [usize; 2]| sizes.map(|size| (size / options.shrink).max(3));
    let parts = if options.only.is_empty() { Part::value_variants() } else { &options.only };
    for part in parts {
        let started = Instant::now();
        match part {
            Part::Upgrades => growth::measure_upgrades(binaries, sizes([100, 1_000])).await,
            Part::Sweeps => growth::measure_sweeps(binaries, sizes([1_000, 10_000])).await,
            Part::Fleet => fleet::run(binaries, sizes([20, 200])).await,
            Part::Stored => stored::run(binaries, sizes([50, 5_000])).await,
            Part::Cluster => cluster::run(binaries, sizes([20, 2_000])).await,
            Part::Bill => bill::run(binaries).await,
        }
        .with_context(|| format!("the part {part:?} failed"))?;
        eprintln!("{part:?} took {:.0?}.", started.elapsed());
    }
    Ok(())
}
