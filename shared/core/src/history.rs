//! The facts about a cluster and its add-ons that outlive a run.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{addon::Addon, policy::VersionChoice, run::Trigger, version::AddonVersion};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterHistory {
    pub addons: BTreeMap<Addon, AddonHistory>,
    /// The stack has an access entry with View on this cluster.
    pub access_entry: bool,
    /// The stack created that entry: it did not exist before.
    pub made_entry: bool,
    /// Kubernetes responded last time, so a timeout is retried even if the endpoint settings would
    /// explain it.
    pub kubernetes_answered: bool,
    /// Edit may be attached to it. Set before the grant, so that it is revoked after a crash.
    pub edit_requested: bool,
    pub edit_granted_at: Option<Timestamp>,
    /// When a request for Edit last got no reply. It may still take effect after a revocation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit_unacknowledged_at: Option<Timestamp>,
    /// When the run for the newest upgrade began. `holdAfterUpgrade` counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgraded_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AddonHistory {
    pub set: Option<LastApplied>,
    /// Its last run failed, so neither a sweep nor a policy edit starts it again.
    pub failed: bool,
    pub reverted: Vec<AddonVersion>,
    /// The fingerprint of settings that caused a regression. They are sent again only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_settings: Option<String>,
    pub removals: u32,
    /// It was removed through EKS alone, where its absence cannot be seen.
    pub removed_unseen: bool,
    /// Unready nodes stalled its last rollout, so no other starts while they would stall it too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stalled: bool,
}

/// The last version and settings that a step delivered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LastApplied {
    pub version: AddonVersion,
    pub choice: Option<VersionChoice>,
    pub at: Timestamp,
    /// A hash of the settings, and how often in a row the same ones had to be reapplied.
    pub settings: String,
    pub repeats: u32,
}

/// The longest that a request for Edit is assumed to stay in flight.
const MAX_GRANT_DELAY: SignedDuration = SignedDuration::from_mins(15);

impl ClusterHistory {
    /// Edit stays `edit_requested`, so that a sweep revokes it again, while a request may be in flight.
    pub fn record_revocation(&mut self, now: Timestamp) {
        self.edit_unacknowledged_at.take_if(|at| now >= *at + MAX_GRANT_DELAY);
        self.edit_requested = self.edit_unacknowledged_at.is_some();
        self.edit_granted_at = None;
    }

    /// Clears the failures that a new run with `trigger` may retry.
    pub fn start(&mut self, trigger: Trigger) {
        self.upgraded_at = self.upgraded_at.filter(|_| trigger != Trigger::Rollback);
        for addon in self.addons.values_mut() {
            match trigger {
                Trigger::Manual => {
                    (addon.failed, addon.removals, addon.reverted) = (false, 0, Vec::new());
                    addon.stalled = false;
                }
                Trigger::Upgrade => (addon.failed, addon.set) = (false, None),
                Trigger::Rollback | Trigger::Rollout | Trigger::Revert => addon.failed = false,
                Trigger::Create
                | Trigger::Reinstall
                | Trigger::PolicyChange
                | Trigger::Schedule => {}
            }
        }
    }
}
