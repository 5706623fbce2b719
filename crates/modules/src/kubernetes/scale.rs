//! `k8s_scale`: sets the size of workloads.

use std::sync::Arc;

use cluster::{At, Patch, Resource};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};
use value::{Map, Value, value};

use super::api::{Api, Selection};
use super::object::diff::report;
use super::object::{metadata, selector};
use super::params::{GROUPS, LABEL_SELECTORS, NAME, SOURCE, with_connection};
use super::wait::Wait;
use super::{failure, sources};

pub(super) const K8S_SCALE: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_scale",
    aliases: &["community.kubernetes.k8s_scale", "openshift_scale"],
    summary: "Sets the replicas of a workload, or the parallelism of a Job.",
    params: with_connection!(OWN, NAME, SOURCE),
    rules: &[Rule::MutuallyExclusive(&["resource_definition", "src"])],
    groups: GROUPS,
    effect: Effect::Cluster,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 8] = [
    Param::int("replicas").required(),
    Param::int("current_replicas"),
    Param::str("resource_version"),
    LABEL_SELECTORS,
    Param::bool("continue_on_error").default_bool(false),
    Param::bool("wait").default_bool(true),
    Param::int("wait_sleep").default_int(5),
    Param::int("wait_timeout").default_int(20),
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let definition = sources::objects(cx, args)?.into_iter().next().unwrap_or_default();
    let api = Api::open_to_write(cx, args)?;
    let resource = api.resource(&definition["apiVersion"].to_text(), &definition["kind"].to_text())?;
    let (namespace, name) = (metadata(&definition, "namespace"), metadata(&definition, "name"));
    let labels = selector::joined(args.list("label_selectors"));
    let found = match &*name {
        "" => api.read(Selection { query: resource.all(&namespace).labels(&labels), name: "" }, false),
        name => api.get(resource.at(&namespace, name)).map(|object| vec![object]),
    };
    let found = found.map_err(|error| failure::of_read(&error))?;
    match &found[..] {
        [] => return Ok(idle(&api, args, &value!({})).into()),
        [only] => return Ok(scale(&api, args, &resource, only)?.into()),
        _ => {}
    }
    let (mut results, mut errors) = (Vec::new(), Vec::new());
    for object in &found {
        match scale(&api, args, &resource, object) {
            Err(failure) if args.bool("continue_on_error") && size(object).is_none() => {
                errors.push(value!({"error": failure.message(), "failed": true}));
            }
            result => results.push(result?),
        }
    }
    let outcome = Outcome::new(results.iter().any(|result| result["changed"].is_truthy())).with("results", results);
    Ok(if errors.is_empty() { outcome } else { outcome.with("errors", errors) })
}

fn size(object: &Value) -> Option<i64> {
    object["spec"][if object["kind"] == "Job" { "parallelism" } else { "replicas" }].as_int()
}

fn scale(api: &Api<'_>, args: &Args, resource: &Arc<Resource>, object: &Value) -> Result<Map, Failure> {
    let (namespace, name) = (metadata(object, "namespace"), metadata(object, "name"));
    let subject = || format!("for object kind={} name={name} namespace={namespace}.", resource.kind);
    let size =
        size(object).ok_or_else(|| Failure::new(format!("Failed to retrieve the available count {}", subject())))?;
    let missed = |what: &str, expected: &Value, actual: &Value| {
        let warning = format!("{what} {expected} does not match with actual {actual} {}", subject());
        Ok(idle(api, args, &value!({})).with("warning", warning))
    };
    let version = &object["metadata"]["resourceVersion"];
    if let Some(expected) = args.get("resource_version").filter(|it| it.is_truthy() && *it != version) {
        return missed("expected resource version", expected, version);
    }
    if let Some(expected) = args.get("current_replicas").filter(|it| it.as_index() != Some(size)) {
        return missed("current replicas", expected, &size.into());
    }
    if size == args.int("replicas") {
        return Ok(idle(api, args, object));
    }
    resize(api, args, resource.at(&namespace, &name), object)
}

/// The result when nothing is written.
fn idle(api: &Api<'_>, args: &Args, object: &Value) -> Map {
    let mut result = Map::new().with("changed", false).with("result", object);
    result.extend(api.cx.diff_mode().then(|| ("diff", Map::new())));
    result.extend(args.bool("wait").then_some(("duration", 0)));
    result
}

fn resize(api: &Api<'_>, args: &Args, at: At<'_>, before: &Value) -> Result<Map, Failure> {
    let replicas = args.int("replicas");
    let refused = |error| failure::of("Scale request failed", &error);
    if at.resource.kind == "Job" {
        let job = api.patch(at, Patch::Merge, &value!({"spec": {"parallelism": replicas}})).map_err(refused)?;
        return Ok(Map::new().with("changed", true).with("result", job));
    }
    if !at.resource.has_subresource("scale") {
        return Err(Failure::new(format!("Cannot perform scale on resource of kind {}", at.resource.kind)));
    }
    api.patch(at.part("scale"), Patch::Merge, &value!({"spec": {"replicas": replicas}})).map_err(refused)?;

    let (mut result, mut in_time) = (idle(api, args, before), true);
    let mut after = api.get(at.live()).map_err(|error| failure::of_read(&error))?;
    // After a dry run the server still has the old size.
    *after.entry(&["spec", "replicas"]) = replicas.into();
    if let Some(wait) = Wait::after_write(api, args) {
        let waited = wait.until_ready(api, at, &after).map_err(|error| failure::of_read(&error))?;
        result.insert("duration", waited.seconds);
        (in_time, after) = (waited.in_time, waited.object());
    }
    report(before, &after, &[], api.cx.diff_mode(), &mut result);
    result.insert("result", after);
    if in_time { Ok(result) } else { Err(Failure::new("Resource scaling timed out").with_fields(&result)) }
}
