//! Runs other programs: each in its own process group, a few at a time, and never past a cancellation.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};

use super::tether::Tether;
use super::{MAX_BYTES, Stop, TICK, cancelled, too_large};

/// A program that runs longer than this mostly waits (`kubectl wait`, `sleep`), and must not hold back other runs.
const LONGEST_TURN: Duration = Duration::from_secs(1);

/// Output may still come from what a program left in the background. It is read until it pauses this long.
const LINGER: Duration = Duration::from_secs(1);

pub(crate) struct Output {
    /// As Python gives it: negative for a signal.
    pub(crate) code: i32,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

impl Output {
    pub(crate) fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub(crate) fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }
}

/// Runs `command` to its end, with `input` on its standard input.
pub(crate) fn run(command: &mut Command, input: &[u8], stop: Stop<'_>) -> io::Result<Output> {
    let _turn = Turn::wait(stop)?;
    let mut child = Child::spawn(command)?;
    let (mut input, mut last_output) = (input, Instant::now());
    let mut pause = Duration::from_micros(50);
    loop {
        if input.is_empty() {
            child.stdin = None;
        }
        if child.is_silent() {
            // The pipes close a moment before the exit status is there.
            std::thread::sleep(pause);
            pause = TICK.min(pause * 2);
        } else if child.exchange(&mut input)? {
            last_output = Instant::now();
        }
        if (child.is_silent() || last_output.elapsed() > LINGER)
            && let Some(code) = child.exit_code()?
        {
            let [stdout, stderr] = std::mem::take(&mut child.received);
            child.leave_group = true;
            return Ok(Output { code, stdout, stderr });
        }
        if stop() {
            return Err(cancelled());
        }
    }
}

/// A running program. Dropping it kills its process group.
pub(crate) struct Child {
    process: std::process::Child,
    stdin: Option<std::fs::File>,
    outputs: [Option<std::fs::File>; 2],
    /// What has come from standard output and standard error.
    pub(crate) received: [Vec<u8>; 2],
    /// It ended by itself, so what it started in the background may go on.
    leave_group: bool,
    _tether: Option<Tether>,
}

impl Child {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut process = command.spawn()?;
        let stdin = process.stdin.take().map(OwnedFd::from).map(Into::into);
        let outputs = [process.stdout.take().map(OwnedFd::from), process.stderr.take().map(OwnedFd::from)];
        let outputs = outputs.map(|pipe| pipe.map(Into::into));
        let _tether = Tether::tie(Pid::from_child(&process));
        let child = Self { process, stdin, outputs, received: Default::default(), leave_group: false, _tether };
        child.stdin.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        Ok(child)
    }

    /// Whether it has closed both of its outputs.
    pub(crate) fn is_silent(&self) -> bool {
        self.outputs.iter().all(Option::is_none)
    }

    pub(crate) fn exit_code(&mut self) -> io::Result<Option<i32>> {
        let status = self.process.try_wait()?;
        Ok(status.map(|status| status.code().unwrap_or_else(|| -status.signal().unwrap_or_default())))
    }

    /// Waits for at most one tick, sends what it can of `input` and takes in output. Tells whether any came.
    pub(crate) fn exchange(&mut self, input: &mut &[u8]) -> io::Result<bool> {
        let [writable, readable @ ..] = self.ready(!input.is_empty())?;
        if let Some(stdin) = self.stdin.as_mut().filter(|_| writable) {
            match stdin.write(input) {
                Ok(count) => *input = &input[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // A program need not read its input.
                Err(_) => *input = &[],
            }
        }
        let mut buffer = [0; 16 << 10];
        for ((output, received), readable) in self.outputs.iter_mut().zip(&mut self.received).zip(readable) {
            let Some(pipe) = output.as_mut().filter(|_| readable) else { continue };
            match pipe.read(&mut buffer)? {
                0 => *output = None,
                count if received.len() + count > MAX_BYTES => return Err(too_large("the program's output")),
                count => received.extend_from_slice(&buffer[..count]),
            }
        }
        Ok(readable.contains(&true))
    }

    fn ready(&self, has_input: bool) -> io::Result<[bool; 3]> {
        let [stdout, stderr] = &self.outputs;
        let pipes = [self.stdin.as_ref().filter(|_| has_input), stdout.as_ref(), stderr.as_ref()];
        let events = [PollFlags::OUT, PollFlags::IN, PollFlags::IN];
        let watch = |(pipe, event): (Option<_>, _)| Some(PollFd::from_borrowed_fd(std::fs::File::as_fd(pipe?), event));
        let mut watched: Vec<PollFd<'_>> = pipes.into_iter().zip(events).filter_map(watch).collect();
        let tick = Timespec::try_from(TICK).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, Some(&tick)))?;
        let mut answers = watched.iter().map(|pipe| !pipe.revents().is_empty());
        Ok(pipes.map(|pipe| pipe.is_some() && answers.next().unwrap_or_default()))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.leave_group {
            let _ = rustix::process::kill_process_group(Pid::from_child(&self.process), Signal::KILL);
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}

/// The right to start a program. There are as many as the container has CPUs, and each lapses after [`LONGEST_TURN`].
pub(crate) struct Turn(Instant);

static CPUS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
/// When each of the current turns began.
static TURNS: Mutex<Vec<Instant>> = Mutex::new(Vec::new());
static TURN_ENDED: Condvar = Condvar::new();

impl Turn {
    pub(crate) fn wait(stop: Stop<'_>) -> io::Result<Self> {
        let mut turns = TURNS.lock();
        while !stop() {
            turns.retain(|began| began.elapsed() < LONGEST_TURN);
            if turns.len() < *CPUS {
                return Ok(Self(*turns.push_mut(Instant::now())));
            }
            TURN_ENDED.wait_for(&mut turns, TICK);
        }
        Err(cancelled())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        TURNS.lock().retain(|began| *began != self.0);
        TURN_ENDED.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, input: &[u8], stop: Stop<'_>) -> io::Result<Output> {
        run(Command::new("sh").args(["-c", script]), input, stop)
    }

    #[test]
    fn input_larger_than_a_pipe_passes_through() {
        let input = vec![b'x'; 1 << 20];
        assert_eq!(shell("cat", &input, &|| false).unwrap().stdout, input);
        assert_eq!(shell("exit 3", &input, &|| false).unwrap().code, 3);
    }

    #[test]
    fn a_signal_gives_a_negative_code() {
        assert_eq!(shell("kill -9 $$", b"", &|| false).unwrap().code, -9);
    }

    #[test]
    fn endless_output_is_refused() {
        let error = shell("cat /dev/zero", b"", &|| false).err().unwrap();
        assert_eq!(error.to_string(), "the program's output is larger than the limit of 128 MiB");
    }

    #[test]
    fn cancelling_ends_what_the_program_started_too() {
        let dir = tempfile::tempdir().unwrap();
        let (pipe, started) = (dir.path().join("pipe"), dir.path().join("started"));
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let script = format!("(touch {}; sleep 600) > {} & wait", started.display(), pipe.display());
        let reader = std::thread::spawn(move || std::fs::read(pipe));
        assert!(shell(&script, b"", &|| started.exists()).is_err());
        // The pipe ends only once its last writer, the background job, has gone.
        assert_eq!(reader.join().unwrap().unwrap(), b"");
    }
}
