//! `audit`, `status`, `report` and `doctor`, and the stack's events, alerts and logs.

mod audit;
mod browser;
mod doctor;
mod published_output;
mod scale;
mod status;

use std::path::{Path, PathBuf};

use addonkeeper_scenario::{Options, Report, Scenario};
use serde_json::Value;

use crate::{
    cli::{CliOutput, TestCli},
    repository,
    scenarios::assert_scenario_passes,
};

/// HTML markup, a terminal escape sequence and a spreadsheet formula.
const HOSTILE: &str =
    "=1+1</template><img src=x onerror=alert(1)><script>alert(2)</script>\u{1b}[2J";

/// A directory for `--state-dir`.
struct TestDirectory(TestCli);

impl TestDirectory {
    async fn new() -> Self {
        Self(TestCli::new("about: nothing").await)
    }

    fn path(&self) -> &Path {
        self.0.directory.path()
    }

    /// The state after `demo` has run `fleet.yaml`.
    async fn from_demo_fleet() -> Self {
        let directory = Self::new().await;
        directory
            .run_ok(&["demo", repository("tests/src/operations/fleet.yaml").to_str().unwrap()])
            .await;
        directory
    }

    async fn from_scenario(yaml: &str) -> (Self, Report) {
        let directory = Self::new().await;
        let options =
            Options { database: Some(directory.get_database_path()), ..Options::default() };
        let report = assert_scenario_passes(&Scenario::parse(yaml).unwrap(), options).await;
        (directory, report)
    }

    fn get_database_path(&self) -> PathBuf {
        self.path().join("addonkeeper.db")
    }

    /// Runs a command with no AWS credentials.
    async fn run(&self, args: &[&str]) -> CliOutput {
        let mut command = self.0.build_command("--state-dir .");
        for name in
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_DEFAULT_REGION"]
        {
            command.env_remove(name);
        }
        let output = command.args(args).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CliOutput { code: output.status.code().unwrap(), stdout, stderr }
    }

    async fn run_ok(&self, args: &[&str]) -> String {
        self.run(args).await.assert_exit_code(0).stdout
    }

    async fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run_ok(&[args, &["--output", "json"]].concat()).await).unwrap()
    }

    async fn query_audit(&self, filters: &str) -> Vec<Value> {
        let args: Vec<_> = ["audit"].into_iter().chain(filters.split_whitespace()).collect();
        self.json(&args).await["records"].as_array().unwrap().clone()
    }

    async fn write_report(&self) -> PathBuf {
        let file = self.path().join("report.html");
        self.run_ok(&["report", "--out", file.to_str().unwrap()]).await;
        file
    }
}

#[track_caller]
fn assert_contains_all(text: &str, substrings: &[&str]) {
    for substring in substrings {
        assert!(text.contains(substring), "{substring:?} is not in:\n{text}");
    }
}

/// Asserts that a line of `text` contains all of `substrings`.
#[track_caller]
fn assert_has_line(text: &str, substrings: &[&str]) {
    let matches_all = |line: &str| substrings.iter().all(|substring| line.contains(substring));
    assert!(text.lines().any(matches_all), "no line has {substrings:?} in:\n{text}");
}
