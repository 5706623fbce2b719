//! Values as the bridge's `wire.py` writes them: JSON, with a tag on what JSON cannot hold.

use base64::prelude::{BASE64_STANDARD, Engine};
use value::{TextKind, TimeDelta, Value, json, value, yaml};

const TAG: &str = "__rolecall__";

/// One line.
pub(super) fn write(message: &Value) -> Vec<u8> {
    let mut line = json::to_vec(&encode(message));
    line.push(b'\n');
    line
}

pub(super) fn read(line: &[u8]) -> Result<Value, String> {
    json::parse(line).map(|message| decode(&message)).map_err(|error| format!("Python's answer is unreadable: {error}"))
}

fn encode(value: &Value) -> Value {
    let tagged = |kind: &str, content: Value| value!({(TAG): [kind, content]});
    match value {
        Value::Float(number) if !number.is_finite() => tagged("float", value.to_text().into()),
        Value::Bytes(bytes) => tagged("bytes", BASE64_STANDARD.encode(bytes).into()),
        Value::Date(_) | Value::DateTime(_) => tagged("time", value.clone()),
        Value::TimeDelta(delta) => tagged("timedelta", delta.micros().into()),
        Value::Tuple(items) => tagged("tuple", items.iter().map(encode).collect()),
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Map(map) if map.keys().all(|key| key.as_str().is_some_and(|key| key != TAG)) => {
            map.iter().map(|(key, item)| (key, encode(item))).collect()
        }
        Value::Map(map) => tagged("dict", map.iter().map(|(key, item)| value!([encode(key), encode(item)])).collect()),
        other => other.clone(),
    }
}

fn decode(value: &Value) -> Value {
    let (kind, content) = (&value[TAG][0], &value[TAG][1]);
    let text = content.as_str().unwrap_or_default();
    match (kind.as_str(), value) {
        (Some("float"), _) => value::python::parse_float(text).into(),
        (Some("bytes"), _) => Value::Bytes(BASE64_STANDARD.decode(text).unwrap_or_default().into()),
        (Some("time"), _) => yaml::parse(text, TextKind::Plain).unwrap_or_default(),
        (Some("timedelta"), _) => content.as_int().and_then(|micros| TimeDelta::from_micros(micros.into())).into(),
        (Some("tuple"), _) => Value::tuple(content.items().iter().map(decode)),
        (Some("dict"), _) => content.items().iter().map(|pair| (decode(&pair[0]), decode(&pair[1]))).collect(),
        (_, Value::List(items)) => items.iter().map(decode).collect(),
        (_, Value::Map(map)) => map.iter().map(|(key, item)| (key, decode(item))).collect(),
        _ => value.clone(),
    }
}
