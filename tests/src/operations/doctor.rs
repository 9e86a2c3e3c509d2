//! `doctor` must report the functions' permissions, not those of its administrator caller.

use std::time::Duration;

use addonkeeper_sandbox::Function;
use jiff::SignedDuration;

use super::assert_has_line;
use crate::cli::{CliOutput, TestCli};

/// Runs a command concurrently with the stack's functions.
async fn run_with_stack_running(cli: &TestCli, line: &str) -> CliOutput {
    let done = std::cell::Cell::new(false);
    let command = async { (cli.run_on_stack(line).await, done.set(true)).0 };
    let functions = async {
        while !done.get() {
            cli.world.run(&[], Some(SignedDuration::from_millis(200))).await.unwrap();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::join!(command, functions).0
}

#[tokio::test]
async fn doctor_reports_each_misconfiguration_with_a_fix_and_writes_to_no_cluster() {
    let cli = TestCli::new(
        r#"
about: Each account and cluster has one thing wrong, and no sweep has found the clusters yet.
stack: { MemberAccounts: ["222233334444", "444455556666"], PassableRoles: "arn:aws:iam::111122223333:role/cni" }
accountsWithoutRole: ["222233334444"]
clusters:
  - name: sound
    version: "1.33"
    managed: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } }
    kubernetes: { access: rbac }
  - { name: wants, version: "1.33", defaults: managed }
  - { name: replaces, version: "1.33", managed: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/old" } } }
  - { name: private, version: "1.33", account: "444455556666", endpoint: { public: false, private: true }, kubernetes: { endpoint: refuses } }
policies:
  - id: "account:111122223333"
  - { id: "${wants}", addons: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/other" } } }
  - { id: "${replaces}", addons: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } } }
events: [{ cluster: private, heartbeat: {} }]
"#,
    )
    .await;
    let timed_out = cli.run_on_stack("doctor --cluster sound --timeout 0s").await;
    timed_out.assert_exit_code(1).assert_contains("did not answer");
    cli.world.run_scenario().await.unwrap();

    let checks =
        run_with_stack_running(&cli, "doctor --output json").await.assert_exit_code(1).json();
    let lines: Vec<_> =
        checks["checks"].as_array().unwrap().iter().map(ToString::to_string).collect();
    for substrings in [
        ["111122223333/eu-west-1", "events", "warning", "no heartbeat"],
        ["222233334444/eu-west-1", "events", "failed", "member.yaml"],
        ["222233334444/eu-west-1", "assume-role", "failed", "member.yaml"],
        ["444455556666/eu-west-1", "events", "\"ok", "arrived"],
        ["444455556666/eu-west-1", "assume-role", "\"ok", "assumed"],
        ["/sound", "pass-role", "\"ok", "role/cni"],
        ["/sound", "kubernetes", "\"ok", "can be read"],
        ["/wants", "pass-role", "failed", "PassableRoles"],
        ["/replaces", "pass-role", "failed", "role/old"],
        ["/wants", "kubernetes", "warning", "no access entry yet"],
        ["/private", "kubernetes", "failed", "VPC"],
        ["/private", "policy", "warning", "No policy"],
    ] {
        assert_has_line(&lines.join("\n"), &substrings);
    }
    let calls = cli.world.sandbox.calls();
    assert!(!calls.iter().any(|call| call.is_cluster_write()));
    let mut probes =
        calls.iter().filter(|call| ["iam", "kubernetes"].contains(&call.service.as_str()));
    assert!(probes.all(|call| call.function == Some(Function::Reconcile)));
    run_with_stack_running(&cli, "doctor --cluster sound")
        .await
        .assert_exit_code(0)
        .assert_contains("0 failed");
}

#[tokio::test]
async fn access_entries_are_listed_and_revoked_only_in_the_callers_account() {
    let cli = TestCli::new(
        r#"
about: The stack grants itself access to two clusters, and leaves a third alone.
stack: { MemberAccounts: ["444455556666"] }
clusters:
  - { name: own, version: "1.33", defaults: managed }
  - { name: member, version: "1.33", defaults: managed, account: "444455556666" }
  - { name: untouched, version: "1.33", defaults: managed }
policies: [id: default]
events: [{ cluster: own, trigger: {} }, { cluster: member, trigger: {} }]
"#,
    )
    .await;
    cli.world.run_scenario().await.unwrap();
    let list_entries = async || {
        let entries = cli
            .run_on_stack("doctor --access-entries --output json")
            .await
            .assert_exit_code(0)
            .json();
        Vec::from_iter(
            entries["accessEntries"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| entry["cluster"].clone()),
        )
    };
    let [own, member] = ["own", "member"].map(|name| cli.world.arn(name).unwrap());
    assert_eq!(list_entries().await, [own, member]);

    let revoked = cli.run_on_stack("doctor --access-entries --revoke").await.assert_exit_code(1);
    assert_has_line(&revoked.stdout, &[member, "aws eks delete-access-entry"]);
    assert_eq!(list_entries().await, [member]);
    let calls = cli.world.sandbox.calls();
    let deletes = calls.iter().filter(|call| call.operation == "DeleteAccessEntry" && call.wrote);
    assert_eq!(
        Vec::from_iter(deletes.map(|call| (call.cluster.as_deref(), call.function))),
        [(Some(own), None)]
    );

    // A member's cluster is found by its name alone, and with no scan.
    let scans = || cli.world.sandbox.calls().iter().filter(|call| call.operation == "Scan").count();
    let before = scans();
    cli.run_on_stack("audit --cluster own --kind access")
        .await
        .assert_contains("Delete the access entry");
    cli.run_on_stack("audit --cluster member").await.assert_contains("run succeeded");
    assert_eq!(scans(), before);
}
