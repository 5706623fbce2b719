//! One watch at work: it finds its kind, and turns what happens to its resources into places in the queue.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use cluster::{Cause, Event, Key, ObjectRef, Owner, Resource, Scope, ScopeOptions, Trigger};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use value::Value;

use crate::metrics::{WatchMetrics, WatchSnapshot};
use crate::project::Program;
use crate::reason::{Reason, echo};
use crate::reconcile::Memory;
use crate::schedule::pace::{RetryBudget, Streaks};
use crate::schedule::{IN_FLIGHT, Keyed, Priority, Want};
use crate::shared::Shared;
use crate::watches::{Gvk, Watch};
use crate::workdir::WorkDirs;
use crate::{Options, conditions};

/// Lets a burst of changes to what a role has read count as one.
const DEBOUNCE: Duration = Duration::from_millis(20);
const FIRST_SEARCH_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_SEARCH_PAUSE: Duration = Duration::from_secs(5);
const LOGGER: &str = "controller";

/// One resource of one watch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id {
    pub(crate) lane: usize,
    pub(crate) key: Key,
}

impl Keyed for Id {
    fn lane(&self) -> usize {
        self.lane
    }
}

pub(crate) struct Controller {
    pub(crate) gvk: Gvk,
    /// As controller-runtime would have it, with the group in front where two kinds have one name.
    pub(crate) name: String,
    pub(crate) metrics: Arc<WatchMetrics>,
    pub(crate) dirs: Arc<WorkDirs>,
    pub(crate) retries: Mutex<RetryBudget>,
    pub(crate) pulses: Mutex<HashMap<Key, Pulse>>,
    /// A resource's entry is away during its turn.
    pub(crate) memories: Mutex<HashMap<Key, Memory>>,
    lane: usize,
    workers: usize,
    program: RwLock<Arc<Program>>,
    link: RwLock<Link>,
    /// Counts the times that the watch was started or stopped, so that an outdated search for its kind can tell.
    epoch: AtomicU64,
    synced: AtomicBool,
}

/// What must be known of a resource even during its turn.
#[derive(Default)]
pub(crate) struct Pulse {
    pub(crate) streaks: Streaks,
    pub(crate) paused: bool,
    /// In seconds since 1970.
    pub(crate) created: i64,
}

enum Link {
    Off,
    Starting,
    /// Since when its kind could not be found, and why.
    Missing(Instant, String),
    Watching(Scope),
}

impl Controller {
    pub(crate) fn new(shared: &Shared, program: Arc<Program>, others: &[Arc<Self>]) -> Arc<Self> {
        let gvk = program.watch.gvk.clone();
        let usual = format!("{}-{}-controller", gvk.kind, gvk.version).to_lowercase();
        let is_taken = others.iter().any(|other| other.name == usual);
        let limit = program.max_concurrent_reconciles.or(shared.options.max_concurrent_reconciles);
        Arc::new(Self {
            name: if is_taken { format!("{}-{usual}", gvk.group) } else { usual },
            metrics: Arc::default(),
            dirs: Arc::new(WorkDirs::new(&shared.work_root, &gvk)),
            retries: Mutex::default(),
            pulses: Mutex::default(),
            memories: Mutex::default(),
            lane: shared.pool.add_lane(limit),
            workers: limit.unwrap_or(IN_FLIGHT),
            program: RwLock::new(program),
            link: RwLock::new(Link::Off),
            epoch: AtomicU64::new(0),
            synced: AtomicBool::new(false),
            gvk,
        })
    }

    pub(crate) fn id(&self, key: &Key) -> Id {
        Id { lane: self.lane, key: key.clone() }
    }

    pub(crate) fn program(&self) -> Arc<Program> {
        self.program.read().clone()
    }

    pub(crate) fn owner(&self, key: &Key) -> Option<Owner> {
        self.with_scope(|scope| scope.owner(key)).flatten()
    }

    pub(crate) fn resource(&self) -> Option<Arc<Resource>> {
        self.with_scope(|scope| scope.resource().clone())
    }

    fn keys(&self) -> Vec<Key> {
        self.with_scope(Scope::keys).unwrap_or_default()
    }

    fn with_scope<T>(&self, read: impl FnOnce(&Scope) -> T) -> Option<T> {
        match &*self.link.read() {
            Link::Watching(scope) => Some(read(scope)),
            _ => None,
        }
    }

    /// Starts watching, as soon as the cluster serves the kind.
    pub(crate) fn start(self: &Arc<Self>, shared: &Arc<Shared>) {
        let epoch = self.relink(Link::Starting);
        let (controller, weak) = (Arc::clone(self), Arc::downgrade(shared));
        if let Err(error) =
            thread::Builder::new().name("discovery".into()).spawn(move || controller.search(&weak, epoch))
        {
            self.note_missing(shared, epoch, &error);
        }
    }

    pub(crate) fn stop(&self) {
        self.relink(Link::Off);
    }

    /// Runs `program` from now on, first for every resource that exists.
    pub(crate) fn reload(self: &Arc<Self>, shared: &Arc<Shared>, program: Arc<Program>) {
        let wanted = scope_options(&program.watch, &shared.options);
        let before = std::mem::replace(&mut *self.program.write(), program);
        if self.resource().is_some() && wanted == scope_options(&before.watch, &shared.options) {
            self.rerun_all(shared, &Reason::Reload);
        } else {
            self.start(shared);
        }
    }

    pub(crate) fn rerun_all(&self, shared: &Shared, reason: &Reason) {
        self.keys().iter().for_each(|key| self.enqueue(shared, key, reason.clone().want(), Duration::ZERO));
    }

    pub(crate) fn enqueue(&self, shared: &Shared, key: &Key, want: Want<Reason>, delay: Duration) {
        shared.pool.add(&self.id(key), want, delay);
    }

    /// Whether resources that exist may not have reached the queue yet.
    pub(crate) fn is_starting(&self) -> bool {
        match *self.link.read() {
            Link::Starting => true,
            Link::Watching(_) => !self.synced.load(SeqCst),
            Link::Off | Link::Missing(..) => false,
        }
    }

    /// Why the watch has not been able to start for at least this long.
    pub(crate) fn missing(&self, at_least: Duration) -> Option<String> {
        match &*self.link.read() {
            Link::Missing(since, why) if since.elapsed() >= at_least => Some(why.clone()),
            _ => None,
        }
    }

    pub(crate) fn snapshot(&self, shared: &Shared) -> WatchSnapshot {
        let created = |(key, pulse): (&Key, &Pulse)| (key.clone(), pulse.created);
        WatchSnapshot {
            gvk: self.gvk.clone(),
            controller: self.name.clone(),
            metrics: self.metrics.clone(),
            load: shared.pool.load(self.lane),
            workers: self.workers,
            resources: self.pulses.lock().iter().map(created).collect(),
        }
    }

    fn relink(&self, new: Link) -> u64 {
        let mut link = self.link.write();
        let _dropped_after_the_lock = std::mem::replace(&mut *link, new);
        self.synced.store(false, SeqCst);
        let epoch = self.epoch.fetch_add(1, SeqCst) + 1;
        drop(link);
        epoch
    }

    fn search(self: Arc<Self>, shared: &Weak<Shared>, epoch: u64) {
        let mut pause = FIRST_SEARCH_PAUSE;
        while let Some(shared) = shared.upgrade().filter(|_| self.epoch.load(SeqCst) == epoch) {
            let found = shared.client.resource(&self.gvk.api_version(), &self.gvk.kind);
            match found.and_then(|resource| self.watch(&shared, resource, epoch)) {
                Ok(()) => return,
                Err(error) => self.note_missing(&shared, epoch, &error),
            }
            drop(shared);
            thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_SEARCH_PAUSE);
        }
    }

    fn note_missing(&self, shared: &Shared, epoch: u64, why: &dyn std::fmt::Display) {
        let mut link = self.link.write();
        if self.epoch.load(SeqCst) == epoch && matches!(*link, Link::Starting) {
            *link = Link::Missing(Instant::now(), format!("the watch on {} cannot start: {why}", self.gvk.kind));
            let line = shared.log.error(LOGGER, "Waiting for the kind; if it is a CRD, install it");
            line.with("controller", &self.name).with("error", why);
        }
    }

    fn watch(self: &Arc<Self>, shared: &Arc<Shared>, resource: Arc<Resource>, epoch: u64) -> cluster::Result<()> {
        let options = scope_options(&self.program().watch, &shared.options);
        let (controller, operator) = (Arc::downgrade(self), Arc::downgrade(shared));
        let report = move |event| {
            if let Some((controller, shared)) = controller.upgrade().zip(operator.upgrade()) {
                controller.hear(&shared, event);
            }
        };
        // The first events wait for this lock, so none finds the scope missing.
        let mut link = self.link.write();
        if self.epoch.load(SeqCst) == epoch {
            *link = Link::Watching(shared.cache.scope(resource, options, report)?);
            shared
                .log
                .info(LOGGER, "Starting workers")
                .with("controller", &self.name)
                .with_json("worker count", self.workers);
        }
        Ok(())
    }

    /// This runs on the runtime, so it must not wait for the cluster or the disk.
    fn hear(self: &Arc<Self>, shared: &Arc<Shared>, event: Event) {
        match event {
            Event::Run(key, trigger) if trigger.cause == Cause::Startup => {
                let outline = self.owner(&key).and_then(|owner| owner.last_outline().ok());
                let is_behind = outline.is_some_and(|outline| is_behind(&self.program().watch, &outline));
                let priority = if is_behind { Priority::Repair } else { Priority::Resync };
                self.enqueue(shared, &key, Want::Run(priority, Reason::Startup), Duration::ZERO);
            }
            Event::Run(key, trigger) => self.triggered(shared, &key, trigger),
            Event::Updated(key) => {
                if self.pulses.lock().get(&key).is_some_and(|pulse| pulse.paused) {
                    self.enqueue(shared, &key, Want::Check, Duration::ZERO);
                }
            }
            Event::Gone(key, left) => {
                self.tell_of_leftovers(shared, &key, &left);
                self.pulses.lock().remove(&key);
                self.enqueue(shared, &key, Reason::Gone.want(), Duration::ZERO);
            }
            Event::Synced => {
                self.synced.store(true, SeqCst);
                let (controller, shared) = (Arc::clone(self), Arc::clone(shared));
                cluster::runtime().spawn_blocking(move || controller.sweep(&shared));
            }
        }
    }

    fn triggered(&self, shared: &Shared, key: &Key, trigger: Trigger) {
        let held =
            echo(&trigger).and_then(|echo| Some(self.pulses.lock().get_mut(key)?.streaks.delay(echo, Instant::now())));
        let held = held.unwrap_or_default();
        if !held.is_zero() {
            self.metrics.slowed.inc();
        }
        let delay = if trigger.cause == Cause::ReadChanged { held.max(DEBOUNCE) } else { held };
        self.enqueue(shared, key, Reason::Event(Box::new(trigger), held).want(), delay);
    }

    fn tell_of_leftovers(&self, shared: &Shared, key: &Key, left: &[ObjectRef]) {
        if !left.is_empty() {
            let objects: Vec<_> = left.iter().map(ToString::to_string).collect();
            let line = shared.log.warn(
                LOGGER,
                "Objects outside the resource's namespace are left behind; a finalizer could delete them",
            );
            line.with("name", key.name()).with("namespace", key.namespace()).with("objects", objects.join(", "));
        }
    }

    fn sweep(&self, shared: &Shared) {
        let Some(resource) = self.resource() else { return };
        let is_gone = |namespace: &str, name: &str| {
            self.with_scope(|scope| scope.is_synced() && scope.owner(&Key::new(namespace, name)).is_none())
                == Some(true)
        };
        if let Err(error) = self.dirs.sweep(resource.namespaced, is_gone) {
            shared.log.warn(LOGGER, "Failed to remove old working directories").with("error", error);
        }
    }
}

/// Whether the resource was made, edited or deleted while no operator ran.
fn is_behind(watch: &Watch, outline: &Value) -> bool {
    let (metadata, status) = (&outline["metadata"], &outline["status"]);
    let edited =
        conditions::observed_generation(status).is_some_and(|seen| Some(seen) != metadata["generation"].as_int());
    !metadata["deletionTimestamp"].is_none() || (watch.manage_status && (edited || !conditions::has_run(status)))
}

fn scope_options(watch: &Watch, options: &Options) -> ScopeOptions {
    let selectors = [watch.selector.as_str(), options.label_selector.as_str()];
    ScopeOptions {
        selector: selectors.into_iter().filter(|terms| !terms.is_empty()).collect::<Vec<_>>().join(","),
        inject_owner: options.inject_owner_ref,
        watch_dependents: watch.watch_dependent_resources,
        watch_cluster_scoped: watch.watch_cluster_scoped_resources,
        blacklist: watch
            .blacklist
            .iter()
            .cloned()
            .map(|Gvk { group, version, kind }| cluster::Gvk { group, version, kind })
            .collect(),
        follow_reads: watch.follow_reads,
        watch_annotations: watch.watch_annotations_changes,
        watch_labels: watch.watch_labels_changes,
    }
}
