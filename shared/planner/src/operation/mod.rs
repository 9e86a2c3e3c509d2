//! The steps of an operation, and the transitions between its phases.

pub mod condition;
pub mod conflict_retry;
pub mod create;
pub mod delivery;
pub mod dispatch;
pub mod instructions;
pub mod patch;
pub mod probation;
pub mod remove;
pub mod response;
pub mod rollback;
pub mod snapshot;
pub mod step_result;
pub mod transition;
pub mod update;
