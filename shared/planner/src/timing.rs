//! The timeouts and intervals that several decisions, or the runtime, depend on.

use jiff::SignedDuration;

/// Longer than the function's timeout (120 s) and shorter than the queue's visibility timeout
/// (180 s): a reconcile that dies has lost its lease before its message is delivered again.
pub const LEASE_DURATION: SignedDuration = SignedDuration::from_secs(150);

/// Leaves time to commit within the function's timeout, and holds the CLI to the lease too.
pub const RECONCILE_TIMEOUT: SignedDuration = SignedDuration::from_secs(90);

pub const MIN_REQUEUE_DELAY: SignedDuration = SignedDuration::from_secs(1);

/// SQS's limit.
pub const MAX_REQUEUE_DELAY: SignedDuration = SignedDuration::from_mins(15);

const _: () = assert!(RECONCILE_TIMEOUT.as_secs() < LEASE_DURATION.as_secs());

/// Every few seconds at first, and less often as `elapsed` grows.
pub fn get_poll_interval(elapsed: SignedDuration) -> SignedDuration {
    (elapsed / 40).clamp(SignedDuration::from_secs(4), SignedDuration::from_secs(60))
}
