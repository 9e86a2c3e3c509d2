//! A cluster's state during a reconcile, and committing the decisions about it.

use addonkeeper_core::{
    arn::ClusterArn, fleet::Fleet, snapshot::SNAPSHOT_TTL, state::ClusterState,
};
use addonkeeper_planner::{
    cluster::decision::{Actor, Decision, ReconcileInput},
    invariants::check_invariants,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    engine::Engine,
    error::{Error, Result},
    metrics::emit_metric,
    store::{
        audit::build_audit_put,
        commit::{Commit, commit_writes},
        item::{
            VersionedItem, build_conditional_put, build_delete, build_put, build_revision_check,
        },
        policies::{Policies, build_policy_checks},
        state::{WAITERS_SCOPE, get_snapshots_key, load_cluster_state},
    },
};

/// A deleted cluster's item stays this long, so that a late message finds its counters.
const DELETED_CLUSTER_TTL: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(super) struct Transaction<'a> {
    pub engine: &'a Engine,
    pub cluster: &'a ClusterArn,
    actor: &'a Actor,
    /// What is stored, with the changes that may wait for the next commit.
    item: VersionedItem<ClusterState>,
    started_at: Timestamp,
}

/// The other items that a decision was based on.
#[derive(Clone, Copy, Default)]
pub(super) struct ReadSet<'a> {
    pub fleet: Option<&'a VersionedItem<Fleet>>,
    pub policies: Option<&'a Policies>,
}

impl<'a> Transaction<'a> {
    pub async fn load(
        engine: &'a Engine,
        actor: &'a Actor,
        cluster: &'a ClusterArn,
    ) -> Result<Self> {
        let started_at = engine.now();
        let item = load_cluster_state(&engine.store, cluster).await?;
        Ok(Self { engine, cluster, actor, item, started_at })
    }

    pub fn get_state(&self) -> &ClusterState {
        &self.item.value
    }

    pub fn into_state(self) -> ClusterState {
        self.item.value
    }

    /// For observations, which need no decision.
    pub fn get_state_mut(&mut self) -> &mut ClusterState {
        &mut self.item.value
    }

    pub fn to_input(&self) -> ReconcileInput<'_> {
        ReconcileInput {
            cluster: self.cluster,
            actor: self.actor,
            state: &self.item.value,
            revision: self.item.revision,
            started_at: self.started_at,
            now: self.engine.now(),
        }
    }

    /// Applies a decision that depends on the cluster's state alone, and returns its
    /// `requeue_after`.
    pub async fn apply(&mut self, decision: Decision) -> Result<Option<SignedDuration>> {
        self.apply_if_unchanged(decision, ReadSet::default()).await
    }

    /// A change to the state alone waits for the next commit. Anything else is committed now, and
    /// fails with [`Error::RevisionConflict`] if it relies on an item of `read_set` that has
    /// changed.
    pub async fn apply_if_unchanged(
        &mut self,
        decision: Decision,
        read_set: ReadSet<'_>,
    ) -> Result<Option<SignedDuration>> {
        if let Some(violation) = check_invariants(self.get_state(), &decision).into_iter().next() {
            return Err(Error::InvariantViolated(violation));
        }
        let commit = self.build_commit(&decision, read_set)?;
        if commit.puts.is_empty() && commit.deletes.is_empty() {
            self.item.value = decision.state;
        } else {
            self.commit(decision.state, commit).await?;
        }
        for record in decision.records {
            let addon = record.details.addon.as_ref().map(|addon| addon.as_str());
            tracing::info!(kind = %record.kind, addon, "{}", record.message);
        }
        decision.metrics.into_iter().for_each(|metric| emit_metric(self.engine, metric));
        Ok(decision.requeue_after)
    }

    pub async fn save(&mut self) -> Result<()> {
        self.commit(self.item.value.clone(), Commit::default()).await
    }

    /// Stores `state` together with `commit`, and only then takes it as the current state.
    async fn commit(&mut self, state: ClusterState, mut commit: Commit) -> Result<()> {
        let store = &self.engine.store;
        let expires_at = state.deleted.then(|| self.started_at + DELETED_CLUSTER_TTL);
        let item = VersionedItem { expires_at, ..self.item.with_value(state) };
        commit.puts.push(build_conditional_put(store, &item)?);
        // Boxed, or every call of `apply` would reserve stack space for the SDK's large future.
        Box::pin(commit_writes(store, commit)).await?;
        self.item = VersionedItem { revision: item.revision + 1, ..item };
        Ok(())
    }

    /// Everything that `decision` stores, but for the cluster's state.
    fn build_commit(&self, decision: &Decision, read_set: ReadSet) -> Result<Commit> {
        let (store, mut commit) = (&self.engine.store, Commit::default());
        for (index, record) in decision.records.iter().enumerate() {
            let mut suffix = format!("{:09}-{index:02}", self.item.revision);
            if record.subject != self.cluster.to_string() {
                suffix = format!("{suffix}#{}", self.cluster);
            }
            commit.puts.push(build_audit_put(store, record.clone(), &suffix)?);
        }
        if let Some((run, snapshots)) = &decision.snapshots {
            let key = get_snapshots_key(self.cluster, run);
            let item = VersionedItem::new(self.cluster.scope(), key, snapshots);
            let expires_at = Some(self.engine.now() + SNAPSHOT_TTL);
            commit.puts.push(build_put(store, &VersionedItem { expires_at, ..item })?);
        }
        let queued = &decision.state.queued;
        if let Some(key) =
            self.get_state().queued.as_ref().filter(|key| Some(*key) != queued.as_ref())
        {
            commit.deletes.push(build_delete(store, WAITERS_SCOPE, key)?);
        }
        if let (Some(key), Some(waiter)) = (queued, &decision.waiter) {
            commit.puts.push(build_put(store, &VersionedItem::new(WAITERS_SCOPE, key, waiter))?);
        }
        let has_commands = !decision.commands.is_empty();
        if let Some(policies) = read_set.policies.filter(|_| has_commands) {
            commit.checks = build_policy_checks(store, policies)?;
        }
        match (read_set.fleet, &decision.fleet) {
            (Some(item), Some(fleet)) => {
                commit.puts.push(build_conditional_put(store, &item.with_value(fleet))?)
            }
            // A pause stops the write, and a waiter does not miss a slot that was just released.
            (Some(item), None) if has_commands || decision.waiter.is_some() => {
                commit.checks.push(build_revision_check(store, item)?)
            }
            _ => {}
        }
        Ok(commit)
    }
}
