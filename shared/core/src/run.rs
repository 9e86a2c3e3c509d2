//! A run: a trigger, a goal, and each add-on's results so far.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    addon::Addon,
    configuration::{self, Change},
    intent::Intent,
    operation::Operations,
    outcome::{AddonCondition, AddonResult, Finding, Found, Replicas},
    policy::{ApplyOn, VersionChoice},
    snapshot::{Snapshot, Snapshots},
    step::Purpose,
    version::AddonVersion,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    pub trigger: Trigger,
    pub goal: Goal,
    pub started_at: Timestamp,
    /// Nothing is to be written, whatever the policy says.
    pub preview: bool,
    /// No policy covered the cluster when it was last planned.
    #[serde(rename = "uncovered")]
    pub has_no_policy: bool,
    pub addons: BTreeMap<Addon, Progress>,
    /// When this run last requested an access entry, and EKS's rejection if there was one.
    pub view_granted_at: Option<Timestamp>,
    pub grant_refusal: Option<String>,
    /// Kubernetes rejected a write, so Edit is granted even on an access entry that others made.
    #[serde(rename = "wantsEdit")]
    pub needs_edit: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Trigger {
    Create,
    Upgrade,
    Rollback,
    /// An add-on was reinstalled after its removal from a new cluster.
    Reinstall,
    PolicyChange,
    Schedule,
    /// `trigger`, `sync` or `plan`.
    Manual,
    Rollout,
    Revert,
}

impl Trigger {
    /// The `applyOn` entry that it needs. A user's request needs none.
    pub fn get_required_apply_on(self) -> Option<ApplyOn> {
        match self {
            Self::Create | Self::Reinstall => Some(ApplyOn::Create),
            Self::Upgrade | Self::Rollback => Some(ApplyOn::Upgrade),
            Self::PolicyChange => Some(ApplyOn::PolicyChange),
            Self::Schedule => Some(ApplyOn::Schedule),
            Self::Manual | Self::Rollout | Self::Revert => None,
        }
    }

    pub fn is_creation(self) -> bool {
        matches!(self, Self::Create | Self::Reinstall)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// Whatever the policy asks for.
    #[default]
    Policy,
    /// Only these add-ons, to versions that were pinned for the whole fleet.
    Rollout { id: String, targets: BTreeMap<Addon, AddonVersion> },
    /// Only finish the operations in progress: the CLI that supplied the policy has exited.
    Abandoned,
    /// Roll back what an earlier run changed.
    Revert(Snapshots),
}

/// One add-on's results in a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// The version that the policy's choice resolved to when the run started.
    pub target: Option<(VersionChoice, AddonVersion)>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub found: Option<Found>,
    pub verified: bool,
    pub replicas: Option<Replicas>,
    /// The VPC CNI's last finished step. The first new pods to test it may be a later add-on's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_probation: Option<Box<Intent>>,
    /// The number of writes with a known response. It makes tokens unique.
    pub attempts: u32,
    pub done: Vec<(Purpose, String)>,
    pub changes: Vec<Change>,
    pub update_ids: Vec<String>,
    pub findings: Vec<Finding>,
    /// The snapshots of the finished operations, merged.
    #[serde(rename = "undo")]
    pub snapshot: Option<Snapshot>,
    #[serde(rename = "lastTry", skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<Attempt>,
    /// Since when other writers have kept a step from starting.
    pub busy_since: Option<Timestamp>,
    /// Since when Kubernetes has not responded.
    #[serde(rename = "blindSince")]
    pub unreachable_since: Option<Timestamp>,
    /// A write got no response, so a 409 on its retry may be due to that write itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unacknowledged: bool,
    /// The final condition, or a block that lasts until the next resync. `None` while it waits.
    #[serde(rename = "verdict")]
    pub condition: Option<AddonCondition>,
}

/// The newest write that the policy led to, stored so that a conflict is not repeated every hour.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// A hash of the write, the policy and the observed add-on.
    #[serde(rename = "basis")]
    pub input_hash: String,
    pub at: Timestamp,
    /// The conflict that it ended in, and the number of attempts with this `input_hash` that did.
    pub conflict: Option<String>,
    pub conflicts: u32,
}

/// Sorts by time, and is short enough for a role session name.
pub fn generate_run_id(now: Timestamp, seed: &str) -> String {
    format!("{}-{}", now.strftime("%Y%m%dT%H%M%SZ"), &configuration::hash(seed)[..10])
}

impl Goal {
    /// Whether a run with this goal may start an operation on `addon`.
    pub fn includes(&self, addon: &Addon) -> bool {
        match self {
            Self::Policy => true,
            Self::Rollout { targets, .. } => targets.contains_key(addon),
            Self::Abandoned => false,
            Self::Revert(snapshots) => snapshots.contains_key(addon),
        }
    }
}

impl Progress {
    /// Whether the add-on is waiting or blocked.
    pub fn is_pending(&self) -> bool {
        self.condition.as_ref().is_none_or(|condition| condition.result == AddonResult::Blocked)
    }

    pub fn reset_wait_timers(&mut self) {
        (self.busy_since, self.unreachable_since) = (None, None);
    }
}

impl Run {
    pub fn new(id: String, trigger: Trigger, now: Timestamp) -> Self {
        Self {
            id,
            trigger,
            goal: Goal::Policy,
            started_at: now,
            preview: false,
            has_no_policy: false,
            addons: BTreeMap::new(),
            view_granted_at: None,
            grant_refusal: None,
            needs_edit: false,
        }
    }

    /// The steps in flight among `operations` that this run drives.
    pub fn list_intents<'a>(
        &'a self,
        operations: &'a Operations,
    ) -> impl Iterator<Item = (&'a Addon, &'a Intent)> {
        let own = operations.iter().filter(|(_, operation)| operation.run == self.id);
        own.filter_map(|(addon, operation)| Some((addon, operation.intent.as_ref()?)))
    }

    pub fn has_written(&self, operations: &Operations) -> bool {
        self.list_intents(operations).next().is_some()
            || self.addons.values().any(|progress| progress.attempts > 0)
    }
}
