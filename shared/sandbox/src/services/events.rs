//! EventBridge, routing by the rules of the shipped templates.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    ApiError, Error, FaultKind, Function,
    arn::AccountRegion,
    clock::{format_whole_seconds, seconds},
    cloud::Cloud,
    identity::Identity,
    json::{list, scalar, scalars, text},
    rng,
    stack::{DeployedStack, Permission, Rule},
    wire::{Reply, Request},
};

/// An event before it has an envelope.
pub(crate) struct Event<'a> {
    pub source: &'a str,
    pub detail_type: &'a str,
    pub resources: Value,
    pub detail: Value,
}

/// The events and alerts that the stack has published.
#[derive(Default)]
pub(crate) struct Published {
    pub events: Vec<(Timestamp, Value)>,
    pub alerts: Vec<(Timestamp, String)>,
    envelopes: u64,
}

impl Cloud {
    /// One of AWS's own events, sent to a default bus at best effort.
    pub fn emit(&self, location: &AccountRegion, event: Event) {
        let event = self.build_envelope(location, event);
        let mut rng = rng::derive_rng(self.seed, ("delivery", text(&event["id"])));
        if rng.f64() < self.delivery.lost {
            return;
        }
        let late = rng::sample_duration(&mut rng, [SignedDuration::ZERO, self.delivery.late_by]);
        for later in self.sample_delivery_delays(text(&event["id"])) {
            if let Err(error) = self.put_on_default_bus(location, &event, late + later) {
                tracing::error!(%error, "an event could not be routed");
            }
        }
    }

    /// The delay of each copy of a delivery. There are two with probability `delivery.repeated`.
    pub fn sample_delivery_delays(&self, id: &str) -> impl Iterator<Item = SignedDuration> + use<> {
        let mut rng = rng::derive_rng(self.seed, ("copies", id));
        let repeat = (rng.f64() < self.delivery.repeated).then(|| seconds(rng.i64(0..60)));
        [SignedDuration::ZERO].into_iter().chain(repeat)
    }

    pub fn put_on_default_bus(
        &self,
        location: &AccountRegion,
        event: &Value,
        delay: SignedDuration,
    ) -> Result<(), Error> {
        self.route(&*self.stack.get_deployed_stack(location)?, true, event, delay);
        if *location == self.stack.location {
            self.route_ad_hoc(event, delay);
        }
        Ok(())
    }

    /// Fires the scheduled rules in `location`: the hub's sweep, or a member's heartbeat.
    pub fn fire_schedules(&self, location: &AccountRegion) -> Result<(), Error> {
        let stack = self.stack.get_deployed_stack(location)?;
        for rule in stack.rules.iter().filter(|rule| rule.pattern.is_none()) {
            let resources = json!([rule.arn]);
            let event = Event {
                source: "aws.events",
                detail_type: "Scheduled Event",
                resources,
                detail: json!({}),
            };
            self.deliver(&stack, rule, &self.build_envelope(location, event), SignedDuration::ZERO);
        }
        Ok(())
    }

    fn build_envelope(&self, location: &AccountRegion, event: Event) -> Value {
        let mut published = self.published.lock();
        published.envelopes += 1;
        json!({
            "version": "0",
            "id": rng::derive_uuid(self.seed, ("event", published.envelopes)),
            "detail-type": event.detail_type,
            "source": event.source,
            "account": location.account,
            "time": format_whole_seconds(self.clock.now()),
            "region": location.region,
            "resources": event.resources,
            "detail": event.detail,
        })
    }

    fn route(
        &self,
        stack: &DeployedStack,
        is_default_bus: bool,
        event: &Value,
        delay: SignedDuration,
    ) {
        let bytes = event.to_string().into_bytes();
        for rule in stack.rules.iter().filter(|rule| rule.is_on_default_bus == is_default_bus) {
            if rule
                .pattern
                .as_ref()
                .is_some_and(|pattern| matches!(pattern.has_matches(&bytes), Ok(true)))
            {
                self.deliver(stack, rule, event, delay);
            }
        }
    }

    fn deliver(&self, stack: &DeployedStack, rule: &Rule, event: &Value, delay: SignedDuration) {
        for target in &rule.targets {
            let (arn, path) = (text(&target["Arn"]), text(&target["InputPath"]));
            let input = event
                .pointer(&path.trim_start_matches('$').replace('.', "/"))
                .cloned()
                .unwrap_or_default();
            if arn == self.stack.bus.arn {
                if self.may_forward(stack, text(&target["RoleArn"]), event) {
                    self.route(&self.stack.hub, false, event, delay);
                }
            } else if stack.deployment.find("AWS::SNS::Topic", arn).is_some() {
                self.published.lock().alerts.push((self.clock.now(), scalar(&input)));
            } else if let Some(function) = Function::named(arn) {
                self.invocation_queue.lock().invoke_later(self, function, input, delay);
            }
        }
    }

    fn may_forward(&self, stack: &DeployedStack, role: &str, event: &Value) -> bool {
        let Some(role) = stack.role(role) else { return false };
        let permission = build_put_events_permission(
            &self.stack.bus.arn,
            text(&event["source"]),
            text(&event["detail-type"]),
        );
        let caller = Identity::of_role(&self.stack, role, "events", None);
        let permission = caller.add_caller_context(permission);
        role.policy.allows(&permission).is_some() && self.bus_accepts(&caller, &permission)
    }

    /// Within the hub's account, the bus's policy only must not deny.
    fn bus_accepts(&self, caller: &Identity, permission: &Permission) -> bool {
        let policy = &self.stack.bus.policy;
        if caller.account == self.stack.location.account {
            !policy.denies(permission)
        } else {
            policy.allows(permission).is_some()
        }
    }
}

fn build_put_events_permission(bus: &str, source: &str, detail_type: &str) -> Permission {
    Permission::new("events:PutEvents", bus)
        .with("events:source", [source])
        .with("events:detail-type", [detail_type])
}

pub(crate) fn serve(cloud: &Cloud, request: &mut Request) -> Result<Reply, ApiError> {
    if request.operation != "PutEvents" {
        return Err(request.unknown());
    }
    let entries = list(&request.input["Entries"]).to_vec();
    let size: usize = entries.iter().map(|entry| text(&entry["Detail"]).len()).sum();
    if !(1..=10).contains(&entries.len()) || size >= 1_000_000 {
        return Err(ApiError::new(
            400,
            "ValidationException",
            "A call has 1 to 10 entries, under 1 MB in all.",
        ));
    }
    let mut buses = Vec::new();
    for entry in &entries {
        let name = entry["EventBusName"].as_str().unwrap_or("default");
        let bus = if name.contains(':') {
            name.into()
        } else {
            request.location.arn("events", format_args!("event-bus/{name}"))
        };
        let permission =
            build_put_events_permission(&bus, text(&entry["Source"]), text(&entry["DetailType"]));
        request.require(permission.clone())?;
        if bus == cloud.stack.bus.arn
            && !cloud.bus_accepts(
                &request.caller,
                &request.caller.add_caller_context(permission.clone()),
            )
        {
            return Err(request.denied(&permission));
        }
        buses.push(bus);
    }

    let mut results = Vec::new();
    for (index, (entry, bus)) in entries.iter().zip(buses).enumerate() {
        let (source, detail_type) = (text(&entry["Source"]), text(&entry["DetailType"]));
        let detail = serde_json::from_str(text(&entry["Detail"])).ok().filter(Value::is_object);
        let accepted = match detail {
            _ if request.fault == Some(FaultKind::FailedEntries) && index % 2 == 0 => {
                Err("InternalFailure")
            }
            _ if source.starts_with("aws.") => Err("NotAuthorizedForSourceException"),
            _ if source.is_empty() || detail_type.is_empty() => Err("InvalidArgument"),
            detail => detail.ok_or("MalformedDetail"),
        };
        results.push(match accepted {
            Err(code) => {
                json!({ "ErrorCode": code, "ErrorMessage": "The entry was not accepted." })
            }
            Ok(detail) => {
                let resources = scalars(&entry["Resources"]).into();
                let event = cloud.build_envelope(
                    &request.location,
                    Event { source, detail_type, resources, detail },
                );
                // An event for a bus that does not exist is accepted, and discarded.
                if bus == cloud.stack.bus.arn {
                    cloud.published.lock().events.push((cloud.clock.now(), event.clone()));
                    cloud.route(&cloud.stack.hub, false, &event, SignedDuration::ZERO);
                }
                json!({ "EventId": event["id"] })
            }
        });
    }
    let failed = results.iter().filter(|result| result.get("ErrorCode").is_some()).count();
    Ok(Reply {
        wrote: failed < results.len(),
        body: json!({ "FailedEntryCount": failed, "Entries": results }).to_string(),
    })
}
