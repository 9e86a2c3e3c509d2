//! A cluster's changes, readiness and deletion.

use addonkeeper_core::{
    hash_key::HashKey,
    message::RequestKind,
    run::Trigger,
    state::{Baseline, ClusterState, UpdateHistory, VersionChange},
    version::KubernetesVersion,
};

use super::fixture::{Fixture, START, seconds};
use crate::cluster::{
    change_detection,
    lifecycle::{self, ClusterObservation, Incarnation},
};

fn parse_version(minor: u32) -> KubernetesVersion {
    format!("1.{minor}").parse().unwrap()
}

fn build_change(id: &str, offset: i64, minor: u32, rollback: bool) -> VersionChange {
    VersionChange {
        id: id.into(),
        at: START + seconds(offset),
        version: Some(parse_version(minor)),
        rollback,
    }
}

#[test]
fn a_change_is_detected_from_the_version_or_from_an_update_after_the_baseline() {
    for (minor, newest, expected) in [
        (34, None, None),
        (35, None, Some(Trigger::Upgrade)),
        (33, None, Some(Trigger::Rollback)),
        (34, Some(build_change("known", 9, 34, false)), None),
        (34, Some(build_change("listed late", 0, 34, false)), None),
        (34, Some(build_change("new", 1, 34, false)), Some(Trigger::Upgrade)),
        (34, Some(build_change("new", 1, 34, true)), Some(Trigger::Rollback)),
    ] {
        let baseline = Baseline {
            at: START,
            version: parse_version(34),
            update: Some("known".into()),
            rolled_back: false,
        };
        let mut state = ClusterState { baseline: Some(baseline), ..ClusterState::default() };
        state.updates.newest = newest.clone();
        assert_eq!(
            change_detection::detect_change(&state, parse_version(minor)),
            expected,
            "{newest:?}"
        );
    }
}

#[test]
fn a_new_cluster_gets_a_run_only_for_a_change_since_its_scope_was_watched() {
    for (created_offset, newest, expected) in [
        (-1, None, None),
        (0, None, Some(Trigger::Create)),
        (-9, Some(build_change("old", -1, 34, false)), None),
        (-9, Some(build_change("new", 0, 34, false)), Some(Trigger::Upgrade)),
        (-9, Some(build_change("new", 0, 34, true)), Some(Trigger::Rollback)),
    ] {
        let created_at = Some(START + seconds(created_offset));
        let updates = UpdateHistory { created_at, newest, ..UpdateHistory::default() };
        let state = ClusterState { updates, ..ClusterState::default() };
        assert_eq!(
            change_detection::detect_first_change(&state, START),
            expected,
            "{:?}",
            state.updates
        );
    }
}

#[test]
fn a_version_that_differs_from_the_newest_update_is_accepted_after_20_minutes() {
    let mut fixture = Fixture::new("");
    fixture.state.updates.newest = Some(build_change("update", 0, 35, false));
    let observation = ClusterObservation { created_at: START, version: Some(parse_version(34)) };
    for (elapsed, requeue_after) in [(0, Some(15)), (1140, Some(19)), (1200, None)] {
        fixture.now = START + seconds(elapsed);
        let (decision, version) = lifecycle::check_readiness(&fixture.to_input(), observation);
        assert_eq!(
            (fixture.apply(decision), version.is_some()),
            (requeue_after.map(seconds), requeue_after.is_none())
        );
    }
    fixture.start_runs();
    fixture.apply(lifecycle::check_readiness(&fixture.to_input(), observation).0);
    assert_eq!((fixture.state.version_mismatch_since, fixture.state.unready_since), (None, None));
}

#[test]
fn a_cluster_that_is_not_ready_is_polled_for_a_day() {
    let mut fixture = Fixture::new("");
    let observation = ClusterObservation { created_at: START, version: None };
    for (elapsed, is_polled) in [(0, true), (86_399, true), (86_400, false)] {
        fixture.now = START + seconds(elapsed);
        let delay = fixture.apply(lifecycle::check_readiness(&fixture.to_input(), observation).0);
        assert_eq!(delay.is_some(), is_polled, "after {elapsed} s");
    }
}

#[test]
fn a_deletion_or_recreation_records_the_open_step_and_releases_the_slot() {
    let (hash_key, later) = (HashKey::new([1; 32]), START + seconds(60));
    for is_recreated in [false, true] {
        let mut fixture = Fixture::new("");
        fixture.state.updates.created_at = Some(START);
        fixture.request("first", RequestKind::Sync);
        fixture.reconcile();
        fixture.request("second", RequestKind::Sync);
        assert_eq!(lifecycle::classify_incarnation(&fixture.state, later), Incarnation::Recreated);
        let (input, fleet) = (fixture.to_input(), &fixture.fleet);
        fixture.apply(match is_recreated {
            true => lifecycle::record_recreation(&input, fleet, &hash_key, later),
            false => lifecycle::record_deletion(&input, fleet, &hash_key),
        });
        let state = &fixture.state;
        assert!(
            state.runs.is_empty() && fixture.fleet.slots.is_empty() && state.notification_pending
        );
        assert_eq!(
            (state.deleted, state.requests.len()),
            (!is_recreated, usize::from(is_recreated))
        );
        let expected = if is_recreated { Incarnation::Previous } else { Incarnation::Current };
        assert_eq!(lifecycle::classify_incarnation(state, START), expected);
    }
}

#[test]
fn an_accepted_version_does_not_explain_a_later_update() {
    let mut fixture = Fixture::new("");
    fixture.start_runs();
    fixture.state.updates.newest = Some(build_change("update", 0, 35, false));
    let observation = ClusterObservation { created_at: START, version: Some(parse_version(34)) };
    assert_eq!(lifecycle::check_readiness(&fixture.to_input(), observation).1, None);
}
