//! `omit`: a text that no user can guess, and that stands for "leave this parameter out".

use std::sync::LazyLock;

use value::{Text, Value};

static PLACEHOLDER: LazyLock<Text> =
    LazyLock::new(|| format!("__omit_place_holder__{}{:08x}", uuid::Uuid::new_v4().simple(), fastrand::u32(..)).into());

/// The value of the variable `omit`.
pub fn omit() -> Value {
    Value::from(&*PLACEHOLDER)
}

pub fn is_omit(value: &Value) -> bool {
    value.as_text() == Some(&*PLACEHOLDER)
}

/// Drops every entry whose value is `omit`, as Ansible does to a task's arguments. It looks into mappings and into the
/// mappings in a list, but no further: `omit` stays where it is a list's item.
pub fn remove_omit(value: &Value) -> Value {
    let Some(map) = value.as_map().filter(|_| value.has_omit()) else { return value.clone() };
    let kept = map.iter().filter(|(_, value)| !is_omit(value));
    kept.map(|(key, value)| match value {
        Value::List(items) if value.has_omit() => (key, items.iter().map(remove_omit).collect()),
        other => (key, remove_omit(other)),
    })
    .collect()
}
