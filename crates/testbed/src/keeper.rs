use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{Error, Result};

/// Leads the process group. Its input ends when we do, and then it kills the group, itself included.
const LEADER: &str = "trap '' HUP INT TERM; read _; kill -s KILL 0";
/// Its input ends when the leader does. A dying process may still add a file, hence the further tries.
const SWEEPER: &str = r#"trap '' HUP INT TERM; read _; for _ in 1 2 3 4 5; do rm -rf -- "$0" && break; sleep 1; done"#;

/// A private directory and a process group that both go when this is dropped, or when our process ends in any way.
///
/// Destructors do not run after `kill -9`, an abort or for statics, so two shells wait on a pipe that the kernel closes
/// for us. They are outside the terminal's foreground group, where Ctrl-C does not reach them.
pub struct Keeper {
    dir: PathBuf,
    leader: Child,
    sweeper: Child,
}

impl Keeper {
    pub fn new(name: &str) -> Result<Self> {
        Self::start(name).map_err(|err| {
            Error::cannot("set up a temporary directory", err).hint("set TMPDIR to a directory that you can write to")
        })
    }

    fn start(name: &str) -> io::Result<Self> {
        let prefix = format!("rolecall-{name}-");
        let dir = tempfile::Builder::new().prefix(&prefix).permissions(Permissions::from_mode(0o700)).tempdir()?;
        let path = dir.path().canonicalize()?;
        let shell = |script| {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", script]).current_dir("/").process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
            shell
        };
        let (leader_ended, leader_lives) = io::pipe()?;
        let sweeper = shell(SWEEPER).arg(&path).stdin(leader_ended).spawn()?;
        let leader = shell(LEADER).stdin(Stdio::piped()).stdout(leader_lives).spawn()?;
        let _ = dir.keep();
        Ok(Self { dir: path, leader, sweeper })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Writes a file under the directory, making its parents, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.dir))
            .and_then(|()| fs::write(&path, content))
            .map_err(|err| Error::cannot(format_args!("write {}", path.display()), err))?;
        Ok(path)
    }

    /// Starts `command` in the group, with both of its streams appended to the file `log` in the directory.
    pub fn spawn(&self, command: &mut Command, log: &str) -> Result<Child> {
        self.try_spawn(command, log)
            .map_err(|err| Error::cannot(format_args!("start {}", command.get_program().display()), err))
    }

    fn try_spawn(&self, command: &mut Command, log: &str) -> io::Result<Child> {
        let log = File::options().create(true).append(true).open(self.dir.join(log))?;
        command.process_group(self.leader.id().cast_signed()).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        // A program that we have just unpacked is "busy" until a child that another thread forked meanwhile has run.
        for _ in 0..50 {
            match command.spawn() {
                Err(err) if err.kind() == io::ErrorKind::ExecutableFileBusy => {}
                outcome => return outcome,
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        command.spawn()
    }

    /// What has been written to `log` so far.
    pub fn log(&self, log: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.join(log)).unwrap_or_default()).into_owned()
    }

    /// The last `lines` lines of `log`.
    pub fn log_tail(&self, log: &str, lines: usize) -> String {
        let text = self.log(log);
        let all: Vec<&str> = text.lines().collect();
        all[all.len().saturating_sub(lines)..].join("\n")
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes the leader's input first.
        let _ = self.leader.wait();
        let _ = self.sweeper.wait();
    }
}
