//! Python's operations, extended to our objects. Everything else in the crate goes through these.

use std::fmt::Write;

use value::python::{self, ErrorKind};
use value::{List, Map, Text, TextKind, Value};

use crate::objects::{Cause, Range, SpecialKind, Undefined, View};
use crate::render::globals::Global;
use crate::render::mutation;
use crate::syntax::ast::{Arithmetic, Comparison};
use crate::template::Place;
use crate::{Error, Result, limits};

/// Fails if `value` is undefined, unless it is the lenient kind.
#[inline]
pub(crate) fn usable(value: &Value) -> Result<&Value> {
    match value.downcast::<Undefined>() {
        Some(undefined) if !undefined.lenient => Err(undefined.error()),
        _ => Ok(value),
    }
}

/// As [`usable`], for everything inside `value` too.
#[inline]
pub(crate) fn fully_usable(value: &Value) -> Result<&Value> {
    match value {
        Value::Object(_) => return usable(value),
        Value::List(items) | Value::Tuple(items) if value.has_objects() => {
            items.iter().try_for_each(|item| fully_usable(item).map(drop))?;
        }
        Value::Map(map) if value.has_objects() => map.values().try_for_each(|item| fully_usable(item).map(drop))?,
        _ => {}
    }
    Ok(value)
}

/// Fails if `value` is undefined, of either kind.
pub(crate) fn defined(value: &Value) -> Result<&Value> {
    value.downcast::<Undefined>().map_or(Ok(value), |undefined| Err(undefined.error()))
}

pub(crate) fn is_undefined(value: &Value) -> bool {
    value.downcast::<Undefined>().is_some()
}

#[inline]
pub(crate) fn truthy(value: &Value) -> Result<bool> {
    Ok(usable(value)?.is_truthy())
}

pub(crate) fn text(value: &Value) -> Result<Text> {
    Ok(fully_usable(value)?.to_text())
}

pub(crate) fn push_text(out: &mut String, value: &Value) -> Result<()> {
    match value {
        Value::Text(text) => out.push_str(text),
        other => {
            python::check_size(other.weight())?;
            let _ = write!(out, "{}", fully_usable(other)?);
        }
    }
    limits::check_bytes(out.len())
}

pub(crate) fn iterate(value: &Value) -> Result<List> {
    match SpecialKind::of(usable(value)?) {
        Some(SpecialKind::Range(range)) => range.items(),
        Some(SpecialKind::View(view, map)) => Ok(view.items(map)),
        _ if is_undefined(value) => Ok(List::new()),
        _ => Ok(python::iterate(value)?),
    }
}

pub(crate) fn is_iterable(value: &Value) -> bool {
    matches!(value, Value::Text(_) | Value::Bytes(_) | Value::List(_) | Value::Tuple(_) | Value::Map(_))
        || is_rolled(value)
        || is_undefined(value)
}

/// Whether Ansible turns it into a list before printing it.
pub(crate) fn is_rolled(value: &Value) -> bool {
    matches!(SpecialKind::of(value), Some(SpecialKind::Range(_) | SpecialKind::View(..)))
}

pub(crate) fn unroll(value: Value) -> Result<Value> {
    if is_rolled(&value) { iterate(&value).map(Value::List) } else { Ok(value) }
}

/// The items of what Ansible counts as a sequence: a list, a tuple or a range.
pub(crate) fn sequence(value: &Value) -> Result<Option<List>> {
    match SpecialKind::of(value) {
        Some(SpecialKind::Range(range)) => range.items().map(Some),
        _ => Ok(value.as_list().cloned()),
    }
}

pub(crate) fn length(value: &Value) -> Result<usize> {
    match SpecialKind::of(usable(value)?) {
        Some(SpecialKind::Range(range)) => Ok(range.len()),
        Some(SpecialKind::View(_, map)) => Ok(map.len()),
        _ if is_undefined(value) => Ok(0),
        _ => Ok(python::len(value)?),
    }
}

pub(crate) fn hashable(value: &Value) -> Result<&Value> {
    let view = matches!(SpecialKind::of(value), Some(SpecialKind::View(View::Keys | View::Items, _)));
    if view || !value.is_hashable() {
        return Err(Error::new(format!("unhashable type: '{}'", value.type_name())));
    }
    fully_usable(value)
}

pub(crate) fn equal(a: &Value, b: &Value) -> Result<bool> {
    if !matches!(a, Value::Object(_)) && !matches!(b, Value::Object(_)) {
        if a.as_list().is_some_and(|a| b.as_list().is_some_and(|b| a.len() == b.len())) {
            fully_usable(a).and(fully_usable(b))?;
        }
        return Ok(a == b);
    }
    match (SpecialKind::of(usable(a)?), SpecialKind::of(usable(b)?)) {
        (Some(SpecialKind::Range(a)), Some(SpecialKind::Range(b))) => Ok(a.items()? == b.items()?),
        (Some(SpecialKind::Class(a)), Some(SpecialKind::Class(b))) => Ok(a == b),
        _ if is_set_like(a) && is_set_like(b) => Ok(length(a)? == length(b)? && is_subset(a, b)?),
        _ => Ok(a == b || (is_undefined(a) && is_undefined(b))),
    }
}

fn is_set_like(value: &Value) -> bool {
    matches!(SpecialKind::of(value), Some(SpecialKind::View(View::Keys | View::Items, _)))
}

fn is_subset(a: &Value, b: &Value) -> Result<bool> {
    iterate(a)?.iter().try_fold(true, |all, item| Ok(all && contains(b, item)?))
}

pub(crate) fn contains(container: &Value, item: &Value) -> Result<bool> {
    match (container, SpecialKind::of(usable(container)?)) {
        (_, Some(SpecialKind::View(View::Keys, map))) | (Value::Map(map), _) => Ok(map.contains_key(hashable(item)?)),
        (_, Some(SpecialKind::Range(range))) if let Some(number) = item.as_index() => Ok(range.holds(number)),
        (Value::Object(_), _) if is_iterable(container) => contains(&iterate(container)?.into(), item),
        (Value::List(items) | Value::Tuple(items), _) if container.has_objects() || item.has_objects() => {
            items.iter().try_fold(false, |found, candidate| Ok(found || equal(candidate, item)?))
        }
        _ => Ok(python::contains(container, usable(item)?)?),
    }
}

pub(crate) fn compare(a: &Value, comparison: Comparison, b: &Value) -> Result<bool> {
    let order = match comparison {
        Comparison::Equal => return equal(a, b),
        Comparison::NotEqual => return equal(a, b).map(|equal| !equal),
        Comparison::In => return contains(b, a),
        Comparison::NotIn => return contains(b, a).map(|found| !found),
        Comparison::Less => python::Comparison::Less,
        Comparison::LessOrEqual => python::Comparison::LessOrEqual,
        Comparison::Greater => python::Comparison::Greater,
        Comparison::GreaterOrEqual => python::Comparison::GreaterOrEqual,
    };
    if is_set_like(a) && is_set_like(b) {
        let (small, large) =
            if matches!(comparison, Comparison::Less | Comparison::LessOrEqual) { (a, b) } else { (b, a) };
        let proper = matches!(comparison, Comparison::Less | Comparison::Greater);
        return Ok(is_subset(small, large)? && !(proper && length(a)? == length(b)?));
    }
    Ok(python::compare(defined(a)?, order, defined(b)?)?)
}

pub(crate) fn arithmetic(operator: Arithmetic, a: &Value, b: &Value) -> Result<Value> {
    let apply = match operator {
        Arithmetic::Subtract if is_set_like(a) || is_set_like(b) => return crate::filters::sets::subtract(a, b),
        Arithmetic::Modulo if matches!(a, Value::Text(_)) => return Ok(python::modulo(a, fully_usable(b)?)?),
        Arithmetic::Add | Arithmetic::Multiply if is_markup(a) || is_markup(b) => {
            return markup_arithmetic(operator, a, b);
        }
        Arithmetic::Add => python::add,
        Arithmetic::Subtract => python::sub,
        Arithmetic::Multiply => python::mul,
        Arithmetic::Divide => python::div,
        Arithmetic::FloorDivide => python::floor_div,
        Arithmetic::Modulo => python::modulo,
        Arithmetic::Power => python::pow,
    };
    Ok(apply(defined(a)?, defined(b)?)?)
}

pub(crate) fn is_markup(value: &Value) -> bool {
    value.as_text().is_some_and(|text| text.kind() == TextKind::Markup)
}

/// Text that is escaped for HTML stays so, and escapes what is added to it.
fn markup_arithmetic(operator: Arithmetic, a: &Value, b: &Value) -> Result<Value> {
    let operand = |value: &Value| {
        if value.as_text().is_some() { escape(value).map(Value::from) } else { defined(value).cloned() }
    };
    let apply = if operator == Arithmetic::Add { python::add } else { python::mul };
    Ok(apply(&operand(a)?, &operand(b)?)?.with_text_kind(TextKind::Markup))
}

pub(crate) fn slice(value: &Value, [start, stop, step]: &[Value; 3]) -> Result<Value> {
    if value.downcast::<Undefined>().is_some_and(|undefined| !undefined.lenient) {
        return Ok(value.clone());
    }
    let (start, stop, step) = (defined(start)?, defined(stop)?, defined(step)?);
    let Some(SpecialKind::Range(range)) = SpecialKind::of(value) else {
        return Ok(python::slice(defined(value)?, start, stop, step)?);
    };
    let kept = python::slice(&range.items()?.into(), start, stop, step)?;
    let step = range.step.saturating_mul(step.as_index().unwrap_or(1));
    let first = kept[0].as_int().unwrap_or(range.start);
    let stop = first.saturating_add(step.saturating_mul(kept.items().len() as i64));
    Ok(SpecialKind::Range(Range { start: first, stop, step }).value())
}

/// Where a failed access happened, and which kind of undefined it gives.
#[derive(Clone, Copy)]
pub(crate) struct Miss<'a> {
    pub(crate) lenient: bool,
    pub(crate) place: &'a dyn Fn() -> Option<Place>,
}

impl Miss<'_> {
    pub(crate) fn undefined(self, owner: &Value, key: Value) -> Result<Value> {
        match owner.downcast::<Undefined>() {
            Some(undefined) if undefined.lenient => Err(undefined.error()),
            Some(_) => Ok(owner.clone()),
            None => {
                // Only the owner's type and keys are wanted later, and objects in it could nest without end.
                let owner = match owner {
                    Value::Map(map) if owner.has_objects() => map.fields().map(|(key, _)| (key, Value::None)).collect(),
                    _ if owner.has_objects() => SpecialKind::Class(owner.type_name()).value(),
                    _ => owner.clone(),
                };
                let key = if key.has_objects() { key.repr().into() } else { key };
                Ok(Undefined::value(Cause::Member { owner, key }, self.lenient, (self.place)()))
            }
        }
    }
}

/// Jinja's `owner.name`: an attribute, or else an item.
pub(crate) fn attribute_or_item(owner: &Value, name: &Text, miss: Miss<'_>) -> Result<Value> {
    match attribute(owner, name)?.or_else(|| owner.get(name).cloned()) {
        Some(found) => Ok(found),
        None => miss.undefined(owner, name.into()),
    }
}

/// Jinja's `owner[key]`: an item, or else an attribute.
pub(crate) fn item_or_attribute(owner: &Value, key: &Value, miss: Miss<'_>) -> Result<Value> {
    let found = match (item(owner, key)?, key) {
        (None, Value::Text(name)) => attribute(owner, name)?,
        (found, _) => found,
    };
    found.map_or_else(|| miss.undefined(owner, key.clone()), Ok)
}

pub(crate) fn item(owner: &Value, key: &Value) -> Result<Option<Value>> {
    match (owner, SpecialKind::of(owner)) {
        (Value::Map(map), _) => Ok(map.get(usable(key)?).cloned()),
        (_, Some(SpecialKind::Range(range))) => Ok(key.as_index().and_then(|index| range.get(index)).map(Value::Int)),
        _ => match python::get_item(owner, key) {
            Err(error) if error.kind == ErrorKind::Limit => Err(error.into()),
            found => Ok(found.ok()),
        },
    }
}

/// Python's `getattr`.
pub(crate) fn attribute(owner: &Value, name: &Text) -> Result<Option<Value>> {
    if has_method(owner, name) {
        return SpecialKind::Method(owner.clone(), name.clone()).holding(owner).map(Some);
    }
    Ok(match (owner, SpecialKind::of(owner), name.as_str()) {
        (_, _, "__class__") => Some(SpecialKind::Class(owner.type_name()).value()),
        (_, Some(SpecialKind::Class(class)), "__name__") => Some(Value::from(*class)),
        (_, Some(SpecialKind::Namespace(map)), _) => map.lock().get(name).cloned(),
        (_, Some(SpecialKind::Module(names, _)), _) => names.get(name).cloned(),
        (_, Some(SpecialKind::Range(range)), "start") => Some(range.start.into()),
        (_, Some(SpecialKind::Range(range)), "stop") => Some(range.stop.into()),
        (_, Some(SpecialKind::Range(range)), "step") => Some(range.step.into()),
        (_, Some(SpecialKind::Cycler(items, _)), "items") => Some(Value::Tuple(items.clone())),
        (_, Some(SpecialKind::Cycler(items, position)), "current") => {
            items.get(position.load(std::sync::atomic::Ordering::Relaxed)).cloned()
        }
        (_, Some(SpecialKind::Macro(definition, _)), "name") => Some(Value::from(&definition.name)),
        (_, Some(SpecialKind::Macro(definition, _)), "arguments") => {
            Some(Value::tuple(definition.parameters.iter().map(|parameter| Value::from(&parameter.name))))
        }
        // What `groupby` gives.
        (Value::Tuple(pair), _, "grouper" | "list") if matches!(pair[..], [_, Value::List(_)]) => {
            Some(pair[usize::from(name == "list")].clone())
        }
        _ => python::attribute(owner, name),
    })
}

pub(crate) fn has_method(owner: &Value, name: &str) -> bool {
    match (owner, SpecialKind::of(owner)) {
        (Value::Map(_), _) => is_mapping_attribute(name) && name != "__class__",
        (_, Some(SpecialKind::Global(Global::Dict))) => name == "fromkeys",
        (_, Some(SpecialKind::Cycler(..))) => matches!(name, "next" | "reset"),
        (Value::DateTime(_), _) if name == "strptime" => true,
        (_, Some(SpecialKind::Loop(_))) => matches!(name, "cycle" | "changed"),
        (_, Some(SpecialKind::Range(_))) => matches!(name, "count" | "index"),
        (Value::List(_), _) if mutation::LIST_MUTATORS.contains(&name) => true,
        _ => python::has_method(owner, name) || (is_protocol(name) && python::len(owner).is_ok()),
    }
}

fn is_protocol(name: &str) -> bool {
    matches!(name, "__len__" | "__contains__" | "__getitem__")
}

pub(crate) fn is_mapping_attribute(name: &str) -> bool {
    matches!(name, "keys" | "values" | "items" | "get" | "copy" | "fromkeys" | "__class__")
        || mutation::MAP_MUTATORS.contains(&name)
        || is_protocol(name)
}

/// A method that changes nothing.
pub(crate) fn call_method(owner: &Value, name: &str, args: &[Value], kwargs: &Map) -> Result<Value> {
    let view = |view, map: &Map| SpecialKind::View(view, map.clone()).holding(owner);
    match (owner, name, args) {
        _ if !kwargs.is_empty() => fully_usable(&kwargs.into()).map(drop)?,
        (Value::Map(map), "keys", []) => return view(View::Keys, map),
        (Value::Map(map), "values", []) => return view(View::Values, map),
        (Value::Map(map), "items", []) => return view(View::Items, map),
        (Value::Map(map), "get", [key, fallback @ ..]) if fallback.len() < 2 => {
            return Ok(map.get(hashable(key)?).or(fallback.first()).cloned().unwrap_or_default());
        }
        (Value::DateTime(_), "strptime", [Value::Text(text), Value::Text(format)]) => {
            return crate::filters::dates::parse_time(text, format).map(Value::from);
        }
        (_, "__len__", []) => return Ok(length(owner)?.into()),
        (_, "__contains__", [item]) => return Ok(contains(owner, item)?.into()),
        (_, "__getitem__", [key]) => return Ok(python::get_item(owner, usable(key)?)?),
        (_, "join" | "fromkeys", [items, rest @ ..]) if is_rolled(items) => {
            return call_method(owner, name, &[&[iterate(items)?.into()], rest].concat(), kwargs);
        }
        (Value::List(items) | Value::Tuple(items), "count", [wanted])
            if owner.has_objects() || wanted.has_objects() =>
        {
            return items.iter().try_fold(0, |count, item| Ok(count + i64::from(equal(item, wanted)?))).map(Value::Int);
        }
        (Value::List(items) | Value::Tuple(items), "index", [wanted])
            if owner.has_objects() || wanted.has_objects() =>
        {
            let found = items
                .iter()
                .enumerate()
                .find_map(|(index, item)| equal(item, wanted).map(|same| same.then_some(index)).transpose());
            return found.ok_or_else(|| Error::new("the item is not in the list"))?.map(Value::from);
        }
        (Value::Object(_), "fromkeys", _) => return call_method(&Map::new().into(), name, args, kwargs),
        (Value::Object(_), ..) => return call_method(&unroll(owner.clone())?, name, args, kwargs),
        _ => {}
    }
    args.iter().try_for_each(|arg| fully_usable(arg).map(drop))?;
    Ok(python::call_method(owner, name, args, kwargs)?)
}

/// `dict(source)`, for a mapping or for pairs.
pub(crate) fn to_map(source: &Value) -> Result<Map> {
    if let Value::Map(map) = source {
        return Ok(map.clone());
    }
    let pair = |(index, pair): (usize, &Value)| match &iterate(pair)?[..] {
        [key, value] => Ok((hashable(key)?.clone(), value.clone())),
        other => Err(Error::new(format!(
            "dictionary update sequence element #{index} has length {}; 2 is required",
            other.len()
        ))),
    };
    iterate(source)?.iter().enumerate().map(pair).collect()
}

/// Text for HTML; text that is escaped already stays as it is.
pub(crate) fn escape(value: &Value) -> Result<Text> {
    let plain = text(value)?;
    if plain.kind() == TextKind::Markup {
        return Ok(plain);
    }
    let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("'", "&#39;"), ("\"", "&#34;")];
    let escaped = escapes.iter().fold(plain.to_string(), |text, (raw, escaped)| text.replace(raw, escaped));
    Ok(Text::new(&escaped, TextKind::Markup))
}
