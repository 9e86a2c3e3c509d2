//! The current types read every field of every stored item and queued message.

use addonkeeper_core::{
    arn::ClusterArn,
    audit::Record,
    message::{Job, ReconcileRequest},
    operation::{Operation, Phase},
    state::ClusterState,
};
use addonkeeper_engine::{
    doctor::Check,
    rollout::{load_rollout, load_rollout_members},
    store::{list_last_events, load_cluster_state, load_fleet, load_snapshots},
};
use addonkeeper_scenario::World;
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    SETS, Set, parse_body,
    recording::{RECORDED_SET, read_all_checkpoints},
    restore::restore_checkpoint,
};

/// Asserts that `read` has every field of `stored`, null ones included. It may have more.
#[track_caller]
pub fn assert_whole(stored: &Value, read: &Value, path: &str) {
    match (stored, read) {
        (Value::Object(fields), Value::Object(read_fields)) => {
            for (name, field) in fields {
                let path = format!("{path}.{name}");
                let Some(read_field) = read_fields.get(name) else { panic!("{path} is not read") };
                assert_whole(field, read_field, &path);
            }
        }
        (Value::Array(entries), Value::Array(others)) if entries.len() == others.len() => {
            for (index, entry) in entries.iter().enumerate() {
                assert_whole(entry, &read[index], &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(stored, read, "{path}"),
    }
}

#[track_caller]
fn assert_round_trip<T: Serialize + DeserializeOwned>(stored: &Value, path: &str) {
    let read = T::deserialize(stored).unwrap_or_else(|error| panic!("{path}: {error}"));
    assert_whole(stored, &json!(read), path);
}

/// `state` in the layout of format 1, in which a run holds its operations. `stored` only says
/// whether a single run is the open one, and has the import times of finished removals, which
/// nothing reads.
fn to_format_1(state: &ClusterState, stored: &Value) -> Value {
    let mut runs = state.runs.iter().map(|open| {
        let mut run = json!(open);
        for (addon, progress) in run["run"]["addons"].as_object_mut().unwrap() {
            let operation = state.operations.get(&addon.parse().unwrap());
            let operation = operation.filter(|operation| operation.run == open.run.id).cloned();
            let Operation { phase, intent, .. } = operation.unwrap_or_default();
            progress["open"] = json!(intent);
            progress["handedOverAt"] = match &phase {
                Phase::Removing(removal) => json!(removal.imported_at),
                _ if progress["verdict"].is_null() => Value::Null,
                _ => stored["open"]["run"]["addons"][addon]["handedOverAt"].clone(),
            };
            progress["sequel"] = match phase {
                Phase::Applying => Value::Null,
                Phase::Removing(removal) if removal.objects.is_empty() => Value::Null,
                Phase::Removing(removal) => json!({"finish-removal": removal.objects}),
                Phase::RecoveringCreate(failed) => json!({"failed-create": failed}),
                Phase::RollingBack(rollback) => {
                    let mut revert = json!(rollback);
                    revert["step"] = json!(rollback.snapshot.build_rollback_step());
                    json!({"revert": revert})
                }
            };
        }
        run
    });
    let mut body = json!(state);
    body["setAside"] = json!(stored["setAside"].as_object().and_then(|_| runs.next()));
    body["open"] = json!(runs.next());
    body
}

/// Reads each item of the state table through the store, and compares the result with its body.
async fn assert_state_items_are_read(world: &World, source: &str) {
    let engine = world.build_cli_engine().unwrap();
    let store = &engine.store;
    for item in world.sandbox.items("StateTable").unwrap() {
        let [scope, key] = ["scope", "key"].map(|name| item[name].as_str().unwrap());
        let (stored, path) = (parse_body(&item), format!("{source} {key}"));
        let build_arn = |name: &str| ClusterArn::new("aws", scope.parse().unwrap(), name).unwrap();
        let read = match (scope.split('/').next().unwrap(), &Vec::from_iter(key.split('/'))[..]) {
            ("fleet", ["fleet"]) => json!(load_fleet(store).await.unwrap().value),
            ("fleet", ["rollout"]) => json!(load_rollout(store).await.unwrap().unwrap().value),
            ("rollout", _) => {
                let rollout = load_rollout(store).await.unwrap().unwrap().value;
                let members = load_rollout_members(store, &rollout).await.unwrap();
                json!(members.iter().find(|member| stored["cluster"] == json!(member.cluster)))
            }
            ("scopes", ["heard", ..]) => {
                let heartbeats = list_last_events(store, None).await.unwrap();
                json!(heartbeats.iter().find(|heard| stored["scope"] == json!(heard.scope)))
            }
            ("scopes", ["since", ..]) => {
                assert_round_trip::<Timestamp>(&stored, &path);
                continue;
            }
            // Only the checkup that asked reads an answer.
            ("doctor", _) => {
                assert_round_trip::<Vec<Check>>(&stored["checks"], &path);
                continue;
            }
            // The type is private. `golden` compares a newly written waiter with a recorded one.
            ("waiting", _) => continue,
            (_, ["cluster", name]) => to_format_1(
                &load_cluster_state(store, &build_arn(name)).await.unwrap().value,
                &stored,
            ),
            (_, ["undo", name, run]) => {
                json!(load_snapshots(store, &build_arn(name), run, engine.now()).await.unwrap())
            }
            _ => panic!("nothing reads {scope} {key}"),
        };
        assert_whole(&stored, &read, &path);
    }
}

#[tokio::test]
async fn every_state_item_is_read_with_all_of_its_fields() {
    for set in SETS.map(Set) {
        assert_state_items_are_read(&set.load().await.world, set.0).await;
    }
    for checkpoint in read_all_checkpoints() {
        let world = restore_checkpoint(&checkpoint).await;
        assert_state_items_are_read(&world, &checkpoint.to_string()).await;
    }
}

#[test]
fn every_recorded_audit_record_is_read_with_all_of_its_fields() {
    for checkpoint in read_all_checkpoints() {
        for record in checkpoint.list_items("AuditTable") {
            assert_round_trip::<Record>(record, &format!("{checkpoint} {}", record["key"]));
        }
    }
}

#[test]
fn every_queued_message_is_read_with_all_of_its_fields() {
    for checkpoint in read_all_checkpoints() {
        for message in &checkpoint.messages {
            let body = serde_json::from_str(&message.body).unwrap();
            let path = format!("{checkpoint} {}", message.queue);
            match message.queue.as_str() {
                "WorkQueueUrl" => assert_round_trip::<ReconcileRequest>(&body, &path),
                _ => assert_round_trip::<Job>(&body, &path),
            }
        }
    }
    assert_round_trip::<Vec<Job>>(&RECORDED_SET.lines("paginated-jobs").into(), "paginated-jobs");
}
