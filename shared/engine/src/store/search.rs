//! Reading the audit table. Every search is a query on a key, a page at a time.

use std::collections::BTreeSet;

use addonkeeper_core::{
    arn::ClusterArn,
    audit::{AUDIT_FORMAT_VERSION, Record, format_key_prefix},
    state::ClusterState,
};
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use jiff::{Timestamp, tz::Offset};

use super::{
    client::{Attributes, Store, to_string_attribute},
    item::{CLUSTER_PREFIX, scan_items},
    scopes::list_last_events,
};
use crate::{
    aws::identity::get_region,
    engine::Engine,
    error::{Error, Result},
};

/// No record is older than the product.
const FIRST_YEAR: i16 = 2026;

/// Holding one page is what bounds an export's memory.
const PAGE_SIZE: i32 = 500;

const MAX_CONCURRENT_PROBES: usize = 16;

/// Which key the records are found by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// A cluster ARN, `policy/<id>` or `fleet`.
    Subject(String),
    Run(String),
    Everything,
}

#[derive(Debug, Clone)]
pub struct Search {
    pub source: Source,
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub before: Option<Timestamp>,
    pub newest_first: bool,
}

impl Search {
    pub fn of(source: Source) -> Self {
        Self { source, since: None, before: None, newest_first: false }
    }

    /// The partitions of `by-time` to read. The writer's clock may be ahead of the reader's.
    fn list_years(&self, now: Timestamp) -> Vec<i16> {
        let year = |time| Offset::UTC.to_datetime(time).year();
        let first = self.since.map_or(FIRST_YEAR, year).max(FIRST_YEAR);
        let last = (year(now).max(first) + 1).min(self.before.map_or(i16::MAX, year));
        let mut years = Vec::from_iter(first..=last);
        if self.newest_first {
            years.reverse();
        }
        years
    }
}

fn parse_record(item: Attributes) -> Result<Record> {
    let attribute = |name| item.get(name).and_then(|value| value.as_s().ok()).map_or("?", |s| s);
    let name = format!("{} of {}", attribute("key"), attribute("subject"));
    let format = item.get("formatVersion").and_then(|value| value.as_n().ok()?.parse::<u32>().ok());
    match format.filter(|format| *format > AUDIT_FORMAT_VERSION) {
        Some(format) => Err(format!("its format, {format}, is from a newer release")),
        None => serde_dynamo::from_item(item).map_err(|error| error.to_string()),
    }
    .map_err(|why| Error::Unreadable(format!("the audit record {name} cannot be read: {why:.200}")))
}

fn build_partition_query(
    store: &Store,
    search: &Search,
    name: &str,
    value: &str,
) -> QueryFluentBuilder {
    // A key goes on after its time, so it sorts above the bare time: the upper end is open.
    let first = search.since.map_or("0".into(), format_key_prefix);
    let last = search.before.map_or("~".into(), format_key_prefix);
    (store.client.query().table_name(&store.audit_table).limit(PAGE_SIZE))
        .scan_index_forward(!search.newest_first)
        .key_condition_expression("#part = :part AND #key BETWEEN :first AND :last")
        .expression_attribute_names("#part", name)
        .expression_attribute_names("#key", "key")
        .expression_attribute_values(":part", to_string_attribute(value))
        .expression_attribute_values(":first", to_string_attribute(first))
        .expression_attribute_values(":last", to_string_attribute(last))
}

/// The records in order of time. One that cannot be read yields an [`Error::Unreadable`], and the
/// stream continues.
pub fn stream_records(
    engine: &Engine,
    search: &Search,
) -> impl Stream<Item = Result<Record>> + use<> {
    let partition = |name, value: &str| build_partition_query(&engine.store, search, name, value);
    let queries = match &search.source {
        Source::Subject(subject) => vec![partition("subject", subject).consistent_read(true)],
        Source::Run(run) => vec![partition("run", run).index_name("by-run")],
        Source::Everything => (search.list_years(engine.now()).iter())
            .map(|year| partition("year", &year.to_string()).index_name("by-time"))
            .collect(),
    };
    let items = stream::iter(queries).flat_map(|query| {
        stream::unfold(query.into_paginator().items().send(), async |mut items| {
            Some((items.next().await?, items))
        })
    });
    items.map(|item| parse_record(item.map_err(Error::aws("Query"))?))
}

/// The clusters of this name that have audit records, deleted ones too. No call goes to EKS.
pub async fn find_audited_clusters(
    engine: &Engine,
    name: &str,
    account: Option<&str>,
) -> Result<BTreeSet<ClusterArn>> {
    let is_match = |arn: &ClusterArn| {
        arn.name() == name && account.is_none_or(|account| account == arn.account())
    };
    let Some(settings) = engine.settings() else {
        // A directory has no list of accounts and regions, and its state never expires.
        let states =
            scan_items::<ClusterState>(&engine.store, "", &format!("{CLUSTER_PREFIX}{name}"));
        let arns = states.try_filter_map(|item| future::ok(item.value.cluster.filter(is_match)));
        let readable = |arn: &Result<_>| future::ready(!matches!(arn, Err(Error::Unreadable(_))));
        return arns.filter(readable).try_collect().await;
    };
    let mut scopes = settings.list_configured_scopes(get_region(engine)?)?;
    scopes.extend(
        list_last_events(&engine.store, account)
            .await?
            .into_iter()
            .map(|last_event| last_event.scope),
    );
    let arns = (scopes.into_iter())
        .filter_map(|scope| ClusterArn::new(&settings.allowed_accounts.partition, scope, name).ok())
        .filter(is_match);
    let probe = async |arn: ClusterArn| {
        let any = Search::of(Source::Everything);
        let query =
            build_partition_query(&engine.store, &any, "subject", &arn.to_string()).limit(1);
        let reply = query.send().await.map_err(Error::aws("Query"))?;
        Ok((reply.count > 0).then_some(arn))
    };
    let probes = stream::iter(arns).map(probe).buffer_unordered(MAX_CONCURRENT_PROBES);
    probes.try_filter_map(future::ok).try_collect().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_any_width_reads_only_years_that_can_hold_records() {
        let time = |year: &str| format!("{year}-06-01T00:00:00Z").parse::<Timestamp>().ok();
        let years = |since, before| {
            Search { since: time(since), before: time(before), ..Search::of(Source::Everything) }
                .list_years(time("2028").unwrap())
        };
        assert_eq!(years("", ""), [2026, 2027, 2028, 2029]);
        assert_eq!(years("1999", "9000"), [2026, 2027, 2028, 2029]);
        assert_eq!(years("2027", "2027"), [2027]);
        assert!(years("", "2020").is_empty());
    }
}
