//! Checks a report against the scenario's expectations.

use std::collections::{BTreeMap, HashMap, HashSet};

use addonkeeper_core::outcome::{Outcome, Status};
use addonkeeper_sandbox::{get_last_segment, kube, wildcard_match};
use serde_json::Value;

use crate::{
    Error, Report, World, Write,
    expect::{Bounds, ClusterExpectation, FleetExpectation, find_missing_substrings},
    invariants,
    report::format_summary,
};

/// The part of a report that is about one cluster.
#[derive(Default)]
struct History<'a> {
    outcomes: Vec<&'a Outcome>,
    writes: Vec<&'a Write>,
    audit: Vec<&'a Value>,
}

impl World {
    pub(crate) async fn check(&self, report: &Report) -> Result<Vec<String>, Error> {
        let expect = &self.scenario.expect;
        let mut problems = invariants::check_invariants(self, report)?;
        let histories = group_by_cluster(report);
        for (pattern, expected) in &expect.clusters {
            for arn in self.find_cluster_arns(pattern) {
                let empty_history = History::default();
                let history = histories.get(arn).unwrap_or(&empty_history);
                let mut found = check_outcomes(expected, &history.outcomes);
                found.extend(check_writes(expected, &history.writes, report));
                found.extend(self.check_state(expected, arn).await?);
                if !expected.audit.is_empty() {
                    let audit: String = history.audit.iter().map(ToString::to_string).collect();
                    found.extend(
                        find_missing_substrings(&expected.audit, &audit)
                            .map(|substring| format!("no audit record has `{substring}`")),
                    );
                }
                problems.extend(
                    found
                        .into_iter()
                        .map(|problem| format!("{}: {problem}", get_last_segment(arn))),
                );
            }
        }

        for (index, FleetExpectation { last, write, clusters }) in expect.fleet.iter().enumerate() {
            let is_match = |history: &&History| {
                let (outcome, writes) = (history.outcomes.last(), &history.writes);
                last.as_ref().is_none_or(|last| {
                    outcome.is_some_and(|outcome| last.list_differences(outcome).is_empty())
                }) && write
                    .as_ref()
                    .is_none_or(|write| writes.iter().any(|made| wildcard_match(write, &made.text)))
            };
            let violation =
                clusters.describe_violation(histories.values().filter(is_match).count());
            problems.extend(violation.map(|violation| {
                format!("clusters that match fleet entry {}: {violation}", index + 1)
            }));
        }
        problems.extend(check_call_counts(&expect.calls, &report.count_calls()));
        problems.extend(check_call_counts(&expect.call_errors, &report.count_call_errors()));
        if let Some(expected) = &expect.failures
            && !matches_pairwise(expected, &report.failures, |pattern, text| {
                wildcard_match(pattern, text)
            })
        {
            problems.push(format!("the failures are {:?}, expected {expected:?}", report.failures));
        }
        for expected in expect.events.iter().map(|event| self.substitute_arns(event)) {
            if !report.events.iter().any(|event| kube::matches(&expected, event)) {
                problems.push(format!("no event was published that has {expected}"));
            }
        }
        if let Some(expected) = &expect.alerts {
            let mut seen = HashSet::new();
            let alerts: Vec<_> = report.alerts.iter().filter(|alert| seen.insert(*alert)).collect();
            if !matches_pairwise(expected, &alerts, |substrings, alert| {
                find_missing_substrings(substrings, alert).next().is_none()
            }) {
                problems.push(format!(
                    "the alerts are {alerts:#?}, expected ones that say {expected:?}"
                ));
            }
        }
        for secret in &expect.secrets {
            let leaks = report
                .audit
                .iter()
                .chain(&report.events)
                .filter(|item| item.to_string().contains(secret));
            problems.extend(leaks.map(|item| format!("the secret `{secret}` is in {item}")));
        }
        Ok(problems)
    }

    async fn check_state(
        &self,
        expected: &ClusterExpectation,
        arn: &str,
    ) -> Result<Vec<String>, Error> {
        let mut problems = Vec::new();
        let mut compare = |name: String, expected: &Value, actual: Option<Value>| {
            let actual = actual.unwrap_or_default();
            if !kube::matches(expected, &actual) {
                problems.push(format!("{name} should have {expected}, and is {actual}"));
            }
        };
        if !expected.addons.is_empty() {
            let mut addons = self.sandbox.addons(arn).await?;
            for (name, expected) in &expected.addons {
                let addon = addons.remove(name).map(|mut addon| {
                    let values =
                        addon["configurationValues"].as_str().map(serde_saphyr::from_str::<Value>);
                    if let Some(Ok(values)) = values {
                        addon["configuration"] = values;
                    }
                    addon["podIdentity"] = addon.get("podIdentityAssociations").is_some().into();
                    addon
                });
                compare(format!("the add-on {name}"), expected, addon);
            }
        }
        for (name, expected) in &expected.objects {
            let object = match self.sandbox.kubernetes(arn).await {
                Some(cluster) => {
                    cluster.get(name).await.map_err(addonkeeper_sandbox::Error::from)?
                }
                None => None,
            };
            compare(name.to_string(), expected, object);
        }
        Ok(problems)
    }
}

fn check_call_counts(
    expected: &BTreeMap<String, Bounds>,
    counts: &BTreeMap<String, usize>,
) -> Vec<String> {
    let check = |(pattern, bounds): (&String, &Bounds)| {
        let matching = counts.iter().filter(|(name, _)| wildcard_match(pattern, name));
        let violation = bounds.describe_violation(matching.map(|(_, count)| count).sum())?;
        Some(format!("calls of {pattern}: {violation}"))
    };
    expected.iter().filter_map(check).collect()
}

fn group_by_cluster(report: &Report) -> HashMap<&str, History<'_>> {
    let mut histories = HashMap::<_, History>::new();
    for published in &report.outcomes {
        let cluster = published.detail["cluster"].as_str().unwrap_or_default();
        histories.entry(cluster).or_default().outcomes.push(&published.outcome);
    }
    for write in &report.writes {
        histories.entry(&write.cluster).or_default().writes.push(write);
    }
    for record in &report.audit {
        let subject = record["subject"].as_str().filter(|subject| subject.starts_with("arn:"));
        if let Some(cluster) = subject {
            histories.entry(cluster).or_default().audit.push(record);
        }
    }
    histories
}

fn check_outcomes(expected: &ClusterExpectation, outcomes: &[&Outcome]) -> Vec<String> {
    let mut problems = Vec::new();
    if let Some(expected) = &expected.outcomes {
        let settled: Vec<_> =
            outcomes.iter().filter(|outcome| outcome.status != Status::Waiting).collect();
        if settled.len() != expected.len() {
            let found: Vec<_> = settled.iter().map(|outcome| format_summary(outcome)).collect();
            problems.push(format!(
                "expected {} outcomes besides waiting ones, got {found:#?}",
                expected.len()
            ));
        }
        for (index, (expected, outcome)) in expected.iter().zip(settled).enumerate() {
            let differences = expected.list_differences(outcome).into_iter();
            problems.extend(
                differences.map(|difference| format!("outcome {}: {difference}", index + 1)),
            );
        }
    }
    let mut find =
        |label: &str, expected: &crate::OutcomeExpectation, among: &[&Outcome]| match among
            .iter()
            .map(|outcome| expected.list_differences(outcome))
            .min_by_key(Vec::len)
        {
            Some(nearest) => {
                problems.extend(nearest.iter().map(|difference| format!("{label}: {difference}")))
            }
            None => problems.push("no outcome was published".into()),
        };
    for (index, expected) in expected.sometime.iter().enumerate() {
        find(&format!("the outcome nearest to `sometime` entry {}", index + 1), expected, outcomes);
    }
    if let Some(expected) = &expected.last {
        find("the last outcome", expected, &outcomes[outcomes.len().saturating_sub(1)..]);
    }
    problems
}

fn check_writes(expected: &ClusterExpectation, writes: &[&Write], report: &Report) -> Vec<String> {
    let mut problems = Vec::new();
    for (label, list, is_access) in
        [("writes", &expected.writes, false), ("access writes", &expected.access, true)]
    {
        let made: Vec<_> = writes
            .iter()
            .filter(|write| write.is_access == is_access)
            .map(|write| &write.text)
            .collect();
        if let Some(list) = list.as_ref().filter(|list| {
            !matches_pairwise(list, &made, |pattern, text| wildcard_match(pattern, text))
        }) {
            problems.push(format!("the {label} are {made:#?}, expected {list:#?}"));
        }
    }
    for write in writes.iter().filter(|write| !write.is_access) {
        let at = write.time.duration_since(report.start);
        if expected.no_write_before.is_some_and(|first| at < first)
            || expected.no_write_after.is_some_and(|last| at > last)
        {
            problems.push(format!("`{}` came at {at:#}, outside the expected time", write.text));
        }
    }
    problems
}

/// Whether the lists are equally long, and each pair matches.
fn matches_pairwise<E, A>(expected: &[E], actual: &[A], is_match: impl Fn(&E, &A) -> bool) -> bool {
    expected.len() == actual.len()
        && expected.iter().zip(actual).all(|(expected, actual)| is_match(expected, actual))
}
