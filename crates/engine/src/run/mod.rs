//! The executor.

mod attempt;
mod background;
mod blocks;
mod conclude;
mod frame;
mod handlers;
mod includes;
mod keywords;
mod loops;
mod magic;
mod options;
mod play;
mod report;
mod roles;
mod task;
mod variables;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use value::{Diagnostic, Map, Text, Value};

pub(crate) use background::Jobs;
pub use options::{Extensions, Hooks, RunOptions};
pub use report::{Ending, FailedTask, Report, Stats};

use crate::inventory::Inventory;
use crate::load::LoadError;
use crate::plan::Play;
use crate::{Event, Observer, Plan, Role};

/// The part of a run that its background jobs share.
pub(crate) struct Shared {
    pub(crate) plan: Plan,
    pub(crate) options: RunOptions,
    pub(crate) state: Mutex<Extensions>,
    work_dir_prepared: Once,
}

/// What a task's place in the run decides.
pub(crate) trait Surroundings {
    fn variable(&self, name: &str) -> Option<Value>;
    fn variable_names(&self) -> Vec<Text>;
    fn host_variable(&self, name: &str) -> Option<Value>;
    fn host_variable_names(&self) -> Vec<Text>;
    fn inventory(&self) -> &Inventory;
    /// It may not exist yet; see [`Shared::prepare_work_dir`].
    fn work_dir(&self) -> &Path;
    fn search_path(&self) -> Vec<PathBuf>;
    fn role(&self) -> Option<&Role>;
    fn emit(&self, event: &Event<'_>);
    /// How many [`Waiting`](crate::Waiting) markers are alive.
    fn waits(&self) -> Option<&Cell<usize>>;
}

/// The state of one run.
struct Runner<'r> {
    shared: &'r Arc<Shared>,
    observer: RefCell<&'r mut dyn Observer>,
    waits: Cell<usize>,
    host: HostState<'r>,
    play: &'r Play,
    state: play::PlayState,
    report: Report,
}

/// What lasts from one play to the next.
struct HostState<'r> {
    inventory: Cow<'r, Inventory>,
    /// From `set_fact` and `register`.
    set_facts: Map,
    /// From `include_vars`.
    included_vars: Map,
    /// From other modules, under their own names.
    facts: Map,
    has_gathered: bool,
    /// A failure stands that nothing has rescued or cleared.
    has_failed: bool,
}

/// Why the tasks that follow are not run.
enum Stop {
    Failed,
    EndRole,
    EndPlay,
    EndRun(Ending),
}

type Flow = Result<(), Stop>;

impl Plan {
    /// Runs every play on this thread, which needs a stack of [`Plan::STACK_BYTES`].
    pub fn run(&self, options: RunOptions, observer: &mut dyn Observer) -> Report {
        let Some(limit) = options.time_limit else { return self.run_plays(options, observer) };
        let outer = options.cancel.clone();
        let (report, timed_out) =
            outer.within(limit, |cancel| self.run_plays(RunOptions { cancel: cancel.clone(), ..options }, observer));
        if timed_out && report.ending == Ending::Cancelled {
            Report { ending: Ending::TimedOut(limit), ..report }
        } else {
            report
        }
    }

    fn run_plays(&self, options: RunOptions, observer: &mut dyn Observer) -> Report {
        let Some(first) = self.plays().first() else { return Report::default() };
        let shared = Shared { plan: self.clone(), options, state: Mutex::default(), work_dir_prepared: Once::new() };
        let shared = Arc::new(shared);
        let mut runner = Runner {
            shared: &shared,
            observer: RefCell::new(observer),
            waits: Cell::new(0),
            host: HostState {
                inventory: Cow::Borrowed(self.inventory()),
                set_facts: Map::new(),
                included_vars: Map::new(),
                facts: Map::new(),
                has_gathered: false,
                has_failed: false,
            },
            play: first,
            state: play::PlayState::default(),
            report: Report::default(),
        };
        let flow = self.plays().iter().try_for_each(|play| runner.play(play));
        let secrets = &shared.options.secrets;
        let ending = match flow {
            Err(Stop::EndRun(Ending::Invalid(cause))) => Ending::Invalid(secrets.redact_diagnostic(cause)),
            Err(Stop::EndRun(Ending::Aborted(cause))) => Ending::Aborted(secrets.redact_diagnostic(cause)),
            Err(Stop::EndRun(ending)) if ending != Ending::Stopped => ending,
            _ if runner.host.has_failed => Ending::Failed,
            Err(Stop::EndRun(ending)) => ending,
            _ => Ending::Succeeded,
        };
        Report { ending, facts: runner.host.set_facts, ..runner.report }
    }
}

impl Shared {
    pub(crate) fn prepare_work_dir(&self) {
        if let (Some(_), Some(hooks)) = (&self.options.work_dir, &self.options.hooks) {
            self.work_dir_prepared.call_once(|| hooks.prepare_work_dir());
        }
    }
}

impl Runner<'_> {
    fn emit(&self, event: &Event<'_>) {
        self.observer.borrow_mut().event(event);
    }

    fn warn(&self, warning: Diagnostic) {
        self.emit(&Event::Warning(&self.shared.options.secrets.redact_diagnostic(warning)));
    }

    fn check_cancelled(&self) -> Flow {
        self.shared.options.cancel.check().map_err(|_| Stop::EndRun(Ending::Cancelled))
    }
}

impl Stop {
    fn abort(cause: impl Into<Diagnostic>) -> Self {
        Self::EndRun(Ending::Aborted(cause.into()))
    }

    fn invalid(cause: impl Into<Diagnostic>) -> Self {
        Self::EndRun(Ending::Invalid(cause.into()))
    }
}

impl From<LoadError> for Stop {
    fn from(error: LoadError) -> Self {
        Self::EndRun(error.into())
    }
}
