//! What a run did, or a preview would do. This is the public shape of output, events and records.

use serde::{Deserialize, Serialize};

use crate::{addon::Addon, arn::ClusterArn, configuration::Change, reason::Reason};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub cluster: ClusterArn,
    pub run: String,
    pub status: Status,
    pub findings: Vec<Finding>,
    pub addons: Vec<AddonOutcome>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Failed,
    Waiting,
    Blocked,
    Succeeded,
    Previewed,
    Superseded,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddonOutcome {
    pub name: Addon,
    pub result: AddonResult,
    /// The version when the run began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The version that the run left, or that a preview would leave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// Whether the running workload was seen through the Kubernetes API.
    pub verified: bool,
    pub reason: Reason,
    pub message: String,
    /// How the add-on was installed when it was last observed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<Found>,
    /// The writes, one line each: made in a run, or still to make in a preview.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub configuration: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub update_ids: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<Replicas>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AddonResult {
    Updated,
    Installed,
    Removed,
    Unchanged,
    Skipped,
    Waiting,
    Blocked,
    Failed,
    Reverted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Found {
    Managed,
    SelfManaged,
    #[serde(rename = "parked")]
    #[strum(serialize = "parked")]
    Disabled,
    /// By a Helm release, Argo CD or Flux.
    OwnedElsewhere,
    Absent,
    /// Not managed, and Kubernetes could not be read.
    Unknown,
}

/// An add-on's result in a run, with its cause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AddonCondition {
    pub result: AddonResult,
    pub reason: Reason,
    pub message: String,
}

/// A Deployment's replica count around a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replicas {
    pub before: u32,
    pub after: u32,
}

/// A warning that does not affect a result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    pub message: String,
}

impl Outcome {
    /// The outcome of a run that has yet to be planned.
    pub fn new_unstarted(cluster: &ClusterArn, run: &str) -> Self {
        let message = "The run has not started: the cluster may be busy being created or updated.";
        let waiting = |name| {
            AddonOutcome::new_unobserved(
                name,
                AddonResult::Waiting,
                Reason::ClusterNotReady,
                message,
            )
        };
        Self {
            cluster: cluster.clone(),
            run: run.into(),
            status: Status::Waiting,
            findings: Vec::new(),
            addons: Addon::DEFAULTS.map(waiting).into(),
        }
    }
}

impl AddonOutcome {
    /// The outcome of an add-on that was not observed.
    pub fn new_unobserved(name: Addon, result: AddonResult, reason: Reason, message: &str) -> Self {
        Self {
            name,
            result,
            from: None,
            to: None,
            verified: false,
            reason,
            message: message.into(),
            found: None,
            steps: Vec::new(),
            configuration: Vec::new(),
            update_ids: Vec::new(),
            replicas: None,
        }
    }
}

impl AddonCondition {
    pub fn new(result: AddonResult, reason: Reason, message: impl Into<String>) -> Self {
        Self { result, reason, message: message.into() }
    }

    /// Whether it is a wait that is part of making a change, and so delays the rest of a serial run.
    pub fn is_active(&self) -> bool {
        use Reason::*;
        self.result == AddonResult::Waiting
            && matches!(
                self.reason,
                InProgress | Queued | AddonBusy | AccessPending | KubernetesBusy | FleetCap
            )
    }
}

impl AddonResult {
    pub fn is_change(self) -> bool {
        matches!(self, Self::Updated | Self::Installed | Self::Removed)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Reverted)
    }

    pub fn is_failure_or_block(self) -> bool {
        self.is_failure() || self == Self::Blocked
    }
}

impl Status {
    /// The first of failed, waiting, blocked and succeeded that applies.
    pub fn from_outcomes(addons: &[AddonOutcome]) -> Self {
        let any = |result| addons.iter().any(|addon| addon.result == result);
        if addons.iter().any(|addon| addon.result.is_failure()) {
            Self::Failed
        } else if any(AddonResult::Waiting) {
            Self::Waiting
        } else if any(AddonResult::Blocked) {
            Self::Blocked
        } else {
            Self::Succeeded
        }
    }
}

impl Finding {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}
