//! `rolecall dev`: the project's samples and its operator, live.

mod board;
mod samples;
mod saves;
mod settle;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use operator::Finished;
use project::check::Topic;
use testbed::{Change, Program};
use value::{Diagnostic, Severity, Style};

use self::board::Board;
use self::settle::Verdict;
use crate::bench::{Bench, install_crds};
use crate::kuttl::{Runner, Shell, Step};
use crate::sources::{Sources, last_of};
use crate::{Result, environment, say};

const NAMESPACE: &str = "default";
/// Slow enough to watch.
const POD_STEP: Duration = Duration::from_millis(400);

pub struct DevOptions {
    pub dir: PathBuf,
    pub watches_file: PathBuf,
    /// Exit as soon as the samples have settled, and fail if that takes longer than this.
    pub once: Option<Duration>,
}

enum Event {
    /// News of the collection at this path.
    Objects(String, Change),
    Ran(Box<Finished>),
    Saved(Vec<PathBuf>),
}

struct Dev {
    sources: Sources,
    /// `check` finds no error in them, so they are worth keeping when a later version has one.
    is_sound: bool,
    board: Board,
    followed: HashSet<String>,
    sender: Sender<Event>,
    bench: Bench,
}

pub fn dev(options: &DevOptions) -> Result<()> {
    let sources = Sources::read(&options.dir, &options.watches_file)?;
    let setup_dir = sources.dir.join("config/dev");
    let setup = Step::of_folder(&setup_dir)?;
    if options.once.is_some() && sources.layout.samples.is_empty() && !setup_dir.exists() {
        return Err(Diagnostic::error("there are no samples to wait for")
            .hint("put a custom resource in config/samples, and list it in the kustomization.yaml there"));
    }
    let (sender, events) = mpsc::channel();
    if options.once.is_none() {
        let sender = sender.clone();
        saves::watch(&sources.dir, move |files| sender.send(Event::Saved(files)).is_ok())?;
    }

    let bench = Bench::start(&sources, false, POD_STEP)?;
    bench.exit_on_interrupt(if options.once.is_some() { 130 } else { 0 })?;
    environment::provide_mentioned(&bench.plane, &[setup_dir]);
    let (api, kubeconfig) = (bench.plane.api().clone(), bench.plane.kubeconfig().to_owned());
    let shell = Shell::new(bench.environment(&sources, NAMESPACE, &kubeconfig), NAMESPACE)?;
    let timeout = Duration::from_secs(120);
    // Stand-ins that the setup starts live as long as its runner.
    let mut runner = Runner { api: &api, namespace: NAMESPACE, shell, timeout, created: Vec::new() };
    runner.run(&setup).map_err(last_of)?;

    let report = sources.check();
    let mut dev = Dev {
        sources,
        is_sound: report.errors().next().is_none(),
        board: Board::new(),
        followed: HashSet::new(),
        sender,
        bench,
    };
    dev.start_operator(&kubeconfig)?;
    if options.once.is_none() {
        dev.invite(&kubeconfig);
    }
    say::remark("");
    // Such as why a status lags behind its Pods.
    let advice =
        report.findings.iter().filter(|finding| finding.topic == Topic::Watches).map(|finding| &finding.diagnostic);
    advice.filter(|advice| advice.severity == Severity::Note).for_each(say::problem);
    dev.board = Board::new();
    dev.follow();
    let installed = samples::install(&dev.bench.plane, &dev.sources.layout.samples, None);
    match options.once {
        Some(limit) => installed.and_then(|()| dev.until_settled(&events, limit)),
        None => {
            installed.unwrap_or_else(|problem| say::problem(&problem));
            loop {
                dev.absorb(&events, Duration::from_secs(1))?;
            }
        }
    }
}

impl Dev {
    fn start_operator(&self, kubeconfig: &Path) -> Result<()> {
        let options = operator::Options { explain_port: Some(0), ..self.sources.options() };
        let runs = self.bench.start_operator(&self.sources, NAMESPACE, kubeconfig, options)?;
        self.bench.with_operator(|operator| operator.advertise_explain()).transpose()?;
        let sender = self.sender.clone();
        std::thread::spawn(move || runs.into_iter().try_for_each(|run| sender.send(Event::Ran(Box::new(run))).ok()));
        Ok(())
    }

    fn invite(&self, kubeconfig: &Path) {
        let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
        let bin = environment::provide(&self.bench.plane, Program::Kubectl);
        let path = bin.map(|bin| format!(" PATH=\"$PATH\":{}", quote(&bin))).unwrap_or_default();
        say::remark("\nTo use it, in another terminal:\n");
        say::styled_remark(Style::Bold, format_args!("  export KUBECONFIG={}{path}", quote(kubeconfig)));
        let layout = &self.sources.layout;
        if let Some(sample) = layout.samples.iter().find(|sample| layout.crd(sample.group(), sample.kind()).is_some()) {
            let kind = sample.kind().to_lowercase();
            let within = sample.namespace().map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
            say::remark(format_args!("  kubectl get {kind},pods{within}"));
            say::remark(format_args!("  rolecall explain {kind}/{}{within}", sample.name()));
        }
        say::remark(format_args!("  tail -f {}", quote(&self.bench.log_file())));
        say::remark("\nSaving a file reloads the project. Ctrl-C stops, and leaves nothing behind.");
    }

    /// Starts showing the kinds that are watched and not yet shown.
    fn follow(&mut self) {
        let api = self.bench.plane.api();
        for watch in &self.sources.watches {
            match api.kind(&watch.gvk.api_version(), &watch.gvk.kind) {
                Ok(kind) => {
                    let (path, sender) = (kind.selected("", &watch.selector), self.sender.clone());
                    if self.followed.insert(path.clone()) {
                        api.follow_table(&path.clone(), move |change| {
                            sender.send(Event::Objects(path.clone(), change)).is_ok()
                        });
                    }
                }
                Err(error) => Diagnostic::warning(error.message)
                    .at(watch.span_of("kind"))
                    .hint("put its CRD in config/crd/bases, and list it in config/crd/kustomization.yaml")
                    .report(),
            }
        }
    }

    /// Handles all that has happened, waiting up to `patience` for something to.
    fn absorb(&mut self, events: &Receiver<Event>, patience: Duration) -> Result<()> {
        for event in events.recv_timeout(patience).into_iter().chain(events.try_iter().take(1000)) {
            match event {
                Event::Objects(path, change) => self.board.show_change(&path, change),
                Event::Ran(finished) => self.board.show_run(&finished),
                Event::Saved(files) => self.reload(&files),
            }
        }
        Ok(self.bench.plane.check_alive()?)
    }

    fn reload(&mut self, files: &[PathBuf]) {
        let start = Instant::now();
        let saved = match files {
            [only] => only.display().to_string(),
            _ => say::count(files.len(), "file"),
        };
        match self.replace_sources() {
            Ok(previous) => {
                self.board.note(format_args!("saved {saved}: reloaded in {} ms", start.elapsed().as_millis()));
                let is_new =
                    |warning: &&Diagnostic| !previous.warnings.iter().any(|old| old.message == warning.message);
                self.sources.warnings.iter().filter(is_new).for_each(say::problem);
                self.follow();
                samples::install(&self.bench.plane, &self.sources.layout.samples, Some(&previous.layout.samples))
                    .unwrap_or_else(|problem| say::problem(&problem));
            }
            Err(problem) => {
                say::problem(&problem);
                self.board.note(format_args!("saved {saved}: the last good version keeps running"));
            }
        }
    }

    /// Returns the sources that were replaced.
    fn replace_sources(&mut self) -> Result<Sources> {
        let (plane, sources) = (&self.bench.plane, Sources::read(&self.sources.dir, &self.sources.watches_file)?);
        let project = sources.load(self.bench.environment(&sources, NAMESPACE, plane.kubeconfig()))?;
        let errors: Vec<Diagnostic> = sources.check().errors().cloned().collect();
        if self.is_sound && !errors.is_empty() {
            return Err(last_of(errors));
        }
        install_crds(plane, &sources.layout, Some(&self.sources.layout))?;
        self.is_sound = errors.is_empty();
        self.bench.with_operator(|operator| operator.reload(&project));
        Ok(std::mem::replace(&mut self.sources, sources))
    }

    fn until_settled(&mut self, events: &Receiver<Event>, limit: Duration) -> Result<()> {
        let start = Instant::now();
        // Such a role sees only in its next periodic run what has become of its Pods.
        let mut awaits_period =
            self.sources.watches.iter().any(|watch| watch.reconcile_period.is_some() && !watch.follow_reads);
        loop {
            self.absorb(events, Duration::from_millis(100))?;
            let remaining = limit.saturating_sub(start.elapsed());
            match settle::judge(&self.bench, &self.board, &self.followed, remaining)? {
                Verdict::Settled(_) if std::mem::take(&mut awaits_period) => {
                    self.board.note("running once more, without waiting for the reconcilePeriod");
                    self.bench.with_operator(|operator| operator.rerun_all());
                }
                Verdict::Settled(count) => {
                    say::styled_remark(Style::Green, format_args!("\n{} settled.", say::count(count, "resource")));
                    return Ok(());
                }
                Verdict::Failed(why) => return Err(Diagnostic::error(why)),
                Verdict::Waiting(why) if remaining.is_zero() => {
                    return Err(Diagnostic::error(format!(
                        "not settled after {}: {why}",
                        value::duration::format(limit)
                    ))
                    .hint("allow longer with --timeout, or leave out --once and look around with kubectl"));
                }
                Verdict::Waiting(_) => {}
            }
        }
    }
}
