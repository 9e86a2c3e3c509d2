//! What the Kubernetes simulator requires from the rest of the sandbox.

use std::fmt;

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::Value;

/// The clock, IAM, EKS's access entries, and a hook around each client request.
///
/// It must not own the [`Kubernetes`](super::Kubernetes) that it serves, or neither is ever freed.
pub trait Host: Send + Sync + 'static {
    /// The sandbox's time.
    fn now(&self) -> Timestamp;
    /// The time by which clients sign, and so by which a token's age is judged.
    fn signing_time(&self) -> Timestamp {
        self.now()
    }
    /// The owner of an access key.
    fn caller(&self, access_key_id: &str) -> Option<Caller>;
    /// The access entry that is in effect now.
    fn access_entry(&self, cluster_arn: &str, principal: &str) -> Option<AccessEntry>;
    /// Called before a request takes effect. It may never return.
    fn before<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, HookAction>;
    /// Called between a request's effect and its reply, if `before` let it proceed.
    fn after<'a>(&'a self, call: &'a Call, status: u16) -> BoxFuture<'a, HookAction>;
}

/// The holder of an access key.
#[derive(Clone, Debug)]
pub struct Caller {
    pub secret_access_key: String,
    /// The ARN of an IAM role or user, never that of a session.
    pub principal: String,
    /// Whether every cluster treats it as its administrator.
    pub administrator: bool,
}

/// An EKS access entry.
#[derive(Clone, Debug, Default)]
pub struct AccessEntry {
    pub groups: Vec<String>,
    pub policies: Vec<AccessPolicy>,
}

/// An access policy associated with an entry.
#[derive(Clone, Debug)]
pub struct AccessPolicy {
    pub arn: String,
    /// Empty for the whole cluster.
    pub namespaces: Vec<String>,
}

/// What a hook does with a request or its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookAction {
    Proceed,
    /// Respond with this HTTP status.
    Fail(u16),
    /// Close the connection without a response.
    Disconnect,
}

/// A client's request to a cluster.
#[derive(Clone, Debug)]
pub struct Call {
    /// The cluster's ARN.
    pub cluster: String,
    /// As RBAC names it: get, list, patch, delete and so on.
    pub verb: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub query: String,
    pub body: Option<Value>,
    /// The key that the token names, whether or not the token is valid.
    pub access_key_id: Option<String>,
}

impl Call {
    /// Whether the verb is a mutation.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    /// `Kind/name`, or just the kind for a collection.
    pub fn target(&self) -> String {
        self.name.as_ref().map_or_else(|| self.kind.clone(), |name| format!("{}/{name}", self.kind))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.target())
    }
}
