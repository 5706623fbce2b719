//! `k8s_json_patch`: RFC 6902 operations on one object.

use cluster::Patch;
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use value::Map;

use super::api::Api;
use super::failure;
use super::object::diff::report;
use super::params::{API_VERSION, GROUPS, HIDDEN_FIELDS, WAIT, with_connection};
use super::wait::Wait;

pub(super) const K8S_JSON_PATCH: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_json_patch",
    aliases: &["community.kubernetes.k8s_json_patch"],
    summary: "Applies a JSON patch to an object.",
    params: with_connection!(OWN, WAIT),
    groups: GROUPS,
    effect: Effect::Cluster,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 6] = [
    API_VERSION,
    Param::str("kind").required(),
    Param::str("name").required(),
    Param::str("namespace"),
    Param::list("patch").elements(ParamType::Dict).required(),
    HIDDEN_FIELDS,
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open_to_write(cx, args)?;
    let (kind, name, hidden) = (args.str("kind"), args.str("name"), args.list("hidden_fields"));
    let resource = api.resource(args.str("api_version"), kind)?;
    let at = resource.at(args.str("namespace"), name);
    let unreadable =
        |error| failure::with_status(&format!("{kind} {name}: Failed to retrieve requested object"), &error);
    let existing = api.get(at).map_err(unreadable)?;
    let patched = api.patch(at, Patch::Json, &args.value("patch"));
    let mut object = patched.map_err(|error| failure::with_status("Failed to patch existing object", &error))?;

    let (mut result, mut in_time) = (Map::new(), true);
    report(&existing, &object, hidden, cx.diff_mode(), &mut result);
    if let Some(wait) = Wait::after_write(&api, args) {
        let waited = wait.until_ready(&api, at, &object).map_err(unreadable)?;
        result.insert("duration", waited.seconds);
        (in_time, object) = (waited.in_time, waited.object());
    }
    result.insert("result", super::object::hidden::without(&object, hidden));
    if in_time { Ok(result.into()) } else { Err(Failure::new("Resource update timed out").with_fields(&result)) }
}
