//! The JSON Schema for editors. It describes the canonical spelling; the reader accepts more.

use std::fmt::Display;

use serde_json::{Map, Value, json};
use strum::{EnumMessage, VariantArray};

use super::{
    effective::{Action, ApplyOn, CniMode, Conflicts, Mode, OnFailure, Order, SelfManaged},
    fields::{AddonKey, FORMAT_VERSION, Key, WindowKey},
    limits,
    read::OTHER_ADDON_ACTIONS,
};
use crate::addon::Addon;

pub fn schema() -> Value {
    let exact = json!({ "type": "string", "pattern": r"^v?\d+\.\d+\.\d+-eksbuild\.\d+$" });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "addonkeeper policy",
        "anyOf": [build_reference("item"), { "type": "array", "items": build_reference("item") }],
        "definitions": {
            "item": build_object(Key::ALL, build_item_field),
            "addon": build_object(AddonKey::ALL, build_addon_field),
            "window": build_window(),
            "choice": { "anyOf": [{ "enum": ["default", "latest", "compatible"] }, exact] },
            "duration": { "type": "string", "pattern": r"^(\d+ ?[wdhms] ?)+$", "examples": ["45m", "7d"] },
        },
    })
}

fn build_reference(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn build_enum(words: &[impl Display]) -> Value {
    json!({ "enum": words.iter().map(ToString::to_string).collect::<Value>() })
}

fn build_object<K: Copy + Display + EnumMessage>(keys: &[K], field: fn(K) -> Value) -> Value {
    let described = |key: &K| {
        let mut schema = field(*key);
        schema["description"] = key.get_documentation().into();
        (key.to_string(), schema)
    };
    let properties: Map<_, _> = keys.iter().map(described).collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn build_item_field(key: Key) -> Value {
    match key {
        Key::Id => json!({
            "type": "string",
            "pattern": r"^(default|account:\d{12}|profile:[a-z0-9][a-z0-9._-]*|arn:aws[a-z-]*:eks:[a-z0-9-]+:\d{12}:cluster/[A-Za-z0-9][A-Za-z0-9_-]*)$",
        }),
        Key::Description | Key::Profile | Key::Fingerprint => json!({ "type": "string" }),
        Key::Mode => build_enum(Mode::VARIANTS),
        Key::CustomCni => json!({ "type": "string", "examples": ["none", "cilium", "calico"] }),
        Key::CniMode => build_enum(CniMode::VARIANTS),
        Key::ApplyOn => json!({ "type": "array", "items": build_enum(ApplyOn::VARIANTS) }),
        Key::Order => build_enum(Order::VARIANTS),
        Key::HoldAfterUpgrade => json!({ "allOf": [build_reference("duration")] }),
        Key::Windows => json!({ "anyOf": [
            { "const": "any" },
            build_reference("window"),
            { "type": "array", "items": build_reference("window"), "maxItems": limits::WINDOWS },
        ] }),
        Key::Wave => json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX }),
        Key::Addons => {
            let entry = |actions: &[Action]| json!({ "anyOf": [build_enum(actions), build_reference("addon")] });
            let defaults =
                Addon::DEFAULTS.map(|addon| (addon.to_string(), entry(Action::VARIANTS)));
            json!({
                "type": "object",
                "properties": Map::from_iter(defaults),
                "additionalProperties": entry(OTHER_ADDON_ACTIONS),
            })
        }
        Key::FormatVersion => json!({ "const": FORMAT_VERSION }),
    }
}

fn build_addon_field(key: AddonKey) -> Value {
    match key {
        AddonKey::Action => build_enum(Action::VARIANTS),
        AddonKey::Version => json!({ "anyOf": [build_reference("choice"), {
            "type": "object",
            "propertyNames": { "pattern": r"^(\*|\d+\.\d+)$" },
            "additionalProperties": build_reference("choice"),
        }] }),
        AddonKey::Deny => json!({
            "type": "array",
            "items": { "type": "string", "pattern": r"^v?\d+(\.\d+(\.\d+(-eksbuild\.\d+)?)?)?$" },
        }),
        AddonKey::Configuration => json!({ "type": ["object", "string"] }),
        AddonKey::ServiceAccountRoleArn => {
            json!({ "type": "string", "pattern": r"^arn:aws[a-z-]*:iam::\d{12}:role/" })
        }
        AddonKey::SelfManaged => build_enum(SelfManaged::VARIANTS),
        AddonKey::Conflicts => build_enum(Conflicts::VARIANTS),
        AddonKey::OnFailure => build_enum(OnFailure::VARIANTS),
        AddonKey::Timeout => json!({ "allOf": [build_reference("duration")] }),
        AddonKey::Force => json!({ "type": "boolean" }),
    }
}

fn build_window() -> Value {
    let mut window = build_object(WindowKey::ALL, |key| match key {
        WindowKey::Days => json!({ "type": ["array", "string"], "items": { "type": "string" } }),
        WindowKey::Hours => json!({ "type": "string", "pattern": r"^\d?\d:\d\d-\d?\d:\d\d$" }),
        WindowKey::TimeZone => json!({ "type": "string" }),
    });
    window["required"] = json!([WindowKey::TimeZone.as_ref()]);
    window
}
