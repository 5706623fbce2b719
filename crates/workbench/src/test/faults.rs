//! `--faults`: a case that passes is put through the fault sweep.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cluster::{Client, Connection, Kubeconfig};
use parking_lot::Mutex;
use testbed::faults::{Subject, Sweep, Verdict};
use value::{Diagnostic, Style};

use super::Context;
use super::case::tear_down;
use super::rights::Rights;
use crate::kuttl::Case;
use crate::{Result, say};

/// Each request that is never answered costs a trial this long.
const API_TIMEOUT: Duration = Duration::from_secs(3);

struct Scenario<'a> {
    context: &'a Context<'a>,
    case: &'a Case,
    watched_namespaces: Mutex<Vec<String>>,
}

/// Returns an error for each fault that changed the result.
pub(super) fn sweep(context: &Context<'_>, case: &Case) -> Result<Vec<Diagnostic>> {
    let scenario = Scenario { context, case, watched_namespaces: Mutex::default() };
    let sweep = match Sweep::learn(&context.bench.plane, &scenario, context.timeout) {
        Ok(sweep) => sweep,
        Err(problem) => return Ok(vec![problem.note("when the case was repeated, still with no fault")]),
    };
    let mut trials = sweep.trials(context.options.seed);
    if let Some(text) = &context.options.matching {
        trials.retain(|trial| trial.to_string().contains(text));
        if trials.is_empty() {
            let problem = Diagnostic::error(format!("no fault of this case has \"{text}\" in its description"));
            return Ok(vec![problem.hint("choose the case with --case, and copy the text from a sweep's output")]);
        }
    }
    let chosen = context.options.trials.unwrap_or(usize::MAX).min(trials.len());
    let mut findings = Vec::new();
    for (index, trial) in trials[..chosen].iter().enumerate() {
        let remark = |style, word, why: &str| {
            say::styled_remark(style, format_args!("  {:>3}/{chosen}  {word:<5}  {trial}{why}", index + 1));
        };
        match sweep.run(trial)? {
            Verdict::Held => remark(Style::Dim, "held", ""),
            Verdict::Moot(why) => remark(Style::Yellow, "moot", &format!(" ({why})")),
            Verdict::Broke(problem) => {
                remark(Style::Red, "BROKE", "");
                findings.push(problem.note(format!("the fault: {trial}")));
            }
        }
    }
    Ok(findings)
}

impl Subject for Scenario<'_> {
    fn prepare(&self, namespace: &str) -> Result<PathBuf> {
        let rights = Rights::grant(self.context, namespace)?;
        *self.watched_namespaces.lock() = rights.watched_namespaces;
        Ok(rights.kubeconfig)
    }

    fn start_operator(&self, namespace: &str, kubeconfig: &Path) -> Result<()> {
        let Context { bench, sources, .. } = self.context;
        let (file, timeout) = (Some(Kubeconfig::Path(kubeconfig.into())), Some(API_TIMEOUT));
        let client = Client::connect(&Connection { kubeconfig: file, timeout, ..Connection::default() });
        let options = operator::Options { namespaces: self.watched_namespaces.lock().clone(), ..sources.options() };
        bench
            .start_operator_with(client.map_err(operator::cluster_problem)?, sources, namespace, kubeconfig, options)
            .map(drop)
    }

    fn stop_operator(&self) {
        self.context.bench.stop_operator();
    }

    fn rerun_all(&self) {
        self.context.bench.with_operator(|operator| operator.rerun_all());
    }

    fn is_at_rest(&self, namespace: &str) -> Result<bool> {
        Ok(self.context.bench.motion(namespace)?.is_none())
    }

    fn play(&self, namespace: &str, after_step: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let mut runner = self.context.runner(namespace)?;
        let mut steps = || {
            for step in &self.case.steps {
                runner
                    .run(step)
                    .map_err(|mut problems| problems.swap_remove(0).note(format!("in step {}", step.name)))?;
                if !after_step()? {
                    break;
                }
            }
            Ok(())
        };
        steps().and(tear_down(self.context, &runner))
    }
}
