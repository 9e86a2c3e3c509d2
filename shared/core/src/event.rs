//! The events that a stack publishes on its bus.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{outcome::Outcome, run::Trigger};

/// The version of the events' shape. Fields may be added without changing it.
pub const EVENT_FORMAT: u32 = 1;

/// An event to publish.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub kind: String,
    pub resource: Option<String>,
    pub detail: Value,
}

impl Event {
    fn new(kind: &str, resource: Option<String>, mut detail: Value, alert: Option<String>) -> Self {
        detail["formatVersion"] = EVENT_FORMAT.into();
        if let Some(alert) = alert {
            // An alert reaches mail, chat and pagers: one short line, with no control characters.
            let plain = alert.chars().map(|c| if c.is_control() { ' ' } else { c });
            detail["alert"] = plain.take(1500).collect::<String>().into();
        }
        Self { kind: kind.into(), resource, detail }
    }

    pub fn outcome(outcome: &Outcome, trigger: Trigger, alerts: bool) -> Self {
        let mut detail = json!(outcome);
        detail["trigger"] = json!(trigger);
        let problems = (outcome.addons.iter())
            .filter(|addon| addon.result.is_failure_or_block())
            .map(|addon| {
                format!("{} {} ({}): {}", addon.name, addon.result, addon.reason, addon.message)
            });
        let mut problems: Vec<_> = problems.collect();
        // An invalid policy or a denial says the same of every add-on.
        problems.dedup_by(|a, b| {
            a.split_once(' ').map(|(_, rest)| rest) == b.split_once(' ').map(|(_, rest)| rest)
        });
        let alert = alerts.then(|| {
            format!("addonkeeper, {}, run {}: {}", outcome.cluster, outcome.run, problems.join(" "))
        });
        Self::new("Run Outcome", Some(outcome.cluster.to_string()), detail, alert)
    }

    pub fn invalid_policy(id: &str, problems: &[String], alerts: bool) -> Self {
        let alert = alerts.then(|| {
            format!(
                "addonkeeper: policy {id} is invalid, and blocks every cluster that it covers: {}",
                problems.join("; ")
            )
        });
        Self::new("Policy Invalid", None, json!({"id": id, "problems": problems}), alert)
    }

    pub fn notice(topic: &str, message: &str) -> Self {
        Self::new(
            "Fleet Notice",
            None,
            json!({"topic": topic, "message": message}),
            Some(format!("addonkeeper: {message}")),
        )
    }
}
