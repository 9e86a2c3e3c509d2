//! Runs each scenario of this set through the handlers of commit 8ebeed6, and writes its recording.
//!
//! It compiles at that commit only. `tests/stored/README.md` has the commands and the format.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use addonkeeper_core::arn::ClusterArn;
use addonkeeper_engine::{
    Engine, Settings, handlers,
    message::{Ask, Cause, Job, Review},
    store::Overrides,
};
use addonkeeper_sandbox::{Call, Function, Invocation, last_part};
use addonkeeper_scenario::{Action, Event, Options, Scenario, World};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

const OPERATOR: &str = "operator";
const VISIBILITY_TIMEOUT: SignedDuration = SignedDuration::from_secs(180);

struct Message {
    /// The stack output that has the queue's URL.
    queue: &'static str,
    visible_at: Timestamp,
    body: String,
}

struct Recorder<'a> {
    world: World,
    entries: Vec<Value>,
    /// The messages that were sent and not yet deleted.
    messages: Vec<Message>,
    /// The items at the last checkpoint, by table and primary key.
    items: BTreeMap<(&'static str, String), Value>,
    recorded_call_count: usize,
    recorded_event_count: usize,
    recorded_alert_count: usize,
    /// The state shapes that have a checkpoint in this recording.
    state_shapes: BTreeSet<String>,
    /// The message shapes that have a checkpoint in any recording.
    message_shapes: &'a mut BTreeSet<String>,
}

/// The name of a serialized enum variant.
fn get_variant(value: &Value) -> &str {
    let tag = value.as_object().and_then(|fields| fields.keys().next());
    tag.map(String::as_str).or(value.as_str()).unwrap_or_default()
}

/// `value` without its data: only keys, nulls, booleans and unit variants remain.
fn to_shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), to_shape(field))).collect()
        }
        Value::String(text) if text.contains(|c: char| c.is_ascii_digit()) => "".into(),
        Value::Number(_) => 0.into(),
        other => other.clone(),
    }
}

/// The JSON pointers at which `before` differs from `after`, with the values in `after`.
fn diff_values(pointer: &str, before: &Value, after: &Value) -> Vec<(String, Value)> {
    match (before, after) {
        _ if before == after => Vec::new(),
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            let diff_field = |(key, field): (&String, &Value)| {
                let token = key.replace('~', "~0").replace('/', "~1");
                diff_values(&format!("{pointer}/{token}"), &old[key], field)
            };
            new.iter().flat_map(diff_field).collect()
        }
        _ => vec![(pointer.into(), after.clone())],
    }
}

/// The properties of a state item that make it a distinct in-flight state.
fn list_state_shapes(item: &Value) -> Vec<String> {
    let body: Value = serde_json::from_str(item["body"].as_str().unwrap()).unwrap();
    let mut shapes = Vec::new();
    if !body["phase"].is_null() {
        shapes.push(json!([body["phase"]["name"], body["waves"]]));
    }
    if let Some(run) = body["open"].get("run") {
        shapes.push(json!([get_variant(&run["goal"]), body["open"]["atRest"]]));
        for (addon, progress) in run["addons"].as_object().unwrap() {
            let (intent, sequel) = (&progress["open"], get_variant(&progress["sequel"]));
            if !intent.is_null() {
                let (step, receipt) = (&intent["step"], get_variant(&intent["receipt"]));
                let repeats = &body["memory"]["addons"][addon]["set"]["repeats"];
                let counts = [&progress["lastTry"]["conflicts"], repeats].map(Value::as_u64);
                let counts = counts.map(|count| count.unwrap_or(0));
                let is_verifying = !intent["wellSince"].is_null();
                shapes.push(json!([addon, step, receipt, sequel, counts, is_verifying]));
                shapes.push(json!([addon, intent["idle"]]));
            } else if !sequel.is_empty() {
                shapes.push(json!([addon, sequel]));
            }
        }
    }
    let is_set = |value: &Value| !value.is_null() && *value != json!([]) && *value != false;
    let fields =
        "setAside queued requests unpublished leaseUntil terminalUntil unreachable owesTurn";
    shapes.extend(fields.split(' ').filter(|field| is_set(&body[field])).map(Value::from));
    shapes.into_iter().map(|shape| format!("{} {shape}", item["key"])).collect()
}

impl Recorder<'_> {
    fn get_time(&self) -> Timestamp {
        self.world.sandbox.clock().now()
    }

    fn add_entry(&mut self, kind: &str, content: Value) {
        self.entries.push(json!({ "at": self.get_time(), kind: content }));
    }

    async fn run_scenario(&mut self, scenario: &Scenario) {
        let start = self.get_time();
        let mut events = VecDeque::from_iter(scenario.events.iter().enumerate());
        loop {
            let next_due = self.world.sandbox.next_due().await;
            let event = events
                .pop_front_if(|(_, event)| next_due.is_none_or(|due| start + event.at <= due));
            let Some(time) = event.map(|(_, event)| start + event.at).or(next_due) else { return };
            if scenario.run_for.is_some_and(|duration| time > start + duration) {
                return;
            }
            self.world.sandbox.advance_to(time).await.unwrap();
            if let Some((index, event)) = event {
                self.apply_event(event).await;
                self.add_entry("event", index.into());
            }
            self.run_due_invocations().await;
        }
    }

    /// Unlike `World::run`, this invokes no function, so the event's messages can be recorded.
    async fn apply_event(&self, event: &Event) {
        let (sandbox, engine) = (&self.world.sandbox, self.world.terminal().unwrap());
        let clusters = self.world.named(event.cluster.as_deref().unwrap_or("*"));
        let clusters = Vec::from_iter(clusters.map(|arn| arn.parse::<ClusterArn>().unwrap()));
        let (cluster, arn) = (&clusters[0], clusters[0].to_string());
        // `record_write` needs a request token.
        let call_eks = async |action: &str, mut input: Value| {
            input["name"] = cluster.name().into();
            input["clientRequestToken"] = format!("{action}-{}", self.get_time()).into();
            sandbox.call(sandbox.hub(), action, input).await.unwrap();
        };
        match &event.action {
            Action::Create(creation) => sandbox.create_cluster(&arn, creation).await.unwrap(),
            Action::Kubernetes(change) => sandbox.change_kubernetes(&arn, change).await.unwrap(),
            Action::Upgrade(upgrade) => {
                call_eks("eks:UpdateClusterVersion", json!({ "version": upgrade.to })).await
            }
            Action::UpdateAddon(fields) => call_eks("eks:UpdateAddon", json!(fields)).await,
            Action::Trigger {} => {
                for cluster in &clusters {
                    engine.trigger(cluster, Ask::Sync, OPERATOR).await.unwrap();
                }
            }
            Action::Revert {} => {
                let records = sandbox.items("AuditTable").unwrap();
                let intents = records.iter().filter(|record| record["kind"] == "intent");
                let last = intents.max_by_key(|record| record["key"].as_str()).unwrap();
                let run = last["run"].as_str().unwrap().into();
                engine.trigger(cluster, Ask::Revert { run }, OPERATOR).await.unwrap();
            }
            Action::Pause(span) => {
                engine.pause(&span.parse().unwrap(), OPERATOR, None).await.unwrap();
            }
            Action::Resume(span) => {
                engine.resume(&span.parse().unwrap(), OPERATOR).await.unwrap();
            }
            Action::Rollout { soak } => {
                let draft = engine.draft_rollout(&[], sandbox.clock().start()).await.unwrap();
                engine.start_rollout(&draft.members, *soak, OPERATOR).await.unwrap();
            }
            Action::PutPolicy(item) => sandbox.put_policy(item).await.unwrap(),
            Action::Sweep {} => sandbox.fire_schedules(sandbox.hub()).unwrap(),
            Action::Fault(fault) => sandbox.add_fault(fault.clone()),
            other => panic!("the recorder does not support {other:?}"),
        }
    }

    /// Runs the commands that a scenario file has no event for.
    async fn run_commands(&self, scenario_name: &str) {
        let engine = self.world.terminal().unwrap();
        let cluster = self.world.named("*").next().unwrap().parse().unwrap();
        match scenario_name {
            "doctor" => drop(engine.start_checkup(None, None).await.unwrap()),
            // The first reconcile of `addonkeeper sync --skip vpc-cni`, whose process then exits.
            "abandoned-sync" => {
                let skip = vec!["vpc-cni".parse().unwrap()];
                let engine = engine.with_overrides(Overrides { skip, ..Overrides::default() });
                let (_, request) = engine.request(&cluster, Ask::Sync, OPERATOR).unwrap();
                engine.pass(&request).await.unwrap();
            }
            _ => {}
        }
    }

    async fn run_due_invocations(&mut self) {
        loop {
            self.record_effects().await;
            let invocation = self.world.sandbox.next_invocation();
            let is_from_queue =
                |next: &Invocation| next.payload["Records"][0]["eventSource"] == "aws:sqs";
            // A checkpoint holds SQS messages only, so no other invocation may be pending.
            if invocation.as_ref().is_none_or(is_from_queue) {
                self.record_checkpoint_if_new();
            }
            let Some(invocation) = invocation else { return };
            let reply = self.invoke_function(&invocation).await;
            if is_from_queue(&invocation) {
                let (body, now) = (&invocation.payload["Records"][0]["body"], self.get_time());
                let is_received = |sent: &Message| *body == *sent.body && sent.visible_at <= now;
                let index = self.messages.iter().position(is_received).unwrap();
                if reply["batchItemFailures"] == json!([]) {
                    self.messages.remove(index);
                } else {
                    self.messages[index].visible_at = now + VISIBILITY_TIMEOUT;
                }
            }
            self.world.sandbox.finish(invocation, Some(&reply));
        }
    }

    async fn invoke_function(&self, invocation: &Invocation) -> Value {
        let session = self.world.sandbox.function(invocation.function).unwrap();
        let settings =
            Settings::from_environment(|name: &str| session.variables.get(name).cloned());
        let engine = Engine::for_stack(&session.sdk_config(), settings.unwrap());
        let payload = invocation.payload.clone();
        match invocation.function {
            Function::Intake => Box::pin(handlers::intake(&engine, payload)).await.unwrap(),
            Function::Reconcile => Box::pin(handlers::reconcile(&engine, payload)).await.unwrap(),
            Function::Sweep => Box::pin(handlers::sweep(&engine, payload)).await.unwrap(),
        }
    }

    /// Records the writes, messages, outcomes and alerts since the previous call.
    async fn record_effects(&mut self) {
        let calls = self.world.sandbox.calls().split_off(self.recorded_call_count);
        self.recorded_call_count += calls.len();
        for call in calls.iter().filter(|call| call.wrote) {
            if call.is_cluster_write() {
                self.record_write(call).await;
            } else if call.operation.starts_with("SendMessage") {
                self.track_messages(call);
            }
        }
        for (_, event) in self.world.sandbox.published().split_off(self.recorded_event_count) {
            self.recorded_event_count += 1;
            if event["detail-type"] == "Run Outcome" {
                let detail = &event["detail"];
                let cluster = last_part(detail["cluster"].as_str().unwrap());
                let (run, status) = (&detail["run"], &detail["status"]);
                self.add_entry(
                    "outcome",
                    json!({ "cluster": cluster, "run": run, "status": status }),
                );
            }
        }
        for (_, alert) in self.world.sandbox.alerts().split_off(self.recorded_alert_count) {
            self.recorded_alert_count += 1;
            self.add_entry("alert", alert.into());
        }
    }

    async fn record_write(&mut self, call: &Call) {
        let (sandbox, action) =
            (&self.world.sandbox, format!("{}:{}", call.service, call.operation));
        let cluster = last_part(call.cluster.as_ref().unwrap());
        let mut write = json!({ "cluster": cluster, "action": action, "request": call.request() });
        // The call log has no replies, so the id of the update is read back.
        if action == "eks:UpdateAddon" {
            // EKS repeats its reply to a request with a known token.
            let reply = sandbox.call(sandbox.hub(), &action, call.request()).await.unwrap();
            write["updateId"] = reply["update"]["id"].clone();
        } else if action == "eks:UpdateClusterVersion" {
            // The update is listed at once only if the scenario sets `clusterLag: 0s`.
            let reply =
                sandbox.call(sandbox.hub(), "eks:ListUpdates", json!({ "name": cluster })).await;
            let [update_id]: [String; 1] =
                serde_json::from_value(reply.unwrap()["updateIds"].take()).unwrap();
            write["updateId"] = update_id.into();
        }
        // `apply_event` starts its tokens with the action.
        if call.request()["clientRequestToken"]
            .as_str()
            .is_some_and(|token| token.starts_with(&action))
        {
            write["isExternal"] = true.into();
        }
        self.add_entry("write", write);
    }

    fn track_messages(&mut self, call: &Call) {
        let request = call.request();
        let has_url = |output: &&str| request["QueueUrl"] == self.world.sandbox.output(output);
        let queue = ["WorkQueueUrl", "SweepQueueUrl"].into_iter().find(has_url).unwrap();
        for entry in request["Entries"].as_array().cloned().unwrap_or(vec![request]) {
            let delay = SignedDuration::from_secs(entry["DelaySeconds"].as_i64().unwrap_or(0));
            let body = entry["MessageBody"].as_str().unwrap().into();
            self.messages.push(Message { queue, visible_at: call.time + delay, body });
        }
    }

    /// Records a checkpoint if a state item or a queued message has a shape that none has had.
    fn record_checkpoint_if_new(&mut self) {
        let sandbox = &self.world.sandbox;
        let mut is_new = false;
        for shape in sandbox.items("StateTable").unwrap().iter().flat_map(list_state_shapes) {
            is_new |= self.state_shapes.insert(shape);
        }
        for message in &self.messages {
            let shape = to_shape(&serde_json::from_str(&message.body).unwrap());
            is_new |= self.message_shapes.insert(shape.to_string());
        }
        if !is_new {
            return;
        }
        let mut items = BTreeMap::new();
        for table in ["PolicyTable", "StateTable", "AuditTable"] {
            for mut item in sandbox.items(table).unwrap() {
                if let Some(body) = item.get_mut("body") {
                    *body = serde_json::from_str(body.as_str().unwrap()).unwrap();
                }
                let parts = ["id", "scope", "subject", "key"].map(|name| item[name].as_str());
                items.insert((table, Vec::from_iter(parts.into_iter().flatten()).join(" ")), item);
            }
        }
        let previous = std::mem::replace(&mut self.items, items.clone());
        for id @ (table, key) in BTreeSet::from_iter(previous.keys().chain(items.keys())) {
            let [before, after] =
                [&previous, &items].map(|items| items.get(id).unwrap_or(&Value::Null));
            let changes = BTreeMap::from_iter(diff_values("", before, after));
            if !changes.is_empty() {
                self.add_entry("item", json!({ "table": table, "key": key, "changes": changes }));
            }
        }
        let messages = self.messages.iter().map(|Message { queue, visible_at, body }| {
            json!({ "queue": queue, "visibleAt": visible_at, "body": body })
        });
        self.add_entry("checkpoint", messages.collect());
    }
}

fn write_lines(path: &Path, lines: &[Value]) {
    let mut file = File::create_new(path).unwrap();
    lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
}

fn list_directory(path: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The jobs that only more than 100 clusters or 1,000 scopes produce, so they are constructed.
fn build_paginated_jobs() -> [Value; 3] {
    let cluster: ClusterArn = "arn:aws:eks:eu-west-1:111122223333:cluster/prod".parse().unwrap();
    let (scope, cause) = (cluster.scope(), Cause::Review(Review::Sweep));
    let jobs = [
        Job::Scopes { cause: cause.clone(), account: None, after: Some(scope.clone()) },
        Job::Clusters { cause, scope: scope.clone(), token: Some("prod".into()), setbacks: 1 },
        Job::Missing { scope: scope.clone(), after: Some("cluster/prod".into()) },
    ];
    jobs.map(|job| json!(job))
}

#[tokio::test]
async fn record_every_scenario() {
    let set_directory = PathBuf::from(std::env::var_os("ADDONKEEPER_NEW_SET").unwrap());
    let mut message_shapes = BTreeSet::new();
    let topics = list_directory(&set_directory).into_iter().filter(|path| path.is_dir());
    let paths = topics.flat_map(|topic| list_directory(&topic));
    for path in paths.filter(|path| path.extension().is_some_and(|name| name == "yaml")) {
        let scenario = Scenario::read(&path).unwrap();
        let mut recorder = Recorder {
            world: World::new(&scenario, Options::default()).await.unwrap(),
            entries: Vec::new(),
            messages: Vec::new(),
            items: BTreeMap::new(),
            recorded_call_count: 0,
            recorded_event_count: 0,
            recorded_alert_count: 0,
            state_shapes: BTreeSet::new(),
            message_shapes: &mut message_shapes,
        };
        recorder.run_commands(path.file_stem().unwrap().to_str().unwrap()).await;
        recorder.run_due_invocations().await;
        recorder.run_scenario(&scenario).await;
        assert!(recorder.world.sandbox.dead_letters().is_empty(), "{}", path.display());
        write_lines(&path.with_extension("jsonl"), &recorder.entries);
    }
    write_lines(&set_directory.join("paginated-jobs.jsonl"), &build_paginated_jobs());
}
