//! Random numbers for identifiers and keys.

use addonkeeper_core::hash_key::HashKey;

use crate::error::{Error, Result};

pub trait RandomSource: Send + Sync {
    /// A number that differs between calls and between processes. It need not be unpredictable.
    fn generate_id(&self) -> u64;

    fn generate_hash_key(&self) -> Result<HashKey>;

    /// An idempotency token of 36 characters: DynamoDB accepts at most 36, and EKS at least 33.
    fn generate_request_token(&self) -> String {
        format!("{:018x}{:018x}", self.generate_id(), self.generate_id())
    }
}

pub(crate) struct SystemRandom;

impl RandomSource for SystemRandom {
    fn generate_id(&self) -> u64 {
        fastrand::u64(..)
    }

    fn generate_hash_key(&self) -> Result<HashKey> {
        generate_hash_key()
    }
}

/// A new key from the operating system's random number generator.
pub fn generate_hash_key() -> Result<HashKey> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Unreadable(format!("cannot generate a hash key: {error}")))?;
    Ok(HashKey::new(bytes))
}
