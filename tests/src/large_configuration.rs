//! Add-on configuration near the size limit of the DynamoDB item that stores its rollback data.

use addonkeeper_scenario::{Options, Scenario};
use serde_json::{Value, json};

use crate::scenarios::assert_scenario_passes;

/// Runs an upgrade in parallel order. The CNI's third step crashes, when the run's state is
/// largest.
async fn assert_upgrade_result(cni: Value, coredns: Value, policy: Value, expected: Value) {
    let managed = |version: &str, values: Value| json!({"version": version, "configurationValues": values.to_string()});
    let scenario = json!({
        "about": "Large configuration is changed only if its rollback data is within the size budget.",
        "clusters": [{
            "name": "prod", "version": "1.33", "defaults": "managed",
            "managed": {
                "vpc-cni": managed("v1.18.6-eksbuild.1", cni),
                "coredns": managed("v1.12.1-eksbuild.2", coredns),
            },
            "kubernetes": {"images": {"crashing": ["amazon-k8s-cni:v1.21"]}},
        }],
        "policies": [{
            "id": "default", "order": "parallel",
            "addons": {"kube-proxy": "skip", "vpc-cni": {"configuration": policy}},
        }],
        "timing": {"clusterUpgrade": "1m", "addon": ["12s", "12s"], "addonTimeout": "20s"},
        "events": [{"upgrade": {"to": "1.34"}}],
        "expect": {"clusters": {"prod": {"last": {"addons": expected}}}},
    });
    assert_scenario_passes(&Scenario::parse(&scenario.to_string()).unwrap(), Options::default())
        .await;
}

fn build_configuration(kib: usize) -> Value {
    json!({"podAnnotations": {"note": "x".repeat(kib << 10)}})
}

#[tokio::test]
async fn largest_admitted_change_is_reverted_and_exhausts_the_size_budget() {
    let expected = json!({"vpc-cni": {"result": "reverted"}, "coredns": {"reason": "too-large"}});
    assert_upgrade_result(build_configuration(42), build_configuration(1), json!({}), expected)
        .await;
}

#[tokio::test]
async fn change_with_an_oversized_rollback_is_blocked_without_blocking_others() {
    let expected = json!({"vpc-cni": {"reason": "too-large"}, "coredns": {"result": "updated"}});
    assert_upgrade_result(build_configuration(80), json!({}), json!({}), expected.clone()).await;
    // The paths and hashes of the second would not fit in an audit record either.
    for count in [500, 10_000] {
        let labels: Value = (0..count).map(|n| (format!("l{n}"), "x")).collect();
        assert_upgrade_result(json!({}), json!({}), json!({"podLabels": labels}), expected.clone())
            .await;
    }
}
