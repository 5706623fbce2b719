//! kuttl's rule for a match: a map may have more keys than expected, but a list must have the same length and order.

use similar::{ChangeTag, TextDiff};
use testbed::Json;
use value::yaml::Node;
use value::{Span, TextKind};

/// A field in which an object differs from what was expected.
pub(crate) struct Mismatch {
    /// As in `spec.ports[0].port`.
    pub(crate) path: String,
    pub(crate) missing: bool,
    pub(crate) span: Span,
}

/// `node` is where `expected` is written.
pub(crate) fn first_mismatch(expected: &Json, node: &Node, actual: &Json) -> Option<Mismatch> {
    let within = |step: String, mut inner: Mismatch| {
        let joint = if inner.path.is_empty() || inner.path.starts_with('[') { "" } else { "." };
        inner.path = format!("{step}{joint}{}", inner.path);
        inner
    };
    let here = |node: &Node, missing| Mismatch { path: String::new(), missing, span: node.span.clone() };
    match (expected, actual) {
        (Json::Object(expected), Json::Object(actual)) => expected.iter().find_map(|(key, expected)| {
            let (written_key, written) = node.entry(key).map_or((node, node), |(key, value)| (key, value));
            let inner = match actual.get(key) {
                Some(actual) => first_mismatch(expected, written, actual)?,
                None => here(written_key, true),
            };
            Some(within(key.clone(), inner))
        }),
        (Json::Array(expected), Json::Array(actual)) if expected.len() == actual.len() => {
            expected.iter().zip(actual).enumerate().find_map(|(index, (expected, actual))| {
                let written = node.as_list().and_then(|items| items.get(index)).unwrap_or(node);
                Some(within(format!("[{index}]"), first_mismatch(expected, written, actual)?))
            })
        }
        _ if expected == actual || (expected.is_f64() && expected.as_f64() == actual.as_f64()) => None,
        _ => Some(here(node, false)),
    }
}

/// The two as YAML, line against line. Of `actual`, only what `expected` speaks of is shown.
pub(super) fn diff(expected: &Json, actual: &Json) -> String {
    let (mut expected, mut actual) = (expected.clone(), relevant_part(expected, actual));
    if expected["kind"] == "Secret" {
        hide_values(&mut expected, &mut actual);
    }
    let (expected, actual) = (yaml(&expected), yaml(&actual));
    let lines = TextDiff::from_lines(&expected, &actual);
    let groups = lines.grouped_ops(6);
    let groups = groups.iter().map(|group| {
        let changes = group.iter().flat_map(|operation| lines.iter_changes(operation));
        let sign = |tag| match tag {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        changes.map(|change| format!("{} {}", sign(change.tag()), change.value())).collect::<String>()
    });
    format!("- expected, + found\n{}", groups.collect::<Vec<_>>().join("  ...\n").trim_end())
}

fn relevant_part(expected: &Json, actual: &Json) -> Json {
    match (expected, actual) {
        (Json::Object(expected), Json::Object(actual)) => {
            let shared = expected.iter().filter_map(|(key, expected)| Some((key, expected, actual.get(key)?)));
            shared.map(|(key, expected, actual)| (key.clone(), relevant_part(expected, actual))).collect()
        }
        (Json::Array(expected), Json::Array(actual)) => {
            let model = |index| expected.get(index).unwrap_or(&Json::Null);
            actual.iter().enumerate().map(|(index, actual)| relevant_part(model(index), actual)).collect()
        }
        _ => actual.clone(),
    }
}

fn hide_values(expected: &mut Json, actual: &mut Json) {
    let same: Vec<String> = (expected["data"].as_object().into_iter().flatten())
        .filter(|(key, value)| actual["data"][key] == **value)
        .map(|(key, _)| key.clone())
        .collect();
    for (secret, other) in [(expected, "(hidden)"), (actual, "(hidden, and different)")] {
        for field in ["data", "stringData"] {
            for (key, value) in secret.get_mut(field).and_then(Json::as_object_mut).into_iter().flatten() {
                *value = if same.contains(key) { "(hidden)" } else { other }.into();
            }
        }
        // kubectl keeps a copy of the whole Secret here.
        if let Some(copy) =
            secret.pointer_mut("/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration")
        {
            *copy = "(hidden)".into();
        }
    }
}

fn yaml(object: &Json) -> String {
    let text = object.to_string();
    value::json::parse_as(&text, TextKind::Plain).map_or(text, |value| value::yaml::to_string(&value))
}
