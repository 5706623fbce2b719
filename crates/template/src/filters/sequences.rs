//! Filters that pick, transform and regroup the items of a list.

use value::{List, Value, python};

use super::Filter;
use super::ordering::Getter;
use crate::objects::View;
use crate::operations::{self, is_undefined, truthy, usable};
use crate::plugin::Accepts::{Anything, UndefinedItems};
use crate::plugin::Origin::{Ansible, Jinja};
use crate::plugin::{self, Call, Origin, expected};
use crate::syntax::ast::Arithmetic;
use crate::{Error, PluginKind, Result, limits, predicates};

const fn mover(
    origin: Origin,
    names: &'static [&'static str],
    summary: &'static str,
    run: fn(Call<'_>) -> Result<Value>,
) -> Filter {
    origin.plugin(names, summary, run).accepting(UndefinedItems)
}

pub(super) const FILTERS: &[Filter] = &[
    mover(Jinja, &["first"], "The first item.", |call| end(call, "first", <[Value]>::first)),
    mover(Jinja, &["last"], "The last item.", |call| end(call, "last", <[Value]>::last)),
    mover(Jinja, &["reverse"], "The items or characters backwards.", reverse),
    mover(Jinja, &["join"], "The items as one text, with a separator between them.", join),
    mover(Jinja, &["sum"], "The items added up.", sum),
    mover(Jinja, &["map"], "An attribute of each item, or each item through a filter.", map),
    mover(Jinja, &["select"], "The items that pass a test.", |call| select(call, false, true)),
    mover(Jinja, &["reject"], "The items that fail a test.", |call| select(call, false, false)),
    mover(Jinja, &["selectattr"], "The items whose attribute passes a test.", |call| select(call, true, true)),
    mover(Jinja, &["rejectattr"], "The items whose attribute fails a test.", |call| select(call, true, false)),
    mover(Jinja, &["batch"], "The items in lists of a given length.", batch),
    mover(Jinja, &["slice"], "The items in a given number of lists.", slice),
    Jinja.plugin(&["items"], "A mapping's pairs; none if it is undefined.", items).accepting(Anything),
    mover(Ansible, &["flatten"], "The items of nested lists in one list.", flatten_filter),
    mover(Ansible, &["zip"], "Tuples of the items in the same place, up to the shortest list.", zip),
    mover(Ansible, &["zip_longest"], "Tuples of the items in the same place, up to the longest list.", zip_longest),
    mover(Ansible, &["product"], "Every way to take one item from each list.", product),
    mover(Ansible, &["permutations"], "Every ordering of some of the items.", |call| arrangements(call, true)),
    mover(Ansible, &["combinations"], "Every choice of some of the items.", |call| arrangements(call, false)),
];

fn end(call: Call<'_>, which: &str, pick: fn(&[Value]) -> Option<&Value>) -> Result<Value> {
    let found = pick(&operations::iterate(call.alone()?)?).cloned();
    Ok(found.unwrap_or_else(|| call.undefined(&format!("No {which} item, sequence was empty."))))
}

fn reverse(call: Call<'_>) -> Result<Value> {
    match call.alone()? {
        Value::Text(_) => Ok(python::slice(call.input, &Value::None, &Value::None, &Value::Int(-1))?),
        _ => Ok(call.items()?.iter().rev().cloned().collect()),
    }
}

fn join(call: Call<'_>) -> Result<Value> {
    let [separator, attribute] = call.bind(["d", "attribute"])?;
    let (separator, getter) = (operations::text(&separator.or(""))?, Getter::new(call, attribute.value));
    let mut joined = String::new();
    for (index, item) in call.items()?.iter().enumerate() {
        joined.push_str(if index == 0 { "" } else { &separator });
        operations::push_text(&mut joined, &getter.get(item)?)?;
    }
    Ok(joined.into())
}

fn sum(call: Call<'_>) -> Result<Value> {
    let [attribute, start] = call.bind(["attribute", "start"])?;
    let (getter, mut total) = (Getter::new(call, attribute.value), start.or(0));
    if total.as_text().is_some() {
        return Err(Error::new("sum() can't sum strings").hint("use `join`"));
    }
    for item in &call.items()? {
        match (&mut total, getter.get(item)?) {
            (Value::List(all), Value::List(more)) => all.make_mut().extend_from_slice(&more),
            (_, item) => total = operations::arithmetic(Arithmetic::Add, &total, &item)?,
        }
    }
    Ok(total)
}

/// The name of the filter or test to apply to each item.
fn plugin_name(name: &Value) -> Result<&str> {
    name.as_str().ok_or_else(|| expected("the name of a filter or test", name))
}

fn map(call: Call<'_>) -> Result<Value> {
    if !truthy(call.input)? {
        return Ok(List::new().into());
    }
    let items = call.items()?;
    let Some(name) = call.args.positional.first() else {
        let [attribute, default] = call.bind(["attribute", "default"])?;
        let attribute = attribute.value.ok_or_else(|| Error::new("map requires a filter argument"))?;
        let getter = Getter::new(call, Some(usable(attribute)?)).or(default.given());
        return items.iter().map(|item| getter.get(item)).collect();
    };
    limits::check_stack()?;
    let name = plugin_name(name)?;
    let builtin = super::find(name, call.templar.stock);
    limits::collect(items.iter().map(|input| {
        limits::admit(call.templar.host, super::apply(name, builtin, Call { input, args: call.args.skip(1), ..call })?)
    }))
}

fn select(call: Call<'_>, by_attribute: bool, wanted: bool) -> Result<Value> {
    if !truthy(call.input)? {
        return Ok(List::new().into());
    }
    let attribute = call.args.positional.first().filter(|_| by_attribute);
    if by_attribute && attribute.is_none() {
        return Err(Error::new("Missing parameter for attribute name"));
    }
    let (getter, rest) = (Getter::new(call, attribute), call.args.skip(usize::from(by_attribute)));
    let name = rest.positional.first().map(plugin_name).transpose()?;
    let builtin = name.and_then(|name| predicates::find(name, call.templar.stock));
    let steps = 1 + rest.values().map(|value| value.items().len() as u64 / 64).sum::<u64>();
    let passes = |input: &Value| match name {
        Some(name) => {
            limits::spend(call.templar.host, steps)?;
            plugin::apply(PluginKind::Test, name, builtin, Call { input, args: rest.skip(1), ..call }, |value| {
                value.is_truthy()
            })
        }
        None => truthy(input),
    };
    let kept = |item: &Value| Ok((passes(&getter.get(item)?)? == wanted).then(|| item.clone()));
    call.items()?.iter().map(kept).filter_map(Result::transpose).collect()
}

fn batch(call: Call<'_>) -> Result<Value> {
    let [size, filler] = call.bind(["linecount", "fill_with"])?;
    let (size, mut batches, mut open) = (usable(size.required()?)?, List::new(), List::new());
    for item in &call.items()? {
        if Value::from(open.len()) == *size {
            batches.push(std::mem::take(&mut open));
        }
        open.push(item);
    }
    if !open.is_empty() {
        if let Some(filler) = filler.given()
            && python::less_than(&open.len().into(), size)?
        {
            let lacking = python::sub(size, &open.len().into())?;
            open.make_mut().extend_from_slice(python::mul(&vec![filler].into(), &lacking)?.items());
        }
        batches.push(open);
    }
    Ok(batches.into())
}

fn slice(call: Call<'_>) -> Result<Value> {
    let [count, filler] = call.bind(["slices", "fill_with"])?;
    let items = call.items()?;
    let count = match count.int()? {
        0 => return Err(Error::new("integer division or modulo by zero")),
        count => count.max(0) as usize,
    };
    limits::collect((0..count).map(|index| {
        let (each, longer) = (items.len() / count, items.len() % count);
        let start = index * each + index.min(longer);
        let part = &items[start..start + each + usize::from(index < longer)];
        Ok(part.iter().chain(filler.given().filter(|_| index >= longer)).cloned().collect())
    }))
}

fn items(call: Call<'_>) -> Result<Value> {
    Ok(if is_undefined(call.alone()?) { List::new() } else { View::Items.items(call.map()?) }.into())
}

fn flatten_filter(call: Call<'_>) -> Result<Value> {
    let [levels, skip_nulls] = call.bind(["levels", "skip_nulls"])?;
    let has_lists = call.items()?.iter().any(|item| item.as_list().is_some());
    let levels = levels.given().filter(|_| has_lists).map(|_| levels.float_or(0.0)).transpose()?;
    flatten(&call.items()?, levels.map(|levels| levels as usize), skip_nulls.flag_or(true)?).map(Value::from)
}

/// Ansible's `flatten`. Its nulls include the texts `None` and `null`.
pub fn flatten(items: &[Value], levels: Option<usize>, skip_nulls: bool) -> Result<Vec<Value>> {
    let mut flat = Vec::with_capacity(items.len());
    for item in items {
        if skip_nulls && (usable(item)?.is_none() || *item == "None" || *item == "null") {
            continue;
        }
        match operations::sequence(item)?.filter(|_| levels != Some(0)) {
            Some(inner) => flat.extend(flatten(&inner, levels.map(|levels| levels - 1), skip_nulls)?),
            None => flat.push(item.clone()),
        }
        limits::check_items(flat.len())?;
    }
    Ok(flat)
}

fn lists(call: Call<'_>) -> Result<Vec<List>> {
    std::iter::once(call.input).chain(call.args.positional).map(operations::iterate).collect()
}

fn zipped(lists: &[List], length: Option<usize>, filler: &Value) -> Result<Value> {
    let row = |index| Value::tuple(lists.iter().map(|list| list.get(index).unwrap_or(filler).clone()));
    limits::collect((0..length.unwrap_or(0)).map(row).map(Ok))
}

fn zip(call: Call<'_>) -> Result<Value> {
    let ([strict], lists) = (call.args.keywords(["strict"])?, lists(call)?);
    if strict.flag()? && lists.iter().any(|list| list.len() != lists[0].len()) {
        return Err(Error::new("the lists differ in length"));
    }
    zipped(&lists, lists.iter().map(|list| list.len()).min(), &Value::None)
}

fn zip_longest(call: Call<'_>) -> Result<Value> {
    let ([filler], lists) = (call.args.keywords(["fillvalue"])?, lists(call)?);
    zipped(&lists, lists.iter().map(|list| list.len()).max(), &filler.or(Value::None))
}

fn product(call: Call<'_>) -> Result<Value> {
    let ([repeat], lists) = (call.args.keywords(["repeat"])?, lists(call)?);
    let repeat = usize::try_from(repeat.int_or(1)?).map_err(|_| Error::new("repeat argument cannot be negative"))?;
    limits::check_items(lists.len().saturating_mul(repeat))?;
    let pools: Vec<_> = lists.iter().cycle().take(lists.len() * repeat).collect();
    let count = pools.iter().fold(1_usize, |count, pool| count.saturating_mul(pool.len()));
    limits::check_items(count)?;
    limits::collect((0..count).map(|row| {
        let mut run = count;
        Ok(Value::tuple(pools.iter().map(|pool| {
            run /= pool.len();
            pool[row / run % pool.len()].clone()
        })))
    }))
}

fn arrangements(call: Call<'_>, ordered: bool) -> Result<Value> {
    let ([size], items) = (call.bind(["r"])?, call.items()?);
    let size = if ordered { size.optional_int()?.unwrap_or(items.len() as i64) } else { size.int()? };
    let size = usize::try_from(size).map_err(|_| Error::new("r must be non-negative"))?;
    let advance = if ordered { next_permutation } else { next_combination };
    let first = (size <= items.len()).then(|| (0..if ordered { items.len() } else { size }).collect::<Vec<_>>());
    let picks = std::iter::successors(first, |picks| advance(picks.clone(), size, items.len()));
    limits::collect(picks.map(|picks| {
        limits::spend(call.templar.host, 1 + picks.len() as u64 / 64)?;
        Ok(Value::tuple(picks[..size].iter().map(|index| items[*index].clone())))
    }))
}

fn next_combination(mut picks: Vec<usize>, size: usize, count: usize) -> Option<Vec<usize>> {
    let movable = (0..size).rfind(|place| picks[*place] < count - size + place)?;
    let start = picks[movable] + 1;
    picks[movable..].iter_mut().zip(start..).for_each(|(pick, index)| *pick = index);
    Some(picks)
}

/// The places after `size` hold the unused positions, in order.
fn next_permutation(mut picks: Vec<usize>, size: usize, count: usize) -> Option<Vec<usize>> {
    picks[size..].reverse();
    let pivot = (1..count).rfind(|place| picks[place - 1] < picks[*place])? - 1;
    let larger = (pivot + 1..count).rfind(|place| picks[*place] > picks[pivot])?;
    picks.swap(pivot, larger);
    picks[pivot + 1..].reverse();
    Some(picks)
}
