//! The operating system, as Python shows it to Ansible's modules. Nothing here knows of tasks.

pub(crate) mod accounts;
pub(crate) mod child;
pub(crate) mod digest;
pub(crate) mod mode;
pub(crate) mod paths;
pub(crate) mod tether;
pub(crate) mod words;

use std::io;
use std::path::Path;
use std::time::Duration;

/// Polled during a wait; `true` ends it.
pub(crate) type Stop<'a> = &'a dyn Fn() -> bool;

/// How often a wait polls its [`Stop`].
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// The most that one task holds in memory of a file, a response or a program's output.
pub(crate) const MAX_BYTES: usize = 128 << 20;

pub(crate) fn cancelled() -> io::Error {
    io::Error::other("the task was cancelled")
}

pub(crate) fn too_large(what: &str) -> io::Error {
    io::Error::other(format!("{what} is larger than the limit of {} MiB", MAX_BYTES >> 20))
}

/// A whole file, up to [`MAX_BYTES`].
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Capped::default();
    io::copy(&mut std::fs::File::open(path)?, &mut content)?;
    Ok(content.0)
}

/// A buffer that refuses to grow past [`MAX_BYTES`].
#[derive(Default)]
pub(crate) struct Capped(pub(crate) Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BYTES {
            return Err(too_large("the content"));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The system's words for an error, such as `No such file or directory`.
pub(crate) fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// An error as Python prints it, since roles match on that: `[Errno 2] No such file or directory`.
pub(crate) fn errno(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |number| format!("[Errno {number}] {}", reason(error)))
}
