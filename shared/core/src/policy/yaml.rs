//! Parses YAML, and therefore JSON, into a tree.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
};

use serde_saphyr::granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError};

use super::{
    limits,
    problem::{Position, Problem},
    tree::{Entry, Node, NodeValue, ScalarKind, build_depth_problem},
};

/// A map or list whose end has not been reached.
struct OpenCollection {
    at: Option<Position>,
    anchor: usize,
    is_list: bool,
    /// For a map, alternating keys and values.
    children: Vec<Node>,
}

/// A top-level node that is not blank.
pub(super) enum Root {
    /// An element of a document that is a list.
    Element(Node),
    /// A document. A list is empty here, since its elements were visited before it.
    Document(Node),
}

/// The [`Root::Document`]s of `text`. Aliases may expand it to at most `max_bytes`.
pub(super) fn parse_documents(text: &str, max_bytes: usize) -> Result<Vec<Node>, Problem> {
    let mut documents = Vec::new();
    visit_roots(text, max_bytes, |root| {
        if let Root::Document(node) = root {
            documents.push(node);
        }
        ControlFlow::Continue(())
    })?;
    Ok(documents)
}

/// Passes each root to `visit` as soon as it is parsed, so that a long list is never in memory.
pub(super) fn visit_roots(
    text: &str,
    max_bytes: usize,
    mut visit: impl FnMut(Root) -> ControlFlow<()>,
) -> Result<(), Problem> {
    let mut remaining_bytes = max_bytes.min((text.len() + 1).saturating_mul(limits::ALIAS_GROWTH));
    let mut node_count = 0;
    let mut previous_end = None;
    let mut open: Vec<OpenCollection> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let options = serde_saphyr::granit_parser::options! { emit_comments: false };
    for step in Parser::new_from_str_with_options(text, options) {
        let (event, span) = step.map_err(|error| {
            detect_paste_artifact(text, &error).unwrap_or_else(|| build_syntax_problem(&error))
        })?;
        let at = get_position(&span.start);
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema_tag("str")) {
            return Err(Problem::new(
                at,
                "a YAML tag has no meaning here",
                "remove it, or put text that starts with ! in quotes",
            ));
        }
        // In `{a: b,c}`, `c` is a key whose value is implied, and may be the rest of a value.
        // An implied value's span is empty, and starts at the colon if there is one.
        let gap =
            previous_end.zip(span.end.byte_offset()).and_then(|(start, end)| text.get(start..=end));
        let lacks_colon =
            open.last().is_some_and(|parent| !parent.is_list && parent.children.len() % 2 == 1)
                && gap.is_some_and(|gap| !gap.contains(':'));
        previous_end = span.end.byte_offset();
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_unquoted = style == ScalarStyle::Plain && tag.is_none();
                let content = match &*text {
                    "~" if is_unquoted && lacks_colon => {
                        NodeValue::Scalar("".into(), ScalarKind::Unquoted)
                    }
                    "" | "~" | "null" | "Null" | "NULL" if is_unquoted => NodeValue::Null,
                    text => NodeValue::Scalar(
                        text.into(),
                        if is_unquoted { ScalarKind::Unquoted } else { ScalarKind::Text },
                    ),
                };
                (Node::new(at, content), anchor)
            }
            Event::Alias(anchor) => {
                let node = anchors.get(&anchor).ok_or_else(|| {
                    Problem::new(
                        at,
                        "an alias refers to a value that holds it",
                        "write the value out",
                    )
                })?;
                remaining_bytes = remaining_bytes
                    .checked_sub(node.expanded_size)
                    .ok_or_else(|| build_alias_limit_problem(at, max_bytes))?;
                if open.len() + node.depth > limits::DEPTH {
                    return Err(build_depth_problem(at));
                }
                (Node { at, ..node.clone() }, 0)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                if open.len() == limits::DEPTH {
                    return Err(build_depth_problem(at));
                }
                let is_list = matches!(event, Event::SequenceStart(..));
                open.push(OpenCollection { at, anchor, is_list, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(OpenCollection { at, anchor, children, .. }) = open.pop() else {
                    continue;
                };
                let content = match event {
                    Event::MappingEnd => NodeValue::Map(build_entries(&children)?.into()),
                    _ => NodeValue::List(children.into()),
                };
                (Node::new(at, content), anchor)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        let root = match open.as_mut_slice() {
            [] | [OpenCollection { is_list: true, .. }] if node.is_blank() => continue,
            [] => Root::Document(node),
            [OpenCollection { is_list: true, .. }] => Root::Element(node),
            [.., parent] => {
                node_count += 1;
                if node_count > limits::NODES {
                    let fault = format!("more than {} keys and values", limits::NODES);
                    return Err(Problem::new(at, fault, "split it into several documents"));
                }
                parent.children.push(node);
                continue;
            }
        };
        node_count = 0;
        if visit(root).is_break() {
            break;
        }
    }
    Ok(())
}

/// Pairs keys with values, and applies YAML's merge key, `<<`.
fn build_entries(children: &[Node]) -> Result<Vec<Entry>, Problem> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    for [key, value] in children.as_chunks().0 {
        match (&key.content, &value.content) {
            (NodeValue::Scalar(text, ScalarKind::Unquoted), NodeValue::List(maps))
                if &**text == "<<" =>
            {
                merged.extend(maps.iter())
            }
            (NodeValue::Scalar(text, ScalarKind::Unquoted), _) if &**text == "<<" => {
                merged.push(value)
            }
            (NodeValue::Scalar(text, _), _) => {
                entries.push(Entry { key: text.clone(), at: key.at, value: value.clone() });
            }
            _ => {
                return Err(Problem::new(
                    key.at,
                    format!("a key is {}", key.kind()),
                    "write the key as text, in quotes",
                ));
            }
        }
    }
    if !merged.is_empty() {
        let mut existing_keys: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        for node in merged {
            let map = node.entries().ok_or_else(|| {
                Problem::new(node.at, format!("`<<` is given {}", node.kind()), "give it a map")
            })?;
            entries.extend(map.iter().filter(|entry| !existing_keys.contains(&entry.key)).cloned());
            existing_keys.extend(map.iter().map(|entry| entry.key.clone()));
        }
    }
    Ok(entries)
}

fn get_position(marker: &Marker) -> Option<Position> {
    Some(Position {
        line: marker.line().try_into().ok()?,
        column: (marker.col() + 1).try_into().ok()?,
    })
}

fn build_alias_limit_problem(at: Option<Position>, max_bytes: usize) -> Problem {
    let (growth, max_bytes) = (limits::ALIAS_GROWTH, max_bytes >> 10);
    let fault = format!("aliases expand to more than {growth} times the text, or {max_bytes} KiB");
    Problem::new(at, fault, "put shared settings in a profile")
}

/// Detects copy-and-paste artifacts, for which the parser reports an error up to two lines later.
fn detect_paste_artifact(text: &str, error: &ScanError) -> Option<Problem> {
    let first = error.marker().line().saturating_sub(3);
    text.lines().zip(1..).skip(first).take(3).find_map(|(line_text, line)| {
        let (fault, fix) = match line_text.trim_start() {
            line_text if line_text.starts_with("```") => {
                ("a Markdown code fence", "delete the line")
            }
            line_text if line_text.starts_with("//") => ("a // comment", "start it with # instead"),
            _ if line_text.contains(":\u{a0}") || line_text.starts_with('\u{a0}') => {
                ("a no-break space", "retype the line's spaces")
            }
            _ => return None,
        };
        Some(Problem::new(
            Some(Position { line, column: 1 }),
            format!("not YAML or JSON: {fault}"),
            fix,
        ))
    })
}

fn build_syntax_problem(error: &ScanError) -> Problem {
    let at = get_position(error.marker());
    let (fault, fix) = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return build_depth_problem(at),
        // The parser would quote it, and it may be part of a secret.
        ErrorKind::UnexpectedCharacter { .. } => (
            "unexpected character".into(),
            "put the value in quotes, and escape any control character",
        ),
        ErrorKind::MissingAnchorOrAliasName | ErrorKind::UnknownAnchor => {
            (error.info(), "put text that starts with * or & in quotes, as in \"*\"")
        }
        _ => (error.info(), "check the indentation, quotes and brackets here and just before"),
    };
    Problem::new(at, format!("not YAML or JSON: {fault}"), fix)
}
