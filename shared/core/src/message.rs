//! The queue messages. A message only triggers a reconcile; the observed state decides what
//! happens.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    addon::Addon,
    arn::{ClusterArn, Scope},
    run::generate_run_id,
    version::AddonVersion,
};

/// A request to reconcile one cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReconcileRequest {
    pub cluster: ClusterArn,
    /// Its scheduled delivery time.
    pub due: Timestamp,
    pub cause: ReconcileReason,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReconcileReason {
    /// Something happened, or a pause or a breaker was lifted.
    Event,
    /// CloudTrail reported a call.
    #[serde(rename = "call")]
    CloudTrail(CloudTrailCall),
    /// A requeue by the reconcile with this generation.
    #[serde(rename = "look")]
    Requeue(u64),
    /// A slot may be free.
    Slot,
    #[serde(rename = "review")]
    Resync(Resync),
    Request(Request),
    /// `addonkeeper doctor` checks what the function can reach. It starts no reconcile.
    Doctor(DiagnosticRequest),
}

/// A reason to retry blocked add-ons, and to compare an idle cluster with its policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resync {
    /// A rollout needs a new preview.
    Refresh,
    PolicyEdit,
    Sweep,
}

/// A call that created or upgraded a cluster. It only identifies the caller, and starts no run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CloudTrailCall {
    pub caller: String,
    pub at: Timestamp,
    /// `None` for a creation.
    pub update: Option<String>,
}

/// A run that a user requested.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The run's id, which deduplicates repeated messages.
    pub run: String,
    pub by: String,
    #[serde(rename = "ask")]
    pub kind: RequestKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequestKind {
    Sync,
    Revert { run: String },
    Rollout { id: String, targets: BTreeMap<Addon, AddonVersion> },
}

impl Request {
    pub fn new(kind: RequestKind, by: &str, now: Timestamp, random_id: u64) -> Self {
        Self { run: generate_run_id(now, &random_id.to_string()), by: by.into(), kind }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DiagnosticRequest {
    pub checkup: u64,
    /// It is about the account and region of the request's cluster, which need not exist.
    pub of_scope: bool,
}

/// One bounded piece of the sweep function's work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Queue a `Clusters` job for a page of scopes, in one account or in all.
    Scopes { cause: ReconcileReason, account: Option<String>, after: Option<Scope> },
    /// Enqueue a reconcile for a page of the clusters that EKS lists.
    Clusters {
        cause: ReconcileReason,
        scope: Scope,
        token: Option<String>,
        #[serde(rename = "setbacks")]
        consecutive_failures: u32,
    },
    /// Publish a `Fleet Notice`. The bus accepts the stack's events from its functions only.
    Notice { topic: String, message: String },
    /// Advance the rollout by one page. A job with a lower tick than the stored one is stale.
    Rollout { id: String, tick: u64 },
    /// Enqueue a reconcile for a page of the stored clusters that no recent sweep has listed, as
    /// they may be deleted.
    Missing { scope: Scope, after: Option<String> },
}
