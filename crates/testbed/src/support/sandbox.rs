use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use super::wait::retry;
use crate::{Api, Call, Json, Keeper, Kind, Plane, Program, User, json};

/// Where a kind that is given by its name alone is looked for, after the sandbox's own group.
const BUILT_IN: &[&str] = &[
    "v1",
    "apps/v1",
    "batch/v1",
    "coordination.k8s.io/v1",
    "rbac.authorization.k8s.io/v1",
    "apiextensions.k8s.io/v1",
    "networking.k8s.io/v1",
    "policy/v1",
    "storage.k8s.io/v1",
];

/// One test's own namespace and API group, seen as the administrator.
///
/// A kind is written `"Deployment"`, or in full as `"cache.example.com/v1alpha1/Memcached"`. In every text that a
/// method takes, `$NAMESPACE` and `$GROUP` stand for the sandbox's own.
pub struct Sandbox<'a> {
    pub plane: &'a Plane,
    pub namespace: String,
    pub group: String,
}

fn unique(prefix: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

impl Plane {
    #[track_caller]
    pub fn sandbox(&self) -> Sandbox<'_> {
        let namespace = unique("test");
        self.create_namespace(&namespace).unwrap();
        Sandbox { plane: self, group: format!("{namespace}.example.com"), namespace }
    }
}

impl Sandbox<'_> {
    pub fn api(&self) -> &Api {
        self.plane.api()
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("$NAMESPACE", &self.namespace).replace("$GROUP", &self.group)
    }

    #[track_caller]
    fn documents(&self, yaml: &str) -> Vec<Json> {
        let documents = value::yaml::parse_all(&self.expand(yaml), value::TextKind::Plain).unwrap();
        documents
            .iter()
            .filter(|document| !document.is_none())
            .map(|document| crate::to_json(document).unwrap())
            .collect()
    }

    /// Applies each document, and returns the last object as the server has it.
    #[track_caller]
    pub fn apply(&self, yaml: &str) -> Json {
        let mut last = Json::Null;
        for object in self.documents(yaml) {
            last = self.api().apply(&object, &self.namespace).unwrap();
        }
        last
    }

    /// Serves `kind` as `$GROUP/v1`: namespaced, with a status subresource and no schema. Its plural adds an `s`.
    #[track_caller]
    pub fn crd(&self, kind: &str) -> Kind {
        self.scoped_crd(kind, "Namespaced")
    }

    #[track_caller]
    pub fn cluster_crd(&self, kind: &str) -> Kind {
        self.scoped_crd(kind, "Cluster")
    }

    #[track_caller]
    fn scoped_crd(&self, kind: &str, scope: &str) -> Kind {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
        let names = json!({"kind": kind, "plural": plural});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", self.group)},
            "spec": {"group": self.group, "scope": scope, "names": names, "versions": [version]},
        });
        self.api().apply(&crd, "").unwrap();
        self.kind(kind)
    }

    #[track_caller]
    pub fn kind(&self, kind: &str) -> Kind {
        if let Some((api_version, kind)) = kind.rsplit_once('/') {
            return self.api().kind(&self.expand(api_version), kind).unwrap();
        }
        let own = format!("{}/v1", self.group);
        let found = [&*own].iter().chain(BUILT_IN).find_map(|api_version| self.api().kind(api_version, kind).ok());
        found.unwrap_or_else(|| panic!("no {kind} is served; write it as GROUP/VERSION/{kind}"))
    }

    #[track_caller]
    pub fn path(&self, kind: &str, name: &str) -> String {
        self.kind(kind).path(&self.namespace, name)
    }

    /// The object, or null if there is none, so that `get(..)["spec"]["size"]` can be polled before it exists.
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Json {
        self.api().find(&self.path(kind, name)).unwrap().unwrap_or_default()
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Json> {
        self.api().list(&self.kind(kind).collection(&self.namespace)).unwrap()
    }

    /// Waits until the object exists and `test` holds of it, and returns it. A failure shows the object.
    #[track_caller]
    pub fn wait(&self, kind: &str, name: &str, test: impl Fn(&Json) -> bool) -> Json {
        let path = self.path(kind, name);
        retry(&format!("{kind} {name}"), || match self.api().get(&path) {
            Ok(object) if test(&object) => Ok(object),
            Ok(object) => Err(format!(", which is {object:#}")),
            Err(err) => Err(format!(": {err}")),
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        retry(&format!("{kind} {name} to go"), || match self.get(kind, name) {
            Json::Null => Ok(()),
            object => Err(format!("; it is {object:#}")),
        });
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Json) -> Json {
        self.api().patch(&self.path(kind, name), &patch).unwrap()
    }

    /// Merges `status` into the object's status.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, name: &str, status: Json) -> Json {
        self.api().patch(&format!("{}/status", self.path(kind, name)), &json!({"status": status})).unwrap()
    }

    /// Starts the deletion; see [`Sandbox::wait_gone`].
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.api().delete(&self.path(kind, name)).unwrap();
    }

    /// A new user who may do anything, and whose calls are audited.
    #[track_caller]
    pub fn user(&self) -> User {
        let user = self.plane.service_account(&self.namespace, &unique("user")).unwrap();
        self.plane.grant_everything(&user).unwrap();
        user
    }

    /// A new user who has only these RBAC rules (a YAML list), and only in this namespace.
    #[track_caller]
    pub fn user_with(&self, rules: &str) -> User {
        let user = self.plane.service_account(&self.namespace, &unique("user")).unwrap();
        self.plane.grant(&user, Some(&self.namespace), &self.documents(rules).pop().unwrap_or_default()).unwrap();
        user
    }

    #[track_caller]
    pub fn calls(&self, user: &User) -> Vec<Call> {
        self.plane.calls(user).unwrap()
    }

    /// [`temp_project`](crate::temp_project), with `$NAMESPACE` and `$GROUP` filled in.
    #[track_caller]
    pub fn project(&self, files: &[(&str, &str)]) -> Keeper {
        let texts: Vec<String> = files.iter().map(|(_, text)| self.expand(text)).collect();
        let files: Vec<(&str, &str)> = files.iter().zip(&texts).map(|((path, _), text)| (*path, &**text)).collect();
        crate::temp_project(&files)
    }

    /// Runs kubectl in the namespace, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        let output = Command::new(Program::Kubectl.path().unwrap())
            .env("KUBECONFIG", self.plane.kubeconfig())
            .env("KUBECACHEDIR", self.plane.dir().join("kubectl").join(&self.namespace))
            .args(["--namespace", &self.namespace])
            .args(args.iter().map(|arg| self.expand(arg)))
            .output()
            .unwrap();
        assert!(output.status.success(), "kubectl {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
