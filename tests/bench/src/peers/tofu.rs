//! OpenTofu's saved plan. It is slow to create, so all runs share one, and each run has its own
//! sandbox in which the cluster has the plan's name.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use tempfile::TempDir;

use super::{
    candidate::Candidate,
    fleet::{Fleet, build_cluster_spec},
    job::{Job, repository},
};
use crate::measure::Usage;

pub const CLUSTER: &str = "planned";

pub struct Plan {
    directory: TempDir,
    /// The sandbox in which the plan was created, for its call counts.
    pub fleet: Fleet,
    pub usage: Usage,
}

impl Plan {
    pub async fn new(job: &Job, candidate: Candidate) -> Result<Self> {
        let (directory, fleet) = (TempDir::new()?, Fleet::new(job, candidate, Vec::new()).await?);
        fleet.sandbox().add_clusters(&build_cluster_spec(CLUSTER)).await?;
        fleet.upgrade(CLUSTER).await?;
        for file in ["common.tf", &format!("{}.tf", candidate.order.name())] {
            let source = repository().join("tests/bench/peers/tofu").join(file);
            fs::copy(source, directory.path().join(file))?;
        }
        let variables = serde_json::json!({ "cluster": CLUSTER, "versions": job.targets });
        fs::write(directory.path().join("terraform.tfvars.json"), variables.to_string())?;

        let mut init = Command::new(repository().join(".ci/tofu"));
        init.arg("init").current_dir(&directory);
        fleet.run(init).await?.ensure_success()?;
        let plan = tofu(&["plan", "-no-color", "-out=plan"], directory.path());
        let usage = fleet.run(plan).await?.ensure_success()?.usage;
        Ok(Self { directory, fleet, usage })
    }

    /// `directory` is empty and exclusive to the run.
    pub fn apply(&self, directory: &Path) -> Result<Command> {
        for file in ["plan", ".terraform.lock.hcl"] {
            fs::copy(self.directory.path().join(file), directory.join(file))?;
        }
        let mut command = tofu(&["apply", "-no-color", "plan"], directory);
        command.env("TF_DATA_DIR", self.directory.path().join(".terraform"));
        Ok(command)
    }
}

fn tofu(arguments: &[&str], directory: &Path) -> Command {
    let mut command = Command::new(repository().join(".tools/tofu/bin/tofu"));
    command.args(arguments).current_dir(directory).env("CHECKPOINT_DISABLE", "1");
    command
}
