//! `async`: a module under a time limit, and with `poll: 0` on a thread of its own.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use value::{Map, Text, Value};

use super::Surroundings;
use super::attempt::Call;
use super::keywords::seconds;
use super::task::Done;
use super::variables::View;
use crate::inventory::Inventory;
use crate::{Event, Failure, Plan, Role, Task, TaskCx};

/// How many jobs with `poll: 0` one run may have under way.
const MAX_RUNNING_JOBS: usize = 256;

/// A run's jobs, each with its result once it has one.
#[derive(Default)]
pub(crate) struct Jobs {
    results: Mutex<HashMap<String, Option<Map>>>,
    started: AtomicUsize,
}

/// What a job sees of the run that started it.
struct Snapshot {
    variables: Map,
    inventory: Inventory,
    work_dir: PathBuf,
    search_path: Vec<PathBuf>,
}

impl Jobs {
    /// The result of `async_status`; `None` if there is no such job.
    pub(crate) fn status(&self, id: &str) -> Option<Map> {
        let known = self.results.lock().get(id)?.clone();
        Some(described(id, known.is_some(), known.unwrap_or_default()))
    }

    pub(crate) fn forget(&self, id: &str) {
        self.results.lock().remove(id);
    }
}

impl View<'_, '_> {
    pub(super) fn in_background(&self, task: &Task, cx: &TaskCx<'_>, call: &Call, limit: f64) -> Result<Done, Failure> {
        if cx.check_mode {
            return Err(Failure::new("check mode and async cannot be used on same task."));
        }
        let jobs = cx.run_state::<Jobs>();
        let id = format!("j{}.{}", jobs.started.fetch_add(1, Ordering::Relaxed) + 1, std::process::id());
        if self.own_number(task.poll.as_ref())?.is_none_or(|poll| poll > 0.0) {
            let done = run_job(cx, call, limit);
            return Ok(Done { fields: described(&id, true, done.fields), ..done });
        }
        if jobs.results.lock().values().filter(|result| result.is_none()).count() >= MAX_RUNNING_JOBS {
            return Err(Failure::new(format!("more jobs are under way than the limit of {MAX_RUNNING_JOBS}")));
        }

        let variables = self.variable_names().iter().map(|name| (name, self.variable(name))).collect();
        let around = Snapshot {
            variables,
            inventory: self.inventory().clone(),
            work_dir: self.work_dir().to_owned(),
            search_path: self.search_path(),
        };
        let TaskCx { check_mode, diff_mode, no_log, task_env, .. } = cx.clone();
        let (shared, call, job_id) = (Arc::clone(cx.shared), call.clone(), id.clone());
        jobs.results.lock().insert(id.clone(), None);
        let job = move || {
            let cancel = &shared.options.cancel;
            let cx = TaskCx {
                shared: &shared,
                around: &around,
                task: None,
                cancel,
                check_mode,
                diff_mode,
                no_log,
                task_env,
            };
            let fields = run_job(&cx, &call, limit).fields;
            jobs.results.lock().entry(job_id).and_modify(|result| *result = Some(fields));
        };
        let thread = std::thread::Builder::new().name("async".into()).stack_size(Plan::STACK_BYTES).spawn(job);
        thread.map_err(|cause| Failure::new(format!("cannot start the job: {cause}")))?;
        Ok(Done::new(described(&id, false, Map::new().with("failed", 0).with("changed", true))))
    }
}

fn run_job(cx: &TaskCx<'_>, call: &Call, limit: f64) -> Done {
    match cx.cancel.within(seconds(limit), |cancel| call.run(&mut TaskCx { cancel, ..cx.clone() })) {
        (done, false) => done,
        (_, true) => Err(Failure::new(format!("async task did not complete within the requested time - {limit}s"))),
    }
    .unwrap_or_else(Done::from)
}

fn described(id: &str, is_finished: bool, fields: Map) -> Map {
    let fields = fields.with("started", 1).with("finished", i64::from(is_finished));
    fields.with("ansible_job_id", id).with("results_file", format!("~/.ansible_async/{id}"))
}

impl Surroundings for Snapshot {
    fn variable(&self, name: &str) -> Option<Value> {
        self.variables.get(name).cloned()
    }

    fn variable_names(&self) -> Vec<Text> {
        self.variables.keys().map(Value::to_text).collect()
    }

    fn host_variable(&self, name: &str) -> Option<Value> {
        self.variable(name)
    }

    fn host_variable_names(&self) -> Vec<Text> {
        self.variable_names()
    }

    fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    fn work_dir(&self) -> &Path {
        &self.work_dir
    }

    fn search_path(&self) -> Vec<PathBuf> {
        self.search_path.clone()
    }

    fn role(&self) -> Option<&Role> {
        None
    }

    fn emit(&self, _event: &Event<'_>) {}

    fn waits(&self) -> Option<&Cell<usize>> {
        None
    }
}
