//! Runs each file in `crash/` once for every call and every failure mode of that call.
//!
//! Each run checks the final state and exact writes, that each write has an intent record, and that
//! the outcome is published. No sweep runs after a crash, since it could mask a lost run.

use std::path::Path;

use addonkeeper_sandbox::{Call, Interrupt, Interruption};
use addonkeeper_scenario::{Options, Scenario, run_scenario};

use crate::{fleet::assert_concurrency_limits_hold, scenarios::assert_scenario_passes};

pub fn read(name: &str) -> Scenario {
    Scenario::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("crash/{name}.yaml")))
        .unwrap()
}

async fn assert_recovers_from_crashes(name: &str, selects_call: fn(&Call) -> bool) {
    let options = || Options { serial_invocations: true, ..Options::default() };
    let mut scenario = read(name);
    let baseline = assert_scenario_passes(&scenario, options()).await;
    let calls: Vec<_> = baseline.calls.iter().filter(|call| call.function.is_some()).collect();
    let mut run_count = 0;
    for (call, number) in calls.iter().zip(1..).filter(|(call, _)| selects_call(call)) {
        for how in [Interrupt::KillBefore, Interrupt::KillAfter, Interrupt::LoseReply] {
            scenario.interruptions = vec![Interruption { call: number, how }];
            let report = run_scenario(&scenario, options()).await.unwrap();
            let context =
                format!("{name}: {how:?} call {number}, {}:{}", call.service, call.operation);
            assert!(report.problems.is_empty(), "{context}\n{report}");
            assert!(
                how == Interrupt::LoseReply || !report.failures.is_empty(),
                "{context}: nothing was killed"
            );
            let count_writes = |report: &addonkeeper_scenario::Report| {
                report.writes.iter().filter(|write| !write.is_access).count()
            };
            assert_eq!(count_writes(&report), count_writes(&baseline), "{context}\n{report}");
            let edit =
                report.writes.iter().rfind(|write| write.text.ends_with("AmazonEKSEditPolicy"));
            assert!(
                edit.is_none_or(|write| write.text.starts_with("Disassociate")),
                "{context}: Edit was kept\n{report}"
            );
            assert_concurrency_limits_hold(&scenario, &report);
            run_count += 1;
        }
    }
    println!("{name}: {run_count} runs over {} calls", calls.len());
    assert!(run_count > 0);
}

macro_rules! crash_tests {
    ($selects_call:expr => $($test:ident: $name:literal),+) => {$(
        #[tokio::test]
        #[ignore = "slow: see docs/testing.md"]
        async fn $test() {
            assert_recovers_from_crashes($name, $selects_call).await;
        }
    )+};
}

crash_tests! { |_| true =>
    soak_a_managed_update_survives_a_crash_at_any_call: "managed-update",
    soak_an_in_place_update_survives_a_crash_at_any_call: "in-place-update",
    soak_an_adoption_survives_a_crash_at_any_call: "adoption",
    soak_a_removal_survives_a_crash_at_any_call: "removal"
}

// These runs are long, and a crash at a read is equivalent to a crash after the previous write.
crash_tests! { |call| call.wrote =>
    soak_the_breaker_and_the_concurrency_limits_survive_a_crash_at_any_write: "breaker",
    soak_a_revert_survives_a_crash_at_any_write: "managed-revert",
    soak_a_rollout_survives_a_crash_at_any_write: "rollout"
}

crash_tests! { Call::is_cluster_write =>
    soak_the_revert_of_an_adoption_survives_a_crash_at_any_write_to_the_cluster: "adoption-revert"
}

#[tokio::test]
async fn a_crash_at_any_write_to_a_cluster_makes_no_change_twice() {
    for name in ["managed-update", "in-place-update", "adoption", "removal"] {
        assert_recovers_from_crashes(name, Call::is_cluster_write).await;
    }
}
