//! Filters that compare items: sorting, grouping, extremes and duplicates.

use std::collections::HashSet;

use value::{List, Value, python};

use super::Filter;
use crate::operations::{self, fully_usable, is_undefined};
use crate::plugin::Accepts::UndefinedItems;
use crate::plugin::Origin::{Jinja, JinjaAndAnsible};
use crate::plugin::{Arg, Call};
use crate::{Error, Result};

pub(super) const FILTERS: &[Filter] = &[
    Jinja
        .plugin(&["sort"], "The items in order, by themselves or by attributes; letter case does not count.", sort)
        .accepting(UndefinedItems),
    Jinja.plugin(&["dictsort"], "A mapping's pairs, in order of key or value.", dictsort).accepting(UndefinedItems),
    Jinja
        .plugin(&["groupby"], "Pairs of an attribute's value and the items that have it.", groupby)
        .accepting(UndefinedItems),
    Jinja.plugin(&["min"], "The smallest item.", |call| extreme(call, false)).accepting(UndefinedItems),
    Jinja.plugin(&["max"], "The largest item.", |call| extreme(call, true)).accepting(UndefinedItems),
    JinjaAndAnsible.plugin(&["unique"], "The items without repeats; letter case does not count.", unique),
];

/// Reads an attribute such as `metadata.name` or `ports.0` from an item.
pub(super) struct Getter<'a> {
    call: Call<'a>,
    path: Vec<Value>,
    default: Option<&'a Value>,
    fold_case: bool,
}

impl<'a> Getter<'a> {
    pub(super) fn new(call: Call<'a>, attribute: Option<&Value>) -> Self {
        let step = |step: &str| {
            let index = step.parse::<i64>().ok().filter(|_| step.bytes().all(|byte| byte.is_ascii_digit()));
            index.map_or_else(|| step.into(), Value::Int)
        };
        let path = match attribute {
            None | Some(Value::None) => Vec::new(),
            Some(Value::Text(path)) => path.split('.').map(step).collect(),
            Some(key) => vec![key.clone()],
        };
        Self { call, path, default: None, fold_case: false }
    }

    pub(super) fn or(self, default: Option<&'a Value>) -> Self {
        Self { default, ..self }
    }

    fn case_sensitive(self, sensitive: Arg<'_>) -> Result<Self> {
        Ok(Self { fold_case: !sensitive.flag()?, ..self })
    }

    pub(super) fn get(&self, item: &Value) -> Result<Value> {
        let mut found = item.clone();
        for key in &self.path {
            found = operations::item_or_attribute(&found, key, self.call.miss())?;
            if let Some(default) = self.default.filter(|_| is_undefined(&found)) {
                found = default.clone();
            }
        }
        Ok(match found {
            Value::Text(text) if self.fold_case => text.to_lowercase().into(),
            other => other,
        })
    }

    fn keyed(&self, items: &[Value]) -> Result<Vec<(Value, Value)>> {
        items.iter().map(|item| Ok((self.get(item)?, item.clone()))).collect()
    }
}

/// Python's stable sort, which keeps equal items in their order even when reversed.
pub(crate) fn sort_values<T>(items: &mut Vec<T>, key: impl Fn(&T) -> &Value, reverse: bool) -> Result<()> {
    if items.len() > 1 {
        items.iter().try_for_each(|item| fully_usable(key(item)).map(drop))?;
    }
    let flip = |items: &mut Vec<T>| {
        if reverse {
            items.reverse()
        }
    };
    flip(items);
    let sorted = python::sort_by_key(items, key);
    flip(items);
    Ok(sorted?)
}

fn sorted(mut keyed: Vec<(Value, Value)>, reverse: Arg<'_>) -> Result<Value> {
    sort_values(&mut keyed, |(key, _)| key, reverse.int_or(0)? != 0)?;
    Ok(keyed.into_iter().map(|(_, item)| item).collect())
}

fn sort(call: Call<'_>) -> Result<Value> {
    let [reverse, sensitive, attribute] = call.bind(["reverse", "case_sensitive", "attribute"])?;
    let attributes = match attribute.value {
        Some(Value::Text(names)) => names.split(',').map(Value::from).collect(),
        _ => vec![attribute.or(Value::None)],
    };
    let getter = |attribute| Getter::new(call, Some(attribute)).case_sensitive(sensitive);
    let getters = attributes.iter().map(getter).collect::<Result<Vec<_>>>()?;
    // Each key is a list, so that equal items need no order of their own.
    let keyed = |item: Value| Ok((getters.iter().map(|getter| getter.get(&item)).collect::<Result<_>>()?, item));
    sorted(call.items()?.into_iter().map(keyed).collect::<Result<_>>()?, reverse)
}

fn dictsort(call: Call<'_>) -> Result<Value> {
    let [sensitive, by, reverse] = call.bind(["case_sensitive", "by", "reverse"])?;
    let position = match by.or("key").as_str() {
        Some("key") => Value::Int(0),
        Some("value") => Value::Int(1),
        _ => return Err(Error::new(r#"You can only sort by either "key" or "value""#)),
    };
    let pairs = crate::objects::View::Items.items(call.map()?);
    sorted(Getter::new(call, Some(&position)).case_sensitive(sensitive)?.keyed(&pairs)?, reverse)
}

fn groupby(call: Call<'_>) -> Result<Value> {
    let [attribute, default, sensitive] = call.bind(["attribute", "default", "case_sensitive"])?;
    let getter = || attribute.required().map(|attribute| Getter::new(call, Some(attribute)).or(default.given()));
    let mut keyed = getter()?.case_sensitive(sensitive)?.keyed(&call.items()?)?;
    sort_values(&mut keyed, |(key, _)| key, false)?;
    let label = getter()?;
    let group = |group: &[(Value, Value)]| {
        Ok(Value::tuple([label.get(&group[0].1)?, group.iter().map(|(_, item)| item.clone()).collect()]))
    };
    keyed.chunk_by(|a, b| a.0 == b.0).map(group).collect()
}

fn extreme(call: Call<'_>, largest: bool) -> Result<Value> {
    let [sensitive, attribute] = call.bind(["case_sensitive", "attribute"])?;
    let mut keyed = Getter::new(call, attribute.value).case_sensitive(sensitive)?.keyed(&call.items()?)?.into_iter();
    let Some(mut best) = keyed.next() else { return Ok(call.undefined("No aggregated item, sequence was empty.")) };
    for candidate in keyed {
        let (low, high) = if largest { (&best.0, &candidate.0) } else { (&candidate.0, &best.0) };
        if python::less_than(operations::defined(low)?, operations::defined(high)?)? {
            best = candidate;
        }
    }
    Ok(best.1)
}

fn unique(call: Call<'_>) -> Result<Value> {
    let [sensitive, attribute] = call.bind(["case_sensitive", "attribute"])?;
    let items = call.items()?;
    let keyed = Getter::new(call, attribute.value).case_sensitive(sensitive)?.keyed(&items)?;
    if let Some(error) = keyed.iter().find_map(|(key, _)| operations::hashable(key).err()) {
        // Ansible then compares whole items, exactly.
        let refused =
            call.templar.stock || attribute.flag()? || sensitive.value.and_then(Value::as_bool) == Some(false);
        return if refused { Err(Error::new(error.message())) } else { Ok(distinct(&items).into()) };
    }
    let mut seen = HashSet::new();
    Ok(keyed.into_iter().filter_map(|(key, item)| seen.insert(key).then_some(item)).collect())
}

/// The first of each run of equal items.
pub(super) fn distinct<'a>(items: impl IntoIterator<Item = &'a Value>) -> List {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(*item)).collect()
}
