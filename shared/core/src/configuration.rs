//! An add-on's configuration values: reading, merging, checking, and describing without leaking.
//!
//! Values can hold secrets. Only [`Change`] may reach a record, an event or a log.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::hash_key::HashKey;

/// Configuration values, always a map at the top.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Configuration(pub Map<String, Value>);

/// One value that differs, by path and by keyed hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

/// The first 128 bits of SHA-256, in hex. It is unkeyed, so a result that depends on configuration
/// may be stored only beside the values. Use [`HashKey::hash`] for records, events and output.
pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

impl Configuration {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Compact JSON, with keys in order.
    pub fn to_text(&self) -> String {
        Value::Object(self.0.clone()).to_string()
    }

    /// These values with `top` merged into them. Maps merge; anything else is replaced whole.
    pub fn merge_with(&self, top: &Self) -> Self {
        fn overlay(base: &mut Map<String, Value>, top: &Map<String, Value>) {
            for (key, value) in top {
                match (base.get_mut(key), value) {
                    (Some(Value::Object(base)), Value::Object(top)) => overlay(base, top),
                    _ => drop(base.insert(key.clone(), value.clone())),
                }
            }
        }
        let mut merged = self.clone();
        overlay(&mut merged.0, &top.0);
        merged
    }

    /// Sets one value, creating the intermediate maps.
    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        let nested = path.iter().rev().fold(value.into(), |inner, key| {
            Value::Object(Map::from_iter([(key.to_string(), inner)]))
        });
        if let Value::Object(map) = nested {
            *self = self.merge_with(&Self(map));
        }
    }

    /// Every value that is not a map with entries, by dotted path.
    pub fn leaves(&self) -> BTreeMap<String, &Value> {
        let mut leaves = BTreeMap::new();
        let mut pending: Vec<_> = self.0.iter().map(|(key, value)| (key.clone(), value)).collect();
        while let Some((path, value)) = pending.pop() {
            match value {
                Value::Object(map) if !map.is_empty() => {
                    pending.extend(map.iter().map(|(key, value)| (format!("{path}.{key}"), value)));
                }
                _ => drop(leaves.insert(path, value)),
            }
        }
        leaves
    }

    /// How long a list of [`Self::leaves`] with their hashes would be. A path repeats the keys above
    /// it, so that list can be far longer than the values, and is not made here.
    pub(crate) fn path_bytes(&self) -> usize {
        const HASH_AND_QUOTES: usize = 38;
        fn count_path_bytes(map: &Map<String, Value>, prefix_length: usize) -> usize {
            let count_entry_bytes = |(key, value): (&String, &Value)| match value {
                Value::Object(map) if !map.is_empty() => {
                    count_path_bytes(map, prefix_length + key.len() + 1)
                }
                _ => prefix_length + key.len() + HASH_AND_QUOTES,
            };
            map.iter().map(count_entry_bytes).sum()
        }
        count_path_bytes(&self.0, 0)
    }

    /// The paths whose values differ between `self` and `after`.
    pub fn changed_paths(&self, after: &Self) -> Vec<String> {
        let (before, after) = (self.leaves(), after.leaves());
        let added = after.keys().filter(|path| !before.contains_key(*path));
        (before.keys().chain(added))
            .filter(|path| before.get(*path) != after.get(*path))
            .cloned()
            .collect()
    }

    /// [`Self::changed_paths`], with the hashes of their values under `hash_key`.
    pub fn changes_to(&self, after: &Self, hash_key: &HashKey) -> Vec<Change> {
        let paths = self.changed_paths(after);
        let (before, after) = (self.leaves(), after.leaves());
        let hash_value = |value: &&Value| hash_key.hash(value.to_string());
        let to_change = |path| Change {
            before: before.get(&path).map(hash_value),
            after: after.get(&path).map(hash_value),
            path,
        };
        paths.into_iter().map(to_change).collect()
    }

    /// Where these values violate `schema`, by path and without the values themselves. If some are
    /// left out, the last entry says so.
    pub fn list_violations(&self, schema: &Value) -> Vec<String> {
        // With the last entry, this is all that `step::list` shows. A run stores several copies.
        const MAX_VIOLATIONS: usize = 39;
        const MAX_VIOLATION_CHARS: usize = 300;
        // `iter_errors` builds every error before it yields one, at hundreds of bytes each.
        const MAX_FULLY_REPORTED_BYTES: usize = 16 << 10;
        // Real schemas carry `format: boolean` and `format: integer`, which are not JSON Schema's.
        let validator = match jsonschema::options().should_validate_formats(false).build(schema) {
            Ok(validator) => validator,
            Err(error) => return vec![format!("the schema cannot be read ({error})")],
        };
        let values = Value::Object(self.0.clone());
        let describe = |error: jsonschema::ValidationError| {
            let path = error.instance_path().as_str().replace('/', ".");
            let message = format!("configuration{path}: {}", error.masked());
            format!("{message:.MAX_VIOLATION_CHARS$}")
        };
        if values.to_string().len() > MAX_FULLY_REPORTED_BYTES {
            let Err(first) = validator.validate(&values) else { return Vec::new() };
            return vec![describe(first), "and possibly more".into()];
        }
        let mut errors = validator.iter_errors(&values);
        let mut violations: Vec<_> = errors.by_ref().take(MAX_VIOLATIONS).map(describe).collect();
        let omitted_count = errors.count();
        violations.extend((omitted_count > 0).then(|| format!("and {omitted_count} more")));
        violations
    }

    /// `message` without any of these values, for text from AWS that may quote a request.
    pub fn scrub(&self, message: &str) -> String {
        scrub(self.0.values(), message)
    }
}

/// `message`, without any text that is in `values`.
pub(crate) fn scrub<'a>(values: impl Iterator<Item = &'a Value>, message: &str) -> String {
    // Shorter text, such as "true" or "100m", is no secret and would garble the message.
    const MIN_LENGTH: usize = 6;
    let mut message = message.to_owned();
    let mut pending: Vec<_> = values.collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if text.len() >= MIN_LENGTH => {
                let escaped = value.to_string();
                message = message.replace(&escaped, "\"…\"").replace(text, "…");
            }
            Value::Array(items) => pending.extend(items),
            Value::Object(map) => pending.extend(map.values()),
            _ => {}
        }
    }
    message
}

impl fmt::Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.leaves().keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::policy::parse_configuration;

    fn parse_values(text: &str) -> Configuration {
        parse_configuration(text).unwrap()
    }

    #[test]
    fn equality_ignores_formatting_and_syntax() {
        assert_eq!(
            parse_values("env:\n  B: '2'\n  A: x\n"),
            parse_values(r#"{"env":{"A":"x", "B":"2"}}"#)
        );
        assert_eq!(parse_values(""), parse_values("{}"));
        assert_eq!(parse_values("a: off").to_text(), r#"{"a":"off"}"#);
        assert!(parse_configuration("[1]").is_none());
    }

    #[test]
    fn a_yaml_scalar_is_a_number_only_if_its_text_is_preserved() {
        let parse_scalar = |text: &str| parse_values(&format!("a: {text}")).0["a"].clone();
        for text in [
            "1.30",
            "007",
            "12e3",
            "0x1F",
            "0o17",
            "1_000",
            "+1",
            ".inf",
            "123456789012345678901234",
        ] {
            assert_eq!(parse_scalar(text), json!(text));
        }
        for text in ["3", "-1", "0", "0.5", "1.0", "true", "false", "null", r#""3""#] {
            assert_eq!(parse_scalar(text).to_string(), text);
        }
    }

    #[test]
    fn a_json_number_stays_a_number_unless_it_would_be_rounded() {
        let parse_scalar =
            |text: &str| parse_values(&format!(r#"{{"a":[{text}]}}"#)).0["a"][0].clone();
        for text in ["3", "18446744073709551615", "1.30", "12e3", "1e-7", "-0.50", "0.0"] {
            assert_eq!(parse_scalar(text), text.parse::<Value>().unwrap());
        }
        for text in ["123456789012345678901234", "0.12345678901234567890123", "1e-999"] {
            assert_eq!(parse_scalar(text), json!(text));
        }
    }

    #[test]
    fn maps_merge_and_lists_are_replaced() {
        let merged = parse_values("{env: {A: a}, t: [1, 2]}")
            .merge_with(&parse_values("{env: {B: b}, t: [3]}"));
        assert_eq!(merged, parse_values("{env: {A: a, B: b}, t: [3]}"));
    }

    #[test]
    fn schema_violations_are_bounded_in_count_and_length() {
        let schema = json!({"properties": {"a": {"items": {"type": "string"}}}, "additionalProperties": false});
        let describe = |json: Value| {
            crate::step::list(parse_values(&json.to_string()).list_violations(&schema))
        };
        let many = describe(json!({"a": vec![1; 1000]}));
        assert_eq!(many.matches("configuration.a.").count(), 39);
        assert!(many.ends_with(", and 961 more"), "{many}");
        assert_eq!(
            describe(json!({"a": vec![1; 100_000]})),
            r#"configuration.a.0: value is not of type "string", and possibly more"#
        );
        assert_eq!(describe(json!({"a": vec!["x"; 100_000]})), "");
        assert_eq!(describe(json!({"k".repeat(1000): 1})).len(), 300);
    }

    #[test]
    fn descriptions_omit_values() {
        let secret = parse_values("env: {TOKEN: hunter2-hunter2}");
        let schema = json!({"properties": {"env": {"additionalProperties": {"type": "integer"}}}});
        let described = format!(
            "{secret:?} {:?} {:?} {}",
            Configuration::default().changes_to(&secret, &HashKey::new([1; 32])),
            secret.list_violations(&schema),
            secret.scrub("bad value hunter2-hunter2")
        );
        assert!(described.contains("configuration.env.TOKEN"), "{described}");
        assert!(!described.contains("hunter2"), "{described}");
    }
}
