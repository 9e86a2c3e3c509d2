//! The reader's state: the current field path, and the problems found so far.

use std::{collections::BTreeMap, fmt::Display};

use strum::VariantArray;

use super::values::{self, new_problem, parse_addon_name};
use crate::policy::{
    fields::{AddonKey, Key},
    problem::{Position, Problem, push_problem},
    spelling,
    tree::{Entry, Node},
};

/// How an unquoted scalar gets its type.
#[derive(Clone, Copy, Default)]
pub(crate) enum Syntax {
    #[default]
    Yaml,
    Json,
}

#[derive(Default)]
pub(super) struct Reader {
    /// The dotted path of the field being read.
    pub path: String,
    pub problems: Vec<Problem>,
    pub syntax: Syntax,
    pub positions: BTreeMap<String, Position>,
}

impl Reader {
    /// Calls `read` for each entry of a map whose keys must be among `keys`.
    pub(super) fn fields<K: Copy + PartialEq + Display + AsRef<str>>(
        &mut self,
        node: &Node,
        keys: &[K],
        mut read: impl FnMut(&mut Self, K, &Node),
    ) {
        let mut seen = Vec::new();
        for entry in self.map(node) {
            match keys.iter().find(|key| spelling::is_same_word(key.as_ref(), &entry.key)) {
                None => self.with_path(entry.redact_key(), |reader| {
                    reader.add_problem(
                        entry.at,
                        new_problem("unknown field", suggest_key_fix(&entry.key, keys)),
                    );
                }),
                Some(key) => self.with_path(key, |reader| {
                    if seen.contains(key) {
                        reader.report_duplicate(entry);
                    }
                    seen.extend((!seen.contains(key)).then_some(*key));
                    reader.record_position(entry);
                    read(reader, *key, &entry.value);
                }),
            }
        }
    }

    pub(super) fn map<'n>(&mut self, node: &'n Node) -> &'n [Entry] {
        let build_problem = || {
            new_problem(
                format!("expected a map, and found {}", node.kind()),
                "write it as `name: value` pairs",
            )
        };
        self.check(node.at, node.entries().ok_or_else(build_problem)).unwrap_or_default()
    }

    pub(super) fn with_path<T>(
        &mut self,
        name: impl Display,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.path.len();
        self.path += if outer == 0 { "" } else { "." };
        self.path += &name.to_string();
        let value = read(self);
        self.path.truncate(outer);
        value
    }

    pub(super) fn record_position(&mut self, entry: &Entry) {
        self.positions.extend(entry.at.map(|at| (self.path.clone(), at)));
    }

    pub(super) fn report_duplicate(&mut self, entry: &Entry) {
        self.add_problem(
            entry.at,
            new_problem("given twice, perhaps in two spellings", "keep one"),
        );
    }

    pub(super) fn add_problem(&mut self, at: Option<Position>, problem: Problem) {
        push_problem(&mut self.problems, Problem { at, field: self.path.clone(), ..problem });
    }

    pub(super) fn check<T>(
        &mut self,
        at: Option<Position>,
        result: Result<T, Problem>,
    ) -> Option<T> {
        result.map_err(|problem| self.add_problem(at, problem)).ok()
    }

    pub(super) fn read_scalar<T>(
        &mut self,
        node: &Node,
        parse: impl FnOnce(&str) -> Result<T, Problem>,
    ) -> Option<T> {
        let build_problem = || {
            new_problem(
                format!("expected a single value, and found {}", node.kind()),
                "write one value",
            )
        };
        self.check(node.at, node.text().ok_or_else(build_problem).and_then(parse))
    }

    pub(super) fn read_keyword<K: Copy + Display + VariantArray>(
        &mut self,
        node: &Node,
    ) -> Option<K> {
        self.read_scalar(node, values::parse_keyword)
    }

    /// Accepts a list, a string set, or comma-separated text.
    pub(super) fn read_list<T>(
        &mut self,
        node: &Node,
        parse: impl Fn(&str) -> Result<T, Problem>,
    ) -> Vec<T> {
        let mut values = Vec::new();
        for member in values::list_members(node) {
            let Some(text) = self.read_scalar(member, |text| Ok(text.to_owned())) else { continue };
            let words = text.split(',').map(str::trim).filter(|word| !word.is_empty());
            values.extend(words.filter_map(|word| self.check(member.at, parse(word))));
        }
        values
    }
}

/// Most unknown keys are typos, or known keys at the wrong indentation.
fn suggest_key_fix(input: &str, keys: &[impl Display + AsRef<str>]) -> String {
    let is = |name: &str| spelling::is_same_word(name, input);
    if Key::ALL.iter().any(|key| is(key.as_ref())) {
        "it belongs at the top of the item".into()
    } else if AddonKey::ALL.iter().any(|key| is(key.as_ref())) {
        "it belongs under addons.<name>".into()
    } else if parse_addon_name(input).is_ok_and(|addon| addon.is_default()) {
        "it belongs directly under `addons`".into()
    } else {
        spelling::suggest_fix(input, keys)
    }
}
