//! Runs the same job with addonkeeper and its peers concurrently.

mod candidate;
mod fleet;
mod job;
mod report;
mod runner;
mod startup;
mod tofu;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{ValueEnum, value_parser};
use tokio::time::Instant;

use self::{
    candidate::{Candidate, Order, Tool},
    job::Job,
    runner::PreparedCandidate,
};
use crate::Binaries;

#[derive(clap::Parser, Clone)]
pub struct Options {
    /// Clusters for each candidate
    #[arg(long, default_value_t = 40, value_parser = value_parser!(u32).range(1..=200))]
    clusters: u32,
    /// How many of those OpenTofu and eksupgrade get, because they are resource-intensive
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    heavy_clusters: u32,
    /// The shortest add-on update. The sandbox's pods need 13 s
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = value_parser!(u32).range(13..=240))]
    shortest: u32,
    /// The longest add-on update. Three must fit in a function's 15 minutes
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u32).range(13..=240))]
    longest: u32,
    /// The time between the starts of one candidate's clusters
    #[arg(long, value_name = "SECONDS", default_value_t = 12)]
    gap: u32,
    /// Give each cluster a sandbox of its own, so that every run of a function starts cold
    #[arg(long)]
    apart: bool,
    /// The seed of the update durations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Starts to time for each program, or fewer if they take 15 s. With 0, start-up is not
    /// measured
    #[arg(long, default_value_t = 31)]
    starts: usize,
    /// Time only the start-up
    #[arg(long)]
    only_starts: bool,
    /// Run only these
    #[arg(long, value_delimiter = ',', default_values_t = Tool::value_variants().to_vec(), value_enum)]
    tools: Vec<Tool>,
    /// Run only in this order
    #[arg(long)]
    order: Option<Order>,
}

pub async fn run(binaries: &Binaries, options: &Options) -> Result<()> {
    ensure!(options.shortest <= options.longest, "--shortest is more than --longest");
    let job = Arc::new(Job::new(binaries, options)?);
    let candidates: Vec<_> = Candidate::all()
        .filter(|candidate| options.tools.contains(&candidate.tool))
        .filter(|candidate| options.order.is_none_or(|order| order == candidate.order))
        .collect();
    ensure!(!candidates.is_empty(), "none of these tools runs in this order");

    let startups = startup::measure(&job, &candidates).await?;
    report::print_startups(&startups);
    if options.only_starts {
        return Ok(());
    }

    eprintln!("Setting up {} candidates", candidates.len());
    let preparations = candidates.iter().map(|&candidate| {
        let job = job.clone();
        async move { PreparedCandidate::prepare(job, candidate).await.context(candidate) }
    });
    let entries = join_all_tasks(preparations).await?;

    eprintln!("Running the job");
    let start = Instant::now();
    let offset = Duration::from_secs(options.gap.into()) / u32::try_from(entries.len())?;
    let runs = entries.into_iter().zip(0..).map(|(entry, index)| async move {
        tokio::time::sleep_until(start + offset * index).await;
        let metrics = entry.run_benchmark().await.context(entry.candidate)?;
        eprintln!("{} is done after {} s", entry.candidate, start.elapsed().as_secs());
        Ok((entry.candidate, metrics))
    });
    let results: BTreeMap<_, _> = join_all_tasks(runs).await?.into_iter().collect();
    report::print(&results, &startups);
    Ok(())
}

/// Awaits every task before returning an error, so that no process is left running.
async fn join_all_tasks<T: Send + 'static>(
    tasks: impl Iterator<Item = impl Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    let tasks = tasks.map(|task| async {
        tokio::spawn(task).await?.inspect_err(|error| eprintln!("Failed: {error:#}"))
    });
    futures::future::join_all(tasks).await.into_iter().collect()
}
