//! A Python process that runs one of the bridge's programs, and the conversation with it.

use std::io::{self, BufRead};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use cluster::Scratch;
use value::{Value, value};

use super::wire;
use crate::os::child::Child;
use crate::os::{self, Stop, paths};

/// The bridge travels over standard input, so it needs no writable disk and no installation.
const SOURCES: [(&str, &str); 4] = [
    ("wire", include_str!("rolecall_bridge/wire.py")),
    ("stand_ins", include_str!("rolecall_bridge/stand_ins.py")),
    ("worker", include_str!("rolecall_bridge/worker.py")),
    ("task", include_str!("rolecall_bridge/task.py")),
];
const BOOT: &str = include_str!("rolecall_bridge/boot.py");

pub(super) struct Interpreter {
    child: Child,
    unsent: Vec<u8>,
    /// For Ansible's temporary files. Dropped after the process, which is killed and so cannot clean up.
    _scratch: Option<Scratch>,
}

/// Answers a question that Python asks in the middle of a call.
pub(super) type Oracle<'a> = &'a dyn Fn(&str, &Value) -> Result<Value, String>;

impl Interpreter {
    /// The Python that ansible-core is installed for, or else `python3`.
    pub(super) fn locate(search_path: &str) -> Option<PathBuf> {
        let ansible_s = || {
            let script = std::fs::File::open(paths::which("ansible-playbook", search_path)?).ok()?;
            let first_line = io::BufReader::new(script).lines().next()?.ok()?;
            let program = first_line.strip_prefix("#!")?.split_whitespace().next()?;
            paths::basename(program).starts_with("python").then(|| PathBuf::from(program))
        };
        ansible_s().or_else(|| paths::which("python3", search_path))
    }

    /// `python` is the interpreter, with its environment. `program` is `worker` or `task`.
    pub(super) fn start(python: &mut Command, program: &str) -> Result<Self, String> {
        let unsent = wire::write(&SOURCES.into_iter().collect());
        // A project's own filters work with nowhere to write.
        let scratch = Scratch::new().ok();
        if let Some(scratch) = &scratch {
            python.envs(["ANSIBLE_LOCAL_TEMP", "ANSIBLE_REMOTE_TEMP"].map(|variable| (variable, scratch.path())));
        }
        let child = Child::spawn(python.args(["-B", "-c", BOOT, program, &unsent.len().to_string()]));
        let child = child.map_err(|error| format!("cannot start Python: {}", os::reason(&error)))?;
        Ok(Self { child, unsent, _scratch: scratch })
    }

    pub(super) fn if_alive(mut self) -> Option<Self> {
        matches!(self.child.exit_code(), Ok(None)).then_some(self)
    }

    /// After an error the process is of no more use.
    pub(super) fn call(
        &mut self,
        request: &Value,
        oracle: Oracle<'_>,
        limit: Option<Duration>,
        stop: Stop<'_>,
    ) -> Result<Value, String> {
        let started = Instant::now();
        let mut message = request.clone();
        loop {
            let reply = self.send(&message, &|| match limit {
                Some(limit) if started.elapsed() > limit => Err(format!("no answer in {} seconds", limit.as_secs())),
                _ if stop() => Err(os::cancelled().to_string()),
                _ => Ok(()),
            })?;
            let Some(question) = reply["ask"].as_str() else { return Ok(reply) };
            message = match oracle(question, &reply["about"]) {
                Ok(answer) => value!({"value": answer}),
                Err(error) => value!({"error": error}),
            };
        }
    }

    fn send(&mut self, message: &Value, may_go_on: &dyn Fn() -> Result<(), String>) -> Result<Value, String> {
        let mut bytes = std::mem::take(&mut self.unsent);
        bytes.extend(wire::write(message));
        let mut input = &bytes[..];
        self.child.received = Default::default();
        while !self.child.received[0].ends_with(b"\n") {
            may_go_on()?;
            let heard = self.child.exchange(&mut input).map_err(|error| error.to_string())?;
            if !heard && let Ok(Some(code)) = self.child.exit_code() {
                let said = String::from_utf8_lossy(&self.child.received[1]);
                let last_words = said.lines().next_back().map(|line| format!(": {line}")).unwrap_or_default();
                return Err(format!("Python ended with status {code}{last_words}"));
            }
        }
        wire::read(&self.child.received[0])
    }
}
