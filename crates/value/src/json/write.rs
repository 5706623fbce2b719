//! Writes values as JSON, byte for byte as `json.dumps` would.

use std::fmt::Write;

use crate::python::{self, Error};
use crate::{Map, TextKind, Value};

/// Compact UTF-8 JSON, for requests and logs. What JSON cannot hold is written as its text.
pub fn to_string(value: &Value) -> String {
    dump(value, &Style::COMPACT).unwrap_or_default()
}

pub fn to_vec(value: &Value) -> Vec<u8> {
    to_string(value).into_bytes()
}

pub fn dump(value: &Value, style: &Style<'_>) -> Result<String, Error> {
    let mut writer = Writer { out: String::with_capacity(256), style, level: 0 };
    writer.value(value)?;
    Ok(writer.out)
}

/// The options of `json.dumps`. Dates become ISO text and vault text `{"__ansible_vault": ...}`, as in Ansible.
#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    /// One level of indentation; `None` keeps all on one line.
    pub indent: Option<&'a str>,
    pub item_separator: &'a str,
    pub key_separator: &'a str,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// Fail where Python would, rather than write a value's text.
    pub strict: bool,
}

impl Style<'_> {
    pub const COMPACT: Self = Self {
        indent: None,
        item_separator: ",",
        key_separator: ":",
        sort_keys: false,
        ensure_ascii: false,
        strict: false,
    };
    /// `json.dumps` with no options.
    pub const PYTHON: Self =
        Self { item_separator: ", ", key_separator: ": ", ensure_ascii: true, strict: true, ..Self::COMPACT };
    /// For people to read.
    pub const PRETTY: Self = Self { indent: Some("  "), key_separator: ": ", ..Self::COMPACT };
}

struct Writer<'a> {
    out: String,
    style: &'a Style<'a>,
    level: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> Result<(), Error> {
        match value {
            Value::Text(text) if text.kind() == TextKind::Vault => {
                self.map(&Map::new().with("__ansible_vault", text.as_str()))?;
            }
            Value::Text(text) => self.string(text),
            Value::Map(map) => self.map(map)?,
            Value::List(items) | Value::Tuple(items) => self.container(['[', ']'], items.iter(), Self::value)?,
            Value::Date(date) => self.string(&date.to_string()),
            Value::DateTime(time) => self.string(&time.isoformat('T')),
            Value::Bytes(_) | Value::TimeDelta(_) | Value::Object(_) if self.style.strict => {
                return Err(Error::type_error(format!(
                    "Object of type {} is not JSON serializable",
                    value.type_name()
                )));
            }
            Value::Bytes(bytes) => self.string(&String::from_utf8_lossy(bytes)),
            Value::TimeDelta(_) | Value::Object(_) => self.string(&value.to_string()),
            bare => self.bare(bare),
        }
        Ok(())
    }

    fn bare(&mut self, value: &Value) {
        let word = match value {
            Value::None => "null",
            Value::Bool(true) => "true",
            Value::Bool(false) => "false",
            Value::Float(number) if number.is_nan() => "NaN",
            Value::Float(f64::INFINITY) => "Infinity",
            Value::Float(f64::NEG_INFINITY) => "-Infinity",
            number => {
                let _ = python::write_repr(&mut self.out, number);
                return;
            }
        };
        self.out.push_str(word);
    }

    fn map(&mut self, map: &Map) -> Result<(), Error> {
        if !self.style.sort_keys {
            return self.container(['{', '}'], map.iter(), Self::member);
        }
        let mut entries: Vec<_> = map.iter().collect();
        match python::sort_by_key(&mut entries, |(key, _)| key) {
            Err(error) if self.style.strict => return Err(error),
            Err(_) => entries.sort_by_cached_key(|(key, _)| key.to_text()),
            Ok(()) => {}
        }
        self.container(['{', '}'], entries.into_iter(), Self::member)
    }

    fn member(&mut self, (key, value): (&Value, &Value)) -> Result<(), Error> {
        match key {
            Value::Text(text) => self.string(text),
            _ if key.is_none() || key.is_number() => {
                self.out.push('"');
                self.bare(key);
                self.out.push('"');
            }
            _ if self.style.strict => {
                let kind = key.type_name();
                return Err(Error::type_error(format!("keys must be str, int, float, bool or None, not {kind}")));
            }
            _ => self.string(&key.to_string()),
        }
        self.out.push_str(self.style.key_separator);
        self.value(value)
    }

    fn container<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl ExactSizeIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.out.push(open);
        if items.len() > 0 {
            self.level += 1;
            for (index, item) in items.enumerate() {
                if index > 0 {
                    self.out.push_str(self.style.item_separator);
                }
                self.new_line()?;
                write(self, item)?;
            }
            self.level -= 1;
            self.new_line()?;
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self) -> Result<(), Error> {
        if self.style.strict {
            python::check_size((self.out.len() + self.level * self.style.indent.map_or(0, str::len)) as u64)?;
        }
        if let Some(indent) = self.style.indent {
            self.out.push('\n');
            (0..self.level).for_each(|_| self.out.push_str(indent));
        }
        Ok(())
    }

    fn string(&mut self, text: &str) {
        let highest = if self.style.ensure_ascii { b'~' } else { u8::MAX };
        self.out.push('"');
        let mut rest = text;
        while let Some(at) =
            rest.bytes().position(|byte| byte < 0x20 || byte == b'"' || byte == b'\\' || byte > highest)
        {
            self.out.push_str(&rest[..at]);
            let mut letters = rest[at..].chars();
            match letters.next().unwrap_or_default() {
                '"' => self.out.push_str("\\\""),
                '\\' => self.out.push_str("\\\\"),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\x08' => self.out.push_str("\\b"),
                '\x0c' => self.out.push_str("\\f"),
                other => {
                    for unit in other.encode_utf16(&mut [0; 2]) {
                        let _ = write!(self.out, "\\u{unit:04x}");
                    }
                }
            }
            rest = letters.as_str();
        }
        self.out.push_str(rest);
        self.out.push('"');
    }
}
