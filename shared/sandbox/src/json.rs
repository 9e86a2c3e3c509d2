//! Lenient accessors for JSON values.

use serde_json::Value;

/// The string, or "" for any other type.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list's entries. As in IAM and CloudFormation, a single value is a list of one element.
pub(crate) fn list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(entries) => entries,
        one => std::slice::from_ref(one),
    }
}

pub(crate) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A string unchanged, or any other value serialized.
pub(crate) fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(crate) fn scalars(value: &Value) -> Vec<String> {
    list(value).iter().map(scalar).collect()
}

/// Templates and query strings give numbers as text.
pub(crate) fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// AWS omits unset fields. It does not send null.
pub(crate) fn remove_nulls(mut value: Value) -> Value {
    if let Some(object) = value.as_object_mut() {
        object.retain(|_, field| !field.is_null());
    }
    value
}

/// The same text as `value.to_string()`, without a `fmt::Formatter` call for each token.
pub(crate) fn serialize(value: &Value) -> String {
    serde_json::to_string(value).expect("a `Value` has only string keys")
}
