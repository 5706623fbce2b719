//! `len`, iteration, `in`, subscripts and slices. Text counts in characters, and its pieces stay unsafe if it was.

use super::{Error, ErrorKind, check_parts};
use crate::{List, Text, TextKind, Value};

pub fn len(value: &Value) -> Result<usize, Error> {
    match value {
        Value::Text(text) => Ok(text.chars().count()),
        Value::Bytes(bytes) => Ok(bytes.len()),
        Value::List(items) | Value::Tuple(items) => Ok(items.len()),
        Value::Map(map) => Ok(map.len()),
        _ => Err(Error::type_error(format!("object of type '{}' has no len()", value.type_name()))),
    }
}

/// `list(value)`.
pub fn iterate(value: &Value) -> Result<List, Error> {
    match value {
        Value::Text(text) => check_parts(text.chars())?,
        Value::Bytes(bytes) => check_parts(bytes.iter())?,
        _ => {}
    }
    match value {
        Value::List(items) | Value::Tuple(items) => Ok(items.clone()),
        Value::Map(map) => Ok(map.keys().collect()),
        Value::Text(text) if text.kind() == TextKind::Markup => Ok(text.chars().collect()),
        Value::Text(text) => Ok(text.chars().map(|letter| piece(text, letter.encode_utf8(&mut [0; 4]))).collect()),
        Value::Bytes(bytes) => Ok(bytes.iter().map(|byte| i64::from(*byte)).collect()),
        _ => Err(Error::type_error(format!("'{}' object is not iterable", value.type_name()))),
    }
}

/// `item in container`.
pub fn contains(container: &Value, item: &Value) -> Result<bool, Error> {
    match (container, item) {
        (Value::List(items) | Value::Tuple(items), _) => Ok(items.contains(item)),
        (Value::Map(map), _) => check_hashable(item).map(|()| map.contains_key(item)),
        (Value::Text(text), Value::Text(part)) => Ok(text.contains(part.as_str())),
        (Value::Text(_), _) => {
            Err(Error::type_error(format!("'in <string>' requires string as left operand, not {}", item.type_name())))
        }
        (Value::Bytes(bytes), Value::Bytes(part)) => Ok(memchr::memmem::find(bytes, part).is_some()),
        (Value::Bytes(bytes), Value::Int(byte @ 0..256)) => Ok(bytes.contains(&(*byte as u8))),
        _ => Err(Error::type_error(format!("argument of type '{}' is not iterable", container.type_name()))),
    }
}

/// `value[key]`.
pub fn get_item(value: &Value, key: &Value) -> Result<Value, Error> {
    let position = |name: &str| {
        let Some(index) = key.as_index() else {
            return Err(Error::type_error(format!(
                "{name} indices must be integers or slices, not {}",
                key.type_name()
            )));
        };
        let len = len(value)? as i64;
        let index = if index < 0 { index + len } else { index };
        let out_of_range = || Error::new(ErrorKind::Index, format!("{name} index out of range"));
        (0..len).contains(&index).then_some(index as usize).ok_or_else(out_of_range)
    };
    match value {
        Value::Map(map) => {
            check_hashable(key)?;
            map.get(key).cloned().ok_or_else(|| Error::new(ErrorKind::Key, key.repr()))
        }
        Value::List(items) | Value::Tuple(items) => Ok(items[position(value.type_name())?].clone()),
        Value::Text(text) => Ok(piece(text, &text.chars().skip(position("string")?).take(1).collect::<String>())),
        Value::Bytes(bytes) => Ok(i64::from(bytes[position("byte")?]).into()),
        _ => Err(not_subscriptable(value)),
    }
}

/// `value[start:stop:step]`, with `None` for a part left out.
pub fn slice(value: &Value, start: &Value, stop: &Value, step: &Value) -> Result<Value, Error> {
    let indices = |len| slice_indices(len, bound(start)?, bound(stop)?, bound(step)?.unwrap_or(1));
    match value {
        Value::List(items) => Ok(Value::List(indices(items.len())?.map(|index| &items[index]).collect())),
        Value::Tuple(items) => Ok(Value::Tuple(indices(items.len())?.map(|index| &items[index]).collect())),
        Value::Bytes(bytes) => Ok(Value::Bytes(indices(bytes.len())?.map(|index| bytes[index]).collect())),
        Value::Text(text) => {
            let letters: Vec<char> = text.chars().collect();
            Ok(piece(text, &indices(letters.len())?.map(|index| letters[index]).collect::<String>()))
        }
        Value::Map(_) => Err(Error::type_error("unhashable type: 'slice'")),
        _ => Err(not_subscriptable(value)),
    }
}

pub(super) fn bound(value: &Value) -> Result<Option<i64>, Error> {
    match value {
        Value::None => Ok(None),
        Value::BigInt(number) => Ok(Some(if **number < 0.into() { -i64::MAX } else { i64::MAX })),
        _ => value
            .as_index()
            .map(Some)
            .ok_or_else(|| Error::type_error("slice indices must be integers or None or have an __index__ method")),
    }
}

fn slice_indices(
    len: usize,
    start: Option<i64>,
    stop: Option<i64>,
    step: i64,
) -> Result<impl Iterator<Item = usize>, Error> {
    if step == 0 {
        return Err(Error::value_error("slice step cannot be zero"));
    }
    let len = len as i64;
    let (lowest, highest) = if step > 0 { (0, len) } else { (-1, len - 1) };
    let place = |index: i64| (if index < 0 { index + len } else { index }).clamp(lowest, highest);
    let (from, to) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (from, to) = (start.map_or(from, place), stop.map_or(to, place));
    Ok(std::iter::successors(Some(from), move |index| index.checked_add(step))
        .take_while(move |index| if step > 0 { *index < to } else { *index > to })
        .map(|index| index as usize))
}

/// Text made from `whole`.
pub(super) fn piece(whole: &Text, text: &str) -> Value {
    let kind = match whole.kind() {
        TextKind::Markup => TextKind::Markup,
        _ if whole.is_unsafe() => TextKind::Unsafe,
        _ => TextKind::Plain,
    };
    Value::Text(Text::new(text, kind))
}

pub(super) fn check_hashable(key: &Value) -> Result<(), Error> {
    if key.is_hashable() { Ok(()) } else { Err(Error::type_error(format!("unhashable type: '{}'", key.type_name()))) }
}

fn not_subscriptable(value: &Value) -> Error {
    Error::type_error(format!("'{}' object is not subscriptable", value.type_name()))
}
