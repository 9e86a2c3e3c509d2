//! Parses the recordings in `stored/8ebeed6/`, whose format is in `stored/README.md`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt, fs,
    path::Path,
};

use addonkeeper_scenario::Scenario;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::Set;

pub const RECORDED_SET: Set = Set("8ebeed6");

#[derive(Clone, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    /// The index of an event of the scenario.
    Event(usize),
    Write(ClusterWrite),
    Outcome {
        run: String,
        cluster: String,
        status: String,
    },
    Alert(String),
    /// An item's changes since the previous checkpoint, by JSON pointer. An absent item is null.
    Item {
        table: String,
        key: String,
        changes: BTreeMap<String, Value>,
    },
    Checkpoint(Vec<Message>),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterWrite {
    pub cluster: String,
    /// `<service>:<operation>`.
    pub action: String,
    pub request: Value,
    pub update_id: Option<String>,
    /// A scenario event made it, and not addonkeeper.
    #[serde(default)]
    pub is_external: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// The stack output that has the queue's URL.
    pub queue: String,
    pub visible_at: Timestamp,
    pub body: String,
}

/// The tables and queues between two invocations, at which the stack can be upgraded.
#[derive(Clone)]
pub struct Checkpoint {
    /// `<topic>/<scenario>`.
    pub recording_name: String,
    pub scenario: Scenario,
    pub at: Timestamp,
    /// Plain JSON, by table and primary key. The `body` of a state item is parsed.
    pub items: BTreeMap<(String, String), Value>,
    pub messages: Vec<Message>,
    pub earlier_entries: Vec<Entry>,
    /// What the recorded release went on to do, without an upgrade.
    pub later_entries: Vec<Entry>,
}

impl Checkpoint {
    pub fn list_items(&self, table: &str) -> impl Iterator<Item = &Value> {
        self.items.iter().filter(move |((name, _), _)| name == table).map(|(_, item)| item)
    }

    pub fn list_state_bodies(&self) -> impl Iterator<Item = Value> {
        self.list_items("StateTable").map(|item| item["body"].clone())
    }

    /// The stored progress of each add-on in each open run.
    pub fn list_addon_progress(&self) -> Vec<Value> {
        let bodies = Vec::from_iter(self.list_state_bodies());
        let addons = bodies.iter().filter_map(|body| body["open"]["run"]["addons"].as_object());
        addons.flat_map(|addons| addons.values().cloned()).collect()
    }

    pub fn list_earlier_writes(&self) -> impl Iterator<Item = &ClusterWrite> {
        self.earlier_entries.iter().filter_map(|entry| match &entry.content {
            Content::Write(write) => Some(write),
            _ => None,
        })
    }

    /// Replaces `from` with `to` in every item and message.
    pub fn replace_text(&mut self, from: &str, to: &str) {
        for item in self.items.values_mut() {
            *item = serde_json::from_str(&item.to_string().replace(from, to)).unwrap();
        }
        for message in &mut self.messages {
            message.body = message.body.replace(from, to);
        }
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line_number = self.earlier_entries.len() + 1;
        write!(f, "{}.jsonl:{line_number}", self.recording_name)
    }
}

/// The checkpoints of one recording, in order. There is at least one.
pub fn read_checkpoints(recording_name: &str) -> Vec<Checkpoint> {
    let scenario = Scenario::read(&RECORDED_SET.path(&format!("{recording_name}.yaml"))).unwrap();
    let entries: Vec<Entry> =
        serde_json::from_value(RECORDED_SET.lines(recording_name).into()).unwrap();
    let (mut items, mut checkpoints) = (BTreeMap::new(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        match entry.content.clone() {
            Content::Item { table, key, changes } => {
                let item: &mut Value = items.entry((table, key)).or_default();
                for (pointer, value) in changes {
                    *item.pointer_mut(&pointer).unwrap() = value;
                }
                items.retain(|_, item| !item.is_null());
            }
            Content::Checkpoint(messages) => checkpoints.push(Checkpoint {
                recording_name: recording_name.into(),
                scenario: scenario.clone(),
                at: entry.at,
                items: items.clone(),
                messages,
                earlier_entries: entries[..index].into(),
                later_entries: entries[index + 1..].into(),
            }),
            _ => {}
        }
    }
    assert!(!checkpoints.is_empty(), "{recording_name}.jsonl has no checkpoint");
    checkpoints
}

/// The checkpoints of every recording in the directory `topic`.
pub fn read_topic_checkpoints(topic: &str) -> Vec<Checkpoint> {
    let read = |name: &String| read_checkpoints(&format!("{topic}/{name}"));
    list_file_stems(&RECORDED_SET.path(topic)).iter().flat_map(read).collect()
}

pub fn read_all_checkpoints() -> Vec<Checkpoint> {
    let topics = list_file_stems(&RECORDED_SET.path(""));
    let topics = topics.iter().filter(|name| RECORDED_SET.path(name).is_dir());
    topics.flat_map(|topic| read_topic_checkpoints(topic)).collect()
}

fn list_file_stems(directory: &Path) -> BTreeSet<String> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().into()).collect()
}
