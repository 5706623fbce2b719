//! YAML 1.1 as PyYAML reads and writes it, with Ansible's `!unsafe` and `!vault` tags.

mod dump;
mod load;
mod node;
mod resolve;

use std::sync::Arc;

pub use dump::{DumpOptions, dump, to_string};
pub use node::{Node, NodeKind};

use crate::{Diagnostic, Source, Span, TextKind, Value};

/// How much aliases may add to one stream, in bytes of the expanded text.
pub const MAX_ALIAS_BYTES: u64 = 32 << 20;

/// Reads a project's file that holds one document, keeping the place of every node. Empty documents do not count;
/// with none left the node is null. Its text is of the kind `Yaml`, and templates are located.
pub fn load(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let mut documents = load_all(source)?.into_iter();
    let first = documents.next().unwrap_or_else(|| Node::scalar(Value::None, Span::new(source, 0..0)));
    documents.next().map_or(Ok(first), |second| Err(second_document(&second.span)))
}

/// As [`load`], for any number of documents. Empty ones are dropped.
pub fn load_all(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    let mut documents = load::documents::<Node>(source, TextKind::Yaml)?;
    documents.retain(|(node, _)| !node.is_null());
    Ok(documents.into_iter().map(|(node, _)| node).collect())
}

/// As [`load_all`], for a file that `kubectl` would read: there `12:30` and `2024-01-01` are text, and `y` is true.
pub fn load_manifests(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    let documents = load::documents_typed_by::<Node>(resolve::kubernetes_type, source, TextKind::Plain)?;
    Ok(documents.into_iter().map(|(node, _)| node).filter(|node| !node.is_null()).collect())
}

/// `yaml.safe_load`: reads text of one document, whose strings become `kind`.
///
/// The text may be secret, so an error gives line and column in its message and has no span.
pub fn parse(text: &str, kind: TextKind) -> Result<Value, Diagnostic> {
    let mut documents = load::documents::<Value>(&Source::new("", text), kind).map_err(without_source)?.into_iter();
    let first = documents.next().map(|(value, _)| value).unwrap_or_default();
    documents.next().map_or(Ok(first), |(_, span)| Err(without_source(second_document(&span))))
}

/// `yaml.safe_load_all`: as [`parse`], for any number of documents. An empty one gives `None`.
pub fn parse_all(text: &str, kind: TextKind) -> Result<Vec<Value>, Diagnostic> {
    let documents = load::documents::<Value>(&Source::new("", text), kind).map_err(without_source)?;
    Ok(documents.into_iter().map(|(value, _)| value).collect())
}

fn second_document(span: &Span) -> Diagnostic {
    Diagnostic::error("expected a single document in the stream but found another document")
        .at(span)
        .hint("remove the `---` above it, or move it to a file of its own")
}

fn without_source(mut error: Diagnostic) -> Diagnostic {
    if let Some(span) = error.span.take() {
        error.message = format!("{} (line {}, column {})", error.message, span.line(), span.column());
    }
    error
}
