//! Writing several items atomically.

use std::time::Duration;

use aws_sdk_dynamodb::{
    operation::{put_item::PutItemError, transact_write_items::TransactWriteItemsError},
    types::{ConditionCheck, Delete, Put, TransactWriteItem},
};

use super::client::Store;
use crate::{
    environment::Timer,
    error::{AwsErrorKind, Error, Result, classify_error_code},
};

/// The SDK does not retry a transaction that was cancelled by a throttle.
const THROTTLE_DELAYS_SECONDS: [u64; 4] = [1, 2, 4, 8];

#[derive(Clone, Default)]
pub(crate) struct Commit {
    pub puts: Vec<Put>,
    pub checks: Vec<ConditionCheck>,
    pub deletes: Vec<Delete>,
}

impl From<Put> for Commit {
    fn from(put: Put) -> Self {
        Self { puts: vec![put], ..Self::default() }
    }
}

/// Fails with [`Error::RevisionConflict`] when a condition does not hold.
pub(crate) async fn commit_writes(store: &Store, commit: impl Into<Commit>) -> Result<()> {
    let mut commit = commit.into();
    if commit.checks.is_empty() && commit.deletes.is_empty() && commit.puts.len() == 1 {
        // Half the price of a transaction, and most commits are of this kind.
        return put_item(store, commit.puts.remove(0)).await;
    }
    send_transaction(store, commit).await
}

/// For an operator's change, which no queue redelivers: it retries throttles with backoff. Even one
/// item goes as a transaction, whose token lets the SDK repeat it after a lost reply.
pub(crate) async fn commit_with_retry(store: &Store, commit: Commit) -> Result<()> {
    let timer = Timer::new(store.client.config().sleep_impl());
    let mut delays = THROTTLE_DELAYS_SECONDS.into_iter();
    while let Err(error) = send_transaction(store, commit.clone()).await {
        let delay = delays.next().filter(|_| error.get_aws_kind() == Some(AwsErrorKind::Throttled));
        timer.sleep(Duration::from_secs(delay.ok_or(error)?)).await;
    }
    Ok(())
}

async fn send_transaction(store: &Store, Commit { puts, checks, deletes }: Commit) -> Result<()> {
    let item = TransactWriteItem::builder;
    let items = (puts.into_iter().map(|put| item().put(put)))
        .chain(checks.into_iter().map(|check| item().condition_check(check)))
        .chain(deletes.into_iter().map(|delete| item().delete(delete)));
    let request = store
        .client
        .transact_write_items()
        .client_request_token(store.random.generate_request_token())
        .set_transact_items(Some(items.map(|item| item.build()).collect()));
    let Err(error) = request.send().await else { return Ok(()) };
    let Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) =
        error.as_service_error()
    else {
        return Err(Error::aws("TransactWriteItems")(error));
    };
    match cancelled
        .cancellation_reasons()
        .iter()
        .filter_map(|reason| reason.code())
        .find(|code| *code != "None")
    {
        Some("ConditionalCheckFailed" | "TransactionConflict") => Err(Error::RevisionConflict),
        code => Err(Error::Aws {
            operation: "TransactWriteItems",
            kind: classify_error_code(code, Some(400)),
            message: cancelled.to_string(),
        }),
    }
}

async fn put_item(store: &Store, put: Put) -> Result<()> {
    let request = (store.client.put_item().table_name(put.table_name).set_item(Some(put.item)))
        .set_condition_expression(put.condition_expression)
        .set_expression_attribute_names(put.expression_attribute_names)
        .set_expression_attribute_values(put.expression_attribute_values);
    request.send().await.map(drop).map_err(|error| match error.as_service_error() {
        Some(
            PutItemError::ConditionalCheckFailedException(_)
            | PutItemError::TransactionConflictException(_),
        ) => Error::RevisionConflict,
        _ => Error::aws("PutItem")(error),
    })
}

/// Writes an item that only the first writer needs to.
pub(crate) async fn put_once(store: &Store, put: Put) -> Result<()> {
    match put_item(store, put).await {
        Err(Error::RevisionConflict) => Ok(()),
        other => other,
    }
}
