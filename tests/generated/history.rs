//! One cluster's audit records, writes and true final state after a simulation.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_sandbox::Call;
use addonkeeper_scenario::{Report, World};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    addons::{ADDONS, AddonFixture},
    model::{Model, get_items, get_text},
};

/// Times are milliseconds from the scenario's start.
pub struct History<'a> {
    pub model: Model<'a>,
    pub arn: &'a str,
    pub report: &'a Report,
    /// In the order of their commits.
    pub records: Vec<Record>,
    /// By add-on. Empty if the cluster does not exist at the end.
    pub final_states: BTreeMap<&'static str, AddonState>,
}

pub struct Record {
    /// When the transaction took effect. A delayed request makes it later than the field `time`.
    pub commit_time: i64,
    pub fields: Value,
}

pub struct AddonState {
    /// As DescribeAddon shows it, or null.
    pub managed: Value,
    /// The DaemonSet or Deployment, or null.
    pub workload: Value,
    pub has_service_account: bool,
    /// The versions that EKS offers for the cluster's final Kubernetes version.
    pub offered_versions: BTreeSet<String>,
}

/// What an intent's write is for. The audit record gives it only in its message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteKind {
    Update,
    Patch,
    Adopt,
    Install,
    Revert,
    RestoreTemplate,
    HandOver,
    /// DeleteAddon with `preserve`.
    Detach,
    DeleteAddon,
    DeleteObjects,
}

impl Record {
    pub fn get_text(&self, field: &str) -> &str {
        get_text(&self.fields[field])
    }

    pub fn get_write_kind(&self) -> WriteKind {
        let prefixes = [
            ("update in place", WriteKind::Patch),
            ("update", WriteKind::Update),
            ("adopt", WriteKind::Adopt),
            ("install", WriteKind::Install),
            ("revert", WriteKind::Revert),
            ("put back", WriteKind::RestoreTemplate),
            ("hand over", WriteKind::HandOver),
            ("delete the managed add-on, keeping", WriteKind::Detach),
            ("delete the managed add-on", WriteKind::DeleteAddon),
            ("delete", WriteKind::DeleteObjects),
        ];
        let message = self.get_text("message");
        let found = prefixes.into_iter().find(|(prefix, _)| message.starts_with(prefix));
        found.unwrap_or_else(|| panic!("the intent `{message}` has no known prefix")).1
    }

    /// An outcome record's entry for `addon`.
    pub fn find_addon(&self, addon: &str) -> Option<&Value> {
        get_items(&self.fields["addons"]).iter().find(|entry| entry["name"] == addon)
    }

    pub fn describe(&self) -> String {
        let [kind, addon, message] = ["kind", "addon", "message"].map(|field| self.get_text(field));
        format!("{kind} {addon} `{message}` at {} s", self.commit_time / 1000)
    }
}

impl AddonState {
    /// The image of the workload's first container.
    pub fn get_image(&self) -> &str {
        get_text(&self.workload["spec"]["template"]["spec"]["containers"][0]["image"])
    }
}

impl<'a> History<'a> {
    pub async fn collect(world: &'a World, report: &'a Report, model: Model<'a>) -> Self {
        let arn = world.arn(get_text(&model.cluster["name"])).unwrap();
        let final_states = read_final_states(world, arn).await;
        let mut history = Self { model, arn, report, records: Vec::new(), final_states };
        let (table, mut keys) = (world.sandbox.output("AuditTable"), BTreeSet::new());
        for call in report.calls.iter().filter(|call| call.wrote) {
            for fields in call.list_put_items(table).unwrap() {
                // A transaction that is sent again stores nothing new.
                if fields["subject"] == arn && keys.insert(fields["key"].to_string()) {
                    let commit_time = history.convert_time(call.time);
                    history.records.push(Record { commit_time, fields });
                }
            }
        }
        history
    }

    pub fn convert_time(&self, time: Timestamp) -> i64 {
        time.as_millisecond() - self.report.start.as_millisecond()
    }

    pub fn list_records(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(move |record| record.fields["kind"] == kind)
    }

    pub fn list_intents(&self, addon: &str) -> impl DoubleEndedIterator<Item = &Record> {
        self.list_records("intent").filter(move |intent| intent.fields["addon"] == addon)
    }

    /// Calls that changed `addon` or its objects, whoever made them.
    pub fn list_writes(&self, addon: &AddonFixture) -> impl DoubleEndedIterator<Item = &Call> {
        let (_, object_name) = addon.workload.split_once('/').unwrap();
        self.report.calls.iter().filter(move |call| {
            call.is_cluster_write() && call.cluster.as_deref() == Some(self.arn) && {
                let request = call.request();
                request["addonName"] == addon.name || request["name"] == object_name
            }
        })
    }

    /// The times at which someone else changed `addon`, through EKS or Kubernetes.
    pub fn list_foreign_write_times(&self, addon: &AddonFixture) -> Vec<i64> {
        let calls = self.list_writes(addon).filter(|call| call.function.is_none());
        let changes = self.model.list_events("kubernetes").filter(|(_, change)| {
            change["delete"][0] == addon.workload || change["patches"].get(addon.workload).is_some()
        });
        calls.map(|call| self.convert_time(call.time)).chain(changes.map(|(at, _)| at)).collect()
    }

    /// Whether a foreign write to `addon` may have taken effect at or after `time`. EKS applies a
    /// deletion when its operation ends, which takes 150 s at most.
    pub fn has_foreign_write_since(&self, addon: &AddonFixture, time: i64) -> bool {
        self.list_foreign_write_times(addon).iter().any(|at| at + 150_000 >= time)
    }
}

async fn read_final_states(world: &World, arn: &str) -> BTreeMap<&'static str, AddonState> {
    let (sandbox, mut states) = (&world.sandbox, BTreeMap::new());
    let name = json!({"name": addonkeeper_sandbox::get_last_segment(arn)});
    let Ok(description) = sandbox.call(sandbox.hub(), "eks:DescribeCluster", name).await else {
        return states;
    };
    let cluster = sandbox.kubernetes(arn).await.unwrap();
    let mut managed = sandbox.addons(arn).await.unwrap();
    for addon in &ADDONS {
        let get_object = async |name: &str| cluster.get(&name.parse().unwrap()).await.unwrap();
        let mut query = json!({"addonName": addon.name, "kubernetesVersion": description["cluster"]["version"]});
        let mut offered_versions = BTreeSet::new();
        loop {
            let page = sandbox.call(sandbox.hub(), "eks:DescribeAddonVersions", query.clone());
            let page = page.await.unwrap();
            let versions = get_items(&page["addons"])
                .iter()
                .flat_map(|entry| get_items(&entry["addonVersions"]));
            offered_versions.extend(versions.map(|entry| get_text(&entry["addonVersion"]).into()));
            query["nextToken"] = page["nextToken"].clone();
            if query["nextToken"].is_null() {
                break;
            }
        }
        let state = AddonState {
            managed: managed.remove(addon.name).unwrap_or_default(),
            workload: get_object(addon.workload).await.unwrap_or_default(),
            has_service_account: get_object(addon.service_account).await.is_some(),
            offered_versions,
        };
        states.insert(addon.name, state);
    }
    states
}
