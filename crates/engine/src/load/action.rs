//! Which module a task calls and with what, in any of the ways that this can be written.

use value::yaml::Node;
use value::{Diagnostic, Text, Value};

use super::keywords::{self, Allowed};
use super::{Library, Result, invalid, key_values};
use crate::plan::{Action, Place};

const RAW: &str = "_raw_params";

pub(super) struct Call {
    pub(super) name: Node,
    pub(super) action: Action,
    pub(super) args: Node,
    pub(super) variable_args: Option<Value>,
    /// The `key=value` words after a retired `include`'s file.
    pub(super) inline_vars: Vec<(Node, Node)>,
    pub(super) is_retired_include: bool,
}

#[derive(Default)]
struct Arguments {
    entries: Vec<(Node, Node)>,
    variable: Option<Value>,
}

pub(super) fn is_with_loop(key: &Node) -> bool {
    key.as_str().is_some_and(|key| key.starts_with("with_"))
}

/// The name without `ansible.builtin.` or `ansible.legacy.`.
pub(super) fn unqualified(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or_else(|| name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

impl Library {
    pub(super) fn call(&self, task: &Node, allowed: Allowed, place: &Place) -> Result<Call> {
        let (name, written) = self.named_action(task, allowed)?;
        let text = name.value.to_text();
        let is_retired_include = unqualified(&text) == "include";
        let mut action = self.action(&text);
        if matches!(action, Action::External) && !name.value.has_templates() && !self.is_surveyed() {
            self.require_external(&name, place)?;
        }

        let is_command = matches!(action, Action::Module(module) if module.free_form) || unqualified(&text) == "raw";
        let mut args = Arguments::default();
        match task.get("args") {
            Some(more) if more.as_str().is_some() && more.value.has_templates() => {
                args.variable = Some(more.to_value())
            }
            Some(more) if more.as_str().is_some() => {
                return Err(invalid("`args` takes a map, or a template that gives one", &more.span));
            }
            more => more.into_iter().try_for_each(|more| args.add(more, is_command))?,
        }
        written.iter().try_for_each(|written| args.add(written, is_command))?;

        let takes_raw = match action {
            Action::Module(module) => module.free_form || module.open || module.param(RAW).is_some(),
            _ => is_command || !matches!(action, Action::External) || name.value.has_templates(),
        };
        if let Some((_, raw)) = (!takes_raw).then(|| args.take(RAW)).flatten() {
            if !raw.value.has_templates() {
                let error = Diagnostic::error(format!("this task '{text}' has extra params")).at(&raw.span);
                return Err(error.hint("write its arguments as a map, or as `key=value`").into());
            }
            args.variable = Some(raw.value);
        }
        if matches!(action, Action::IncludeTasks | Action::ImportTasks) {
            args.rename("file", RAW);
        }
        if matches!(action, Action::IncludeRole | Action::ImportRole) {
            args.rename("role", "name");
        }

        let mut inline_vars = Vec::new();
        if is_retired_include {
            inline_vars = args.entries.extract_if(.., |(key, _)| key.value != RAW).collect();
            let loops =
                task.as_map().unwrap_or_default().iter().any(|(key, _)| key.value == "loop" || is_with_loop(key));
            let is_fixed = !loops && args.entries.iter().all(|(_, file)| !file.value.has_templates());
            if task.value.get("static").and_then(crate::to_bool).unwrap_or(is_fixed) {
                action = Action::ImportTasks;
            }
        }
        let span = written.last().map_or(&name.span, |written| &written.span).clone();
        Ok(Call {
            name,
            action,
            args: Node::map(args.entries, span),
            variable_args: args.variable,
            inline_vars,
            is_retired_include,
        })
    }

    fn action(&self, name: &str) -> Action {
        match unqualified(name) {
            "include_tasks" | "include" => Action::IncludeTasks,
            "import_tasks" => Action::ImportTasks,
            "include_role" => Action::IncludeRole,
            "import_role" => Action::ImportRole,
            "meta" => Action::Meta,
            short => self.registry.module(short).map_or(Action::External, Action::Module),
        }
    }

    /// The module's name, and the nodes that hold its arguments.
    fn named_action(&self, task: &Node, allowed: Allowed) -> Result<(Node, Vec<Node>)> {
        let entries = task.as_map().ok_or_else(|| invalid("a task must be a map", &task.span))?;
        let is_spelled_out = |key: &Node| key.value == "action" || key.value == "local_action";
        let is_keyword = |key: &Node| allowed.has(key) || is_with_loop(key) || key.value == "static";
        let candidates: Vec<_> = entries.iter().filter(|(key, _)| is_spelled_out(key) || !is_keyword(key)).collect();
        let is_known =
            |key: &Node| is_spelled_out(key) || !matches!(self.action(&key.value.to_text()), Action::External);
        match candidates[..] {
            [] => Err(invalid("no module/action detected in task", &task.span)),
            [(key, value)] if is_spelled_out(key) => spelled_out(value),
            [(key, value)] => Ok((key.clone(), vec![value.clone()])),
            [(first, _), (second, _), ..] => {
                let slip =
                    |key: &&Node| !is_known(key) && value::nearest(&key.value.to_text(), allowed.names()).is_some();
                if let Some(key) = [second, first].into_iter().find(slip) {
                    return Err(allowed.refuse(key));
                }
                let stray = if is_known(second) && !is_known(first) { first } else { second };
                let error =
                    Diagnostic::error(format!("conflicting action statements: {}, {}", first.value, second.value));
                Err(error.at(&stray.span).hint("a task calls one module; if this is an argument, indent it").into())
            }
        }
    }

    fn require_external(&self, name: &Node, place: &Place) -> Result<()> {
        let text = name.value.to_text();
        let fallback = self.registry.fallback.as_ref();
        if fallback.is_some_and(|fallback| fallback.has_module(&self.plugin_dirs(), &place.collections, &text)) {
            return Ok(());
        }
        let hint = match self.registry.nearest_module(&text) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "a module that is not built in needs ansible-core and its collection to be installed".to_owned(),
        };
        Err(Diagnostic::error(format!("couldn't resolve module/action '{text}'")).at(&name.span).hint(hint).into())
    }
}

/// `action: copy src=a`, or `action: {module: copy, src: a}`.
fn spelled_out(value: &Node) -> Result<(Node, Vec<Node>)> {
    let line = value.get("module").unwrap_or(value);
    let text = line.value.as_text().ok_or_else(|| invalid("expected the name of a module", &line.span))?;
    let trimmed = text.trim();
    let template_end = trimmed.starts_with("{{").then(|| trimmed.find("}}")).flatten().unwrap_or_default();
    let end = trimmed[template_end..].find(char::is_whitespace).map_or(trimmed.len(), |length| template_end + length);
    let part = |part: &str| Node::scalar(Text::new(part.trim_start(), text.kind()).into(), line.span.clone());
    let beside =
        value.as_map().unwrap_or_default().iter().filter(|(key, _)| key.value != "module" && key.value != "args");
    let written = [Node::map(beside.cloned().collect(), value.span.clone()), part(&trimmed[end..])];
    Ok((part(&trimmed[..end]), written.into_iter().chain(value.get("args").cloned()).collect()))
}

impl Arguments {
    fn add(&mut self, written: &Node, is_command: bool) -> Result<()> {
        let entries = match &written.value {
            Value::None => Vec::new(),
            Value::Map(_) => written.as_map().unwrap_or_default().to_vec(),
            Value::Text(text) => {
                let node = |value: Value| Node::scalar(value, written.span.clone());
                let parsed = key_values::parse(text, is_command).map_err(|error| error.at(&written.span))?;
                parsed.into_iter().map(|(key, value)| (node(key), node(keywords::located(&value, written)))).collect()
            }
            other => {
                let error = Diagnostic::error(format!("unexpected parameter type in action: {}", other.type_name()));
                return Err(error
                    .at(&written.span)
                    .hint("give a map or text; quotes make text of a word such as `true`")
                    .into());
            }
        };
        self.entries.retain(|(known, _)| !entries.iter().any(|(key, _)| key.value == known.value));
        self.entries.extend(entries);
        Ok(())
    }

    fn take(&mut self, key: &str) -> Option<(Node, Node)> {
        let index = self.entries.iter().position(|(known, _)| known.value == key)?;
        Some(self.entries.remove(index))
    }

    /// If both are given, `to` stands.
    fn rename(&mut self, from: &str, to: &str) {
        if let Some((key, value)) = self.take(from).filter(|_| !self.entries.iter().any(|(key, _)| key.value == to)) {
            self.entries.push((Node::scalar(to.into(), key.span), value));
        }
    }
}
