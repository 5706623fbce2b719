//! What the modules work out about objects without a cluster.

pub(super) mod apply;
pub(super) mod definitions;
pub(super) mod diff;
pub(super) mod hidden;
pub(super) mod keyed;
pub(super) mod ready;
pub(super) mod selector;
pub(super) mod status;
#[cfg(test)]
mod testing;
pub(super) mod triggers;

use std::borrow::Cow;

use value::{Value, json};

/// A field of `metadata`, as it goes into a URL; empty if it is missing.
pub(super) fn metadata<'a>(object: &'a Value, field: &str) -> Cow<'a, str> {
    text(&object["metadata"][field])
}

/// Python's `str` of what is there, and nothing for `None`.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::None => Cow::Borrowed(""),
        Value::Text(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

/// The value as the server would read it back, with only text for keys and dates, so that the two can be compared.
pub(super) fn as_json(value: &Value) -> Value {
    fn is_json(value: &Value) -> bool {
        match value {
            Value::Map(map) => map.iter().all(|(key, value)| key.as_str().is_some() && is_json(value)),
            Value::List(items) => items.iter().all(is_json),
            other => other.is_none() || other.is_number() || other.as_str().is_some(),
        }
    }
    if is_json(value) { value.clone() } else { json::parse(json::to_string(value)).unwrap_or_else(|_| value.clone()) }
}

/// Lays `top` over `base`: maps merge at every depth, and anything else replaces, `null` included.
pub(super) fn overlay(base: &mut Value, top: &Value) {
    match (base, top) {
        (Value::Map(base), Value::Map(top)) => {
            top.iter().for_each(|(key, value)| overlay(base.entry(key.clone()), value));
        }
        (base, top) => *base = top.clone(),
    }
}
