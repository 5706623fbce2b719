//! Walking a target without running it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::yaml::Node;
use value::{Diagnostic, Map, Severity, Text, Value};

use super::{Action, Imported, Play, Role, Step, Steps, Target, Task};
use crate::load::{self, Library, Loader};
use crate::{Config, PluginDirs, Registry};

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
    ///
    /// An include that is missing is only a warning where a condition may keep runs from reaching it.
    pub problems: Vec<Diagnostic>,
    pub plugin_dirs: Arc<PluginDirs>,
}

pub struct PlacedTask {
    pub task: Arc<Task>,
    pub role: Option<Arc<Role>>,
    /// As [`TaskCx::search_path`](crate::TaskCx::search_path).
    pub search_path: Vec<PathBuf>,
    pub collections: Vec<Text>,
    /// A run can succeed though this task cannot: there is a `when` on or around it, it is a handler, a block forgives
    /// its failure, or the play may have ended before.
    pub conditional: bool,
    /// Every run comes to it, if only to evaluate its own `when`.
    pub reached: bool,
}

struct Walk<'a> {
    library: &'a Library,
    survey: Survey,
    /// The place of each task in the survey, by its file and offset.
    seen: HashMap<(PathBuf, usize), usize>,
    roles: Vec<Arc<Role>>,
    /// A task that can end the play has been passed.
    may_have_ended: bool,
}

impl Survey {
    /// Loads as much of `target` as can be loaded.
    pub fn of(target: &Target, config: Arc<Config>, registry: Arc<Registry>) -> Self {
        let library = Library::new(config, registry).keeping_record();
        let mut walk = Walk {
            library: &library,
            survey: Self::default(),
            seen: HashMap::new(),
            roles: Vec::new(),
            may_have_ended: false,
        };
        let plays = walk.loaded(Loader::new(&library).target(target, &Map::new()), false);
        plays.iter().flat_map(|(_, plays)| plays.iter()).for_each(|play| walk.play(play));
        let record = library.take_record();
        record.problems.into_iter().for_each(|problem| walk.problem(problem));
        let (task_files, variable_files) = (record.task_files, record.variable_files);
        Self { task_files, variable_files, plugin_dirs: library.plugin_dirs(), ..walk.survey }
    }
}

impl PlacedTask {
    /// As [`TaskCx::find_file`](crate::TaskCx::find_file).
    pub fn find_file(&self, subdir: &str, name: &Path) -> Option<PathBuf> {
        load::candidates(&self.search_path, subdir, name).into_iter().find(|path| path.exists())
    }
}

impl Walk<'_> {
    fn play(&mut self, play: &Play) {
        let names = play.vars_files.iter().flat_map(|entry| entry.as_list().unwrap_or(std::slice::from_ref(entry)));
        for name in names.filter(|name| !name.value.has_templates()) {
            if let Err(error) = self.library.vars_file(play, &name.value.to_text()) {
                self.problem(Diagnostic::from(error).at(&name.span));
            }
        }
        let conditional = !play.keywords.when.is_empty();
        self.steps(&play.pre_tasks, conditional);
        for used in &play.roles {
            match &used.role {
                Some(role) => self.role(role, conditional || !used.keywords.when.is_empty()),
                None => self.unknowable("role", &used.name),
            }
        }
        self.steps(&play.tasks, conditional);
        self.steps(&play.post_tasks, conditional);
        self.steps(&play.handlers, true);
    }

    fn role(&mut self, role: &Arc<Role>, conditional: bool) {
        if !self.survey.roles.iter().any(|known| Arc::ptr_eq(known, role)) {
            self.survey.roles.push(role.clone());
        }
        self.roles.push(role.clone());
        for used in &role.dependencies {
            used.role.iter().for_each(|role| self.role(role, conditional || !used.keywords.when.is_empty()));
        }
        self.steps(&role.tasks, conditional);
        self.steps(&role.handlers, true);
        self.roles.pop();
    }

    fn steps(&mut self, steps: &Steps, conditional: bool) {
        for step in steps.list.iter() {
            match step {
                Step::Task(task) => self.task(task, !conditional),
                Step::Block(block) => {
                    let conditional = conditional || !block.keywords.when.is_empty();
                    let is_forgiven = !block.rescue.list.is_empty() || block.keywords.ignore_errors.is_some();
                    self.steps(&block.body, conditional || is_forgiven);
                    self.steps(&block.rescue, true);
                    self.steps(&block.always, conditional);
                }
            }
        }
    }

    fn task(&mut self, task: &Arc<Task>, reached: bool) {
        let reached = reached && !self.may_have_ended && !task.keywords.tags.iter().any(|tag| tag == "never");
        let conditional = !reached || !task.keywords.when.is_empty();
        self.may_have_ended |= task.action_name.ends_with("requeue_after")
            || matches!(task.action, Action::Meta) && task.args.value["_raw_params"].to_text().starts_with("end_");
        let tasks = &mut self.survey.tasks;
        let key = (task.span().path().to_owned(), task.span().range().start);
        let index = *self.seen.entry(key).or_insert(tasks.len());
        match tasks.get_mut(index) {
            Some(known) if reached && !known.reached => (known.conditional, known.reached) = (conditional, true),
            Some(_) => return,
            None => tasks.push(PlacedTask {
                task: task.clone(),
                role: self.roles.last().cloned(),
                search_path: task.search_path(self.roles.iter().rev().map(|role| &**role), &task.place.playbook_dir),
                collections: task.place.collections.clone(),
                conditional,
                reached,
            }),
        }
        if matches!(task.action, Action::Module(_) | Action::External | Action::Meta) {
            return;
        }
        let conditional = conditional || task.repeat.is_some();
        let wanted = load::naming_args(task);
        if wanted.has_templates() {
            return self.guess(task, &wanted);
        }
        let imported = task.imported.clone().map_or_else(|| Loader::new(self.library).named_by(task, &wanted), Ok);
        self.loaded(imported, conditional).iter().for_each(|imported| self.enter(imported, conditional));
    }

    /// Notes all that went wrong in a load: as warnings, if a run need not make it.
    fn loaded<T>(&mut self, result: Result<T, impl Into<Diagnostic>>, conditional: bool) -> Option<T> {
        let mut problems = self.library.take_problems();
        let loaded = result.map_err(|error| problems.push(error.into())).ok();
        for mut problem in problems {
            problem.severity = problem.severity.max(if conditional { Severity::Warning } else { Severity::Error });
            self.problem(problem);
        }
        loaded
    }

    fn enter(&mut self, imported: &Imported, conditional: bool) {
        match imported {
            Imported::Tasks(steps) => self.steps(steps, conditional),
            Imported::Role(role) => self.role(role, conditional),
        }
    }

    /// Follows a templated include to each file or role that it could name.
    fn guess(&mut self, task: &Task, wanted: &Value) {
        let written = task.args.as_map().unwrap_or_default().iter().map(|(_, value)| value);
        if let Some(name) = written.into_iter().find(|value| value.as_str().is_some() && value.value.has_templates()) {
            self.unknowable(if wanted.get("_raw_params").is_some() { "file" } else { "role" }, name);
        }
        for guess in self.library.possible_targets(task, wanted) {
            let imported = Loader::new(self.library).named_by(task, &guess);
            self.loaded(imported, true).iter().for_each(|imported| self.enter(imported, true));
        }
    }

    fn unknowable(&mut self, what: &str, name: &Node) {
        self.problem(
            Diagnostic::new(Severity::Note, format!("which {what} this names is known only in a run")).at(&name.span),
        );
    }

    fn problem(&mut self, problem: Diagnostic) {
        if !self.survey.problems.contains(&problem) {
            self.survey.problems.push(problem);
        }
    }
}
