//! Files to write, held in memory until all of them are known to be good.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::{Diagnostic, Source};

use super::lists;

/// What happened to a file, by its path in the project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Created(String),
    Extended(String),
    /// It was there already, and is as it was.
    Kept(String),
}

pub(super) struct Changes {
    dir: PathBuf,
    files: Vec<(Change, String)>,
}

impl Change {
    pub fn path(&self) -> &str {
        let (Self::Created(path) | Self::Extended(path) | Self::Kept(path)) = self;
        path
    }
}

impl Changes {
    pub(super) fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), files: Vec::new() }
    }

    pub(super) fn exists(&self, path: &str) -> bool {
        self.pending(path).is_some() || self.dir.join(path).symlink_metadata().is_ok()
    }

    pub(super) fn read(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
        match self.pending(path) {
            Some(index) => Ok(Source::new(self.dir.join(path), &self.files[index].1)),
            None => Source::read(self.dir.join(path)),
        }
    }

    pub(super) fn create(&mut self, path: &str, text: String) {
        let change = if self.exists(path) { Change::Kept } else { Change::Created };
        self.files.push((change(path.to_owned()), text));
    }

    /// Adds `item`, YAML text that starts with `- `, to the list under `key`, or to the file's own list.
    pub(super) fn append(&mut self, path: &str, key: Option<&str>, item: &str) -> Result<(), Diagnostic> {
        if !self.exists(path) {
            self.create(path, String::new());
        }
        let Some(text) = lists::append(&self.read(path)?, key, item)? else { return Ok(()) };
        match self.pending(path) {
            Some(index) => self.files[index].1 = text,
            None => self.files.push((Change::Extended(path.to_owned()), text)),
        }
        Ok(())
    }

    pub(super) fn write(self) -> Result<Vec<Change>, Diagnostic> {
        for (change, text) in self.files.iter().filter(|(change, _)| !matches!(change, Change::Kept(_))) {
            let path = self.dir.join(change.path());
            fs::create_dir_all(path.parent().unwrap_or(&self.dir))
                .and_then(|()| fs::write(&path, text))
                .map_err(|error| Diagnostic::io("write", &path, error))?;
        }
        Ok(self.files.into_iter().map(|(change, _)| change).collect())
    }

    fn pending(&self, path: &str) -> Option<usize> {
        self.files.iter().position(|(change, _)| change.path() == path && !matches!(change, Change::Kept(_)))
    }
}
