//! Keyed hashes, which show that a value changed without letting a reader test guesses of it.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// The secret key of every configuration-dependent hash that leaves the state table.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct HashKey([u8; 32]);

impl HashKey {
    pub const fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The first 128 bits of HMAC-SHA-256, in hex.
    pub fn hash(&self, message: impl AsRef<[u8]>) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC accepts any key length");
        hex::encode(&mac.chain_update(message).finalize().into_bytes()[..16])
    }
}

impl fmt::Debug for HashKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HashKey")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test case 1 of RFC 4231. HMAC pads its 20-byte key with zeros.
    #[test]
    fn hash_is_truncated_hmac_sha256_and_debug_omits_the_key() {
        let key = HashKey::new(std::array::from_fn(|index| if index < 20 { 0x0b } else { 0 }));
        assert_eq!(key.hash("Hi There"), "b0344c61d8db38535ca8afceaf0bf12b");
        assert_eq!(format!("{key:?}"), "HashKey");
    }
}
