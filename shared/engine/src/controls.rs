//! Operator commands: pausing, resuming, closing a breaker and requesting a run.

use std::fmt;

use addonkeeper_core::{
    addon::Addon,
    arn::{ClusterArn, is_account_id},
    audit::{Details, Record, RecordKind},
    fleet::{Fleet, Pause, Release},
    message::{Job, ReconcileReason, ReconcileRequest, Request, RequestKind, Resync},
    state::ClusterState,
    step::list,
};
use futures::StreamExt;
use jiff::SignedDuration;
use serde::Serialize;

use crate::{
    engine::Engine,
    error::{Error, Result},
    store::{
        audit::build_audit_put,
        commit::{Commit, commit_with_retry},
        item::build_conditional_put,
        state::{load_cluster_state, load_fleet, scan_clusters_by_prefix},
    },
};

/// The fleet's item is contended while many clusters change, and a pause must still commit.
const MAX_ATTEMPTS: usize = 50;

/// Pauses share the fleet's item, whose size every step pays for.
const MAX_PAUSES: usize = 200;
const MAX_REASON_LENGTH: usize = 200;

/// The clusters that a pause applies to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PauseScope {
    Cluster(ClusterArn),
    Account(String),
    All,
}

impl fmt::Display for PauseScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster(cluster) => cluster.fmt(f),
            Self::Account(account) => write!(f, "account:{account}"),
            Self::All => f.write_str(Fleet::ALL),
        }
    }
}

impl std::str::FromStr for PauseScope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("account:") {
            _ if text == Fleet::ALL => Ok(Self::All),
            Some(account) if is_account_id(account) => Ok(Self::Account(account.into())),
            Some(account) => {
                Err(Error::Input(format!("{account:?} is not a twelve-digit account id")))
            }
            None => Ok(Self::Cluster(text.parse()?)),
        }
    }
}

/// A step whose intent was committed before a pause, and which continues.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InFlight {
    pub cluster: ClusterArn,
    pub addon: Addon,
    pub step: String,
    pub update_id: Option<String>,
}

/// The audit text of a change to the fleet's item, and the other writes of its transaction.
pub(crate) struct FleetChange {
    pub topic: &'static str,
    pub message: String,
    /// The audit record's subject: `fleet`, or the one cluster that it is about.
    pub subject: String,
    pub commit: Commit,
}

impl FleetChange {
    pub fn new(topic: &'static str, message: String) -> Self {
        Self { topic, message, subject: "fleet".into(), commit: Commit::default() }
    }

    fn with_subject(self, scope: &PauseScope) -> Self {
        if let PauseScope::Cluster(cluster) = scope {
            Self { subject: cluster.to_string(), ..self }
        } else {
            self
        }
    }
}

/// Changes the fleet's item, with an audit record in the same commit, and enqueues a notice.
pub(crate) async fn update_fleet(
    engine: &Engine,
    caller: Option<&str>,
    change: impl Fn(&mut Fleet) -> Result<FleetChange>,
) -> Result<String> {
    for _ in 0..MAX_ATTEMPTS {
        let mut fleet = load_fleet(&engine.store).await?;
        let FleetChange { topic, message, subject, mut commit } = change(&mut fleet.value)?;
        let details = Details { caller: caller.map(Into::into), ..Details::default() };
        let record = Record::new(subject, engine.now(), RecordKind::Fleet, &message, details);
        commit.puts.extend([
            build_conditional_put(&engine.store, &fleet)?,
            build_audit_put(&engine.store, record, &format!("fleet-{:09}", fleet.revision))?,
        ]);
        match commit_with_retry(&engine.store, commit).await {
            Err(Error::RevisionConflict) => continue,
            other => other?,
        }
        // The change is committed, so a failure to enqueue the notice is not returned as an error.
        if let Some(stack) = &engine.stack
            && let Err(error) = stack
                .queues
                .enqueue_jobs(
                    &[Job::Notice { topic: topic.into(), message: message.clone() }],
                    SignedDuration::ZERO,
                )
                .await
        {
            tracing::warn!("The notice was not published: {error}");
        }
        return Ok(message);
    }
    Err(Error::RevisionConflict)
}

/// Stops every run in `scope` before its next write. A pause does not count as a policy.
pub async fn pause_scope(
    engine: &Engine,
    scope: &PauseScope,
    caller: &str,
    reason: Option<&str>,
) -> Result<Vec<InFlight>> {
    if reason.is_some_and(|reason| reason.chars().count() > MAX_REASON_LENGTH) {
        return Err(Error::Input(format!(
            "the reason is longer than {MAX_REASON_LENGTH} characters"
        )));
    }
    let is_allowed = engine.get_allowed_accounts().is_none_or(|allowed_accounts| match scope {
        PauseScope::Cluster(cluster) => allowed_accounts.has_cluster(cluster),
        PauseScope::Account(account) => allowed_accounts.has_account(account),
        PauseScope::All => true,
    });
    if !is_allowed {
        return Err(Error::Input(format!("{scope} is outside the stack's reach")));
    }
    let pause = |fleet: &mut Fleet| {
        if fleet.pauses.len() >= MAX_PAUSES && *scope != PauseScope::All {
            return Err(Error::Input(format!(
                "{MAX_PAUSES} pauses are in force: pause everything, or use `mode: paused` in the policy"
            )));
        }
        fleet.pauses.insert(
            scope.to_string(),
            Pause { by: caller.into(), at: engine.now(), why: reason.map(Into::into) },
        );
        Ok(FleetChange::new(
            "pause",
            format!(
                "{caller} paused {scope}{}.",
                reason.map(|reason| format!(": {reason}")).unwrap_or_default()
            ),
        )
        .with_subject(scope))
    };
    update_fleet(engine, Some(caller), pause).await?;

    let mut in_flight = Vec::new();
    let mut add_in_flight = |state: ClusterState| {
        let Some(cluster) = &state.cluster else { return };
        in_flight.extend(state.list_intents().map(|(addon, intent)| InFlight {
            cluster: cluster.clone(),
            addon: addon.clone(),
            step: intent.step.to_string(),
            update_id: intent.get_update_id().cloned(),
        }));
    };
    if let PauseScope::Cluster(cluster) = scope {
        add_in_flight(load_cluster_state(&engine.store, cluster).await?.value);
    } else {
        let account = if let PauseScope::Account(account) = scope { account } else { "" };
        let mut states = std::pin::pin!(scan_clusters_by_prefix(&engine.store, account, ""));
        while let Some(state) = states.next().await {
            match state {
                Err(Error::Unreadable(_)) => {}
                state => add_in_flight(state?),
            }
        }
    }
    Ok(in_flight)
}

pub async fn resume_scope(engine: &Engine, scope: &PauseScope, caller: &str) -> Result<String> {
    let resume = |fleet: &mut Fleet| {
        let was_paused = fleet.pauses.remove(&scope.to_string()).is_some();
        let others = if fleet.pauses.is_empty() {
            String::new()
        } else {
            format!(" Still paused: {}.", list(fleet.pauses.keys()))
        };
        match was_paused {
            true => Ok(FleetChange::new("resume", format!("{caller} resumed {scope}.{others}"))
                .with_subject(scope)),
            false => Err(Error::Input(format!("{scope} has no pause of its own.{others}"))),
        }
    };
    let message = update_fleet(engine, Some(caller), resume).await?;
    enqueue_scope(engine, scope, ReconcileReason::Event).await.map(|()| message)
}

pub async fn close_breaker(engine: &Engine, release: &Release, caller: &str) -> Result<String> {
    let close = |fleet: &mut Fleet| match fleet.clear(release) {
        true => {
            Ok(FleetChange::new("breaker", format!("{caller} closed the breaker for {release}.")))
        }
        false => Err(Error::Input(format!(
            "no breaker is open for {release} (open: {})",
            list(fleet.list_open_breakers().map(|(open, _)| open))
        ))),
    };
    let message = update_fleet(engine, Some(caller), close).await?;
    enqueue_scope(engine, &PauseScope::All, ReconcileReason::Event).await.map(|()| message)
}

/// The message that requests a run, and the run's id.
pub fn build_run_request(
    engine: &Engine,
    cluster: &ClusterArn,
    request_kind: RequestKind,
    caller: &str,
) -> Result<(String, ReconcileRequest)> {
    engine.check_account_allowed(cluster)?;
    let request = Request::new(request_kind, caller, engine.now(), engine.random.generate_id());
    let (run, cause) = (request.run.clone(), ReconcileReason::Request(request));
    Ok((run, ReconcileRequest { cluster: cluster.clone(), due: engine.now(), cause }))
}

/// Requests a run of the stack, and returns its id.
pub async fn trigger_run(
    engine: &Engine,
    cluster: &ClusterArn,
    request_kind: RequestKind,
    caller: &str,
) -> Result<String> {
    let (run, request) = build_run_request(engine, cluster, request_kind, caller)?;
    engine.require_stack()?.queues.enqueue_requests(&[request], SignedDuration::ZERO).await?;
    Ok(run)
}

/// Enqueues an immediate reconcile of `cluster`, which applies only pending runs.
pub async fn request_refresh(engine: &Engine, cluster: &ClusterArn) -> Result<()> {
    engine.check_account_allowed(cluster)?;
    enqueue_scope(
        engine,
        &PauseScope::Cluster(cluster.clone()),
        ReconcileReason::Resync(Resync::Refresh),
    )
    .await
}

pub(crate) async fn enqueue_scope(
    engine: &Engine,
    scope: &PauseScope,
    cause: ReconcileReason,
) -> Result<()> {
    let Some(stack) = &engine.stack else { return Ok(()) };
    let account = match scope {
        PauseScope::Cluster(cluster) => {
            return stack
                .queues
                .enqueue_requests(
                    &[ReconcileRequest { cluster: cluster.clone(), due: engine.now(), cause }],
                    SignedDuration::ZERO,
                )
                .await;
        }
        PauseScope::Account(account) => Some(account.clone()),
        PauseScope::All => None,
    };
    stack
        .queues
        .enqueue_jobs(&[Job::Scopes { cause, account, after: None }], SignedDuration::ZERO)
        .await
}
