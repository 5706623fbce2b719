//! What a scalar means in YAML 1.1: `yes`, `0644`, `1:30` and `2024-01-01` are not text.

use jiff::civil;
use num_bigint::BigInt;

use crate::{DateTime, Value, python};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    Merge,
    /// A lone `=`, which PyYAML takes only as a key.
    Equals,
    Text,
}

/// The type of a plain scalar that has no tag.
pub(super) fn implicit_type(text: &str) -> Type {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Type::Null,
        "yes" | "Yes" | "YES" | "no" | "No" | "NO" | "on" | "On" | "ON" | "off" | "Off" | "OFF" => Type::Bool,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Type::Bool,
        "<<" => Type::Merge,
        "=" => Type::Equals,
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => Type::Text,
        _ if is_int(unsigned(text)) => Type::Int,
        _ if is_float(text) => Type::Float,
        _ if timestamp_fields(text).is_some() => Type::Timestamp,
        _ => Type::Text,
    }
}

/// As [`implicit_type`], for the YAML library of Go that Kubernetes uses.
pub(super) fn kubernetes_type(text: &str) -> Type {
    match implicit_type(text) {
        Type::Timestamp | Type::Equals => Type::Text,
        Type::Int | Type::Float if text.contains(':') => Type::Text,
        Type::Text if matches!(text, "y" | "Y" | "n" | "N") => Type::Bool,
        Type::Text if text.strip_prefix("0o").is_some_and(|digits| u32::from_str_radix(digits, 8).is_ok()) => Type::Int,
        Type::Text if text.parse().is_ok_and(f64::is_finite) => Type::Float,
        same => same,
    }
}

/// `None` if the text is not a valid one of its type, such as the 30th of February.
pub(super) fn construct(text: &str, kind: Type) -> Option<Value> {
    match kind {
        Type::Null => Some(Value::None),
        Type::Bool => match text.to_lowercase().as_str() {
            "y" | "yes" | "true" | "on" => Some(Value::Bool(true)),
            "n" | "no" | "false" | "off" => Some(Value::Bool(false)),
            _ => None,
        },
        Type::Int => int(&text.replace('_', "")),
        Type::Float => float(&text.replace('_', "").to_lowercase()).map(Value::Float),
        Type::Timestamp => timestamp(text),
        Type::Merge | Type::Equals | Type::Text => None,
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn digits_or_underscores(text: &str, radix: u32) -> bool {
    text.chars().all(|letter| letter == '_' || letter.is_digit(radix))
}

/// Digits and underscores that start with a digit, then any number of `:59`.
fn is_base_60(text: &str) -> bool {
    let mut parts = text.split(':');
    let head = parts.next().unwrap_or_default();
    head.starts_with(|first: char| first.is_ascii_digit())
        && digits_or_underscores(head, 10)
        && parts.all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'b', _, ..] => digits_or_underscores(&text[2..], 2),
        [b'0', b'x', _, ..] => digits_or_underscores(&text[2..], 16),
        [b'0', ..] => digits_or_underscores(text, 8),
        _ => is_base_60(text),
    }
}

fn is_float(text: &str) -> bool {
    if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, rest)) = unsigned(text).split_once('.') else { return false };
    let (fraction, exponent) = rest.split_once(['e', 'E']).map_or((rest, None), |(a, b)| (a, Some(b)));
    let exponent_fits = exponent.is_none_or(|exponent| {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or_default();
        !whole.contains(':') && !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    let start_fits = match whole {
        "" => text.starts_with('.') && fraction.starts_with(|first: char| first.is_ascii_digit()),
        _ => is_base_60(whole),
    };
    start_fits && exponent_fits && digits_or_underscores(fraction, 10)
}

fn int(text: &str) -> Option<Value> {
    let digits = unsigned(text);
    let magnitude = match digits.as_bytes() {
        [b'0', b'b', ..] => python::parse_int(&digits[2..], 2)?,
        [b'0', b'x', ..] => python::parse_int(&digits[2..], 16)?,
        [b'0', ..] => python::parse_int(digits, 8)?,
        _ if digits.contains(':') && digits.len() < 4300 => {
            let add = |sum: BigInt, part| Some(sum * 60 + python::parse_int(part, 10)?.to_bigint()?);
            Value::from(digits.split(':').try_fold(BigInt::ZERO, add)?)
        }
        _ => python::parse_int(digits, 10)?,
    };
    if text.starts_with('-') { python::neg(&magnitude).ok() } else { Some(magnitude) }
}

fn float(text: &str) -> Option<f64> {
    let magnitude = match unsigned(text) {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        digits => {
            let add = |(sum, base): (f64, f64), part| Some((sum + python::parse_float(part)? * base, base * 60.0));
            digits.rsplit(':').try_fold((0.0, 1.0), add)?.0
        }
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn timestamp(text: &str) -> Option<Value> {
    let fields = timestamp_fields(text)?;
    let [year, month, day] = fields.date;
    let date = civil::Date::new(year as i16, month as i8, day as i8).ok().filter(|_| year > 0)?;
    let Some([hour, minute, second, micros]) = fields.time else { return Some(Value::Date(date)) };
    let time = civil::Time::new(hour as i8, minute as i8, second as i8, micros * 1000).ok()?;
    let valid_offset = fields.offset_seconds.is_none_or(|offset| offset.abs() < 86_400);
    valid_offset.then(|| DateTime { civil: date.to_datetime(time), offset_seconds: fields.offset_seconds }.into())
}

struct TimestampFields {
    date: [i32; 3],
    time: Option<[i32; 4]>,
    offset_seconds: Option<i32>,
}

fn timestamp_fields(text: &str) -> Option<TimestampFields> {
    const BLANK: [char; 2] = [' ', '\t'];
    let mut rest = text;
    let date = [field(&mut rest, "", 4..=4)?, field(&mut rest, "-", 1..=2)?, field(&mut rest, "-", 1..=2)?];
    if rest.is_empty() {
        return (text.len() == 10).then_some(TimestampFields { date, time: None, offset_seconds: None });
    }
    rest = rest.strip_prefix(['T', 't']).or_else(|| Some(rest.strip_prefix(BLANK)?.trim_start_matches(BLANK)))?;
    let clock = [field(&mut rest, "", 1..=2)?, field(&mut rest, ":", 2..=2)?, field(&mut rest, ":", 2..=2)?];
    let mut micros = 0;
    if let Some(after) = rest.strip_prefix('.') {
        rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
        micros = format!("{:0<6.6}", &after[..after.len() - rest.len()]).parse().ok()?;
    }
    let offset_seconds = match rest.trim_start_matches(BLANK) {
        _ if rest.is_empty() => None,
        "Z" => Some(0),
        zone => {
            rest = zone.strip_prefix(['+', '-'])?;
            let hours = field(&mut rest, "", 1..=2)?;
            let minutes = if rest.is_empty() { 0 } else { field(&mut rest, ":", 2..=2).filter(|_| rest.is_empty())? };
            Some((hours * 3600 + minutes * 60) * if zone.starts_with('-') { -1 } else { 1 })
        }
    };
    Some(TimestampFields { date, time: Some([clock[0], clock[1], clock[2], micros]), offset_seconds })
}

/// Takes `prefix` and a number of so many digits off the front of `rest`.
fn field(rest: &mut &str, prefix: &str, digits: std::ops::RangeInclusive<usize>) -> Option<i32> {
    let after = rest.strip_prefix(prefix)?;
    let len = after.bytes().take_while(u8::is_ascii_digit).count();
    *rest = &after[len..];
    after[..len].parse().ok().filter(|_| digits.contains(&len))
}
