//! What an operator gives a run, and learns from it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cluster::Session;

/// The cluster of one reconcile. It goes into [`RunOptions::extensions`](engine::RunOptions::extensions); a run without
/// one connects as `ansible-playbook` would, when a task first needs to.
pub struct Kubernetes {
    pub(super) session: Arc<Session>,
    pub(super) requeue_after: OnceLock<Duration>,
}

impl Kubernetes {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session, requeue_after: OnceLock::new() }
    }

    /// The time that a `requeue_after` task asked for.
    pub fn requeue_after(&self) -> Option<Duration> {
        self.requeue_after.get().copied()
    }
}
