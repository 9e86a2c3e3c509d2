//! The common tree that every input format is parsed into.
//!
//! A scalar keeps its text, because only the field determines whether `1.30` is a number. Children
//! are shared, so a YAML alias is measured without being expanded.

use std::rc::Rc;

use serde_json::Value;

use super::{
    limits,
    problem::{Position, Problem, REDACTED, is_identifier},
};

#[derive(Clone)]
pub(super) struct Node {
    pub at: Option<Position>,
    pub content: NodeValue,
    /// Bytes of text plus one for each value, with aliases expanded.
    pub expanded_size: usize,
    /// The nesting depth of maps and lists.
    pub depth: usize,
}

#[derive(Clone)]
pub(super) enum NodeValue {
    Null,
    Scalar(Rc<str>, ScalarKind),
    List(Rc<[Node]>),
    /// In source order, including duplicates.
    Map(Rc<[Entry]>),
}

/// How a scalar was written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScalarKind {
    Text,
    /// Without quotes.
    Unquoted,
    /// As a DynamoDB Number, which has lost any trailing zeros.
    Number,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Rc<str>,
    pub at: Option<Position>,
    pub value: Node,
}

impl Entry {
    /// The key as a problem's path shows it. YAML reads a stray value as a key with no value.
    pub fn redact_key(&self) -> &str {
        let key = self.key.trim();
        if is_identifier(key)
            && !matches!(self.value.content, NodeValue::Null)
            && !self.lacks_colon()
        {
            key
        } else {
            REDACTED
        }
    }

    /// Whether the entry is only a key, like `c` in `{a: b,c}`.
    pub fn lacks_colon(&self) -> bool {
        matches!(&self.value.content, NodeValue::Scalar(text, ScalarKind::Unquoted) if text.is_empty())
    }
}

impl Node {
    pub fn new(at: Option<Position>, content: NodeValue) -> Self {
        let add = |(expanded_size, depth): (usize, usize), key: usize, child: &Self| {
            (
                expanded_size.saturating_add(key).saturating_add(child.expanded_size),
                depth.max(child.depth + 1),
            )
        };
        let (expanded_size, depth) = match &content {
            NodeValue::Null => (1, 0),
            NodeValue::Scalar(text, _) => (1 + text.len(), 0),
            NodeValue::List(nodes) => nodes.iter().fold((1, 1), |sum, node| add(sum, 0, node)),
            NodeValue::Map(map) => {
                map.iter().fold((1, 1), |sum, e| add(sum, e.key.len(), &e.value))
            }
        };
        Self { at, content, expanded_size, depth }
    }

    pub fn from_json(value: &Value) -> Result<Self, Problem> {
        Self::from_json_with_depth_limit(value, limits::DEPTH)
    }

    fn from_json_with_depth_limit(value: &Value, remaining_depth: usize) -> Result<Self, Problem> {
        let child = |value| {
            Self::from_json_with_depth_limit(
                value,
                remaining_depth.checked_sub(1).ok_or_else(|| build_depth_problem(None))?,
            )
        };
        let content = match value {
            Value::Null => NodeValue::Null,
            Value::String(text) => NodeValue::Scalar(text.as_str().into(), ScalarKind::Text),
            Value::Bool(_) | Value::Number(_) => {
                NodeValue::Scalar(value.to_string().into(), ScalarKind::Unquoted)
            }
            Value::Array(values) => {
                NodeValue::List(values.iter().map(child).collect::<Result<_, _>>()?)
            }
            Value::Object(map) => {
                let entries = map.iter().map(|(key, value)| {
                    Ok(Entry { key: key.as_str().into(), at: None, value: child(value)? })
                });
                NodeValue::Map(entries.collect::<Result<_, _>>()?)
            }
        };
        Ok(Self::new(None, content))
    }

    /// A scalar's text, without surrounding spaces.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            NodeValue::Scalar(text, _) => Some(text.trim()),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.content {
            NodeValue::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// Null or empty text, which is what the console saves for an empty attribute.
    pub fn is_blank(&self) -> bool {
        matches!(self.content, NodeValue::Null) || self.text() == Some("")
    }

    /// Blank, or an empty map or list.
    pub fn is_empty(&self) -> bool {
        self.is_blank() || (self.depth == 1 && self.expanded_size == 1)
    }

    /// The node's type, for a message that must not quote its value.
    pub fn kind(&self) -> &'static str {
        match self.content {
            NodeValue::Null => "nothing",
            NodeValue::Scalar(..) => "a single value",
            NodeValue::List(_) => "a list",
            NodeValue::Map(_) => "a map",
        }
    }
}

pub(super) fn build_depth_problem(at: Option<Position>) -> Problem {
    Problem::new(at, format!("nested more than {} levels deep", limits::DEPTH), "flatten it")
}
