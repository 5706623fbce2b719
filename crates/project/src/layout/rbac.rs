use value::yaml::Node;
use value::{Span, Value};

use super::Manifest;

/// A Role or ClusterRole, as one binding gives it to the operator.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: String,
    /// It holds in every namespace, and not only in the operator's.
    pub cluster_wide: bool,
    /// `None` if the project expects the cluster to have this role, as with `cluster-admin`.
    pub rules: Option<Vec<Rule>>,
    /// Its definition if the project has one, else its binding.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// An entry of `rules`, as written.
    pub object: Value,
    pub span: Span,
}

impl Rule {
    pub(crate) fn all_of(role: &Node) -> Vec<Self> {
        let rules = role.get("rules").and_then(Node::as_list).unwrap_or_default();
        rules.iter().map(|rule| Self { object: rule.to_value(), span: rule.span.clone() }).collect()
    }

    /// Whether this allows the verb on at least some objects. `resource` is a plural, or `plural/subresource`.
    pub fn allows(&self, verb: &str, group: &str, resource: &str) -> bool {
        let lists = |key: &str, wanted: &str| self.object[key].items().iter().any(|item| item == "*" || item == wanted);
        let any_parent = resource.split_once('/').is_some_and(|(_, sub)| lists("resources", &format!("*/{sub}")));
        lists("verbs", verb) && lists("apiGroups", group) && (any_parent || lists("resources", resource))
    }
}

/// The roles that are bound to `account`. A kustomize prefix can hide which bindings those are; then all count.
pub(super) fn bound_roles(manifests: &[Manifest], account: Option<&str>) -> Vec<Role> {
    let of_kind = |kinds: [&'static str; 2]| manifests.iter().filter(move |manifest| kinds.contains(&manifest.kind()));
    let definitions = || of_kind(["Role", "ClusterRole"]);
    let mut bindings: Vec<&Manifest> = of_kind(["RoleBinding", "ClusterRoleBinding"]).collect();
    if bindings.is_empty() {
        return definitions().map(|role| defined(role, role.kind() == "ClusterRole")).collect();
    }
    let names_account = |binding: &&Manifest| {
        account
            .is_some_and(|account| binding.object["subjects"].items().iter().any(|subject| subject["name"] == account))
    };
    if bindings.iter().any(names_account) {
        bindings.retain(names_account);
    }

    let resolve = |binding: &Manifest| {
        let (reference, cluster_wide) = (&binding.object["roleRef"], binding.kind() == "ClusterRoleBinding");
        match definitions().find(|role| reference["kind"] == role.kind() && reference["name"] == role.name()) {
            Some(role) => defined(role, cluster_wide),
            None => {
                Role { name: reference["name"].to_string(), cluster_wide, rules: None, span: binding.span().clone() }
            }
        }
    };
    bindings.into_iter().map(resolve).collect()
}

fn defined(role: &Manifest, cluster_wide: bool) -> Role {
    Role {
        name: role.name().to_owned(),
        cluster_wide,
        rules: Some(Rule::all_of(&role.node)),
        span: role.span().clone(),
    }
}
