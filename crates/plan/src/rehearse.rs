//! One resource's run, with every write a dry run.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use cluster::{Client, ObjectRef, Planned, Session};
use engine::{Effect, Event, Secrets, Status};
use operator::explain::Outcome;
use operator::watches::Target;
use operator::{Project, Rehearsal, cluster_problem};
use parking_lot::Mutex;
use value::{Diagnostic, Value};

use crate::choose::{Candidate, Given};
use crate::{Change, Doubt};

/// What a run of one resource would do.
pub struct Outlook {
    pub resource: ObjectRef,
    /// Why the operator would run nothing for it, if so: `deselected`, `paused` or `terminating`.
    pub passed_over: Option<&'static str>,
    /// It is being deleted, so this is its finalizer's run.
    pub finalizer: bool,
    pub changes: Vec<Change>,
    pub withheld: Vec<Withheld>,
    pub errors: Vec<Diagnostic>,
}

/// A task that a plan may not run.
#[derive(PartialEq)]
pub struct Withheld {
    pub name: String,
    pub action: String,
    /// `FILE:LINE`.
    pub source: String,
}

/// What the runs of all resources share.
pub(crate) struct Stage<'a> {
    pub(crate) client: &'a Client,
    pub(crate) project: &'a Project,
    pub(crate) given: &'a [Given],
    pub(crate) inject_owner: bool,
    pub(crate) timeout: Duration,
}

impl Stage<'_> {
    pub(crate) fn rehearse(&self, resource: &Candidate<'_>) -> Outlook {
        let mut outlook = Outlook {
            resource: resource.object.clone(),
            passed_over: None,
            finalizer: false,
            changes: Vec::new(),
            withheld: Vec::new(),
            errors: Vec::new(),
        };
        let secrets = Secrets::default();
        self.given.iter().for_each(|given| secrets.add_object(&given.manifest.object));
        if let Err(error) = outlook.fill(self, resource) {
            outlook.errors.push(secrets.redact_diagnostic(error));
        }
        outlook
    }
}

impl Outlook {
    fn fill(&mut self, stage: &Stage<'_>, resource: &Candidate<'_>) -> Result<(), Diagnostic> {
        let Stage { client, project, given, inject_owner, timeout } = *stage;
        let Candidate { watch, object: address } = resource;
        let mut session = Session::plan(client);
        let mut baseline = HashMap::new();
        for given in given {
            baseline.insert(given.object.clone(), given.apply(&session)?);
        }
        let object = session.get(address.at()).map_err(cluster_problem)?;
        baseline.insert(address.clone(), object.clone());
        if inject_owner {
            session.own(address.clone(), &object);
        }

        let finalizer = watch.finalizer.as_ref().map(|finalizer| Value::from(finalizer.name.as_str()));
        let is_held = finalizer.as_ref().is_some_and(|ours| object["metadata"]["finalizers"].items().contains(ours));
        self.finalizer = !object["metadata"]["deletionTimestamp"].is_none();
        self.passed_over = if !cluster::would_select(&watch.selector, &object) {
            Some("deselected")
        } else if operator::is_paused(&object) {
            Some("paused")
        } else {
            (self.finalizer && !is_held).then_some("terminating")
        };
        if self.passed_over.is_some() {
            return Ok(());
        }

        let scratch = tempfile::tempdir().map_err(|error| Diagnostic::io("write to", &std::env::temp_dir(), error))?;
        let notes = Arc::new(Notes { session: Arc::new(session), taken: Mutex::default() });
        let (finished, met) = project.run_once(watch, &object, &notes.session, notes.clone(), scratch.path(), timeout);
        let (mut planned, taken) = (notes.session.planned(), std::mem::take(&mut *notes.taken.lock()));
        self.withheld = taken.withheld;
        if matches!(watch.target, Target::Keg(_)) {
            // A package's steps are in the record alone, as no engine sends events for them.
            let steps = finished.run.tasks.into_iter().filter(|step| step.result == Status::Withheld.name());
            self.withheld.extend(steps.map(|step| Withheld {
                name: step.name,
                action: "helm".into(),
                source: step.source,
            }));
        }
        self.errors = finished.failures;
        if self.errors.is_empty() && finished.run.outcome == Outcome::Failed {
            self.errors.push(Diagnostic::error(finished.run.message.unwrap_or_default()));
        }
        planned.sort_by_key(|planned| planned.last_write);
        let released = self.finalizer && finished.run.outcome == Outcome::Succeeded;
        if let Some(finalizer) = finalizer.filter(|_| !is_held || released) {
            toggle_finalizer(&mut planned, address, &object, &finalizer);
        }

        planned
            .iter()
            .flat_map(|planned| [&planned.before, &planned.after])
            .flatten()
            .for_each(|version| met.add_object(version));
        for Planned { object, before, after, certain, last_write } in planned {
            let doubt = match taken.sure_until {
                Some(sure_until) if last_write > sure_until => Some(Doubt::AfterWithheldTask),
                _ => (!certain).then_some(Doubt::NotCheckedByServer),
            };
            let (before, private) = (baseline.remove(&object).or(before), taken.private.contains(&object));
            self.changes.extend(Change::between(object, [before, after], &met, private, doubt));
        }
        Ok(())
    }
}

/// The operator's own write around the run.
fn toggle_finalizer(planned: &mut Vec<Planned>, address: &ObjectRef, object: &Value, finalizer: &Value) {
    let index = planned.iter().position(|planned| planned.object == *address).unwrap_or_else(|| {
        let (before, after) = (Some(object.clone()), Some(object.clone()));
        planned.push(Planned { object: address.clone(), before, after, certain: true, last_write: 0 });
        planned.len() - 1
    });
    let Some(after) = &mut planned[index].after else { return };
    let names = after.entry(&["metadata", "finalizers"]);
    let added = (!names.items().contains(finalizer)).then_some(finalizer);
    *names = names.items().iter().filter(|name| *name != finalizer).chain(added).cloned().collect();
}

/// What the run's events say of its writes.
struct Notes {
    session: Arc<Session>,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    withheld: Vec<Withheld>,
    /// The number of the last write before anything was withheld.
    sure_until: Option<usize>,
    /// The number of the last write before the task under way.
    task_began: usize,
    /// What tasks under `no_log` have written.
    private: HashSet<ObjectRef>,
}

impl Rehearsal for Notes {
    fn permits(&self, effect: Effect) -> bool {
        let harmless = matches!(effect, Effect::ReadOnly | Effect::Cluster);
        if !harmless {
            self.taken.lock().sure_until.get_or_insert(self.session.planned_writes());
        }
        harmless
    }

    fn event(&self, event: &Event<'_>) {
        let taken = &mut *self.taken.lock();
        match event {
            Event::TaskStart(_) => taken.task_began = self.session.planned_writes(),
            Event::Item(result) | Event::TaskEnd(result) => {
                if result.no_log && self.session.planned_writes() > taken.task_began {
                    let written =
                        self.session.planned().into_iter().filter(|planned| planned.last_write > taken.task_began);
                    taken.private.extend(written.map(|planned| planned.object));
                }
                if result.status == Status::Withheld {
                    taken.sure_until.get_or_insert(self.session.planned_writes());
                    let task = result.info.task;
                    let source = format!("{}:{}", task.span().source().display_path(), task.span().line());
                    let withheld =
                        Withheld { name: result.info.name().into(), action: task.action_name.to_string(), source };
                    if !taken.withheld.contains(&withheld) {
                        taken.withheld.push(withheld);
                    }
                }
            }
            _ => {}
        }
    }
}
