//! Noticing that a project's file was saved.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use value::Diagnostic;

use crate::Result;

/// An editor saves in several steps, this close together.
const QUIET: Duration = Duration::from_millis(25);
const LONGEST_BURST: Duration = Duration::from_millis(100);
/// Folders at the top of a project that hold nothing which an operator runs, and may be huge.
const BYSTANDERS: &[&str] = &["bin", "bundle", "docs", "molecule", "node_modules", "target", "tests", "venv"];
const SOURCE_EXTENSIONS: &[&str] = &["yml", "yaml", "json", "j2", "py", "cfg", "ini", "tpl", "tgz", "zip"];
/// In these, a file of any type is a source.
const SOURCE_FOLDERS: &[&str] =
    &["files", "templates", "library", "scripts", "vars", "defaults", "group_vars", "host_vars"];

/// Calls `saved` with the files that changed, on a thread of its own, until it returns false.
pub(super) fn watch(project: &Path, saved: impl Fn(Vec<PathBuf>) -> bool + Send + 'static) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let failed = |error: notify::Error| {
        Diagnostic::io("watch", project, error)
            .hint("raise fs.inotify.max_user_watches and max_user_instances, or use --once")
    };
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if let Some(event) = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_))) {
            let _ = sender.send(event.paths);
        }
    })
    .map_err(failed)?;
    watcher.watch(project, RecursiveMode::NonRecursive).map_err(failed)?;
    let mut saves =
        Saves { project: project.to_owned(), watcher, contents: HashMap::new(), hasher: RandomState::new() };
    for entry in project.read_dir().into_iter().flatten().flatten() {
        saves.watch_if_top_folder(&entry.path()).map_err(failed)?;
    }
    std::thread::spawn(move || while saves.next(&events).is_some_and(|files| files.is_empty() || saved(files)) {});
    Ok(())
}

struct Saves {
    project: PathBuf,
    watcher: RecommendedWatcher,
    /// A role may write into its own project. Unless that changes something, it must not start the next run.
    contents: HashMap<PathBuf, Option<u64>>,
    hasher: RandomState,
}

impl Saves {
    fn next(&mut self, events: &Receiver<Vec<PathBuf>>) -> Option<Vec<PathBuf>> {
        let mut touched = BTreeSet::from_iter(events.recv().ok()?);
        let start = Instant::now();
        while let Some(more) = (start.elapsed() < LONGEST_BURST).then(|| events.recv_timeout(QUIET).ok()).flatten() {
            touched.extend(more);
        }
        let mut changed = Vec::new();
        for path in touched {
            let _ = self.watch_if_top_folder(&path);
            let name = path.strip_prefix(&self.project).unwrap_or(&path);
            if is_source(name, path.is_dir()) {
                let content = std::fs::read(&path).ok().map(|bytes| self.hasher.hash_one(bytes));
                if self.contents.insert(path.clone(), content) != Some(content) {
                    changed.push(name.to_owned());
                }
            }
        }
        Some(changed)
    }

    fn watch_if_top_folder(&mut self, path: &Path) -> notify::Result<()> {
        let name = path.strip_prefix(&self.project).unwrap_or(path);
        let wanted = path.parent() == Some(&self.project) && path.is_dir() && is_source(name, true);
        if wanted { self.watcher.watch(path, RecursiveMode::Recursive) } else { Ok(()) }
    }
}

/// Whether a run may read `name`, which is relative to the project. Logs and editors' scratch files are not sources.
fn is_source(name: &Path, is_folder: bool) -> bool {
    let parts: Vec<_> = name.iter().map(|part| part.to_string_lossy().to_lowercase()).collect();
    // Vim probes a folder with a file named 4913.
    let is_scratch =
        |part: &String| part.starts_with(['.', '#']) || part.ends_with('~') || part == "__pycache__" || part == "4913";
    if parts.first().is_none_or(|top| BYSTANDERS.contains(&&**top)) || parts.iter().any(is_scratch) {
        return false;
    }
    let extension = name.extension().unwrap_or_default();
    is_folder
        || SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || parts.iter().any(|part| SOURCE_FOLDERS.contains(&&**part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_files_and_logs_are_not_sources() {
        for name in ["watches.yaml", "roles/a/tasks/main.YML", "roles/a/files/motd", "filter_plugins/a.py"] {
            assert!(is_source(Path::new(name), false), "{name}");
        }
        let others =
            ["out.log", "README.md", "tests/a/00-assert.yaml", "roles/a/files/.motd.swp", "roles/a/files/motd~"];
        for name in others.into_iter().chain(["roles/a/vars/4913", "library/__pycache__/a.pyc", ".git/x.json"]) {
            assert!(!is_source(Path::new(name), false), "{name}");
        }
    }
}
