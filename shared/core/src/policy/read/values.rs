//! Parsers for scalar values.

use std::fmt::Display;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use strum::VariantArray;

use crate::{
    ParseError,
    addon::Addon,
    policy::{
        fields::{AddonKey, Key},
        limits,
        problem::Problem,
        spelling,
        tree::{Node, NodeValue},
    },
};

/// The non-blank members of a list. Any other node is treated as a one-element list.
pub(super) fn list_members(node: &Node) -> impl Iterator<Item = &Node> {
    let all = match &node.content {
        NodeValue::List(nodes) => nodes,
        _ => std::slice::from_ref(node),
    };
    all.iter().filter(|node| !node.is_blank())
}

pub(super) fn parse_keyword<K: Copy + Display + VariantArray>(text: &str) -> Result<K, Problem> {
    let found = K::VARIANTS.iter().find(|word| spelling::is_same_word(&word.to_string(), text));
    found
        .copied()
        .ok_or_else(|| new_problem("unknown value", spelling::suggest_fix(text, K::VARIANTS)))
}

/// Rejects YAML 1.1's `yes` and `off`, which parsers interpret inconsistently.
pub(super) fn parse_bool(text: &str) -> Result<bool, Problem> {
    let build_problem = |_| new_problem("unknown value", "write true or false");
    text.to_ascii_lowercase().parse().map_err(build_problem)
}

pub(super) fn parse_u32(text: &str) -> Result<u32, Problem> {
    let build_problem = |_| new_problem("not a whole number in range", "write one such as 0 or 2");
    text.strip_suffix(".0").unwrap_or(text).parse().map_err(build_problem)
}

pub(super) fn parse_duration(text: &str) -> Result<SignedDuration, Problem> {
    if text == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let span = text.to_ascii_lowercase().parse::<Span>();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let max_duration = SignedDuration::from_hours(24 * limits::DURATION_DAYS);
    match duration {
        Ok(duration) if duration > max_duration => {
            Err(new_problem(format!("longer than {} days", limits::DURATION_DAYS), "shorten it"))
        }
        Ok(duration) if !duration.is_negative() && duration.subsec_nanos() == 0 => Ok(duration),
        _ => Err(new_problem(
            "not a duration",
            "write a number and a unit, such as 90s, 45m, 12h or 7d",
        )),
    }
}

/// The value of `customCni`, in lower case. `None` is `none`.
pub(in crate::policy) fn parse_cni_name(text: &str) -> Result<Option<String>, Problem> {
    let name = text.trim().to_lowercase();
    let well_formed = name.len() <= 100
        && name.starts_with(char::is_alphanumeric)
        && name.ends_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || " -_.+/".contains(c));
    let reject =
        |message| Err(new_problem(message, "name the other CNI, such as cilium, or write none"));
    match spelling::normalize(&name).as_str() {
        "none" | "false" => Ok(None),
        "vpccni" | "awsnode" | "awsvpccni" | "amazonvpccni" | "aws" | "default" => {
            reject("not a custom CNI")
        }
        "true" | "yes" | "no" | "on" | "off" | "null" | "n/a" | "0" | "1" => reject("not a name"),
        _ if !well_formed => reject("not a name"),
        _ => Ok(Some(name)),
    }
}

pub(super) fn new_problem(fault: impl Into<Box<str>>, fix: impl Into<Box<str>>) -> Problem {
    Problem::new(None, fault, fix)
}

/// Names that are checked for typos. Any other name is accepted verbatim.
const WELL_KNOWN: [&str; 10] = [
    "amazon-cloudwatch-observability",
    "aws-ebs-csi-driver",
    "aws-efs-csi-driver",
    "aws-fsx-csi-driver",
    "aws-guardduty-agent",
    "aws-mountpoint-s3-csi-driver",
    "eks-node-monitoring-agent",
    "eks-pod-identity-agent",
    "metrics-server",
    "snapshot-controller",
];

/// Rejects likely typos: accepting `vpc-cin: skip` as another add-on would leave vpc-cni synced.
pub(in crate::policy) fn parse_addon_name(text: &str) -> Result<Addon, Problem> {
    let normalized = spelling::normalize(text);
    let known = || ["kube-proxy", "vpc-cni", "coredns"].into_iter().chain(WELL_KNOWN);
    let exact = if normalized == "awsnode" {
        Some("vpc-cni")
    } else {
        known().find(|name| spelling::is_same_word(name, text))
    };
    if exact.is_none() {
        let nearest = match normalized.as_str() {
            "cni" | "vpc" | "awscni" => Some("vpc-cni"),
            "dns" | "kubedns" => Some("coredns"),
            "proxy" => Some("kube-proxy"),
            _ => (known().take(3).find(|name| normalized.contains(&spelling::normalize(name))))
                .or_else(|| spelling::find_nearest(text, known().take(3), 2))
                .or_else(|| spelling::find_nearest(text, ["aws-node"], 2).map(|_| "vpc-cni"))
                .or_else(|| spelling::find_nearest(text, WELL_KNOWN, 1)),
        };
        if let Some(nearest) = nearest {
            return Err(new_problem("unknown add-on", format!("did you mean `{nearest}`?")));
        }
        let mut keys =
            Key::ALL.iter().map(Key::as_ref).chain(AddonKey::ALL.iter().map(AddonKey::as_ref));
        if keys.any(|key| spelling::is_same_word(key, text)) {
            return Err(new_problem("this is a field, not an add-on", "check its indentation"));
        }
    }
    let name = exact.map_or_else(|| text.trim().to_ascii_lowercase(), String::from);
    name.parse().map_err(|error: ParseError| {
        new_problem(error.describe_without_text(), "use the name that `aws eks list-addons` shows")
    })
}
