//! `k8s_cluster_info`: the cluster's kinds and version.

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use value::{Value, value};

use super::api::Api;
use super::failure;
use super::params::{GROUPS, with_connection};

pub(super) const K8S_CLUSTER_INFO: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_cluster_info",
    aliases: &["community.kubernetes.k8s_cluster_info"],
    summary: "Describes the cluster's kinds and version.",
    params: with_connection!([Param::bool("invalidate_cache").default_bool(true)]),
    groups: GROUPS,
    effect: Effect::ReadOnly,
    run,
    ..ModuleSpec::DEFAULT
};

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open(cx, args)?;
    let client = api.session.client();
    let mut apis = value!({});
    let texts = |texts: &[String]| texts.iter().map(|text| Value::unsafe_text(text)).collect::<Value>();
    for resource in client.resources().map_err(|error| undescribed(&error))? {
        *apis.entry(&[&resource.api_version, &resource.kind]) = value!({
            "categories": texts(&resource.categories),
            "name": resource.plural.as_str(),
            "namespaced": resource.namespaced,
            "preferred": resource.preferred,
            "short_names": texts(&resource.short_names),
            "singular_name": resource.singular.as_str()
        });
    }
    let connection = value!({
        "cert_file": args.value("client_cert"),
        "host": client.server(),
        "password": null,
        "proxy": args.value("proxy"),
        "ssl_ca_cert": args.value("ca_cert"),
        "username": args.value("username"),
        "verify_ssl": args.opt_bool("validate_certs").unwrap_or(true)
    });
    let version = value!({"client": env!("CARGO_PKG_VERSION"), "server": server_version(&api)?});
    Ok(Outcome::unchanged().with("apis", apis).with("connection", connection).with("version", version))
}

pub(super) fn server_version(api: &Api<'_>) -> Result<Value, Failure> {
    Ok(value!({"kubernetes": api.session.client().get_path("/version").map_err(|error| undescribed(&error))?}))
}

/// The core group comes first, as an empty name.
pub(super) fn api_groups(api: &Api<'_>) -> Result<Value, Failure> {
    let listed = api.session.client().get_path("/apis").map_err(|error| undescribed(&error))?;
    Ok(std::iter::once("".into()).chain(listed["groups"].items().iter().map(|group| group["name"].clone())).collect())
}

fn undescribed(error: &cluster::Error) -> Failure {
    failure::of("Failed to describe the cluster", error)
}
