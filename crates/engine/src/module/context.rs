//! A module's one way to reach the world.

use std::any::Any;
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use template::{Host, PluginKind, Templar, TemplateFile};
use value::{Diagnostic, Map, Text, Value};

use super::outcome::{FailureKind, WITHHELD};
use crate::run::{Shared, Surroundings};
use crate::{Cancel, Config, Effect, Environment, Event, Failure, PluginDirs, Registry, Role, Secrets, Task};

/// One task of one run. It is also the [`Host`] of that task's templates.
#[derive(Clone)]
pub struct TaskCx<'a> {
    pub(crate) shared: &'a Arc<Shared>,
    pub(crate) around: &'a dyn Surroundings,
    pub(crate) task: Option<&'a Task>,
    pub(crate) cancel: &'a Cancel,
    pub(crate) check_mode: bool,
    pub(crate) diff_mode: bool,
    pub(crate) no_log: bool,
    pub(crate) task_env: Vec<(String, String)>,
}

/// While it lives, the run does not count against the cap on concurrent runs.
#[must_use = "the wait ends when this is dropped"]
pub struct Waiting<'a> {
    shared: &'a Shared,
    /// A background job has none, since its waits are not the run's.
    count: Option<&'a Cell<usize>>,
}

impl<'a> TaskCx<'a> {
    /// `None` while a play's own keywords are templated.
    pub fn task(&self) -> Option<&'a Task> {
        self.task
    }

    pub fn role(&self) -> Option<&'a Role> {
        self.around.role()
    }

    pub fn config(&self) -> &'a Config {
        self.shared.plan.config()
    }

    pub fn registry(&self) -> &'a Registry {
        self.shared.plan.registry()
    }

    pub fn check_mode(&self) -> bool {
        self.check_mode
    }

    pub fn diff_mode(&self) -> bool {
        self.diff_mode
    }

    pub fn no_log(&self) -> bool {
        self.no_log
    }

    pub fn verbosity(&self) -> u8 {
        self.shared.options.verbosity
    }

    /// Evaluates templates over the task's variables.
    pub fn templar(&self) -> Templar<'_> {
        Templar::new(self, &self.config().template)
    }

    /// The run's working directory, which is also `playbook_dir`.
    pub fn cwd(&self) -> &'a Path {
        self.shared.prepare_work_dir();
        self.around.work_dir()
    }

    /// What a path means to this run.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        if path.is_absolute() { self.config().localize(path) } else { self.cwd().join(path) }
    }

    /// `ansible_search_path`: the roles that lead here, the task's own directory, and the playbook's.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.around.search_path()
    }

    /// Looks for `name` as Ansible does, in and beside each `subdir` (`files`, `templates`, `vars`) of the search path.
    pub fn find_file(&self, subdir: &str, name: &str) -> Result<PathBuf, Failure> {
        let name = if name.starts_with('~') { self.environment().expand(name) } else { name.to_owned() };
        let candidates = crate::load::candidates(&self.search_path(), subdir, &self.config().localize(&name));
        if let Some(found) = candidates.iter().find(|path| path.exists()) {
            return Ok(found.clone());
        }
        let searched: String = candidates.iter().map(|path| format!("\n\t{}", path.display())).collect();
        let failure = Failure::new(format!("Could not find or access '{name}'"));
        let failure = failure.worded(|start| format!("{start}\nSearched in:{searched} on the Ansible Controller."));
        Err(match crate::load::nearest_file(&candidates) {
            Some(nearest) => failure.hint(format!("did you mean `{nearest}`?")),
            None => failure,
        })
    }

    /// A template file, decrypted if need be, and parsed only once for as long as it does not change.
    pub fn load_template(&self, path: &Path) -> Result<Arc<TemplateFile>, Failure> {
        Ok(self.shared.plan.library().template(path).map_err(Diagnostic::from)?)
    }

    /// What a YAML or JSON file of the project holds, decrypted if need be. Its text may be evaluated as templates.
    pub fn load_yaml(&self, path: &Path) -> Result<Value, Failure> {
        Ok(self.shared.plan.library().document(path).map_err(Diagnostic::from)?.value)
    }

    /// The content of a file, decrypted if it is a vault.
    pub fn decrypted(&self, bytes: Vec<u8>) -> Result<Vec<u8>, Failure> {
        if !template::vault::is_encrypted(&bytes) {
            return Ok(bytes);
        }
        Ok(self.shared.plan.library().decrypt(&String::from_utf8_lossy(&bytes))?)
    }

    /// Whether a condition holds, such as one of `when`.
    pub(crate) fn holds(&self, condition: &Value) -> Result<bool, Failure> {
        let wording = |cause: &str| format!("The conditional check '{condition}' failed. The error was: {cause}");
        self.templar().condition(condition).map_err(|error| Failure::from(error).worded(wording))
    }

    /// The run's environment, without the task's `environment` keyword: what the `env` lookup sees.
    pub fn environment(&self) -> &'a Environment {
        &self.shared.options.env
    }

    /// The task's `environment` keyword, with what it inherits. Empty in a lookup.
    pub fn task_env(&self) -> &[(String, String)] {
        &self.task_env
    }

    /// A variable as a module would see it: from the `environment` keyword, or else the run's.
    pub fn env_var(&self, name: &str) -> Option<&str> {
        let own = self.task_env.iter().rev().find(|(key, _)| key == name);
        own.map(|(_, value)| value.as_str()).or_else(|| self.environment().get(name))
    }

    /// A child process with the run's directory and the task's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Result<Command, Failure> {
        let granted = self.shared.options.hooks.as_ref().map(|hooks| hooks.child_env()).transpose()?;
        let mut command = Command::new(program);
        command.current_dir(self.cwd()).env_clear().envs(self.environment().iter());
        command.envs(granted.unwrap_or_default()).envs(self.task_env.iter().cloned());
        Ok(command)
    }

    /// What whoever started the run put into [`RunOptions::extensions`](crate::RunOptions::extensions).
    pub fn extension<T: Any>(&self) -> Option<&'a T> {
        self.shared.options.extensions.get()
    }

    /// A value that is made on first use and dropped when the run ends.
    pub fn run_state<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut state = self.shared.state.lock();
        state.shared().unwrap_or_else(|| {
            let made = Arc::new(T::default());
            state.insert(made.clone());
            made
        })
    }

    pub fn secrets(&self) -> &'a Secrets {
        &self.shared.options.secrets
    }

    /// Fires when the run is cancelled, or the task's `timeout` or `async` time is up.
    pub fn cancel(&self) -> &'a Cancel {
        self.cancel
    }

    /// Marks the run as only waiting, and tells what for.
    pub fn waiting(&self, reason: &str) -> Waiting<'a> {
        if !self.no_log {
            self.around.emit(&Event::Waiting { reason: &self.secrets().mask(reason) });
        }
        Waiting::start(self.shared, self.around)
    }

    /// See [`Hooks::may_wait`](crate::Hooks::may_wait).
    pub fn may_wait(&self) -> bool {
        self.shared.options.hooks.as_ref().is_none_or(|hooks| hooks.may_wait())
    }

    /// Waits, marked as [`TaskCx::waiting`] marks it, but with no event.
    pub fn sleep(&self, duration: Duration) -> Result<(), Failure> {
        let _waiting = (!duration.is_zero()).then(|| Waiting::start(self.shared, self.around));
        Ok(self.cancel.sleep(duration)?)
    }

    /// Asks whether the run may have this effect. Pass the failure on: it marks the task as withheld, not failed.
    pub fn permit(&self, effect: Effect) -> Result<(), Failure> {
        if self.shared.options.hooks.as_ref().is_none_or(|hooks| hooks.permits(effect)) {
            return Ok(());
        }
        Err(Failure::new(WITHHELD).of_kind(FailureKind::Withheld))
    }

    /// Shows a warning that points at the task. Under `no_log`, only that there was one.
    pub fn warn(&self, message: impl Into<String>) {
        self.report(Diagnostic::warning(message));
    }

    /// As [`TaskCx::warn`], for a warning with a place or a hint.
    pub fn report(&self, warning: Diagnostic) {
        let warning = if self.no_log { Diagnostic::warning("a task under `no_log` gave a warning") } else { warning };
        let warning = self.secrets().redact_diagnostic(warning.at(self.task.map(Task::span)));
        self.around.emit(&Event::Warning(&warning));
    }

    /// The plugin directories that exist: of the settings, the playbook and each role that has been loaded.
    pub fn plugin_dirs(&self) -> Arc<PluginDirs> {
        self.shared.plan.plugin_dirs()
    }

    /// The `collections` keyword.
    pub fn collections(&self) -> Vec<Text> {
        self.task.map(|task| task.place.collections.clone()).unwrap_or_default()
    }
}

impl Host for TaskCx<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        self.around.variable(name)
    }

    fn variable_names(&self) -> Vec<Text> {
        self.around.variable_names()
    }

    fn host_variable(&self, name: &str) -> Option<Value> {
        self.around.host_variable(name)
    }

    fn host_variable_names(&self) -> Vec<Text> {
        self.around.host_variable_names()
    }

    fn other_hosts(&self) -> Map {
        self.around.inventory().other_hosts()
    }

    fn lookup(
        &self,
        templar: &Templar<'_>,
        name: &str,
        terms: &[Value],
        options: &Map,
    ) -> Result<Vec<Value>, template::Error> {
        let registry = self.registry();
        let found = match (registry.lookup(name), &registry.fallback) {
            (Some(lookup), _) => {
                self.permit(lookup.effect)?;
                return (lookup.run)(self, templar, terms, options);
            }
            (None, Some(fallback)) => fallback.lookup(self, templar, name, terms, options),
            (None, None) => Err(template::Error::no_such_lookup(name)),
        };
        found.map_err(|error| match registry.nearest_lookup(name) {
            Some(nearest) if error.kind() == template::ErrorKind::Unknown => {
                error.hint(format!("did you mean `{nearest}`?"))
            }
            _ => error,
        })
    }

    fn template_file(&self, path: &Path) -> Result<Option<Arc<TemplateFile>>, template::Error> {
        Ok(path.is_file().then(|| self.load_template(path)).transpose()?)
    }

    fn working_dir(&self) -> PathBuf {
        self.cwd().to_owned()
    }

    fn env(&self, name: &str) -> Option<String> {
        self.environment().get(name).map(str::to_owned)
    }

    fn has_plugin(&self, kind: PluginKind, name: &str) -> Result<bool, template::Error> {
        self.registry().fallback.as_ref().map_or(Ok(false), |fallback| fallback.has_plugin(self, kind, name))
    }

    fn shadows_builtin(&self, kind: PluginKind, name: &str) -> bool {
        let fallback = self.registry().fallback.as_ref().filter(|_| self.shared.plan.library().has_template_plugins());
        fallback.is_some_and(|fallback| fallback.shadows_builtin(self, kind, name))
    }

    fn call_plugin(
        &self,
        kind: PluginKind,
        name: &str,
        args: &[Value],
        kwargs: &Map,
    ) -> Result<Value, template::Error> {
        match &self.registry().fallback {
            Some(fallback) => fallback.call_plugin(self, kind, name, args, kwargs),
            None => Err(template::Error::no_such_plugin(kind, name)),
        }
    }

    fn decrypt(&self, ciphertext: &str) -> Result<Text, template::Error> {
        Ok(String::from_utf8_lossy(&self.shared.plan.library().decrypt(ciphertext)?).into())
    }

    fn warn(&self, message: &str) {
        TaskCx::warn(self, message);
    }

    fn cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

impl<'a> Waiting<'a> {
    fn start(shared: &'a Shared, around: &'a dyn Surroundings) -> Self {
        let waiting = Self { shared, count: around.waits() };
        if waiting.count.is_some_and(|count| count.replace(count.get() + 1) == 0) {
            waiting.tell(true);
        }
        waiting
    }

    fn tell(&self, waiting: bool) {
        self.shared.options.hooks.iter().for_each(|hooks| hooks.waiting(waiting));
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if self.count.is_some_and(|count| count.replace(count.get() - 1) == 1) {
            self.tell(false);
        }
    }
}
