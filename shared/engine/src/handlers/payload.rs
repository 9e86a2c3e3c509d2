//! Parsing Lambda payloads, and partial batch responses.

use crate::error::{Error, Result};
use aws_lambda_events::sqs::SqsEvent;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) fn parse_payload<T: DeserializeOwned>(payload: Value, expected: &str) -> Result<T> {
    serde_json::from_value(payload)
        .map_err(|error| Error::Input(format!("the payload is not {expected}: {error}")))
}

pub(super) fn build_batch_response(ids: impl IntoIterator<Item = Option<String>>) -> Value {
    json!({"batchItemFailures": ids.into_iter().map(|id| json!({"itemIdentifier": id})).collect::<Vec<_>>()})
}

/// Calls `handle` for each message. Unless it returns `Ok(true)`, the message stays on the queue,
/// and eventually moves to the dead-letter queue.
pub(super) async fn handle_sqs_batch<T, F>(payload: Value, handle: impl Fn(T) -> F) -> Result<Value>
where
    T: DeserializeOwned,
    F: Future<Output = Result<bool>>,
{
    let mut failed_ids = Vec::new();
    for message in parse_payload::<SqsEvent>(payload, "an SQS batch")?.records {
        let handled = match serde_json::from_str(message.body.as_deref().unwrap_or_default()) {
            Ok(body) => handle(body).await,
            Err(error) => {
                Err(Error::Input(format!("the message is not one of addonkeeper's: {error}")))
            }
        };
        if let Err(error) = &handled {
            tracing::error!(error = error.name(), message_id = message.message_id, "{error}");
        }
        if !matches!(handled, Ok(true)) {
            failed_ids.push(message.message_id);
        }
    }
    Ok(build_batch_response(failed_ids))
}
