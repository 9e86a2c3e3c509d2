//! The results of diagnostic checks, as the state table stores them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Topic {
    /// Whether the function responded.
    Function,
    Events,
    AssumeRole,
    Eks,
    Policy,
    PassRole,
    Kubernetes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckStatus {
    Ok,
    /// The check was inconclusive, or its failure has no effect yet.
    Warning,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `<account>/<region>`, or a cluster's ARN.
    pub subject: String,
    pub check: Topic,
    pub verdict: CheckStatus,
    /// The finding and, unless the check passed, the remediation.
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct DiagnosticResponse {
    pub(super) subject: String,
    pub(super) checks: Vec<Check>,
    /// The clusters that a member's role can list.
    pub(super) clusters: Vec<String>,
}

impl DiagnosticResponse {
    pub(super) fn new(subject: impl ToString) -> Self {
        Self { subject: subject.to_string(), ..Self::default() }
    }

    pub(super) fn add(&mut self, check: Topic, verdict: CheckStatus, message: impl Into<String>) {
        let (subject, message) = (self.subject.clone(), message.into());
        self.checks.push(Check { subject, check, verdict, message });
    }
}

pub(super) fn get_response_scope(batch_id: u64) -> String {
    format!("doctor/{batch_id:016x}")
}
