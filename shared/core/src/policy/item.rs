//! One item of the policy table, or of a file.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::{
    dynamo,
    fields::{FORMAT_VERSION, Fields, Key},
    id::PolicyId,
    problem::{Position, Problem, REDACTED, escape_for_display, is_identifier},
};
use crate::{
    configuration::{Change, Configuration, hash},
    hash_key::HashKey,
};

/// An item that is valid in isolation. It may still contradict another level.
///
/// Equality compares only the ID and the fields.
#[derive(Debug, Clone, Default)]
pub struct Item {
    pub(super) id: Option<PolicyId>,
    pub(super) fields: Fields,
    /// The `fingerprint` attribute. See `edit`.
    pub(super) stamp: Option<String>,
    pub(super) file: Option<String>,
    /// The source position of each field, by dotted path. The item's own path is "".
    pub(super) positions: BTreeMap<String, Position>,
}

/// An item under its key in the table.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    /// Exactly as stored.
    pub id: String,
    pub item: Result<Item, Vec<Problem>>,
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        (&self.id, &self.fields) == (&other.id, &other.fields)
    }
}

impl Item {
    /// An item that covers `id` and sets nothing.
    pub fn empty(id: PolicyId) -> Self {
        Self { id: Some(id), ..Self::default() }
    }

    /// `None` for a file's item without `id`.
    pub fn id(&self) -> Option<&PolicyId> {
        self.id.as_ref()
    }

    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// Fails if the item sets a field that is not allowed at the level of `id`.
    pub fn with_id(self, id: PolicyId) -> Result<Self, Vec<Problem>> {
        let item = Self { id: Some(id), ..self };
        let problems = item.validate_level();
        if problems.is_empty() { Ok(item) } else { Err(problems) }
    }

    /// A hash of the canonical ID and fields. It is unkeyed, so it may be stored only with the
    /// item's values.
    pub fn fingerprint(&self) -> String {
        hash(Value::from(self.to_json()).to_string())
    }

    /// The canonical attribute map, in DynamoDB JSON.
    pub fn to_dynamo(&self) -> Value {
        let mut item = self.to_short_json(|values| {
            if dynamo::round_trips(&values) { values } else { values.to_string().into() }
        });
        item.insert(Key::FormatVersion.to_string(), FORMAT_VERSION.into());
        dynamo::wrap_map(&item)
    }

    /// The item with its current stamp, which acknowledges its content.
    pub fn exported(self) -> Self {
        Self { stamp: Some(self.current_stamp()), ..self }
    }

    /// Describes the changes outside `configuration`, as in `mode: enforce -> observe`. Top-level
    /// fields come before add-on fields. If `old` is `None`, only new values are listed.
    /// `description` may contain pasted configuration, so its value is omitted.
    pub fn describe_changes(old: Option<&Self>, new: Option<&Self>) -> Vec<String> {
        let [before, after] = [old, new].map(|item| {
            let mut fields = item.map(|item| item.fields.clone()).unwrap_or_default();
            fields.addons.values_mut().for_each(|addon| addon.configuration.0.clear());
            fields.addons.retain(|_, addon| *addon != Default::default());
            Configuration(fields.to_json())
        });
        let mut paths = before.changed_paths(&after);
        paths.sort_by_key(|path| path.starts_with("addons."));
        let (before, after) = (before.leaves(), after.leaves());
        let format_value = |value: Option<&&Value>| match value {
            None => "unset".into(),
            Some(Value::String(text)) => escape_for_display(text),
            Some(value) => escape_for_display(&value.to_string()),
        };
        let format_change = |path: String| {
            if path == Key::Description.as_ref() {
                return format!("{path}: changed");
            }
            let old_value =
                old.map(|_| format_value(before.get(&path)) + " -> ").unwrap_or_default();
            format!("{path}: {old_value}{}", format_value(after.get(&path)))
        };
        paths.into_iter().map(format_change).collect()
    }

    pub(super) fn get_apply_count(&self) -> u64 {
        self.stamp.as_deref().and_then(|stamp| stamp.split_once('.')?.1.parse().ok()).unwrap_or(0)
    }

    pub(super) fn current_stamp(&self) -> String {
        self.build_stamp(self.get_apply_count())
    }

    pub(super) fn build_stamp(&self, apply_count: u64) -> String {
        format!("{}.{apply_count}", self.fingerprint())
    }

    /// What an edit changed, as paths and hashes.
    pub fn changes(old: Option<&Self>, new: Option<&Self>, hash_key: &HashKey) -> Vec<Change> {
        Self::values(old).changes_to(&Self::values(new), hash_key)
    }

    /// The values at the paths of [`Self::changes`], including configuration.
    pub fn values(item: Option<&Self>) -> Configuration {
        Configuration(item.map(Self::to_json).unwrap_or_default())
    }

    pub(super) fn to_json(&self) -> Map<String, Value> {
        let mut item = self.fields.to_json();
        item.extend(self.id.iter().map(|id| (Key::Id.to_string(), json!(id))));
        item
    }

    /// The short form, in which an add-on with only `action` is a string instead of a map.
    fn to_short_json(&self, configuration: impl Fn(Value) -> Value) -> Map<String, Value> {
        let mut item = self.to_json();
        item.extend(self.stamp.iter().map(|stamp| (Key::Fingerprint.to_string(), json!(stamp))));
        let addons = item.get_mut(Key::Addons.as_ref()).and_then(Value::as_object_mut);
        for addon in addons.into_iter().flat_map(Map::values_mut) {
            if let Some(values) = addon.get_mut("configuration") {
                *values = configuration(values.take());
            } else if addon.as_object().is_some_and(|map| map.keys().eq(["action"])) {
                *addon = addon["action"].take();
            }
        }
        item
    }

    /// Returns a problem for each field that is not allowed at this item's level.
    pub(super) fn validate_level(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if matches!(self.id, Some(PolicyId::Profile(_))) && self.fields.profile.is_some() {
            let fix = "copy the other profile's fields into this one";
            problems.push(self.build_problem("profile", "a profile cannot name a profile", fix));
        }
        if !matches!(self.id, None | Some(PolicyId::Cluster(_))) {
            let forced = self.fields.addons.iter().filter(|(_, addon)| addon.force == Some(true));
            problems.extend(forced.map(|(addon, _)| {
                let fault = "`force` is valid only in a cluster's own item";
                self.build_problem(&format!("addons.{addon}.force"), fault, "move it there")
            }));
        }
        problems
    }

    /// A problem at the position of `field`, or of its nearest ancestor in the source.
    pub(super) fn build_problem(
        &self,
        field: &str,
        fault: impl Into<Box<str>>,
        fix: impl Into<Box<str>>,
    ) -> Problem {
        let enclosing = field.rmatch_indices('.').map(|(dot, _)| &field[..dot]);
        let at = [field]
            .into_iter()
            .chain(enclosing)
            .chain([""])
            .find_map(|path| self.positions.get(path));
        Problem {
            file: self.file.clone(),
            item: self.id.as_ref().map(PolicyId::to_string).unwrap_or_default(),
            field: field.into(),
            ..Problem::new(at.copied(), fault, fix)
        }
    }
}

/// The file format, with the ID first. It includes configuration values.
impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let item = self.to_short_json(|values| values);
        let entries: Vec<_> =
            Key::ALL.iter().filter_map(|key| item.get_key_value(key.as_ref())).collect();
        serializer.collect_map(entries)
    }
}

impl Stored {
    /// `id` for records and events, redacted if it may be configuration pasted into the console.
    pub fn redact_id(id: &str) -> &str {
        let trimmed = id.trim();
        let is_arn = trimmed.starts_with("arn:") && trimmed.split([':', '/']).all(is_identifier);
        if is_arn || is_identifier(trimmed) || id.parse::<PolicyId>().is_ok() {
            id
        } else {
            REDACTED
        }
    }
}

/// An item without an id gets the empty key, and covers nothing.
impl From<Item> for Stored {
    fn from(item: Item) -> Self {
        Self { id: item.id.as_ref().map(PolicyId::to_string).unwrap_or_default(), item: Ok(item) }
    }
}
