//! A sandbox set up as a scenario describes it.

use std::{collections::BTreeMap, path::PathBuf, process::Command, sync::Arc, time::Duration};

use addonkeeper_sandbox::{
    self as sandbox, AccountRegion, Catalog, Clock, Function, Grant, Sandbox, StackSpec,
    get_last_segment, kube, wildcard_match,
};
use serde_json::Value;

use crate::{Error, Scenario, environment::SeededRandom};

/// Makes the command that starts a function's program.
pub type Programs = Arc<dyn Fn(Function) -> Command + Send + Sync>;
pub type OnReply = Arc<dyn Fn(InvocationStats) + Send + Sync>;

/// A program's reply to one invocation.
#[derive(Debug, Clone, Copy)]
pub struct InvocationStats {
    pub function: Function,
    pub process_id: u32,
    /// Whether it is the program's first, whose duration includes the program's start.
    pub is_cold: bool,
    pub duration: Duration,
}

/// How a scenario is run, as opposed to its content.
#[derive(Clone, Default)]
pub struct Options {
    /// Runs these through the Lambda Runtime API in place of the handlers in this process.
    pub programs: Option<Programs>,
    /// Called for each reply of a program, while the program is still running.
    pub on_reply: Option<OnReply>,
    pub clock_mode: ClockMode,
    /// Runs one invocation at a time. Otherwise concurrent invocations interleave.
    pub serial_invocations: bool,
    /// Connects the handlers through loopback sockets, with real timers and random numbers.
    /// `programs`, `latency`, a running clock and a real API server each imply it.
    pub loopback: bool,
    pub kubernetes: kube::Backend,
    /// The built-in one when not set.
    pub catalog: Option<Catalog>,
    /// Keeps the tables in this file, which must not have them yet.
    pub database: Option<PathBuf>,
    /// Real time added to each AWS call.
    pub latency: Duration,
    /// Programs reach AWS over HTTPS, and trust the certificates in this file.
    pub ca_bundle_path: Option<PathBuf>,
    pub revoked_grants: Vec<Grant>,
}

impl Options {
    /// Whether the handlers run in process on virtual time, so that the seed determines the trace.
    pub(crate) fn is_deterministic(&self) -> bool {
        !self.loopback
            && self.programs.is_none()
            && self.latency.is_zero()
            && self.clock_mode == ClockMode::Virtual
            && matches!(self.kubernetes, kube::Backend::FakeApiServer)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ClockMode {
    /// The clock advances only by jumps to the next due time.
    #[default]
    Virtual,
    /// The clock follows the system clock, as other programs need, and jumps too.
    Running,
    /// The clock is the system clock, and waiting is real.
    RealTime,
}

pub struct World {
    pub sandbox: Sandbox,
    pub(crate) scenario: Scenario,
    pub(crate) options: Options,
    pub(crate) random: Arc<SeededRandom>,
    /// ARNs by cluster name.
    pub(crate) clusters: BTreeMap<String, String>,
}

impl World {
    /// Installs the stack, and sets up the clusters, policies and faults. No event happens yet.
    pub async fn new(scenario: &Scenario, options: Options) -> Result<Self, Error> {
        scenario.validate_faults()?;
        let sandbox = Sandbox::start(build_sandbox_options(scenario, &options)).await?;
        for change in &scenario.catalog {
            sandbox.change_catalog(change).await;
        }
        let mut clusters = BTreeMap::new();
        for spec in &scenario.clusters {
            for arn in sandbox.add_clusters(spec).await? {
                if let Some(duplicate) = clusters.insert(get_last_segment(&arn).to_owned(), arn) {
                    return Err(Error::Invalid(format!(
                        "two clusters are named {}",
                        get_last_segment(&duplicate)
                    )));
                }
            }
        }
        let random = Arc::new(SeededRandom::new(scenario.seed));
        let world = Self { sandbox, scenario: scenario.clone(), options, random, clusters };
        let named = scenario.events.iter().filter_map(|event| event.cluster.as_ref());
        if let Some(name) = named
            .chain(scenario.expect.clusters.keys())
            .find(|name| world.find_cluster_arns(name).next().is_none())
        {
            return Err(Error::Invalid(format!("no cluster is named {name}")));
        }
        for policy in &scenario.policies {
            world.sandbox.seed_policy(&world.substitute_arns(policy))?;
        }
        for part in &scenario.missing_images {
            world.sandbox.remove_images(part).await;
        }
        for addon_fault in &scenario.addon_faults {
            world.sandbox.add_addon_fault(addon_fault.clone()).await;
        }
        for fault in &scenario.faults {
            world.sandbox.add_fault(fault.clone());
        }
        Ok(world)
    }

    pub fn arn(&self, name: &str) -> Option<&str> {
        self.clusters.get(name).map(String::as_str)
    }

    /// The ARNs of the clusters whose names match `pattern`.
    pub fn find_cluster_arns<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = &'a str> {
        let matching = self.clusters.iter().filter(move |(name, _)| wildcard_match(pattern, name));
        matching.map(|(_, arn)| arn.as_str())
    }

    /// Replaces each `${name}` of a cluster with its ARN.
    pub(crate) fn substitute_arns_in_text(&self, text: &str) -> String {
        let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        names.fold(text.to_owned(), |text, name| match self.arn(name) {
            Some(arn) => text.replace(&format!("${{{name}}}"), arn),
            None => text,
        })
    }

    pub(crate) fn substitute_arns(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.substitute_arns_in_text(text).into(),
            Value::Array(entries) => {
                entries.iter().map(|entry| self.substitute_arns(entry)).collect()
            }
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.substitute_arns(field)))
                .collect(),
            other => other.clone(),
        }
    }
}

/// The account and region of an ARN.
pub(crate) fn parse_location(arn: &str) -> AccountRegion {
    let part = |index| arn.split(':').nth(index).unwrap_or_default();
    AccountRegion::new(part(4), part(3))
}

fn build_sandbox_options(scenario: &Scenario, options: &Options) -> sandbox::Options {
    let mut stack = StackSpec {
        parameters: scenario
            .stack
            .iter()
            .map(|(name, value)| (name.clone(), format_parameter(value)))
            .collect(),
        accounts_without_role: scenario.accounts_without_role.clone(),
        accounts_outside_organization: scenario.accounts_outside_organization.clone(),
        revoked_grants: options.revoked_grants.clone(),
        ..StackSpec::default()
    };
    stack.location.region = scenario.region.clone().unwrap_or(stack.location.region);
    sandbox::Options {
        seed: scenario.seed,
        clock: match (options.clock_mode, &options.programs) {
            (ClockMode::Virtual, None) => {
                Clock::new_virtual(scenario.start.unwrap_or(Clock::DEFAULT_START))
            }
            _ => Clock::running(),
        },
        stack,
        catalog: options.catalog.clone(),
        timing: scenario.timing.clone(),
        delivery: scenario.delivery.clone(),
        unset_condition_keys: scenario.unset_condition_keys,
        kubernetes: options.kubernetes.clone(),
        database: options.database.clone(),
        latency: options.latency,
        ca_bundle_path: options.ca_bundle_path.clone(),
        eks_rate: scenario.eks_rate,
        interruptions: scenario.interruptions.clone(),
    }
}

/// CloudFormation takes every parameter as text, and a list as text with commas.
fn format_parameter(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(entries) => entries.iter().map(format_parameter).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
