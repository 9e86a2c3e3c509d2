//! Limits that several commands share.

/// EKS throttles a caller that describes many clusters concurrently.
pub const MAX_CONCURRENCY: usize = 6;
