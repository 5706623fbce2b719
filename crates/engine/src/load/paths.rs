//! Where Ansible looks for what a task names.

use std::path::{Component, Path, PathBuf};

use value::{Diagnostic, Text, Value};

use super::{Library, LoadError, Result};
use crate::plan::{Action, Place, Task};

const EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];
/// Symbolic links can make a directory its own descendant.
const MAX_DIRECTORY_DEPTH: usize = 16;

/// The places where a file may be, in order: in each directory's `subdir`, then in the directory itself.
pub(crate) fn candidates(search_path: &[PathBuf], subdir: &str, name: &Path) -> Vec<PathBuf> {
    if name.is_absolute() {
        return vec![normalize(name)];
    }
    search_path.iter().flat_map(|dir| [dir.join(subdir).join(name), dir.join(name)]).collect()
}

/// The name of a file beside one of `candidates` that they are probably a slip for.
pub(crate) fn nearest_file(candidates: &[PathBuf]) -> Option<String> {
    let wanted = candidates.first()?.file_name()?.to_str()?;
    let siblings = candidates.iter().filter_map(|path| path.parent()).flat_map(entries);
    value::nearest(wanted, siblings.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())))
}

/// An absolute path without `.` and `..`. Symbolic links are not followed.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// What a directory holds, sorted; nothing if it cannot be read.
pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// `dir/name`, with or without an extension. If that is a directory, the files below it.
pub(crate) fn variable_files(dir: &Path, name: &str, bare_first: bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    spellings(dir, name, bare_first)
        .find(|path| path.exists())
        .into_iter()
        .for_each(|path| gather(path, 0, &mut files));
    files
}

pub(super) fn spellings(dir: &Path, name: &str, bare_first: bool) -> impl Iterator<Item = PathBuf> + use<> {
    let extended = EXTENSIONS.map(|extension| dir.join(format!("{name}.{extension}")));
    let (first, last) = if bare_first { (Some(dir.join(name)), None) } else { (None, Some(dir.join(name))) };
    first.into_iter().chain(extended).chain(last)
}

fn gather(path: PathBuf, depth: usize, files: &mut Vec<PathBuf>) {
    if !path.is_dir() {
        return files.push(path);
    }
    for entry in entries(&path).into_iter().filter(|_| depth < MAX_DIRECTORY_DEPTH) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let fits =
            entry.extension().is_none_or(|found| entry.is_file() && EXTENSIONS.iter().any(|known| found == *known));
        if fits && !name.starts_with('.') && !name.ends_with('~') {
            gather(entry, depth + 1, files);
        }
    }
}

pub(super) fn not_found(message: String, candidates: &[PathBuf]) -> LoadError {
    let error = Diagnostic::error(message);
    LoadError::Missing(match nearest_file(candidates) {
        Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
        None => error,
    })
}

impl Library {
    pub(super) fn find_task_file(&self, task: &Task, name: &str) -> Result<PathBuf> {
        let name = self.config.localize(name);
        let places: Vec<_> = task_dirs(task).iter().map(|dir| dir.join(&name)).collect();
        let found = places.iter().find(|path| path.is_file()).map(|path| normalize(path));
        found.ok_or_else(|| {
            not_found(format!("Could not find or access '{}'", normalize(&places[0]).display()), &places)
        })
    }

    /// A role's directory, and its collection if it has one.
    pub(super) fn find_role(&self, name: &str, place: &Place) -> Result<(PathBuf, Option<Text>)> {
        if let Some((path, collection)) = self.find_in_collections(name, "roles", &place.collections, &[""]) {
            return Ok((path, Some(collection)));
        }
        let dirs = self.role_dirs(place);
        let localized = self.config.localize(name);
        let places: Vec<_> = dirs.iter().map(|dir| dir.join(&localized)).chain([localized.clone()]).collect();
        let found = places.iter().filter(|_| !name.is_empty()).find(|path| path.is_dir());
        found.and_then(|path| Some((path.canonicalize().ok()?, None))).ok_or_else(|| {
            let searched: Vec<_> = dirs.iter().map(|dir| dir.to_string_lossy()).collect();
            not_found(format!("the role '{name}' was not found in {}", searched.join(":")), &places)
        })
    }

    /// What `namespace.collection.name`, or `name` in one of `collections`, means below `subdir`.
    pub(super) fn find_in_collections(
        &self,
        name: &str,
        subdir: &str,
        collections: &[Text],
        endings: &[&str],
    ) -> Option<(PathBuf, Text)> {
        let qualified = name.match_indices('.').nth(1).map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
        let mut choices = qualified.into_iter().chain(collections.iter().map(|collection| (collection.as_str(), name)));
        let dirs = self.plugin_dirs();
        choices.find_map(|(collection, name)| {
            let below = Path::new(&collection.replace('.', "/")).join(subdir);
            let roots = dirs.collections.iter().map(|dir| {
                if dir.ends_with("ansible_collections") { dir.clone() } else { dir.join("ansible_collections") }
            });
            let stems = roots.map(|root| root.join(&below).join(name.replace('.', "/")));
            let mut paths = stems.flat_map(|stem| endings.iter().map(move |ending| stem.with_extension(ending)));
            Some((paths.find(|path| !name.contains('/') && path.exists())?, collection.into()))
        })
    }

    fn role_dirs(&self, place: &Place) -> Vec<PathBuf> {
        let configured = self.config.roles_path.iter().map(|dir| self.config.localize(dir));
        let siblings = place.role_dir.as_deref().and_then(Path::parent).map(Path::to_owned);
        let dirs = std::iter::once(place.playbook_dir.join("roles")).chain(configured).chain(siblings);
        dirs.chain([place.playbook_dir.clone()]).collect()
    }

    /// The arguments that a templated include could come to, judged by the files that exist.
    pub(crate) fn possible_targets(&self, task: &Task, wanted: &Value) -> Vec<Value> {
        let mut templated =
            wanted.as_map().into_iter().flat_map(|args| args.fields()).filter(|(_, name)| name.has_templates());
        let (Some((key, pattern)), None) = (templated.next(), templated.next()) else { return Vec::new() };
        let (pattern, with_name) =
            (pattern.to_text(), |name| wanted.as_map().cloned().unwrap_or_default().with(key, name).into());
        let items = task.repeat.iter().flat_map(|repeat| repeat.source.value.items()).filter_map(Value::as_str);
        let looped: Vec<String> = items.map(|item| pattern.replace("{{ item }}", item)).collect();
        if !looped.is_empty() && !looped.iter().any(|name| value::Text::looks_like_template(name)) {
            return looped.into_iter().map(with_name).collect();
        }
        let parts = literal_parts(&pattern);
        let (dirs, marker) = match key {
            "_raw_params" => (task_dirs(task).into_iter().take(1).collect(), None),
            "name" => (self.role_dirs(&task.place), Some("tasks")),
            _ => return Vec::new(),
        };
        let mut names = Vec::new();
        for dir in &dirs {
            matching(dir, "", &parts, 0, &mut |path, name| {
                if marker.map_or_else(|| path.is_file(), |marker| path.join(marker).is_dir()) {
                    names.push(name.to_owned());
                }
            });
        }
        // A name that is all template could be any file, and most files are not tasks.
        let is_vague = marker.is_none() && parts.iter().all(String::is_empty);
        names.into_iter().filter(|_| !is_vague).map(with_name).collect()
    }
}

/// An include prefers its role's directory, and an import that of the file that it stands in.
fn task_dirs(task: &Task) -> Vec<PathBuf> {
    let (own, playbook_dir) = (task.dir().to_owned(), task.place.playbook_dir.clone());
    let Some(role) = &task.place.role_dir else { return vec![own, playbook_dir] };
    let subdir = if task.place.in_handlers { "handlers" } else { "tasks" };
    let mut dirs = vec![role.join(subdir), role.join("tasks"), role.clone(), playbook_dir.join(subdir), playbook_dir];
    dirs.insert(if matches!(task.action, Action::ImportTasks) { 0 } else { dirs.len() }, own);
    dirs
}

/// The text around a template's `{{ }}`.
fn literal_parts(template: &str) -> Vec<String> {
    let mut pieces = template.split("{{");
    let first = pieces.next().map(str::to_owned);
    first.into_iter().chain(pieces.map(|piece| piece.rsplit("}}").next().unwrap_or_default().to_owned())).collect()
}

/// Visits the paths below `dir` whose relative names hold `parts` in order, with anything but `/` between them.
fn matching(dir: &Path, prefix: &str, parts: &[String], depth: usize, visit: &mut dyn FnMut(&Path, &str)) {
    let levels: usize = parts.iter().map(|part| part.matches('/').count()).sum();
    for path in entries(dir) {
        let name = format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
        if depth < levels {
            matching(&path, &format!("{name}/"), parts, depth + 1, visit);
        } else if let [first, middle @ .., last] = parts
            && let Some(inner) = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last))
            && middle.iter().try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
        {
            visit(&path, &name);
        }
    }
}
