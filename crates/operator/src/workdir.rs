//! The working directory of each resource: made when a task first needs it, removed with the resource.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cluster::Key;
use parking_lot::Mutex;
use value::Diagnostic;

use crate::watches::Gvk;

/// Where `ansible-operator` has the directories, unless another user has taken that place. `TMPDIR` moves them.
pub(crate) fn default_root() -> PathBuf {
    let usual = std::env::temp_dir().join("ansible-operator/runner");
    if usual.ancestors().find(|dir| dir.exists()).is_some_and(crate::pod::can_write) {
        return usual;
    }
    std::env::temp_dir().join(format!("ansible-operator-{}/runner", rustix::process::geteuid().as_raw()))
}

/// The directories of one kind.
pub(crate) struct WorkDirs {
    kind_dir: PathBuf,
    /// A shared lock on `kind_dir` that tells other operators on this machine not to sweep it. Its mutex keeps
    /// one resource from removing an empty namespace directory that another is about to use.
    in_use: Mutex<Option<File>>,
}

/// The directory of one resource, which may not exist yet.
#[derive(Clone)]
pub(crate) struct WorkDir {
    dirs: Arc<WorkDirs>,
    key: Key,
}

impl WorkDir {
    pub(crate) fn path(&self) -> PathBuf {
        self.dirs.path(self.key.namespace(), self.key.name())
    }

    pub(crate) fn make(&self) -> Result<(), Diagnostic> {
        let path = self.path();
        self.dirs.make(&path).map_err(|error| Diagnostic::io("make the working directory", &path, error))
    }
}

impl WorkDirs {
    pub(crate) fn new(root: &Path, gvk: &Gvk) -> Self {
        Self { kind_dir: root.join(&gvk.group).join(&gvk.version).join(&gvk.kind), in_use: Mutex::new(None) }
    }

    pub(crate) fn of(self: &Arc<Self>, key: &Key) -> WorkDir {
        WorkDir { dirs: Arc::clone(self), key: key.clone() }
    }

    fn path(&self, namespace: &str, name: &str) -> PathBuf {
        [self.kind_dir.as_path(), namespace.as_ref(), name.as_ref(), "project".as_ref()].iter().collect()
    }

    /// Makes a directory that [`WorkDirs::path`] named. Roles put Secrets there, so it is for our user alone.
    fn make(&self, path: &Path) -> io::Result<()> {
        let mut in_use = self.in_use.lock();
        if in_use.is_none() {
            fs::create_dir_all(&self.kind_dir)?;
            let lock = File::open(&self.kind_dir)?;
            lock.lock_shared()?;
            *in_use = Some(lock);
        }
        fs::create_dir_all(path.ancestors().nth(2).unwrap_or(path))?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub(crate) fn remove(&self, namespace: &str, name: &str) -> io::Result<()> {
        let namespace_dir = self.kind_dir.join(namespace);
        match fs::remove_dir_all(namespace_dir.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            removed => removed?,
        }
        if !namespace.is_empty() {
            let _making = self.in_use.lock();
            let _unless_others_remain = fs::remove_dir(namespace_dir);
        }
        Ok(())
    }

    /// Removes what an earlier process left for resources that have gone since.
    pub(crate) fn sweep(&self, namespaced: bool, is_gone: impl Fn(&str, &str) -> bool) -> io::Result<()> {
        let in_use = self.in_use.lock();
        let Ok(lock) = in_use.as_ref().map_or_else(|| File::open(&self.kind_dir), File::try_clone) else {
            return Ok(());
        };
        let swept = if lock.try_lock().is_ok() { self.remove_all(namespaced, is_gone) } else { Ok(()) };
        // Trying for the whole lock has given up our share of it.
        in_use.iter().try_for_each(File::lock_shared).and(swept)
    }

    fn remove_all(&self, namespaced: bool, is_gone: impl Fn(&str, &str) -> bool) -> io::Result<()> {
        let names = |dir: &Path| -> io::Result<Vec<String>> {
            fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        };
        let namespaces = if namespaced { names(&self.kind_dir)? } else { vec![String::new()] };
        for namespace in namespaces {
            let dir = self.kind_dir.join(&namespace);
            for name in names(&dir)?.iter().filter(|name| is_gone(&namespace, name)) {
                fs::remove_dir_all(dir.join(name))?;
            }
            if namespaced {
                let _unless_others_remain = fs::remove_dir(dir);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_waits_until_no_other_operator_uses_the_kind() {
        let root = tempfile::tempdir().unwrap();
        let gvk = Gvk { group: "example.com".into(), version: "v1".into(), kind: "App".into() };
        let (first, second) = (WorkDirs::new(root.path(), &gvk), WorkDirs::new(root.path(), &gvk));
        let (kept, gone) = (first.path("a", "kept"), first.path("b", "gone"));
        assert_eq!(kept, root.path().join("example.com/v1/App/a/kept/project"));
        first.make(&kept).unwrap();
        first.make(&gone).unwrap();
        second.make(&kept).unwrap();

        second.sweep(true, |_, name| name == "gone").unwrap();
        assert!(gone.exists());
        drop(first);
        second.sweep(true, |_, name| name == "gone").unwrap();
        assert!(kept.exists() && !root.path().join("example.com/v1/App/b").exists());
    }
}
