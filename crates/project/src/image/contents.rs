//! Which of a project's files go into its image: those that a run may read, and not what else lies about.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use operator::watches::{self, Target, Watch};
use value::Diagnostic;
use walkdir::WalkDir;

use super::Result;
use super::dockerfile::{Dockerfile, Ignored};
use super::layer::{Entry, FOLDER, Layer};
use super::system::{HOME, UID};

/// What Ansible looks for beside a playbook, apart from the `*_plugins` folders.
const CONVENTIONAL: &[&str] = &[
    "ansible.cfg",
    "collections",
    "files",
    "group_vars",
    "host_vars",
    "inventory",
    "library",
    "module_utils",
    "playbooks",
    "plugins",
    "roles",
    "tasks",
    "templates",
    "vars",
    "watches.yaml",
];

pub(super) struct Contents {
    pub(super) layer: Layer,
    /// The files and folders that were taken whole.
    pub(super) roots: Vec<String>,
    pub(super) warnings: Vec<Diagnostic>,
}

pub(super) fn gather(dir: &Path, include: &[PathBuf], has_base: bool) -> Result<Contents> {
    let dir = &dir.canonicalize().map_err(|error| Diagnostic::io("open", dir, error))?;
    let watches = watches::load(&dir.join("watches.yaml"), dir, &|name| std::env::var(name).ok()).watches;
    let (dockerfile, ignored) = (Dockerfile::read(dir)?, Ignored::read(dir)?);
    let mut warnings = Vec::from_iter(dockerfile.warning);

    let names = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_conventional = |name: &str| CONVENTIONAL.contains(&name) || name.ends_with("_plugins");
    let mut roots: BTreeSet<PathBuf> =
        names.filter(|name| name.to_str().is_some_and(is_conventional)).map(PathBuf::from).collect();
    roots.extend(dockerfile.copied.iter().filter_map(|path| inside(dir, path)));
    for path in include {
        let name = inside(dir, path).filter(|name| dir.join(name).exists());
        roots.insert(name.ok_or_else(|| Diagnostic::io("include", path, "it is no file or folder in the project"))?);
    }
    let mut needed = vec![PathBuf::from("watches.yaml")];
    for (watch, path) in watches.iter().flat_map(|watch| named_paths(watch).map(move |path| (watch, path))) {
        let Some(name) = inside(dir, &path) else {
            let message = format!("{} is outside the project, so it is not in the image", path.display());
            let hint = "move it into the project, or use a --base that has it";
            if !has_base {
                return Err(Diagnostic::error(message).at(&watch.node.span).hint(hint));
            }
            warnings.push(Diagnostic::warning(message).at(&watch.node.span));
            continue;
        };
        // A playbook may import its neighbours.
        roots.insert(name.iter().take(1).collect());
        needed.push(name);
    }

    let mut layer = Layer::default();
    // The group may write, because OpenShift runs a container as any user of group 0.
    layer.add(HOME, Entry::Folder { mode: 0o775, owner: UID });
    let outermost = roots.iter().filter(|root| !root.ancestors().skip(1).any(|parent| roots.contains(parent)));
    let outermost: Vec<&PathBuf> = outermost.collect();
    for root in &outermost {
        add_tree(&mut layer, dir, root, &ignored)?;
    }
    let is_missing = |name: &&PathBuf| !layer.0.contains_key(&Path::new(&HOME[1..]).join(name));
    if let Some(name) = needed.iter().find(is_missing) {
        return Err(Diagnostic::error(format!(
            "the operator needs {}, which .dockerignore leaves out",
            name.display()
        )));
    }
    let shown = |root: &&PathBuf| Path::new(".").join(root).display().to_string().trim_start_matches("./").to_owned();
    Ok(Contents { layer, roots: outermost.iter().map(shown).collect(), warnings })
}

fn named_paths(watch: &Watch) -> impl Iterator<Item = PathBuf> {
    let finalizer = watch.finalizer.iter().filter_map(|finalizer| finalizer.target.as_ref());
    let script = watch.ready_check.as_ref().and_then(|check| check.value["script"].as_str()).map(PathBuf::from);
    finalizer.chain([&watch.target]).map(Target::path).map(Path::to_owned).chain(script)
}

/// `path` relative to the project, if it is in there.
fn inside(project: &Path, path: &Path) -> Option<PathBuf> {
    let mut name = PathBuf::new();
    for part in path.strip_prefix(project).or_else(|_| path.strip_prefix(HOME)).unwrap_or(path).components() {
        match part {
            Component::Normal(part) => name.push(part),
            Component::CurDir => {}
            Component::ParentDir if name.pop() => {}
            _ => return None,
        }
    }
    Some(name)
}

/// Links are followed, since what they point at may be outside the project.
fn add_tree(layer: &mut Layer, project: &Path, root: &Path, ignored: &Ignored) -> Result<()> {
    let name_of = |path: &Path| path.strip_prefix(project).unwrap_or(path).to_owned();
    let tree = WalkDir::new(project.join(root)).follow_links(true).into_iter();
    for entry in tree.filter_entry(|entry| entry.depth() == 0 || !is_litter(entry.path())) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.path().is_some_and(|path| is_litter(path) || ignored.covers(&name_of(path))) => {
                continue;
            }
            Err(error) => {
                let cause = error.io_error().map_or_else(|| "its links go in a circle".to_owned(), ToString::to_string);
                return Err(Diagnostic::io("pack", error.path().unwrap_or(root), cause));
            }
        };
        let (name, kind) = (name_of(entry.path()), entry.file_type());
        if ignored.covers(&name) || !(kind.is_file() || kind.is_dir()) {
            continue;
        }
        for folder in name.ancestors().skip(usize::from(kind.is_file())).filter(|folder| *folder != Path::new("")) {
            layer.add(Path::new(HOME).join(folder), FOLDER);
        }
        if kind.is_file() {
            layer.add(Path::new(HOME).join(name), Entry::Copy(entry.into_path()));
        }
    }
    Ok(())
}

/// What git, Python, editors and file managers leave about.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    matches!(&*name, ".git" | "__pycache__" | ".DS_Store")
        || name.starts_with(".#")
        || name.ends_with('~')
        || name.ends_with(".swp")
}
