//! The audit table's records. They are plain attributes, readable in the console, and never changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    addon::Addon,
    configuration::Change,
    outcome::{AddonOutcome, AddonResult, Finding, Status},
    reason::Reason,
    run::Trigger,
    version::KubernetesVersion,
};

/// The `formatVersion` that is written to audit records, and the highest that is read.
pub const AUDIT_FORMAT_VERSION: u32 = 1;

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
pub enum RecordKind {
    /// A write to an add-on is about to be sent.
    Intent,
    /// How that write ended.
    Step,
    /// A change to the stack's own access entry is about to be sent.
    Access,
    /// A run became quiescent or ended, or a preview was made.
    Outcome,
    PolicyEdit,
    /// A pause, a breaker or a rollout.
    Fleet,
}

/// One record. A field that does not apply is left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format_version: u32,
    /// A cluster ARN, `policy/<id>` or `fleet`.
    pub subject: String,
    /// The time, then a suffix that orders the records of one millisecond.
    pub key: String,
    /// The partition of the index `by-time`.
    pub year: String,
    pub time: Timestamp,
    pub kind: RecordKind,
    pub message: String,
    #[serde(flatten)]
    pub details: Details,
}

macro_rules! details {
    ($($(#[$doc:meta])* $name:ident: $kind:ty,)+ ; $($(#[$list_doc:meta])* $list:ident: $item:ty,)+) => {
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct Details {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$kind>,)+
            $($(#[$list_doc])* #[serde(skip_serializing_if = "Vec::is_empty")] pub $list: Vec<$item>,)+
        }
    };
}

details! {
    run: String,
    trigger: Trigger,
    /// Who changed the cluster, or asked for the run, the pause or the rollout.
    caller: String,
    started_at: Timestamp,
    kubernetes: KubernetesVersion,
    policy_hash: String,
    /// The effective policy, with configuration as paths and hashes.
    policy: serde_json::Value,
    status: Status,
    addon: Addon,
    result: AddonResult,
    reason: Reason,
    from: String,
    to: String,
    /// The `clientRequestToken`, which CloudTrail shows too.
    token: String,
    update_id: String,
    ;
    changes: Change,
    addons: AddonOutcome,
    findings: Finding,
    problems: String,
}

/// How a key starts. The width is fixed, so keys sort by time.
pub fn format_key_prefix(time: Timestamp) -> String {
    format!("{time:.3}")
}

impl Record {
    pub fn new(
        subject: impl ToString,
        time: Timestamp,
        kind: RecordKind,
        message: impl Into<String>,
        details: Details,
    ) -> Self {
        Self {
            format_version: AUDIT_FORMAT_VERSION,
            subject: subject.to_string(),
            key: format_key_prefix(time),
            year: time.strftime("%Y").to_string(),
            time,
            kind,
            message: message.into(),
            details,
        }
    }
}
