//! Which keywords may stand where, and reading those that are inherited.

use std::sync::Arc;

use value::yaml::Node;
use value::{Diagnostic, Map, Text, Value};

use super::{LoadError, Result, invalid};
use crate::plan::{Keywords, Place};

/// Groups of keywords, each as words with spaces between.
#[derive(Clone, Copy)]
pub(super) struct Allowed {
    owner: &'static str,
    groups: &'static [&'static str],
}

const EVERYWHERE: &str = "name vars tags collections connection port remote_user module_defaults environment no_log \
    run_once ignore_errors ignore_unreachable check_mode diff any_errors_fatal throttle timeout debugger become \
    become_method become_user become_flags become_exe";
const BELOW_PLAYS: &str = "when delegate_to delegate_facts";
const OF_TASKS: &str = "action local_action args async changed_when delay failed_when loop loop_control notify poll \
    register retries until";

pub(super) const PLAY: Allowed = Allowed {
    owner: "Play",
    groups: &[
        EVERYWHERE,
        "hosts gather_facts gather_subset gather_timeout fact_path vars_files vars_prompt roles handlers pre_tasks \
         tasks post_tasks force_handlers max_fail_percentage serial strategy order user",
    ],
};
pub(super) const PLAYBOOK_IMPORT: Allowed = Allowed { owner: "PlaybookInclude", groups: &[EVERYWHERE, "when"] };
pub(super) const ROLE: Allowed = Allowed { owner: "RoleInclude", groups: &[EVERYWHERE, BELOW_PLAYS, "role"] };
pub(super) const ROLE_META: Allowed = Allowed {
    owner: "RoleMetadata",
    groups: &[EVERYWHERE, "allow_duplicates dependencies galaxy_info argument_specs"],
};
pub(super) const BLOCK: Allowed =
    Allowed { owner: "Block", groups: &[EVERYWHERE, BELOW_PLAYS, "block rescue always notify"] };
pub(super) const TASK: Allowed = Allowed { owner: "Task", groups: &[EVERYWHERE, BELOW_PLAYS, OF_TASKS] };
pub(super) const HANDLER: Allowed =
    Allowed { owner: "Handler", groups: &[EVERYWHERE, BELOW_PLAYS, OF_TASKS, "listen"] };
pub(super) const INCLUDE: Allowed = Allowed {
    owner: "TaskInclude",
    groups: &[
        "action args collections debugger ignore_errors listen loop loop_control name no_log register run_once tags timeout vars when",
    ],
};
pub(super) const LOOP_CONTROL: Allowed =
    Allowed { owner: "LoopControl", groups: &["loop_var index_var label pause extended extended_allitems break_when"] };

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

impl Allowed {
    pub(super) fn names(self) -> impl Iterator<Item = &'static str> {
        self.groups.iter().flat_map(|group| group.split(' '))
    }

    pub(super) fn has(self, key: &Node) -> bool {
        key.as_str().is_some_and(|key| self.names().any(|name| name == key))
    }

    /// Fails unless `node` is a map whose keys are all allowed here or `excused`.
    pub(super) fn check(self, node: &Node, excused: impl Fn(&Node) -> bool) -> Result<()> {
        let entries = node.as_map().ok_or_else(|| invalid(format!("a {} must be a map", self.owner), &node.span))?;
        entries.iter().find(|(key, _)| !self.has(key) && !excused(key)).map_or(Ok(()), |(key, _)| Err(self.refuse(key)))
    }

    pub(super) fn refuse(self, key: &Node) -> LoadError {
        let error =
            Diagnostic::error(format!("'{}' is not a valid attribute for a {}", key.value, self.owner)).at(&key.span);
        match value::nearest(&key.value.to_text(), self.names()) {
            _ if self.owner == INCLUDE.owner && TASK.has(key) => error.hint("put it under `apply`, or use an import"),
            Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
            None => error,
        }
        .into()
    }
}

/// Whether Ansible takes it as a variable's name.
pub(crate) fn is_identifier(name: &Value) -> bool {
    name.as_str().is_some_and(|name| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_')
            && !(name.len() <= "continue".len() && PYTHON_KEYWORDS.split(' ').any(|keyword| keyword == name))
    })
}

/// A keyword's value, unless it is missing or null.
pub(super) fn given(node: &Node, key: &str) -> Option<Node> {
    node.get(key).filter(|value| !value.is_null()).cloned()
}

/// The items of a keyword that takes one value or a list.
pub(super) fn listed<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key)
        .filter(|value| !value.is_null())
        .map_or(&[], |value| value.as_list().unwrap_or(std::slice::from_ref(value)))
}

/// Conditions, as text that knows its place and is parsed once.
pub(super) fn conditions(node: &Node, key: &str) -> Vec<Value> {
    listed(node, key).iter().map(|item| located(&item.value, item)).collect()
}

pub(super) fn located(value: &Value, written: &Node) -> Value {
    match value {
        Value::Text(text) if text.span().is_none() => Text::located(text, text.kind(), written.span.clone()).into(),
        other => other.clone(),
    }
}

pub(super) fn inherited(node: &Node) -> Result<Keywords> {
    let defaults = |entry: &Node| {
        let map = entry.value.as_map().cloned();
        map.ok_or_else(|| {
            invalid("`module_defaults` takes a map from names of modules to their arguments", &entry.span)
        })
    };
    Ok(Keywords {
        vars: variables(node)?,
        when: conditions(node, "when"),
        tags: tags(node),
        environment: listed(node, "environment").to_vec(),
        module_defaults: listed(node, "module_defaults").iter().map(defaults).collect::<Result<_>>()?,
        notify: given(node, "notify"),
        ignore_errors: given(node, "ignore_errors"),
        no_log: given(node, "no_log"),
        check_mode: given(node, "check_mode"),
        diff: given(node, "diff"),
        timeout: given(node, "timeout"),
        delegate_to: given(node, "delegate_to"),
        escalate: given(node, "become"),
        escalate_to: given(node, "become_user"),
    })
}

/// `place`, with the `collections` of `node` if it has any.
pub(super) fn with_collections(place: &Arc<Place>, node: &Node) -> Arc<Place> {
    match listed(node, "collections") {
        [] => place.clone(),
        names => Arc::new(Place {
            collections: names.iter().map(|name| name.value.to_text()).collect(),
            ..Place::clone(place)
        }),
    }
}

/// A list of maps, which Ansible has retired, still counts.
fn variables(node: &Node) -> Result<Map> {
    let mut variables = Map::new();
    for group in listed(node, "vars") {
        let entries = group.as_map().ok_or_else(|| invalid("`vars` must be a map", &group.span))?;
        for (name, value) in entries {
            if !is_identifier(&name.value) {
                let error = Diagnostic::error(format!("'{}' is not a valid variable name", name.value)).at(&name.span);
                return Err(error.hint("use letters, digits and `_`, and no word that Python reserves").into());
            }
            variables.insert(&name.value, &value.value);
        }
    }
    Ok(variables)
}

fn tags(node: &Node) -> Vec<Value> {
    match node.value.get("tags") {
        Some(tags @ Value::Text(names)) if !tags.has_templates() => {
            names.split(',').map(|name| name.trim().into()).collect()
        }
        _ => listed(node, "tags").iter().map(Node::to_value).collect(),
    }
}
