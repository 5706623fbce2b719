//! Filters that merge mappings, take them apart and build them.

use value::{List, Map, Value, python};

use super::Filter;
use super::general::GENERAL;
use super::ordering::sort_values;
use super::sequences::flatten;
use crate::limits;
use crate::operations::{self, hashable};
use crate::plugin::Accepts::{Anything, UndefinedItems};
use crate::plugin::Origin::Ansible;
use crate::plugin::{Call, expected};
use crate::{Error, ListMerge, Result, merge_hash};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["combine"], "Mappings merged, the later over the earlier.", combine),
    Ansible.plugin(&["dict2items"], "A mapping as a list of `key` and `value`.", to_items).accepting(UndefinedItems),
    Ansible.plugin(&["items2dict"], "A list of `key` and `value` as a mapping.", from_items).accepting(UndefinedItems),
    Ansible.plugin(&["extract"], "What a container holds under this key.", extract).accepting(Anything),
    Ansible
        .plugin(&["subelements"], "Each item paired with each entry of a list inside it.", subelements)
        .accepting(UndefinedItems),
    Ansible.plugin(&["rekey_on_member"], "Mappings, each under the value of one of its keys.", rekey_on_member),
    GENERAL.plugin(&["lists_mergeby"], "Lists of mappings, merged where one key is equal.", lists_mergeby),
    GENERAL.plugin(&["groupby_as_dict"], "Mappings, each under the value of one of its keys.", groupby_as_dict),
    GENERAL.plugin(&["dict"], "Pairs as a mapping.", |call| operations::to_map(call.alone()?).map(Value::from)),
    GENERAL
        .plugin(&["dict_kv"], "A mapping that holds the value under one key.", |call| {
            Ok(Map::new().with(hashable(call.single("key")?)?, call.input).into())
        })
        .accepting(Anything),
    GENERAL.plugin(&["counter"], "How often each item occurs.", counter),
];

fn mapping(value: &Value) -> Result<&Map> {
    value.as_map().ok_or_else(|| expected("a dictionary", value))
}

fn entry<'a>(map: &'a Map, key: &Value) -> Result<&'a Value> {
    map.get(hashable(key)?).ok_or_else(|| Error::new(format!("an item has no key {key:?}")))
}

fn combine(call: Call<'_>) -> Result<Value> {
    let [recursive, lists] = call.args.keywords(["recursive", "list_merge"])?;
    let terms: Vec<_> = std::iter::once(call.input).chain(call.args.positional).cloned().collect();
    let mut layers = flatten(&terms, Some(1), true)?;
    let Some(top) = layers.pop() else { return Ok(Map::new().into()) };
    layers.iter().try_rfold(top, |above, below| {
        limits::spend(call.templar.host, limits::cost(&above))?;
        let lists = ListMerge::named(&lists.or("replace"))?;
        Ok(merge_hash(mapping(below)?, mapping(&above)?, recursive.flag()?, lists).into())
    })
}

fn item_names(call: Call<'_>) -> Result<(Value, Value)> {
    call.bind(["key_name", "value_name"]).map(|[key, value]| (key.or("key"), value.or("value")))
}

fn to_items(call: Call<'_>) -> Result<Value> {
    let (key_name, value_name) = item_names(call)?;
    let item =
        |(key, value)| Ok(Value::from(Map::new().with(hashable(&key_name)?, key).with(hashable(&value_name)?, value)));
    call.map()?.iter().map(item).collect()
}

fn from_items(call: Call<'_>) -> Result<Value> {
    let (key_name, value_name) = item_names(call)?;
    let items = operations::sequence(call.input)?.ok_or_else(|| expected("a list", call.input))?;
    let field = |item: &Value, name: &Value| {
        python::get_item(operations::usable(item)?, name).map_err(|_| {
            Error::new(format!("items2dict requires dictionaries with the keys {key_name:?} and {value_name:?}"))
        })
    };
    items.iter().map(|item| Ok((hashable(&field(item, &key_name)?)?.clone(), field(item, &value_name)?))).collect()
}

fn extract(call: Call<'_>) -> Result<Value> {
    let [container, more] = call.bind(["container", "morekeys"])?;
    let more = match more.given() {
        Some(Value::List(keys)) => &keys[..],
        other => other.map_or(&[][..], std::slice::from_ref),
    };
    std::iter::once(call.input)
        .chain(more)
        .try_fold(container.required()?.clone(), |found, key| operations::item_or_attribute(&found, key, call.miss()))
}

fn subelements(call: Call<'_>) -> Result<Value> {
    let [path, skip_missing] = call.bind(["subelements", "skip_missing"])?;
    let elements: List = match call.input {
        Value::Map(map) => map.values().collect(),
        Value::List(items) => items.clone(),
        other => return Err(expected("a list of dictionaries or a nested dictionary", other)),
    };
    let path: List = match path.required()? {
        Value::List(keys) => keys.clone(),
        Value::Text(dotted) => dotted.split('.').collect(),
        other => return Err(expected("a list or a string of keys", other)),
    };
    let mut pairs = List::new();
    for element in &elements {
        match path.iter().try_fold(element.clone(), |found, key| python::get_item(&found, key)) {
            Ok(Value::List(inner)) => {
                pairs.make_mut().extend(inner.iter().map(|item| Value::tuple([element.clone(), item.clone()])));
            }
            Ok(other) => return Err(expected("the key to point to a list", &other)),
            Err(error) if error.kind != python::ErrorKind::Key => return Err(error.into()),
            Err(_) if skip_missing.flag()? => {}
            Err(key) => return Err(Error::new(format!("could not find the key {key} in an item"))),
        }
    }
    Ok(pairs.into())
}

fn keyed_by(items: &[Value], key: &Value, overwrite: bool) -> Result<Value> {
    let mut keyed = Map::with_capacity(items.len());
    for item in items {
        if keyed.insert(hashable(entry(mapping(item)?, key)?)?, item).is_some() && !overwrite {
            return Err(Error::new(format!("the values of {key:?} are not unique")));
        }
    }
    Ok(keyed.into())
}

fn rekey_on_member(call: Call<'_>) -> Result<Value> {
    let [key, duplicates] = call.bind(["key", "duplicates"])?;
    let duplicates = duplicates.str_or("error")?;
    if !matches!(duplicates, "error" | "overwrite") {
        return Err(Error::new("duplicates must be 'error' or 'overwrite'"));
    }
    let items = match call.input {
        Value::Map(map) => map.values().collect(),
        Value::Text(_) => return Err(expected("a list or a dictionary", call.input)),
        _ => call.items()?,
    };
    keyed_by(&items, key.required()?, duplicates == "overwrite")
}

/// The items of what Python counts as a sequence, which text is too.
pub(super) fn python_sequence(value: &Value) -> Result<List> {
    match value {
        Value::Text(_) => operations::iterate(value),
        _ => operations::sequence(value)?.ok_or_else(|| expected("a list", value)),
    }
}

fn groupby_as_dict(call: Call<'_>) -> Result<Value> {
    keyed_by(&python_sequence(call.input)?, call.single("attribute")?, false)
}

fn counter(call: Call<'_>) -> Result<Value> {
    let mut counts = Map::new();
    for item in &python_sequence(call.alone()?)? {
        let count = counts.entry(hashable(item)?);
        *count = Value::Int(count.as_int().unwrap_or(0) + 1);
    }
    Ok(counts.into())
}

fn lists_mergeby(call: Call<'_>) -> Result<Value> {
    let [recursive, list_merge] = call.args.keywords(["recursive", "list_merge"])?;
    let (key, more) = call.args.positional.split_last().ok_or_else(|| Error::new("a list and a key are needed"))?;
    let mut lists = Vec::new();
    for term in std::iter::once(call.input).chain(more) {
        match python_sequence(term)? {
            items if items.iter().all(|item| python_sequence(item).is_ok()) => lists.extend(items),
            _ => lists.push(term.clone()),
        }
    }
    let Some(top) = lists.pop() else { return Ok(List::new().into()) };
    lists.iter().try_rfold(top, |above, below| {
        let key = key.as_str().ok_or_else(|| expected("the name of a key", key))?;
        let mut by_key = Map::new();
        for item in operations::iterate(below)?.iter().chain(&operations::iterate(&above)?) {
            let item = mapping(item)?;
            if let Some(identity) = item.get(key) {
                let known = by_key.entry(hashable(identity)?).make_map();
                known.extend(merge_hash(known, item, recursive.flag()?, ListMerge::named(&list_merge.or("replace"))?));
            }
        }
        let mut merged: Vec<_> = by_key.values().cloned().collect();
        sort_values(&mut merged, |item| &item[key], false).map(|()| merged.into())
    })
}
