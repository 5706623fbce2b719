//! New projects and new kinds, in the layout of operator-sdk.
//!
//! All changes are worked out before any is written, and a file that exists is never replaced.

mod api;
mod changes;
mod lists;
mod names;

use std::path::Path;

use value::Diagnostic;

pub use api::{Api, Runs, create_api};
pub use changes::Change;

use changes::Changes;
use names::Names;

macro_rules! init_files {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("templates/init/", $path)))),*] };
}

const INIT_FILES: [(&str, &str); 17] = init_files![
    "PROJECT",
    "README.md",
    "Makefile",
    "watches.yaml",
    "config/crd/kustomization.yaml",
    "config/default/kustomization.yaml",
    "config/manager/kustomization.yaml",
    "config/manager/manager.yaml",
    "config/rbac/kustomization.yaml",
    "config/rbac/service_account.yaml",
    "config/rbac/role.yaml",
    "config/rbac/role_binding.yaml",
    "config/rbac/leader_election_role.yaml",
    "config/rbac/leader_election_role_binding.yaml",
    "config/rbac/metrics_auth_role.yaml",
    "config/rbac/metrics_auth_role_binding.yaml",
    "config/samples/kustomization.yaml",
];

/// Makes `dir` a project, with `api` as its first kind. Its name is the folder's unless one is given.
pub fn init(dir: &Path, name: Option<&str>, domain: &str, api: Option<&Api>) -> Result<Vec<Change>, Diagnostic> {
    let mut changes = project_files(dir, name, domain)?;
    api.into_iter().try_for_each(|api| api::add(&mut changes, api))?;
    changes.write()
}

/// As [`init`], where `api.group` is the whole group, domain included.
pub fn new(dir: &Path, api: &Api) -> Result<Vec<Change>, Diagnostic> {
    let (group, domain) = match api.group.split_once('.') {
        Some((group, domain)) if domain.contains('.') => (group, domain),
        _ => ("", api.group.as_str()),
    };
    init(dir, None, domain, Some(&Api { group: group.to_owned(), ..api.clone() }))
}

fn project_files(dir: &Path, name: Option<&str>, domain: &str) -> Result<Changes, Diagnostic> {
    if dir.join("PROJECT").exists() {
        return Err(Diagnostic::error(format!(
            "{} exists, so this is a project already",
            dir.join("PROJECT").display()
        ))
        .hint("add a kind to it with `rolecall create api`"));
    }
    let names = Names::of_project(dir, name, domain)?;
    let mut changes = Changes::new(dir);
    for (path, template) in INIT_FILES {
        changes.create(path, names.fill(template));
    }
    changes.create(".gitignore", include_str!("templates/init/gitignore").to_owned());
    Ok(changes)
}
