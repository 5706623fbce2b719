//! A node that runs no containers. It plays scheduler, kubelet, volume provisioner and load balancer by writing the
//! statuses that they would write.

mod fixtures;
mod pod;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use self::pod::Stage;
use crate::{Api, Change, Json, Mirror, Plane, Result, json};

pub const NODE_NAME: &str = "simulated-node";
/// On a Pod, or on a Namespace for all of its Pods: `ready`, `unready`, `fail`, `no-image` or `succeed`.
pub const SIMULATE_ANNOTATION: &str = "rolecall.dev/simulate";

/// How long a start is put off for [`Pace::busy`] at most, since a role may itself be waiting for the Pod.
const LONGEST_HOLD: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(20);

/// How quickly Pods come up.
pub struct Pace {
    /// The time between two steps in one namespace.
    pub step: Duration,
    /// While this holds, the next step is put off, so that an operator gets to see each one.
    pub busy: Box<dyn Fn() -> bool + Send>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { step: Duration::from_millis(50), busy: Box::new(|| false) }
    }
}

/// The running node. It stops when this is dropped.
pub struct Node {
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    working: AtomicBool,
    stopped: AtomicBool,
}

#[derive(Clone, Copy)]
enum Collection {
    Pods,
    Namespaces,
    Claims,
    Services,
}

impl Node {
    /// The plane's controllers must run too, or nothing makes Pods and binds claims.
    pub fn start(plane: &Plane, pace: Pace) -> Result<Self> {
        let api = plane.api().named(NODE_NAME);
        fixtures::register(&api)?;
        let (sender, changes) = mpsc::channel();
        for (collection, plural) in [
            (Collection::Namespaces, "namespaces"),
            (Collection::Pods, "pods"),
            (Collection::Claims, "persistentvolumeclaims"),
            (Collection::Services, "services"),
        ] {
            let sender = sender.clone();
            api.follow(format!("/api/v1/{plural}"), move |change| sender.send((collection, change)).is_ok());
        }
        let state = Arc::<State>::default();
        let worker = Worker {
            api,
            pace,
            state: state.clone(),
            pods: Mirror::default(),
            namespaces: Mirror::default(),
            stages: HashMap::new(),
            due: HashMap::new(),
        };
        std::thread::spawn(move || worker.run(&changes));
        Ok(Self { state })
    }

    /// Whether every Pod that it knows of is where it should be.
    pub fn is_idle(&self) -> bool {
        !self.state.working.load(Ordering::Relaxed)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::Relaxed);
    }
}

struct Worker {
    api: Api,
    pace: Pace,
    state: Arc<State>,
    pods: Mirror,
    namespaces: Mirror,
    /// Where we last moved each Pod, by uid. A status that somebody else writes afterwards is left alone.
    stages: HashMap<String, Stage>,
    /// When each namespace that has Pods waiting may take its next step.
    due: HashMap<String, Instant>,
}

impl Worker {
    fn run(mut self, changes: &Receiver<(Collection, Change)>) {
        while !self.state.stopped.load(Ordering::Relaxed) {
            let patience = if self.state.working.load(Ordering::Relaxed) { TICK } else { Duration::from_secs(5) };
            match changes.recv_timeout(patience) {
                Ok(first) => std::iter::once(first).chain(changes.try_iter()).for_each(|change| self.absorb(change)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let working = self.advance();
            self.state.working.store(working, Ordering::Relaxed);
        }
    }

    // A write that fails here is made again, because the server's return brings a new listing.
    fn absorb(&mut self, (collection, change): (Collection, Change)) {
        let present = match &change {
            Change::Listed(objects) => &objects[..],
            Change::Written(object) => std::slice::from_ref(object),
            Change::Deleted(_) | Change::Lost => &[],
        };
        match (collection, &change) {
            (Collection::Pods, Change::Deleted(pod)) => {
                self.stages.remove(uid(pod));
                self.pods.update(change);
            }
            (Collection::Pods, _) => self.pods.update(change),
            (Collection::Namespaces, _) => self.namespaces.update(change),
            (Collection::Claims, Change::Deleted(claim)) => drop(fixtures::release(&self.api, claim)),
            (Collection::Claims, _) => present.iter().for_each(|claim| drop(fixtures::provision(&self.api, claim))),
            (Collection::Services, _) => present.iter().for_each(|service| drop(fixtures::expose(&self.api, service))),
        }
    }

    /// Takes the steps that are due, and says whether any Pod had one to take.
    fn advance(&mut self) -> bool {
        let mut at_once = Vec::new();
        let mut paced = BTreeMap::<&str, Vec<(&Json, Stage)>>::new();
        for ((namespace, _), pod) in &self.pods.0 {
            let around = self.namespaces.0.get(&(String::new(), namespace.clone())).unwrap_or(&Json::Null);
            match Stage::next(pod, around, self.stages.get(uid(pod))) {
                Some(stage @ (Stage::Creating | Stage::Removed)) => at_once.push((pod, stage)),
                Some(stage) => paced.entry(namespace).or_default().push((pod, stage)),
                None => {}
            }
        }
        let working = !at_once.is_empty() || !paced.is_empty();

        let now = Instant::now();
        self.due.retain(|namespace, _| paced.contains_key(namespace.as_str()));
        for (namespace, mut waiting) in paced {
            let due = self.due.entry(namespace.to_owned()).or_insert(now + self.pace.step);
            if now < *due || (now < *due + LONGEST_HOLD && (self.pace.busy)()) {
                continue;
            }
            self.due.remove(namespace);
            waiting.sort_by_key(|(pod, _)| pod["metadata"]["creationTimestamp"].as_str());
            // One by one, until there are so many that nobody would follow it.
            waiting.truncate(1 + waiting.len() / 10);
            at_once.append(&mut waiting);
        }

        for (pod, stage) in at_once {
            // The server's refusal of a step is final. If it could not be reached, the next round tries again.
            if self.write(pod, &stage).err().is_none_or(|err| matches!(err.code, Some(400..429))) {
                self.stages.insert(uid(pod).to_owned(), stage);
            }
        }
        working
    }

    fn write(&self, pod: &Json, stage: &Stage) -> Result<()> {
        let (namespace, name) = Mirror::key(pod);
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
        // A StatefulSet reuses names, so every write names the uid.
        let identity = json!({"name": name, "uid": uid(pod)});
        if *stage == Stage::Creating && pod["spec"]["nodeName"].is_null() {
            self.api
                .create(&format!("{path}/binding"), &json!({"metadata": identity, "target": {"name": NODE_NAME}}))?;
        }
        if let Some(status) = stage.status(pod) {
            self.api.patch(&format!("{path}/status"), &json!({"metadata": identity, "status": status}))?;
        }
        if *stage == Stage::Removed {
            self.api.delete_with(&path, &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid(pod)}}))?;
        }
        Ok(())
    }
}

fn uid(object: &Json) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

/// An address that is reserved for documentation, so that a role which calls it reaches no real machine.
fn address(object: &Json) -> String {
    let hash = uid(object).bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    format!("198.51.100.{}", 1 + hash % 254)
}
