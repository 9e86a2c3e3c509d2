//! `status`: the required actions, followed by every cluster.

mod cluster;
mod overview;

use std::collections::BTreeSet;

use addonkeeper_core::{addon::Addon, outcome::Found, step::list};
use anstyle::Style;
use anyhow::Result;
pub use cluster::{AddonState, Cluster, SyncStatus};
pub use overview::{Group, Overview};

use crate::{
    audit::{CsvWriter, get_exit_code},
    context::{Context, Output},
    exit::{Exit, bad_input},
    parsers::parse_account_id,
    render::{self, BOLD, DIM, ERROR, SUCCESS, WARNING, sanitize},
};

/// Beyond this many messages per reason, only cluster names are printed. JSON and CSV have all.
const MAX_MESSAGES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Only this cluster, by name or ARN
    #[arg(long)]
    cluster: Option<String>,
    /// Only the clusters of this account
    #[arg(long, value_name = "ID", value_parser = parse_account_id)]
    account: Option<String>,
}

pub async fn run(context: &Context, Args { cluster, account }: Args) -> Result<Exit> {
    let engine = context.create_store_engine().await?;
    let overview = Overview::read(&engine, cluster.as_deref(), account.as_deref()).await?;
    if let Some(text) = cluster.filter(|_| overview.clusters.is_empty() && overview.unreadable == 0)
    {
        return Err(bad_input(format!(
            "no cluster {text} is known: `addonkeeper status` lists those that are"
        )));
    }
    match context.output {
        Output::Json => render::print_json(&overview),
        Output::Csv => write_csv(&overview),
        Output::Table => render::print(format_overview(&overview)),
    }?;
    Ok(get_exit_code(overview.unreadable))
}

fn get_style(status: SyncStatus) -> Style {
    match status {
        SyncStatus::Failed => ERROR,
        SyncStatus::Blocked | SyncStatus::Suspended => WARNING,
        SyncStatus::InSync => SUCCESS,
        _ => DIM,
    }
}

fn format_or(value: Option<impl ToString>, default: &str) -> String {
    value.map_or(default.into(), |value| value.to_string())
}

fn format_overview(overview: &Overview) -> String {
    if overview.clusters.is_empty() && overview.list_notices().is_empty() {
        return "No cluster is known yet. A stack finds them in its first sweep.".into();
    }
    let counts =
        overview.count_by_status().into_iter().map(|(status, count)| format!("{count} {status}"));
    let mut sections = vec![format!(
        "{BOLD}Clusters:{BOLD:#} {}; {}.",
        list(counts),
        overview.format_slot_usage()
    )];
    for notice in overview.list_notices() {
        let style = get_style(notice.status);
        let next =
            format_or(notice.next_step.map(|next| format!("\n  Next: {}", sanitize(next))), "");
        sections.push(format!(
            "{style}{}:{style:#} {}{next}",
            notice.label,
            sanitize(notice.message)
        ));
    }
    let groups = overview.group_concerns();
    let mut add_section = |title: &str, predicate: fn(SyncStatus) -> bool| {
        let parts: Vec<_> =
            groups.iter().filter(|group| predicate(group.status)).map(format_group).collect();
        sections.extend(
            (!parts.is_empty()).then(|| format!("{BOLD}{title}{BOLD:#}\n{}", parts.join("\n"))),
        );
    };
    add_section("Action required", SyncStatus::requires_operator);
    add_section("In progress", |status| status == SyncStatus::Waiting);
    add_section("Warnings", |status| status > SyncStatus::Waiting);

    let rows = overview.clusters.iter().map(|cluster_view| {
        let [proxy, cni, dns] = Addon::DEFAULTS
            .map(|name| format_or(cluster_view.addon(&name).map(format_addon_cell), "-"));
        let others = cluster_view.addons.iter().filter(|addon| !addon.name.is_default());
        [
            cluster_view.cluster.name().into(),
            cluster_view.cluster.scope().to_string(),
            format!(
                "{}{}",
                cluster_view.status,
                if cluster_view.paused { " (paused)" } else { "" }
            ),
            format_or(cluster_view.kubernetes, "-"),
            format_or(cluster_view.cni.as_ref(), "-"),
            proxy,
            cni,
            dns,
            list(others.map(|addon| format!("{} {}", addon.name, format_addon_cell(addon)))),
        ]
    });
    let has_others = overview
        .clusters
        .iter()
        .flat_map(|cluster_view| &cluster_view.addons)
        .any(|addon| !addon.name.is_default());
    let others = if has_others { "OTHERS" } else { "" };
    let titles = [
        "CLUSTER",
        "ACCOUNT/REGION",
        "STATUS",
        "K8S",
        "CNI",
        "KUBE-PROXY",
        "VPC-CNI",
        "COREDNS",
        others,
    ];
    sections.push(render::format_table(titles, rows));
    sections.join("\n\n")
}

fn format_addon_cell(addon: &AddonState) -> String {
    let desired_version = format_or(
        addon.desired_version.as_ref().map(|desired_version| format!(" -> {desired_version}")),
        "",
    );
    let owner = addon.owner.filter(|owner| addon.version.is_some() || *owner == Found::Disabled);
    format!(
        "{}{desired_version}{}",
        addon.format_version(),
        format_or(owner.map(|owner| format!(" ({owner})")), "")
    )
}

fn format_group(group: &Group) -> String {
    let Group { status, reason, next_step, .. } = group;
    let style = get_style(*status);
    let title = match status {
        SyncStatus::InSync => reason.to_string(),
        SyncStatus::Drifted => status.to_string(),
        _ => format!("{status} ({reason})"),
    };
    let mut lines = vec![format!("  {style}{title}{style:#}")];
    let messages = group.group_by_message();
    for (concern, cluster_views) in messages.iter().take(MAX_MESSAGES) {
        let names = list(cluster_views.iter().map(|cluster_view| cluster_view.cluster.name()));
        let addons = format_or(
            (!concern.addons.is_empty()).then(|| format!(" ({})", list(&concern.addons))),
            "",
        );
        let run = match (&cluster_views[..], status) {
            ([cluster_view], SyncStatus::Failed) => cluster_view.last_run.as_ref(),
            ([cluster_view], _) if *status <= SyncStatus::Waiting => {
                cluster_view.pending_run.as_ref().map(|pending_run| &pending_run.run)
            }
            _ => None,
        };
        let run = format_or(run.map(|run| format!(" {DIM}Run {}{DIM:#}", sanitize(run))), "");
        lines.push(format!("    {names}{addons}: {}{run}", sanitize(&concern.message)));
    }
    let rest = messages.iter().skip(MAX_MESSAGES).flat_map(|(_, cluster_views)| cluster_views);
    let rest = BTreeSet::from_iter(rest.map(|cluster_view| cluster_view.cluster.name()));
    lines.extend((!rest.is_empty()).then(|| format!("    Also: {}.", list(rest))));
    lines.extend((*status != SyncStatus::Waiting).then(|| format!("    Next: {next_step}")));
    lines.join("\n")
}

/// A row for each add-on of each cluster.
fn write_csv(overview: &Overview) -> Result<()> {
    let columns = [
        "cluster",
        "standing",
        "kubernetes",
        "cni",
        "policyHash",
        "paused",
        "checkedAt",
        "owedRun",
        "addon",
        "addonStanding",
        "version",
        "wanted",
        "owner",
        "reason",
        "message",
    ];
    let mut csv = CsvWriter::new(render::stdout(), &columns)?;
    for cluster_view in &overview.clusters {
        let cluster_cells = [
            cluster_view.cluster.to_string(),
            cluster_view.status.to_string(),
            format_or(cluster_view.kubernetes, ""),
            format_or(cluster_view.cni.as_ref(), ""),
            format_or(cluster_view.policy.as_ref().map(|policy| &policy.hash), ""),
            cluster_view.paused.to_string(),
            format_or(cluster_view.checked_at, ""),
            format_or(cluster_view.pending_run.as_ref().map(|pending_run| &pending_run.run), ""),
        ];
        let addon_cells = |addon: &AddonState| {
            [
                addon.name.to_string(),
                addon.status.to_string(),
                format_or(addon.version.as_ref(), ""),
                format_or(addon.desired_version.as_ref(), ""),
                format_or(addon.owner, ""),
                addon.reason.to_string(),
                addon.message.clone(),
            ]
        };
        for addon_cells in cluster_view
            .addons
            .iter()
            .map(addon_cells)
            .chain(cluster_view.addons.is_empty().then(Default::default))
        {
            csv.write_row(&[&cluster_cells[..], &addon_cells].concat())?;
        }
    }
    csv.finish()
}
