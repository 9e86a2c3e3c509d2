//! An item's key, which determines the clusters that it covers.

use std::{fmt, str::FromStr};

use crate::{
    ParseError,
    arn::{ClusterArn, is_account_id, is_cluster_name},
    text_type::serde_as_text,
};

/// The order of the variants is the order in which levels merge.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PolicyId {
    Default,
    Account(String),
    /// In lower case.
    Profile(String),
    Cluster(ClusterArn),
}

impl fmt::Display for PolicyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Account(account) => write!(f, "account:{account}"),
            Self::Profile(name) => write!(f, "profile:{name}"),
            Self::Cluster(cluster) => cluster.fmt(f),
        }
    }
}

impl FromStr for PolicyId {
    type Err = ParseError;

    /// Ignores surrounding spaces, and letter case outside a cluster's name.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        match lower.split_once(':').map(|(kind, rest)| (kind.trim(), rest.trim())) {
            None if lower == "default" => Ok(Self::Default),
            Some(("account", account)) => {
                // The console shows an account id as 1111-2222-3333.
                let digits = account.replace('-', "");
                let error = || ParseError::new(account, "a twelve-digit account id");
                is_account_id(&digits).then_some(Self::Account(digits)).ok_or_else(error)
            }
            Some(("profile", name)) => parse_profile_name(name).map(Self::Profile),
            Some(("arn", _)) => {
                let name = text.find('/').unwrap_or(text.len());
                format!("{}{}", &lower[..name], &text[name..]).parse().map(Self::Cluster)
            }
            _ => {
                Err(ParseError::new(text, "a cluster ARN, account:<id>, profile:<name> or default"))
            }
        }
    }
}

serde_as_text!(PolicyId);

/// Accepts `production` or `profile:production`.
pub(super) fn parse_profile_name(text: &str) -> Result<String, ParseError> {
    let lower = text.to_ascii_lowercase();
    let name = lower.strip_prefix("profile:").unwrap_or(&lower).trim();
    let expected = "a profile name (up to 100 letters, digits, dots, - and _)";
    let is_valid = is_cluster_name(&name.replace('.', "-"));
    is_valid.then(|| name.into()).ok_or_else(|| ParseError::new(text, expected))
}
