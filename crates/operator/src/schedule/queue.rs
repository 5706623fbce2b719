//! Who goes next. A plain data structure: it has no threads and never reads the clock.
//!
//! A key is in the queue at most once, however often it is added, and is never handed out twice at a time.
//! An idle key has no entry at all, unless a timer is set for it.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::time::Instant;

use foldhash::HashMap;

/// One turn in this many goes to whatever has waited longest, so that urgent work cannot starve the rest.
const SENIORITY_TURN: u64 = 8;
/// A run reports this many of the reasons that it absorbed.
const MAX_REASONS: usize = 4;

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Someone is waiting: a new, edited or deleted resource.
    Edit,
    /// Something that the role made has changed.
    Repair,
    /// A retry, or something that the role read has changed.
    Follow,
    /// Probably nothing has changed: the period, or a restart.
    Resync,
}

/// What a key is wanted for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Want<R> {
    Run(Priority, R),
    /// Light work that a run includes.
    Check,
}

/// A key's turn, which lasts until [`Queue::done`].
#[derive(Debug)]
pub(crate) struct Turn<K, R> {
    pub(crate) key: K,
    /// Why it should run. Empty when only a check is wanted.
    pub(crate) reasons: Vec<R>,
    pub(crate) waiting_since: Instant,
}

/// A key belongs to one lane, and lanes of equal urgency take turns.
pub(crate) trait Keyed: Clone + Eq + Hash {
    fn lane(&self) -> usize;
}

type TimerId = (Instant, u64);

pub(crate) struct Queue<K, R> {
    entries: HashMap<K, Entry<R>>,
    lanes: Vec<Lane<K>>,
    timers: BTreeMap<TimerId, (K, Want<R>)>,
    tickets: u64,
    turns: u64,
}

struct Lane<K> {
    /// By priority, then by ticket.
    lines: [BTreeMap<u64, K>; 4],
    active: usize,
    limit: usize,
    last_turn: u64,
}

struct Entry<R> {
    active: bool,
    wanted: Option<Place>,
    reasons: Vec<R>,
    run_timer: Option<TimerId>,
    check_timer: Option<TimerId>,
}

#[derive(Clone, Copy)]
struct Place {
    priority: Priority,
    ticket: u64,
    since: Instant,
}

impl<K: Keyed, R: PartialEq> Queue<K, R> {
    pub(crate) fn new() -> Self {
        Self { entries: HashMap::default(), lanes: Vec::new(), timers: BTreeMap::new(), tickets: 0, turns: 0 }
    }

    /// Opens a lane in which at most `limit` keys have their turn at once.
    pub(crate) fn add_lane(&mut self, limit: usize) -> usize {
        self.lanes.push(Lane { lines: Default::default(), active: 0, limit, last_turn: 0 });
        self.lanes.len() - 1
    }

    /// Puts `key` in line, or moves it up. During its turn, this asks for one more.
    pub(crate) fn add(&mut self, key: &K, want: Want<R>, now: Instant) {
        let entry = self.entries.entry(key.clone()).or_insert_with(Entry::new);
        let priority = match want {
            Want::Run(priority, reason) => {
                entry.note(reason, entry.wanted.is_none_or(|place| priority < place.priority));
                priority
            }
            Want::Check => Priority::Repair,
        };
        if entry.wanted.is_some_and(|place| place.priority <= priority) {
            return;
        }
        self.tickets += 1;
        let place = Place { priority, ticket: self.tickets, since: entry.wanted.map_or(now, |place| place.since) };
        let lines = &mut self.lanes[key.lane()].lines;
        if let Some(old) = entry.wanted.replace(place) {
            lines[old.priority as usize].remove(&old.ticket);
        }
        if !entry.active {
            lines[priority as usize].insert(place.ticket, key.clone());
        }
    }

    /// Adds `key` at `due`, unless its timer for such work is set earlier. A run that starts before clears the timer.
    pub(crate) fn add_at(&mut self, key: &K, want: Want<R>, due: Instant) {
        let timer = self.entries.entry(key.clone()).or_insert_with(Entry::new).timer(&want);
        if timer.is_some_and(|(set, _)| set <= due) {
            return;
        }
        self.tickets += 1;
        if let Some(later) = timer.replace((due, self.tickets)) {
            self.timers.remove(&later);
        }
        self.timers.insert((due, self.tickets), (key.clone(), want));
    }

    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((due, _), _)| *due)
    }

    /// Puts in line every key whose timer has run out.
    pub(crate) fn fire_timers(&mut self, now: Instant) {
        while let Some(first) = self.timers.first_entry().filter(|first| first.key().0 <= now) {
            let (key, want) = first.remove();
            if let Some(entry) = self.entries.get_mut(&key) {
                *entry.timer(&want) = None;
            }
            self.add(&key, want, now);
        }
    }

    /// Whether [`Queue::next`] would return a turn.
    pub(crate) fn has_next(&self, down_to: Priority) -> bool {
        self.heads(down_to).next().is_some()
    }

    /// Starts the next turn among the keys that are at least as urgent as `down_to`.
    pub(crate) fn next(&mut self, down_to: Priority) -> Option<Turn<K, R>> {
        let heads = self.heads(down_to);
        let (lane, line, _) = if (self.turns + 1).is_multiple_of(SENIORITY_TURN) {
            heads.min_by_key(|&(_, _, ticket)| ticket)?
        } else {
            heads.min_by_key(|&(lane, line, _)| (line, self.lanes[lane].last_turn))?
        };
        self.turns += 1;
        let lane = &mut self.lanes[lane];
        lane.active += 1;
        lane.last_turn = self.turns;
        let (_, key) = lane.lines[line].pop_first()?;
        let entry = self.entries.get_mut(&key)?;
        entry.active = true;
        let reasons = std::mem::take(&mut entry.reasons);
        let run_timer = entry.run_timer.take_if(|_| !reasons.is_empty());
        for timer in [run_timer, entry.check_timer.take()].iter().flatten() {
            self.timers.remove(timer);
        }
        Some(Turn { key, reasons, waiting_since: entry.wanted.take()?.since })
    }

    /// Ends the turn of `key`.
    pub(crate) fn done(&mut self, key: &K) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        entry.active = false;
        let lane = &mut self.lanes[key.lane()];
        lane.active -= 1;
        if let Some(place) = &mut entry.wanted {
            self.tickets += 1;
            place.ticket = self.tickets;
            lane.lines[place.priority as usize].insert(place.ticket, key.clone());
        } else if entry.run_timer.is_none() && entry.check_timer.is_none() {
            self.entries.remove(key);
        }
    }

    /// How many keys of a lane are in line.
    pub(crate) fn depth(&self, lane: usize) -> usize {
        self.lanes[lane].lines.iter().map(BTreeMap::len).sum()
    }

    /// Whether no key is in line or having its turn.
    pub(crate) fn is_idle(&self) -> bool {
        self.lanes.iter().all(|lane| lane.active == 0 && lane.lines.iter().all(BTreeMap::is_empty))
    }

    /// When the run timer of `key` goes off, and with what reason.
    pub(crate) fn planned(&self, key: &K) -> Option<(Instant, &R)> {
        let timer = self.entries.get(key)?.run_timer?;
        match &self.timers.get(&timer)?.1 {
            Want::Run(_, reason) => Some((timer.0, reason)),
            Want::Check => None,
        }
    }

    /// Whether a run is planned before `limit` for a reason that `test` accepts.
    pub(crate) fn any_planned(&self, limit: Instant, test: impl Fn(&R) -> bool) -> bool {
        self.timers.range(..(limit, 0)).any(|(_, (_, want))| matches!(want, Want::Run(_, reason) if test(reason)))
    }

    /// Lane, line and ticket of the first key of each line that may go.
    fn heads(&self, down_to: Priority) -> impl Iterator<Item = (usize, usize, u64)> {
        let open = self.lanes.iter().enumerate().filter(|(_, lane)| lane.active < lane.limit);
        open.flat_map(move |(index, lane)| {
            let lines = lane.lines[..=down_to as usize].iter().enumerate();
            lines.filter_map(move |(line, keys)| Some((index, line, *keys.first_key_value()?.0)))
        })
    }
}

impl<R: PartialEq> Entry<R> {
    fn new() -> Self {
        Self { active: false, wanted: None, reasons: Vec::new(), run_timer: None, check_timer: None }
    }

    fn timer(&mut self, want: &Want<R>) -> &mut Option<TimerId> {
        match want {
            Want::Run(..) => &mut self.run_timer,
            Want::Check => &mut self.check_timer,
        }
    }

    /// The most urgent reason stands first.
    fn note(&mut self, reason: R, most_urgent: bool) {
        if self.reasons.contains(&reason) {
            return;
        }
        self.reasons.reserve_exact(1);
        self.reasons.insert(if most_urgent { 0 } else { self.reasons.len() }, reason);
        self.reasons.truncate(MAX_REASONS);
    }
}

#[cfg(test)]
mod tests;
