//! The built-in filters. Each file has a table, from which the reference page is made.

mod basics;
pub(crate) mod ordering;
pub(crate) mod sets;

use std::sync::LazyLock;

use value::Value;

use crate::plugin::{Index, Plugin};

pub(crate) type Filter = Plugin<Value>;

const TABLES: &[&[Filter]] = &[basics::FILTERS, ordering::FILTERS, sets::FILTERS];

pub(crate) fn all() -> impl Iterator<Item = &'static Filter> {
    TABLES.iter().copied().flatten()
}

pub(crate) fn find(name: &str, stock: bool) -> Option<&'static Filter> {
    static INDEX: LazyLock<Index<Value>> = LazyLock::new(|| Index::new(all()));
    INDEX.find(name, stock)
}
