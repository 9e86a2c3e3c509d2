//! What a rollout would do, from the clusters' previews.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    outcome::{AddonOutcome, AddonResult},
    policy::Mode,
    rollout::{Member, MemberStatus, Move, Rollout, RolloutPhase},
    state::ClusterState,
};
use jiff::{SignedDuration, Timestamp};

#[derive(Debug, Default)]
pub struct RolloutPlan {
    pub members: Vec<Member>,
    /// Clusters that may need the change and will not get it, with the reason.
    pub left_out: Vec<(ClusterArn, String)>,
    /// The number of clusters whose preview has not arrived. They are among those left out.
    pub awaited: usize,
}

impl RolloutPlan {
    /// Adds a cluster, for `addons` or for all if that is empty. Previews before `fresh_since` do
    /// not count.
    pub fn add_cluster(&mut self, state: &ClusterState, addons: &[Addon], fresh_since: Timestamp) {
        let Some(cluster) = &state.cluster else { return };
        let mut leave_out = |why: String| self.left_out.push((cluster.clone(), why));
        let is_resynced = state.resync.is_none() && state.deferred_resync.is_none();
        let latest = state.latest.as_ref().filter(|latest| latest.at >= fresh_since && is_resynced);
        // A resync's own run is active between its commits, and is about to deliver the preview.
        let active = state.get_active_run().filter(|open| !open.run.preview);
        let latest = match (latest, active) {
            _ if state.unreachable.is_some() => return leave_out("it cannot be reached".into()),
            (_, Some(open)) => return leave_out(format!("run {} is open", open.run.id)),
            _ if state.unready_since.is_some() => {
                return leave_out("it is being created or updated".into());
            }
            (Some(latest), None) => latest,
            (None, None) => {
                self.awaited += 1;
                return leave_out("its preview has not come in".into());
            }
        };
        let mut moves = BTreeMap::new();
        let is_selected = |addon: &&AddonOutcome| addons.is_empty() || addons.contains(&addon.name);
        for addon in latest.outcome.addons.iter().filter(is_selected) {
            let AddonOutcome { name, result, reason, .. } = addon;
            let to = addon.to.as_ref().and_then(|to| to.parse().ok());
            if let (AddonResult::Updated, true, Some(to)) = (result, latest.is_previewed(name), to)
            {
                moves.insert(name.clone(), Move { from: addon.from.clone(), to });
            } else if result.is_failure_or_block() || *result == AddonResult::Waiting {
                leave_out(format!("{name} is {result} ({reason})"));
            }
        }
        match latest.policy.as_ref().filter(|_| !moves.is_empty()) {
            Some(policy) if policy.mode == Mode::Enforce => self.members.push(Member {
                cluster: cluster.clone(),
                wave: policy.wave,
                moves,
                status: MemberStatus::Pending,
                note: None,
                requested_at: None,
            }),
            Some(policy) => leave_out(format!("its mode is {}", policy.mode)),
            None => {}
        }
    }

    pub fn sort(&mut self) {
        self.members.sort_by(|a, b| (a.wave, &a.cluster).cmp(&(b.wave, &b.cluster)));
        self.left_out.sort();
    }
}

pub fn build_rollout(
    id: String,
    members: &[Member],
    soak: SignedDuration,
    by: &str,
    now: Timestamp,
) -> Rollout {
    let waves: BTreeSet<_> = members.iter().map(|member| member.wave).collect();
    Rollout {
        id,
        by: by.into(),
        started_at: now,
        soak,
        waves: waves.into_iter().collect(),
        phase: RolloutPhase::Changing,
        cursor: None,
        unfinished: false,
        unfinished_count: 0,
        next_scan_at: None,
        failure: None,
        tick: 0,
        ticked_at: now,
    }
}
