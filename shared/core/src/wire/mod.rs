//! The stored format's versions, and the migrations from earlier ones.
//!
//! The serialized names of the stored types are the current format. Renaming one, or moving a
//! field, needs a new version and a migration.

pub mod v1;

/// The `formatVersion` that is written to state items, and the highest that is read. Only a
/// cluster's item differs between 1 and 2.
pub const STATE_FORMAT_VERSION: u32 = 2;
