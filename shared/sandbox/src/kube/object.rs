//! The kinds of object that the sandbox knows, and how one object is named.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use super::Error;
use crate::json::text;

pub const SYSTEM: &str = "kube-system";
pub const RBAC: &str = "rbac.authorization.k8s.io";

/// A kind and its path in the REST API.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    pub api_version: &'static str,
    pub namespaced: bool,
}

const fn kind(
    name: &'static str,
    plural: &'static str,
    api_version: &'static str,
    namespaced: bool,
) -> Kind {
    Kind { name, plural, api_version, namespaced }
}

/// The kinds that a scenario may create.
pub static STORED: [Kind; 11] = [
    kind("DaemonSet", "daemonsets", "apps/v1", true),
    kind("Deployment", "deployments", "apps/v1", true),
    kind("ConfigMap", "configmaps", "v1", true),
    kind("Service", "services", "v1", true),
    kind("ServiceAccount", "serviceaccounts", "v1", true),
    kind("EndpointSlice", "endpointslices", "discovery.k8s.io/v1", true),
    kind("PodDisruptionBudget", "poddisruptionbudgets", "policy/v1", true),
    kind("ClusterRole", "clusterroles", "rbac.authorization.k8s.io/v1", false),
    kind("ClusterRoleBinding", "clusterrolebindings", "rbac.authorization.k8s.io/v1", false),
    kind("ENIConfig", "eniconfigs", "crd.k8s.amazonaws.com/v1alpha1", false),
    kind("CustomResourceDefinition", "customresourcedefinitions", "apiextensions.k8s.io/v1", false),
];

/// The kinds that only the sandbox makes.
static OTHERS: [Kind; 7] = [
    kind("Event", "events", "v1", true),
    kind("ReplicaSet", "replicasets", "apps/v1", true),
    kind("Pod", "pods", "v1", true),
    kind("Node", "nodes", "v1", false),
    kind("Namespace", "namespaces", "v1", false),
    kind("Role", "roles", "rbac.authorization.k8s.io/v1", true),
    kind("RoleBinding", "rolebindings", "rbac.authorization.k8s.io/v1", true),
];

impl Kind {
    pub fn find(predicate: impl Fn(&Kind) -> bool) -> Option<&'static Kind> {
        STORED.iter().chain(&OTHERS).find(|kind| predicate(kind))
    }

    pub fn group(&self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// `word.group`, or the word alone in the core group.
    pub fn qualify(&self, word: &str) -> String {
        format!("{word}.{}", self.group()).trim_end_matches('.').to_owned()
    }

    /// The path of the collection in one namespace, or in all.
    pub fn path(&self, namespace: Option<&str>) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let scope = namespace.map(|namespace| format!("namespaces/{namespace}/"));
        format!("/{root}/{}/{}{}", self.api_version, scope.unwrap_or_default(), self.plural)
    }

    pub fn is_workload(&self) -> bool {
        matches!(self.name, "DaemonSet" | "Deployment")
    }
}

/// One object, written `Kind/namespace/name`, or `Kind/name` in `kube-system` and cluster-wide.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectRef {
    pub(super) kind: &'static Kind,
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

impl ObjectRef {
    pub(super) fn new(kind: &str, namespace: Option<&str>, name: &str) -> Result<Self, Error> {
        let kind = Kind::find(|known| known.name == kind).ok_or_else(|| {
            let known: Vec<_> = STORED.iter().map(|kind| kind.name).collect();
            Error::Spec(format!("unknown kind `{kind}`; use one of {}", known.join(", ")))
        })?;
        if name.is_empty() {
            return Err(Error::Spec(format!("a {} has no name", kind.name)));
        }
        let namespace = kind.namespaced.then(|| namespace.unwrap_or(SYSTEM).to_owned());
        Ok(Self { kind, namespace, name: name.to_owned() })
    }

    pub(super) fn of(object: &Value) -> Result<Self, Error> {
        let metadata = &object["metadata"];
        Self::new(text(&object["kind"]), metadata["namespace"].as_str(), text(&metadata["name"]))
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.kind.path(self.namespace.as_deref()), self.name)
    }
}

impl FromStr for ObjectRef {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self, Error> {
        match input.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => Self::new(kind, None, name),
            [kind, namespace, name] => Self::new(kind, Some(namespace), name),
            _ => Err(Error::Spec(format!("`{input}` is not Kind/name or Kind/namespace/name"))),
        }
    }
}

impl TryFrom<String> for ObjectRef {
    type Error = Error;

    fn try_from(input: String) -> Result<Self, Error> {
        input.parse()
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_deref() {
            None | Some(SYSTEM) => write!(f, "{}/{}", self.kind.name, self.name),
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind.name, self.name),
        }
    }
}

/// Fills in the API version and the namespace, and names the object.
pub fn normalize_object(mut object: Value) -> Result<(ObjectRef, Value), Error> {
    let object_ref = ObjectRef::of(&object)?;
    object["apiVersion"] = object_ref.kind.api_version.into();
    if let Some(namespace) = &object_ref.namespace {
        object["metadata"]["namespace"] = namespace.as_str().into();
    }
    Ok((object_ref, object))
}
