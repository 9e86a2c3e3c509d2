//! The Kubernetes side of the sandbox's clusters.
//!
//! One router serves them all, behind an HTTPS listener or in process. A cluster is hosted either
//! on the fake API server or on a real API server; set-up, default objects, EKS's add-on handling,
//! token checks and the kubelet are shared by both. Time, credentials and access entries come from
//! a [`Host`], which also sees each client request before and after it takes effect.

mod access;
mod cluster;
mod defaults;
mod fake_api_server;
mod fields;
mod host;
mod https_listener;
mod kubelet;
mod managed;
mod network;
mod object;
mod real;
mod request;
mod select;
mod spec;
mod store;
#[cfg(test)]
mod tests;
mod token;
mod workload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::task::JoinSet;

pub use cluster::{Bootstrap, Cluster};
pub use defaults::{get_agent_version, registry};
pub use fields::{list_leaf_fields, matches};
pub use host::{AccessEntry, AccessPolicy, Call, Caller, HookAction, Host};
pub(crate) use https_listener::Router;
pub use managed::{Addon, Health, Resolve};
pub use object::ObjectRef;
pub use spec::{
    Access, Calico, Change, Cilium, CoOwnedFields, Endpoint, Images, Node, NodeGroup, NodeKind,
    Nodes, Spec,
};

/// An error of the Kubernetes simulator.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The scenario's spec is invalid.
    #[error("{0}")]
    Spec(String),
    /// A socket or a certificate could not be set up.
    #[error("cannot serve Kubernetes on loopback: {0}")]
    Listen(String),
    /// The real API server is missing, refused the sandbox's own request, or did not settle.
    #[error("real Kubernetes: {0}")]
    Real(String),
}

impl Error {
    fn listen(cause: impl ToString) -> Self {
        Self::Listen(cause.to_string())
    }

    fn real(cause: impl ToString) -> Self {
        Self::Real(cause.to_string())
    }
}

/// The API server that hosts clusters.
#[derive(Clone, Debug, Default)]
pub enum Backend {
    /// All in memory.
    #[default]
    FakeApiServer,
    /// One on a control plane that `tests/real.sh` starts, and the others in memory. Sandboxes
    /// that use it are serialized by a file lock.
    Real {
        /// The control plane's working directory.
        directory: PathBuf,
        /// Which cluster is real, counted from 0 in order of creation.
        cluster: usize,
    },
}

impl Backend {
    /// The directories of the control planes, which `ADDONKEEPER_REAL_KUBERNETES` lists as `PATH`
    /// would. There is at least one.
    pub fn list_control_planes() -> Result<Vec<PathBuf>, Error> {
        let list = std::env::var_os("ADDONKEEPER_REAL_KUBERNETES").ok_or_else(|| {
            Error::real("ADDONKEEPER_REAL_KUBERNETES is not set; run tests/real.sh kubernetes")
        })?;
        Ok(std::env::split_paths(&list).collect())
    }

    /// The first control plane, for the given cluster.
    pub fn real(cluster: usize) -> Result<Self, Error> {
        Ok(Self::Real { directory: Self::list_control_planes()?.swap_remove(0), cluster })
    }
}

/// Live clusters, by the number in their endpoint's path.
type Clusters = Arc<Mutex<BTreeMap<usize, Arc<Cluster>>>>;

/// A sandbox's API servers. Dropping it stops them.
pub struct Kubernetes {
    host: Arc<dyn Host>,
    https_listener: https_listener::HttpsListener,
    clusters: Clusters,
    created: AtomicUsize,
    real: Option<(usize, real::Server)>,
    _tasks: JoinSet<()>,
}

impl Kubernetes {
    /// Starts listening on loopback.
    pub async fn start(host: Arc<dyn Host>, backend: Backend) -> Result<Self, Error> {
        let clusters = Clusters::default();
        let mut tasks = JoinSet::new();
        let https_listener = https_listener::HttpsListener::start(&clusters, &mut tasks).await?;
        let real = match backend {
            Backend::FakeApiServer => None,
            Backend::Real { directory, cluster } => {
                Some((cluster, real::Server::connect(&directory, &clusters, &mut tasks).await?))
            }
        };
        Ok(Self {
            host,
            https_listener,
            clusters,
            created: AtomicUsize::new(0),
            real,
            _tasks: tasks,
        })
    }

    /// What DescribeCluster gives as `certificateAuthority.data`.
    pub fn certificate_authority(&self) -> &str {
        self.https_listener.authority
    }

    pub(crate) fn get_router(&self) -> Router {
        Router { ports: self.https_listener.ports, clusters: self.clusters.clone() }
    }

    /// Makes a cluster whose workloads have already rolled out.
    pub async fn create(&self, bootstrap: Bootstrap, spec: &Spec) -> Result<Arc<Cluster>, Error> {
        let id = self.created.fetch_add(1, Ordering::Relaxed);
        let server = self.real.as_ref().filter(|(real, _)| *real == id).map(|(_, s)| s.clone());
        let host = self.host.clone();
        let cluster =
            Cluster::new(id, self.https_listener.ports, host, server, bootstrap, spec).await?;
        let cluster = Arc::new(cluster);
        self.clusters.lock().insert(id, cluster.clone());
        Ok(cluster)
    }

    /// Removes a cluster's endpoint.
    pub fn delete(&self, cluster: &Cluster) {
        self.clusters.lock().remove(&cluster.id);
    }

    /// Brings the real cluster, if there is one, up to the host's time and waits until its
    /// controllers are idle. Every request does the same first; calling this when the clock moves
    /// keeps that wait from counting against a client's deadline.
    pub async fn settle(&self) -> Result<(), Error> {
        let real = self.real.as_ref().and_then(|(id, _)| self.clusters.lock().get(id).cloned());
        if let Some(cluster) = real {
            drop(cluster.lock_contents().await?);
        }
        Ok(())
    }
}
