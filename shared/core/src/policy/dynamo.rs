//! DynamoDB JSON, in which each value is wrapped in its type: `{"id": {"S": "default"}}`.

use serde_json::{Map, Value, json};

use super::{
    problem::{Problem, push_problem},
    tree::{Entry, Node, NodeValue, ScalarKind},
};

const TYPES: [&str; 10] = ["S", "N", "BOOL", "NULL", "M", "L", "SS", "NS", "B", "BS"];

fn get_type_wrapper(node: &Node) -> Option<&Entry> {
    match node.entries()? {
        [only] if TYPES.contains(&&*only.key) => Some(only),
        _ => None,
    }
}

/// No policy field is a map whose only key is a type name, so one such value identifies the format.
pub(super) fn is_wrapped(item: &Node) -> bool {
    item.entries()
        .is_some_and(|map| map.iter().any(|entry| get_type_wrapper(&entry.value).is_some()))
}

/// The items of `document`, if it is a GetItem, Scan or Query response.
pub(super) fn extract_response_items(document: &Node) -> Option<Result<&Node, Problem>> {
    let mut items = None;
    let mut next_page = None;
    for entry in document.entries()? {
        match &*entry.key {
            "Item" | "Items" if items.is_none() => items = Some(&entry.value),
            "Count" | "ScannedCount" | "ConsumedCapacity" => {}
            "LastEvaluatedKey" | "NextToken" if entry.value.is_empty() => {}
            "LastEvaluatedKey" | "NextToken" => next_page = Some(entry),
            _ => return None,
        }
    }
    let build_partial_page_problem = |entry: &Entry| {
        let fix = "use `addonkeeper policy export`, or remove this key if the page is all you want";
        Problem::new(entry.at, "this is one page of a longer reply", fix)
    };
    items.map(|items| next_page.map_or(Ok(items), |entry| Err(build_partial_page_problem(entry))))
}

/// Removes the type wrappers of an attribute map. A value that cannot be unwrapped becomes null.
pub(super) fn unwrap_map(map: &Node, path: &str, problems: &mut Vec<Problem>) -> Node {
    let entries = map.entries().unwrap_or_default().iter().map(|entry| {
        let dot = if path.is_empty() { "" } else { "." };
        let path = format!("{path}{dot}{}", entry.redact_key());
        Entry { value: unwrap_value(&entry.value, &path, problems), ..entry.clone() }
    });
    Node::new(map.at, NodeValue::Map(entries.collect()))
}

fn unwrap_value(node: &Node, path: &str, problems: &mut Vec<Problem>) -> Node {
    let scalar = |node: &Node, scalar_kind| match &node.content {
        NodeValue::Scalar(text, _) => {
            Some(Node::new(node.at, NodeValue::Scalar(text.clone(), scalar_kind)))
        }
        _ => None,
    };
    let unwrapped = get_type_wrapper(node).and_then(|Entry { key, value, .. }| {
        let list = |nodes| Node::new(value.at, NodeValue::List(nodes));
        match (&**key, &value.content) {
            ("S", _) => scalar(value, ScalarKind::Text),
            ("N", _) => scalar(value, ScalarKind::Number),
            ("BOOL", _) if matches!(value.text(), Some("true" | "false")) => {
                scalar(value, ScalarKind::Unquoted)
            }
            ("NULL", _) => Some(Node::new(value.at, NodeValue::Null)),
            ("M", NodeValue::Map(_)) => Some(unwrap_map(value, path, problems)),
            ("L", NodeValue::List(nodes)) => {
                Some(list(nodes.iter().map(|node| unwrap_value(node, path, problems)).collect()))
            }
            ("SS" | "NS", NodeValue::List(nodes)) => {
                let scalar_kind =
                    if &**key == "SS" { ScalarKind::Text } else { ScalarKind::Number };
                let mut members: Vec<_> =
                    nodes.iter().map(|node| scalar(node, scalar_kind)).collect::<Option<_>>()?;
                // Sets are unordered, so sort them to make the result deterministic.
                members.sort_by(|a, b| a.text().cmp(&b.text()));
                Some(list(members.into()))
            }
            _ => None,
        }
    });
    unwrapped.unwrap_or_else(|| {
        let fault = "not a DynamoDB String, Number, Boolean, Null, Map, List or String set";
        let fix = r#"give it one of those types, as in {"S": "text"}"#;
        push_problem(problems, Problem { field: path.into(), ..Problem::new(node.at, fault, fix) });
        Node::new(node.at, NodeValue::Null)
    })
}

pub(super) fn wrap_map(map: &Map<String, Value>) -> Value {
    map.iter().map(|(key, value)| (key.clone(), wrap(value))).collect()
}

fn wrap(value: &Value) -> Value {
    match value {
        Value::Null => json!({ "NULL": true }),
        Value::Bool(flag) => json!({ "BOOL": flag }),
        Value::Number(number) => json!({ "N": number.to_string() }),
        Value::String(text) => json!({ "S": text }),
        Value::Array(values) => json!({ "L": values.iter().map(wrap).collect::<Value>() }),
        Value::Object(map) => json!({ "M": wrap_map(map) }),
    }
}

/// Whether DynamoDB returns `value` unchanged. It normalizes 1.0 to 1, and rejects an empty key.
pub(super) fn round_trips(value: &Value) -> bool {
    match value {
        Value::Number(number) => !number.is_f64(),
        Value::Array(values) => values.iter().all(round_trips),
        Value::Object(map) => map.iter().all(|(key, value)| !key.is_empty() && round_trips(value)),
        _ => true,
    }
}
