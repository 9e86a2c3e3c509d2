//! Add-on names.

use std::{fmt, str::FromStr};

use crate::{ParseError, text_type::serde_as_text};

/// An EKS add-on. The order of the variants is the order of a serial run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Addon {
    KubeProxy,
    VpcCni,
    CoreDns,
    Other(String),
}

impl Addon {
    /// The three that EKS installs by itself.
    pub const DEFAULTS: [Self; 3] = [Self::KubeProxy, Self::VpcCni, Self::CoreDns];

    pub fn as_str(&self) -> &str {
        match self {
            Self::KubeProxy => "kube-proxy",
            Self::VpcCni => "vpc-cni",
            Self::CoreDns => "coredns",
            Self::Other(name) => name,
        }
    }

    pub fn is_default(&self) -> bool {
        !matches!(self, Self::Other(_))
    }
}

impl fmt::Display for Addon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Addon {
    type Err = ParseError;

    /// Takes the name exactly as EKS returns it.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let well_formed = text.len() <= 100
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        if !well_formed {
            return Err(ParseError::new(text, "an add-on name"));
        }
        let default = Self::DEFAULTS.into_iter().find(|addon| addon.as_str() == text);
        Ok(default.unwrap_or_else(|| Self::Other(text.into())))
    }
}

serde_as_text!(Addon);
