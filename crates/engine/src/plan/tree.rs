//! Plays, roles, blocks and tasks. None knows its parent: what is inherited is looked up during a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::yaml::Node;
use value::{Map, Span, Text, Value};

use crate::ModuleSpec;
use crate::inventory::VarsDir;

pub(crate) struct Play {
    pub(crate) place: Arc<Place>,
    pub(crate) name: Option<Value>,
    pub(crate) hosts: Node,
    pub(crate) keywords: Arc<Keywords>,
    pub(crate) vars_files: Vec<Node>,
    /// The `group_vars` and `host_vars` beside the playbook.
    pub(crate) vars_dir: Arc<VarsDir>,
    pub(crate) gather_facts: Option<Node>,
    pub(crate) gathering_task: Option<Arc<Task>>,
    pub(crate) force_handlers: Option<Node>,
    pub(crate) pre_tasks: Steps,
    pub(crate) roles: Vec<RoleUse>,
    pub(crate) tasks: Steps,
    pub(crate) post_tasks: Steps,
    pub(crate) handlers: Steps,
}

/// What the names in a task are relative to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) playbook_dir: PathBuf,
    pub(crate) role_dir: Option<PathBuf>,
    pub(crate) collections: Vec<Text>,
    pub(crate) in_handlers: bool,
}

/// The keywords that pass from plays, roles, blocks and imports to their tasks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Keywords {
    pub(crate) vars: Map,
    pub(crate) when: Vec<Value>,
    pub(crate) tags: Vec<Value>,
    pub(crate) environment: Vec<Node>,
    pub(crate) module_defaults: Vec<Map>,
    pub(crate) notify: Option<Node>,
    pub(crate) ignore_errors: Option<Node>,
    pub(crate) no_log: Option<Node>,
    pub(crate) check_mode: Option<Node>,
    pub(crate) diff: Option<Node>,
    pub(crate) timeout: Option<Node>,
    pub(crate) delegate_to: Option<Node>,
    pub(crate) escalate: Option<Node>,
    pub(crate) escalate_to: Option<Node>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Steps {
    pub(crate) list: Arc<[Step]>,
    /// Where they are from, if they are a whole file.
    pub(crate) file: Text,
    /// An `import_role` stands among them, at some depth.
    pub(crate) imports_roles: bool,
}

#[derive(Debug)]
pub(crate) enum Step {
    Task(Arc<Task>),
    Block(Block),
}

#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) span: Span,
    pub(crate) keywords: Arc<Keywords>,
    pub(crate) body: Steps,
    pub(crate) rescue: Steps,
    pub(crate) always: Steps,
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
    /// A template that gives more arguments, as in `args: "{{ options }}"`.
    pub variable_args: Option<Value>,
    pub register: Option<Text>,
    pub repeat: Option<Loop>,
    pub(crate) name: Option<Value>,
    /// What it is called if it has no name.
    pub(crate) default_name: Text,
    pub(crate) place: Arc<Place>,
    pub(crate) keywords: Arc<Keywords>,
    pub(crate) changed_when: Vec<Value>,
    pub(crate) failed_when: Vec<Value>,
    pub(crate) until: Vec<Value>,
    pub(crate) retries: Option<Node>,
    pub(crate) delay: Option<Node>,
    pub(crate) async_limit: Option<Node>,
    pub(crate) poll: Option<Node>,
    pub(crate) listen: Vec<Value>,
    /// An include's `apply`.
    pub(crate) apply: Option<Arc<Keywords>>,
    /// What an import names, unless that takes variables to know.
    pub(crate) imported: Option<Imported>,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Module(&'static ModuleSpec),
    /// Not built in, and so left to the [`Fallback`](crate::Fallback); or named by a template.
    External,
    IncludeTasks,
    ImportTasks,
    IncludeRole,
    ImportRole,
    Meta,
}

#[derive(Clone, Debug)]
pub(crate) enum Imported {
    Tasks(Steps),
    Role(Arc<Role>),
}

#[derive(Debug)]
pub struct Loop {
    /// The `items` of `with_items`; `None` for `loop`.
    pub lookup: Option<Text>,
    pub source: Node,
    /// `item`, unless `loop_control` says otherwise.
    pub variable: Value,
    pub(crate) index_variable: Option<Value>,
    pub(crate) label: Option<Value>,
    pub(crate) pause: Option<Node>,
    pub(crate) extended: Option<Node>,
    pub(crate) extended_allitems: Option<Node>,
    pub(crate) break_when: Vec<Value>,
}

#[derive(Debug)]
pub struct Role {
    /// Without its collection.
    pub name: Text,
    pub path: PathBuf,
    pub(crate) collection: Option<Text>,
    /// With its collection.
    pub(crate) full_name: Text,
    pub(crate) entry_points: EntryPoints,
    pub(crate) defaults: Map,
    pub(crate) vars: Map,
    /// Its own over those of its dependencies.
    pub(crate) exported_defaults: Map,
    pub(crate) exported_vars: Map,
    pub(crate) dependencies: Vec<RoleUse>,
    pub(crate) allow_duplicates: bool,
    /// The task that checks its argument spec.
    pub(crate) validation: Option<Arc<Task>>,
    pub(crate) tasks: Steps,
    pub(crate) handlers: Steps,
}

/// The files that take the place of each `main.yml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct EntryPoints {
    pub(crate) tasks: Option<Text>,
    pub(crate) vars: Option<Text>,
    pub(crate) defaults: Option<Text>,
    pub(crate) handlers: Option<Text>,
}

/// An entry of `roles` or `dependencies`.
#[derive(Debug)]
pub(crate) struct RoleUse {
    pub(crate) name: Node,
    /// `None` if its name is a template.
    pub(crate) role: Option<Arc<Role>>,
    pub(crate) params: Map,
    pub(crate) keywords: Arc<Keywords>,
}

impl Steps {
    pub(crate) fn new(list: Vec<Step>) -> Self {
        let imports_roles = list.iter().any(|step| match step {
            Step::Block(block) => block.sections().iter().any(|steps| steps.imports_roles),
            Step::Task(task) => match &task.imported {
                Some(Imported::Tasks(steps)) => steps.imports_roles,
                other => other.is_some(),
            },
        });
        Self { list: list.into(), file: Text::default(), imports_roles }
    }
}

impl Block {
    pub(crate) fn sections(&self) -> [&Steps; 3] {
        [&self.body, &self.rescue, &self.always]
    }
}

impl Task {
    pub fn span(&self) -> &Span {
        &self.node.span
    }

    /// The directory of the file that it stands in.
    pub(crate) fn dir(&self) -> &Path {
        self.span().path().parent().unwrap_or(&self.place.playbook_dir)
    }

    pub(crate) fn is_dynamic_include(&self) -> bool {
        matches!(self.action, Action::IncludeTasks | Action::IncludeRole)
    }

    /// `ansible_search_path`, given the roles that lead to it, innermost first.
    pub(crate) fn search_path<'a>(&self, roles: impl Iterator<Item = &'a Role>, playbook_dir: &Path) -> Vec<PathBuf> {
        let mut dirs: Vec<_> = roles.map(|role| role.path.clone()).collect();
        for dir in [self.dir(), playbook_dir] {
            if !dirs.iter().any(|known| known == dir) {
                dirs.push(dir.to_owned());
            }
        }
        dirs
    }
}

impl EntryPoints {
    pub(crate) fn from_args(args: &Value) -> Self {
        let file = |key| args.get(key).filter(|file| !file.is_none()).map(Value::to_text);
        Self {
            tasks: file("tasks_from"),
            vars: file("vars_from"),
            defaults: file("defaults_from"),
            handlers: file("handlers_from"),
        }
    }
}
