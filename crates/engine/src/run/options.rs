//! What a run is given.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use value::Map;

use crate::{Cancel, Effect, Environment, Failure, Secrets};

/// Fill in what is needed and end with `..RunOptions::default()`.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// They win over all other variables. Text that is data must be marked unsafe.
    pub extra_vars: Map,
    /// Each wins only over a role default that stands in for it: a map that has no other keys than it has.
    pub weak_vars: Map,
    /// Only tasks with one of these run; all, if there is none.
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub check_mode: bool,
    pub diff_mode: bool,
    pub force_handlers: bool,
    /// How many times `-v` was given.
    pub verbosity: u8,
    /// Takes the place of the playbook's directory as `playbook_dir` and as the working directory.
    pub work_dir: Option<PathBuf>,
    /// What `inventory_file` says where the settings name no inventory. It is never read.
    pub inventory_file: Option<PathBuf>,
    pub env: Environment,
    pub cancel: Cancel,
    /// A run that takes longer is cancelled, and ends as [`Ending::TimedOut`](crate::Ending::TimedOut).
    pub time_limit: Option<Duration>,
    /// Keep a clone to mask other text about the run.
    pub secrets: Secrets,
    pub extensions: Extensions,
    pub hooks: Option<Arc<dyn Hooks>>,
}

/// What a run asks of whoever started it.
pub trait Hooks: Send + Sync {
    /// Whether something with this effect may run. If not, its task is [`Withheld`](crate::Status::Withheld).
    fn permits(&self, _effect: Effect) -> bool {
        true
    }

    /// If not, `pause` does not wait, and a task whose `until` does not hold at once is withheld.
    fn may_wait(&self) -> bool {
        true
    }

    /// The run starts (`true`) or stops (`false`) doing nothing but wait. Calls do not nest, and may block.
    fn waiting(&self, _waiting: bool) {}

    /// [`RunOptions::work_dir`] is about to be used, so it must exist now. Called at most once.
    fn prepare_work_dir(&self) {}

    /// More variables for a child process that is about to start, such as `KUBECONFIG`.
    fn child_env(&self) -> Result<Vec<(String, String)>, Failure> {
        Ok(Vec::new())
    }
}

/// At most one value of each type, for modules to find with [`TaskCx::extension`](crate::TaskCx::extension).
#[derive(Clone, Default)]
pub struct Extensions(Vec<Arc<dyn Any + Send + Sync>>);

impl Extensions {
    #[must_use]
    pub fn with<T: Any + Send + Sync>(mut self, value: Arc<T>) -> Self {
        self.insert(value);
        self
    }

    pub fn insert<T: Any + Send + Sync>(&mut self, value: Arc<T>) {
        self.0.retain(|other| !other.is::<T>());
        self.0.push(value);
    }

    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }

    pub(crate) fn shared<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.0.iter().find(|value| value.is::<T>())?.clone().downcast().ok()
    }
}
