//! The reader's input limits. `docs/policy.md` documents each one.

/// Ten thousand full policies take about 6 MB as YAML, and 25 MB as indented DynamoDB JSON.
pub const FILE_BYTES: usize = 32 << 20;

/// DynamoDB's limit is 400 KB, and its encoding is at most 1.5 times the size of compact JSON.
pub const ITEM_BYTES: usize = 200 << 10;

/// A path repeats its ancestors' keys, so a long key with many values could exhaust a function's
/// memory.
pub const PATH_BYTES: usize = 4 << 20;

/// DynamoDB nests 32 levels at most. A node affinity, the deepest real setting, needs 9.
pub const CONFIGURATION_DEPTH: usize = 20;

/// Allows the deepest configuration in DynamoDB JSON, which doubles each level. This also bounds
/// the reader's recursion.
pub const DEPTH: usize = 64;

/// The maximum factor by which YAML aliases may expand a text.
pub const ALIAS_GROWTH: usize = 50;

/// The maximum number of keys and values in memory: those of one document, or of one list item. A
/// Scan response of `FILE_BYTES` has fewer.
pub const NODES: usize = 2_000_000;

/// The maximum number of reported problems. Reading stops at the next one.
pub const PROBLEMS: usize = 100;

/// Each reconcile evaluates every window.
pub const WINDOWS: usize = 50;

/// The maximum `timeout` or `holdAfterUpgrade`, which prevents timestamp overflow.
pub const DURATION_DAYS: i64 = 365;
