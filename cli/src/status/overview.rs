//! The fleet's current status. Used by `status` and `report`.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_core::{
    arn::ClusterArn,
    fleet::{Pause, Release},
    reason::Reason,
    rollout::{self, RolloutPhase},
    step::list,
};
use addonkeeper_engine::{
    Engine,
    rollout::{load_rollout, load_rollout_members},
    store::{load_cluster_state, load_fleet, scan_clusters_by_prefix},
};
use anyhow::Result;
use futures::{StreamExt, TryStreamExt, future, stream};
use jiff::Timestamp;
use serde::Serialize;

use super::cluster::{Cluster, Concern, SyncStatus};
use crate::audit::for_each_readable;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub at: Timestamp,
    /// Most severe first.
    pub clusters: Vec<Cluster>,
    pub pauses: BTreeMap<String, Pause>,
    /// Each with the clusters that it failed on.
    pub breakers: BTreeMap<Release, BTreeSet<ClusterArn>>,
    pub slots_in_use: usize,
    /// The stack's `MaxChanging`. `None` for a local store.
    pub slots: Option<usize>,
    pub rollout: Option<Rollout>,
    pub unreadable: usize,
}

#[derive(Serialize)]
pub struct Rollout {
    pub id: String,
    pub phase: RolloutPhase,
    pub message: String,
    /// The cluster count for each member status.
    pub clusters: BTreeMap<rollout::MemberStatus, usize>,
}

/// A pause, an open breaker or the rollout.
pub struct Notice {
    pub label: &'static str,
    pub status: SyncStatus,
    pub message: String,
    pub next_step: Option<String>,
}

/// The concerns that share a reason, and therefore a next step.
pub struct Group<'a> {
    pub status: SyncStatus,
    pub reason: Reason,
    pub next_step: &'static str,
    pub members: Vec<(&'a Cluster, &'a Concern)>,
}

impl Group<'_> {
    /// Each distinct message with the clusters that have it, the most common first.
    pub fn group_by_message(&self) -> Vec<(&Concern, Vec<&Cluster>)> {
        let mut distinct = BTreeMap::new();
        for (cluster, concern) in &self.members {
            let key = (&concern.message, &concern.addons);
            distinct.entry(key).or_insert((*concern, Vec::new())).1.push(*cluster);
        }
        let mut distinct = Vec::from_iter(distinct.into_values());
        distinct.sort_by_key(|(_, clusters)| std::cmp::Reverse(clusters.len()));
        distinct
    }

    pub fn cluster_count(&self) -> usize {
        self.members.chunk_by(|(a, _), (b, _)| a.cluster == b.cluster).count()
    }
}

impl Overview {
    /// `cluster` is a name or an ARN.
    pub async fn read(
        engine: &Engine,
        cluster: Option<&str>,
        account: Option<&str>,
    ) -> Result<Self> {
        let (store, at) = (&engine.store, engine.now());
        let is_selected = |arn: &ClusterArn| {
            cluster.is_none_or(|text| text == arn.name() || text == arn.to_string())
                && account.is_none_or(|account| account == arn.account())
        };
        let states = match cluster.and_then(|text| text.parse::<ClusterArn>().ok()) {
            Some(arn) => stream::once(async move { load_cluster_state(store, &arn).await })
                .try_filter(|row| future::ready(row.revision > 0 && !row.value.deleted))
                .map_ok(|row| row.value)
                .left_stream(),
            None => scan_clusters_by_prefix(
                store,
                account.unwrap_or_default(),
                cluster.unwrap_or_default(),
            )
            .right_stream(),
        };
        let (fleet, rollout) = futures::try_join!(load_fleet(store), load_rollout(store))?;
        let fleet = fleet.value;
        let mut clusters = Vec::new();
        let unreadable = for_each_readable(states, |state| {
            clusters.extend(
                Cluster::of(state, &fleet, at)
                    .filter(|cluster_view| is_selected(&cluster_view.cluster)),
            );
            Ok(())
        })
        .await?;
        clusters.sort_by_cached_key(|cluster_view| {
            (
                cluster_view.status,
                cluster_view.cluster.name().to_owned(),
                cluster_view.cluster.clone(),
            )
        });
        let rollout = match rollout.map(|row| row.value) {
            Some(rollout) => {
                let mut clusters = BTreeMap::new();
                for member in load_rollout_members(store, &rollout).await? {
                    *clusters.entry(member.status).or_default() += 1;
                }
                Some(Rollout {
                    message: rollout.to_string(),
                    id: rollout.id,
                    phase: rollout.phase,
                    clusters,
                })
            }
            None => None,
        };
        Ok(Self {
            at,
            clusters,
            breakers: (fleet.list_open_breakers())
                .map(|(release, record)| (release.clone(), record.failures.clone()))
                .collect(),
            slots_in_use: fleet.slots.values().filter(|slot| slot.until > at).count(),
            slots: engine.settings().map(|settings| settings.limits.changing),
            pauses: fleet.pauses,
            rollout,
            unreadable,
        })
    }

    pub fn count_by_status(&self) -> BTreeMap<SyncStatus, usize> {
        let chunks = self.clusters.chunk_by(|a, b| a.status == b.status);
        chunks.map(|chunk| (chunk[0].status, chunk.len())).collect()
    }

    pub fn format_slot_usage(&self) -> String {
        let of = self.slots.map(|slots| format!(" of {slots}")).unwrap_or_default();
        format!("{}{of} change slots in use", self.slots_in_use)
    }

    /// Most severe first.
    pub fn group_concerns(&self) -> Vec<Group<'_>> {
        let mut groups = BTreeMap::new();
        for cluster in &self.clusters {
            for concern in &cluster.concerns {
                let Concern { status, reason, next_step, .. } = *concern;
                let new = || Group { status, reason, next_step, members: Vec::new() };
                groups
                    .entry((status, reason, next_step))
                    .or_insert_with(new)
                    .members
                    .push((cluster, concern));
            }
        }
        groups.into_values().collect()
    }

    pub fn list_notices(&self) -> Vec<Notice> {
        let breakers = self.breakers.iter().map(|(release, failures)| Notice {
            label: "Breaker open",
            status: SyncStatus::Failed,
            message: format!(
                "{release} failed its health check on {}. No other cluster starts on it.",
                list(failures.iter().map(ClusterArn::name))
            ),
            next_step: Some(format!(
                "`deny` the version, or run `addonkeeper resume --release {release}`."
            )),
        });
        let pauses = self.pauses.iter().map(|(scope, Pause { by, at, why })| {
            let flag = match scope.strip_prefix("account:") {
                Some(account) => format!("--account {account}"),
                None if scope.starts_with("arn:") => format!("--cluster {scope}"),
                None => "--all".into(),
            };
            let why = why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            Notice {
                label: "Paused",
                status: SyncStatus::Suspended,
                message: format!("{by} paused {scope} at {at:.0}{why}"),
                next_step: Some(format!("`addonkeeper resume {flag}` removes the pause.")),
            }
        });
        let rollout = self.rollout.iter().map(|rollout| {
            let counts = rollout.clusters.iter().map(|(status, count)| format!("{count} {status}"));
            let status = match rollout.phase {
                RolloutPhase::Stopped { .. } => SyncStatus::Suspended,
                RolloutPhase::Finished => SyncStatus::InSync,
                _ => SyncStatus::Waiting,
            };
            Notice {
                label: "Rollout",
                status,
                message: format!("{} Clusters: {}.", rollout.message, list(counts)),
                next_step: (status == SyncStatus::Suspended)
                    .then(|| "`addonkeeper rollout status` names the clusters. Start a new one when they are fixed.".into()),
            }
        });
        breakers.chain(pauses).chain(rollout).collect()
    }
}
