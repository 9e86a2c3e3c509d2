//! Seeded sequences of events, applied to the decisions alone. They cross the same features as
//! `tests/generated`, without the runtime and the simulator, and so at a far higher rate.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    fleet::{Fleet, Pause},
    intent::{RejectionKind, WriteResponse},
    message::{ReconcileReason, RequestKind, Resync},
    policy::{Action, Mode, PolicyResolution},
    step::Purpose,
};
use fastrand::Rng;
use jiff::SignedDuration;

use super::{
    fixture::{Fixture, WriteFault, seconds},
    model::{Model, list_versions, pick},
};
use crate::cluster::failure::{self, AwsErrorKind, Failure, FailureCause};

const REMOVES_CNI: &str = "customCni: cilium, addons: { vpc-cni: { action: remove, force: true } }";
const ENFORCING_POLICIES: [&str; 6] = [
    "applyOn: [upgrade, schedule, policy-change]",
    "order: parallel, addons: { vpc-cni: { version: latest } }",
    "applyOn: [upgrade, schedule], addons: { coredns: { version: v9.9.9-eksbuild.1 }, kube-proxy: ensure }",
    "addons: { coredns: { selfManaged: adopt, configuration: { replicaCount: 3 } }, vpc-cni: { selfManaged: adopt } }",
    "holdAfterUpgrade: 2h, addons: { kube-proxy: { onFailure: halt } }",
    REMOVES_CNI,
];
const SUSPENDING_POLICIES: [&str; 6] = [
    "invalid",
    "deleted",
    "mode: paused",
    "mode: observe",
    "customCni: cilium, addons: { coredns: observe }",
    "addons: { coredns: skip, kube-proxy: skip, vpc-cni: observe }",
];

#[derive(Debug, Clone)]
enum TestEvent {
    /// The next reconcile, when it is due.
    Reconcile,
    Wait(SignedDuration),
    FailNextWrite(WriteFault),
    FailReconcile(AwsErrorKind),
    SetPolicy(&'static str),
    TogglePause,
    ToggleKubernetesAccess,
    Upgrade,
    Sweep(Resync),
    Sync,
    Revert,
    Rollout(Addon),
    ForeignInstall(Addon, usize),
    ForeignDetach(Addon),
    ForeignDelete(Addon),
}

fn generate_event(rng: &mut Rng) -> TestEvent {
    use TestEvent::*;
    let addon = pick(rng, &Addon::DEFAULTS);
    let denied = WriteResponse::Refused(RejectionKind::Iam, "denied".into());
    match rng.u8(..40) {
        0 => Wait(seconds(pick(rng, &[600, 7200, 8 * 86_400]))),
        1 => FailNextWrite(pick(rng, &[WriteFault::KillBefore, WriteFault::KillAfter])),
        2 => FailNextWrite(WriteFault::Reject(pick(
            rng,
            &[WriteResponse::Throttled, WriteResponse::InUse, WriteResponse::Stale, denied],
        ))),
        3 => FailReconcile(pick(rng, &[AwsErrorKind::Denied, AwsErrorKind::Throttled])),
        4..=6 => SetPolicy(pick(rng, &ENFORCING_POLICIES)),
        7 | 8 => SetPolicy(pick(rng, &SUSPENDING_POLICIES)),
        9 => TogglePause,
        10 => ToggleKubernetesAccess,
        11 => Upgrade,
        12..=14 => Sweep(pick(rng, &[Resync::Sweep, Resync::Sweep, Resync::Refresh])),
        15 => Sync,
        16 => Revert,
        17 => Rollout(addon),
        18 => ForeignInstall(addon, rng.usize(1..6)),
        19 => pick(rng, &[ForeignDetach(addon.clone()), ForeignDelete(addon)]),
        _ => Reconcile,
    }
}

fn apply_event(fixture: &mut Fixture, index: usize, event: TestEvent) {
    let run = format!("request-{index}");
    match event {
        TestEvent::Reconcile => {
            let delay = fixture.reconcile();
            fixture.now += delay.unwrap_or_default().clamp(seconds(45), seconds(900));
        }
        TestEvent::Wait(duration) => fixture.now += duration,
        TestEvent::FailNextWrite(fault) => fixture.write_fault = Some(fault),
        TestEvent::FailReconcile(kind) => {
            let (name, message) = (format!("{kind:?}"), "it failed".into());
            let failure = Failure { cause: FailureCause::Aws(kind), name, message };
            fixture.apply(failure::handle_failure(&fixture.to_input(), &failure).0);
        }
        TestEvent::SetPolicy(policy) => {
            fixture.set_policy(policy);
            fixture.receive(ReconcileReason::Resync(Resync::PolicyEdit));
        }
        TestEvent::TogglePause if fixture.fleet.pauses.is_empty() => {
            let pause = Pause { by: "tester".into(), at: fixture.now, why: None };
            fixture.fleet.pauses.insert(Fleet::ALL.into(), pause);
        }
        TestEvent::TogglePause => fixture.fleet.pauses.clear(),
        TestEvent::ToggleKubernetesAccess => fixture.model.readable ^= true,
        TestEvent::Upgrade => {
            fixture.model.cluster.kubernetes = format!("1.{}", 35 + index).parse().unwrap()
        }
        TestEvent::Sweep(resync) => fixture.receive(ReconcileReason::Resync(resync)),
        TestEvent::Sync => fixture.request(&run, RequestKind::Sync),
        TestEvent::Revert => {
            if let Some(earlier) = fixture.snapshots.keys().next_back().cloned() {
                fixture.request(&run, RequestKind::Revert { run: earlier });
            }
        }
        TestEvent::Rollout(addon) => {
            fixture.fleet.rollout = Some(run.clone());
            let targets = [(addon.clone(), list_versions(&addon)[4])].into();
            fixture.request(&run, RequestKind::Rollout { id: run.clone(), targets });
        }
        TestEvent::ForeignInstall(addon, version_index) => {
            fixture.model.install(&addon, version_index)
        }
        TestEvent::ForeignDetach(addon) => drop(fixture.model.managed.remove(&addon)),
        TestEvent::ForeignDelete(addon) => drop(fixture.model.workloads.remove(&addon)),
    }
}

/// Applies `event`, and checks that the policy and the pauses allowed each write that it led to.
fn apply_checked(fixture: &mut Fixture, index: usize, event: TestEvent) {
    let write_count = fixture.writes.len();
    apply_event(fixture, index, event);
    for (addon, step, model) in &fixture.writes[write_count..] {
        let policy = fixture.resolution.policy().expect("only a valid policy writes");
        let action = policy.addons[addon].action;
        assert!(
            policy.mode == Mode::Enforce && fixture.fleet.pauses.is_empty(),
            "{step} during a pause"
        );
        assert!(!matches!(action, Action::Skip | Action::Observe), "{step} under {action}");
        assert!(
            step.purpose != Purpose::Remove || action == Action::Remove,
            "{step} under {action}"
        );
        let is_deleted = model.readable && !model.workloads.contains_key(addon);
        let is_replaced = *addon == Addon::VpcCni && policy.custom_cni.is_some();
        let is_update = matches!(step.purpose, Purpose::Sync | Purpose::Revert);
        assert!(!(is_update && (is_deleted || is_replaced)), "{step} revives {addon}");
    }
}

/// Applies `events`, ends every fault, and checks that each operation and request then ends.
/// Returns what the run reached.
fn run_sequence(model: &Model, events: &[TestEvent]) -> BTreeSet<String> {
    let fixture = &mut Fixture::from_model(model.clone(), PolicyResolution::NoPolicy);
    fixture.start_runs();
    let mut features = BTreeSet::new();
    for (index, event) in events.iter().enumerate() {
        apply_checked(fixture, index, event.clone());
        assert!(fixture.state.runs.len() <= Addon::DEFAULTS.len() + 2, "open runs accumulate");
        features.extend((fixture.state.runs.len() > 1).then(|| "several-runs".into()));
    }
    (fixture.model.readable, fixture.write_fault) = (true, None);
    fixture.fleet.pauses.clear();
    apply_event(fixture, 0, TestEvent::SetPolicy(""));
    for _ in 0..500 {
        apply_checked(fixture, 0, TestEvent::Reconcile);
        if fixture.state.get_active_run().is_none() && !fixture.state.has_queued_work() {
            break;
        }
    }
    let state = &fixture.state;
    assert!(state.get_active_run().is_none() && !state.has_queued_work(), "a run never ends");
    assert!(fixture.fleet.slots.is_empty(), "a slot is not released");
    let has_nodes = fixture.model.nodes > 0;
    assert!(state.operations.is_empty() || !has_nodes, "unfinished: {:?}", state.operations);
    features.extend(fixture.writes.iter().map(|(_, step, _)| step.purpose.to_string()));
    let outcomes = fixture.records.iter().flat_map(|record| &record.details.addons);
    features.extend(outcomes.map(|outcome| outcome.reason.to_string()));
    features
}

/// Removes events for as long as `fails` holds.
fn shrink_events(
    mut events: Vec<TestEvent>,
    fails: impl Fn(&[TestEvent]) -> bool,
) -> Vec<TestEvent> {
    let remove =
        |events: &[TestEvent], index: usize| [&events[..index], &events[index + 1..]].concat();
    while let Some(shorter) =
        (0..events.len()).rev().map(|index| remove(&events, index)).find(|shorter| fails(shorter))
    {
        events = shorter;
    }
    events
}

/// `SEQUENCE_SEEDS=FIRST..END` selects other seeds.
#[test]
fn generated_sequences_violate_no_invariant() {
    let range = std::env::var("SEQUENCE_SEEDS").unwrap_or("0..200".into());
    let (first, end) = range.split_once("..").expect("SEQUENCE_SEEDS must be FIRST..END");
    let mut features = BTreeSet::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let rng = &mut Rng::with_seed(seed);
        let model = Model::random(rng);
        let start = [TestEvent::SetPolicy(pick(rng, &ENFORCING_POLICIES)), TestEvent::Sync];
        let events: Vec<_> =
            start.into_iter().chain((0..40).map(|_| generate_event(rng))).collect();
        let try_events =
            |events: &[TestEvent]| std::panic::catch_unwind(|| run_sequence(&model, events));
        let Ok(reached) = try_events(&events) else {
            let minimal = shrink_events(events, |events| try_events(events).is_err());
            drop(try_events(&minimal));
            panic!("seed {seed} fails as above, after {minimal:?} on {model:?}");
        };
        features.extend(reached);
    }
    let expected = "sync install adopt remove revert clean-up several-runs crash-loop paused superseded \
        rollback-suspended operation-suspended cannot-revert reverted-on-request held-after-upgrade";
    let missing =
        Vec::from_iter(expected.split_whitespace().filter(|name| !features.contains(*name)));
    assert!(missing.is_empty(), "no seed reached {missing:?}");
}

#[test]
fn shrinking_keeps_only_the_events_that_cause_the_failure() {
    let rng = &mut Rng::with_seed(0);
    let mut events = Vec::from_iter((0..40).map(|_| generate_event(rng)));
    events.extend([TestEvent::Upgrade, TestEvent::Reconcile, TestEvent::Upgrade]);
    let has_two_upgrades = |events: &[TestEvent]| {
        events.iter().filter(|event| matches!(event, TestEvent::Upgrade)).count() >= 2
    };
    assert_eq!(format!("{:?}", shrink_events(events, has_two_upgrades)), "[Upgrade, Upgrade]");
}
