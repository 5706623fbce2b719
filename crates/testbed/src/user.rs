use std::path::PathBuf;

use crate::api::poll;
use crate::{Api, Json, Plane, Result, json};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Somebody who can call the plane's API server.
#[derive(Clone)]
pub struct User {
    /// As the server knows them, for example `system:serviceaccount:default:operator`.
    pub name: String,
    pub token: String,
    pub kubeconfig: PathBuf,
    pub api: Api,
}

impl Plane {
    /// Makes a ServiceAccount, unless it exists, and signs in as it. It has no rights until it is granted some.
    pub fn service_account(&self, namespace: &str, name: &str) -> Result<User> {
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}});
        self.api().apply(&account, namespace)?;
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let answer = self.api().create(&path, &json!({"spec": {"expirationSeconds": 365 * 24 * 3600}}))?;
        let token = answer["status"]["token"].as_str().unwrap_or_default().to_owned();
        let kubeconfig = self.kubeconfig_text(&self.server(), &token, namespace);
        let kubeconfig = self.keeper().write(format!("users/{namespace}/{name}.kubeconfig"), kubeconfig)?;
        let api = self.api().with_token(&token);
        Ok(User { name: format!("system:serviceaccount:{namespace}:{name}"), token, kubeconfig, api })
    }

    /// Gives `user` a list of RBAC `rules`, in one namespace or everywhere. They hold by the time this returns.
    pub fn grant(&self, user: &User, namespace: Option<&str>, rules: &Json) -> Result<()> {
        let name = format!("rolecall-{}", uuid::Uuid::new_v4().simple());
        // The authorizer learns of roles through a cache. A rule that only this role has shows when it has caught up.
        let mut rules = rules.as_array().cloned().unwrap_or_default();
        rules.push(json!({"apiGroups": ["rolecall.dev"], "resources": [name], "verbs": ["get"]}));
        let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let role =
            json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": {"name": name}, "rules": rules});
        let binding = json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": format!("{kind}Binding"),
            "metadata": {"name": name},
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user.name}],
        });
        let namespace = namespace.unwrap_or_default();
        self.api().apply(&role, namespace)?;
        self.api().apply(&binding, namespace)?;

        let attributes = json!({"namespace": namespace, "group": "rolecall.dev", "resource": name, "verb": "get"});
        let review = json!({"spec": {"user": user.name, "resourceAttributes": attributes}});
        poll("a role to take effect", || {
            let answer = self.api().create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)?;
            Ok(answer["status"]["allowed"] == true)
        })
    }

    /// Lets `user` do anything, anywhere.
    pub fn grant_everything(&self, user: &User) -> Result<()> {
        let resources = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]});
        self.grant(user, None, &json!([resources, {"nonResourceURLs": ["*"], "verbs": ["*"]}]))
    }
}
