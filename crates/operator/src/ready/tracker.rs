//! Follows one resource's readiness from run to run and from event to event.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cluster::{Cache, ObjectRef, Subscription};
use keg::Contents;
use readiness::script::Input;
use readiness::{Retries, Schedule, Verdict};
use value::{Map, Value, json};

use super::ReadyCheck;
use super::standing::{Reason, Standing};
use super::subject::{Origin, Subject};
use crate::digest;
use crate::package::Deployed;
use crate::work::Done;

const AFTER_ERROR: Duration = Duration::from_secs(5);

/// All calls come during the resource's turn, on a thread that may block. Between turns it holds no thread.
pub(crate) struct Tracker {
    check: Arc<ReadyCheck>,
    cache: Cache,
    wake: Arc<dyn Fn() + Send + Sync>,
    /// `None` unless the last run, of the current generation, has succeeded.
    subject: Option<Subject>,
    watched: Option<(Vec<ObjectRef>, Subscription)>,
    /// `None` until there is something to say, so that a restart of the operator leaves the conditions alone.
    standing: Option<Standing>,
    outputs: Option<Map>,
    waiting_since: Option<Instant>,
}

/// What is due after a while, even if nothing wakes the tracker.
pub(crate) enum Again {
    Judge(Duration),
    Run(Duration),
}

impl Tracker {
    /// `wake` asks for a turn in which [`Tracker::judge`] and [`Tracker::record`] are called. It does not block.
    pub(crate) fn new(check: Arc<ReadyCheck>, cache: Cache, wake: Arc<dyn Fn() + Send + Sync>) -> Self {
        Self { check, cache, wake, subject: None, watched: None, standing: None, outputs: None, waiting_since: None }
    }

    pub(crate) fn follows(&self, check: &Arc<ReadyCheck>) -> bool {
        Arc::ptr_eq(&self.check, check)
    }

    /// A run for a new generation begins.
    pub(crate) fn restart(&mut self) {
        (self.subject, self.waiting_since) = (None, None);
        self.stand(Reason::Progressing, "Running reconciliation");
    }

    /// A run of `object` has ended, however it went. [`Tracker::judge`] follows.
    pub(crate) fn ran(&mut self, object: &Value, done: &Done, mut applied: Vec<ObjectRef>) {
        let earlier = self.subject.take();
        if let Some(failure) = &done.failure {
            self.waiting_since = None;
            return self.stand(Reason::RunFailed, &failure.message);
        }
        // Reviews are never stored, and Events expire.
        applied.retain(|object| object.resource.has_verb("get") && object.resource.plural != "events");
        let origin = done.deployed.clone().map_or_else(|| Origin::Role(Contents::of_objects(applied)), Origin::Package);
        match Subject::new(&self.check, object, origin, self.cache.client()) {
            Ok(mut subject) => {
                earlier.into_iter().for_each(|earlier| subject.succeed(earlier));
                self.subject = Some(subject);
            }
            Err(error) => self.stand(Reason::CheckFailed, error.to_string()),
        }
    }

    pub(crate) fn deployed(&self) -> Option<&Deployed> {
        self.subject.as_ref()?.deployed()
    }

    /// Looks at the objects.
    pub(crate) fn judge(&mut self) -> Option<Again> {
        let subject = self.subject.as_mut()?;
        if self.watched.as_ref().is_none_or(|(objects, _)| !objects.iter().eq(subject.contents().all())) {
            let (objects, wake) = (subject.contents().all().cloned().collect::<Vec<_>>(), self.wake.clone());
            let subscription = self.cache.subscribe(&objects, move || wake());
            self.watched = Some((objects, subscription));
        }
        let (_, subscription) = self.watched.as_ref()?;
        let retries = subject.script.as_ref().map(|(_, retries)| *retries);
        let schedule = retries.unwrap_or_else(Retries::default).schedule(&self.check.defaults);
        let poll = (!subscription.is_watched()).then(|| schedule.interval());
        let (input, missing) = match subject.contents().read(subscription, &subject.props) {
            Ok(read) => read,
            Err(error) => {
                // An API server that is away for a moment says nothing about the objects.
                if self.reason() != Some(Reason::Ready) || error.code() == Some(403) {
                    self.stand(Reason::Progressing, format!("cannot read the objects: {error}"));
                }
                return Some(Again::Judge(AFTER_ERROR));
            }
        };
        let judgement = subject.judge(&input, &missing);
        let has_new_outputs = judgement.outputs.is_some() && judgement.outputs != self.outputs;
        self.outputs = judgement.outputs.or(self.outputs.take());
        let deadline = self.weigh(judgement.verdict, retries.map(|_| schedule));
        self.clean_up(&input, has_new_outputs).or_else(|| poll.into_iter().chain(deadline).min().map(Again::Judge))
    }

    /// Sets the standing. Returns how much longer "not ready" may last, if that is the verdict and has a limit.
    fn weigh(&mut self, verdict: Verdict, schedule: Option<Schedule>) -> Option<Duration> {
        let since = self.waiting_since.take().unwrap_or_else(Instant::now);
        match verdict {
            Verdict::Ready => self.stand(Reason::Ready, "What was deployed is ready"),
            Verdict::Failed(reason) => self.stand(Reason::CheckFailed, reason),
            Verdict::NotReady(reason) => {
                self.waiting_since = Some(since);
                let waited = schedule.map(|schedule| (schedule, since.elapsed().min(schedule.patience())));
                match waited.and_then(|(schedule, waited)| schedule.exhausted(waited)) {
                    Some(exhausted) => self.stand(Reason::RetriesExhausted, format!("{exhausted}: {reason}")),
                    None => {
                        self.stand(Reason::Progressing, reason);
                        return waited.map(|(schedule, waited)| schedule.patience() - waited);
                    }
                }
            }
        }
        None
    }

    /// Runs a package's immediate cleanup, once the wait is over.
    fn clean_up(&mut self, seen: &Input, has_new_outputs: bool) -> Option<Again> {
        let succeeded = self.reason().filter(|reason| *reason != Reason::Progressing)? == Reason::Ready;
        let Origin::Package(deployed) = &mut self.subject.as_mut()?.origin else { return None };
        if !deployed.plan.has_immediate_cleanup() || deployed.finished >= Some(succeeded) {
            return None;
        }
        // The outputs go to the status first, as what they were read from may be about to go.
        if has_new_outputs {
            self.stand(Reason::Progressing, "Running the immediate cleanup");
            return Some(Again::Judge(Duration::ZERO));
        }
        let error = deployed.finish(self.cache.client(), seen, succeeded).err()?;
        // Some of what the scripts look for may be gone by now. A run finds out from the keg, and completes the cleanup.
        self.subject = None;
        self.stand(Reason::RunFailed, error);
        Some(Again::Run(AFTER_ERROR))
    }

    fn stand(&mut self, reason: Reason, message: impl Into<String>) {
        self.standing = Some(Standing::new(reason, message));
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.standing.as_ref().map(|standing| standing.reason)
    }

    /// Sets its conditions, and a package's outputs. Doing so twice changes nothing.
    pub(crate) fn record(&self, status: &mut Value, generation: Option<i64>) {
        if let Some(standing) = &self.standing {
            standing.record(status, generation);
            status.make_map().extend(self.outputs.iter().map(|outputs| ("outputs", outputs)));
        }
    }

    /// Differs whenever what [`Tracker::record`] would write does.
    pub(crate) fn fingerprint(&self) -> u64 {
        digest((&self.standing, self.outputs.as_ref().map(|outputs| json::to_string(&outputs.into()))))
    }

    /// One line for `explain` and the log.
    pub(crate) fn summary(&self) -> String {
        self.standing.as_ref().map_or_else(|| "not judged yet".into(), ToString::to_string)
    }
}
