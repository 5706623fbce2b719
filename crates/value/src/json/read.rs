//! Reads JSON straight into values, whole or piece by piece.

use std::borrow::Cow;
use std::fmt;

use crate::{List, MAX_DEPTH, MAX_PARTS, Map, Text, TextKind, Value};

/// Reads data from outside: all its text is unsafe.
pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Value, Error> {
    parse_as(bytes, TextKind::Unsafe)
}

pub fn parse_as(bytes: impl AsRef<[u8]>, kind: TextKind) -> Result<Value, Error> {
    let mut reader = Reader::new(bytes.as_ref())?;
    reader.kind = kind;
    let value = reader.value()?;
    reader.finish()?;
    Ok(value)
}

/// What went wrong, in the words of Python's `JSONDecodeError`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: &'static str,
    /// In bytes.
    pub offset: usize,
    line: usize,
    column: usize,
    character: usize,
}

const TOO_DEEP: &str = "Nested deeper than the limit of 400 levels";
const TOO_MANY: &str = "More than the limit of 4000000 values";
const _: () = assert!(MAX_DEPTH == 400 && MAX_PARTS == 4_000_000);

impl Error {
    fn new(message: &'static str, before: &str) -> Self {
        Self {
            message,
            offset: before.len(),
            line: 1 + before.matches('\n').count(),
            column: 1 + before.chars().rev().take_while(|letter| *letter != '\n').count(),
            character: before.chars().count(),
        }
    }

    pub fn is_too_deep(&self) -> bool {
        self.message == TOO_DEEP
    }

    /// Whether the text may well be JSON, but passes one of our limits.
    pub fn is_limit(&self) -> bool {
        self.is_too_deep() || self.message == TOO_MANY
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: line {} column {} (char {})", self.message, self.line, self.column, self.character)
    }
}

impl std::error::Error for Error {}

/// A cursor for picking parts out of a document without building the rest. Text that it builds is unsafe.
pub struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    built: usize,
    kind: TextKind,
    /// The items of the open containers, so that each is allocated once, at its final size.
    pending: Vec<Value>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Error> {
        let text = str::from_utf8(bytes)
            .map_err(|error| Error::new("Invalid UTF-8", &String::from_utf8_lossy(&bytes[..error.valid_up_to()])))?;
        Ok(Self { text, at: 0, depth: 0, built: 0, kind: TextKind::Unsafe, pending: Vec::new() })
    }

    /// The first byte of the next value.
    pub fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.byte() {
            self.at += 1;
        }
        self.byte()
    }

    /// Builds the next value.
    pub fn value(&mut self) -> Result<Value, Error> {
        self.built += 1;
        if self.built > MAX_PARTS {
            return Err(self.error(TOO_MANY));
        }
        let base = self.pending.len();
        match self.peek() {
            Some(b'"') => self.string().map(|text| Value::Text(Text::new(&text, self.kind))),
            Some(b'{') => {
                self.members(|key, reader| {
                    reader.pending.push(Value::Text(Text::new(key, reader.kind)));
                    reader.value().map(|value| reader.pending.push(value))
                })?;
                let mut flat = self.pending.drain(base..);
                let pairs =
                    (0..flat.len() / 2).map(|_| (flat.next().unwrap_or_default(), flat.next().unwrap_or_default()));
                Ok(Value::Map(pairs.collect::<Map>()))
            }
            Some(b'[') => {
                self.elements(|reader| reader.value().map(|value| reader.pending.push(value)))?;
                Ok(Value::List(self.pending.drain(base..).collect::<List>()))
            }
            _ => self.word_or_number(),
        }
    }

    /// Calls `visit` for each member of the next value, an object. It must consume the member's value.
    pub fn members(&mut self, mut visit: impl FnMut(&str, &mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.container(b'{', b'}', |reader| {
            if reader.peek() != Some(b'"') {
                return Err(reader.error("Expecting property name enclosed in double quotes"));
            }
            let key = reader.string()?;
            if !reader.eat(b':') {
                return Err(reader.error("Expecting ':' delimiter"));
            }
            visit(&key, reader)
        })
    }

    /// Calls `visit` for each element of the next value, an array. It must consume the element.
    pub fn elements(&mut self, visit: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.container(b'[', b']', visit)
    }

    /// Passes over the next value, however deep, and returns its text. Only brackets and quotes are checked.
    pub fn skip(&mut self) -> Result<&'a str, Error> {
        let first = self.peek();
        let start = self.at;
        if !matches!(first, Some(b'"' | b'{' | b'[')) {
            return self.word_or_number().map(|_| &self.text[start..self.at]);
        }
        let mut open = 0_usize;
        loop {
            match self.byte() {
                Some(b'"') => self.skip_string()?,
                Some(b'{' | b'[') => open += 1,
                Some(b'}' | b']') => open -= 1,
                Some(_) => {}
                None => return Err(self.error("Expecting value")),
            }
            self.at += 1;
            if open == 0 {
                return Ok(&self.text[start..self.at]);
            }
        }
    }

    /// Reads the next value, a string.
    pub fn string(&mut self) -> Result<Cow<'a, str>, Error> {
        if !self.eat(b'"') {
            return Err(self.error("Expecting a string"));
        }
        let opening = self.at - 1;
        let mut decoded = String::new();
        loop {
            let rest = &self.text[self.at..];
            let Some(stop) = rest.bytes().position(|byte| byte == b'"' || byte == b'\\' || byte < 0x20) else {
                self.at = opening;
                return Err(self.error("Unterminated string starting at"));
            };
            self.at += stop;
            match self.byte() {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(if decoded.is_empty() { rest[..stop].into() } else { (decoded + &rest[..stop]).into() });
                }
                Some(b'\\') => {
                    decoded.push_str(&rest[..stop]);
                    decoded.push(self.escape()?);
                }
                _ => return Err(self.error("Invalid control character at")),
            }
        }
    }

    /// Fails if anything but white space is left.
    pub fn finish(&mut self) -> Result<(), Error> {
        if self.peek().is_some() { Err(self.error("Extra data")) } else { Ok(()) }
    }

    fn container(
        &mut self,
        open: u8,
        close: u8,
        mut visit: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.eat(open) {
            return Err(self.error(if open == b'{' { "Expecting an object" } else { "Expecting an array" }));
        }
        if self.depth == MAX_DEPTH {
            return Err(self.error(TOO_DEEP));
        }
        if self.eat(close) {
            return Ok(());
        }
        self.depth += 1;
        loop {
            visit(self)?;
            if self.eat(close) {
                self.depth -= 1;
                return Ok(());
            }
            if !self.eat(b',') {
                return Err(self.error("Expecting ',' delimiter"));
            }
        }
    }

    /// Moves from the opening quote to the closing one.
    fn skip_string(&mut self) -> Result<(), Error> {
        let bytes = self.text.as_bytes();
        let mut at = self.at + 1;
        while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
            if bytes[at + found] == b'"' {
                self.at = at + found;
                return Ok(());
            }
            at += found + 2;
        }
        Err(self.error("Unterminated string starting at"))
    }

    fn escape(&mut self) -> Result<char, Error> {
        let letter = match self.text.as_bytes().get(self.at + 1) {
            Some(b'u') => return self.unicode_escape(),
            Some(same @ (b'"' | b'\\' | b'/')) => char::from(*same),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.error("Invalid \\escape")),
        };
        self.at += 2;
        Ok(letter)
    }

    fn unicode_escape(&mut self) -> Result<char, Error> {
        let unit = |at: usize| {
            let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
            digits.chars().try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)?))
        };
        let first = unit(self.at).ok_or_else(|| self.error("Invalid \\uXXXX escape"))?;
        let (code, len) = match (first, unit(self.at + 6)) {
            (0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) => (0x10000 + ((first - 0xd800) << 10) + (low - 0xdc00), 12),
            _ => (first, 6),
        };
        self.at += len;
        Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn word_or_number(&mut self) -> Result<Value, Error> {
        let (word, value) = match self.text.as_bytes()[self.at..] {
            [b'n', ..] => ("null", Value::None),
            [b't', ..] => ("true", Value::Bool(true)),
            [b'f', ..] => ("false", Value::Bool(false)),
            [b'N', ..] => ("NaN", Value::Float(f64::NAN)),
            [b'I', ..] => ("Infinity", Value::Float(f64::INFINITY)),
            [b'-', b'I', ..] => ("-Infinity", Value::Float(f64::NEG_INFINITY)),
            _ => return self.number(),
        };
        if !self.text[self.at..].starts_with(word) {
            return Err(self.error("Expecting value"));
        }
        self.at += word.len();
        Ok(value)
    }

    fn number(&mut self) -> Result<Value, Error> {
        let bytes = &self.text.as_bytes()[self.at..];
        let digits = |from: usize| bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
        let sign = usize::from(bytes.first() == Some(&b'-'));
        let whole = sign + if bytes.get(sign) == Some(&b'0') { 1 } else { digits(sign) };
        if whole == sign {
            return Err(self.error("Expecting value"));
        }
        let mut end = whole;
        if bytes.get(end) == Some(&b'.') && digits(end + 1) > 0 {
            end += 1 + digits(end + 1);
        }
        if let Some(b'e' | b'E') = bytes.get(end) {
            let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
            if digits(exponent) > 0 {
                end = exponent + digits(exponent);
            }
        }
        let text = &self.text[self.at..self.at + end];
        let value = if end == whole { crate::python::parse_int(text, 10) } else { text.parse().ok().map(Value::Float) };
        let value = value.ok_or_else(|| self.error("Number has too many digits"))?;
        self.at += end;
        Ok(value)
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn error(&self, message: &'static str) -> Error {
        Error::new(message, &self.text[..self.text.floor_char_boundary(self.at)])
    }
}
