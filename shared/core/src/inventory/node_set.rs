//! A set of nodes that is small enough to store for a large cluster.

use std::{collections::BTreeSet, fmt, str::FromStr};

use sha2::{Digest, Sha256};

use crate::{ParseError, text_type::serde_as_text};

/// The first 32 bits of each name's SHA-256, stored as 8 hex digits. Among 5,000 nodes, another
/// name collides with a member about once in a million.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeSet(BTreeSet<[u8; 4]>);

fn hash_name(name: &str) -> [u8; 4] {
    let digest = Sha256::digest(name);
    [digest[0], digest[1], digest[2], digest[3]]
}

impl NodeSet {
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(&hash_name(name))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn difference(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }
}

impl<'a> FromIterator<&'a str> for NodeSet {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        Self(names.into_iter().map(hash_name).collect())
    }
}

impl fmt::Display for NodeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|hash| f.write_str(&hex::encode(hash)))
    }
}

impl FromStr for NodeSet {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let hashes: Result<_, _> = text.as_bytes().chunks(8).map(hex::FromHex::from_hex).collect();
        hashes.map(Self).map_err(|_| ParseError::new(text, "8 hex digits for each node"))
    }
}

serde_as_text!(NodeSet);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_stable() {
        let nodes = NodeSet::from_iter(["abc", ""]);
        assert_eq!(nodes.to_string(), "ba7816bfe3b0c442");
        assert_eq!("ba7816bfe3b0c442".parse::<NodeSet>().unwrap(), nodes);
        assert!(nodes.contains("abc") && !nodes.contains("abd"));
        assert!("ba7816b".parse::<NodeSet>().is_err());
    }
}
