//! Modules that read and write files, and what they share.

pub(crate) mod attributes;
pub(crate) mod blockinfile;
pub(crate) mod copy;
mod edit;
pub(crate) mod file;
pub(crate) mod find;
pub(crate) mod lineinfile;
pub(crate) mod replace;
pub(crate) mod small;
pub(crate) mod stat;
pub(crate) mod template;
pub(crate) mod unarchive;
pub(crate) mod write;

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use engine::{Failure, Outcome, TaskCx};
use value::Map;

use crate::os::accounts::Accounts;
use crate::os::{self, mode, paths};

/// A path that a task names. It displays as the task wrote it, and dereferences to what it means to the run.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) written: String,
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Absent,
    Directory,
    File,
    Hard,
    Link,
}

impl Place {
    pub(crate) fn new(cx: &TaskCx<'_>, written: &str) -> Self {
        // Joined to the run's directory, an empty path would name all of it.
        Self {
            written: written.to_owned(),
            path: if written.is_empty() { PathBuf::new() } else { cx.resolve(written) },
        }
    }

    pub(crate) fn at(path: PathBuf) -> Self {
        Self { written: paths::text(&path), path }
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        Self { written: paths::join(&self.written, name), path: self.path.join(name) }
    }

    /// What it points at, if it is a link.
    pub(crate) fn followed(&self) -> Self {
        if self.is_symlink() { Self::at(paths::realpath(self)) } else { self.clone() }
    }

    pub(crate) fn state(&self) -> State {
        match self.symlink_metadata() {
            Err(_) => State::Absent,
            Ok(metadata) if metadata.is_symlink() => State::Link,
            Ok(metadata) if metadata.is_dir() => State::Directory,
            Ok(metadata) if metadata.nlink() > 1 => State::Hard,
            Ok(_) => State::File,
        }
    }

    /// For `map_err`: "cannot `action` this: cause".
    pub(crate) fn cannot(&self, action: &str) -> impl FnOnce(std::io::Error) -> Failure {
        move |error| Failure::io(action, Path::new(&self.written), os::errno(&error))
    }
}

impl std::ops::Deref for Place {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for Place {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}

impl State {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Absent => "absent",
            Self::Directory => "directory",
            Self::File => "file",
            Self::Hard => "hard",
            Self::Link => "link",
        }
    }
}

/// As in Ansible, a result with a `path` or `dest` that exists also tells its owner, mode, state and size.
pub(crate) fn described(cx: &TaskCx<'_>, result: Result<Outcome, Failure>) -> Result<Outcome, Failure> {
    let fields = result.as_ref().map_or_else(Failure::fields, Outcome::fields);
    let path = fields.get("path").or(fields.get("dest")).and_then(value::Value::as_str);
    let place = Place::new(cx, path.unwrap_or_default());
    let Some(metadata) = place.symlink_metadata().ok().filter(|_| place.exists()) else { return result };
    let details = Map::new()
        .with("uid", metadata.uid())
        .with("gid", metadata.gid())
        .with("owner", Accounts::users().label(metadata.uid()))
        .with("group", Accounts::groups().label(metadata.gid()))
        .with("mode", format!("0{:03o}", metadata.mode() & mode::BITS))
        .with("state", place.state().name())
        .with("size", metadata.len());
    match result {
        Ok(outcome) => Ok(details.fields().fold(outcome, |outcome, (name, value)| outcome.with(name, value))),
        Err(failure) => Err(failure.with_fields(&details)),
    }
}

/// A file of the project, which may be encrypted with Ansible Vault.
pub(crate) fn source_content(cx: &TaskCx<'_>, path: &Path, decrypt: bool) -> Result<Vec<u8>, Failure> {
    let content = os::read(path).map_err(|error| Failure::io("read", path, error))?;
    if decrypt { cx.decrypted(content) } else { Ok(content) }
}

/// Fails for any encoding but the one that we read and write.
pub(crate) fn require_utf8(name: &str, encoding: &str) -> Result<(), Failure> {
    match encoding.to_lowercase().replace(['-', '_'], "").as_str() {
        "" | "utf8" | "ascii" => Ok(()),
        _ => Err(Failure::new(format!("rolecall supports only utf-8 for `{name}`, not {encoding}"))),
    }
}
