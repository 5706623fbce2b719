use std::path::{Path, PathBuf};

use operator::watches::{self, Watch};
use operator::{Project, ProjectSource};
use project::check::{Report, check};
use project::layout::Layout;
use value::{Diagnostic, Severity};

use crate::Result;
use crate::environment::{self, Environment};

/// A project's manifests and watches, free of errors.
pub(crate) struct Sources {
    /// Absolute.
    pub(crate) dir: PathBuf,
    pub(crate) watches_file: PathBuf,
    pub(crate) layout: Layout,
    pub(crate) watches: Vec<Watch>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Sources {
    /// `watches_file` is inside `dir`, unless it is absolute.
    pub(crate) fn read(dir: &Path, watches_file: &Path) -> Result<Self> {
        let dir = dir.canonicalize().map_err(|error| Diagnostic::io("open", dir, error))?;
        if !dir.join(watches_file).is_file() {
            let message = format!("{} is no operator project: it has no {}", dir.display(), watches_file.display());
            return Err(Diagnostic::error(message).hint("name a project's folder, or make one with `rolecall init`"));
        }
        let watches_file = dir.join(watches_file);
        let layout = Layout::read(&dir);
        let environment = environment::inherited(layout.environment("default"));
        let watches = watches::load(&watches_file, &dir, &|name| environment.get(name).cloned());
        let problems = layout.problems.iter().chain(&watches.problems).cloned();
        let (errors, warnings): (Vec<_>, _) = problems.partition(|problem| problem.severity == Severity::Error);
        if !errors.is_empty() {
            return Err(last_of(errors));
        }
        Ok(Self { dir, watches_file, layout, watches: watches.watches, warnings })
    }

    /// What the operator would find in its environment if it were deployed to `namespace`.
    pub(crate) fn environment(&self, namespace: &str) -> Environment {
        environment::inherited(self.layout.environment(namespace))
    }

    /// Loads the roles, playbooks and packages.
    pub(crate) fn load(&self, environment: Environment) -> Result<Project> {
        let source = ProjectSource {
            dir: self.dir.clone(),
            watches_file: self.watches_file.clone(),
            env: environment.into_iter().collect(),
            ansible_args: self.layout.flag("--ansible-args").unwrap_or_default().to_owned(),
        };
        Project::load(&source).map_err(last_of)
    }

    /// What `rolecall check` finds, such as a template that no run could render.
    pub(crate) fn check(&self) -> Report {
        check(&self.dir, Some(&self.watches_file), None)
    }

    /// The options that the manager's Deployment sets, as far as they change what a role does.
    pub(crate) fn options(&self) -> operator::Options {
        let mut options = operator::Options { inject_owner_ref: self.layout.injects_owner(), ..Default::default() };
        if let Some(Ok(period)) = self.layout.flag("--reconcile-period").map(value::duration::parse) {
            options.reconcile_period = period;
        }
        options
    }

    /// The folders and files that runs are made from.
    pub(crate) fn code(&self) -> Vec<PathBuf> {
        let targets = self.watches.iter().map(|watch| watch.target.path().to_owned());
        targets.chain(["roles", "playbooks"].map(|folder| self.dir.join(folder))).collect()
    }
}

/// Reports all errors but the last, which is for the caller to pass on.
pub(crate) fn last_of(mut problems: Vec<Diagnostic>) -> Diagnostic {
    problems.retain(|problem| problem.severity == Severity::Error);
    let last = problems.pop().unwrap_or_else(|| Diagnostic::error("the project cannot be loaded"));
    problems.iter().for_each(Diagnostic::report);
    last
}
