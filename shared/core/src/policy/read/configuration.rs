//! The `configuration` field, which is preserved verbatim. No message here may quote a value.

use serde_json::{Map, Number, Value};

use super::{
    reader::{Reader, Syntax},
    values::new_problem,
};
use crate::{
    configuration::Configuration,
    policy::{
        limits,
        problem::Problem,
        tree::{Node, NodeValue, ScalarKind},
        yaml,
    },
};

/// Parses `configurationValues`, which EKS holds as JSON or YAML text, by the rules for a policy.
/// The parser's own message would quote the text, so there is none.
pub fn parse_configuration(text: &str) -> Option<Configuration> {
    match serde_json::from_str(text) {
        // Only a float can differ from its source text, which `serde_json` does not keep.
        Ok(Value::Object(map)) if map.values().any(contains_float) => {
            read_configuration(text, Syntax::Json).or(Some(Configuration(map)))
        }
        Ok(Value::Object(map)) => Some(Configuration(map)),
        _ => read_configuration(text, Syntax::Yaml),
    }
}

fn contains_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(contains_float),
        Value::Object(map) => map.values().any(contains_float),
        _ => value.is_f64(),
    }
}

fn read_configuration(text: &str, syntax: Syntax) -> Option<Configuration> {
    let mut reader = Reader { syntax, ..Reader::default() };
    let values = read_configuration_field(
        &mut reader,
        &Node::new(None, NodeValue::Scalar(text.into(), ScalarKind::Text)),
    );
    reader.problems.is_empty().then_some(values)
}

pub(super) fn read_configuration_field(reader: &mut Reader, node: &Node) -> Configuration {
    let NodeValue::Scalar(text, _) = &node.content else {
        return read_configuration_values(reader, node);
    };
    let previous_count = reader.problems.len();
    let values = match yaml::parse_documents(text, limits::ITEM_BYTES).as_deref() {
        Ok([]) => Configuration::default(),
        Ok([document]) => read_configuration_values(reader, document),
        Ok([_, second, ..]) => {
            reader.add_problem(
                second.at,
                new_problem("the text holds several documents", "keep one"),
            );
            Configuration::default()
        }
        Err(problem) => {
            reader.add_problem(problem.at, problem.clone());
            Configuration::default()
        }
    };
    // These positions are relative to the embedded text, not to the file.
    for Problem { at, fault, .. } in &mut reader.problems[previous_count..] {
        if let Some(inner) = std::mem::replace(at, node.at) {
            *fault = format!("{fault} (line {}, column {} of the text)", inner.line, inner.column)
                .into();
        }
    }
    values
}

fn read_configuration_values(reader: &mut Reader, node: &Node) -> Configuration {
    if node.depth > limits::CONFIGURATION_DEPTH {
        let message = format!("nested more than {} levels deep", limits::CONFIGURATION_DEPTH);
        reader.add_problem(node.at, new_problem(message, "flatten it"));
        return Configuration::default();
    }
    Configuration(read_object(reader, node))
}

fn read_object(reader: &mut Reader, node: &Node) -> Map<String, Value> {
    let mut object = Map::new();
    for entry in reader.map(node) {
        // `{TOKEN:secret}` is one key with no value, and keys are shown in records.
        if entry.lacks_colon()
            || entry.key.contains('=')
            || (entry.value.is_blank() && entry.key.contains(':'))
        {
            reader.add_problem(
                    entry.at,
                    new_problem("a key has run into its value", "write `key: value`, with a space, and put a value that holds a comma in quotes"),
                );
            continue;
        }
        reader.with_path(entry.redact_key(), |reader| {
            let value = read_value(reader, &entry.value);
            if object.insert(entry.key.to_string(), value).is_some() {
                reader.report_duplicate(entry);
            }
        });
    }
    object
}

fn read_value(reader: &mut Reader, node: &Node) -> Value {
    match &node.content {
        NodeValue::Null => Value::Null,
        NodeValue::List(nodes) => nodes.iter().map(|node| read_value(reader, node)).collect(),
        NodeValue::Map(_) => read_object(reader, node).into(),
        NodeValue::Scalar(text, ScalarKind::Text) => (**text).into(),
        NodeValue::Scalar(text, ScalarKind::Unquoted) => match reader.syntax {
            Syntax::Yaml => parse_unquoted(text),
            Syntax::Json => {
                parse_exact_number(text).map_or_else(|| parse_unquoted(text), Value::Number)
            }
        },
        NodeValue::Scalar(text, ScalarKind::Number) => {
            let number = text
                .parse::<Number>()
                .map_err(|_| new_problem("not a number", "store it as a String"));
            reader.check(node.at, number).into()
        }
    }
}

/// A scalar that would not round-trip as a number (`1.30`, `007`) stays a string, as does `off`.
/// The add-on's schema then accepts or rejects it, whereas coercion could silently change a
/// setting.
fn parse_unquoted(text: &str) -> Value {
    // `1.0e-7` can only be a number, whereas `123e45` may be a commit hash.
    let scientific = text.contains('.') && text.contains(['e', 'E']);
    match text {
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => text
            .parse::<Number>()
            .ok()
            .filter(|number| number.to_string() == text || scientific)
            .map_or_else(|| text.into(), Value::Number),
    }
}

/// `text` as a number, unless that would round it. In JSON, `1.30` and `1.3` are the same number.
fn parse_exact_number(text: &str) -> Option<Number> {
    let extract_significant_digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let number = text.parse::<Number>().ok()?;
    (extract_significant_digits(&number.to_string()) == extract_significant_digits(text))
        .then_some(number)
}
