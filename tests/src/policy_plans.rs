//! `plan`, `policy init`, `trigger` and `wait`, through the binary.

use std::time::Duration;

use addonkeeper_engine::store::get_or_create_hash_key;
use addonkeeper_sandbox::Upgrade;
use addonkeeper_scenario::{Action, Event};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::cli::{CliOutput, TestCli};

const PROD: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/prod";

impl TestCli {
    fn assert_no_cluster_was_written(&self) {
        assert!(!self.world.sandbox.calls().iter().any(|call| call.is_cluster_write()));
    }

    /// Runs a command, and runs the stack's functions until it exits.
    async fn run_with_stack_running(&self, line: &str) -> CliOutput {
        let mut command = std::pin::pin!(self.run_on_stack(line));
        loop {
            match tokio::time::timeout(Duration::from_millis(200), &mut command).await {
                Ok(output) => return output,
                Err(_) => drop(self.world.run(&[], None).await.unwrap()),
            }
        }
    }

    async fn upgrade(&self, to: &str) {
        let upgrade = Event::new(SignedDuration::ZERO, Action::Upgrade(Upgrade::to(to)));
        self.world.run(&[upgrade], None).await.unwrap();
    }
}

fn find_addon<'a>(outcome: &'a Value, name: &str) -> &'a Value {
    outcome["addons"].as_array().unwrap().iter().find(|addon| addon["name"] == name).unwrap()
}

#[tokio::test]
async fn every_form_of_one_policy_gives_the_same_plan() {
    let cli = TestCli::new("clusters: [{name: prod, version: '1.34', defaults: managed}]").await;
    let yaml = "addons:\n  kube-proxy: skip\n  vpc-cni:\n    force: false\n    version: {'1.30': default, '1.34': latest}\n    deny: [v1.23]\n    configuration: {env: {WARM_IP_TARGET: '3'}}\n";
    let console_input = json!({ "id": PROD, "Addons": { "Kube_Proxy": "SKIP ", "aws-node": {
        "Force": "false",
        "version": { "1.30": "Default", "v1.34": "Latest" },
        "deny": "1.23",
        "configuration": "env:\n  WARM_IP_TARGET: '3'",
    } }, "mode": "" });
    let dynamo =
        json!({ "Item": serde_dynamo::to_item::<_, serde_dynamo::Item>(&console_input).unwrap() });
    cli.world.sandbox.seed_policy(&console_input).unwrap();
    // Hashes from different processes are equal only under a stored key.
    get_or_create_hash_key(&cli.world.build_cli_engine().unwrap().store).await.unwrap();
    let stored = cli.run_on_stack("plan --cluster prod -o json").await.assert_exit_code(0).json();
    assert_eq!(find_addon(&stored, "vpc-cni")["to"], "v1.22.4-eksbuild.3");
    assert_eq!(find_addon(&stored, "vpc-cni")["configuration"][0]["path"], "env.WARM_IP_TARGET");
    assert_eq!(find_addon(&stored, "kube-proxy")["result"], "skipped");
    for form in [
        yaml.to_owned(),
        format!("\u{feff}---\n# nothing\n---\n{}---\n", yaml.replace('\n', " # note\r\n")),
        yaml.replace("'1.30'", "1.30").replace("'1.34'", "1.34").replace("false", "\"false\""),
        format!("{console_input:#}"),
        format!("{dynamo:#}"),
    ] {
        cli.write("policy", &form);
        let plan = cli
            .run_on_stack("plan --cluster prod --policy policy -o json")
            .await
            .assert_exit_code(0)
            .json();
        assert_eq!(plan["addons"], stored["addons"], "{form}");
    }
    cli.assert_no_cluster_was_written();
}

#[tokio::test]
async fn plan_shows_what_an_upgrade_would_do_or_be_blocked_by() {
    let cli = TestCli::new(
        "clusters: [{name: prod, version: '1.33', defaults: managed}, {name: pinned, version: '1.33', defaults: managed}]\n\
         policies: [{id: default}, {id: '${pinned}', addons: {coredns: {version: {'1.33': default}}}}]",
    )
    .await;
    cli.run_on_stack("plan --all")
        .await
        .assert_exit_code(0)
        .assert_contains("0 of 2 clusters would change");
    let next_version_plan =
        cli.run_on_stack("plan --cluster prod --kubernetes-version 1.34").await.assert_exit_code(0);
    assert!(!next_version_plan.stdout.contains('\u{1b}'));
    next_version_plan
        .assert_contains("v1.33.10-eksbuild.18")
        .assert_contains("v1.34.6-eksbuild.18");
    let all = cli
        .run_on_stack("plan --all --kubernetes-version 1.34 -o json")
        .await
        .assert_exit_code(3)
        .json();
    let mut results: Vec<_> = all["outcomes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|outcome| find_addon(outcome, "coredns")["result"].to_string())
        .collect();
    results.sort();
    assert_eq!(results, ["\"blocked\"", "\"updated\""]);
    cli.run_on_stack("plan --cluster prdo")
        .await
        .assert_exit_code(2)
        .assert_contains("there is no cluster prdo");
    cli.run_on_stack("plan --cluster prod --kubernetes-version next").await.assert_exit_code(2);
    cli.assert_no_cluster_was_written();
}

const MIXED_FLEET: &str = r#"
clusters:
  - { name: stock, version: "1.34" }
  - { name: behind, version: "1.34", defaults: managed, managed: { coredns: { version: v1.12.1-eksbuild.2 } } }
  - { name: unfit, version: "1.34", kubernetes: { selfManaged: { coredns: v1.11.3-eksbuild.1 } } }
  - { name: cilium, version: "1.34", kubernetes: { cilium: {}, selfManaged: { vpc-cni: absent } } }
  - { name: chained, version: "1.34", kubernetes: { calico: policy-only } }
  - { name: bare, version: "1.34", kubernetes: { bootstrap: false, nodes: 0 } }
  - { name: closed, version: "1.34", kubernetes: { access: none } }
  - name: helm
    version: "1.34"
    kubernetes:
      patches:
        DaemonSet/aws-node: { metadata: { annotations: { meta.helm.sh/release-name: cni } } }
"#;

#[track_caller]
fn assert_empty(plans: &Value, clusters: usize) {
    let outcomes = plans["outcomes"].as_array().unwrap();
    assert_eq!(outcomes.len(), clusters);
    for outcome in outcomes {
        let is_no_op =
            |addon: &Value| addon["result"] == "unchanged" || addon["result"] == "skipped";
        assert!(outcome["addons"].as_array().unwrap().iter().all(is_no_op), "{outcome:#}");
        assert_eq!(outcome["findings"], json!([]), "{outcome:#}");
    }
}

#[tokio::test]
async fn init_describes_a_mixed_fleet_so_that_its_first_plan_is_empty_and_its_next_upgrade_is_not()
{
    let cli = TestCli::new(MIXED_FLEET).await;
    let drafted = cli
        .run("policy init --all")
        .await
        .assert_exit_code(0)
        .assert_contains("closed: Set customCni yourself");
    cli.write("drafts.yaml", &drafted.stdout);
    cli.run("policy validate drafts.yaml")
        .await
        .assert_exit_code(0)
        .assert_contains("8 valid items");
    assert_empty(
        &cli.run("plan --all --policy drafts.yaml -o json").await.assert_exit_code(0).json(),
        8,
    );

    let drafts = cli
        .run("policy init --cluster chained --cluster cilium --cluster helm -o json")
        .await
        .assert_exit_code(0)
        .json();
    let cni =
        |draft: &Value| json!([draft["customCni"], draft["cniMode"], draft["addons"]["vpc-cni"]]);
    assert_eq!(
        drafts.as_array().unwrap().iter().map(cni).collect::<Value>(),
        json!([
            ["calico", "chained", "sync"],
            ["cilium", "replace", "skip"],
            [null, null, "observe"]
        ])
    );
    let next = cli
        .run("plan --cluster behind --policy drafts.yaml --kubernetes-version 1.35 -o json")
        .await
        .assert_exit_code(0)
        .json();
    assert_eq!(find_addon(&next, "coredns")["to"], "v1.13.2-eksbuild.11");
    cli.run("policy init --cluster none")
        .await
        .assert_exit_code(2)
        .assert_contains("there is no cluster none");
    cli.assert_no_cluster_was_written();
}

#[tokio::test]
async fn init_overrides_inherited_actions_and_skips_clusters_with_an_item() {
    let wide =
        "{id: default, addons: {coredns: {action: ensure, version: latest}, kube-proxy: remove}}";
    let cli = TestCli::new(&format!(
        "{MIXED_FLEET}policies: [{wide}, {{id: '${{stock}}', addons: {{coredns: skip, kube-proxy: skip}}}}]"
    ))
    .await;
    cli.write(
        "drafts.yaml",
        cli.run_on_stack("policy init --all").await.assert_exit_code(0).stdout,
    );
    cli.run_on_stack("policy apply drafts.yaml")
        .await
        .assert_exit_code(0)
        .assert_contains("7 created, 0 updated");
    assert_empty(&cli.run_on_stack("plan --all -o json").await.assert_exit_code(0).json(), 8);
}

const OUTDATED_CLUSTER: &str = "clusters: [{name: prod, version: '1.33', defaults: managed, managed: {coredns: {version: v1.11.4-eksbuild.40}}}]\n";

#[tokio::test]
async fn trigger_queues_a_run_and_with_wait_exits_with_its_result() {
    let cli = TestCli::new(&format!("{OUTDATED_CLUSTER}policies: [{{id: default}}]")).await;
    cli.run("trigger --cluster prod").await.assert_exit_code(2).assert_contains("needs a stack");
    cli.run_on_stack("trigger --cluster prdo")
        .await
        .assert_exit_code(2)
        .assert_contains("there is no cluster prdo");
    let done = cli
        .run_with_stack_running("trigger --cluster prod --wait --timeout 2m -o json")
        .await
        .assert_exit_code(0)
        .json();
    assert_eq!(find_addon(&done, "coredns")["result"], "updated");

    let requested =
        cli.run_on_stack("trigger --cluster prod -o json").await.assert_exit_code(0).json();
    cli.world.run(&[], None).await.unwrap();
    let published = cli.world.sandbox.published();
    assert!(published.iter().any(|(_, event)| event["detail"]["run"] == requested["run"]
        && event["detail"]["status"] == "succeeded"));

    cli.world.sandbox.seed_policy(&json!({ "id": PROD, "mode": "of" })).unwrap();
    cli.run_with_stack_running("trigger --cluster prod --wait --timeout 2m")
        .await
        .assert_exit_code(3)
        .assert_contains("unknown value");
}

#[tokio::test]
async fn wait_succeeds_only_after_the_run_for_that_version_completes() {
    let cli = TestCli::new(&format!("{OUTDATED_CLUSTER}policies: [{{id: default}}]")).await;
    cli.run_on_stack("wait --cluster prod --kubernetes-version 1.34 --timeout 0s")
        .await
        .assert_exit_code(4);
    cli.upgrade("1.34").await;
    for line in ["wait --cluster prod --kubernetes-version 1.34", "wait --cluster prod"] {
        let done = cli
            .run_on_stack(&format!("{line} --timeout 1m -o json"))
            .await
            .assert_exit_code(0)
            .json();
        assert_eq!(find_addon(&done, "kube-proxy")["to"], "v1.34.6-eksbuild.18");
    }
    cli.run_on_stack("wait --cluster prod --kubernetes-version 1.35 --timeout 0s")
        .await
        .assert_exit_code(4);
}

#[tokio::test]
async fn wait_stops_a_pipeline_when_the_run_is_blocked_failed_paused_or_only_previewed() {
    for (fields, extra_keys, code) in [
        ("addons: {coredns: {version: v9.9.9-eksbuild.1}}", "", 3),
        ("mode: observe", "", 3),
        ("mode: paused", "", 4),
        ("mode: enforce", "mishaps: [{addon: kube-proxy, ends: fails}]", 1),
    ] {
        let cli = TestCli::new(&format!(
            "{OUTDATED_CLUSTER}policies: [{{id: default, {fields}}}]\n{extra_keys}"
        ))
        .await;
        cli.upgrade("1.34").await;
        cli.run_on_stack("wait --cluster prod --kubernetes-version 1.34 --timeout 0s")
            .await
            .assert_exit_code(code);
    }
}
