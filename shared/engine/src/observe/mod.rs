//! Observing a cluster: fetching what the planner says that it lacks.

pub(crate) mod addons;
pub(crate) mod cache;
mod catalogs;
pub(crate) mod client;
pub(crate) mod cluster;
mod compute;
pub(crate) mod reader;
