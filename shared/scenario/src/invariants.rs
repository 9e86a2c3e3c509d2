//! The invariants that are checked in every run, regardless of the scenario's expectations.

use std::collections::HashMap;

use addonkeeper_core::audit::{Details, Record, RecordKind};
use addonkeeper_sandbox::{Call, get_last_segment};

use crate::{Error, Report, World, Write};

/// The only EKS operations that do not modify the cluster itself.
const ALLOWED_EKS_OPERATIONS: [&str; 7] = [
    "Describe",
    "List",
    "CreateAddon",
    "UpdateAddon",
    "DeleteAddon",
    "CreateAccessEntry",
    "AccessPolicy",
];

pub(crate) fn check_invariants(world: &World, report: &Report) -> Result<Vec<String>, Error> {
    let scenario = &world.scenario;
    let mut problems = find_unrecorded_writes(world, &report.calls)?;

    let eks_calls =
        report.calls.iter().filter(|call| call.function.is_some() && call.service == "eks");
    for call in eks_calls
        .filter(|call| !ALLOWED_EKS_OPERATIONS.iter().any(|name| call.operation.contains(name)))
    {
        problems.push(format!("{} would modify the cluster itself", call.operation));
    }
    // The engine records a decision that it refused, even if a retry then succeeds.
    let outcomes = report.audit.iter().filter_map(|record| record["addons"][0]["message"].as_str());
    problems.extend(outcomes.filter(|text| text.starts_with("invariant violated")).map(Into::into));
    if report.dead_letters.len() != scenario.expect.dead_letters {
        let (expected, letters) = (scenario.expect.dead_letters, &report.dead_letters);
        problems.push(format!("expected {expected} dead letters, got {letters:#?}"));
    }
    if !report.is_quiescent && scenario.run_for.is_none() {
        problems.push("the run did not become quiescent; set `runFor` if that is expected".into());
    }
    let may_fail = scenario.list_faults().next().is_some()
        || !scenario.interruptions.is_empty()
        || scenario.eks_rate.is_some()
        || scenario.expect.dead_letters > 0;
    if !may_fail {
        problems.extend(report.failures.first().map(|failure| format!("with no fault, {failure}")));
    }
    Ok(problems)
}

/// The intents recorded so far for one cluster.
#[derive(Default)]
struct Intents {
    /// Each with whether a write has consumed it.
    addons: Vec<(Details, bool)>,
    access: bool,
}

impl Intents {
    /// One intent covers one call of EKS, one patch, or the deletes of one removal.
    fn consume_intent(&mut self, call: &Call) -> bool {
        let request = call.request();
        let addon =
            match request["addonName"].as_str().or(request["name"].as_str()).unwrap_or_default() {
                name if call.service == "eks" => name,
                name if name.contains("kube-proxy") => "kube-proxy",
                name if name.contains("dns") => "coredns",
                _ => "vpc-cni",
            };
        let token = request["clientRequestToken"].as_str();
        let found = self.addons.iter_mut().rfind(|(intent, _)| {
            intent.addon.as_ref().is_some_and(|intended| intended.to_string() == addon)
                && token.is_none_or(|token| intent.token.as_deref() == Some(token))
        });
        found.is_some_and(|(_, used)| !std::mem::replace(used, call.operation != "delete"))
    }
}

/// Walks the calls in order, so that a record counts only for the writes that follow it.
fn find_unrecorded_writes(world: &World, calls: &[Call]) -> Result<Vec<String>, Error> {
    let table = world.sandbox.output("AuditTable");
    let (mut problems, mut stored) = (Vec::new(), HashMap::new());
    let mut intents = HashMap::<String, Intents>::new();
    for call in calls.iter().filter(|call| call.wrote) {
        if let Some(write) = Write::of(call) {
            let intents = intents.entry(write.cluster.clone()).or_default();
            if !(if write.is_access { intents.access } else { intents.consume_intent(call) }) {
                let cluster = get_last_segment(&write.cluster);
                problems.push(format!(
                    "{cluster}: `{}` has no intent of its own on record",
                    write.text
                ));
            }
        }
        for item in call.list_put_items(table)? {
            let record: Record = serde::Deserialize::deserialize(&item).map_err(Error::engine)?;
            // A transaction that is sent again with its token stores nothing anew.
            match stored.insert((record.subject.clone(), record.key.clone()), item.clone()) {
                Some(earlier) if earlier == item => continue,
                Some(_) => {
                    problems.push(format!("the audit record {} was overwritten", record.key))
                }
                None => {}
            }
            let intents = intents.entry(record.subject).or_default();
            match record.kind {
                RecordKind::Intent => intents.addons.push((record.details, false)),
                RecordKind::Access => intents.access = true,
                _ => {}
            }
        }
    }
    Ok(problems)
}
