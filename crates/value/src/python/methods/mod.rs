//! The attributes and methods of built-in types, less those that change a list or a map in place.

mod dates;
mod text;

pub use dates::{now, strftime};
pub use text::{is_space, split_lines};

use super::sequence::{bound, check_hashable};
use super::{Error, ErrorKind, iterate};
use crate::{Map, Value};

/// An attribute that is not a method, such as a date's `year`.
pub fn attribute(value: &Value, name: &str) -> Option<Value> {
    match (value, name) {
        (Value::Date(_) | Value::DateTime(_) | Value::TimeDelta(_), _) => dates::attribute(value, name),
        (Value::Tuple(items), _) => dates::tuple_field(items, name),
        (Value::Float(_), "real") => Some(value.clone()),
        (Value::Float(_), "imag") => Some(Value::Float(0.0)),
        (_, "real" | "numerator") => value.to_bigint().map(Value::from),
        (_, "imag" | "denominator") => value.to_bigint().map(|_| i64::from(name != "imag").into()),
        _ => None,
    }
}

pub fn has_method(value: &Value, name: &str) -> bool {
    match value {
        Value::Text(_) => text::NAMES.contains(&name),
        Value::Bytes(_) => matches!(name, "decode" | "hex"),
        Value::List(_) => matches!(name, "index" | "count" | "copy"),
        Value::Tuple(_) => matches!(name, "index" | "count"),
        Value::Map(_) => matches!(name, "keys" | "values" | "items" | "get" | "copy" | "fromkeys"),
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) => name == "bit_length",
        Value::Float(_) => name == "is_integer",
        Value::Date(_) | Value::DateTime(_) | Value::TimeDelta(_) => dates::has_method(value, name),
        Value::None | Value::Object(_) => false,
    }
}

/// `value.name(*args, **kwargs)`. A map's `keys`, `values` and `items` give lists, where Python gives views.
pub fn call_method(value: &Value, name: &str, args: &[Value], kwargs: &Map) -> Result<Value, Error> {
    let call = Call { name, args, kwargs };
    match value {
        _ if !has_method(value, name) => {
            Err(Error::new(ErrorKind::Attribute, format!("'{}' object has no attribute '{name}'", value.type_name())))
        }
        Value::Text(text) => text::call(text, &call),
        Value::Bytes(bytes) => text::call_on_bytes(bytes, &call),
        Value::List(items) | Value::Tuple(items) => call_on_items(items, &call),
        Value::Map(map) => call_on_map(map, &call),
        Value::Date(_) | Value::DateTime(_) | Value::TimeDelta(_) => dates::call(value, &call),
        Value::Float(number) => call.positional(0).map(|[]| (number.fract() == 0.0).into()),
        _ => call.positional(0).map(|[]| value.to_bigint().map(|number| number.bits()).into()),
    }
}

fn call_on_items(items: &[Value], call: &Call<'_>) -> Result<Value, Error> {
    match call.name {
        "copy" => call.positional(0).map(|[]| items.iter().cloned().collect()),
        "count" => call.positional(1).map(|[wanted]| items.iter().filter(|item| *item == wanted).count().into()),
        _ => {
            let [wanted, start, end] = call.positional(1)?;
            let (start, end) = window(items.len(), start, end)?;
            let found = (start..end).find(|index| items[*index] == *wanted);
            found.map(Value::from).ok_or_else(|| Error::value_error("the item is not in the list"))
        }
    }
}

fn call_on_map(map: &Map, call: &Call<'_>) -> Result<Value, Error> {
    match call.name {
        "get" => {
            let [key, default] = call.positional(1)?;
            check_hashable(key).map(|()| map.get(key).unwrap_or(default).clone())
        }
        "fromkeys" => {
            let [keys, value] = call.positional(1)?;
            iterate(keys)?.iter().map(|key| check_hashable(key).map(|()| (key, value))).collect()
        }
        name => call.positional(0).map(|[]| match name {
            "keys" => map.keys().cloned().collect(),
            "values" => map.values().cloned().collect(),
            "items" => map.iter().map(|(key, value)| Value::tuple([key.clone(), value.clone()])).collect(),
            _ => map.iter().collect(),
        }),
    }
}

/// The optional `start` and `end` of a search. Only `start` may lie past `len`.
fn window(len: usize, start: &Value, end: &Value) -> Result<(usize, usize), Error> {
    let place = |index: i64| (if index < 0 { (index + len as i64).max(0) } else { index }) as usize;
    Ok((bound(start)?.map_or(0, place), bound(end)?.map_or(len, place).min(len)))
}

struct Call<'a> {
    name: &'a str,
    args: &'a [Value],
    kwargs: &'a Map,
}

impl<'a> Call<'a> {
    /// The arguments of a method that takes no keywords; `None` stands for one left out.
    fn positional<const N: usize>(&self, required: usize) -> Result<[&'a Value; N], Error> {
        self.named([""; N], required)
    }

    fn named<const N: usize>(&self, names: [&str; N], required: usize) -> Result<[&'a Value; N], Error> {
        let wrong = |what: String| Err(Error::type_error(format!("{}() {what}", self.name)));
        let Some(keywords) = names.get(self.args.len()..) else {
            return wrong(format!("takes at most {N} arguments ({} given)", self.args.len()));
        };
        if let Some(key) = self.kwargs.keys().find(|key| !keywords.iter().any(|name| **key == *name)) {
            return wrong(format!("got an unexpected keyword argument {key:?}"));
        }
        let given: [_; N] = std::array::from_fn(|index| self.args.get(index).or_else(|| self.kwargs.get(names[index])));
        if given[..required].contains(&None) {
            return wrong(format!("takes at least {required} arguments ({} given)", self.args.len()));
        }
        Ok(given.map(|value| value.unwrap_or(&crate::value::NONE)))
    }

    fn text(&self, value: &'a Value) -> Result<&'a str, Error> {
        let wrong = || Error::type_error(format!("{}() argument must be str, not {}", self.name, value.type_name()));
        value.as_str().ok_or_else(wrong)
    }

    fn optional_text(&self, value: &'a Value) -> Result<Option<&'a str>, Error> {
        (!value.is_none()).then(|| self.text(value)).transpose()
    }
}

fn int(value: &Value) -> Result<i64, Error> {
    let wrong = || Error::type_error(format!("'{}' object cannot be interpreted as an integer", value.type_name()));
    value.as_index().ok_or_else(wrong)
}

fn int_or(value: &Value, default: i64) -> Result<i64, Error> {
    if value.is_none() { Ok(default) } else { int(value) }
}
