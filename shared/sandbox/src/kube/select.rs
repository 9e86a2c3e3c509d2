//! Label selectors, and which nodes a pod may run on.

use std::sync::Arc;

use serde_json::Value;

use super::spec::{Node, NodeGroup};
use crate::json::{fields as entries, list as items, text};

/// A label or field selector from a query string.
pub struct Selector(Vec<Requirement>);

struct Requirement {
    key: String,
    operator: &'static str,
    values: Vec<String>,
}

impl Selector {
    pub fn parse(input: &str) -> Self {
        let mut depth = 0;
        let parts = input.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        Self(parts.map(str::trim).filter(|part| !part.is_empty()).map(parse_requirement).collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|requirement| requirement.key.as_str())
    }

    pub fn accepts<'a>(&self, lookup: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0
            .iter()
            .all(|r| is_satisfied(r.operator, lookup(&r.key), r.values.iter().map(String::as_str)))
    }
}

fn parse_requirement(part: &str) -> Requirement {
    let signs = [(" notin ", "NotIn"), (" in ", "In"), ("!=", "NotIn"), ("==", "In"), ("=", "In")];
    let compared = signs.into_iter().find_map(|(sign, operator)| {
        part.split_once(sign).map(|(key, values)| (key, operator, values))
    });
    let (key, operator, values) = compared.unwrap_or(match part.strip_prefix('!') {
        Some(key) => (key, "DoesNotExist", ""),
        None => (part, "Exists", ""),
    });
    let values = values.trim_matches([' ', '(', ')']).split(',').map(|v| v.trim().to_owned());
    Requirement { key: key.trim().to_owned(), operator, values: values.collect() }
}

fn is_satisfied<'a>(
    operator: &str,
    found: Option<&str>,
    mut values: impl Iterator<Item = &'a str>,
) -> bool {
    match operator {
        "In" => values.any(|value| Some(value) == found),
        "NotIn" => !values.any(|value| Some(value) == found),
        "Exists" => found.is_some(),
        "DoesNotExist" => found.is_none(),
        _ => false,
    }
}

/// Whether a Service sends traffic to the pods with these labels in its namespace.
pub fn service_selects(service: &Value, labels: &Value) -> bool {
    let selector = &service["spec"]["selector"];
    selector.is_object() && entries(selector).all(|(key, value)| labels[key] == *value)
}

/// The indexes of the nodes that satisfy a pod's selector, required affinity and tolerations.
pub fn find_eligible_nodes(pod: &Value, daemon: bool, nodes: &[Node]) -> Vec<usize> {
    let (mut found, mut start) = (Vec::new(), 0);
    for group_nodes in nodes.chunk_by(|a, b| Arc::ptr_eq(&a.group, &b.group)) {
        if is_eligible(pod, daemon, &group_nodes[0].group) {
            found.extend(start..start + group_nodes.len());
        }
        start += group_nodes.len();
    }
    found
}

fn is_eligible(pod: &Value, daemon: bool, group: &NodeGroup) -> bool {
    let label = |key: &str| group.labels.get(key).map(String::as_str);
    let term_holds = |term: &Value| {
        let expressions = items(&term["matchExpressions"]);
        !expressions.is_empty()
            && expressions.iter().all(|e| {
                let values = items(&e["values"]).iter().map(text);
                is_satisfied(text(&e["operator"]), label(text(&e["key"])), values)
            })
    };
    let tolerated = |(key, value): (&str, &str)| {
        (daemon && key == "node.kubernetes.io/unschedulable")
            || items(&pod["tolerations"]).iter().any(|t| {
                matches!(text(&t["effect"]), "" | "NoSchedule")
                    && ["", key].contains(&text(&t["key"]))
                    && (t["operator"] == "Exists" || text(&t["value"]) == value)
            })
    };
    let required =
        &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    entries(&pod["nodeSelector"]).all(|(key, value)| label(key) == value.as_str())
        && (required.is_null() || items(&required["nodeSelectorTerms"]).iter().any(term_holds))
        && group.taints().all(tolerated)
}
