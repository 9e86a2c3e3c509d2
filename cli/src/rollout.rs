//! `rollout start`, `status` and `stop`.

use std::{
    collections::BTreeMap,
    io::{IsTerminal, Write},
    time::Duration,
};

use addonkeeper_core::{
    addon::Addon,
    rollout::{Member, MemberStatus, Rollout, RolloutPhase},
    step::list,
};
use addonkeeper_engine::{
    Engine, get_caller_arn,
    rollout::{
        load_rollout, load_rollout_members, plan_rollout, refresh_previews, start_rollout,
        stop_rollout,
    },
};
use addonkeeper_planner::rollout::draft::RolloutPlan;
use anyhow::Result;
use jiff::SignedDuration;
use serde_json::json;

use crate::{
    backoff::PollBackoff,
    context::Context,
    exit::{Exit, bad_input},
    parsers::parse_duration,
    render,
};

const MIN_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The wait for previews ends when none has arrived for this long.
const PREVIEW_TIMEOUT: SignedDuration = SignedDuration::from_mins(3);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Pin the target versions, show the plan, and ask for confirmation
    #[command(
        after_help = "Example:\n  addonkeeper rollout start --stack addonkeeper --addon vpc-cni --soak 1h"
    )]
    Start(StartArgs),
    /// Show the rollout's progress
    #[command(after_help = "Example:\n  addonkeeper rollout status --stack addonkeeper")]
    Status,
    /// Start no further step
    #[command(after_help = "Example:\n  addonkeeper rollout stop --stack addonkeeper")]
    Stop,
}

#[derive(clap::Args)]
pub struct StartArgs {
    /// Only this add-on; may be repeated [default: all that have drifted]
    #[arg(long = "addon", value_name = "NAME")]
    addons: Vec<Addon>,
    /// How long a wave must stay healthy before the next starts
    #[arg(long, value_parser = parse_duration, default_value = "30m", value_name = "DURATION")]
    soak: SignedDuration,
    /// Start without confirmation
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(context: &Context, command: Command) -> Result<Exit> {
    let json = context.wants_json()?;
    match command {
        Command::Start(args) => start(&context.create_stack_engine().await?, args, json).await,
        Command::Status => print_status(&context.create_store_engine().await?, json).await,
        Command::Stop => {
            let engine = context.create_stack_engine().await?;
            render::print_message(
                json,
                &stop_rollout(&engine, &get_caller_arn(&engine).await?).await?,
            )
        }
    }
}

async fn wait_for_plan(engine: &Engine, addons: &[Addon]) -> Result<RolloutPlan> {
    let since = refresh_previews(engine).await?;
    let progress = render::start_spinner("Requesting new previews");
    let (mut backoff, mut delay) =
        (PollBackoff::new(MIN_POLL_INTERVAL, PREVIEW_TIMEOUT), MIN_POLL_INTERVAL);
    let mut min_pending_count = usize::MAX;
    loop {
        tokio::time::sleep(delay).await;
        let plan = plan_rollout(engine, addons, since).await?;
        min_pending_count = min_pending_count.min(plan.awaited);
        let Some(next) = backoff.next_delay(engine.now(), min_pending_count) else {
            return Ok(plan);
        };
        delay = next;
        progress.set_message(format!("Waiting for the previews of {} clusters", plan.awaited));
    }
}

/// One row for each distinct version change in each wave.
fn format_plan_table(members: &[Member]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for member in members {
        for (addon, step) in &member.moves {
            groups
                .entry((member.wave, addon, &step.from, step.to))
                .or_default()
                .push(member.cluster.name());
        }
    }
    let rows = groups.into_iter().map(|((wave, addon, from, to), names)| {
        [
            wave.to_string(),
            addon.to_string(),
            format!("{} -> {to}", from.as_deref().unwrap_or("none")),
            format!("{}: {}", names.len(), list(&names)),
        ]
    });
    render::format_table(["WAVE", "ADD-ON", "VERSION", "CLUSTERS"], rows)
}

async fn start(engine: &Engine, args: StartArgs, json: bool) -> Result<Exit> {
    let RolloutPlan { members, left_out, awaited } = wait_for_plan(engine, &args.addons).await?;
    left_out
        .iter()
        .for_each(|(cluster, reason)| render::print_note(format!("Excluded {cluster}: {reason}.")));
    if members.is_empty() && awaited > 0 {
        let message = format!(
            "Nothing was started: the previews of {awaited} clusters have not arrived. Check this machine's clock and the stack's queue."
        );
        return render::print_message(json, &message).map(|_| Exit::Waiting);
    }
    if members.is_empty() {
        return render::print_message(json, "No cluster has a pending update.");
    }
    writeln!(render::stderr(), "{}\n", format_plan_table(&members))?;
    if !args.yes {
        if !std::io::stdin().is_terminal() {
            return Err(bad_input(
                "nothing was started: pass --yes to start this plan without confirmation",
            ));
        }
        write!(
            render::stderr(),
            "Change {} clusters, with {:#} between waves? [y/N] ",
            members.len(),
            args.soak
        )?;
        let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            return render::print_message(json, "Nothing was started.");
        }
    }
    let rollout =
        start_rollout(engine, &members, args.soak, &get_caller_arn(engine).await?).await?;
    if json {
        return render::print_json(&to_json(&rollout, &members)).map(|()| Exit::Done);
    }
    render::print_message(
        false,
        &format!(
            "Started rollout {}. It continues in the stack: `addonkeeper rollout status` shows its progress.",
            rollout.id
        ),
    )
}

fn to_json(rollout: &Rollout, members: &[Member]) -> serde_json::Value {
    let Rollout { id, by, started_at, soak, phase, .. } = rollout;
    json!({"rollout": {"id": id, "by": by, "startedAt": started_at, "soak": format!("{soak:#}"), "phase": phase, "clusters": members}})
}

async fn print_status(engine: &Engine, json: bool) -> Result<Exit> {
    let Some(rollout) = load_rollout(&engine.store).await?.map(|row| row.value) else {
        return if json {
            render::print_json(&json!({"rollout": null})).map(|()| Exit::Done)
        } else {
            render::print_message(false, "No rollout has been started.")
        };
    };
    let members = load_rollout_members(&engine.store, &rollout).await?;
    if json {
        render::print_json(&to_json(&rollout, &members))?;
    } else {
        let mut waves = BTreeMap::<_, BTreeMap<_, usize>>::new();
        members.iter().for_each(|member| {
            *waves.entry(member.wave).or_default().entry(member.status).or_default() += 1
        });
        let rows = waves.iter().map(|(wave, counts)| {
            let count = |status| counts.get(&status).unwrap_or(&0).to_string();
            [
                wave.to_string(),
                count(MemberStatus::Done),
                count(MemberStatus::Pending),
                count(MemberStatus::Skipped),
                count(MemberStatus::Failed),
            ]
        });
        let notes = members.iter().filter_map(|member| {
            Some(render::sanitize(format!(
                "{} ({}): {}",
                member.cluster,
                member.status,
                member.note.as_ref()?
            )))
        });
        let table = render::format_table(["WAVE", "DONE", "PENDING", "SKIPPED", "FAILED"], rows);
        render::print(format!(
            "{}\n\n{table}\n\n{}",
            render::sanitize(&rollout),
            notes.collect::<Vec<_>>().join("\n")
        ))?;
    }
    Ok(match rollout.phase {
        RolloutPhase::Finished => Exit::Done,
        RolloutPhase::Stopped { .. } => Exit::Failed,
        _ => Exit::Waiting,
    })
}
