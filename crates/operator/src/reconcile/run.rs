//! The run itself, and all who hear of it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use value::{Diagnostic, Value};

use super::{Error, Reconcile};
use crate::annotations::Annotations;
use crate::journal::{Interruption, Journal, Record, Transcript};
use crate::reason::Reason;
use crate::work::{Done, Job};
use crate::{Finished, LogEvents};

impl Reconcile<'_> {
    pub(super) fn run(&mut self, object: &Value, reasons: Vec<Reason>, finalizing: bool) -> Result<Done, Error> {
        let (shared, annotations) = (self.shared, Annotations::of(object));
        let session = Arc::new(self.owner.session());
        let record = Record::new(shared.next_job(), reasons, finalizing);
        let transcript = self.transcript(record.job, annotations);
        let journal =
            Journal::new(record, session.clone(), Some(transcript), Some((shared.pool.clone(), self.slot.clone())));
        let job = Job {
            object,
            finalizing,
            is_retry: self.memory.failures > 0,
            session: &session,
            journal: &journal,
            work_dir: self.controller.dirs.of(self.key()),
            verbosity: annotations.verbosity().or(self.program.verbosity).unwrap_or(shared.options.verbosity),
            gate: None,
            deployed: self.memory.tracker.as_ref().and_then(|tracker| tracker.deployed()),
        };
        self.controller.pulses.lock().entry(self.key().clone()).or_default().streaks.run_started();
        shared.active.lock().insert(self.id.clone(), journal.clone());
        let done = self.work(&job);
        let record = journal.finish(&done, &mut self.memory.printed);

        // Where a kind has no generation, recording a failure is an update that starts the next run.
        let wrote = session.wrote() || (done.failure.is_some() && object["metadata"]["generation"].is_none());
        // A run that someone's edit asked for is no part of a loop, whatever else was due.
        let is_awaited = record.reasons.iter().any(Reason::is_awaited);
        let echoes = record.reasons.iter().filter_map(Reason::echo).filter(|_| !is_awaited);
        self.controller.pulses.lock().entry(self.key().clone()).or_default().streaks.run_ended(
            echoes,
            wrote,
            Instant::now(),
        );
        let metrics = &self.controller.metrics;
        metrics.run_time.observe(record.elapsed.as_secs_f64());
        if done.failure.is_some() { &metrics.runs_failed } else { &metrics.runs_succeeded }.inc();
        self.keep(record, &done, annotations.kept_runs());
        shared.active.lock().remove(self.id);
        if matches!(journal.interruption(), Some(Interruption::Shutdown)) || self.owner.is_gone() {
            return Err(Error::Moot);
        }
        self.feed_readiness(object, &done, || session.applied());
        Ok(done)
    }

    /// Puts a run that could not start into the history.
    pub(super) fn keep_unstarted(&self, cause: &Diagnostic) {
        let done = Done::failed(cause.clone());
        let record = Record::new(self.shared.next_job(), Vec::new(), false);
        self.keep(Record { outcome: done.outcome(), message: Some(cause.to_string()), ..record }, &done, None);
    }

    fn work(&self, job: &Job<'_>) -> Done {
        let alarm = self.shared.options.run_timeout.map(|limit| job.journal.interrupt_after(limit));
        let done = catch_unwind(AssertUnwindSafe(|| self.program.run(job)));
        alarm.iter().for_each(tokio::task::JoinHandle::abort);
        let cut_short = |why: String| match job.journal.last_task() {
            Some((name, span)) => Diagnostic::error(format!("{why}, in task \"{name}\"")).at(span.as_ref()),
            None => Diagnostic::error(why),
        };
        match (done, job.journal.interruption()) {
            (Ok(done), Some(Interruption::TimeLimit(limit))) if done.failure.is_some() => {
                let why = cut_short(format!("the run passed its time limit of {}", value::duration::format(limit)));
                Done { failure: Some(why.hint("allow longer with --run-timeout").into()), ..done }
            }
            (Ok(done), _) => done,
            (Err(_), _) => {
                self.controller.metrics.panics.inc();
                Done::failed(cut_short("rolecall crashed".into()).hint("this is a bug in rolecall; the log says where"))
            }
        }
    }

    fn transcript(&self, job: u64, annotations: Annotations<'_>) -> Transcript {
        let events = match self.shared.options.log_events {
            LogEvents::Tasks if annotations.verbosity().is_some_and(|level| level > 0) => LogEvents::Everything,
            events => events,
        };
        Transcript {
            log: self.shared.log.clone(),
            events,
            controller: self.controller.clone(),
            key: self.key().clone(),
            job,
        }
    }

    fn keep(&self, record: Record, done: &Done, kept_runs: Option<usize>) {
        if let Some(listener) = &self.shared.options.runs {
            let _unless_it_has_left =
                listener.send(Finished::new(&self.controller.gvk.kind, self.key(), &record, done));
        }
        self.shared.history.lock().add(self.id, record, kept_runs.unwrap_or(self.program.watch.max_runner_artifacts));
    }
}
