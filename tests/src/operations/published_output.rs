//! Events, alerts and logs, and the references that describe them.

use std::{collections::BTreeSet, fmt::Write, io::Read, sync::Arc};

use addonkeeper_core::reason::Reason;
use serde_json::Value;
use strum::VariantArray;
use tracing::{Dispatch, Level, subscriber::NoSubscriber};
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{TestDirectory, assert_contains_all, assert_has_line};
use crate::repository;

const SECRETS: &str = r#"
about: Secrets in configuration and in an environment go through each kind of change.
clusters:
  - { name: update, version: "1.33", defaults: managed }
  - { name: schema, version: "1.33", defaults: managed }
  - name: adopt
    version: "1.33"
    kubernetes:
      patches:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [{ name: aws-node, env: [{ name: ADDITIONAL_ENI_TAGS, value: '{"a":"hunter2"}' }] }] } } }
  - name: revert
    version: "1.33"
    defaults: managed
    managed: { vpc-cni: { configurationValues: '{"env": {"ADDITIONAL_ENI_TAGS": "hunter2-before"}}' } }
policies:
  - { id: default, addons: { kube-proxy: skip, coredns: skip } }
  - { id: "${schema}", addons: { vpc-cni: { configuration: { env: hunter2 } } } }
  - { id: "${adopt}", addons: { vpc-cni: { selfManaged: adopt } } }
  - { id: "${revert}", addons: { vpc-cni: { configuration: { env: { ADDITIONAL_ENI_TAGS: hunter2 } } } } }
events:
  - putPolicy: { id: "${update}", addons: { vpc-cni: { configuration: { env: { ADDITIONAL_ENI_TAGS: hunter2 } } } } }
  - putPolicy: { id: "profile:broken", addons: { vpc-cni: { configuration: '{"env": hunter2: [' } } }
  - { at: 5m, upgrade: { to: "1.34" } }
  - { at: 2h, cluster: revert, revert: {} }
expect:
  clusters:
    update: { addons: { vpc-cni: { configuration: { env: { ADDITIONAL_ENI_TAGS: hunter2 } } } } }
    schema: { last: { addons: { vpc-cni: { reason: invalid-configuration } } } }
    adopt: { addons: { vpc-cni: { configuration: { env: { ADDITIONAL_ENI_TAGS: '{"a":"hunter2"}' } } } } }
    revert:
      last: { addons: { vpc-cni: { reason: reverted-on-request } } }
      addons: { vpc-cni: { configuration: { env: { ADDITIONAL_ENI_TAGS: hunter2-before } } } }
"#;

#[tokio::test]
async fn secret_appears_in_no_record_event_alert_log_or_report() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let layer =
        tracing_subscriber::fmt::layer().json().with_writer(Arc::new(file.reopen().unwrap()));
    let log_targets = Targets::new()
        .with_targets([("addonkeeper_engine", Level::TRACE), ("metrics", Level::TRACE)]);
    // With only one dispatcher, another test's thread can disable a callsite globally.
    let _second = Dispatch::new(NoSubscriber::new());
    let _logging = tracing::subscriber::set_default(
        tracing_subscriber::registry().with(layer.with_filter(log_targets)),
    );
    let (directory, report) = TestDirectory::from_scenario(SECRETS).await;

    let mut log = String::new();
    file.as_file().read_to_string(&mut log).unwrap();
    assert_has_line(&log, &["\"intent\"", &report.outcomes.last().unwrap().outcome.run]);
    assert_contains_all(&log, &["RunsSucceeded"]);
    let outputs = [
        (log, "vpc-cni"),
        (Value::from(report.audit).to_string(), "ADDITIONAL_ENI_TAGS"),
        (Value::from(report.events).to_string(), "ADDITIONAL_ENI_TAGS"),
        (report.alerts.join("\n"), "invalid-configuration"),
        (directory.json(&["status"]).await.to_string(), "invalid-configuration"),
        (std::fs::read_to_string(directory.write_report().await).unwrap(), "ADDITIONAL_ENI_TAGS"),
    ];
    for (text, marker) in outputs {
        assert_contains_all(&text, &[marker]);
        assert_eq!(text.lines().find(|line| line.contains("hunter2")), None);
    }
}

const BLOCKED_FLEET: &str = r#"
about: A block outlasts several sweeps and then changes its reason, while another cluster only waits.
runFor: 8h
sweepEvery: 1h
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    managed: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } }
  - { name: waits, version: "1.33", defaults: managed }
policies: [id: default, { id: "${waits}", mode: paused }]
events:
  - upgrade: { to: "1.34" }
  - { at: 210m, putPolicy: { id: "${prod}", addons: { vpc-cni: { version: v1.21.9-eksbuild.1 } } } }
  - { at: 5h, putPolicy: { id: "profile:typo", mdoe: observe } }
  - { at: 6h, putPolicy: { id: "profile:typo", mdoe: observe, wave: 1 } }
expect:
  clusters: { waits: { last: { status: waiting } } }
"#;

#[tokio::test]
async fn alert_is_sent_once_per_reason_and_never_for_waiting() {
    let (_, report) = TestDirectory::from_scenario(BLOCKED_FLEET).await;
    let expected = ["role-not-passable", "version-not-offered", "profile:typo"];
    assert_eq!(report.alerts.len(), expected.len(), "{:#?}", report.alerts);
    report
        .alerts
        .iter()
        .zip(expected)
        .for_each(|(alert, reason)| assert_contains_all(alert, &[reason]));
}

/// Inserts every leaf path of `value`, with its type, into `into`.
fn collect_typed_paths(value: &Value, path: &str, into: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, field)| collect_typed_paths(field, &format!("{path}.{key}"), into)),
        Value::Array(entries) => {
            entries.iter().for_each(|entry| collect_typed_paths(entry, &format!("{path}[]"), into))
        }
        leaf => _ = into.insert(format!("{path}: {:?}", std::mem::discriminant(leaf))),
    }
}

#[tokio::test]
async fn sample_events_match_the_structure_of_published_events() {
    let mut real = TestDirectory::from_scenario(SECRETS).await.1.events;
    let breaker = r#"
about: A version that crashes on two clusters opens its breaker.
clusters: [{ name: c, count: 2, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default, addons: { vpc-cni: skip } }]
events: [upgrade: { to: "1.34" }]
"#;
    real.extend(TestDirectory::from_scenario(breaker).await.1.events);
    let read =
        |entry: std::io::Result<std::fs::DirEntry>| std::fs::read(entry.unwrap().path()).unwrap();
    let files = std::fs::read_dir(repository("events/out")).unwrap().map(read);
    let samples: Vec<Value> = files.map(|bytes| serde_json::from_slice(&bytes).unwrap()).collect();
    let collect_all_paths = |events: &[Value]| {
        let mut paths = BTreeSet::new();
        events.iter().for_each(|event| {
            collect_typed_paths(event, event["detail-type"].as_str().unwrap(), &mut paths)
        });
        paths
    };
    let differences: Vec<_> = collect_all_paths(&samples)
        .symmetric_difference(&collect_all_paths(&real))
        .cloned()
        .collect();
    assert!(differences.is_empty(), "{differences:#?}\n{:#}", Value::from(real));
    for sample in samples.iter().filter(|sample| sample["detail-type"] == "Run Outcome") {
        serde_json::from_value::<addonkeeper_core::outcome::Outcome>(sample["detail"].clone())
            .unwrap();
    }
}

#[test]
fn the_reference_of_reason_codes_is_not_stale() {
    let mut page = String::from(
        "# Reason codes\n\n\
         Each add-on's result and each finding has a reason code. Codes are never renamed, so scripts and event rules may match on them.\n\
         `addonkeeper audit --reason CODE` finds the records that have one.\n\n\
         This page is generated from `shared/core/src/reason.rs` by `ADDONKEEPER_UPDATE=1 cargo test -p addonkeeper-tests reason_codes`.\n",
    );
    for reason in Reason::VARIANTS {
        let heading = match reason {
            Reason::Synced => Some("Changed"),
            Reason::UpToDate => Some("Left alone"),
            Reason::InProgress => Some("Waiting"),
            Reason::InvalidPolicy => Some("Blocked"),
            Reason::UpdateFailed => Some("Failed"),
            Reason::UndeclaredCni => Some("Findings"),
            _ => None,
        };
        if let Some(heading) = heading {
            writeln!(page, "\n## {heading}\n\n| Code | Meaning | What to do |\n|---|---|---|")
                .unwrap();
        }
        writeln!(page, "| `{reason}` | {} | {} |", reason.meaning(), reason.advice()).unwrap();
    }
    let file = repository("docs/reasons.md");
    if std::env::var_os("ADDONKEEPER_UPDATE").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "docs/reasons.md is stale: its first lines say how to regenerate it"
    );
}
