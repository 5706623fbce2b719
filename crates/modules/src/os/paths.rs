//! What modules need of paths besides [`template::paths`].

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub(crate) use template::paths::{glob, join, normpath, realpath};

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// What follows the last slash, so nothing for `a/`.
pub(crate) fn basename(path: &str) -> &str {
    template::paths::split(path).1
}

pub(crate) fn dirname(path: &str) -> &str {
    template::paths::split(path).0
}

pub(crate) fn normalize(path: &Path) -> PathBuf {
    normpath(&text(path)).into()
}

/// The names in a directory, sorted so that results do not depend on the file system.
pub(crate) fn list(dir: &Path) -> io::Result<Vec<String>> {
    let name = |entry: io::Result<std::fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let mut names = dir.read_dir()?.map(name).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Python's `fnmatch`: a `*` also matches slashes and a leading dot.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(&pattern.replace("**", "*")).map_or(pattern == name, |pattern| pattern.matches(name))
}

/// The program called `name` in the directories of a `PATH`.
pub(crate) fn which(name: &str, search_path: &str) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(search_path).map(|dir| dir.join(name)).find(is_program)
}
