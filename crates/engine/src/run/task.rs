//! One task, from its banner to its result.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use value::{Diagnostic, Map, Source, Span, Text, Value};

use super::frame::Frame;
use super::includes::Request;
use super::loops::ITEM_NOTE;
use super::variables::View;
use super::{Flow, Runner};
use crate::module::FailureKind;
use crate::{Event, Failure, Status, Task, TaskInfo, TaskResult};

/// How a task, or one turn of its loop, came out.
#[derive(Default)]
pub(super) struct Done {
    pub(super) fields: Map,
    /// Why it failed, if it did.
    pub(super) cause: Option<(FailureKind, Diagnostic)>,
    pub(super) ignore_errors: bool,
    pub(super) no_log: bool,
    pub(super) shows_diff: bool,
    pub(super) ends_run: bool,
    /// Neither `failed_when` nor `until` applies to it.
    pub(super) is_final: bool,
    pub(super) is_withheld: bool,
    /// The handlers to notify if it changed something, each with where it is named.
    pub(super) notify: Vec<(Text, Span)>,
    pub(super) requests: Vec<Request>,
    /// Its text came from a module, so it must be marked as data before a template can reach it.
    pub(super) is_data: bool,
    /// `results` holds the turns of a loop.
    pub(super) is_loop: bool,
}

impl<'r> Runner<'r> {
    pub(super) fn task(&mut self, task: &Arc<Task>, frame: &Rc<Frame>) -> Flow {
        let (view, started) = (self.view(frame, Some(task)), Instant::now());
        let name = view.task_name(task);
        let info = self.info(task, frame, &name);
        self.emit(&Event::TaskStart(&info));
        let done = match &task.repeat {
            Some(repeat) => view.repeat(&info, repeat, started),
            None => view.turn(&info),
        };
        let mut done = done.unwrap_or_else(|failure| {
            let is_early = failure.0.is_early;
            let mut done = Done { no_log: view.no_log(), ..failure.into() };
            view.settle(&mut done, task);
            done.ignore_errors |= is_early && view.ignores_errors_as_written();
            done
        });
        self.check_cancelled()?;
        let (requests, no_log) = (std::mem::take(&mut done.requests), done.no_log);
        self.conclude(&info, frame, done, started)?;
        if requests.is_empty() { Ok(()) } else { self.include(&info, frame, requests, no_log) }
    }

    pub(super) fn info<'a>(&self, task: &'a Arc<Task>, frame: &'a Frame, name: &'a str) -> TaskInfo<'a>
    where
        'r: 'a,
    {
        let role = frame.role().map(|run| run.role.full_name.as_str());
        TaskInfo { task, role, is_handler: task.place.in_handlers, name, secrets: &self.shared.options.secrets }
    }
}

impl View<'_, '_> {
    pub(super) fn task_name(&self, task: &Task) -> Text {
        let Some(name) = &task.name else { return task.default_name.clone() };
        if !name.has_templates() {
            return name.to_text();
        }
        self.cx().templar().template_lenient(name).unwrap_or_else(|_| name.clone()).to_text()
    }
}

impl Done {
    pub(super) fn new(fields: Map) -> Self {
        Self { fields, ..Self::default() }
    }

    /// Where `failed_when` has spoken it alone counts, even if the result says `failed` because `until` gave up.
    pub(super) fn is_failed(&self) -> bool {
        const VERDICT: &str = "failed_when_result";
        let turns = if self.is_loop { self.fields["results"].items() } else { &[] };
        let verdicts = self.fields.get(VERDICT).into_iter().chain(turns.iter().filter_map(|turn| turn.get(VERDICT)));
        verdicts.map(Value::is_truthy).max().unwrap_or_else(|| self.fields["failed"].is_truthy())
    }

    pub(super) fn is_skipped(&self) -> bool {
        self.fields["skipped"].is_truthy()
    }

    pub(super) fn is_changed(&self) -> bool {
        self.fields["changed"].is_truthy()
    }

    /// Leaving aside what becomes of a failure.
    pub(super) fn status(&self) -> Status {
        match () {
            () if self.is_failed() => Status::Failed,
            () if self.is_withheld => Status::Withheld,
            () if self.is_skipped() => Status::Skipped,
            () if self.is_changed() => Status::Changed,
            () => Status::Ok,
        }
    }

    pub(super) fn mark_as_data(&mut self) {
        if std::mem::take(&mut self.is_data) {
            self.fields = Value::from(self.fields.clone()).mark_unsafe().as_map().cloned().unwrap_or_default();
        }
    }

    /// The result as a variable.
    pub(super) fn value(&mut self) -> Value {
        self.mark_as_data();
        self.fields.clone().into()
    }

    /// Gives a failure a cause that has a place and, under `no_log`, says nothing else but its kind.
    pub(super) fn explain(&mut self, task: &Task) {
        if !self.is_failed() {
            self.cause = None;
            return;
        }
        let (kind, cause) = self.cause.take().unwrap_or_else(|| (FailureKind::Module, self.cause_from_fields()));
        let cause = cause.at(task.span());
        let hidden = || {
            let mut hidden = Diagnostic::error(format!("{}; `no_log` hides the details", kind.description()));
            hidden.notes.extend(cause.notes.last().filter(|note| note.starts_with(ITEM_NOTE)).cloned());
            hidden.at(cause.span.as_ref().map(blanked).as_ref())
        };
        self.cause = Some((kind, if self.no_log { hidden() } else { cause }));
    }

    fn cause_from_fields(&self) -> Diagnostic {
        let message = ["msg", "message"].iter().map(|key| &self.fields[*key]).find(|message| message.is_truthy());
        let cause = Diagnostic::error(message.map_or_else(|| "the task failed".to_owned(), Value::to_string));
        match self.fields["stderr"].as_str().and_then(|stderr| stderr.lines().rfind(|line| !line.trim().is_empty())) {
            Some(line) => cause.note(format!("stderr ends with: {line}")),
            None => cause,
        }
    }

    pub(super) fn told<'a>(&'a self, info: &'a TaskInfo<'a>, status: Status, started: Instant) -> TaskResult<'a> {
        TaskResult {
            info,
            status,
            elapsed: started.elapsed(),
            no_log: self.no_log,
            is_loop: self.is_loop,
            shows_diff: self.shows_diff,
            result: &self.fields,
            label: None,
            cause: self.cause.as_ref().map(|(_, cause)| cause),
        }
    }
}

impl From<Failure> for Done {
    fn from(failure: Failure) -> Self {
        let details = *failure.0;
        if details.kind == FailureKind::Withheld {
            let fields = Map::new().with("changed", false).with("skipped", true).with("msg", details.message);
            return Self { is_withheld: true, ..Self::new(fields) };
        }
        let mut fields = details.fields.with("failed", true);
        if !fields.contains_key("msg") {
            fields.insert("msg", details.message);
        }
        Self { cause: Some((details.kind, details.diagnostic)), is_data: true, ..Self::new(fields) }
    }
}

/// The same file, line and column, without the text, in which a password may be written out.
fn blanked(span: &Span) -> Span {
    let before = "\n".repeat(span.line() - 1) + &" ".repeat(span.column() - 1);
    Span::new(&Source::new(span.path(), format!("{before}...")), before.len()..before.len() + 3)
}
