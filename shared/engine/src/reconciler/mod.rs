//! One reconcile of one cluster: load, decide, commit, execute, requeue.
//!
//! Every decision is the planner's. This module fetches what one depends on, and executes it.

mod outbox;
mod transaction;
mod work;

use std::collections::BTreeMap;

use addonkeeper_core::{
    message::{ReconcileReason, ReconcileRequest},
    state::ClusterState,
};
use addonkeeper_planner::{
    cluster::{
        decision::Actor,
        failure::{self, AwsErrorKind},
        inbox::{self, Disposition},
        lease::{self, LeaseRelease},
        poll::{self, Poll},
    },
    timing::RECONCILE_TIMEOUT,
};
use futures::{FutureExt, future::try_join_all};
use jiff::SignedDuration;
use tracing::Instrument;

use self::{transaction::Transaction, work::PolledUpdates};
use crate::{
    aws::identity::open_session,
    engine::Engine,
    error::{Error, Result},
    observe::addons::describe_addon_update,
};

#[derive(Debug, Clone, PartialEq)]
pub enum ReconcileResult {
    /// Another reconcile holds the lease. The message must be delivered again.
    LeaseHeld,
    /// The message had nothing to add.
    Stale,
    Done {
        state: Box<ClusterState>,
        requeue_after: Option<SignedDuration>,
    },
}

pub async fn reconcile_cluster(
    engine: &Engine,
    actor: &Actor,
    request: &ReconcileRequest,
) -> Result<ReconcileResult> {
    let span = tracing::info_span!("pass", cluster = %request.cluster, run = tracing::field::Empty);
    let reconcile = async {
        let transaction = Transaction::load(engine, actor, &request.cluster).await?;
        handle_request(transaction, request).await
    };
    match reconcile.instrument(span).boxed().await {
        Err(Error::RevisionConflict) => Ok(ReconcileResult::LeaseHeld),
        other => other,
    }
}

async fn handle_request(
    mut tx: Transaction<'_>,
    request: &ReconcileRequest,
) -> Result<ReconcileResult> {
    if let Some(open) = tx.get_state().get_current_run() {
        tracing::Span::current().record("run", &open.run.id);
    }
    match inbox::classify_request(&tx.to_input(), request) {
        Disposition::Stale => return Ok(ReconcileResult::Stale),
        Disposition::Postpone => return Ok(ReconcileResult::LeaseHeld),
        Disposition::Handle => {}
    }
    let mut polled = BTreeMap::new();
    if let ReconcileReason::Requeue(generation) = request.cause
        && let Some(poll) = poll::plan_poll(&tx.to_input())
    {
        let failure_count = tx.get_state().consecutive_failures;
        if let Some(delay) = Box::pin(poll_updates(&mut tx, poll, &mut polled)).await? {
            if poll::should_commit_poll(&tx.to_input(), failure_count, delay) {
                return finish(tx, Some(delay)).await;
            }
            outbox::send_requeue_message(&tx, generation, delay).await?;
            return Ok(ReconcileResult::Done {
                state: tx.into_state().into(),
                requeue_after: Some(delay),
            });
        }
    }
    tx.apply(inbox::store_reason(&tx.to_input(), &request.cause)).await?;
    if let Some(delay) = lease::get_cli_wait(&tx.to_input()) {
        return finish(tx, Some(delay)).await;
    }
    tx.apply(lease::acquire_lease(&tx.to_input())).await?;
    if !lease::may_defer_lease(&tx.to_input(), &request.cause) {
        tx.save().await?;
    }
    Box::pin(run_full_reconcile(tx, polled)).await
}

/// The delay until the next poll. `None` calls for a full reconcile.
async fn poll_updates(
    tx: &mut Transaction<'_>,
    Poll { run, updates, requeue_after }: Poll,
    polled: &mut PolledUpdates,
) -> Result<Option<SignedDuration>> {
    if updates.is_empty() {
        return Ok(Some(requeue_after));
    }
    let Ok(session) = open_session(tx.engine, tx.cluster.scope(), &run).await else {
        return Ok(None);
    };
    let reads =
        updates.iter().map(|(addon, id)| describe_addon_update(&session, tx.cluster, addon, id));
    match try_join_all(reads).await {
        Ok(results) => {
            *polled = updates.into_iter().zip(results).collect();
            tx.apply(poll::apply_poll_results(&tx.to_input(), polled.values(), requeue_after)).await
        }
        Err(error) if error.get_aws_kind() == Some(AwsErrorKind::Throttled) => {
            tx.apply(failure::handle_throttle(&tx.to_input())).await
        }
        Err(_) => Ok(None),
    }
}

async fn run_full_reconcile(
    mut tx: Transaction<'_>,
    polled: PolledUpdates,
) -> Result<ReconcileResult> {
    let timer = tx.engine.aws.get_timer();
    // Boxed, since each enclosing stack frame would hold copies of this large future.
    let work = work::reconcile_runs(&mut tx, polled).boxed();
    let result = timer.timeout(RECONCILE_TIMEOUT.unsigned_abs(), work).await.unwrap_or_else(|_| {
        Err(Error::Aws {
            operation: "Pass",
            kind: AwsErrorKind::Uncertain,
            message: format!("the reconcile exceeded its timeout of {RECONCILE_TIMEOUT:#}"),
        })
    });
    let flushed = outbox::flush_outbox(&mut tx).await;
    let error = match result.and_then(|requeue_after| flushed.map(|()| requeue_after)) {
        Ok(requeue_after) => {
            tx.apply(failure::handle_success(&tx.to_input())).await?;
            return finish(tx, requeue_after).await;
        }
        Err(error) => error,
    };
    tracing::warn!(error = error.name(), "{error}");
    let (decision, is_returned) = failure::handle_failure(&tx.to_input(), &error.to_failure());
    let has_new_messages = decision.state.outbox != tx.get_state().outbox
        || decision.state.notification_pending != tx.get_state().notification_pending;
    let requeue_after = tx.apply(decision).await?;
    if has_new_messages {
        outbox::flush_outbox(&mut tx).await?;
    }
    let result = finish(tx, requeue_after).await?;
    if is_returned { Err(error) } else { Ok(result) }
}

async fn finish(
    mut tx: Transaction<'_>,
    requeue_after: Option<SignedDuration>,
) -> Result<ReconcileResult> {
    let LeaseRelease { decision, message_delay } =
        lease::release_lease(&tx.to_input(), requeue_after);
    if let Some(delay) = message_delay {
        outbox::send_requeue_message(&tx, decision.state.requeue_generation, delay).await?;
    }
    let requeue_after = tx.apply(decision).await?;
    tx.save().await?;
    Ok(ReconcileResult::Done { state: tx.into_state().into(), requeue_after })
}
