//! Planning one run over its add-ons.

pub mod advance;
pub mod gate;
pub mod plan;
pub mod report;
pub mod schedule;
pub mod serial_order;
pub mod size_budget;
pub mod slot;
