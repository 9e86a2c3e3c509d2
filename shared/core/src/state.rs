//! A cluster's stored state.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    addon::Addon,
    arn::ClusterArn,
    event::Event,
    fleet::Release,
    history::ClusterHistory,
    intent::Intent,
    message::{CloudTrailCall, Request, Resync},
    operation::Operations,
    outcome::{Outcome, Status},
    policy::Mode,
    run::{Run, Trigger},
    version::KubernetesVersion,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterState {
    /// Set by the first reconcile.
    pub cluster: Option<ClusterArn>,
    pub lease_until: Option<Timestamp>,
    /// The newest lease was taken by the CLI, and not by a function.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cli_lease: bool,
    /// Until then the CLI drives a run, with access that the stack may lack.
    #[serde(rename = "terminalUntil")]
    pub cli_until: Option<Timestamp>,
    /// A requeue message with a lower generation is stale.
    #[serde(rename = "looks")]
    pub requeue_generation: u64,
    #[serde(rename = "quietUntil")]
    pub next_full_reconcile_at: Option<Timestamp>,
    /// When the last successful full reconcile began.
    pub observed_at: Option<Timestamp>,
    /// The number of consecutive reconciles that an AWS error ended.
    #[serde(rename = "setbacks")]
    pub consecutive_failures: u32,
    /// The name of the error that keeps the cluster from being reconciled.
    pub unreachable: Option<String>,
    #[serde(rename = "gone")]
    pub deleted: bool,

    #[serde(rename = "history")]
    pub updates: UpdateHistory,
    pub unready_since: Option<Timestamp>,
    /// Since when the cluster's version has differed from its newest update's.
    #[serde(rename = "disagreedSince")]
    pub version_mismatch_since: Option<Timestamp>,
    /// The newest cluster change that started a run, or the state when it was first observed.
    #[serde(rename = "settled")]
    pub baseline: Option<Baseline>,
    /// The effective policy that was last applied or previewed. Unkeyed, so never shown.
    pub policy_hash: Option<String>,
    /// When the run for the cluster's creation began.
    pub created_run_at: Option<Timestamp>,

    pub calls: Vec<CloudTrailCall>,
    pub requests: Vec<Request>,
    /// The run ids of the latest requests, so that a repeated message starts nothing.
    pub requested: Vec<String>,
    #[serde(rename = "review")]
    pub resync: Option<Resync>,
    /// A resync that has retried the open runs, and has yet to check the other add-ons.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deferred_resync: Option<Resync>,

    /// The open runs, oldest first. At most one is not quiescent.
    pub runs: Vec<OpenRun>,
    pub operations: Operations,
    #[serde(rename = "memory")]
    pub history: ClusterHistory,
    /// Its key in the queue for slots.
    pub queued: Option<String>,
    /// When its slot expires, unless it is renewed.
    pub slot_until: Option<Timestamp>,
    /// It released a slot or left the queue, and has yet to notify the next waiters.
    #[serde(rename = "owesTurn")]
    pub notification_pending: bool,

    /// The newest outcome of each add-on, previews included.
    pub latest: Option<Summary>,
    /// The newest run that a cluster change or a user started, or that wrote something.
    pub last_run: Option<Summary>,
    /// The newest run that a user requested.
    pub last_requested: Option<Outcome>,
    /// The requested run before that, since a sync can be pending beside a rollout or a revert.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_requested: Option<Outcome>,
    #[serde(rename = "told")]
    pub last_published_outcome: Option<Outcome>,
    /// The failures and blocks that were last alerted on.
    pub alerted: BTreeSet<String>,
    #[serde(rename = "unpublished")]
    pub outbox: Vec<Event>,
}

impl ClusterState {
    pub fn find_run(&self, id: &str) -> Option<&OpenRun> {
        self.runs.iter().find(|open| open.run.id == id)
    }

    pub fn find_run_mut(&mut self, id: &str) -> Option<&mut OpenRun> {
        self.runs.iter_mut().find(|open| open.run.id == id)
    }

    /// The run that is not quiescent.
    pub fn get_active_run(&self) -> Option<&OpenRun> {
        self.runs.iter().find(|open| !open.is_quiescent)
    }

    /// The active run, or else the oldest open one.
    pub fn get_current_run(&self) -> Option<&OpenRun> {
        self.get_active_run().or(self.runs.first())
    }

    /// The steps in flight.
    pub fn list_intents(&self) -> impl Iterator<Item = (&Addon, &Intent)> {
        let operations = self.operations.iter();
        operations.filter_map(|(addon, operation)| Some((addon, operation.intent.as_ref()?)))
    }

    /// Whether a resync or a request has yet to start its run.
    pub fn has_queued_work(&self) -> bool {
        self.resync.is_some() || self.deferred_resync.is_some() || !self.requests.is_empty()
    }

    /// Time spent throttled, or waiting for the cluster, counts against no step's timeout.
    pub fn reset_wait_timers(&mut self) {
        let addons = self.runs.iter_mut().flat_map(|open| open.run.addons.values_mut());
        addons.for_each(|progress| progress.reset_wait_timers());
    }

    pub fn get_request_status(&self, run: &str) -> RequestStatus<'_> {
        let mut outcomes = self.last_requested.iter().chain(&self.other_requested);
        let outcome = outcomes.find(|outcome| outcome.run == run);
        match self.find_run(run) {
            Some(open) => RequestStatus::Open { outcome, is_quiescent: open.is_quiescent },
            None if self.requests.iter().any(|request| request.run == run) => {
                RequestStatus::Pending
            }
            None if self.requested.iter().any(|id| id == run) => RequestStatus::Completed(outcome),
            None => RequestStatus::Unknown,
        }
    }
}

/// The status of a request for a run. An outcome is missing before the first plan, and once a later
/// request has replaced it.
#[derive(Debug, Clone, Copy)]
pub enum RequestStatus<'a> {
    Unknown,
    Pending,
    Open { outcome: Option<&'a Outcome>, is_quiescent: bool },
    Completed(Option<&'a Outcome>),
}

/// A cluster's updates, as far as they have been read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateHistory {
    /// The cluster that this is the history of. A new one under the same name starts with an empty
    /// history.
    pub created_at: Option<Timestamp>,
    /// The cluster that had the name before, which a stale read may still show.
    pub replaces: Option<Timestamp>,
    /// Updates that have ended, and need not be described again.
    pub ended: BTreeSet<String>,
    pub newest: Option<VersionChange>,
}

/// A version update or rollback that succeeded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VersionChange {
    pub id: String,
    pub at: Timestamp,
    pub version: Option<KubernetesVersion>,
    pub rollback: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub at: Timestamp,
    pub version: KubernetesVersion,
    pub update: Option<String>,
    pub rolled_back: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenRun {
    pub run: Run,
    pub kubernetes: KubernetesVersion,
    pub caller: Option<String>,
    /// The hash of the policy under which its first add-on finished.
    pub policy_hash: Option<String>,
    #[serde(rename = "atRest")]
    pub is_quiescent: bool,
    /// The CLI started it under a policy that the table does not have.
    pub own_policy: bool,
    /// The digest of the last outcome that it published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published_digest: Option<String>,
    /// The digest of its snapshots' item, if this release has stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshots_digest: Option<String>,
}

/// A run's outcome so far, with what `status` shows beside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub at: Timestamp,
    pub trigger: Trigger,
    pub kubernetes: Option<KubernetesVersion>,
    pub outcome: Outcome,
    /// The CNIs seen besides the VPC CNI.
    pub cnis: Vec<String>,
    /// The add-ons whose health this plan checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examined: Vec<Addon>,
    /// Those of `examined` that are not healthy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unhealthy: Vec<Addon>,
    /// The add-ons whose outcome is from a newer preview than the rest of `outcome`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub previewed: Vec<Addon>,
    /// `None` where no valid policy covers the cluster.
    pub policy: Option<PolicySummary>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicySummary {
    /// Keyed, except in a summary that release 0.1.0 stored.
    pub hash: String,
    pub sources: Vec<String>,
    pub mode: Mode,
    pub custom_cni: Option<String>,
    pub wave: u32,
}

impl Summary {
    /// A summary with no observations besides `outcome`.
    pub fn new(
        at: Timestamp,
        trigger: Trigger,
        kubernetes: Option<KubernetesVersion>,
        outcome: Outcome,
    ) -> Self {
        let (cnis, examined, unhealthy, previewed, policy) = Default::default();
        Self { at, trigger, kubernetes, outcome, cnis, examined, unhealthy, previewed, policy }
    }

    /// Whether the outcome of `addon` says what a run would do, and not what one did.
    pub fn is_previewed(&self, addon: &Addon) -> bool {
        self.outcome.status == Status::Previewed || self.previewed.contains(addon)
    }
}

/// A cluster in the queue for slots.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiter {
    pub cluster: ClusterArn,
    pub release: Option<Release>,
}
