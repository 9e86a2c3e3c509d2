//! The lease that an interrupted `sync` leaves behind.

use addonkeeper_core::message::RequestKind;
use addonkeeper_engine::{
    ReconcileResult, build_run_request, reconcile_cluster, store::load_cluster_state,
};
use addonkeeper_scenario::{Options, Scenario, World};
use jiff::SignedDuration;

#[tokio::test]
async fn the_next_cli_takes_over_an_interrupted_clis_lease_after_20_seconds() {
    let scenario = "clusters: [{ name: prod, version: '1.34' }]\npolicies: [id: default]";
    let world = World::new(&Scenario::parse(scenario).unwrap(), Options::default()).await.unwrap();
    let cluster = world.arn("prod").unwrap().parse().unwrap();
    let (first, second) = (world.build_cli_engine().unwrap(), world.build_cli_engine().unwrap());
    let (first_run, interrupted) =
        build_run_request(&first, &cluster, RequestKind::Sync, "first").unwrap();
    let wait_for_lease = async {
        while load_cluster_state(&second.store, &cluster).await.unwrap().value.lease_until.is_none()
        {
            tokio::task::yield_now().await;
        }
    };
    let first_actor = first.build_cli_actor(&first_run);
    tokio::select! {
        () = wait_for_lease => {}
        result = reconcile_cluster(&first, &first_actor, &interrupted) => panic!("the reconcile was not interrupted: {result:?}"),
    }

    let (start, (run, request)) =
        (second.now(), build_run_request(&second, &cluster, RequestKind::Sync, "second").unwrap());
    for (seconds, is_held) in [(19, true), (20, false)] {
        world.sandbox.advance_to(start + SignedDuration::from_secs(seconds)).await.unwrap();
        assert_eq!(
            reconcile_cluster(&second, &second.build_cli_actor(&run), &request).await.unwrap()
                == ReconcileResult::LeaseHeld,
            is_held,
            "after {seconds} s"
        );
    }
}
