//! Errors that end a reconcile.

use addonkeeper_core::{addon::Addon, message::RequestKind, step::Grant};

use super::fixture::{Fixture, START, build_cli_actor};
use crate::cluster::{
    failure::{self, AwsErrorKind, Failure, FailureCause},
    responses,
};

fn build_failure_of(cause: FailureCause) -> Failure {
    Failure { cause, name: format!("{cause:?}"), message: "it failed".into() }
}

#[test]
fn an_error_is_retried_reported_or_returned() {
    use AwsErrorKind::{Denied, Throttled, Uncertain};
    use FailureCause::{Aws, Bug, Permanent, RevisionConflict};
    for (is_cli, failure_count, cause, expected) in [
        (false, 99, Aws(Throttled), "retried"),
        (false, 99, RevisionConflict, "retried"),
        (false, 29, Aws(Uncertain), "retried"),
        (false, 30, Aws(Uncertain), "aws-unavailable"),
        (false, 0, Aws(Denied), "access-denied"),
        (false, 0, Permanent, "aws-unavailable"),
        (false, 0, Bug, "returned"),
        (true, 2, Aws(Uncertain), "retried"),
        (true, 3, Aws(Uncertain), "returned"),
        (true, 0, Aws(Denied), "returned"),
    ] {
        let mut fixture = Fixture::new("");
        fixture.request("own", RequestKind::Sync);
        fixture.state.consecutive_failures = failure_count;
        if is_cli {
            fixture.actor = build_cli_actor("own", true);
        }
        let (decision, is_returned) =
            failure::handle_failure(&fixture.to_input(), &build_failure_of(cause));
        let actual = match (fixture.apply(decision), is_returned) {
            (None, true) => "returned".into(),
            (None, false) => fixture.describe_latest(&Addon::CoreDns).replace("blocked ", ""),
            (Some(_), _) => "retried".to_owned(),
        };
        assert_eq!(actual, expected, "{is_cli} {failure_count} {cause:?}");
        assert_eq!(fixture.state.requests.is_empty(), is_cli && is_returned);
    }
}

#[test]
fn the_backoff_doubles_up_to_five_minutes_and_a_success_resets_it() {
    let mut fixture = Fixture::new("");
    for max_seconds in [4, 8, 16, 32, 64, 128, 256, 300, 300, 300] {
        let delay = fixture.apply(failure::handle_throttle(&fixture.to_input())).unwrap();
        assert!(
            (max_seconds / 2..=max_seconds).contains(&delay.as_secs()),
            "{delay} of {max_seconds}"
        );
    }
    fixture.apply(failure::handle_success(&fixture.to_input()));
    assert_eq!((fixture.state.consecutive_failures, fixture.state.observed_at), (0, Some(START)));
}

#[test]
fn an_unreachable_cluster_is_published_once_and_so_is_its_recovery() {
    let mut fixture = Fixture::new("addons: { coredns: { version: v9.9.9-eksbuild.1 } }");
    fixture.sync("run");
    let denied = build_failure_of(FailureCause::Aws(AwsErrorKind::Denied));
    for _ in 0..2 {
        fixture.apply(failure::handle_failure(&fixture.to_input(), &denied).0);
    }
    assert_eq!(fixture.list_outcomes().len(), 2);
    fixture.reconcile();
    assert_eq!(fixture.list_outcomes().len(), 3);
    assert_eq!(fixture.describe_latest(&Addon::KubeProxy), "updated synced");
}

#[test]
fn a_grants_response_is_stored() {
    use AwsErrorKind::{Denied, NotFound, Throttled, Uncertain};
    for (grant, response, expected) in [
        (Grant::View, Ok(true), "handled entry made view"),
        (Grant::Edit, Ok(false), "handled entry edit"),
        (Grant::Edit, Err(Denied), "handled entry refused"),
        (Grant::RevokeEdit, Err(Denied), "entry"),
        (Grant::Edit, Err(Uncertain), "entry unacknowledged"),
        (Grant::View, Err(Uncertain), "entry"),
        (Grant::Edit, Err(Throttled), "entry"),
        (Grant::Edit, Err(NotFound), ""),
    ] {
        let mut fixture = Fixture::new("");
        fixture.request("run", RequestKind::Sync);
        fixture.start_runs();
        fixture.state.history.access_entry = response.is_err();
        let result = response.map_err(|kind| build_failure_of(FailureCause::Aws(kind)));
        let (decision, is_handled) =
            responses::apply_grant_response(&fixture.to_input(), "run", grant, result);
        fixture.apply(decision);
        let (history, run) = (&fixture.state.history, &fixture.state.runs[0].run);
        let facts = [
            ("handled", is_handled),
            ("entry", history.access_entry),
            ("made", history.made_entry),
            ("view", run.view_granted_at.is_some()),
            ("edit", history.edit_granted_at.is_some()),
            ("refused", run.grant_refusal.is_some()),
            ("unacknowledged", history.edit_unacknowledged_at.is_some()),
        ];
        let actual =
            Vec::from_iter(facts.iter().filter(|(_, holds)| *holds).map(|(name, _)| *name));
        assert_eq!(actual.join(" "), expected, "{grant:?} {response:?}");
    }
}
