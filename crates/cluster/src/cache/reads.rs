//! When a run's read is answered from memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use value::Value;

use super::body::Body;
use super::entry::Claim;
use super::followers::{News, Visitor};
use super::hold::Hold;
use super::lists::{self, list_id, member_id};
use super::owner::OwnerState;
use super::table::{Effect, Effects, Phase, State, Table};
use super::{OwnWrite, next_id};
use crate::ownership::{Identity, Link};
use crate::raw::{Json, Meta, digest};
use crate::session::list_items;
use crate::task::Cancel;
use crate::{At, Key, Query, Resource, Result, Route};

/// A list from before its watch began might have missed a change, and would cost a second run.
const WATCH_START: Duration = Duration::from_secs(2);
/// A list that this many resources read stays parsed whatever its size.
const POPULAR: u32 = 8;

/// One run's use of the cache.
pub(crate) struct Run {
    pub(super) owner: Arc<OwnerState>,
    number: u64,
    /// A finalizer's run may be the last, so no late event could make up for a stale answer.
    finalizing: bool,
    /// Set once the run may have changed the cluster in a way that we did not see.
    pub(super) in_the_dark: AtomicBool,
    pub(super) last_read: Mutex<Option<LastRead>>,
}

/// What the next write will be compared with.
pub(super) struct LastRead {
    pub(super) id: u64,
    pub(super) version: u64,
    pub(super) value: Value,
    pub(super) when: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    /// To decide on a write.
    Edit,
    /// For the role to look at, status included.
    Look,
    /// To run again when anything but its status changes.
    Depend,
}

pub(crate) struct Answer {
    pub(crate) value: Value,
    pub(crate) remembered: bool,
    pub(crate) changed: bool,
}

impl Answer {
    pub(crate) fn live(value: Value) -> Self {
        Self { value, remembered: false, changed: false }
    }

    pub(super) fn remembered(value: Value) -> Self {
        Self { value, remembered: true, changed: false }
    }
}

pub(super) fn object_id(at: At<'_>) -> u64 {
    digest((at.resource.id, at.namespace, at.name))
}

impl Run {
    pub(super) fn new(owner: Arc<OwnerState>) -> Self {
        let (number, finalizing) = (next_id(), owner.is_deleting());
        Self { owner, number, finalizing, in_the_dark: AtomicBool::new(false), last_read: Mutex::new(None) }
    }

    pub(crate) fn is_in_the_dark(&self) -> bool {
        self.in_the_dark.load(Ordering::SeqCst)
    }

    fn may_recall(&self) -> bool {
        !self.finalizing && !self.is_in_the_dark()
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.owner.identity
    }

    pub(crate) fn get(&self, at: At<'_>, intent: Intent, send: impl FnOnce() -> Result<String>) -> Result<Answer> {
        let id = object_id(at);
        self.last_read.lock().take();
        let (value, version, remembered) = match self.recall(at, id, intent) {
            Some((body, version)) => (body.value()?, version, true),
            None => {
                let (answer, version) = self.fetch(at, id, intent, send)?;
                (Json(&answer).parse()?, version, false)
            }
        };
        *self.last_read.lock() = Some(LastRead { id, version, value: value.clone(), when: Instant::now() });
        Ok(Answer { value, remembered, changed: false })
    }

    /// The object, if it is current as far as a healthy watch knows, and a late event would start another run.
    pub(super) fn recall(&self, at: At<'_>, id: u64, intent: Intent) -> Option<(Arc<Body>, u64)> {
        let may_recall = !at.live && self.may_recall();
        if intent == Intent::Edit && self.owner.is_at(at) {
            return self.owner.recall().filter(|_| may_recall);
        }
        if intent == Intent::Look {
            self.owner.look_at(at.resource);
        }
        let (table, key) = self.hold(at, id);
        table.with(|state, _| {
            let entry = state.objects.get(&key).filter(|_| may_recall && state.phase == Phase::Live)?;
            let (body, version) = entry.current()?;
            let owned = entry.claims.iter().any(|claim| self.owner.is_named_by(claim) && state.heeds(claim));
            let reruns = match intent {
                Intent::Edit => owned || entry.followers.has(self.owner.id),
                _ if self.follows(intent) => {
                    state.entry(&key).followers.add(self.visitor(), version, intent == Intent::Look);
                    true
                }
                _ => owned && !table.has_status(),
            };
            reruns.then_some((body, version))
        })
    }

    pub(crate) fn seems_absent(&self, at: At<'_>) -> bool {
        let table = self.table(at.resource, at.namespace);
        let key = Key::new(at.namespace, at.name);
        self.may_recall()
            && table.with(|state, _| {
                state.phase == Phase::Live
                    && !state.names.contains(&member_id(at.namespace, at.name))
                    && state.objects.get(&key).is_none_or(|entry| entry.known.is_none())
            })
    }

    fn fetch(
        &self,
        at: At<'_>,
        id: u64,
        intent: Intent,
        send: impl FnOnce() -> Result<String>,
    ) -> Result<(String, u64)> {
        if intent == Intent::Edit && self.owner.is_at(at) {
            let answer = send();
            self.owner.answered(&answer);
            let version = answer.as_ref().map_or(0, |answer| Meta::of(Json(answer)).version);
            return answer.map(|answer| (answer, version));
        }
        let (table, key) = self.hold(at, id);
        let follows = self.follows(intent);
        let (seen_before, followed) = table.with(|state, _| {
            if follows {
                table.start(state);
            }
            let entry = state.entry(&key);
            entry.busy += 1;
            (entry.seen.version, entry.followers.has(self.owner.id))
        });
        let answer = send();
        let sighting =
            answer.as_ref().ok().and_then(|answer| table.sight(answer, Some(self.visitor()), follows || followed));
        let version = sighting.as_ref().map_or(0, |sighting| sighting.meta.version);
        let missing = answer.as_ref().is_err_and(|error| error.is_not_found());
        self.owner.set_outlives(id, sighting.as_ref().is_some_and(|sighting| self.is_outlived_by(&sighting.claims)));
        table.with(|state, effects| {
            state.entry(&key).busy -= 1;
            match sighting {
                Some(sighting) => {
                    self.adopt(&table, state, &sighting.claims);
                    state.entry(&key).answered(&key, sighting, effects);
                }
                None if missing => state.entry(&key).known = None,
                None => state.entry(&key).distrust(),
            }
            if follows && (answer.is_ok() || missing) {
                let seen = state.entry(&key).seen;
                let overtaken = if version > 0 {
                    state.entry(&key).is_past(version)
                } else {
                    seen.version > seen_before && !seen.gone
                };
                self.follow(state, &key, version, intent == Intent::Look, overtaken, effects);
            }
            state.tidy(&key, true, effects);
        });
        answer.map(|answer| (answer, version))
    }

    pub(crate) fn list(
        &self,
        query: Query<'_>,
        cancel: &Cancel,
        send: impl FnOnce() -> Result<String>,
    ) -> Result<Answer> {
        self.owner.look_at(query.resource);
        let live = |answer: String| Json(&list_items(&answer, query.resource)?.0).parse().map(Answer::live);
        let table = self.follows(Intent::Look).then(|| self.table(query.resource, query.namespace));
        let Some(table) = table.filter(|table| table.namespace.is_some()) else { return live(send()?) };
        let (id, began) = (list_id(query), Instant::now());
        self.owner.hold(id, self.number, || Hold::list(&table, query, self.owner.id));

        // That nothing matches must have been confirmed since the change that this run acts on.
        let (triggered, may_recall) = (self.owner.triggered(), !query.live && self.may_recall());
        let recall = || {
            table.with(|state, effects| {
                let watched = may_recall && state.phase == Phase::Live;
                let will_do = |answer: &lists::Answer| {
                    answer.asked > began || (watched && !answer.stale && (!answer.empty || answer.asked > triggered))
                };
                state.lists.follow(id, self.visitor(), will_do, effects)
            })
        };
        if let Some(body) = recall() {
            return body.value().map(Answer::remembered);
        }
        let Some(_turn) = cancel.block_on(async { Ok(take_turn(&table, id).await) })? else { return live(send()?) };
        if let Some(body) = recall() {
            return body.value().map(Answer::remembered);
        }

        let asked = Instant::now();
        let holders = table.with(|state, _| {
            state.lists.begin(id);
            state.lists.holders(id)
        });
        let fetched = send().and_then(|answer| {
            let (items, version) = list_items(&answer, query.resource)?;
            Ok((Json(&items).parse()?, table.packer.pack(&items), version))
        });
        let answer = fetched.as_ref().ok().map(|(value, body, version)| {
            if holders >= POPULAR {
                body.keep_parsed(value);
            }
            let members: Vec<u64> = value.items().iter().map(member).collect();
            let (body, version, empty) = (body.clone(), *version, members.is_empty());
            (lists::Answer { body, version, asked, empty, stale: version == 0, overtaken: None }, members)
        });
        table.with(|state, effects| {
            state.lists.finish(id, answer);
            state.lists.follow(id, self.visitor(), |answer| answer.asked == asked, effects);
        });
        fetched.map(|(value, ..)| Answer::live(value))
    }

    /// A child process has written something.
    pub(crate) fn lose_track(&self) {
        self.in_the_dark.store(true, Ordering::SeqCst);
        self.last_read.lock().take();
        self.owner.distrust();
    }

    /// A child process is about to write here. `None` unless that is the run's own resource.
    pub(crate) fn child_writes(&self, route: &Route) -> Option<OwnWrite> {
        let own = self.identity().object.at();
        let is_own = (&*route.namespace, &*route.name) == (own.namespace, own.name)
            && (&route.api_version, &route.plural) == (&own.resource.api_version, &own.resource.plural);
        is_own.then(|| self.owner.begin_write())
    }

    /// A child process has read this object by name.
    pub(crate) fn child_saw(&self, resource: &Arc<Resource>, object: &str) {
        let meta = Meta::of(Json(object));
        let (table, claims) = (self.table(resource, &meta.namespace), self.owner.scope.shared.claims(&meta));
        table.with(|state, _| self.adopt(&table, state, &claims));
    }

    /// A child process is about to create an object that names this run's resource in this way.
    pub(crate) fn child_creates(&self, resource: &Arc<Resource>, namespace: &str, link: Link) {
        let claim = Claim { scope: self.owner.scope.id, key: self.owner.key().clone(), link };
        let table = self.table(resource, namespace);
        table.with(|state, _| self.adopt(&table, state, &[claim]));
    }

    pub(super) fn visitor(&self) -> Visitor<'_> {
        Visitor { owner: &self.owner, run: self.number }
    }

    pub(super) fn follows(&self, intent: Intent) -> bool {
        intent == Intent::Depend || (intent == Intent::Look && self.owner.scope.options.follow_reads)
    }

    pub(super) fn follow(
        &self,
        state: &mut State,
        key: &Key,
        version: u64,
        status_too: bool,
        overtaken: bool,
        effects: &mut Effects,
    ) {
        if overtaken {
            effects.push(Effect::Follower(
                Arc::downgrade(&self.owner),
                News { key: Some(key.clone()), ..News::default() },
            ));
        } else {
            state.entry(key).followers.add(self.visitor(), version, status_too);
        }
    }

    pub(super) fn table(&self, resource: &Arc<Resource>, namespace: &str) -> Arc<Table> {
        let scope = &self.owner.scope;
        scope.shared.table(resource, (!scope.blacklists(resource)).then_some(namespace))
    }

    pub(super) fn hold(&self, at: At<'_>, id: u64) -> (Arc<Table>, Key) {
        let (table, key) = (self.table(at.resource, at.namespace), Key::new(at.namespace, at.name));
        self.owner.hold(id, self.number, || Hold::object(&table, &key, self.owner.id));
        (table, key)
    }

    /// A kind is watched from the first time that a run meets one that a resource of its scope owns.
    pub(super) fn adopt(&self, table: &Arc<Table>, state: &mut State, claims: &[Claim]) {
        let scope = &self.owner.scope;
        for claim in claims.iter().filter(|claim| claim.scope == scope.id && scope.watches(&table.resource, claim.link))
        {
            if table.namespace.is_some() && !state.heeds(claim) {
                state.adopters.push((claim.scope, claim.link));
            }
            table.start(state);
        }
    }

    pub(super) fn is_outlived_by(&self, claims: &[Claim]) -> bool {
        claims.iter().any(|claim| self.owner.is_named_by(claim) && claim.link == Link::Annotation)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.owner.finish_run(self.number);
    }
}

/// `None` if the kind will not be watched, so that there is nothing to share.
async fn take_turn(table: &Arc<Table>, id: u64) -> Option<tokio::sync::OwnedMutexGuard<()>> {
    let deadline = tokio::time::Instant::now() + WATCH_START;
    loop {
        let changed = table.phase_changed.notified();
        let (phase, turn) = table.with(|state, _| {
            table.start(state);
            (state.phase, state.lists.turn(id))
        });
        match phase {
            Phase::Refused(_) => return None,
            Phase::Starting if tokio::time::timeout_at(deadline, changed).await.is_ok() => {}
            _ => return Some(turn.lock_owned().await),
        }
    }
}

fn member(item: &Value) -> u64 {
    let text = |key: &str| item["metadata"][key].as_str().unwrap_or_default();
    member_id(text("namespace"), text("name"))
}
