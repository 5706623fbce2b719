//! Ansible's merge of two mappings, behind `combine` and `hash_behaviour = merge`.

use value::{List, Map, Value};

use crate::filters::sets::keep;
use crate::{Error, Result};

/// What becomes of two lists under the same key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListMerge {
    #[default]
    Replace,
    Keep,
    Append,
    Prepend,
    /// As `Append`, less the old items that the new list has too.
    AppendRemovingPresent,
    PrependRemovingPresent,
}

impl ListMerge {
    pub(crate) fn named(name: &Value) -> Result<Self> {
        Ok(match name.as_str().unwrap_or_default() {
            "replace" => Self::Replace,
            "keep" => Self::Keep,
            "append" => Self::Append,
            "prepend" => Self::Prepend,
            "append_rp" => Self::AppendRemovingPresent,
            "prepend_rp" => Self::PrependRemovingPresent,
            _ => {
                return Err(Error::new(
                    "'list_merge' can only be 'replace', 'keep', 'append', 'prepend', 'append_rp' or 'prepend_rp'",
                ));
            }
        })
    }

    fn apply(self, old: &List, new: &List) -> List {
        match self {
            Self::Replace => new.clone(),
            Self::Keep => old.clone(),
            Self::Append => old.iter().chain(new).collect(),
            Self::Prepend => new.iter().chain(old).collect(),
            Self::AppendRemovingPresent => keep(old, new, false).chain(new).collect(),
            Self::PrependRemovingPresent => new.iter().chain(keep(old, new, false)).collect(),
        }
    }
}

/// `old` with the entries of `new`. What the merge does not touch stays shared.
pub fn merge_hash(old: &Map, new: &Map, recursive: bool, lists: ListMerge) -> Map {
    // Equal mappings are not merged, so their lists are not doubled.
    if old.is_empty() || old == new {
        return new.clone();
    }
    let mut merged = old.clone();
    for (key, value) in new {
        let entry = merged.entry(key);
        *entry = match (&*entry, value) {
            (Value::Map(old), Value::Map(new)) if recursive => merge_hash(old, new, recursive, lists).into(),
            (Value::List(old), Value::List(new)) => lists.apply(old, new).into(),
            _ => value.clone(),
        };
    }
    merged
}
