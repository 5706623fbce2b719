//! The conditions Ready, Reconciling and Stalled, as kstatus reads them.

use std::fmt;

use value::Value;

use crate::conditions::{self, Condition};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Standing {
    pub(super) reason: Reason,
    pub(super) message: String,
}

/// Its names are the conditions' `reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reason {
    Ready,
    Progressing,
    RunFailed,
    CheckFailed,
    RetriesExhausted,
}

impl Standing {
    pub(super) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub(super) fn record(&self, status: &mut Value, generation: Option<i64>) {
        let reason = &format!("{:?}", self.reason);
        let (ready, reconciling) = (self.reason == Reason::Ready, self.reason == Reason::Progressing);
        for (kind, holds) in [("Stalled", !ready && !reconciling), ("Reconciling", reconciling), ("Ready", ready)] {
            let message = if holds || kind == "Ready" { self.message.as_str() } else { "" };
            conditions::set(status, Condition { kind, status: holds, reason, message }, generation);
        }
        status.make_map().extend(generation.map(|generation| ("observedGeneration", generation)));
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {}", self.reason, self.message)
    }
}
