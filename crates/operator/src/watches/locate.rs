//! Finding the role, playbook or package that a watch names.

use std::path::{Path, PathBuf};

use value::Diagnostic;

use super::Env;

/// Where an operator's image keeps the project.
const IMAGE_HOME: &str = "/opt/ansible";

pub(super) struct Locator<'a> {
    pub(super) project: &'a Path,
    pub(super) env: Env<'a>,
}

impl Locator<'_> {
    pub(super) fn path(&self, written: impl AsRef<Path>) -> PathBuf {
        let written = written.as_ref();
        let in_project = written.strip_prefix(IMAGE_HOME).ok().map(|rest| self.project.join(rest));
        let path = in_project.filter(|path| path.exists() || !written.exists());
        path.unwrap_or_else(|| self.project.join(written)).components().collect()
    }

    /// Where the role `name` may be, in the order of the search. Never empty.
    pub(super) fn role_candidates(&self, name: &str) -> Vec<PathBuf> {
        if Path::new(name).is_absolute() {
            return vec![self.path(name)];
        }
        let setting = |variable| (self.env)(variable).filter(|value| !value.is_empty());
        let mut candidates = Vec::new();
        if let [namespace, collection, role] = name.split('.').collect::<Vec<_>>()[..] {
            let roots = setting("ANSIBLE_COLLECTIONS_PATH").unwrap_or_else(|| {
                let own = setting("HOME").map(|home| format!(":{home}/.ansible/collections"));
                format!("/usr/share/ansible/collections{}", own.unwrap_or_default())
            });
            let inside = format!("ansible_collections/{namespace}/{collection}/roles/{role}");
            candidates.extend(roots.split(':').map(|root| Path::new(root).join(&inside)));
        }
        for root in setting("ANSIBLE_ROLES_PATH").iter().flat_map(|roots| roots.split(':')).map(Path::new) {
            candidates.extend([root.join(name), root.join("roles").join(name)]);
        }
        candidates.push(Path::new("roles").join(name));
        candidates.iter().map(|candidate| self.path(candidate)).collect()
    }
}

/// The error for a `what` called `name` that is at none of `candidates`.
pub(super) fn not_found(what: &str, name: &str, candidates: &[PathBuf]) -> Diagnostic {
    let mut error = Diagnostic::error(format!("the {what} `{name}` was not found"));
    error.notes.extend(candidates.iter().map(|path| format!("looked for {}", path.display())));
    let neighbours = candidates.iter().filter_map(|path| path.parent()?.read_dir().ok()).flatten().flatten();
    let wanted = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
    let near = value::nearest(&wanted, neighbours.map(|entry| entry.file_name().to_string_lossy().into_owned()));
    error.hint = near.map(|near| format!("did you mean `{near}`?"));
    error
}
