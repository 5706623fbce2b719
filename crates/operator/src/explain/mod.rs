//! `rolecall explain`: what the operator remembers of a resource's runs, and how that reaches a user.
//!
//! The types here are the JSON that the operator serves and that `explain --json` prints.

mod beacon;
mod fetch;
mod history;
mod render;

use std::time::Instant;

use cluster::Key;
use serde::{Deserialize, Serialize};

pub(crate) use self::beacon::Beacon;
pub use self::fetch::{Question, Route, fetch};
pub(crate) use self::history::History;
use crate::Counts;
use crate::reason::Reason;
use crate::shared::Shared;

/// The loopback port on which `rolecall run` answers, unless it is given another.
pub const DEFAULT_PORT: u16 = 8889;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub paused: bool,
    /// What the ready check says, if the watch has one.
    pub readiness: Option<String>,
    pub next: Option<NextRun>,
    /// Newest first.
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NextRun {
    pub in_seconds: f64,
    pub trigger: Trigger,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// As in the log.
    pub job: u64,
    /// RFC 3339.
    pub started: String,
    pub seconds: f64,
    pub outcome: Outcome,
    /// Why it failed.
    pub message: Option<String>,
    pub finalizer: bool,
    /// How many runs just like it, with nothing changed, came right before it and are not listed.
    pub repeats: u64,
    pub triggers: Vec<Trigger>,
    pub counts: Counts,
    pub tasks: Vec<Task>,
    /// Tasks that ran before those listed.
    pub omitted_tasks: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    #[default]
    Succeeded,
    Failed,
    /// It ended with `requeue_after`.
    Requeued,
    Running,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trigger {
    pub cause: String,
    pub summary: String,
    pub object: Option<String>,
    pub field: Option<String>,
    pub writer: Option<String>,
    /// How long it was held back to slow a loop.
    pub held_seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub name: String,
    pub action: String,
    /// `FILE:LINE`.
    pub source: String,
    /// `ok`, `changed`, `skipped`, `failed`, `ignored` or `running`.
    pub result: String,
    /// Why it failed, or what `debug` printed.
    pub message: Option<String>,
    /// From the start of the run.
    pub offset_seconds: f64,
    pub seconds: f64,
    pub calls: Vec<Call>,
    pub omitted_calls: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    pub verb: String,
    pub object: String,
    /// False for a read that was answered from memory, and for a write that was skipped.
    pub sent: bool,
    pub changed: bool,
    /// 200 for any success, and 0 where no answer came.
    pub code: u16,
    pub seconds: f64,
}

impl From<&Reason> for Trigger {
    fn from(reason: &Reason) -> Self {
        let trigger = reason.trigger();
        Self {
            cause: reason.cause().into(),
            summary: reason.to_string(),
            object: trigger.and_then(|trigger| trigger.object.as_ref()).map(ToString::to_string),
            field: trigger.and_then(|trigger| trigger.field.clone()),
            writer: trigger.and_then(|trigger| trigger.writer.clone()),
            held_seconds: if let Reason::Event(_, held) = reason { held.as_secs_f64() } else { 0.0 },
        }
    }
}

impl From<&cluster::Call> for Call {
    fn from(call: &cluster::Call) -> Self {
        Self {
            verb: call.verb.into(),
            object: call.to_string().split_off(call.verb.len() + 1),
            sent: !call.remembered,
            changed: call.changed,
            code: call.code,
            seconds: call.duration.as_secs_f64(),
        }
    }
}

/// Where the operator serves a resource. A uid stands for one resource in all its versions, and needs no escaping.
fn path(uid: &str, key: &Key) -> String {
    format!("/explain/{uid}/{}", hex::encode(format!("{}/{}", key.namespace(), key.name())))
}

/// The JSON for a request's path, if that names one of our resources.
pub(crate) fn answer(shared: &Shared, path: &str) -> Option<String> {
    let (uid, key) = path.strip_prefix("/explain/")?.split_once('/')?;
    let key = String::from_utf8(hex::decode(key).ok()?).ok()?;
    let key = key.split_once('/').map(|(namespace, name)| Key::new(namespace, name))?;
    let controllers = shared.controllers();
    let controller =
        controllers.iter().find(|controller| controller.owner(&key).is_some_and(|owner| owner.uid() == uid))?;
    let id = controller.id(&key);
    let under_way = shared.active.lock().get(&id).cloned().map(|journal| journal.peek());
    let past = shared.history.lock().runs(&id);
    let next = shared.pool.inspect(|queue| {
        let (due, reason) = queue.planned(&id)?;
        Some(NextRun {
            in_seconds: due.saturating_duration_since(Instant::now()).as_secs_f64(),
            trigger: reason.into(),
        })
    });
    let paused = controller.owner(&key)?.last_outline().is_ok_and(|outline| crate::is_paused(&outline));
    let readiness = controller.memories.lock().get(&key).and_then(|memory| memory.readiness());
    let explanation = Explanation {
        kind: controller.gvk.kind.clone(),
        namespace: key.namespace().into(),
        name: key.name().into(),
        uid: uid.into(),
        paused,
        readiness,
        next,
        runs: under_way.into_iter().chain(past).collect(),
    };
    serde_json::to_string(&explanation).ok()
}
