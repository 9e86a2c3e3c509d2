//! The results of a scenario run.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use addonkeeper_core::outcome::Outcome;
use addonkeeper_sandbox::{Call, DeadLetter, Function, get_last_segment};
use jiff::Timestamp;
use serde_json::Value;

use crate::{Error, World, runner::RunLog};

#[derive(Debug, Clone)]
pub struct Report {
    pub start: Timestamp,
    pub end: Timestamp,
    pub timeline: Vec<Entry>,
    /// In the order of publication, without repeats. Waiting outcomes are included.
    pub outcomes: Vec<Published>,
    /// The product's writes to EKS and Kubernetes that had an effect, in order.
    pub writes: Vec<Write>,
    /// The audit table's items as plain JSON, oldest first.
    pub audit: Vec<Value>,
    /// Every event on the stack's bus, in its envelope.
    pub events: Vec<Value>,
    pub alerts: Vec<String>,
    pub dead_letters: Vec<DeadLetter>,
    pub calls: Vec<Call>,
    pub messages: usize,
    pub invocations: BTreeMap<Function, usize>,
    /// Invocations that returned an error or were killed.
    pub failures: Vec<String>,
    /// Whether no work was pending at the end.
    pub is_quiescent: bool,
    /// Expectations that were not met and invariants that were violated.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub time: Timestamp,
    pub kind: EntryKind,
    /// The cluster's name.
    pub cluster: Option<String>,
    pub text: String,
}

/// In the order that entries of the same moment are listed in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    Event,
    Write,
    Failure,
    Outcome,
    Alert,
}

#[derive(Debug, Clone)]
pub struct Published {
    pub time: Timestamp,
    pub outcome: Outcome,
    /// The event's whole `detail`.
    pub detail: Value,
}

#[derive(Debug, Clone)]
pub struct Write {
    pub time: Timestamp,
    /// The cluster's ARN.
    pub cluster: String,
    /// Such as `UpdateAddon coredns v1.12.4-eksbuild.18` or `patch DaemonSet/kube-proxy`.
    pub text: String,
    /// Whether it is to the product's own access entry.
    pub is_access: bool,
}

impl Entry {
    pub(crate) fn new(time: Timestamp, kind: EntryKind, arn: Option<&str>, text: String) -> Self {
        Self { time, kind, cluster: arn.map(|arn| get_last_segment(arn).to_owned()), text }
    }
}

impl Report {
    pub(crate) fn build(world: &World, run_log: RunLog) -> Result<Self, Error> {
        let sandbox = &world.sandbox;
        let (calls, events, alerts) = (sandbox.calls(), sandbox.published(), sandbox.alerts());
        let writes: Vec<_> = calls.iter().filter_map(Write::of).collect();
        let outcomes = parse_outcomes(&events)?;
        let mut audit = sandbox.items("AuditTable")?;
        audit.sort_by(|a, b| a["key"].as_str().cmp(&b["key"].as_str()));

        let mut timeline = run_log.timeline;
        for Write { time, cluster, text, .. } in &writes {
            timeline.push(Entry::new(*time, EntryKind::Write, Some(cluster), text.clone()));
        }
        for Published { time, outcome, detail } in &outcomes {
            timeline.push(Entry::new(
                *time,
                EntryKind::Outcome,
                detail["cluster"].as_str(),
                format_summary(outcome),
            ));
        }
        timeline.extend(
            alerts
                .iter()
                .map(|(time, text)| Entry::new(*time, EntryKind::Alert, None, text.clone())),
        );
        timeline.sort_by_key(|entry| (entry.time, entry.kind));

        Ok(Self {
            start: sandbox.clock().start(),
            end: sandbox.clock().now(),
            events: events.into_iter().map(|(_, event)| event).collect(),
            alerts: alerts.into_iter().map(|(_, text)| text).collect(),
            dead_letters: sandbox.dead_letters(),
            messages: sandbox.count_sent_messages(),
            invocations: run_log.invocations,
            failures: run_log.failures,
            is_quiescent: run_log.is_quiescent,
            problems: Vec::new(),
            timeline,
            outcomes,
            writes,
            audit,
            calls,
        })
    }

    /// The last outcome of each run, in the order in which the runs first published.
    pub fn list_final_outcomes(&self) -> Vec<&Outcome> {
        let (mut indexes, mut last) = (HashMap::new(), Vec::new());
        for Published { outcome, detail, .. } in &self.outcomes {
            let index = *indexes.entry((&detail["cluster"], &outcome.run)).or_insert(last.len());
            match last.get_mut(index) {
                Some(earlier) => *earlier = outcome,
                None => last.push(outcome),
            }
        }
        last
    }

    /// How many calls the product made, by `service:Operation`.
    pub fn count_calls(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for call in self.calls.iter().filter(|call| call.function.is_some()) {
            *counts.entry(format!("{}:{}", call.service, call.operation)).or_default() += 1;
        }
        counts
    }

    /// How many of the product's calls were refused, by `service:Operation ErrorCode`.
    pub fn count_call_errors(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for call in self.calls.iter().filter(|call| call.function.is_some()) {
            if let Some(error) = &call.error {
                let name = format!("{}:{} {error}", call.service, call.operation);
                *counts.entry(name).or_default() += 1;
            }
        }
        counts
    }
}

/// The problems, then the timeline and the refused calls: what a failed test prints.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LINES: usize = 80;
        for problem in self.problems.iter().take(LINES) {
            writeln!(f, "- {problem}")?;
        }
        writeln!(f, "timeline:")?;
        for Entry { time, cluster, text, .. } in self.timeline.iter().take(LINES) {
            let elapsed = format!(
                "{:#}",
                jiff::SignedDuration::from_secs(time.duration_since(self.start).as_secs())
            );
            writeln!(f, "{elapsed:>13}  {}  {text}", cluster.as_deref().unwrap_or("-"))?;
        }
        writeln!(f, "refused calls: {:?}", self.count_call_errors())
    }
}

impl Write {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        if call.function.is_none() || !call.is_cluster_write() {
            return None;
        }
        let (request, operation) = (call.request(), &call.operation);
        let field = |name: &str| request[name].as_str().unwrap_or_default();
        let is_access = operation.contains("Access");
        let text = match field("namespace") {
            _ if is_access => format!("{operation} {}", get_last_segment(field("policyArn")))
                .trim_end()
                .to_owned(),
            _ if call.service == "eks" => describe_addon_call(operation, &request),
            "" | "kube-system" => format!("{operation} {}/{}", field("kind"), field("name")),
            namespace => format!("{operation} {}/{namespace}/{}", field("kind"), field("name")),
        };
        Some(Self { time: call.time, cluster: call.cluster.clone()?, text, is_access })
    }
}

/// Names `resolveConflicts` only where it is not the safe choice: `NONE` to create and `PRESERVE`
/// to update.
pub(crate) fn describe_addon_call(operation: &str, request: &Value) -> String {
    let resolve = request["resolveConflicts"].as_str().unwrap_or("NONE");
    let safe = if operation == "UpdateAddon" { "PRESERVE" } else { "NONE" };
    let words = [
        Some(operation),
        request["addonName"].as_str(),
        request["addonVersion"].as_str(),
        Some(resolve).filter(|resolve| *resolve != safe),
        (request["preserve"] == "true" || request["preserve"] == true).then_some("preserve"),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Publishing is at least once, so an outcome that equals its run's last one is a repeat.
fn parse_outcomes(events: &[(Timestamp, Value)]) -> Result<Vec<Published>, Error> {
    let (mut last, mut outcomes) = (HashMap::new(), Vec::new());
    for (time, event) in events.iter().filter(|(_, event)| event["detail-type"] == "Run Outcome") {
        let detail = &event["detail"];
        let outcome: Outcome = serde::Deserialize::deserialize(detail).map_err(Error::engine)?;
        if last.insert((&detail["cluster"], &detail["run"]), outcome.clone()).as_ref()
            != Some(&outcome)
        {
            outcomes.push(Published { time: *time, outcome, detail: detail.clone() });
        }
    }
    Ok(outcomes)
}

pub(crate) fn format_summary(outcome: &Outcome) -> String {
    let addons = outcome
        .addons
        .iter()
        .map(|addon| format!("{} {} ({})", addon.name, addon.result, addon.reason));
    format!("run {}: {}", outcome.status, addons.collect::<Vec<_>>().join(", "))
}
