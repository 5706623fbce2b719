//! What all parts of one operator have in common.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use cluster::{Cache, Client, Notice};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use crate::controller::{Controller, Id};
use crate::explain::History;
use crate::journal::{Interruption, Journal};
use crate::log::{Level, Log};
use crate::metrics::Snapshot;
use crate::project::Project;
use crate::reason::Reason;
use crate::schedule::Pool;
use crate::{Options, reconcile, workdir};

pub(crate) struct Shared {
    pub(crate) client: Client,
    pub(crate) cache: Cache,
    pub(crate) log: Log,
    pub(crate) options: Options,
    pub(crate) work_root: PathBuf,
    pub(crate) pod_namespace: Option<String>,
    pub(crate) pool: Arc<Pool<Id, Reason>>,
    pub(crate) history: Mutex<History>,
    /// The runs under way.
    pub(crate) active: Mutex<HashMap<Id, Arc<Journal>>>,
    pub(crate) leading: AtomicBool,
    /// By lane. One whose watch has left the project stays, stopped.
    controllers: RwLock<Vec<Arc<Controller>>>,
    lease: Option<String>,
    jobs: AtomicU64,
}

impl Shared {
    pub(crate) fn new(
        client: Client,
        options: Options,
        log: Log,
        lease: Option<String>,
        pod_namespace: Option<String>,
    ) -> std::io::Result<Arc<Self>> {
        let myself = Arc::new(std::sync::OnceLock::<Weak<Self>>::new());
        let handler = Arc::clone(&myself);
        let pool = Pool::start(
            options.max_total_reconciles,
            engine::Plan::STACK_BYTES,
            Box::new(move |turn, slot| {
                if let Some(shared) = handler.get().and_then(Weak::upgrade) {
                    reconcile::take_turn(&shared, turn, slot);
                }
            }),
        )?;
        let notices = log.clone();
        let notify = move |Notice { warning, message }| {
            notices.line(if warning { Level::Warn } else { Level::Info }, "cache", &message);
        };
        let shared = Arc::new(Self {
            cache: Cache::new(client.clone(), options.namespaces.clone(), notify),
            work_root: options.work_root.clone().unwrap_or_else(workdir::default_root),
            history: Mutex::new(History::new(options.history_bytes)),
            active: Mutex::default(),
            leading: AtomicBool::new(false),
            controllers: RwLock::default(),
            jobs: AtomicU64::new(0),
            client,
            log,
            options,
            pool,
            lease,
            pod_namespace,
        });
        myself.get_or_init(|| Arc::downgrade(&shared));
        Ok(shared)
    }

    pub(crate) fn controller(&self, lane: usize) -> Arc<Controller> {
        self.controllers.read()[lane].clone()
    }

    pub(crate) fn controllers(&self) -> Vec<Arc<Controller>> {
        self.controllers.read().clone()
    }

    /// Makes the project's watches the ones that there are. They are started if we lead.
    pub(crate) fn adopt(self: &Arc<Self>, project: &Project) {
        let mut controllers = self.controllers.write();
        for controller in controllers.iter().filter(|controller| project.program(&controller.gvk).is_none()) {
            controller.stop();
        }
        for program in &project.programs {
            let known = controllers.iter().position(|controller| controller.gvk == program.watch.gvk);
            let index = known.unwrap_or_else(|| {
                let new = Controller::new(self, program.clone(), &controllers);
                controllers.push(new);
                controllers.len() - 1
            });
            if self.leading.load(Relaxed) {
                controllers[index].reload(self, program.clone());
            }
        }
    }

    pub(crate) fn lead(self: &Arc<Self>) {
        self.leading.store(true, Relaxed);
        self.controllers().iter().for_each(|controller| controller.start(self));
    }

    pub(crate) fn cancel_runs(&self) {
        let active: Vec<_> = self.active.lock().values().cloned().collect();
        active.iter().for_each(|journal| journal.interrupt(Interruption::Shutdown));
    }

    pub(crate) fn next_job(&self) -> u64 {
        self.jobs.fetch_add(1, Relaxed) + 1
    }

    /// Why `/readyz` fails, if it does.
    pub(crate) fn unready(&self) -> Option<String> {
        let patience = self.options.unready_after;
        let mut problems = self.cache.broken_watches(patience);
        problems.extend(self.controllers().iter().filter_map(|controller| controller.missing(patience)));
        (!problems.is_empty()).then(|| problems.join("\n"))
    }

    pub(crate) fn metrics(&self) -> String {
        let requests = self.client.request_counts().into_iter().map(|count| {
            let code = if count.code == 0 { "<error>".to_owned() } else { count.code.to_string() };
            (count.method.to_owned(), code, count.count)
        });
        let server = self.client.server();
        let snapshot = Snapshot {
            watches: self.controllers().iter().map(|controller| controller.snapshot(self)).collect(),
            host: server.split_once("://").map_or(server, |(_, host)| host).to_owned(),
            requests: requests.collect(),
            lease: self.lease.clone().map(|name| (name, self.leading.load(Relaxed))),
        };
        snapshot.render() + &modules::kubernetes::role_metrics()
    }
}
