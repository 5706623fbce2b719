//! How an operator runs, apart from what it runs.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use crate::Finished;

/// The default watches every namespace, opens no port and elects no leader.
#[derive(Clone, Debug)]
pub struct Options {
    /// None means all.
    pub namespaces: Vec<String>,
    /// Makes this operator a shard that sees only the resources with these labels.
    pub label_selector: String,
    /// Zero turns periodic runs off.
    pub reconcile_period: Duration,
    /// A hard cap on the runs of each watch.
    pub max_concurrent_reconciles: Option<usize>,
    /// A hard cap on the runs of all watches together.
    pub max_total_reconciles: Option<usize>,
    pub run_timeout: Option<Duration>,
    pub inject_owner_ref: bool,
    /// Ansible's verbosity, 0 to 7.
    pub verbosity: u8,
    pub log_events: LogEvents,
    /// As `HOST:PORT` or `:PORT`.
    pub probe_address: Option<String>,
    pub metrics: Option<MetricsOptions>,
    /// The loopback port that serves `explain`; 0 picks a free one.
    pub explain_port: Option<u16>,
    /// The most that the history for `explain` may take.
    pub history_bytes: usize,
    pub election: Option<ElectionOptions>,
    pub shutdown_timeout: Duration,
    /// How long a watch may be broken before `/readyz` fails.
    pub unready_after: Duration,
    /// Hears of every run as it ends.
    pub runs: Option<mpsc::Sender<Finished>>,
    /// Where the working directories go, in place of `/tmp/ansible-operator/runner`.
    pub work_root: Option<PathBuf>,
}

/// Which events of a run are logged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogEvents {
    Nothing,
    /// Tasks as they start, debug output and failures; but one line for a rerun with no news.
    #[default]
    Tasks,
    Everything,
}

#[derive(Clone, Debug, Default)]
pub struct MetricsOptions {
    /// As `HOST:PORT` or `:PORT`.
    pub address: String,
    pub tls: bool,
    pub http2: bool,
    pub require_rbac: bool,
}

#[derive(Clone, Debug)]
pub struct ElectionOptions {
    /// The name of the Lease. A shard adds a suffix of its own.
    pub id: String,
    /// `None` means the Pod's.
    pub namespace: Option<String>,
    pub lease_duration: Duration,
    pub renew_deadline: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespaces: Vec::new(),
            label_selector: String::new(),
            reconcile_period: Duration::from_secs(10 * 3600),
            max_concurrent_reconciles: None,
            max_total_reconciles: None,
            run_timeout: None,
            inject_owner_ref: true,
            verbosity: 2,
            log_events: LogEvents::Tasks,
            probe_address: None,
            metrics: None,
            explain_port: None,
            history_bytes: 8 << 20,
            election: None,
            shutdown_timeout: Duration::from_secs(30),
            unready_after: Duration::from_secs(60),
            runs: None,
            work_root: None,
        }
    }
}

/// As with `ansible-operator`, an unknown word means `tasks`.
impl From<String> for LogEvents {
    fn from(word: String) -> Self {
        match &*word.to_lowercase() {
            "nothing" => Self::Nothing,
            "everything" => Self::Everything,
            _ => Self::Tasks,
        }
    }
}

impl LogEvents {
    /// `ANSIBLE_DEBUG_LOGS` and `ANSIBLE_VERBOSITY` ask for every task's result.
    #[must_use]
    pub fn raised_by(self, env: &engine::Environment) -> Self {
        let debug_logs = env.get("ANSIBLE_DEBUG_LOGS").is_some_and(|text| parse_bool(text) == Ok(true));
        let verbose =
            env.get("ANSIBLE_VERBOSITY").and_then(|text| text.parse::<u32>().ok()).is_some_and(|level| level > 0);
        if debug_logs || (verbose && self == Self::Tasks) { Self::Everything } else { self }
    }
}

/// Reads `WATCH_NAMESPACE`.
pub fn parse_namespaces(list: &str) -> Vec<String> {
    let names: std::collections::BTreeSet<_> = list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// Reads a boolean as Go does.
pub fn parse_bool(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("use true or false".into()),
    }
}
