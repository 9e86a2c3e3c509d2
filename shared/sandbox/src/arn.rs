//! Accounts, regions and ARNs.

use std::fmt::Display;

/// An account and a region.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountRegion {
    pub account: String,
    pub region: String,
}

impl AccountRegion {
    pub fn new(account: &str, region: &str) -> Self {
        Self { account: account.into(), region: region.into() }
    }

    pub fn partition(&self) -> &'static str {
        [("cn-", "aws-cn"), ("us-gov-", "aws-us-gov"), ("eusc-", "aws-eusc")]
            .into_iter()
            .find(|(prefix, _)| self.region.starts_with(prefix))
            .map_or("aws", |(_, partition)| partition)
    }

    pub fn url_suffix(&self) -> &'static str {
        match self.partition() {
            "aws-cn" => "amazonaws.com.cn",
            "aws-eusc" => "amazonaws.eu",
            _ => "amazonaws.com",
        }
    }

    pub fn arn(&self, service: &str, resource: impl Display) -> String {
        let region = if matches!(service, "iam" | "sts") { "" } else { &self.region };
        format!("arn:{}:{service}:{region}:{}:{resource}", self.partition(), self.account)
    }

    pub fn cluster_arn(&self, name: &str) -> String {
        self.arn("eks", format_args!("cluster/{name}"))
    }
}

pub(crate) fn parse_account(arn: &str) -> &str {
    arn.split(':').nth(4).unwrap_or_default()
}

/// The segment after the last `/` or `:`.
pub fn get_last_segment(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}

/// The first cluster ARN anywhere in `text`.
pub(crate) fn find_cluster_arn(text: &str) -> Option<&str> {
    const MARKER: &str = ":cluster/";
    let name = text.find(MARKER)? + MARKER.len();
    let start = text[..name].rfind("arn:")?;
    let rest = &text[name..];
    let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    Some(&text[start..name + length.unwrap_or(rest.len())])
}

/// IAM's wildcards: `*` for any run of characters and `?` for one.
pub fn wildcard_match(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t, mut star) = (0, 0, None);
    while t < text.len() {
        match (pattern.get(p), star) {
            (Some(b'*'), _) => {
                p += 1;
                star = Some((p, t));
            }
            (Some(&c), _) if c == b'?' || c == text[t] => (p, t) = (p + 1, t + 1),
            (_, Some((after, from))) => {
                (p, t) = (after, from + 1);
                star = Some((p, t));
            }
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&c| c == b'*')
}
