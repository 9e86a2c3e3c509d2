//! The time from the start of a process until its first AWS request arrives over HTTPS.
//!
//! Each program is pointed at a cluster that does not exist, so it ends soon after that request.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use addonkeeper_sandbox::{Bootstrap, Function, Session};
use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    candidate::{Candidate, Order, Tool},
    fleet::Fleet,
    job::Job,
    tofu::{CLUSTER, Plan},
};

/// No further sample is started after this time.
const MAX_SAMPLING_TIME: Duration = Duration::from_secs(15);

pub struct Startup {
    pub tool: Tool,
    pub name: &'static str,
    /// In ascending order.
    pub times: Vec<Duration>,
}

impl Startup {
    pub fn median(&self) -> Duration {
        self.times[self.times.len() / 2]
    }
}

pub async fn measure(job: &Job, candidates: &[Candidate]) -> Result<Vec<Startup>> {
    let as_started = |tool| if tool == Tool::StackWithEvents { Tool::Stack } else { tool };
    let mut tools: Vec<_> = candidates.iter().map(|each| as_started(each.tool)).collect();
    tools.sort();
    tools.dedup();
    let mut startups = Vec::new();
    for tool in tools.into_iter().filter(|_| job.options.starts > 0) {
        eprintln!("Timing the start of {}", tool.name());
        let candidate = Candidate { tool, order: Order::Serial };
        let fleet = Fleet::new(job, candidate, Vec::new()).await?;
        let mut add = |name, times| startups.push(Startup { tool, name, times });
        match tool {
            Tool::Stack => {
                let mut payload = fleet.event(CLUSTER);
                for function in [Function::Intake, Function::Reconcile] {
                    let session = fleet.sandbox().function(function)?;
                    let programs = fleet.meter.options(&job.binaries).programs;
                    let program = programs.ok_or_else(|| anyhow!("no program for {function}"))?;
                    let start = async || invoke(&session, program(function), &payload).await;
                    add(function.name(), sample_startup_times(job, &fleet, start).await?);
                    // The message that intake queued is the payload for reconcile.
                    if function == Function::Intake {
                        let queued = fleet.sandbox().next_invocation();
                        payload = queued.context("intake queued nothing")?.payload;
                    }
                }
            }
            Tool::PythonFunction | Tool::NodeFunction => {
                let (session, event) = (fleet.session(), fleet.event(CLUSTER));
                let start = async || invoke(&session, candidate.function(), &event).await;
                add(tool.name(), sample_startup_times(job, &fleet, start).await?);
            }
            _ => {
                let plan = match tool {
                    Tool::Tofu => Some(Plan::new(job, candidate).await?),
                    _ => None,
                };
                let start = async || {
                    let (directory, region) = (tempfile::tempdir()?, &fleet.sandbox().hub().region);
                    let command = match &plan {
                        Some(plan) => plan.apply(directory.path())?,
                        None => candidate.command(job, CLUSTER, region, directory.path())?,
                    };
                    let process_result = fleet.run(command).await?;
                    Ok((process_result.started, process_result.stdout + &process_result.stderr))
                };
                add(tool.name(), sample_startup_times(job, &fleet, start).await?);
            }
        }
    }
    Ok(startups)
}

/// Returns the program's start time and its response.
async fn invoke(
    session: &Session,
    command: Command,
    payload: &Value,
) -> Result<(Timestamp, String)> {
    let started = Timestamp::now();
    let reply = Bootstrap::start(session, command).await?.invoke(payload).await;
    Ok((started, format!("{reply:?}")))
}

/// The first start only fills the page cache, and is not counted.
async fn sample_startup_times(
    job: &Job,
    fleet: &Fleet,
    start: impl AsyncFn() -> Result<(Timestamp, String)>,
) -> Result<Vec<Duration>> {
    let time = async || -> Result<Duration> {
        let (started, output) = start().await?;
        let arrived = fleet.sandbox().take_first_request();
        let arrived = arrived.with_context(|| format!("a program made no request: {output}"))?;
        Ok(arrived.duration_since(started).try_into()?)
    };
    time().await?;
    let (mut times, stopwatch) = (Vec::new(), Instant::now());
    while times.len() < job.options.starts && stopwatch.elapsed() < MAX_SAMPLING_TIME {
        times.push(time().await?);
    }
    times.sort();
    Ok(times)
}
