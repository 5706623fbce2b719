//! One run as it goes: its record, its log, and the means to interrupt it.
//!
//! A rerun that nobody waits for stays out of the log until it has news: a change, a failure, a wait, or something new
//! to print. Then what it has done so far is told too.

mod record;
mod transcript;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cluster::Session;
use engine::{Cancel, Secrets, Status};
use parking_lot::Mutex;
use value::{Diagnostic, Span, Text};

pub(crate) use self::record::{Record, TaskRecord};
pub(crate) use self::transcript::Transcript;
use crate::controller::Id;
use crate::explain;
use crate::reason::Reason;
use crate::schedule::{Pool, Slot};
use crate::work::Done;

/// Past this, the earlier half of a run's tasks is dropped from its record.
const MAX_TASKS: usize = 5000;
const MAX_CALLS_OF_TASK: usize = 200;
const MAX_MESSAGE_BYTES: usize = 4096;
/// A rerun that takes longer is news.
const SLOW: Duration = Duration::from_secs(1);

pub(crate) struct Journal {
    pub(crate) cancel: Cancel,
    /// Whatever the run adds is masked in all that is told of it.
    pub(crate) secrets: Secrets,
    session: Arc<Session>,
    transcript: Option<Transcript>,
    place: Option<Place>,
    began: Instant,
    state: Mutex<State>,
}

/// The run's place among the pool's threads.
pub(crate) type Place = (Arc<Pool<Id, Reason>>, Arc<Slot>);

#[derive(Clone, Copy)]
pub(crate) enum Interruption {
    Shutdown,
    TimeLimit(Duration),
}

struct State {
    record: Record,
    /// Whether the log has been told of the run.
    told: bool,
    interruption: Option<Interruption>,
}

/// How a task ended. No text in it may show a secret.
pub(crate) struct Ending {
    pub(crate) status: Status,
    /// Why it failed, or what it printed.
    pub(crate) message: Option<String>,
    /// Its whole result as JSON, for the log.
    pub(crate) result: Option<String>,
}

impl Journal {
    pub(crate) fn new(
        record: Record,
        session: Arc<Session>,
        transcript: Option<Transcript>,
        place: Option<Place>,
    ) -> Arc<Self> {
        let is_awaited = record.reasons.iter().any(Reason::is_awaited);
        let state = Mutex::new(State { record, told: false, interruption: None });
        let (cancel, secrets) = (Cancel::new(), Secrets::default());
        let journal = Self { cancel, secrets, session, transcript, place, began: Instant::now(), state };
        if is_awaited || journal.wants_results() {
            journal.tell(&mut journal.state.lock());
        }
        Arc::new(journal)
    }

    /// Whether the log shows every task's result, and not only failures and what `debug` prints.
    pub(crate) fn wants_results(&self) -> bool {
        self.transcript.as_ref().is_some_and(Transcript::is_verbose)
    }

    pub(crate) fn task_started(&self, role: Option<&str>, name: &str, action: &Text, source: Option<&Span>) {
        let now = Instant::now();
        self.place.iter().for_each(|(_, slot)| slot.progress(now));
        let state = &mut *self.state.lock();
        if now - self.began > SLOW || state.record.tasks.len() >= MAX_TASKS {
            self.tell(state);
        }
        let record = &mut state.record;
        if record.tasks.len() >= MAX_TASKS {
            record.omitted_tasks += record.tasks.drain(..MAX_TASKS / 2).count();
        }
        let same_role = record.tasks.last().and_then(|last| last.role.clone()).filter(|last| role == Some(last));
        let task = TaskRecord {
            role: same_role.or_else(|| role.map(Text::from)),
            name: name.into(),
            action: action.clone(),
            source: source.cloned(),
            status: None,
            message: None,
            offset: now - self.began,
            elapsed: Duration::ZERO,
            calls: Box::default(),
            omitted_calls: 0,
        };
        self.transcript.iter().filter(|_| state.told).for_each(|transcript| transcript.task_started(&task));
        record.tasks.push(task);
    }

    /// Ends the task that was started last, and gives it the API calls made since the one before.
    pub(crate) fn task_ended(&self, Ending { status, message, result }: Ending) {
        let mut calls = self.session.take_calls();
        let state = &mut *self.state.lock();
        if status == Status::Failed || calls.iter().any(|call| call.changed) {
            self.tell(state);
        }
        let Some(task) = state.record.tasks.last_mut() else { return };
        task.omitted_calls = calls.len().saturating_sub(MAX_CALLS_OF_TASK);
        if task.omitted_calls > 0 {
            calls.sort_by_key(|call| !call.changed);
            calls.truncate(MAX_CALLS_OF_TASK);
        }
        task.calls = calls.into();
        task.status = Some(status);
        task.elapsed = self.began.elapsed().saturating_sub(task.offset);
        task.message =
            message.as_deref().map(|message| message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].into());
        if let Some(transcript) = self.transcript.as_ref().filter(|_| state.told) {
            transcript.task_ended(task, message.as_deref(), result.as_deref());
        }
    }

    /// Says what the task under way waits for.
    pub(crate) fn waits_for(&self, what: &str) {
        let (what, state) = (self.secrets.mask(what), &mut *self.state.lock());
        self.tell(state);
        let Some(task) = state.record.tasks.last_mut().filter(|task| task.message.as_deref() != Some(&what)) else {
            return;
        };
        task.message = Some(what.as_ref().into());
        self.transcript.iter().for_each(|transcript| transcript.waiting(task, &what));
    }

    /// Marks the start or the end of a wait that needs no CPU, during which another run may start.
    pub(crate) fn set_waiting(&self, waiting: bool) {
        self.place.iter().for_each(|(pool, slot)| pool.set_waiting(slot, waiting));
    }

    pub(crate) fn warn(&self, warning: &Diagnostic) {
        self.transcript.iter().for_each(|transcript| transcript.warn(&self.secrets.mask(&warning.to_string())));
    }

    pub(crate) fn interrupt(&self, why: Interruption) {
        self.state.lock().interruption.get_or_insert(why);
        self.cancel.cancel();
        self.session.cancel();
    }

    /// Unless the alarm is aborted first.
    pub(crate) fn interrupt_after(self: &Arc<Self>, limit: Duration) -> tokio::task::JoinHandle<()> {
        let journal = self.clone();
        cluster::runtime().spawn(async move {
            tokio::time::sleep(limit).await;
            tokio::task::spawn_blocking(move || journal.interrupt(Interruption::TimeLimit(limit)));
        })
    }

    pub(crate) fn interruption(&self) -> Option<Interruption> {
        self.state.lock().interruption
    }

    /// The name and place of the last task that started.
    pub(crate) fn last_task(&self) -> Option<(Text, Option<Span>)> {
        self.state.lock().record.tasks.last().map(|task| (task.name.clone(), task.source.clone()))
    }

    /// The run so far.
    pub(crate) fn peek(&self) -> explain::Run {
        let record = &mut self.state.lock().record;
        record.elapsed = self.began.elapsed();
        record.explain()
    }

    /// Closes the record. `printed` stands for what the resource's last run printed, and is brought up to date.
    pub(crate) fn finish(&self, done: &Done, printed: &mut u64) -> Record {
        self.session.take_warnings().into_iter().for_each(|warning| self.warn(&Diagnostic::warning(warning)));
        let state = &mut *self.state.lock();
        let messages = state.record.tasks.iter().filter_map(|task| task.message.as_ref());
        let printed_before = std::mem::replace(printed, messages.fold(0, |sum, message| crate::digest((sum, message))));
        if ![0, printed_before].contains(printed) || done.failure.is_some() {
            self.tell(state);
        }
        let record = &mut state.record;
        (record.outcome, record.counts, record.elapsed) = (done.outcome(), done.counts(), self.began.elapsed());
        record.message = done.failure.as_ref().map(|failure| failure.message.clone());
        record.tasks.shrink_to_fit();
        for task in record.tasks.iter_mut().filter(|task| task.status.is_none()) {
            task.status = Some(if done.failure.is_some() { Status::Failed } else { Status::Ok });
            task.elapsed = record.elapsed.saturating_sub(task.offset);
        }
        self.transcript.iter().for_each(|transcript| transcript.ended(record, done, state.told));
        std::mem::replace(record, Record::new(record.job, Vec::new(), false))
    }

    fn tell(&self, state: &mut State) {
        if let Some(transcript) = self.transcript.as_ref().filter(|_| !std::mem::replace(&mut state.told, true)) {
            transcript.started(&state.record);
            for task in &state.record.tasks {
                transcript.task_started(task);
                transcript.task_ended(task, task.message.as_deref(), None);
            }
        }
    }
}
