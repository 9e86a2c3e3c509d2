//! Parses, validates and merges policies.
//!
//! YAML, JSON and DynamoDB items are parsed into one `tree`, which `read` converts to an [`Item`].
//! The items that cover a cluster merge into its [`Policy`].

mod batch;
mod cni;
mod construct;
mod dynamo;
mod edit;
mod effective;
mod fields;
mod id;
mod item;
pub mod limits;
mod merge;
mod problem;
mod read;
mod schema;
mod spelling;
#[cfg(test)]
mod tests;
mod tree;
mod windows;
mod yaml;

pub use batch::{Batch, parse_items, write_yaml};
pub use edit::{Edit, EditKind, edits};
pub use effective::*;
pub use fields::{AddonFields, FIELDS, Fields};
pub use id::PolicyId;
pub use item::{Item, Stored};
pub use merge::{ExplainedValue, explain, find_referenced_profile, get_level_ids, resolve};
pub use problem::{Position, Problem, truncate_problems};
pub use read::parse_configuration;
pub use schema::schema;
pub use windows::Windows;
