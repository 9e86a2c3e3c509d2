//! Tests of `status`.

use addonkeeper_engine::rollout::{plan_rollout, start_rollout};
use addonkeeper_scenario::{Options, Scenario, World};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{TestDirectory, assert_contains_all, assert_has_line};

#[tokio::test]
async fn action_required_is_listed_first_with_its_next_step() {
    let directory = TestDirectory::from_demo_fleet().await;
    directory.run_ok(&["pause", "--account", "444455556666", "--why", "release freeze"]).await;
    let text = directory.run_ok(&["status"]).await;
    let order = [
        "release freeze",
        "Action required",
        "failed (crash-loop)",
        "blocked (role-not-passable)",
        "Next: Add the role",
        "uncovered (no-policy)",
        "CLUSTER",
    ];
    assert_contains_all(&text, &order);
    assert!(order.map(|substring| text.find(substring)).is_sorted(), "{text}");
    assert_has_line(
        &text,
        &["batch", "drifted", "1.34", "v1.12.1-eksbuild.2 -> v1.12.4-eksbuild.18 (managed)"],
    );
    assert_has_line(&text, &["edge", "in-line", "cilium", "(self-managed)"]);

    let status = directory.json(&["status"]).await;
    let clusters = status["clusters"].as_array().unwrap();
    let summary = clusters
        .iter()
        .map(|view| json!([view["standing"], view["paused"], view["owed"]["trigger"]]));
    let in_sync = json!(["in-line", false, null]);
    assert_eq!(
        json!(summary.collect::<Vec<_>>()),
        json!([
            ["failed", false, null],
            ["blocked", true, "upgrade"],
            ["drifted", false, null],
            ["uncovered", true, null],
            in_sync,
            in_sync,
            in_sync
        ])
    );
    let csv = directory.run_ok(&["status", "--cluster", "prod", "--output", "csv"]).await;
    assert_eq!(csv.lines().count(), 4, "{csv}");
    let arn = csv.lines().nth(1).unwrap().split(',').next().unwrap();
    assert_eq!(directory.run_ok(&["status", "--cluster", arn, "--output", "csv"]).await, csv);
    for unknown in ["nowhere", "pro", &format!("{arn}2")] {
        assert_eq!(directory.run(&["status", "--cluster", unknown]).await.code, 2);
    }
    let member = |view: &&Value| view["cluster"].as_str().unwrap().contains("444455556666");
    let narrowed = directory.json(&["status", "--account", "444455556666"]).await;
    assert_eq!(narrowed["clusters"], json!(clusters.iter().filter(member).collect::<Vec<_>>()));
}

#[tokio::test]
async fn a_bad_release_shows_its_breaker_reverts_and_rollout_everywhere() {
    let directory = TestDirectory::new().await;
    let scenario = r#"
about: Two clusters have drifted, and the version that they are due crashes.
clusters:
  - name: app
    count: 2
    version: "1.34"
    defaults: managed
    managed: { coredns: { version: v1.12.1-eksbuild.2 } }
    kubernetes: { access: rbac, images: { crashing: ["coredns:v1.12.4"] } }
policies: [id: default]
events: [sweep: {}]
"#;
    let options = Options { database: Some(directory.get_database_path()), ..Options::default() };
    let world = World::new(&Scenario::parse(scenario).unwrap(), options).await.unwrap();
    let (engine, start) =
        (world.build_cli_engine().unwrap(), world.run_scenario().await.unwrap().start);
    let members = plan_rollout(&engine, &[], start).await.unwrap().members;
    start_rollout(&engine, &members, SignedDuration::ZERO, "a tester").await.unwrap();
    world.run(&[], None).await.unwrap();

    let page = std::fs::read_to_string(directory.write_report().await).unwrap();
    for text in [directory.run_ok(&["status"]).await, page.clone()] {
        assert_contains_all(
            &text,
            &["Breaker open", "addonkeeper resume --release", "has stopped"],
        );
    }
    assert_contains_all(&page, &["reverted"]);
    assert_contains_all(
        &directory.run_ok(&["audit", "--kind", "fleet"]).await,
        &["breaker-open", "ollout"],
    );
    assert_has_line(
        &directory.run_ok(&["audit", "--status", "failed"]).await,
        &["run failed", "reverted"],
    );
}

#[tokio::test]
async fn plan_and_status_report_a_node_agent_that_is_too_old() {
    let scenario = "about: vpc-cni v1.20.5 runs beside the agent of v1.20.1.
clusters:
  - name: prod
    version: '1.34'
    kubernetes:
      access: rbac
      selfManaged: { vpc-cni: v1.20.5 }
      patches:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: 'r.example/aws-network-policy-agent:v1.2.4' }] } } }
policies: [id: default]
events: [sweep: {}]";
    let message = "vpc-cni v1.20.5 runs beside node agent v1.2.4";
    crate::cli::TestCli::new(scenario)
        .await
        .run("plan --cluster prod")
        .await
        .assert_contains(message);
    let (directory, _) = TestDirectory::from_scenario(scenario).await;
    assert_contains_all(&directory.run_ok(&["status"]).await, &["node-agent-too-old", message]);
    assert_eq!(directory.json(&["status"]).await["clusters"][0]["standing"], "held");
}
