//! The three Lambda handlers, from payload to response.

mod events;
mod intake;
mod payload;
mod policy_edits;
mod reconcile;
mod sweep;

pub use events::{ParsedEvent, parse_event};
pub use intake::intake;
pub use reconcile::reconcile;
pub use sweep::sweep;
