//! The tables as earlier releases left them, in `stored/`, opened by the product as it is now.

mod coverage;
mod fields;
mod golden;
mod make;
mod recording;
mod restore;
mod upgrade;

use std::path::{Path, PathBuf};

use addonkeeper_core::{
    arn::ClusterArn,
    audit::AUDIT_FORMAT_VERSION,
    intent::WriteResponse,
    message::{ReconcileReason, ReconcileRequest, RequestKind},
    state::ClusterState,
    wire::STATE_FORMAT_VERSION,
};
use addonkeeper_engine::{store::load_cluster_state, trigger_run};
use addonkeeper_sandbox::Function;
use addonkeeper_scenario::{Options, Report, Scenario, World};
use jiff::SignedDuration;
use serde_json::{Value, json};

use self::{fields::assert_whole, restore::discard_due_invocations};
use crate::cli::TestCli;

const SETS: [&str; 1] = ["v1"];
const TABLES: [&str; 3] = ["PolicyTable", "StateTable", "AuditTable"];

/// The clusters that a load puts back as they were. The others are only read about.
const RESTORED: [&str; 4] = ["undone", "in-flight", "unanswered", "waiting"];

struct Set<'a>(&'a str);

impl Set<'_> {
    fn path(&self, file: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("stored").join(self.0).join(file)
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    fn lines(&self, name: &str) -> Vec<Value> {
        let lines = self.read(&format!("{name}.jsonl"));
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn scenario(&self) -> Scenario {
        Scenario::read(&self.path("scenario.yaml")).unwrap()
    }

    /// On the recipe's own clock, so that nothing in the set ever expires.
    async fn create_cli(&self) -> TestCli {
        let options = Options { serial_invocations: true, ..Options::default() };
        let world = World::new(&self.scenario(), options).await.unwrap();
        TestCli { world, directory: tempfile::TempDir::new().unwrap() }
    }

    /// The stack at the moment when the set was taken, with nothing on its queues.
    async fn load(&self) -> TestCli {
        self.load_clusters(&RESTORED).await
    }

    /// [`Self::load`], repeating the EKS writes of only the `restored` clusters.
    async fn load_clusters(&self, restored: &[&str]) -> TestCli {
        let cli = self.create_cli().await;
        let sandbox = &cli.world.sandbox;
        sandbox.clear_faults();
        for item in self.lines("PolicyTable") {
            put(&cli, "PolicyTable", &item).await;
        }
        let mut update = Value::Null;
        for write in self.lines("writes") {
            let request = &write["request"];
            if restored.iter().any(|name| request["name"] == *name) {
                sandbox.advance_to(write["time"].as_str().unwrap().parse().unwrap()).await.unwrap();
                let action = format!("eks:{}", write["operation"].as_str().unwrap());
                let reply = sandbox.call(sandbox.hub(), &action, request.clone()).await.unwrap();
                if request["name"] == "in-flight" && action == "eks:UpdateAddon" {
                    update = reply["update"]["id"].clone();
                }
            }
        }
        let end = sandbox.clock().start() + self.scenario().run_for.unwrap();
        sandbox.advance_to(end).await.unwrap();
        discard_due_invocations(sandbox);

        // EKS chooses an update's id, so the one in flight gets the id that it has this time.
        let states = self.lines("StateTable");
        let flying = body(states.iter().find(|item| is_cluster(item, "in-flight")).unwrap());
        let receipt = &flying["open"]["run"]["addons"]["coredns"]["open"]["receipt"];
        let old = receipt["accepted"]["update"].as_str().unwrap();
        for item in states {
            let item = item.to_string().replace(old, update.as_str().unwrap());
            put(&cli, "StateTable", &serde_json::from_str(&item).unwrap()).await;
        }
        for item in self.lines("AuditTable") {
            put(&cli, "AuditTable", &item).await;
        }
        cli
    }
}

async fn dynamodb(cli: &TestCli, operation: &str, table: &str, mut input: Value) -> Value {
    let sandbox = &cli.world.sandbox;
    input["TableName"] = sandbox.output(table).into();
    sandbox.call(sandbox.hub(), &format!("dynamodb:{operation}"), input).await.unwrap()
}

async fn put(cli: &TestCli, table: &str, item: &Value) {
    dynamodb(cli, "PutItem", table, json!({ "Item": item })).await;
}

async fn scan(cli: &TestCli, table: &str) -> Vec<Value> {
    let reply = dynamodb(cli, "Scan", table, json!({})).await;
    assert!(reply["LastEvaluatedKey"].is_null(), "{table} is too large for a set");
    reply["Items"].as_array().unwrap().clone()
}

fn text<'a>(item: &'a Value, name: &str) -> &'a str {
    item[name]["S"].as_str().unwrap_or_default()
}

fn body(item: &Value) -> Value {
    serde_json::from_str(text(item, "body")).unwrap()
}

/// [`body`], of an item in plain JSON.
fn parse_body(item: &Value) -> Value {
    serde_json::from_str(item["body"].as_str().unwrap()).unwrap()
}

fn is_cluster(item: &Value, name: &str) -> bool {
    text(item, "key").strip_prefix("cluster/") == Some(name)
}

fn arn(cli: &TestCli, name: &str) -> ClusterArn {
    // The recipe's policies also name a cluster that does not exist.
    let own = cli.world.sandbox.hub().cluster_arn(name);
    cli.world.arn(name).unwrap_or(&own).parse().unwrap()
}

async fn state(cli: &TestCli, name: &str) -> ClusterState {
    load_cluster_state(&cli.world.build_cli_engine().unwrap().store, &arn(cli, name))
        .await
        .unwrap()
        .value
}

async fn play_on(cli: &TestCli) -> Report {
    cli.world.run(&[], Some(SignedDuration::from_mins(25))).await.unwrap()
}

/// The functions' writes to a cluster's add-ons.
fn writes<'a>(report: &'a Report, name: &str) -> Vec<&'a str> {
    let writes = report.writes.iter().filter(|write| !write.is_access);
    writes.filter(|write| write.cluster.ends_with(name)).map(|write| &*write.text).collect()
}

#[tokio::test]
async fn the_commands_show_the_stored_records_policies_and_state() {
    for set in SETS.map(Set) {
        let cli = set.load().await;
        let audit = cli.run_on_stack("audit -o json").await.assert_exit_code(0).json();
        let (records, stored) =
            (audit["records"].as_array().unwrap(), cli.world.sandbox.items("AuditTable"));
        assert_eq!(records.len(), set.lines("AuditTable").len());
        for item in stored.unwrap() {
            let same = |record: &&Value| ["subject", "key"].iter().all(|at| record[at] == item[at]);
            assert_whole(&item, records.iter().find(same).unwrap(), &item["key"].to_string());
        }

        let exported = cli.run_on_stack("policy export -o json").await.assert_exit_code(0).json();
        assert_whole(&json!(set.lines("exported")), &exported, "exported");
        let before = scan(&cli, "PolicyTable").await;
        cli.write("applied.yaml", set.read("applied.yaml"));
        cli.run_on_stack("policy apply applied.yaml").await.assert_exit_code(0);
        assert_eq!(scan(&cli, "PolicyTable").await, before);

        let mut status = cli.run_on_stack("status").await;
        assert_eq!(status.stderr, "");
        for cluster in cli.world.find_cluster_arns("*") {
            status = status.assert_contains(addonkeeper_sandbox::get_last_segment(cluster));
        }
        status
            .assert_contains("kube-proxy@v1.34.6-eksbuild.18")
            .assert_contains("v9.9.9-eksbuild.9")
            .assert_contains("operator");
        cli.run_on_stack("rollout status")
            .await
            .assert_exit_code(4)
            .assert_contains("is soaking wave 0");
    }
}

#[tokio::test]
async fn runs_caught_in_flight_end_without_a_second_write_and_the_waiter_gets_its_turn() {
    for set in SETS.map(Set) {
        let cli = set.load().await;
        let mut before = Vec::new();
        for name in ["in-flight", "unanswered", "waiting"] {
            before.push((name, state(&cli, name).await));
        }
        let receipts = before.iter().flat_map(|(_, state)| {
            state.list_intents().map(|(_, intent)| intent.response == WriteResponse::Unknown)
        });
        assert_eq!(Vec::from_iter(receipts), [false, true]);
        assert!(before[2].1.queued.is_some());

        // The events of the two updates' ends are all that wakes the stack.
        let report = play_on(&cli).await;
        assert!(report.failures.is_empty(), "{report}");
        for (name, before) in before {
            let expected = ["UpdateAddon coredns v1.12.1-eksbuild.2"];
            assert_eq!(writes(&report, name), expected[..usize::from(name == "waiting")]);
            let after = state(&cli, name).await;
            let outcome = json!(after.last_requested);
            assert_eq!(outcome["run"], before.runs[0].run.id);
            assert_eq!(outcome["status"], "succeeded", "{name}: {report}");
            // Another hash would pass for an edit of the policy, in every cluster of a fleet.
            assert_eq!(after.policy_hash, before.policy_hash);
            let addons = cli.world.sandbox.addons(cli.world.arn(name).unwrap()).await;
            assert_eq!(addons.unwrap()["coredns"]["addonVersion"], "v1.12.1-eksbuild.2");
        }
    }
}

#[tokio::test]
async fn a_stored_write_with_no_answer_and_no_trace_is_retried_with_its_token() {
    for set in SETS.map(Set) {
        let cli = set.load_clusters(&["in-flight"]).await;
        let stored = state(&cli, "unanswered").await;
        let (_, intent) = stored.list_intents().next().unwrap();
        let engine = cli.world.build_cli_engine().unwrap();
        let cluster = arn(&cli, "unanswered");
        let wake = ReconcileRequest { cluster, due: engine.now(), cause: ReconcileReason::Event };
        cli.world.sandbox.invoke(
            Function::Reconcile,
            json!({
                "Records": [{ "messageId": "wake", "body": json!(wake).to_string() }]
            }),
        );
        let report = play_on(&cli).await;
        let requests = report
            .calls
            .iter()
            .filter(|call| call.function.is_some() && call.operation == "UpdateAddon")
            .map(|call| call.request());
        let tokens = requests
            .filter(|request| request["name"] == "unanswered")
            .map(|request| request["clientRequestToken"].clone());
        assert_eq!(Vec::from_iter(tokens), [json!(intent.token)], "{report}");
    }
}

#[tokio::test]
async fn a_stored_undo_puts_back_the_version_and_the_configuration() {
    for set in SETS.map(Set) {
        let cli = set.load().await;
        let (world, cluster) = (&cli.world, arn(&cli, "undone"));
        let run = state(&cli, "undone").await.last_requested.unwrap().run;
        // The command would judge the undo's age by the machine's clock.
        trigger_run(
            &world.build_cli_engine().unwrap(),
            &cluster,
            RequestKind::Revert { run },
            "tester",
        )
        .await
        .unwrap();
        let report = play_on(&cli).await;
        assert_eq!(writes(&report, "undone"), ["UpdateAddon coredns v1.12.1-eksbuild.2"]);
        let addons = world.sandbox.addons(&cluster.to_string()).await.unwrap();
        let values = addons["coredns"]["configurationValues"].as_str().unwrap();
        assert_eq!(serde_json::from_str::<Value>(values).unwrap(), json!({ "replicaCount": 3 }));
    }
}

#[tokio::test]
async fn items_of_a_newer_format_are_refused_by_name_and_left_as_they_are() {
    let set = Set(SETS[0]);
    let cli = set.load().await;
    let picks: [fn(&Value) -> bool; 3] = [
        |item| text(item, "id").ends_with("/retired"),
        |item| is_cluster(item, "undone"),
        |item| text(item, "kind") == "intent",
    ];
    let schema = addonkeeper_core::policy::schema();
    let policy_version = &schema["definitions"]["item"]["properties"]["formatVersion"]["const"];
    let policy_version = policy_version.as_u64().unwrap();
    let versions = [policy_version, STATE_FORMAT_VERSION.into(), AUDIT_FORMAT_VERSION.into()];
    let mut newer = Vec::new();
    for ((table, pick), version) in TABLES.into_iter().zip(picks).zip(versions) {
        let mut item = set.lines(table).into_iter().find(pick).unwrap();
        item["formatVersion"] = json!({ "N": (version + 1).to_string() });
        put(&cli, table, &item).await;
        newer.push((table, item));
    }
    cli.run_on_stack("status")
        .await
        .assert_contains("cluster/undone")
        .assert_contains("from a newer release");
    cli.run_on_stack("audit").await.assert_exit_code(1).assert_contains("from a newer release");
    cli.run_on_stack("policy export")
        .await
        .assert_exit_code(1)
        .assert_contains("newer than this release");
    cli.write("applied.yaml", set.read("applied.yaml"));
    assert_ne!(cli.run_on_stack("policy apply applied.yaml").await.code, 0);

    let engine = cli.world.build_cli_engine().unwrap();
    trigger_run(&engine, &arn(&cli, "undone"), RequestKind::Sync, "tester").await.unwrap();
    let report = cli.world.run(&[], Some(SignedDuration::from_mins(1))).await.unwrap();
    assert!(writes(&report, "undone").is_empty());
    for (table, item) in newer {
        assert!(scan(&cli, table).await.contains(&item), "{table}");
    }
}
