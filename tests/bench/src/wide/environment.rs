//! A sandbox that runs the compiled functions, and the CLI as an administrator.

use std::{
    cell::Cell,
    fs::File,
    path::PathBuf,
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use addonkeeper_sandbox::Call;
use addonkeeper_scenario::{ClockMode, Event, Options, Report, Scenario, World};
use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Binaries,
    measure::{self, ProcessResult, Usage},
    meter::{InvocationSample, Meter},
};

/// The latency added to each AWS call.
pub const LATENCY: Duration = Duration::from_millis(10);

/// While a command waits for the stack, the clock skips any wait that is shorter than this.
const MAX_SKIPPED_DELAY: SignedDuration = SignedDuration::from_secs(30);

pub struct Environment {
    pub world: World,
    cli: PathBuf,
    directory: TempDir,
    meter: Meter,
    last_reply: Arc<Mutex<Instant>>,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: Duration,
    pub usage: Usage,
    pub calls: usize,
}

/// The functions' work in response to a list of events.
pub struct WorkResult {
    /// Cumulative over the sandbox's lifetime.
    pub report: Report,
    pub samples: Vec<InvocationSample>,
    pub messages: usize,
    pub log_bytes: u64,
    /// The index of this work's first call in `report.calls`.
    pub first_call: usize,
    wall: Duration,
}

impl WorkResult {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.report.calls[self.first_call..].iter().filter(|call| call.function.is_some())
    }

    pub fn cost(&self) -> Cost {
        Cost { wall: self.wall, usage: sum_usage(&self.samples), calls: self.calls().count() }
    }

    /// Fails unless `count` clusters got a write that starts with `text`.
    pub fn ensure_write_count(self, text: &str, count: usize) -> Result<Self> {
        let writes = self.report.writes.iter().filter(|write| write.text.starts_with(text)).count();
        ensure!(writes == count, "`{text}` was written {writes} times, not {count}");
        Ok(self)
    }
}

/// The sum of the CPU times, and the maximum of the peaks.
pub fn sum_usage<'a>(samples: impl IntoIterator<Item = &'a InvocationSample>) -> Usage {
    samples.into_iter().fold(Usage::default(), |sum, InvocationSample { usage, .. }| Usage {
        cpu: sum.cpu + usage.cpu,
        peak: sum.peak.max(usage.peak),
    })
}

impl Environment {
    pub async fn new(binaries: &Binaries, scenario: &str, latency: Duration) -> Result<Self> {
        let (directory, meter) = (TempDir::new()?, Meter::default());
        let last_reply = Arc::new(Mutex::new(Instant::now()));
        let metered = meter.options(binaries);
        let (start, on_reply) = metered
            .programs
            .clone()
            .zip(metered.on_reply.clone())
            .context("the meter has no callbacks")?;
        let (log, replied) = (directory.path().join("log"), last_reply.clone());
        File::create(&log)?;
        let options = Options {
            latency,
            clock_mode: ClockMode::Running,
            programs: Some(Arc::new(move |function| {
                let mut command = start(function);
                if let Ok(log) = File::options().append(true).open(&log) {
                    command.stdout(log);
                }
                command
            })),
            on_reply: Some(Arc::new(move |invoked| {
                *replied.lock() = Instant::now();
                on_reply(invoked)
            })),
            ..metered
        };
        let world = World::new(&Scenario::parse(scenario)?, options).await?;
        Ok(Self { world, cli: binaries.cli.clone(), directory, meter, last_reply })
    }

    pub fn arn(&self, name: &str) -> Result<&str> {
        self.world.arn(name).with_context(|| format!("no cluster is named {name}"))
    }

    /// Writes a file in the CLI's working directory.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.directory.path().join(name), text)?)
    }

    /// Runs a list of scenario events, and runs the functions until they are quiescent.
    pub async fn run_events(&self, events: Value) -> Result<WorkResult> {
        let events: Vec<Event> = serde_json::from_value(events)?;
        let sandbox = &self.world.sandbox;
        let logged = || self.directory.path().join("log").metadata().map(|log| log.len());
        self.meter.take()?;
        let (first_call, messages, log_bytes) =
            (sandbox.calls().len(), sandbox.count_sent_messages(), logged()?);
        let started = Instant::now();
        let report = self.world.run(&events, None).await?;
        ensure!(report.failures.is_empty(), "{:?}", report.failures.first());
        ensure!(report.dead_letters.is_empty(), "{:?}", report.dead_letters.first());
        ensure!(report.is_quiescent, "the functions did not become quiescent");
        Ok(WorkResult {
            samples: self.meter.take()?,
            messages: report.messages - messages,
            log_bytes: logged()? - log_bytes,
            wall: self.last_reply.lock().saturating_duration_since(started),
            first_call,
            report,
        })
    }

    /// Runs `addonkeeper <line>` with the stack selected. Its output must contain
    /// `expected_output`.
    pub async fn run(&self, line: &str, expected_output: &str) -> Result<(Cost, ProcessResult)> {
        let sandbox = &self.world.sandbox;
        let mut command = Command::new(&self.cli);
        sandbox.administrator(sandbox.hub()).configure(&mut command);
        command.env("ADDONKEEPER_STACK", sandbox.output("StackName"));
        command.args(line.split_whitespace()).current_dir(&self.directory);
        let before = sandbox.calls().len();
        let process_result = measure::run(&command).await?;
        // Exit code 4 is valid too: the rollout has not finished.
        ensure!(
            matches!(process_result.code, Some(0 | 4))
                && process_result.stdout.contains(expected_output),
            "`{line}` ended with {:?}, expected output {expected_output:?}:\n{:.2000}\n{:.2000}",
            process_result.code,
            process_result.stdout,
            process_result.stderr
        );
        let calls = sandbox.calls()[before..].iter().filter(|call| call.function.is_none()).count();
        Ok((Cost { wall: process_result.wall, usage: process_result.usage, calls }, process_result))
    }

    /// [`Self::run`], for a command that waits for the functions or for EKS.
    pub async fn run_with_stack_running(
        &self,
        line: &str,
        expected_output: &str,
    ) -> Result<(Cost, ProcessResult)> {
        let (sandbox, has_ended) = (&self.world.sandbox, Cell::new(false));
        let command = async {
            let process_result = self.run(line, expected_output).await;
            has_ended.set(true);
            process_result
        };
        let serve = async {
            while !has_ended.get() {
                let soon = sandbox.clock().now() + MAX_SKIPPED_DELAY;
                if sandbox.next_due().await.is_some_and(|due| due < soon) {
                    self.world.run(&[], Some(MAX_SKIPPED_DELAY)).await?;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            Ok(())
        };
        Ok(tokio::try_join!(command, serve)?.0)
    }
}
