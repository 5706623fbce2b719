//! The executor.

mod options;
mod report;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use value::{Diagnostic, Text, Value};

pub use options::{Extensions, Hooks, RunOptions};
pub use report::{Ending, FailedTask, Report, Stats};

use crate::{Observer, Plan, Role};

/// The part of a run that its background jobs share.
pub(crate) struct Shared {
    pub(crate) plan: Plan,
    pub(crate) options: RunOptions,
    pub(crate) state: Mutex<Extensions>,
    pub(crate) work_dir_prepared: Once,
}

/// Where a run's events go.
pub(crate) struct Outlet<'a> {
    pub(crate) observer: RefCell<&'a mut dyn Observer>,
    pub(crate) waits: Cell<usize>,
}

/// What a task's place in the play decides.
pub(crate) trait Surroundings {
    fn variable(&self, name: &str) -> Option<Value>;
    fn variable_names(&self) -> Vec<Text>;
    fn host_variable(&self, name: &str) -> Option<Value>;
    fn host_variable_names(&self) -> Vec<Text>;
    fn search_path(&self) -> Vec<PathBuf>;
    fn collections(&self) -> Vec<Text>;
    fn role(&self) -> Option<&Arc<Role>>;
    fn emit(&self, event: &crate::Event<'_>);
    fn waits(&self) -> &Cell<usize>;
}

impl Plan {
    /// Runs every play on this thread, which needs a stack of [`Plan::STACK_BYTES`].
    pub fn run(&self, _options: RunOptions, _observer: &mut dyn Observer) -> Report {
        Report { ending: Ending::Aborted(Diagnostic::error("plans cannot run yet")), ..Report::default() }
    }
}
