//! The Kubernetes side, driven as a client and as EKS would drive it. The same checks run on the
//! fake API server and on the real server, which is what shows the fake API server to be faithful.

mod backends;
mod fixture;

use std::sync::atomic::Ordering;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::token::Token;
use super::*;
use fixture::{AWS_NODE, Fixture, SECRET, build_token, presign};

#[test]
fn invalid_tokens_are_rejected() {
    let at = jiff::Timestamp::from_second(1_800_000_000).unwrap();
    let check = |token: &str, secret, cluster, region, minutes| {
        let now = at + jiff::SignedDuration::from_mins(minutes);
        Token::parse(token).and_then(|token| token.verify(secret, cluster, region, now))
    };
    let good = build_token("ROLE", at);
    assert_eq!(check(&good, SECRET, "prod", "eu-west-1", 14), Ok(()));
    assert_eq!(check(&good, SECRET, "prod", "eu-west-1", 16), Err("it has expired"));
    assert_eq!(check(&good, "other", "prod", "eu-west-1", 0), Err("its signature is wrong"));
    assert_eq!(check(&good, SECRET, "test", "eu-west-1", 0), Err("its signature is wrong"));
    assert!(check(&good, SECRET, "prod", "cn-north-1", 0).unwrap_err().contains("partition"));

    let url = presign("ROLE", at);
    for (url, reason) in [
        (format!("{url}&x-k8s-aws-id=prod"), "not allowed"),
        (format!("{url}&Version=2011-06-15"), "repeats"),
        (url.replace("https:", "http:"), "https"),
        (url.replace("Expires=60", "Expires=901"), "0 to 900"),
        (url.replace("%3Bx-k8s-aws-id", ""), "x-k8s-aws-id"),
        (url.replace("amazonaws.com", "example.com"), "not STS"),
    ] {
        let token = format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url));
        let api_error = check(&token, SECRET, "prod", "eu-west-1", 0).unwrap_err();
        assert!(api_error.contains(reason), "{api_error}");
    }
    assert!(check(&format!("{good}="), SECRET, "prod", "eu-west-1", 0).is_err());
}

#[tokio::test]
async fn hook_can_reject_a_write_or_drop_its_response() {
    let fixture = Fixture::new(Backend::FakeApiServer, "{}").await;
    *fixture.host.hook_actions.lock() = [HookAction::Fail(429), HookAction::Proceed];
    assert_eq!(fixture.send("ADMIN", "DELETE", AWS_NODE, json!({})).await.unwrap().0, 429);
    assert_eq!(fixture.health("vpc-cni").await, Health::Ready);
    *fixture.host.hook_actions.lock() = [HookAction::Proceed, HookAction::Disconnect];
    assert!(fixture.send("ADMIN", "DELETE", AWS_NODE, json!({})).await.is_err());
    assert_eq!(fixture.health("vpc-cni").await, Health::Absent);
    assert_eq!(fixture.host.calls.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn an_endpoint_that_refuses_or_hangs_gives_no_reply() {
    let refusing = Fixture::new(Backend::FakeApiServer, "endpoint: refuses").await;
    assert!(refusing.send("ADMIN", "GET", AWS_NODE, json!(null)).await.is_err());
    let hanging = Fixture::new(Backend::FakeApiServer, "endpoint: hangs").await;
    let request_line = hanging.send("ADMIN", "GET", AWS_NODE, json!(null));
    assert!(
        tokio::time::timeout(std::time::Duration::from_millis(200), request_line).await.is_err()
    );
}

#[tokio::test]
async fn a_cluster_of_2000_nodes_rolls_out_in_ten_waves_and_pages_its_pods() {
    let fixture = Fixture::new(Backend::FakeApiServer, "nodes: [{count: 2000, pods: 25}]").await;
    let page =
        fixture.read("/api/v1/pods?fieldSelector=spec.nodeName!%3D&limit=3&continue=49999").await;
    assert_eq!(page["items"][0]["metadata"]["name"], "app-node-2000-024");
    assert_eq!(page["items"][1]["metadata"]["namespace"], "kube-system");
    fixture.set_image(AWS_NODE, "example.com/cni:2").await;
    fixture.advance_seconds(45);
    assert_eq!(fixture.read(AWS_NODE).await["status"]["numberUnavailable"], 200);
    fixture.advance_seconds(5);
    assert_eq!(fixture.health("vpc-cni").await, Health::Ready);
}

#[tokio::test]
async fn invalid_spec_error_names_the_cause() {
    let unknown = serde_saphyr::from_str::<Spec>("patches: {Daemonset/aws-node: {}}").unwrap_err();
    assert!(unknown.to_string().contains("unknown kind `Daemonset`"), "{unknown}");
    let fixture = Fixture::new(Backend::FakeApiServer, "{}").await;
    for (spec, reason) in [
        ("selfManaged: {aws-node: absent}", "selfManaged names `aws-node`"),
        ("patches: {DaemonSet/nothing: {}}", "does not exist"),
        ("objects: [{kind: Pod, metadata: {name: one}}]", "cannot create"),
    ] {
        let spec = serde_saphyr::from_str(spec).unwrap();
        let api_error = fixture.kubernetes.create(Bootstrap::default(), &spec).await.err().unwrap();
        assert!(api_error.to_string().contains(reason), "{api_error}");
    }
}
