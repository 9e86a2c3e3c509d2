//! One add-on with a complete inventory, for table tests of the functions that take its context.

use std::fmt::Debug;

use addonkeeper_core::{
    addon::Addon,
    fleet::{ConcurrencyLimits, Fleet},
    hash_key::HashKey,
    history::AddonHistory,
    intent::{Intent, WriteResponse},
    inventory::{
        Container, Health, Inventory, Managed, NoAccess, NoAccessKind, Read, Workload,
        WorkloadDetails,
    },
    operation::Operation,
    policy::OnFailure,
    run::{Progress, Run, Trigger},
    step::{Purpose, Step, Write, list},
    version::AddonVersion,
};

use super::{
    fixture::{Fixture, START, seconds},
    model::{REGISTRY, list_versions},
};
use crate::{
    addon::{
        baseline,
        context::{AddonContext, Planned, Stop},
        input::PlanInput,
        installation,
    },
    operation::{dispatch, response},
    run::plan::{self, Plan},
};

pub type Setup = fn(&mut Case);

pub struct Case {
    pub addon: Addon,
    pub fixture: Fixture,
    pub inventory: Inventory,
    pub run: Run,
}

/// A condition's result and reason.
pub fn describe_stop(stop: Stop) -> String {
    match stop {
        Stop::Condition(condition) => format!("{} {}", condition.result, condition.reason),
        Stop::Read(read) => format!("read {read:?}"),
    }
}

pub fn describe_planned<T>(planned: Planned<T>) -> String {
    planned.map_or_else(describe_stop, |_| "ok".into())
}

/// Asserts that `evaluate` gives each row's expected value, on a case from `build` after its setup.
#[track_caller]
pub fn assert_table<T: PartialEq<U> + Debug, U: Debug>(
    build: impl Fn() -> Case,
    evaluate: impl Fn(&mut Case) -> T,
    rows: &[(Setup, U)],
) {
    for (index, (setup, expected)) in rows.iter().enumerate() {
        let mut case = build();
        setup(&mut case);
        assert_eq!(evaluate(&mut case), *expected, "row {index}");
    }
}

impl Case {
    /// A healthy managed add-on, one version below its default, in a requested run.
    pub fn new(addon: Addon) -> Self {
        let fixture = Fixture::new("");
        let mut inventory = Inventory::new(fixture.model.cluster.clone(), false);
        let mut reads = vec![
            Read::NodeGroups,
            Read::Compute,
            Read::SandboxFailures,
            Read::Daemons,
            Read::Nodes,
            Read::OtherDns,
        ];
        for addon in Addon::DEFAULTS {
            let kinds = [
                Read::Managed,
                Read::Catalog,
                Read::Workload,
                Read::Pods,
                Read::Details,
                Read::UpdateIds,
                Read::ReplacedNodes,
            ];
            reads.extend(kinds.map(|kind| kind(addon.clone())));
            reads.extend(
                list_versions(&addon)
                    .into_iter()
                    .map(|version| Read::Schema(addon.clone(), version)),
            );
        }
        reads.into_iter().for_each(|read| fixture.model.observe(&mut inventory, read));
        Self { addon, fixture, inventory, run: Run::new("run".into(), Trigger::Manual, START) }
    }

    pub fn get_version(&self, index: usize) -> AddonVersion {
        list_versions(&self.addon)[index]
    }

    pub fn get_managed(&mut self) -> &mut Managed {
        self.inventory.managed.get_mut(&self.addon).unwrap().as_mut().unwrap()
    }

    pub fn get_workload(&mut self) -> &mut Workload {
        self.inventory.workloads.get_mut(&self.addon).unwrap().as_mut().unwrap().as_mut().unwrap()
    }

    pub fn get_health(&mut self) -> &mut Health {
        &mut self.get_workload().health
    }

    pub fn get_details(&mut self) -> &mut WorkloadDetails {
        self.inventory.details.get_mut(&self.addon).unwrap().as_mut().unwrap()
    }

    pub fn get_progress(&mut self) -> &mut Progress {
        self.run.addons.entry(self.addon.clone()).or_default()
    }

    pub fn get_history(&mut self) -> &mut AddonHistory {
        self.fixture.state.history.addons.entry(self.addon.clone()).or_default()
    }

    pub fn get_operation(&mut self) -> &mut Operation {
        let operations = &mut self.fixture.state.operations;
        operations
            .entry(self.addon.clone())
            .or_insert(Operation { run: "run".into(), ..Operation::default() })
    }

    pub fn get_intent(&mut self) -> &mut Intent {
        self.get_operation().intent.as_mut().unwrap()
    }

    pub fn advance_clock(&mut self, count: i64) {
        self.fixture.now += seconds(count);
    }

    /// `fields` are those of the add-on's policy.
    pub fn set_policy(&mut self, fields: &str) {
        self.fixture.set_policy(&format!("addons: {{ {}: {{ {fields} }} }}", self.addon));
    }

    pub fn deny_kubernetes(&mut self) {
        let error = NoAccess { kind: NoAccessKind::Denied, message: "403".into() };
        self.inventory.workloads.insert(self.addon.clone(), Err(error));
    }

    pub fn delete_workload(&mut self) {
        self.inventory.workloads.insert(self.addon.clone(), Ok(None));
    }

    pub fn detach(&mut self) {
        self.inventory.managed.insert(self.addon.clone(), None);
    }

    /// Makes the add-on healthy at the version with this index.
    pub fn install(&mut self, index: usize) {
        self.fixture.model.install(&self.addon, index);
        for kind in [Read::Managed, Read::Workload] {
            self.fixture.model.observe(&mut self.inventory, kind(self.addon.clone()));
        }
    }

    pub fn add_container(&mut self, name: &str, image: &str) {
        let container =
            Container { name: name.into(), image: image.into(), index: 1, ..Container::default() };
        self.get_workload().containers.push(container);
    }

    /// The update from the installed version to the default.
    pub fn build_update(&self) -> Step {
        let (settings, previous) = Default::default();
        let write =
            Write::Update { version: self.get_version(3), settings, previous, overwrite: false };
        Step { purpose: Purpose::Sync, from: Some(self.get_version(2)), write }
    }

    /// Stores `step` as accepted just now, with the present state as its baseline.
    pub fn start_step(&mut self, step: Step) {
        let capture = |cx: &mut AddonContext| {
            installation::classify_addon(cx).unwrap();
            baseline::capture_baseline(cx, &step).map_err(describe_stop).unwrap()
        };
        let (before, now) = (self.with_context(capture), self.fixture.now);
        self.get_operation().intent = Some(Intent {
            step,
            token: "token".into(),
            at: now,
            response: WriteResponse::Accepted { update: None },
            before,
            timeout: seconds(1800),
            on_failure: OnFailure::Revert,
            choice: None,
            rolled: 0,
            progressed_at: now,
            ended_at: None,
            healthy_since: None,
            idle: false,
            sandbox_failing_since: None,
        });
    }

    pub fn with_input<T>(&self, use_input: impl FnOnce(PlanInput) -> T) -> T {
        let Fixture { resolution, state, fleet, now, .. } = &self.fixture;
        use_input(PlanInput {
            resolution,
            inventory: &self.inventory,
            run: &self.run,
            operations: &state.operations,
            deferred: &[],
            reserved_bytes: 0,
            history: &state.history,
            fleet,
            hash_key: &HashKey::new([1; 32]),
            limits: ConcurrencyLimits::default(),
            now: *now,
            was_pending: false,
            is_admitted: false,
        })
    }

    pub fn with_context<T>(&self, use_context: impl FnOnce(&mut AddonContext) -> T) -> T {
        self.with_input(|input| use_context(&mut AddonContext::new(input, self.addon.clone())))
    }

    /// How the step in flight ends, or what it waits for.
    pub fn evaluate_step(&mut self) -> String {
        self.with_context(|cx| match response::watch_step(cx, &mut Fleet::default()) {
            Ok(()) => describe_stop(cx.ended.take().unwrap().condition.into()),
            Err(stop) => describe_stop(stop),
        })
    }

    /// The steps that are left, or the condition that stops the add-on. Every image exists.
    pub fn plan_addon(&mut self) -> String {
        loop {
            match self.with_context(dispatch::plan_addon) {
                Ok(plan) => return list(plan.steps).replace(&format!("{REGISTRY}/"), ""),
                Err(Stop::Read(read @ Read::Image(_))) => {
                    self.fixture.model.observe(&mut self.inventory, read)
                }
                Err(stop) => return describe_stop(stop),
            }
        }
    }

    pub fn plan_run(&self) -> Plan {
        self.with_input(plan::plan_run).unwrap()
    }
}
