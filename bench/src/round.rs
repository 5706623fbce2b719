//! One contestant's turn at some work, in a namespace and under an account of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use testbed::{Api, Call, Change, Json, OperatorProcess, Options, Plane, User, json};
use value::{TextKind, yaml};

use crate::contestant::{Contestant, Who};
use crate::home;

const PATIENCE: Duration = Duration::from_secs(600);

/// A fresh control plane that serves the benchmark's kinds.
pub(crate) fn plane(controllers: bool) -> Plane {
    let plane = Plane::start(Options { audit: true, controllers, ..Options::default() }).unwrap();
    for crd in yaml::parse_all(include_str!("../project/crds.yaml"), TextKind::default()).unwrap() {
        plane.api().apply(&testbed::to_json(&crd).unwrap(), "").unwrap();
        plane.api().backdate_crd(&crd["metadata"]["name"].to_text()).unwrap();
    }
    if controllers {
        plane.start_controllers().unwrap();
    }
    plane
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Memcached,
    Heavy,
}

impl Role {
    pub(crate) fn kind(self) -> &'static str {
        if self == Self::Heavy { "Platform" } else { "Memcached" }
    }
}

pub(crate) struct Round<'a> {
    pub(crate) who: Who,
    pub(crate) api: &'a Api,
    pub(crate) namespace: String,
    pub(crate) user: User,
    pub(crate) role: Role,
    /// The name of a file in `project/watches`.
    pub(crate) watches: String,
    plane: &'a Plane,
    contestant: &'a Contestant,
    resources: Seen,
}

impl<'a> Round<'a> {
    pub(crate) fn new(plane: &'a Plane, contestant: &'a Contestant, role: Role) -> Self {
        static ROUNDS: AtomicUsize = AtomicUsize::new(0);
        let namespace = format!("round-{}", ROUNDS.fetch_add(1, Ordering::Relaxed));
        plane.create_namespace(&namespace).unwrap();
        let user = plane.service_account(&namespace, "operator").unwrap();
        plane.grant_everything(&user).unwrap();
        let (who, api) = (contestant.who, plane.api());
        let prefix = if role == Role::Heavy { "heavy-" } else { "" };
        let watches = format!("{prefix}{}", if who == Who::Rolecall { "following" } else { "plain" });
        let resources =
            Seen::follow(api, api.kind("bench.example.com/v1", role.kind()).unwrap().collection(&namespace));
        Self { who, api, namespace, user, role, watches, plane, contestant, resources }
    }

    /// Three Running Pods for the roles to read.
    pub(crate) fn with_pods(self) -> Self {
        for name in ["cache-a", "cache-b", "cache-c"] {
            self.create_pod(name, "memcached");
            self.api
                .patch(&self.path("pods", &format!("{name}/status")), &json!({"status": {"phase": "Running"}}))
                .unwrap();
        }
        self
    }

    pub(crate) fn create_pod(&self, name: &str, app: &str) {
        let spec = json!({"nodeName": format!("node-of-{name}"), "containers": [{"name": app, "image": app}]});
        let pod = json!({"metadata": {"name": name, "labels": {"app": app}}, "spec": spec});
        self.api.create(&self.collection("pods"), &pod).unwrap();
    }

    pub(crate) fn collection(&self, plural: &str) -> String {
        let group = match plural {
            "deployments" => "apis/apps/v1",
            "memcacheds" | "platforms" => "apis/bench.example.com/v1",
            _ => "api/v1",
        };
        format!("/{group}/namespaces/{}/{plural}", self.namespace)
    }

    pub(crate) fn path(&self, plural: &str, name: &str) -> String {
        format!("{}/{name}", self.collection(plural))
    }

    pub(crate) fn plural(&self) -> String {
        format!("{}s", self.role.kind().to_lowercase())
    }

    /// Starts the contestant. Also gives the seconds until its `/readyz` answered.
    pub(crate) fn start(&self, period: Option<Duration>) -> (OperatorProcess, f64) {
        let mut process =
            OperatorProcess::new(&self.contestant.program, &home().join("project"), &self.user.kubeconfig)
                .env("WATCH_NAMESPACE", &self.namespace);
        if let Some(collections) = std::env::var_os("ANSIBLE_COLLECTIONS_PATH") {
            process = process.env("ANSIBLE_COLLECTIONS_PATH", collections);
        }
        if self.who.reads_watches() {
            process = process.args(&[&format!("--watches-file=watches/{}.yaml", self.watches)]);
        }
        if let Some(period) = period {
            process = process.args(&[&format!("--reconcile-period={}ms", period.as_millis())]);
        }
        let started = Instant::now();
        process.spawn().unwrap();
        while process.probe("/readyz") != Some(200) {
            assert!(process.exit_status().is_none() && started.elapsed() < PATIENCE, "{:?} did not start", self.who);
            thread::sleep(Duration::from_millis(2));
        }
        (process, started.elapsed().as_secs_f64())
    }

    pub(crate) fn create(&self, index: usize, size: usize) -> Json {
        let metadata = json!({"name": name(index)});
        let spec = json!({"size": size});
        let resource =
            json!({"apiVersion": "bench.example.com/v1", "kind": self.role.kind(), "metadata": metadata, "spec": spec});
        self.api.create(&self.collection(&self.plural()), &resource).unwrap()
    }

    pub(crate) fn resize(&self, index: usize, size: usize) {
        self.api.patch(&self.path(&self.plural(), &name(index)), &json!({"spec": {"size": size}})).unwrap();
    }

    /// When the role's status for this size was seen.
    pub(crate) fn status_at(&self, index: usize, size: usize) -> Instant {
        let ending = format!("/{size}");
        self.seen_at(index, |resource| resource["status"]["pods"].as_str().is_some_and(|pods| pods.ends_with(&ending)))
    }

    pub(crate) fn seen_at(&self, index: usize, wanted: impl Fn(&Json) -> bool) -> Instant {
        self.resources.when(&name(index), wanted)
    }

    /// Creates resources as fast as the server takes them. Gives the seconds until all had their status.
    pub(crate) fn fill(&self, count: usize) -> f64 {
        let started = Instant::now();
        in_parallel(count, |index| drop(self.create(index, 3)));
        let last = (0..count).map(|index| self.status_at(index, 3)).max().unwrap();
        (last - started).as_secs_f64()
    }

    /// The contestant's requests so far, without watches.
    pub(crate) fn calls(&self) -> Vec<Call> {
        self.plane.calls(&self.user).unwrap().into_iter().filter(|call| call.verb != "watch").collect()
    }
}

pub(crate) fn name(index: usize) -> String {
    format!("example-{index}")
}

pub(crate) fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    const CLIENTS: usize = 8;
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let work = &work;
            scope.spawn(move || (client..count).step_by(CLIENTS).for_each(work));
        }
    });
}

/// The newest state of each object in a collection, and when it arrived.
pub(crate) struct Seen(Arc<(Mutex<Arrivals>, Condvar)>);

type Arrivals = HashMap<String, (Instant, Json)>;

impl Seen {
    pub(crate) fn follow(api: &Api, collection: String) -> Self {
        let seen = Self(Arc::default());
        let shared = Arc::downgrade(&seen.0);
        api.follow(collection, move |change| {
            let Some(shared) = shared.upgrade() else { return false };
            let objects = match change {
                Change::Listed(objects) => objects,
                Change::Written(object) => vec![object],
                Change::Deleted(_) | Change::Lost => return true,
            };
            for object in objects {
                let name = object["metadata"]["name"].as_str().unwrap().to_owned();
                shared.0.lock().insert(name, (Instant::now(), object));
            }
            shared.1.notify_all();
            true
        });
        seen
    }

    pub(crate) fn when(&self, name: &str, wanted: impl Fn(&Json) -> bool) -> Instant {
        let deadline = Instant::now() + PATIENCE;
        let mut objects = self.0.0.lock();
        loop {
            match objects.get(name) {
                Some((at, object)) if wanted(object) => return *at,
                _ => assert!(!self.0.1.wait_until(&mut objects, deadline).timed_out(), "gave up waiting for {name}"),
            }
        }
    }
}
