//! The `reconcile` function: one reconcile for each request.

use addonkeeper_core::message::{ReconcileReason, ReconcileRequest};
use addonkeeper_planner::cluster::decision::Actor;
use serde_json::Value;

use super::payload::handle_sqs_batch;
use crate::{
    doctor::diagnostics::run_diagnostics,
    engine::Engine,
    error::Result,
    reconciler::{ReconcileResult, reconcile_cluster},
};

pub async fn reconcile(engine: &Engine, payload: Value) -> Result<Value> {
    handle_sqs_batch(payload, |reconcile_request: ReconcileRequest| async move {
        engine.check_account_allowed(&reconcile_request.cluster)?;
        if let ReconcileReason::Doctor(request) = reconcile_request.cause {
            return run_diagnostics(engine, &reconcile_request, request).await.map(|()| true);
        }
        let actor = Actor::Function { read_only: engine.require_stack()?.settings.read_only };
        Ok(reconcile_cluster(engine, &actor, &reconcile_request).await?
            != ReconcileResult::LeaseHeld)
    })
    .await
}
