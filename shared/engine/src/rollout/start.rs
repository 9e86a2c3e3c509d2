//! Planning, starting and stopping a rollout.

use addonkeeper_core::{
    addon::Addon,
    fleet::Fleet,
    message::{Job, ReconcileReason, Resync},
    rollout::{Member, Rollout, RolloutPhase},
    run::generate_run_id,
};
use addonkeeper_planner::rollout::draft::{RolloutPlan, build_rollout};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::items::{get_member_scope, get_wave_prefix, load_rollout};
use crate::{
    controls::{FleetChange, PauseScope, enqueue_scope, update_fleet},
    engine::Engine,
    error::{Error, Result},
    store::{
        commit::commit_writes,
        item::{VersionedItem, build_put},
        state::{load_fleet, scan_clusters},
    },
};

/// Long enough to read afterwards. The audit table keeps the runs permanently.
const MEMBER_TTL: SignedDuration = SignedDuration::from_hours(180 * 24);

fn check_no_rollout_running(fleet: &Fleet) -> Result<()> {
    match &fleet.rollout {
        Some(id) => Err(Error::Input(format!(
            "rollout {id} is running: let it finish, or run `addonkeeper rollout stop`"
        ))),
        None => Ok(()),
    }
}

/// Requests a new preview of every cluster, so that a version released minutes ago is seen. Returns
/// the time from which previews count.
pub async fn refresh_previews(engine: &Engine) -> Result<Timestamp> {
    let settings = &engine.require_stack()?.settings;
    if settings.read_only {
        return Err(Error::Input("the stack is installed read-only".into()));
    }
    let since = engine.now();
    check_no_rollout_running(&load_fleet(&engine.store).await?.value)?;
    enqueue_scope(engine, &PauseScope::All, ReconcileReason::Resync(Resync::Refresh)).await?;
    Ok(since)
}

/// The rollout of `addons`, or of all, that the previews since `fresh_since` add up to.
pub async fn plan_rollout(
    engine: &Engine,
    addons: &[Addon],
    fresh_since: Timestamp,
) -> Result<RolloutPlan> {
    let mut plan = RolloutPlan::default();
    let mut states = std::pin::pin!(scan_clusters(&engine.store));
    while let Some(state) = states.try_next().await? {
        plan.add_cluster(&state, addons, fresh_since);
    }
    plan.sort();
    Ok(plan)
}

pub async fn start_rollout(
    engine: &Engine,
    members: &[Member],
    soak: SignedDuration,
    caller: &str,
) -> Result<Rollout> {
    let (stack, store, now) = (engine.require_stack()?, &engine.store, engine.now());
    let id = generate_run_id(now, &engine.random.generate_id().to_string());
    let rollout = build_rollout(id, members, soak, caller, now);
    // Members are inert until the fleet's item names the rollout, so a crash here starts nothing.
    let put = async |member: &Member| {
        let item = VersionedItem::new(
            get_member_scope(&rollout),
            format!("{}{}", get_wave_prefix(member.wave), member.cluster),
            member,
        );
        commit_writes(
            store,
            build_put(store, &VersionedItem { expires_at: Some(now + MEMBER_TTL), ..item })?,
        )
        .await
    };
    stream::iter(members).map(put).buffer_unordered(16).try_collect::<()>().await?;
    let revision = load_rollout(store).await?.map_or(0, |item| item.revision);
    let start = |fleet: &mut Fleet| {
        check_no_rollout_running(fleet)?;
        fleet.rollout = Some(rollout.id.clone());
        let message = format!(
            "{caller} started rollout {}: {} clusters in {} waves.",
            rollout.id,
            members.len(),
            rollout.waves.len()
        );
        Ok(FleetChange {
            commit: build_put(
                store,
                &VersionedItem {
                    revision: revision + 1,
                    ..VersionedItem::new("fleet", "rollout", &rollout)
                },
            )?
            .into(),
            ..FleetChange::new("rollout", message)
        })
    };
    update_fleet(engine, Some(caller), start).await?;
    stack
        .queues
        .enqueue_jobs(&[Job::Rollout { id: rollout.id.clone(), tick: 0 }], SignedDuration::ZERO)
        .await?;
    Ok(rollout)
}

/// Steps in progress continue, and no other step starts.
pub async fn stop_rollout(engine: &Engine, caller: &str) -> Result<String> {
    let running = load_rollout(&engine.store).await?.filter(|item| !item.value.is_terminal());
    let item = running.ok_or_else(|| Error::Input("no rollout is running".into()))?;
    end_rollout(
        engine,
        item,
        RolloutPhase::Stopped { why: format!("{caller} stopped it") },
        Some(caller),
    )
    .await
}

pub(super) async fn end_rollout(
    engine: &Engine,
    mut item: VersionedItem<Rollout>,
    phase: RolloutPhase,
    caller: Option<&str>,
) -> Result<String> {
    let id = item.value.id.clone();
    let message = match &phase {
        RolloutPhase::Stopped { why } => {
            format!("Rollout {id} stopped: {}.", why.trim_end_matches('.'))
        }
        _ => format!(
            "Rollout {id} finished. `addonkeeper rollout status` lists any cluster that was set aside."
        ),
    };
    // Far above the revision of any tick in progress, whose own write then fails.
    (item.value.phase, item.revision) = (phase, item.revision + 1000);
    let end = |fleet: &mut Fleet| {
        if let Some(other) = fleet.rollout.take().filter(|running| *running != id) {
            return Err(Error::Input(format!("rollout {other} has started since")));
        }
        Ok(FleetChange {
            commit: build_put(&engine.store, &item)?.into(),
            ..FleetChange::new("rollout", message.clone())
        })
    };
    let message = update_fleet(engine, caller, end).await?;
    // Runs that wait for a window or a slot must be reconciled to end.
    enqueue_scope(engine, &PauseScope::All, ReconcileReason::Event).await.map(|()| message)
}
