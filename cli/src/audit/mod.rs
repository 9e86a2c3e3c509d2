//! `audit`: what happened, who caused it, and under which policy.

mod filter;
mod period;
mod table;
pub mod timeline;

use std::io::{BufWriter, Write};

use addonkeeper_core::{
    arn::{ClusterArn, is_cluster_name},
    audit::RecordKind,
    policy::PolicyId,
    step::list,
};
use addonkeeper_engine::{
    Engine, Error,
    store::{Search, Source, find_audited_clusters, stream_records},
};
use anyhow::Result;
use futures::{Stream, StreamExt};

use self::{filter::Filter, table::TableWriter};
use crate::{
    context::{Context, Output},
    exit::{Exit, bad_input},
    render,
};

pub use period::Period;
pub use table::CsvWriter;

#[derive(clap::Args)]
pub struct Args {
    /// One cluster, by name or ARN
    #[arg(long, group = "source")]
    cluster: Option<String>,
    /// One run in full, as a timeline
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run: Option<String>,
    /// The edits of one policy item
    #[arg(long, group = "source", value_name = "ID", value_parser = parse_policy_id, conflicts_with = "run")]
    policy_id: Option<PolicyId>,
    /// From the start of this month, day or time: 2027-03, 2027-03-14 (UTC), an RFC 3339 time, or
    /// 7d for a week ago
    #[arg(long, value_name = "WHEN")]
    since: Option<Period>,
    /// Up to the end of this month, day or time
    #[arg(long, value_name = "WHEN")]
    until: Option<Period>,
    /// Within this year, month or day
    #[arg(long, value_name = "WHEN", conflicts_with_all = ["since", "until"])]
    during: Option<Period>,
    #[command(flatten)]
    filter: Filter,
}

fn parse_policy_id(text: &str) -> Result<PolicyId, &'static str> {
    text.parse().map_err(|_| "expected a cluster ARN, account:<id>, profile:<name> or default")
}

/// Parses `text` as an ARN, or else finds the single audited cluster with that name.
async fn resolve_audited_cluster(
    engine: &Engine,
    text: &str,
    account: Option<&str>,
) -> Result<ClusterArn> {
    if !is_cluster_name(text) {
        return text.parse().map_err(bad_input);
    }
    match &Vec::from_iter(find_audited_clusters(engine, text, account).await?)[..] {
        [only] => Ok(only.clone()),
        [] => Err(bad_input(format!(
            "no cluster named {text} has audit records: run `addonkeeper status` to list the clusters, or pass an ARN"
        ))),
        matches => Err(bad_input(format!("{text} is ambiguous ({}): pass the ARN", list(matches)))),
    }
}

/// Calls `visit` for each readable item and prints an error for the others. Returns the number of
/// unreadable items.
pub async fn for_each_readable<T>(
    items: impl Stream<Item = Result<T, Error>>,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<usize> {
    let (mut items, mut unreadable) = (std::pin::pin!(items), 0);
    while let Some(item) = items.next().await {
        match item {
            Err(Error::Unreadable(message)) => {
                render::print_error(&message);
                unreadable += 1;
            }
            item => visit(item?)?,
        }
    }
    Ok(unreadable)
}

/// Incomplete output exits with a failure.
pub fn get_exit_code(unreadable: usize) -> Exit {
    if unreadable == 0 { Exit::Done } else { Exit::Failed }
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let Args { cluster, run, policy_id, since, until, during, mut filter } = args;
    let since = since.or(during).map(|period| period.start);
    let before = until.or(during).map(|period| period.end);
    if since.zip(before).is_some_and(|(since, before)| since >= before) {
        return Err(bad_input("--since is later than --until"));
    }
    let engine = context.create_store_engine().await?;
    if let Some(text) = cluster {
        let cluster =
            resolve_audited_cluster(&engine, text.trim(), filter.account.as_deref()).await?;
        filter.subject = Some(cluster.to_string());
    }
    filter.subject = filter.subject.or(policy_id.map(|id| format!("policy/{id}")));
    let source = match (&run, &filter.subject) {
        (Some(run), _) => Source::Run(run.clone()),
        (_, Some(subject)) => Source::Subject(subject.clone()),
        _ if filter.kinds == [RecordKind::Fleet] => Source::Subject("fleet".into()),
        _ => Source::Everything,
    };
    let records = stream_records(&engine, &Search { since, before, ..Search::of(source) });
    let records = records.filter(|record| {
        std::future::ready(record.as_ref().map_or(true, |record| filter.matches(record)))
    });

    let mut out = BufWriter::new(render::stdout());
    let mut count = 0;
    let records = records.inspect(|record| count += usize::from(record.is_ok()));
    let unreadable = match context.output {
        Output::Json => {
            let mut separator = "";
            write!(out, "{{\"records\": [")?;
            let unreadable = for_each_readable(records, |record| {
                let separator = std::mem::replace(&mut separator, ",");
                Ok(write!(out, "{separator}\n  {}", serde_json::to_string(&record)?)?)
            })
            .await?;
            writeln!(out, "\n], \"unreadable\": {unreadable}}}")?;
            unreadable
        }
        Output::Csv => {
            let mut csv = CsvWriter::new(&mut out, &table::COLUMNS)?;
            let unreadable = for_each_readable(records, |record| {
                filter
                    .get_matching_rows(&record)
                    .iter()
                    .try_for_each(|row| csv.write_row(&table::format_csv_cells(row)))
            })
            .await?;
            csv.finish()?;
            unreadable
        }
        Output::Table if run.is_some() => {
            let mut all = Vec::new();
            let unreadable = for_each_readable(records, |record| {
                all.push(record);
                Ok(())
            });
            let unreadable = unreadable.await?;
            if let Some(timeline) = timeline::Timeline::from_records(&all) {
                render::print(timeline.format_text())?;
            }
            unreadable
        }
        Output::Table => {
            let mut table = TableWriter::new(&mut out, filter.subject.is_none());
            let unreadable = for_each_readable(records, |record| {
                filter.get_matching_rows(&record).iter().try_for_each(|row| table.add_row(row))
            })
            .await?;
            table.finish()?;
            unreadable
        }
    };
    out.flush()?;
    if count == 0 {
        let hint = since.or(before).map_or("", |_| " Dates without an offset are in UTC.");
        render::print_note(format!("No record matches.{hint}"));
    }
    Ok(get_exit_code(unreadable))
}
