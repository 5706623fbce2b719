//! One turn of one resource: its finalizer, its run, its status, and when it goes next.

mod events;
mod memory;
mod run;
mod status;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cluster::{Key, Owner};
use value::{Diagnostic, Value};

pub(crate) use self::memory::Memory;
use crate::annotations::Annotations;
use crate::conditions::Report;
use crate::controller::{Controller, Id};
use crate::log::{Level, Line};
use crate::project::Program;
use crate::reason::Reason;
use crate::schedule::pace::backoff;
use crate::schedule::{Slot, Turn, Want};
use crate::shared::Shared;

/// A role that asks for its next run sooner would spin, where Ansible's start-up once kept the pace.
const SHORTEST_REQUEUE: Duration = Duration::from_millis(100);
const LOOK_AGAIN: Duration = Duration::from_secs(5);
const LOGGER: &str = "reconciler";

struct Reconcile<'a> {
    shared: &'a Arc<Shared>,
    controller: &'a Arc<Controller>,
    program: Arc<Program>,
    id: &'a Id,
    owner: Owner,
    memory: &'a mut Memory,
    slot: &'a Arc<Slot>,
}

/// What follows a reconcile that did not fail.
enum Next {
    Nothing,
    After(Duration, Reason),
}

enum Error {
    /// The run failed, with this message.
    Run(String),
    /// The run could not start, or its outcome could not be recorded.
    Other(String),
    /// The resource is gone, or we are stopping.
    Moot,
}

pub(crate) fn take_turn(shared: &Arc<Shared>, turn: Turn<Id, Reason>, slot: &Arc<Slot>) {
    let Turn { key: id, mut reasons, waiting_since } = turn;
    let controller = shared.controller(id.lane);
    let owner = controller.owner(&id.key);
    let known = controller.memories.lock().remove(&id.key);
    let was_known = known.is_some();
    let known = known.filter(|memory| owner.as_ref().is_some_and(|owner| memory.is_of(owner)));
    if owner.is_none() || (was_known && known.is_none()) {
        forget(shared, &controller, &id);
    }
    let Some(owner) = owner else { return };
    reasons.retain(|reason| !matches!(reason, Reason::Gone));
    let mut memory = known.unwrap_or_else(|| Memory::new(&owner));
    let program = controller.program();
    let mut reconcile =
        Reconcile { shared, controller: &controller, program, id: &id, owner, memory: &mut memory, slot };
    if reasons.is_empty() {
        reconcile.check();
    } else {
        reconcile.measured(reasons, waiting_since);
    }
    controller.memories.lock().insert(id.key, memory);
}

fn forget(shared: &Shared, controller: &Controller, id: &Id) {
    controller.pulses.lock().remove(&id.key);
    shared.history.lock().forget(id);
    if let Err(error) = controller.dirs.remove(id.key.namespace(), id.key.name()) {
        shared
            .log
            .warn(LOGGER, "Failed to remove a working directory")
            .with("name", id.key.name())
            .with("error", error);
    }
}

impl Reconcile<'_> {
    fn key(&self) -> &Key {
        &self.id.key
    }

    fn line(&self, level: Level, message: &str) -> Line<'_> {
        let line = self.shared.log.line(level, LOGGER, &message).with("controller", &self.controller.name);
        line.with("name", self.key().name()).with("namespace", self.key().namespace())
    }

    fn enqueue(&self, want: Want<Reason>, delay: Duration) {
        self.shared.pool.add(self.id, want, delay);
    }

    /// A turn with no run: the resource may have been resumed, or its readiness may have changed.
    fn check(&mut self) {
        if self.controller.pulses.lock().get(self.key()).is_some_and(|pulse| pulse.paused) {
            if self.owner.last_outline().is_ok_and(|outline| !Annotations::of(&outline).is_paused()) {
                self.enqueue(Reason::Resumed.want(), Duration::ZERO);
            }
        } else if self.memory.tracker.is_some()
            && let Err(Error::Other(error)) = self.guarded(|this| {
                this.judge_readiness();
                this.record(None)
            })
        {
            self.line(Level::Error, "Failed to record readiness").with("error", error);
            self.enqueue(Want::Check, LOOK_AGAIN);
        }
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|_| {
            self.controller.metrics.panics.inc();
            Err(Error::Other("rolecall crashed in this reconcile".into()))
        })
    }

    fn measured(&mut self, reasons: Vec<Reason>, waiting_since: Instant) {
        let (metrics, began) = (&self.controller.metrics, Instant::now());
        metrics.adds.inc();
        metrics.queue_time.observe((began - waiting_since).as_secs_f64());
        let result = self.guarded(|this| this.reconcile(reasons));
        let seconds = began.elapsed().as_secs_f64();
        metrics.reconcile_time.observe(seconds);
        metrics.work_time.observe(seconds);
        match result {
            Ok(Next::After(delay, reason)) => {
                self.memory.failures = 0;
                self.enqueue(reason.want(), delay);
                metrics.retries.inc();
                metrics.requeue_after.inc();
            }
            Ok(Next::Nothing) => {
                self.memory.failures = 0;
                metrics.success.inc();
            }
            // The watch's word that it is gone clears this timer. A stray 404 must not end its runs for good.
            Err(Error::Moot) => {
                self.enqueue(Reason::Retry.want(), LOOK_AGAIN);
                metrics.success.inc();
            }
            Err(Error::Run(message)) => self.retry("event runner on failed", &message),
            Err(Error::Other(message)) => self.retry(&message, &message),
        }
    }

    fn retry(&mut self, error: &str, message: &str) {
        self.memory.failures = self.memory.failures.saturating_add(1);
        let delay = backoff(self.memory.failures).max(self.controller.retries.lock().take(Instant::now()));
        let line = self.line(Level::Error, "Reconciler error").with("error", error);
        let line = if error == message { line } else { line.with("cause", message) };
        line.with("retry in", value::duration::format(Duration::from_millis(delay.as_millis() as u64)));
        self.post_event("ReconcileFailed", message);
        self.enqueue(Reason::Retry.want(), delay);
        self.controller.metrics.retries.inc();
        self.controller.metrics.errors.inc();
    }

    fn reconcile(&mut self, reasons: Vec<Reason>) -> Result<Next, Error> {
        let program = self.program.clone();
        let watch = &program.watch;
        let (head, too_deep) = match self.owner.object() {
            Err(error @ cluster::Error::TooDeep) => (self.owner.outline(), Some(error)),
            object => (object, None),
        };
        let head = head.map_err(|error| self.failed_to("read the resource", &error))?;
        if self.note_pause(&head) {
            return Ok(Next::Nothing);
        }
        let finalizing = !head["metadata"]["deletionTimestamp"].is_none();
        let finalizers = head["metadata"]["finalizers"].items();
        let finalizer = watch.finalizer.as_ref().map(|finalizer| finalizer.name.as_str());
        let is_held = finalizer.is_some_and(|ours| finalizers.iter().any(|name| name == ours));
        if finalizing {
            self.memory.tracker = None;
        }
        if finalizing && !is_held {
            self.line(Level::Info, "Resource is terminated, skipping reconciliation");
            return Ok(Next::Nothing);
        }
        let period = Annotations::of(&head).period().map_err(|message| self.could_not_start(&head, message))?;
        // Before the finalizer is added, which could never be run.
        if let Some(error) = too_deep {
            return Err(self.could_not_start(&head, format!("Unable to run reconciliation: {error}")));
        }
        if let Some(name) = finalizer.filter(|_| !is_held) {
            self.set_finalizer(name, true)?;
            self.warn_of_own_namespace();
        }
        self.record_start(&head, &reasons)?;
        let object = self.object_to_run(&head)?;
        self.warn_of_surprises(&object);
        self.warn_of_loop(&reasons);

        let done = self.run(&object, reasons, finalizing)?;
        if let Some(failure) = &done.failure {
            if let Err(Error::Other(error)) = self.record(Some(Report::Failure(&failure.message, done.counts()))) {
                self.line(Level::Error, "Failed to mark status done").with("error", error);
            }
            return Err(Error::Run(failure.message.clone()));
        }
        if let Some(after) = done.requeue_after {
            self.record(Some(Report::Start))?;
            return Ok(if after.is_zero() {
                Next::Nothing
            } else {
                Next::After(after.max(SHORTEST_REQUEUE), Reason::Requeue)
            });
        }
        if let Some(name) = finalizer.filter(|_| finalizing) {
            self.set_finalizer(name, false)?;
            if finalizers.len() > 1 {
                self.record(Some(Report::Success(done.counts())))?;
            }
            return Ok(Next::Nothing);
        }
        self.record(Some(Report::Success(done.counts())))?;
        let period = period.or(watch.reconcile_period).unwrap_or(self.shared.options.reconcile_period);
        Ok(if period.is_zero() { Next::Nothing } else { Next::After(period, Reason::Period) })
    }

    /// The resource with what we have just written to it. If its deletion has begun since `head`, that has its own turn.
    fn object_to_run(&mut self, head: &Value) -> Result<Value, Error> {
        let object = self.owner.object().map_err(|error| self.failed_to("read the resource", &error))?;
        let metadata = &object["metadata"];
        if metadata["deletionTimestamp"].is_none() != head["metadata"]["deletionTimestamp"].is_none() {
            return Err(Error::Moot);
        }
        self.memory.started = Some(metadata["generation"].as_int().unwrap_or(0));
        Ok(object)
    }

    /// Returns whether the resource is paused.
    fn note_pause(&self, head: &Value) -> bool {
        let paused = Annotations::of(head).is_paused();
        let mut pulses = self.controller.pulses.lock();
        let pulse = pulses.entry(self.key().clone()).or_default();
        if pulse.created == 0 {
            let created = head["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse().ok());
            pulse.created = created.map_or(0, jiff::Timestamp::as_second);
        }
        let was_paused = std::mem::replace(&mut pulse.paused, paused);
        drop(pulses);
        if paused && !was_paused {
            self.line(Level::Info, "Resource is paused, skipping reconciliation").with("annotation", crate::PAUSED);
            // It may have been resumed before the flag was up.
            self.enqueue(Want::Check, Duration::ZERO);
        }
        paused
    }

    fn set_finalizer(&self, name: &str, wanted: bool) -> Result<(), Error> {
        let updated = self.owner.update_finalizers(|finalizers| match wanted {
            true if finalizers.iter().any(|other| other == name) => {}
            true => finalizers.push(name.into()),
            false => finalizers.retain(|other| other != name),
        });
        let what = if wanted { "add the finalizer" } else { "remove the finalizer" };
        updated.map_err(|error| self.failed_to(what, &error))
    }

    fn warn_of_own_namespace(&self) {
        const WARNING: &str = "A resource with a finalizer is in the operator's own namespace, whose deletion would hang; \
                               delete the resources before the namespace";
        if self.shared.pod_namespace.as_deref() == Some(self.key().namespace()) && self.shared.log.is_first(WARNING) {
            self.line(Level::Warn, WARNING);
        }
    }

    fn warn_of_surprises(&mut self, object: &Value) {
        if self.memory.is_new_spec(object) {
            let found = self.program.surprises(&object["spec"]);
            if self.memory.are_new_surprises(&found) {
                found.iter().for_each(|surprise| drop(self.line(Level::Warn, surprise)));
            }
        }
    }

    fn warn_of_loop(&mut self, reasons: &[Reason]) {
        let held = reasons.iter().find_map(|reason| match reason {
            Reason::Event(trigger, held) if !held.is_zero() => Some((trigger, *held)),
            _ => None,
        });
        if let Some((trigger, held)) = held {
            let message = format!("Each run sets off the next, so runs are slowed: {trigger}");
            self.line(Level::Warn, &message).with("delay", value::duration::format(held));
            self.post_event("ReconcileLoop", &message);
        }
    }

    fn could_not_start(&mut self, head: &Value, message: String) -> Error {
        self.memory.started = Some(head["metadata"]["generation"].as_int().unwrap_or(0));
        self.controller.metrics.runs_failed.inc();
        self.keep_unstarted(&Diagnostic::error(&message));
        match self.record(Some(Report::CouldNotStart(&message))) {
            Err(Error::Moot) => Error::Moot,
            _ => Error::Other(message),
        }
    }

    fn failed_to(&self, what: &str, error: &cluster::Error) -> Error {
        match error {
            cluster::Error::Gone => Error::Moot,
            // The server may quote the resource, which may be a Secret.
            _ => {
                let secrets = engine::Secrets::default();
                self.owner.object().iter().for_each(|object| secrets.add_object(object));
                Error::Other(secrets.mask(&format!("cannot {what}: {error}")).into_owned())
            }
        }
    }
}
