//! `kegd.yaml`, checked but not yet rendered.

use std::sync::Arc;

use readiness::Retries;
use template::TemplateFile;
use value::yaml::Node;
use value::{Diagnostic, Source, Span, Value, nearest};

type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) struct Strategy {
    /// The operation that empties and removes the keg.
    pub(crate) cleanup_on: String,
    pub(crate) compose: Vec<Compose>,
}

pub(crate) struct Compose {
    pub(crate) name: String,
    pub(crate) cleanup_on: Option<String>,
    pub(crate) unique_by: Vec<Field>,
    pub(crate) deploy: Vec<Deploy>,
    pub(crate) check_ready: Option<(Field, Retries)>,
    pub(crate) get_outputs: Option<Field>,
}

pub(crate) struct Deploy {
    pub(crate) action: Action,
    pub(crate) cleanup: Cleanup,
    pub(crate) span: Span,
}

pub(crate) enum Action {
    Objects(Field),
    Object(Value),
    Helm(Box<Helm>),
}

pub(crate) struct Helm {
    pub(crate) chart: Field,
    pub(crate) name: Field,
    pub(crate) namespace: Option<Field>,
    pub(crate) values: Vec<Field>,
    pub(crate) set_files: Vec<(Field, Field)>,
    pub(crate) wait: bool,
    pub(crate) timeout_seconds: Option<i64>,
}

/// `immediateCleanupOn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cleanup {
    Never,
    Success,
    Failure,
    Always,
}

impl Cleanup {
    pub(crate) fn applies(self, succeeded: bool) -> bool {
        self == Self::Always || self == if succeeded { Self::Success } else { Self::Failure }
    }
}

/// One string of `kegd.yaml` that is a template.
pub(crate) struct Field {
    pub(crate) template: TemplateFile,
    pub(crate) span: Span,
}

impl Field {
    fn new(text: String, node: &Node) -> Self {
        Self { template: TemplateFile::new(Source::new(node.span.path(), text)), span: node.span.clone() }
    }

    fn parse(node: &Node) -> Result<Self> {
        Ok(Self::new(text(node)?, node))
    }

    pub(crate) fn written(&self) -> &str {
        self.template.source().text()
    }
}

impl Strategy {
    /// Also gives warnings, for the keys that the driver ignores.
    pub(crate) fn parse(source: &Arc<Source>) -> Result<(Self, Vec<Diagnostic>)> {
        let root = value::yaml::load(source)?;
        let mut warnings = Vec::new();
        if !root.is_null() {
            warnings.extend(ignored_keys(&root, &["cleanupOn", "compose"])?);
        }
        let mut compose: Vec<Compose> = Vec::new();
        for node in list(&root, "compose")? {
            warnings
                .extend(ignored_keys(node, &["name", "cleanupOn", "uniqueBy", "deploy", "checkReady", "getOutputs"])?);
            let entry = Compose::parse(node)?;
            if compose.iter().any(|other| other.name == entry.name) {
                return Err(Diagnostic::error(format!("`compose` has two entries named {}", entry.name)).at(&node.span));
            }
            compose.push(entry);
        }
        let cleanup_on = optional(&root, "cleanupOn").map_or_else(|| Ok("Delete".into()), text)?;
        Ok((Self { cleanup_on, compose }, warnings))
    }
}

impl Compose {
    fn parse(node: &Node) -> Result<Self> {
        let name = text(required(node, "name")?)?;
        let usual = [("Create", "Delete"), ("Install", "Uninstall"), ("Start", "Stop")];
        let usual = usual.iter().find(|(deploys, _)| *deploys == name).map(|(_, removes)| (*removes).into());
        let expression = |node: &Node| Ok(Field::new(format!("{{{{ {} }}}}", text(node)?), node));
        let check_ready = |check: &Node| {
            let (script, retries) =
                if check.as_map().is_some() { Retries::parse(check)? } else { (check, Retries::default()) };
            Field::parse(script).map(|script| (script, retries))
        };
        let get_outputs = |outputs: &Node| match outputs.as_map() {
            Some(_) => outputs.only_keys(&["script"]).and_then(|()| Field::parse(required(outputs, "script")?)),
            None => Field::parse(outputs),
        };
        Ok(Self {
            name,
            cleanup_on: optional(node, "cleanupOn").map(text).transpose()?.or(usual),
            unique_by: one_or_many(node, "uniqueBy").iter().map(expression).collect::<Result<_>>()?,
            deploy: list(node, "deploy")?.iter().map(Deploy::parse).collect::<Result<_>>()?,
            check_ready: optional(node, "checkReady").map(check_ready).transpose()?,
            get_outputs: optional(node, "getOutputs").map(get_outputs).transpose()?,
        })
    }
}

impl Deploy {
    fn parse(node: &Node) -> Result<Self> {
        node.only_keys(&["objects", "helm", "object", "immediateCleanupOn"])?;
        let action = match ["objects", "helm", "object"].map(|key| node.get(key)) {
            [Some(objects), None, None] => {
                objects.only_keys(&["file"])?;
                Action::Objects(Field::parse(required(objects, "file")?)?)
            }
            [None, Some(helm), None] => Action::Helm(Box::new(Helm::parse(helm)?)),
            [None, None, Some(object)] => Action::Object(inline_object(object)?),
            _ => return Err(expected("exactly one of `objects`, `helm` and `object`", node)),
        };
        let cleanup = |when: &Node| match when.as_str() {
            Some("Never") => Ok(Cleanup::Never),
            Some("Success") => Ok(Cleanup::Success),
            Some("Failure") => Ok(Cleanup::Failure),
            Some("Always") => Ok(Cleanup::Always),
            _ => Err(expected("Never, Success, Failure or Always", when)),
        };
        let cleanup = optional(node, "immediateCleanupOn").map_or(Ok(Cleanup::Never), cleanup)?;
        Ok(Self { action, cleanup, span: node.span.clone() })
    }
}

impl Helm {
    fn parse(node: &Node) -> Result<Self> {
        let keys = ["chart", "name", "namespace", "values", "setfiles", "wait", "timeout", "tags", "chartEncoded"];
        node.only_keys(&keys)?;
        let set_files = optional(node, "setfiles").map(|files| files.as_map().ok_or_else(|| expected("a map", files)));
        let set_file = |(key, file): &(Node, Node)| Ok((Field::parse(key)?, Field::parse(file)?));
        let wait = |wait: &Node| text(wait)?.to_lowercase().parse().map_err(|_| expected("true or false", wait));
        let seconds = |timeout: &Node| {
            text(timeout)?.parse().ok().filter(|seconds| *seconds > 0).ok_or_else(|| expected("whole seconds", timeout))
        };
        Ok(Self {
            chart: Field::parse(required(node, "chart")?)?,
            name: Field::parse(required(node, "name")?)?,
            namespace: optional(node, "namespace").map(Field::parse).transpose()?,
            values: one_or_many(node, "values").iter().map(Field::parse).collect::<Result<_>>()?,
            set_files: set_files.transpose()?.unwrap_or_default().iter().map(set_file).collect::<Result<_>>()?,
            wait: optional(node, "wait").map_or(Ok(false), wait)?,
            timeout_seconds: optional(node, "timeout").map(seconds).transpose()?,
        })
    }
}

fn inline_object(node: &Node) -> Result<Value> {
    node.only_keys(&["group", "kind", "name", "namespace", "config", "tags"])?;
    let config = required(node, "config")?;
    let mut object = Value::from(config.value.as_map().ok_or_else(|| expected("a map", config))?);
    for (key, path) in [("group", &["apiVersion"][..]), ("kind", &["kind"]), ("name", &["metadata", "name"])] {
        *object.entry(path) = text(required(node, key)?)?.into();
    }
    if let Some(namespace) = optional(node, "namespace") {
        *object.entry(&["metadata", "namespace"]) = text(namespace)?.into();
    }
    Ok(object)
}

fn ignored_keys(node: &Node, known: &[&str]) -> Result<Vec<Diagnostic>> {
    let keys = node.as_map().ok_or_else(|| expected("a map", node))?.iter().map(|(key, _)| key);
    let warn = |key: &Node| {
        let mut warning = Diagnostic::warning(format!("the key `{}` is ignored", key.value)).at(&key.span);
        warning.hint = nearest(&key.value.to_text(), known).map(|near| format!("did you mean `{near}`?"));
        warning
    };
    Ok(keys.filter(|key| !known.iter().any(|name| key.value == *name)).map(warn).collect())
}

fn optional<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.get(key).filter(|value| !value.is_null())
}

fn required<'a>(node: &'a Node, key: &str) -> Result<&'a Node> {
    optional(node, key).ok_or_else(|| Diagnostic::error(format!("`{key}` is missing")).at(&node.span))
}

fn list<'a>(node: &'a Node, key: &str) -> Result<&'a [Node]> {
    optional(node, key).map_or(Ok(&[]), |items| items.as_list().ok_or_else(|| expected("a list", items)))
}

fn one_or_many<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    optional(node, key).map_or(&[], |items| items.as_list().unwrap_or(std::slice::from_ref(items)))
}

fn text(node: &Node) -> Result<String> {
    match &node.value {
        Value::Map(_) if node.span.text().starts_with("{{") => {
            Err(expected("text", node).hint("put quotes around a value that starts with `{{`"))
        }
        Value::Map(_) | Value::List(_) | Value::None => Err(expected("text", node)),
        scalar => Ok(scalar.to_string()),
    }
}

fn expected(what: &str, node: &Node) -> Diagnostic {
    Diagnostic::error(format!("expected {what}")).at(&node.span)
}
