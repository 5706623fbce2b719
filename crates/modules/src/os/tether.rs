//! Ends the programs that tasks started when our own process ends, in whatever way.
//!
//! A container does that for a deployed operator. Elsewhere a shell joins each program's process group, and waits on a
//! pipe that the kernel closes for us.

use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use rustix::process::{Pid, test_kill_process_group};

const WATCHER: &str = "trap '' HUP INT TERM; read _; kill -s KILL 0";

static LIFELINE: OnceLock<(PipeReader, PipeWriter)> = OnceLock::new();

/// From now on, no program that a task starts outlives this process, unless it leaves its process group.
pub fn tether_programs() -> io::Result<()> {
    let _ = LIFELINE.set(io::pipe()?);
    Ok(())
}

pub(super) struct Tether {
    group: Pid,
    watcher: Child,
}

impl Tether {
    /// `None` unless [`tether_programs`] was called.
    pub(super) fn tie(group: Pid) -> Option<Self> {
        Some(Self { group, watcher: watch(group)? })
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        let _ = self.watcher.kill();
        let _ = self.watcher.wait();
        // Only with the watcher gone does it show whether the program left something in the background.
        if test_kill_process_group(self.group).is_ok() {
            drop(watch(self.group));
        }
    }
}

fn watch(group: Pid) -> Option<Child> {
    let lifeline = LIFELINE.get()?.0.try_clone().ok()?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", WATCHER]).current_dir("/").process_group(group.as_raw_nonzero().get());
    shell.stdin(lifeline).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}
