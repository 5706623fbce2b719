//! The built-in filters. Each file has a table, from which the reference page is made.

mod basics;
mod chance;
pub(crate) mod dates;
pub(crate) mod encoding;
mod general;
mod html;
mod mappings;
mod network;
pub(crate) mod numbers;
pub(crate) mod ordering;
mod paths;
pub(crate) mod patterns;
mod pretty;
mod secrets;
pub(crate) mod sequences;
mod serialization;
pub(crate) mod sets;
pub(crate) mod text;
pub(crate) mod urls;
mod wrap;

use std::sync::LazyLock;

use value::{TextKind, Value};

use crate::plugin::{self, Call, Index, Plugin};
use crate::{PluginKind, Result, operations};

pub(crate) type Filter = Plugin<Value>;

const TABLES: &[&[Filter]] = &[
    basics::FILTERS,
    chance::FILTERS,
    dates::FILTERS,
    encoding::FILTERS,
    general::FILTERS,
    html::FILTERS,
    mappings::FILTERS,
    network::FILTERS,
    numbers::FILTERS,
    ordering::FILTERS,
    paths::FILTERS,
    patterns::FILTERS,
    pretty::FILTERS,
    secrets::FILTERS,
    sequences::FILTERS,
    serialization::FILTERS,
    sets::FILTERS,
    text::FILTERS,
    urls::FILTERS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Filter> {
    TABLES.iter().copied().flatten()
}

pub(crate) fn find(name: &str, stock: bool) -> Option<&'static Filter> {
    static INDEX: LazyLock<Index<Value>> = LazyLock::new(|| Index::new(all()));
    INDEX.find(name, stock)
}

/// Calls a filter, and does to its result what Ansible does.
#[inline]
pub(crate) fn apply(name: &str, builtin: Option<&Filter>, call: Call<'_>) -> Result<Value> {
    let result = plugin::apply(PluginKind::Filter, name, builtin, call, |value| value)?;
    match name {
        _ if call.templar.stock => Ok(result),
        // These are never read back as a list or a mapping. Ansible knows them by their short names only.
        "string" | "to_json" | "to_nice_json" | "to_yaml" | "to_nice_yaml" | "ppretty" | "json" => {
            Ok(result.to_text().with_kind(TextKind::Native).into())
        }
        _ => operations::unroll(result),
    }
}
