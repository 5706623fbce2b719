//! Writes to a resource's status, and only those that say something new.

use std::sync::Arc;
use std::time::Duration;

use cluster::ObjectRef;
use value::Value;

use super::{Error, Reconcile};
use crate::conditions::{self, Report};
use crate::digest;
use crate::log::Level;
use crate::ready::{Again, Tracker};
use crate::reason::Reason;
use crate::schedule::Want;
use crate::work::Done;

impl Reconcile<'_> {
    /// Records that a run begins, if it is for something that has not run before.
    pub(super) fn record_start(&mut self, head: &Value, reasons: &[Reason]) -> Result<(), Error> {
        let (status, generation) = (&head["status"], head["metadata"]["generation"].as_int().unwrap_or(0));
        // `ansible-operator` records no generation, and a schema may prune ours. Our own start is no news then.
        let only_started = || generation == 0 || reasons.iter().all(|reason| matches!(reason, Reason::Startup));
        let on_record = conditions::has_run(status)
            && conditions::observed_generation(status).map_or_else(only_started, |observed| observed == generation);
        let is_new =
            reasons.iter().any(Reason::is_metadata_edit) || (self.memory.started != Some(generation) && !on_record);
        let before = self.memory.started.replace(generation);
        if head["metadata"]["deletionTimestamp"].is_none() {
            self.follow_readiness(is_new);
        }
        if is_new && self.program.watch.manage_status {
            return self.record(Some(Report::Start)).inspect_err(|_| self.memory.started = before);
        }
        Ok(())
    }

    /// Makes the status say `report` (if the watch manages it), and what the ready check says.
    pub(super) fn record(&mut self, report: Option<Report<'_>>) -> Result<(), Error> {
        let report = report.filter(|_| self.program.watch.manage_status);
        let tracker = self.memory.tracker.as_deref();
        if report.is_none() && tracker.is_none() {
            return Ok(());
        }
        let generation = self.memory.started.filter(|generation| *generation > 0);
        let wanted = digest((report.map(Report::essence), generation, tracker.map(Tracker::fingerprint)));
        if self.memory.recorded == (wanted, self.owner.resource_version()) {
            return Ok(());
        }
        let written = self.owner.update_status(|outline| {
            let mut status = outline["status"].clone();
            report.iter().for_each(|report| report.apply(&mut status, generation));
            tracker.iter().for_each(|tracker| tracker.record(&mut status, generation));
            (status != outline["status"]).then_some(status)
        });
        match written {
            Ok(version) => self.memory.recorded = (wanted, version),
            Err(error) if error.code() == Some(404) => {
                let cure = "give its CRD `subresources: {status: {}}`, or set `manageStatus: false` in the watch";
                return Err(Error::Other(format!("{} has no status subresource; {cure}", self.controller.gvk.kind)));
            }
            Err(error) => return Err(self.failed_to("write the status", &error)),
        }
        Ok(())
    }

    /// Gives the resource a tracker if its watch has a ready check, and tells that of a new generation.
    fn follow_readiness(&mut self, is_new: bool) {
        let Some(check) = &self.program.ready else { return self.memory.tracker = None };
        let tracker = self.memory.tracker.take().filter(|tracker| tracker.follows(check)).unwrap_or_else(|| {
            let (pool, id) = (Arc::downgrade(&self.shared.pool), self.id.clone());
            let wake = move || pool.upgrade().iter().for_each(|pool| pool.add(&id, Want::Check, Duration::ZERO));
            Box::new(Tracker::new(check.clone(), self.shared.cache.clone(), Arc::new(wake)))
        });
        let tracker = self.memory.tracker.insert(tracker);
        if is_new {
            tracker.restart();
        }
    }

    pub(super) fn feed_readiness(&mut self, object: &Value, done: &Done, applied: impl FnOnce() -> Vec<ObjectRef>) {
        if let Some(tracker) = &mut self.memory.tracker {
            tracker.ran(object, done, applied());
            self.judge_readiness();
        }
    }

    pub(super) fn judge_readiness(&mut self) {
        let Some(tracker) = &mut self.memory.tracker else { return };
        let before = tracker.reason();
        let again = tracker.judge();
        if let Some(news) = (tracker.reason() != before).then(|| tracker.summary()) {
            self.line(Level::Info, "Readiness changed").with("readiness", news);
        }
        match again {
            Some(Again::Judge(after)) => self.enqueue(Want::Check, after),
            Some(Again::Run(after)) => self.enqueue(Reason::Retry.want(), after),
            None => {}
        }
    }
}
