//! How a run went.

use std::fmt;
use std::time::Duration;

use value::{Diagnostic, Map};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub ending: Ending,
    pub stats: Stats,
    /// The tasks that failed and were neither ignored nor rescued.
    pub failures: Vec<FailedTask>,
    /// What `set_stats` gathered, redacted.
    pub custom_stats: Map,
    /// What `set_fact` and `register` left. For programs, and so not redacted.
    pub facts: Map,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Succeeded,
    /// See [`Report::failures`].
    Failed,
    /// A module ended it early; see [`Outcome::ending_run`](crate::Outcome::ending_run).
    Stopped,
    /// Something that is loaded only when it is reached is not valid. `ansible-playbook` exits with 4.
    Invalid(Diagnostic),
    /// It cannot go on, as when a notified handler does not exist. `ansible-playbook` exits with 1.
    Aborted(Diagnostic),
    Cancelled,
    TimedOut(Duration),
}

/// The counts of the `PLAY RECAP`, as which it displays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stats {
    /// With those that changed something or were ignored.
    pub ok: u64,
    pub changed: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

/// All of it is redacted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedTask {
    /// `role : name`.
    pub title: String,
    /// The result's `msg`, if that is text and the task is not under `no_log`.
    pub message: Option<String>,
    pub no_log: bool,
    /// Always has a place.
    pub diagnostic: Diagnostic,
}

impl Report {
    pub fn is_success(&self) -> bool {
        matches!(self.ending, Ending::Succeeded | Ending::Stopped)
    }

    /// What `ansible-playbook` would exit with.
    pub fn exit_code(&self) -> u8 {
        match self.ending {
            Ending::Succeeded | Ending::Stopped => 0,
            Ending::Aborted(_) => 1,
            Ending::Failed | Ending::TimedOut(_) => 2,
            Ending::Invalid(_) => 4,
            Ending::Cancelled => 99,
        }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ok, changed, failed, skipped, rescued, ignored } = self;
        write!(out, "ok={ok:<4} changed={changed:<4} unreachable=0    failed={failed:<4} ")?;
        write!(out, "skipped={skipped:<4} rescued={rescued:<4} ignored={ignored:<4}")
    }
}
