//! Previews of a run. Nothing is written, not even to the store.

use addonkeeper_core::{
    arn::ClusterArn, inventory::Inventory, outcome::Outcome, run::Trigger,
    version::KubernetesVersion,
};
use addonkeeper_planner::cluster::run_step::{RunInput, preview_run};

use crate::{
    engine::Engine,
    error::{Error, Result},
    observe::{
        client::ClusterClient,
        cluster::{Phase, find_cluster, refresh_update_history},
    },
    store::{
        hash_key::get_display_hash_key,
        policies::load_policies,
        state::{load_cluster_state, load_fleet},
    },
};

/// The cluster's version and creation time, once it is active.
pub async fn find_active_cluster(
    engine: &Engine,
    cluster: &ClusterArn,
) -> Result<Option<(KubernetesVersion, jiff::Timestamp)>> {
    let (session, description) = find_cluster(engine, cluster).await?;
    let Phase::Active(version) = description.phase else { return Ok(None) };
    let mut history = load_cluster_state(&engine.store, cluster).await?.value.updates;
    let changing = refresh_update_history(&session, cluster, &mut history).await?;
    Ok((!changing).then_some((version, description.created_at)))
}

/// What `sync` would do now or, given a version, what an upgrade to it would lead to.
pub async fn preview_cluster(
    engine: &Engine,
    cluster: &ClusterArn,
    kubernetes: Option<KubernetesVersion>,
) -> Result<Outcome> {
    let ((session, description), policies, state, fleet, hash_key) = futures::try_join!(
        find_cluster(engine, cluster),
        load_policies(engine, cluster),
        load_cluster_state(&engine.store, cluster),
        load_fleet(&engine.store),
        get_display_hash_key(&engine.store)
    )?;
    let mut state = state.value;
    let current = match description.phase {
        Phase::Active(version) => Some(version),
        _ => description.raw.version().and_then(|version| version.parse().ok()),
    };
    let version =
        kubernetes.or(current).ok_or_else(|| Error::missing("DescribeCluster", "version"))?;
    if state.updates.created_at != Some(description.created_at) {
        state = Default::default();
    }
    let (trigger, rolled_back) = match current {
        Some(current) if version > current => (Trigger::Upgrade, false),
        Some(current) if version < current => (Trigger::Rollback, true),
        _ => {
            refresh_update_history(&session, cluster, &mut state.updates).await?;
            (Trigger::Manual, state.updates.newest.is_some_and(|newest| newest.rollback))
        }
    };
    let client = ClusterClient::new(engine, cluster, session, &description);
    let mut inventory =
        client.create_inventory(description.to_cluster(cluster, version, rolled_back));
    let (policy, now) = (policies.to_input(), engine.now());
    let input = RunInput { policy, fleet: &fleet.value, hash_key, limits: engine.get_limits() };
    let decide =
        |inventory: &Inventory| preview_run(&state.history, trigger, input, inventory, now);
    client.decide(&mut inventory, decide).await
}
