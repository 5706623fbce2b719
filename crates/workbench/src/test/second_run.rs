//! Once things are at rest, running a role again should change nothing.

use std::time::{Duration, Instant};

use operator::Finished;
use operator::explain::Task;
use testbed::pause;
use value::Diagnostic;

use super::Context;
use super::case::Runs;
use crate::Result;

const CALM: Duration = Duration::from_millis(300);
/// A case may well end with something that never comes to rest, such as a rollout whose Pods fail.
const LONGEST_WAIT_FOR_REST: Duration = Duration::from_secs(10);

pub(super) fn check(context: &Context<'_>, namespace: &str, runs: &mut Runs) -> Result<Vec<Diagnostic>> {
    await_rest(context, namespace, runs)?;
    let mut finished = run_again(context, runs);
    // A status may just have been catching up with the Pods. One that changes yet again always does.
    let changed = |finished: &Finished| -> Vec<Task> {
        finished.run.tasks.iter().filter(|task| task.result == "changed").cloned().collect()
    };
    let changes: Vec<Task> = finished.iter().flat_map(changed).collect();
    if !changes.is_empty() && changes.iter().all(|task| task.action.ends_with("k8s_status")) {
        finished = run_again(context, runs);
    }

    let mut findings = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for finished in &finished {
        for task in changed(finished).into_iter().filter(|task| seen.insert(task.source.clone())) {
            findings.push(describe(finished, &task));
        }
    }
    Ok(findings)
}

fn describe(finished: &Finished, task: &Task) -> Diagnostic {
    let problem = Diagnostic::error(format!("a second run of {}/{} changed something", finished.kind, finished.name))
        .note(format!("task \"{}\" at {}", task.name, task.source));
    let writes = task.calls.iter().filter(|call| call.changed);
    let writes: Vec<String> = writes.map(|call| format!("{} {}", call.verb, call.object)).collect();
    if writes.is_empty() {
        return problem
            .hint("if the task only looks, give it `changed_when: false`; if this is meant, pass --allow-changes");
    }
    problem
        .note(format!("it sent: {}", writes.join(", ")))
        .hint("look for a time or a random value in what it writes; if this is meant, pass --allow-changes")
}

fn await_rest(context: &Context<'_>, namespace: &str, runs: &mut Runs) -> Result<()> {
    let start = Instant::now();
    let mut still_since = start;
    while still_since.elapsed() < CALM {
        let moving = !runs.take().is_empty() || context.bench.motion(namespace)?.is_some();
        if moving {
            still_since = Instant::now();
        }
        // A slow first run is worth waiting for, though.
        let limit = if context.bench.operator_is_idle() { LONGEST_WAIT_FOR_REST } else { context.timeout };
        if start.elapsed() > limit {
            break;
        }
        pause(start);
    }
    Ok(())
}

fn run_again(context: &Context<'_>, runs: &mut Runs) -> Vec<Finished> {
    runs.take();
    context.bench.with_operator(|operator| operator.rerun_all());
    let start = Instant::now();
    while !context.bench.operator_is_idle() && start.elapsed() < context.timeout {
        pause(start);
    }
    runs.take()
}
