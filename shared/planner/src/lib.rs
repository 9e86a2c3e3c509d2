//! Every decision, as a pure function. Nothing here performs I/O or reads a clock.
//!
//! Imports run one way: `cluster` → `run` → `operation` → `addon`.

mod addon;
pub mod cluster;
pub mod invariants;
mod operation;
pub mod rollout;
mod run;
#[cfg(test)]
mod tests;
pub mod timing;

pub use addon::defaults::get_main_image;
pub use operation::create::parse_conflicts;
