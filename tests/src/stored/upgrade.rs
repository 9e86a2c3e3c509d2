//! A stack that is upgraded from 8ebeed6 at any checkpoint finishes its work, with no write repeated.

use std::collections::BTreeMap;

use addonkeeper_scenario::Report;
use serde_json::json;

use super::{
    recording::{Checkpoint, Content, read_topic_checkpoints},
    restore::restore_checkpoint,
};

/// Each run that `checkpoint` names must end with the status that it had without the upgrade.
fn check_run_statuses(checkpoint: &Checkpoint, report: &Report) -> Vec<String> {
    let states = checkpoint.list_state_bodies().map(|body| body.to_string());
    let messages = checkpoint.messages.iter().map(|message| message.body.clone());
    let stored_text = String::from_iter(states.chain(messages));
    let mut expected_statuses = BTreeMap::new();
    for entry in &checkpoint.later_entries {
        if let Content::Outcome { run, status, .. } = &entry.content
            && stored_text.contains(run)
        {
            expected_statuses.insert(run, json!(status));
        }
    }
    let outcomes = report.list_final_outcomes();
    let problems = expected_statuses.into_iter().filter_map(|(run, expected)| {
        let outcome = outcomes.iter().find(|outcome| outcome.run == *run);
        let actual = json!(outcome.map(|outcome| outcome.status));
        (actual != expected).then(|| format!("run {run} has status {actual}, expected {expected}"))
    });
    problems.collect()
}

async fn assert_upgrades_finish(topic: &str) {
    let mut failures = Vec::new();
    for checkpoint in read_topic_checkpoints(topic) {
        let mut report = restore_checkpoint(&checkpoint).await.run_scenario().await.unwrap();
        report.problems.extend(check_run_statuses(&checkpoint, &report));
        if !report.problems.is_empty() {
            failures.push(format!("upgraded at {checkpoint}:\n{report}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn an_update_finishes_after_an_upgrade() {
    assert_upgrades_finish("update").await;
}

#[tokio::test]
async fn an_adoption_finishes_after_an_upgrade() {
    assert_upgrades_finish("adoption").await;
}

#[tokio::test]
async fn a_removal_finishes_after_an_upgrade() {
    assert_upgrades_finish("removal").await;
}

#[tokio::test]
async fn a_rollback_finishes_after_an_upgrade() {
    assert_upgrades_finish("rollback").await;
}

#[tokio::test]
async fn a_rollout_finishes_after_an_upgrade() {
    assert_upgrades_finish("rollout").await;
}

#[tokio::test]
async fn queued_paused_and_unpublished_work_finishes_after_an_upgrade() {
    assert_upgrades_finish("scheduling").await;
}

#[tokio::test]
async fn stored_hashes_and_keys_still_suppress_repeats_after_an_upgrade() {
    assert_upgrades_finish("derived").await;
}
