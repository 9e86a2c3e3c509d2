//! The stack and the engine at the limits that AWS sets, and under its partial failures.

use addonkeeper_core::policy::{edits, parse_items};
use addonkeeper_engine::{
    Engine, Settings, pause_scope,
    store::{load_fleet, load_policy_table, write_policies},
};
use addonkeeper_sandbox::{Fault, FaultKind, Function, Options, Sandbox};
use addonkeeper_scenario::Scenario;
use serde_json::{Value, json};

use super::{PROD, hub::expect_text};
use crate::scenarios::assert_scenario_passes;

fn create_engine(sandbox: &Sandbox, config: &aws_config::SdkConfig) -> Engine {
    let settings = Settings::from_outputs(|name| Some(sandbox.output(name).into())).unwrap();
    Engine::new_cli_with_stack(config, settings)
}

/// The deployment error, if any, with these sizes and all other parameters at their maximum length.
async fn get_deployment_error(
    stack_name: usize,
    passable_roles: usize,
    max_changing: u32,
) -> Option<String> {
    let repeated = |entry: &str, count| vec![entry; count].join(",");
    let role = "arn:aws:iam::111122223333:role/a";
    let mut options = Options::default();
    options.stack.name = "s".repeat(stack_name);
    options.stack.location.region = "ap-southeast-2".into();
    let parameters = [
        ("MemberAccounts", repeated("444455556666", 150)),
        ("Regions", repeated("ap-southeast-2", 40)),
        ("OrganizationId", format!("o-{}", "a".repeat(32))),
        ("MemberRoleName", "m".repeat(64)),
        ("SubnetIds", "subnet-0a".into()),
        ("SecurityGroupIds", "sg-0a".into()),
        ("PassableRoles", repeated(role, passable_roles.div_ceil(role.len() + 1))),
        ("MaxChanging", max_changing.to_string()),
    ];
    options.stack.parameters = parameters.map(|(name, value)| (name.into(), value)).into();
    Sandbox::start(options).await.err().map(|error| error.to_string())
}

#[tokio::test]
async fn documented_maxima_are_within_quotas_and_larger_values_are_not() {
    assert_eq!(get_deployment_error(38, 1200, 1000).await, None);
    assert!(get_deployment_error(40, 1200, 1000).await.unwrap().contains("of name"));
    assert!(get_deployment_error(38, 4000, 1000).await.unwrap().contains("of inline policy"));
    assert!(get_deployment_error(38, 1200, 1001).await.unwrap().contains("MaxChanging"));
}

#[tokio::test]
async fn pause_is_retried_after_throttling_or_a_lost_reply_and_recorded_once() {
    for kind in [FaultKind::FailedEntries, FaultKind::LostReply] {
        let sandbox = Sandbox::start(Options::default()).await.unwrap();
        sandbox.add_fault(Fault { times: Some(1), ..Fault::new(kind, "dynamodb:Transact*") });
        // Faults are not injected into an administrator's calls.
        let engine =
            create_engine(&sandbox, &sandbox.function(Function::Reconcile).unwrap().sdk_config());
        pause_scope(&engine, &PROD.parse().unwrap(), "someone", None).await.unwrap();
        assert!(load_fleet(&engine.store).await.unwrap().value.pauses.contains_key(PROD));
        assert_eq!(sandbox.items("AuditTable").unwrap().len(), 1, "{kind:?}");
    }
}

#[tokio::test]
async fn single_policy_write_has_a_token_that_makes_its_retry_idempotent() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let store = create_engine(&sandbox, &sandbox.administrator(sandbox.hub()).sdk_config()).store;
    let table = load_policy_table(&store, None).await.unwrap();
    let edits = edits(&parse_items("id: default", None).unwrap(), &table.items, false);
    write_policies(&store, &table, &Vec::from_iter(&edits), drop).await.unwrap();

    let first = sandbox.calls().pop().unwrap();
    let action = format!("dynamodb:{}", first.operation);
    sandbox.call(sandbox.hub(), &action, first.request()).await.unwrap();
    assert_eq!(sandbox.items("PolicyTable").unwrap().len(), 1);
}

#[tokio::test]
async fn an_edit_of_any_size_is_recorded_with_its_plain_values_and_no_secret() {
    let leaves: Value = (0..300).map(|n| (format!("k{n}"), json!("s3cr3t"))).collect();
    let wide = json!({ "coredns": { "configuration": { "p".repeat(1000): { "q".repeat(1000): { "r".repeat(1000): leaves } } } } });
    let scenario = json!({
        "policies": [{ "id": "profile:p", "mode": "enforce" }],
        "events": [{ "putPolicy": { "id": "profile:p", "mode": "observe", "addons": wide } }],
        "expect": { "secrets": ["s3cr3t"] },
    });
    let report = assert_scenario_passes(
        &Scenario::parse(&scenario.to_string()).unwrap(),
        Default::default(),
    )
    .await;
    let [record] = &report.audit[..] else { panic!("{} records", report.audit.len()) };
    assert!(expect_text(&record["message"]).ends_with("preview. mode: enforce -> observe."));
}
