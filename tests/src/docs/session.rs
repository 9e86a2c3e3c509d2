//! Runs one page's commands in order against a sandbox.

use std::{
    collections::BTreeMap,
    fs::File,
    path::Path,
    time::{Duration, Instant},
};

use addonkeeper_core::outcome::Status;
use addonkeeper_scenario::{Event, Scenario};
use jiff::SignedDuration;
use serde_json::json;
use tokio::sync::OnceCell;

use super::{CheckResult, commands::ShellCommand, ensure, read_file};
use crate::{cli::TestCli, repository};

const FIXTURE_DIRECTORY: &str = "tests/src/docs/fixtures";

/// The example run ID in pages. It is replaced by the fixture's last successful run.
const EXAMPLE_RUN: &str = "20270112T094200Z-5f0c2a9e41";

/// A command that takes this long is waiting for a state that its fixture never reaches.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(180);

pub struct Session<'a> {
    page: &'a str,
    variables: BTreeMap<String, String>,
    /// With the id for [`EXAMPLE_RUN`]. Many pages run nothing, and so need no sandbox.
    started: OnceCell<(TestCli, Option<String>)>,
}

impl<'a> Session<'a> {
    pub fn new(page: &'a str) -> Self {
        Self { page, variables: BTreeMap::new(), started: OnceCell::new() }
    }

    fn get_fixture_path(&self) -> String {
        format!("{FIXTURE_DIRECTORY}/{}.yaml", Path::new(self.page).file_stem().unwrap().display())
    }

    async fn start(&self) -> &(TestCli, Option<String>) {
        let start = async || {
            let page_fixture =
                Some(self.get_fixture_path()).filter(|file| repository(file).exists());
            let fixture =
                read_file(&page_fixture.unwrap_or(format!("{FIXTURE_DIRECTORY}/default.yaml")));
            let (cli, events) =
                (TestCli::new(&fixture).await, Scenario::parse(&fixture).unwrap().events);
            let report = cli.world.run(&events, None).await.unwrap();
            let mut outcomes = report.outcomes.into_iter().map(|published| published.outcome);
            let last = outcomes.rfind(|outcome| outcome.status == Status::Succeeded);
            (cli, last.map(|outcome| outcome.run))
        };
        self.started.get_or_init(start).await
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub async fn write(&self, name: &str, text: &str) {
        self.start().await.0.write(name, text);
    }

    /// Simulates `aws eks update-cluster-version`, and runs the stack's functions.
    pub async fn upgrade(&self, arguments: &[String]) -> CheckResult {
        let value = |flag: &str| {
            let value = arguments.iter().skip_while(|word| *word != flag).nth(1);
            value.ok_or(format!("it needs {flag}"))
        };
        let (cluster, to) = (value("--name")?, value("--kubernetes-version")?);
        let event = json!({"cluster": cluster, "upgrade": {"to": to}});
        let event: Event = serde_json::from_value(event).map_err(|error| error.to_string())?;
        let report = self.start().await.0.world.run(&[event], None).await;
        report.map(drop).map_err(|error| error.to_string())
    }

    /// Runs `addonkeeper` concurrently with the stack's functions.
    pub async fn run(&self, line: &ShellCommand) -> CheckResult {
        let (cli, run) = self.start().await;
        let mut command = cli.build_command("");
        command.envs(&self.variables).envs(line.variables.clone());
        for word in &line.words[1..] {
            match run {
                Some(run) if word == EXAMPLE_RUN => command.arg(run),
                _ if word.contains('/') && repository(word).is_file() => {
                    command.arg(repository(word))
                }
                _ => command.arg(word),
            };
        }
        // Skips the confirmation prompt.
        if line.words.join(" ").starts_with("addonkeeper rollout start") {
            command.arg("--yes");
        }
        // Redirect to files, since an unread pipe would fill and block.
        let [stdout, stderr] = [line.output.as_deref().unwrap_or(".stdout"), ".stderr"]
            .map(|file| cli.directory.path().join(Path::new(file).file_name().unwrap()));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let (mut child, started) = (command.spawn().unwrap(), Instant::now());
        let status = loop {
            tokio::time::sleep(Duration::from_millis(50)).await;
            let status = child.try_wait().unwrap();
            cli.world.run(&[], Some(SignedDuration::from_secs(20))).await.unwrap();
            match status {
                Some(status) => break status,
                None if started.elapsed() > COMMAND_TIMEOUT => child.kill().unwrap(),
                None => {}
            }
        };
        let output_text =
            [stdout, stderr].map(|file| std::fs::read_to_string(file).unwrap()).concat();
        ensure(
            status.code() == Some(line.exit_code),
            format!(
                "expected exit code {}, and got {status}:\n{output_text}Fix the command, end it in `# exits N`, or set up what it needs in {}",
                line.exit_code,
                self.get_fixture_path()
            ),
        )
    }
}
