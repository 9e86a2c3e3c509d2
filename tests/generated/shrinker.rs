//! Reduces a failing scenario to one from which no single part can be removed.

use serde_json::Value;

/// Greedily removes parts of `scenario` while it still fails. `reproduce` returns the scenario
/// that it simulated if the candidate fails in the same way, which may lack further events.
pub fn shrink_scenario(
    mut scenario: Value,
    mut reproduce: impl FnMut(Value) -> Option<Value>,
) -> Value {
    loop {
        let (before, mut index) = (scenario.clone(), 0);
        while let Some(pointer) = list_removable_parts(&scenario).get(index) {
            match reproduce(remove_part(&scenario, pointer)) {
                Some(smaller) => scenario = smaller,
                None => index += 1,
            }
        }
        if scenario == before {
            return scenario;
        }
    }
}

/// JSON pointers, with whole items before their fields. `timing` stays, since the default timing
/// makes a simulation longer and moves every operation away from the events.
fn list_removable_parts(scenario: &Value) -> Vec<String> {
    let list_children = |pointer: &str| -> Vec<String> {
        let keys = match scenario.pointer(pointer) {
            Some(Value::Array(items)) => (0..items.len()).map(|index| index.to_string()).collect(),
            Some(Value::Object(fields)) => fields.keys().cloned().collect(),
            _ => Vec::new(),
        };
        let optional = keys.into_iter().filter(|key| key != "id" && key != "name");
        optional.map(|key| format!("{pointer}/{key}")).collect()
    };
    let lists = ["/events", "/faults", "/interruptions", "/mishaps", "/policies", "/stack"];
    let mut parts = list_children("/clusters").split_off(1);
    parts.extend(lists.into_iter().flat_map(list_children));
    parts.extend(["/delivery".into(), "/start".into()]);
    let edits = list_children("/events").into_iter().map(|event| format!("{event}/putPolicy"));
    for policy in list_children("/policies").into_iter().chain(edits) {
        let addons = list_children(&format!("{policy}/addons"));
        parts.extend(list_children(&policy));
        parts.extend(addons.iter().flat_map(|addon| list_children(addon)));
        // Without `skip`, an add-on is synced, which makes the simulation longer.
        parts.retain(|part| *part != format!("{policy}/addons"));
        parts.extend(addons.into_iter().filter(|addon| scenario.pointer(addon).unwrap() != "skip"));
    }
    for cluster in list_children("/clusters") {
        parts.extend(list_children(&format!("{cluster}/managed")));
        parts.extend(list_children(&format!("{cluster}/kubernetes")));
    }
    parts.retain(|part| scenario.pointer(part).is_some());
    parts
}

fn remove_part(scenario: &Value, pointer: &str) -> Value {
    let (mut smaller, (parent, key)) = (scenario.clone(), pointer.rsplit_once('/').unwrap());
    match smaller.pointer_mut(parent).unwrap() {
        Value::Array(items) => drop(items.remove(key.parse().unwrap())),
        fields => drop(fields.as_object_mut().unwrap().remove(key)),
    }
    smaller
}
