//! What the loop remembers of a resource between its turns. Ten thousand of these must be small.

use std::time::Instant;

use cluster::Owner;
use value::Value;

use crate::digest;
use crate::ready::Tracker;

#[derive(Default)]
pub(crate) struct Memory {
    uid: u64,
    /// In a row.
    pub(super) failures: u32,
    /// The generation for which a start has been recorded, or found recorded.
    pub(super) started: Option<i64>,
    /// What the status was last found or made to say, and the resource's version then.
    pub(super) recorded: (u64, u64),
    /// What the last run printed.
    pub(super) printed: u64,
    /// The last Event, and when it was posted.
    pub(super) event: Option<(u64, Instant)>,
    pub(super) tracker: Option<Box<Tracker>>,
    /// The generation whose spec was searched for surprises, and what was found.
    searched: Option<i64>,
    surprises: u64,
}

impl Memory {
    pub(super) fn new(owner: &Owner) -> Self {
        Self { uid: digest(owner.uid()), ..Self::default() }
    }

    pub(super) fn is_of(&self, owner: &Owner) -> bool {
        self.uid == digest(owner.uid())
    }

    pub(crate) fn readiness(&self) -> Option<String> {
        self.tracker.as_ref().map(|tracker| tracker.summary())
    }

    pub(super) fn is_new_spec(&mut self, object: &Value) -> bool {
        let generation = object["metadata"]["generation"].as_int();
        std::mem::replace(&mut self.searched, generation) != generation || generation.is_none()
    }

    pub(super) fn are_new_surprises(&mut self, found: &[String]) -> bool {
        std::mem::replace(&mut self.surprises, digest(found)) != self.surprises
    }
}
