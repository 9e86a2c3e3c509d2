//! The accounts and regions that have sent events to the stack, and the times of their first and
//! last events.

use std::sync::PoisonError;

use addonkeeper_core::arn::Scope;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    client::Store,
    commit::{commit_writes, put_once},
    item::{VersionedItem, build_conditional_put, build_put, get_item, query_all},
};
use crate::{
    aws::{client::to_timestamp, identity::get_region},
    engine::Engine,
    error::{Error, Result},
};

const SCOPES: &str = "scopes";

/// A scope becomes known through its first event or sweep, which can trail a change by this much.
const SCOPE_DISCOVERY_WINDOW: SignedDuration = SignedDuration::from_hours(3);

/// Events come in bursts, and what reads [`LastEvent`] counts in hours.
const EVENT_TIME_WRITE_INTERVAL: SignedDuration = SignedDuration::from_mins(1);

/// When an event last arrived from a scope, to within a minute.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LastEvent {
    pub scope: Scope,
    pub at: Timestamp,
}

pub(crate) async fn record_scope(store: &Store, scope: &Scope, now: Timestamp) -> Result<()> {
    put_once(
        store,
        build_conditional_put(store, &VersionedItem::new(SCOPES, format!("since/{scope}"), now))?,
    )
    .await
}

pub(crate) async fn record_event_time(store: &Store, scope: &Scope, now: Timestamp) -> Result<()> {
    let event_times = || store.event_times.lock().unwrap_or_else(PoisonError::into_inner);
    if event_times().get(scope).is_some_and(|at| now < *at + EVENT_TIME_WRITE_INTERVAL) {
        return Ok(());
    }
    let last_event = LastEvent { scope: scope.clone(), at: now };
    let last_event =
        build_put(store, &VersionedItem::new(SCOPES, format!("heard/{scope}"), last_event))?;
    futures::try_join!(record_scope(store, scope, now), commit_writes(store, last_event))?;
    event_times().insert(scope.clone(), now);
    Ok(())
}

/// The scopes that have sent an event, in one account or in all.
pub async fn list_last_events(store: &Store, account: Option<&str>) -> Result<Vec<LastEvent>> {
    query_all(store, SCOPES, &format!("heard/{}", account.unwrap_or_default())).await
}

/// Changes from before this are history, and start no run: the stack was not installed, or
/// this account and region had not joined it.
pub(crate) async fn get_watch_start(
    store: &Store,
    scope: &Scope,
    now: Timestamp,
) -> Result<Timestamp> {
    let installed = store.installed_at.get_or_try_init(|| async {
        let reply = store
            .client
            .describe_table()
            .table_name(&store.state_table)
            .send()
            .await
            .map_err(Error::aws("DescribeTable"))?;
        let created = reply.table.and_then(|table| to_timestamp(&table.creation_date_time?));
        created.ok_or_else(|| Error::missing("DescribeTable", "creation time"))
    });
    let joined = get_item::<Timestamp>(store, SCOPES, &format!("since/{scope}"))
        .await?
        .map_or(now, |item| item.value);
    Ok((joined - SCOPE_DISCOVERY_WINDOW).max(*installed.await?))
}

/// A member region sends a heartbeat every hour. One without an event for this long is treated as
/// removed.
const SCOPE_TTL: SignedDuration = SignedDuration::from_hours(14 * 24);

/// The scopes that the stack lists, and those in allowed accounts that have sent an event.
pub(crate) async fn list_known_scopes(
    engine: &Engine,
    account: Option<&str>,
) -> Result<std::collections::BTreeSet<Scope>> {
    let settings = &engine.require_stack()?.settings;
    let mut scopes = settings.list_configured_scopes(get_region(engine)?)?;
    let last_events = list_last_events(&engine.store, account)
        .await?
        .into_iter()
        .filter(|last_event| engine.now() < last_event.at + SCOPE_TTL);
    scopes.extend(last_events.map(|last_event| last_event.scope));
    scopes.retain(|scope| {
        settings.allowed_accounts.has_account(scope.account())
            && account.is_none_or(|account| scope.account() == account)
    });
    Ok(scopes)
}
