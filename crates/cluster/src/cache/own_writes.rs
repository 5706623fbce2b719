//! Tells a resource's own writes to itself from other writers' edits, so that a role which keeps editing it is slowed.

use std::sync::Arc;

use super::Trigger;
use super::owner::OwnerState;
use crate::raw::{Json, Meta};

/// An event may come before the answer to the write that caused it, so its trigger waits for that answer.
#[derive(Default)]
pub(super) struct OwnWrites {
    under_way: u32,
    last_made: u64,
    waiting: Vec<(u64, Trigger)>,
}

impl OwnWrites {
    pub(super) fn begin(&mut self) {
        self.under_way += 1;
    }

    /// The trigger of this version, unless it is too early to say whose that is.
    pub(super) fn attribute(&mut self, version: u64, trigger: Trigger) -> Option<Trigger> {
        let own = version > 0 && version == self.last_made;
        if own || self.under_way == 0 {
            return Some(Trigger { own, ..trigger });
        }
        self.waiting.push((version, trigger));
        None
    }

    /// Returns the triggers that need wait no longer.
    pub(super) fn end(&mut self, made: Option<u64>) -> Vec<Trigger> {
        self.under_way -= 1;
        self.last_made = made.unwrap_or(self.last_made);
        let waiting = std::mem::take(&mut self.waiting).into_iter();
        waiting.filter_map(|(version, trigger)| self.attribute(version, trigger)).collect()
    }
}

/// One write, until it is dropped.
pub(crate) struct OwnWrite {
    owner: Arc<OwnerState>,
    before: u64,
    made: Option<u64>,
}

impl OwnWrite {
    pub(super) fn new(owner: Arc<OwnerState>, before: u64) -> Self {
        Self { owner, before, made: None }
    }

    pub(crate) fn answered(mut self, object: &str) {
        self.made = Some(Meta::of(Json(object)).version).filter(|version| *version > self.before);
    }
}

impl Drop for OwnWrite {
    fn drop(&mut self) {
        self.owner.end_write(self.made);
    }
}
