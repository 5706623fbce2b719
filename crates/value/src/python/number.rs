//! `int`, `float` and `round`.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::FromPrimitive;

use super::{Error, ErrorKind, is_space};
use crate::Value;

/// Python's own limit on the digits of an integer's text.
const MAX_DIGITS: usize = 4300;

/// `int(text, base)`; base 0 takes it from the prefix.
pub fn parse_int(text: &str, base: u32) -> Option<Value> {
    if base == 10
        && let Ok(number) = text.parse()
    {
        return Some(Value::Int(number));
    }
    let text = text.trim_matches(is_space);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefix_base = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (digits, base) = match prefix_base {
        Some(named) if base == 0 || base == named => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), named),
        _ if base == 0 && unsigned.starts_with('0') && unsigned.contains(|digit| digit != '0' && digit != '_') => {
            return None;
        }
        _ => (unsigned, if base == 0 { 10 } else { base }),
    };
    let well_formed = |group: &str| !group.is_empty() && group.chars().all(|digit| digit.is_digit(base));
    if !(2..=36).contains(&base) || digits.len() > MAX_DIGITS || !digits.split('_').all(well_formed) {
        return None;
    }
    let magnitude = BigInt::parse_bytes(digits.replace('_', "").as_bytes(), base)?;
    Some(Value::from(if text.starts_with('-') { -magnitude } else { magnitude }))
}

/// `float(text)`.
pub fn parse_float(text: &str) -> Option<f64> {
    let text = text.trim_matches(is_space);
    let is_digit = |letter: char| letter.is_ascii_digit();
    let between_digits =
        |(at, _): (usize, &str)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(between_digits).then(|| text.replace('_', "").parse().ok())?
}

/// `int(value)`.
pub fn to_int(value: &Value) -> Result<Value, Error> {
    let parse =
        |text: &str| parse_int(text, 10).ok_or_else(|| Error::value_error("invalid literal for int() with base 10"));
    match value {
        Value::Int(_) | Value::BigInt(_) => Ok(value.clone()),
        Value::Bool(flag) => Ok(Value::Int(i64::from(*flag))),
        Value::Float(number) if number.is_nan() => Err(Error::value_error("cannot convert float NaN to integer")),
        Value::Float(number) => BigInt::from_f64(number.trunc())
            .map(Value::from)
            .ok_or_else(|| Error::new(ErrorKind::Overflow, "cannot convert float infinity to integer")),
        Value::Text(text) => parse(text),
        Value::Bytes(bytes) => parse(&String::from_utf8_lossy(bytes)),
        _ => Err(Error::type_error(format!(
            "int() argument must be a string, a bytes-like object or a real number, not '{}'",
            value.type_name()
        ))),
    }
}

/// `float(value)`.
pub fn to_float(value: &Value) -> Result<f64, Error> {
    let parse = |text: &str| parse_float(text).ok_or_else(|| Error::value_error("could not convert string to float"));
    match (value, value.as_f64()) {
        (Value::BigInt(_), Some(number)) if number.is_infinite() => {
            Err(Error::new(ErrorKind::Overflow, "int too large to convert to float"))
        }
        (_, Some(number)) => Ok(number),
        (Value::Text(text), _) => parse(text),
        (Value::Bytes(bytes), _) => parse(&String::from_utf8_lossy(bytes)),
        _ => Err(Error::type_error(format!(
            "float() argument must be a string or a real number, not '{}'",
            value.type_name()
        ))),
    }
}

/// `round(value, digits)`: a half goes to the even side.
pub fn round(value: &Value, digits: Option<i64>) -> Result<Value, Error> {
    match (value, digits) {
        (Value::Float(number), None) => to_int(&Value::Float(number.round_ties_even())),
        (Value::Float(number), _) if !number.is_finite() => Ok(value.clone()),
        (Value::Float(number), Some(digits @ 0..)) => {
            Ok(Value::Float(format!("{number:.*}", digits.min(400) as usize).parse().unwrap_or(*number)))
        }
        (Value::Float(number), Some(digits)) => {
            // Doubled, with the low bit standing for any fraction, so that only a true half is a tie.
            let whole = BigInt::from_f64(number.abs().trunc()).unwrap_or_default();
            let doubled = whole * 2 + u8::from(number.fract() != 0.0);
            let rounded = round_to_multiple(&doubled, &(power_of_ten(digits) * 2)) / 2;
            to_float(&Value::from(rounded)).map(|rounded| Value::Float(rounded.copysign(*number)))
        }
        _ => match (value.to_bigint(), digits) {
            (Some(number), Some(digits @ ..0)) => Ok(round_to_multiple(&number, &power_of_ten(digits)).into()),
            (Some(number), _) => Ok(number.into()),
            (None, _) => Err(Error::type_error(format!("type {} doesn't define __round__ method", value.type_name()))),
        },
    }
}

fn power_of_ten(negative_digits: i64) -> BigInt {
    BigInt::from(10).pow(negative_digits.unsigned_abs().min(2 * MAX_DIGITS as u64) as u32)
}

fn round_to_multiple(number: &BigInt, step: &BigInt) -> BigInt {
    let (steps, rest) = number.div_mod_floor(step);
    let doubled: BigInt = rest * 2;
    let up = doubled > *step || (doubled == *step && steps.is_odd());
    (steps + u8::from(up)) * step
}
