//! A cluster's Kubernetes API: connecting, and saying exactly why it cannot be used.

pub(crate) mod client;
pub(crate) mod cni;
pub(crate) mod details;
pub(crate) mod dns;
pub(crate) mod managers;
pub(crate) mod nodes;
pub(crate) mod pods;
pub(crate) mod sandbox_failures;
pub(crate) mod workload;
