//! A running operator, from its start to its end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use cluster::serve::Server;
use cluster::{Client, Scratch};
use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};
use value::Diagnostic;

use crate::election::{Candidate, Change, Election};
use crate::explain::Beacon;
use crate::log::Log;
use crate::reason::Reason;
use crate::shared::Shared;
use crate::{COMMIT, Options, Project, VERSION, endpoints, metrics};

/// How long cancelled runs get to end their child processes.
const CANCEL_GRACE: Duration = Duration::from_secs(5);
const LOGGER: &str = "cmd";

/// It runs on threads of its own until it is stopped or dropped.
pub struct Operator {
    shared: Arc<Shared>,
    election: Option<Election>,
    beacon: Option<Beacon>,
    ends: (mpsc::Sender<End>, Mutex<mpsc::Receiver<End>>),
    servers: Vec<Server>,
}

enum End {
    Signal,
    LeaseLost,
}

impl Operator {
    /// Returns once the ports are open and the cluster has answered. A kind that is not served holds back only its watch.
    pub fn start(project: Project, client: Client, options: Options, log: Log) -> Result<Self, Diagnostic> {
        let no_thread = |error| Diagnostic::error(format!("cannot start a thread: {error}"));
        announce(&project, &options, &log);
        Scratch::sweep();
        modules::kubernetes::reserve_metrics(metrics::names);
        let candidate =
            options.election.as_ref().map(|election| Candidate::new(election, &options.label_selector, &client, &log));
        let candidate = candidate.transpose()?;
        let lease = candidate.as_ref().map(|candidate| candidate.name.clone());
        let shared = Shared::new(client, options, log, lease, project.pod_namespace()).map_err(no_thread)?;
        let (sender, receiver) = mpsc::channel();
        let ends = (sender.clone(), Mutex::new(receiver));
        let mut operator = Self { shared: shared.clone(), election: None, beacon: None, ends, servers: Vec::new() };
        shared.adopt(&project);
        shared.client.resource("v1", "ConfigMap").map_err(cluster_problem)?;
        check_selector(&shared, &project)?;
        operator.listen(&project)?;
        let Some(candidate) = candidate else {
            shared.lead();
            return Ok(operator);
        };
        let notify = move |change| match change {
            Change::Won => shared.lead(),
            Change::Lost => _ = sender.send(End::LeaseLost),
        };
        operator.election = Some(Election::start(candidate, operator.beacon.clone(), notify).map_err(no_thread)?);
        Ok(operator)
    }

    /// Runs `project` from now on, first for every resource. Runs under way finish as they began.
    pub fn reload(&self, project: &Project) {
        self.shared.adopt(project);
    }

    pub fn rerun_all(&self) {
        self.shared.controllers().iter().for_each(|controller| controller.rerun_all(&self.shared, &Reason::Asked));
    }

    /// Whether nothing runs, and no event waits for its run. Periods and retries to come do not count.
    pub fn is_idle(&self) -> bool {
        let soon = Instant::now() + Duration::from_millis(200);
        !self.shared.controllers().iter().any(|controller| controller.is_starting())
            && self
                .shared
                .pool
                .inspect(|queue| queue.is_idle() && !queue.any_planned(soon, |reason| reason.trigger().is_some()))
    }

    /// How long until the next timer of any resource.
    pub fn next_due(&self) -> Option<Duration> {
        self.shared.pool.inspect(|queue| queue.next_due()).map(|due| due.saturating_duration_since(Instant::now()))
    }

    /// Leaves word in the cluster, so that `rolecall explain` on this machine finds us without leader election.
    pub fn advertise_explain(&self) -> Result<(), Diagnostic> {
        self.beacon.iter().try_for_each(|beacon| beacon.publish(&self.shared.client)).map_err(cluster_problem)
    }

    /// Serves until SIGTERM or SIGINT, and then stops. Losing the Lease and outlasting the grace period are errors.
    pub fn serve(mut self, signals: Signals) -> Result<(), Diagnostic> {
        signals.forward(self.ends.0.clone());
        let end = self.ends.1.lock().recv();
        if let Ok(End::LeaseLost) = end {
            self.shut_down(Duration::ZERO);
            return Err(Diagnostic::error("leader election lost"));
        }
        let grace = self.shared.options.shutdown_timeout;
        self.shared.log.info(LOGGER, "Stopping and waiting for the runs under way");
        if self.shut_down(grace) {
            return Ok(());
        }
        let problem = format!("runs were cancelled after a grace period of {}", value::duration::format(grace));
        Err(Diagnostic::error(problem).hint("allow longer with --graceful-shutdown-timeout"))
    }

    /// Starts nothing new, gives the runs under way the grace period, and cancels the rest.
    pub fn stop(mut self) {
        self.shut_down(self.shared.options.shutdown_timeout);
    }

    fn listen(&mut self, project: &Project) -> Result<(), Diagnostic> {
        let (shared, options) = (&self.shared, &self.shared.options);
        if let Some(metrics) = &options.metrics {
            self.servers.push(endpoints::metrics(metrics, shared)?);
        }
        match options.explain_port.map(|port| endpoints::explain(port, shared)) {
            Some(Ok(server)) => {
                self.beacon = Some(Beacon::new(server.address().port(), project));
                self.servers.push(server);
            }
            Some(Err(error)) => {
                shared
                    .log
                    .warn(LOGGER, "`rolecall explain` will not work; give --explain-port a free port")
                    .with("error", error);
            }
            None => {}
        }
        if let Some(address) = &options.probe_address {
            self.servers.push(endpoints::probes(address, shared)?);
        }
        Ok(())
    }

    /// Returns whether all runs ended by themselves. A second call does nothing.
    fn shut_down(&mut self, grace: Duration) -> bool {
        let shared = &self.shared;
        let finished = shared.pool.stop(grace);
        if !finished {
            shared.cancel_runs();
        }
        let ended = finished || shared.pool.stop(CANCEL_GRACE);
        if let Some(election) = self.election.take() {
            election.stop(ended);
        }
        shared.leading.store(false, Relaxed);
        shared.controllers().iter().for_each(|controller| controller.stop());
        shared.log.flush();
        finished
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if !self.shared.pool.is_stopping() {
            self.shut_down(Duration::ZERO);
        }
    }
}

/// SIGTERM and SIGINT, caught from the moment that this is made.
pub struct Signals([tokio::signal::unix::Signal; 2]);

impl Signals {
    pub fn catch() -> Result<Self, Diagnostic> {
        let _inside = cluster::runtime().enter();
        let catch = |kind| signal(kind).map_err(|error| Diagnostic::error(format!("cannot handle signals: {error}")));
        Ok(Self([catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?]))
    }

    /// A second signal ends the process at once.
    fn forward(self, ends: mpsc::Sender<End>) {
        let Self([mut terminate, mut interrupt]) = self;
        cluster::runtime().spawn(async move {
            let mut next = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
            next().await;
            let _ = ends.send(End::Signal);
            next().await;
            std::process::exit(1);
        });
    }
}

/// An error of the cluster's, with its hint.
pub fn cluster_problem(error: cluster::Error) -> Diagnostic {
    let mut problem = Diagnostic::error(error.to_string());
    problem.hint = error.hint().map(str::to_owned);
    problem
}

/// Lets the server judge the shard's selector, by a list that no resource can be in.
fn check_selector(shared: &Shared, project: &Project) -> Result<(), Diagnostic> {
    let Options { label_selector, namespaces, .. } = &shared.options;
    let mut kinds = project.watches().map(|watch| &watch.gvk).filter(|_| !label_selector.is_empty());
    let Some(resource) = kinds.find_map(|gvk| shared.client.resource(&gvk.api_version(), &gvk.kind).ok()) else {
        return Ok(());
    };
    let query =
        resource.all(namespaces.first().map_or("", String::as_str)).labels(label_selector).fields("metadata.name=_");
    match shared.client.session().list(query) {
        Err(error) if error.code() == Some(400) => {
            Err(Diagnostic::error(format!("--watch-label-selector is not valid: {error}"))
                .hint("write it like `shard=east`"))
        }
        _ => Ok(()),
    }
}

fn announce(project: &Project, options: &Options, log: &Log) {
    log.info(LOGGER, "Version").with("rolecall", VERSION).with("commit", COMMIT);
    match &options.namespaces[..] {
        [] => log.info(LOGGER, "Watching all namespaces"),
        namespaces => log.info(LOGGER, "Watching namespaces").with("namespaces", namespaces.join(",")),
    };
    for warning in project.warnings() {
        log.warn(LOGGER, warning);
    }
    for problem in project.problems() {
        log.error(LOGGER, "Runs will fail").with("error", problem);
    }
    for gvk in project.watches().map(|watch| &watch.gvk) {
        let line = log.info("ansible-controller", "Watching resource");
        line.with("Options.Group", &gvk.group).with("Options.Version", &gvk.version).with("Options.Kind", &gvk.kind);
    }
}
