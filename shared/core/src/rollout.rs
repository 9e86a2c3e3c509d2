//! A rollout's stored state: a change that goes to the whole fleet, wave by wave.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{addon::Addon, arn::ClusterArn, configuration, version::AddonVersion};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    pub id: String,
    pub by: String,
    pub started_at: Timestamp,
    pub soak: SignedDuration,
    /// The waves that are left, the current one first.
    pub waves: Vec<u32>,
    pub phase: RolloutPhase,
    /// The last key that the current scan of the wave has read.
    #[serde(rename = "after")]
    pub cursor: Option<String>,
    /// Whether the scan has found an unfinished cluster, and how many.
    pub unfinished: bool,
    #[serde(default, rename = "left")]
    pub unfinished_count: u32,
    #[serde(default, rename = "restsUntil")]
    pub next_scan_at: Option<Timestamp>,
    /// The first failure that the scan has found.
    #[serde(rename = "harm")]
    pub failure: Option<String>,
    pub tick: u64,
    pub ticked_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case")]
pub enum RolloutPhase {
    Changing,
    Soaking {
        until: Timestamp,
    },
    /// The wave's clusters are being reconciled again after the soak.
    Checking {
        since: Timestamp,
    },
    Finished,
    Stopped {
        why: String,
    },
}

/// One cluster's part in a rollout.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub cluster: ClusterArn,
    pub wave: u32,
    pub moves: BTreeMap<Addon, Move>,
    #[serde(rename = "standing")]
    pub status: MemberStatus,
    /// Why it failed, was skipped or is waiting.
    pub note: Option<String>,
    #[serde(default, rename = "askedAt", skip_serializing_if = "Option::is_none")]
    pub requested_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub from: Option<String>,
    pub to: AddonVersion,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum MemberStatus {
    Pending,
    Done,
    /// It is blocked, deleted or without nodes. That says nothing about the version, so the rollout
    /// continues.
    #[serde(rename = "set-aside")]
    #[strum(serialize = "set-aside")]
    Skipped,
    Failed,
}

impl Rollout {
    pub fn is_terminal(&self) -> bool {
        matches!(self.phase, RolloutPhase::Finished | RolloutPhase::Stopped { .. })
    }

    /// The id of the rollout's run on `cluster`.
    pub fn get_run_id(&self, cluster: &ClusterArn) -> String {
        format!("{}-{}", self.id, &configuration::hash(cluster.to_string())[..6])
    }
}

/// Its status, in one sentence.
impl std::fmt::Display for Rollout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Rollout {}, started by {}, ", self.id, self.by)?;
        match (&self.phase, self.waves.first()) {
            (RolloutPhase::Stopped { why }, _) => {
                write!(f, "has stopped: {}.", why.trim_end_matches('.'))
            }
            (RolloutPhase::Finished, _) | (_, None) => f.write_str("has finished."),
            (RolloutPhase::Changing, Some(wave)) => write!(f, "is changing wave {wave}."),
            (RolloutPhase::Soaking { until }, Some(wave)) => {
                write!(f, "is soaking wave {wave} until {until:.0}.")
            }
            (RolloutPhase::Checking { .. }, Some(wave)) => {
                write!(f, "is checking the health of wave {wave}.")
            }
        }
    }
}
