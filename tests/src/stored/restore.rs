//! Restores a checkpoint in a new sandbox: its clusters, tables and queues.

use std::collections::BTreeSet;

use addonkeeper_sandbox::{Clock, Sandbox, kube};
use addonkeeper_scenario::{Action, Options, Scenario, World};
use serde_json::{Value, json};

use super::recording::{Checkpoint, ClusterWrite, Content, Entry};

/// The stack at `checkpoint`, with the current handlers. `World::run_scenario` runs the rest of its scenario.
pub async fn restore_checkpoint(checkpoint: &Checkpoint) -> World {
    let options = Options { serial_invocations: true, ..Options::default() };
    let world = World::new(&build_remaining_scenario(checkpoint), options).await.unwrap();
    let sandbox = &world.sandbox;
    let mut restored = checkpoint.clone();
    for entry in &checkpoint.earlier_entries {
        sandbox.advance_to(entry.at).await.unwrap();
        match &entry.content {
            Content::Event(index) => replay_event(&world, &checkpoint.scenario, *index).await,
            Content::Write(write) if write.action.starts_with("kubernetes:") => {
                replay_kubernetes_write(&world, write).await
            }
            Content::Write(write) => {
                let reply = sandbox.call(sandbox.hub(), &write.action, write.request.clone()).await;
                let reply = reply.unwrap_or_else(|refusal| panic!("{checkpoint}: {refusal}"));
                // EKS chooses the id of an update, so the replayed one can have another.
                if let Some(recorded_id) = &write.update_id {
                    restored.replace_text(recorded_id, reply["update"]["id"].as_str().unwrap());
                }
            }
            _ => {}
        }
    }
    sandbox.advance_to(checkpoint.at).await.unwrap();
    for ((table, _), item) in &mut restored.items {
        if let Some(body) = item.get_mut("body") {
            *body = body.to_string().into();
        }
        let item: serde_dynamo::Item = serde_dynamo::to_item(&*item).unwrap();
        let input = json!({ "TableName": sandbox.output(table), "Item": item });
        sandbox.call(sandbox.hub(), "dynamodb:PutItem", input).await.unwrap();
    }
    discard_due_invocations(sandbox);
    for message in &restored.messages {
        let input = json!({
            "QueueUrl": sandbox.output(&message.queue),
            "MessageBody": message.body,
            "DelaySeconds": message.visible_at.duration_since(checkpoint.at).as_secs_f64().ceil() as u64,
        });
        sandbox.call(sandbox.hub(), "sqs:SendMessage", input).await.unwrap();
    }
    world
}

/// Drops the events and stream records that restoring caused: the earlier release handled them.
pub fn discard_due_invocations(sandbox: &Sandbox) {
    while let Some(invocation) = sandbox.next_invocation() {
        sandbox.finish(invocation, Some(&json!({})));
    }
}

/// The scenario without the events, transient faults, writes and alerts that precede `checkpoint`.
fn build_remaining_scenario(checkpoint: &Checkpoint) -> Scenario {
    let mut scenario = checkpoint.scenario.clone();
    let elapsed = checkpoint.at.duration_since(scenario.start.unwrap_or(Clock::DEFAULT_START));
    let (mut event_count, mut distinct_alerts) = (0, BTreeSet::new());
    for entry in &checkpoint.earlier_entries {
        match &entry.content {
            Content::Event(index) => event_count = index + 1,
            Content::Alert(text) => _ = distinct_alerts.insert(text),
            _ => {}
        }
    }
    scenario.events.drain(..event_count);
    scenario.events.iter_mut().for_each(|event| event.at -= elapsed);
    scenario.run_for = scenario.run_for.map(|duration| duration - elapsed);
    scenario.policies.clear();
    scenario.faults.retain(|fault| fault.times.is_none());

    if let Some(alerts) = &mut scenario.expect.alerts {
        alerts.drain(..distinct_alerts.len());
    }
    for (name, expected) in &mut scenario.expect.clusters {
        for (writes, is_access) in [(&mut expected.writes, false), (&mut expected.access, true)] {
            let earlier = checkpoint.list_earlier_writes().filter(|write| {
                write.cluster == *name
                    && !write.is_external
                    && write.action.contains("Access") == is_access
            });
            if let Some(writes) = writes {
                writes.drain(..earlier.count());
            }
        }
        let is_outcome = |entry: &Entry| matches!(&entry.content, Content::Outcome { cluster, .. } if cluster == name);
        // The recorded release had published the cluster's last outcome, so none may follow.
        if checkpoint.earlier_entries.iter().any(is_outcome)
            && !checkpoint.later_entries.iter().any(is_outcome)
        {
            (expected.last, expected.outcomes) = (None, Some(Vec::new()));
        }
    }
    scenario
}

/// The other events leave only items, messages and EKS writes, all of which are recorded.
async fn replay_event(world: &World, scenario: &Scenario, index: usize) {
    let event = &scenario.events[index];
    for arn in world.find_cluster_arns(event.cluster.as_deref().unwrap_or("*")) {
        match &event.action {
            Action::Create(creation) => world.sandbox.create_cluster(arn, creation).await.unwrap(),
            Action::Kubernetes(change) => {
                world.sandbox.change_kubernetes(arn, change).await.unwrap()
            }
            _ => {}
        }
    }
}

/// Replays a delete, or a JSON patch of a pod template, as a change by the cluster's user.
async fn replay_kubernetes_write(world: &World, write: &ClusterWrite) {
    let cluster = world.sandbox.kubernetes(world.arn(&write.cluster).unwrap()).await.unwrap();
    let [kind, name] = ["kind", "name"].map(|field| write.request[field].as_str().unwrap());
    let target: kube::ObjectRef = serde_json::from_value(json!(format!("{kind}/{name}"))).unwrap();
    if write.action == "kubernetes:delete" {
        let change = kube::Change { delete: vec![target], ..kube::Change::default() };
        return cluster.change(&change).await.unwrap();
    }
    let mut object = cluster.get(&target).await.unwrap().unwrap();
    let operations = write.request["body"].as_array().unwrap();
    for operation in operations.iter().filter(|operation| operation["op"] == "replace") {
        let path = operation["path"].as_str().unwrap();
        *object.pointer_mut(path).unwrap() = operation["value"].clone();
    }
    let template: &Value = &object["spec"]["template"];
    let patches = [(target.clone(), json!({ "spec": { "template": template } }))].into();
    cluster.change(&kube::Change { patches, ..kube::Change::default() }).await.unwrap();
    let patched = cluster.get(&target).await.unwrap().unwrap();
    assert_eq!(&patched["spec"]["template"], template, "the merge patch of {target} is not exact");
}
