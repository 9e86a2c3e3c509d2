//! Values that are derived from `Display` or `Debug` text, stored, and compared by a later release.

use addonkeeper_sandbox::Call;
use addonkeeper_scenario::World;
use jiff::SignedDuration;
use serde_json::Value;

use super::{
    parse_body,
    recording::{Checkpoint, read_all_checkpoints, read_checkpoints},
    restore::restore_checkpoint,
};

/// Replaces a recorded value, so that a test passes only if the current code derives it again.
const PLACEHOLDER: &str = "placeholder";

fn find_text(bodies: impl IntoIterator<Item = Value>, pointer: &str) -> Option<String> {
    bodies.into_iter().find_map(|body| Some(body.pointer(pointer)?.as_str()?.into()))
}

fn read_state_bodies(world: &World) -> Vec<Value> {
    world.sandbox.items("StateTable").unwrap().iter().map(parse_body).collect()
}

/// The first checkpoint with text at `pointer` in a state item, and that text.
fn find_checkpoint(recording_name: &str, pointer: &str) -> (Checkpoint, String) {
    let found = read_checkpoints(recording_name).into_iter().find_map(|checkpoint| {
        let text = find_text(checkpoint.list_state_bodies(), pointer)?;
        Some((checkpoint, text))
    });
    found.unwrap_or_else(|| panic!("no checkpoint of {recording_name} has {pointer}"))
}

/// `pointer` is into format 1.
async fn assert_derived_again(recording_name: &str, pointer: &str) {
    let (mut checkpoint, expected) = find_checkpoint(recording_name, pointer);
    checkpoint.replace_text(&expected, PLACEHOLDER);
    let world = restore_checkpoint(&checkpoint).await;
    let report = world.run_scenario().await.unwrap();
    let actual = find_text(read_state_bodies(&world), &pointer.replace("/open/run", "/runs/0/run"));
    assert_eq!(actual, Some(expected), "{pointer} after {checkpoint}\n{report}");
}

#[tokio::test]
async fn the_settings_fingerprint_matches_the_recorded_one() {
    assert_derived_again("derived/settings-fingerprint", "/memory/addons/coredns/set/settings")
        .await;
}

#[tokio::test]
async fn the_try_basis_matches_the_recorded_one() {
    assert_derived_again("derived/try-basis", "/open/run/addons/coredns/lastTry/basis").await;
}

#[tokio::test]
async fn the_policy_hash_matches_the_recorded_one() {
    assert_derived_again("derived/policy-hash", "/policyHash").await;
}

#[tokio::test]
async fn the_alerted_key_matches_the_recorded_one() {
    assert_derived_again("derived/alerted", "/alerted/0").await;
}

#[tokio::test]
async fn the_unreachable_error_name_matches_the_recorded_one() {
    assert_derived_again("derived/unreachable", "/unreachable").await;
}

#[tokio::test]
async fn the_waiter_key_and_body_match_the_recorded_ones() {
    let (mut checkpoint, key) = find_checkpoint("scheduling/waiter", "/queued");
    let is_waiter = |item: &&Value| item["scope"] == "waiting";
    let recorded = checkpoint.list_items("StateTable").find(is_waiter).unwrap()["body"].clone();
    checkpoint.replace_text(&key, PLACEHOLDER);
    let world = restore_checkpoint(&checkpoint).await;
    // A sweep reconciles the waiting cluster while the other still holds the slot.
    world.sandbox.fire_schedules(world.sandbox.hub()).unwrap();
    let report = world.run(&[], Some(SignedDuration::from_secs(5))).await.unwrap();
    let items = world.sandbox.items("StateTable").unwrap();
    let waiters =
        items.iter().filter(is_waiter).map(|item| (item["key"].clone(), parse_body(item)));
    assert_eq!(Vec::from_iter(waiters), [(key.into(), recorded)], "{report}");
}

/// The tokens of the EKS creates and updates that are stored with no receipt and had no effect.
fn list_unapplied_tokens(checkpoint: &Checkpoint) -> Vec<Value> {
    let progress = checkpoint.list_addon_progress();
    let intents = progress.iter().map(|progress| &progress["open"]).filter(|intent| {
        let write = &intent["step"]["write"];
        let has_token = |request: &Value| request["clientRequestToken"] == intent["token"];
        intent["receipt"] == "unknown"
            && write.get("create").or(write.get("update")).is_some()
            && !checkpoint.list_earlier_writes().any(|write| has_token(&write.request))
    });
    intents.map(|intent| intent["token"].clone()).collect()
}

#[tokio::test]
async fn an_unacknowledged_write_is_retried_with_its_recorded_token() {
    let mut token_count = 0;
    for checkpoint in read_all_checkpoints() {
        let tokens = list_unapplied_tokens(&checkpoint);
        if tokens.is_empty() {
            continue;
        }
        let report = restore_checkpoint(&checkpoint).await.run_scenario().await.unwrap();
        let writes = report.calls.iter().filter(|call| call.is_cluster_write());
        let requests = Vec::from_iter(writes.map(Call::request));
        for token in tokens {
            let uses = requests.iter().filter(|request| request["clientRequestToken"] == token);
            assert_eq!(uses.count(), 1, "writes with {token} after {checkpoint}\n{report}");
            token_count += 1;
        }
    }
    // An installation, two updates, an adoption, an import for removal, and two rollbacks.
    assert!(token_count >= 7, "only {token_count} tokens were checked");
}
