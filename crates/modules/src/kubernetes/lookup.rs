//! The `k8s` lookup.

use engine::{Args, Effect, Failure, LookupSpec, Param, TaskCx};
use value::{Map, Value, value};

use super::api::{Api, Selection};
use super::object::text;
use super::params::CONNECTION;
use super::{cluster_info, failure, sources};

pub(super) const K8S: LookupSpec = LookupSpec {
    name: "kubernetes.core.k8s",
    aliases: &["community.kubernetes.k8s", "openshift"],
    summary: "Reads Kubernetes objects, the cluster's version or its API groups.",
    effect: Effect::ReadOnly,
    run: |cx, _, _, options| Ok(run(cx, options)?),
};

fn run(cx: &TaskCx<'_>, options: &Map) -> Result<Vec<Value>, Failure> {
    // Terms and unknown options are ignored, and roles do pass some, such as `name`.
    let is_connection = |name: &str| CONNECTION.iter().any(|param: &Param| param.answers_to(name));
    let connection = options.fields().filter(|(name, _)| is_connection(name)).collect();
    let api = Api::open(cx, &Args::validate(cx, "k8s", &CONNECTION, &connection)?)?;
    match options["cluster_info"].as_str() {
        Some("version") => return Ok(vec![cluster_info::server_version(&api)?]),
        Some("api_groups") => return Ok(vec![cluster_info::api_groups(&api)?]),
        _ => {}
    }
    let wanted = wanted(cx, options)?;
    if !wanted["kind"].is_truthy() {
        return Err(Failure::new(
            "Error: no Kind specified. Use the 'kind' parameter, or provide an object YAML configuration using the \
             'resource_definition' parameter.",
        ));
    }
    let resource = api.resource(wanted["apiVersion"].as_str().unwrap_or("v1"), &text(&wanted["kind"]))?;
    let metadata = &wanted["metadata"];
    let [namespace, name, labels, fields] =
        [&metadata["namespace"], &metadata["name"], &options["label_selector"], &options["field_selector"]].map(text);
    let selection = Selection { query: resource.all(&namespace).labels(&labels).fields(&fields), name: &name };
    api.read(selection, false).map_err(|error| failure::worded(failure::exception(&error), &error))
}

/// The options as an outline of an object, which `src` replaces and `resource_definition` overrides.
fn wanted(cx: &TaskCx<'_>, options: &Map) -> Result<Value, Failure> {
    let from_file = options["src"].as_str().map(|src| sources::fetched(cx, src)).transpose()?;
    let mut wanted = from_file.into_iter().flatten().next().unwrap_or_else(|| {
        let metadata = value!({"name": &options["resource_name"], "namespace": &options["namespace"]});
        value!({"kind": &options["kind"], "apiVersion": &options["api_version"], "metadata": metadata})
    });
    if options["resource_definition"].as_map().is_some() {
        super::object::overlay(&mut wanted, &options["resource_definition"]);
    }
    Ok(wanted)
}
