//! A cluster's state and its model, to which the tests apply decisions.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use addonkeeper_core::{
    addon::Addon,
    audit::{Record, RecordKind},
    fleet::{ConcurrencyLimits, Fleet},
    hash_key::HashKey,
    intent::WriteResponse,
    inventory::{Inventory, Read},
    message::{ReconcileReason, Request, RequestKind, Resync},
    policy::PolicyResolution,
    snapshot::Snapshots,
    state::ClusterState,
    step::Step,
};
use jiff::{SignedDuration, Timestamp};

use super::model::Model;
use crate::{
    cluster::{
        decision::{Actor, Command, Decision, PolicyInput, ReconcileInput},
        inbox, responses, resync, run_selection,
        run_step::{self, RunInput},
    },
    invariants,
};

pub const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub fn seconds(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count)
}

pub fn build_cli_actor(run: &str, has_stack: bool) -> Actor {
    Actor::Cli { run: run.into(), has_stack, has_overrides: false }
}

pub fn build_request(run: &str, request_kind: RequestKind) -> Request {
    Request { run: run.into(), by: "tester".into(), kind: request_kind }
}

#[derive(Debug, Clone)]
pub enum WriteFault {
    /// The process dies after the commit, before or after it sends the write.
    KillBefore,
    KillAfter,
    Reject(WriteResponse),
}

pub struct Fixture {
    pub model: Model,
    pub state: ClusterState,
    pub fleet: Fleet,
    pub resolution: PolicyResolution,
    pub actor: Actor,
    pub now: Timestamp,
    pub records: Vec<Record>,
    /// The stored snapshots, by run id.
    pub snapshots: BTreeMap<String, Snapshots>,
    /// Each write, with the model as it was before it.
    pub writes: Vec<(Addon, Step, Model)>,
    /// Applies to the next write.
    pub write_fault: Option<WriteFault>,
    /// What the current reconcile has read.
    pub inventory: RefCell<Option<Inventory>>,
    revision: u64,
}

impl Fixture {
    pub fn from_model(model: Model, resolution: PolicyResolution) -> Self {
        Self {
            state: ClusterState {
                cluster: Some(model.cluster.arn.clone()),
                ..ClusterState::default()
            },
            model,
            fleet: Fleet::default(),
            resolution,
            actor: Actor::Function { read_only: false },
            now: START,
            records: Vec::new(),
            snapshots: BTreeMap::new(),
            writes: Vec::new(),
            write_fault: None,
            inventory: RefCell::default(),
            revision: 1,
        }
    }

    /// Managed add-ons one version below their default, under the cluster's own item with `policy`.
    pub fn new(policy: &str) -> Self {
        let mut fixture = Self::from_model(Model::build_managed(2), PolicyResolution::NoPolicy);
        fixture.set_policy(policy);
        fixture
    }

    /// `policy` is the fields of a YAML flow map. It may also be `deleted` or `invalid`.
    pub fn set_policy(&mut self, policy: &str) {
        let arn = &self.model.cluster.arn;
        self.resolution = match policy {
            "deleted" => PolicyResolution::NoPolicy,
            "invalid" => PolicyResolution::Invalid(vec!["a typo".into()]),
            _ => {
                let text = format!("{{ id: '{arn}', {policy} }}");
                let items = addonkeeper_core::policy::parse_items(&text, None).unwrap();
                addonkeeper_core::policy::resolve(
                    arn,
                    &Vec::from_iter(items.into_iter().map(Into::into)),
                )
            }
        };
    }

    pub fn to_input(&self) -> ReconcileInput<'_> {
        ReconcileInput {
            cluster: &self.model.cluster.arn,
            actor: &self.actor,
            state: &self.state,
            revision: self.revision,
            started_at: self.now,
            now: self.now,
        }
    }

    pub fn to_policy_input(&self) -> PolicyInput<'_> {
        PolicyInput { resolution: &self.resolution, is_overridden: false }
    }

    /// Commits `decision` as the runtime does, and sends its writes to the model.
    pub fn apply(&mut self, decision: Decision) -> Option<SignedDuration> {
        assert_eq!(invariants::check_invariants(&self.state, &decision), []);
        (self.state, self.revision) = (decision.state, self.revision + 1);
        self.fleet = decision.fleet.unwrap_or(self.fleet.clone());
        self.records.extend(decision.records);
        self.snapshots.extend(decision.snapshots);
        let mut responses = Vec::new();
        for command in decision.commands {
            let Command::Write(addon) = command else { panic!("the model allows no grant") };
            let step = self.state.operations[&addon].intent.clone().unwrap().step;
            self.writes.push((addon.clone(), step.clone(), self.model.clone()));
            match self.write_fault.take() {
                None => responses.push((addon.clone(), self.model.apply(&addon, &step.write))),
                Some(WriteFault::Reject(response)) => responses.push((addon, response)),
                Some(WriteFault::KillAfter) => drop(self.model.apply(&addon, &step.write)),
                Some(WriteFault::KillBefore) => {}
            }
        }
        if responses.is_empty() {
            return decision.requeue_after;
        }
        self.apply(responses::apply_write_responses(
            &self.to_input(),
            &responses,
            decision.requeue_after,
        ))
    }

    pub fn decide<T>(&self, decide: impl Fn(&Inventory) -> Result<T, BTreeSet<Read>>) -> T {
        let mut cached = self.inventory.borrow_mut();
        let inventory =
            cached.get_or_insert_with(|| Inventory::new(self.model.cluster.clone(), false));
        loop {
            let reads = match decide(inventory) {
                Ok(decision) => return decision,
                Err(reads) => reads,
            };
            reads.into_iter().for_each(|read| self.model.observe(inventory, read));
        }
    }

    pub fn with_run_input<T>(&self, use_input: impl FnOnce(RunInput) -> T) -> T {
        let (hash_key, limits) = (&HashKey::new([1; 32]), ConcurrencyLimits::default());
        use_input(RunInput { policy: self.to_policy_input(), fleet: &self.fleet, hash_key, limits })
    }

    pub fn start_runs(&mut self) {
        let version = self.model.cluster.kubernetes;
        self.apply(run_selection::start_run_for_change(&self.to_input(), version, None));
        if let Some(request) = run_selection::select_request(&self.to_input()) {
            let snapshots = match &request.kind {
                RequestKind::Revert { run } => self.snapshots[run].clone(),
                _ => Snapshots::new(),
            };
            self.apply(run_selection::start_requested_run(
                &self.to_input(),
                request,
                version,
                snapshots,
            ));
        }
    }

    /// One full reconcile, with the decisions in the runtime's order.
    pub fn reconcile(&mut self) -> Option<SignedDuration> {
        self.inventory.take();
        self.start_runs();
        self.apply(self.decide(|inventory| {
            resync::retry_pending_runs(&self.to_input(), self.to_policy_input(), inventory)
        }));
        let (mut planned, mut delays) = (Vec::new(), Vec::new());
        loop {
            if run_selection::select_next_run(&self.to_input(), &planned).is_none() {
                let version = self.model.cluster.kubernetes;
                self.apply(resync::start_resync_run(
                    &self.to_input(),
                    self.to_policy_input(),
                    version,
                ));
            }
            let input = self.to_input();
            let Some(open) = run_selection::select_next_run(&input, &planned) else { break };
            planned.push(open.run.id.clone());
            let decision = self.with_run_input(|run_input| {
                self.decide(|inventory| run_step::advance_run(&input, open, run_input, inventory))
            });
            delays.extend(self.apply(decision));
        }
        delays.into_iter().min()
    }

    /// Reconciles until `predicate` holds.
    pub fn reconcile_until(&mut self, predicate: impl Fn(&Self) -> bool) {
        for _ in 0..2000 {
            let delay = self.reconcile();
            if predicate(self) {
                return;
            }
            assert!(self.state.get_active_run().is_some(), "the runs are quiescent");
            self.now += delay.expect("an active run requeues").max(seconds(45));
        }
        panic!("the run stays active");
    }

    pub fn finish_runs(&mut self) {
        self.reconcile_until(|fixture| fixture.state.get_active_run().is_none());
    }

    pub fn receive(&mut self, reason: ReconcileReason) {
        self.apply(inbox::store_reason(&self.to_input(), &reason));
    }

    pub fn request(&mut self, run: &str, request_kind: RequestKind) {
        self.receive(ReconcileReason::Request(build_request(run, request_kind)));
    }

    /// Runs a requested sync with the id `run` until it is quiescent.
    pub fn sync(&mut self, run: &str) {
        self.request(run, RequestKind::Sync);
        self.finish_runs();
    }

    /// An hour later, handles `resync` until every run is quiescent.
    pub fn resync(&mut self, resync: Resync) {
        self.now += seconds(3600);
        self.receive(ReconcileReason::Resync(resync));
        self.finish_runs();
    }

    /// The add-on's result and reason, as `status` reads them.
    pub fn describe_latest(&self, addon: &Addon) -> String {
        let outcomes = &self.state.latest.as_ref().unwrap().outcome.addons;
        let outcome = outcomes.iter().find(|outcome| outcome.name == *addon).unwrap();
        format!("{} {}", outcome.result, outcome.reason)
    }

    /// The trigger and status of each published outcome.
    pub fn list_outcomes(&self) -> Vec<String> {
        let outcomes = self.records.iter().filter(|record| record.kind == RecordKind::Outcome);
        let describe = |record: &Record| {
            let trigger =
                record.details.trigger.map_or("none".into(), |trigger| trigger.to_string());
            format!("{trigger} {}", record.details.status.unwrap())
        };
        outcomes.map(describe).collect()
    }

    pub fn list_writes(&self) -> Vec<String> {
        self.writes.iter().map(|(addon, step, _)| format!("{addon} {}", step.purpose)).collect()
    }
}
