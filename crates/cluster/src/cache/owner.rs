//! One watched resource: its newest version, what its last run touched, and the operator's own writes to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use http::Method;
use parking_lot::Mutex;
use value::Value;

use super::body::Body;
use super::entry::{Claim, remember};
use super::followers::News;
use super::hold::Hold;
use super::own_writes::{OwnWrite, OwnWrites};
use super::scope::ScopeState;
use super::trigger::changed_field;
use super::{Cause, Event, Run, Trigger, next_id};
use crate::client::{FIELD_MANAGER, Request};
use crate::ownership::Identity;
use crate::raw::{Json, Meta, digest_without};
use crate::{At, Client, Error, Key, ObjectRef, Resource, Result, Session, runtime};

const MAX_CONFLICTS: usize = 8;

/// Cheap to clone. It stands for one uid: once that is deleted or deselected, calls fail with [`Error::Gone`].
#[derive(Clone)]
pub struct Owner(pub(super) Arc<OwnerState>);

pub(super) struct OwnerState {
    pub(super) id: u64,
    pub(super) identity: Identity,
    pub(super) scope: Arc<ScopeState>,
    inner: Mutex<Inner>,
}

struct Inner {
    body: Arc<Body>,
    version: u64,
    trusted: bool,
    /// Digests of the requests that would leave this version as it is.
    harmless: Vec<u64>,
    deleting: bool,
    own_writes: OwnWrites,
    seen: Seen,
    epoch: u32,
    gone: bool,
    triggered: Instant,
    holds: HashMap<u64, Held>,
    /// The kinds that its runs have read for their own sake, rather than to write them.
    looks_at: Vec<u64>,
}

/// The watch's last word, which alone starts runs.
#[derive(Clone, Copy)]
struct Seen {
    version: u64,
    generation: u64,
    deleting: bool,
    annotations: u64,
    labels: u64,
}

struct Held {
    hold: Hold,
    run: u64,
    /// It names its owner only in annotations.
    outlives: bool,
}

impl Owner {
    pub fn key(&self) -> &Key {
        self.0.key()
    }

    pub fn uid(&self) -> &str {
        &self.0.identity.uid
    }

    pub fn resource(&self) -> &Arc<Resource> {
        &self.0.scope.resource
    }

    /// Of the newest version known. It grows with every change, so it tells whether what was derived is still good.
    pub fn resource_version(&self) -> u64 {
        self.0.inner.lock().version
    }

    pub fn is_gone(&self) -> bool {
        self.0.inner.lock().gone
    }

    /// From memory, unless the watch is failing or a write has shown that there is a newer version.
    pub fn object(&self) -> Result<Value> {
        self.0.newest()?.value()
    }

    /// Its `apiVersion`, `kind`, `metadata` (less `managedFields`) and `status`, however deep the rest is.
    pub fn outline(&self) -> Result<Value> {
        outline(Json(&self.0.newest()?.text()?))
    }

    /// As last seen. This never calls the server, so callbacks may use it.
    pub fn last_outline(&self) -> Result<Value> {
        let body = self.0.inner.lock().body.clone();
        outline(Json(&body.text()?))
    }

    /// PUTs the status that `change` makes from the outline, if it makes one. After a conflict it is asked again.
    /// Returns the version that has the status as wanted.
    pub fn update_status(&self, mut change: impl FnMut(&Value) -> Option<Value>) -> Result<u64> {
        self.0.update("status", |object| {
            Ok(change(&outline(object)?).map(|status| object.with("status", Some(&value::json::to_string(&status)))))
        })
    }

    /// PUTs the object if `change` alters its finalizers. After a conflict it is asked again.
    pub fn update_finalizers(&self, mut change: impl FnMut(&mut Vec<String>)) -> Result<()> {
        let updated = self.0.update("", |object| {
            let metadata = object.get("metadata");
            let before: Vec<String> =
                metadata.get("finalizers").elements().into_iter().map(|name| name.text().into()).collect();
            let mut after = before.clone();
            change(&mut after);
            Ok((after != before).then(|| {
                let finalizers = value::json::to_string(&Value::from(after));
                object.with("metadata", Some(&metadata.with("finalizers", Some(&finalizers))))
            }))
        });
        updated.map(drop)
    }

    /// For one run. When it is dropped, whatever earlier runs touched and this one did not is forgotten.
    pub fn session(&self) -> Session {
        let state = &self.0;
        let identity = state.scope.options.inject_owner.then(|| state.identity.clone());
        Session::of_run(state.client().clone(), identity, Run::new(state.clone()))
    }
}

fn outline(object: Json<'_>) -> Result<Value> {
    let [api_version, kind, metadata, status] = object.pick(["apiVersion", "kind", "metadata", "status"]);
    let metadata = Json(&metadata.with("managedFields", None)).parse()?;
    let mut outline = value::value!({"apiVersion": api_version.parse()?, "kind": kind.parse()?, "metadata": metadata});
    if let Ok(status) = status.parse() {
        outline.make_map().insert("status", status);
    }
    Ok(outline)
}

impl Seen {
    fn of(meta: &Meta<'_>) -> Self {
        let (annotations, labels) = (digest_without(meta.annotations, []), digest_without(meta.labels, []));
        Self { version: meta.version, generation: meta.generation, deleting: meta.deleting, annotations, labels }
    }
}

impl OwnerState {
    pub(super) fn new(scope: &Arc<ScopeState>, key: Key, object: Json<'_>, meta: &Meta<'_>, epoch: u32) -> Arc<Self> {
        let inner = Inner {
            body: scope.packer.pack(object.0),
            version: meta.version,
            trusted: true,
            harmless: Vec::new(),
            deleting: meta.deleting,
            own_writes: OwnWrites::default(),
            seen: Seen::of(meta),
            epoch,
            gone: false,
            triggered: Instant::now(),
            holds: HashMap::new(),
            looks_at: Vec::new(),
        };
        let identity =
            Identity { object: ObjectRef { resource: scope.resource.clone(), key }, uid: meta.uid.as_ref().into() };
        Arc::new(Self { id: next_id(), identity, scope: scope.clone(), inner: Mutex::new(inner) })
    }

    pub(super) fn key(&self) -> &Key {
        &self.identity.object.key
    }

    pub(super) fn client(&self) -> &Client {
        &self.scope.shared.client
    }

    pub(super) fn epoch(&self) -> u32 {
        self.inner.lock().epoch
    }

    /// When another writer last gave it a reason to run.
    pub(super) fn triggered(&self) -> Instant {
        self.inner.lock().triggered
    }

    pub(super) fn is_deleting(&self) -> bool {
        self.inner.lock().deleting
    }

    pub(super) fn is_at(&self, at: At<'_>) -> bool {
        at.resource.id == self.scope.resource.id
            && at.name == self.key().name()
            && at.namespace == self.key().namespace()
    }

    pub(super) fn is_named_by(&self, claim: &Claim) -> bool {
        claim.scope == self.scope.id && claim.key == *self.key()
    }

    pub(super) fn run(&self, trigger: Trigger) {
        let mut inner = self.inner.lock();
        if inner.gone {
            return;
        }
        if !trigger.own {
            inner.triggered = Instant::now();
        }
        drop(inner);
        (self.scope.report)(Event::Run(self.key().clone(), trigger));
    }

    pub(super) fn wake(&self, resource: &Arc<Resource>, news: &News) {
        let object = news.key.clone().map(|key| ObjectRef { resource: resource.clone(), key });
        self.run(Trigger { object, writer: news.writer.clone(), ..Trigger::new(Cause::ReadChanged) });
    }

    pub(super) fn reported(&self, object: Json<'_>, meta: &Meta<'_>, epoch: u32) {
        let (now, options) = (Seen::of(meta), &self.scope.options);
        let mut inner = self.inner.lock();
        inner.epoch = epoch;
        let before = std::mem::replace(&mut inner.seen, now);
        if now.version == before.version && now.version > 0 {
            return;
        }
        let cause = if now.deleting && !before.deleting {
            Some(Cause::Deleting)
        } else if now.generation != before.generation || now.generation == 0 {
            Some(Cause::Edited)
        } else if options.watch_annotations && now.annotations != before.annotations {
            Some(Cause::Annotations)
        } else {
            (options.watch_labels && now.labels != before.labels).then_some(Cause::Labels)
        };
        if cause.is_some() {
            inner.triggered = Instant::now();
        }
        let former = inner.body.clone();
        inner.store(&self.scope, object.0, meta);
        drop(inner);
        let Some(cause) = cause else { return (self.scope.report)(Event::Updated(self.key().clone())) };
        let versions = former.value_once().ok().zip(object.parse().ok()).filter(|_| cause != Cause::Deleting);
        let field = versions.and_then(|(before, after)| changed_field(&before, &after));
        let writer = meta.other_writer().filter(|_| cause != Cause::Deleting);
        let trigger = Trigger { field, writer, ..Trigger::new(cause) };
        let attributed = self.inner.lock().own_writes.attribute(now.version, trigger);
        attributed.into_iter().for_each(|trigger| self.run(trigger));
    }

    /// Call this before a write to the resource goes out.
    pub(super) fn begin_write(self: &Arc<Self>) -> OwnWrite {
        let mut inner = self.inner.lock();
        inner.own_writes.begin();
        OwnWrite::new(self.clone(), inner.version)
    }

    pub(super) fn end_write(&self, made: Option<u64>) {
        let mut inner = self.inner.lock();
        // The write that takes off the last finalizer deletes the resource, and its answer does not say so.
        inner.trusted &= !inner.deleting;
        let attributed = inner.own_writes.end(made);
        drop(inner);
        attributed.into_iter().for_each(|trigger| self.run(trigger));
    }

    /// Takes in the answer to a read or write of the resource itself. False if that shows it to be ours no longer.
    pub(super) fn answered(&self, answer: &Result<String>) -> bool {
        let meta = answer.as_ref().ok().map(|answer| (answer, Meta::of(Json(answer))));
        let ours = meta.filter(|(_, meta)| meta.uid == *self.identity.uid && self.scope.selector.may_match(meta));
        let mut inner = self.inner.lock();
        let Some((answer, meta)) = ours else {
            inner.trusted = false;
            return false;
        };
        inner.store(&self.scope, answer, &meta);
        inner.trusted = true;
        true
    }

    pub(super) fn distrust(&self) {
        self.inner.lock().trusted = false;
    }

    pub(super) fn recall(&self) -> Option<(Arc<Body>, u64)> {
        let failing = self.scope.is_failing(self.key());
        let inner = self.inner.lock();
        (inner.trusted && !inner.gone && !failing).then(|| (inner.body.clone(), inner.version))
    }

    pub(super) fn is_harmless(&self, request: u64, version: u64) -> bool {
        let inner = self.inner.lock();
        inner.version == version && inner.harmless.contains(&request)
    }

    pub(super) fn remember(&self, request: u64, version: u64) {
        let mut inner = self.inner.lock();
        if inner.version == version && version > 0 {
            remember(&mut inner.harmless, request);
        }
    }

    fn newest(&self) -> Result<Arc<Body>> {
        if let Some((body, _)) = self.recall() {
            return Ok(body);
        }
        if self.inner.lock().gone {
            return Err(Error::Gone);
        }
        let answer = runtime().block_on(self.client().call(&Request::get(self.identity.object.at().url()?)));
        match (self.answered(&answer), answer) {
            (true, _) => Ok(self.inner.lock().body.clone()),
            (false, Err(error)) if !error.is_not_found() => Err(error),
            (false, _) => Err(Error::Gone),
        }
    }

    fn update(
        self: &Arc<Self>,
        subresource: &str,
        mut change: impl FnMut(Json<'_>) -> Result<Option<String>>,
    ) -> Result<u64> {
        let at = self.identity.object.at().part(subresource);
        let url = at.url()?.param("fieldManager", FIELD_MANAGER);
        let mut conflicts = 0;
        loop {
            let object = self.newest()?.text()?;
            let Some(changed) = change(Json(&object))? else { return Ok(Meta::of(Json(&object)).version) };
            let request = Request::new(Method::PUT, url.clone()).body(changed);
            match self.write_itself(at, || runtime().block_on(self.client().call(&request))) {
                Err(error) if error.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                // It may be the status subresource that is missing, and not the object.
                Err(error) if error.is_not_found() => return self.newest().and(Err(error)),
                answer => return answer.map(|answer| Meta::of(Json(&answer)).version),
            }
        }
    }

    /// Keeps something for this run and the next. `make` is called, with no lock held, only if no earlier run has it.
    pub(super) fn hold(&self, id: u64, run: u64, make: impl FnOnce() -> Hold) {
        if let Some(held) = self.inner.lock().holds.get_mut(&id) {
            held.run = held.run.max(run);
            return;
        }
        let held = Held { hold: make(), run, outlives: false };
        let rival = self.inner.lock().holds.insert(id, held);
        drop(rival);
    }

    pub(super) fn set_outlives(&self, id: u64, outlives: bool) {
        self.inner.lock().holds.entry(id).and_modify(|held| held.outlives = outlives);
    }

    pub(super) fn look_at(&self, resource: &Resource) {
        let looks_at = &mut self.inner.lock().looks_at;
        if !looks_at.contains(&resource.id) {
            looks_at.push(resource.id);
        }
    }

    pub(super) fn looks_at(&self, resource: &Resource) -> bool {
        self.inner.lock().looks_at.contains(&resource.id)
    }

    pub(super) fn finish_run(&self, run: u64) {
        let mut inner = self.inner.lock();
        // A finalizer touches little, and what the runs before it left behind is still to be told.
        let (gone, deleting) = (inner.gone, inner.deleting);
        let unused: Vec<_> =
            inner.holds.extract_if(|_, held| gone || (held.run < run && !(deleting && held.outlives))).collect();
        drop(inner);
        drop(unused);
    }

    /// Returns the objects that outlive it.
    pub(super) fn forget(&self) -> Vec<ObjectRef> {
        let mut inner = self.inner.lock();
        inner.gone = true;
        let holds = std::mem::take(&mut inner.holds);
        drop(inner);
        let mut left: Vec<_> =
            holds.values().filter(|held| held.outlives).filter_map(|held| held.hold.to_ref()).collect();
        left.sort_by_cached_key(ToString::to_string);
        left
    }
}

impl Inner {
    fn store(&mut self, scope: &ScopeState, object: &str, meta: &Meta<'_>) {
        if meta.version > self.version || meta.version == 0 {
            (self.body, self.version, self.deleting) = (scope.packer.pack(object), meta.version, meta.deleting);
            self.harmless.clear();
        }
    }
}
