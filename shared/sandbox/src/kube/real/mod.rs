//! A cluster on a real API server, with the real controllers and scheduler.

mod server;
mod settle;

use std::collections::BTreeMap;

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::access::GRANTS;
use super::object::{STORED, normalize_object};
use super::request::{Reply, Request};
use super::store::{BOOTSTRAP, EKS, NodeEnvironment, USER};
use super::workload::PodState;
use super::{Error, ObjectRef};
use crate::json::{list as items, text};

pub use server::Server;

/// The field manager of nodes, pods, namespaces and grants, which no snapshot shows.
const SANDBOX: &str = "sandbox";

pub struct Real {
    server: Server,
    node_environment: NodeEnvironment,
    /// How many nodes of `node_environment` are registered with the API server.
    registered: usize,
    /// The time that the kubelet has reached. None during set-up.
    time: Option<Timestamp>,
    /// Something changed, and the controllers may be reconciling.
    is_dirty: bool,
    /// The pods that the kubelet has been given, by UID.
    scheduled: BTreeMap<String, settle::ScheduledPod>,
    /// Each workload's pods when the cluster last settled.
    pod_states: BTreeMap<ObjectRef, Vec<PodState>>,
}

impl Real {
    /// Empties the API server of the last scenario's cluster.
    pub async fn reset(server: Server) -> Result<Self, Error> {
        let mut real = Self {
            server,
            node_environment: NodeEnvironment::default(),
            registered: 0,
            time: None,
            is_dirty: true,
            scheduled: BTreeMap::new(),
            pod_states: BTreeMap::new(),
        };
        for (object_ref, _) in real.list_all().await? {
            real.delete(&object_ref).await?;
        }
        for collection in [
            "/api/v1/namespaces/default/pods",
            "/api/v1/namespaces/default/events",
            "/api/v1/namespaces/kube-system/events",
            "/api/v1/nodes",
        ] {
            real.server.delete(collection).await?;
        }
        real.wait_until_settled().await?;
        for grant in GRANTS.iter() {
            let (object_ref, grant) = normalize_object(grant.clone())?;
            real.server
                .apply(&object_ref, &grant, &format!("fieldManager={SANDBOX}"))
                .await?
                .into_result()?;
        }
        Ok(real)
    }

    pub fn node_environment(&mut self) -> &mut NodeEnvironment {
        self.is_dirty = true;
        &mut self.node_environment
    }

    pub fn list_pod_states(&self, object_ref: &ObjectRef) -> Option<Vec<PodState>> {
        self.pod_states.get(object_ref).cloned()
    }

    pub async fn get(&self, object_ref: &ObjectRef) -> Result<Option<Value>, Error> {
        self.server.get(&object_ref.path()).await
    }

    pub async fn list_all(&self) -> Result<Vec<(ObjectRef, Value)>, Error> {
        let mut all = Vec::new();
        for kind in &STORED {
            for mut object in self.server.list(&kind.path(None)).await? {
                let managers = items(&object["metadata"]["managedFields"]);
                if managers.iter().any(|m| [BOOTSTRAP, USER, EKS].contains(&text(&m["manager"]))) {
                    object["kind"] = kind.name.into();
                    all.push(normalize_object(object)?);
                }
            }
        }
        Ok(all)
    }

    pub async fn put(
        &mut self,
        object_ref: &ObjectRef,
        object: &Value,
        manager: &str,
    ) -> Result<(), Error> {
        self.begin_mutation().await?;
        if object["metadata"]["uid"].is_null() {
            return self.create(object_ref, object, manager).await;
        }
        // The controllers write status meanwhile. Nobody else changes what is being replaced.
        let mut object = object.clone();
        let path = format!("{}?fieldManager={manager}&fieldValidation=Strict", object_ref.path());
        loop {
            let response =
                self.server.send(Method::PUT, &path, "application/json", &object).await?;
            if response.status != 409 {
                return response.into_result().map(drop);
            }
            let live = self
                .get(object_ref)
                .await?
                .ok_or_else(|| Error::real(format!("{object_ref} vanished")))?;
            if live["metadata"]["resourceVersion"] == object["metadata"]["resourceVersion"] {
                return response.into_result().map(drop);
            }
            object["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        }
    }

    async fn create(
        &self,
        object_ref: &ObjectRef,
        object: &Value,
        manager: &str,
    ) -> Result<(), Error> {
        if let Some(name) =
            object_ref.namespace.as_ref().filter(|name| *name != super::object::SYSTEM)
        {
            let (object_ref, namespace) =
                normalize_object(json!({"kind": "Namespace", "metadata": {"name": name}}))?;
            self.server
                .apply(&object_ref, &namespace, &format!("fieldManager={SANDBOX}"))
                .await?
                .into_result()?;
        }
        let collection = object_ref.kind.path(object_ref.namespace.as_deref());
        let path = format!("{collection}?fieldManager={manager}&fieldValidation=Strict");
        // A custom resource is not served until a moment after its definition is made.
        let mut timer = settle::RetryTimer::default();
        loop {
            let response =
                self.server.send(Method::POST, &path, "application/json", object).await?;
            if response.status != 404 {
                return response.into_result().map(drop);
            }
            timer.wait(&format!("{collection} is not served")).await?;
        }
    }

    pub async fn find_conflicts(
        &self,
        object_ref: &ObjectRef,
        object: &Value,
    ) -> Result<Vec<String>, Error> {
        let response = self
            .server
            .apply(object_ref, object, &format!("fieldManager={EKS}&dryRun=All"))
            .await?;
        if response.status != 409 {
            return response.into_result().map(|_| Vec::new());
        }
        let causes = items(&response.body["details"]["causes"]).iter();
        // A field with two other owners is listed twice.
        let paths: std::collections::BTreeSet<_> =
            causes.map(|c| text(&c["field"]).to_owned()).collect();
        Ok(paths.into_iter().collect())
    }

    pub async fn apply(&mut self, object_ref: &ObjectRef, object: &Value) -> Result<(), Error> {
        self.begin_mutation().await?;
        self.server
            .apply(object_ref, object, &format!("fieldManager={EKS}&force=true"))
            .await?
            .into_result()
            .map(drop)
    }

    pub async fn delete(&mut self, object_ref: &ObjectRef) -> Result<(), Error> {
        self.is_dirty = true;
        self.server.delete(&object_ref.path()).await?;
        // A CRD is finalized only after its objects are deleted.
        let mut timer = settle::RetryTimer::default();
        while object_ref.kind.name == "CustomResourceDefinition"
            && self.get(object_ref).await?.is_some()
        {
            timer.wait(&format!("{object_ref} still exists")).await?;
        }
        Ok(())
    }

    /// Forwards a client's request with the client's own token.
    pub async fn forward(&mut self, cluster: usize, request: &Request) -> Result<Reply, Error> {
        self.is_dirty |= request.method != Method::GET;
        self.server.forward(cluster, request).await
    }
}
