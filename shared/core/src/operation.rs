//! An operation: a change to one add-on that has begun and must be brought to an end.
//!
//! It is stored with the cluster and not with a run, so superseding a run cannot drop it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    addon::Addon,
    intent::{Intent, PreStepState},
    outcome::AddonCondition,
    snapshot::Snapshot,
    step::Object,
};

pub type Operations = BTreeMap<Addon, Operation>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    /// The id of the open run that drives the operation and reports its result.
    pub run: String,
    pub phase: Phase,
    /// The step in flight.
    pub intent: Option<Intent>,
}

/// What must follow the step in flight, ahead of anything that the policy asks for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Nothing: the operation ends with its step, unless that fails.
    #[default]
    Applying,
    RecoveringCreate(FailedCreate),
    Removing(Removal),
    RollingBack(Box<Rollback>),
}

/// A CreateAddon failed. The add-on is detached, and then the conflicts decide on a second attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailedCreate {
    pub conflicts: Vec<String>,
    /// The add-on's condition if there is no second attempt.
    #[serde(rename = "otherwise")]
    pub failure: AddonCondition,
    /// When `conflicts` was read, plus the duration of the clean-up. `None` if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
}

/// A removal that has made its first write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    /// To be deleted even if the workload is gone.
    pub objects: Vec<Object>,
    /// When a workload that cannot be read was imported into EKS for deletion.
    pub imported_at: Option<Timestamp>,
}

/// The rollback of a step that caused a regression. Only its success, someone else's change or a
/// terminal failure ends it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rollback {
    pub snapshot: Snapshot,
    pub cause: AddonCondition,
    /// The health that the rollback has to restore.
    pub before: PreStepState,
    /// EKS has failed the rollback once.
    pub retried: bool,
    /// Since when its write has been throttled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throttled_since: Option<Timestamp>,
}

impl Operation {
    /// Whether nothing is in flight or has to follow. Such an operation is not stored.
    pub fn is_finished(&self) -> bool {
        self.intent.is_none() && !self.has_follow_up()
    }

    pub fn has_follow_up(&self) -> bool {
        self.phase != Phase::Applying
    }

    pub fn get_rollback(&self) -> Option<&Rollback> {
        match &self.phase {
            Phase::RollingBack(rollback) => Some(rollback),
            _ => None,
        }
    }

    pub fn is_rolling_back(&self) -> bool {
        self.get_rollback().is_some()
    }
}
