//! Fault injection.

use std::{collections::HashMap, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::{
    arn::{get_last_segment, wildcard_match},
    rng,
};

/// Injects a failure into the product's matching calls. An administrator's calls are exempt.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    pub kind: FaultKind,
    /// `service:Operation` with wildcards, such as `eks:Describe*` or `kubernetes:patch`.
    #[serde(default = "match_all_pattern")]
    pub operation: String,
    /// A cluster's name, with wildcards.
    pub cluster: Option<String>,
    /// How many matching calls to skip first.
    #[serde(default)]
    pub after: u32,
    /// How many calls to affect. Without it there is no limit.
    pub times: Option<u32>,
    /// The probability that a matching call is affected. The default is 1.
    pub probability: Option<f64>,
    /// How long the fault lasts from when it is added.
    #[serde(default, deserialize_with = "crate::deserialize_optional_duration")]
    pub lasts: Option<SignedDuration>,
    /// The latency that [`FaultKind::Slow`] adds. No other kind has one.
    #[serde(default, deserialize_with = "crate::deserialize_optional_duration")]
    pub delay: Option<SignedDuration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    Throttle,
    ServerError,
    /// 409 on an EKS or Kubernetes write, or a transaction conflict in DynamoDB.
    Conflict,
    Denied,
    /// An EKS read, or a DynamoDB read that is not consistent, returns stale data.
    StaleRead,
    /// The call takes effect and the connection is closed.
    LostReply,
    /// The entries of an SQS batch or of PutEvents fail inside a 200. DynamoDB leaves keys of a
    /// batch unprocessed, or cancels a transaction over a throttled item.
    FailedEntries,
    /// The request arrives after [`Fault::delay`], even if its caller has timed out or died.
    Slow,
}

fn match_all_pattern() -> String {
    "*".into()
}

impl Fault {
    /// Matches every call of `operation`.
    pub fn new(kind: FaultKind, operation: &str) -> Self {
        let operation = operation.into();
        Self {
            kind,
            operation,
            cluster: None,
            after: 0,
            times: None,
            probability: None,
            lasts: None,
            delay: None,
        }
    }
}

/// The delivery behaviour of AWS service events.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Delivery {
    pub cloud_trail: bool,
    /// EKS's own cluster, managed-update and add-on events.
    pub native: bool,
    /// The probability that an event is lost.
    pub lost: f64,
    /// The probability that an event, a stream record or a queue message is delivered twice.
    pub repeated: f64,
    /// Each event has a random delay up to this, which reorders them.
    #[serde(deserialize_with = "crate::deserialize_duration")]
    pub late_by: SignedDuration,
}

impl Default for Delivery {
    fn default() -> Self {
        Self {
            cloud_trail: true,
            native: true,
            lost: 0.0,
            repeated: 0.0,
            late_by: SignedDuration::ZERO,
        }
    }
}

/// Kills the function that makes the product's `call`th external call, counted from 1, or loses
/// that call's reply.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Interruption {
    pub call: u64,
    pub how: Interrupt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Interrupt {
    KillBefore,
    KillAfter,
    LoseReply,
}

/// The fault, interruption and delay to apply to one call.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FaultDecision {
    pub fault: Option<FaultKind>,
    pub interrupt: Option<Interrupt>,
    /// Virtual time between sending the request and its effect.
    pub delay: Duration,
}

impl FaultDecision {
    pub fn loses_reply(self) -> bool {
        self.fault == Some(FaultKind::LostReply) || self.interrupt == Some(Interrupt::LoseReply)
    }
}

/// The attributes of a call that faults match on.
pub(crate) struct Target<'a> {
    pub service: &'a str,
    pub operation: &'a str,
    pub account: &'a str,
    pub cluster: Option<&'a str>,
    pub is_write: bool,
}

struct ActiveFault {
    fault: Fault,
    ends: Option<Timestamp>,
    matched: u32,
    hits: u32,
    rngs: HashMap<Option<String>, fastrand::Rng>,
}

pub(crate) struct Faults {
    seed: u64,
    interruptions: Vec<Interruption>,
    /// EKS calls a second in each account.
    eks_rate: Option<u32>,
    active_faults: Vec<ActiveFault>,
    calls: u64,
    /// For each account, a second and the EKS calls made in it.
    eks_call_counts: HashMap<String, (i64, u32)>,
}

impl Faults {
    pub fn new(seed: u64, interruptions: Vec<Interruption>, eks_rate: Option<u32>) -> Self {
        Self {
            seed,
            interruptions,
            eks_rate,
            active_faults: Vec::new(),
            calls: 0,
            eks_call_counts: HashMap::new(),
        }
    }

    pub fn add(&mut self, fault: Fault, now: Timestamp) {
        let ends = fault.lasts.map(|lasts| now + lasts);
        self.active_faults.push(ActiveFault {
            fault,
            ends,
            matched: 0,
            hits: 0,
            rngs: HashMap::new(),
        });
    }

    pub fn clear(&mut self) {
        self.active_faults.clear();
    }

    pub fn has(&self, kind: FaultKind) -> bool {
        self.active_faults.iter().any(|active_faults| active_faults.fault.kind == kind)
    }

    pub fn decide(&mut self, target: &Target, now: Timestamp) -> FaultDecision {
        self.calls += 1;
        let interrupt = self.interruptions.iter().find(|at| at.call == self.calls).map(|at| at.how);
        if self.is_over_rate(target, now) {
            return FaultDecision {
                fault: Some(FaultKind::Throttle),
                interrupt,
                delay: Duration::ZERO,
            };
        }
        let (seed, mut active_faults) = (self.seed, self.active_faults.iter_mut().enumerate());
        let fault = active_faults.find_map(|(index, active_faults)| {
            active_faults.match_call(target, (seed, index), now)
        });
        let delay = fault.and_then(|fault| fault.delay).unwrap_or_default().unsigned_abs();
        FaultDecision { fault: fault.map(|fault| fault.kind), interrupt, delay }
    }

    fn is_over_rate(&mut self, target: &Target, now: Timestamp) -> bool {
        let Some(rate) = self.eks_rate.filter(|_| target.service == "eks") else { return false };
        let (second, count) = self.eks_call_counts.entry(target.account.into()).or_default();
        *count = if *second == now.as_second() { *count + 1 } else { 1 };
        *second = now.as_second();
        *count > rate
    }
}

impl ActiveFault {
    fn match_call(
        &mut self,
        target: &Target,
        (seed, index): (u64, usize),
        now: Timestamp,
    ) -> Option<&Fault> {
        let fault = &self.fault;
        let possible = match fault.kind {
            FaultKind::Conflict if target.service == "dynamodb" => {
                target.operation == "TransactWriteItems"
            }
            FaultKind::Conflict => {
                target.is_write && matches!(target.service, "eks" | "kubernetes")
            }
            FaultKind::StaleRead => {
                !target.is_write && matches!(target.service, "eks" | "dynamodb")
            }
            FaultKind::FailedEntries => {
                matches!(
                    target.operation,
                    "PutEvents" | "SendMessageBatch" | "BatchGetItem" | "TransactWriteItems"
                )
            }
            _ => true,
        };
        let is_cluster = |name: &String| {
            target.cluster.is_some_and(|arn| wildcard_match(name, get_last_segment(arn)))
        };
        let matches = possible
            && self.ends.is_none_or(|ends| now < ends)
            && wildcard_match(
                &fault.operation,
                &format!("{}:{}", target.service, target.operation),
            )
            && fault.cluster.as_ref().is_none_or(is_cluster);
        self.matched += u32::from(matches);
        if !matches
            || self.matched <= fault.after
            || fault.times.is_some_and(|times| self.hits >= times)
        {
            return None;
        }
        if let Some(probability) = fault.probability {
            let rngs = self.rngs.entry(target.cluster.map(str::to_owned));
            let rng = rngs.or_insert_with(|| rng::derive_rng(seed, (index, target.cluster)));
            if rng.f64() >= probability {
                return None;
            }
        }
        self.hits += 1;
        Some(fault)
    }
}
