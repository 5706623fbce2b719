//! JSON values into monty, and back.

use monty_types::MontyObject;
use value::Value;

use super::ScriptError;

/// Leaves room for the status or report that outputs are put into.
const MAX_OUTPUT_DEPTH: usize = 100;

pub(super) fn to_monty(value: &Value) -> MontyObject {
    match value {
        Value::None => MontyObject::None,
        Value::Bool(flag) => MontyObject::Bool(*flag),
        Value::Int(number) => MontyObject::Int(*number),
        Value::BigInt(number) => MontyObject::BigInt((**number).clone()),
        Value::Float(number) => MontyObject::Float(*number),
        Value::List(items) => MontyObject::List(items.iter().map(to_monty).collect()),
        Value::Map(map) => MontyObject::Dict(map.iter().map(|(key, item)| (to_monty(key), to_monty(item))).collect()),
        text => MontyObject::String(text.to_string()),
    }
}

pub(super) fn from_monty(object: &MontyObject, depth: usize) -> Result<Value, ScriptError> {
    let not_json = |what: &str| ScriptError::new("TypeError", format!("an output holds {what}, which is not JSON"));
    if depth > MAX_OUTPUT_DEPTH {
        return Err(ScriptError::new("ValueError", format!("an output nests deeper than {MAX_OUTPUT_DEPTH} levels")));
    }
    let inner = |item| from_monty(item, depth + 1);
    match object {
        MontyObject::None => Ok(Value::None),
        MontyObject::Bool(flag) => Ok((*flag).into()),
        MontyObject::Int(number) => Ok((*number).into()),
        MontyObject::BigInt(number) => Ok(number.clone().into()),
        MontyObject::Float(number) if number.is_finite() => Ok((*number).into()),
        MontyObject::Float(_) => Err(not_json(&object.py_repr())),
        MontyObject::String(text) => Ok(text.into()),
        MontyObject::List(items) | MontyObject::Tuple(items) => items.iter().map(inner).collect(),
        MontyObject::Dict(pairs) => {
            let key = |key| match inner(key)? {
                Value::List(_) => Err(not_json("a tuple as a key")),
                key => Ok(key),
            };
            pairs.iter().map(|(name, item)| Ok((key(name)?, inner(item)?))).collect()
        }
        MontyObject::Cycle(..) => Err(not_json("itself")),
        other => Err(not_json(&format!("a value of type {}", other.type_name()))),
    }
}
