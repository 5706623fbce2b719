//! What was made of a file, kept for as long as the file stays the same.

use std::collections::HashMap;
use std::fs::Metadata;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use value::{Diagnostic, Source};

use super::{LoadError, Result};

/// Roles write files and read them back, so the cache starts over when it is this full.
const MAX_ENTRIES: usize = 2048;
const MAX_BYTES: usize = 32 << 20;
/// A file younger than this could change again without its timestamp showing it, so its text is compared.
const TIMESTAMP_GRAIN: Duration = Duration::from_secs(2);

pub(super) struct FileCache<K, T>(RwLock<Content<K, T>>);

struct Content<K, T> {
    entries: HashMap<K, Entry<T>, foldhash::fast::RandomState>,
    bytes: usize,
}

struct Entry<T> {
    stamp: Option<Stamp>,
    source: Arc<Source>,
    made: T,
}

type Stamp = (u64, u64, i64, i64);

impl<K: Hash + Eq, T: Clone> FileCache<K, T> {
    pub(super) fn get(&self, key: K, path: &Path, make: impl FnOnce(&Arc<Source>) -> Result<T>) -> Result<T> {
        let metadata = path.metadata().map_err(|cause| LoadError::Missing(Diagnostic::io("read", path, cause)))?;
        if let Some(entry) = self.0.read().entries.get(&key).filter(|entry| entry.stamp == Some(stamp(&metadata))) {
            return Ok(entry.made.clone());
        }
        let age = metadata.modified().ok().map(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()));
        let stamp = age.is_some_and(|age| age > TIMESTAMP_GRAIN).then(|| stamp(&metadata));
        let source = Source::read(path)?;
        if let Some(entry) = self.0.write().entries.get_mut(&key).filter(|entry| entry.source.text() == source.text()) {
            entry.stamp = stamp;
            return Ok(entry.made.clone());
        }
        let made = make(&source)?;
        let mut content = self.0.write();
        if content.entries.len() >= MAX_ENTRIES || content.bytes > MAX_BYTES {
            content.entries.clear();
            content.bytes = 0;
        }
        content.bytes += source.text().len();
        let replaced = content.entries.insert(key, Entry { stamp, source, made: made.clone() });
        content.bytes -= replaced.map_or(0, |entry| entry.source.text().len());
        Ok(made)
    }
}

impl<K, T> Default for FileCache<K, T> {
    fn default() -> Self {
        Self(RwLock::new(Content { entries: HashMap::default(), bytes: 0 }))
    }
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}
