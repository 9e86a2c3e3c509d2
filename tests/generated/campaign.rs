//! Runs a range of seeds, and keeps its statistics and shrunk failures.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::PathBuf,
    time::Instant,
};

use addonkeeper_scenario::Report;
use serde_json::{Value, json};

use super::{
    execution::{Execution, execute_scenario, format_scenario},
    generator::generate_scenario,
    history::Record,
    model::{get_items, get_text},
    shrinker::shrink_scenario,
};

const PROGRESS_INTERVAL: usize = 500;

#[derive(Default)]
pub struct Campaign {
    /// Receives `<kind>-<seed>.yaml` for each shrunk failure.
    pub output_directory: Option<PathBuf>,
    /// How many failures of each kind are shrunk.
    pub shrink_limit: usize,
    /// By kind of violation.
    pub failed_seeds: BTreeMap<String, Vec<u64>>,
    /// How many seeds reached each feature, such as `reason:crash-loop`.
    pub feature_counts: BTreeMap<String, usize>,
    seed_count: usize,
    attempt_count: usize,
    call_count: usize,
}

impl Campaign {
    pub fn new(shrink_limit: usize, output_directory: Option<PathBuf>) -> Self {
        Self { shrink_limit, output_directory, ..Self::default() }
    }

    pub fn run_seeds(&mut self, seeds: Range<u64>) {
        let started = Instant::now();
        for seed in seeds.clone() {
            self.run_seed(seed);
            if self.seed_count.is_multiple_of(PROGRESS_INTERVAL) || seed + 1 == seeds.end {
                let count = self.seed_count as f64;
                println!(
                    "{count} seeds, {:.1} seeds/s, {:.0} calls/seed, {:.2} attempts/seed, {} violations",
                    count / started.elapsed().as_secs_f64(),
                    self.call_count as f64 / count,
                    self.attempt_count as f64 / count,
                    self.failed_seeds.values().map(Vec::len).sum::<usize>(),
                );
            }
        }
    }

    pub fn assert_no_violation(&self) {
        assert!(self.failed_seeds.is_empty(), "failed seeds by kind: {:?}", self.failed_seeds);
    }

    fn run_seed(&mut self, seed: u64) {
        let execution = execute_scenario(generate_scenario(seed));
        self.seed_count += 1;
        self.attempt_count += execution.attempt_count;
        if let Some(report) = &execution.report {
            self.call_count += report.calls.iter().filter(|call| call.function.is_some()).count();
            for feature in list_features(&execution.scenario, report) {
                *self.feature_counts.entry(feature).or_default() += 1;
            }
        }
        let violations: BTreeMap<_, _> =
            execution.violations.iter().map(|found| (&found.kind, &found.message)).collect();
        for (kind, message) in violations {
            println!("seed {seed}: {kind}: {message}");
            let seeds = self.failed_seeds.entry(kind.clone()).or_default();
            seeds.push(seed);
            if seeds.len() <= self.shrink_limit {
                self.report_failure(seed, kind, &execution.scenario);
            }
        }
    }

    fn report_failure(&self, seed: u64, kind: &str, scenario: &Value) {
        let minimal = shrink_scenario(scenario.clone(), |candidate| {
            let execution = execute_scenario(candidate);
            execution.has_violation(kind).then_some(execution.scenario)
        });
        let file = format_failure(seed, kind, execute_scenario(minimal));
        match &self.output_directory {
            Some(directory) => {
                std::fs::create_dir_all(directory).unwrap();
                std::fs::write(directory.join(format!("{kind}-{seed}.yaml")), file).unwrap();
            }
            None => println!("{file}"),
        }
    }
}

/// A scenario file whose `about` is the violation, with the timeline in comments.
pub fn format_failure(seed: u64, kind: &str, execution: Execution) -> String {
    let Execution { mut scenario, report, violations, .. } = execution;
    let violation = violations.iter().find(|violation| violation.kind == kind);
    let message = violation.map_or("not reproduced", |violation| &violation.message);
    scenario["about"] = json!(format!("Seed {seed}, {kind}: {message}"));
    let timeline = report.map(|report| report.to_string()).unwrap_or_default();
    let comments: String = timeline.lines().map(|line| format!("# {line}\n")).collect();
    format_scenario(&scenario) + &comments
}

/// The events that were simulated, and the writes, triggers, results and reasons that followed.
fn list_features(scenario: &Value, report: &Report) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    for event in get_items(&scenario["events"]) {
        let keys = event.as_object().unwrap().keys();
        let actions = keys.filter(|key| *key != "at" && *key != "cluster");
        features.extend(actions.map(|action| format!("event:{action}")));
    }
    if report.failures.iter().any(|failure| failure.ends_with("killed")) {
        features.insert("failure:killed".into());
    }
    features.extend(
        report.calls.iter().filter_map(|call| Some(format!("error:{}", call.error.as_ref()?))),
    );
    for record in &report.audit {
        if record["kind"] == "intent" {
            let intent = Record { commit_time: 0, fields: record.clone() };
            features.insert(format!("write:{:?}", intent.get_write_kind()));
            features.insert(format!("trigger:{}", intent.get_text("trigger")));
        }
        features.extend(record["status"].as_str().map(|status| format!("status:{status}")));
        for entry in get_items(&record["addons"]).iter().filter(|_| record["status"] != "previewed")
        {
            features.extend(
                ["result", "reason"].map(|field| format!("{field}:{}", get_text(&entry[field]))),
            );
        }
    }
    features
}
