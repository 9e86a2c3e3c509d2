//! `self-test`, with a sandbox as the user's account.

use std::{process::Stdio, time::Duration};

use addonkeeper_sandbox::kube::Health;
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::cli::{CliOutput, TestCli};

const CONFIRMED: &str = "self-test --cluster scratch --confirm scratch";
const ROLE: &str = "--role arn:aws:iam::111122223333:role/administrator";

/// `extra_keys` is appended to the scenario. The version differs from that of the command's own
/// sandbox.
async fn create_cli(cluster: &str, extra_keys: &str) -> TestCli {
    TestCli::new(&format!(
        "timing: {{ addon: [5m, 5m], addonTimeout: 5m, clusterUpgrade: 15m }}
clusters:
  - {{ name: scratch, version: '1.34', tags: {{ 'addonkeeper:disposable': scratch }}, {cluster} }}
  - {{ name: untagged, version: '1.34' }}
  - {{ name: copied, version: '1.34', tags: {{ 'addonkeeper:disposable': scratch }} }}
{extra_keys}"
    ))
    .await
}

/// Runs the command, and advances the clock only when it polls. An update therefore never ends
/// between two calls that must overlap, however slow the machine is.
async fn run_with_clock(cli: &TestCli, line: &str) -> CliOutput {
    let sandbox = &cli.world.sandbox;
    let clock = async {
        let mut handled_count = 0;
        loop {
            tokio::time::sleep(Duration::from_millis(30)).await;
            let calls = sandbox.calls();
            let new = &calls[handled_count..];
            let is_polling = |period: usize| {
                let last = Vec::from_iter(new.iter().rev().take(2 * period));
                let same = |index: usize| last[index].request() == last[index + period].request();
                last.len() == 2 * period
                    && last.iter().all(|call| call.operation.starts_with("Describe"))
                    && (0..period).all(same)
            };
            if is_polling(1) || is_polling(2) {
                sandbox.advance(SignedDuration::from_mins(6)).await.unwrap();
                handled_count = sandbox.calls().len();
            }
        }
    };
    tokio::select! { output = cli.run(line) => output, () = clock => unreachable!() }
}

fn filter_by_verdict<'a>(report: &'a Value, verdict: &str) -> Vec<&'a Value> {
    let checks = report["checks"].as_array().unwrap();
    checks.iter().filter(|check| check["verdict"] == verdict).collect()
}

fn has_written(cli: &TestCli, operation: &str) -> bool {
    let calls = cli.world.sandbox.calls();
    calls.iter().any(|call| call.wrote && call.operation.contains(operation))
}

#[track_caller]
fn assert_cleaned_up(cli: &TestCli) {
    assert!(has_written(cli, "PutTargets"));
    assert_eq!(cli.world.sandbox.list_ad_hoc_resources(), [""; 0]);
    assert_eq!(has_written(cli, "CreateAccessEntry"), has_written(cli, "DeleteAccessEntry"));
}

#[tokio::test]
async fn every_check_matches_against_the_sandbox() {
    let cli = create_cli("", "").await;
    let line = format!("{CONFIRMED} {ROLE} --upgrade-control-plane -o json");
    let report = run_with_clock(&cli, &line)
        .await
        .assert_exit_code(0)
        .assert_contains("UPGRADE the control plane")
        .json();
    let seen = filter_by_verdict(&report, "same");
    let answers = seen.iter().map(|check| format!("{}: {}\n", check["check"], check["seen"]));
    insta::assert_snapshot!(answers.collect::<String>());
    let trail = seen.iter().find(|check| check["topic"] == "cloudtrail").unwrap();
    assert_eq!(trail["evidence"]["detail"]["requestParameters"]["version"], "1.35");
    assert_cleaned_up(&cli);

    let calls = cli.world.sandbox.calls();
    let mut changed = calls.iter().filter(|call| call.is_cluster_write());
    assert!(changed.all(|call| call.cluster.as_deref() == cli.world.arn("scratch")));
    assert!(
        calls.iter().any(|call| call.grants.iter().any(|entry| entry.action == "eks:UpdateAddon"))
    );
}

#[tokio::test]
async fn divergent_behavior_is_reported_and_the_upgrade_requires_its_flag() {
    let conflict = "Deployment.apps coredns - .spec.replicas";
    let extra_keys = format!("mishaps: [{{ addon: coredns, conflict: '{conflict}' }}]");
    let cli = create_cli("managed: { vpc-cni: {} }", &extra_keys).await;
    let output =
        run_with_clock(&cli, CONFIRMED).await.assert_exit_code(1).assert_contains("1 differing");
    for substrings in [
        ["adopting coredns", "differs", "succeeds", conflict],
        ["adopting vpc-cni", "not settled", "succeeds", "managed add-on already"],
        ["co-owned default field", "not settled", "moves", "did not adopt vpc-cni"],
        ["during a cluster update", "not settled", "ResourceInUse", "--upgrade-control-plane"],
        ["access entry calls", "not settled", "all allowed", "--role"],
    ] {
        let matches_all = |line: &str| substrings.iter().all(|substring| line.contains(substring));
        assert!(output.stdout.lines().any(matches_all), "{substrings:?} in:\n{}", output.stdout);
    }
    assert!(!has_written(&cli, "Version") && !output.stderr.contains("UPGRADE"));
    assert_cleaned_up(&cli);
}

/// The `resolveConflicts` and `addonVersion` of each accepted UpdateAddon of vpc-cni, to its minor.
fn list_cni_updates(cli: &TestCli) -> Vec<String> {
    let calls = cli.world.sandbox.calls();
    let updates = calls.iter().filter(|call| call.wrote && call.operation == "UpdateAddon");
    let requests =
        updates.map(|call| call.request()).filter(|entry| entry["addonName"] == "vpc-cni");
    let format_update = |request: Value| {
        let get_text = |field: &str| request[field].as_str().unwrap();
        format!("{} {}", get_text("resolveConflicts"), &get_text("addonVersion")[..5])
    };
    requests.map(format_update).collect()
}

/// Runs the self-test on a cluster with `coOwnedFields: <mode>`, from each side of v1.23.
async fn assert_co_owned_field_answer(mode: &str, expected_answer: &str, exit_code: i32) {
    for (version, expected_updates) in [
        (
            "v1.21.1-eksbuild.7",
            "PRESERVE v1.22, PRESERVE v1.23, OVERWRITE v1.23, OVERWRITE v1.22, OVERWRITE v1.21",
        ),
        ("v1.23.0-eksbuild.1", "PRESERVE v1.22, OVERWRITE v1.22, OVERWRITE v1.23"),
    ] {
        let cluster = format!(
            "kubernetes: {{ coOwnedFields: {mode}, selfManaged: {{ vpc-cni: {version} }} }}"
        );
        let cli = create_cli(&cluster, "").await;
        let report = run_with_clock(&cli, &format!("{CONFIRMED} -o json"))
            .await
            .assert_exit_code(exit_code)
            .json();
        let mut checks = report["checks"].as_array().unwrap().iter();
        let check = checks.find(|check| check["topic"] == "co-owned-fields").unwrap();
        assert_eq!(check["seen"], expected_answer, "{check:#}");
        assert_eq!(list_cni_updates(&cli).join(", "), expected_updates);
        assert_eq!(report["left"], json!([]));
        let (sandbox, arn) = (&cli.world.sandbox, cli.world.arn("scratch").unwrap());
        let health = sandbox.kubernetes(arn).await.unwrap().health("vpc-cni").await.unwrap();
        assert_eq!(health, Health::Ready);
    }
}

#[tokio::test]
async fn a_co_owned_field_that_moves_is_no_difference_and_aws_node_ends_ready() {
    // The checks that need --role have no result.
    assert_co_owned_field_answer("move", "moves", 3).await;
}

#[tokio::test]
async fn a_co_owned_field_that_stays_is_a_difference_and_aws_node_ends_ready() {
    assert_co_owned_field_answer("stay", "stays", 1).await;
}

#[tokio::test]
async fn failed_vpc_cni_update_is_inconclusive_and_the_original_version_is_restored() {
    let faults = "mishaps: [{ addon: vpc-cni, version: v1.23.0-eksbuild.1, ends: fails }]";
    let cli = create_cli("", faults).await;
    run_with_clock(&cli, CONFIRMED)
        .await
        .assert_exit_code(3)
        .assert_contains("did not change aws-node's image");
    assert_eq!(list_cni_updates(&cli), ["PRESERVE v1.22", "PRESERVE v1.23", "OVERWRITE v1.21"]);
}

#[tokio::test]
async fn an_update_of_vpc_cni_that_never_ends_is_reported_with_the_repair_command() {
    let faults = "mishaps: [{ addon: vpc-cni, version: v1.23.0-eksbuild.1, ends: never }]";
    let cli = create_cli("", faults).await;
    let output = run_with_clock(&cli, &format!("{CONFIRMED} --timeout 5s")).await;
    output.assert_exit_code(1).assert_contains(
        "--cluster-name scratch --addon-name vpc-cni --resolve-conflicts OVERWRITE",
    );
}

#[tokio::test]
async fn stuck_updates_are_inconclusive_and_prevent_the_upgrade() {
    let cli = create_cli("", "mishaps: [{ addon: kube-proxy, ends: never }]").await;
    let line = format!("{CONFIRMED} {ROLE} --upgrade-control-plane --timeout 0s -o json");
    let report = cli.run(&line).await.assert_exit_code(3).json();
    let unsettled = filter_by_verdict(&report, "not-settled");
    let upgrade = unsettled.iter().find(|check| check["topic"] == "cluster-update").unwrap();
    assert_eq!(upgrade["reason"], "waited 0s for EKS to finish with kube-proxy");
    assert!(!has_written(&cli, "Version"));
    assert_cleaned_up(&cli);
}

#[tokio::test]
async fn without_the_tag_or_the_confirmed_name_nothing_is_written() {
    let cli = create_cli("", "").await;
    for (arguments, message) in [
        ("untagged --confirm untagged", "addonkeeper:disposable=untagged"),
        ("copied --confirm copied", "addonkeeper:disposable=copied"),
        ("scratch", "pass --confirm"),
        ("scratch --confirm yes", "is not the cluster's name"),
        ("scratch --confirm scratch --role arn:aws:iam::444455556666:role/x", "cluster's account"),
        ("arn:aws:eks:eu-west-1:444455556666:cluster/scratch --confirm scratch", "credentials"),
        ("missing --confirm missing", "there is no cluster"),
    ] {
        let line = format!("self-test --upgrade-control-plane --cluster {arguments}");
        cli.run(&line).await.assert_exit_code(2).assert_contains(message);
    }
    assert!(!has_written(&cli, ""));
}

#[cfg(unix)]
#[tokio::test]
async fn interruption_removes_the_rule_and_the_queue_and_reports_partial_results() {
    for signal in ["-INT", "-TERM"] {
        let cli = create_cli("", "").await;
        let mut command =
            cli.build_command(&format!("{CONFIRMED} --upgrade-control-plane -o json"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        while !has_written(&cli, "CreateAddon") {
            assert_eq!(child.try_wait().unwrap(), None);
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        assert_eq!(cli.world.sandbox.list_ad_hoc_resources().len(), 2);
        let mut kill = std::process::Command::new("sh");
        assert!(
            kill.args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap().success()
        );
        let output = tokio::task::spawn_blocking(|| child.wait_with_output()).await;
        let output = output.unwrap().unwrap();
        let report = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), filter_by_verdict(&report, "same").len()), (Some(3), 1));
        assert_eq!(
            filter_by_verdict(&report, "not-settled").last().unwrap()["reason"],
            "interrupted"
        );
        assert!(!has_written(&cli, "Version"));
        assert_cleaned_up(&cli);
    }
}
