//! JMESPath's functions.

use value::Value::{List, Map, Text};
use value::json::{self, Style};
use value::{Value, python};

use super::parser::Node;
use super::{evaluate, is_number};
use crate::filters::ordering::sort_values;
use crate::{Error, Host, Result, limits};

pub(super) fn call(host: &dyn Host, name: &str, arguments: &[Node], data: &Value) -> Result<Value> {
    match (name, arguments) {
        ("map", [Node::Reference(step), source])
        | ("sort_by" | "min_by" | "max_by", [source, Node::Reference(step)]) => {
            let source = evaluate(host, source, data)?;
            let List(items) = &source else { return Err(mismatch(name, &[source])) };
            if name == "sort_by" && items.is_empty() {
                return Ok(source);
            }
            let keys = limits::collect(items.iter().map(|item| evaluate(host, step, item)))?;
            if name == "map" { Ok(keys) } else { ordered(name, items, keys.items()) }
        }
        _ => apply(name, &arguments.iter().map(|node| evaluate(host, node, data)).collect::<Result<Vec<_>>>()?),
    }
}

fn apply(name: &str, arguments: &[Value]) -> Result<Value> {
    let sum = |items: &[Value]| items.iter().try_fold(Value::Int(0), |total, item| python::add(&total, item));
    Ok(match (name, arguments) {
        ("abs", [number]) if is_number(number) => crate::filters::numbers::absolute(number)?,
        ("ceil", [Value::Float(number)]) => python::to_int(&number.ceil().into())?,
        ("floor", [Value::Float(number)]) => python::to_int(&number.floor().into())?,
        ("ceil" | "floor", [number]) if is_number(number) => number.clone(),
        ("avg", [List(items)]) if items.is_empty() => Value::None,
        ("avg", [List(items)]) if items.iter().all(is_number) => python::div(&sum(items)?, &items.len().into())?,
        ("sum", [List(items)]) if items.iter().all(is_number) => sum(items)?,
        ("sort" | "min" | "max", [List(items)]) => ordered(name, items, items)?,
        ("contains", [subject @ (List(_) | Text(_)), part]) => python::contains(subject, part)?.into(),
        ("starts_with", [Text(text), Text(start)]) => text.starts_with(start.as_str()).into(),
        ("ends_with", [Text(text), Text(end)]) => text.ends_with(end.as_str()).into(),
        ("length", [sized @ (Text(_) | List(_) | Map(_))]) => python::len(sized)?.into(),
        ("reverse", [sequence @ (Text(_) | List(_))]) => {
            python::slice(sequence, &Value::None, &Value::None, &Value::Int(-1))?
        }
        ("join", [glue @ Text(_), parts @ List(_)]) => {
            python::call_method(glue, "join", std::slice::from_ref(parts), &value::Map::new())?
        }
        ("keys", [Map(map)]) => map.keys().cloned().collect(),
        ("values", [Map(map)]) => map.values().cloned().collect(),
        ("merge", [_, ..]) if arguments.iter().all(|map| map.as_map().is_some()) => {
            arguments.iter().filter_map(Value::as_map).flatten().collect()
        }
        ("not_null", [_, ..]) => arguments.iter().find(|value| !value.is_none()).into(),
        ("to_array", [kept @ List(_)]) | ("to_string", [kept @ Text(_)]) => kept.clone(),
        ("to_array", [item]) => vec![item].into(),
        ("to_string", [value]) => json::dump(value, &Style { ensure_ascii: true, ..Style::COMPACT })?.into(),
        ("to_number", [Text(text)]) => python::parse_int(text, 10).unwrap_or_else(|| python::parse_float(text).into()),
        ("to_number", [value]) => is_number(value).then_some(value).into(),
        ("type", [value]) => type_name(value).into(),
        _ => return Err(mismatch(name, arguments)),
    })
}

/// `sort`, `min` or `max`, by keys that are all numbers or all text.
fn ordered(name: &str, items: &[Value], keys: &[Value]) -> Result<Value> {
    if !keys.iter().all(is_number) && !keys.iter().all(|key| key.as_text().is_some()) {
        return Err(Error::new(format!("{name}() needs all numbers or all strings")));
    }
    let mut keyed: Vec<_> = keys.iter().zip(items).collect();
    sort_values(&mut keyed, |(key, _)| key, name.starts_with("max"))?;
    let mut sorted = keyed.into_iter().map(|(_, item)| item.clone());
    Ok(if name.starts_with("sort") { sorted.collect() } else { sorted.next().into() })
}

fn type_name(value: &Value) -> Option<&'static str> {
    match value {
        Value::None => Some("null"),
        Value::Bool(_) => Some("boolean"),
        Text(_) => Some("string"),
        List(_) => Some("array"),
        Map(_) => Some("object"),
        other => other.is_number().then_some("number"),
    }
}

fn mismatch(name: &str, arguments: &[Value]) -> Error {
    let types: Vec<_> = arguments.iter().map(|value| type_name(value).unwrap_or(value.type_name())).collect();
    Error::new(format!("JMESPath has no function {name}({})", types.join(", ")))
}
