//! Filters of `community.general` that are not about mappings.

use value::{Value, python};

use super::Filter;
use super::ordering::{distinct, sort_values};
use super::sets::keep;
use crate::operations::iterate;
use crate::plugin::Accepts::Anything;
use crate::plugin::Origin::{Collection, Moved};
use crate::plugin::{Call, Origin, expected};
use crate::predicates::versions::loose;
use crate::{Result, jmespath};

pub(super) const GENERAL: Origin = Collection("community.general");

pub(super) const FILTERS: &[Filter] = &[
    Moved(&["community.general"])
        .plugin(&["json_query"], "What a JMESPath query finds.", |call| {
            jmespath::search(call.templar.host, call.bind(["expr"])?[0].str()?, call.input)
        })
        .accepting(Anything),
    GENERAL.plugin(&["version_sort"], "Versions in order.", version_sort),
    GENERAL.plugin(&["lists_union"], "The items of any list, in order and without repeats.", |call| {
        fold(call, |a, b| Ok(python::add(a, b)?))
    }),
    GENERAL.plugin(&["lists_intersect"], "The items of all lists, in order and without repeats.", |call| {
        fold(call, |a, b| kept(a, b, true))
    }),
    GENERAL.plugin(
        &["lists_symmetric_difference"],
        "The items of just one of two lists, in order and without repeats.",
        |call| fold(call, |a, b| Ok(python::add(&kept(a, b, false)?, &kept(b, a, false)?)?)),
    ),
    GENERAL.plugin(
        &["lists_difference"],
        "The items that the other list lacks, in order and without repeats.",
        |call| call.single("b").and_then(|_| fold(call, |a, b| kept(a, b, false))),
    ),
];

fn version_sort(call: Call<'_>) -> Result<Value> {
    let keyed = |item: Value| Ok((loose(item.as_str().ok_or_else(|| expected("a version as text", &item))?)?, item));
    let mut versions = call.items()?.into_iter().map(keyed).collect::<Result<Vec<_>>>()?;
    sort_values(&mut versions, |(key, _)| key, call.bind(["reverse"])?[0].flag()?)?;
    Ok(versions.into_iter().map(|(_, item)| item).collect())
}

fn kept(items: &Value, other: &Value, present: bool) -> Result<Value> {
    Ok(keep(&iterate(items)?, &iterate(other)?, present).cloned().collect())
}

fn fold(call: Call<'_>, merge: fn(&Value, &Value) -> Result<Value>) -> Result<Value> {
    let mut lists: Vec<_> = std::iter::once(call.input).chain(call.args.positional).collect();
    if call.args.keywords(["flatten"])?[0].flag()? {
        let is_nested = |list: &Value| list.items().iter().all(|item| item.as_list().is_some());
        lists = lists
            .into_iter()
            .flat_map(|list| if is_nested(list) { list.items() } else { std::slice::from_ref(list) })
            .collect();
    }
    let Some((first, rest)) = lists.split_first() else { return Ok(value::List::new().into()) };
    rest.iter().try_fold((*first).clone(), |merged, list| Ok(distinct(&iterate(&merge(&merged, list)?)?).into()))
}
