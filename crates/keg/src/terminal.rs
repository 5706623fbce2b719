//! Runs an operation for a person who is watching standard error.

use std::cell::RefCell;
use std::io::Write;
use std::time::Instant;

use cluster::Client;
use engine::{Cancel, Secrets};
use readiness::RetryDefaults;
use readiness::script::Sandbox;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Change, Context, Outcome, Plan, Progress, find_helm, run};

pub fn run_in_terminal(client: &Client, plan: &Plan, sandbox: &Sandbox, defaults: &RetryDefaults) -> Outcome {
    let began = Instant::now();
    let step = RefCell::new(("", String::new()));
    let report = |progress: Progress<'_>| match progress {
        Progress::Started { action, subject, .. } => *step.borrow_mut() = (action, subject.into()),
        Progress::Waiting(what) => say("waiting", what),
        Progress::Ended(result) => {
            let (action, subject) = &*step.borrow();
            say(result.map_or("failed", |change| word(action, change)), subject);
        }
    };
    let helm = find_helm(&plan.location.helm_version, |name| std::env::var(name).ok());
    let cancel = Cancel::new();
    cluster::runtime().spawn(cancel_on_signal(cancel.clone()));
    let cx = Context {
        session: &client.session(),
        helm: helm.as_deref(),
        cancel: &cancel,
        secrets: &Secrets::default(),
        report: &report,
        follows: &|_| false,
    };
    let outcome = run(&cx, plan, sandbox, defaults);
    let ending = if outcome.errors.is_empty() { "complete" } else { "failed" };
    say(ending, &format!("{} of {} in {:.1} s", plan.operation, plan.keg_name, began.elapsed().as_secs_f64()));
    outcome
}

/// The first signal ends the operation after the call under way, so that it gives up its lock. The second does not wait.
async fn cancel_on_signal(cancel: Cancel) -> std::io::Result<()> {
    let (mut interrupts, mut terminations) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    loop {
        tokio::select! {
            _ = interrupts.recv() => {}
            _ = terminations.recv() => {}
        }
        if cancel.is_cancelled() {
            std::process::exit(1);
        }
        cancel.cancel();
    }
}

fn word(action: &str, change: Change) -> &'static str {
    match (action, change) {
        ("checkReady", _) => "ready",
        ("getOutputs", _) => "outputs",
        ("remove", Change::Unchanged) => "absent",
        (_, Change::Created) => "created",
        (_, Change::Updated) => "updated",
        (_, Change::Deleted) => "deleted",
        (_, Change::Unchanged | Change::Withheld) => "unchanged",
        (_, Change::Spared) => "not ours",
    }
}

fn say(word: &str, text: &str) {
    let _ = writeln!(std::io::stderr(), "{word:>9} {text}");
}
