//! The Pod that we run in: what it is called, where it can be written to, and what PID 1 owes it.

use std::io;
use std::path::Path;

use rustix::fs::{Access, access};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// `None` outside a Pod.
pub(crate) fn namespace() -> Option<String> {
    std::fs::read_to_string(NAMESPACE_FILE).ok().map(|text| text.trim().to_owned())
}

/// In a Pod, its name.
pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Makes the process fit for a container that has no init, a read-only root and a small share of a large machine.
///
/// # Safety
/// No other thread may have been started.
pub unsafe fn settle_in() -> io::Result<()> {
    const SHARED_MEMORY: &str = "/dev/shm";
    if !can_write(&std::env::temp_dir()) && can_write(Path::new(SHARED_MEMORY)) {
        // SAFETY: no other thread can be reading the environment.
        unsafe { std::env::set_var("TMPDIR", SHARED_MEMORY) };
    }
    allow_more_descriptors();
    limit_allocator_arenas();
    // SAFETY: as the caller has promised.
    unsafe { reap_orphans_if_pid_1() }
}

/// Each kind in each namespace takes a connection, and some runtimes start a container with room for only 1,024.
fn allow_more_descriptors() {
    // Commands inherit the limit, and some close every descriptor up to it.
    const WANTED: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(WANTED.min(limit.maximum.unwrap_or(WANTED))));
    let _if_we_may = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

/// glibc spreads threads over eight heaps for each of the machine's cores, and each keeps what it has once grown to.
fn limit_allocator_arenas() {
    #[cfg(target_env = "gnu")]
    if let Ok(cores) = std::thread::available_parallelism() {
        // SAFETY: it takes no pointer.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores.get().min(8) as i32) };
    }
}

pub(crate) fn can_write(dir: &Path) -> bool {
    access(dir, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

/// As PID 1 or a subreaper, forks: the parent stays behind to reap orphans and pass on signals, and exits as the child does.
/// Returns in the child, and at once in any other process.
///
/// One process cannot do both jobs, because waiting for any child would steal the exit status of a task's command.
///
/// # Safety
/// No other thread may have been started.
unsafe fn reap_orphans_if_pid_1() -> io::Result<()> {
    if std::process::id() != 1 && !is_subreaper() {
        return Ok(());
    }
    // SAFETY: the process has one thread, so the child may do anything, and each pointer is to a live local.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_BLOCK, &all, &mut before);
        let child = libc::fork();
        if child <= 0 {
            let forked = if child == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
            libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
            return forked;
        }
        loop {
            let (mut signal, mut status) = (0, 0);
            libc::sigwait(&all, &mut signal);
            if signal != libc::SIGCHLD {
                libc::kill(child, signal);
            }
            while let reaped @ 1.. = libc::waitpid(-1, &mut status, libc::WNOHANG) {
                if reaped == child {
                    let killed = libc::WIFSIGNALED(status);
                    libc::_exit(if killed { 128 + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) });
                }
            }
        }
    }
}

fn is_subreaper() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::child_subreaper().is_ok_and(|setting| setting.is_some());
    #[cfg(not(target_os = "linux"))]
    false
}
