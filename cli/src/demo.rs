//! `demo`: runs a scenario through the real handlers in the sandbox.

use std::{collections::BTreeMap, path::Path};

use addonkeeper_core::{outcome::Outcome, step::list};
use addonkeeper_scenario::{
    DEMOS, Entry, EntryKind, Error, Options, Report, Scenario, run_scenario,
};
use anyhow::Result;
use serde_json::json;

use crate::{
    context::{Context, create_state_directory, get_store_path},
    exit::{Exit, bad_input},
    render::{self, BOLD, DIM, ERROR, SUCCESS, WARNING, outcome::format_versions, sanitize},
};

/// Above these limits, the timeline is truncated and the outcomes are aggregated.
const MAX_ENTRIES: usize = 60;
const MAX_OUTCOMES: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario file, or one that is built in: fleet, bad-release, good-release
    #[arg(default_value = "fleet")]
    scenario: String,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let json = context.wants_json()?;
    let scenario =
        Scenario::demo(&args.scenario).unwrap_or_else(|| Scenario::read(Path::new(&args.scenario)));
    let scenario = scenario.map_err(|error| match error {
        Error::Unreadable(..) => {
            let names = list(DEMOS.iter().map(|(name, _)| name));
            bad_input(format!("{error}. Give a scenario file, or one of: {names}"))
        }
        _ => bad_input(error),
    })?;
    let database = context.state_dir.as_deref().map(get_store_path);
    if let Some((directory, file)) = context.state_dir.as_ref().zip(database.as_ref()) {
        if file.metadata().is_ok_and(|file| file.len() > 0) {
            return Err(bad_input(format!(
                "{} already contains a store, which the demo will not overwrite: name another directory",
                directory.display()
            )));
        }
        create_state_directory(directory)?;
    }
    let progress = render::start_spinner("Running the scenario");
    let report = run_scenario(&scenario, Options { database, ..Options::default() })
        .await
        .map_err(|error| match error {
            Error::Invalid(_) => bad_input(error),
            _ => error.into(),
        })?;
    drop(progress);

    let outcomes = report.list_final_outcomes();
    if json {
        render::print_json(&json!({"outcomes": outcomes}))?;
    } else {
        let table = if outcomes.len() > MAX_OUTCOMES {
            format_outcome_counts(&outcomes)
        } else {
            format_outcome_table(&outcomes)
        };
        render::print(format!(
            "{}\n\n{BOLD}Timeline{BOLD:#} (sandbox time)\n{}\n\n{BOLD}Outcomes{BOLD:#}\n{table}",
            sanitize(&scenario.about),
            format_timeline(&report)
        ))?;
    }
    report.problems.iter().for_each(|problem| render::print_error(problem));
    Ok(if report.problems.is_empty() { Exit::Done } else { Exit::Failed })
}

fn format_timeline(report: &Report) -> String {
    let is_truncated = report.timeline.len() > MAX_ENTRIES;
    // A truncated timeline keeps the first entries of each kind.
    let mut counts = BTreeMap::new();
    let entries: Vec<_> = (report.timeline.iter())
        .filter(|entry| {
            !is_truncated
                || *counts.entry(entry.kind).and_modify(|count| *count += 1).or_insert(1)
                    <= if entry.kind == EntryKind::Write { 20 } else { 6 }
        })
        .collect();
    let width = entries
        .iter()
        .filter_map(|entry| entry.cluster.as_ref())
        .map(String::len)
        .max()
        .unwrap_or(0);
    let line = |Entry { time, kind, cluster, text }: &&Entry| {
        let (label, style) = match kind {
            EntryKind::Event => ("event", DIM),
            EntryKind::Write => ("write", SUCCESS),
            EntryKind::Failure => ("fault", ERROR),
            EntryKind::Outcome => ("outcome", BOLD),
            EntryKind::Alert => ("alert", WARNING),
        };
        let seconds = time.duration_since(report.start).as_secs();
        let (elapsed, cluster) = (
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
            cluster.as_deref().unwrap_or(""),
        );
        format!(
            "{DIM}{elapsed:>8}{DIM:#}  {cluster:width$}  {style}{label:7}{style:#}  {}",
            sanitize(text)
        )
    };
    let mut lines: Vec<_> = entries.iter().map(line).collect();
    lines.extend(
        is_truncated.then(|| {
            format!("          and {} more entries", report.timeline.len() - entries.len())
        }),
    );
    lines.join("\n")
}

fn format_outcome_table(outcomes: &[&Outcome]) -> String {
    let rows = outcomes.iter().flat_map(|outcome| {
        outcome.addons.iter().enumerate().map(|(index, addon)| {
            let first_row_only = |text: String| if index == 0 { text } else { String::new() };
            [
                first_row_only(outcome.cluster.name().into()),
                first_row_only(outcome.status.to_string()),
                addon.name.to_string(),
                addon.result.to_string(),
                format_versions(addon),
                addon.reason.to_string(),
            ]
        })
    });
    render::format_table(["CLUSTER", "STATUS", "ADD-ON", "RESULT", "VERSION", "REASON"], rows)
}

fn format_outcome_counts(outcomes: &[&Outcome]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for addon in outcomes.iter().flat_map(|outcome| &outcome.addons) {
        *counts
            .entry((&addon.name, addon.result.to_string(), format_versions(addon), addon.reason))
            .or_default() += 1;
    }
    let rows = counts.into_iter().map(|((addon, result, versions, reason), runs)| {
        [runs.to_string(), addon.to_string(), result, versions, reason.to_string()]
    });
    render::format_table(["RUNS", "ADD-ON", "RESULT", "VERSION", "REASON"], rows)
}
