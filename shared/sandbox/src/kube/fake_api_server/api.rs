//! The fake API server's REST API: get, list, JSON Patch and delete.

use http::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value, json};

use super::FakeApiServer;
use crate::json::text;
use crate::kube::access::{self, User};
use crate::kube::kubelet::{self, Phase};
use crate::kube::object::Kind;
use crate::kube::request::{Reply, Request};
use crate::kube::select::Selector;
use crate::kube::{ObjectRef, network};

/// Objects that match a list request, each built only if it is on the requested page.
type Matching<'a> = Box<dyn Iterator<Item = Box<dyn FnOnce() -> Value + 'a>> + 'a>;

/// The scope and selectors of a list request.
struct Filter<'a> {
    namespace: Option<&'a str>,
    labels: Selector,
    fields: Selector,
}

impl Filter<'_> {
    /// `own_fields` are the selectable fields of the object's kind.
    fn accepts(
        &self,
        namespace: Option<&str>,
        name: &str,
        own_fields: &[(&str, &str)],
        labels: &Value,
    ) -> bool {
        let field = |key: &str| match key {
            "metadata.name" => Some(name),
            "metadata.namespace" => namespace,
            _ => own_fields.iter().find(|(name, _)| *name == key).map(|(_, value)| *value),
        };
        self.namespace.is_none_or(|expected| namespace == Some(expected))
            && self.labels.accepts(|key| labels[key].as_str())
            && self.fields.accepts(field)
    }

    fn accepts_object(&self, object: &Value) -> bool {
        let metadata = &object["metadata"];
        self.accepts(
            metadata["namespace"].as_str(),
            text(&metadata["name"]),
            &[("reason", text(&object["reason"]))],
            &metadata["labels"],
        )
    }
}

impl FakeApiServer {
    pub fn serve(&mut self, user: Option<User>, request: &Request) -> Reply {
        let Some(user) = user else { return Reply::failure(401, "Unauthorized") };
        if !access::allows(&user, request) {
            return build_forbidden_reply(&user, request);
        }
        let served = match (request.verb, request.object()) {
            ("list", _) => self.list(request),
            ("get", Some(object_ref)) => {
                self.get_or_not_found(&object_ref).cloned().map(|mut object| {
                    if object_ref.kind.is_workload() {
                        object["metadata"]["managedFields"] =
                            self.build_managed_fields(&object_ref);
                    }
                    shape_response(request, object)
                })
            }
            ("patch", Some(object_ref)) => self.patch(&object_ref, request),
            ("delete", Some(object_ref)) => self.remove(&object_ref, request),
            (verb, _) => {
                Err(Reply::failure(405, &format!("the fake API server does not serve {verb}")))
            }
        };
        served.map_or_else(|api_error| api_error, |body| Reply::ok(&body))
    }

    fn get_or_not_found(&self, object_ref: &ObjectRef) -> Result<&Value, Reply> {
        self.get(object_ref).ok_or_else(|| {
            Reply::failure(
                404,
                &format!(
                    "{} {:?} not found",
                    object_ref.kind.qualify(object_ref.kind.plural),
                    object_ref.name
                ),
            )
        })
    }

    fn patch(&mut self, object_ref: &ObjectRef, request: &Request) -> Result<Value, Reply> {
        if request.header(CONTENT_TYPE) != "application/json-patch+json" {
            return Err(Reply::failure(415, "the fake API server serves only JSON Patch"));
        }
        let mut object = self.get_or_not_found(object_ref)?.clone();
        let patch: json_patch::Patch = serde_json::from_slice(&request.body)
            .map_err(|cause| Reply::failure(400, &cause.to_string()))?;
        // The real server compares a tested string as it is encoded, and escapes these in its own
        // copy.
        let unescaped = |operation: &json_patch::PatchOperation| {
            let json_patch::PatchOperation::Test(test) = operation else { return false };
            let text = test.value.to_string();
            b"&<>".iter().any(|byte| text.as_bytes().contains(byte) && request.body.contains(byte))
        };
        if patch.iter().any(unescaped) || json_patch::patch(&mut object, &patch).is_err() {
            // It does not say which operation failed.
            let message = "the server rejected our request due to an error in our request";
            return Err(Reply::failure(422, message));
        }
        if ObjectRef::of(&object).ok().as_ref() != Some(object_ref) {
            return Err(Reply::failure(400, "the name of the object does not match the URL"));
        }
        if !request.parameter("dryRun").is_empty() {
            return Ok(object);
        }
        self.put(object_ref, object, &request.parameter("fieldManager"));
        self.get_or_not_found(object_ref).cloned()
    }

    fn remove(&mut self, object_ref: &ObjectRef, request: &Request) -> Result<Value, Reply> {
        let object = self.get_or_not_found(object_ref)?.clone();
        let options: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        for (key, label) in [("uid", "UID"), ("resourceVersion", "ResourceVersion")] {
            let (expected, found) =
                (text(&options["preconditions"][key]), text(&object["metadata"][key]));
            if !expected.is_empty() && expected != found {
                let message = format!(
                    "Precondition failed: {label} in precondition: {expected}, {label} in object meta: {found}"
                );
                return Err(Reply::failure(409, &message));
            }
        }
        if options["dryRun"].is_null() && request.parameter("dryRun").is_empty() {
            self.delete(object_ref);
        }
        Ok(match object_ref.kind.name {
            "Service" | "ServiceAccount" => object,
            _ => json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}),
        })
    }

    fn list(&self, request: &Request) -> Result<Value, Reply> {
        let filter = Filter {
            namespace: request.namespace.as_deref(),
            labels: Selector::parse(&request.parameter("labelSelector")),
            fields: Selector::parse(&request.parameter("fieldSelector")),
        };
        let supported = |key: &str| {
            matches!(key, "metadata.name" | "metadata.namespace")
                || matches!(
                    (request.kind.name, key),
                    ("Pod", "spec.nodeName" | "status.phase") | ("Event", "reason")
                )
        };
        if let Some(key) = filter.fields.keys().find(|key| !supported(key)) {
            return Err(Reply::failure(400, &format!("field label not supported: {key}")));
        }
        let number = |name: &str| match request.parameter(name).as_str() {
            "" => Ok(0),
            digits => digits.parse().map_err(|_| Reply::failure(400, &format!("invalid {name}"))),
        };
        let (start, limit): (usize, usize) = (number("continue")?, number("limit")?);
        let mut rest = self.list_matching(request.kind, &filter).skip(start);
        let page = rest.by_ref().take(if limit == 0 { usize::MAX } else { limit });
        let items: Vec<_> = page.map(|build| shape_response(request, build())).collect();
        let mut metadata = json!({"resourceVersion": self.serial.to_string()});
        if rest.next().is_some() {
            metadata["continue"] = (start + limit).to_string().into();
        }
        let (kind, version) = match requests_metadata_only(request) {
            true => ("PartialObjectMetadata", "meta.k8s.io/v1"),
            false => (request.kind.name, request.kind.api_version),
        };
        let mut list =
            json!({"kind": format!("{kind}List"), "apiVersion": version, "metadata": metadata});
        list["items"] = items.into();
        Ok(list)
    }

    fn list_matching<'a>(&'a self, kind: &'a Kind, filter: &'a Filter) -> Matching<'a> {
        fn defer<'a>(build: impl FnOnce() -> Value + 'a) -> Box<dyn FnOnce() -> Value + 'a> {
            Box::new(build)
        }
        let of_kind = |name: &'a str| {
            self.objects.iter().filter(move |(object_ref, _)| object_ref.kind.name == name)
        };
        let stored = of_kind(kind.name)
            .filter(|(_, stored)| filter.accepts_object(&stored.object))
            .map(|(_, stored)| defer(|| stored.object.clone()));
        let nodes = self.node_environment.nodes.iter();
        match kind.name {
            "Node" => Box::new(
                nodes
                    .filter(|node| filter.accepts(None, &node.name, &[], &json!(node.group.labels)))
                    .map(|node| defer(|| node.object())),
            ),
            "Pod" => {
                let application = nodes
                    .filter(|node| {
                        let fields =
                            [("spec.nodeName", node.name.as_str()), ("status.phase", "Running")];
                        filter.accepts(Some("default"), "", &fields, &Value::Null)
                    })
                    .flat_map(|node| (0..node.group.pods).map(move |number| (node, number)))
                    .map(move |(node, number)| {
                        defer(move || {
                            let (mut pod, images) =
                                (node.build_application_pod(number), &self.node_environment.images);
                            pod["status"] =
                                kubelet::build_status(&pod["spec"], Phase::Ready, number, images);
                            pod
                        })
                    });
                let owned = self.pods().filter(|(owner, pod)| {
                    let node = self.node_name(pod).unwrap_or_default();
                    let (spec, images) =
                        (&pod.template.source["spec"], &self.node_environment.images);
                    let phase = kubelet::get_status_phase(spec, pod.state.phase, images);
                    filter.accepts(
                        owner.namespace.as_deref(),
                        &pod.name(owner),
                        &[("spec.nodeName", node), ("status.phase", phase)],
                        &pod.template.labels,
                    )
                });
                Box::new(application.chain(
                    owned.map(|(object_ref, pod)| defer(|| self.build_pod_object(object_ref, pod))),
                ))
            }
            "ReplicaSet" => Box::new(
                of_kind("Deployment")
                    .map(|(object_ref, stored)| Self::build_replica_set(object_ref, &stored.object))
                    .filter(|set| filter.accepts_object(set))
                    .map(|set| defer(|| set)),
            ),
            "Event" => Box::new(
                (self.pods().filter(|(_, pod)| pod.state.phase == Phase::NoNetwork))
                    .map(|(object_ref, pod)| {
                        network::build_failure_event(&self.build_pod_object(object_ref, pod))
                    })
                    .filter(|event| filter.accepts_object(event))
                    .map(|event| defer(|| event)),
            ),
            "EndpointSlice" => {
                let derived = of_kind("Service")
                    .filter(|(_, service)| service.object["spec"]["selector"].is_object())
                    .map(|(object_ref, service)| {
                        self.build_endpoint_slice(object_ref, &service.object)
                    })
                    .filter(|slice| filter.accepts_object(slice));
                Box::new(stored.chain(derived.map(|slice| defer(|| slice))))
            }
            _ => Box::new(stored),
        }
    }
}

fn requests_metadata_only(request: &Request) -> bool {
    request.header(ACCEPT).contains("as=PartialObjectMetadata")
}

/// An object in the representation that the request accepts. The items of a plain list do not carry
/// their kind.
fn shape_response(request: &Request, mut object: Value) -> Value {
    if requests_metadata_only(request) {
        let metadata = object["metadata"].take();
        return json!({"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": metadata});
    }
    if let Some(map) = object.as_object_mut().filter(|_| request.verb == "list") {
        map.remove("kind");
        map.remove("apiVersion");
    }
    object
}

fn build_forbidden_reply(user: &User, request: &Request) -> Reply {
    let Request { verb, kind, name, namespace, .. } = request;
    let name = name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
    let scope = namespace
        .as_ref()
        .map_or("at the cluster scope".to_owned(), |name| format!("in the namespace {name:?}"));
    let (resource, plural, group, user) =
        (kind.qualify(kind.plural), kind.plural, kind.group(), &user.name);
    let message = format!(
        "{resource}{name} is forbidden: User {user:?} cannot {verb} resource {plural:?} in API group {group:?} {scope}"
    );
    Reply::failure(403, &message)
}
