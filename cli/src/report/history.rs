//! The newest audit records, grouped by run.

use std::collections::BTreeMap;

use addonkeeper_core::{arn::ClusterArn, audit::Record, outcome::Status};
use addonkeeper_engine::{
    Engine,
    store::{Search, Source, stream_records},
};
use anyhow::Result;
use futures::StreamExt;
use jiff::Timestamp;

use crate::audit::{
    for_each_readable,
    timeline::{Entry, Timeline},
};

/// About two upgrades of 1,000 clusters, and a page of some ten megabytes.
pub const MAX_RECORDS: usize = 20_000;

/// The maximum length of the list of latest runs. Half as many fleet entries are listed.
const MAX_LISTED: usize = 12;

pub struct History {
    pub records: usize,
    pub unreadable: usize,
    /// The start of the loaded history, if older records were omitted.
    pub truncated_at: Option<Timestamp>,
    /// By subject, the newest first.
    runs: BTreeMap<String, Vec<Timeline>>,
    /// Records that belong to no run, each with its subject, newest first.
    pub fleet_entries: Vec<(String, Entry)>,
}

impl History {
    pub async fn read(engine: &Engine, since: Option<Timestamp>) -> Result<Self> {
        let search = Search { since, newest_first: true, ..Search::of(Source::Everything) };
        let (mut by_run, mut fleet_entries) = (BTreeMap::<_, Vec<Record>>::new(), Vec::new());
        let (mut records, mut oldest) = (0, None);
        let unreadable =
            for_each_readable(stream_records(engine, &search).take(MAX_RECORDS), |record| {
                (records, oldest) = (records + 1, Some(record.time));
                match record.details.run.clone() {
                    Some(run) => {
                        by_run.entry((record.subject.clone(), run)).or_default().push(record)
                    }
                    None => {
                        fleet_entries.push((record.subject.clone(), Entry::from_record(&record)))
                    }
                }
                Ok(())
            })
            .await?;
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        for ((subject, _), mut records) in by_run {
            records.reverse();
            runs.entry(subject).or_default().extend(Timeline::from_records(&records));
        }
        runs.values_mut()
            .for_each(|runs| runs.sort_by_key(|run| std::cmp::Reverse(run.started_at)));
        let truncated_at = if records + unreadable == MAX_RECORDS { oldest } else { since };
        Ok(Self { records, unreadable, truncated_at, runs, fleet_entries })
    }

    pub fn get_cluster_runs(&self, cluster: &ClusterArn) -> &[Timeline] {
        self.runs.get(&cluster.to_string()).map_or(&[], Vec::as_slice)
    }

    /// Includes the runs of deleted clusters.
    pub fn all_runs(&self) -> impl Iterator<Item = &Timeline> {
        self.runs.values().flatten()
    }

    /// Excludes previews, since one policy edit creates one for every cluster.
    pub fn latest_runs(&self) -> Vec<&Timeline> {
        let mut runs: Vec<_> =
            self.all_runs().filter(|run| run.status != Some(Status::Previewed)).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));
        runs.truncate(MAX_LISTED);
        runs
    }

    /// The latest entries, and the remainder.
    pub fn split_fleet_entries(&self) -> [&[(String, Entry)]; 2] {
        self.fleet_entries.split_at(self.fleet_entries.len().min(MAX_LISTED / 2)).into()
    }

    /// Each policy that a run used, by hash.
    pub fn policies(&self) -> BTreeMap<&str, String> {
        let distinct: BTreeMap<_, _> = self
            .all_runs()
            .flat_map(|run| &run.policies)
            .map(|(hash, policy)| (hash.as_str(), policy))
            .collect();
        distinct.into_iter().map(|(hash, policy)| (hash, format!("{policy:#}"))).collect()
    }

    pub fn is_start_truncated(&self, run: &Timeline) -> bool {
        self.truncated_at > Some(run.started_at)
    }
}
