//! `str` and `repr`.

use std::fmt::{self, Write};

use crate::{DateTime, TextKind, TimeDelta, Value};

pub fn write_str(out: &mut dyn Write, value: &Value) -> fmt::Result {
    match value {
        Value::Text(text) => out.write_str(text),
        Value::Date(date) => write!(out, "{date}"),
        Value::DateTime(time) => out.write_str(&time.isoformat(' ')),
        Value::TimeDelta(delta) => write!(out, "{delta}"),
        Value::Object(object) => out.write_str(&object.str()),
        other => write_repr(out, other),
    }
}

pub fn write_repr(out: &mut dyn Write, value: &Value) -> fmt::Result {
    match value {
        Value::None => out.write_str("None"),
        Value::Bool(flag) => out.write_str(if *flag { "True" } else { "False" }),
        Value::Int(number) => write!(out, "{number}"),
        Value::BigInt(number) => write!(out, "{number}"),
        Value::Float(number) => out.write_str(&float_repr(*number)),
        Value::Text(text) if text.kind() == TextKind::Markup => write!(out, "Markup({:?})", Value::from(text.as_str())),
        Value::Text(text) => write_quoted(out, text.chars(), is_printable),
        Value::Bytes(bytes) => out.write_str(&bytes_repr(bytes)),
        Value::List(items) => write_items(out, "[", items, "]"),
        Value::Tuple(items) => write_items(out, "(", items, if items.len() == 1 { ",)" } else { ")" }),
        Value::Map(map) => {
            out.write_char('{')?;
            for (index, (key, item)) in map.iter().enumerate() {
                out.write_str(if index == 0 { "" } else { ", " })?;
                write_repr(out, key)?;
                out.write_str(": ")?;
                write_repr(out, item)?;
            }
            out.write_char('}')
        }
        Value::Date(date) => write!(out, "datetime.date({}, {}, {})", date.year(), date.month(), date.day()),
        Value::DateTime(time) => write_datetime(out, time),
        Value::TimeDelta(delta) => write_timedelta(out, *delta),
        Value::Object(object) => out.write_str(&object.repr()),
    }
}

/// The shortest digits that read back the same, with an exponent below 1e-4 and from 1e16.
pub fn float_repr(number: f64) -> String {
    if number.is_nan() {
        return "nan".to_owned();
    }
    // Rust switches to an exponent at the same sizes; only its spelling differs.
    python_exponent(&format!("{number:?}"))
}

/// Turns Rust's `1e-7` into Python's `1e-07`.
pub(super) fn python_exponent(text: &str) -> String {
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text.to_owned(),
    }
}

/// As in `b'{"kind":"Status"}\n'`.
pub fn bytes_repr(bytes: &[u8]) -> String {
    let mut out = String::from("b");
    let _ = write_quoted(&mut out, bytes.iter().map(|byte| char::from(*byte)), |letter| matches!(letter, ' '..='~'));
    out
}

pub(super) fn is_printable(letter: char) -> bool {
    if letter.is_ascii() {
        return !letter.is_ascii_control();
    }
    // Past the start of a string, Rust escapes the same Unicode categories as Python, and has no other way to ask.
    format!("a{letter}").escape_debug().nth(1) != Some('\\')
}

pub(super) fn write_escape(out: &mut dyn Write, letter: char) -> fmt::Result {
    match u32::from(letter) {
        code @ ..=0xff => write!(out, "\\x{code:02x}"),
        code @ ..=0xffff => write!(out, "\\u{code:04x}"),
        code => write!(out, "\\U{code:08x}"),
    }
}

fn write_quoted(
    out: &mut dyn Write,
    letters: impl Iterator<Item = char> + Clone,
    printable: fn(char) -> bool,
) -> fmt::Result {
    let has = |quote| letters.clone().any(|letter| letter == quote);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    out.write_char(quote)?;
    for letter in letters {
        match letter {
            '\n' => out.write_str("\\n"),
            '\r' => out.write_str("\\r"),
            '\t' => out.write_str("\\t"),
            _ if letter == quote || letter == '\\' => write!(out, "\\{letter}"),
            _ if printable(letter) => out.write_char(letter),
            _ => write_escape(out, letter),
        }?;
    }
    out.write_char(quote)
}

fn write_items(out: &mut dyn Write, open: &str, items: &[Value], close: &str) -> fmt::Result {
    out.write_str(open)?;
    for (index, item) in items.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        write_repr(out, item)?;
    }
    out.write_str(close)
}

fn write_datetime(out: &mut dyn Write, time: &DateTime) -> fmt::Result {
    let at = time.civil;
    write!(out, "datetime.datetime({}, {}, {}, {}, {}", at.year(), at.month(), at.day(), at.hour(), at.minute())?;
    match (at.second(), time.microsecond()) {
        (0, 0) => {}
        (second, 0) => write!(out, ", {second}")?,
        (second, micros) => write!(out, ", {second}, {micros}")?,
    }
    match time.offset_seconds {
        None => out.write_str(")"),
        Some(0) => out.write_str(", tzinfo=datetime.timezone.utc)"),
        Some(offset) => {
            let offset = TimeDelta::from_micros(i128::from(offset) * 1_000_000).unwrap_or_default();
            write!(out, ", tzinfo=datetime.timezone({:?}))", Value::TimeDelta(offset))
        }
    }
}

fn write_timedelta(out: &mut dyn Write, delta: TimeDelta) -> fmt::Result {
    let (days, seconds, micros) = delta.parts();
    let named = [("days", days), ("seconds", seconds), ("microseconds", micros)];
    let parts: Vec<_> = named.iter().filter(|(_, n)| *n != 0).map(|(name, n)| format!("{name}={n}")).collect();
    write!(out, "datetime.timedelta({})", if parts.is_empty() { "0".to_owned() } else { parts.join(", ") })
}
