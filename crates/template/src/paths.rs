//! Python's `posixpath` and `glob`, with the working directory and the environment of a run.

use std::path::{Path, PathBuf};

use crate::{Host, limits};

/// Where `path` is on disk. An empty path stays empty, and so names nothing.
pub(crate) fn on_disk(host: &dyn Host, path: &str) -> PathBuf {
    limits::note_changeable_read();
    if path.is_empty() { PathBuf::new() } else { host.working_dir().join(path) }
}

/// `os.path.split`: the directory and the last part.
pub fn split(path: &str) -> (&str, &str) {
    let (head, tail) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    (Some(head.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(head), tail)
}

/// `os.path.join`, of two.
pub fn join(head: &str, tail: &str) -> String {
    match head {
        _ if tail.starts_with('/') => tail.to_owned(),
        _ if head.is_empty() || head.ends_with('/') => [head, tail].concat(),
        _ => [head, "/", tail].concat(),
    }
}

pub(crate) fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub fn normpath(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for part in parts(path) {
        if part != ".." || (kept.pop_if(|last| *last != "..").is_none() && root.is_empty()) {
            kept.push(part);
        }
    }
    if root.is_empty() && kept.is_empty() { ".".to_owned() } else { [root, &kept.join("/")].concat() }
}

/// `os.path.realpath`: links are followed as far as the path exists.
pub fn realpath(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let reversed = |path: &Path| path.iter().rev().map(ToOwned::to_owned).collect::<Vec<_>>();
    let (mut pending, mut real, mut links) = (reversed(&absolute), PathBuf::new(), 0);
    while let Some(part) = pending.pop() {
        if part == ".." {
            real.pop();
        } else if let Some(target) = real.join(&part).read_link().ok().filter(|_| links < MAX_LINKS) {
            links += 1;
            pending.extend(reversed(&target));
        } else if part != "." {
            real.push(part);
        }
    }
    real
}

/// `os.path.expanduser`.
pub fn expanduser(path: &str, env: &dyn Fn(&str) -> Option<String>) -> String {
    let Some(named) = path.strip_prefix('~') else { return path.to_owned() };
    let (user, rest) = named.split_at(named.find('/').unwrap_or(named.len()));
    let Some(home) = (if user.is_empty() { env("HOME") } else { home_of(user) }) else { return path.to_owned() };
    Some([home.trim_end_matches('/'), rest].concat()).filter(|path| !path.is_empty()).unwrap_or_else(|| "/".to_owned())
}

fn home_of(user: &str) -> Option<String> {
    let accounts = std::fs::read_to_string("/etc/passwd").ok()?;
    let account = accounts.lines().find(|line| line.split(':').next() == Some(user))?;
    account.split(':').nth(5).map(str::to_owned)
}

/// `os.path.expandvars`: a variable that is not set stays as it was written.
pub fn expandvars(text: &str, env: &dyn Fn(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, named)) = rest.split_once('$') {
        let word_end =
            named.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(named.len());
        let (name, after) =
            named.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or(named.split_at(word_end));
        let written = &rest[before.len()..rest.len() - after.len()];
        expanded.extend([before, env(name).as_deref().unwrap_or(written)]);
        rest = after;
    }
    expanded + rest
}

/// `glob.glob`, sorted. A relative pattern is searched from `directory`, and gives relative paths.
pub fn glob(directory: &Path, pattern: &str) -> Vec<String> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut found = vec![if pattern.starts_with('/') { "/" } else { "" }.to_owned()];
    for part in pattern.trim_start_matches('/').split('/') {
        // Python's `**` is no more than `*` unless asked to be.
        let wildcard = glob::Pattern::new(&part.replace("**", "*")).ok().filter(|_| part.contains(['*', '?', '[']));
        let expand = |parent: &String| {
            let Some(wildcard) = &wildcard else { return vec![join(parent, part)] };
            let entries = directory.join(parent).read_dir().into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            names.filter(|name| wildcard.matches_with(name, options)).map(|name| join(parent, &name)).collect()
        };
        found = found.iter().flat_map(expand).collect();
    }
    found.retain(|path| !path.is_empty() && directory.join(path).symlink_metadata().is_ok());
    found.sort();
    found
}
