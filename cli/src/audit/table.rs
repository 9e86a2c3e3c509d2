//! Streams audit rows as a table or as CSV.

use std::io::Write;

use addonkeeper_core::{arn::ClusterArn, audit::RecordKind, outcome::AddonResult};
use anyhow::Result;

use super::filter::AuditRow;
use crate::render::sanitize;

/// Column widths are computed from this many rows. A longer cell in a later row shifts only that
/// row.
const WIDTH_SAMPLE_ROWS: usize = 200;

/// Long enough to distinguish policies. JSON, CSV and the timeline have the full hash.
const HASH_PREFIX_LENGTH: usize = 12;

pub const COLUMNS: [&str; 20] = [
    "time",
    "subject",
    "kind",
    "run",
    "trigger",
    "caller",
    "policyHash",
    "kubernetes",
    "status",
    "addon",
    "result",
    "reason",
    "from",
    "to",
    "verified",
    "updateIds",
    "token",
    "changedPaths",
    "problems",
    "message",
];

fn format_optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn format_changed_paths(row: &AuditRow) -> String {
    Vec::from_iter(row.changes.iter().map(|change| change.path.as_str())).join(" ")
}

pub fn format_csv_cells(row: &AuditRow) -> [String; COLUMNS.len()] {
    let (record, details) = (row.record, &row.record.details);
    [
        format!("{:.3}", record.time),
        record.subject.clone(),
        record.kind.to_string(),
        format_optional(details.run.as_ref()),
        format_optional(details.trigger),
        format_optional(details.caller.as_ref()),
        format_optional(details.policy_hash.as_ref()),
        format_optional(details.kubernetes),
        format_optional(details.status),
        format_optional(row.addon),
        row.format_result(),
        format_optional(row.reason),
        format_optional(row.from),
        format_optional(row.to),
        format_optional(row.verified),
        row.update_ids.join(" "),
        format_optional(details.token.as_ref()),
        format_changed_paths(row),
        details.problems.join("; "),
        row.message.into(),
    ]
}

/// Writes CSV with spreadsheet formulas and terminal control characters escaped.
pub struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W, columns: &[&str]) -> Result<Self> {
        let mut csv = Self(csv::Writer::from_writer(out));
        csv.write_row(columns).map(|()| csv)
    }

    pub fn write_row(&mut self, cells: &[impl AsRef<str>]) -> Result<()> {
        Ok(self.0.write_record(cells.iter().map(|cell| escape_csv_formula(cell.as_ref())))?)
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

/// Where the list separator is `;`, a spreadsheet starts a new cell there too.
fn escape_csv_formula(cell: &str) -> String {
    let escape =
        |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            true => format!("'{part}"),
            false => part.into(),
        };
    Vec::from_iter(sanitize(cell).split(';').map(escape)).join(";")
}

pub struct TableWriter<W> {
    out: W,
    shows_subject: bool,
    buffered_rows: Vec<Vec<String>>,
    widths: Option<Vec<usize>>,
}

impl<W: Write> TableWriter<W> {
    pub fn new(out: W, shows_subject: bool) -> Self {
        Self { out, shows_subject, buffered_rows: Vec::new(), widths: None }
    }

    pub fn add_row(&mut self, row: &AuditRow) -> Result<()> {
        if self.buffered_rows.is_empty() && self.widths.is_none() {
            let titles = [
                "TIME (UTC)",
                "SUBJECT",
                "RECORD",
                "ADD-ON",
                "RESULT",
                "POLICY",
                "CALLER",
                "RUN",
                "DETAIL",
            ];
            self.buffer_row(titles.map(Into::into));
        }
        let (record, details) = (row.record, &row.record.details);
        let subject = record.subject.parse::<ClusterArn>();
        self.buffer_row([
            record.time.strftime("%F %T").to_string(),
            subject.map_or(record.subject.clone(), |arn| format!("{}/{}", arn.scope(), arn.name())),
            details.status.map_or(record.kind.to_string(), |status| format!("run {status}")),
            format_optional(row.addon),
            row.format_result(),
            format_optional(
                details.policy_hash.as_ref().map(|hash| format!("{hash:.HASH_PREFIX_LENGTH$}")),
            ),
            format_optional(details.caller.as_ref()),
            format_optional(details.run.as_ref()),
            format_detail(row),
        ]);
        if self.widths.is_some() || self.buffered_rows.len() > WIDTH_SAMPLE_ROWS {
            self.finish()
        } else {
            Ok(())
        }
    }

    fn buffer_row(&mut self, cells: [String; 9]) {
        let visible =
            cells.into_iter().enumerate().filter(|(index, _)| self.shows_subject || *index != 1);
        let row =
            visible.map(|(_, cell)| if cell.is_empty() { "-".into() } else { sanitize(cell) });
        self.buffered_rows.push(row.collect());
    }

    /// Flushes the buffered rows.
    pub fn finish(&mut self) -> Result<()> {
        let Some(first) = self.buffered_rows.first() else { return Ok(()) };
        let get_max_width = |index: usize| {
            self.buffered_rows.iter().map(|row| row[index].chars().count()).fold(0, usize::max)
        };
        // A formatting width above 65,535 panics, so the width is capped.
        let widths = self.widths.get_or_insert_with(|| {
            (0..first.len()).map(|index| get_max_width(index).min(120)).collect()
        });
        for row in self.buffered_rows.drain(..) {
            let padded = row.iter().zip(&*widths).map(|(cell, width)| format!("{cell:width$}"));
            writeln!(self.out, "{}", Vec::from_iter(padded).join("  ").trim_end())?;
        }
        Ok(())
    }
}

fn format_detail(row: &AuditRow) -> String {
    let is_routine =
        row.result.is_some_and(|result| result.is_change() || result == AddonResult::Unchanged);
    let versions =
        if row.record.kind == RecordKind::Fleet { String::new() } else { row.format_versions() };
    let parts = [
        versions.clone(),
        format_optional(row.reason.map(|reason| format!("({reason})"))),
        // These messages only repeat the versions.
        format_optional(
            (!(is_routine || row.record.kind == RecordKind::Intent) || versions.is_empty())
                .then_some(row.message),
        ),
        format_optional(
            (!row.changes.is_empty()).then(|| format!("Changed: {}", format_changed_paths(row))),
        ),
        row.record.details.problems.join("; "),
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ")
}

#[cfg(test)]
mod tests {
    use super::escape_csv_formula;

    #[test]
    fn formula_cells_are_escaped_as_text() {
        for formula in ["=1+1", "+1", "-1", "@SUM(A1)", " =1"] {
            assert_eq!(escape_csv_formula(formula), format!("'{formula}"));
        }
        assert_eq!(escape_csv_formula("\t=1"), "' =1");
        assert_eq!(escape_csv_formula("a;=1"), "a;'=1");
        assert_eq!(escape_csv_formula("v1.2-eksbuild.3; a=b"), "v1.2-eksbuild.3; a=b");
    }
}
