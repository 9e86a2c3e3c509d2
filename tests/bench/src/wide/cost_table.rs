//! A table with one row per job, whose cells have the values for a small and a large input.

use anyhow::Result;

use super::environment::{Cost, Environment};
use crate::table;

/// The costs of the jobs at one size.
#[derive(Default)]
pub struct CostTable(Vec<(String, Cost)>);

impl CostTable {
    pub fn add(&mut self, job: &str, cost: Cost) {
        self.0.push((job.into(), cost));
    }

    /// Runs and adds a command. `word` is replaced in `line` by `text`, which differs between runs.
    pub async fn command(
        &mut self,
        environment: &Environment,
        line: &str,
        (word, text): (&str, &str),
        expected_output: &str,
    ) -> Result<String> {
        let (cost, process_result) =
            environment.run(&line.replace(word, text), expected_output).await?;
        self.add(&format!("`{line}`"), cost);
        Ok(process_result.stdout)
    }

    /// Runs and adds commands, each with its expected output.
    pub async fn add_commands(
        &mut self,
        environment: &Environment,
        lines: &[(&str, &str)],
    ) -> Result<()> {
        for (line, expected_output) in lines {
            self.command(environment, line, ("", ""), expected_output).await?;
        }
        Ok(())
    }

    /// Adds a command that waits for the functions or for EKS.
    pub async fn add_waiting_command(
        &mut self,
        environment: &Environment,
        line: &str,
        expected_output: &str,
    ) -> Result<String> {
        let (cost, process_result) =
            environment.run_with_stack_running(line, expected_output).await?;
        self.add(&format!("`{line}` (waits)"), cost);
        Ok(process_result.stdout)
    }
}

pub fn print(title: &str, small: CostTable, large: CostTable) {
    let rows = small.0.into_iter().zip(large.0).map(|((job, small), (_, large))| {
        let both = |show: fn(Cost) -> String| format!("{} / {}", show(small), show(large));
        vec![
            job,
            both(|cost| table::format_duration(cost.wall)),
            both(|cost| table::format_duration(cost.usage.cpu)),
            both(|cost| table::format_memory(cost.usage.peak)),
            both(|cost| cost.calls.to_string()),
        ]
    });
    table::print(title, &["Job", "Wall time", "CPU", "Peak memory", "Calls"], rows);
}
