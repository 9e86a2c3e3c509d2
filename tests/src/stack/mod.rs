//! The shipped templates and the real function binaries on ministack. See `tests/stack/README.md`.

mod contract;
mod deploy_script;
mod hub;
mod ministack;
mod table_protection;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use addonkeeper_sandbox::{Clock, ClusterSpec, ManagedAddon, Options, Sandbox, Timing, Upgrade};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use self::{
    hub::{Hub, STACK, expect_text, list_rules, read_sample_event},
    ministack::{APPLY, Ministack, wait_until},
};
use crate::repository;

const PROD: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/prod";

/// EKS on the system clock. In `prod`, coredns is managed and the other two are self-managed.
async fn start_sandbox() -> Sandbox {
    let second = SignedDuration::from_secs(1);
    let timing = Timing {
        cluster_upgrade: second * 5,
        cluster_lag: SignedDuration::ZERO,
        addon: [second * 2; 2],
        addon_lag: second,
        access_lag: second,
        ..Timing::default()
    };
    let options = Options { clock: Clock::running(), timing, ..Options::default() };
    let sandbox = Sandbox::start(options).await.unwrap();
    let managed = [("coredns".into(), ManagedAddon::default())].into();
    sandbox
        .add_clusters(&ClusterSpec { managed, ..ClusterSpec::new("prod", "1.33") })
        .await
        .unwrap();
    sandbox
}

#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn an_upgrade_event_goes_from_the_rules_target_to_the_audit_record() {
    let sandbox = start_sandbox().await;
    let hub = Hub::deploy(&sandbox).await;
    let (outcomes, queue) = hub.create_queue_for("events").await;
    let pattern = json!({ "detail-type": ["Run Outcome"] }).to_string();
    hub.events
        .put_rule()
        .event_bus_name(STACK)
        .name("watch")
        .event_pattern(pattern)
        .send()
        .await
        .unwrap();
    let target =
        aws_sdk_eventbridge::types::Target::builder().id("watch").arn(queue).build().unwrap();
    hub.events
        .put_targets()
        .event_bus_name(STACK)
        .rule("watch")
        .targets(target)
        .send()
        .await
        .unwrap();

    let latest = json!({ "version": "latest" });
    hub.put_policy(json!({ "id": PROD, "addons": { "vpc-cni": "skip", "coredns": latest } })).await;
    // The table's stream triggers a preview. Wait for it, so that the event is the run's only
    // cause.
    hub.receive(&outcomes, |event| event["detail"]["status"] == "previewed").await;

    sandbox.upgrade_cluster(PROD, &Upgrade::to("1.34")).await.unwrap();
    let updates =
        sandbox.call(sandbox.hub(), "eks:ListUpdates", json!({ "name": "prod" })).await.unwrap();
    let mut event = read_sample_event("update-cluster-version.json");
    event["time"] = Timestamp::now().strftime("%FT%TZ").to_string().into();
    event["detail"]["eventTime"] = event["time"].clone();
    event["detail"]["responseElements"]["update"]["id"] =
        expect_text(&updates["updateIds"][0]).into();
    hub.deliver(&event).await;

    let ended = hub.receive(&outcomes, |event| event["detail"]["status"] != "waiting");
    let outcome = tokio::select! {
        event = ended => event["detail"].clone(),
        () = run_timers(&sandbox) => unreachable!(),
    };
    assert_eq!(outcome["status"], "succeeded", "{outcome:#}");
    let results = outcome["addons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|addon| (expect_text(&addon["name"]), expect_text(&addon["result"])));
    let expected = [("coredns", "updated"), ("kube-proxy", "updated"), ("vpc-cni", "skipped")];
    assert_eq!(results.collect::<BTreeMap<_, _>>(), expected.into());

    let mut audit = hub.items("AuditTable").await;
    audit.retain(|record| record["subject"] == PROD && record["run"] == outcome["run"]);
    let record = |kind: &str, addon: Value| {
        let found = audit.iter().find(|record| record["kind"] == kind && record["addon"] == addon);
        found.unwrap_or_else(|| panic!("no {kind} for {addon} in {audit:#?}"))
    };
    let coredns = &sandbox.addons(PROD).await.unwrap()["coredns"];
    assert_eq!(record("intent", "coredns".into())["to"], coredns["addonVersion"]);
    assert!(expect_text(&record("intent", "kube-proxy".into())["to"]).starts_with("v1.34."));
    assert_eq!(record("outcome", Value::Null)["status"], "succeeded");
    assert_eq!(record("outcome", Value::Null)["caller"], event["detail"]["userIdentity"]["arn"]);

    let calls = sandbox.calls();
    let writes =
        |operation| calls.iter().filter(|call| call.wrote && call.operation == operation).count();
    assert_eq!((writes("UpdateAddon"), writes("patch")), (1, 1));
    let denied: Vec<_> = calls
        .iter()
        .filter(|call| call.error.as_deref() == Some("AccessDeniedException"))
        .collect();
    assert!(denied.is_empty(), "{denied:#?}");
    for queue in ["Work", "Sweep", "Intake", "Other"] {
        assert_eq!(hub.count_messages(&format!("{queue}DeadLettersUrl")).await, 0, "{queue}");
    }
}

/// Fires the due timers of EKS and the cluster's controllers.
async fn run_timers(sandbox: &Sandbox) {
    loop {
        sandbox.advance(SignedDuration::ZERO).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
}

#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn rules_installed_by_the_terraform_modules_match_exactly_the_events_they_should() {
    let sandbox = start_sandbox().await;
    let ministack = Ministack::start(&sandbox).await;
    ministack.init_terraform().await;
    // The second apply enables the tables' deletion protection.
    for arguments in [APPLY, APPLY, ["plan", "-detailed-exitcode"]] {
        let output = ministack.run_terraform(arguments).await;
        assert!(output.status.success(), "{output:?}");
    }

    let stacks = [
        ("hub", list_rules(&ministack, STACK).await),
        ("member", list_rules(&ministack, "addonkeeper-member").await),
    ];
    let events = aws_sdk_eventbridge::Client::new(&ministack.sdk_config());
    type Matches = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;
    let mut found = Matches::new();
    for file in fs::read_dir(repository("events/in")).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let event = read_sample_event(&file);
        if event.get("Records").is_some() {
            continue;
        }
        for (stack, rules) in &stacks {
            let matched =
                found.entry(file.clone()).or_default().entry(stack.to_string()).or_default();
            for rule in rules {
                if rule.matches(&events, &event).await {
                    matched.insert(rule.id.clone());
                }
            }
        }
    }
    let expected: Matches =
        serde_saphyr::from_str(&fs::read_to_string(repository("events/rules.yaml")).unwrap())
            .unwrap();
    assert_eq!(found, expected);

    let alerts = stacks[0].1.iter().find(|rule| rule.id == "AlertRule").unwrap();
    for (account, alert, sent) in [
        ("111122223333", json!("prod is blocked"), true),
        ("111122223333", Value::Null, false),
        ("444455556666", json!("prod is blocked"), false),
    ] {
        let mut event = read_sample_event("schedule.json");
        event["source"] = "addonkeeper".into();
        event["detail-type"] = "Run Outcome".into();
        event["account"] = account.into();
        event["detail"]["alert"] = alert;
        assert_eq!(alerts.matches(&events, &event).await, sent, "{event}");
    }
}

#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn an_invalid_policy_reaches_the_topic_as_text() {
    let sandbox = start_sandbox().await;
    let hub = Hub::deploy(&sandbox).await;
    let (alerts, queue) = hub.create_queue_for("sns").await;
    let topic = hub.outputs["AlertTopicArn"].as_str();
    let subscribe = [
        "sns",
        "subscribe",
        "--topic-arn",
        topic,
        "--protocol",
        "sqs",
        "--notification-endpoint",
        &queue,
    ];
    hub.ministack.aws(&subscribe).await;

    hub.put_policy(json!({ "id": "profile:typo", "colour": "blue" })).await;

    let message = hub.receive(&alerts, |_| true).await;
    let alert: String = serde_json::from_str(expect_text(&message["Message"])).unwrap();
    assert!(alert.contains("profile:typo") && alert.contains("colour"), "{alert}");
}

#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn the_schedule_makes_the_stack_record_a_cluster_and_change_nothing() {
    let sandbox = start_sandbox().await;
    let hub = Hub::deploy(&sandbox).await;
    let schedule = hub.rules.iter().find(|rule| rule.id == "SweepRule").unwrap();
    hub.invoke(schedule, &read_sample_event("schedule.json")).await;

    wait_until("the cluster's state", async || {
        Value::from(hub.items("StateTable").await).to_string().find(PROD)
    })
    .await;
    wait_until("the reconcile to end", async || {
        (hub.count_messages("WorkQueueUrl").await == 0).then_some(())
    })
    .await;
    assert!(sandbox.calls().iter().any(|call| call.operation == "DescribeCluster"));
    assert!(!sandbox.calls().iter().any(|call| call.is_cluster_write()));
}

/// Also shows that ministack does enforce the roles.
#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn a_dead_letter_stays_until_intake_may_queue_it_and_is_then_redriven() {
    let sandbox = start_sandbox().await;
    let hub = Hub::deploy(&sandbox).await;
    let aws = async |arguments: &[&[&str]]| hub.ministack.aws(&arguments.concat()).await;
    let deny = json!({ "Version": "2012-10-17", "Statement": [
        { "Effect": "Deny", "Action": "sqs:SendMessage", "Resource": "arn:aws:sqs:*:*:*WorkQueue*" },
    ] });
    let policy = ["--role-name", "addonkeeper-eu-west-1-intake", "--policy-name", "fault"];
    aws(&[&["iam", "put-role-policy", "--policy-document", &deny.to_string()], &policy]).await;
    let event = read_sample_event("update-cluster-version.json").to_string();
    hub.sqs
        .send_message()
        .queue_url(&hub.outputs["IntakeDeadLettersUrl"])
        .message_body(event)
        .send()
        .await
        .unwrap();

    let failed_redrive = hub.ministack.try_run("infra/redrive.sh", &[]).await;
    assert!(
        !failed_redrive.status.success()
            && String::from_utf8_lossy(&failed_redrive.stdout).contains("0 replayed, 1 failed")
    );
    assert_eq!(
        (
            hub.count_messages("IntakeDeadLettersUrl").await,
            hub.count_messages("WorkQueueUrl").await
        ),
        (1, 0)
    );

    aws(&[&["iam", "delete-role-policy"], &policy]).await;
    let report = hub.ministack.run("infra/redrive.sh", &[]).await;
    assert!(report.contains("1 replayed, 0 failed"), "{report}");
    assert_eq!(
        (
            hub.count_messages("IntakeDeadLettersUrl").await,
            hub.count_messages("WorkQueueUrl").await
        ),
        (0, 1)
    );
}
