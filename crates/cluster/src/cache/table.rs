//! All that is known of one kind in one watched namespace, and the metadata watch that keeps it true.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::body::Packer;
use super::entry::{Claim, Drift, Entry, Report, Sighting};
use super::followers::{Authors, News, Visitor};
use super::lists::{Lists, member_id};
use super::owner::OwnerState;
use super::{Health, Shared};
use crate::client::{REFUSAL_LASTS, Request};
use crate::ownership::Link;
use crate::raw::{Json, Meta, digest_without};
use crate::task::Task;
use crate::watch::{Change, Step, Watcher};
use crate::{Client, Key, Resource, Result, runtime};

const REVIEW_AGAIN: Duration = Duration::from_secs(2);
const NO_RIGHT: &str = "it needs the list and watch rights. Reads go to the server, and drift waits for the next run";

pub(super) struct Table {
    pub(super) resource: Arc<Resource>,
    /// Empty for all namespaces; `None` for objects that we may not watch.
    pub(super) namespace: Option<String>,
    pub(super) client: Client,
    pub(super) packer: Packer,
    pub(super) phase_changed: Notify,
    shared: Weak<Shared>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) phase: Phase,
    pub(super) health: Health,
    pub(super) objects: HashMap<Key, Box<Entry>>,
    /// A digest of every name that the watch has seen in use, ours or not.
    pub(super) names: HashSet<u64>,
    pub(super) lists: Lists,
    pub(super) authors: Authors,
    /// The scopes whose resources run again when an object that names them in this way changes.
    pub(super) adopters: Vec<(u64, Link)>,
    task: Option<Task>,
    epoch: u32,
    listed_at: u64,
    position: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Idle,
    Starting,
    /// No change from here on will be missed, but earlier ones may not have been found yet.
    Listing,
    Live,
    Broken,
    Refused(Instant),
}

/// What must happen once the lock is released.
pub(super) enum Effect {
    Drift(Drift),
    Follower(Weak<OwnerState>, News),
    Subscriber(Arc<dyn Fn() + Send + Sync>),
    Fetch(Key),
}

pub(super) type Effects = Vec<Effect>;

impl State {
    pub(super) fn entry(&mut self, key: &Key) -> &mut Entry {
        self.objects.entry(key.clone()).or_insert_with(|| Box::new(Entry::new(self.epoch)))
    }

    pub(super) fn heeds(&self, claim: &Claim) -> bool {
        self.adopters.contains(&(claim.scope, claim.link))
    }

    /// Ends each change to an entry: acts on its doubt, and drops what nobody needs.
    pub(super) fn tidy(&mut self, key: &Key, may_fetch: bool, effects: &mut Effects) {
        let Some(entry) = self.objects.get_mut(key) else { return };
        let heeded = entry.claims.iter().any(|claim| self.adopters.contains(&(claim.scope, claim.link)));
        entry.settle(key, heeded, may_fetch, effects);
        if !entry.is_wanted() {
            if entry.is_dependent() {
                entry.known.iter_mut().for_each(|known| known.body = None);
            } else {
                self.objects.remove(key);
            }
        }
    }

    fn tell_subscribers(&self, effects: &mut Effects) {
        effects.extend(self.objects.values().flat_map(|entry| &entry.subscribers).cloned().map(Effect::Subscriber));
    }
}

impl Table {
    pub(super) fn new(shared: &Arc<Shared>, resource: &Arc<Resource>, namespace: Option<&str>) -> Arc<Self> {
        Arc::new(Self {
            resource: resource.clone(),
            namespace: namespace.map(Into::into),
            client: shared.client.clone(),
            packer: Packer::default(),
            phase_changed: Notify::new(),
            shared: Arc::downgrade(shared),
            state: Mutex::default(),
        })
    }

    pub(super) fn with<T>(self: &Arc<Self>, change: impl FnOnce(&mut State, &mut Effects) -> T) -> T {
        let mut effects = Effects::new();
        let result = {
            let mut state = self.state.lock();
            let result = change(&mut state, &mut effects);
            for effect in &mut effects {
                if let Effect::Drift(drift) = effect {
                    drift.claims.retain(|claim| state.heeds(claim));
                }
            }
            result
        };
        for effect in effects {
            match effect {
                Effect::Drift(drift) => {
                    self.shared.upgrade().into_iter().for_each(|shared| shared.tell_owners(&self.resource, &drift))
                }
                Effect::Follower(owner, news) => {
                    owner.upgrade().into_iter().for_each(|owner| owner.wake(&self.resource, &news))
                }
                Effect::Subscriber(call) => call(),
                Effect::Fetch(key) => drop(runtime().spawn(self.clone().fetch(key))),
            }
        }
        result
    }

    /// Starts the watch, unless it runs or may not.
    pub(super) fn start(self: &Arc<Self>, state: &mut State) {
        let due = match state.phase {
            Phase::Idle => true,
            Phase::Refused(when) => when.elapsed() >= REFUSAL_LASTS,
            _ => false,
        };
        if let Some(namespace) = self.namespace.clone().filter(|_| due) {
            state.phase = Phase::Starting;
            let watch = watch(Arc::downgrade(self), self.client.clone(), self.resource.clone(), namespace);
            state.task = Some(Task::spawn(watch));
        }
    }

    pub(super) fn has_status(&self) -> bool {
        self.resource.has_subresource("status")
    }

    /// `None` for an answer that cannot be ordered among others. The body is kept if `keep` is set or it has an owner.
    pub(super) fn sight<'a>(&self, answer: &'a str, visitor: Option<Visitor<'_>>, keep: bool) -> Option<Sighting<'a>> {
        let meta = Some(Meta::of(Json(answer))).filter(|meta| meta.version > 0 && !meta.name.is_empty())?;
        let claims = self.claims(&meta);
        Some(Sighting {
            digest: digest_without(Json(answer), ["kind", "apiVersion", "metadata", "status"])
                .wrapping_add(meta.digest()),
            body: (self.namespace.is_some() && (keep || !claims.is_empty())).then(|| self.packer.pack(answer)),
            by_owner: visitor.is_some_and(|visitor| claims.iter().any(|claim| visitor.owner.is_named_by(claim))),
            written_by: None,
            claims,
            meta,
        })
    }

    fn claims(&self, meta: &Meta<'_>) -> Vec<Claim> {
        self.shared.upgrade().map(|shared| shared.claims(meta)).unwrap_or_default()
    }

    async fn fetch(self: Arc<Self>, key: Key) {
        let answer: Result<String> =
            async { self.client.call(&Request::get(self.resource.at(key.namespace(), key.name()).url()?)).await }.await;
        let sighting = answer.as_ref().ok().and_then(|answer| self.sight(answer, None, true));
        self.with(|state, effects| {
            let (entry, fetched) = (state.entry(&key), sighting.is_some());
            entry.busy -= 1;
            if let Some(sighting) = sighting {
                entry.answered(&key, sighting, effects);
            }
            state.tidy(&key, fetched, effects);
        });
    }

    fn step(self: &Arc<Self>, step: Step<'_>) {
        if let Step::Object(change, object) = step {
            return self.object(change, object);
        }
        let notice = self.with(|state, effects| {
            let notice = state.health.note(&step);
            match step {
                Step::Listing(version) => {
                    (state.phase, state.epoch, state.listed_at) = (Phase::Listing, state.epoch + 1, version);
                    state.names.clear();
                    state.lists.restart(version, &mut state.authors, effects);
                }
                Step::Listed => {
                    let unlisted = state.objects.iter_mut().filter(|(_, entry)| entry.epoch != state.epoch);
                    let keys = unlisted.map(|(key, entry)| {
                        entry.unlisted(key, state.listed_at, &mut state.authors, effects);
                        key.clone()
                    });
                    keys.collect::<Vec<_>>().iter().for_each(|key| state.tidy(key, true, effects));
                    state.phase = Phase::Live;
                }
                Step::Connected => state.phase = Phase::Live,
                Step::Expired => state.phase = Phase::Starting,
                Step::Failed(_) if state.phase != Phase::Broken => {
                    state.phase = Phase::Broken;
                    state.tell_subscribers(effects);
                }
                Step::Failed(_) | Step::Object(..) => {}
            }
            notice
        });
        self.phase_changed.notify_waiters();
        if let Some(((warning, news), shared)) = notice.zip(self.shared.upgrade()) {
            shared.notify(warning, format!("{} {news}", self.name()));
        }
    }

    fn object(self: &Arc<Self>, change: Change, object: Json<'_>) {
        let mut meta = Meta::of(object);
        let (key, claims) = (meta.key(), self.claims(&meta));
        self.with(|state, effects| {
            // Versions that are not numbers are never remembered, but their events must still count as news.
            state.position = if meta.version == 0 { state.position + 1 } else { meta.version };
            meta.version = state.position;
            let name = member_id(&meta.namespace, &meta.name);
            match change {
                Change::Deleted => state.names.remove(&name),
                _ => state.names.insert(name),
            };
            if change != Change::Listed {
                state.lists.reported(&meta, change == Change::Deleted, &mut state.authors, effects);
            }
            if !claims.is_empty() {
                state.entry(&key);
            }
            let Some(entry) = state.objects.get_mut(&key) else { return };
            entry.epoch = state.epoch;
            // Core kinds such as Service keep whatever generation they were created with.
            let (has_status, has_generation) =
                (self.has_status(), self.has_status() && !self.resource.group.is_empty());
            entry.reported(
                &key,
                Report { change, meta: &meta, claims, has_generation, has_status },
                &mut state.authors,
                effects,
            );
            state.tidy(&key, true, effects);
        });
    }

    fn stop(self: &Arc<Self>, phase: Phase, why: &str) {
        let before = self.with(|state, effects| {
            state.health = Health::default();
            state.objects.retain(|_, entry| entry.is_wanted());
            state.tell_subscribers(effects);
            std::mem::replace(&mut state.phase, phase)
        });
        self.phase_changed.notify_waiters();
        if let Some(shared) = self.shared.upgrade().filter(|_| !matches!(before, Phase::Refused(_))) {
            shared.notify(true, format!("{} is off: {why}", self.name()));
        }
    }

    pub(super) fn name(&self) -> String {
        super::watch_name(&self.resource, self.namespace.as_deref().unwrap_or_default())
    }
}

async fn watch(table: Weak<Table>, client: Client, resource: Arc<Resource>, namespace: String) {
    let tell = |step: Step<'_>| table.upgrade().map(|table| table.step(step));
    let stop = |phase, why| table.upgrade().into_iter().for_each(|table| table.stop(phase, why));
    // When a right that we have had is asked for again. A server that has just started refuses everyone for a moment.
    let mut regain_in = None;
    loop {
        let watcher = match client.may_watch(&resource, &namespace).await {
            Ok(true) => {
                regain_in = Some(REVIEW_AGAIN);
                Watcher::metadata(&client, resource.all(&namespace))
            }
            Ok(false) => {
                stop(Phase::Refused(Instant::now()), NO_RIGHT);
                let Some(pause) = regain_in else { return };
                regain_in = Some(REFUSAL_LASTS.min(pause * 2));
                tokio::time::sleep(pause).await;
                client.forget_rights().await;
                continue;
            }
            Err(error) => Err(error),
        };
        let mut ended_by = None;
        match watcher {
            Ok(watcher) => {
                let steps = watcher.run(|step| {
                    if let Step::Failed(error) = &step {
                        ended_by = error.code().filter(|code| matches!(code, 403..=405));
                    }
                    tell(step);
                    if ended_by.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
                steps.await;
            }
            Err(error) => drop(tell(Step::Failed(error))),
        }
        match ended_by {
            Some(403) => client.forget_rights().await,
            Some(404) => return stop(Phase::Idle, "the kind is no longer served"),
            Some(_) => return stop(Phase::Refused(Instant::now()), "the kind cannot be watched"),
            None => {}
        }
        tokio::time::sleep(REVIEW_AGAIN).await;
    }
}
