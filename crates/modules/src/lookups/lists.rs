//! Lookups that rearrange their terms: what `with_items` and its kind loop over.

use engine::{TaskCx, to_bool};
use template::{Error, Templar};
use value::{Map, Value, python, value};

use super::Found;

/// The most items that a lookup makes up.
pub(super) const MAX_ITEMS: usize = 1_000_000;

pub(super) fn too_many() -> Error {
    Error::of(template::ErrorKind::Limit, format!("the lookup would give more than the limit of {MAX_ITEMS} items"))
}

/// What Python goes through for a term: a list's items, a mapping's keys, or else the term alone.
fn listified(term: &Value) -> Vec<Value> {
    term.as_map().map_or_else(|| as_items(term).to_vec(), |map| map.keys().cloned().collect())
}

/// A list's items, or anything else as the one item.
fn as_items(term: &Value) -> &[Value] {
    term.as_list().map_or(std::slice::from_ref(term), |items| items)
}

pub(super) fn flatten(terms: &[Value]) -> Vec<Value> {
    terms.iter().flat_map(as_items).cloned().collect()
}

pub(super) fn flatten_fully(terms: &[Value]) -> Vec<Value> {
    let present = terms.iter().take_while(|term| **term != "None" && **term != "null");
    present.flat_map(|term| term.as_list().map_or_else(|| vec![term.clone()], |items| flatten_fully(items))).collect()
}

pub(super) fn dict(_: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let maps: Vec<&Map> =
        terms.iter().map(Value::as_map).collect::<Option<_>>().ok_or_else(|| Error::new("with_dict expects a dict"))?;
    Ok(maps.into_iter().flatten().map(|(key, item)| value!({"key": key, "value": item})).collect())
}

pub(super) fn indexed_items(_: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    Ok(flatten(terms).into_iter().enumerate().map(|(index, item)| Value::tuple([index.into(), item])).collect())
}

pub(super) fn nested(_: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let lists: Vec<_> = terms.iter().map(listified).collect();
    let Some((first, rest)) = lists.split_first() else {
        return Err(Error::new("with_nested requires at least one element in the nested list"));
    };
    if lists.iter().fold(1_usize, |count, list| count.saturating_mul(list.len())) > MAX_ITEMS {
        return Err(too_many());
    }
    let mut rows = first.clone();
    for list in rest {
        rows =
            rows.iter().flat_map(|row| list.iter().map(|item| flatten(&[row.clone(), item.clone()]).into())).collect();
    }
    rows.iter().map(|row| Ok(flatten(&python::iterate(row)?).into())).collect()
}

pub(super) fn together(_: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let lists: Vec<_> = terms.iter().map(listified).collect();
    let longest = lists.iter().map(Vec::len).max();
    let longest = longest.ok_or_else(|| Error::new("with_together requires at least one element in each list"))?;
    let row = |index| Vec::from_iter(lists.iter().map(|list| list.get(index).cloned().unwrap_or_default()));
    Ok((0..longest).map(|index| flatten(&row(index)).into()).collect())
}

pub(super) fn subelements(_: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let ([owners, Value::Text(path)] | [owners, Value::Text(path), _]) = terms else {
        return Err(Error::new(
            "subelements lookup expects a list of two or three items, first a dict or a list, second a string pointing to the subkey",
        ));
    };
    let skips_missing = terms.get(2).and_then(|flags| to_bool(&flags["skip_missing"])).unwrap_or_default();
    let keys: Vec<&str> = path.split('.').collect();
    let mut pairs = Vec::new();
    let owners = match owners {
        Value::Map(result) if result["skipped"].is_truthy() => Vec::new(),
        Value::Map(by_name) => by_name.values().cloned().collect(),
        other => as_items(other).to_vec(),
    };
    for owner in owners.iter().filter(|owner| !owner["skipped"].is_truthy()) {
        if owner.as_map().is_none() {
            return Err(Error::new(format!("subelements lookup expects a dictionary, got {}", owner.type_name())));
        }
        let entries = match owner.at(&keys) {
            Some(Value::List(entries)) => entries,
            Some(other) => {
                return Err(Error::new(format!("the key {path} should point to a list, got {}", other.type_name())));
            }
            None if skips_missing => continue,
            None => return Err(Error::new(format!("could not find '{path}' key in iterated item"))),
        };
        let (mut rest, (above, last)) = (owner.clone(), keys.split_at(keys.len() - 1));
        rest.entry(above).make_map().remove(last[0]);
        pairs.extend(entries.iter().map(|entry| Value::tuple([rest.clone(), entry.clone()])));
    }
    Ok(pairs)
}
