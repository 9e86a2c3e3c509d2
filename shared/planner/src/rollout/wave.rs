//! The rollout's state machine. Each tick scans one page of the current wave.

use std::ops::ControlFlow;

use addonkeeper_core::{
    arn::ClusterArn,
    fleet::ConcurrencyLimits,
    message::ReconcileRequest,
    rollout::{Rollout, RolloutPhase},
};
use jiff::{SignedDuration, Timestamp};

use super::member::MemberProgress;

const MIN_SCAN_INTERVAL: SignedDuration = SignedDuration::from_secs(30);
const MAX_SCAN_INTERVAL: SignedDuration = SignedDuration::from_mins(10);

/// Longer than any delay between ticks.
const STALL_TIMEOUT: SignedDuration = SignedDuration::from_mins(30);

/// How a tick ends.
#[derive(Debug, Clone, PartialEq)]
pub enum Tick {
    RequeueAfter(SignedDuration),
    /// The rollout ends in this phase.
    End(RolloutPhase),
}

/// A page of the current wave's members, after `member::advance_member`.
#[derive(Debug, Clone, Default)]
pub struct ScannedPage {
    pub members: Vec<(ClusterArn, MemberProgress)>,
    /// The key to continue from. `None` after the last page.
    pub cursor: Option<String>,
}

/// Whether the rollout's tick message must have been lost.
pub fn is_stalled(rollout: &Rollout, now: Timestamp) -> bool {
    !rollout.is_terminal() && now > rollout.ticked_at + STALL_TIMEOUT
}

/// Whether a message with this `id` and `tick` is not stale.
pub fn is_current_tick(rollout: &Rollout, id: &str, tick: u64) -> bool {
    rollout.id == id && rollout.tick <= tick && !rollout.is_terminal()
}

/// A scan reads every unfinished cluster, and they finish `concurrency` at a time. So a long wave is
/// scanned less often, or its reads would grow with the square of its size.
fn get_scan_interval(unfinished_count: u32, concurrency: usize) -> SignedDuration {
    let rounds = unfinished_count as usize / concurrency.max(1);
    (MIN_SCAN_INTERVAL * (rounds / 2).min(1000) as i32).min(MAX_SCAN_INTERVAL)
}

/// The wave to scan, unless the tick ends without a scan. `is_running` is false once a failing
/// cluster has removed the rollout's id from the fleet's item.
pub fn begin_tick(
    rollout: &mut Rollout,
    is_running: bool,
    now: Timestamp,
) -> ControlFlow<Tick, u32> {
    (rollout.tick, rollout.ticked_at) = (rollout.tick + 1, now);
    let Some(wave) = rollout.waves.first().copied() else {
        return ControlFlow::Break(Tick::End(RolloutPhase::Finished));
    };
    match rollout.phase {
        RolloutPhase::Soaking { until } if is_running && now < until => {
            return ControlFlow::Break(Tick::RequeueAfter(until.duration_since(now)));
        }
        RolloutPhase::Soaking { .. } => rollout.phase = RolloutPhase::Checking { since: now },
        // The ticks go on between scans, so that a failure is detected without delay.
        RolloutPhase::Changing if is_running && Some(now) < rollout.next_scan_at => {
            return ControlFlow::Break(Tick::RequeueAfter(MIN_SCAN_INTERVAL));
        }
        _ => {}
    }
    ControlFlow::Continue(wave)
}

/// Ends a tick that scanned `page`. Returns the messages to send to its clusters too.
pub fn advance_rollout(
    rollout: &mut Rollout,
    page: ScannedPage,
    is_running: bool,
    limits: ConcurrencyLimits,
    now: Timestamp,
) -> (Tick, Vec<ReconcileRequest>) {
    let mut requests = Vec::new();
    for (cluster, progress) in page.members {
        match progress {
            MemberProgress::Finished => {}
            MemberProgress::Failed(why) => {
                _ = rollout.failure.get_or_insert(format!("{cluster}: {why}"))
            }
            MemberProgress::Unfinished(reason) => {
                (rollout.unfinished, rollout.unfinished_count) =
                    (true, rollout.unfinished_count + 1);
                requests.extend(reason.map(|cause| ReconcileRequest { cluster, due: now, cause }));
            }
        }
    }
    requests.retain(|_| rollout.failure.is_none());
    rollout.cursor = page.cursor;
    if rollout.cursor.is_some() {
        return (Tick::RequeueAfter(SignedDuration::ZERO), requests);
    }
    let unfinished_count = std::mem::take(&mut rollout.unfinished_count);
    rollout.next_scan_at = Some(now + get_scan_interval(unfinished_count, limits.changing));
    (end_scan(rollout, is_running, now), requests)
}

fn end_scan(rollout: &mut Rollout, is_running: bool, now: Timestamp) -> Tick {
    // After a failure, the steps in flight are followed to their end, so that the report is true.
    if std::mem::take(&mut rollout.unfinished) && (rollout.failure.is_none() || !is_running) {
        return Tick::RequeueAfter(MIN_SCAN_INTERVAL);
    }
    let failure = rollout.failure.take().or((!is_running).then(|| "a cluster failed".into()));
    if let Some(why) = failure {
        return Tick::End(RolloutPhase::Stopped { why });
    }
    if rollout.phase == RolloutPhase::Changing && rollout.waves.len() > 1 {
        rollout.phase = RolloutPhase::Soaking { until: now + rollout.soak };
    } else {
        rollout.phase = RolloutPhase::Changing;
        rollout.waves.remove(0);
    }
    Tick::RequeueAfter(SignedDuration::ZERO)
}
