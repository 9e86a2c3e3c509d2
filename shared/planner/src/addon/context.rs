//! One add-on's working state during a plan, and the two ways in which planning it can stop.

use std::sync::LazyLock;

use addonkeeper_core::{
    addon::Addon,
    fleet::Release,
    history::AddonHistory,
    inventory::{Cluster, Inventory, KubernetesResult, Managed, NoAccessKind, Read, Workload},
    operation::Operation,
    outcome::{AddonCondition, AddonResult, Finding},
    policy::{Action, AddonPolicy, Conflicts, Mode},
    reason::Reason,
    run::Progress,
    step::{Grant, Step},
    version::AddonVersion,
};
use jiff::{SignedDuration, Timestamp};

use super::input::PlanInput;

/// An access entry takes "several seconds" to work. Past this, something else is wrong.
pub const ACCESS_PROPAGATION_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);

/// Long enough for an API server to restart, so that a brief outage skips no safety check.
const KUBERNETES_OUTAGE_TIMEOUT: SignedDuration = SignedDuration::from_mins(3);

/// Kubernetes is optional for a managed add-on, so a server that was already unresponsive gets only
/// one retry.
const UNANSWERED_SERVER_TIMEOUT: SignedDuration = SignedDuration::from_secs(15);

pub enum Stop {
    Read(Read),
    Condition(AddonCondition),
}

pub type Planned<T> = Result<T, Stop>;

impl From<Read> for Stop {
    fn from(read: Read) -> Self {
        Self::Read(read)
    }
}

impl From<AddonCondition> for Stop {
    fn from(condition: AddonCondition) -> Self {
        Self::Condition(condition)
    }
}

pub fn block<T>(reason: Reason, message: impl Into<String>) -> Planned<T> {
    Err(AddonCondition::new(AddonResult::Blocked, reason, message).into())
}

pub fn wait<T>(reason: Reason, message: impl Into<String>) -> Planned<T> {
    Err(AddonCondition::new(AddonResult::Waiting, reason, message).into())
}

pub fn skip<T>(reason: Reason, message: impl Into<String>) -> Planned<T> {
    Err(AddonCondition::new(AddonResult::Skipped, reason, message).into())
}

pub fn keep_unchanged<T>(reason: Reason, message: impl Into<String>) -> Planned<T> {
    Err(AddonCondition::new(AddonResult::Unchanged, reason, message).into())
}

pub fn fail<T>(reason: Reason, message: impl Into<String>) -> Planned<T> {
    Err(AddonCondition::new(AddonResult::Failed, reason, message).into())
}

pub fn build_failure(reason: Reason, message: impl Into<String>) -> AddonCondition {
    AddonCondition::new(AddonResult::Failed, reason, message)
}

/// At least one step, and the condition to report after the last one.
pub struct AddonPlan {
    pub steps: Vec<Step>,
    pub then: Option<AddonCondition>,
}

impl From<Vec<Step>> for AddonPlan {
    fn from(steps: Vec<Step>) -> Self {
        Self { steps, then: None }
    }
}

/// A step whose result has become known.
#[derive(Debug, Clone)]
pub struct EndedStep {
    pub addon: Addon,
    pub step: Step,
    pub update_id: Option<String>,
    pub condition: AddonCondition,
}

pub struct AddonContext<'a> {
    pub input: PlanInput<'a>,
    pub inventory: &'a Inventory,
    pub cluster: &'a Cluster,
    pub now: Timestamp,
    pub addon: Addon,
    /// The defaults, where there is no valid policy. They never cause a write.
    pub desired: &'a AddonPolicy,
    pub progress: Progress,
    pub operation: Operation,
    pub history: AddonHistory,
    /// A condition for this reconcile only.
    pub transient_condition: Option<AddonCondition>,
    /// When a wait is known to end.
    pub until: Option<Timestamp>,
    /// The remaining steps, for a preview or a report of drift.
    pub planned_steps: Vec<Step>,
    pub has_started: bool,
    pub ended: Option<EndedStep>,
    pub grant: Option<Grant>,
    pub needs_edit: bool,
    /// The wait for the Kubernetes API has timed out.
    pub outage_timed_out: bool,
    pub queued_for: Option<Option<Release>>,
}

impl<'a> AddonContext<'a> {
    pub fn new(input: PlanInput<'a>, addon: Addon) -> Self {
        static DEFAULTS: LazyLock<AddonPolicy> = LazyLock::new(AddonPolicy::default);
        Self {
            input,
            inventory: input.inventory,
            cluster: &input.inventory.cluster,
            now: input.now,
            desired: input
                .get_policy()
                .and_then(|policy| policy.addons.get(&addon))
                .unwrap_or(&DEFAULTS),
            progress: input.run.addons.get(&addon).cloned().unwrap_or_default(),
            // A run drives only its own operations.
            operation: (input
                .operations
                .get(&addon)
                .filter(|operation| operation.run == input.run.id)
                .cloned())
            .unwrap_or_else(|| Operation { run: input.run.id.clone(), ..Operation::default() }),
            history: input.history.addons.get(&addon).cloned().unwrap_or_default(),
            addon,
            transient_condition: None,
            until: None,
            planned_steps: Vec::new(),
            has_started: false,
            ended: None,
            grant: None,
            needs_edit: false,
            outage_timed_out: false,
            queued_for: None,
        }
    }

    pub fn get_condition(&self) -> Option<&AddonCondition> {
        self.transient_condition.as_ref().or(self.progress.condition.as_ref())
    }

    /// The managed add-on, if this reconcile has already observed one. It requests no read.
    pub fn get_observed_managed(&self) -> Option<&'a Managed> {
        self.inventory.managed.get(&self.addon)?.as_ref()
    }

    /// The same for the workload.
    pub fn get_observed_workload(&self) -> Option<&'a Workload> {
        self.inventory.workloads.get(&self.addon)?.as_ref().ok()?.as_ref()
    }

    pub fn has_failed(&self) -> bool {
        self.operation.get_rollback().is_some_and(|rollback| rollback.cause.result.is_failure())
            || self.get_condition().is_some_and(|condition| condition.result.is_failure())
    }

    /// Whether the add-on has the settings that made its last step fail.
    pub fn has_failed_settings(&self) -> bool {
        let live = self.get_observed_managed().map(|managed| managed.settings.fingerprint());
        live.is_some() && live == self.history.failed_settings
    }

    /// Whether the run and the policy's action allow writes to the add-on.
    pub fn is_enforced(&self) -> bool {
        !self.input.is_preview() && !matches!(self.desired.action, Action::Skip | Action::Observe)
    }

    pub fn overwrites_conflicts(&self) -> bool {
        self.desired.conflicts == Conflicts::Overwrite
    }

    pub fn to_release(&self, version: AddonVersion) -> Release {
        Release { addon: self.addon.clone(), version }
    }

    pub fn add_finding(&mut self, reason: Reason, message: impl Into<String>) {
        let finding = Finding::new(reason, message);
        if !self.progress.findings.contains(&finding) {
            self.progress.findings.push(finding);
        }
    }

    /// Whether anything may be written to this cluster now.
    fn is_enforcing(&self) -> bool {
        !self.input.is_preview()
            && self.input.get_policy().is_some_and(|policy| policy.mode == Mode::Enforce)
            && self.input.fleet.find_pause(&self.cluster.arn).is_none()
    }

    /// The value in `observed`, or the error message. Waits first if the error may be transient.
    pub fn read_optional<T>(
        &mut self,
        observed: &'a KubernetesResult<T>,
    ) -> Planned<Result<&'a T, String>> {
        let error = match observed {
            Ok(value) => return Ok(Ok(value)),
            Err(error) => error,
        };
        let run = self.input.run;
        match error.kind {
            NoAccessKind::Denied if self.inventory.can_grant => {
                if !self.is_enforcing() {
                    return Ok(Err("The stack has no access yet. It grants itself View when it first enforces this cluster's policy.".into()));
                }
                if let Some(rejection) = &run.grant_refusal {
                    return Ok(Err(format!(
                        "The stack could not grant itself access: {rejection}"
                    )));
                }
                // The API server answered, so an earlier outage has ended.
                self.progress.unreachable_since = None;
                match run.view_granted_at {
                    None => self.grant = Some(Grant::View),
                    Some(at) if self.now < at + ACCESS_PROPAGATION_TIMEOUT => {}
                    Some(_) => return Ok(Err(error.message.clone())),
                }
                wait(Reason::AccessPending, "Waiting for the access entry to take effect.")
            }
            NoAccessKind::Transient | NoAccessKind::NetworkRestricted
                if !self.input.is_preview()
                    && (error.kind == NoAccessKind::Transient
                        || self.input.history.kubernetes_answered) =>
            {
                let is_optional = self.get_observed_managed().is_some()
                    && !self.input.history.kubernetes_answered;
                let timeout =
                    if is_optional { UNANSWERED_SERVER_TIMEOUT } else { KUBERNETES_OUTAGE_TIMEOUT };
                if self.now >= *self.progress.unreachable_since.get_or_insert(self.now) + timeout {
                    self.outage_timed_out = true;
                    return Ok(Err(error.message.clone()));
                }
                wait(Reason::KubernetesBusy, &error.message)
            }
            _ => Ok(Err(error.message.clone())),
        }
    }

    /// The value in `observed`. Blocks the add-on if the read failed.
    pub fn read_required<T>(&mut self, observed: &'a KubernetesResult<T>) -> Planned<&'a T> {
        self.read_optional(observed)?.or_else(|message| block(Reason::NoKubernetesAccess, message))
    }
}
