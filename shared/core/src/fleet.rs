//! What all clusters share: pauses, the slots that cap change, and each version's health record.
//!
//! It is one stored item with one revision, so that a decision based on it commits only if nothing
//! in it has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    ParseError, addon::Addon, arn::ClusterArn, text_type::serde_as_text, version::AddonVersion,
};

/// A failure on one cluster may be local. Failures on two implicate the version.
const FAILURES_TO_TRIP: usize = 2;

/// A live run renews its slot well within this, so only a dead run's slot expires.
pub const SLOT_TTL: SignedDuration = SignedDuration::from_mins(30);

/// Keeps the item small. An evicted version only becomes unproven again.
const MAX_RELEASES: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fleet {
    /// By cluster ARN, `account:<id>` or `all`.
    pub pauses: BTreeMap<String, Pause>,
    pub slots: BTreeMap<ClusterArn, Slot>,
    pub releases: BTreeMap<Release, ReleaseRecord>,
    /// The rollout that may start steps.
    pub rollout: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub by: String,
    pub at: Timestamp,
    pub why: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub until: Timestamp,
    /// The versions that the cluster is installing.
    pub releases: BTreeSet<Release>,
}

/// One version of one add-on, written `vpc-cni@v1.21.1-eksbuild.7`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub addon: Addon,
    pub version: AddonVersion,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseRecord {
    pub first_seen: Timestamp,
    pub healthy: bool,
    /// The clusters where it failed its health check, since a user last cleared it.
    pub failures: BTreeSet<ClusterArn>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConcurrencyLimits {
    pub changing: usize,
    pub unproven: usize,
}

impl Default for ConcurrencyLimits {
    fn default() -> Self {
        Self { changing: 25, unproven: 3 }
    }
}

/// Why a cluster may not start a step now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AdmissionError {
    Breaker,
    UnprovenCap,
    ChangingCap,
}

impl ReleaseRecord {
    pub fn is_tripped(&self) -> bool {
        self.failures.len() >= FAILURES_TO_TRIP
    }
}

impl Fleet {
    pub const ALL: &str = "all";

    pub fn find_pause(&self, cluster: &ClusterArn) -> Option<(&String, &Pause)> {
        let targets =
            [cluster.to_string(), format!("account:{}", cluster.account()), Self::ALL.into()];
        targets.iter().find_map(|target| self.pauses.get_key_value(target))
    }

    pub fn list_open_breakers(&self) -> impl Iterator<Item = (&Release, &ReleaseRecord)> {
        self.releases.iter().filter(|(_, record)| record.is_tripped())
    }

    pub fn is_proven(&self, release: &Release) -> bool {
        self.releases
            .get(release)
            .is_some_and(|record| record.healthy && record.failures.is_empty())
    }

    /// Gives `cluster` a slot for a step that installs `release`, if `limits` allow it.
    pub fn admit(
        &mut self,
        cluster: &ClusterArn,
        release: Option<&Release>,
        limits: ConcurrencyLimits,
        now: Timestamp,
    ) -> Result<(), AdmissionError> {
        let others =
            || self.slots.iter().filter(|(holder, slot)| *holder != cluster && slot.until > now);
        if let Some(release) = release {
            // An image tag with no build matches every build of its release.
            let is_same_release = |open: &Release| {
                let (a, b) = (open.version, release.version);
                open.addon == release.addon && (a == b || a == b.release() || a.release() == b)
            };
            if self.list_open_breakers().any(|(open, _)| is_same_release(open)) {
                return Err(AdmissionError::Breaker);
            }
            let proven = self.is_proven(release);
            let installing_count =
                others().filter(|(_, slot)| slot.releases.contains(release)).count();
            if !proven && installing_count >= limits.unproven {
                return Err(AdmissionError::UnprovenCap);
            }
        }
        if others().count() >= limits.changing {
            return Err(AdmissionError::ChangingCap);
        }
        let mut releases =
            self.slots.get(cluster).map(|slot| slot.releases.clone()).unwrap_or_default();
        releases.extend(release.cloned());
        self.renew_slot(cluster, releases, now);
        Ok(())
    }

    /// Keeps `cluster`'s slot, for exactly these releases.
    pub fn renew_slot(
        &mut self,
        cluster: &ClusterArn,
        releases: BTreeSet<Release>,
        now: Timestamp,
    ) {
        let is_current = |slot: &Slot| slot.releases == releases && slot.until > now + SLOT_TTL / 2;
        if !self.slots.get(cluster).is_some_and(is_current) {
            self.slots.retain(|_, slot| slot.until > now);
            self.slots.insert(cluster.clone(), Slot { until: now + SLOT_TTL, releases });
        }
    }

    pub fn record_healthy(&mut self, release: Release, cluster: &ClusterArn, now: Timestamp) {
        let record = self.get_or_insert_record(release, now);
        record.healthy = true;
        // Only a user closes an open breaker.
        if !record.is_tripped() {
            record.failures.remove(cluster);
        }
    }

    pub fn record_failure(&mut self, release: Release, cluster: &ClusterArn, now: Timestamp) {
        let record = self.get_or_insert_record(release, now);
        if record.failures.len() < 10 {
            record.failures.insert(cluster.clone());
        }
    }

    /// Closes a breaker. The version is then unproven again, so the lower limit applies.
    pub fn clear(&mut self, release: &Release) -> bool {
        self.releases.remove(release).is_some_and(|record| !record.failures.is_empty())
    }

    fn get_or_insert_record(&mut self, release: Release, now: Timestamp) -> &mut ReleaseRecord {
        if self.releases.len() >= MAX_RELEASES && !self.releases.contains_key(&release) {
            let without_failures =
                self.releases.iter().filter(|(_, record)| record.failures.is_empty());
            if let Some((oldest, _)) = without_failures.min_by_key(|(_, record)| record.first_seen)
            {
                self.releases.remove(&oldest.clone());
            }
        }
        let new = ReleaseRecord { first_seen: now, healthy: false, failures: BTreeSet::new() };
        self.releases.entry(release).or_insert(new)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.addon, self.version)
    }
}

impl FromStr for Release {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "<add-on>@<version>, such as vpc-cni@v1.21.1-eksbuild.7";
        let (addon, version) =
            text.split_once('@').ok_or_else(|| ParseError::new(text, expected))?;
        Ok(Self { addon: addon.parse()?, version: version.parse()? })
    }
}

serde_as_text!(Release);

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;
    const LIMITS: ConcurrencyLimits = ConcurrencyLimits { changing: 3, unproven: 1 };

    fn cluster(n: u32) -> ClusterArn {
        format!("arn:aws:eks:eu-west-1:111122223333:cluster/c{n}").parse().unwrap()
    }

    fn release() -> Release {
        "vpc-cni@v1.21.1-eksbuild.7".parse().unwrap()
    }

    #[test]
    fn healthy_release_gets_the_higher_limit() {
        let mut fleet = Fleet::default();
        let admit = |fleet: &mut Fleet, n| fleet.admit(&cluster(n), Some(&release()), LIMITS, NOW);
        assert_eq!(admit(&mut fleet, 1), Ok(()));
        assert_eq!(admit(&mut fleet, 2), Err(AdmissionError::UnprovenCap));
        fleet.record_healthy(release(), &cluster(1), NOW);
        assert_eq!(
            [2, 3, 4].map(|n| admit(&mut fleet, n)),
            [Ok(()), Ok(()), Err(AdmissionError::ChangingCap)]
        );
    }

    #[test]
    fn unrenewed_slot_expires() {
        let mut fleet = Fleet::default();
        fleet.admit(&cluster(1), Some(&release()), LIMITS, NOW).unwrap();
        assert_eq!(fleet.admit(&cluster(2), Some(&release()), LIMITS, NOW + SLOT_TTL), Ok(()));
        assert_eq!(fleet.slots.len(), 1);
    }

    #[test]
    fn two_failures_open_the_breaker_until_it_is_cleared() {
        let mut fleet = Fleet::default();
        fleet.record_failure(release(), &cluster(1), NOW);
        fleet.record_failure(release(), &cluster(1), NOW);
        assert_eq!(fleet.list_open_breakers().count(), 0);
        fleet.record_failure(release(), &cluster(2), NOW);
        fleet.record_healthy(release(), &cluster(2), NOW);
        assert_eq!(
            fleet.admit(&cluster(3), Some(&release()), LIMITS, NOW),
            Err(AdmissionError::Breaker)
        );
        assert!(fleet.clear(&release()));
        assert_eq!(fleet.admit(&cluster(3), Some(&release()), LIMITS, NOW), Ok(()));
    }
}
