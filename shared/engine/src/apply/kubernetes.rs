//! Writes to self-managed add-ons.

use addonkeeper_core::{
    addon::Addon,
    intent::{RejectionKind, WriteResponse},
    step::{ImageChange, Kind, Object, TemplateChange},
};
use k8s_openapi::api::{
    apps::v1::{DaemonSet, Deployment},
    core::v1::{ConfigMap, Service, ServiceAccount},
    policy::v1::PodDisruptionBudget,
    rbac::v1::{ClusterRole, ClusterRoleBinding},
};
use kube::{
    Resource,
    api::{DeleteParams, Preconditions},
    core::Request,
};
use serde_json::{Value, json};

use crate::{
    kubernetes::client::{Failure, NAMESPACE},
    observe::client::ClusterClient,
};

fn get_collection_url(kind: Kind) -> String {
    let system = Some(NAMESPACE);
    match kind {
        Kind::DaemonSet => DaemonSet::url_path(&(), system),
        Kind::Deployment => Deployment::url_path(&(), system),
        Kind::PodDisruptionBudget => PodDisruptionBudget::url_path(&(), system),
        Kind::Service => Service::url_path(&(), system),
        Kind::ConfigMap => ConfigMap::url_path(&(), system),
        Kind::ServiceAccount => ServiceAccount::url_path(&(), system),
        Kind::ClusterRoleBinding => ClusterRoleBinding::url_path(&(), None),
        Kind::ClusterRole => ClusterRole::url_path(&(), None),
    }
}

fn classify_failure(failure: Failure) -> WriteResponse {
    match failure {
        // An admission webhook refuses with 403 too, and no grant would help with that.
        Failure::Refused(401 | 403, message) if !message.contains("denied") => {
            WriteResponse::Refused(RejectionKind::Rbac, message)
        }
        Failure::Refused(404 | 409, _) => WriteResponse::Stale,
        // A failed `test` is a 422 that names no field, unlike a refusal of the new value.
        Failure::Refused(422, message)
            if !message.contains(" is invalid") && !message.contains("denied") =>
        {
            WriteResponse::Stale
        }
        Failure::Refused(429, _) => WriteResponse::Throttled,
        Failure::Refused(400..=499, message) => {
            WriteResponse::Refused(RejectionKind::Invalid, message)
        }
        Failure::Refused(..) | Failure::Unreachable(_) => WriteResponse::Unknown,
    }
}

/// The API server's `test` compares strings as they are encoded, and Go escapes these characters.
fn encode_like_go(value: &Value) -> String {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['&', '<', '>', '\u{2028}', '\u{2029}'].into_iter().fold(value.to_string(), escape)
}

async fn send_write(
    client: &ClusterClient<'_>,
    request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
) -> Result<(), Failure> {
    let api_client =
        client.kubernetes.client(&client.session).await.map_err(Failure::Unreachable)?;
    client
        .kubernetes
        .call(async { api_client.request_text(request.map_err(kube::Error::BuildRequest)?).await })
        .await
        .map(drop)
}

/// Changes nothing unless each image, or the whole template, is still the one that was observed.
/// The test of `generation` stops a delayed request from undoing a rollback to those images.
pub(super) async fn patch_workload(
    client: &ClusterClient<'_>,
    addon: &Addon,
    generation: Option<i64>,
    images: &[ImageChange],
    template: Option<&TemplateChange>,
) -> WriteResponse {
    let image = |image: &ImageChange| {
        let list = if image.init { "initContainers" } else { "containers" };
        let path = format!("/spec/template/spec/{list}/{}/image", image.index);
        (path, json!(image.from), json!(image.to))
    };
    let changes = match template {
        Some(whole) => vec![("/spec/template".into(), json!(whole.from), json!(whole.to))],
        None => images.iter().map(image).collect(),
    };
    let operations = changes.into_iter().flat_map(|(path, from, to)| {
        [
            json!({"op": "test", "path": path, "value": from}),
            json!({"op": "replace", "path": path, "value": to}),
        ]
    });
    let operations = generation
        .map(|value| json!({"op": "test", "path": "/metadata/generation", "value": value}))
        .into_iter()
        .chain(operations);
    let Some(Object { kind, name }) = Object::workload(addon) else {
        return WriteResponse::Stale;
    };
    let request = http::Request::patch(format!(
        "{}/{name}?fieldManager=addonkeeper",
        get_collection_url(kind)
    ))
    .header("content-type", "application/json-patch+json")
    .body(encode_like_go(&operations.collect()).into_bytes());
    let sent = send_write(client, request.map_err(kube::core::request::Error::BuildRequest)).await;
    sent.map_or_else(classify_failure, |()| WriteResponse::Accepted { update: None })
}

/// Stops if the workload cannot be deleted. Other objects whose deletion is rejected are returned
/// in `left`.
pub(super) async fn delete_objects(
    client: &ClusterClient<'_>,
    uid: Option<&str>,
    objects: &[Object],
) -> WriteResponse {
    let mut left = Vec::new();
    for object in objects {
        let is_workload = matches!(object.kind, Kind::DaemonSet | Kind::Deployment);
        let mut params = DeleteParams::background();
        match (is_workload, uid) {
            (true, None) => continue,
            (true, Some(uid)) => {
                params = params
                    .preconditions(Preconditions { uid: Some(uid.into()), resource_version: None })
            }
            (false, _) => {}
        }
        match send_write(
            client,
            Request::new(get_collection_url(object.kind)).delete(&object.name, &params),
        )
        .await
        {
            Ok(()) | Err(Failure::Refused(404, _)) => {}
            // RBAC refuses with 403, a webhook by default with 400, an admission policy with 422.
            Err(Failure::Refused(400 | 403 | 422, _)) if !is_workload => left.push(object.clone()),
            Err(failure) if is_workload => return classify_failure(failure),
            Err(_) => return WriteResponse::Unknown,
        }
    }
    WriteResponse::Deleted { left }
}
