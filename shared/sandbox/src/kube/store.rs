//! The few operations that differ between the two backends.

use jiff::Timestamp;
use serde_json::Value;

use super::fake_api_server::FakeApiServer;
use super::real::Real;
use super::spec::{Images, Node};
use super::workload::PodState;
use super::{Error, ObjectRef};

/// The field manager of what EKS installs with a new cluster.
pub const BOOTSTRAP: &str = "kubectl-client-side-apply";
/// The field manager of a user's changes.
pub const USER: &str = "kubectl-edit";
/// The field manager of managed add-ons.
pub const EKS: &str = "eks";

/// The nodes and image faults that the controllers and the kubelet use.
#[derive(Default)]
pub struct NodeEnvironment {
    pub nodes: Vec<Node>,
    pub images: Images,
}

#[expect(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub enum Store {
    FakeApiServer(FakeApiServer),
    Real(Box<Real>),
}

impl Store {
    /// Simulates controllers and kubelets up to `now`. Until the first call, no time passes and
    /// pods start at once, so a new cluster starts in a steady state.
    pub async fn advance(&mut self, now: Timestamp) -> Result<(), Error> {
        match self {
            Self::FakeApiServer(store) => store.advance(now),
            Self::Real(store) => store.advance(now).await?,
        }
        Ok(())
    }

    /// Gives access to the nodes and images, to change them.
    pub fn node_environment(&mut self) -> &mut NodeEnvironment {
        match self {
            Self::FakeApiServer(store) => store.node_environment(),
            Self::Real(store) => store.node_environment(),
        }
    }

    pub async fn get(&self, object_ref: &ObjectRef) -> Result<Option<Value>, Error> {
        match self {
            Self::FakeApiServer(store) => Ok(store.get(object_ref).cloned()),
            Self::Real(store) => store.get(object_ref).await,
        }
    }

    /// Everything that the scenario or EKS has put there.
    pub async fn list_all(&self) -> Result<Vec<(ObjectRef, Value)>, Error> {
        match self {
            Self::FakeApiServer(store) => Ok(store.list_all()),
            Self::Real(store) => store.list_all().await,
        }
    }

    /// Creates an object, or replaces one that was read from here.
    pub async fn put(
        &mut self,
        object_ref: &ObjectRef,
        object: Value,
        manager: &str,
    ) -> Result<(), Error> {
        match self {
            Self::FakeApiServer(store) => store.put(object_ref, object, manager),
            Self::Real(store) => store.put(object_ref, &object, manager).await?,
        }
        Ok(())
    }

    /// The paths on which a server-side apply by EKS would conflict.
    pub async fn find_conflicts(
        &self,
        object_ref: &ObjectRef,
        object: &Value,
    ) -> Result<Vec<String>, Error> {
        match self {
            Self::FakeApiServer(store) => Ok(store.find_conflicts(object_ref, object)),
            Self::Real(store) => store.find_conflicts(object_ref, object).await,
        }
    }

    /// A forced server-side apply by EKS.
    pub async fn apply(&mut self, object_ref: &ObjectRef, object: &Value) -> Result<(), Error> {
        match self {
            Self::FakeApiServer(store) => store.apply(object_ref, object),
            Self::Real(store) => store.apply(object_ref, object).await?,
        }
        Ok(())
    }

    /// Deletes an object if it is there.
    pub async fn delete(&mut self, object_ref: &ObjectRef) -> Result<(), Error> {
        match self {
            Self::FakeApiServer(store) => store.delete(object_ref),
            Self::Real(store) => store.delete(object_ref).await?,
        }
        Ok(())
    }

    /// A workload's pods, if the workload exists.
    pub fn list_pod_states(&self, object_ref: &ObjectRef) -> Option<Vec<PodState>> {
        match self {
            Self::FakeApiServer(store) => store.list_pod_states(object_ref),
            Self::Real(store) => store.list_pod_states(object_ref),
        }
    }
}
