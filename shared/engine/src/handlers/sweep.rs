//! The `sweep` function: enqueues a reconcile request for every cluster. Each invocation does one
//! page and queues the rest, so it keeps to its time limit at any fleet size.

use addonkeeper_core::{
    arn::{ClusterArn, Scope},
    event::Event,
    message::{Job, ReconcileReason, ReconcileRequest, Resync},
    metric::Metric,
    state::ClusterState,
};
use futures::{FutureExt, future::BoxFuture};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::payload::handle_sqs_batch;
use crate::{
    aws::identity::open_session,
    engine::Engine,
    error::{AwsErrorKind, Error, Result},
    metrics::emit_metric,
    rollout::tick::{restart_stalled_rollout, tick_rollout},
    store::{
        item::{CLUSTER_PREFIX, query_page},
        scopes::{list_known_scopes, record_scope},
    },
};

const PAGE_SIZE: usize = 100;
const NO_DELAY: SignedDuration = SignedDuration::ZERO;

/// A page is tried this often, over about an hour. The next sweep tries again.
const MAX_CONSECUTIVE_FAILURES: u32 = 10;

/// A stored cluster that has not been observed for this long is probably no longer listed.
const OBSERVATION_TIMEOUT: SignedDuration = SignedDuration::from_hours(3);

pub async fn sweep(engine: &Engine, payload: Value) -> Result<Value> {
    if payload.get("Records").is_some() {
        return handle_sqs_batch(payload, |job| async move {
            run_job(engine, job).await.map(|()| true)
        })
        .await;
    }
    emit_metric(engine, Metric::Sweeps);
    run_job(
        engine,
        Job::Scopes { cause: ReconcileReason::Resync(Resync::Sweep), account: None, after: None },
    )
    .await?;
    restart_stalled_rollout(engine).await?;
    Ok(json!({}))
}

fn run_job(engine: &Engine, job: Job) -> BoxFuture<'_, Result<()>> {
    match job {
        Job::Scopes { cause, account, after } => {
            enqueue_scopes(engine, cause, account, after).boxed()
        }
        Job::Clusters { cause, scope, token, consecutive_failures } => {
            enqueue_clusters(engine, cause, scope, token, consecutive_failures).boxed()
        }
        Job::Notice { topic, message } => async move {
            engine.require_stack()?.publisher.publish(&Event::notice(&topic, &message)).await
        }
        .boxed(),
        Job::Rollout { id, tick } => async move { tick_rollout(engine, &id, tick).await }.boxed(),
        Job::Missing { scope, after } => enqueue_missing_clusters(engine, scope, after).boxed(),
    }
}

async fn enqueue_scopes(
    engine: &Engine,
    cause: ReconcileReason,
    account: Option<String>,
    after: Option<Scope>,
) -> Result<()> {
    let all = list_known_scopes(engine, account.as_deref()).await?;
    let page: Vec<_> =
        all.into_iter().filter(|scope| Some(scope) > after.as_ref()).take(10 * PAGE_SIZE).collect();
    let mut jobs: Vec<_> = page
        .iter()
        .map(|scope| Job::Clusters {
            cause: cause.clone(),
            scope: scope.clone(),
            token: None,
            consecutive_failures: 0,
        })
        .collect();
    if page.len() == 10 * PAGE_SIZE {
        jobs.push(Job::Scopes { cause, account, after: page.last().cloned() });
    }
    engine.require_stack()?.queues.enqueue_jobs(&jobs, NO_DELAY).await
}

async fn enqueue_clusters(
    engine: &Engine,
    cause: ReconcileReason,
    scope: Scope,
    token: Option<String>,
    consecutive_failures: u32,
) -> Result<()> {
    let stack = engine.require_stack()?;
    let listed = async {
        let request = open_session(engine, &scope, "sweep")
            .await?
            .eks
            .list_clusters()
            .max_results(PAGE_SIZE as i32)
            .set_next_token(token.clone());
        request.send().await.map_err(Error::aws("ListClusters"))
    };
    let page = match listed.await {
        Ok(page) => page,
        Err(error)
            if matches!(
                error.get_aws_kind(),
                Some(AwsErrorKind::Throttled | AwsErrorKind::Uncertain)
            ) && consecutive_failures < MAX_CONSECUTIVE_FAILURES =>
        {
            let retry = Job::Clusters {
                cause,
                scope,
                token,
                consecutive_failures: consecutive_failures + 1,
            };
            return stack
                .queues
                .enqueue_jobs(&[retry], SignedDuration::from_secs(5 << consecutive_failures))
                .await;
        }
        Err(error) => {
            tracing::warn!(%scope, error = error.name(), "Could not list the clusters: {error}");
            emit_metric(engine, Metric::UnreachableScopes);
            return Ok(());
        }
    };
    let (now, sweeping) = (engine.now(), cause == ReconcileReason::Resync(Resync::Sweep));
    if token.is_none() {
        record_scope(&engine.store, &scope, now).await?;
    }
    let arns = page.clusters().iter().filter_map(|name| {
        ClusterArn::new(&stack.settings.allowed_accounts.partition, scope.clone(), name).ok()
    });
    let reconcile_requests: Vec<_> =
        arns.map(|cluster| ReconcileRequest { cluster, due: now, cause: cause.clone() }).collect();
    stack.queues.enqueue_requests(&reconcile_requests, NO_DELAY).await?;
    match page.next_token {
        Some(token) => {
            stack
                .queues
                .enqueue_jobs(
                    &[Job::Clusters { cause, scope, token: Some(token), consecutive_failures: 0 }],
                    NO_DELAY,
                )
                .await
        }
        None if sweeping => {
            stack
                .queues
                .enqueue_jobs(&[Job::Missing { scope, after: None }], SignedDuration::from_mins(15))
                .await
        }
        None => Ok(()),
    }
}

async fn enqueue_missing_clusters(
    engine: &Engine,
    scope: Scope,
    after: Option<String>,
) -> Result<()> {
    let (queues, now) = (&engine.require_stack()?.queues, engine.now());
    let (items, next) = query_page::<ClusterState>(
        &engine.store,
        &scope.to_string(),
        CLUSTER_PREFIX,
        after.as_deref(),
        PAGE_SIZE as i32,
    )
    .await?;
    let stale_states = items
        .into_iter()
        .flatten()
        .map(|item| item.value)
        .filter(|state| !state.deleted && state.observed_at < Some(now - OBSERVATION_TIMEOUT));
    let reconcile_requests: Vec<_> = stale_states
        .filter_map(|state| {
            Some(ReconcileRequest {
                cluster: state.cluster?,
                due: now,
                cause: ReconcileReason::Event,
            })
        })
        .collect();
    queues.enqueue_requests(&reconcile_requests, NO_DELAY).await?;
    queues
        .enqueue_jobs(
            &Vec::from_iter(next.map(|key| Job::Missing { scope, after: Some(key) })),
            NO_DELAY,
        )
        .await
}
