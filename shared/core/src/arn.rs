//! Cluster ARNs, and the accounts that a stack may act in.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{ParseError, text_type::serde_as_text};

/// `arn:<partition>:eks:<region>:<account>:cluster/<name>`.
///
/// Every part is checked, so each is safe in a URL, a header or a shell command.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterArn {
    partition: String,
    scope: Scope,
    name: String,
}

/// One region of one account.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope {
    account: String,
    region: String,
}

/// Whether `text` is a twelve-digit AWS account id.
pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|b| b.is_ascii_digit())
}

/// Whether EKS would accept `text` as the name of a cluster.
pub fn is_cluster_name(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
}

fn is_kebab_case(text: &str) -> bool {
    text.len() <= 40
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}

impl Scope {
    pub fn new(account: &str, region: &str) -> Result<Self, ParseError> {
        if !is_account_id(account) {
            return Err(ParseError::new(account, "a twelve-digit account id"));
        }
        if !is_kebab_case(region) {
            return Err(ParseError::new(region, "a region, such as eu-west-1"));
        }
        Ok(Self { account: account.into(), region: region.into() })
    }

    pub fn account(&self) -> &str {
        &self.account
    }

    pub fn region(&self) -> &str {
        &self.region
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.account, self.region)
    }
}

impl FromStr for Scope {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (account, region) =
            text.split_once('/').ok_or_else(|| ParseError::new(text, "<account>/<region>"))?;
        Self::new(account, region)
    }
}

impl ClusterArn {
    pub fn new(partition: &str, scope: Scope, name: &str) -> Result<Self, ParseError> {
        if !(partition.starts_with("aws") && is_kebab_case(partition)) {
            return Err(ParseError::new(partition, "an AWS partition"));
        }
        if !is_cluster_name(name) {
            return Err(ParseError::new(name, "a cluster name"));
        }
        Ok(Self { partition: partition.into(), scope, name: name.into() })
    }

    pub fn partition(&self) -> &str {
        &self.partition
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn account(&self) -> &str {
        self.scope.account()
    }

    pub fn region(&self) -> &str {
        self.scope.region()
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for ClusterArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, scope: Scope { account, region }, name } = self;
        write!(f, "arn:{partition}:eks:{region}:{account}:cluster/{name}")
    }
}

impl FromStr for ClusterArn {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a cluster ARN (arn:aws:eks:<region>:<account>:cluster/<name>)";
        let parts: Vec<_> = text.splitn(6, ':').collect();
        let ["arn", partition, "eks", region, account, resource] = parts[..] else {
            return Err(ParseError::new(text, expected));
        };
        let name =
            resource.strip_prefix("cluster/").ok_or_else(|| ParseError::new(text, expected))?;
        Self::new(partition, Scope::new(account, region)?, name)
    }
}

serde_as_text!(ClusterArn, Scope);

/// The accounts that a stack is configured to act in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllowedAccounts {
    pub partition: String,
    /// The stack's own account and the listed members.
    pub accounts: BTreeSet<String>,
    /// The stack also serves an organisation. An account id does not show membership, so IAM
    /// enforces it: on the event bus, and on the member role.
    pub organization: bool,
}

impl AllowedAccounts {
    pub fn has_account(&self, account: &str) -> bool {
        self.organization || self.accounts.contains(account)
    }

    pub fn has_cluster(&self, cluster: &ClusterArn) -> bool {
        cluster.partition == self.partition && self.has_account(cluster.account())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_in_any_partition_round_trips_with_its_name_as_typed() {
        for text in [
            "arn:aws:eks:eu-west-1:111122223333:cluster/Prod_1",
            "arn:aws-us-gov:eks:us-gov-west-1:111122223333:cluster/a",
            "arn:aws-cn:eks:cn-north-1:111122223333:cluster/9-b",
        ] {
            assert_eq!(text.parse::<ClusterArn>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn rejects_url_and_shell_metacharacters() {
        for text in [
            "prod",
            "arn:aws:ecs:eu-west-1:111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:1111:cluster/prod",
            "arn:aws:eks:evil.example/:111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:111122223333:cluster/../x",
            "arn:aws:eks:eu-west-1:111122223333:cluster/a;b",
            "arn:aws:eks:eu-west-1:111122223333:cluster/",
        ] {
            assert!(text.parse::<ClusterArn>().is_err(), "{text}");
        }
    }
}
