//! Builds trees from the parser's events: tags, aliases, merges and limits.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};
use indexmap::IndexMap;

use super::resolve::{self, Type};
use super::{MAX_ALIAS_BYTES, Node};
use crate::{Diagnostic, MAX_DEPTH, MAX_PARTS, Source, Span, Text, TextKind, Value};

/// How often a text is mended where libyaml is more lenient than this parser. Each costs one more pass over it.
const MAX_MENDS: usize = 64;

/// Each document of `source`, with its place.
pub(super) fn documents<T: Tree>(source: &Arc<Source>, kind: TextKind) -> Result<Vec<(T, Span)>, Diagnostic> {
    documents_typed_by(resolve::implicit_type, source, kind)
}

pub(super) fn documents_typed_by<T: Tree>(
    type_of: fn(&str) -> Type,
    source: &Arc<Source>,
    kind: TextKind,
) -> Result<Vec<(T, Span)>, Diagnostic> {
    let mut text = Cow::Borrowed(source.text());
    let mut mends = 0;
    loop {
        let mut builder = Builder {
            source,
            kind,
            type_of,
            open: Vec::new(),
            anchors: HashMap::new(),
            aliased: 0,
            built: 0,
            documents: Vec::new(),
        };
        let Some(error) = builder.read(&text)? else { return Ok(builder.documents) };
        let at = error.marker().byte_offset().unwrap_or(text.len());
        if *error.kind() == ErrorKind::RecursionLimitExceeded {
            return Err(builder.too_deep(at..at + 1));
        }
        let Some(stand_in) = stand_in(error.kind(), text.get(at..).unwrap_or_default()).filter(|_| mends < MAX_MENDS)
        else {
            return Err(with_likely_slip(builder.error(format!("invalid YAML: {}", error.info()), at..at + 1)));
        };
        text.to_mut().replace_range(at..at + stand_in.len(), &stand_in);
        mends += 1;
    }
}

/// What to show the parser in place of the start of `rest`, if libyaml takes that: `[cat, -]` or `"a"#comment`.
fn stand_in(fault: &ErrorKind, rest: &str) -> Option<String> {
    match fault {
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => Some("_".to_owned()),
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => {
            rest.lines().next().map(|comment| " ".repeat(comment.len()))
        }
        _ => None,
    }
}

/// What can be built: nodes with their places, or bare values.
pub(super) trait Tree: Clone {
    fn scalar(value: Value, span: impl FnOnce() -> Span) -> Self;
    fn list(items: Vec<Self>, span: impl FnOnce() -> Span) -> Self;
    fn map(entries: Vec<(Self, Self)>, span: impl FnOnce() -> Span) -> Self;
    fn value(&self) -> &Value;
    /// A list's items, or a map's keys and values in turn.
    fn children(&self) -> Vec<Self>;
}

struct Builder<'a, T> {
    source: &'a Arc<Source>,
    kind: TextKind,
    type_of: fn(&str) -> Type,
    open: Vec<Open<T>>,
    anchors: HashMap<usize, T>,
    aliased: u64,
    built: usize,
    documents: Vec<(T, Span)>,
}

struct Open<T> {
    is_map: bool,
    is_unsafe: bool,
    /// `!!omap` or `!!pairs`: a list of maps with one entry each, which become pairs.
    holds_pairs: bool,
    anchor: usize,
    range: Range<usize>,
    children: Vec<T>,
    merged: Vec<T>,
    awaits_merge: bool,
}

impl<T: Tree> Builder<'_, T> {
    /// Gives back the parser's own error, if it has one.
    fn read(&mut self, text: &str) -> Result<Option<ScanError>, Diagnostic> {
        let options = granit_parser::options! {
            bom_inside_document_as_content: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
            emit_comments: false,
            flow_nesting_limit: MAX_DEPTH + 1,
            block_nesting_limit: MAX_DEPTH + 1,
        };
        for event in Parser::new_from_str_with_options(text, options) {
            match event {
                Ok((event, place)) => self.event(event, place.byte_range().unwrap_or_default())?,
                Err(error) => return Ok(Some(error)),
            }
        }
        Ok(None)
    }

    fn event(&mut self, event: Event<'_>, range: Range<usize>) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.scalar(&value, matches!(style, ScalarStyle::Plain { .. }), tag.as_deref(), anchor_id, range)
            }
            Event::SequenceStart { anchor_id, tag, .. } => self.begin(false, tag.as_deref(), anchor_id, range),
            Event::MappingStart { anchor_id, tag, .. } => self.begin(true, tag.as_deref(), anchor_id, range),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(range),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, range),
            _ => Ok(()),
        }
    }

    fn scalar(
        &mut self,
        text: &str,
        plain: bool,
        tag: Option<&Tag>,
        anchor: usize,
        range: Range<usize>,
    ) -> Result<(), Diagnostic> {
        let written = &self.source.text()[range.clone()];
        let text = match text {
            // The parser stands a `~` in for a value that was left out.
            "~" if plain && !written.starts_with('~') => "",
            "_" if written == "-" => written,
            _ => text,
        };
        let mut kind = if self.in_unsafe() { TextKind::Unsafe } else { self.kind };
        let tag = tag.map(tag_name);
        let scalar_type = match tag.as_deref() {
            None if !plain => Type::Text,
            None | Some("!") => (self.type_of)(text),
            Some("!!str") => Type::Text,
            Some("!!python/unicode") if self.kind == TextKind::Yaml => Type::Text,
            Some("!!null") => Type::Null,
            Some("!!bool") => Type::Bool,
            Some("!!int") => Type::Int,
            Some("!!float") => Type::Float,
            Some("!!timestamp") => Type::Timestamp,
            Some("!!merge") => Type::Merge,
            Some("!!binary") => {
                let bytes = base64::prelude::BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
                let bytes = bytes.map_err(|_| self.error("failed to decode base64 data", range.clone()))?;
                return self.add(T::scalar(Value::Bytes(bytes.into()), || self.span(&range)), anchor, range);
            }
            Some(name @ ("!unsafe" | "!vault" | "!vault-encrypted")) if self.kind == TextKind::Yaml => {
                kind = if name == "!unsafe" { TextKind::Unsafe } else { TextKind::Vault };
                Type::Text
            }
            Some(other) => return Err(self.unknown_tag(other, range)),
        };
        let value = match (scalar_type, self.open.last_mut().filter(|open| open.awaits_key())) {
            (Type::Merge, Some(map)) => {
                map.awaits_merge = true;
                return Ok(());
            }
            // What a template leaves of `{{ name }}: value` if the name is empty.
            (Type::Null, Some(_)) if text.is_empty() && tag.is_none() && anchor == 0 => {
                return Err(self.error("invalid YAML: did not find expected key", range));
            }
            (Type::Text, _) | (Type::Equals, Some(_)) => {
                let located = kind == TextKind::Vault || (kind == TextKind::Yaml && Text::looks_like_template(text));
                Value::Text(if located { Text::located(text, kind, self.span(&range)) } else { Text::new(text, kind) })
            }
            _ => resolve::construct(text, scalar_type).ok_or_else(|| {
                let name = format!("{scalar_type:?}").to_lowercase();
                self.error(format!("YAML reads this as a {name}, but it is not a valid one here"), range.clone())
                    .hint("put it in quotes if it is text")
            })?,
        };
        self.add(T::scalar(value, || self.span(&range)), anchor, range)
    }

    fn begin(&mut self, is_map: bool, tag: Option<&Tag>, anchor: usize, range: Range<usize>) -> Result<(), Diagnostic> {
        if self.open.len() == MAX_DEPTH {
            return Err(self.too_deep(range));
        }
        let tag = tag.map(tag_name);
        let holds_pairs = matches!(tag.as_deref(), Some("!!omap" | "!!pairs"));
        let is_unsafe = match (tag.as_deref(), is_map) {
            (None | Some("!"), _) | (Some("!!map"), true) | (Some("!!seq" | "!!omap" | "!!pairs"), false) => {
                self.in_unsafe()
            }
            (Some("!unsafe"), _) if self.kind == TextKind::Yaml => true,
            (Some(other), _) => return Err(self.unknown_tag(other, range)),
        };
        let (children, merged) = (Vec::new(), Vec::new());
        self.open.push(Open { is_map, is_unsafe, holds_pairs, anchor, range, children, merged, awaits_merge: false });
        Ok(())
    }

    fn end(&mut self, closer: Range<usize>) -> Result<(), Diagnostic> {
        let Some(Open { is_map, holds_pairs, anchor, mut range, children, mut merged, .. }) = self.open.pop() else {
            return Ok(());
        };
        if self.source.text()[closer.clone()].starts_with([']', '}']) {
            range.end = closer.end;
        }
        let tree = if is_map {
            merged.extend(children);
            let mut flat = merged.into_iter();
            T::map(std::iter::from_fn(|| flat.next().zip(flat.next())).collect(), || self.span(&range))
        } else if holds_pairs {
            if children.iter().any(|item| item.value().as_map().is_none_or(|entry| entry.len() != 1)) {
                return Err(self.error("expected mappings with one entry each", range));
            }
            T::list(children.iter().map(|entry| T::list(entry.children(), || self.span(&range))).collect(), || {
                self.span(&range)
            })
        } else {
            T::list(children, || self.span(&range))
        };
        self.add(tree, anchor, range)
    }

    fn alias(&mut self, anchor: usize, range: Range<usize>) -> Result<(), Diagnostic> {
        let Some(tree) = self.anchors.get(&anchor).cloned() else {
            return Err(self.error("an alias cannot stand inside the node that it names", range));
        };
        self.aliased += tree.value().weight();
        if self.aliased > MAX_ALIAS_BYTES {
            let message = format!("aliases expand to more than the limit of {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(self.error(message, range));
        }
        if self.open.len() + tree.value().depth() > MAX_DEPTH {
            return Err(self.too_deep(range));
        }
        self.add(tree, 0, range)
    }

    fn add(&mut self, tree: T, anchor: usize, range: Range<usize>) -> Result<(), Diagnostic> {
        self.built += 1;
        if self.built > MAX_PARTS {
            return Err(self.error(format!("more than the limit of {MAX_PARTS} values"), range));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, tree.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push((tree, Span::new(self.source, range)));
            return Ok(());
        };
        parent.range.end = parent.range.end.max(range.end);
        if std::mem::take(&mut parent.awaits_merge) {
            let maps = if tree.value().as_list().is_some() { tree.children() } else { vec![tree] };
            if maps.iter().any(|map| map.value().as_map().is_none()) {
                return Err(self.error("expected a mapping or list of mappings for merging", range));
            }
            // Of several merged maps the first wins, so it goes in last.
            parent.merged.extend(maps.iter().rev().flat_map(T::children));
        } else if parent.awaits_key() && !tree.value().is_hashable() {
            return Err(with_likely_slip(self.error("invalid YAML: found unhashable key", range)));
        } else {
            parent.children.push(tree);
        }
        Ok(())
    }

    fn in_unsafe(&self) -> bool {
        self.open.last().is_some_and(|open| open.is_unsafe)
    }

    fn span(&self, range: &Range<usize>) -> Span {
        Span::new(self.source, range.clone())
    }

    fn error(&self, message: impl Into<String>, range: Range<usize>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span(&range))
    }

    fn too_deep(&self, range: Range<usize>) -> Diagnostic {
        self.error(format!("nested deeper than the limit of {MAX_DEPTH} levels"), range)
    }

    fn unknown_tag(&self, tag: &str, range: Range<usize>) -> Diagnostic {
        self.error(format!("could not determine a constructor for the tag '{tag}'"), range)
            .hint("put text that starts with `!` in quotes")
    }
}

impl<T> Open<T> {
    fn awaits_key(&self) -> bool {
        self.is_map && !self.awaits_merge && self.children.len().is_multiple_of(2)
    }
}

fn tag_name(tag: &Tag) -> String {
    let name = format!("{}{}", tag.handle(), tag.suffix());
    name.strip_prefix("tag:yaml.org,2002:").map_or_else(|| name.clone(), |core| format!("!!{core}"))
}

/// The parser may notice a slip a line late, or point at where the value before it began.
fn with_likely_slip(error: Diagnostic) -> Diagnostic {
    let Some(span) = &error.span else { return error };
    let line = |number: usize| span.source().text().lines().nth(number.wrapping_sub(1)).unwrap_or_default();
    let [before, own, after] = [span.line() - 1, span.line(), span.line() + 1].map(line);
    if own.contains(": {{") || own.contains("- {{") {
        error.hint("a value that starts with `{{` must be in quotes")
    } else if [own, after].iter().any(|line| line.trim_start_matches(' ').starts_with('\t')) {
        error.hint("indent with spaces, not tabs")
    } else if [before, own].iter().any(|line| line.contains(":\u{a0}")) {
        error.hint("a colon here is followed by a no-break space; type an ordinary one")
    } else {
        error
    }
}

impl Tree for Value {
    fn scalar(value: Value, _: impl FnOnce() -> Span) -> Self {
        value
    }

    fn list(items: Vec<Self>, _: impl FnOnce() -> Span) -> Self {
        Self::List(items.into())
    }

    fn map(entries: Vec<(Self, Self)>, _: impl FnOnce() -> Span) -> Self {
        entries.into_iter().collect()
    }

    fn value(&self) -> &Value {
        self
    }

    fn children(&self) -> Vec<Self> {
        match self {
            Self::Map(map) => map.iter().flat_map(|(key, value)| [key.clone(), value.clone()]).collect(),
            other => other.items().to_vec(),
        }
    }
}

impl Tree for Node {
    fn scalar(value: Value, span: impl FnOnce() -> Span) -> Self {
        Self::scalar(value, span())
    }

    fn list(items: Vec<Self>, span: impl FnOnce() -> Span) -> Self {
        Self::list(items, span())
    }

    fn map(entries: Vec<(Self, Self)>, span: impl FnOnce() -> Span) -> Self {
        let unique: IndexMap<_, _> = entries.into_iter().map(|entry| (entry.0.value.clone(), entry)).collect();
        // Of equal keys such as `1` and `true`, Python keeps the first.
        let entries = unique.into_iter().map(|(first, (key, value))| (Self::scalar(first, key.span), value));
        Self::map(entries.collect(), span())
    }

    fn value(&self) -> &Value {
        &self.value
    }

    fn children(&self) -> Vec<Self> {
        match self.as_map() {
            Some(entries) => entries.iter().flat_map(|(key, value)| [key.clone(), value.clone()]).collect(),
            None => self.as_list().unwrap_or_default().to_vec(),
        }
    }
}
