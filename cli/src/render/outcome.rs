//! Formats an outcome as text.

use addonkeeper_core::{
    outcome::{AddonOutcome, AddonResult, Outcome, Status},
    reason::Reason,
};
use anstyle::Style;
use anyhow::Result;

use super::{BOLD, DIM, ERROR, SUCCESS, WARNING, sanitize};
use crate::{context::Context, exit::Exit};

fn get_style(result: AddonResult) -> Style {
    match result {
        AddonResult::Updated | AddonResult::Installed | AddonResult::Removed => SUCCESS,
        AddonResult::Unchanged | AddonResult::Skipped => DIM,
        AddonResult::Waiting | AddonResult::Blocked => WARNING,
        AddonResult::Failed | AddonResult::Reverted => ERROR,
    }
}

/// `from -> to`, or one version if they are equal.
pub fn format_versions(addon: &AddonOutcome) -> String {
    match (addon.from.as_deref(), addon.to.as_deref()) {
        (from, to) if from == to => from.unwrap_or("-").into(),
        (from, to) => format!("{} -> {}", from.unwrap_or("none"), to.unwrap_or("none")),
    }
}

pub fn format_outcome(outcome: &Outcome) -> String {
    let previewed = outcome.status == Status::Previewed;
    let title = if previewed {
        "plan, nothing was changed".into()
    } else {
        format!("run {} {}", outcome.run, outcome.status)
    };
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}: {}", outcome.cluster, sanitize(title))];
    let width = outcome.addons.iter().map(|addon| addon.name.as_str().len()).max().unwrap_or(0);
    for addon in &outcome.addons {
        let result = match addon.result {
            AddonResult::Updated if previewed => "update".into(),
            AddonResult::Installed if previewed => "install".into(),
            AddonResult::Removed if previewed => "remove".into(),
            result => result.to_string(),
        };
        let style = get_style(addon.result);
        let found = addon.found.map(|found| format!(", {found}")).unwrap_or_default();
        let unverified =
            if addon.verified || !addon.result.is_change() { "" } else { ", unverified" };
        lines.push(format!(
            "  {:width$}  {style}{result:9}{style:#}  {}  {DIM}({}{found}{unverified}){DIM:#}",
            addon.name,
            sanitize(format_versions(addon)),
            addon.reason
        ));
        let steps =
            addon.steps.iter().enumerate().map(|(index, step)| format!("{}. {step}", index + 1));
        let details = [addon.message.clone()].into_iter().chain(steps);
        lines.extend(details.map(|detail| format!("  {:width$}  {}", "", sanitize(detail))));
    }
    lines.extend(outcome.findings.iter().map(|finding| {
        format!("  {WARNING}{}{WARNING:#}: {}", finding.reason, sanitize(&finding.message))
    }));
    lines.join("\n")
}

/// Prints an outcome as the command's result.
pub fn print(context: &Context, outcome: &Outcome) -> Result<Exit> {
    if context.wants_json()? {
        super::print_json(outcome)
    } else {
        super::print(format_outcome(outcome))
    }
    .map(|()| outcome.into())
}

/// [`print`] for a command that applies changes. A preview or a missing policy exits as blocked.
pub fn print_applied(context: &Context, outcome: &Outcome) -> Result<Exit> {
    let exit = print(context, outcome)?;
    let previewed = outcome.status == Status::Previewed;
    if outcome
        .addons
        .iter()
        .any(|addon| (previewed && addon.result.is_change()) || addon.reason == Reason::NoPolicy)
    {
        super::print_note(
            "Nothing was applied. That requires an enforcing policy and a stack that is not read-only, and then `trigger` or a cluster change that `applyOn` names.",
        );
        return Ok(Exit::Blocked);
    }
    Ok(exit)
}
