//! An object as a set of fields, divided as server-side apply divides it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::{fields as entries, text};

/// Maps that are owned and replaced whole.
const ATOMIC: [&str; 8] = [
    "selector",
    "labelSelector",
    "nodeSelector",
    "fieldRef",
    "configMapKeyRef",
    "secretKeyRef",
    "roleRef",
    "requiredDuringSchedulingIgnoredDuringExecution",
];

/// The merge keys of a list's items, in the order in which a field path prints them.
/// Any other list is one field.
fn get_list_keys(field: &str) -> Option<&'static [&'static str]> {
    match field {
        "containers" | "initContainers" | "env" | "volumes" | "imagePullSecrets" => Some(&["name"]),
        "volumeMounts" => Some(&["mountPath"]),
        "ports" => Some(&["containerPort", "port", "protocol"]),
        "topologySpreadConstraints" => Some(&["topologyKey", "whenUnsatisfiable"]),
        _ => None,
    }
}

fn format_item_key(keys: &[&str], item: &Value) -> String {
    let part = |key: &&str| match item.get(key) {
        None if *key == "protocol" => Some("protocol=\"TCP\"".to_owned()),
        found => found.map(|value| format!("{key}={value}")),
    };
    format!("[{}]", keys.iter().filter_map(part).collect::<Vec<_>>().join(","))
}

/// Every field that can have an owner, by its path.
pub fn list_leaf_fields(object: &Value) -> BTreeMap<String, &Value> {
    fn walk<'a>(value: &'a Value, field: &str, path: String, out: &mut Vec<(String, &'a Value)>) {
        match (value, get_list_keys(field)) {
            (Value::Object(map), _) if !ATOMIC.contains(&field) => {
                map.iter().for_each(|(key, child)| walk(child, key, format!("{path}.{key}"), out));
            }
            (Value::Array(list), Some(keys)) => {
                list.iter().for_each(|item| {
                    walk(item, "", path.clone() + &format_item_key(keys, item), out)
                });
            }
            _ => out.push((path, value)),
        }
    }
    let mut out = Vec::new();
    for (key, value) in entries(object) {
        match key.as_str() {
            "apiVersion" | "kind" | "status" => {}
            "metadata" => {
                for part in ["labels", "annotations"].into_iter().filter(|p| value[p].is_object()) {
                    walk(&value[part], part, format!(".metadata.{part}"), &mut out);
                }
            }
            _ => walk(value, key, format!(".{key}"), &mut out),
        }
    }
    out.into_iter().collect()
}

/// Lets `keep` change or drop each field. A list item is removed with its key, and a map or list
/// with its last entry.
pub fn retain(object: &mut Value, keep: &mut impl FnMut(&str, &mut Value) -> bool) {
    fn walk(
        value: &mut Value,
        field: &str,
        path: &str,
        keep: &mut impl FnMut(&str, &mut Value) -> bool,
    ) -> bool {
        match (value, get_list_keys(field)) {
            (Value::Object(map), _) if !ATOMIC.contains(&field) && !map.is_empty() => {
                map.retain(|key, child| walk(child, key, &format!("{path}.{key}"), keep));
                !map.is_empty()
            }
            (Value::Array(list), Some(keys)) if !list.is_empty() => {
                list.retain_mut(|item| {
                    let key = format_item_key(keys, item);
                    walk(item, "", &format!("{path}{key}"), keep)
                        && format_item_key(keys, item) == key
                });
                !list.is_empty()
            }
            (leaf, _) => keep(path, leaf),
        }
    }
    walk(object, "", "", keep);
}

/// Merges a strategic merge patch: `null` drops a field, and `$patch: delete` a list item.
pub fn patch(target: &mut Value, patch: &Value) {
    merge(target, patch, "", &[]);
}

/// Merges an applied configuration.
pub fn overlay(target: &mut Value, configuration: &Value) {
    merge(target, configuration, "", &ATOMIC);
}

fn merge(target: &mut Value, source: &Value, field: &str, atomic: &[&str]) {
    match (target, source, get_list_keys(field)) {
        (Value::Object(map), Value::Object(source), _) if !atomic.contains(&field) => {
            for (key, value) in source {
                let blank = match value {
                    Value::Null => {
                        map.remove(key);
                        continue;
                    }
                    Value::Object(_) => Value::Object(Default::default()),
                    _ => Value::Null,
                };
                merge(map.entry(key).or_insert(blank), value, key, atomic);
            }
        }
        (Value::Array(list), Value::Array(source), Some(keys)) => {
            let mut known: Vec<_> = list.iter().map(|item| format_item_key(keys, item)).collect();
            for item in source {
                let key = format_item_key(keys, item);
                let found = known.iter().position(|known| *known == key);
                match (found, text(&item["$patch"]) == "delete") {
                    (Some(index), false) => merge(&mut list[index], item, "", atomic),
                    (Some(index), true) => drop((list.remove(index), known.remove(index))),
                    (None, false) => {
                        list.push(item.clone());
                        known.push(key);
                    }
                    (None, true) => {}
                }
            }
        }
        (target, ..) => *target = source.clone(),
    }
}

/// Whether `actual` contains `expected`. `null` matches a missing field, and each item
/// of an expected list must match some item of the actual one.
pub fn matches(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(_) | Value::Null) => {
            // An empty map requires only that the object exists.
            (!expected.is_empty() || actual.is_object())
                && expected.iter().all(|(key, value)| matches(value, &actual[key]))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.iter().all(|expected| actual.iter().any(|item| matches(expected, item)))
        }
        _ => expected == actual,
    }
}
