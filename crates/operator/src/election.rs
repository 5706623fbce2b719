//! Leader election on a Lease, by the rules of client-go, so that we and `ansible-operator` can contend for one.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use cluster::{At, Client, Session};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use value::{Diagnostic, Value, value};

use crate::explain::Beacon;
use crate::log::Log;
use crate::{ElectionOptions, pod};

const RETRY_PERIOD: Duration = Duration::from_secs(2);
const LOGGER: &str = "leaderelection";

pub(crate) enum Change {
    Won,
    Lost,
}

/// A candidacy. It holds the client's fence shut except while the Lease is surely ours.
pub(crate) struct Election {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<Candidate>,
}

pub(crate) struct Candidate {
    client: Client,
    log: Log,
    namespace: String,
    pub(crate) name: String,
    identity: String,
    lease_duration: Duration,
    renew_deadline: Duration,
    beacon: Option<Beacon>,
    /// The Lease as last seen, and when its spec last changed by our own clock: others' clocks are not trusted.
    seen: Option<(Value, Instant)>,
}

impl Election {
    pub(crate) fn start(
        mut candidate: Candidate,
        beacon: Option<Beacon>,
        notify: impl Fn(Change) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        candidate.beacon = beacon;
        candidate.client.fence().close();
        let thread = thread::Builder::new().name("election".into()).spawn(move || {
            candidate.campaign(&stopped, &notify);
            candidate
        })?;
        Ok(Self { stop, thread })
    }

    /// Stops renewing. With `release`, a successor need not wait for the Lease to run out.
    pub(crate) fn stop(self, release: bool) {
        drop(self.stop);
        let Ok(candidate) = self.thread.join() else { return };
        candidate.client.fence().close();
        if release && let Err(error) = candidate.release() {
            candidate.log.warn(LOGGER, "Failed to release the lease").with("error", error);
        }
    }
}

impl Candidate {
    pub(crate) fn new(options: &ElectionOptions, shard: &str, client: &Client, log: &Log) -> Result<Self, Diagnostic> {
        if options.id.is_empty() {
            return Err(Diagnostic::error("leader election needs the name of a Lease").hint("set --leader-election-id"));
        }
        if options.renew_deadline.is_zero() || options.renew_deadline >= options.lease_duration {
            return Err(Diagnostic::error(
                "--leader-elect-renew-deadline must be above zero and below --leader-elect-lease-duration",
            ));
        }
        let namespace = options.namespace.clone().or_else(pod::namespace).ok_or_else(|| {
            Diagnostic::error("leader election outside a Pod needs a namespace").hint("set --leader-election-namespace")
        })?;
        Ok(Self {
            client: client.unfenced(),
            log: log.clone(),
            namespace,
            name: lease_name(&options.id, shard),
            identity: format!("{}_{}", pod::host_name(), uuid::Uuid::new_v4()),
            lease_duration: options.lease_duration,
            renew_deadline: options.renew_deadline,
            beacon: None,
            seen: None,
        })
    }

    fn campaign(&mut self, stopped: &mpsc::Receiver<()>, notify: &dyn Fn(Change)) {
        let lease = format!("{}/{}", self.namespace, self.name);
        self.log.info(LOGGER, format_args!("attempting to acquire leader lease {lease}..."));
        let pause = RETRY_PERIOD.min(self.renew_deadline / 4);
        let mut leading_until: Option<Instant> = None;
        loop {
            let began = Instant::now();
            let left = leading_until.map_or(self.renew_deadline, |until| until.saturating_duration_since(began));
            let claimed = if left.is_zero() { Ok(false) } else { self.claim(left.min(self.renew_deadline / 2)) };
            match claimed {
                Ok(true) => {
                    self.client.fence().allow_until(began + self.renew_deadline);
                    if leading_until.replace(began + self.renew_deadline).is_none() {
                        self.log
                            .info(LOGGER, format_args!("successfully acquired lease {lease}"))
                            .with("holder", &self.identity);
                        notify(Change::Won);
                    }
                }
                Ok(false) if leading_until.is_some() => {
                    self.client.fence().close();
                    return notify(Change::Lost);
                }
                Ok(false) => {}
                Err(error) if error.is_conflict() => {}
                Err(error) => {
                    _ = self
                        .log
                        .error(LOGGER, format_args!("cannot read or renew the lease {lease}"))
                        .with("error", error)
                }
            }
            if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }

    /// Takes or renews the Lease. False means that another holds it.
    fn claim(&mut self, limit: Duration) -> cluster::Result<bool> {
        let claimed = self.with_lease(limit, |session, at| {
            if let Some((lease, _)) = self.seen.as_ref().filter(|(lease, _)| self.holds(lease)) {
                match session.replace(at, &self.signed(lease)) {
                    Err(error) if error.is_conflict() || error.is_not_found() => {}
                    renewed => return renewed,
                }
            }
            match session.get(at) {
                Ok(lease) if self.holds(&lease) || self.is_free(&lease) => session.replace(at, &self.signed(&lease)),
                Err(error) if error.is_not_found() => {
                    let metadata = value!({"name": at.name, "namespace": at.namespace});
                    let lease = value!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata});
                    session.create(at.resource.at(at.namespace, ""), &self.signed(&lease))
                }
                taken => taken,
            }
        })?;
        let unchanged_since =
            self.seen.take().filter(|(seen, _)| seen["spec"] == claimed["spec"]).map(|(_, since)| since);
        let held = self.holds(&claimed);
        self.seen = Some((claimed, unchanged_since.unwrap_or_else(Instant::now)));
        Ok(held)
    }

    fn release(&self) -> cluster::Result<()> {
        if !self.seen.as_ref().is_some_and(|(lease, _)| self.holds(lease)) {
            return Ok(());
        }
        self.with_lease(self.renew_deadline / 2, |session, at| {
            let mut lease = session.get(at)?;
            if self.holds(&lease) {
                *lease.entry(&["spec", "holderIdentity"]) = "".into();
                *lease.entry(&["spec", "leaseDurationSeconds"]) = Value::Int(1);
                session.replace(at, &lease)?;
            }
            Ok(())
        })
    }

    fn with_lease<T>(
        &self,
        limit: Duration,
        calls: impl FnOnce(&Session, At<'_>) -> cluster::Result<T>,
    ) -> cluster::Result<T> {
        let leases = self.client.resource("coordination.k8s.io/v1", "Lease")?;
        calls(&self.client.with_timeout(limit).session(), leases.at(&self.namespace, &self.name))
    }

    fn holds(&self, lease: &Value) -> bool {
        lease["spec"]["holderIdentity"] == self.identity.as_str()
    }

    fn is_free(&self, lease: &Value) -> bool {
        let spec = &lease["spec"];
        let term = Duration::from_secs(spec["leaseDurationSeconds"].as_int().unwrap_or(0).unsigned_abs());
        let has_run_out = |(seen, since): &(Value, Instant)| seen["spec"] == *spec && since.elapsed() > term;
        !spec["holderIdentity"].is_truthy() || self.seen.as_ref().is_some_and(has_run_out)
    }

    /// `lease` as ours from now on. It keeps its resourceVersion, so that of two candidates only one can write.
    fn signed(&self, lease: &Value) -> Value {
        let now = Value::from(format!("{:.6}", Timestamp::now()));
        let mut signed = lease.clone();
        self.beacon.iter().for_each(|beacon| beacon.mark(&mut signed));
        let spec = signed.entry(&["spec"]).make_map();
        if !self.holds(lease) {
            let transitions = lease["spec"]["leaseTransitions"].as_int().map_or(0, |count| count + 1);
            spec.insert("leaseTransitions", transitions);
            spec.insert("holderIdentity", self.identity.as_str());
            spec.insert("acquireTime", now.clone());
        }
        spec.insert("leaseDurationSeconds", self.lease_duration.as_secs_f64().ceil() as i64);
        spec.insert("renewTime", now);
        signed
    }
}

/// A shard's Lease is named after its selector, so that replicas of one shard share it and other shards do not.
fn lease_name(id: &str, shard: &str) -> String {
    if shard.is_empty() {
        id.to_owned()
    } else {
        format!("{id}-{}", hex::encode(&Sha256::digest(shard.replace(' ', ""))[..4]))
    }
}
