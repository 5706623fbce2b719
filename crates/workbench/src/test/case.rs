use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use operator::Finished;
use operator::explain::Outcome;
use testbed::json;
use value::{Diagnostic, Severity};

use super::rights::Rights;
use super::{Context, second_run};
use crate::Result;
use crate::bench::failures;
use crate::kuttl::{Case, Runner};
use crate::objects::{self, Address};

/// The operator's runs during one case.
pub(super) struct Runs {
    news: Receiver<Finished>,
    /// The last one of each resource.
    last: BTreeMap<(String, String, String), Finished>,
}

impl Runs {
    /// Those that have finished since the last call.
    pub(super) fn take(&mut self) -> Vec<Finished> {
        let finished: Vec<Finished> = self.news.try_iter().collect();
        let key = |run: &Finished| (run.kind.clone(), run.namespace.clone(), run.name.clone());
        self.last.extend(finished.iter().map(|run| (key(run), run.clone())));
        finished
    }

    /// Why each resource whose last run failed did so, which is often why a step did.
    fn explain(&mut self) -> Vec<Diagnostic> {
        self.take();
        self.last.values().filter(|last| last.run.outcome == Outcome::Failed).flat_map(failures).collect()
    }
}

/// Runs `case` with an operator of its own, and returns what is wrong.
pub(super) fn run(context: &Context<'_>, case: &Case, namespace: &str) -> Result<Vec<Diagnostic>> {
    let bench = context.bench;
    bench.plane.create_namespace(namespace)?;
    let mut rights = Rights::grant(context, namespace)?;
    let options = operator::Options { namespaces: rights.watched_namespaces.clone(), ..context.sources.options() };
    let mut runner = context.runner(namespace)?;
    let kubeconfig = rights.kubeconfig.clone();

    let (ended, end) = mpsc::channel::<()>();
    let findings = std::thread::scope(|scope| {
        let (_ended, rights) = (ended, &mut rights);
        scope.spawn(move || {
            while end.recv_timeout(Duration::from_millis(100)) == Err(mpsc::RecvTimeoutError::Timeout) {
                rights.make_up_for_refusals(bench);
            }
            rights.make_up_for_refusals(bench);
        });
        let news = bench.start_operator(context.sources, namespace, &kubeconfig, options)?;
        let mut runs = Runs { news, last: BTreeMap::new() };
        let mut findings = steps(context, case, &mut runner, &mut runs)?;
        if let Err(problem) = tear_down(context, &runner) {
            findings.push(problem.note("while the case was cleaned up"));
            findings.extend(runs.explain());
        }
        bench.stop_operator();
        Ok::<_, Diagnostic>(findings)
    })?;
    bench.plane.api().delete(&format!("/api/v1/namespaces/{namespace}"))?;
    bench.plane.check_alive()?;

    let mut distinct = Vec::new();
    for finding in findings.into_iter().chain(rights.report(&context.sources.layout)) {
        if !distinct.contains(&finding) {
            distinct.push(finding);
        }
    }
    Ok(distinct)
}

fn steps(context: &Context<'_>, case: &Case, runner: &mut Runner<'_>, runs: &mut Runs) -> Result<Vec<Diagnostic>> {
    let mut findings = Vec::new();
    for (index, step) in case.steps.iter().enumerate() {
        if let Err(problems) = runner.run(step) {
            findings.extend(problems.into_iter().map(|problem| problem.note(format!("in step {}", step.name))));
            findings.extend(runs.explain());
            break;
        }
        // After a deletion there may be nothing left to run again.
        if case.steps.get(index + 1).is_none_or(|next| !next.delete.is_empty()) {
            let mut changes = second_run::check(context, runner.namespace, runs)?;
            if context.options.allow_changes {
                changes.iter_mut().for_each(|change| change.severity = Severity::Warning);
            }
            findings.append(&mut changes);
        }
    }
    Ok(findings)
}

/// Deletes the case's resources while the operator can still run their finalizers, and then all else that it made.
pub(super) fn tear_down(context: &Context<'_>, runner: &Runner<'_>) -> Result<()> {
    let api = runner.api;
    let mut resources = Vec::new();
    for watch in &context.sources.watches {
        let Ok(kind) = api.kind(&watch.gvk.api_version(), &watch.gvk.kind) else { continue };
        let found = api.list(&kind.collection(runner.namespace))?;
        let found = found.iter().map(|object| Address::new(&kind, object));
        resources.extend(found.filter(|address| kind.namespaced || runner.created.contains(address)));
    }
    let outcome = objects::delete_and_wait(api, &resources, context.timeout);
    if outcome.is_err() {
        // Or the next case's operator would inherit them.
        resources.iter().for_each(|stuck| drop(api.patch(&stuck.path, &json!({"metadata": {"finalizers": null}}))));
    }
    // A Namespace takes many seconds to go. What lies in the case's own goes with it.
    let inside = format!("/namespaces/{}/", runner.namespace);
    let outside: Vec<Address> =
        runner.created.iter().rev().filter(|made| !made.path.contains(&inside)).cloned().collect();
    outcome.and(objects::delete_and_wait(api, &outside, context.timeout))
}
