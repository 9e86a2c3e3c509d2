//! `doctor`: checks of the deployed function's access, run by the function itself.
//!
//! The CLI sends requests through the work queue (`batch`). The function runs the checks outside
//! any reconcile, and stores its response in the state table (`diagnostics`). Nothing is written to
//! a cluster.

mod batch;
mod check;
pub(crate) mod diagnostics;
mod entries;

pub use batch::{DiagnosticBatch, start_diagnostics};
pub use check::{Check, CheckStatus, Topic};
pub use entries::{AccessEntry, list_access_entries, revoke_access_entry};
