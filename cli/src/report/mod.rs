//! `report`: the fleet and its recent history as one self-contained HTML page.
//!
//! The template escapes all stored text. The script only shows, hides and clones existing elements.

mod history;

use std::{collections::BTreeMap, fs::File, io::Write, path::PathBuf};

use addonkeeper_core::{
    addon::Addon,
    outcome::Found,
    version::{AddonVersion, KubernetesVersion},
};
use anyhow::Result;
use askama::Template;
use base64::{Engine as _, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use self::history::History;
use crate::{
    audit::{Period, get_exit_code},
    context::Context,
    exit::{Exit, bad_input},
    render::{self, IgnoreBrokenPipe},
    status::{Cluster, Group, Overview, SyncStatus},
};

const STYLE: &str = include_str!("../../templates/report.css");
const SCRIPT: &str = include_str!("../../templates/report.js");

/// Row layout dominates load time, so only this many are shown initially. Printing includes all.
const INITIAL_ROW_COUNT: usize = 100;

/// The maximum number of messages per card, and of clusters per message.
const MAX_CARD_ITEMS: usize = 3;
const MAX_BARS: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// The HTML file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Omit history from before this: 2027-03, 2027-03-14 (UTC), or 7d for a week ago
    #[arg(long, value_name = "WHEN")]
    since: Option<Period>,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    source: String,
    overview: &'a Overview,
    history: &'a History,
    groups: Vec<Group<'a>>,
}

/// The cluster count for each version of Kubernetes or of one add-on.
struct VersionDistribution {
    name: String,
    bars: Vec<Bar>,
}

struct Bar {
    label: String,
    count: usize,
    percent: usize,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let (json, engine) = (context.wants_json()?, context.create_store_engine().await?);
    let progress = render::start_spinner("Reading the fleet and its history");
    let (overview, history) = futures::try_join!(
        Overview::read(&engine, None, None),
        History::read(&engine, args.since.map(|period| period.start))
    )?;
    drop(progress);
    let source = engine
        .settings()
        .map_or("Local store".into(), |stack| format!("Stack {}", stack.stack_name));
    let page =
        Page { source, overview: &overview, history: &history, groups: overview.group_concerns() };
    let file = args.out.display();
    // The template escapes markup, but not control characters or bidirectional overrides.
    let html = Vec::from_iter(page.render()?.split('\n').map(render::sanitize)).join("\n");
    File::create(&args.out)
        .and_then(|file| IgnoreBrokenPipe(file).write_all(html.as_bytes()))
        .map_err(|error| bad_input(format!("cannot write {file}: {error}")))?;
    let (clusters, records) = (
        format_count(overview.clusters.len(), "cluster"),
        format_count(history.records, "audit record"),
    );
    render::print_message(json, &format!("Wrote {file}: {clusters}, {records}."))?;
    Ok(get_exit_code(overview.unreadable + history.unreadable))
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn format_minute(time: &Timestamp) -> String {
    time.strftime("%F %R").to_string()
}

/// Splits `text` at backticks into `(is_code, part)` pairs.
fn split_code_spans(text: &str) -> impl Iterator<Item = (bool, &str)> {
    text.split('`').enumerate().map(|(index, part)| (index % 2 == 1, part))
}

impl VersionDistribution {
    /// `versions` yields a sort key (newest last) and a label for each cluster.
    fn new<K: Ord>(name: impl ToString, versions: impl Iterator<Item = (K, String)>) -> Self {
        let mut counts = BTreeMap::<_, usize>::new();
        versions.for_each(|version| *counts.entry(version).or_default() += 1);
        let total = counts.values().sum::<usize>().max(1);
        let mut counts: Vec<_> =
            counts.into_iter().rev().map(|((_, label), count)| (label, count)).collect();
        if counts.len() > MAX_BARS {
            let rest = counts.split_off(MAX_BARS - 1);
            counts.push((
                format!("{} others", rest.len()),
                rest.iter().map(|(_, count)| count).sum(),
            ));
        }
        let bar = |(label, count): (_, usize)| Bar {
            label,
            count,
            percent: (100 * count).div_ceil(total),
        };
        Self { name: name.to_string(), bars: counts.into_iter().map(bar).collect() }
    }
}

impl Page<'_> {
    /// Allows only the page's own style and script, and no network requests.
    fn build_content_security_policy(&self) -> String {
        let [style, script] = [STYLE, SCRIPT].map(|text| STANDARD.encode(Sha256::digest(text)));
        format!(
            "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; base-uri 'none'; form-action 'none'"
        )
    }

    fn format_headline(&self) -> String {
        let clusters = &self.overview.clusters;
        let all = format_count(clusters.len(), "cluster");
        match clusters.iter().filter(|cluster_view| cluster_view.status.requires_operator()).count()
        {
            _ if clusters.is_empty() => "No cluster is known yet".into(),
            0 => format!("{all}, and none requires action"),
            1 => format!("1 of {all} requires action"),
            count => format!("{count} of {all} require action"),
        }
    }

    /// The status, offset and cluster count of each segment of the summary bar.
    fn build_status_segments(&self) -> Vec<(SyncStatus, usize, usize)> {
        let mut end = 0;
        let segment = |(status, count): (_, usize)| {
            end += count;
            (status, end - count, count)
        };
        self.overview.count_by_status().into_iter().map(segment).collect()
    }

    /// The groups that require action, followed by the others.
    fn partition_groups(&self) -> Vec<(bool, &[Group<'_>])> {
        let requires_operator = |group: &Group| group.status.requires_operator();
        let sections = self.groups.chunk_by(|a, b| requires_operator(a) == requires_operator(b));
        sections.map(|section| (requires_operator(&section[0]), section)).collect()
    }

    fn build_version_distributions(&self) -> Vec<VersionDistribution> {
        let clusters = || self.overview.clusters.iter();
        let label = |version: Option<KubernetesVersion>| {
            version.map_or("unknown".into(), |known| known.to_string())
        };
        let kubernetes = VersionDistribution::new(
            "Kubernetes",
            clusters()
                .map(|cluster_view| (cluster_view.kubernetes, label(cluster_view.kubernetes))),
        );
        let addons = Addon::DEFAULTS.map(|name| {
            let versions = clusters()
                .filter_map(|cluster_view| cluster_view.addon(&name))
                .map(|addon| addon.format_version());
            VersionDistribution::new(
                &name,
                versions.map(|label| (label.parse::<AddonVersion>().ok(), label)),
            )
        });
        [kubernetes].into_iter().chain(addons).collect()
    }

    /// The distinct values of one column, for its filter.
    fn list_filter_values(&self, column: &str) -> Vec<String> {
        let mut values: Vec<_> = self
            .overview
            .clusters
            .iter()
            .map(|cluster_view| get_column_value(cluster_view, column))
            .collect();
        values.sort();
        values.dedup();
        values
    }

    fn has_other_addons(&self) -> bool {
        self.overview
            .clusters
            .iter()
            .flat_map(|cluster_view| &cluster_view.addons)
            .any(|addon| !addon.name.is_default())
    }
}

fn get_column_value(cluster_view: &Cluster, column: &str) -> String {
    match column {
        "account" => Some(cluster_view.cluster.account().into()),
        "region" => Some(cluster_view.cluster.region().into()),
        "kubernetes" => cluster_view.kubernetes.map(|version| version.to_string()),
        _ => cluster_view.cni.clone(),
    }
    .unwrap_or_else(|| "unknown".into())
}

static COLUMNS: [Addon; 3] = Addon::DEFAULTS;

const FILTERS: [(&str, &str); 4] =
    [("account", "Account"), ("region", "Region"), ("kubernetes", "Kubernetes"), ("cni", "CNI")];

fn get_status_label(status: &SyncStatus) -> &'static str {
    match status {
        SyncStatus::Failed => "Failed",
        SyncStatus::Blocked => "Blocked",
        SyncStatus::Suspended => "Suspended",
        SyncStatus::Waiting => "In progress",
        SyncStatus::Drifted => "Drifted",
        SyncStatus::NoPolicy => "No policy",
        SyncStatus::Unchecked => "Not checked",
        SyncStatus::InSync => "In sync",
    }
}
