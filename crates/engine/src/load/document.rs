//! A project's file, which Ansible reads as JSON if it is that, and else as YAML.

use std::sync::Arc;

use value::yaml::{self, Node};
use value::{Diagnostic, Source, Span, TextKind, Value, json};

/// YAML reads nearly all JSON alike, and knows the place of each part. It differs in a few things, such as `1e3`.
pub(crate) fn parse(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let as_yaml = yaml::load(source);
    match as_json(source.text()) {
        Some(value) if !as_yaml.as_ref().is_ok_and(|node| node.value.same(&value)) => {
            Ok(Node::from_value(&value, &Span::whole(source)))
        }
        _ => as_yaml,
    }
}

pub(crate) fn as_json(text: &str) -> Option<Value> {
    json::parse_as(text, TextKind::Plain).ok().map(|value| decode_markers(&value))
}

/// JSON has no tags, so Ansible writes `!unsafe` and `!vault` as maps with one special key.
pub(crate) fn decode_markers(value: &Value) -> Value {
    match value {
        Value::Map(map) => match (map.get("__ansible_unsafe"), map.get("__ansible_vault")) {
            (Some(data), _) => data.mark_unsafe(),
            (_, Some(ciphertext)) => ciphertext.with_text_kind(TextKind::Vault),
            _ => map.iter().map(|(key, value)| (key, decode_markers(value))).collect(),
        },
        Value::List(items) => items.iter().map(decode_markers).collect(),
        other => other.clone(),
    }
}
