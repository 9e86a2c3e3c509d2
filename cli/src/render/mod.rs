//! Output formatting. Text from policies, clusters and AWS passes through [`sanitize`].

pub mod outcome;
mod stream;

use std::{
    fmt::Display,
    io::{IsTerminal, Write},
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use comfy_table::{Attribute, Cell, ContentArrangement, Table, presets};
use indicatif::ProgressBar;
pub use stream::{IgnoreBrokenPipe, stderr, stdout};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const SUCCESS: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Returns `text` on one line, with control characters and bidirectional overrides escaped.
pub fn sanitize(text: impl Display) -> String {
    let mut sanitized = String::new();
    for c in text.to_string().chars() {
        match c {
            '\n' | '\r' | '\t' => sanitized.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                sanitized.extend(c.escape_unicode())
            }
            _ if c.is_control() => sanitized.extend(c.escape_unicode()),
            _ => sanitized.push(c),
        }
    }
    sanitized
}

/// Prints to standard output. Styles are stripped unless it is a terminal.
pub fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(IgnoreBrokenPipe(anstream::stdout().lock()), "{}", text.to_string().trim_end())?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// Prints a one-sentence result.
pub fn print_message(json: bool, message: &str) -> Result<crate::exit::Exit> {
    if json {
        print_json(&serde_json::json!({"message": message}))
    } else {
        print(sanitize(message))
    }?;
    Ok(crate::exit::Exit::Done)
}

/// Prints a progress line to standard error.
pub fn print_note(text: impl Display) {
    // A failed write to standard error cannot be reported.
    let _ = writeln!(stderr(), "{}", sanitize(text));
}

pub fn print_error(text: &str) {
    let _ = writeln!(stderr(), "{ERROR}error:{ERROR:#} {}", sanitize(text));
}

/// A spinner on standard error, hidden unless that is a terminal.
pub fn start_spinner(message: impl Display) -> ProgressBar {
    let spinner = ProgressBar::new_spinner()
        .with_message(sanitize(message))
        .with_finish(indicatif::ProgressFinish::AndClear);
    if std::io::stderr().is_terminal() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

/// A borderless table, wrapped to the terminal width.
pub fn format_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(header.map(|title| Cell::new(title).add_attribute(Attribute::Bold)));
    table.add_rows(rows.into_iter().map(|row| row.map(sanitize)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    #[test]
    fn sanitize_escapes_control_characters_and_replaces_line_breaks() {
        assert_eq!(super::sanitize("a\u{1b}[2J\u{9b}\nb\u{202e}"), r"a\u{1b}[2J\u{9b} b\u{202e}");
    }
}
