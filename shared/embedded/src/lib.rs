//! DynamoDB inside the process. No port is opened and no credentials are needed.

use std::path::Path;

use aws_sdk_dynamodb::config::{
    BehaviorVersion, Credentials, Region, retry::RetryConfig, timeout::TimeoutConfig,
};
use aws_smithy_runtime_api::{
    client::{
        http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
        orchestrator::{HttpRequest, HttpResponse},
        result::ConnectorError,
    },
    http::StatusCode,
};
use dynoxide::{Database, DynoxideError};
use serde::{Serialize, de::DeserializeOwned};

#[derive(Debug, thiserror::Error)]
#[error("cannot open the local store {location}: {cause}")]
pub struct OpenError {
    location: String,
    cause: String,
}

/// A database. Clones share it.
#[derive(Clone)]
pub struct Store(Database);

/// An SDK client for the database in the file at `path`, or for a new one in memory.
pub fn client(path: Option<&Path>) -> Result<aws_sdk_dynamodb::Client, OpenError> {
    Ok(Store::open(path)?.client())
}

impl Store {
    /// Opens or creates the file at `path`, or a database in memory.
    pub fn open(path: Option<&Path>) -> Result<Self, OpenError> {
        let failed = |cause: String| OpenError {
            location: path.map_or("in memory".into(), |path| path.display().to_string()),
            cause,
        };
        let database = match path.map(Path::to_str) {
            None => Database::memory(),
            Some(Some(path)) => Database::new(path),
            Some(None) => return Err(failed("the path is not UTF-8".into())),
        };
        database.map(Self).map_err(|error| failed(error.to_string()))
    }

    pub fn client(&self) -> aws_sdk_dynamodb::Client {
        let connector = SharedHttpConnector::new(self.clone());
        let config = aws_sdk_dynamodb::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::from_static("local"))
            .endpoint_url("http://embedded.invalid")
            .credentials_provider(Credentials::new("local", "local", None, None, "embedded"))
            .retry_config(RetryConfig::standard())
            .timeout_config(TimeoutConfig::disabled())
            .http_client(http_client_fn(move |_, _| connector.clone()));
        aws_sdk_dynamodb::Client::from_conf(config.build())
    }

    /// Handles one request of DynamoDB's JSON protocol with a status and a body.
    /// `target` is the `X-Amz-Target` header, or just the operation's name.
    pub fn call(&self, target: &str, body: &[u8]) -> (u16, String) {
        let db = &self.0;
        let reply = match target.rsplit('.').next().unwrap_or(target) {
            "BatchGetItem" => run_operation(body, |request| db.batch_get_item(request)),
            "BatchWriteItem" => run_operation(body, |request| db.batch_write_item(request)),
            "CreateTable" => run_operation(body, |request| db.create_table(request)),
            "DeleteItem" => run_operation(body, |request| db.delete_item(request)),
            "DeleteTable" => run_operation(body, |request| db.delete_table(request)),
            "DescribeTable" => run_operation(body, |request| db.describe_table(request)),
            "DescribeTimeToLive" => {
                run_operation(body, |request| db.describe_time_to_live(request))
            }
            "GetItem" => run_operation(body, |request| db.get_item(request)),
            "ListTables" => run_operation(body, |request| db.list_tables(request)),
            "PutItem" => run_operation(body, |request| db.put_item(request)),
            "Query" => run_operation(body, |request| db.query(request)),
            "Scan" => run_operation(body, |request| db.scan(request)),
            "TransactGetItems" => run_operation(body, |request| db.transact_get_items(request)),
            "TransactWriteItems" => run_operation(body, |request| db.transact_write_items(request)),
            "UpdateItem" => run_operation(body, |request| db.update_item(request)),
            "UpdateTimeToLive" => run_operation(body, |request| db.update_time_to_live(request)),
            other => Err(DynoxideError::ValidationException(format!(
                "the embedded store has no operation {other}"
            ))),
        };
        match reply {
            Ok(body) => (200, body),
            Err(error) => (error.status_code(), error.to_json()),
        }
    }
}

fn run_operation<Request: DeserializeOwned, Reply: Serialize>(
    body: &[u8],
    operation: impl FnOnce(Request) -> dynoxide::Result<Reply>,
) -> dynoxide::Result<String> {
    let request = serde_json::from_slice(body)
        .map_err(|error| DynoxideError::ValidationException(error.to_string()))?;
    serde_json::to_string(&operation(request)?)
        .map_err(|error| DynoxideError::InternalServerError(error.to_string()))
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Store")
    }
}

impl HttpConnector for Store {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let target = request.headers().get("x-amz-target").unwrap_or_default();
        let (status, body) = Store::call(self, target, request.body().bytes().unwrap_or_default());
        HttpConnectorFuture::ready(
            StatusCode::try_from(status)
                .map(|status| HttpResponse::new(status, body.into()))
                .map_err(|error| ConnectorError::other(error.into(), None)),
        )
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_dynamodb::{
        operation::transact_write_items::TransactWriteItemsError,
        types::{AttributeValue, Put, TransactWriteItem},
    };

    use super::*;

    const TABLE: &[u8] = br#"{"TableName": "things", "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}]}"#;

    fn put_new(id: &str) -> TransactWriteItem {
        let put = Put::builder()
            .table_name("things")
            .item("id", AttributeValue::S(id.into()))
            .condition_expression("attribute_not_exists(id)");
        TransactWriteItem::builder().put(put.build().unwrap()).build()
    }

    #[tokio::test]
    async fn item_persists_and_failed_condition_cancels_transaction_with_reasons() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("store.db");
        let store = Store::open(Some(&path)).unwrap();
        assert_eq!(store.call("DynamoDB_20120810.CreateTable", TABLE).0, 200);
        store.client().transact_write_items().transact_items(put_new("a")).send().await.unwrap();
        drop(store);

        let both = client(Some(&path)).unwrap().transact_write_items();
        let error = both.transact_items(put_new("b")).transact_items(put_new("a")).send().await;
        let TransactWriteItemsError::TransactionCanceledException(cancelled) =
            error.unwrap_err().into_service_error()
        else {
            panic!("the transaction failed in another way");
        };
        let codes: Vec<_> = cancelled.cancellation_reasons().iter().map(|r| r.code()).collect();
        assert_eq!(codes, [Some("None"), Some("ConditionalCheckFailed")]);
    }

    #[test]
    fn a_malformed_request_or_unknown_operation_is_a_client_error() {
        let store = Store::open(None).unwrap();
        assert_eq!(store.call("PutItem", b"{").0, 400);
        assert!(store.call("Teleport", b"{}").1.contains("no operation Teleport"));
    }

    #[test]
    fn open_error_names_the_missing_directory() {
        let error = client(Some(Path::new("/no/such/directory/store.db"))).unwrap_err();
        assert!(error.to_string().contains("/no/such/directory/store.db"));
    }
}
