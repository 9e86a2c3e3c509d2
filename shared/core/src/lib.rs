//! The model: policies, inventories, steps, outcomes and everything that is stored or queued.
//!
//! Nothing here performs I/O or reads a clock.

mod text_type;

pub mod addon;
pub mod arn;
pub mod audit;
pub mod configuration;
pub mod corefile;
pub mod event;
pub mod fleet;
pub mod hash_key;
pub mod history;
pub mod image;
pub mod intent;
pub mod inventory;
pub mod message;
pub mod metric;
pub mod operation;
pub mod outcome;
pub mod policy;
pub mod reason;
pub mod rollout;
pub mod run;
pub mod snapshot;
pub mod state;
pub mod step;
pub mod version;
pub mod vpc_cni;
pub mod wire;

pub use text_type::ParseError;
