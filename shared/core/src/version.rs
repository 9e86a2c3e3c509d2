//! Kubernetes and add-on versions.
//!
//! These are not semver: `-eksbuild.N` is a fourth number, not a pre-release.

use std::{fmt, str::FromStr};

use crate::{ParseError, text_type::serde_as_text};

/// A Kubernetes minor version, such as `1.34`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubernetesVersion {
    pub major: u32,
    pub minor: u32,
}

/// `vX.Y.Z-eksbuild.N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddonVersion {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
    /// Absent in an upstream image tag, which then ranks below every build of its release.
    pub build: Option<u32>,
}

/// One to four leading components of an add-on version: `v1.21` covers `v1.21.2-eksbuild.1`,
/// and not `v1.210.0`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionPrefix(Vec<u32>);

/// Up to three dotted numbers, then a build number if all three are there.
fn parse_components(text: &str) -> Option<Vec<u32>> {
    let number =
        |part: &str| part.bytes().all(|b| b.is_ascii_digit()).then(|| part.parse().ok())?;
    let text = text.trim().to_ascii_lowercase();
    let text = text.strip_prefix('v').unwrap_or(&text);
    let (release, build) =
        text.split_once("-eksbuild.").map_or((text, None), |(r, b)| (r, Some(b)));
    let mut parts: Vec<u32> = release.split('.').map(number).collect::<Option<_>>()?;
    match build {
        None if parts.len() <= 3 => {}
        Some(build) if parts.len() == 3 => parts.push(number(build)?),
        _ => return None,
    }
    Some(parts)
}

impl AddonVersion {
    /// An upstream release, without an EKS build.
    pub const fn new_release(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch, build: None }
    }

    /// Major and minor: the unit of the VPC CNI's stepwise upgrade.
    pub fn minor_version(&self) -> (u32, u32) {
        (self.major, self.minor)
    }

    /// The upstream release, without the EKS build.
    pub fn release(&self) -> Self {
        Self { build: None, ..*self }
    }

    fn list_components(&self) -> Vec<u32> {
        [self.major, self.minor, self.patch].into_iter().chain(self.build).collect()
    }
}

impl VersionPrefix {
    pub fn covers(&self, version: &AddonVersion) -> bool {
        version.list_components().starts_with(&self.0)
    }
}

impl FromStr for KubernetesVersion {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match parse_components(text).as_deref() {
            Some(&[major, minor]) => Ok(Self { major, minor }),
            _ => Err(ParseError::new(text, "a Kubernetes version, such as 1.34")),
        }
    }
}

impl FromStr for AddonVersion {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match parse_components(text).as_deref() {
            Some([major, minor, patch, build @ ..]) => Ok(Self {
                major: *major,
                minor: *minor,
                patch: *patch,
                build: build.first().copied(),
            }),
            _ => Err(ParseError::new(text, "an add-on version, such as v1.20.4-eksbuild.2")),
        }
    }
}

impl FromStr for VersionPrefix {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a version or its start, such as v1.21 or v1.21.0-eksbuild.4";
        parse_components(text).map(Self).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl fmt::Display for AddonVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        VersionPrefix(self.list_components()).fmt(f)
    }
}

impl fmt::Display for VersionPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = ["v", ".", ".", "-eksbuild."].iter().zip(&self.0);
        parts.try_for_each(|(before, number)| write!(f, "{before}{number}"))
    }
}

serde_as_text!(KubernetesVersion, AddonVersion, VersionPrefix);

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_version(text: &str) -> AddonVersion {
        text.parse().unwrap()
    }

    #[test]
    fn builds_compare_as_numbers_and_outrank_the_bare_release() {
        assert!(parse_version("v1.11.4-eksbuild.104") > parse_version("v1.11.4-eksbuild.9"));
        assert!(parse_version("v1.11.4-eksbuild.1") > parse_version("v1.11.4"));
        assert!(parse_version("v1.9.3-eksbuild.22") < parse_version("v1.10.1-eksbuild.1"));
        assert_eq!(parse_version(" 1.2.3-EKSBUILD.4 ").to_string(), "v1.2.3-eksbuild.4");
    }

    #[test]
    fn a_prefix_covers_whole_components_only() {
        let prefix: VersionPrefix = "v1.2".parse().unwrap();
        assert!(prefix.covers(&parse_version("v1.2.9-eksbuild.1")));
        assert!(!prefix.covers(&parse_version("v1.21.0-eksbuild.1")));
    }

    #[test]
    fn rejects_malformed_versions() {
        for text in ["", "v1.2", "1.2.3.4", "v1.2.+3", "v1.2-eksbuild.1", "v1.2.3-rc1", "latest"] {
            assert!(text.parse::<AddonVersion>().is_err(), "{text}");
        }
    }
}
