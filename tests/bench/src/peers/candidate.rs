//! The benchmarked tools, and the command that starts each.

use std::{
    fmt,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::job::{Job, TO, repository};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Tool {
    Stack,
    StackWithEvents,
    PythonFunction,
    NodeFunction,
    Tofu,
    Eksupgrade,
    Sync,
    PythonScript,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Order {
    Serial,
    Parallel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub order: Order,
    pub tool: Tool,
}

impl Tool {
    pub const STACKS: &[Self] = &[Self::Stack, Self::StackWithEvents];
    pub const WAITING_FUNCTIONS: &[Self] = &[Self::PythonFunction, Self::NodeFunction];
    pub const PEERS: &[Self] = &[
        Self::PythonFunction,
        Self::NodeFunction,
        Self::Tofu,
        Self::Eksupgrade,
        Self::PythonScript,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stack => "addonkeeper, no add-on events",
            Self::StackWithEvents => "addonkeeper, add-on events",
            Self::PythonFunction => "Python function",
            Self::NodeFunction => "Node function",
            Self::Tofu => "OpenTofu",
            Self::Eksupgrade => "eksupgrade",
            Self::Sync => "addonkeeper sync",
            Self::PythonScript => "Python script",
        }
    }
}

impl Order {
    pub fn name(self) -> &'static str {
        match self {
            Self::Serial => "serial",
            Self::Parallel => "parallel",
        }
    }
}

impl Candidate {
    pub fn all() -> impl Iterator<Item = Self> {
        let in_each_order =
            |&tool| Order::value_variants().iter().map(move |&order| Self { order, tool });
        let all = Tool::value_variants().iter().flat_map(in_each_order);
        all.filter(|each| (each.tool, each.order) != (Tool::Eksupgrade, Order::Parallel))
    }

    /// The runtime of a peer's function.
    pub fn function(self) -> Command {
        let mut command;
        if self.tool == Tool::NodeFunction {
            command = self.peer("peer-node/bin/node");
            command.args(["--use-openssl-ca", "node-runtime.cjs"]);
            command.env("NODE_PATH", repository().join(".tools/peer-node/node_modules"));
        } else {
            command = self.peer("peer-python/bin/python");
            command.args(["-m", "awslambdaric", "update_addons.handler"]);
        }
        command.stdout(Stdio::null());
        command
    }

    /// The command for one run. `directory` is empty and exclusive to the run.
    pub fn command(
        self,
        job: &Job,
        cluster: &str,
        region: &str,
        directory: &Path,
    ) -> Result<Command> {
        let mut command;
        match self.tool {
            Tool::Sync => {
                std::fs::write(
                    directory.join("policy.yaml"),
                    format!("order: {}", self.order.name()),
                )?;
                command = Command::new(&job.binaries.cli);
                command.args(["sync", "--cluster", cluster]);
                command.args(["--policy", "policy.yaml", "--state-dir", "state"]);
                command.current_dir(directory);
            }
            Tool::PythonScript => {
                command = self.peer("peer-python/bin/python");
                command.args(["update_addons.py", cluster]);
            }
            Tool::Eksupgrade => {
                command = self.peer("peer-eksupgrade/bin/eksupgrade");
                command.args([cluster, TO, region, "--no-interactive"]).env("TMPDIR", directory);
            }
            _ => bail!("{self} has no command"),
        }
        Ok(command)
    }

    fn peer(self, program: &str) -> Command {
        let mut command = Command::new(repository().join(".tools").join(program));
        command.current_dir(repository().join("tests/bench/peers")).env("ORDER", self.order.name());
        command
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.tool.name(), self.order.name())
    }
}
