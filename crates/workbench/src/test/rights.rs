//! The operator runs with the project's RBAC. Each right that it is refused is noted and then granted, so that one run
//! of the tests finds them all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use project::layout::{Layout, Role};
use testbed::{Api, Call, Json, User, json, to_json};
use value::Diagnostic;

use super::Context;
use crate::Result;
use crate::bench::Bench;

const ACCOUNTS: &str = "kube-system";

pub(super) struct Rights {
    user: User,
    pub(super) kubeconfig: PathBuf,
    /// None means all.
    pub(super) watched_namespaces: Vec<String>,
    namespace: String,
    /// The verbs that were refused.
    lacking: BTreeMap<Target, BTreeSet<String>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Resource { group: String, resource: String, outside_namespace: bool },
    Url(String),
}

impl Rights {
    /// Makes an account for an operator that is deployed to `namespace`.
    pub(super) fn grant(context: &Context<'_>, namespace: &str) -> Result<Self> {
        let (plane, layout) = (&context.bench.plane, &context.sources.layout);
        let user = plane.service_account(ACCOUNTS, &format!("operator-{namespace}"))?;
        if layout.roles.is_empty() {
            plane.grant_everything(&user)?;
        }
        for role in &layout.roles {
            let granted = rules(plane.api(), role)
                .and_then(|rules| plane.grant(&user, (!role.cluster_wide).then_some(namespace), &rules));
            granted.map_err(|error| Diagnostic::from(error).at(&role.span))?;
        }
        let kubeconfig = plane.kubeconfig_text(&plane.server(), &user.token, namespace);
        let kubeconfig = plane.keeper().write(format!("{namespace}.kubeconfig"), kubeconfig)?;

        let variable = layout.environment(namespace).into_iter().find(|(name, _)| name == "WATCH_NAMESPACE");
        let confined = match variable {
            Some((_, namespaces)) => !namespaces.is_empty(),
            None => !layout.roles.is_empty() && layout.roles.iter().all(|role| !role.cluster_wide),
        };
        let watched_namespaces = Vec::from_iter(confined.then(|| namespace.to_owned()));
        Ok(Self { user, kubeconfig, watched_namespaces, namespace: namespace.to_owned(), lacking: BTreeMap::new() })
    }

    pub(super) fn make_up_for_refusals(&mut self, bench: &Bench) {
        let mut rules = Vec::new();
        for call in bench.plane.calls(&self.user).unwrap_or_default().iter().filter(|call| call.forbidden) {
            let target = self.target(call);
            if self.lacking.entry(target.clone()).or_default().insert(call.verb.clone()) {
                rules.push(match target {
                    Target::Resource { group, resource, .. } => {
                        json!({"apiGroups": [group], "resources": [resource], "verbs": [call.verb]})
                    }
                    Target::Url(url) => json!({"nonResourceURLs": [url], "verbs": [call.verb]}),
                });
            }
        }
        if !rules.is_empty() && bench.plane.grant(&self.user, None, &rules.into()).is_ok() {
            bench.with_operator(|operator| operator.rerun_all());
        }
    }

    fn target(&self, call: &Call) -> Target {
        if call.resource.is_empty() {
            return Target::Url(call.uri.split('?').next().unwrap_or_default().to_owned());
        }
        let outside_namespace = call.namespace != self.namespace;
        Target::Resource { group: call.group.clone(), resource: call.resource.clone(), outside_namespace }
    }

    /// The rules that the project lacks, ready to be pasted.
    pub(super) fn report(&self, layout: &Layout) -> Option<Diagnostic> {
        // Leader election and metrics have roles of their own; the operator's is the one with the most to allow.
        let role = layout.roles.iter().max_by_key(|role| role.rules.as_ref().map(Vec::len))?;
        let rule = |(target, verbs): (&Target, &BTreeSet<String>)| {
            let verbs = Vec::from_iter(verbs.iter().map(String::as_str)).join(", ");
            match target {
                Target::Resource { group, resource, outside_namespace } => {
                    let remark = if *outside_namespace && !role.cluster_wide { "  # needs a ClusterRole" } else { "" };
                    format!("- apiGroups: [{group:?}]{remark}\n  resources: [{resource}]\n  verbs: [{verbs}]")
                }
                Target::Url(url) => format!("- nonResourceURLs: [{url}]\n  verbs: [{verbs}]"),
            }
        };
        let rules: Vec<String> = self.lacking.iter().map(rule).collect();
        let problem = Diagnostic::error("the operator needed rights that the project does not give it").at(&role.span);
        (!rules.is_empty()).then(|| problem.hint(format!("add these rules:\n{}", rules.join("\n"))))
    }
}

fn rules(api: &Api, role: &Role) -> testbed::Result<Json> {
    match &role.rules {
        Some(rules) => rules.iter().map(|rule| to_json(&rule.object)).collect(),
        None => {
            let built_in = api.find(&api.kind("rbac.authorization.k8s.io/v1", "ClusterRole")?.path("", &role.name))?;
            Ok(built_in.unwrap_or_default()["rules"].clone())
        }
    }
}
