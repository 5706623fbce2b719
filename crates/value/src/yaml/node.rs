//! A document's tree, with the place of every node.

use std::sync::Arc;

use crate::{Diagnostic, Span, Value, nearest};

/// A part of a YAML file. Aliases and `<<` merges are resolved, and of equal keys the last value stands.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub kind: NodeKind,
    /// All that the node holds, without places. Shared with its parent's value.
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Scalar,
    List(Arc<[Node]>),
    Map(Arc<[(Node, Node)]>),
}

impl Node {
    pub fn scalar(value: Value, span: Span) -> Self {
        Self { span, kind: NodeKind::Scalar, value }
    }

    pub fn list(items: Vec<Node>, span: Span) -> Self {
        let value = items.iter().map(|item| item.value.clone()).collect();
        Self { span, kind: NodeKind::List(items.into()), value }
    }

    /// The keys must differ from each other.
    pub fn map(entries: Vec<(Node, Node)>, span: Span) -> Self {
        let value = entries.iter().map(|(key, value)| (&key.value, &value.value)).collect();
        Self { span, kind: NodeKind::Map(entries.into()), value }
    }

    /// A tree for a value that has no file of its own: every node is at `span`.
    pub fn from_value(value: &Value, span: &Span) -> Self {
        let node = |value| Self::from_value(value, span);
        let kind = match value {
            Value::List(items) | Value::Tuple(items) => NodeKind::List(items.iter().map(node).collect()),
            Value::Map(map) => NodeKind::Map(map.iter().map(|(key, value)| (node(key), node(value))).collect()),
            _ => NodeKind::Scalar,
        };
        Self { span: span.clone(), kind, value: value.clone() }
    }

    pub fn to_value(&self) -> Value {
        self.value.clone()
    }

    pub fn is_null(&self) -> bool {
        self.value.is_none()
    }

    pub fn as_str(&self) -> Option<&str> {
        self.value.as_str()
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        if let NodeKind::List(items) = &self.kind { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&[(Node, Node)]> {
        if let NodeKind::Map(entries) = &self.kind { Some(entries) } else { None }
    }

    /// The key and value nodes of a map's entry.
    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.as_map()?.get(crate::MapKey::position(key, self.value.as_map()?)?)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Fails unless this is a map whose keys are all among `known`.
    pub fn only_keys(&self, known: &[&str]) -> Result<(), Diagnostic> {
        let entries = self.as_map().ok_or_else(|| Diagnostic::error("expected a map").at(&self.span))?;
        let Some((key, _)) = entries.iter().find(|(key, _)| !known.iter().any(|name| key.value == *name)) else {
            return Ok(());
        };
        let hint = match nearest(&key.value.to_text(), known) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        Err(Diagnostic::error(format!("unknown key `{}`", key.value)).at(&key.span).hint(hint))
    }
}
