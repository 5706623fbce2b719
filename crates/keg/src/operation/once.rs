//! An operation from start to end on one thread, as the driver runs it.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use cluster::Cache;
use readiness::script::{Input, Sandbox, Script};
use readiness::{RetryDefaults, Verdict};
use value::{Diagnostic, Map, Value, value};

use super::{Change, Context, Errors, Operation, Progress, Result};
use crate::{Plan, api_error};

#[derive(Debug, Default)]
pub struct Outcome {
    pub outputs: Map,
    /// Empty after a success.
    pub errors: Errors,
}

impl Outcome {
    /// `{status, outputs, errors}`, as `rolecall keg run --json` prints it.
    pub fn to_value(&self) -> Value {
        let status = if self.errors.is_empty() { "COMPLETE" } else { "FAILED" };
        let errors: Vec<_> = self.errors.iter().map(ToString::to_string).collect();
        value!({"status": status, "outputs": (&self.outputs), "errors": errors})
    }
}

/// Holds the keg's lock throughout.
pub fn run(cx: &Context<'_>, plan: &Plan, sandbox: &Sandbox, defaults: &RetryDefaults) -> Outcome {
    let mut operation = match Operation::begin(cx, plan, false) {
        Ok(operation) => operation,
        Err(error) => return Outcome { errors: vec![error], ..Outcome::default() },
    };
    let changed = operation.change(&plan.items.iter().collect::<Vec<_>>());
    let mut outcome = match changed.and_then(|()| operation.run_scripts(sandbox, defaults).map_err(|error| vec![error]))
    {
        Ok(outputs) => Outcome { outputs, errors: Vec::new() },
        Err(errors) => Outcome { errors, outputs: Map::new() },
    };
    let cleaned = operation.remove(&operation.short_lived(outcome.errors.is_empty()));
    outcome.errors.extend(cleaned.err().into_iter().flatten());
    if plan.removes_keg && outcome.errors.is_empty() {
        outcome.errors.extend(operation.remove_keg().err().into_iter().flatten());
    }
    outcome
}

impl Operation<'_> {
    /// Waits until the ready check passes, and gives the outputs.
    fn run_scripts(&mut self, sandbox: &Sandbox, defaults: &RetryDefaults) -> Result<Map> {
        let (cx, plan) = (self.cx, self.plan);
        let mut outputs = Map::new();
        if plan.ready.is_none() && plan.outputs.is_none() {
            return Ok(outputs);
        }
        let contents = self.contents()?;
        let objects: Vec<_> = contents.all().cloned().collect();
        let namespaces = objects.iter().map(|object| object.key.namespace().into()).collect();
        let (changed, changes) = mpsc::sync_channel(1);
        let cache = Cache::new(cx.session.client().clone(), namespaces, drop);
        let cancelled = changed.clone();
        let _waker = cx.cancel.on_cancel(move || _ = cancelled.try_send(()));
        let subscription = cache.subscribe(&objects, move || _ = changed.try_send(()));
        let read = || -> Result<Input> {
            let input =
                contents.read(&subscription, &plan.props).map_err(|it| api_error("read the keg's objects", &it))?.0;
            input.all_objects().for_each(|object| cx.secrets.add_object(object));
            Ok(input)
        };
        let step = |script: &Script, work: &mut dyn FnMut() -> Result<()>| {
            cx.step(script.entry.name(), &script.name, None, || work().map(|()| Change::Unchanged))
        };

        if let Some((script, retries)) = &plan.ready {
            let schedule = retries.schedule(defaults);
            let (mut first, mut awaited) = (None, String::new());
            step(script, &mut || loop {
                let reason = match sandbox.run(script, &read()?).verdict(script) {
                    Verdict::Ready => return Ok(()),
                    Verdict::Failed(reason) => return Err(Diagnostic::error(reason)),
                    Verdict::NotReady(reason) => reason,
                };
                let waited = first.get_or_insert_with(Instant::now).elapsed();
                if let Some(exhausted) = schedule.exhausted(waited) {
                    return Err(Diagnostic::error(exhausted).note(reason));
                }
                if reason != awaited {
                    (cx.report)(Progress::Waiting(&cx.secrets.mask(&reason)));
                    awaited = reason;
                }
                self.store.confirm()?;
                let _ = changes.recv_timeout(schedule.interval().min(schedule.patience() - waited));
                cx.pause(Duration::ZERO)?;
            })?;
        }
        if let Some(script) = &plan.outputs {
            step(script, &mut || {
                let report = sandbox.run(script, &read()?);
                if let Verdict::Failed(reason) = report.verdict(script) {
                    return Err(Diagnostic::error(reason));
                }
                outputs = report.outputs;
                Ok(())
            })?;
        }
        Ok(outputs)
    }
}
