//! What a scenario expects, and how outcomes are compared with it.

use std::{collections::BTreeMap, fmt::Display};

use addonkeeper_core::{
    outcome::{AddonOutcome, AddonResult, Outcome, Replicas, Status},
    reason::Reason,
};
use addonkeeper_sandbox::kube::ObjectRef;
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value;

/// Omitted fields are not checked.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Expectations {
    /// By name, with wildcards.
    pub clusters: BTreeMap<String, ClusterExpectation>,
    pub fleet: Vec<FleetExpectation>,
    /// Every distinct alert in order, each as substrings of its text.
    pub alerts: Option<Vec<Vec<String>>>,
    /// Subsets of events that were published, in any order.
    pub events: Vec<Value>,
    /// Bounds on the product's calls, by `service:Operation` with wildcards.
    pub calls: BTreeMap<String, Bounds>,
    /// Bounds on the product's calls that were refused, by `service:Operation ErrorCode` with
    /// wildcards.
    pub call_errors: BTreeMap<String, Bounds>,
    /// Every failed invocation in order, with wildcards.
    pub failures: Option<Vec<String>>,
    /// Text that no audit record, event or alert may contain.
    pub secrets: Vec<String>,
    pub dead_letters: usize,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ClusterExpectation {
    /// Every outcome that is not `waiting`, in order.
    pub outcomes: Option<Vec<OutcomeExpectation>>,
    /// Outcomes of any status, each of which was published at some time.
    pub sometime: Vec<OutcomeExpectation>,
    pub last: Option<OutcomeExpectation>,
    /// Every write to add-ons and Kubernetes objects, in order, with wildcards.
    pub writes: Option<Vec<String>>,
    /// Every write to the product's own access entry, in order.
    pub access: Option<Vec<String>>,
    pub no_write_before: Option<SignedDuration>,
    pub no_write_after: Option<SignedDuration>,
    /// A subset of each managed add-on at the end, or null. `configuration` is its parsed values,
    /// and `podIdentity` whether it has an association.
    pub addons: BTreeMap<String, Value>,
    /// A subset of each object at the end, or null.
    pub objects: BTreeMap<ObjectRef, Value>,
    /// Substrings that the cluster's audit records contain.
    pub audit: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct OutcomeExpectation {
    pub status: Option<Status>,
    /// Every finding's reason, in any order.
    pub findings: Option<Vec<Reason>>,
    /// Substrings of the findings' messages.
    pub says: Vec<String>,
    pub addons: BTreeMap<String, AddonExpectation>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct AddonExpectation {
    pub result: Option<AddonResult>,
    pub reason: Option<Reason>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub verified: Option<bool>,
    pub replicas: Option<Replicas>,
    /// Substrings of the message.
    pub says: Vec<String>,
}

/// How many clusters end with such an outcome, or receive such a write.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FleetExpectation {
    pub last: Option<OutcomeExpectation>,
    pub write: Option<String>,
    pub clusters: Bounds,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Bounds {
    pub at_least: usize,
    pub at_most: Option<usize>,
}

impl Bounds {
    pub(crate) fn describe_violation(self, count: usize) -> Option<String> {
        match self.at_most {
            Some(limit) if count > limit => Some(format!("{count}, expected at most {limit}")),
            _ => (count < self.at_least)
                .then(|| format!("{count}, expected at least {}", self.at_least)),
        }
    }
}

impl OutcomeExpectation {
    /// Every way in which `outcome` differs.
    pub(crate) fn list_differences(&self, outcome: &Outcome) -> Vec<String> {
        let mut found =
            Vec::from_iter(describe_difference("status", &self.status, Some(&outcome.status)));
        let reasons = |mut reasons: Vec<Reason>| {
            reasons.sort();
            format!("[{}]", reasons.iter().map(Reason::to_string).collect::<Vec<_>>().join(", "))
        };
        let findings = reasons(outcome.findings.iter().map(|finding| finding.reason).collect());
        found.extend(describe_difference(
            "findings",
            &self.findings.clone().map(reasons),
            Some(&findings),
        ));
        let messages: Vec<_> =
            outcome.findings.iter().map(|finding| finding.message.as_str()).collect();
        found.extend(
            find_missing_substrings(&self.says, &messages.join(" "))
                .map(|substring| format!("no finding says `{substring}`: {messages:?}")),
        );
        for (name, expected) in &self.addons {
            match outcome.addons.iter().find(|addon| addon.name.to_string() == *name) {
                Some(addon) => found.extend(expected.list_differences(addon)),
                None => found.push(format!("{name} is not in it")),
            }
        }
        found
    }
}

impl AddonExpectation {
    fn list_differences(&self, addon: &AddonOutcome) -> Option<String> {
        let counts = |replicas: Replicas| format!("{} to {}", replicas.before, replicas.after);
        let fields = [
            describe_difference("result", &self.result, Some(&addon.result)),
            describe_difference("reason", &self.reason, Some(&addon.reason)),
            describe_difference("from", &self.from, addon.from.as_ref()),
            describe_difference("to", &self.to, addon.to.as_ref()),
            describe_difference("verified", &self.verified, Some(&addon.verified)),
            describe_difference(
                "replicas",
                &self.replicas.map(counts),
                addon.replicas.map(counts).as_ref(),
            ),
        ];
        let substrings = find_missing_substrings(&self.says, &addon.message)
            .map(|substring| format!("it does not say `{substring}`"));
        let found: Vec<_> = fields.into_iter().flatten().chain(substrings).collect();
        (!found.is_empty()).then(|| {
            format!("{}: {}. Its message: {}", addon.name, found.join("; "), addon.message)
        })
    }
}

fn describe_difference<T: PartialEq + Display>(
    field: &str,
    expected: &Option<T>,
    actual: Option<&T>,
) -> Option<String> {
    let expected = expected.as_ref().filter(|expected| actual != Some(expected))?;
    Some(format!(
        "{field} is {}, expected {expected}",
        actual.map_or("missing".into(), T::to_string)
    ))
}

/// The `substrings` that are not in `text`.
pub(crate) fn find_missing_substrings<'a>(
    substrings: &'a [String],
    text: &'a str,
) -> impl Iterator<Item = &'a String> {
    substrings.iter().filter(|substring| !text.contains(*substring))
}
