//! Running the `addonkeeper` binary against a sandbox.
//!
//! `cargo test --workspace` builds it. Before testing this crate alone, run `cargo build`.

use std::process::{Command, Stdio};

use addonkeeper_scenario::{ClockMode, Options, Scenario, World};
use serde_json::Value;
use tempfile::TempDir;

pub fn get_binary_path() -> std::path::PathBuf {
    let tests = std::env::current_exe().unwrap();
    let built = || tests.ancestors().nth(2).unwrap().join("addonkeeper");
    let binary = std::env::var_os("ADDONKEEPER_BINARY").map_or_else(built, Into::into);
    assert!(binary.is_file(), "{} is missing: run `cargo build`", binary.display());
    binary
}

/// Runs the CLI as an administrator of the hub account, in an empty directory that is also `HOME`.
pub struct TestCli {
    pub world: World,
    pub directory: TempDir,
}

#[derive(Debug)]
pub struct CliOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestCli {
    /// Sets up a scenario's clusters and policies, on a clock that a child process can share. The
    /// stack's functions run only while `world` is running events.
    pub async fn new(scenario: &str) -> Self {
        let options = Options { clock_mode: ClockMode::Running, ..Options::default() };
        let world = World::new(&Scenario::parse(scenario).unwrap(), options).await.unwrap();
        Self { world, directory: TempDir::new().unwrap() }
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.directory.path().join(name), text).unwrap();
    }

    /// Builds the command for `line`, which is split at whitespace.
    pub fn build_command(&self, line: &str) -> Command {
        let mut command = Command::new(get_binary_path());
        let sandbox = &self.world.sandbox;
        sandbox.administrator(sandbox.hub()).configure(&mut command);
        command.args(line.split_whitespace()).current_dir(&self.directory).stdin(Stdio::null());
        command.env("HOME", self.directory.path()).env_remove("XDG_STATE_HOME");
        command
    }

    /// Runs `addonkeeper <line>`. Wrap it in `sandbox.run_accelerated` if it waits for EKS.
    pub async fn run(&self, line: &str) -> CliOutput {
        let mut command = self.build_command(line);
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        CliOutput {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// [`Self::run`], with the sandbox's stack selected.
    pub async fn run_on_stack(&self, line: &str) -> CliOutput {
        self.run(&format!("{line} --stack {}", self.world.sandbox.output("StackName"))).await
    }
}

impl CliOutput {
    #[track_caller]
    pub fn assert_exit_code(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr contains `text`.
    #[track_caller]
    pub fn assert_contains(self, text: &str) -> Self {
        let is_found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(is_found, "expected {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
