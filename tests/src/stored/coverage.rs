//! The recordings hold every in-flight state and every queue message of 8ebeed6.

use std::collections::BTreeSet;

use serde_json::Value;

use super::recording::read_all_checkpoints;

/// Asserts that the enums at `pointer` in `values` have exactly the space-separated variants.
#[track_caller]
fn assert_variants(values: &[Value], pointer: &str, expected: &str) {
    let enums = values.iter().filter_map(|value| value.pointer(pointer));
    let variants = enums.filter_map(|value| match value {
        Value::Object(fields) => fields.keys().next().map(String::as_str),
        other => other.as_str(),
    });
    assert_eq!(BTreeSet::from_iter(variants), expected.split(' ').collect(), "{pointer}");
}

#[test]
fn the_recordings_have_every_in_flight_state() {
    let checkpoints = read_all_checkpoints();
    let states = Vec::from_iter(checkpoints.iter().flat_map(|one| one.list_state_bodies()));
    assert_variants(&states, "/open/run/goal", "policy rollout abandoned revert");
    assert_variants(&states, "/open/run/goal/revert/coredns/way", "managed in-place");
    let optional_fields =
        "/setAside/run /queued /requests/0 /unpublished/0 /leaseUntil /terminalUntil /calls/0";
    for pointer in optional_fields.split(' ') {
        let is_set = |state: &Value| state.pointer(pointer).is_some_and(|value| !value.is_null());
        assert!(states.iter().any(is_set), "no state has {pointer}");
    }

    let progress = Vec::from_iter(checkpoints.iter().flat_map(|one| one.list_addon_progress()));
    assert_variants(&progress, "/sequel", "failed-create revert finish-removal");
    assert_variants(&progress, "/open/step/purpose", "sync install adopt remove revert clean-up");
    assert_variants(&progress, "/open/step/write", "create update delete patch delete-objects");
    assert_variants(&progress, "/open/receipt", "unknown accepted deleted throttled stale refused");
    assert_variants(&progress, "/open/receipt/refused/0", "pass-role iam rbac invalid");
}

#[test]
fn the_recordings_have_every_queue_message() {
    let messages = read_all_checkpoints().into_iter().flat_map(|checkpoint| checkpoint.messages);
    let bodies = messages.map(|message| serde_json::from_str::<Value>(&message.body).unwrap());
    let (requests, jobs): (Vec<_>, Vec<_>) = bodies.partition(|body| body.get("cause").is_some());
    assert_variants(&requests, "/cause", "event call look slot review request doctor");
    assert_variants(&requests, "/cause/review", "refresh policy-edit sweep");
    assert_variants(&requests, "/cause/request/ask", "sync revert rollout");
    assert_variants(&jobs, "", "scopes clusters notice rollout missing");
}
