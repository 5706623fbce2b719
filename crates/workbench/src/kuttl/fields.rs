//! Reading kuttl's own objects strictly: a key that we would not honour is an error.

use std::time::Duration;

use value::Diagnostic;
use value::yaml::Node;

use crate::Result;

const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

pub(super) fn only_keys(node: &Node, what: &str, known: &[&str]) -> Result<()> {
    node.only_keys(known).map_err(|mut problem| {
        problem.message = format!("{} in {what}", problem.message);
        problem
    })
}

fn typed<'a, T>(node: &'a Node, key: &str, what: &str, read: impl Fn(&'a Node) -> Option<T>) -> Result<Option<T>> {
    let wrong = |field: &Node| Diagnostic::error(format!("`{key}` must be {what}")).at(&field.span);
    node.get(key).filter(|field| !field.is_null()).map(|field| read(field).ok_or_else(|| wrong(field))).transpose()
}

pub(super) fn text<'a>(node: &'a Node, key: &str) -> Result<Option<&'a str>> {
    typed(node, key, "text", Node::as_str)
}

pub(super) fn flag(node: &Node, key: &str) -> Result<bool> {
    typed(node, key, "true or false", |field| field.value.as_bool()).map(Option::unwrap_or_default)
}

pub(super) fn list<'a>(node: &'a Node, key: &str) -> Result<&'a [Node]> {
    typed(node, key, "a list", Node::as_list).map(Option::unwrap_or_default)
}

/// As in kuttl, 0 means the default and a negative number no limit.
pub(super) fn timeout(node: &Node) -> Result<Option<Duration>> {
    let seconds = typed(node, "timeout", "a whole number of seconds", |field| field.value.as_int())?;
    let limit = |seconds| u64::try_from(seconds).map_or(LONGEST_TIMEOUT, Duration::from_secs).min(LONGEST_TIMEOUT);
    Ok(seconds.filter(|seconds| *seconds != 0).map(limit))
}
