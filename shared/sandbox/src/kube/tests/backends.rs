//! Checks that each run on both backends.

use serde_json::{Value, json};

use super::fixture::{AWS_NODE, COREDNS, Fixture};
use crate::json::list as items;
use crate::kube::*;

macro_rules! test_on_both_backends {
    ($($check:ident),+ $(,)?) => {
        mod fake_api_server {
            $(#[tokio::test]
            async fn $check() {
                super::$check(super::Backend::FakeApiServer).await;
            })+
        }
        mod real_kubernetes {
            $(#[tokio::test]
            #[ignore = "needs the control plane of tests/real.sh"]
            async fn $check() {
                super::$check(super::Backend::real(0).unwrap()).await;
            })+
        }
    };
}

test_on_both_backends!(
    each_identity_has_only_its_permissions,
    stale_patch_test_or_uid_precondition_rejects_the_write,
    a_daemon_set_stalls_on_a_bad_image_and_recovers_on_revert,
    a_deployment_stalls_with_one_old_pod_serving,
    pods_run_only_where_they_are_allowed,
    lists_are_paged_and_selected,
    adoption_conflicts_on_what_differs,
    preserve_keeps_an_edit_and_moves_the_image,
    default_addon_objects_get_server_side_defaults,
);

#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    assert!(matches(&expected, actual), "{actual}\ndoes not match\n{expected}");
}

const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices?labelSelector=kubernetes.io/service-name%3Dkube-dns";
const PODS: &str = "/api/v1/namespaces/kube-system/pods";

const EDITS: &str = "patches:
  DaemonSet/aws-node: {spec: {template: {spec: {containers: [{name: aws-node, env: [
    {name: WARM_ENI_TARGET, value: '3'}, {name: OWN, value: kept}]}]}}}}";

async fn each_identity_has_only_its_permissions(backend: Backend) {
    let fixture = Fixture::new(backend, "cilium: {namespace: cilium}").await;
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Acoredns";
    for (method, path, expected) in [
        ("GET", AWS_NODE, [401, 200, 200, 200]),
        ("PATCH", AWS_NODE, [401, 403, 200, 200]),
        ("PATCH", "/apis/apps/v1/namespaces/cilium/daemonsets/cilium", [401, 403, 403, 403]),
        ("GET", "/api/v1/namespaces/cilium/configmaps/cilium-config", [401, 200, 200, 200]),
        ("GET", "/api/v1/namespaces/kube-system/configmaps/other", [401, 404, 404, 403]),
        ("GET", "/api/v1/nodes", [401, 403, 403, 200]),
        ("GET", "/api/v1/pods", [401, 200, 200, 200]),
        ("GET", role, [401, 403, 403, 200]),
        ("DELETE", role, [401, 403, 403, 200]),
    ] {
        let mut found = Vec::new();
        for key in ["STRANGER", "VIEW", "EDIT", "RBAC"] {
            let body = if method == "PATCH" { json!([]) } else { Value::Null };
            found.push(fixture.send(key, method, path, body).await.unwrap().0);
        }
        assert_eq!(found, expected, "{method} {path}");
    }
    let (_, api_error) = fixture.send("VIEW", "DELETE", AWS_NODE, Value::Null).await.unwrap();
    let message = r#"daemonsets.apps "aws-node" is forbidden: User "VIEW" cannot delete resource "daemonsets" in API group "apps" in the namespace "kube-system""#;
    assert_has(&api_error, json!({"reason": "Forbidden", "code": 403, "message": message}));
    fixture.change("access: none").await;
    assert_eq!(fixture.send("RBAC", "GET", AWS_NODE, Value::Null).await.unwrap().0, 401);
}

async fn stale_patch_test_or_uid_precondition_rejects_the_write(backend: Backend) {
    let fixture = Fixture::new(backend, "{}").await;
    let stale =
        json!([{"op": "test", "path": "/spec/template/spec/containers/0/image", "value": "old"}]);
    let (status, api_error) = fixture.send("RBAC", "PATCH", AWS_NODE, stale).await.unwrap();
    assert_eq!((status, &api_error["reason"]), (422, &json!("Invalid")));
    let uid = fixture.read(AWS_NODE).await["metadata"]["uid"].clone();
    for (uid, expected) in [(json!("another"), 409), (uid.clone(), 200), (uid, 404)] {
        let options = json!({"preconditions": {"uid": uid}});
        assert_eq!(fixture.send("RBAC", "DELETE", AWS_NODE, options).await.unwrap().0, expected);
    }
    let left = fixture.read(&format!("{PODS}?labelSelector=k8s-app%3Daws-node")).await;
    assert_eq!(left["items"], json!([]));
}

async fn a_daemon_set_stalls_on_a_bad_image_and_recovers_on_revert(backend: Backend) {
    let fixture = Fixture::new(backend, "{nodes: 3, images: {unpullable: ['cni:bad']}}").await;
    let good =
        fixture.read(AWS_NODE).await["spec"]["template"]["spec"]["containers"][0]["image"].clone();
    let generation =
        |n| format!("{PODS}?labelSelector=k8s-app%3Daws-node,pod-template-generation%3D{n}");
    fixture.set_image(AWS_NODE, "example.com/cni:bad").await;
    assert_eq!(fixture.health("vpc-cni").await, Health::Progressing);
    fixture.advance_seconds(3600);
    assert_eq!(fixture.health("vpc-cni").await, Health::Failing);
    let stalled = json!({"observedGeneration": 2, "updatedNumberScheduled": 1, "numberReady": 2});
    assert_has(&fixture.read(AWS_NODE).await["status"], stalled);
    let waiting =
        json!({"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
    assert_has(&fixture.read(&generation(2)).await["items"], json!([{"status": waiting}]));

    fixture.set_image(AWS_NODE, good.as_str().unwrap()).await;
    fixture.advance_seconds(5);
    let whole = json!({"updatedNumberScheduled": 3, "numberReady": 3, "numberUnavailable": null});
    assert_has(&fixture.read(AWS_NODE).await["status"], whole);
    assert_eq!(items(&fixture.read(&generation(1)).await["items"]).len(), 2);

    fixture.set_image(AWS_NODE, "example.com/cni:good").await;
    fixture.advance_seconds(14);
    assert_eq!(fixture.health("vpc-cni").await, Health::Progressing);
    fixture.advance_seconds(1);
    assert_eq!(fixture.health("vpc-cni").await, Health::Ready);
}

async fn a_deployment_stalls_with_one_old_pod_serving(backend: Backend) {
    let fixture = Fixture::new(backend, "images: {crashing: ['dns:bad']}").await;
    fixture.set_image(COREDNS, "example.com/dns:bad").await;
    fixture.advance_seconds(60);
    let stalled =
        json!({"replicas": 3, "updatedReplicas": 2, "readyReplicas": 1, "unavailableReplicas": 2});
    assert_has(&fixture.read(COREDNS).await["status"], stalled);
    let slices = fixture.read(SLICES).await;
    let endpoints = items(&slices["items"][0]["endpoints"]).iter();
    assert_eq!(endpoints.filter(|endpoint| endpoint["conditions"]["ready"] == true).count(), 1);
    fixture.set_image(COREDNS, "example.com/dns:good").await;
    fixture.advance_seconds(10);
    let whole = json!({"replicas": 2, "updatedReplicas": 2, "readyReplicas": 2});
    assert_has(&fixture.read(COREDNS).await["status"], whole);
}

async fn pods_run_only_where_they_are_allowed(backend: Backend) {
    let fixture = Fixture::new(backend, "nodes: [{kind: windows}, {unschedulable: true}]").await;
    assert_eq!(fixture.health("coredns").await, Health::Unschedulable);
    assert_eq!(fixture.read(SLICES).await["items"][0]["endpoints"], Value::Null);
    fixture.change("nodes: [{kind: fargate}, {kind: auto}, {kind: hybrid}, {ready: false}]").await;
    fixture.advance_seconds(5);
    assert_eq!(fixture.health("coredns").await, Health::Ready);
    let counts = |desired, ready| json!({"status": {"desiredNumberScheduled": desired, "numberReady": ready}});
    assert_has(&fixture.read(AWS_NODE).await, counts(2, 1));
    assert_has(&fixture.read(&AWS_NODE.replace("aws-node", "kube-proxy")).await, counts(3, 2));
    fixture.change("patches: {DaemonSet/aws-node: {spec: {template: {spec: {nodeSelector: {parked: 'yes'}}}}}}").await;
    assert_has(&fixture.read(AWS_NODE).await, counts(0, 0));
}

async fn lists_are_paged_and_selected(backend: Backend) {
    let fixture = Fixture::new(backend, "{bootstrap: false, nodes: [{count: 3, pods: 1}]}").await;
    let first = fixture.read("/api/v1/pods?fieldSelector=spec.nodeName!%3D&limit=2").await;
    let token = first["metadata"]["continue"].as_str().unwrap();
    let last = fixture
        .read(&format!("/api/v1/pods?fieldSelector=spec.nodeName!%3D&limit=2&continue={token}"))
        .await;
    assert_eq!((items(&first["items"]).len(), items(&last["items"]).len()), (2, 1));
    assert_has(
        &last,
        json!({"metadata": {"continue": null}, "items": [{"kind": null, "spec": {"nodeName": "node-0003"}}]}),
    );
    let selected =
        fixture.read("/api/v1/nodes?labelSelector=kubernetes.io/os+in+(linux,x),!other").await;
    assert_eq!(items(&selected["items"]).len(), 3);
}

async fn adoption_conflicts_on_what_differs(backend: Backend) {
    let fixture = Fixture::new(backend, EDITS).await;
    let before = fixture.cluster.snapshot().await.unwrap();
    let conflicts =
        fixture.apply("vpc-cni", "v1.21.1-eksbuild.7", Value::Null, Resolve::None).await;
    let label = ".metadata.labels.app.kubernetes.io/version";
    let pod = "DaemonSet.apps aws-node - .spec.template.spec";
    let expected = [
        format!(
            "CustomResourceDefinition.apiextensions.k8s.io eniconfigs.crd.k8s.amazonaws.com - {label}"
        ),
        format!("ServiceAccount aws-node - {label}"),
        format!("ClusterRole.rbac.authorization.k8s.io aws-node - {label}"),
        "ClusterRole.rbac.authorization.k8s.io aws-node - .rules".to_owned(),
        format!("ClusterRoleBinding.rbac.authorization.k8s.io aws-node - {label}"),
        format!("DaemonSet.apps aws-node - {label}"),
        format!(r#"{pod}.containers[name="aws-eks-nodeagent"].image"#),
        format!(r#"{pod}.containers[name="aws-node"].env[name="VPC_CNI_VERSION"].value"#),
        format!(r#"{pod}.containers[name="aws-node"].env[name="WARM_ENI_TARGET"].value"#),
        format!(r#"{pod}.containers[name="aws-node"].image"#),
        format!(r#"{pod}.initContainers[name="aws-vpc-cni-init"].image"#),
        format!("ConfigMap amazon-vpc-cni - {label}"),
    ];
    assert_eq!(conflicts, expected);
    let carried = json!({"env": {"WARM_ENI_TARGET": "3"}});
    for (name, version, values) in [
        ("vpc-cni", "v1.20.4-eksbuild.2", carried),
        ("coredns", "v1.12.1-eksbuild.2", Value::Null),
        ("kube-proxy", "v1.33.10-eksbuild.18", Value::Null),
    ] {
        assert_eq!(fixture.apply(name, version, values, Resolve::None).await, [""; 0]);
    }
    fixture.cluster.delete_addon("coredns", true).await.unwrap();
    assert_eq!(fixture.cluster.snapshot().await.unwrap(), before);

    for name in ["vpc-cni", "coredns", "kube-proxy"] {
        fixture.cluster.delete_addon(name, false).await.unwrap();
    }
    let left: Vec<_> = fixture.cluster.snapshot().await.unwrap().into_keys().collect();
    let kept =
        ["ClusterRoleBinding/eks:kube-proxy-fargate", "ClusterRoleBinding/eks:kube-proxy-windows"];
    assert_eq!(left, kept);
}

async fn preserve_keeps_an_edit_and_moves_the_image(backend: Backend) {
    let fixture = Fixture::new(backend, "{}").await;
    let configured = json!({"env": {"MAX_ENI": "2"}});
    fixture.apply("vpc-cni", "v1.20.4-eksbuild.2", configured, Resolve::None).await;
    fixture.change(EDITS).await;
    let next = "v1.21.1-eksbuild.7";
    let conflicts = fixture.apply("vpc-cni", next, Value::Null, Resolve::None).await;
    assert!(matches!(&conflicts[..], [one] if one.contains("WARM_ENI_TARGET")), "{conflicts:?}");
    for (how, warm) in [(Resolve::Preserve, "3"), (Resolve::Overwrite, "1")] {
        assert_eq!(fixture.apply("vpc-cni", next, Value::Null, how).await, [""; 0]);
        let container =
            fixture.read(AWS_NODE).await["spec"]["template"]["spec"]["containers"][0].take();
        let env =
            json!([{"name": "WARM_ENI_TARGET", "value": warm}, {"name": "OWN", "value": "kept"}]);
        let image = format!("{}/amazon-k8s-cni:{next}", registry("eu-west-1"));
        assert_has(&container, json!({"image": image, "env": env}));
        assert!(!matches(&json!([{"name": "MAX_ENI"}]), &container["env"]));
    }
}

async fn default_addon_objects_get_server_side_defaults(backend: Backend) {
    let found = Fixture::new(backend, "{}").await.cluster.snapshot().await.unwrap();
    let modelled =
        Fixture::new(Backend::FakeApiServer, "{}").await.cluster.snapshot().await.unwrap();
    assert!(found.keys().eq(modelled.keys()));
    for name in ["DaemonSet/aws-node", "DaemonSet/kube-proxy", "Deployment/coredns"] {
        assert_eq!(found[name]["spec"], modelled[name]["spec"], "{name}");
        assert_eq!(found[name]["spec"]["template"]["spec"]["schedulerName"], "default-scheduler");
    }
}
