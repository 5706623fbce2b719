use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use reqwest::blocking::Client;
use rustix::process::{Pid, Signal, kill_process};

use super::wait::retry;
use crate::{Keeper, Port, Result, eventually, eventually_some};

const LOG: &str = "operator.log";

/// `rolecall run` as a child process, with ports and a temporary directory of its own. It is killed when dropped, and
/// prints the end of its log if the test is failing.
pub struct OperatorProcess {
    command: Command,
    child: Option<Child>,
    http: Client,
    pub metrics_port: Port,
    pub probe_port: Port,
    keeper: Keeper,
}

impl OperatorProcess {
    /// Not started yet. It watches all namespaces unless [`OperatorProcess::env`] sets `WATCH_NAMESPACE`.
    #[track_caller]
    pub fn new(binary: impl AsRef<OsStr>, project: &Path, kubeconfig: &Path) -> Self {
        let keeper = Keeper::new("operator").unwrap();
        let (metrics_port, probe_port) = (Port::reserve().unwrap(), Port::reserve().unwrap());
        let tmp = keeper.dir().join("tmp");
        std::fs::create_dir(&tmp).unwrap();
        let mut command = Command::new(binary);
        command.current_dir(project).arg("run");
        command.arg(format!("--metrics-bind-address={metrics_port}"));
        command.arg(format!("--health-probe-bind-address={probe_port}"));
        for (name, _) in std::env::vars_os() {
            let foreign = ["KUBERNETES_", "K8S_AUTH_", "ANSIBLE_", "WATCH_NAMESPACE"];
            if foreign.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("KUBECONFIG", kubeconfig).env("TMPDIR", tmp).env("ANSIBLE_GATHERING", "explicit");
        let http = crate::api::http_client().tls_certs_only([]).no_proxy().build().unwrap();
        Self { command, child: None, http, metrics_port, probe_port, keeper }
    }

    #[must_use]
    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Starts it and waits for `/readyz`.
    #[track_caller]
    #[must_use]
    pub fn start(mut self) -> Self {
        self.restart();
        self
    }

    /// Kills it if it runs, starts it again and waits for `/readyz`. The log carries on.
    #[track_caller]
    pub fn restart(&mut self) {
        self.spawn().unwrap();
        eventually("the operator's /readyz", || {
            assert_eq!(self.exit_status(), None, "the operator exited");
            self.probe("/readyz") == Some(200)
        });
    }

    /// Kills it if it runs, and starts it without waiting for anything.
    pub fn spawn(&mut self) -> Result<()> {
        self.kill();
        self.child = Some(self.keeper.spawn(&mut self.command, LOG)?);
        Ok(())
    }

    #[track_caller]
    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("the operator was started").id()
    }

    /// Its `TMPDIR`.
    pub fn tmp(&self) -> std::path::PathBuf {
        self.keeper.dir().join("tmp")
    }

    /// Both of its streams so far.
    pub fn log(&self) -> String {
        self.keeper.log(LOG)
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        retry(&format!("{text:?} in the log"), || self.log().contains(text).then_some(()).ok_or_else(String::new));
    }

    /// The status code of a path on the probe port, or `None` if nothing answers.
    pub fn probe(&self, path: &str) -> Option<u16> {
        self.http.get(format!("http://{}{path}", self.probe_port)).send().ok().map(|answer| answer.status().as_u16())
    }

    /// The text of `/metrics`; empty if nothing answers.
    pub fn metrics(&self) -> String {
        let answer = self.http.get(format!("http://{}/metrics", self.metrics_port)).send();
        answer.and_then(|answer| answer.text()).unwrap_or_default()
    }

    /// The sum of the series called `name` that have all of `labels`, each written like `result="success"`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let value = |line: &str| {
            let (series, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
            let wanted = (series.is_empty() || series.starts_with('{')) && labels.iter().all(|l| series.contains(l));
            value.parse::<f64>().ok().filter(|_| wanted)
        };
        self.metrics().lines().filter_map(value).sum()
    }

    /// Finished reconciles.
    pub fn reconciles(&self) -> u64 {
        self.metric("controller_runtime_reconcile_total", &[]) as u64
    }

    #[track_caller]
    pub fn signal(&mut self, signal: Signal) {
        assert_eq!(self.exit_status(), None, "the operator exited");
        kill_process(Pid::from_child(self.child.as_ref().expect("the operator was started")), signal).unwrap();
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok()?
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        eventually_some("the operator to exit", || self.exit_status())
    }

    /// Sends SIGTERM and waits.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait_for_exit()
    }

    /// Sends SIGKILL and waits.
    pub fn kill(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Drop for OperatorProcess {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- the operator's log ends:\n{}", self.keeper.log_tail(LOG, 80));
        }
    }
}
