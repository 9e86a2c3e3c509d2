//! Runs a generated scenario and checks every property.

use std::panic::{AssertUnwindSafe, catch_unwind};

use addonkeeper_scenario::{Error, Options, Report, Scenario, World};
use serde_json::Value;

use super::{
    history::History,
    liveness::check_liveness,
    model::{Model, get_event_time, get_items},
    safety::check_safety,
};

/// Actions that AWS, Kubernetes or the command line refuses in some states of the system.
const REFUSABLE_ACTIONS: [&str; 10] = [
    "createAddon",
    "updateAddon",
    "deleteAddon",
    "revert",
    "kubernetes",
    "resume",
    "stopRollout",
    "rollout",
    "upgrade",
    "delete",
];

#[derive(Debug, Clone)]
pub struct Violation {
    /// Names the property. Shrinking preserves it.
    pub kind: String,
    pub message: String,
}

pub struct Execution {
    /// The scenario that was simulated, without the events that were refused.
    pub scenario: Value,
    /// `None` if the simulation ended in an error or a panic.
    pub report: Option<Report>,
    pub violations: Vec<Violation>,
    /// One, and one more for each refused event.
    pub attempt_count: usize,
}

enum SimulationError {
    RefusedEvent { index: usize },
    Failed(Violation),
}

impl Violation {
    pub fn new(kind: &str, message: String) -> Self {
        Self { kind: kind.into(), message }
    }

    /// For a failure that comes as text: the kind is `source` and the first plain words, which
    /// leaves out names, versions and times.
    fn classify(source: &str, message: String) -> Self {
        let unquoted = message.split('`').step_by(2).flat_map(str::split_whitespace);
        let words = unquoted.filter(|word| word.chars().all(|letter| letter.is_ascii_lowercase()));
        let kind = [source].into_iter().chain(words.take(6)).collect::<Vec<_>>().join("-");
        Self { kind, message }
    }
}

impl Execution {
    pub fn has_violation(&self, kind: &str) -> bool {
        self.violations.iter().any(|violation| violation.kind == kind)
    }
}

/// Runs `scenario`. The generator cannot know whether an event will be accepted, such as an
/// update of an add-on that may be gone, so a refused event is dropped and the simulation starts again.
pub fn execute_scenario(mut scenario: Value) -> Execution {
    let mut attempt_count = 0;
    loop {
        attempt_count += 1;
        let (report, violations) = match run_catching_panics(&scenario) {
            Ok((report, violations)) => (Some(report), violations),
            Err(SimulationError::Failed(violation)) => (None, vec![violation]),
            Err(SimulationError::RefusedEvent { index }) => {
                scenario["events"].as_array_mut().unwrap().remove(index);
                continue;
            }
        };
        return Execution { scenario, report, violations, attempt_count };
    }
}

fn run_catching_panics(scenario: &Value) -> Result<(Report, Vec<Violation>), SimulationError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let simulation = AssertUnwindSafe(|| runtime.block_on(Box::pin(run_and_check(scenario))));
    catch_unwind(simulation).unwrap_or_else(|payload| {
        let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
        let message = literal.or(payload.downcast_ref::<String>().cloned()).unwrap_or_default();
        Err(SimulationError::Failed(Violation::classify("panic", message)))
    })
}

async fn run_and_check(scenario: &Value) -> Result<(Report, Vec<Violation>), SimulationError> {
    let convert_error =
        |error: Error| SimulationError::Failed(Violation::classify("error", error.to_string()));
    let parsed = Scenario::parse(&format_scenario(scenario)).map_err(convert_error)?;
    let world = World::new(&parsed, Options::default()).await.map_err(convert_error)?;
    let report = world.run_scenario().await.map_err(|error| {
        match find_refused_event(scenario, &world, &error) {
            Some(index) => SimulationError::RefusedEvent { index },
            None => convert_error(error),
        }
    })?;
    if let Some(index) = find_repeating_creation(scenario, &report) {
        return Err(SimulationError::RefusedEvent { index });
    }
    let violations = find_violations(scenario, &world, &report).await;
    Ok((report, violations))
}

/// The standing checks' problems, and the violations of the safety and liveness properties.
pub async fn find_violations(scenario: &Value, world: &World, report: &Report) -> Vec<Violation> {
    let problems = report.problems.iter().cloned();
    let mut violations: Vec<_> =
        problems.map(|text| Violation::classify("problem", text)).collect();
    for cluster in get_items(&scenario["clusters"]) {
        let history = History::collect(world, report, Model { scenario, cluster }).await;
        violations.extend(check_safety(&history));
        violations.extend(check_liveness(&history, world));
    }
    violations
}

/// The index of the event whose refusal stopped the simulation, if `error` is a refusal.
fn find_refused_event(scenario: &Value, world: &World, error: &Error) -> Option<usize> {
    const COMMAND_REFUSALS: [&str; 3] =
        ["no rollout is running", "has no pause", "no change to revert"];
    let text = error.to_string();
    let is_refusal = matches!(error, Error::Sandbox(_))
        || text.contains("AWS refuses an event")
        || COMMAND_REFUSALS.iter().any(|refusal| text.contains(refusal));
    let clock = world.sandbox.clock();
    let now = clock.now().as_millisecond() - clock.start().as_millisecond();
    get_items(&scenario["events"]).iter().rposition(|event| {
        is_refusal
            && is_event_due(event, now)
            && REFUSABLE_ACTIONS.iter().any(|action| event.get(action).is_some())
    })
}

/// The index of a foreign `createAddon` that got a 409 until the simulation's end, as the add-on exists.
fn find_repeating_creation(scenario: &Value, report: &Report) -> Option<usize> {
    let call = report.calls.last().filter(|call| {
        call.function.is_none() && call.operation == "CreateAddon" && call.error.is_some()
    })?;
    let now = call.time.as_millisecond() - report.start.as_millisecond();
    get_items(&scenario["events"])
        .iter()
        .rposition(|event| event.get("createAddon").is_some() && is_event_due(event, now))
}

/// The scenario runner repeats an event that gets a 409 once a minute.
fn is_event_due(event: &Value, time: i64) -> bool {
    let delay = time - get_event_time(event);
    delay >= 0 && delay % 60_000 == 0
}

/// The scenario as a YAML file, with a line for each top-level key and each list item.
pub fn format_scenario(scenario: &Value) -> String {
    let format_entry = |(key, value): (&String, &Value)| match value.as_array() {
        Some(items) if !items.is_empty() => {
            let lines: String = items.iter().map(|item| format!("  - {item}\n")).collect();
            format!("{key}:\n{lines}")
        }
        _ => format!("{key}: {value}\n"),
    };
    scenario.as_object().unwrap().iter().map(format_entry).collect()
}
