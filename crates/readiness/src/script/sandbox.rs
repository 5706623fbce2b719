//! The parent's side: a few child processes, started on first need and kept between checks.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use value::{Value, json, value};

use super::{Input, MAX_LOG_ENTRIES, MAX_RUN_TIME, MAX_SCRIPT_BYTES, Report, Script, ScriptError};
use crate::Verdict;

/// More than one, so that a script which runs into its time limit does not hold up the others.
const MAX_CHILDREN: usize = 4;
const MAX_IDLE_CHILDREN: usize = 2;

/// Runs scripts in children of this program, which must call [`serve`](super::serve) when given `keg sandbox`.
#[derive(Default)]
pub struct Sandbox {
    pool: Mutex<Pool>,
    freed: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Worker>,
    busy: usize,
}

impl Sandbox {
    /// Checks a script's syntax, that it uses nothing forbidden, and that it has its function. Nothing of it runs.
    pub fn compile(&self, script: &Script) -> Result<(), ScriptError> {
        self.ask(script, &Value::None, &mut VecDeque::new()).map(drop)
    }

    pub fn run(&self, script: &Script, input: &Input) -> Report {
        let input = value!([(input.objects.clone()), (input.helm_releases.clone()), (&input.props)]);
        let mut log = VecDeque::new();
        let result = self.ask(script, &input, &mut log);
        let outputs = result.as_ref().ok().and_then(|result| result["outputs"].as_map().cloned()).unwrap_or_default();
        let outcome = result.map(|result| match result["failure"].as_str() {
            Some(reason) => Verdict::Failed(reason.into()),
            None if result["ready"].is_truthy() => Verdict::Ready,
            None => Verdict::NotReady(log.back().cloned().unwrap_or_else(|| format!("{}: not ready", script.name))),
        });
        Report { outcome, outputs, log: log.into() }
    }

    fn ask(&self, script: &Script, input: &Value, log: &mut VecDeque<String>) -> Result<Value, ScriptError> {
        if script.text.len() > MAX_SCRIPT_BYTES {
            let message = format!("the script is larger than the limit of {} KiB", MAX_SCRIPT_BYTES >> 10);
            return Err(ScriptError::new("SyntaxError", message));
        }
        let mut job = json::to_vec(&value!({"text": (&script.text), "entry": (script.entry.name()), "input": input}));
        job.push(b'\n');

        let reply = self.take().map_or_else(Worker::start, Ok).and_then(|mut worker| {
            let reply = worker.exchange(&job, log)?;
            Ok((worker, reply))
        });
        let (worker, reply) = match reply {
            Ok((worker, reply)) => (Some(worker), Ok(reply)),
            Err(error) => (None, Err(error)),
        };
        self.give_back(worker);
        let reply = reply?;
        reply.get("error").map(ScriptError::from_value).map_or(Ok(reply), Err)
    }

    /// Waits for a free place, and gives a living child to fill it if there is one.
    fn take(&self) -> Option<Worker> {
        let mut pool = self.pool.lock();
        self.freed.wait_while(&mut pool, |pool| pool.busy == MAX_CHILDREN);
        pool.busy += 1;
        pool.idle.retain_mut(|worker| matches!(worker.child.try_wait(), Ok(None)));
        pool.idle.pop()
    }

    fn give_back(&self, worker: Option<Worker>) {
        let mut pool = self.pool.lock();
        pool.busy -= 1;
        if pool.idle.len() < MAX_IDLE_CHILDREN {
            pool.idle.extend(worker);
        }
        self.freed.notify_one();
    }
}

struct Worker {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Worker {
    fn start() -> Result<Self, ScriptError> {
        let start = || -> io::Result<Self> {
            let (ours, theirs) = UnixStream::pair()?;
            let theirs = OwnedFd::from(theirs);
            // Unlike its path, this link still leads to the running program after an upgrade has replaced the file.
            let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
            let child = Command::new(program)
                .arg0("rolecall")
                .args(["keg", "sandbox"])
                .env_clear()
                .process_group(0)
                .stdin(theirs.try_clone()?)
                .stdout(theirs)
                .stderr(Stdio::null())
                .spawn()?;
            Ok(Self { child, socket: BufReader::new(ours) })
        };
        start().map_err(|error| ScriptError::new("OSError", format!("cannot start the script sandbox: {error}")))
    }

    fn exchange(&mut self, job: &[u8], log: &mut VecDeque<String>) -> Result<Value, ScriptError> {
        self.converse(job, log).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => ScriptError::out_of_time(),
            _ => {
                let mut error = ScriptError::out_of_memory();
                error.message += ", or nests too deeply";
                error
            }
        })
    }

    fn converse(&mut self, job: &[u8], log: &mut VecDeque<String>) -> io::Result<Value> {
        // The child keeps the time limit itself. This is for when it cannot.
        let deadline = Instant::now() + 2 * MAX_RUN_TIME;
        self.socket.get_ref().set_write_timeout(Some(MAX_RUN_TIME))?;
        self.socket.get_mut().write_all(job)?;
        loop {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
            self.socket.get_ref().set_read_timeout(Some(left))?;
            let mut line = Vec::new();
            self.socket.read_until(b'\n', &mut line)?;
            let message = json::parse(&line).map_err(io::Error::other)?;
            let Some(entry) = message.as_str() else { return Ok(message) };
            if log.len() == MAX_LOG_ENTRIES {
                log.pop_front();
            }
            log.push_back(entry.into());
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
