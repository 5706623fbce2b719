//! Writes values as `yaml.dump` does over libyaml.

use std::collections::{HashMap, HashSet, VecDeque};

use base64::Engine;
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::resolve::{Type, implicit_type};
use crate::python::{self, Error};
use crate::{Map, TextKind, Value};

/// The options of `yaml.dump`. The default is `to_yaml`'s.
#[derive(Clone, Debug)]
pub struct DumpOptions {
    pub indent: i32,
    /// Negative for no limit.
    pub width: i32,
    /// `None` puts only collections of scalars on one line.
    pub flow_style: Option<bool>,
    /// One of `"`, `'`, `|` and `>`.
    pub scalar_style: Option<char>,
    pub sort_keys: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
    /// Write a list or a map that occurs again, at the same address, as an alias.
    pub anchors: bool,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            indent: 2,
            width: 80,
            flow_style: None,
            scalar_style: None,
            sort_keys: true,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
            anchors: false,
        }
    }
}

/// Block style, unfolded, with keys in their own order: for people to read. What YAML cannot hold gives its `repr`.
pub fn to_string(value: &Value) -> String {
    let options = DumpOptions { width: -1, flow_style: Some(false), sort_keys: false, ..DumpOptions::default() };
    dump(value, &options).unwrap_or_else(|_| value.repr())
}

pub fn dump(value: &Value, options: &DumpOptions) -> Result<String, Error> {
    let mut out = Vec::new();
    let mut dumper = Dumper { emitter: Emitter::new(), options, stood_in: VecDeque::new(), anchors: HashMap::new() };
    if options.anchors {
        dumper.find_repeats(value, &mut HashSet::new());
    }
    dumper.emitter.set_output_string(&mut out);
    dumper.emitter.set_unicode(true);
    dumper.emitter.set_indent(options.indent);
    dumper.emitter.set_width(options.width);
    dumper.emitter.set_canonical(options.canonical);
    dumper.emit(Event::stream_start(Encoding::Utf8))?;
    dumper.emit(Event::document_start(None, &[], !options.explicit_start))?;
    dumper.value(value)?;
    dumper.emit(Event::document_end(!options.explicit_end))?;
    dumper.emit(Event::stream_end())?;
    let stood_in = std::mem::take(&mut dumper.stood_in);
    drop(dumper);
    Ok(restore_stand_ins(&String::from_utf8_lossy(&out), stood_in))
}

// libyaml escapes characters past U+FFFF, and this emitter does not. So each goes through as two characters that it
// does escape, and whose escapes are as wide as the real one: quoting and folding come out the same.
const STAND_IN: &str = "\u{fffe}\x01";
const STAND_IN_ESCAPED: &str = "\\uFFFE\\x01";

fn restore_stand_ins(text: &str, mut escapes: VecDeque<String>) -> String {
    let mut parts = text.split(STAND_IN_ESCAPED);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + escapes.pop_front().as_deref().unwrap_or(STAND_IN_ESCAPED) + part)
}

struct Dumper<'a> {
    emitter: Emitter<'a>,
    options: &'a DumpOptions,
    /// What belongs at each place where the output has [`STAND_IN_ESCAPED`], be it the user's own text.
    stood_in: VecDeque<String>,
    /// By address: the anchor, and whether it has been written.
    anchors: HashMap<usize, (String, bool)>,
}

impl Dumper<'_> {
    fn find_repeats(&mut self, value: &Value, seen: &mut HashSet<usize>) {
        let Some(address) = address(value) else { return };
        if !seen.insert(address) {
            let anchor = format!("id{:03}", self.anchors.len() + 1);
            self.anchors.entry(address).or_insert((anchor, false));
            return;
        }
        let values = value.as_map().into_iter().flat_map(|map| self.entries(map)).map(|(_, item)| item);
        for item in values.chain(value.items()).collect::<Vec<_>>() {
            self.find_repeats(item, seen);
        }
    }

    fn entries<'v>(&self, map: &'v Map) -> Vec<(&'v Value, &'v Value)> {
        let mut entries: Vec<_> = map.iter().collect();
        if self.options.sort_keys {
            // Keys that have no order stay as they are.
            let _ = python::sort_by_key(&mut entries, |(key, _)| key);
        }
        entries
    }

    fn value(&mut self, value: &Value) -> Result<(), Error> {
        let anchor = match address(value).and_then(|address| self.anchors.get_mut(&address)) {
            Some((anchor, true)) => {
                let alias = Event::alias(anchor);
                return self.emit(alias);
            }
            Some((anchor, written)) => {
                *written = true;
                Some(anchor.clone())
            }
            None => None,
        };
        match value {
            Value::List(items) | Value::Tuple(items) => {
                let style = if self.flows(items.iter()) { SequenceStyle::Flow } else { SequenceStyle::Block };
                self.emit(Event::sequence_start(anchor.as_deref(), Some("tag:yaml.org,2002:seq"), true, style))?;
                items.iter().try_for_each(|item| self.value(item))?;
                self.emit(Event::sequence_end())
            }
            Value::Map(map) => {
                let entries = self.entries(map);
                let style =
                    if self.flows(map.keys().chain(map.values())) { MappingStyle::Flow } else { MappingStyle::Block };
                self.emit(Event::mapping_start(anchor.as_deref(), Some("tag:yaml.org,2002:map"), true, style))?;
                entries.into_iter().try_for_each(|(key, item)| self.value(key).and_then(|()| self.value(item)))?;
                self.emit(Event::mapping_end())
            }
            Value::Text(text) if text.kind() == TextKind::Vault => self.tagged_block("!vault", text),
            Value::Text(text) => self.scalar("str", Type::Text, text),
            Value::Bytes(bytes) => {
                let lines = bytes.chunks(57).map(|line| base64::prelude::BASE64_STANDARD.encode(line) + "\n");
                self.tagged_block("tag:yaml.org,2002:binary", &lines.collect::<String>())
            }
            Value::None => self.scalar("null", Type::Null, "null"),
            Value::Bool(flag) => self.scalar("bool", Type::Bool, &flag.to_string()),
            Value::Int(_) | Value::BigInt(_) => self.scalar("int", Type::Int, &value.to_string()),
            Value::Float(number) => self.scalar("float", Type::Float, &float_text(*number)),
            Value::Date(_) | Value::DateTime(_) => self.scalar("timestamp", Type::Timestamp, &value.to_string()),
            Value::TimeDelta(_) | Value::Object(_) => {
                Err(Error::type_error(format!("cannot represent an object of type {}", value.type_name())))
            }
        }
    }

    fn flows<'v>(&self, mut children: impl Iterator<Item = &'v Value>) -> bool {
        let is_plain = |child: &Value| match child {
            Value::List(_) | Value::Tuple(_) | Value::Map(_) | Value::Bytes(_) => false,
            Value::Text(text) if text.kind() == TextKind::Vault => false,
            _ => self.options.scalar_style.is_none(),
        };
        self.options.flow_style.unwrap_or_else(|| children.all(is_plain))
    }

    fn scalar(&mut self, tag: &str, kind: Type, text: &str) -> Result<(), Error> {
        let style = match self.options.scalar_style {
            Some('"') => ScalarStyle::DoubleQuoted,
            Some('\'') => ScalarStyle::SingleQuoted,
            Some('|') => ScalarStyle::Literal,
            Some('>') => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        };
        let tag = format!("tag:yaml.org,2002:{tag}");
        let shown = self.with_stand_ins(text);
        self.emit(Event::scalar(None, Some(&tag), &shown, implicit_type(text) == kind, kind == Type::Text, style))
    }

    fn tagged_block(&mut self, tag: &str, text: &str) -> Result<(), Error> {
        self.emit(Event::scalar(None, Some(tag), text, false, false, ScalarStyle::Literal))
    }

    fn with_stand_ins(&mut self, text: &str) -> String {
        let mut shown = String::with_capacity(text.len());
        for (at, letter) in text.char_indices() {
            if letter > '\u{ffff}' {
                self.stood_in.push_back(format!("\\U{:08X}", u32::from(letter)));
                shown.push_str(STAND_IN);
                continue;
            }
            if text[at..].starts_with(STAND_IN) || text[at..].starts_with(STAND_IN_ESCAPED) {
                self.stood_in.push_back(STAND_IN_ESCAPED.to_owned());
            }
            shown.push(letter);
        }
        shown
    }

    fn emit(&mut self, event: Event) -> Result<(), Error> {
        self.emitter.emit(event).map_err(|error| Error::value_error(error.to_string()))
    }
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::Tuple(items) if items.is_empty() => None,
        _ => value.as_list().map(crate::List::identity).or_else(|| value.as_map().map(Map::identity)),
    }
}

fn float_text(number: f64) -> String {
    match python::float_repr(number).as_str() {
        "nan" => ".nan".to_owned(),
        "inf" => ".inf".to_owned(),
        "-inf" => "-.inf".to_owned(),
        text if text.contains('.') => text.to_owned(),
        text => text.replacen('e', ".0e", 1),
    }
}
