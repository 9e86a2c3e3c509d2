//! What a generated scenario puts in force at a given time, read from its JSON alone.
//!
//! It follows `docs/policy.md` for the fields that the generator uses, and shares no code with the
//! product. Times are milliseconds from the scenario's start.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// The time that the system gets, between the last disturbance and the final sweep, for delayed
/// requests, leases and EKS operations to end.
const RECOVERY_TIME: i64 = 20 * 60 * 1000;

pub fn get_items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A duration such as `90s`, or 0 if `duration` is absent.
pub fn parse_seconds(duration: &Value) -> i64 {
    duration.as_str().map_or(0, |text| text.parse::<SignedDuration>().unwrap().as_secs())
}

pub fn get_event_time(event: &Value) -> i64 {
    parse_seconds(&event["at"]) * 1000
}

/// The part of a scenario that concerns one cluster.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub scenario: &'a Value,
    pub cluster: &'a Value,
}

/// The policy items that cover a cluster, narrowest first.
pub struct Policy<'a>(Vec<&'a Value>);

impl<'a> Model<'a> {
    /// The times and arguments of the events with `action` that apply to the cluster.
    pub fn list_events(self, action: &'a str) -> impl Iterator<Item = (i64, &'a Value)> {
        get_items(&self.scenario["events"])
            .iter()
            .filter(move |event| {
                event.get("cluster").is_none_or(|name| *name == self.cluster["name"])
            })
            .filter_map(move |event| Some((get_event_time(event), event.get(action)?)))
    }

    /// The entries of the top-level `list`, and those that events with `action` add.
    pub fn list_declared(self, list: &str, action: &'a str) -> Vec<(i64, &'a Value)> {
        let initial = get_items(&self.scenario[list]).iter().map(|entry| (0, entry));
        initial.chain(self.list_events(action)).collect()
    }

    fn list_events_until(self, time: i64) -> impl Iterator<Item = &'a Value> {
        get_items(&self.scenario["events"])
            .iter()
            .filter(move |event| get_event_time(event) <= time)
    }

    fn format_reference(self) -> String {
        format!("${{{}}}", get_text(&self.cluster["name"]))
    }

    pub fn get_policy(self, time: i64) -> Policy<'a> {
        let initial = get_items(&self.scenario["policies"]).iter();
        let mut items: BTreeMap<_, _> = initial.map(|item| (get_text(&item["id"]), item)).collect();
        for event in self.list_events_until(time) {
            if let Some(item) = event.get("putPolicy") {
                items.insert(get_text(&item["id"]), item);
            }
            items.remove(get_text(&event["deletePolicy"]));
        }
        let ids = [&self.format_reference(), "default"];
        Policy(ids.into_iter().filter_map(|id| items.get(id).copied()).collect())
    }

    /// Every policy that is in force at or after `time`.
    pub fn list_policies_since(self, time: i64) -> impl Iterator<Item = Policy<'a>> {
        let edits = self.list_events("putPolicy").chain(self.list_events("deletePolicy"));
        let times = edits.map(|(at, _)| at).filter(move |at| *at >= time);
        times.chain([time]).map(move |at| self.get_policy(at))
    }

    pub fn is_paused(self, time: i64) -> bool {
        let mut scopes = BTreeSet::new();
        for event in self.list_events_until(time) {
            scopes.extend(event["pause"].as_str());
            scopes.remove(get_text(&event["resume"]));
        }
        scopes.iter().any(|scope| !scope.starts_with('$') || *scope == self.format_reference())
    }

    pub fn has_initial_nodes(self) -> bool {
        self.cluster["kubernetes"]["nodes"] != 0
    }

    pub fn has_fault(self, kind: &str) -> bool {
        self.list_declared("faults", "fault").iter().any(|(_, fault)| fault["kind"] == kind)
    }

    /// Whether the product can reach Kubernetes, outages apart.
    pub fn has_kubernetes_access(self) -> bool {
        let access = &self.cluster["kubernetes"]["access"];
        match get_text(&self.scenario["stack"]["KubernetesAccess"]) {
            "none" => false,
            "provided" => access == "rbac",
            _ => access != "none" && self.cluster["authenticationMode"] != "CONFIG_MAP",
        }
    }

    /// Whether pods of `image`, written `repository:tag`, crash or cannot be pulled.
    pub fn is_broken_image(self, image: &str) -> bool {
        let images = &self.cluster["kubernetes"]["images"];
        let mut parts =
            get_items(&images["crashing"]).iter().chain(get_items(&images["unpullable"]));
        parts.any(|part| image.contains(get_text(part)))
    }

    /// The time of the final sweep, if every disturbance had ended `RECOVERY_TIME` before it and
    /// the policy is enforced. Liveness properties hold only then.
    pub fn find_recovery_sweep(self) -> Option<i64> {
        let (last, earlier) = get_items(&self.scenario["events"]).split_last()?;
        let time = last.get("sweep").map(|_| get_event_time(last))?;
        let faults = self.list_declared("faults", "fault");
        let fault_ends =
            faults.iter().map(|(at, fault)| at + parse_seconds(&fault["lasts"]) * 1000);
        let get_last_change = |field: &str| {
            let changes = self.list_events("kubernetes");
            changes.filter_map(|(_, change)| change[field].as_str()).last()
        };
        let has_recovered = earlier
            .iter()
            .map(get_event_time)
            .chain(fault_ends)
            .all(|at| at + RECOVERY_TIME <= time)
            && get_last_change("endpoint").is_none_or(|endpoint| endpoint == "answers")
            && get_last_change("access") != Some("forbidden")
            && !self.is_paused(time)
            && self.get_policy(time).find_write_prohibition().is_none();
        has_recovered.then_some(time)
    }
}

impl<'a> Policy<'a> {
    fn get_field(&self, field: &str) -> Option<&'a Value> {
        self.0.iter().find_map(|item| item.get(field))
    }

    pub fn get_addon_field(&self, addon: &str, field: &str) -> &'a Value {
        self.0.iter().find_map(|item| item["addons"][addon].get(field)).unwrap_or(&Value::Null)
    }

    pub fn replaces(&self, addon: &str) -> bool {
        addon == "vpc-cni" && self.get_field("customCni").is_some()
    }

    pub fn get_action(&self, addon: &str) -> &'a str {
        let mut entries = self.0.iter().map(|item| &item["addons"][addon]);
        let action = entries.find_map(|entry| entry.as_str().or(entry["action"].as_str()));
        action.unwrap_or(if self.replaces(addon) { "skip" } else { "sync" })
    }

    fn is_invalid(&self) -> bool {
        let has_misplaced_force = |item: &&Value| {
            let mut addons = item["addons"].as_object().into_iter().flat_map(|map| map.values());
            addons.any(|fields| fields["force"] == true && fields["action"] != "remove")
        };
        self.get_field("unknownField").is_some()
            || self.0.iter().any(has_misplaced_force)
            || self.replaces("vpc-cni") && matches!(self.get_action("vpc-cni"), "sync" | "ensure")
    }

    /// Why the policy allows no write to any add-on, if it allows none.
    pub fn find_write_prohibition(&self) -> Option<&'a str> {
        match self.get_field("mode").map(get_text) {
            _ if self.0.is_empty() => Some("no policy"),
            _ if self.is_invalid() => Some("an invalid policy"),
            mode => mode.filter(|mode| *mode != "enforce"),
        }
    }

    /// Generated windows are daily, in UTC, and do not cross midnight.
    pub fn is_window_open(&self, time: Timestamp) -> bool {
        let minute = time.strftime("%H:%M").to_string();
        self.get_field("windows").is_none_or(|windows| {
            let mut ranges = get_items(windows).iter().map(|window| get_text(&window["hours"]));
            ranges.any(|hours| (&hours[..5]..&hours[6..]).contains(&minute.as_str()))
        })
    }
}
