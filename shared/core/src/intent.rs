//! A step that has been committed, the state before it, and the response to its write.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    inventory::{Health, NodeSet},
    policy::{OnFailure, VersionChoice},
    step::{Object, Step, Template},
};

/// A step that is committed and may have been sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Intent {
    pub step: Step,
    pub token: String,
    pub at: Timestamp,
    #[serde(rename = "receipt")]
    pub response: WriteResponse,
    pub before: PreStepState,
    /// Copied from the policy, which may be gone or invalid before the step ends.
    pub timeout: SignedDuration,
    pub on_failure: OnFailure,
    pub choice: Option<VersionChoice>,
    /// The most pods seen on the new revision, and when that last increased.
    pub rolled: u32,
    pub progressed_at: Timestamp,
    /// When EKS was first observed to have finished the write.
    pub ended_at: Option<Timestamp>,
    /// Since when the workload has been healthy.
    #[serde(rename = "wellSince")]
    pub healthy_since: Option<Timestamp>,
    /// It waits for nodes, so it blocks no other add-on and its timeout is suspended.
    pub idle: bool,
    /// Since when new pods have failed to get a network on nodes that run the new `aws-node`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox_failing_since: Option<Timestamp>,
}

/// The state before a step, used to detect a regression.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PreStepState {
    pub active: bool,
    pub health: Option<Health>,
    /// The main container's image, and the other containers' by name.
    pub image: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_images: BTreeMap<String, String>,
    /// `None` unless the workload is a DaemonSet whose pods were listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<NodeBaseline>,
    /// `None` unless the add-on is the VPC CNI and events were listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox_failures: Option<SandboxBaseline>,
    pub pod_identities: usize,
    /// What an adoption replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<Template>,
}

/// The nodes that a DaemonSet served before a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeBaseline {
    /// Those on which its pod was ready.
    pub ready: NodeSet,
    /// A hash of the template's selector, affinity and tolerations.
    pub scheduling_hash: String,
}

/// The pods that were failing to get a network before a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SandboxBaseline {
    pub nodes: NodeSet,
    /// Hashes of a few of the causes.
    pub causes: BTreeSet<String>,
}

/// The response to a write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WriteResponse {
    /// No response, or one that does not show whether the write was applied.
    Unknown,
    Accepted {
        update: Option<String>,
    },
    /// A removal ran to its end, and lacked the permission to delete these.
    Deleted {
        left: Vec<Object>,
    },
    Throttled,
    /// EKS answered 409: the add-on or the cluster has an operation in progress.
    InUse,
    /// The add-on or the workload is no longer what was planned for.
    Stale,
    Refused(RejectionKind, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RejectionKind {
    PassRole,
    Iam,
    Rbac,
    Invalid,
}

impl Intent {
    pub fn get_update_id(&self) -> Option<&String> {
        match &self.response {
            WriteResponse::Accepted { update } => update.as_ref(),
            _ => None,
        }
    }
}
