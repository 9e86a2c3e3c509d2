//! Driving a rollout: each tick scans one page of the current wave, and queues the next tick.

use std::ops::ControlFlow;

use addonkeeper_core::{
    arn::ClusterArn,
    message::Job,
    rollout::{Member, Rollout},
};
use addonkeeper_planner::rollout::{
    member::{self, MemberProgress},
    wave::{self, ScannedPage, Tick},
};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::SignedDuration;

use super::{
    items::{get_member_scope, get_wave_prefix, load_rollout},
    start::end_rollout,
};
use crate::{
    engine::Engine,
    error::{Error, Result},
    store::{
        commit::commit_writes,
        item::{VersionedItem, build_conditional_put, build_put, query_page},
        state::{load_cluster_state, load_fleet},
    },
};

const PAGE_SIZE: i32 = 100;

/// Restarts the ticks if their message has been lost.
pub(crate) async fn restart_stalled_rollout(engine: &Engine) -> Result<()> {
    let rollout = load_rollout(&engine.store).await?.map(|item| item.value);
    let stalled = rollout.filter(|rollout| wave::is_stalled(rollout, engine.now()));
    let job = stalled.map(|rollout| Job::Rollout { id: rollout.id, tick: rollout.tick });
    engine.require_stack()?.queues.enqueue_jobs(&Vec::from_iter(job), SignedDuration::ZERO).await
}

pub(crate) async fn tick_rollout(engine: &Engine, id: &str, tick: u64) -> Result<()> {
    let (queues, now) = (&engine.require_stack()?.queues, engine.now());
    let item = load_rollout(&engine.store).await?;
    let Some(mut item) = item.filter(|item| wave::is_current_tick(&item.value, id, tick)) else {
        return Ok(());
    };
    let is_running = load_fleet(&engine.store).await?.value.rollout.as_deref() == Some(id);
    let tick = match wave::begin_tick(&mut item.value, is_running, now) {
        ControlFlow::Break(tick) => tick,
        ControlFlow::Continue(wave) => {
            let page = scan_page(engine, &item.value, wave, is_running).await?;
            let (tick, requests) =
                wave::advance_rollout(&mut item.value, page, is_running, engine.get_limits(), now);
            queues.enqueue_requests(&requests, SignedDuration::ZERO).await?;
            tick
        }
    };
    let delay = match tick {
        Tick::RequeueAfter(delay) => delay,
        Tick::End(phase) => return end_rollout(engine, item, phase, None).await.map(drop),
    };
    queues.enqueue_jobs(&[Job::Rollout { id: id.into(), tick: item.value.tick }], delay).await?;
    match commit_writes(&engine.store, build_conditional_put(&engine.store, &item)?).await {
        Err(Error::RevisionConflict) => Ok(()),
        other => other,
    }
}

async fn scan_page(
    engine: &Engine,
    rollout: &Rollout,
    wave: u32,
    is_running: bool,
) -> Result<ScannedPage> {
    let (scope, prefix) = (get_member_scope(rollout), get_wave_prefix(wave));
    let (items, cursor) =
        query_page(&engine.store, &scope, &prefix, rollout.cursor.as_deref(), PAGE_SIZE).await?;
    let scans: Vec<_> =
        items.into_iter().map(|item| scan_member(engine, rollout, item, is_running)).collect();
    Ok(ScannedPage { members: stream::iter(scans).buffered(8).try_collect().await?, cursor })
}

async fn scan_member(
    engine: &Engine,
    rollout: &Rollout,
    item: Result<VersionedItem<Member>>,
    is_running: bool,
) -> Result<(ClusterArn, MemberProgress)> {
    let (store, mut item) = (&engine.store, item?);
    let before = item.value.clone();
    let state = match member::needs_cluster_state(rollout, &before) {
        true => Some(load_cluster_state(store, &before.cluster).await?.value),
        false => None,
    };
    let progress =
        member::advance_member(rollout, &mut item.value, state.as_ref(), is_running, engine.now());
    if item.value != before {
        commit_writes(store, build_put(store, &item)?).await?;
    }
    Ok((before.cluster, progress))
}
