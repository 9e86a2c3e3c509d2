//! The DaemonSet or Deployment of a default add-on.

use addonkeeper_core::{
    addon::Addon,
    inventory::{Container, Health, KubernetesResult, Workload},
    step::{Kind, Object, Template},
};
use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, Deployment},
        core::v1::{self as core, PodTemplateSpec},
    },
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, ObjectMeta},
        util::intstr::IntOrString,
    },
};
use kube::{Client, Resource, api::GetParams, core::Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    client::{Kubernetes, NAMESPACE},
    pods::{REVISION, sample_pods},
};
use crate::aws::client::Session;

/// A workload, and a Deployment's revision.
type WorkloadWithRevision = (Workload, Option<String>);

pub(super) const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

fn to_count(number: Option<i32>) -> u32 {
    number.and_then(|number| number.try_into().ok()).unwrap_or(0)
}

pub(crate) async fn read_workload(
    kubernetes: &Kubernetes,
    session: &Session,
    addon: &Addon,
) -> KubernetesResult<Option<Workload>> {
    let client = kubernetes.client(session).await?;
    let found = match Object::workload(addon) {
        Some(Object { kind: Kind::Deployment, name }) => {
            kubernetes.read(fetch_workload(&client, &name, convert_deployment)).await?
        }
        Some(Object { name, .. }) => {
            kubernetes.read(fetch_workload(&client, &name, convert_daemon_set)).await?
        }
        None => None,
    };
    let Some((mut workload, revision)) = found else { return Ok(None) };
    let health = workload.health;
    if health.ready < health.desired.max(health.running) {
        sample_pods(kubernetes, client, &mut workload, revision.as_deref()).await?;
    }
    Ok(Some(workload))
}

/// The template is kept as it was sent. A revert writes it back, and the typed form lacks the
/// fields of Kubernetes versions that are newer than this program.
async fn fetch_workload<K>(
    client: &Client,
    name: &str,
    convert: fn(K) -> WorkloadWithRevision,
) -> kube::Result<Option<WorkloadWithRevision>>
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    let request = Request::new(K::url_path(&(), Some(NAMESPACE))).get(name, &GetParams::default());
    let mut object: Value = match client.request(request.map_err(kube::Error::BuildRequest)?).await
    {
        Err(kube::Error::Api(status)) if status.is_not_found() => return Ok(None),
        other => other?,
    };
    let (mut workload, revision) =
        convert(K::deserialize(&object).map_err(kube::Error::SerdeError)?);
    workload.template =
        Template(object.pointer_mut("/spec/template").map(Value::take).unwrap_or_default().into());
    Ok(Some((workload, revision)))
}

fn convert_deployment(object: Deployment) -> WorkloadWithRevision {
    let (spec, status) = (object.spec.unwrap_or_default(), object.status.unwrap_or_default());
    let desired = to_count(spec.replicas.or(Some(1)));
    let health = Health {
        current: status.observed_generation >= object.metadata.generation,
        desired,
        running: to_count(status.replicas),
        updated: to_count(status.updated_replicas),
        ready: to_count(status.available_replicas),
        ..Health::default()
    };
    let workload = Workload {
        replicas: Some(desired),
        has_rolling_update: spec.paused != Some(true),
        selector: format_selector(spec.selector),
        health,
        ..build_workload(&object.metadata, spec.template)
    };
    (workload, get_annotation(&object.metadata, REVISION))
}

fn convert_daemon_set(object: DaemonSet) -> WorkloadWithRevision {
    let (spec, status) = (object.spec.unwrap_or_default(), object.status.unwrap_or_default());
    let health = Health {
        current: status.observed_generation >= object.metadata.generation,
        desired: to_count(Some(status.desired_number_scheduled)),
        running: to_count(Some(status.current_number_scheduled + status.number_misscheduled)),
        updated: to_count(status.updated_number_scheduled),
        ready: to_count(status.number_available),
        ..Health::default()
    };
    let strategy = spec.update_strategy.unwrap_or_default();
    let limits = strategy.rolling_update.unwrap_or_default();
    // Exactly one of the two is not zero.
    let limits = [limits.max_unavailable, limits.max_surge].into_iter().flatten();
    let workload = Workload {
        has_rolling_update: strategy.type_.as_deref() != Some("OnDelete"),
        max_unavailable: limits.map(|limit| scale_limit(limit, health.desired)).fold(1, u32::max),
        selector: format_selector(spec.selector),
        template_generation: get_annotation(&object.metadata, TEMPLATE_GENERATION),
        health,
        ..build_workload(&object.metadata, spec.template)
    };
    (workload, None)
}

/// A number of pods, or a percentage of `total` that is rounded up.
fn scale_limit(limit: IntOrString, total: u32) -> u32 {
    match limit {
        IntOrString::Int(number) => to_count(Some(number)),
        IntOrString::String(percentage) => percentage
            .trim_end_matches('%')
            .parse()
            .map_or(0, |percent: u32| (percent * total).div_ceil(100)),
    }
}

fn get_annotation(metadata: &ObjectMeta, key: &str) -> Option<String> {
    metadata.annotations.as_ref()?.get(key).cloned()
}

pub(super) fn format_selector(selector: LabelSelector) -> String {
    kube::core::Selector::try_from(selector).unwrap_or_default().to_string()
}

fn build_workload(metadata: &ObjectMeta, template: PodTemplateSpec) -> Workload {
    let (pod_metadata, spec) =
        (template.metadata.unwrap_or_default(), template.spec.unwrap_or_default());
    let main = spec
        .containers
        .into_iter()
        .enumerate()
        .map(|(index, found)| convert_container(found, false, index));
    let init = spec
        .init_containers
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, found)| convert_container(found, true, index));
    Workload {
        uid: metadata.uid.clone().unwrap_or_default(),
        generation: metadata.generation,
        deleting: metadata.deletion_timestamp.is_some(),
        owner: find_owner(metadata),
        containers: main.chain(init).collect(),
        pod_labels: pod_metadata.labels.unwrap_or_default(),
        pod_annotations: pod_metadata.annotations.unwrap_or_default(),
        ..Workload::default()
    }
}

fn convert_container(found: core::Container, init: bool, index: usize) -> Container {
    let variable = |var: core::EnvVar| {
        (var.name, var.value_from.is_none().then(|| var.value.unwrap_or_default()))
    };
    Container {
        name: found.name,
        init,
        index,
        image: found.image.unwrap_or_default(),
        env: found.env.into_iter().flatten().map(variable).collect(),
        env_from: found.env_from.is_some_and(|sources| !sources.is_empty()),
        args: found.args.unwrap_or_default(),
        resources: json!(found.resources),
        probe_commands: [found.liveness_probe, found.readiness_probe]
            .into_iter()
            .filter_map(|probe| probe?.exec?.command)
            .collect(),
    }
}

/// The default `aws-node` has Helm's `managed-by` label and no release, so that label means
/// nothing.
fn find_owner(metadata: &ObjectMeta) -> Option<String> {
    let label = |key: &str| metadata.labels.as_ref()?.get(key);
    let annotation = |key: &str| metadata.annotations.as_ref()?.get(key);
    let tracked = annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
    // Before 3.0, Argo CD tracked by this label alone.
    let instance =
        label("app.kubernetes.io/instance").filter(|instance| *instance != "aws-vpc-cni");
    [
        ("Flux HelmRelease", label("helm.toolkit.fluxcd.io/name").map(String::as_str)),
        ("Flux Kustomization", label("kustomize.toolkit.fluxcd.io/name").map(String::as_str)),
        (
            "Argo CD application",
            tracked.or(label("argocd.argoproj.io/instance").map(String::as_str)),
        ),
        ("Helm release", annotation("meta.helm.sh/release-name").map(String::as_str)),
        ("Argo CD application", instance.map(String::as_str)),
    ]
    .into_iter()
    .find_map(|(tool, name)| Some(format!("{tool} {}", name?)))
}
