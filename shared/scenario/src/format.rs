//! The scenario file. `docs/sandbox.md` describes it.

use std::{collections::BTreeMap, path::Path};

use addonkeeper_sandbox::{
    AddonFault, CatalogChange, ClusterSpec, Delivery, Fault, FaultKind, Interruption, Timing,
    UnsetConditionKeys,
};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::{Action, Error, Event, Expectations};

/// The scenarios that are built into the binary, by name.
pub const DEMOS: &[(&str, &str)] = &[
    ("fleet", include_str!("../demos/fleet.yaml")),
    ("bad-release", include_str!("../demos/bad-release.yaml")),
    ("good-release", include_str!("../demos/good-release.yaml")),
];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Scenario {
    pub about: String,
    pub seed: u64,
    pub start: Option<Timestamp>,
    /// Stops here even if messages are still queued. Without it, the run must become quiescent.
    #[serde(default, deserialize_with = "addonkeeper_sandbox::deserialize_optional_duration")]
    pub run_for: Option<SignedDuration>,
    /// Sweeps from the start until `runFor`.
    #[serde(default, deserialize_with = "addonkeeper_sandbox::deserialize_optional_duration")]
    pub sweep_every: Option<SignedDuration>,
    /// The hub's region.
    pub region: Option<String>,
    /// The template's parameters.
    pub stack: BTreeMap<String, Value>,
    /// Replaces the `Timeout` of every function in the template.
    #[serde(default, deserialize_with = "addonkeeper_sandbox::deserialize_optional_duration")]
    pub function_timeout: Option<SignedDuration>,
    pub accounts_without_role: Vec<String>,
    pub accounts_outside_organization: Vec<String>,
    #[serde(rename = "catalogue")]
    pub catalog: Vec<CatalogChange>,
    pub missing_images: Vec<String>,
    pub clusters: Vec<ClusterSpec>,
    /// Items of the policy table, stored as they are typed.
    pub policies: Vec<Value>,
    pub timing: Timing,
    pub delivery: Delivery,
    pub unset_condition_keys: UnsetConditionKeys,
    pub eks_rate: Option<u32>,
    #[serde(rename = "mishaps")]
    pub addon_faults: Vec<AddonFault>,
    pub faults: Vec<Fault>,
    pub interruptions: Vec<Interruption>,
    pub events: Vec<Event>,
    pub expect: Expectations,
}

impl Scenario {
    pub fn parse(yaml: &str) -> Result<Self, Error> {
        serde_saphyr::from_str(yaml).map_err(|error| Error::Invalid(error.to_string()))
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| Error::Unreadable(path.display().to_string(), cause);
        Self::parse(&std::fs::read_to_string(path).map_err(unreadable)?)
    }

    /// The faults at the top level and in events.
    pub(crate) fn list_faults(&self) -> impl Iterator<Item = &Fault> {
        let added = self.events.iter().filter_map(|event| match &event.action {
            Action::Fault(fault) => Some(fault),
            _ => None,
        });
        self.faults.iter().chain(added)
    }

    /// Whether it has a `slow` fault, whose delay takes no real time only in process.
    pub fn has_slow_fault(&self) -> bool {
        self.list_faults().any(|fault| fault.kind == FaultKind::Slow)
    }

    pub(crate) fn validate_faults(&self) -> Result<(), Error> {
        let is_invalid = |fault: &&Fault| (fault.kind == FaultKind::Slow) != fault.delay.is_some();
        match self.list_faults().find(is_invalid) {
            Some(Fault { operation, .. }) => Err(Error::Invalid(format!(
                "the fault on `{operation}` must have `delay` if and only if its `kind` is `slow`"
            ))),
            None => Ok(()),
        }
    }

    /// One of [`DEMOS`], or `None` if none has this name.
    pub fn demo(name: &str) -> Option<Result<Self, Error>> {
        DEMOS.iter().find(|(demo, _)| *demo == name).map(|(_, yaml)| Self::parse(yaml))
    }
}
