//! `watches.yaml`: which kinds are watched, and what runs for each.

mod expand;
mod fields;
mod locate;
mod parse;
mod selector;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use value::yaml::Node;
use value::{Diagnostic, Map, Severity, Source, Span};

/// Looks up an environment variable.
pub type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The keys of a watch, in their usual spelling.
pub const KEYS: &[&str] = &[
    "group",
    "version",
    "kind",
    "playbook",
    "role",
    "keg",
    "vars",
    "reconcilePeriod",
    "manageStatus",
    "watchDependentResources",
    "watchClusterScopedResources",
    "blacklist",
    "watchAnnotationsChanges",
    "watchLabelsChanges",
    "selector",
    "snakeCaseParameters",
    "markUnsafe",
    "finalizer",
    "maxRunnerArtifacts",
    "followReads",
    "readyCheck",
];

/// The finalizer of a watch on a package, unless the watch names another.
pub const KEG_FINALIZER: &str = "rolecall.dev/keg";

/// The watches that could be read, and all that is wrong with the file.
#[derive(Debug, Default)]
pub struct Watches {
    pub watches: Vec<Watch>,
    /// Errors and warnings. A watch with an error is left out of `watches`.
    pub problems: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Watch {
    pub gvk: Gvk,
    pub target: Target,
    pub vars: Map,
    /// `None` leaves it to the flag.
    pub reconcile_period: Option<Duration>,
    pub manage_status: bool,
    pub watch_dependent_resources: bool,
    pub watch_cluster_scoped_resources: bool,
    pub blacklist: Vec<Gvk>,
    pub watch_annotations_changes: bool,
    pub watch_labels_changes: bool,
    /// As the API server takes it, such as `app=web,tier in (a,b)`; empty selects everything.
    pub selector: String,
    pub snake_case_parameters: bool,
    /// Only `Some(false)` makes a resource's text a template.
    pub mark_unsafe: Option<bool>,
    pub finalizer: Option<Finalizer>,
    pub max_runner_artifacts: usize,
    pub follow_reads: bool,
    pub ready_check: Option<Node>,
    /// The entry as written; see [`Watch::span_of`].
    pub node: Node,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

/// What runs for a resource. The path is absolute if the project's is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Playbook(PathBuf),
    Role(PathBuf),
    Keg(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Finalizer {
    pub name: String,
    /// `None` runs the watch's own target.
    pub target: Option<Target>,
    pub vars: Map,
}

/// Reads the file at `path`. Relative paths in it start at `project`, and so do those under `/opt/ansible/`.
pub fn load(path: &Path, project: &Path, env: Env<'_>) -> Watches {
    match Source::read(path) {
        Ok(source) => read(&source, project, env),
        Err(mut problem) => {
            problem
                .hint
                .get_or_insert_with(|| "start in the project's folder, or name the file with --watches-file".into());
            Watches { watches: Vec::new(), problems: vec![problem] }
        }
    }
}

/// Where a file that a watch names is.
pub(crate) fn locate_file(project: &Path, written: &str) -> PathBuf {
    locate::Locator { project, env: &|_| None }.path(written)
}

/// As [`load`], for text that has been read already.
pub fn read(source: &Arc<Source>, project: &Path, env: Env<'_>) -> Watches {
    let expanded = Source::new(source.path(), expand::expand(source.text(), env));
    let mut read = Watches::default();
    let documents = value::yaml::load_manifests(&expanded).unwrap_or_else(|problem| {
        read.problems.push(problem);
        Vec::new()
    });
    if let Some(first) = documents.first() {
        parse::watches(first, &locate::Locator { project, env }, &mut read);
    }
    if let Some(second) = documents.get(1) {
        let warning = Diagnostic::warning("only the first document of the file is read, as by `ansible-operator`");
        read.problems.push(warning.at(&second.span).hint("remove the `---` before these watches"));
    }
    read
}

impl Watches {
    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Error)
    }
}

impl Watch {
    /// Where the value of `key` is written, or the whole entry if it is not.
    pub fn span_of(&self, key: &str) -> &Span {
        &fields::find(&self.node, key).unwrap_or(&self.node).span
    }
}

impl Target {
    pub fn path(&self) -> &Path {
        let (Self::Playbook(path) | Self::Role(path) | Self::Keg(path)) = self;
        path
    }
}

impl Gvk {
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The variable that holds the whole resource, such as `_cache_example_com_memcached`.
    pub fn variable(&self) -> String {
        format!("_{}_{}", self.group, self.kind.to_lowercase()).replace(['.', '-'], "_")
    }
}

/// As Kubernetes' Go libraries print it, which logs and metrics have inherited.
impl fmt::Display for Gvk {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}, Kind={}", self.group, self.version, self.kind)
    }
}
