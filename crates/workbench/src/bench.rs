//! What `dev` and `test` both stand on: a cluster with the project's CRDs, and the operator inside our own process.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use operator::log::{Destination, Log, LogOptions};
use operator::{Finished, Operator};
use parking_lot::Mutex;
use project::layout::Layout;
use testbed::{Node, Pace, Plane};
use tokio::signal::unix::{SignalKind, signal};
use value::Diagnostic;

use crate::environment::{self, Environment};
use crate::sources::Sources;
use crate::{Result, objects, say};

type Slot = Arc<Mutex<Option<Operator>>>;

pub(crate) struct Bench {
    operator: Slot,
    pub(crate) node: Node,
    pub(crate) plane: Plane,
}

impl Bench {
    /// Pods take one step towards readiness every `step`.
    pub(crate) fn start(sources: &Sources, audit: bool, step: Duration) -> Result<Self> {
        sources.load(sources.environment("default"))?;
        sources.warnings.iter().for_each(say::problem);
        modules::tether_programs().map_err(|error| Diagnostic::error(format!("cannot make a pipe: {error}")))?;

        say::remark("Starting a throwaway Kubernetes cluster. Its node is simulated and runs no containers.");
        let start = Instant::now();
        let plane = Plane::start(testbed::Options { audit, controllers: true, ..Default::default() })?;
        environment::keep_temporary_files(&plane)?;
        install_crds(&plane, &sources.layout, None)?;
        plane.start_controllers()?;
        let operator = Slot::default();
        let slot = operator.clone();
        let node = Node::start(&plane, Pace { step, busy: Box::new(move || !is_idle(&slot)) })?;
        environment::provide_mentioned(&plane, &sources.code());

        let kinds: Vec<&str> = sources.layout.crds.iter().map(|crd| &*crd.kind).collect();
        let serving = if kinds.is_empty() { String::new() } else { format!(", serving {}", kinds.join(", ")) };
        say::remark(format_args!("Up in {:.1} s{serving}.", start.elapsed().as_secs_f64()));
        if sources.layout.crds.iter().any(|crd| crd.converted) {
            say::remark("The v1beta1 CRDs were converted to v1. A cluster of today would refuse them as they are.");
        }
        Ok(Self { operator, node, plane })
    }

    /// What a role or a command gets, with `kubeconfig` as its way in.
    pub(crate) fn environment(&self, sources: &Sources, namespace: &str, kubeconfig: &Path) -> Environment {
        let mut environment = sources.environment(namespace);
        environment::connect(&mut environment, &self.plane, kubeconfig);
        environment
    }

    pub(crate) fn log_file(&self) -> PathBuf {
        self.plane.dir().join("operator.log")
    }

    /// Starts the operator as whoever `kubeconfig` names, and returns its runs as they finish.
    pub(crate) fn start_operator(
        &self,
        sources: &Sources,
        namespace: &str,
        kubeconfig: &Path,
        options: operator::Options,
    ) -> Result<Receiver<Finished>> {
        let client = cluster::Client::from_kubeconfig(kubeconfig).map_err(operator::cluster_problem)?;
        self.start_operator_with(client, sources, namespace, kubeconfig, options)
    }

    pub(crate) fn start_operator_with(
        &self,
        client: cluster::Client,
        sources: &Sources,
        namespace: &str,
        kubeconfig: &Path,
        options: operator::Options,
    ) -> Result<Receiver<Finished>> {
        let project = sources.load(self.environment(sources, namespace, kubeconfig))?;
        let log = Log::open(&LogOptions { destination: Destination::File(self.log_file()), ..LogOptions::default() })
            .map_err(|error| Diagnostic::io("write", &self.log_file(), error))?;
        let (work_root, (sender, runs)) = (Some(self.plane.dir().join("runs")), mpsc::channel());
        let options = operator::Options { work_root, runs: Some(sender), shutdown_timeout: Duration::ZERO, ..options };
        let operator = Operator::start(project, client, options, log)?;
        *self.operator.lock() = Some(operator);
        Ok(runs)
    }

    pub(crate) fn with_operator<T>(&self, action: impl FnOnce(&Operator) -> T) -> Option<T> {
        self.operator.lock().as_ref().map(action)
    }

    pub(crate) fn stop_operator(&self) {
        if let Some(operator) = self.operator.lock().take() {
            operator.stop();
        }
    }

    pub(crate) fn operator_is_idle(&self) -> bool {
        is_idle(&self.operator)
    }

    /// On Ctrl-C and the like, ends the runs, and with them their child processes, before exiting with `code`.
    pub(crate) fn exit_on_interrupt(&self, code: i32) -> Result<()> {
        let runtime = cluster::runtime();
        let _inside = runtime.enter();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let mut signals =
                signal(kind).map_err(|error| Diagnostic::error(format!("cannot handle signals: {error}")))?;
            let slot = self.operator.clone();
            runtime.spawn(async move {
                signals.recv().await;
                std::thread::spawn(move || {
                    // The lock is never given back, so that nobody reports on an operator that has gone.
                    let mut slot = slot.lock();
                    if let Some(operator) = slot.take() {
                        operator.stop();
                    }
                    std::process::exit(code);
                });
            });
        }
        Ok(())
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.stop_operator();
    }
}

fn is_idle(slot: &Slot) -> bool {
    slot.lock().as_ref().is_none_or(Operator::is_idle)
}

/// Installs the CRDs that are new or have changed since `previous`.
pub(crate) fn install_crds(plane: &Plane, layout: &Layout, previous: Option<&Layout>) -> Result<()> {
    for crd in &layout.crds {
        let before = previous.and_then(|previous| previous.crd(&crd.group, &crd.kind)).map(|crd| &crd.manifest);
        if before.is_none_or(|before| !before.object.same(&crd.manifest.object)) {
            objects::create_or_patch(plane.api(), &objects::as_kubectl_applies(&crd.manifest), "", before)?;
            plane.api().backdate_crd(crd.manifest.name())?;
        }
    }
    Ok(())
}

/// Why a run failed, in its source where that is known.
pub(crate) fn failures(finished: &Finished) -> Vec<Diagnostic> {
    if finished.failures.is_empty() {
        return finished.run.message.iter().map(Diagnostic::error).collect();
    }
    finished.failures.clone()
}
