//! The body of a full reconcile: check the cluster, start the runs that are due, and advance them.

use std::collections::BTreeMap;

use addonkeeper_core::{
    addon::Addon,
    inventory::{AddonUpdate, Inventory},
    message::RequestKind,
    snapshot::Snapshots,
    version::KubernetesVersion,
};
use addonkeeper_planner::cluster::{
    decision::Command,
    lifecycle::{self, ClusterObservation, Incarnation},
    reinstall, responses, resync, run_selection,
    run_step::{self, RunInput},
};
use futures::future::join_all;
use jiff::SignedDuration;

use super::transaction::{ReadSet, Transaction};
use crate::{
    apply::{access::apply_grant, apply_intent},
    aws::{client::Session, identity::open_session},
    error::{Error, Result},
    observe::{
        client::ClusterClient,
        cluster::{ClusterDescription, Phase, describe_cluster, refresh_update_history},
    },
    store::{
        hash_key::get_or_create_hash_key,
        policies::{Policies, load_policies},
        scopes::get_watch_start,
        state::{load_fleet, load_snapshots},
    },
};

/// Other clusters' commits change the fleet's item. Planning again needs no new observation.
const MAX_REPLANS: usize = 5;

/// The updates that a poll has read, by add-on and id.
pub(super) type PolledUpdates = BTreeMap<(Addon, String), Option<AddonUpdate>>;

type RequeueAfter = Option<SignedDuration>;

pub(super) async fn reconcile_runs(
    tx: &mut Transaction<'_>,
    polled: PolledUpdates,
) -> Result<RequeueAfter> {
    let (engine, cluster) = (tx.engine, tx.cluster);
    let current = tx.get_state().get_current_run();
    let mut session_name = current.map_or("look".into(), |open| open.run.id.clone());
    let session = open_session(engine, cluster.scope(), &session_name).await?;
    let description = describe_cluster(&session, cluster).await?;
    let Some(description) =
        description.filter(|description| description.phase != Phase::Terminating)
    else {
        return Box::pin(end_cluster(tx, None)).await;
    };
    let observation = Box::pin(observe_cluster(tx, &session, &description)).await?;
    let (decision, version) = lifecycle::check_readiness(&tx.to_input(), observation);
    let requeue_after = tx.apply(decision).await?;
    let Some(version) = version else { return Ok(requeue_after) };
    Box::pin(start_runs(tx, version)).await?;
    if !run_selection::has_work(&tx.to_input()) {
        return Ok(None);
    }

    let policies = load_policies(engine, cluster).await?;
    let (policy, hash_key) = (policies.to_input(), get_or_create_hash_key(&engine.store).await?);
    let rolled_back = tx.get_state().baseline.as_ref().is_some_and(|baseline| baseline.rolled_back);
    let mut client = ClusterClient::new(engine, cluster, session, &description);
    let mut inventory =
        client.create_inventory(description.to_cluster(cluster, version, rolled_back));
    inventory.updates = polled;
    let input = tx.to_input();
    let decide = |inventory: &Inventory| {
        reinstall::start_run_for_reinstall(&input, policy, inventory, hash_key)
    };
    let decision = client.decide(&mut inventory, decide).await?;
    tx.apply(decision).await?;
    let input = tx.to_input();
    let decide = |inventory: &Inventory| resync::retry_pending_runs(&input, policy, inventory);
    let decision = client.decide(&mut inventory, decide).await?;
    tx.apply(decision).await?;

    let (mut planned, mut requeue_after) = (Vec::new(), None);
    loop {
        if run_selection::select_next_run(&tx.to_input(), &planned).is_none() {
            tx.apply(resync::start_resync_run(&tx.to_input(), policy, version)).await?;
        }
        let Some(open) = run_selection::select_next_run(&tx.to_input(), &planned) else { break };
        let id = open.run.id.clone();
        tracing::Span::current().record("run", &id);
        // CloudTrail shows the run's id as the session name of its writes.
        if session_name != id && !open.run.preview {
            client.session = open_session(engine, cluster.scope(), &id).await?;
            session_name.clone_from(&id);
        }
        let delay = Box::pin(advance_run(tx, &id, &client, &mut inventory, &policies)).await?;
        requeue_after = requeue_after.into_iter().chain(delay).min();
        planned.push(id);
    }
    tx.apply(run_selection::schedule_next_reconcile(&tx.to_input(), policy, requeue_after)).await
}

/// `recreated_at` is when another cluster took the name, if one did.
async fn end_cluster(
    tx: &mut Transaction<'_>,
    recreated_at: Option<jiff::Timestamp>,
) -> Result<RequeueAfter> {
    let store = &tx.engine.store;
    let (fleet, hash_key) = (load_fleet(store).await?, get_or_create_hash_key(store).await?);
    let input = tx.to_input();
    let decision = match recreated_at {
        Some(at) => lifecycle::record_recreation(&input, &fleet.value, hash_key, at),
        None => lifecycle::record_deletion(&input, &fleet.value, hash_key),
    };
    tx.apply_if_unchanged(decision, ReadSet { fleet: Some(&fleet), policies: None }).await
}

async fn observe_cluster(
    tx: &mut Transaction<'_>,
    session: &Session,
    description: &ClusterDescription,
) -> Result<ClusterObservation> {
    let mut observation = ClusterObservation { created_at: description.created_at, version: None };
    match lifecycle::classify_incarnation(tx.get_state(), description.created_at) {
        Incarnation::Previous => return Ok(observation),
        Incarnation::Recreated => drop(end_cluster(tx, Some(description.created_at)).await?),
        Incarnation::Current => {}
    }
    if let Phase::Active(version) = description.phase {
        let is_updating =
            refresh_update_history(session, tx.cluster, &mut tx.get_state_mut().updates).await?;
        observation.version = (!is_updating).then_some(version);
    }
    Ok(observation)
}

async fn start_runs(tx: &mut Transaction<'_>, version: KubernetesVersion) -> Result<()> {
    let (store, input) = (&tx.engine.store, tx.to_input());
    let watched_since = match run_selection::needs_watch_time(&input) {
        true => Some(get_watch_start(store, tx.cluster.scope(), input.started_at).await?),
        false => None,
    };
    tx.apply(run_selection::start_run_for_change(&input, version, watched_since)).await?;
    let input = tx.to_input();
    if let Some(request) = run_selection::select_request(&input) {
        let snapshots = match &request.kind {
            RequestKind::Revert { run } => {
                load_snapshots(store, tx.cluster, run, input.now).await?
            }
            _ => Snapshots::new(),
        };
        tx.apply(run_selection::start_requested_run(&input, request, version, snapshots)).await?;
    }
    tx.apply(run_selection::resume_leftovers(&tx.to_input())).await.map(drop)
}

/// Plans the open run `id`, commits the plan, and sends the writes that it starts.
async fn advance_run(
    tx: &mut Transaction<'_>,
    id: &str,
    client: &ClusterClient<'_>,
    inventory: &mut Inventory,
    policies: &Policies,
) -> Result<RequeueAfter> {
    let (store, limits) = (&tx.engine.store, tx.engine.get_limits());
    let (hash_key, mut replan_count) = (get_or_create_hash_key(store).await?, 0);
    let (commands, requeue_after) = loop {
        let fleet = load_fleet(store).await?;
        let run_input =
            RunInput { policy: policies.to_input(), fleet: &fleet.value, hash_key, limits };
        let input = tx.to_input();
        let Some(open) = input.state.find_run(id) else { return Ok(None) };
        let decide =
            |inventory: &Inventory| run_step::advance_run(&input, open, run_input, inventory);
        let decision = client.decide(inventory, decide).await?;
        let commands = decision.commands.clone();
        match tx
            .apply_if_unchanged(decision, ReadSet { fleet: Some(&fleet), policies: Some(policies) })
            .await
        {
            // If the fleet's item is unchanged, it is the policy that changed.
            Err(Error::RevisionConflict)
                if replan_count < MAX_REPLANS
                    && load_fleet(store).await?.revision != fleet.revision =>
            {
                replan_count += 1
            }
            result => break (commands, result?),
        }
    };
    Box::pin(execute_commands(tx, id, client, inventory, commands, requeue_after)).await
}

async fn execute_commands(
    tx: &mut Transaction<'_>,
    id: &str,
    client: &ClusterClient<'_>,
    inventory: &Inventory,
    commands: Vec<Command>,
    requeue_after: RequeueAfter,
) -> Result<RequeueAfter> {
    let mut grant_error = None;
    for command in &commands {
        let Command::Grant(grant) = *command else { continue };
        let result = apply_grant(client, grant, tx.get_state().history.access_entry).await;
        let response = result.clone().map_err(|error| error.to_failure());
        let (decision, is_handled) =
            responses::apply_grant_response(&tx.to_input(), id, grant, response);
        tx.apply(decision).await?;
        grant_error = result.err().filter(|_| !is_handled);
    }
    let intents = tx.get_state().list_intents();
    let writes = (intents
        .filter(|(addon, _)| commands.contains(&Command::Write((*addon).clone()))))
    .map(async |(addon, intent)| {
        (addon.clone(), apply_intent(client, addon, intent, inventory).await)
    });
    let results = join_all(Vec::from_iter(writes)).await;
    let decision = responses::apply_write_responses(&tx.to_input(), &results, requeue_after);
    let requeue_after = tx.apply(decision).await?;
    grant_error.map_or(Ok(requeue_after), Err)
}
