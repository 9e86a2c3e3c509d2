//! AWS clients and credentials for a given account and region.

pub(crate) mod client;
pub(crate) mod identity;
pub(crate) mod signed;
