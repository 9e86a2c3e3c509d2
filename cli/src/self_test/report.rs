//! Compares the cluster's findings with the sandbox's.

use addonkeeper_core::arn::ClusterArn;
use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::probe::{Finding, Findings};
use crate::{exit::Exit, render};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
enum Comparison {
    Same,
    Differs,
    #[strum(to_string = "not settled")]
    NotSettled,
}

#[derive(Serialize)]
struct Check<'a> {
    topic: &'a str,
    check: &'a str,
    verdict: Comparison,
    seen: Option<&'a str>,
    sandbox: &'a str,
    /// Why the check has no result.
    reason: Option<&'a str>,
    evidence: Option<&'a Value>,
}

fn compare<'a>(expected: &'a Finding, findings: &'a Findings) -> Check<'a> {
    let Finding { topic, check, answer, .. } = expected;
    let found = findings.recorded.iter().find(|found| found.check == *check);
    let reason = findings.topic_errors.get(topic).map_or("interrupted", String::as_str);
    Check {
        topic,
        check,
        verdict: match found {
            Some(found) if found.answer == *answer => Comparison::Same,
            Some(_) => Comparison::Differs,
            None => Comparison::NotSettled,
        },
        seen: found.map(|found| found.answer.as_str()),
        sandbox: answer,
        reason: found.is_none().then_some(reason),
        evidence: found.map(|found| &found.evidence),
    }
}

pub fn print(
    json: bool,
    cluster: &ClusterArn,
    findings: &Findings,
    expected: &Findings,
    leftovers: &[String],
) -> Result<Exit> {
    let checks =
        Vec::from_iter(expected.recorded.iter().map(|expected| compare(expected, findings)));
    let [same, differing, unsettled_count] =
        [Comparison::Same, Comparison::Differs, Comparison::NotSettled]
            .map(|verdict| checks.iter().filter(|check| check.verdict == verdict).count());
    // A topic can fail after its last finding, for example when an upgrade fails.
    for (topic, reason) in &findings.topic_errors {
        if !checks.iter().any(|check| check.topic == topic && check.reason.is_some()) {
            render::print_note(format!("After the checks of {topic}: {reason}"));
        }
    }
    if json {
        render::print_json(&json!({ "cluster": cluster, "checks": checks, "left": leftovers }))?;
    } else {
        let rows = checks.iter().map(|check| {
            let seen =
                check.seen.map(str::to_owned).or(check.reason.map(|reason| format!("({reason})")));
            let verdict = check.verdict.to_string();
            [check.check.into(), verdict, check.sandbox.into(), seen.unwrap_or_default()]
        });
        render::print(format!(
            "{}\n\n{same} same, {differing} differing, {unsettled_count} not settled. \
             --output json has the events and EKS's messages.",
            render::format_table(["CHECK", "VERDICT", "SANDBOX", "SEEN"], rows)
        ))?;
    }
    Ok(match (differing, unsettled_count) {
        (0, 0) => Exit::Done,
        (0, _) => Exit::Blocked,
        _ => Exit::Failed,
    })
}
