//! The built-in filters and tests, for the reference page and for `check`.

use crate::plugin::{Origin, Plugin};
use crate::{PluginKind, filters, predicates};

#[derive(Clone, Debug)]
pub struct CatalogueEntry {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// `jinja`, `ansible.builtin` or the collection that has it.
    pub source: &'static str,
    /// Whether it is found only with its collection's name in front.
    pub needs_prefix: bool,
    pub summary: &'static str,
}

/// Every filter, or every test, in the order of their names.
pub fn catalogue(kind: PluginKind) -> Vec<CatalogueEntry> {
    let mut entries: Vec<_> = match kind {
        PluginKind::Filter => filters::all().map(entry).collect(),
        PluginKind::Test => predicates::all().map(entry).collect(),
    };
    entries.sort_by_key(|entry| entry.name);
    entries
}

/// Whether a template may use this spelling without any Python.
pub fn is_builtin(kind: PluginKind, name: &str) -> bool {
    match kind {
        PluginKind::Filter => filters::find(name, false).is_some(),
        PluginKind::Test => predicates::find(name, false).is_some(),
    }
}

fn entry<T>(plugin: &Plugin<T>) -> CatalogueEntry {
    let source = match plugin.origin {
        Origin::Jinja => "jinja",
        Origin::JinjaAndAnsible | Origin::Ansible => "ansible.builtin",
        Origin::Moved(collections) => collections[0],
        Origin::Collection(collection) => collection,
    };
    let needs_prefix = matches!(plugin.origin, Origin::Collection(_));
    CatalogueEntry { name: plugin.names[0], aliases: &plugin.names[1..], source, needs_prefix, summary: plugin.summary }
}
