//! The objects that controllers and kubelets create, built from the fake API server's pods on
//! request.

use serde_json::{Value, json};

use super::pods::{Pod, Template};
use super::{FakeApiServer, format_timestamp};
use crate::kube::kubelet::{self, Phase};
use crate::kube::select::service_selects;
use crate::kube::workload::REVISION;
use crate::kube::{ObjectRef, fields};

impl FakeApiServer {
    /// Every workload's pods, each with its owner.
    pub(super) fn pods(&self) -> impl Iterator<Item = (&ObjectRef, &Pod)> {
        self.objects
            .iter()
            .flat_map(|(object_ref, stored)| stored.pods.iter().map(move |pod| (object_ref, pod)))
    }

    pub(super) fn node_name(&self, pod: &Pod) -> Option<&str> {
        pod.state.node.map(|node| self.node_environment.nodes[node].name.as_str())
    }

    pub(super) fn build_pod_object(&self, owner: &ObjectRef, pod: &Pod) -> Value {
        let mut object = pod.template.source.clone();
        self.node_environment.images.rewrite(&mut object["spec"]);
        let mut uid =
            self.get(owner).map_or(Value::Null, |workload| workload["metadata"]["uid"].clone());
        let (kind, name) = match owner.kind.name {
            "Deployment" => {
                uid = pod.template.hash.as_str().into();
                ("ReplicaSet", format!("{}-{}", owner.name, pod.template.hash))
            }
            kind => (kind, owner.name.clone()),
        };
        let own = json!({
            "metadata": {
                "name": pod.name(owner), "namespace": owner.namespace, "labels": pod.template.labels,
                "uid": format!("pod-{}", pod.serial), "creationTimestamp": format_timestamp(pod.created),
                "ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": true}],
            },
            "spec": {"nodeName": self.node_name(pod)},
        });
        fields::patch(&mut object, &own);
        object["status"] = kubelet::build_status(
            &object["spec"],
            pod.state.phase,
            pod.serial,
            &self.node_environment.images,
        );
        object
    }

    /// The ReplicaSet of a Deployment's present template. Those of earlier templates are not kept.
    pub(super) fn build_replica_set(object_ref: &ObjectRef, deployment: &Value) -> Value {
        let (template, metadata) = (Template::of(deployment), &deployment["metadata"]);
        json!({"metadata": {
            "name": format!("{}-{}", object_ref.name, template.hash), "namespace": object_ref.namespace, "uid": template.hash,
            "labels": template.labels, "annotations": {REVISION: metadata["annotations"][REVISION]},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": object_ref.name, "uid": metadata["uid"], "controller": true}],
        }})
    }

    /// The EndpointSlice that Kubernetes keeps for a Service with a selector.
    pub(super) fn build_endpoint_slice(&self, object_ref: &ObjectRef, service: &Value) -> Value {
        let selected_pods = self.pods().filter(|(owner, pod)| {
            owner.namespace == object_ref.namespace
                && pod.state.phase.has_address()
                && service_selects(service, &pod.template.labels)
        });
        let endpoint = |(owner, pod): (&ObjectRef, &Pod)| {
            let ready = pod.state.phase == Phase::Ready;
            json!({
                "addresses": [kubelet::format_address(pod.serial)], "nodeName": self.node_name(pod),
                "conditions": {"ready": ready, "serving": ready, "terminating": false},
                "targetRef": {"kind": "Pod", "namespace": object_ref.namespace, "name": pod.name(owner)},
            })
        };
        let endpoints: Vec<_> = selected_pods.map(endpoint).collect();
        json!({
            "metadata": {
                "name": format!("{}-x7k2p", object_ref.name), "namespace": object_ref.namespace,
                "labels": {"kubernetes.io/service-name": object_ref.name},
            },
            "addressType": "IPv4",
            // The real server sends null for an empty slice.
            "endpoints": (!endpoints.is_empty()).then_some(endpoints),
        })
    }
}

impl Pod {
    pub fn name(&self, owner: &ObjectRef) -> String {
        match owner.kind.name {
            "Deployment" => format!("{}-{}-{:05}", owner.name, self.template.hash, self.serial),
            _ => format!("{}-{:05}", owner.name, self.serial),
        }
    }
}
