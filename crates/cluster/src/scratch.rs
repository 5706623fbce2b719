//! Private folders for what a child process needs: its kubeconfig, a script, a chart's values.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "rolecall-scratch-";

/// Dropping it removes the folder. If the process is killed first, the next [`Scratch::sweep`] does.
pub struct Scratch {
    dir: TempDir,
    /// Its lock ends with the process, whose id would say nothing in a container that was restarted.
    _in_use: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700));
        // With a read-only root, a container can still write to its shared memory.
        let dir = builder.tempdir().or_else(|error| builder.tempdir_in("/dev/shm").map_err(|_| error))?;
        let in_use = File::open(dir.path())?;
        in_use.lock_shared()?;
        Ok(Self { dir, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Removes the folders of processes that are gone, as far as we may.
    pub fn sweep() {
        for entry in fs::read_dir(tempfile::env::temp_dir()).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && File::open(entry.path()).is_ok_and(|dir| dir.try_lock().is_ok())
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}
