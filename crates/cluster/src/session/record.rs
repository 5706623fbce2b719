//! What a session did.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use crate::{At, Error, ObjectRef};

/// For calls and warnings that nobody takes, so that a session may live for ever.
const MAX_UNTAKEN: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Call {
    /// As RBAC has it: `get`, `list`, `create`, `update`, `patch` or `delete`.
    pub verb: &'static str,
    /// For a list the name is empty.
    pub object: ObjectRef,
    pub subresource: String,
    /// 200 for any success, and 0 where no answer came.
    pub code: u16,
    /// A read answered from memory, or a write that was skipped.
    pub remembered: bool,
    /// A write that changed something, or may have.
    pub changed: bool,
    pub duration: Duration,
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.verb, self.object.to_string().trim_end_matches(['/', ' ']))?;
        if self.subresource.is_empty() { Ok(()) } else { write!(out, " {}", self.subresource) }
    }
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) calls: Vec<Call>,
    pub(super) warnings: Vec<String>,
    pub(super) wrote: bool,
    /// Each object as it was applied (true) or deleted.
    pub(super) presence: Vec<(ObjectRef, bool)>,
}

impl Record {
    /// A success says whether it was remembered, and whether it changed something.
    pub(super) fn add(
        &mut self,
        verb: &'static str,
        at: At<'_>,
        outcome: Result<(bool, bool), &Error>,
        duration: Duration,
    ) {
        let (remembered, changed) = outcome.unwrap_or_default();
        self.wrote |= changed;
        if self.calls.len() < MAX_UNTAKEN {
            let code = outcome.map_or_else(|error| error.code().unwrap_or(0), |_| 200);
            let (object, subresource) = (at.to_ref(), at.subresource.into());
            self.calls.push(Call { verb, object, subresource, code, remembered, changed, duration });
        }
        if self.presence.len() == self.presence.capacity() && self.presence.len() > MAX_UNTAKEN {
            self.presence = self.applied().into_iter().map(|object| (object, true)).collect();
            self.presence.reserve(self.presence.len());
        }
    }

    pub(super) fn warn(&mut self, warnings: Vec<String>) {
        self.warnings.extend(warnings);
        self.warnings.truncate(MAX_UNTAKEN);
    }

    pub(super) fn applied(&self) -> Vec<ObjectRef> {
        let mut last: HashMap<&ObjectRef, bool> =
            self.presence.iter().map(|(object, present)| (object, *present)).collect();
        self.presence
            .iter()
            .map(|(object, _)| object)
            .filter(|object| last.remove(object) == Some(true))
            .cloned()
            .collect()
    }
}
