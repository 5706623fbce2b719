//! The modules and lookups that tasks can name.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use template::{PluginKind, Templar};
use value::{Map, Text, Value};

use crate::{Failure, LookupSpec, ModuleSpec, Outcome, TaskCx};

type Index<T> = HashMap<String, &'static T, foldhash::fast::FixedState>;

/// Each entry answers to its full name, its short name and its aliases.
pub struct Registry {
    modules: Index<ModuleSpec>,
    lookups: Index<LookupSpec>,
    pub(crate) fallback: Option<Arc<dyn Fallback>>,
}

/// Where a project keeps plugins of its own, in the order of search.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PluginDirs {
    pub modules: Vec<PathBuf>,
    pub module_utils: Vec<PathBuf>,
    pub filters: Vec<PathBuf>,
    pub tests: Vec<PathBuf>,
    pub lookups: Vec<PathBuf>,
    /// Directories that hold `ansible_collections`.
    pub collections: Vec<PathBuf>,
}

/// Runs what is not built in. [`TaskCx::plugin_dirs`] and [`TaskCx::collections`] say where to look.
pub trait Fallback: Send + Sync {
    /// Asked as tasks are loaded, where `false` is a syntax error. `collections` is the keyword of that name.
    fn has_module(&self, dirs: &PluginDirs, collections: &[Text], name: &str) -> bool;

    /// `args` are templated, but not validated.
    fn run_module(&self, cx: &mut TaskCx<'_>, name: &str, args: &Map) -> Result<Outcome, Failure>;

    fn has_plugin(&self, cx: &TaskCx<'_>, kind: PluginKind, name: &str) -> Result<bool, template::Error>;

    /// Whether the project's plugin takes a built-in one's place. Asked at every use, if there is a plugin directory.
    fn shadows_builtin(&self, _cx: &TaskCx<'_>, _kind: PluginKind, _name: &str) -> bool {
        false
    }

    fn call_plugin(
        &self,
        cx: &TaskCx<'_>,
        kind: PluginKind,
        name: &str,
        args: &[Value],
        kwargs: &Map,
    ) -> Result<Value, template::Error>;

    /// Fails with [`template::Error::no_such_lookup`] if the project has none of that name.
    fn lookup(
        &self,
        cx: &TaskCx<'_>,
        templar: &Templar<'_>,
        name: &str,
        terms: &[Value],
        options: &Map,
    ) -> Result<Vec<Value>, template::Error>;
}

impl Registry {
    /// It starts with the engine's own modules, such as `set_fact` and `debug`.
    pub fn new() -> Self {
        Self { modules: Index::default(), lookups: Index::default(), fallback: None }
            .with_modules(&crate::actions::ALL)
            .with_lookups(&crate::actions::LOOKUPS)
    }

    #[must_use]
    pub fn with_modules(mut self, modules: &'static [ModuleSpec]) -> Self {
        for module in modules {
            self.modules.extend(spellings(module.name, module.aliases).map(|name| (name, module)));
        }
        self
    }

    #[must_use]
    pub fn with_lookups(mut self, lookups: &'static [LookupSpec]) -> Self {
        for lookup in lookups {
            self.lookups.extend(spellings(lookup.name, lookup.aliases).map(|name| (name, lookup)));
        }
        self
    }

    #[must_use]
    pub fn with_fallback(mut self, fallback: Arc<dyn Fallback>) -> Self {
        self.fallback = Some(fallback);
        self
    }

    pub fn module(&self, name: &str) -> Option<&'static ModuleSpec> {
        self.modules.get(name).copied()
    }

    pub fn lookup(&self, name: &str) -> Option<&'static LookupSpec> {
        self.lookups.get(name).copied()
    }

    /// Each module once, by name.
    pub fn modules(&self) -> Vec<&'static ModuleSpec> {
        distinct(&self.modules, |module| module.name)
    }

    /// Each lookup once, by name.
    pub fn lookups(&self) -> Vec<&'static LookupSpec> {
        distinct(&self.lookups, |lookup| lookup.name)
    }

    pub fn nearest_module(&self, name: &str) -> Option<&str> {
        value::nearest(name, self.modules.keys().map(String::as_str))
    }

    pub fn nearest_lookup(&self, name: &str) -> Option<&str> {
        value::nearest(name, self.lookups.keys().map(String::as_str))
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

fn spellings(name: &'static str, aliases: &'static [&'static str]) -> impl Iterator<Item = String> {
    std::iter::once(name).chain(aliases.iter().copied()).flat_map(|name| {
        let short = name.rsplit('.').next().unwrap_or(name);
        let legacy = name.starts_with("ansible.builtin.").then(|| format!("ansible.legacy.{short}"));
        [name.to_owned(), short.to_owned()].into_iter().chain(legacy)
    })
}

fn distinct<T>(index: &Index<T>, name: fn(&T) -> &'static str) -> Vec<&'static T> {
    let mut entries: Vec<_> = index.values().copied().collect();
    entries.sort_by_key(|entry| name(entry));
    entries.dedup_by_key(|entry| name(entry));
    entries
}
