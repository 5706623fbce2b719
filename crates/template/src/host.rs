//! What a template needs from the world around it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::{Map, Text, Value};

use crate::{Error, Templar, TemplateFile};

/// The variables, files and plugins of one task. Only the first two methods are required.
pub trait Host {
    /// A variable as it was written, templates and all. `omit`, `vars` and `hostvars` are supplied by this crate.
    fn variable(&self, name: &str) -> Option<Value>;

    /// Every name that [`Host::variable`] knows. Called only for `vars` as a whole and to explain an error.
    fn variable_names(&self) -> Vec<Text>;

    /// A variable as `hostvars['localhost']` sees it: without play, role and task variables.
    fn host_variable(&self, _name: &str) -> Option<Value> {
        None
    }

    /// Every name that [`Host::host_variable`] knows.
    fn host_variable_names(&self) -> Vec<Text> {
        Vec::new()
    }

    /// The rest of `hostvars`: each host but localhost, with its variables.
    fn other_hosts(&self) -> Map {
        Map::new()
    }

    /// Runs a lookup plugin. The terms are templated already; `wantlist`, `errors` and `allow_unsafe` are dealt with
    /// here, as is marking the result unsafe. Fail with [`Error::no_such_lookup`] for an unknown name.
    fn lookup(
        &self,
        _templar: &Templar<'_>,
        name: &str,
        _terms: &[Value],
        _options: &Map,
    ) -> Result<Vec<Value>, Error> {
        Err(Error::no_such_lookup(name))
    }

    /// The template file at `path`, or `None` if there is none. `include`, `import` and `extends` call this for each
    /// directory of the search path, so remember both answers.
    fn template_file(&self, _path: &Path) -> Result<Option<Arc<TemplateFile>>, Error> {
        Ok(None)
    }

    /// Where a template that is not a file finds its includes: the playbook's directory.
    fn base_dir(&self) -> PathBuf {
        self.working_dir()
    }

    /// What relative paths mean to filters and tests such as `realpath` and `exists`.
    fn working_dir(&self) -> PathBuf {
        PathBuf::from(".")
    }

    /// An environment variable of the run, for `expandvars` and `expanduser`.
    fn env(&self, _name: &str) -> Option<String> {
        None
    }

    /// Whether the project brings a filter or test of this name. Asked only of names that are not built in.
    fn has_plugin(&self, _kind: PluginKind, _name: &str) -> Result<bool, Error> {
        Ok(false)
    }

    /// Whether the project's own plugin takes the place of the built-in one. Asked at every use, so keep it cheap.
    fn shadows_builtin(&self, _kind: PluginKind, _name: &str) -> bool {
        false
    }

    /// Calls the project's filter or test. `args[0]` is the value before the `|` or `is`; nothing in them is undefined.
    fn call_plugin(&self, kind: PluginKind, name: &str, _args: &[Value], _kwargs: &Map) -> Result<Value, Error> {
        Err(Error::no_such_plugin(kind, name))
    }

    /// The plain text of a `!vault` value. [`crate::vault::decrypt`] does the work, given a password.
    fn decrypt(&self, _ciphertext: &str) -> Result<Text, Error> {
        Err(Error::new("Attempting to decrypt but no vault secrets found"))
    }

    /// Shows a warning, as for a lookup with `errors='warn'`.
    fn warn(&self, _message: &str) {}

    /// Polled during long renders; `true` ends them with an error.
    fn cancelled(&self) -> bool {
        false
    }
}

/// A plain mapping is a host with variables and nothing else.
impl Host for Map {
    fn variable(&self, name: &str) -> Option<Value> {
        self.get(name).cloned()
    }

    fn variable_names(&self) -> Vec<Text> {
        self.keys().filter_map(Value::as_text).cloned().collect()
    }
}

/// The two kinds of plugin that a template names directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginKind {
    Filter,
    Test,
}

impl PluginKind {
    pub fn as_str(self) -> &'static str {
        match self {
            PluginKind::Filter => "filter",
            PluginKind::Test => "test",
        }
    }
}
