//! `.append`, `.update` and their kind, on values that cannot change.
//!
//! A list or a mapping is known by its address. Changing one records its new content under that address, so every
//! name for it sees the change, and the variable that it came from does not. For this to hold, a template that may
//! change anything gets its own copy of each variable and literal.

use std::collections::HashMap;

use value::{List, Map, Value, python};

use super::Render;
use super::calls::Evaluated;
use crate::objects::{SpecialKind, View};
use crate::operations::{self, hashable};
use crate::plugin::Args;
use crate::{Error, Result, limits};

pub(crate) const LIST_MUTATORS: [&str; 10] =
    ["append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "__setitem__", "__delitem__"];
pub(crate) const MAP_MUTATORS: [&str; 7] =
    ["update", "pop", "popitem", "setdefault", "clear", "__setitem__", "__delitem__"];

pub(crate) fn is_mutator(name: &str) -> bool {
    LIST_MUTATORS.contains(&name) || MAP_MUTATORS.contains(&name)
}

pub(super) fn mutates(owner: &Value, name: &str) -> bool {
    matches!(owner, Value::List(_) | Value::Map(_)) && is_mutator(name)
}

#[derive(Default)]
pub(super) struct Changes(HashMap<usize, Changed, foldhash::fast::FixedState>);

struct Changed {
    /// Kept so that no other value takes its address.
    _original: Value,
    content: Value,
}

/// The objects that settled copies stand for, by the address of the copy.
#[derive(Default)]
pub(super) struct Originals(HashMap<usize, (Value, Value), foldhash::fast::FixedState>);

fn address(value: &Value) -> Option<usize> {
    value.as_list().map(List::identity).or_else(|| value.as_map().map(Map::identity))
}

pub(super) fn same_object(a: &Value, b: &Value) -> bool {
    address(a).is_some() && address(a) == address(b)
}

/// `value` with each item converted; shared if none changed.
fn convert_items(value: &Value, mut convert: impl FnMut(&Value) -> Result<Option<Value>>) -> Result<Option<Value>> {
    let mut copy: Option<Value> = None;
    if let Value::Map(map) = value {
        for (key, item) in map {
            if let Some(item) = convert(item)? {
                copy.get_or_insert_with(|| value.clone()).make_map().insert(key, item);
            }
        }
    }
    for (index, item) in value.items().iter().enumerate() {
        if let Some(item) = convert(item)?
            && let Some(list) = copy.get_or_insert_with(|| value.clone()).as_list_mut()
        {
            list.make_mut()[index] = item;
        }
    }
    Ok(copy)
}

fn copy(value: &Value, item: &dyn Fn(&Value) -> Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(item).collect(),
        Value::Tuple(items) => Value::tuple(items.iter().map(item)),
        Value::Map(map) => map.iter().map(|(key, value)| (key, item(value))).collect(),
        other => other.clone(),
    }
}

fn deep_copy(value: &Value) -> Value {
    copy(value, &deep_copy)
}

impl Originals {
    /// Puts the objects back where a filter's result holds their settled copies.
    pub(super) fn restore(&self, result: Value) -> Value {
        if self.0.is_empty() { result } else { self.restored(&result).ok().flatten().unwrap_or(result) }
    }

    fn restored(&self, value: &Value) -> Result<Option<Value>> {
        match address(value).and_then(|address| self.0.get(&address)) {
            Some((_, original)) => Ok(Some(original.clone())),
            None => convert_items(value, |item| self.restored(item)),
        }
    }
}

impl Render<'_> {
    /// A value that shares no list or mapping with any other.
    #[inline]
    pub(super) fn fresh(&self, value: Value) -> Value {
        if self.changes.is_some() { deep_copy(&value) } else { value }
    }

    /// A new list or mapping with the same items.
    #[inline]
    pub(super) fn distinct(&self, value: Value) -> Value {
        if self.changes.is_some() { copy(&value, &Value::clone) } else { value }
    }

    /// What a list or a mapping holds now. Its items may have changed in turn.
    #[inline]
    pub(super) fn latest(&self, value: Value) -> Value {
        self.content_of(&value).cloned().unwrap_or(value)
    }

    #[inline]
    pub(super) fn content_of(&self, value: &Value) -> Option<&Value> {
        Some(&self.changes.as_ref()?.0.get(&address(value)?)?.content)
    }

    #[inline]
    fn is_settled(&self, value: &Value) -> bool {
        match value {
            Value::List(_) | Value::Tuple(_) | Value::Map(_) | Value::Object(_) => {
                self.changes.as_ref().is_none_or(|changes| changes.0.is_empty()) && !value.has_objects()
            }
            _ => true,
        }
    }

    /// The value as code outside the render can take it: with every change made, and `vars` a plain mapping.
    #[inline]
    pub(super) fn settle(&mut self, value: Value) -> Result<Value> {
        if self.is_settled(&value) {
            return Ok(value);
        }
        let settled = self.settled(&value, 0, &mut Originals::default())?;
        settled.map_or(Ok(value), |settled| self.built(settled))
    }

    #[inline]
    pub(super) fn settle_all(&mut self, input: &mut Value, arguments: &mut Evaluated) -> Result<Originals> {
        let mut originals = Originals::default();
        for value in std::iter::once(input).chain(arguments.values_mut()) {
            if !self.is_settled(value)
                && let Some(settled) = self.settled(value, 0, &mut originals)?
            {
                *value = self.built(settled)?;
            }
        }
        Ok(originals)
    }

    /// `None` if nothing in it differs.
    fn settled(&mut self, value: &Value, depth: usize, originals: &mut Originals) -> Result<Option<Value>> {
        if self.is_settled(value) {
            return Ok(None);
        } else if depth > limits::VALUE_DEPTH {
            return Err(limits::too_deep());
        }
        limits::check_stack()?;
        self.spend(1 + value.items().len() as u64 / 64)?;
        match SpecialKind::of(value) {
            Some(SpecialKind::View(view @ (View::Values | View::Items), map)) => {
                let settled = self.settled(&map.into(), depth + 1, originals)?;
                let rebuild =
                    |map: Value| SpecialKind::View(*view, map.as_map().cloned().unwrap_or_default()).holding(&map);
                return settled.map(rebuild).transpose();
            }
            Some(other) => return self.gather(other),
            None => {}
        }
        let content = self.content_of(value).cloned();
        let inner = convert_items(content.as_ref().unwrap_or(value), |item| self.settled(item, depth + 1, originals))?;
        let settled = inner.or(content);
        if let Some(settled) = &settled
            && let Some(address) = address(settled)
        {
            originals.0.insert(address, (settled.clone(), value.clone()));
        }
        Ok(settled)
    }

    pub(super) fn mutate(&mut self, owner: &Value, name: &str, args: Args<'_>) -> Result<Value> {
        let address = address(owner).unwrap_or_default();
        let mut positional: Vec<_> = args.positional.to_vec();
        let mut content = self.latest(owner.clone());
        let mut originals = Originals::default();
        match (name, positional.first_mut()) {
            ("extend" | "update", Some(source)) if super::calls::is_variables(source) => {
                *source = self.settle(source.clone())?
            }
            ("extend" | "update", Some(source)) => *source = self.latest(source.clone()),
            // These compare items, so they need them as they are now.
            ("remove" | "sort", item) => {
                content = self.settled(&content, 0, &mut originals)?.unwrap_or(content);
                item.map_or(Ok(()), |item| self.settle(item.clone()).map(|settled| *item = settled))?;
            }
            _ => {}
        }
        // Taken out of the table, so that it is changed in place and not copied.
        let changes = self.changes.get_or_insert_default();
        limits::check_items(changes.0.len())?;
        changes.0.remove(&address);
        let args = Args { positional: &positional, ..args };
        let result = match &mut content {
            Value::Map(map) => change_map(map, name, args),
            other => other.as_list_mut().map_or(Ok(Value::None), |list| change_list(list.make_mut(), name, args)),
        };
        limits::check_items(python::len(&content)?)?;
        let content = convert_if(!originals.0.is_empty(), content, &originals);
        changes.0.insert(address, Changed { _original: owner.clone(), content });
        result
    }
}

fn convert_if(needed: bool, content: Value, originals: &Originals) -> Value {
    let restored = needed.then(|| convert_items(&content, |item| originals.restored(item)).ok().flatten());
    restored.flatten().unwrap_or(content)
}

fn change_list(items: &mut Vec<Value>, name: &str, args: Args<'_>) -> Result<Value> {
    if name == "sort" {
        let [key, reverse] = args.keywords(["key", "reverse"])?;
        if key.given().is_some() || !args.positional.is_empty() {
            return Err(Error::new("sort() takes only `reverse` here; the `sort` filter has `attribute`"));
        }
        return crate::filters::ordering::sort_values(items, |item| item, reverse.flag()?).map(|()| Value::None);
    }
    args.keywords([])?;
    let length = items.len() as i64;
    let offset = |index: &Value| {
        let index = index.as_index().ok_or_else(|| crate::plugin::expected("an integer", index))?;
        Ok::<_, Error>(if index < 0 { index.saturating_add(length) } else { index })
    };
    let position = |index: &Value| match offset(index)? {
        index if (0..length).contains(&index) => Ok(index as usize),
        _ => Err(Error::new(format!("{name}: list index out of range"))),
    };
    match (name, args.positional) {
        ("append", [item]) => items.push(item.clone()),
        ("extend", [more]) => items.extend(operations::iterate(more)?),
        ("insert", [index, item]) => items.insert(offset(index)?.clamp(0, length) as usize, item.clone()),
        ("pop", []) => return items.pop().ok_or_else(|| Error::new("pop from empty list")),
        ("pop", [index]) => return Ok(items.remove(position(index)?)),
        ("remove", [item]) => {
            let item = operations::usable(item)?;
            let found = items.iter().position(|candidate| candidate == item);
            items.remove(found.ok_or_else(|| Error::new("list.remove(x): x not in list"))?);
        }
        ("clear", []) => items.clear(),
        ("reverse", []) => items.reverse(),
        ("__setitem__", [index, item]) => items[position(index)?] = item.clone(),
        ("__delitem__", [index]) => drop(items.remove(position(index)?)),
        (_, given) => return Err(Error::new(format!("list.{name}() cannot take {} argument(s)", given.len()))),
    }
    Ok(Value::None)
}

fn change_map(map: &mut Map, name: &str, args: Args<'_>) -> Result<Value> {
    if name != "update" {
        args.keywords([])?;
    }
    let missing = |key: &Value| Error::new(format!("{name}: the dictionary has no key {key:?}"));
    match (name, args.positional) {
        ("update", [] | [_]) => {
            args.positional.iter().try_for_each(|source| operations::to_map(source).map(|more| map.extend(more)))?;
            map.extend(args.named.iter().cloned());
        }
        ("pop", [key]) => return map.remove(hashable(key)?).ok_or_else(|| missing(key)),
        ("pop", [key, fallback]) => return Ok(map.remove(hashable(key)?).unwrap_or_else(|| fallback.clone())),
        ("popitem", []) => {
            let (key, value) = map.pop().ok_or_else(|| Error::new("popitem(): dictionary is empty"))?;
            return Ok(Value::tuple([key, value]));
        }
        ("setdefault", [key, fallback @ ..]) if fallback.len() < 2 => {
            if !map.contains_key(hashable(key)?) {
                map.insert(key, fallback.first());
            }
            return Ok(map.get(key).into());
        }
        ("clear", []) => *map = Map::new(),
        ("__setitem__", [key, value]) => drop(map.insert(hashable(key)?, value)),
        ("__delitem__", [key]) => drop(map.remove(hashable(key)?).ok_or_else(|| missing(key))?),
        (_, given) => return Err(Error::new(format!("dict.{name}() cannot take {} argument(s)", given.len()))),
    }
    Ok(Value::None)
}
