//! What runs for a resource, be it a role, a playbook or a package: what it is given, and what it gives back.

use std::sync::Arc;
use std::time::Duration;

use cluster::Session;
use value::{Diagnostic, Value};

use crate::Counts;
use crate::explain::Outcome;
use crate::journal::Journal;
use crate::package::Deployed;
use crate::workdir::WorkDir;

/// Oversees a run that is only a plan.
pub trait Rehearsal: Send + Sync {
    /// Whether something with this effect may run.
    fn permits(&self, effect: engine::Effect) -> bool;
    fn event(&self, event: &engine::Event<'_>);
}

pub type Gate = Arc<dyn Rehearsal>;

pub(crate) trait Work: Send + Sync {
    /// Runs to the end on this thread, or until the journal's token is cancelled.
    fn run(&self, job: &Job<'_>) -> Done;

    /// What would fail every run, if there is something.
    fn problems(&self) -> Vec<Diagnostic> {
        Vec::new()
    }
}

pub(crate) struct Job<'a> {
    /// The whole resource.
    pub(crate) object: &'a Value,
    /// It is being deleted, and its finalizer comes off if this succeeds.
    pub(crate) finalizing: bool,
    /// Its last turn failed.
    pub(crate) is_retry: bool,
    pub(crate) session: &'a Arc<Session>,
    pub(crate) journal: &'a Arc<Journal>,
    pub(crate) work_dir: WorkDir,
    pub(crate) verbosity: u8,
    /// Only a plan has one.
    pub(crate) gate: Option<Gate>,
    /// What a package's last run left, if that succeeded.
    pub(crate) deployed: Option<&'a Deployed>,
}

/// The default is a success. No text in it shows a secret.
#[derive(Default)]
pub(crate) struct Done {
    pub(crate) stats: engine::Stats,
    pub(crate) failure: Option<Failure>,
    /// "Not yet": no outcome is recorded, a finalizer stays on, and the next run comes after this long.
    pub(crate) requeue_after: Option<Duration>,
    /// What a package has put in the cluster, for its ready check.
    pub(crate) deployed: Option<Deployed>,
}

pub(crate) struct Failure {
    /// For the Failure condition.
    pub(crate) message: String,
    pub(crate) causes: Vec<Diagnostic>,
}

impl Done {
    pub(crate) fn failed(cause: Diagnostic) -> Self {
        Self { failure: Some(cause.into()), ..Self::default() }
    }

    pub(crate) fn counts(&self) -> Counts {
        let engine::Stats { ok, changed, skipped, failed, .. } = self.stats;
        let [ok, changed, skipped, failures] =
            [ok, changed, skipped, failed].map(|count| count.try_into().unwrap_or(u32::MAX));
        Counts { ok, changed, skipped, failures }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        match (&self.failure, self.requeue_after) {
            (Some(_), _) => Outcome::Failed,
            (None, Some(_)) => Outcome::Requeued,
            (None, None) => Outcome::Succeeded,
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(cause: Diagnostic) -> Self {
        Self { message: cause.to_string(), causes: vec![cause] }
    }
}
