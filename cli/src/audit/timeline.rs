//! The timeline of one run, built from its audit records. Used by `audit` and `report`.

use addonkeeper_core::{
    audit::{Record, RecordKind},
    configuration::Change,
    outcome::{AddonResult, Status},
    run::Trigger,
};
use jiff::Timestamp;

use super::filter::AuditRow;
use crate::render::{BOLD, DIM, ERROR, SUCCESS, WARNING, sanitize};

pub struct Timeline {
    pub run: String,
    pub cluster: String,
    pub started_at: Timestamp,
    pub trigger: Option<Trigger>,
    /// `None` while the run is in progress.
    pub status: Option<Status>,
    pub caller: Option<String>,
    pub kubernetes: Option<String>,
    /// The hash and the JSON of each policy that the run used, in order.
    pub policies: Vec<(String, serde_json::Value)>,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub time: Timestamp,
    pub kind: RecordKind,
    pub severity: Severity,
    pub title: String,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Severity {
    pub fn from_status(status: Option<Status>) -> Self {
        match status {
            Some(Status::Succeeded) => Self::Good,
            Some(Status::Failed) => Self::Bad,
            Some(Status::Blocked) => Self::Warning,
            _ => Self::Plain,
        }
    }
}

fn format_change(Change { path, before, after }: &Change) -> String {
    let hash = |hash: &Option<String>| format!("{:.12}", hash.as_deref().unwrap_or("none"));
    format!("{path}: {} -> {}", hash(before), hash(after))
}

fn format_row(row: &AuditRow) -> String {
    let parts = [
        row.addon.map(ToString::to_string).unwrap_or_default(),
        row.format_result(),
        row.format_versions(),
        row.reason.map(|reason| format!("({reason})")).unwrap_or_default(),
    ];
    let head = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ");
    let is_change = row.result.is_some_and(AddonResult::is_change);
    let unverified = if is_change && row.verified == Some(false) { " Not verified." } else { "" };
    format!("{head}: {}{unverified}", row.message)
}

impl Entry {
    pub fn from_record(record: &Record) -> Self {
        let details = &record.details;
        let prefix_addon = |text: &str| match &details.addon {
            Some(addon) if !text.contains(addon.as_str()) => format!("{addon}: {text}"),
            _ => text.into(),
        };
        let mut notes = Vec::new();
        let title = match (details.status, details.result.zip(details.reason)) {
            (Some(status), _) => {
                notes.extend(AuditRow::from_record(record).iter().map(format_row));
                format!("Run {status}")
            }
            (_, Some((result, reason))) => {
                notes.push(record.message.clone());
                prefix_addon(&format!("{result} ({reason})"))
            }
            _ => prefix_addon(&record.message),
        };
        notes.extend(
            details.changes.iter().filter(|_| record.kind != RecordKind::Step).map(format_change),
        );
        notes.extend(details.problems.iter().cloned());
        notes.extend(details.token.iter().map(|token| format!("Request token {token}")));
        notes.extend(details.update_id.iter().map(|id| format!("EKS update {id}")));
        let severity = match details.result {
            Some(result) if result.is_failure() => Severity::Bad,
            Some(result) if result.is_change() => Severity::Good,
            Some(AddonResult::Blocked) => Severity::Warning,
            _ if !details.problems.is_empty() => Severity::Warning,
            _ => Severity::from_status(details.status),
        };
        Self { time: record.time, kind: record.kind, severity, title, notes }
    }
}

/// An access record, or a retry that is blocked again, does not reopen a suspended run.
fn get_run_status(records: &[Record]) -> Option<Status> {
    let last = &records.iter().rfind(|record| record.kind != RecordKind::Access)?.details;
    let last_status = records.iter().rev().find_map(|record| record.details.status);
    last.status.or(last_status.filter(|_| last.result == Some(AddonResult::Blocked)))
}

impl Timeline {
    /// `records` belong to one run and are sorted oldest first.
    pub fn from_records(records: &[Record]) -> Option<Self> {
        let (first, last) = records.first().zip(records.last())?;
        let newest = || records.iter().rev().map(|record| &record.details);
        let mut policies: Vec<_> = (records.iter())
            .filter_map(|record| {
                record.details.policy_hash.as_ref().zip(record.details.policy.as_ref())
            })
            .collect();
        policies.dedup_by_key(|(hash, _)| *hash);
        Some(Self {
            run: first.details.run.clone()?,
            cluster: first.subject.clone(),
            started_at: first.details.started_at.unwrap_or(first.time),
            trigger: first.details.trigger,
            status: get_run_status(records),
            caller: newest().find_map(|details| details.caller.clone()),
            kubernetes: last.details.kubernetes.map(|version| version.to_string()),
            policies: policies
                .iter()
                .map(|(hash, policy)| ((*hash).clone(), (*policy).clone()))
                .collect(),
            entries: records.iter().map(Entry::from_record).collect(),
        })
    }

    pub fn cluster_name(&self) -> &str {
        self.cluster.rsplit('/').next().unwrap_or_default()
    }

    pub fn get_severity(&self) -> Severity {
        Severity::from_status(self.status)
    }

    pub fn format_status(&self) -> String {
        self.status.map_or("in progress".into(), |status| status.to_string())
    }

    /// The run's attributes, as name and value pairs.
    pub fn list_attributes(&self) -> Vec<(&'static str, String)> {
        let attributes = [
            ("Trigger", self.trigger.map(|trigger| trigger.to_string())),
            ("Caller", Some(self.caller.clone().unwrap_or_else(|| "not recorded".into()))),
            ("Kubernetes", self.kubernetes.clone()),
        ];
        let hashes = self.policies.iter().map(|(hash, _)| ("Policy", hash.clone()));
        attributes
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .chain(hashes)
            .collect()
    }

    pub fn format_text(&self) -> String {
        let mut lines =
            vec![format!("{BOLD}Run {}{BOLD:#}: {}", sanitize(&self.run), self.format_status())];
        let head =
            [("Cluster", self.cluster.clone()), ("Started", format!("{:.0}", self.started_at))];
        let attributes = head.into_iter().chain(self.list_attributes());
        lines.extend(attributes.map(|(name, value)| format!("  {name:10}  {}", sanitize(value))));
        lines.push(format!("\n{BOLD}Timeline{BOLD:#} (UTC)"));
        for Entry { time, kind, severity, title, notes } in &self.entries {
            let style = match severity {
                Severity::Plain => anstyle::Style::new(),
                Severity::Good => SUCCESS,
                Severity::Warning => WARNING,
                Severity::Bad => ERROR,
            };
            let time = time.strftime("%F %T");
            lines.push(format!(
                "  {DIM}{time}{DIM:#}  {kind:7}  {style}{}{style:#}",
                sanitize(title)
            ));
            lines.extend(notes.iter().map(|note| format!("{:34}{}", "", sanitize(note))));
        }
        for (hash, policy) in &self.policies {
            lines.push(format!(
                "\n{BOLD}Policy {}{BOLD:#}\n  {}",
                sanitize(hash),
                sanitize(policy)
            ));
        }
        lines.join("\n")
    }
}
