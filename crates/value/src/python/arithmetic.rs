//! `+`, `-`, `*`, `/`, `//`, `%` and `**`. Text that they make is of the kind `Plain`, as in Python.

use jiff::SignedDuration;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use super::{Error, ErrorKind, check_size, percent, to_float};
use crate::{DateTime, TimeDelta, Value};

/// Keeps one multiplication or printing well under a second.
const MAX_INT_BITS: u64 = 1 << 18;

pub fn add(a: &Value, b: &Value) -> Result<Value, Error> {
    match numbers(a, b)? {
        Some(Numbers::Small(a, b)) => return Ok((a + b).into()),
        Some(Numbers::Big(a, b)) => return Ok((a + b).into()),
        Some(Numbers::Float(a, b)) => return Ok((a + b).into()),
        None => {}
    }
    let size = |value: &Value| value.as_str().map_or_else(|| size_of_val(value.items()), str::len) as u64;
    check_size(size(a) + size(b))?;
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => Ok([a.as_str(), b].concat().into()),
        (Value::List(a), Value::List(b)) => Ok(Value::List([&a[..], b].concat().into())),
        (Value::Tuple(a), Value::Tuple(b)) => Ok(Value::Tuple([&a[..], b].concat().into())),
        (Value::Bytes(a), Value::Bytes(b)) => {
            check_size((a.len() + b.len()) as u64).map(|()| Value::Bytes([&a[..], b].concat().into()))
        }
        (Value::TimeDelta(delta), moment @ (Value::Date(_) | Value::DateTime(_) | Value::TimeDelta(_)))
        | (moment @ (Value::Date(_) | Value::DateTime(_)), Value::TimeDelta(delta)) => shift(moment, *delta, 1),
        (Value::Text(_) | Value::List(_) | Value::Tuple(_), _) => {
            let own = if a.as_str().is_some() { "str" } else { a.type_name() };
            Err(Error::type_error(format!("can only concatenate {own} (not \"{}\") to {own}", b.type_name())))
        }
        _ => Err(unsupported("+", a, b)),
    }
}

pub fn sub(a: &Value, b: &Value) -> Result<Value, Error> {
    match (numbers(a, b)?, a, b) {
        (Some(Numbers::Small(a, b)), ..) => Ok((a - b).into()),
        (Some(Numbers::Big(a, b)), ..) => Ok((a - b).into()),
        (Some(Numbers::Float(a, b)), ..) => Ok((a - b).into()),
        (_, Value::Date(_) | Value::DateTime(_) | Value::TimeDelta(_), Value::TimeDelta(delta)) => shift(a, *delta, -1),
        (_, Value::Date(a), Value::Date(b)) => delta(a.duration_since(*b).as_micros()),
        (_, Value::DateTime(a), Value::DateTime(b)) => match a.compare(b) {
            Some(_) => delta(a.utc_micros() - b.utc_micros()),
            None => Err(Error::type_error("can't subtract offset-naive and offset-aware datetimes")),
        },
        _ => Err(unsupported("-", a, b)),
    }
}

pub fn mul(a: &Value, b: &Value) -> Result<Value, Error> {
    let repeats = |value: &Value| matches!(value, Value::Text(_) | Value::Bytes(_) | Value::List(_) | Value::Tuple(_));
    match (numbers(a, b)?, a, b) {
        (Some(Numbers::Small(a, b)), ..) => Ok((a * b).into()),
        (Some(Numbers::Big(a, b)), ..) => check_bits(a.bits() + b.bits()).map(|()| (a * b).into()),
        (Some(Numbers::Float(a, b)), ..) => Ok((a * b).into()),
        (_, Value::TimeDelta(time), factor) | (_, factor, Value::TimeDelta(time)) if factor.is_number() => {
            match factor.as_index() {
                Some(factor) => delta(time.micros().saturating_mul(factor.into())),
                None => delta((time.micros() as f64 * to_float(factor)?).round_ties_even() as i128),
            }
        }
        _ if repeats(a) => repeat(a, b),
        _ if repeats(b) => repeat(b, a),
        _ => Err(unsupported("*", a, b)),
    }
}

pub fn div(a: &Value, b: &Value) -> Result<Value, Error> {
    let divisor = |number: f64, message| if number == 0.0 { Err(by_zero(message)) } else { Ok(number) };
    match (numbers(a, b)?, a, b) {
        (Some(Numbers::Float(a, b)), ..) => Ok((a / divisor(b, "float division by zero")?).into()),
        (Some(_), ..) => Ok((to_float(a)? / divisor(to_float(b)?, "division by zero")?).into()),
        (_, Value::TimeDelta(a), Value::TimeDelta(b)) => div(&a.micros().into(), &b.micros().into()),
        (_, Value::TimeDelta(a), _) if b.is_number() => {
            delta((a.micros() as f64 / divisor(to_float(b)?, "division by zero")?).round_ties_even() as i128)
        }
        _ => Err(unsupported("/", a, b)),
    }
}

pub fn floor_div(a: &Value, b: &Value) -> Result<Value, Error> {
    match (numbers(a, b)?, a, b) {
        (Some(numbers), ..) => {
            let messages = ["integer division or modulo by zero", "float floor division by zero"];
            div_mod(numbers, messages).map(|(quotient, _)| quotient)
        }
        (_, Value::TimeDelta(a), Value::TimeDelta(b)) => floor_div(&a.micros().into(), &b.micros().into()),
        (_, Value::TimeDelta(_), Value::Int(0)) => Err(by_zero("integer division or modulo by zero")),
        (_, Value::TimeDelta(a), Value::Int(b)) => delta(Integer::div_floor(&a.micros(), &i128::from(*b))),
        _ => Err(unsupported("//", a, b)),
    }
}

/// On text, this is formatting.
pub fn modulo(a: &Value, b: &Value) -> Result<Value, Error> {
    match (numbers(a, b)?, a, b) {
        (Some(numbers), ..) => div_mod(numbers, ["integer modulo by zero", "float modulo"]).map(|(_, rest)| rest),
        (_, Value::Text(format), _) => percent(format, b).map(Value::from),
        (_, Value::TimeDelta(a), Value::TimeDelta(b)) if b.micros() != 0 => delta(a.micros().mod_floor(&b.micros())),
        _ => Err(unsupported("%", a, b)),
    }
}

pub fn pow(a: &Value, b: &Value) -> Result<Value, Error> {
    if let (Some(base), Some(exponent)) = (a.to_bigint(), b.to_bigint())
        && !exponent.is_negative()
    {
        if base.bits() <= 1 {
            return Ok(base.pow(if exponent.is_zero() { 0 } else { 2 + u32::from(exponent.is_odd()) }).into());
        }
        let exponent = u32::try_from(&exponent).unwrap_or(u32::MAX);
        return check_bits((base.bits() - 1) * u64::from(exponent)).map(|()| base.pow(exponent).into());
    }
    if !a.is_number() || !b.is_number() {
        return Err(unsupported("** or pow()", a, b));
    }
    let (base, exponent) = (to_float(a)?, to_float(b)?);
    let power = base.powf(exponent);
    if power.is_finite() || !base.is_finite() || !exponent.is_finite() {
        Ok(power.into())
    } else if base == 0.0 {
        Err(by_zero("0.0 cannot be raised to a negative power"))
    } else if power.is_nan() {
        Err(Error::value_error("the result is a complex number, which is not supported"))
    } else {
        Err(Error::new(ErrorKind::Overflow, "(34, 'Numerical result out of range')"))
    }
}

pub fn neg(value: &Value) -> Result<Value, Error> {
    match value {
        Value::Float(number) => Ok((-number).into()),
        Value::TimeDelta(time) => delta(-time.micros()),
        _ if value.is_number() => sub(&Value::Int(0), value),
        _ => Err(Error::type_error(format!("bad operand type for unary -: '{}'", value.type_name()))),
    }
}

pub fn pos(value: &Value) -> Result<Value, Error> {
    match value {
        Value::Bool(flag) => Ok(i64::from(*flag).into()),
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) | Value::TimeDelta(_) => Ok(value.clone()),
        _ => Err(Error::type_error(format!("bad operand type for unary +: '{}'", value.type_name()))),
    }
}

enum Numbers {
    /// Two `i64`, widened so that their sum and product fit.
    Small(i128, i128),
    Big(BigInt, BigInt),
    Float(f64, f64),
}

fn numbers(a: &Value, b: &Value) -> Result<Option<Numbers>, Error> {
    if let (Some(a), Some(b)) = (a.as_index(), b.as_index()) {
        return Ok(Some(Numbers::Small(a.into(), b.into())));
    }
    Ok(match (a, b) {
        _ if !a.is_number() || !b.is_number() => None,
        (Value::Float(_), _) | (_, Value::Float(_)) => Some(Numbers::Float(to_float(a)?, to_float(b)?)),
        _ => a.to_bigint().zip(b.to_bigint()).map(|(a, b)| Numbers::Big(a, b)),
    })
}

fn div_mod(numbers: Numbers, [int_message, float_message]: [&str; 2]) -> Result<(Value, Value), Error> {
    match numbers {
        Numbers::Small(a, b) if b != 0 => Ok((Integer::div_floor(&a, &b).into(), a.mod_floor(&b).into())),
        Numbers::Big(a, b) if !b.is_zero() => Ok((a.div_floor(&b).into(), a.mod_floor(&b).into())),
        Numbers::Float(a, b) if b != 0.0 => {
            let truncated = a % b;
            let crosses = truncated != 0.0 && (truncated < 0.0) != (b < 0.0);
            let rest = if crosses { truncated + b } else { truncated };
            let quotient = ((a - truncated) / b - f64::from(u8::from(crosses))).round();
            Ok((quotient.copysign(a / b).into(), rest.copysign(b).into()))
        }
        Numbers::Float(..) => Err(by_zero(float_message)),
        _ => Err(by_zero(int_message)),
    }
}

fn repeat(sequence: &Value, times: &Value) -> Result<Value, Error> {
    let Some(times) = times.as_index().map(|times| times.max(0) as usize) else {
        return Err(Error::type_error(format!("can't multiply sequence by non-int of type '{}'", times.type_name())));
    };
    let fits = |bytes: usize| check_size(bytes.saturating_mul(times) as u64);
    let items = sequence.items();
    let repeated = || fits(size_of_val(items)).map(|()| items.iter().cycle().take(items.len() * times).collect());
    match sequence {
        Value::Text(text) => fits(text.len()).map(|()| text.repeat(times).into()),
        Value::Bytes(bytes) => fits(bytes.len()).map(|()| Value::Bytes(bytes.repeat(times).into())),
        Value::Tuple(_) => repeated().map(Value::Tuple),
        _ => repeated().map(Value::List),
    }
}

fn shift(moment: &Value, by: TimeDelta, sign: i64) -> Result<Value, Error> {
    let (days, seconds, micros) = by.parts();
    let whole_days = SignedDuration::from_hours(days * 24 * sign);
    let exact = whole_days + SignedDuration::from_micros((seconds * 1_000_000 + micros) * sign);
    let shifted = match moment {
        Value::TimeDelta(time) => return delta(time.micros() + exact.as_micros()),
        Value::Date(date) => date.checked_add(whole_days).ok().filter(|date| date.year() > 0).map(Value::Date),
        Value::DateTime(time) => {
            let civil = time.civil.checked_add(exact).ok().filter(|civil| civil.year() > 0);
            civil.map(|civil| DateTime { civil, ..**time }.into())
        }
        _ => None,
    };
    shifted.ok_or_else(|| Error::new(ErrorKind::Overflow, "date value out of range"))
}

fn delta(micros: i128) -> Result<Value, Error> {
    let too_long = || Error::new(ErrorKind::Overflow, "days must have magnitude <= 999999999");
    TimeDelta::from_micros(micros).map(Value::TimeDelta).ok_or_else(too_long)
}

fn check_bits(bits: u64) -> Result<(), Error> {
    if bits <= MAX_INT_BITS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Limit, format!("the integer would be larger than the limit of {MAX_INT_BITS} bits")))
}

fn by_zero(message: &str) -> Error {
    Error::new(ErrorKind::ZeroDivision, message)
}

fn unsupported(symbol: &str, a: &Value, b: &Value) -> Error {
    let (a, b) = (a.type_name(), b.type_name());
    Error::type_error(format!("unsupported operand type(s) for {symbol}: '{a}' and '{b}'"))
}
