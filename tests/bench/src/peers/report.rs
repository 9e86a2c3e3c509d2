//! Prints each candidate's metrics, and compares them with the targets.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    candidate::{Candidate, Order, Tool},
    runner::Metrics,
    startup::Startup,
};
use crate::table::{self, format_duration, format_memory, format_number};

type Results = BTreeMap<Candidate, Metrics>;

/// Each is for one run, in seconds, bytes or calls.
#[derive(Clone, Copy)]
enum Measure {
    Delay,
    Cpu,
    Peak,
    Billed,
    EksCalls,
}

/// The worst of `own_tools` may be at most `limit` times the best of `peers`.
struct Target {
    name: &'static str,
    measure: Measure,
    own_tools: &'static [Tool],
    peers: &'static [Tool],
    limit: Limit,
}

type Limit = (f64, f64);

const STARTUP_LIMIT: Limit = (1.0, 10.0);

#[rustfmt::skip]
const TARGETS: [Target; 8] = [
    Target { name: "Delay, no add-on events", measure: Measure::Delay, own_tools: &[Tool::Stack], peers: Tool::PEERS, limit: (1.0, 2.0) },
    Target { name: "Delay, add-on events", measure: Measure::Delay, own_tools: &[Tool::StackWithEvents], peers: Tool::PEERS, limit: (1.0, 5.0) },
    Target { name: "Peak memory of `reconcile`", measure: Measure::Peak, own_tools: Tool::STACKS, peers: &[Tool::PythonFunction], limit: (1.0, 3.0) },
    Target { name: "CPU for a run", measure: Measure::Cpu, own_tools: Tool::STACKS, peers: Tool::PEERS, limit: (1.0, 3.0) },
    Target { name: "Billed time for a run", measure: Measure::Billed, own_tools: Tool::STACKS, peers: Tool::WAITING_FUNCTIONS, limit: (1.0, 20.0) },
    Target { name: "EKS calls for a run", measure: Measure::EksCalls, own_tools: Tool::STACKS, peers: &[Tool::Tofu], limit: (1.5, 1.0) },
    Target { name: "CPU of `sync`", measure: Measure::Cpu, own_tools: &[Tool::Sync], peers: &[Tool::PythonScript], limit: (1.0, 5.0) },
    Target { name: "Peak memory of `sync`", measure: Measure::Peak, own_tools: &[Tool::Sync], peers: &[Tool::PythonScript], limit: (1.0, 2.0) },
];

impl Measure {
    fn get_value(self, metrics: &Metrics) -> f64 {
        let total = match self {
            Self::Peak => return metrics.peak as f64,
            Self::Delay => metrics.delays.iter().sum::<Duration>().as_secs_f64(),
            Self::Cpu => metrics.cpu.as_secs_f64(),
            Self::Billed => metrics.billed.as_secs_f64(),
            Self::EksCalls => return get_mean_call_count(metrics, |name| name.starts_with("eks:")),
        };
        total / count_runs(metrics)
    }

    fn format_value(self, value: f64) -> String {
        match self {
            Self::Peak => format_memory(value as u64),
            Self::EksCalls => format_number(value),
            _ => format_seconds(value),
        }
    }
}

pub fn print_startups(startups: &[Startup]) {
    let rows = startups.iter().map(|startup| {
        let ends = startup.times.first().into_iter().chain(startup.times.last());
        let times = [startup.median()].into_iter().chain(ends.copied()).map(format_duration);
        [startup.name.into(), startup.times.len().to_string()].into_iter().chain(times).collect()
    });
    if !startups.is_empty() {
        let header = ["Program", "Starts", "Median", "Quickest", "Slowest"];
        table::print("Process start to first AWS request", &header, rows);
    }
}

pub fn print(results: &Results, startups: &[Startup]) {
    print_runs(results);
    print_calls(results);
    let mut rows = Vec::new();
    for target in &TARGETS {
        for order in [Order::Serial, Order::Parallel] {
            let metrics = |tools: &'static [Tool]| {
                tools.iter().filter_map(move |&tool| {
                    Some((tool, target.measure.get_value(results.get(&Candidate { order, tool })?)))
                })
            };
            let name = format!("{}, {}", target.name, order.name());
            let (own_tools, peers) = (metrics(target.own_tools), metrics(target.peers));
            rows.extend(compare_with_target(&name, target.measure, target.limit, own_tools, peers));
        }
    }
    let starts = |tools: &'static [Tool]| {
        let chosen = startups.iter().filter(|startup| tools.contains(&startup.tool));
        chosen.map(|startup| (startup.tool, startup.median().as_secs_f64()))
    };
    let (own_tools, peers) = (starts(Tool::STACKS), starts(Tool::PEERS));
    rows.extend(compare_with_target(
        "Start to first request",
        Measure::Delay,
        STARTUP_LIMIT,
        own_tools,
        peers,
    ));
    let header = ["Measure", "addonkeeper", "Best peer", "Ratio", "At most", "Target"];
    table::print("Targets", &header, rows);
}

/// `None` if either side has no result.
fn compare_with_target(
    name: &str,
    measure: Measure,
    (numerator, denominator): Limit,
    own_tools: impl Iterator<Item = (Tool, f64)>,
    peers: impl Iterator<Item = (Tool, f64)>,
) -> Option<Vec<String>> {
    let own_tools = own_tools.map(|(_, value)| value).max_by(f64::total_cmp)?;
    let (peer, best) = peers.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let ratio = |numerator: f64, denominator: f64| match denominator / numerator {
        inverse if inverse >= 2.0 => format!("1/{}", (inverse * 10.0).floor() / 10.0),
        _ => format!("{:.2}", numerator / denominator),
    };
    Some(vec![
        name.into(),
        measure.format_value(own_tools),
        format!("{} ({})", measure.format_value(best), peer.name()),
        ratio(own_tools, best),
        ratio(numerator, denominator),
        if own_tools * denominator <= best * numerator { "met" } else { "missed" }.into(),
    ])
}

fn print_runs(results: &Results) {
    let rows = results.iter().map(|(candidate, metrics)| {
        let show = |measure: Measure| measure.format_value(measure.get_value(metrics));
        vec![
            candidate.to_string(),
            metrics.delays.len().to_string(),
            format_seconds(metrics.work.as_secs_f64() / count_runs(metrics)),
            show(Measure::Delay) + &standard_error(metrics).unwrap_or_default(),
            format_duration(metrics.delays.iter().max().copied().unwrap_or_default()),
            show(Measure::Cpu),
            show(Measure::Peak),
            if metrics.billed.is_zero() { String::new() } else { show(Measure::Billed) },
            show(Measure::EksCalls),
            format_number(get_mean_call_count(metrics, |name| !name.starts_with("kubernetes:"))),
            format_number(metrics.starts as f64 / count_runs(metrics)),
        ]
    });
    #[rustfmt::skip]
    let header = [
        "Contender", "Clusters", "EKS's work", "Delay ± s.e.", "Longest delay", "CPU", "Peak memory",
        "Billed", "EKS calls", "AWS calls", "Process starts",
    ];
    table::print("The mean run", &header, rows);
}

fn print_calls(results: &Results) {
    let own_tools: Vec<_> =
        results.iter().filter(|(each, _)| !Tool::PEERS.contains(&each.tool)).collect();
    let names: BTreeSet<_> =
        own_tools.iter().flat_map(|(_, metrics)| metrics.calls.keys()).collect();
    let rows = names.into_iter().map(|name| {
        let counts = own_tools
            .iter()
            .map(|(_, metrics)| format_number(get_mean_call_count(metrics, |other| other == name)));
        [format!("`{name}`")].into_iter().chain(counts).collect()
    });
    let titles: Vec<_> = own_tools.iter().map(|(candidate, _)| candidate.to_string()).collect();
    let header: Vec<_> = ["Call"].into_iter().chain(titles.iter().map(String::as_str)).collect();
    if !own_tools.is_empty() {
        table::print("addonkeeper's calls in the mean run", &header, rows);
    }
}

fn count_runs(metrics: &Metrics) -> f64 {
    metrics.delays.len() as f64
}

fn get_mean_call_count(metrics: &Metrics, counts: impl Fn(&str) -> bool) -> f64 {
    let counted = metrics.calls.iter().filter(|(name, _)| counts(name));
    counted.map(|(_, count)| count).sum::<usize>() as f64 / count_runs(metrics)
}

/// The standard error of the mean delay. `None` for a single run.
fn standard_error(metrics: &Metrics) -> Option<String> {
    let (mean, count) = (Measure::Delay.get_value(metrics), count_runs(metrics));
    let squares: f64 =
        metrics.delays.iter().map(|delay| (delay.as_secs_f64() - mean).powi(2)).sum();
    (count > 1.0)
        .then(|| format!(" ± {}", format_seconds((squares / (count - 1.0) / count).sqrt())))
}

fn format_seconds(value: f64) -> String {
    format_duration(Duration::from_secs_f64(value))
}
