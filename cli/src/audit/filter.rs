//! Filters for audit records and their add-on rows.

use std::{fmt::Display, str::FromStr};

use addonkeeper_core::{
    addon::Addon,
    audit::{Record, RecordKind},
    configuration::Change,
    outcome::{AddonResult, Status},
    policy::parse_items,
    reason::Reason,
};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use strum::VariantArray;

use crate::parsers::parse_account_id;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (each takes a list, with commas)")]
pub struct Filter {
    #[arg(skip)]
    pub subject: Option<String>,
    /// The clusters and policy items of one account
    #[arg(long, value_name = "ID", value_parser = parse_account_id, help_heading = None)]
    pub account: Option<String>,
    /// Outcomes of runs with this status
    #[arg(long = "status", value_name = "STATUS", value_delimiter = ',', value_parser = build_enum_parser::<Status>(), ignore_case = true)]
    statuses: Vec<Status>,
    /// Records about this add-on
    #[arg(long = "addon", value_name = "NAME", value_delimiter = ',', value_parser = parse_addon_name)]
    addons: Vec<Addon>,
    /// Records with this reason code, as listed in docs/reasons.md
    #[arg(long = "reason", value_name = "CODE", value_delimiter = ',', value_parser = build_enum_parser::<Reason>(), ignore_case = true, hide_possible_values = true)]
    reasons: Vec<Reason>,
    /// Records of this kind. `step` gives one for each write, with its result
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', value_parser = build_enum_parser::<RecordKind>(), ignore_case = true)]
    pub kinds: Vec<RecordKind>,
}

fn build_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Display + FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    let names = T::VARIANTS.iter().map(|variant| &*variant.to_string().leak());
    PossibleValuesParser::new(names).try_map(|name| name.to_lowercase().parse::<T>())
}

/// Uses the policy reader, which accepts the alias `aws-node` and rejects the typo `vpc-cin`.
fn parse_addon_name(text: &str) -> Result<Addon, String> {
    let items =
        parse_items(&json!({"addons": {text: "skip"}}).to_string(), None).map_err(|problems| {
            problems
                .iter()
                .map(|problem| format!("{}: {}", problem.fault, problem.fix))
                .collect::<String>()
        })?;
    let addon = items.iter().flat_map(|item| item.fields().addons.keys()).next();
    addon.cloned().ok_or_else(|| "expected an add-on name".into())
}

/// One add-on or finding of a record, or the whole record if it has neither.
pub struct AuditRow<'a> {
    pub record: &'a Record,
    pub addon: Option<&'a Addon>,
    pub result: Option<AddonResult>,
    pub reason: Option<Reason>,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    pub verified: Option<bool>,
    pub update_ids: &'a [String],
    pub changes: &'a [Change],
    pub message: &'a str,
}

impl<'a> AuditRow<'a> {
    pub fn from_record(record: &'a Record) -> Vec<Self> {
        let details = &record.details;
        let record_row = AuditRow {
            record,
            addon: details.addon.as_ref(),
            result: details.result,
            reason: details.reason,
            from: details.from.as_deref(),
            to: details.to.as_deref(),
            verified: None,
            update_ids: details.update_id.as_slice(),
            changes: &details.changes,
            message: &record.message,
        };
        let addons = details.addons.iter().map(|addon| AuditRow {
            record,
            addon: Some(&addon.name),
            result: Some(addon.result),
            reason: Some(addon.reason),
            from: addon.from.as_deref(),
            to: addon.to.as_deref(),
            verified: Some(addon.verified),
            update_ids: &addon.update_ids,
            changes: &addon.configuration,
            message: &addon.message,
        });
        let findings = (details.findings.iter()).map(|finding| AuditRow {
            reason: Some(finding.reason),
            message: &finding.message,
            ..record_row
        });
        let part_rows: Vec<_> = addons.chain(findings).collect();
        if part_rows.is_empty() { vec![record_row] } else { part_rows }
    }

    /// The result, prefixed with `would-` in a preview to distinguish it from an applied change.
    pub fn format_result(&self) -> String {
        let previewed = self.record.details.status == Some(Status::Previewed);
        match self.result {
            Some(AddonResult::Updated) if previewed => "would-update".into(),
            Some(AddonResult::Installed) if previewed => "would-install".into(),
            Some(AddonResult::Removed) if previewed => "would-remove".into(),
            Some(result) => result.to_string(),
            None if self.record.kind == RecordKind::Outcome => "finding".into(),
            None => String::new(),
        }
    }

    pub fn format_versions(&self) -> String {
        match (self.from, self.to) {
            _ if self.addon.is_none() => String::new(),
            (from, to) if from == to => from.unwrap_or_default().into(),
            (from, to) => format!("{} -> {}", from.unwrap_or("none"), to.unwrap_or("none")),
        }
    }
}

fn matches_filter<T: PartialEq>(allowed: &[T], value: Option<&T>) -> bool {
    allowed.is_empty() || value.is_some_and(|value| allowed.contains(value))
}

impl Filter {
    pub fn matches(&self, record: &Record) -> bool {
        // The account ID is a field of an ARN, or the suffix of `policy/account:<id>`.
        let in_account = |account: &String| record.subject.split(':').any(|part| part == account);
        self.subject.as_ref().is_none_or(|subject| *subject == record.subject)
            && self.account.as_ref().is_none_or(in_account)
            && matches_filter(&self.kinds, Some(&record.kind))
            && matches_filter(&self.statuses, record.details.status.as_ref())
            && !self.get_matching_rows(record).is_empty()
    }

    /// The add-on filter and the reason filter must match the same row.
    pub fn get_matching_rows<'a>(&self, record: &'a Record) -> Vec<AuditRow<'a>> {
        let mut rows = AuditRow::from_record(record);
        rows.retain(|row| {
            matches_filter(&self.addons, row.addon)
                && matches_filter(&self.reasons, row.reason.as_ref())
        });
        rows
    }
}
