//! Formats Markdown tables and numbers.

use std::time::Duration;

use comfy_table::{Table, presets};

/// Prints a heading and a table.
pub fn print(title: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    println!("### {title}\n\n{table}\n");
}

/// Three significant digits, or the whole integer part if that is longer.
pub fn format_number(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 99.95.. => 0,
        size => (2.0 - size.log10().floor()) as usize,
    };
    format!("{value:.decimals$}")
}

pub fn format_duration(length: Duration) -> String {
    match length.as_secs_f64() {
        seconds @ ..1.0 => format!("{} ms", format_number(seconds * 1000.0)),
        seconds => format!("{} s", format_number(seconds)),
    }
}

pub fn format_memory(bytes: u64) -> String {
    format!("{} MiB", format_number(bytes as f64 / f64::from(1 << 20)))
}
