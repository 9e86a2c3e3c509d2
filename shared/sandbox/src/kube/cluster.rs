//! One cluster: its set-up, later changes by its users, and request handling.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{MutexGuard, OnceCell};

use super::access::{self, User};
use super::defaults::{self, ClusterContext};
use super::fake_api_server::FakeApiServer;
use super::https_listener::Ports;
use super::object::{STORED, normalize_object};
use super::request::{Reply, Request};
use super::store::{BOOTSTRAP, Store, USER};
use super::token::Token;
use super::{Access, Addon, Change, Endpoint, Error, Host, Node, ObjectRef, Spec};
use super::{fields, real};

/// The parameters that EKS supplies for a new cluster.
#[derive(Clone, Debug, Default)]
pub struct Bootstrap {
    pub arn: String,
    pub name: String,
    pub region: String,
    /// By add-on, the version that EKS installs self-managed unless the spec says otherwise.
    pub defaults: BTreeMap<String, String>,
    /// Add-ons that are managed from the start.
    pub managed: Vec<Addon>,
}

/// The Kubernetes side of one cluster.
pub struct Cluster {
    pub(super) id: usize,
    pub(super) host: Arc<dyn Host>,
    pub(super) bootstrap: Bootstrap,
    pub(super) spec: Spec,
    ports: Ports,
    server: Option<real::Server>,
    metadata: Mutex<ClusterMetadata>,
    /// Built on first use: most clusters of a large fleet are never accessed.
    contents: OnceCell<tokio::sync::Mutex<ClusterContents>>,
}

/// The state that is readable without locking the cluster's contents.
struct ClusterMetadata {
    endpoint: Endpoint,
    access: Access,
    nodes: Vec<Node>,
}

pub(super) struct ClusterContents {
    pub store: Store,
    /// What EKS last applied, by add-on.
    pub managed: BTreeMap<String, Addon>,
}

impl Cluster {
    pub(super) async fn new(
        id: usize,
        ports: Ports,
        host: Arc<dyn Host>,
        server: Option<real::Server>,
        bootstrap: Bootstrap,
        spec: &Spec,
    ) -> Result<Self, Error> {
        let nodes = spec.nodes.expand(0);
        let metadata =
            Mutex::new(ClusterMetadata { endpoint: spec.endpoint, access: spec.access, nodes });
        let (spec, contents) = (spec.clone(), OnceCell::new());
        let cluster = Self { id, host, bootstrap, spec, ports, server, metadata, contents };
        // An invalid spec fails here, not in a later request.
        cluster.list_self_managed()?;
        let edited = !cluster.spec.objects.is_empty() || !cluster.spec.patches.is_empty();
        if edited || cluster.is_real() {
            drop(cluster.lock_contents().await?);
        }
        Ok(cluster)
    }

    /// What DescribeCluster gives as `endpoint`. It changes with the endpoint's behaviour.
    pub fn endpoint(&self) -> String {
        let port = match self.metadata.lock().endpoint {
            Endpoint::Answers => self.ports.answers,
            Endpoint::Hangs => self.ports.hangs,
            Endpoint::Refuses => self.ports.refuses,
        };
        format!("https://127.0.0.1:{port}/clusters/{}", self.id)
    }

    /// Whether it is hosted on the real API server.
    pub fn is_real(&self) -> bool {
        self.server.is_some()
    }

    /// The nodes that have joined.
    pub fn nodes(&self) -> Vec<Node> {
        self.metadata.lock().nodes.clone()
    }

    /// Applies `change` at the current time.
    pub async fn change(&self, change: &Change) -> Result<(), Error> {
        let store = &mut self.lock_contents().await?.store;
        {
            let mut metadata = self.metadata.lock();
            metadata.endpoint = change.endpoint.unwrap_or(metadata.endpoint);
            metadata.access = change.access.unwrap_or(metadata.access);
            if let Some(nodes) = &change.nodes {
                let joining = nodes.expand(metadata.nodes.len());
                metadata.nodes.extend(joining);
            }
            for number in &change.stop_nodes {
                let node = number.checked_sub(1).and_then(|index| metadata.nodes.get_mut(index));
                node.ok_or_else(|| Error::Spec(format!("stopNodes: there is no node {number}")))?
                    .stop();
            }
            if change.nodes.is_some() || !change.stop_nodes.is_empty() {
                store.node_environment().nodes.clone_from(&metadata.nodes);
            }
        }
        if let Some(images) = &change.images {
            store.node_environment().images = images.clone();
        }
        // The real server stamps a write in whole seconds of system time. New settings must
        // not share a second with the pods that predate them.
        if self.is_real()
            && change.patches.keys().any(|object_ref| object_ref.kind.name == "ConfigMap")
        {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
        for object_ref in &change.delete {
            store.delete(object_ref).await?;
        }
        edit(store, &change.objects, &change.patches).await
    }

    /// One of the objects that the scenario or EKS has put there.
    pub async fn get(&self, object_ref: &ObjectRef) -> Result<Option<Value>, Error> {
        self.lock_contents().await?.store.get(object_ref).await
    }

    /// All such objects by [`ObjectRef`], without their status and the server's bookkeeping.
    pub async fn snapshot(&self) -> Result<BTreeMap<String, Value>, Error> {
        let all = self.lock_contents().await?.store.list_all().await?;
        let server_fields = serde_json::json!({"status": null, "metadata": {
            "managedFields": null, "resourceVersion": null, "generation": null, "creationTimestamp": null,
            "annotations": {super::workload::TEMPLATE_GENERATION: null, super::workload::REVISION: null},
        }});
        let strip_server_fields = |(object_ref, mut object): (ObjectRef, Value)| {
            fields::patch(&mut object, &server_fields);
            (object_ref.to_string(), object)
        };
        Ok(all.into_iter().map(strip_server_fields).collect())
    }

    /// The cluster's contents, advanced to the host's time.
    pub(super) async fn lock_contents(&self) -> Result<MutexGuard<'_, ClusterContents>, Error> {
        let build = || Box::pin(async { self.build().await.map(tokio::sync::Mutex::new) });
        let mut contents = self.contents.get_or_try_init(build).await?.lock().await;
        contents.store.advance(self.host.now()).await?;
        Ok(contents)
    }

    pub(super) fn get_cluster_context(&self) -> ClusterContext<'_> {
        let Bootstrap { name, region, .. } = &self.bootstrap;
        ClusterContext { name, region, registry: defaults::registry(region), ipv6: self.spec.ipv6 }
    }

    /// The self-managed add-ons, each with its image tag.
    fn list_self_managed(&self) -> Result<Vec<(&str, String)>, Error> {
        let named = &self.spec.self_managed;
        if let Some(name) = named.keys().find(|name| !defaults::DEFAULTS.contains(&name.as_str())) {
            let known = defaults::DEFAULTS.join(", ");
            return Err(Error::Spec(format!("selfManaged names `{name}`; use {known}")));
        }
        let mut found = Vec::new();
        for name in defaults::DEFAULTS {
            let managed = self.bootstrap.managed.iter().any(|addon| addon.name == name);
            let tag = match named.get(name).map(String::as_str) {
                Some("absent") => None,
                Some(_) if managed => {
                    return Err(Error::Spec(format!("{name} is both managed and self-managed")));
                }
                None if managed || self.spec.bootstrap == Some(false) => None,
                None | Some("default") => self
                    .bootstrap
                    .defaults
                    .get(name)
                    .map(|version| defaults::get_image_tag(name, version)),
                Some(tag) => Some(tag.to_owned()),
            };
            found.extend(tag.map(|tag| (name, tag)));
        }
        Ok(found)
    }

    async fn build(&self) -> Result<ClusterContents, Error> {
        let store = match &self.server {
            Some(server) => Store::Real(Box::new(real::Real::reset(server.clone()).await?)),
            None => Store::FakeApiServer(FakeApiServer::new(self.id)),
        };
        let mut contents = ClusterContents { store, managed: BTreeMap::new() };
        contents.store.node_environment().nodes = self.nodes();
        contents.store.node_environment().images = self.spec.images.clone();
        let mut cluster_context = self.get_cluster_context();
        for addon in &self.bootstrap.managed {
            contents.install(addon, addon.render(&cluster_context)?).await?;
        }
        cluster_context.registry = self.spec.registry.clone().unwrap_or(cluster_context.registry);
        let mut objects = defaults::build_control_plane_objects();
        for (name, tag) in self.list_self_managed()? {
            objects.extend(defaults::render(name, &tag, &Value::Null, None, &cluster_context));
        }
        for object in objects {
            let (object_ref, object) = normalize_object(object)?;
            contents.store.put(&object_ref, object, BOOTSTRAP).await?;
        }
        let mut objects = defaults::build_other_cnis(&self.spec);
        objects.extend(self.spec.objects.iter().cloned());
        edit(&mut contents.store, &objects, &self.spec.patches).await?;
        Ok(contents)
    }

    /// The user for `token`, if it is valid and the cluster maps its principal.
    pub(super) fn authenticate(&self, token: &str) -> Option<User> {
        let Bootstrap { arn, name, region, .. } = &self.bootstrap;
        let checked = Token::parse(token).and_then(|token| {
            let caller = self.host.caller(token.access_key_id()).ok_or("its key is unknown")?;
            token.verify(&caller.secret_access_key, name, region, self.host.signing_time())?;
            Ok(caller)
        });
        let caller =
            checked.inspect_err(|message| tracing::warn!(message, "a token was rejected")).ok()?;
        let entry = self.host.access_entry(arn, &caller.principal);
        access::map_user(caller, entry, self.metadata.lock().access)
    }

    pub(super) async fn serve(&self, request: &Request) -> Result<Reply, Error> {
        let is_protected =
            request.object().is_some_and(|object_ref| self.spec.protected.contains(&object_ref));
        let is_allowed = |user: User| access::allows(&user, request);
        if is_protected
            && request.verb != "get"
            && self.authenticate(request.token()).is_some_and(is_allowed)
        {
            let message = r#"admission webhook "guard.example.com" denied the request: protected"#;
            return Ok(Reply::failure(400, message));
        }
        match &mut self.lock_contents().await?.store {
            Store::FakeApiServer(store) => {
                Ok(store.serve(self.authenticate(request.token()), request))
            }
            Store::Real(store) => store.forward(self.id, request).await,
        }
    }
}

/// A user's `kubectl apply` of each object, then `kubectl patch` of each patch.
async fn edit(
    store: &mut Store,
    objects: &[Value],
    patches: &BTreeMap<ObjectRef, Value>,
) -> Result<(), Error> {
    for object in objects {
        let (object_ref, object) = normalize_object(object.clone())?;
        if !STORED.contains(object_ref.kind) {
            return Err(Error::Spec(format!("{object_ref}: a scenario cannot create this kind")));
        }
        let mut merged = store.get(&object_ref).await?.unwrap_or_else(|| serde_json::json!({}));
        fields::patch(&mut merged, &object);
        store.put(&object_ref, merged, USER).await?;
    }
    for (object_ref, patch) in patches {
        let missing = || Error::Spec(format!("{object_ref} cannot be patched: it does not exist"));
        let mut object = store.get(object_ref).await?.ok_or_else(missing)?;
        fields::patch(&mut object, patch);
        if ObjectRef::of(&object).ok().as_ref() != Some(object_ref) {
            return Err(Error::Spec(format!(
                "the patch of {object_ref} is not a map that keeps its name"
            )));
        }
        store.put(object_ref, object, USER).await?;
    }
    Ok(())
}
