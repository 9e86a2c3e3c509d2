//! The decisions of a reconcile. Each maps the cluster's state to a `Decision`.

pub mod admission;
pub mod change_detection;
pub mod decision;
pub mod failure;
pub mod inbox;
pub mod lease;
pub mod lifecycle;
pub mod outbox;
pub mod ownership;
pub mod poll;
pub mod records;
pub mod reinstall;
pub mod reporting;
pub mod responses;
pub mod resync;
pub mod run_selection;
pub mod run_start;
pub mod run_step;
