//! The read cost of a search in a large audit table.

use std::sync::{Arc, Mutex};

use addonkeeper_engine::{
    Engine,
    store::{Search, Source, open_local_store, stream_records},
};
use aws_config::{BehaviorVersion, SdkConfig};
use aws_sdk_dynamodb::{
    Client,
    config::{
        ConfigBag, Intercept, RuntimeComponents,
        interceptors::AfterDeserializationInterceptorContextRef,
    },
    error::BoxError,
    operation::{query::QueryOutput, scan::ScanOutput},
    types::{PutRequest, WriteRequest},
};
use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::TestDirectory;

const CLUSTERS: usize = 100;

fn build_arn(cluster: usize) -> String {
    format!("arn:aws:eks:eu-west-1:111122223333:cluster/c{cluster}")
}

/// Record `index` of a history that starts late in 2026, with one record every five minutes.
pub fn build_record(index: usize) -> Value {
    let start: Timestamp = "2026-12-30T00:00:00Z".parse().unwrap();
    let time = start + SignedDuration::from_mins(5 * index as i64);
    json!({
        "formatVersion": 1, "subject": build_arn(index % CLUSTERS), "key": format!("{time:.3}#{index}"),
        "year": time.strftime("%Y").to_string(), "time": time, "kind": "step", "run": format!("run-{index}"),
        "message": "vpc-cni is on v1.21.1-eksbuild.7, and its pods are ready.", "trigger": "upgrade",
        "caller": "arn:aws:sts::111122223333:assumed-role/pipeline/deploy", "kubernetes": "1.34",
        "policyHash": "0f".repeat(16), "addon": "vpc-cni", "result": "updated", "reason": "synced",
        "from": "v1.20.4-eksbuild.2", "to": "v1.21.1-eksbuild.7", "updateId": format!("{index:036}"),
    })
}

fn create_client(directory: &TestDirectory) -> Client {
    addonkeeper_embedded::client(Some(&directory.get_database_path())).unwrap()
}

pub async fn insert_records(directory: &TestDirectory, records: impl IntoIterator<Item = Value>) {
    let client = create_client(directory);
    open_local_store(client.clone()).await.unwrap();
    let tables = client.list_tables().send().await.unwrap().table_names.unwrap();
    let table = tables.iter().find(|name| name.contains("AuditTable")).unwrap();
    let mut writes = records.into_iter().peekable();
    while writes.peek().is_some() {
        let put = |record| {
            PutRequest::builder().set_item(serde_dynamo::to_item(record).ok()).build().unwrap()
        };
        let batch = writes
            .by_ref()
            .take(25)
            .map(|record| WriteRequest::builder().put_request(put(record)).build());
        client.batch_write_item().request_items(table, batch.collect()).send().await.unwrap();
    }
}

/// Sums DynamoDB's `ScannedCount`.
#[derive(Debug, Clone, Default)]
struct ScannedItemCounter(Arc<Mutex<i32>>);

impl Intercept for ScannedItemCounter {
    fn name(&self) -> &'static str {
        "Meter"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let output = context.output_or_error().unwrap();
        assert!(output.downcast_ref::<ScanOutput>().is_none(), "a table was scanned");
        *self.0.lock().unwrap() +=
            output.downcast_ref::<QueryOutput>().map_or(0, |page| page.scanned_count);
        Ok(())
    }
}

/// Returns the number of records that `search` finds, and the number of items that it reads.
async fn count_results_and_reads(directory: &TestDirectory, search: Search) -> (usize, i32) {
    let counter = ScannedItemCounter::default();
    let client = Client::from_conf(
        create_client(directory).config().to_builder().interceptor(counter.clone()).build(),
    );
    let config = SdkConfig::builder().behavior_version(BehaviorVersion::latest()).build();
    let engine = Engine::standalone(&config, open_local_store(client).await.unwrap());
    let records: Vec<_> = stream_records(&engine, &search).try_collect().await.unwrap();
    assert!(records.is_sorted_by_key(|record| record.time));
    (records.len(), *counter.0.lock().unwrap())
}

#[tokio::test]
async fn search_reads_only_matching_items_and_paginates_across_years() {
    let directory = TestDirectory::new().await;
    insert_records(&directory, (0..1200).map(build_record)).await;
    let (since, before) =
        ("2026-12-31T23:00:00Z".parse().ok(), "2027-01-01T01:00:00Z".parse().ok());
    for (search, count) in [
        (Search::of(Source::Subject(build_arn(7))), 12),
        (Search::of(Source::Run("run-7".into())), 1),
        (Search { since, before, ..Search::of(Source::Everything) }, 24),
        (Search::of(Source::Everything), 1200),
    ] {
        assert_eq!(count_results_and_reads(&directory, search).await, (count as usize, count));
    }
}
