//! Container image references, and the tags that EKS gives its add-ons.

use std::fmt;

use crate::version::AddonVersion;

/// The accounts that serve AWS's add-on images. A registry that is missing here is treated as a
/// mirror, which only makes the planner more conservative.
const AWS_REGISTRY_ACCOUNTS: &str = "602401143452 877085696533 800184023465 533267051163 \
    900889452093 296578399912 491585149902 151610086707 333609536671 121268973566 761377655185 \
    900612956339 590381155156 455263428931 066635153087 759879836304 558608220178 730335286997 \
    151742754352 013241004608 918309763551 961992271922 877088126301";

/// `<registry>/<repository>:<tag>`, with no digest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    registry: String,
    pub repository: String,
    pub tag: String,
}

/// A private ECR registry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ecr<'a> {
    pub account: &'a str,
    pub region: &'a str,
}

impl Image {
    /// `None` for a digest, or without a registry or a tag.
    pub fn parse(text: &str) -> Option<Self> {
        let (registry, rest) = text.split_once('/').filter(|_| !text.contains('@'))?;
        let (repository, tag) = rest.rsplit_once(':')?;
        Some(Self { registry: registry.into(), repository: repository.into(), tag: tag.into() })
    }

    /// The last part of the repository, which a mirror keeps.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or(&self.repository)
    }

    pub fn is_minimal(&self) -> bool {
        self.tag.contains("-minimal-")
    }

    pub fn version(&self) -> Option<AddonVersion> {
        self.tag.replacen("-minimal-", "-", 1).parse().ok()
    }

    /// The same registry and repository at another version.
    pub fn at(&self, version: AddonVersion, minimal: bool) -> Self {
        let tag = version.to_string();
        let tag = if minimal { tag.replacen("-eksbuild", "-minimal-eksbuild", 1) } else { tag };
        Self { tag, ..self.clone() }
    }

    pub fn ecr(&self) -> Option<Ecr<'_>> {
        match self.registry.split('.').collect::<Vec<_>>()[..] {
            [account, "dkr", "ecr" | "ecr-fips", region, "amazonaws", ..]
            | [account, "dkr-ecr" | "dkr-ecr-fips", region, "on", ..] => {
                crate::arn::Scope::new(account, region).ok().map(|_| Ecr { account, region })
            }
            _ => None,
        }
    }

    /// Whether the managed add-on would pull from the same publisher.
    pub fn is_from_aws(&self) -> bool {
        self.ecr().is_some_and(|ecr| AWS_REGISTRY_ACCOUNTS.split(' ').any(|a| a == ecr.account))
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}:{}", self.registry, self.repository, self.tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_tag_keeps_the_registry_its_port_and_the_path() {
        let image =
            Image::parse("mirror.example:5000/a/kube-proxy:v1.33.1-minimal-eksbuild.2").unwrap();
        assert_eq!(image.version(), "v1.33.1-eksbuild.2".parse().ok());
        let next = image.at("v1.34.0-eksbuild.4".parse().unwrap(), false);
        assert_eq!(next.to_string(), "mirror.example:5000/a/kube-proxy:v1.34.0-eksbuild.4");
        assert!(!next.is_from_aws());
    }

    #[test]
    fn rejects_digests_and_missing_tags() {
        for text in
            ["r.example/coredns", "r.example:5000/coredns", "r.example/a:v1@sha256:00", "a:v1"]
        {
            assert_eq!(Image::parse(text), None, "{text}");
        }
    }

    #[test]
    fn only_awss_own_ecr_accounts_are_not_mirrors() {
        let from_aws =
            |host: &str| Image::parse(&format!("{host}/eks/coredns:v1")).unwrap().is_from_aws();
        assert!(from_aws("918309763551.dkr.ecr.cn-north-1.amazonaws.com.cn"));
        assert!(from_aws("602401143452.dkr-ecr.eu-west-1.on.aws"));
        assert!(!from_aws("111122223333.dkr.ecr.eu-west-1.amazonaws.com"));
    }
}
