//! The CLI's side of `doctor`: it enqueues diagnostic requests and polls for the responses.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_core::{
    arn::{ClusterArn, Scope},
    message::{DiagnosticRequest, ReconcileReason, ReconcileRequest},
};
use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};

use super::{
    check::{Check, CheckStatus, DiagnosticResponse, Topic, get_response_scope},
    diagnostics::list_cluster_names,
};
use crate::{
    aws::identity::{get_region, open_session},
    engine::Engine,
    error::{Error, Result},
    store::{
        item::query_all,
        scopes::{list_known_scopes, list_last_events},
        state::scan_clusters,
    },
};

/// A member region's heartbeat is hourly. One late heartbeat is tolerated.
const HEARTBEAT_TIMEOUT: SignedDuration = SignedDuration::from_hours(3);

/// One batch of diagnostic requests, and the responses received so far.
pub struct DiagnosticBatch<'a> {
    engine: &'a Engine,
    id: u64,
    one_cluster: bool,
    /// By scope, then by cluster name, with the scope's own response first.
    responses: BTreeMap<(Scope, Option<String>), Option<DiagnosticResponse>>,
}

/// Enqueues diagnostic requests for one cluster, one account, or all allowed accounts.
pub async fn start_diagnostics<'a>(
    engine: &'a Engine,
    account: Option<&str>,
    cluster: Option<&ClusterArn>,
) -> Result<DiagnosticBatch<'a>> {
    let settings = &engine.require_stack()?.settings;
    let (id, one_cluster) = (engine.random.generate_id(), cluster.is_some());
    let mut batch = DiagnosticBatch { engine, id, one_cluster, responses: BTreeMap::new() };
    let of = |arn: &ClusterArn| (arn.scope().clone(), Some(arn.name().to_owned()));
    if let Some(cluster) = cluster {
        engine.check_account_allowed(cluster)?;
        batch.send_requests([(cluster.scope().clone(), None), of(cluster)]).await?;
        return Ok(batch);
    }
    let scopes = list_known_scopes(engine, account).await?;
    if scopes.is_empty() {
        return Err(Error::Input("the stack knows no such account".into()));
    }
    let mut subjects: BTreeSet<_> = scopes.iter().map(|scope| (scope.clone(), None)).collect();
    let mut states = std::pin::pin!(scan_clusters(&engine.store));
    while let Some(state) = states.next().await {
        let cluster = match state {
            Err(Error::Unreadable(_)) => None,
            state => state?.cluster,
        };
        subjects.extend(cluster.iter().filter(|arn| scopes.contains(arn.scope())).map(of));
    }
    // In its own account the function may not list clusters, and no sweep may have run yet.
    for scope in scopes.iter().filter(|scope| scope.account() == settings.hub_account) {
        let names = list_cluster_names(&open_session(engine, scope, "doctor").await?).await;
        let listed = names.unwrap_or_default().into_iter();
        subjects.extend(listed.map(|name| (scope.clone(), Some(name))));
    }
    batch.send_requests(subjects).await?;
    Ok(batch)
}

impl DiagnosticBatch<'_> {
    fn build_arn(&self, scope: &Scope, name: Option<&str>) -> Result<ClusterArn> {
        let partition = &self.engine.require_stack()?.settings.allowed_accounts.partition;
        Ok(ClusterArn::new(partition, scope.clone(), name.unwrap_or("any"))?)
    }

    fn format_subject(&self, (scope, name): &(Scope, Option<String>)) -> Result<String> {
        Ok(match name {
            Some(name) => self.build_arn(scope, Some(name))?.to_string(),
            None => scope.to_string(),
        })
    }

    async fn send_requests(
        &mut self,
        subjects: impl IntoIterator<Item = (Scope, Option<String>)>,
    ) -> Result<()> {
        let mut reconcile_requests = Vec::new();
        for (scope, name) in subjects {
            let cluster = self.build_arn(&scope, name.as_deref())?;
            let cause = ReconcileReason::Doctor(DiagnosticRequest {
                checkup: self.id,
                of_scope: name.is_none(),
            });
            self.responses.entry((scope, name)).or_insert_with(|| {
                reconcile_requests.push(ReconcileRequest {
                    cluster,
                    due: self.engine.now(),
                    cause,
                });
                None
            });
        }
        self.engine
            .require_stack()?
            .queues
            .enqueue_requests(&reconcile_requests, SignedDuration::ZERO)
            .await
    }

    /// Reads the responses, sends requests for the clusters that they list, and returns the pending
    /// count.
    pub async fn poll(&mut self) -> Result<usize> {
        let stored =
            query_all::<DiagnosticResponse>(&self.engine.store, &get_response_scope(self.id), "")
                .await?;
        let mut stored: BTreeMap<_, _> =
            stored.into_iter().map(|response| (response.subject.clone(), response)).collect();
        let mut listed = Vec::new();
        for key in Vec::from_iter(self.responses.keys().cloned()) {
            let response = stored.remove(&self.format_subject(&key)?);
            let names = response.iter().flat_map(|response| &response.clusters);
            listed.extend(names.map(|name| (key.0.clone(), Some(name.clone()))));
            self.responses.insert(key, response);
        }
        if !self.one_cluster {
            self.send_requests(listed).await?;
        }
        Ok(self.responses.values().filter(|response| response.is_none()).count())
    }

    /// Every check, by account, region and cluster. A missing response is a failed check.
    pub async fn finish(self) -> Result<Vec<Check>> {
        let last_events = list_last_events(&self.engine.store, None).await?;
        let last_events: BTreeMap<_, _> =
            last_events.into_iter().map(|last_event| (last_event.scope, last_event.at)).collect();
        let mut checks = Vec::new();
        for (key, response) in &self.responses {
            let mut own = DiagnosticResponse::new(self.format_subject(key)?);
            if let (scope, None) = key {
                let (verdict, message) =
                    self.check_events(scope, last_events.get(scope).copied())?;
                own.add(Topic::Events, verdict, message);
            }
            match response {
                Some(response) => own.checks.extend_from_slice(&response.checks),
                None => own.add(
                    Topic::Function,
                    CheckStatus::Failed,
                    "The reconcile function did not answer in time. Look at its log group and at the work queue's backlog, or raise --timeout.",
                ),
            }
            checks.extend(own.checks);
        }
        Ok(checks)
    }

    fn check_events(
        &self,
        scope: &Scope,
        last_event: Option<Timestamp>,
    ) -> Result<(CheckStatus, String)> {
        let engine = self.engine;
        let is_home = scope.account() == engine.require_stack()?.settings.hub_account
            && scope.region() == get_region(engine)?;
        Ok(match last_event {
            Some(at) if is_home || engine.now() < at + HEARTBEAT_TIMEOUT => {
                (CheckStatus::Ok, format!("The last event arrived at {at:.0}."))
            }
            Some(at) => (
                CheckStatus::Failed,
                format!("No event, not even the hourly heartbeat, has arrived since {at:.0}. Check the rules and the dead-letter queue of the member stack there."),
            ),
            None if is_home => (
                CheckStatus::Warning,
                "No event has arrived yet. The stack's own region has no heartbeat, so this is normal until a cluster or an add-on changes.".into(),
            ),
            None => (
                CheckStatus::Failed,
                "No event has ever arrived, so only the sweep finds changes here. Deploy infra/member.yaml in this account and region. Its first heartbeat can take an hour.".into(),
            ),
        })
    }
}
