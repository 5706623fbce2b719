//! When a run's write is skipped, and what its answer teaches.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use value::Value;

use super::followers::Authors;
use super::owner::OwnerState;
use super::reads::{Answer, Intent, LastRead, Run, object_id};
use super::table::{Effects, State, Table};
use crate::client::FIELD_MANAGER;
use crate::raw::{Json, Meta, digest};
use crate::{At, Error, Key, Patch, Result};

/// How long a live read speaks for the write that follows it.
const READ_LASTS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Hash)]
pub(crate) enum Verb<'a> {
    Create,
    Replace,
    Patch(Patch<'a>),
    Delete,
}

#[derive(Clone, Copy)]
pub(crate) struct Write<'a> {
    pub(crate) at: At<'a>,
    pub(crate) verb: Verb<'a>,
    /// As the role gave it, with no owner added.
    pub(crate) body: &'a Value,
    pub(crate) json: &'a str,
}

impl Write<'_> {
    fn digest(self) -> u64 {
        digest((self.verb, self.at.subresource, self.json))
    }

    /// Whether sending it again would leave its result as it is.
    fn is_idempotent(self) -> bool {
        matches!(self.verb, Verb::Replace | Verb::Patch(Patch::Strategic | Patch::Merge | Patch::Apply { .. }))
            && !self.is_conditional()
    }

    fn is_conditional(self) -> bool {
        !self.body["metadata"]["resourceVersion"].is_none()
    }

    /// What stands for it among the requests that leave this version as it is. Most also hold for later versions that
    /// differ only in status; those that can see or set status do not.
    fn mark(self, table: &Table, version: u64) -> u64 {
        let blind_to_status = table.has_status() && self.at.subresource.is_empty() && self.is_idempotent();
        digest((self.digest(), (!blind_to_status).then_some(version)))
    }

    /// If so, a new version in the answer is someone else's, and followers must hear of it.
    fn asks_nothing_of(self, object: &Value) -> bool {
        matches!(self.verb, Verb::Patch(kind @ (Patch::Strategic | Patch::Merge)) if holds(object, self.body, kind == Patch::Strategic))
    }

    /// The patches that would only repeat a create: its answer already holds all that they would set.
    fn repeats(self, answer: &Value) -> impl Iterator<Item = Self> {
        // Lists are replaced or merged whole, and a built-in kind's items get the same defaults either way.
        let group = &self.at.resource.group;
        let built_in = !group.contains('.') || group.ends_with(".k8s.io");
        let strategic = (built_in && holds(answer, self.body, true)).then_some(Patch::Strategic);
        let merge = holds(answer, self.body, false).then_some(Patch::Merge);
        strategic.into_iter().chain(merge).map(move |patch| Self { verb: Verb::Patch(patch), ..self })
    }
}

fn holds(object: &Value, wanted: &Value, defaults_in_lists: bool) -> bool {
    match (object, wanted) {
        (Value::Map(object), Value::Map(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| object.get(key).is_some_and(|field| holds(field, wanted, defaults_in_lists))),
        (Value::List(items), Value::List(wanted)) if defaults_in_lists => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(item, wanted)| holds(item, wanted, true))
        }
        _ => !wanted.is_none() && object.same(wanted),
    }
}

impl Run {
    pub(crate) fn write(&self, write: Write<'_>, send: impl FnOnce() -> Result<String>) -> Result<Answer> {
        let (at, id) = (write.at, object_id(write.at));
        let basis = self.basis(write, id);
        let is_successor = |basis: &LastRead| basis.value["metadata"]["uid"].as_str() != Some(&*self.identity().uid);
        // The status of a new resource with the same name is not this run's to tell.
        if at.subresource == "status" && self.owner.is_at(at) && basis.as_ref().is_some_and(is_successor) {
            return Err(Error::Gone);
        }
        if let Some(basis) = basis.as_ref().filter(|basis| self.is_harmless(write, id, basis.version)) {
            return Ok(Answer::remembered(basis.value.clone()));
        }
        let before = basis.as_ref().map(|basis| basis.version);
        let answer = match self.owner.is_at(at) {
            true => self.write_owner(write, before, send),
            false => self.write_other(write, id, basis, send),
        };
        if answer.as_ref().is_err_and(|error| error.code().is_none_or(|code| code >= 500)) {
            self.in_the_dark.store(true, Ordering::SeqCst);
        }
        let (value, version) = answer?;
        Ok(Answer { value, remembered: false, changed: before != Some(version) })
    }

    /// The object as this run may take it to be.
    fn basis(&self, write: Write<'_>, id: u64) -> Option<LastRead> {
        let last = self.last_read.lock().take().filter(|last| last.id == id && last.when.elapsed() < READ_LASTS);
        if !write.at.is_whole() || matches!(write.verb, Verb::Create | Verb::Delete) {
            return None;
        }
        last.or_else(|| {
            let (body, version) = self.recall(write.at, id, Intent::Edit)?;
            Some(LastRead { id, version, value: body.value().ok()?, when: std::time::Instant::now() })
        })
    }

    fn is_harmless(&self, write: Write<'_>, id: u64, version: u64) -> bool {
        if self.owner.is_at(write.at) {
            return self.owner.is_harmless(write.digest(), version);
        }
        let (table, key) = self.hold(write.at, id);
        let mark = write.mark(&table, version);
        table.with(|state, effects| {
            let known = state.entry(&key).known.as_ref();
            let harmless =
                known.is_some_and(|known| known.trusted && known.version == version && known.harmless.contains(&mark));
            if harmless {
                self.follow_if_ownerless(write, &table, state, &key, version, effects);
            }
            harmless
        })
    }

    fn write_owner(
        &self,
        write: Write<'_>,
        before: Option<u64>,
        send: impl FnOnce() -> Result<String>,
    ) -> Result<(Value, u64)> {
        let answer = self.owner.write_itself(write.at, send)?;
        let version = Meta::of(Json(&answer)).version;
        if matches!(write.verb, Verb::Delete) || !write.at.is_whole() {
            self.owner.distrust();
        } else if write.is_idempotent() || before == Some(version) {
            self.owner.remember(write.digest(), version);
        }
        Ok((Json(&answer).parse()?, version))
    }

    fn write_other(
        &self,
        write: Write<'_>,
        id: u64,
        basis: Option<LastRead>,
        send: impl FnOnce() -> Result<String>,
    ) -> Result<(Value, u64)> {
        let (at, before) = (write.at, basis.as_ref().map(|basis| basis.version));
        let idle = basis.is_some_and(|basis| write.asks_nothing_of(&basis.value));
        // A generated name is not known in time to hear of the object's events, so such an object is not remembered.
        let key = (!at.name.is_empty()).then(|| self.hold(at, id).1);
        let table = self.table(at.resource, at.namespace);
        table.with(|state, _| {
            state.authors.begin(self.owner.id);
            key.iter().for_each(|key| state.entry(key).busy += 1);
        });
        let answer = send();
        let text = answer.as_deref().ok();
        let value = answer.as_ref().map_err(Clone::clone).and_then(|answer| Json(answer).parse());
        let stored = at.is_whole() && !matches!(write.verb, Verb::Delete);
        let sighting =
            text.filter(|_| stored).and_then(|text| table.sight(text, Some(self.visitor()), self.follows_write(write)));
        let version = sighting.as_ref().map_or(0, |sighting| sighting.meta.version);
        if answer.is_ok() && at.subresource.is_empty() {
            self.owner
                .set_outlives(id, sighting.as_ref().is_some_and(|sighting| self.is_outlived_by(&sighting.claims)));
        }
        let harmless: Vec<u64> = match (&value, write.verb) {
            (Ok(value), Verb::Create) => write.repeats(value).map(|patch| patch.mark(&table, version)).collect(),
            (Ok(_), _) if write.is_idempotent() || before == Some(version) => vec![write.mark(&table, version)],
            _ => Vec::new(),
        };
        table.with(|state, effects| {
            let mark = note_write(state, write.at, Some(write.verb), text).filter(|_| !idle);
            state.authors.finish(self.owner.id, mark, effects);
            if let Some(sighting) = &sighting {
                self.adopt(&table, state, &sighting.claims);
            }
            let Some(key) = &key else { return };
            let entry = state.entry(key);
            entry.busy -= 1;
            match sighting {
                Some(mut sighting) => {
                    sighting.written_by = mark.map(|_| self.owner.id);
                    entry.answered(key, sighting, effects);
                    if let Some(known) = entry.known.as_mut().filter(|known| known.version == version) {
                        harmless.iter().for_each(|request| known.remember(*request));
                    }
                    self.follow_if_ownerless(write, &table, state, key, version, effects);
                }
                None if answer.as_ref().is_err_and(|error| error.code() == Some(415)) => {}
                None => entry.distrust(),
            }
            state.tidy(key, true, effects);
        });
        Ok((value?, version))
    }

    /// These two writes leave an object with no owner, so nothing else would repair it.
    fn follows_write(&self, write: Write<'_>) -> bool {
        let disowns =
            matches!(write.verb, Verb::Replace | Verb::Patch(Patch::Apply { .. })) && write.at.subresource.is_empty();
        disowns && self.follows(Intent::Look)
    }

    fn follow_if_ownerless(
        &self,
        write: Write<'_>,
        table: &Arc<Table>,
        state: &mut State,
        key: &Key,
        version: u64,
        effects: &mut Effects,
    ) {
        if self.follows_write(write) && state.entry(key).claims.is_empty() {
            table.start(state);
            let overtaken = state.entry(key).is_past(version);
            self.follow(state, key, version, false, overtaken, effects);
        }
    }
}

impl OwnerState {
    /// Its kind has a table too, if runs have read others of that kind.
    pub(super) fn write_itself(self: &Arc<Self>, at: At<'_>, send: impl FnOnce() -> Result<String>) -> Result<String> {
        let table = self.scope.shared.existing_table(at.resource, at.namespace);
        table.iter().for_each(|table| table.with(|state, _| state.authors.begin(self.id)));
        let write = self.begin_write();
        let answer = send();
        self.answered(&answer);
        write.answered(answer.as_deref().unwrap_or_default());
        if let Some(table) = table {
            table.with(|state, effects| {
                state.objects.get_mut(self.key()).into_iter().for_each(|entry| entry.distrust());
                let mark = note_write(state, at, None, answer.as_deref().ok());
                state.authors.finish(self.id, mark, effects);
            });
        }
        answer
    }
}

/// Lets lists know of a write. Returns what its event will be known by, if the answer's version is this write's doing.
fn note_write(state: &mut State, at: At<'_>, verb: Option<Verb<'_>>, answer: Option<&str>) -> Option<u64> {
    answer.map(Json).and_then(|answer| {
        let meta = Meta::of(answer);
        if meta.name.is_empty() || !at.is_whole() {
            state.lists.written(&Meta { name: at.name.into(), namespace: at.namespace.into(), ..Meta::default() });
            return Some(if meta.version > 0 {
                meta.version
            } else {
                Authors::deletion_mark(&answer.get("details").get("uid").text())
            });
        }
        state.lists.written(&meta);
        // A write that changes nothing returns the version that someone else made.
        let manager = match verb {
            Some(Verb::Delete | Verb::Create) => return Some(meta.version),
            Some(Verb::Patch(Patch::Apply { manager, .. })) => manager,
            _ => FIELD_MANAGER,
        };
        let writers = meta.last_writers();
        (writers.is_empty() || writers.iter().any(|writer| writer == manager)).then_some(meta.version)
    })
}
