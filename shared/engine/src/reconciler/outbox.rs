//! The messages and events that a reconcile sends.

use addonkeeper_core::{
    message::{ReconcileReason, ReconcileRequest},
    state::Waiter,
};
use addonkeeper_planner::cluster::{admission, outbox};
use jiff::SignedDuration;

use super::transaction::Transaction;
use crate::{
    engine::Engine,
    error::Result,
    store::{
        commit::{Commit, commit_writes},
        item::{VersionedItem, build_delete, query_page},
        state::{WAITERS_SCOPE, load_fleet},
    },
};

/// How much of the queue is searched for a cluster that could start.
const WAITER_PAGE_SIZE: i32 = 100;

pub(super) async fn send_requeue_message(
    tx: &Transaction<'_>,
    generation: u64,
    delay: SignedDuration,
) -> Result<()> {
    let Some(stack) = &tx.engine.stack else { return Ok(()) };
    let (cluster, due) = (tx.cluster.clone(), tx.engine.now() + delay);
    let request = ReconcileRequest { cluster, due, cause: ReconcileReason::Requeue(generation) };
    Box::pin(stack.queues.enqueue_requests(&[request], delay)).await
}

pub(super) async fn flush_outbox(tx: &mut Transaction<'_>) -> Result<()> {
    while let Some(event) = outbox::get_next_event(&tx.to_input()) {
        if let Some(stack) = &tx.engine.stack {
            Box::pin(stack.publisher.publish(event)).await?;
        }
        tx.get_state_mut().outbox.remove(0);
    }
    if outbox::is_notification_due(&tx.to_input()) {
        Box::pin(notify_waiters(tx.engine)).await?;
        tx.apply(outbox::record_notification(&tx.to_input())).await?;
    }
    Ok(())
}

async fn notify_waiters(engine: &Engine) -> Result<()> {
    let (Some(stack), store) = (&engine.stack, &engine.store) else { return Ok(()) };
    let (items, _) = query_page::<Waiter>(store, WAITERS_SCOPE, "", None, WAITER_PAGE_SIZE).await?;
    let mut waiters = Vec::new();
    for VersionedItem { key, value: waiter, .. } in items.into_iter().flatten() {
        if engine.check_account_allowed(&waiter.cluster).is_ok() {
            waiters.push(waiter);
        } else {
            // Its account has been removed, so it will never leave the queue by itself.
            let deletes = vec![build_delete(store, WAITERS_SCOPE, &key)?];
            commit_writes(store, Commit { deletes, ..Commit::default() }).await?;
        }
    }
    if waiters.is_empty() {
        return Ok(());
    }
    let (fleet, due) = (load_fleet(store).await?.value, engine.now());
    let requests: Vec<_> = (admission::select_waiters(waiters, fleet, engine.get_limits(), due)
        .into_iter())
    .map(|cluster| ReconcileRequest { cluster, due, cause: ReconcileReason::Slot })
    .collect();
    stack.queues.enqueue_requests(&requests, SignedDuration::ZERO).await
}
