//! Whether a project will run, and what it needs, as far as its files tell.
//!
//! An error is something that fails every run of a watch. What fails only if a run gets there is a warning.

mod modules;
mod programs;
mod rbac;
mod report;
mod scan;
mod settings;
mod templates;
mod variables;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use engine::{Config, Environment, Registry, Survey};
use operator::watches::{self, Target, Watch};
use operator::{Project, ProjectSource};
use readiness::script::Sandbox;
use value::{Diagnostic, Severity};

pub use self::report::{Finding, Need, NeedKind, Report, Topic, Verdict};
use self::scan::Scan;
use crate::layout::Layout;

/// Checks the project in `dir`. With no `watches_file`, that is `watches.yaml`, or else each `watches*.yaml`.
/// `sandbox` is for parsing a package's scripts.
pub fn check(dir: &Path, watches_file: Option<&Path>, sandbox: Option<&Sandbox>) -> Report {
    let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.to_owned());
    let layout = Layout::read(&dir);
    let mut report = Report::default();
    // The manifests are for the cluster, and no run reads them.
    for problem in layout.problems.iter().filter(|problem| problem.severity == Severity::Error) {
        report.add(Topic::Manifest, Severity::Warning, problem.clone());
    }
    let env = layout
        .environment("default")
        .into_iter()
        .fold(Environment::default(), |env, (name, value)| env.with(name, value));
    let env = settings::with_those_of_dockerfile(&dir, env, &mut report);
    let registry = Arc::new(::modules::registry());
    let mut seen = HashSet::new();

    for watches_file in watches_file.map_or_else(|| watches_files(&dir), |file| vec![dir.join(file)]) {
        let source = ProjectSource { dir: dir.clone(), watches_file, env: env.clone(), ..ProjectSource::default() };
        let read = watches::load(&source.watches_file, &dir, &|name| env.get(name).map(str::to_owned));
        report.extend(Topic::Watches, read.problems);
        let config = Arc::new(source.ansible_config().unwrap_or_default());
        for watch in
            read.watches.iter().filter(|watch| seen.insert((watch.gvk.clone(), watch.target.path().to_owned())))
        {
            check_watch(
                &Setting { layout: &layout, config: &config, registry: &registry },
                watch,
                sandbox,
                &mut report,
            );
        }
        // What stops the operator from loading a role is certain, whatever condition stands on the task.
        report.extend(Topic::Load, Project::load(&source).err().unwrap_or_default());
    }
    report.finish()
}

/// What all watches of a project share.
struct Setting<'a> {
    layout: &'a Layout,
    config: &'a Arc<Config>,
    registry: &'a Arc<Registry>,
}

fn watches_files(dir: &Path) -> Vec<PathBuf> {
    let usual = dir.join("watches.yaml");
    let variants: Vec<PathBuf> =
        template::paths::glob(dir, "watches*.y*ml").iter().map(|name| dir.join(name)).collect();
    if usual.exists() || variants.is_empty() { vec![usual] } else { variants }
}

fn check_watch(setting: &Setting<'_>, watch: &Watch, sandbox: Option<&Sandbox>, report: &mut Report) {
    let mut scan = Scan::new(setting, report);
    let finalizer = watch.finalizer.as_ref().and_then(|finalizer| finalizer.target.as_ref());
    for target in [&watch.target].into_iter().chain(finalizer) {
        let target = match target {
            Target::Playbook(path) => engine::Target::Playbook(path.clone()),
            Target::Role(path) => engine::Target::Role(path.clone()),
            Target::Keg(path) => {
                check_package(path, sandbox, scan.report);
                continue;
            }
        };
        scan.survey(&Survey::of(&target, setting.config.clone(), setting.registry.clone()));
    }
    let Scan { variables, calls, reads_cluster, .. } = scan;
    variables.check(watch, setting.layout, report);
    rbac::check(watch, calls, setting.layout, report);
    if let Some(span) = reads_cluster.filter(|_| watch.node.get("followReads").is_none()) {
        let message = format!("{} reads objects, and sees a change in them only at its next run", watch.gvk.kind);
        let note = Diagnostic::warning(message).at(&span);
        report.add(
            Topic::Watches,
            Severity::Note,
            note.hint("if the role is idempotent, set `followReads: true` in its watch"),
        );
    }
}

fn check_package(path: &Path, sandbox: Option<&Sandbox>, report: &mut Report) {
    // One that does not load is reported with all else that the operator cannot load.
    let Ok(package) = keg::Package::load(path) else { return };
    report.extend(Topic::Package, package.warnings().iter().cloned().chain(package.problems(sandbox)));
    package.helm_use().into_iter().for_each(|span| report.need(NeedKind::Program, "helm", "", Some(span)));
}
