//! CLI tests of `demo`, `sync`, `pause`, `resume` and `rollout`.

use jiff::SignedDuration;
use serde_json::json;

use crate::cli::TestCli;

const PROD: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/prod";

/// A cluster whose control plane was upgraded, and whose add-ons were not.
const OUTDATED_CLUSTER: &str = "
timing: { addon: [1s, 1s], addonLag: 0s }
clusters:
  - name: prod
    version: '1.34'
    managed: { coredns: { version: v1.12.1-eksbuild.2 } }
    kubernetes: { selfManaged: { kube-proxy: v1.33.10-minimal-eksbuild.18, vpc-cni: v1.20.4-eksbuild.2 } }
";

fn count_cluster_writes(cli: &TestCli) -> usize {
    cli.world.sandbox.calls().iter().filter(|call| call.is_cluster_write()).count()
}

#[tokio::test]
async fn the_demo_prints_a_timeline_and_a_table_or_the_outcomes_as_json() {
    let cli = TestCli::new("{}").await;
    cli.run("demo")
        .await
        .assert_exit_code(0)
        .assert_contains("Timeline")
        .assert_contains("patch Deployment/coredns")
        .assert_contains("custom-cni-declared");
    let outcomes =
        cli.run("demo --output json").await.assert_exit_code(0).json()["outcomes"].clone();
    let results: Vec<_> = (outcomes.as_array().unwrap().iter())
        .map(|outcome| {
            outcome["addons"]
                .as_array()
                .unwrap()
                .iter()
                .find(|addon| addon["name"] == "vpc-cni")
                .unwrap()["result"]
                .clone()
        })
        .collect();
    assert_eq!(results, ["updated", "skipped", "removed"]);
    cli.write("wrong.yaml", "cluster: []");
    cli.run("demo wrong.yaml").await.assert_exit_code(2).assert_contains("cluster");
    cli.run("demo missing.yaml").await.assert_exit_code(2).assert_contains("missing.yaml");
}

#[tokio::test]
async fn sync_accepts_kubergrunt_flags_needs_no_stack_and_can_be_reverted() {
    let cli = TestCli::new(OUTDATED_CLUSTER).await;
    let sandbox = &cli.world.sandbox;
    let line = format!(
        "sync --eks-cluster-arn {PROD} --wait --skip-aws-vpc-cni --state-dir state --output json"
    );
    let outcome = sandbox.run_accelerated(cli.run(&line)).await.unwrap().assert_exit_code(0).json();
    let results = |outcome: &serde_json::Value| {
        json!([0, 1, 2].map(|index| &outcome["addons"][index]["result"]))
    };
    assert_eq!(
        (results(&outcome), count_cluster_writes(&cli)),
        (json!(["updated", "skipped", "updated"]), 2)
    );
    assert!(
        sandbox
            .calls()
            .iter()
            .all(|call| call.service != "dynamodb" && !call.operation.contains("Access"))
    );

    let second_outcome = cli
        .run("sync --cluster prod --custom-cni cilium --skip-coredns -o json")
        .await
        .assert_exit_code(0)
        .json();
    assert_eq!(
        (results(&second_outcome), count_cluster_writes(&cli)),
        (json!(["unchanged", "skipped", "skipped"]), 2)
    );
    assert_eq!(second_outcome["addons"][1]["reason"], "custom-cni-declared");

    let line = format!("revert --run {} --state-dir state", outcome["run"].as_str().unwrap());
    sandbox
        .run_accelerated(cli.run(&line))
        .await
        .unwrap()
        .assert_exit_code(0)
        .assert_contains("v1.12.4-eksbuild.18 -> v1.12.1-eksbuild.2");
    assert_eq!(count_cluster_writes(&cli), 4);
    cli.run("revert --run nothing --state-dir state")
        .await
        .assert_exit_code(2)
        .assert_contains("there is no run");
}

#[tokio::test]
async fn sync_exit_code_reflects_the_outcome() {
    let cli = TestCli::new(OUTDATED_CLUSTER).await;
    cli.write(
        "pinned.yaml",
        "addons: { kube-proxy: skip, vpc-cni: skip, coredns: { version: v9.9.9-eksbuild.9 } }",
    );
    cli.run("sync --cluster prod --policy pinned.yaml")
        .await
        .assert_exit_code(3)
        .assert_contains("Pin one of");
    cli.write("paused.yaml", "mode: paused");
    cli.run("sync --cluster prod --policy paused.yaml")
        .await
        .assert_exit_code(4)
        .assert_contains("paused");
    cli.write("typo.yaml", "addons: { coredns: { verison: latest } }");
    cli.run("sync --cluster prod --policy typo.yaml")
        .await
        .assert_exit_code(2)
        .assert_contains("verison");
    cli.write("other.yaml", "id: account:444455556666");
    cli.run("sync --cluster prod --policy other.yaml")
        .await
        .assert_exit_code(2)
        .assert_contains("no policy item covers");
    assert_eq!(count_cluster_writes(&cli), 0);
}

#[tokio::test]
async fn missing_cluster_wrong_account_or_missing_credentials_gives_a_one_line_error() {
    let cli = TestCli::new(OUTDATED_CLUSTER).await;
    let missing = cli.run("sync --cluster nope").await.assert_exit_code(2);
    assert_eq!(
        missing.stderr,
        "error: there is no cluster nope in eu-west-1 of account 111122223333\n"
    );
    let other_account_command =
        format!("sync --cluster {}", PROD.replace("111122223333", "444455556666"));
    cli.run(&other_account_command)
        .await
        .assert_exit_code(2)
        .assert_contains("use credentials of account 444455556666");

    let mut command = cli.build_command("plan --cluster prod");
    let output = command
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .output()
        .unwrap();
    let output_text = String::from_utf8(output.stderr).unwrap();
    assert!(
        output_text.starts_with("error: no usable AWS credentials")
            && output_text.lines().count() == 1,
        "{output_text}"
    );
    assert_eq!((output.status.code(), count_cluster_writes(&cli)), (Some(1), 0));
}

#[tokio::test]
async fn sync_with_a_stack_stores_its_run_there_and_the_stack_publishes_the_outcome() {
    let cli = TestCli::new(&format!("{OUTDATED_CLUSTER}policies: [{{ id: default, addons: {{ vpc-cni: skip }} }}]\ndelivery: {{ native: false }}")).await;
    let sync = cli.run_on_stack("sync --cluster prod --skip-kube-proxy -o json");
    let outcome = cli.world.sandbox.run_accelerated(sync).await.unwrap().assert_exit_code(0).json();
    let report = cli.world.run(&[], None).await.unwrap();
    assert_eq!(
        (&report.outcomes[0].detail["run"], count_cluster_writes(&cli)),
        (&outcome["run"], 1)
    );
    assert!(
        report
            .audit
            .iter()
            .any(|record| record["kind"] == "intent" && record["caller"].is_string())
    );
}

#[tokio::test]
async fn wait_before_nodes_ignores_only_addons_that_wait_for_nodes() {
    let scenario = "clusters:
  - { name: bare, version: '1.34', kubernetes: &bare { nodes: 0, bootstrap: false } }
  - { name: blocked, version: '1.34', kubernetes: *bare }
  - { name: paused, version: '1.34', kubernetes: *bare }
policies:
  - { id: default, addons: { coredns: ensure } }
  - { id: '${blocked}', addons: { kube-proxy: { action: ensure, version: v9.9.9-eksbuild.9 } } }
  - { id: '${paused}', mode: paused }";
    let cli = TestCli::new(scenario).await;
    for cluster in ["bare", "blocked", "paused"] {
        cli.run_on_stack(&format!("trigger --cluster {cluster}")).await.assert_exit_code(0);
    }
    cli.world.run(&[], Some(SignedDuration::from_mins(5))).await.unwrap();
    for (arguments, exit) in [
        ("bare --timeout 0s", 4),
        ("bare --before-nodes", 0),
        ("blocked --before-nodes", 3),
        ("paused --before-nodes --timeout 0s", 4),
        ("unknown --before-nodes --timeout 0s --kubernetes-version 1.34", 4),
    ] {
        cli.run_on_stack(&format!("wait --cluster {arguments}")).await.assert_exit_code(exit);
    }
}

#[tokio::test]
async fn pause_lists_in_flight_updates_and_resume_lists_remaining_pauses() {
    let scenario = "timing: { addon: [1h, 1h] }
clusters: [{ name: prod, version: '1.34', defaults: managed, managed: { coredns: { version: v1.12.1-eksbuild.2 } } }]
policies: [id: default]";
    let cli = TestCli::new(scenario).await;
    cli.run_on_stack("trigger --cluster prod").await.assert_exit_code(0);
    cli.world.run(&[], Some(SignedDuration::from_secs(30))).await.unwrap();
    let paused =
        cli.run_on_stack("pause --all --why freeze -o json").await.assert_exit_code(0).json();
    let step = &paused["inFlight"][0];
    assert!(
        step["cluster"] == PROD && step["addon"] == "coredns" && step["updateId"].is_string(),
        "{paused}"
    );
    cli.run_on_stack("resume --cluster prod")
        .await
        .assert_exit_code(2)
        .assert_contains("Still paused: all");
    cli.run_on_stack("pause --account 12")
        .await
        .assert_exit_code(2)
        .assert_contains("twelve-digit");
    cli.run_on_stack("resume --release coredns@v1.12.4-eksbuild.18")
        .await
        .assert_exit_code(2)
        .assert_contains("no breaker is open");
    cli.run_on_stack("resume --all").await.assert_exit_code(0);
}

#[tokio::test]
async fn rollout_prints_its_plan_requires_confirmation_and_rejects_a_second_start() {
    let scenario = "clusters: [{ name: prod, version: '1.33', defaults: managed }]
policies: [{ id: default, addons: { coredns: { version: latest } } }]";
    let cli = TestCli::new(scenario).await;
    // The stack must produce previews while the command waits for them.
    let with_stack = async |line: &str| {
        let serve = async {
            loop {
                cli.world.run(&[], Some(SignedDuration::from_secs(1))).await.unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            }
        };
        tokio::select! { output = cli.run_on_stack(line) => output, () = serve => unreachable!() }
    };
    cli.run_on_stack("pause --all").await.assert_exit_code(0);
    cli.world
        .run(
            &[addonkeeper_scenario::Event::new(
                SignedDuration::ZERO,
                addonkeeper_scenario::Action::Sweep {},
            )],
            Some(SignedDuration::from_secs(1)),
        )
        .await
        .unwrap();
    with_stack("rollout start")
        .await
        .assert_exit_code(2)
        .assert_contains("v1.12.1-eksbuild.2 -> v1.13.2-eksbuild.21")
        .assert_contains("--yes");
    with_stack("rollout start --yes").await.assert_exit_code(0);
    cli.run_on_stack("rollout start --yes").await.assert_exit_code(2).assert_contains("is running");
    cli.run_on_stack("rollout status")
        .await
        .assert_exit_code(4)
        .assert_contains("is changing wave 0");
    cli.run_on_stack("resume --all").await.assert_exit_code(0);
    cli.world.run(&[], None).await.unwrap();
    let status = cli.run_on_stack("rollout status -o json").await.assert_exit_code(0).json();
    assert_eq!(status["rollout"]["clusters"][0]["standing"], "done");
    cli.run_on_stack("rollout stop")
        .await
        .assert_exit_code(2)
        .assert_contains("no rollout is running");
}

#[tokio::test]
async fn stack_does_not_continue_a_cli_run_without_its_flags() {
    let scenario = "timing: { addon: [10m, 10m] }
clusters:
  - name: prod
    version: '1.34'
    managed: { kube-proxy: { version: v1.33.10-eksbuild.18 }, coredns: { version: v1.12.1-eksbuild.2 } }
policies: [{ id: default, addons: { vpc-cni: skip } }]";
    let cli = TestCli::new(scenario).await;
    cli.run_on_stack("sync --cluster prod --skip-coredns --timeout 0s").await.assert_exit_code(4);
    let report = cli.world.run(&[], None).await.unwrap();
    let addons = &report.outcomes.last().unwrap().detail["addons"];
    assert_eq!(
        (&addons[0]["result"], &addons[2]["reason"]),
        (&json!("updated"), &json!("not-in-run"))
    );
    assert!(report.writes.iter().all(|write| write.is_access), "{report}");
}
