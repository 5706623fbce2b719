//! A run in the log, in the words that `ansible-operator` uses.

use std::fmt;
use std::sync::Arc;

use cluster::Key;
use engine::Status;
use value::Diagnostic;

use super::{Record, TaskRecord};
use crate::LogEvents;
use crate::controller::Controller;
use crate::log::{Level, Line, Log};
use crate::reason::Reason;
use crate::work::Done;

const EVENTS: &str = "logging_event_handler";
const RUNNER: &str = "runner";

pub(crate) struct Transcript {
    pub(crate) log: Log,
    pub(crate) events: LogEvents,
    pub(crate) controller: Arc<Controller>,
    pub(crate) key: Key,
    pub(crate) job: u64,
}

impl Transcript {
    pub(super) fn is_verbose(&self) -> bool {
        self.events == LogEvents::Everything && self.log.shows(Level::Info)
    }

    pub(super) fn started(&self, record: &Record) {
        let what = if record.finalizer { "Resource is marked for deletion, running finalizer" } else { "Reconciling" };
        self.line(Level::Info, RUNNER, what).with("trigger", Because(&record.reasons));
    }

    pub(super) fn task_started(&self, task: &TaskRecord) {
        if self.is_verbose()
            || (self.events == LogEvents::Tasks && !task.calls_module("set_fact") && !task.calls_module("debug"))
        {
            self.line(Level::Info, EVENTS, "[playbook task start]").with("EventData.Name", &task.name);
            self.text(Level::Info, task, format_args!(""));
        }
    }

    pub(super) fn task_ended(&self, task: &TaskRecord, message: Option<&str>, result: Option<&str>) {
        let Some(status) = task.status.filter(|_| self.events != LogEvents::Nothing) else { return };
        let shown = || result.map_or_else(|| value::json::to_string(&value::value!({"msg": message})), str::to_owned);
        if status.is_failure() {
            let level = if status == Status::Failed { Level::Error } else { Level::Info };
            let line = self.line(level, EVENTS, message.unwrap_or_default()).with("error", "[playbook task failed]");
            line.with("EventData.Task", &task.name)
                .with("EventData.FailedTaskPath", task.place())
                .with("result", status.name());
            let after = if status == Status::Ignored { "...ignoring\n" } else { "" };
            self.text(level, task, format_args!("fatal: [localhost]: FAILED! => {}\n{after}", shown()));
        } else if let Some(message) = message.filter(|_| task.calls_module("debug")) {
            self.line(Level::Info, EVENTS, "[playbook debug]")
                .with("EventData.Task", &task.name)
                .with("output", message);
            self.text(Level::Info, task, format_args!("ok: [localhost] => {}\n", shown()));
        } else if self.is_verbose() {
            let line = self.line(Level::Info, EVENTS, "[playbook task end]").with("EventData.Task", &task.name);
            line.with("result", status.name()).with_json("EventData.Result", result.unwrap_or("null"));
            self.text(Level::Info, task, format_args!("{}: [localhost] => {}\n", status.name(), shown()));
        }
    }

    pub(super) fn waiting(&self, task: &TaskRecord, what: &str) {
        if self.events != LogEvents::Nothing {
            self.line(Level::Info, EVENTS, "[playbook task waiting]")
                .with("EventData.Task", &task.name)
                .with("for", what);
        }
    }

    /// Each warning is logged once.
    pub(super) fn warn(&self, warning: &str) {
        if self.log.is_first(warning) {
            self.line(Level::Warn, RUNNER, warning);
        }
    }

    pub(super) fn ended(&self, record: &Record, done: &Done, told: bool) {
        if told && self.log.shows_text(Level::Info) {
            let (gvk, name, namespace) = (&self.controller.gvk, self.key.name(), self.key.namespace());
            let heading = format!("----- Ansible Task Status Event StdOut ({gvk}, {name}/{namespace}) -----");
            self.log.text(
                Level::Info,
                &format!("\n{heading}\n\n{:*<80}\n{:26} : {}\n", "PLAY RECAP ", "localhost", done.stats),
            );
        }
        if let Some(failure) = &done.failure {
            return failure.causes.iter().for_each(|cause| self.cause(cause));
        }
        let line = self
            .line(Level::Info, RUNNER, "Ansible-runner exited successfully")
            .with("trigger", Because(&record.reasons));
        line.with_json("changed", record.counts.changed)
            .with_json("seconds", format_args!("{:.6}", record.elapsed.as_secs_f64()));
        if let Some(after) = done.requeue_after {
            self.line(
                Level::Info,
                RUNNER,
                &format!("Set the reconciliation to occur after {}", value::duration::format(after)),
            );
        }
    }

    /// Shows a failure in its source or, where only JSON is wanted, gives what that would have added.
    fn cause(&self, cause: &Diagnostic) {
        if self.log.shows_text(Level::Error) {
            self.log.text(Level::Error, &format!("\n{}\n", cause.render(false)));
        } else {
            self.line(Level::Error, RUNNER, &cause.to_string()).with("notes", cause.notes.join("; "));
        }
    }

    fn line(&self, level: Level, logger: &str, message: &str) -> Line<'_> {
        let line = self.log.line(level, logger, &message).with("job", self.job);
        line.with("name", self.key.name()).with("namespace", self.key.namespace()).with("gvk", &self.controller.gvk)
    }

    /// Runs overlap, so each piece repeats its task's banner.
    fn text(&self, level: Level, task: &TaskRecord, body: fmt::Arguments<'_>) {
        if self.log.shows_text(level) {
            let title = task.title().replace(char::is_control, " ");
            self.log.text(level, &format!("\n{:*<80}\n{body}", format!("TASK [{title}] ")));
        }
    }
}

struct Because<'a>(&'a [Reason]);

impl fmt::Display for Because<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, reason)| {
            out.write_str(if index == 0 { "" } else { "; " })?;
            reason.fmt(out)
        })
    }
}
