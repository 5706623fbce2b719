//! The last runs of every resource, in memory, under one cap.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::Run;
use crate::controller::Id;
use crate::journal::Record;

pub(crate) struct History {
    /// Oldest first, each with its weight.
    runs: HashMap<Id, VecDeque<(Record, usize)>>,
    /// Whose run each job was.
    jobs: BTreeMap<u64, Id>,
    bytes: usize,
    limit: usize,
}

impl History {
    pub(crate) fn new(limit: usize) -> Self {
        Self { runs: HashMap::default(), jobs: BTreeMap::new(), bytes: 0, limit }
    }

    /// Keeps at most `kept` runs of the resource. A run that only repeats the last takes its place, so that periodic
    /// runs do not push out those that did something.
    pub(crate) fn add(&mut self, id: &Id, mut record: Record, kept: usize) {
        let runs = self.runs.entry(id.clone()).or_default();
        let repeated = runs.pop_back_if(|(last, _)| record.repeats_run(last));
        record.repeats = repeated.as_ref().map_or(0, |(last, _)| last.repeats + 1);
        let surplus = (runs.len() + 1).saturating_sub(kept.max(1));
        for (old, weight) in runs.drain(..surplus).chain(repeated) {
            self.jobs.remove(&old.job);
            self.bytes -= weight;
        }
        let weight = record.weight();
        self.bytes += weight;
        self.jobs.insert(record.job, id.clone());
        runs.reserve_exact(1);
        runs.push_back((record, weight));
        while self.bytes > self.limit
            && let Some((_, oldest)) = self.jobs.pop_first()
        {
            let Some(runs) = self.runs.get_mut(&oldest) else { continue };
            self.bytes -= runs.pop_front().map_or(0, |(_, weight)| weight);
            if runs.is_empty() {
                self.runs.remove(&oldest);
            }
        }
    }

    pub(crate) fn forget(&mut self, id: &Id) {
        for (record, weight) in self.runs.remove(id).into_iter().flatten() {
            self.jobs.remove(&record.job);
            self.bytes -= weight;
        }
    }

    /// Newest first.
    pub(super) fn runs(&self, id: &Id) -> Vec<Run> {
        self.runs.get(id).into_iter().flatten().rev().map(|(record, _)| record.explain()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::Outcome;

    fn id(name: &str) -> Id {
        Id { lane: 0, key: cluster::Key::new("", name) }
    }

    fn record(job: u64, failure: &str) -> Record {
        Record { outcome: Outcome::Failed, message: Some(failure.into()), ..Record::new(job, Vec::new(), false) }
    }

    fn jobs(history: &History, name: &str) -> Vec<(u64, u64)> {
        history.runs(&id(name)).iter().map(|run| (run.job, run.repeats)).collect()
    }

    #[test]
    fn repeats_are_counted_and_do_not_push_out_other_runs() {
        let mut history = History::new(1 << 20);
        for (job, failure) in (1..).zip(["a", "b", "c", "c", "c"]) {
            history.add(&id("x"), record(job, failure), 2);
        }
        assert_eq!(jobs(&history, "x"), [(5, 2), (2, 0)]);
    }

    #[test]
    fn the_oldest_runs_of_all_make_room_and_nothing_is_left_of_a_forgotten_resource() {
        let mut history = History::new(3 * record(0, "a").weight());
        for (job, (name, failure)) in (1..).zip([("x", "a"), ("y", "a"), ("y", "b"), ("z", "a"), ("z", "b")]) {
            history.add(&id(name), record(job, failure), 20);
        }
        assert_eq!(["x", "y", "z"].map(|name| jobs(&history, name).len()), [0, 1, 2]);
        ["y", "z"].iter().for_each(|name| history.forget(&id(name)));
        assert_eq!((history.bytes, history.runs.len(), history.jobs.len()), (0, 0, 0));
    }
}
