//! What is loaded once and run many times.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use template::TemplateFile;
use value::yaml::Node;
use value::{Diagnostic, Source, Span, Text, Value};

use crate::{Config, ModuleSpec, PluginDirs, Registry};

/// A playbook or role, ready to run. Cheap to clone, and many threads may run it at once.
#[derive(Clone)]
pub struct Plan(Arc<(Arc<Config>, Arc<Registry>, PathBuf)>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Playbook(PathBuf),
    /// A role's directory, run as the one role of a play on localhost. Its siblings can be named as roles.
    Role(PathBuf),
}

#[derive(Debug)]
pub struct Task {
    /// All of it, as written.
    pub node: Node,
    /// The module's name, as written.
    pub action_name: Text,
    pub action_span: Span,
    pub action: Action,
    /// A map, with `args:` and `key=value` text merged in. Free-form text and an include's file are `_raw_params`.
    pub args: Node,
    pub register: Option<Text>,
    pub repeat: Option<Loop>,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Module(&'static ModuleSpec),
    /// Not built in, and so left to the [`Fallback`](crate::Fallback).
    External,
    IncludeTasks,
    ImportTasks,
    IncludeRole,
    ImportRole,
    Meta,
}

#[derive(Debug)]
pub struct Loop {
    /// The `items` of `with_items`; `None` for `loop`.
    pub lookup: Option<Text>,
    pub source: Node,
    /// `item`, unless `loop_control` says otherwise.
    pub variable: Value,
}

#[derive(Debug)]
pub struct Role {
    pub name: Text,
    pub path: PathBuf,
}

/// All that can be known of a target without running it.
#[derive(Default)]
pub struct Survey {
    /// Each task and handler once, with those of every include whose name is not a template.
    pub tasks: Vec<PlacedTask>,
    pub roles: Vec<Arc<Role>>,
    /// Each file of plays or tasks, whole. Keywords of plays, roles and blocks are found here.
    pub task_files: Vec<Node>,
    /// Each file of variables: a role's defaults and vars, `vars_files`, `group_vars` and `host_vars`.
    pub variable_files: Vec<Node>,
    /// Errors for what cannot be loaded, and notes for what cannot be known. Unknown modules are not among them.
    pub problems: Vec<Diagnostic>,
    pub plugin_dirs: Arc<PluginDirs>,
}

pub struct PlacedTask {
    pub task: Arc<Task>,
    pub role: Option<Arc<Role>>,
    /// As [`TaskCx::search_path`](crate::TaskCx::search_path).
    pub search_path: Vec<PathBuf>,
    pub collections: Vec<Text>,
    /// A `when` stands on it or on something around it, or it is a handler or in a `rescue`.
    pub conditional: bool,
}

impl Plan {
    /// The stack that a run needs at the limits of nesting. Only what is used is ever mapped.
    pub const STACK_BYTES: usize = 16 << 20;

    pub fn load(_target: &Target, _config: Arc<Config>, _registry: Arc<Registry>) -> Result<Self, Diagnostic> {
        Err(Diagnostic::error("plans cannot load yet"))
    }

    pub fn config(&self) -> &Config {
        &self.0.0
    }

    pub fn registry(&self) -> &Registry {
        &self.0.1
    }

    /// The playbook's directory, or the role's.
    pub fn dir(&self) -> &Path {
        &self.0.2
    }

    pub fn plugin_dirs(&self) -> Arc<PluginDirs> {
        Arc::default()
    }

    pub(crate) fn has_template_plugins(&self) -> bool {
        false
    }

    pub(crate) fn files(&self) -> Files {
        Files
    }
}

impl Survey {
    /// Loads as much of `target` as can be loaded.
    pub fn of(_target: &Target, _config: Arc<Config>, _registry: Arc<Registry>) -> Self {
        Self::default()
    }
}

impl PlacedTask {
    /// As [`TaskCx::find_file`](crate::TaskCx::find_file).
    pub fn find_file(&self, subdir: &str, name: &Path) -> Option<PathBuf> {
        candidates(&self.search_path, subdir, name).into_iter().find(|path| path.exists())
    }
}

impl Task {
    pub fn span(&self) -> &Span {
        &self.node.span
    }
}

pub(crate) struct Files;

impl Files {
    pub(crate) fn template(&self, path: &Path) -> Result<Arc<TemplateFile>, Diagnostic> {
        Ok(Arc::new(TemplateFile::new(Source::read(path)?)))
    }

    pub(crate) fn yaml(&self, path: &Path) -> Result<Node, Diagnostic> {
        value::yaml::load(&Source::read(path)?)
    }
}

pub(crate) fn candidates(search_path: &[PathBuf], subdir: &str, name: &Path) -> Vec<PathBuf> {
    search_path.iter().flat_map(|dir| [dir.join(subdir).join(name), dir.join(name)]).collect()
}

pub(crate) fn nearest_file(_candidates: &[PathBuf]) -> Option<String> {
    None
}
