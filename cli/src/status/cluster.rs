//! Derives a cluster's sync status and required actions from its stored state.

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    fleet::Fleet,
    outcome::{AddonCondition, AddonOutcome, AddonResult, Found},
    policy::Mode,
    reason::Reason,
    run::Trigger,
    state::{ClusterState, PolicySummary, Summary},
    version::KubernetesVersion,
};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

/// Creating or upgrading a cluster takes 10 to 20 minutes.
const NOT_READY_TIMEOUT: SignedDuration = SignedDuration::from_hours(2);

/// Ordered from most to least severe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SyncStatus {
    Failed,
    Blocked,
    /// Waiting for an operator action.
    #[serde(rename = "held")]
    #[strum(serialize = "held")]
    Suspended,
    /// Waiting for a condition that clears without an operator.
    Waiting,
    Drifted,
    #[serde(rename = "uncovered")]
    #[strum(serialize = "uncovered")]
    NoPolicy,
    /// It is known, and has yet to be compared with its policy.
    Unchecked,
    #[serde(rename = "in-line")]
    #[strum(serialize = "in-line")]
    InSync,
}

impl SyncStatus {
    pub fn requires_operator(self) -> bool {
        self <= Self::Suspended
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    pub cluster: ClusterArn,
    #[serde(rename = "standing")]
    pub status: SyncStatus,
    pub kubernetes: Option<KubernetesVersion>,
    pub cni: Option<String>,
    pub policy: Option<PolicySummary>,
    pub paused: bool,
    /// When its add-ons were last compared with its policy.
    pub checked_at: Option<Timestamp>,
    #[serde(rename = "owed")]
    pub pending_run: Option<PendingRun>,
    pub last_run: Option<String>,
    pub addons: Vec<AddonState>,
    /// Ordered by severity, most severe first.
    pub concerns: Vec<Concern>,
}

/// A run that has not ended.
#[derive(Serialize)]
pub struct PendingRun {
    pub run: String,
    pub trigger: Trigger,
    pub since: Timestamp,
}

#[derive(Serialize)]
pub struct AddonState {
    pub name: Addon,
    #[serde(rename = "standing")]
    pub status: SyncStatus,
    pub version: Option<String>,
    pub owner: Option<Found>,
    /// The version that the policy would move it to, or `none` for a removal.
    #[serde(rename = "wanted")]
    pub desired_version: Option<String>,
    pub result: AddonResult,
    pub reason: Reason,
    pub message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Concern {
    #[serde(rename = "standing")]
    pub status: SyncStatus,
    pub reason: Reason,
    pub addons: Vec<Addon>,
    pub message: String,
    pub next_step: &'static str,
}

impl Concern {
    fn new(status: SyncStatus, reason: Reason, message: String) -> Self {
        let next_step = match status {
            SyncStatus::Drifted if reason != Reason::Drift => {
                "`addonkeeper trigger` applies it to one cluster, and `addonkeeper rollout start` to the fleet."
            }
            SyncStatus::Suspended if reason == Reason::ClusterNotReady => {
                "Look at the cluster's status and updates in EKS."
            }
            _ => reason.advice(),
        };
        let reason = if status == SyncStatus::Drifted { Reason::Drift } else { reason };
        Self { status, reason, addons: Vec::new(), message, next_step }
    }
}

fn find_addon_outcome<'a>(summary: &'a Option<Summary>, name: &Addon) -> Option<&'a AddonOutcome> {
    summary.as_ref()?.outcome.addons.iter().find(|addon| addon.name == *name)
}

impl AddonState {
    fn of(state: &ClusterState, latest: &AddonOutcome) -> Self {
        let name = latest.name.clone();
        let previewed = state.latest.as_ref().is_some_and(|latest| latest.is_previewed(&name));
        let would_change = previewed && latest.result.is_change();
        let version = if previewed { &latest.from } else { &latest.to };
        // A failure is reported until a run retries it, regardless of later previews.
        let has_failed = state.history.addons.get(&name).is_some_and(|history| history.failed);
        let is_recovered = latest.result == AddonResult::Unchanged
            && state.latest.iter().all(|latest| latest.unhealthy.is_empty());
        let effective_outcome = find_addon_outcome(&state.last_run, &name)
            .filter(|last| last.result.is_failure() && has_failed && !is_recovered)
            .unwrap_or(latest);
        // A rollback that is being retried is still a failure.
        let rollback = state.operations.get(&name).and_then(|operation| operation.get_rollback());
        let retried =
            rollback.filter(|_| effective_outcome.result == AddonResult::Waiting).map(|rollback| {
                let AddonCondition { result, reason, message } = rollback.cause.clone();
                AddonOutcome {
                    result,
                    reason,
                    message: format!("{message} {}", latest.message),
                    ..latest.clone()
                }
            });
        let effective_outcome = retried.as_ref().unwrap_or(effective_outcome);
        let status = match (effective_outcome.result, effective_outcome.reason) {
            (result, _) if result.is_failure() => SyncStatus::Failed,
            (AddonResult::Blocked, _) => SyncStatus::Blocked,
            (_, Reason::NoPolicy) => SyncStatus::NoPolicy,
            (
                _,
                Reason::BreakerOpen
                | Reason::Paused
                | Reason::WaitingForNodes
                | Reason::EarlierFailure,
            ) => SyncStatus::Suspended,
            (AddonResult::Waiting, _) => SyncStatus::Waiting,
            (_, Reason::Drift) => SyncStatus::Drifted,
            _ if would_change => SyncStatus::Drifted,
            _ => SyncStatus::InSync,
        };
        let desired_version = latest.to.clone().unwrap_or_else(|| "none".into());
        let message = match effective_outcome.result.is_change() && would_change {
            true => format!("A run would: {}.", latest.steps.join("; ")),
            false => effective_outcome.message.clone(),
        };
        Self {
            name,
            status,
            version: version.clone(),
            owner: latest.found,
            desired_version: (would_change && latest.to != latest.from).then_some(desired_version),
            result: effective_outcome.result,
            reason: effective_outcome.reason,
            message,
        }
    }

    /// The version, or why there is none.
    pub fn format_version(&self) -> String {
        match (&self.version, self.owner) {
            (Some(version), _) => version.clone(),
            _ if self.result == AddonResult::Removed => "removed".into(),
            (_, Some(Found::Absent)) => "absent".into(),
            _ => "not seen".into(),
        }
    }
}

impl Cluster {
    pub fn of(state: ClusterState, fleet: &Fleet, now: Timestamp) -> Option<Self> {
        let (cluster, latest) = (state.cluster.clone()?, state.latest.as_ref());
        let outcome = latest.map(|latest| &latest.outcome);
        let mut addons: Vec<_> = (outcome.iter().flat_map(|outcome| &outcome.addons))
            .map(|addon| AddonState::of(&state, addon))
            .collect();
        addons.sort_by(|a, b| a.name.cmp(&b.name));

        let mut concerns = Vec::<Concern>::new();
        for addon in addons.iter().filter(|addon| addon.status != SyncStatus::InSync) {
            let is_same_concern = |concern: &&mut Concern| {
                concern.status == addon.status && concern.message == addon.message
            };
            match concerns.iter_mut().find(is_same_concern) {
                Some(concern) => concern.addons.push(addon.name.clone()),
                None => concerns.push(Concern {
                    addons: vec![addon.name.clone()],
                    ..Concern::new(addon.status, addon.reason, addon.message.clone())
                }),
            }
        }
        for finding in outcome.iter().flat_map(|outcome| &outcome.findings) {
            let is_severe = matches!(finding.reason, Reason::Unhealthy | Reason::NodeAgentTooOld);
            let status = if is_severe { SyncStatus::Suspended } else { SyncStatus::InSync };
            concerns.push(Concern::new(status, finding.reason, finding.message.clone()));
        }
        // A CLI run may have replaced the outcome that reported this error.
        if let Some(error) = &state.unreachable
            && !concerns.iter().any(|concern| concern.status == SyncStatus::Blocked)
        {
            let message = format!("The stack cannot look at the cluster ({error}).");
            concerns.push(Concern::new(SyncStatus::Blocked, Reason::AwsUnavailable, message));
        }
        if let Some(since) = state.unready_since {
            let status = if now > since + NOT_READY_TIMEOUT {
                SyncStatus::Suspended
            } else {
                SyncStatus::Waiting
            };
            let message = format!(
                "The cluster has been busy with its creation or an update since {since:.0}."
            );
            concerns.push(Concern::new(status, Reason::ClusterNotReady, message));
        }
        concerns.sort_by_key(|concern| concern.status);

        let default_status =
            if latest.is_some() { SyncStatus::InSync } else { SyncStatus::Unchecked };
        let policy = latest.and_then(|latest| latest.policy.clone());
        Some(Self {
            status: concerns.iter().map(|concern| concern.status).fold(default_status, Ord::min),
            kubernetes: (state.baseline.as_ref().map(|baseline| baseline.version))
                .or(latest.and_then(|latest| latest.kubernetes)),
            cni: latest.and_then(|latest| format_cnis(latest, &addons)),
            paused: fleet.find_pause(&cluster).is_some()
                || policy.as_ref().is_some_and(|policy| policy.mode == Mode::Paused),
            checked_at: latest.map(|latest| latest.at),
            pending_run: state.get_current_run().map(|open| PendingRun {
                run: open.run.id.clone(),
                trigger: open.run.trigger,
                since: open.run.started_at,
            }),
            last_run: state.last_run.as_ref().map(|last| last.outcome.run.clone()),
            cluster,
            policy,
            addons,
            concerns,
        })
    }

    pub fn addon(&self, name: &Addon) -> Option<&AddonState> {
        self.addons.iter().find(|addon| addon.name == *name)
    }
}

/// The CNIs that were seen, or else the one that the policy names.
fn format_cnis(latest: &Summary, addons: &[AddonState]) -> Option<String> {
    let is_running = |addon: &&AddonState| {
        addon.name == Addon::VpcCni
            && addon.version.is_some()
            && addon.owner != Some(Found::Disabled)
    };
    let mut names = latest.cnis.clone();
    if names.is_empty() {
        names.extend(latest.policy.as_ref().and_then(|policy| policy.custom_cni.clone()));
    }
    names.extend(addons.iter().filter(is_running).map(|addon| addon.name.to_string()));
    (!names.is_empty()).then(|| names.join(" + "))
}
