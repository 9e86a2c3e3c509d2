use aws_sdk_eks::{
    Client,
    operation::update_addon::builders::UpdateAddonFluentBuilder,
    types::{Addon, ClusterStatus, ResolveConflicts, Update},
};

use super::{advance_seconds, get_error_code, start};
use crate::{
    AddonEnding, AddonFault, Catalog, Fault, FaultKind, Function, Options, Sandbox, Upgrade,
};

const MANAGED: &str = "{ name: prod, version: '1.33', defaults: managed }";
const CNI: &str = "{ name: prod, version: '1.33', managed: { eks-pod-identity-agent: {}, vpc-cni: {
    serviceAccountRoleArn: 'arn:aws:iam::111122223333:role/cni', podIdentity: true, configurationValues: 'env: {MAX_ENI: \"2\"}' } } }";

async fn start_as_administrator(cluster: &str) -> (Sandbox, String, Client) {
    let (sandbox, arn) = start(Options::default(), cluster).await;
    let eks = Client::new(&sandbox.administrator(sandbox.hub()).sdk_config());
    (sandbox, arn, eks)
}

fn build_update(eks: &Client, addon: &str, version: &str) -> UpdateAddonFluentBuilder {
    eks.update_addon().cluster_name("prod").addon_name(addon).addon_version(version)
}

async fn describe_addon(eks: &Client, name: &str) -> Addon {
    eks.describe_addon().cluster_name("prod").addon_name(name).send().await.unwrap().addon.unwrap()
}

async fn get_status(eks: &Client, name: &str) -> String {
    describe_addon(eks, name).await.status.unwrap().to_string()
}

async fn get_only_update(eks: &Client, name: &str) -> Update {
    let ids = eks.list_updates().name("prod").addon_name(name).send().await.unwrap();
    let [id] = ids.update_ids() else { panic!("not one update: {ids:?}") };
    assert_eq!(
        get_error_code(eks.describe_update().name("prod").update_id(id).send().await),
        "ResourceNotFoundException"
    );
    eks.describe_update()
        .name("prod")
        .addon_name(name)
        .update_id(id)
        .send()
        .await
        .unwrap()
        .update
        .unwrap()
}

#[tokio::test]
async fn upgrade_status_and_version_are_eventually_consistent() {
    let (sandbox, arn, eks) = start_as_administrator(MANAGED).await;
    sandbox.upgrade_cluster(&arn, &Upgrade::to("1.34")).await.unwrap();
    assert_eq!(
        get_error_code(build_update(&eks, "coredns", "v1.12.4-eksbuild.18").send().await),
        "ResourceInUseException"
    );
    for (pause, status, version, updates) in [
        (0, ClusterStatus::Active, "1.33", 0),
        (20, ClusterStatus::Updating, "1.33", 1),
        (700, ClusterStatus::Active, "1.33", 1),
        (20, ClusterStatus::Active, "1.34", 1),
    ] {
        advance_seconds(&sandbox, pause).await;
        let cluster = eks.describe_cluster().name("prod").send().await.unwrap().cluster.unwrap();
        let listed = eks.list_updates().name("prod").send().await.unwrap().update_ids().len();
        assert_eq!(
            (cluster.status(), cluster.version(), listed),
            (Some(&status), Some(version), updates)
        );
    }
}

#[tokio::test]
async fn an_update_drops_an_omitted_role_and_keeps_omitted_values_and_associations() {
    let (sandbox, _, eks) = start_as_administrator(CNI).await;
    build_update(&eks, "vpc-cni", "v1.21.1-eksbuild.7").send().await.unwrap();
    assert_eq!(get_status(&eks, "vpc-cni").await, "ACTIVE");
    assert_eq!(
        get_error_code(build_update(&eks, "vpc-cni", "v1.21.0-eksbuild.4").send().await),
        "ResourceInUseException"
    );
    advance_seconds(&sandbox, 150).await;
    let after = describe_addon(&eks, "vpc-cni").await;
    assert_eq!(get_only_update(&eks, "vpc-cni").await.status.unwrap().as_str(), "Successful");
    assert_eq!(after.service_account_role_arn(), None);
    assert_eq!(after.configuration_values(), Some("env: {MAX_ENI: \"2\"}"));
    assert_eq!(after.pod_identity_associations().len(), 1);

    let clearing = build_update(&eks, "vpc-cni", "v1.21.1-eksbuild.7").configuration_values("{}");
    clearing.set_pod_identity_associations(Some(Vec::new())).send().await.unwrap();
    advance_seconds(&sandbox, 150).await;
    let after = describe_addon(&eks, "vpc-cni").await;
    assert_eq!((after.configuration_values, after.pod_identity_associations), (None, None));
}

#[tokio::test]
async fn skipped_minor_incompatible_version_invalid_value_and_short_token_are_rejected() {
    let (_sandbox, _, eks) = start_as_administrator(MANAGED).await;
    for request in [
        build_update(&eks, "vpc-cni", "v1.22.4-eksbuild.3"),
        build_update(&eks, "kube-proxy", "v1.34.6-eksbuild.18"),
        build_update(&eks, "coredns", "v1.12.4-eksbuild.18").configuration_values("replicas: 3"),
        build_update(&eks, "coredns", "v1.12.4-eksbuild.18").client_request_token("short"),
    ] {
        assert_eq!(get_error_code(request.send().await), "InvalidParameterException");
    }
}

#[tokio::test]
async fn a_lost_reply_is_retried_with_its_token_and_writes_once() {
    let (sandbox, _) = start(Options::default(), MANAGED).await;
    sandbox
        .add_fault(Fault { times: Some(1), ..Fault::new(FaultKind::LostReply, "eks:UpdateAddon") });
    let eks = Client::new(&sandbox.function(Function::Reconcile).unwrap().sdk_config());
    build_update(&eks, "coredns", "v1.12.4-eksbuild.18").send().await.unwrap();
    assert_eq!(sandbox.calls().iter().map(|call| call.wrote).collect::<Vec<_>>(), [true, false]);
}

#[tokio::test]
async fn adopting_another_version_fails_after_the_call_and_preserve_keeps_the_workload() {
    let (sandbox, arn, eks) = start_as_administrator("{ name: prod, version: '1.33' }").await;
    let create = eks.create_addon().cluster_name("prod").addon_name("coredns");
    create
        .addon_version("v1.12.4-eksbuild.18")
        .resolve_conflicts(ResolveConflicts::Preserve)
        .send()
        .await
        .unwrap();
    advance_seconds(&sandbox, 5).await;
    let failed = describe_addon(&eks, "coredns").await;
    assert_eq!(failed.status().unwrap().as_str(), "CREATE_FAILED");
    let message = failed.health().unwrap().issues()[0].message().unwrap();
    assert!(
        message.split_once("Conflicts:\n").unwrap().1.contains("Deployment.apps coredns - .spec"),
        "{message}"
    );

    eks.delete_addon()
        .cluster_name("prod")
        .addon_name("coredns")
        .preserve(true)
        .send()
        .await
        .unwrap();
    advance_seconds(&sandbox, 150).await;
    assert!(sandbox.addons(&arn).await.unwrap().is_empty());
    let cluster = sandbox.kubernetes(&arn).await.unwrap();
    assert!(cluster.get(&"Deployment/coredns".parse().unwrap()).await.unwrap().is_some());
}

#[tokio::test]
async fn coredns_is_degraded_until_nodes_join() {
    let (sandbox, arn, eks) = start_as_administrator(
        "{ name: prod, version: '1.33', kubernetes: { nodes: 0, bootstrap: false } }",
    )
    .await;
    eks.create_addon().cluster_name("prod").addon_name("coredns").send().await.unwrap();
    advance_seconds(&sandbox, 150).await;
    assert_eq!(get_status(&eks, "coredns").await, "DEGRADED");
    sandbox.change_kubernetes(&arn, &serde_saphyr::from_str("nodes: 2").unwrap()).await.unwrap();
    advance_seconds(&sandbox, 60).await;
    assert_eq!(get_status(&eks, "coredns").await, "ACTIVE");
}

#[tokio::test]
async fn timed_out_update_stays_applied_and_recovers() {
    let (sandbox, _, eks) = start_as_administrator(MANAGED).await;
    let (ends, takes) = (AddonEnding::FailsYetApplied, Some(crate::clock::seconds(60)));
    sandbox
        .add_addon_fault(AddonFault {
            addon: "coredns".into(),
            ends,
            takes,
            ..AddonFault::default()
        })
        .await;
    build_update(&eks, "coredns", "v1.12.4-eksbuild.18").send().await.unwrap();
    advance_seconds(&sandbox, 60).await;
    assert_eq!(get_only_update(&eks, "coredns").await.status.unwrap().as_str(), "Failed");
    assert_eq!(describe_addon(&eks, "coredns").await.addon_version(), Some("v1.12.4-eksbuild.18"));
    assert_eq!(get_status(&eks, "coredns").await, "DEGRADED");
    advance_seconds(&sandbox, 120).await;
    assert_eq!(get_status(&eks, "coredns").await, "ACTIVE");
}

#[tokio::test]
async fn stale_read_is_bounded_by_max_staleness() {
    let (sandbox, _) = start(Options::default(), MANAGED).await;
    sandbox.add_fault(Fault::new(FaultKind::StaleRead, "eks:*"));
    sandbox
        .add_addon_fault(AddonFault {
            addon: "coredns".into(),
            ends: AddonEnding::Never,
            ..AddonFault::default()
        })
        .await;
    let eks = Client::new(&sandbox.function(Function::Reconcile).unwrap().sdk_config());
    build_update(&eks, "coredns", "v1.12.4-eksbuild.18").send().await.unwrap();
    advance_seconds(&sandbox, 10).await;
    assert_eq!(get_status(&eks, "coredns").await, "ACTIVE");
    advance_seconds(&sandbox, 7200).await;
    assert_eq!(get_status(&eks, "coredns").await, "UPDATING");
}

#[tokio::test]
async fn clusters_are_listed_in_pages_and_only_in_their_own_account() {
    let (_sandbox, _, eks) = start_as_administrator(
        "{ name: c, version: '1.33', count: 10, accounts: ['111122223333', '444455556666'] }",
    )
    .await;
    let pages = eks.list_clusters().max_results(2).into_paginator().items().send();
    assert_eq!(pages.try_collect().await.unwrap(), ["c-1", "c-3", "c-5", "c-7", "c-9"]);
}

#[test]
#[ignore = "needs the recordings that ADDONKEEPER_RECORDINGS names"]
fn recorded_catalog_loads_with_its_defaults() {
    let directory = std::path::PathBuf::from(std::env::var("ADDONKEEPER_RECORDINGS").unwrap());
    let catalog = Catalog::recorded(&directory.join("catalogue")).unwrap();
    assert_eq!(catalog.default_version("coredns", "1.34"), Some("v1.12.4-eksbuild.18"));
    assert!(!catalog.is_offered("kube-proxy", "v1.34.6-eksbuild.18", "1.33"));
}
