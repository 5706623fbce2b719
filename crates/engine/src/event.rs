//! What a run tells of itself. Logs, `explain`, `plan` and `play` all read this one stream.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use value::{Diagnostic, Map, Value};

use crate::{Action, Secrets, Task};

const CENSORED: &str = "the output has been hidden due to the fact that 'no_log: true' was specified for this result";

/// Hears a run's events, on the run's thread. Any `FnMut(&Event)` is one.
pub trait Observer {
    fn event(&mut self, event: &Event<'_>);
}

impl<F: FnMut(&Event<'_>)> Observer for F {
    fn event(&mut self, event: &Event<'_>) {
        self(event);
    }
}

/// Redaction happens when a part is asked for, so an event that is ignored costs next to nothing.
pub enum Event<'a> {
    PlayStart {
        name: &'a str,
    },
    /// The play that just started is for other hosts.
    NoHostsMatched,
    TaskStart(&'a TaskInfo<'a>),
    /// One turn of a loop is done.
    Item(&'a TaskResult<'a>),
    /// `until` does not hold yet.
    Retry {
        task: &'a TaskInfo<'a>,
        retries_left: u64,
    },
    TaskEnd(&'a TaskResult<'a>),
    /// An include is about to run this file or role. `item` is the loop's label.
    Included {
        what: &'a str,
        item: Option<&'a Value>,
    },
    /// A task waits for this.
    Waiting {
        reason: &'a str,
    },
    Warning(&'a Diagnostic),
}

pub struct TaskInfo<'a> {
    pub task: &'a Arc<Task>,
    pub role: Option<&'a str>,
    pub is_handler: bool,
    pub(crate) name: &'a str,
    pub(crate) secrets: &'a Secrets,
}

pub struct TaskResult<'a> {
    pub info: &'a TaskInfo<'a>,
    pub status: Status,
    /// Since the task started.
    pub elapsed: Duration,
    pub no_log: bool,
    /// It ends a loop, whose items have been told one by one.
    pub is_loop: bool,
    pub(crate) shows_diff: bool,
    pub(crate) result: &'a Map,
    pub(crate) label: Option<&'a Value>,
    pub(crate) cause: Option<&'a Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    /// Not run, because [`Hooks::permits`](crate::Hooks::permits) refused its effect. Counted as skipped.
    Withheld,
    Failed,
    /// Failed under `ignore_errors`.
    Ignored,
    /// Failed inside a block that has a `rescue`.
    Rescued,
}

impl TaskInfo<'_> {
    /// The task's name, templated, or else its action.
    pub fn name(&self) -> Cow<'_, str> {
        self.secrets.mask(self.name)
    }

    /// As Ansible's banner has it: `role : name`.
    pub fn title(&self) -> String {
        let role = self.role.filter(|_| !matches!(self.task.action, Action::IncludeRole));
        role.map_or_else(|| self.name().into_owned(), |role| format!("{role} : {}", self.name()))
    }
}

impl TaskResult<'_> {
    /// What `register` would hold, redacted.
    pub fn result(&self) -> Value {
        if !self.no_log {
            return self.info.secrets.redact(&self.result.clone().into());
        }
        let kept = ["attempts", "changed", "retries"].into_iter().filter_map(|key| Some((key, self.result.get(key)?)));
        kept.collect::<Map>().with("censored", CENSORED).into()
    }

    /// The result's `msg`, redacted, if it is text.
    pub fn message(&self) -> Option<Cow<'_, str>> {
        self.result["msg"].as_str().filter(|_| !self.no_log).map(|message| self.info.secrets.mask(message))
    }

    /// How a loop's item is to be shown, redacted.
    pub fn label(&self) -> Option<Value> {
        self.label.map(|label| if self.no_log { Value::None } else { self.info.secrets.redact(label) })
    }

    /// Why it failed and where, redacted. Under `no_log` it gives only the place and the kind of error.
    pub fn diagnostic(&self) -> Option<Diagnostic> {
        self.cause.map(|cause| self.info.secrets.redact_diagnostic(cause.clone()))
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Changed => "changed",
            Self::Skipped => "skipped",
            Self::Withheld => "withheld",
            Self::Failed => "failed",
            Self::Ignored => "ignored",
            Self::Rescued => "rescued",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Ignored | Self::Rescued)
    }
}
