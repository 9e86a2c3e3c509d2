//! Policy validation errors, with their positions and suggested fixes.

use std::fmt;

use serde::Serialize;

use super::limits;

/// A position in a text. Both numbers are 1-based.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// One validation error, displayed as one line. It quotes no rejected value, since any value may be
/// misplaced configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(flatten)]
    pub at: Option<Position>,
    /// The item's ID, or its number in the file. Empty for a file-level problem.
    pub item: String,
    /// A dotted path. Empty for an item-level problem.
    pub field: String,
    pub fault: Box<str>,
    pub fix: Box<str>,
}

impl Problem {
    pub(super) fn new(
        at: Option<Position>,
        fault: impl Into<Box<str>>,
        fix: impl Into<Box<str>>,
    ) -> Self {
        Self { at, fault: fault.into(), fix: fix.into(), ..Self::default() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_deref().map(escape_for_display), self.at) {
            (Some(file), Some(at)) => write!(f, "{file}:{}:{}: ", at.line, at.column)?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(at)) => write!(f, "line {}, column {}: ", at.line, at.column)?,
            (None, None) => {}
        }
        for part in [&self.item, &self.field].into_iter().filter(|part| !part.is_empty()) {
            write!(f, "{part}: ")?;
        }
        write!(f, "{}; {}", self.fault, self.fix)
    }
}

impl std::error::Error for Problem {}

/// The first [`limits::PROBLEMS`] of `problems`, followed by a notice if there are more.
pub fn truncate_problems(problems: impl IntoIterator<Item = Problem>) -> Vec<Problem> {
    let mut problems = problems.into_iter();
    let mut reported: Vec<_> = problems.by_ref().take(limits::PROBLEMS).collect();
    if problems.next().is_some() {
        let fault = format!("there are more problems than these {}", limits::PROBLEMS);
        reported.push(Problem::new(None, fault, "correct them to see the rest"));
    }
    reported
}

/// Adds `problem` unless it is a duplicate, or `problems` already exceeds [`limits::PROBLEMS`].
pub(super) fn push_problem(problems: &mut Vec<Problem>, problem: Problem) {
    if problems.len() <= limits::PROBLEMS && !problems.contains(&problem) {
        problems.push(problem);
    }
}

/// Truncates `text` and escapes its control characters, for terminals and logs.
pub(super) fn escape_for_display(text: &str) -> String {
    const MAX_LENGTH: usize = 200;
    let mut escaped = String::new();
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == MAX_LENGTH => return escaped + "…",
            '"' | '\'' | '\\' => escaped.push(c),
            _ => escaped.extend(c.escape_debug()),
        }
    }
    escaped
}

/// Replaces a key or an ID that may be pasted configuration.
pub(super) const REDACTED: &str = "(redacted)";

/// Whether `text` is one short word, which cannot contain both a key and its value.
pub(super) fn is_identifier(text: &str) -> bool {
    const MAX_IDENTIFIER_BYTES: usize = 100;
    text.len() <= MAX_IDENTIFIER_BYTES
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./*".contains(&byte))
}
