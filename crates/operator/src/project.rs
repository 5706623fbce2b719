//! A project as it is loaded once: its watches, each with what runs for it.

use std::path::PathBuf;
use std::sync::Arc;

use cluster::{Key, Session};
use engine::Environment;
use value::{Diagnostic, Severity, Value};

use crate::journal::{Journal, Record};
use crate::package::Package;
use crate::ready::ReadyCheck;
use crate::role::{Ansible, Playbooks};
use crate::watches::{self, Gvk, Target, Watch};
use crate::work::{Done, Gate, Job, Work};
use crate::workdir::WorkDirs;
use crate::{Options, explain, vars};

#[derive(Clone, Debug, Default)]
pub struct ProjectSource {
    /// Where relative paths start.
    pub dir: PathBuf,
    pub watches_file: PathBuf,
    /// The whole environment of the watches file, of roles and of their commands.
    pub env: Environment,
    /// More arguments for `ansible-playbook`, quoted as for a shell.
    pub ansible_args: String,
}

pub struct Project {
    pub(crate) programs: Vec<Arc<Program>>,
    env: Environment,
    warnings: Vec<Diagnostic>,
}

/// One watch, ready to run.
pub(crate) struct Program {
    pub(crate) watch: Watch,
    pub(crate) ready: Option<Arc<ReadyCheck>>,
    /// From the environment, which beats the flags.
    pub(crate) max_concurrent_reconciles: Option<usize>,
    pub(crate) verbosity: Option<u8>,
    work: Box<dyn Work>,
}

/// A run that has ended.
#[derive(Clone, Debug)]
pub struct Finished {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub run: explain::Run,
    /// Why it failed, each in its source.
    pub failures: Vec<Diagnostic>,
}

impl Project {
    /// Fails unless every role, playbook and package can be loaded. It needs no cluster.
    pub fn load(source: &ProjectSource) -> Result<Self, Vec<Diagnostic>> {
        let project = Self::load_leniently(source)?;
        let problems = project.problems();
        if problems.is_empty() { Ok(project) } else { Err(problems) }
    }

    /// As [`Project::load`], but a role that is there and cannot be loaded fails only the resources that need it.
    pub fn load_leniently(source: &ProjectSource) -> Result<Self, Vec<Diagnostic>> {
        let read = watches::load(&source.watches_file, &source.dir, &|name| source.env.get(name).map(str::to_owned));
        let (mut errors, mut warnings): (Vec<_>, Vec<_>) =
            read.problems.into_iter().partition(|problem| problem.severity == Severity::Error);
        let ansible = Arc::new(Ansible::load(source).map_err(|error| vec![error])?);
        let mut programs = Vec::new();
        for watch in read.watches {
            match Program::load(watch, source, &ansible, &mut warnings) {
                Ok(program) => programs.push(Arc::new(program)),
                Err(error) => errors.push(error),
            }
        }
        if errors.is_empty() { Ok(Self { programs, env: source.env.clone(), warnings }) } else { Err(errors) }
    }

    pub fn watches(&self) -> impl Iterator<Item = &Watch> {
        self.programs.iter().map(|program| &program.watch)
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What will fail the runs of one watch or another.
    pub fn problems(&self) -> Vec<Diagnostic> {
        self.programs.iter().flat_map(|program| program.work.problems()).collect()
    }

    /// Runs what `watch` has for `object`, or its finalizer if that is being deleted. All calls go through `session`,
    /// and a task that `gate` refuses has the result `withheld`. No finalizer or condition is written.
    ///
    /// Working directories go under `work_root`, which is for the caller to remove.
    pub fn run_once(
        &self,
        watch: &Watch,
        object: &Value,
        session: &Arc<Session>,
        gate: Gate,
        work_root: &std::path::Path,
        time_limit: std::time::Duration,
    ) -> (Finished, engine::Secrets) {
        let metadata = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
        let (key, finalizing) =
            (Key::new(metadata("namespace"), metadata("name")), !metadata("deletionTimestamp").is_empty());
        let journal = Journal::new(Record::new(1, Vec::new(), finalizing), session.clone(), None, None);
        let run = |program: &Program| {
            let work_dir = Arc::new(WorkDirs::new(work_root, &watch.gvk)).of(&key);
            let verbosity = program.verbosity.unwrap_or(Options::default().verbosity);
            program.run(&Job {
                object,
                finalizing,
                is_retry: false,
                session,
                journal: &journal,
                work_dir,
                verbosity,
                gate: Some(gate),
                deployed: None,
            })
        };
        let alarm = journal.interrupt_after(time_limit);
        let done = std::thread::scope(|scope| {
            let program = self.program(&watch.gvk)?;
            std::thread::Builder::new()
                .stack_size(engine::Plan::STACK_BYTES)
                .spawn_scoped(scope, || run(program))
                .ok()?
                .join()
                .ok()
        });
        alarm.abort();
        let done = match (done, journal.interruption()) {
            (_, Some(_)) => {
                let message = format!("the run passed its time limit of {}", value::duration::format(time_limit));
                Done::failed(Diagnostic::error(message).at(journal.last_task().and_then(|(_, span)| span).as_ref()))
            }
            (done, None) => done.unwrap_or_else(|| Done::failed(Diagnostic::error("rolecall crashed in this run"))),
        };
        (Finished::new(&watch.gvk.kind, &key, &journal.finish(&done, &mut 0), &done), journal.secrets.clone())
    }

    pub(crate) fn program(&self, gvk: &Gvk) -> Option<&Arc<Program>> {
        self.programs.iter().find(|program| program.watch.gvk == *gvk)
    }

    /// Where the operator itself runs, if that is in a Pod.
    pub(crate) fn pod_namespace(&self) -> Option<String> {
        self.variable("POD_NAMESPACE").or_else(crate::pod::namespace)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.env.get(name).filter(|value| !value.is_empty()).map(str::to_owned)
    }
}

impl Program {
    fn load(
        watch: Watch,
        source: &ProjectSource,
        ansible: &Arc<Ansible>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let mut setting = |prefix: &str, allowed: std::ops::RangeInclusive<usize>| {
            let name = format!("{prefix}_{}_{}", watch.gvk.kind, watch.gvk.group).replace('.', "_").to_uppercase();
            let text = source.env.get(&name)?;
            let number = text.trim().parse().ok().filter(|number| allowed.contains(number));
            warnings.extend(
                number.is_none().then(|| Diagnostic::warning(format!("{name} cannot be `{text}`, and is ignored"))),
            );
            number
        };
        Ok(Self {
            max_concurrent_reconciles: setting("MAX_CONCURRENT_RECONCILES", 1..=usize::MAX)
                .or_else(|| setting("WORKER", 1..=usize::MAX)),
            verbosity: setting("ANSIBLE_VERBOSITY", 0..=7).map(|level| level as u8),
            ready: ReadyCheck::load(&watch, source)?.map(Arc::new),
            work: match &watch.target {
                Target::Keg(path) => Box::new(Package::load(path, &watch, source)?),
                _ => Box::new(Playbooks::load(&watch, ansible)),
            },
            watch,
        })
    }

    pub(crate) fn run(&self, job: &Job<'_>) -> Done {
        job.journal.secrets.add_object(job.object);
        self.work.run(job)
    }

    /// What the author of `spec` may not expect.
    pub(crate) fn surprises(&self, spec: &Value) -> Vec<String> {
        if matches!(self.watch.target, Target::Keg(_)) { Vec::new() } else { vars::surprises(&self.watch, spec) }
    }
}

impl Finished {
    pub(crate) fn new(kind: &str, key: &Key, record: &Record, done: &Done) -> Self {
        Self {
            kind: kind.into(),
            namespace: key.namespace().into(),
            name: key.name().into(),
            run: record.explain(),
            failures: done.failure.iter().flat_map(|failure| failure.causes.clone()).collect(),
        }
    }
}
