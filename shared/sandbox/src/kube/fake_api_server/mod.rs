//! A cluster in memory: its objects, and who owns their fields.

mod api;
mod defaulting;
mod derived;
mod pods;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::store::{EKS, NodeEnvironment};
use super::workload::{REVISION, TEMPLATE_GENERATION};
use super::{ObjectRef, fields};
use crate::json::fields as entries;

/// A time as the API server writes it.
fn format_timestamp(time: Option<Timestamp>) -> Value {
    time.unwrap_or_default().strftime("%FT%TZ").to_string().into()
}

#[derive(Default)]
pub struct FakeApiServer {
    cluster: usize,
    objects: BTreeMap<ObjectRef, Stored>,
    node_environment: NodeEnvironment,
    /// The time that the controllers have reached. None during set-up.
    time: Option<Timestamp>,
    /// The nodes whose CNI fails new pods.
    failing_nodes: BTreeSet<usize>,
    /// When a pod next finishes starting.
    due: Option<Timestamp>,
    /// Something changed that the controllers have not seen.
    is_dirty: bool,
    /// The last serial number assigned to a write or a pod.
    serial: usize,
}

#[derive(Default)]
struct Stored {
    object: Value,
    /// The paths that EKS owns, and those that anyone else does. Only EKS applies, so only this
    /// difference decides a conflict.
    applied: BTreeSet<String>,
    updated: BTreeSet<String>,
    /// The managers that have ever taken a path by an update.
    updaters: BTreeSet<String>,
    pods: Vec<pods::Pod>,
}

impl FakeApiServer {
    pub fn new(cluster: usize) -> Self {
        Self { cluster, ..Self::default() }
    }

    pub fn node_environment(&mut self) -> &mut NodeEnvironment {
        self.is_dirty = true;
        &mut self.node_environment
    }

    pub fn get(&self, object_ref: &ObjectRef) -> Option<&Value> {
        self.objects.get(object_ref).map(|stored| &stored.object)
    }

    pub fn list_all(&self) -> Vec<(ObjectRef, Value)> {
        self.objects
            .iter()
            .map(|(object_ref, stored)| (object_ref.clone(), stored.object.clone()))
            .collect()
    }

    pub fn delete(&mut self, object_ref: &ObjectRef) {
        self.is_dirty |= self.objects.remove(object_ref).is_some();
        // A custom resource is deleted with its definition.
        if object_ref.kind.name == "CustomResourceDefinition" {
            self.objects
                .retain(|other, _| other.kind.qualify(other.kind.plural) != object_ref.name);
        }
    }

    /// An update takes over the fields that it changes.
    pub fn put(&mut self, object_ref: &ObjectRef, mut object: Value, manager: &str) {
        defaulting::apply_defaults(&mut object);
        let stored = self.objects.entry(object_ref.clone()).or_default();
        let (old, new) =
            (fields::list_leaf_fields(&stored.object), fields::list_leaf_fields(&object));
        let kept = |path: &String| new.contains_key(path) && old.get(path) == new.get(path);
        stored.applied.retain(kept);
        stored.updated.retain(kept);
        if !new.keys().all(kept) {
            stored.updaters.insert(manager.into());
        }
        stored.updated.extend(new.keys().filter(|path| !kept(path)).cloned());
        self.commit(object_ref, object);
    }

    /// `managedFields`, without the fields themselves.
    fn build_managed_fields(&self, object_ref: &ObjectRef) -> Value {
        let Some(stored) = self.objects.get(object_ref) else { return Value::Null };
        let updaters = stored.updaters.iter().filter(|_| !stored.updated.is_empty());
        let entries = (updaters.map(|name| (name.as_str(), "Update")))
            .chain((!stored.applied.is_empty()).then_some((EKS, "Apply")));
        entries.map(|(name, operation)| json!({"manager": name, "operation": operation})).collect()
    }

    pub fn find_conflicts(&self, object_ref: &ObjectRef, configuration: &Value) -> Vec<String> {
        let Some(stored) = self.objects.get(object_ref).filter(|stored| !stored.updated.is_empty())
        else {
            return Vec::new();
        };
        let live = fields::list_leaf_fields(&stored.object);
        let mut desired = fields::list_leaf_fields(configuration);
        desired
            .retain(|path, value| stored.updated.contains(path) && live.get(path) != Some(value));
        desired.into_keys().collect()
    }

    /// An apply drops the fields that it no longer names and nobody else owns.
    pub fn apply(&mut self, object_ref: &ObjectRef, configuration: &Value) {
        let taken = self.find_conflicts(object_ref, configuration);
        let stored = self.objects.entry(object_ref.clone()).or_default();
        stored.updated.retain(|path| !taken.contains(path));
        let applied: BTreeSet<_> = fields::list_leaf_fields(configuration).into_keys().collect();
        let mut object = stored.object.clone();
        fields::overlay(&mut object, configuration);
        if !stored.applied.is_subset(&applied) {
            fields::retain(&mut object, &mut |path, _| {
                !stored.applied.contains(path)
                    || applied.contains(path)
                    || stored.updated.contains(path)
            });
        }
        stored.applied = applied;
        defaulting::apply_defaults(&mut object);
        self.commit(object_ref, object);
    }

    /// Stores an object with the server's bookkeeping, unless nothing changed.
    fn commit(&mut self, object_ref: &ObjectRef, mut object: Value) {
        let stored = self.objects.entry(object_ref.clone()).or_default();
        let old = &stored.object;
        if object == *old {
            return;
        }
        self.serial += 1;
        self.is_dirty = true;
        let was = &old["metadata"];
        let mut own = json!({"resourceVersion": self.serial.to_string()});
        if old.is_null() {
            own["uid"] = format!("{:08x}-0000-4000-8000-{:012x}", self.cluster, self.serial).into();
            own["creationTimestamp"] = format_timestamp(self.time);
        }
        // Only for a ConfigMap's data, and as if it had one writer.
        if object_ref.kind.name == "ConfigMap" && object["data"] != old["data"] {
            let keys = entries(&object["data"]).map(|(key, _)| (format!("f:{key}"), json!({})));
            own["managedFields"] = json!([{
                "operation": "Update", "time": format_timestamp(self.time),
                "fieldsType": "FieldsV1", "fieldsV1": {"f:data": Value::from_iter(keys)},
            }]);
        }
        if object_ref.kind.is_workload() {
            let annotated = object_ref.kind.name == "Deployment"
                && object["metadata"]["annotations"] != was["annotations"];
            let changed = annotated || object["spec"] != old["spec"];
            own["generation"] =
                (was["generation"].as_u64().unwrap_or(0) + u64::from(changed)).into();
        }
        if object_ref.kind.is_workload() {
            let key =
                if object_ref.kind.name == "DaemonSet" { TEMPLATE_GENERATION } else { REVISION };
            let count = was["annotations"][key].as_str().and_then(|n| n.parse().ok());
            let changed = object["spec"]["template"] != old["spec"]["template"];
            let count = count.unwrap_or(0_u64) + u64::from(changed);
            own["annotations"] = json!({key: count.to_string()});
        }
        fields::patch(&mut object["metadata"], &own);
        stored.object = object;
    }
}
