//! What is kept of one run. It shares its text with the plan, so a task costs no allocation but for its calls.

use std::time::Duration;

use engine::Status;
use jiff::Timestamp;
use value::{Span, Text};

use crate::Counts;
use crate::explain::{self, Outcome};
use crate::reason::Reason;

pub(crate) struct Record {
    pub(crate) job: u64,
    pub(crate) reasons: Vec<Reason>,
    pub(crate) finalizer: bool,
    pub(crate) started: Timestamp,
    pub(crate) elapsed: Duration,
    pub(crate) outcome: Outcome,
    pub(crate) message: Option<String>,
    pub(crate) counts: Counts,
    pub(crate) tasks: Vec<TaskRecord>,
    pub(crate) omitted_tasks: usize,
    pub(crate) repeats: u64,
}

pub(crate) struct TaskRecord {
    pub(crate) role: Option<Text>,
    pub(crate) name: Text,
    pub(crate) action: Text,
    pub(crate) source: Option<Span>,
    /// `None` while it runs.
    pub(crate) status: Option<Status>,
    /// Why it failed, what it printed or what it waits for.
    pub(crate) message: Option<Box<str>>,
    pub(crate) offset: Duration,
    pub(crate) elapsed: Duration,
    pub(crate) calls: Box<[cluster::Call]>,
    pub(crate) omitted_calls: usize,
}

impl Record {
    pub(crate) fn new(job: u64, reasons: Vec<Reason>, finalizer: bool) -> Self {
        Self {
            job,
            reasons,
            finalizer,
            started: Timestamp::now(),
            elapsed: Duration::ZERO,
            outcome: Outcome::Running,
            message: None,
            counts: Counts::default(),
            tasks: Vec::new(),
            omitted_tasks: 0,
            repeats: 0,
        }
    }

    /// Whether it began and ended as `earlier` did, with neither writing anything.
    pub(crate) fn repeats_run(&self, earlier: &Self) -> bool {
        let wrote = |run: &Self| run.tasks.iter().flat_map(|task| &task.calls).any(|call| call.changed);
        (self.outcome, self.counts, &self.message) == (earlier.outcome, earlier.counts, &earlier.message)
            && self.reasons == earlier.reasons
            && !self.reasons.iter().any(Reason::is_awaited)
            && !wrote(self)
            && !wrote(earlier)
    }

    /// About how many bytes it keeps alive.
    pub(crate) fn weight(&self) -> usize {
        const BOOKKEEPING: usize = 256;
        let call = |call: &cluster::Call| size_of_val(call) + call.object.key.name().len() + 48;
        let task = |task: &TaskRecord| {
            let text = task.name.len() + task.message.as_deref().map_or(0, str::len);
            size_of_val(task) + text + task.calls.iter().map(call).sum::<usize>()
        };
        let own =
            size_of_val(self) + BOOKKEEPING * (1 + self.reasons.len()) + self.message.as_deref().map_or(0, str::len);
        own + self.tasks.iter().map(task).sum::<usize>()
    }

    pub(crate) fn explain(&self) -> explain::Run {
        explain::Run {
            job: self.job,
            started: format!("{:.3}", self.started),
            seconds: self.elapsed.as_secs_f64(),
            outcome: self.outcome,
            message: self.message.clone(),
            finalizer: self.finalizer,
            repeats: self.repeats,
            triggers: self.reasons.iter().map(Into::into).collect(),
            counts: self.counts,
            tasks: self.tasks.iter().map(|task| task.explain(self.elapsed)).collect(),
            omitted_tasks: self.omitted_tasks,
        }
    }
}

impl TaskRecord {
    /// As Ansible's banner has it.
    pub(super) fn title(&self) -> String {
        self.role.as_ref().map_or_else(|| self.name.to_string(), |role| format!("{role} : {}", self.name))
    }

    pub(super) fn place(&self) -> String {
        self.source.as_ref().map(|span| format!("{}:{}", span.source().display_path(), span.line())).unwrap_or_default()
    }

    /// Whether its module has this short name.
    pub(super) fn calls_module(&self, name: &str) -> bool {
        self.action.rsplit('.').next() == Some(name)
    }

    fn explain(&self, run_elapsed: Duration) -> explain::Task {
        let elapsed = if self.status.is_some() { self.elapsed } else { run_elapsed.saturating_sub(self.offset) };
        explain::Task {
            name: self.name.to_string(),
            action: self.action.to_string(),
            source: self.place(),
            result: self.status.map_or("running", Status::name).into(),
            message: self.message.as_deref().map(Into::into),
            offset_seconds: self.offset.as_secs_f64(),
            seconds: elapsed.as_secs_f64(),
            calls: self.calls.iter().map(Into::into).collect(),
            omitted_calls: self.omitted_calls,
        }
    }
}
