//! Prints policy items and their values.

use std::io::Write;

use addonkeeper_core::{
    hash_key::HashKey,
    policy::{self, Item},
};
use anyhow::Result;
use serde_json::Value;

use crate::render;

/// Prints `items` in the input format of `apply`, widest level first.
pub fn print_items(mut items: Vec<Item>, json: bool) -> Result<()> {
    items.sort_by(|a, b| a.id().cmp(&b.id()));
    if json {
        return render::print_json(&items);
    }
    // Not trimmed: trailing line breaks may belong to the last value.
    Ok(render::stdout().write_all(policy::write_yaml(&items)?.as_bytes())?)
}

#[derive(clap::Args, Clone, Copy)]
pub struct RedactionArgs {
    /// Show configuration values, which may be secrets, instead of their hashes
    #[arg(long)]
    show_values: bool,
}

impl RedactionArgs {
    pub fn redact(self, field: &str, value: &Value, hash_key: &HashKey) -> Value {
        if field.contains(".configuration.") && !self.show_values {
            format!("hash:{}", hash_key.hash(value.to_string())).into()
        } else {
            value.clone()
        }
    }
}

/// Strings are unquoted, except in configuration, where "1" and 1 differ.
pub fn format_value(field: &str, value: &Value) -> String {
    match value {
        Value::String(text) if !field.contains(".configuration.") || text.starts_with("hash:") => {
            text.clone()
        }
        _ => value.to_string(),
    }
}
