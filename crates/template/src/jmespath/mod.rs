//! JMESPath over our own values, as Python's `jmespath` has it: keys keep their order and integers stay integers.

mod functions;
mod lexer;
mod parser;

use std::sync::Arc;

use value::{List, Text, Value, python};

use self::parser::Node;
use crate::cache::Cache;
use crate::syntax::ast::Comparison;
use crate::{Host, Result, limits, operations};

static PARSED: Cache<Text, Result<Arc<Node>>> = Cache::new(512);

pub(crate) fn search(host: &dyn Host, query: &str, data: &Value) -> Result<Value> {
    let node = PARSED.get_or_make(query.into(), query.len(), || parser::parse(query).map(Arc::new))?;
    evaluate(host, &node, data)
}

/// Zero is true here.
fn is_true(value: &Value) -> bool {
    value.as_bool().unwrap_or(value.is_number() || value.is_truthy())
}

fn is_number(value: &Value) -> bool {
    value.is_number() && value.as_bool().is_none()
}

fn array(value: &Value) -> Option<&List> {
    if let Value::List(items) = value { Some(items) } else { None }
}

fn evaluate(host: &dyn Host, node: &Node, data: &Value) -> Result<Value> {
    limits::check_stack()?;
    limits::spend(host, 1)?;
    let of = |node| evaluate(host, node, data);
    match node {
        Node::Current => Ok(data.clone()),
        Node::Literal(value) => Ok(value.clone()),
        // As in Ansible, what is undefined is no list, so a projection of it is null. But it cannot be asked for a key.
        Node::Field(name) => Ok(operations::usable(data)?[name.as_str()].clone()),
        Node::Index(index) => Ok(array(data).and_then(|_| python::get_item(data, index).ok()).into()),
        Node::Slice([start, stop, step]) => {
            Ok(array(data).map(|_| python::slice(data, start, stop, step)).transpose()?.into())
        }
        Node::Values => Ok(operations::usable(data)?.as_map().map(|map| map.values().collect::<List>()).into()),
        Node::Flatten => Ok(array(data).map(flatten).into()),
        Node::Filter(test) => each(data, |item| Ok(is_true(&evaluate(host, test, item)?).then(|| item.clone()))),
        Node::Project(step) => {
            each(data, |item| Ok(Some(evaluate(host, step, item)?).filter(|found| !found.is_none())))
        }
        Node::Then(pair) => evaluate(host, &pair[1], &of(&pair[0])?),
        Node::Or(pair) => of(&pair[0]).and_then(|left| if is_true(&left) { Ok(left) } else { of(&pair[1]) }),
        Node::And(pair) => of(&pair[0]).and_then(|left| if is_true(&left) { of(&pair[1]) } else { Ok(left) }),
        Node::Not(operand) => of(operand).map(|value| (value.as_int().is_none() && !value.is_truthy()).into()),
        Node::Compare(comparison, pair) => compare(&of(&pair[0])?, *comparison, &of(&pair[1])?),
        Node::List(_) | Node::Map(_) if data.is_none() => Ok(Value::None),
        Node::List(items) => limits::admit(host, items.iter().map(of).collect::<Result<_>>()?),
        Node::Map(entries) => {
            limits::admit(host, entries.iter().map(|(key, node)| Ok((key, of(node)?))).collect::<Result<_>>()?)
        }
        Node::Call(name, arguments) => limits::admit(host, functions::call(host, name, arguments, data)?),
        Node::Reference(_) => Err(crate::Error::new("`&` only makes an argument for sort_by, min_by, max_by or map")),
    }
}

fn each(data: &Value, keep: impl Fn(&Value) -> Result<Option<Value>>) -> Result<Value> {
    array(data).map_or(Ok(Value::None), |items| limits::collect(items.iter().map(keep).filter_map(Result::transpose)))
}

fn flatten(items: &List) -> List {
    items.iter().flat_map(|item| array(item).map_or(std::slice::from_ref(item), |inner| inner)).collect()
}

fn compare(a: &Value, comparison: Comparison, b: &Value) -> Result<Value> {
    let is_ordered = |value: &Value| is_number(value) || value.as_text().is_some();
    let equal = || a == b && is_number(a) == is_number(b);
    Ok(match comparison {
        Comparison::Equal => equal().into(),
        Comparison::NotEqual => (!equal()).into(),
        _ if is_ordered(a) && is_ordered(b) => operations::compare(a, comparison, b)?.into(),
        _ => Value::None,
    })
}
