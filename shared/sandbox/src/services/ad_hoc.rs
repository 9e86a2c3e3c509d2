//! Rules on the default bus and queues that are made by calls, in the hub's account and region.

use std::{collections::BTreeMap, sync::Arc};

use jiff::SignedDuration;
use quamina::Quamina;
use serde_json::{Value, json};

use crate::{
    ApiError,
    arn::{AccountRegion, get_last_segment},
    clock::seconds,
    cloud::Cloud,
    json::{list, number, scalars, text},
    stack::{Permission, Policy, compile},
    wire::{Reply, Request},
};

#[derive(Default)]
pub(crate) struct AdHocResources {
    rules: BTreeMap<String, Rule>,
    /// Each queue's policy, by the queue's name.
    queues: BTreeMap<String, Policy>,
}

struct Rule {
    pattern: Arc<Quamina<()>>,
    /// ARNs by id.
    targets: BTreeMap<String, String>,
}

impl AdHocResources {
    pub fn names(&self) -> Vec<String> {
        self.rules.keys().chain(self.queues.keys()).cloned().collect()
    }
}

fn matches_pattern(pattern: &Quamina<()>, event: &str) -> bool {
    matches!(pattern.has_matches(event.as_bytes()), Ok(true))
}

fn format_rule_arn(location: &AccountRegion, name: &str) -> String {
    location.arn("events", format_args!("rule/{name}"))
}

impl Cloud {
    /// An event reaches a queue only if the queue's policy allows that rule.
    pub fn route_ad_hoc(&self, event: &Value, delay: SignedDuration) {
        let own = self.ad_hoc.lock();
        for (name, rule) in &own.rules {
            let event = event.to_string();
            for arn in rule.targets.values().filter(|_| matches_pattern(&rule.pattern, &event)) {
                let permission = Permission::new("sqs:SendMessage", arn)
                    .with("aws:PrincipalArn", ["events.amazonaws.com"])
                    .with("aws:SourceArn", [format_rule_arn(&self.stack.location, name)]);
                if own
                    .queues
                    .get(get_last_segment(arn))
                    .and_then(|policy| policy.allows(&permission))
                    .is_some()
                {
                    self.invocation_queue.lock().queues.send(
                        self,
                        get_last_segment(arn),
                        &event,
                        delay,
                    );
                }
            }
        }
    }
}

pub(crate) fn serves(operation: &str) -> bool {
    let rules = ["PutRule", "PutTargets", "RemoveTargets", "DeleteRule", "TestEventPattern"];
    rules.iter().chain(&["CreateQueue", "GetQueueUrl", "DeleteQueue"]).any(|own| *own == operation)
}

pub(crate) fn serve(cloud: &Cloud, request: &mut Request) -> Result<Reply, ApiError> {
    request.require(Permission::new(request.action(), "*"))?;
    match request.service.as_str() {
        _ if request.location != cloud.stack.location => Err(request.unknown()),
        "sqs" => serve_queues(cloud, request),
        _ => serve_rules(cloud, request),
    }
}

fn serve_rules(cloud: &Cloud, request: &Request) -> Result<Reply, ApiError> {
    let (rules, input) = (&mut cloud.ad_hoc.lock().rules, &request.input);
    let name = request.optional("Rule").unwrap_or(request.text("Name"));
    let pattern = || {
        let parsed = serde_json::from_str(request.text("EventPattern")).ok();
        parsed.and_then(|pattern| compile(&pattern).ok()).ok_or_else(|| {
            ApiError::new(400, "InvalidEventPatternException", "Event pattern is not valid.")
        })
    };
    let all_taken = json!({ "FailedEntryCount": 0, "FailedEntries": [] });
    match (request.operation.as_str(), rules.get_mut(name)) {
        ("TestEventPattern", _) => Ok(Reply::read(
            json!({ "Result": matches_pattern(&*pattern()?, request.text("Event")) }),
        )),
        ("PutRule", old) => {
            let targets = old.map(|rule| rule.targets.clone()).unwrap_or_default();
            rules.insert(name.into(), Rule { pattern: pattern()?, targets });
            Ok(Reply::wrote(json!({ "RuleArn": format_rule_arn(&request.location, name) })))
        }
        ("DeleteRule", Some(rule)) if !rule.targets.is_empty() => Err(ApiError::new(
            400,
            "ValidationException",
            "Rule can't be deleted since it has targets.",
        )),
        ("DeleteRule", _) => Ok(Reply { body: "{}".into(), wrote: rules.remove(name).is_some() }),
        (_, None) => Err(ApiError::new(
            400,
            "ResourceNotFoundException",
            format!("Rule {name} does not exist on EventBus default."),
        )),
        ("PutTargets", Some(rule)) => {
            let entry = |target: &Value| (text(&target["Id"]).into(), text(&target["Arn"]).into());
            rule.targets.extend(list(&input["Targets"]).iter().map(entry));
            Ok(Reply::wrote(all_taken))
        }
        (_, Some(rule)) => {
            rule.targets.retain(|id, _| !scalars(&input["Ids"]).contains(id));
            Ok(Reply::wrote(all_taken))
        }
    }
}

fn serve_queues(cloud: &Cloud, request: &Request) -> Result<Reply, ApiError> {
    let (policies, location) = (&mut cloud.ad_hoc.lock().queues, &request.location);
    let queues = &mut cloud.invocation_queue.lock().queues;
    let name = request.optional("QueueName").unwrap_or(get_last_segment(request.text("QueueUrl")));
    let host = format!("sqs.{}.{}", location.region, location.url_suffix());
    let url = json!({ "QueueUrl": format!("https://{host}/{}/{name}", location.account) });
    match (request.operation.as_str(), queues.get(name).is_some()) {
        ("CreateQueue", false) => {
            let attributes = &request.input["Attributes"];
            let document = serde_json::from_str(attributes["Policy"].as_str().unwrap_or("{}"));
            let policy =
                document.ok().and_then(|document| Policy::new(name, [&document], &[]).ok());
            let invalid =
                || ApiError::new(400, "InvalidAttributeValue", "The policy is not valid.");
            policies.insert(name.into(), policy.ok_or_else(invalid)?);
            let visibility = seconds(number(&attributes["VisibilityTimeout"]).unwrap_or(30));
            queues.add(location.arn("sqs", name), visibility);
            Ok(Reply::wrote(url))
        }
        (_, false) => {
            Err(ApiError::new(400, "QueueDoesNotExist", "The specified queue does not exist."))
        }
        ("DeleteQueue", true) => {
            policies.remove(name);
            queues.remove(name);
            Ok(Reply::wrote("{}"))
        }
        (_, true) => Ok(Reply::read(url)),
    }
}
