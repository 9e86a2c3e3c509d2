//! Every grant in the templates is needed: a scenario uses it, and fails without it.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_sandbox::Grant;
use addonkeeper_scenario::{Options, Scenario, World, run_scenario};

use crate::scenarios::{assert_scenario_passes, read};

/// Actions that Lambda itself takes with a function's role, which the sandbox does not check.
const LAMBDA_SERVICE_ACTIONS: [&str; 8] = [
    "logs:",
    "sqs:ReceiveMessage",
    "sqs:DeleteMessage",
    "sqs:GetQueueAttributes",
    "dynamodb:GetRecords",
    "dynamodb:GetShardIterator",
    "dynamodb:DescribeStream",
    "dynamodb:ListStreams",
];

/// Lambda's on-failure destinations, and the one grant that only `doctor`'s own tests reach.
const STATEMENTS_WITHOUT_SCENARIO: [&str; 2] = ["ParkFailures", "CheckOwnPermissions"];

fn load_scenarios() -> Vec<Scenario> {
    [
        "grants/hub.yaml",
        "grants/member.yaml",
        "grants/first_policy_edit.yaml",
        "rollout/goes_wave_by_wave.yaml",
        "rollout/is_stopped_by_hand.yaml",
    ]
    .map(read)
    .into()
}

#[tokio::test]
#[ignore = "slow: see docs/testing.md"]
async fn soak_every_grant_is_used_and_a_scenario_fails_without_it() {
    let scenarios = load_scenarios();
    let (mut users, mut granted) = (BTreeMap::<Grant, Vec<&Scenario>>::new(), BTreeSet::new());
    for scenario in &scenarios {
        granted.extend(World::new(scenario, Options::default()).await.unwrap().sandbox.grants());
        let report = assert_scenario_passes(scenario, Options::default()).await;
        let used: BTreeSet<_> = report.calls.iter().flat_map(|call| &call.grants).collect();
        used.into_iter()
            .for_each(|grant| users.entry(Grant::clone(grant)).or_default().push(scenario));
    }
    let unused = granted.iter().filter(|grant| {
        !users.contains_key(grant)
            && !STATEMENTS_WITHOUT_SCENARIO.contains(&grant.statement.as_str())
            && !LAMBDA_SERVICE_ACTIONS.iter().any(|action| grant.action.starts_with(action))
    });
    let mut errors: Vec<_> = unused.map(|grant| format!("no scenario uses {grant}")).collect();
    'grants: for (grant, scenarios) in &users {
        for scenario in scenarios {
            let report = run_scenario(
                scenario,
                Options { revoked_grants: vec![grant.clone()], ..Options::default() },
            )
            .await;
            if !report.is_ok_and(|report| report.problems.is_empty()) {
                continue 'grants;
            }
        }
        errors.push(format!("no scenario fails without {grant}"));
    }
    println!("{} grants are needed", users.len());
    assert!(errors.is_empty(), "{errors:#?}");
}
