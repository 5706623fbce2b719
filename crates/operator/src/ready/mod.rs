//! `readyCheck`: whether what a run applied is ready.

use std::sync::Arc;
use std::time::Duration;

use cluster::{Cache, ObjectRef, Owner};
use value::{Diagnostic, Value};

use crate::ProjectSource;
use crate::watches::Watch;
use crate::work::Done;

/// A watch's `readyCheck`, loaded once.
pub(crate) enum ReadyCheck {}

impl ReadyCheck {
    pub(crate) fn load(watch: &Watch, _source: &ProjectSource) -> Result<Option<Self>, Diagnostic> {
        watch
            .ready_check
            .as_ref()
            .map_or(Ok(None), |node| Err(Diagnostic::error("`readyCheck` is not supported").at(&node.span)))
    }
}

/// Follows one resource. All calls come during that resource's turn, on a thread that may block.
pub(crate) struct Tracker(Arc<ReadyCheck>);

impl Tracker {
    /// `wake` asks for a turn in which [`Tracker::judge`] and [`Tracker::record`] are called. It does not block.
    pub(crate) fn new(check: Arc<ReadyCheck>, _cache: Cache, _wake: Arc<dyn Fn() + Send + Sync>) -> Self {
        Self(check)
    }

    pub(crate) fn follows(&self, check: &Arc<ReadyCheck>) -> bool {
        Arc::ptr_eq(&self.0, check)
    }

    /// A run for a new generation begins.
    pub(crate) fn restart(&mut self) {}

    /// A run of `object` has ended, however it went. [`Tracker::judge`] follows.
    pub(crate) fn ran(&mut self, _object: &Value, _done: &Done, _applied: Vec<ObjectRef>) {}

    /// Looks at the objects. Returns when to look again, even if nothing wakes it.
    pub(crate) fn judge(&mut self, _owner: &Owner) -> Option<Duration> {
        None
    }

    /// Sets its conditions. Doing so twice changes nothing.
    pub(crate) fn record(&self, _status: &mut Value, _generation: Option<i64>) {}

    /// Differs whenever what [`Tracker::record`] would write does.
    pub(crate) fn fingerprint(&self) -> u64 {
        0
    }

    /// One line for `explain`.
    pub(crate) fn summary(&self) -> String {
        String::new()
    }
}
