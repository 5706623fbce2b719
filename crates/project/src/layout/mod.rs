//! What a project keeps beside its roles: CRDs, samples, RBAC and the manager's Deployment.
//!
//! Three layouts are read: the SDK's `config/`, the older `deploy/`, and manifests that lie next to `watches.yaml`.

mod crd;
mod manifest;
mod rbac;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use value::{Diagnostic, Severity, Value};

pub use self::crd::Crd;
pub use self::manifest::{Manifest, is_manifest_file, manifests};
use self::manifest::{read_folder, read_kustomized};
pub use self::rbac::{Role, Rule};

#[derive(Default)]
pub struct Layout {
    pub crds: Vec<Crd>,
    /// Custom resources to try the operator with. From `config/samples`, also what they need, such as a Secret.
    pub samples: Vec<Manifest>,
    /// The roles that are bound to the operator's service account. Empty if the project ships no RBAC.
    pub roles: Vec<Role>,
    /// The operator's own Deployment.
    pub manager: Option<Manifest>,
    pub problems: Vec<Diagnostic>,
}

impl Layout {
    /// Reads all that can be read; what cannot is in `problems`.
    pub fn read(dir: &Path) -> Self {
        let mut problems = Vec::new();
        let mut config = |folder| read_kustomized(&dir.join("config").join(folder), &mut problems);
        let mut samples = config("samples");
        let mut found = [config("crd"), config("rbac"), config("manager")].concat();

        // These folders also hold templates and other tools' files, so what is wrong there need not be our concern.
        let mut doubts = Vec::new();
        for folders in [vec![dir.join("deploy/crds"), dir.join("deploy")], vec![dir.to_owned()]] {
            if found.iter().any(Manifest::is_crd) {
                break;
            }
            found.extend(folders.iter().flat_map(|folder| read_folder(folder, &mut doubts)));
        }
        doubts.iter_mut().for_each(|doubt| doubt.severity = Severity::Warning);
        problems.append(&mut doubts);

        let found = distinct(found);
        let crds = found.iter().filter(|manifest| manifest.is_crd()).map(Crd::read);
        let crds: Vec<Crd> = crds.filter_map(|crd| crd.map_err(|problem| problems.push(problem)).ok()).collect();
        let is_custom = |manifest: &&Manifest| crds.iter().any(|crd| crd.defines(manifest.group(), manifest.kind()));
        samples.extend(found.iter().filter(is_custom).cloned());

        let manager = found.iter().find(|manifest| manifest.kind() == "Deployment").cloned();
        let account = manager.as_ref().and_then(|manager| pod_spec(manager)["serviceAccountName"].as_str());
        Self { roles: rbac::bound_roles(&found, account), samples: distinct(samples), crds, manager, problems }
    }

    pub fn crd(&self, group: &str, kind: &str) -> Option<&Crd> {
        self.crds.iter().find(|crd| crd.defines(group, kind))
    }

    /// Whether some role may allow this. `resource` is a plural, or `plural/subresource`. A role that the project
    /// binds but does not define is given the benefit of the doubt.
    pub fn allows(&self, verb: &str, group: &str, resource: &str) -> bool {
        let allows = |rules: &Vec<Rule>| rules.iter().any(|rule| rule.allows(verb, group, resource));
        self.roles.iter().any(|role| role.rules.as_ref().is_none_or(allows))
    }

    /// The variables that the manager's Deployment would give the operator if it ran in `namespace`. Those that come
    /// from a Secret or a ConfigMap are left out.
    pub fn environment(&self, namespace: &str) -> Vec<(String, String)> {
        let Some(manager) = &self.manager else { return Vec::new() };
        let variables = pod_spec(manager)["containers"].items().iter().flat_map(|container| container["env"].items());
        let resolve = |variable: &Value| {
            let value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
                Some("metadata.namespace") => namespace.to_owned(),
                Some("metadata.name") => manager.name().to_owned(),
                _ if !variable["valueFrom"].is_none() => return None,
                _ if variable["value"].is_none() => String::new(),
                _ => variable["value"].to_string(),
            };
            Some((variable["name"].as_str()?.to_owned(), value))
        };
        variables.filter_map(resolve).collect()
    }

    /// The value that the manager's Deployment gives a flag of `run`, such as `--ansible-args`.
    pub fn flag(&self, name: &str) -> Option<&str> {
        let containers = pod_spec(self.manager.as_ref()?)["containers"].items().iter();
        let words =
            containers.flat_map(|container| container["command"].items().iter().chain(container["args"].items()));
        let words: Vec<&str> = words.filter_map(Value::as_str).collect();
        words.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(name)? {
            "" => words.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        })
    }

    /// Whether the deployed operator makes each resource the owner of what its run creates.
    pub fn injects_owner(&self) -> bool {
        self.flag("--inject-owner-ref").is_none_or(|value| operator::parse_bool(value) != Ok(false))
    }
}

fn pod_spec(deployment: &Manifest) -> &Value {
    &deployment.object["spec"]["template"]["spec"]
}

/// Keeps the first of each object. Projects ship all-in-one files, and several variants of one sample.
fn distinct(mut manifests: Vec<Manifest>) -> Vec<Manifest> {
    let mut seen = HashSet::new();
    manifests.retain(|manifest| {
        let identity = [manifest.group(), manifest.kind(), manifest.namespace().unwrap_or_default(), manifest.name()];
        manifest.name().is_empty() || seen.insert(identity.map(str::to_owned))
    });
    manifests
}
