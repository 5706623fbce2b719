//! Tells the journal of a package's steps, as it is told of a role's tasks.

use std::cell::{Cell, RefCell};

use engine::{Stats, Status};
use keg::{Change, Progress};

use crate::journal::{Ending, Journal};

pub(super) struct Steps<'a> {
    journal: &'a Journal,
    stats: RefCell<Stats>,
    is_waiting: Cell<bool>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(journal: &'a Journal) -> Self {
        Self { journal, stats: RefCell::default(), is_waiting: Cell::new(false) }
    }

    pub(super) fn note(&self, progress: Progress<'_>) {
        self.set_waiting(matches!(progress, Progress::Waiting(_)));
        match progress {
            Progress::Started { action, subject, span } => {
                self.journal.task_started(None, &format!("{action} {subject}"), &action.into(), span);
            }
            Progress::Waiting(what) => self.journal.waits_for(what),
            Progress::Ended(result) => {
                let status = match result {
                    Ok(Change::Created | Change::Updated | Change::Deleted) => Status::Changed,
                    Ok(Change::Unchanged) => Status::Ok,
                    Ok(Change::Spared) => Status::Skipped,
                    Ok(Change::Withheld) => Status::Withheld,
                    Err(_) => Status::Failed,
                };
                let mut stats = self.stats.borrow_mut();
                stats.changed += u64::from(status == Status::Changed);
                *match status {
                    Status::Failed => &mut stats.failed,
                    Status::Skipped | Status::Withheld => &mut stats.skipped,
                    _ => &mut stats.ok,
                } += 1;
                let message = result.err().map(|error| error.message.clone());
                self.journal.task_ended(Ending { status, message, result: None });
            }
        }
    }

    pub(super) fn finish(&self) -> Stats {
        self.set_waiting(false);
        self.stats.take()
    }

    fn set_waiting(&self, waiting: bool) {
        if self.is_waiting.replace(waiting) != waiting {
            self.journal.set_waiting(waiting);
        }
    }
}
