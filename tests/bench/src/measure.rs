//! Measures a program's wall time, CPU time and peak memory. Linux only.

use std::{
    ffi::OsString,
    fs,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wait4::Wait4;

/// The unit of `/proc/<pid>/stat`, which is the same on every Linux.
const TICK: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    /// User and system time, of every thread and of the children that were waited for.
    pub cpu: Duration,
    /// The resident bytes of the largest process, at its peak.
    pub peak: u64,
}

/// The result of a command that has exited.
#[derive(Debug, Serialize, Deserialize)]
pub struct ProcessResult {
    pub started: Timestamp,
    pub wall: Duration,
    pub usage: Usage,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    #[serde(skip)]
    pub stdout: String,
    #[serde(skip)]
    pub stderr: String,
}

impl ProcessResult {
    /// Fails with the command's output unless it exited with 0.
    pub fn ensure_success(self) -> Result<Self> {
        ensure!(self.code == Some(0), "exit {:?}:\n{}{}", self.code, self.stdout, self.stderr);
        Ok(self)
    }
}

/// Runs a command with its arguments, environment and directory, and with no input.
///
/// A child inherits its parent's peak RSS, and this process holds whole fleets in memory. The
/// parent is therefore a new instance of this program, of a few MiB.
pub async fn run(command: &Command) -> Result<ProcessResult> {
    let report = tempfile::NamedTempFile::new()?;
    let mut launcher = tokio::process::Command::new("/proc/self/exe");
    launcher.arg("launch").arg(report.path()).arg("--");
    launcher.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => launcher.env(name, value),
            None => launcher.env_remove(name),
        };
    }
    if let Some(directory) = command.get_current_dir() {
        launcher.current_dir(directory);
    }
    let output = launcher.stdin(Stdio::null()).output().await?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{stderr}");
    Ok(ProcessResult { stdout, stderr, ..serde_json::from_slice(&fs::read(report.path())?)? })
}

/// The launcher's side of [`run`].
pub fn launch(report: &Path, command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    let (started, stopwatch) = (Timestamp::now(), Instant::now());
    let child = Command::new(program).args(arguments).spawn();
    let ended = child.with_context(|| format!("cannot start {}", program.display()))?.wait4()?;
    let process_result = ProcessResult {
        started,
        wall: stopwatch.elapsed(),
        usage: Usage { cpu: ended.rusage.utime + ended.rusage.stime, peak: ended.rusage.maxrss },
        code: ended.status.code(),
        stdout: String::new(),
        stderr: String::new(),
    };
    Ok(fs::write(report, serde_json::to_vec(&process_result)?)?)
}

/// The cumulative usage of a running process.
pub fn read_process_usage(process_id: u32) -> Result<Usage> {
    let directory = Path::new("/proc").join(process_id.to_string());
    let number = |text: &str, index: usize| -> Result<u64> {
        Ok(text.split_whitespace().nth(index).context("a short file in /proc")?.parse()?)
    };
    let mut threads = Duration::ZERO;
    for thread in fs::read_dir(directory.join("task"))? {
        // A thread may end between the listing and the read.
        if let Ok(text) = fs::read_to_string(thread?.path().join("schedstat")) {
            threads += Duration::from_nanos(number(&text, 0)?);
        }
    }
    // Per-thread times are exact but omit exited threads. The tick counts include them.
    let stat = fs::read_to_string(directory.join("stat"))?;
    let (_, stat) = stat.rsplit_once(')').context("no name in /proc/<pid>/stat")?;
    let ticks: u64 = (11..15).map(|index| number(stat, index)).sum::<Result<_>>()?;
    let status = fs::read_to_string(directory.join("status"))?;
    let (_, peak) = status.split_once("VmHWM:").context("the process has ended")?;
    Ok(Usage { cpu: threads.max(TICK * u32::try_from(ticks)?), peak: number(peak, 0)? * 1024 })
}
