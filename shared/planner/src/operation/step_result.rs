//! The results of a step, and the waits before it has one.

use addonkeeper_core::{
    intent::Intent,
    inventory::Issue,
    outcome::AddonCondition,
    reason::Reason,
    step::{Write, list},
};

use crate::addon::context::{AddonContext, Planned, build_failure, wait};

pub enum StepResult {
    Done,
    /// It was not applied, and may be planned again.
    NotApplied(String),
    Throttled,
    /// It was applied, and another writer has undone it.
    Undone,
    Blocked(AddonCondition),
    CreateFailed {
        conflicts: Vec<String>,
        failure: AddonCondition,
        regressed: bool,
    },
    /// `regressed`: the add-on is less healthy than before. `revertible`: a rollback would be
    /// accepted.
    Failed {
        cause: AddonCondition,
        regressed: bool,
        revertible: bool,
    },
}

pub fn wait_in_progress<T>(intent: &Intent) -> Planned<T> {
    wait(Reason::InProgress, format!("Under way: {}.", intent.step))
}

/// Waits, unless the step has gone too long without progress.
pub fn wait_or_time_out(
    cx: &AddonContext,
    intent: &Intent,
    regressed: bool,
) -> Planned<StepResult> {
    if cx.now < intent.progressed_at + intent.timeout {
        return wait_in_progress(intent);
    }
    let message = format!("No progress for {:#}: {}.", intent.timeout, intent.step);
    Ok(StepResult::Failed {
        cause: build_failure(Reason::TimedOut, message),
        regressed,
        // The rollback of an update waits for EKS to end it. Without Kubernetes access, the update
        // may only be slow.
        revertible: cx.progress.verified || !matches!(intent.step.write, Write::Update { .. }),
    })
}

pub fn has_new_images(cx: &AddonContext, intent: &Intent) -> bool {
    let (Write::Patch { images, .. }, Some(Ok(Some(workload)))) =
        (&intent.step.write, cx.inventory.workloads.get(&cx.addon))
    else {
        return false;
    };
    images.iter().all(|image| {
        workload.containers.iter().any(|c| c.name == image.container && c.image == image.to)
    })
}

pub fn describe_issues(intent: &Intent, issues: &[Issue]) -> String {
    let text = list(
        issues.iter().map(|issue| format!("{}: {}", issue.code, intent.step.scrub(&issue.message))),
    );
    if text.is_empty() { "it gave no reason.".into() } else { text.chars().take(2000).collect() }
}
