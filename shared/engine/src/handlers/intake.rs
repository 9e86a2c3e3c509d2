//! The `intake` function: turns events and policy edits into reconcile requests.

use addonkeeper_core::{message::ReconcileRequest, metric::Metric};
use serde_json::{Value, json};

use super::{events, policy_edits};
use crate::{
    engine::Engine, error::Result, metrics::emit_metric, store::scopes::record_event_time,
};

pub async fn intake(engine: &Engine, payload: Value) -> Result<Value> {
    if payload.get("Records").is_some() {
        return policy_edits::handle_policy_edits(engine, payload).await;
    }
    let (stack, now) = (engine.require_stack()?, engine.now());
    let id =
        payload.get("id").and_then(Value::as_str).map(|id| id.chars().take(64).collect::<String>());
    let signal = match events::parse_event(payload, &stack.settings.allowed_accounts, now) {
        Ok(signal) => signal,
        // A retry would have the same result, so this is a response and not an error.
        Err(cause) => {
            tracing::warn!(event = id, "Refused an event: {cause}");
            emit_metric(engine, Metric::RefusedEvents);
            return Ok(json!({"refused": cause}));
        }
    };
    record_event_time(&engine.store, &signal.scope, now).await?;
    let Some((cluster, cause)) = signal.reconcile_request else {
        return Ok(json!({"heard": signal.scope}));
    };
    tracing::info!(event = id, %cluster, "Enqueued a reconcile request.");
    let reply = json!({"queued": cluster});
    stack
        .queues
        .enqueue_requests(
            &[ReconcileRequest { cluster, due: now + signal.delay, cause }],
            signal.delay,
        )
        .await?;
    Ok(reply)
}
