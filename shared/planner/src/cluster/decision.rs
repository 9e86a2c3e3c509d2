//! The input and the output of every decision about a cluster.

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    audit::{Details, Record, RecordKind},
    fleet::Fleet,
    metric::Metric,
    policy::PolicyResolution,
    snapshot::Snapshots,
    state::{ClusterState, Waiter},
    step::Grant,
};
use jiff::{SignedDuration, Timestamp};

/// Who reconciles.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Actor {
    /// The stack's `reconcile` function.
    Function { read_only: bool },
    /// The CLI, with its caller's identity, for the one run that it requested.
    Cli {
        run: String,
        has_stack: bool,
        /// Its arguments replace or narrow the policy table.
        has_overrides: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct ReconcileInput<'a> {
    pub cluster: &'a ClusterArn,
    pub actor: &'a Actor,
    pub state: &'a ClusterState,
    /// The revision of the stored state, or 0 if there is none.
    pub revision: u64,
    /// When this reconcile began.
    pub started_at: Timestamp,
    pub now: Timestamp,
}

/// A cluster's policy, as it was read.
#[derive(Debug, Clone, Copy)]
pub struct PolicyInput<'a> {
    pub resolution: &'a PolicyResolution,
    /// It is not the table's, so it must not be taken for an edit of that.
    pub is_overridden: bool,
}

/// The next state and its side effects. Everything but `commands` and `metrics` is committed in one
/// transaction, and those two take effect only afterwards.
#[derive(Debug, Clone, Default)]
pub struct Decision {
    pub state: ClusterState,
    pub records: Vec<Record>,
    /// The fleet's item, if it changes.
    pub fleet: Option<Fleet>,
    /// The item to store under `state.queued`, if that changes.
    pub waiter: Option<Waiter>,
    /// A run's id and its snapshots, if they change.
    pub snapshots: Option<(String, Snapshots)>,
    pub commands: Vec<Command>,
    pub metrics: Vec<Metric>,
    /// `None` when only a sweep, an event or a user can make progress.
    pub requeue_after: Option<SignedDuration>,
}

/// A write to the cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    Grant(Grant),
    /// Send the step of the add-on's intent.
    Write(Addon),
}

impl Actor {
    pub fn is_cli(&self) -> bool {
        matches!(self, Self::Cli { .. })
    }

    pub fn has_stack(&self) -> bool {
        !matches!(self, Self::Cli { has_stack: false, .. })
    }

    /// The CLI acts with its caller's identity, so only for its caller's run.
    pub fn may_drive(&self, id: &str) -> bool {
        match self {
            Self::Function { .. } => true,
            Self::Cli { run, .. } => run == id,
        }
    }
}

impl ReconcileInput<'_> {
    /// The decision that changes nothing.
    pub fn to_decision(&self) -> Decision {
        Decision { state: self.state.clone(), ..Decision::default() }
    }

    pub(crate) fn build_record(
        &self,
        kind: RecordKind,
        message: impl Into<String>,
        details: Details,
    ) -> Record {
        Record::new(self.cluster, self.now, kind, message, details)
    }
}

impl PolicyInput<'_> {
    /// Differs when the policy's meaning does. `None` for an invalid or overridden policy.
    pub(crate) fn get_hash(&self) -> Option<String> {
        match self.resolution {
            _ if self.is_overridden => None,
            PolicyResolution::Valid(policy) => Some(policy.hash.clone()),
            PolicyResolution::NoPolicy => Some("none".into()),
            PolicyResolution::Invalid(_) => None,
        }
    }
}

impl Decision {
    /// Requeues after `delay`, unless that is already due sooner.
    pub(crate) fn requeue_within(&mut self, delay: Option<SignedDuration>) {
        self.requeue_after = self.requeue_after.into_iter().chain(delay).min();
    }
}
