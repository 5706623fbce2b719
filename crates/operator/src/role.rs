//! A watch whose work is a role or a playbook.

use std::sync::{Arc, OnceLock};

use clap::{Args, FromArgMatches};
use cluster::Session;
use engine::{
    Config, Effect, Ending, Event, FailedTask, Hooks, Plan, PlaybookFlags, Registry, Report, RunOptions, Status,
    TaskResult,
};
use modules::kubernetes::Kubernetes;
use value::{Diagnostic, Map};

use crate::ProjectSource;
use crate::journal::{self, Journal};
use crate::vars::{self, Names};
use crate::watches::{Target, Watch};
use crate::work::{Done, Failure, Gate, Job, Work};
use crate::workdir::WorkDir;

/// What all plans of a project share.
pub(crate) struct Ansible {
    config: Arc<Config>,
    registry: Arc<Registry>,
    /// What every run starts from.
    options: RunOptions,
}

pub(crate) struct Playbooks {
    watch: Watch,
    names: Names,
    ansible: Arc<Ansible>,
    main: Playbook,
    finalizer: Option<Playbook>,
}

/// One that cannot be loaded is tried again in each run, since its files may be mounted and get mended.
struct Playbook {
    target: engine::Target,
    plan: OnceLock<Plan>,
}

impl ProjectSource {
    /// The settings that the project's roles run with.
    pub fn ansible_config(&self) -> Result<Config, Diagnostic> {
        let mut config = Config::load(&self.dir, &self.env)?;
        config.project_dir = Some(self.dir.clone());
        config.roles_path = config.roles_path.iter().map(|path| config.localize(path)).collect();
        // In `ansible-operator`'s image, /etc/ansible/ansible.cfg says so.
        config.roles_path.push(self.dir.join("roles"));
        // `ansible-operator` gives an inventory of its own, which beats ansible.cfg's.
        config.inventory.retain(|_| self.env.get("ANSIBLE_INVENTORY").is_some());
        Ok(config)
    }
}

impl Ansible {
    pub(crate) fn load(source: &ProjectSource) -> Result<Self, Diagnostic> {
        let mut config = source.ansible_config()?;
        let mut options = RunOptions { env: source.env.clone(), ..RunOptions::default() };
        playbook_flags(&source.ansible_args)?.apply(&source.dir, &mut config, &mut options)?;
        Ok(Self { config: Arc::new(config), registry: Arc::new(modules::registry()), options })
    }
}

/// Single quotes around the whole text are dropped, as `ansible-operator` does.
fn playbook_flags(text: &str) -> Result<PlaybookFlags, Diagnostic> {
    let invalid = |cause: &str| {
        Diagnostic::error(format!("--ansible-args cannot be used: {cause}"))
            .hint("it takes the flags of `rolecall play`")
    };
    let text = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')).unwrap_or(text);
    let words = shlex::split(text).ok_or_else(|| invalid("a quote is not closed"))?;
    let command = PlaybookFlags::augment_args(clap::Command::new("").no_binary_name(true).disable_help_flag(true));
    let flags = command.try_get_matches_from(words).and_then(|matches| PlaybookFlags::from_arg_matches(&matches));
    flags.map_err(|error| invalid(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")))
}

impl Playbooks {
    pub(crate) fn load(watch: &Watch, ansible: &Arc<Ansible>) -> Self {
        let finalizer = watch.finalizer.as_ref().and_then(|finalizer| finalizer.target.as_ref());
        Self {
            watch: watch.clone(),
            names: Names::new(watch),
            ansible: ansible.clone(),
            main: Playbook::new(&watch.target),
            finalizer: finalizer.map(Playbook::new),
        }
    }
}

impl Playbook {
    fn new(target: &Target) -> Self {
        let path = target.path().to_owned();
        let target =
            if matches!(target, Target::Role(_)) { engine::Target::Role(path) } else { engine::Target::Playbook(path) };
        Self { target, plan: OnceLock::new() }
    }

    fn plan(&self, ansible: &Ansible) -> Result<&Plan, Diagnostic> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let plan = Plan::load(&self.target, ansible.config.clone(), ansible.registry.clone())?;
        Ok(self.plan.get_or_init(|| plan))
    }
}

impl Work for Playbooks {
    fn run(&self, job: &Job<'_>) -> Done {
        let playbook = self.finalizer.as_ref().filter(|_| job.finalizing).unwrap_or(&self.main);
        let plan = match playbook.plan(&self.ansible) {
            Ok(plan) => plan,
            Err(problem) => return Done::failed(problem),
        };
        let (base, journal, meta) = (self.ansible.options.clone(), job.journal, vars::meta(job.object));
        let mut extra_vars = base.extra_vars.clone();
        self.ansible
            .config
            .combine(&mut extra_vars, &vars::extra_vars(&self.watch, &self.names, job.object, &meta, job.finalizing));
        let hooks = RunHooks {
            journal: journal.clone(),
            session: job.session.clone(),
            work_dir: job.work_dir.clone(),
            gate: job.gate.clone(),
        };
        let kubernetes = Arc::new(Kubernetes::new(job.session.clone()));
        let options = RunOptions {
            extra_vars,
            weak_vars: Map::new().with("meta", &meta),
            verbosity: job.verbosity.max(base.verbosity),
            work_dir: matches!(playbook.target, engine::Target::Role(_)).then(|| job.work_dir.path()),
            inventory_file: Some(vars::inventory_file(&self.watch, &meta)),
            cancel: journal.cancel.clone(),
            secrets: journal.secrets.clone(),
            extensions: engine::Extensions::default().with(kubernetes.clone()),
            hooks: Some(Arc::new(hooks)),
            ..base
        };
        let report = plan.run(options, &mut Listener { journal, gate: job.gate.as_ref(), items: Vec::new() });
        let (stats, mut failure) = (report.stats, failure(report));
        for cause in failure.iter_mut().flat_map(|failure| &mut failure.causes) {
            let note = vars::renaming_note(&self.watch, &job.object["spec"], &cause.message);
            cause.notes.extend(note);
        }
        Done { stats, failure, requeue_after: kubernetes.requeue_after(), deployed: None }
    }

    fn problems(&self) -> Vec<Diagnostic> {
        [&self.main]
            .into_iter()
            .chain(&self.finalizer)
            .filter_map(|playbook| playbook.plan(&self.ansible).err())
            .collect()
    }
}

fn failure(report: Report) -> Option<Failure> {
    let said = |task: &FailedTask| match &task.message {
        Some(message) => message.clone(),
        None if task.no_log => {
            let notes = task.diagnostic.notes.iter().map(|note| format!("; {note}"));
            format!("{}{}", task.diagnostic, notes.collect::<String>())
        }
        None => "unknown playbook failure".to_owned(),
    };
    Some(match report.ending {
        Ending::Succeeded | Ending::Stopped => return None,
        Ending::Failed => Failure {
            message: report.failures.iter().map(said).collect::<Vec<_>>().join("\n"),
            causes: report.failures.into_iter().map(|task| task.diagnostic).collect(),
        },
        Ending::Invalid(problem) | Ending::Aborted(problem) => problem.into(),
        Ending::Cancelled | Ending::TimedOut(_) => Diagnostic::error("the run was cancelled").into(),
    })
}

struct RunHooks {
    journal: Arc<Journal>,
    session: Arc<Session>,
    work_dir: WorkDir,
    gate: Option<Gate>,
}

impl Hooks for RunHooks {
    fn permits(&self, effect: Effect) -> bool {
        self.gate.as_ref().is_none_or(|gate| gate.permits(effect))
    }

    fn may_wait(&self) -> bool {
        self.gate.is_none()
    }

    fn waiting(&self, waiting: bool) {
        self.journal.set_waiting(waiting);
    }

    fn prepare_work_dir(&self) {
        if let Err(problem) = self.work_dir.make() {
            self.journal.warn(&problem);
        }
    }

    fn child_env(&self) -> Result<Vec<(String, String)>, engine::Failure> {
        let secrets = self.journal.secrets.clone();
        let file = self.session.kubeconfig_noting(move |object| secrets.add_object(object));
        let file = file.map_err(|error| engine::Failure::new(error.to_string()))?;
        Ok(["KUBECONFIG", "K8S_AUTH_KUBECONFIG"].map(|name| (name.to_owned(), file.display().to_string())).into())
    }
}

/// Passes a run's events on to its journal.
struct Listener<'a> {
    journal: &'a Journal,
    gate: Option<&'a Gate>,
    /// What the items of the loop under way had to say.
    items: Vec<String>,
}

impl engine::Observer for Listener<'_> {
    fn event(&mut self, event: &Event<'_>) {
        const MAX_ITEMS: usize = 100;
        self.gate.iter().for_each(|gate| gate.event(event));
        match event {
            Event::TaskStart(info) => {
                self.journal.task_started(info.role, &info.name(), &info.task.action_name, Some(info.task.span()))
            }
            Event::Item(item) if self.items.len() < MAX_ITEMS => self.items.extend(message(item)),
            Event::TaskEnd(end) => {
                let items = std::mem::take(&mut self.items);
                let message = if items.is_empty() { message(end) } else { Some(items.join("\n")) };
                let shown = end.status.is_failure() || self.journal.wants_results();
                let result = shown.then(|| value::json::to_string(&end.result()));
                self.journal.task_ended(journal::Ending { status: end.status, message, result });
            }
            Event::Waiting { reason } => self.journal.waits_for(reason),
            Event::Warning(warning) => self.journal.warn(warning),
            _ => {}
        }
    }
}

/// Why a task failed, or what it printed.
fn message(end: &TaskResult<'_>) -> Option<String> {
    if end.status.is_failure() {
        return end.message().map(Into::into).or_else(|| end.diagnostic().map(|cause| cause.message.clone()));
    }
    if end.status != Status::Ok || end.no_log || end.is_loop || !end.info.task.action_name.ends_with("debug") {
        return None;
    }
    if let Some(text) = end.message() {
        return Some(text.into());
    }
    let mut printed = end.result();
    let is_bookkeeping =
        |key: &str| matches!(key, "changed" | "failed" | "item" | "ansible_loop_var") || key.starts_with("_ansible");
    printed.make_map().retain(|key, _| !key.as_str().is_some_and(is_bookkeeping));
    Some(value::json::to_string(printed.get("msg").unwrap_or(&printed)))
}
