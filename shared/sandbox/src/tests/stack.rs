use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_sdk_dynamodb::types::{AttributeValue, Put, TransactWriteItem};
use aws_sdk_eks::{
    error::ProvideErrorMetadata,
    types::{AccessScope, AccessScopeType},
};
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use serde_json::{Value, json};

use super::{advance_seconds, get_error_code, start, with_parameters};
use crate::{
    Fault, FaultKind, Function, Grant, Interrupt, Interruption, Options, Sandbox,
    UnsetConditionKeys, Upgrade, UpgradeEnding,
};

const PLAIN: &str = "{ name: prod, version: '1.33', defaults: managed }";
const MEMBER: &str = "{ name: prod, version: '1.33', account: '444455556666', region: us-east-1 }";
const MEMBER_ROLE: &str = "arn:aws:iam::444455556666:role/addonkeeper-member";

fn get_sdk_config(sandbox: &Sandbox, function: Function) -> aws_config::SdkConfig {
    sandbox.function(function).unwrap().sdk_config()
}

/// A session `run-1` of [`MEMBER_ROLE`], in the region of [`MEMBER`].
async fn assume_member_role(hub: &aws_config::SdkConfig) -> aws_config::SdkConfig {
    let request = aws_sdk_sts::Client::new(hub).assume_role().role_arn(MEMBER_ROLE);
    let keys = request.role_session_name("run-1").send().await.unwrap().credentials.unwrap();
    let keys = Credentials::new(keys.access_key_id, keys.secret_access_key, None, None, "test");
    let member = hub.to_builder().credentials_provider(SharedCredentialsProvider::new(keys));
    member.region(aws_config::Region::new("us-east-1")).build()
}

/// Takes every payload that is due, as a function that succeeds would.
fn drain_invocations(sandbox: &Sandbox) -> Vec<Value> {
    let take = || {
        let invocation = sandbox.next_invocation()?;
        let payload = invocation.payload.clone();
        sandbox.finish(invocation, Some(&Value::Null));
        Some(payload)
    };
    std::iter::from_fn(take).collect()
}

#[tokio::test]
async fn events_reach_intake_only_for_accepted_calls_of_listed_accounts() {
    for (members, ends, expected) in [
        ("444455556666", UpgradeEnding::Succeeds, 2),
        ("444455556666", UpgradeEnding::Refused, 0),
        ("777788889999", UpgradeEnding::Succeeds, 0),
    ] {
        let (sandbox, arn) = start(with_parameters(&[("MemberAccounts", members)]), MEMBER).await;
        let result = sandbox.upgrade_cluster(&arn, &Upgrade { ends, ..Upgrade::to("1.34") }).await;
        assert_eq!(
            (result.is_ok(), drain_invocations(&sandbox).len()),
            (ends == UpgradeEnding::Succeeds, expected)
        );
    }
}

#[tokio::test]
async fn the_member_role_is_assumed_only_where_it_exists_and_calls_carry_the_session() {
    let mut options = with_parameters(&[("MemberAccounts", "444455556666,777788889999")]);
    options.stack.accounts_without_role.push("777788889999".into());
    let (sandbox, _) = start(options, MEMBER).await;
    let hub = get_sdk_config(&sandbox, Function::Reconcile);
    let assume = |account| {
        let arn = format!("arn:aws:iam::{account}:role/addonkeeper-member");
        aws_sdk_sts::Client::new(&hub).assume_role().role_arn(arn).role_session_name("run-1").send()
    };
    assert_eq!(get_error_code(assume("777788889999").await), "AccessDenied");
    assert_eq!(get_error_code(assume("123412341234").await), "AccessDenied");

    let eks = aws_sdk_eks::Client::new(&assume_member_role(&hub).await);
    eks.describe_cluster().name("prod").send().await.unwrap();
    assert!(sandbox.calls().pop().unwrap().caller.ends_with("addonkeeper-member/run-1"));
    advance_seconds(&sandbox, 3600).await;
    assert_eq!(
        get_error_code(eks.describe_cluster().name("prod").send().await),
        "ExpiredTokenException"
    );
}

#[tokio::test]
async fn a_role_is_passed_only_if_the_stack_lists_it() {
    let role = |name| format!("arn:aws:iam::111122223333:role/{name}");
    let (sandbox, _) = start(with_parameters(&[("PassableRoles", &role("cni-*"))]), PLAIN).await;
    let eks = aws_sdk_eks::Client::new(&get_sdk_config(&sandbox, Function::Reconcile));
    let pass = |name| {
        eks.update_addon()
            .cluster_name("prod")
            .addon_name("vpc-cni")
            .service_account_role_arn(role(name))
    };
    assert_eq!(get_error_code(pass("admin").send().await), "AccessDeniedException");
    pass("cni-prod").send().await.unwrap();
}

/// Options whose `ReconcileRole` lacks `action` in the statement `sid`, and may pass any role.
fn withdraw_grant(sid: &str, action: &str) -> Options {
    let mut options = with_parameters(&[("PassableRoles", "arn:aws:iam::111122223333:role/*")]);
    let grant =
        Grant { holder: "ReconcileRole".into(), statement: sid.into(), action: action.into() };
    options.stack.revoked_grants.push(grant);
    options
}

#[tokio::test]
async fn get_role_is_required_only_for_a_request_that_names_a_role() {
    let (sandbox, _) = start(withdraw_grant("PassAddonRoles", "iam:GetRole"), PLAIN).await;
    let eks = aws_sdk_eks::Client::new(&get_sdk_config(&sandbox, Function::Reconcile));
    let update = eks.update_addon().cluster_name("prod").addon_name("vpc-cni");
    let with_role = update.clone().service_account_role_arn("arn:aws:iam::111122223333:role/cni");
    let error = with_role.send().await.unwrap_err();
    assert!(error.message().unwrap().contains("iam:GetRole"), "{error:?}");
    update.send().await.unwrap();
}

#[tokio::test]
async fn delete_pod_identity_association_is_required_only_if_an_association_is_deleted() {
    let action = "eks:DeletePodIdentityAssociation";
    let cluster = "{ name: prod, version: '1.33', defaults: managed, managed: { vpc-cni: { podIdentity: true } } }";
    let (sandbox, _) = start(withdraw_grant("DeleteAddonPodIdentities", action), cluster).await;
    let eks = aws_sdk_eks::Client::new(&get_sdk_config(&sandbox, Function::Reconcile));
    let delete_addon = |name| eks.delete_addon().cluster_name("prod").addon_name(name);
    let error = delete_addon("vpc-cni").send().await.unwrap_err();
    assert!(error.message().unwrap().contains(action), "{error:?}");
    let update = eks.update_addon().cluster_name("prod").addon_name("vpc-cni");
    let update = update.set_pod_identity_associations(Some(Vec::new()));
    assert_eq!(get_error_code(update.send().await), "AccessDeniedException");
    delete_addon("vpc-cni").preserve(true).send().await.unwrap();
    delete_addon("coredns").send().await.unwrap();
}

#[tokio::test]
async fn an_access_entry_is_denied_only_with_a_username_or_group_however_unset_keys_are_sent() {
    for unset_condition_keys in [UnsetConditionKeys::Omitted, UnsetConditionKeys::Empty] {
        for cluster in [PLAIN, MEMBER] {
            let options = with_parameters(&[("MemberAccounts", "444455556666")]);
            let (sandbox, _) = start(Options { unset_condition_keys, ..options }, cluster).await;
            let hub = get_sdk_config(&sandbox, Function::Reconcile);
            let (config, role) = match cluster {
                MEMBER => (assume_member_role(&hub).await, MEMBER_ROLE),
                _ => (hub, sandbox.output("ReconcileRoleArn")),
            };
            let eks = aws_sdk_eks::Client::new(&config);
            let create_entry =
                || eks.create_access_entry().cluster_name("prod").principal_arn(role);
            for request in [
                create_entry().username("admin"),
                create_entry().kubernetes_groups("admins"),
                create_entry().kubernetes_groups("").kubernetes_groups("admins"),
            ] {
                assert_eq!(get_error_code(request.send().await), "AccessDeniedException");
            }
            create_entry().send().await.unwrap();
        }
    }
}

#[tokio::test]
async fn conditions_prevent_privilege_escalation() {
    let (sandbox, _) = start(Options::default(), PLAIN).await;
    let (eks, own) = (
        aws_sdk_eks::Client::new(&get_sdk_config(&sandbox, Function::Reconcile)),
        sandbox.output("ReconcileRoleArn"),
    );
    eks.create_access_entry().cluster_name("prod").principal_arn(own).send().await.unwrap();
    let edit = |namespace| {
        let scope =
            AccessScope::builder().r#type(AccessScopeType::Namespace).namespaces(namespace).build();
        let request = eks
            .associate_access_policy()
            .cluster_name("prod")
            .principal_arn(own)
            .access_scope(scope);
        request.policy_arn("arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy").send()
    };
    assert_eq!(get_error_code(edit("default").await), "AccessDeniedException");
    edit("kube-system").await.unwrap();
}

#[tokio::test]
async fn each_transaction_item_requires_its_own_grant() {
    async fn write(revoked_grants: Vec<Grant>, output: &str, keys: &[&str]) -> (bool, Vec<Grant>) {
        let mut options = Options::default();
        options.stack.revoked_grants = revoked_grants;
        let sandbox = Sandbox::start(options).await.unwrap();
        let put = |output, keys: &[&str]| {
            let item = keys.iter().map(|key| ((*key).to_owned(), AttributeValue::S("x".into())));
            let put =
                Put::builder().table_name(sandbox.output(output)).set_item(Some(item.collect()));
            TransactWriteItem::builder().put(put.build().unwrap()).build()
        };
        let request = aws_sdk_dynamodb::Client::new(&get_sdk_config(&sandbox, Function::Reconcile))
            .transact_write_items();
        let request = request
            .transact_items(put("StateTable", &["scope", "key"]))
            .transact_items(put(output, keys));
        let succeeded = request.send().await.is_ok();
        (succeeded, sandbox.calls()[0].grants.iter().map(|grant| Grant::clone(grant)).collect())
    }
    assert!(!write(Vec::new(), "PolicyTable", &["id"]).await.0);
    let (succeeded, mut grants) = write(Vec::new(), "AuditTable", &["subject", "key"]).await;
    assert!(succeeded);
    assert!(!write(grants.split_off(1), "AuditTable", &["subject", "key"]).await.0);
}

#[tokio::test]
async fn a_message_that_keeps_failing_is_dead_lettered_and_can_be_redriven() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let sqs = aws_sdk_sqs::Client::new(&get_sdk_config(&sandbox, Function::Intake));
    let send = |delay| {
        sqs.send_message()
            .queue_url(sandbox.output("WorkQueueUrl"))
            .message_body("x")
            .delay_seconds(delay)
    };
    assert_eq!(get_error_code(send(901).send().await), "InvalidParameterValue");
    send(900).send().await.unwrap();
    let mut receives = 0;
    while let Some(due) = sandbox.next_due().await {
        sandbox.advance_to(due).await.unwrap();
        if let Some(invocation) = sandbox.next_invocation() {
            receives += 1;
            sandbox.finish(
                invocation,
                Some(&json!({ "batchItemFailures": [{ "itemIdentifier": "x" }] })),
            );
        }
    }
    let elapsed = sandbox.clock().now().duration_since(sandbox.clock().start()).as_secs();
    assert_eq!((receives, elapsed, sandbox.dead_letters().len()), (10, 900 + 10 * 180, 1));
    sandbox.redrive();
    assert_eq!((drain_invocations(&sandbox).len(), sandbox.dead_letters().len()), (1, 0));
}

#[tokio::test]
async fn a_failed_entry_is_not_published_and_alert_text_reaches_the_topic() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    sandbox.add_fault(Fault::new(FaultKind::FailedEntries, "events:PutEvents"));
    let entry = |detail: Value| {
        let entry = PutEventsRequestEntry::builder().event_bus_name(sandbox.output("EventBusName"));
        entry.source("addonkeeper").detail_type("Run Outcome").detail(detail.to_string()).build()
    };
    let request = aws_sdk_eventbridge::Client::new(&get_sdk_config(&sandbox, Function::Reconcile))
        .put_events();
    let request = request
        .entries(entry(json!({ "alert": "lost" })))
        .entries(entry(json!({ "alert": "a \"b\"" })));
    assert_eq!(request.send().await.unwrap().failed_entry_count, 1);
    assert_eq!(sandbox.alerts().into_iter().map(|(_, text)| text).collect::<Vec<_>>(), ["a \"b\""]);
}

#[tokio::test]
async fn policy_edits_come_through_the_stream_in_order_and_a_rewrite_of_the_same_item_does_not() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    for mode in ["observe", "observe", "paused"] {
        sandbox.put_policy(&json!({ "id": "default", "mode": mode })).await.unwrap();
    }
    sandbox.delete_policy("default").await.unwrap();
    let batch = drain_invocations(&sandbox).remove(0);
    let names: Vec<_> =
        batch["Records"].as_array().unwrap().iter().map(|record| &record["eventName"]).collect();
    assert_eq!(names, ["INSERT", "MODIFY", "REMOVE"]);
    assert_eq!(batch["Records"][1]["dynamodb"]["OldImage"]["mode"]["S"], "observe");
}

#[tokio::test]
async fn a_killed_function_has_its_effect_only_if_killed_after_the_call() {
    for (how, sent) in [(Interrupt::KillBefore, 1), (Interrupt::KillAfter, 2)] {
        let options =
            Options { interruptions: vec![Interruption { call: 2, how }], ..Options::default() };
        let sandbox = Sandbox::start(options).await.unwrap();
        let session = sandbox.function(Function::Intake).unwrap();
        let send = aws_sdk_sqs::Client::new(&session.sdk_config()).send_message();
        let send = send.queue_url(sandbox.output("WorkQueueUrl")).message_body("x");
        send.clone().send().await.unwrap();
        send.send().await.unwrap_err();
        session.killed().await;
        assert_eq!(sandbox.count_sent_messages(), sent);
    }
}

#[tokio::test]
async fn a_missing_tag_is_a_failure_in_the_reply_and_a_foreign_registry_is_denied() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let ecr = aws_sdk_ecr::Client::new(&get_sdk_config(&sandbox, Function::Reconcile));
    let get = |registry, tag| {
        let id = aws_sdk_ecr::types::ImageIdentifier::builder().image_tag(tag).build();
        ecr.batch_get_image()
            .registry_id(registry)
            .repository_name("eks/kube-proxy")
            .image_ids(id)
            .send()
    };
    assert_eq!(
        get("602401143452", "v1.33.10-minimal-eksbuild.18").await.unwrap().images().len(),
        1
    );
    assert_eq!(
        get("602401143452", "v1.34.6-minimal-eksbuild.18").await.unwrap().failures().len(),
        1
    );
    assert_eq!(
        get_error_code(get("999988887777", "v1.34.6-eksbuild.18").await),
        "AccessDeniedException"
    );
}

#[tokio::test]
async fn the_stack_describes_its_outputs_and_is_older_than_the_clock() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let config = sandbox.administrator(sandbox.hub()).sdk_config();
    let describe = |name| {
        aws_sdk_cloudformation::Client::new(&config).describe_stacks().stack_name(name).send()
    };
    assert_eq!(get_error_code(describe("other").await), "ValidationError");
    let stack = describe("addonkeeper").await.unwrap().stacks.unwrap().remove(0);
    let output =
        stack.outputs().iter().find(|output| output.output_key() == Some("StateTable")).unwrap();
    let table = aws_sdk_dynamodb::Client::new(&config)
        .describe_table()
        .table_name(output.output_value().unwrap());
    let created = table.send().await.unwrap().table.unwrap().creation_date_time.unwrap();
    assert_eq!(created.secs(), sandbox.clock().now().as_second() - 86_400);
}

/// Sends a query-protocol request, for the services whose SDK is not in the workspace.
async fn send_query(sandbox: &Sandbox, service: &str, body: &str) -> String {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let key = sandbox.function(Function::Reconcile).unwrap().access_key_id;
    let request = format!(
        "POST / HTTP/1.1\r\nconnection: close\r\ncontent-length: {}\r\n\
         authorization: AWS4-HMAC-SHA256 Credential={key}/20270104/eu-west-1/{service}/aws4_request\r\n\r\n{body}",
        body.len()
    );
    let address = sandbox.endpoint().trim_start_matches("http://");
    let (mut stream, mut reply) =
        (tokio::net::TcpStream::connect(address).await.unwrap(), String::new());
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn only_ec2_nodes_are_instances_tagged_for_their_cluster() {
    let cluster =
        "{ name: prod, version: '1.33', kubernetes: { nodes: [{ count: 2 }, { kind: fargate }] } }";
    let (sandbox, _) = start(Options::default(), cluster).await;
    for (name, count) in [("prod", 2), ("other", 0)] {
        let body = format!(
            "Action=DescribeInstances&Filter.1.Name=tag-key&Filter.1.Value.1=kubernetes.io/cluster/{name}"
        );
        assert_eq!(send_query(&sandbox, "ec2", &body).await.matches("<instanceId>").count(), count);
    }
}

#[tokio::test]
async fn a_simulation_follows_the_read_only_parameter() {
    for (read_only, decision) in [("false", ">allowed<"), ("true", ">implicitDeny<")] {
        let sandbox = Sandbox::start(with_parameters(&[("ReadOnly", read_only)])).await.unwrap();
        let body = format!(
            "Action=SimulatePrincipalPolicy&PolicySourceArn={}&ActionNames.member.1=eks:CreateAddon&ResourceArns.member.1={}",
            sandbox.output("ReconcileRoleArn"),
            sandbox.hub().cluster_arn("prod"),
        );
        assert!(send_query(&sandbox, "iam", &body).await.contains(decision));
    }
}

#[tokio::test]
async fn a_program_that_exits_fails_its_invocation_at_once() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let session = sandbox.function(Function::Intake).unwrap();
    let mut program =
        crate::Bootstrap::start(&session, std::process::Command::new("false")).await.unwrap();
    assert!(program.invoke(&json!({})).await.unwrap_err().contains("ended with"));
}
