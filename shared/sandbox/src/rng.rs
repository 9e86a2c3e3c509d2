//! Random values derived from the seed and a subject, independent of the order of calls.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use jiff::SignedDuration;

pub(crate) fn derive_rng(seed: u64, subject: impl Hash) -> Rng {
    let mut hasher = DefaultHasher::new();
    (seed, subject).hash(&mut hasher);
    Rng::with_seed(hasher.finish())
}

pub(crate) fn derive_uuid(seed: u64, subject: impl Hash) -> String {
    let hex = format!("{:032x}", derive_rng(seed, subject).u128(..));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

pub(crate) fn sample_duration(rng: &mut Rng, [a, b]: [SignedDuration; 2]) -> SignedDuration {
    let millis = a.min(b).as_millis() as i64..=a.max(b).as_millis() as i64;
    SignedDuration::from_millis(rng.i64(millis))
}
