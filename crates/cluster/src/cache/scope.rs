//! The full watch on one kind of resource, and which of its changes start a run.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};

use super::body::Packer;
use super::owner::OwnerState;
use super::selector::Selector;
use super::{Cache, Cause, Health, Owner, Shared, Trigger, next_id, watch_name};
use crate::ownership::Link;
use crate::raw::{Json, Meta};
use crate::task::Task;
use crate::watch::{Change, Step, Watcher};
use crate::{Gvk, Key, ObjectRef, Resource, Result};

/// One entry of `watches.yaml`, as far as the cluster is concerned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScopeOptions {
    /// A label selector, applied by the server.
    pub selector: String,
    /// Without this there are no dependents either.
    pub inject_owner: bool,
    pub watch_dependents: bool,
    pub watch_cluster_scoped: bool,
    /// Kinds that are never watched or served from memory.
    pub blacklist: Vec<Gvk>,
    pub follow_reads: bool,
    pub watch_annotations: bool,
    pub watch_labels: bool,
}

impl Default for ScopeOptions {
    fn default() -> Self {
        Self {
            selector: String::new(),
            inject_owner: true,
            watch_dependents: true,
            watch_cluster_scoped: false,
            blacklist: Vec::new(),
            follow_reads: false,
            watch_annotations: false,
            watch_labels: false,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    Run(Key, Trigger),
    /// The resource changed in a way that starts no run.
    Updated(Key),
    /// It was deleted or deselected, and all that we knew of it is forgotten. With it come the objects that name it only
    /// in their annotations, which nothing will delete. A successor of the same name follows as `Run`.
    Gone(Key, Vec<ObjectRef>),
    /// Every resource that existed at the start has been reported.
    Synced,
}

/// Watches until it is dropped.
pub struct Scope {
    state: Arc<ScopeState>,
    _tasks: Vec<Task>,
}

pub(super) struct ScopeState {
    pub(super) id: u64,
    pub(super) shared: Arc<Shared>,
    pub(super) resource: Arc<Resource>,
    pub(super) options: ScopeOptions,
    pub(super) selector: Selector,
    pub(super) packer: Packer,
    pub(super) parts: Vec<Part>,
    pub(super) report: Box<dyn Fn(Event) + Send + Sync>,
    unsynced: AtomicUsize,
}

/// The share of one watched namespace.
#[derive(Default)]
pub(super) struct Part {
    pub(super) namespace: String,
    pub(super) health: Mutex<Health>,
    owners: RwLock<HashMap<Key, Arc<OwnerState>>>,
}

impl Cache {
    /// The callback must not block. It may come before this returns, and from any thread.
    pub fn scope(
        &self,
        resource: Arc<Resource>,
        options: ScopeOptions,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Scope> {
        let namespaces = if resource.namespaced { self.0.namespaces.clone() } else { vec![String::new()] };
        let watch =
            |namespace: &String| Watcher::whole(&self.0.client, resource.all(namespace).labels(&options.selector));
        let watchers: Vec<Watcher> = namespaces.iter().map(watch).collect::<Result<_>>()?;
        let state = Arc::new(ScopeState {
            id: next_id(),
            shared: self.0.clone(),
            selector: Selector::parse(&options.selector, ""),
            packer: Packer::default(),
            unsynced: AtomicUsize::new(namespaces.len()),
            parts: namespaces.into_iter().map(|namespace| Part { namespace, ..Part::default() }).collect(),
            report: Box::new(report),
            resource,
            options,
        });
        self.0.scopes.write().push(state.clone());
        let tasks = watchers.into_iter().enumerate().map(|(part, watcher)| {
            let mut progress = Progress { scope: state.clone(), part, epoch: 0, synced: false };
            Task::spawn(watcher.run(move |step| {
                progress.step(step);
                ControlFlow::Continue(())
            }))
        });
        Ok(Scope { _tasks: tasks.collect(), state })
    }
}

impl Scope {
    pub fn resource(&self) -> &Arc<Resource> {
        &self.state.resource
    }

    pub fn owner(&self, key: &Key) -> Option<Owner> {
        self.state.owner(key).map(Owner)
    }

    pub fn keys(&self) -> Vec<Key> {
        self.state.parts.iter().flat_map(|part| part.owners.read().keys().cloned().collect::<Vec<_>>()).collect()
    }

    pub fn is_synced(&self) -> bool {
        self.state.unsynced.load(Ordering::SeqCst) == 0
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.state.shared.scopes.write().retain(|scope| scope.id != self.state.id);
        self.state.clear();
    }
}

impl ScopeState {
    pub(super) fn owner(&self, key: &Key) -> Option<Arc<OwnerState>> {
        self.part(key)?.owners.read().get(key).cloned()
    }

    pub(super) fn is_failing(&self, key: &Key) -> bool {
        self.part(key).is_none_or(|part| part.health.lock().0.is_some())
    }

    pub(super) fn blacklists(&self, resource: &Resource) -> bool {
        self.options.blacklist.iter().any(|gvk| gvk.names(resource))
    }

    /// Whether changes to a kind of dependent, tied to its owner in this way, start runs.
    pub(super) fn watches(&self, resource: &Resource, link: Link) -> bool {
        let ScopeOptions { inject_owner, watch_dependents, watch_cluster_scoped, .. } = self.options;
        let in_reach = link == Link::Reference || resource.namespaced || watch_cluster_scoped;
        inject_owner && watch_dependents && in_reach && !self.blacklists(resource)
    }

    fn part(&self, key: &Key) -> Option<&Part> {
        self.parts.iter().find(|part| part.namespace.is_empty() || part.namespace == key.namespace())
    }

    /// Owners refer back to their scope, so it would never be freed with any in it.
    fn clear(&self) {
        for part in &self.parts {
            let owners = std::mem::take(&mut *part.owners.write());
            drop(owners);
        }
    }
}

struct Progress {
    scope: Arc<ScopeState>,
    part: usize,
    epoch: u32,
    synced: bool,
}

impl Progress {
    fn step(&mut self, step: Step<'_>) {
        let (scope, part) = (&self.scope, &self.scope.parts[self.part]);
        let notice = part.health.lock().note(&step);
        if let Some((warning, news)) = notice {
            scope.shared.notify(warning, format!("{} {news}", watch_name(&scope.resource, &part.namespace)));
        }
        match step {
            Step::Listing(_) => self.epoch += 1,
            Step::Object(Change::Deleted, object) => self.remove(&Meta::of(object).key()),
            Step::Object(_, object) => self.object(Json(&object.with_kind(&scope.resource))),
            Step::Listed => {
                let owners: Vec<_> =
                    part.owners.read().values().filter(|owner| owner.epoch() != self.epoch).cloned().collect();
                owners.iter().for_each(|owner| self.remove(owner.key()));
                if !std::mem::replace(&mut self.synced, true) && scope.unsynced.fetch_sub(1, Ordering::SeqCst) == 1 {
                    (scope.report)(Event::Synced);
                }
            }
            Step::Connected | Step::Expired | Step::Failed(_) => {}
        }
    }

    fn object(&self, object: Json<'_>) {
        let (scope, meta) = (&self.scope, Meta::of(object));
        let key = meta.key();
        if let Some(owner) = scope.owner(&key).filter(|owner| *owner.identity.uid == meta.uid) {
            return owner.reported(object, &meta, self.epoch);
        }
        self.remove(&key);
        let owner = OwnerState::new(scope, key.clone(), object, &meta, self.epoch);
        scope.parts[self.part].owners.write().insert(key, owner.clone());
        owner.run(Trigger::new(if self.synced { Cause::Created } else { Cause::Startup }));
    }

    fn remove(&self, key: &Key) {
        let owner = self.scope.parts[self.part].owners.write().remove(key);
        if let Some(owner) = owner {
            (self.scope.report)(Event::Gone(key.clone(), owner.forget()));
        }
    }
}

impl Drop for Progress {
    /// An event may have been under way when the scope was dropped.
    fn drop(&mut self) {
        self.scope.clear();
    }
}
