//! The planner and the engine on real data: EKS's catalog and schemas, and recorded responses.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use addonkeeper_core::{
    addon::Addon,
    intent::WriteResponse,
    message::RequestKind,
    outcome::{AddonResult, Outcome},
    policy::parse_items,
    reason::Reason,
    version::{AddonVersion, KubernetesVersion},
};
use addonkeeper_engine::{
    Engine, ReconcileResult, build_run_request, handlers, preview_cluster, reconcile_cluster,
    store::{Overrides, open_local_store},
};
use addonkeeper_sandbox::Catalog;
use addonkeeper_scenario::{Options, Scenario, World};
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
};
use serde_json::{Value, json};

pub fn get_recordings_directory() -> PathBuf {
    std::env::var_os("ADDONKEEPER_RECORDINGS")
        .expect("ADDONKEEPER_RECORDINGS names the directory of recordings")
        .into()
}

fn read_recording(file: &str) -> Value {
    serde_json::from_slice(
        &std::fs::read(get_recordings_directory().join(format!("{file}.json"))).unwrap(),
    )
    .unwrap()
}

/// Each (Kubernetes version, add-on version, is default), parsed independently of the engine.
fn list_available_versions(addon: &Addon) -> Vec<(KubernetesVersion, AddonVersion, bool)> {
    let listing = read_recording(&format!("catalogue/versions.{addon}"));
    let mut available_versions = Vec::new();
    for entry in listing["addons"][0]["addonVersions"].as_array().unwrap() {
        for compatibility in entry["compatibilities"].as_array().unwrap() {
            let (kubernetes, version) = (
                compatibility["clusterVersion"].as_str().unwrap(),
                entry["addonVersion"].as_str().unwrap(),
            );
            available_versions.push((
                kubernetes.parse().unwrap(),
                version.parse().unwrap(),
                compatibility["defaultVersion"] == true,
            ));
        }
    }
    available_versions
}

async fn create_engine(config: &SdkConfig, policy: &str) -> Engine {
    let store = open_local_store(addonkeeper_embedded::client(None).unwrap()).await.unwrap();
    Engine::standalone(config, store).with_overrides(Overrides {
        items: Some(parse_items(policy, None).unwrap()),
        ..Overrides::default()
    })
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn recorded_catalog_gives_a_valid_plan_for_every_consecutive_pair_of_versions() {
    let available_versions = Addon::DEFAULTS.map(|addon| list_available_versions(&addon));
    let has_default = |kubernetes: &KubernetesVersion| {
        available_versions.iter().all(|available_versions| {
            available_versions.iter().any(|entry| entry.0 == *kubernetes && entry.2)
        })
    };
    let known: Vec<_> = available_versions[0]
        .iter()
        .map(|entry| entry.0)
        .filter(has_default)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let clusters: Vec<_> = known.iter().map(|version| json!({"name": format!("at-{}", version.minor), "version": version, "defaults": "managed"})).collect();
    let scenario = Scenario::parse(&json!({"clusters": clusters}).to_string()).unwrap();
    let catalog = Some(Catalog::recorded(&get_recordings_directory().join("catalogue")).unwrap());
    let world = World::new(&scenario, Options { catalog, ..Options::default() }).await.unwrap();
    let config = world.sandbox.administrator(world.sandbox.hub()).sdk_config();
    assert!(known.len() >= 9, "{known:?}");

    let limits = "{resources: {limits: {memory: 512Mi}}}";
    for (choice, configuration) in
        [("default", "{}"), ("latest", "{}"), ("latest", limits), ("latest", "{noSuchKey: 1}")]
    {
        let fields = format!("{{version: {choice}, configuration: {configuration}}}");
        let engine = create_engine(
            &config,
            &format!("addons: {{kube-proxy: {fields}, vpc-cni: {fields}, coredns: {fields}}}"),
        )
        .await;
        for pair in known.windows(2) {
            let cluster: addonkeeper_core::arn::ClusterArn =
                world.arn(&format!("at-{}", pair[0].minor)).unwrap().parse().unwrap();
            let outcome = preview_cluster(&engine, &cluster, Some(pair[1])).await.unwrap();
            for (addon, available_versions) in outcome.addons.iter().zip(&available_versions) {
                let list_versions = |at: KubernetesVersion, only_default: bool| {
                    available_versions
                        .iter()
                        .filter(move |entry| entry.0 == at && (entry.2 || !only_default))
                        .map(|entry| entry.1)
                };
                let (from, target) = (
                    list_versions(pair[0], true).max().unwrap(),
                    list_versions(pair[1], choice == "default").max().unwrap(),
                );
                let case =
                    format!("{} to {}, {choice}, {configuration}: {addon:?}", pair[0], pair[1]);
                if configuration.contains("noSuchKey") {
                    assert!(
                        addon.reason == Reason::InvalidConfiguration
                            && addon.message.contains("noSuchKey"),
                        "{case}"
                    );
                    continue;
                }
                assert_eq!(
                    (addon.from.clone(), addon.to.clone()),
                    (Some(from.to_string()), Some(target.max(from).to_string())),
                    "{case}"
                );
                let expects_update = target > from || configuration == limits;
                assert_eq!(
                    addon.result,
                    if expects_update { AddonResult::Updated } else { AddonResult::Unchanged },
                    "{case}"
                );
                let minor_steps = if addon.name == Addon::VpcCni {
                    target.minor.saturating_sub(from.minor)
                } else {
                    1
                };
                assert_eq!(
                    addon.steps.len(),
                    if expects_update { minor_steps.max(1) as usize } else { 0 },
                    "{case}"
                );
            }
        }
    }
    println!("{} pairs, from {} to {}", known.len() - 1, known[0], known[known.len() - 1]);
}

/// Responds to EKS calls from the recordings, and records the bodies of writes.
#[derive(Debug, Clone)]
struct Replay {
    cluster: Value,
    addons: Vec<Value>,
    writes: Arc<Mutex<Vec<Value>>>,
}

impl HttpConnector for Replay {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (path, query) = request.uri().split_once('?').unwrap_or((request.uri(), ""));
        let parameter = |name: &str| {
            query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap()
        };
        let reply = match (request.method(), &path.split('/').skip(3).collect::<Vec<_>>()[..]) {
            ("GET", ["clusters", _]) => Some(self.cluster.clone()),
            ("GET", ["clusters", _, "updates"]) => Some(json!({"updateIds": ["recorded"]})),
            ("GET", ["clusters", _, "updates", _]) => {
                let mut update = read_recording("replies/describe-update.version-successful");
                update["update"]["params"][0]["value"] = self.cluster["cluster"]["version"].clone();
                Some(update)
            }
            ("GET", ["clusters", _, "addons", name]) => {
                self.addons.iter().find(|reply| reply["addon"]["addonName"] == *name).cloned()
            }
            ("GET", ["clusters", _, "node-groups"]) => Some(json!({"nodegroups": []})),
            ("GET", ["addons", "supported-versions"]) => {
                let addon: Addon = parameter("addonName").parse().unwrap();
                Some(if addon.is_default() {
                    read_recording(&format!("catalogue/versions.{addon}"))
                } else {
                    json!({"addons": []})
                })
            }
            ("GET", ["addons", "configuration-schemas"]) => {
                let schema =
                    &read_recording(&format!("catalogue/schemas.{}", parameter("addonName")))
                        [parameter("addonVersion")];
                Some(json!({"configurationSchema": schema.to_string()}))
            }
            ("POST", ["clusters", _, "addons", _, "update"]) => {
                self.writes
                    .lock()
                    .unwrap()
                    .push(serde_json::from_slice(request.body().bytes().unwrap()).unwrap());
                Some(read_recording("replies/update-addon.reply"))
            }
            ("DELETE", ["clusters", _, "addons", _]) => {
                Some(read_recording("replies/delete-addon.reply"))
            }
            other => panic!("no recording matches {other:?}"),
        };
        let status = if reply.is_some() { 200 } else { 404 };
        let body =
            reply.unwrap_or(json!({"__type": "ResourceNotFoundException", "message": "No addon"}));
        HttpConnectorFuture::ready(Ok(HttpResponse::new(
            status.try_into().unwrap(),
            body.to_string().into(),
        )))
    }
}

impl Replay {
    fn new(cluster: &str, addons: &[&str]) -> Self {
        let mut cluster = read_recording(&format!("replies/describe-cluster.{cluster}"));
        // The recorded certificate is a placeholder, so no connection is attempted. If that
        // changes, the connection must not go to the recorded host.
        cluster["cluster"]["endpoint"] = json!("https://127.0.0.1:1");
        let addons = addons
            .iter()
            .map(|name| read_recording(&format!("replies/describe-addon.{name}")))
            .collect();
        Self { cluster, addons, writes: Arc::default() }
    }

    async fn create_engine(&self, policy: &str) -> Engine {
        let connector = SharedHttpConnector::new(self.clone());
        let config = (SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1")))
        .endpoint_url("http://127.0.0.1:1")
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
            "dummy", "dummy", None, None, "test",
        )))
        .sleep_impl(aws_smithy_async::rt::sleep::TokioSleep::new())
        .http_client(http_client_fn(move |_, _| connector.clone()));
        create_engine(&config.build(), policy).await
    }

    fn arn(&self) -> addonkeeper_core::arn::ClusterArn {
        self.cluster["cluster"]["arn"].as_str().unwrap().parse().unwrap()
    }

    async fn preview(&self, policy: &str) -> Outcome {
        preview_cluster(&self.create_engine(policy).await, &self.arn(), None).await.unwrap()
    }
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn recorded_add_on_keeps_its_role_and_yaml_values_during_an_upgrade() {
    let replay = Replay::new("standard", &["vpc-cni-irsa"]);
    let policy = "addons: {kube-proxy: skip, coredns: skip, vpc-cni: {version: latest}}";
    let cni = &replay.preview(policy).await.addons[1];
    assert_eq!(
        (cni.result, cni.from.as_deref(), cni.verified),
        (AddonResult::Updated, Some("v1.16.4-eksbuild.2"), false)
    );
    assert!(
        cni.steps.len() > 1
            && cni
                .steps
                .iter()
                .all(|step| step.contains("role/eksctl-my-eks-cluster-addon-vpc-cni")),
        "{cni:?}"
    );

    let engine = replay.create_engine(policy).await;
    let (run, reconcile_request) =
        build_run_request(&engine, &replay.arn(), RequestKind::Sync, "a test").unwrap();
    let ReconcileResult::Done { state, .. } =
        reconcile_cluster(&engine, &engine.build_cli_actor(&run), &reconcile_request)
            .await
            .unwrap()
    else {
        panic!("the reconcile did not run")
    };
    let (sent, live) = (replay.writes.lock().unwrap()[0].clone(), &replay.addons[0]["addon"]);
    assert_eq!(
        (&sent["serviceAccountRoleArn"], &sent["configurationValues"]),
        (&live["serviceAccountRoleArn"], &live["configurationValues"])
    );
    assert_eq!(
        (sent["resolveConflicts"].as_str(), sent.get("podIdentityAssociations")),
        (Some("PRESERVE"), None)
    );
    assert_eq!(
        state.list_intents().next().unwrap().1.response,
        WriteResponse::Accepted { update: Some("cd9f2173-a8d8-3004-a90f-032f14326520".into()) }
    );
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn recorded_auto_mode_cluster_and_other_add_ons_are_read() {
    let replay = Replay::new("auto-mode", &["pod-identity", "yaml-values"]);
    let outcome = replay
        .preview("addons: {amazon-cloudwatch-observability: skip, metrics-server: skip}")
        .await;
    let actual: Vec<_> =
        outcome.addons.iter().map(|addon| (addon.reason, addon.from.as_deref())).collect();
    let no_access = (Reason::NoKubernetesAccess, None);
    assert_eq!(
        actual,
        [
            no_access,
            no_access,
            no_access,
            (Reason::SkippedByPolicy, Some("v4.10.3-eksbuild.1")),
            (Reason::SkippedByPolicy, Some("v0.8.1-eksbuild.4"))
        ]
    );
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn recorded_denied_calls_are_rejected_with_their_cause() {
    let world = World::new(&Scenario::default(), Options::default()).await.unwrap();
    for name in ["AssociateAccessPolicy", "CreateAccessEntry"] {
        let detail = read_recording(&format!("cloudtrail/cloudtrail.{name}.access-denied"));
        let event = json!({"source": "aws.eks", "detail-type": "AWS API Call via CloudTrail", "account": "111122223333", "region": "us-east-1", "detail": detail});
        let reply = handlers::intake(&world.build_cli_engine().unwrap(), event).await.unwrap();
        assert_eq!(reply["refused"], format!("EKS refused {name} with AccessDenied"));
    }
    assert_eq!(world.sandbox.count_sent_messages(), 0);
}
