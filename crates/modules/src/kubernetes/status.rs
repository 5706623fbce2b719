//! `k8s_status`: writes an object's status.

use cluster::{At, Error, Patch};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use value::{Value, value};

use super::api::Api;
use super::failure;
use super::object::as_json;
use super::object::status::{checked_condition, holds, with_live_conditions};
use super::params::{NAME, with_connection};

pub(super) const K8S_STATUS: ModuleSpec = ModuleSpec {
    name: "operator_sdk.util.k8s_status",
    summary: "Merges into an object's status, or replaces it.",
    params: with_connection!(NAME, OWN),
    supports_check_mode: false,
    effect: Effect::Cluster,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 4] = [
    Param::dict("status"),
    Param::list("conditions").elements(ParamType::Dict).options(&[
        Param::str("type").required(),
        Param::str("status").required().choices(&["True", "False", "Unknown"]),
        Param::str("reason"),
        Param::str("message"),
        Param::str("lastHeartbeatTime"),
        Param::str("lastTransitionTime"),
    ]),
    Param::bool("replace").alias("force").default_bool(false),
    Param::bool("replace_lists").default_bool(false),
];

/// The object may be read from memory, so a conflict need not mean that someone else is quicker.
const MAX_ATTEMPTS: usize = 5;

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let wanted = wanted(args)?;
    let api = Api::open_to_write(cx, args)?;
    let resource = api.resource(args.str("api_version"), args.str("kind"))?;
    if !resource.has_subresource("status") {
        let message =
            format!("Resource {}.{} does not support the status subresource", resource.version, resource.kind);
        return Err(Failure::new(message).hint("add `subresources: {status: {}}` to that version in the CRD"));
    }
    let at = resource.at(args.str("namespace"), args.str("name"));
    let mut attempt = 1;
    loop {
        let object = api.get(if attempt == 1 { at } else { at.live() });
        let object = object.map_err(|error| failed("Failed to retrieve requested object".into(), &error))?;
        let outcome = match args.bool("replace") {
            true => replace(&api, at, object, &wanted),
            false => merge(&api, at, object, &wanted, args.bool("replace_lists")),
        };
        match outcome {
            Ok(outcome) => return Ok(outcome),
            Err(error) if error.is_conflict() && attempt < MAX_ATTEMPTS => attempt += 1,
            Err(error) => {
                return Err(failed(format!("Failed to replace status: {}", failure::exception(&error)), &error));
            }
        }
    }
}

fn wanted(args: &Args) -> Result<Value, Failure> {
    let conditions = args.list("conditions").iter().map(checked_condition).collect::<Result<Vec<_>, _>>();
    let conditions = conditions.map_err(|cause| {
        Failure::new("The specified conditions failed to validate").note(&cause).with("error", cause)
    })?;
    let mut status = args.get("status").map_or_else(|| value!({}), as_json);
    if !conditions.is_empty() && status.make_map().insert("conditions", conditions).is_some_and(|own| own.is_truthy()) {
        return Err(Failure::new("You cannot specify conditions in both the 'status' and 'conditions' parameters"));
    }
    Ok(status)
}

fn merge(api: &Api<'_>, at: At<'_>, object: Value, wanted: &Value, whole_lists: bool) -> cluster::Result<Outcome> {
    let status = with_live_conditions(wanted, &object["status"]);
    if holds(&object["status"], &status, whole_lists) {
        return Ok(unchanged(object));
    }
    let patch = value!({"metadata": {"resourceVersion": &object["metadata"]["resourceVersion"]}, "status": status});
    Ok(Outcome::changed().with("result", api.patch(at.part("status"), Patch::Merge, &patch)?))
}

fn replace(api: &Api<'_>, at: At<'_>, mut object: Value, wanted: &Value) -> cluster::Result<Outcome> {
    if object["status"] == *wanted || !object["status"].is_truthy() && !wanted.is_truthy() {
        return Ok(unchanged(object));
    }
    object.make_map().insert("status", wanted);
    // The collection does return a list here.
    Ok(Outcome::changed().with("result", vec![api.replace(at.part("status"), &object)?]))
}

fn unchanged(mut object: Value) -> Outcome {
    if object.get("status").is_none() {
        object.entry(&["status"]).make_map();
    }
    Outcome::unchanged().with("result", object)
}

fn failed(message: String, error: &Error) -> Failure {
    let details = match error.as_api() {
        Some(refusal) => value!({"status": refusal.code, "reason": refusal.reason, "body": refusal.body.as_str()}),
        None => value!({"reason": error.to_string()}),
    };
    failure::worded(message, error).note(error.to_string()).with("error", details)
}
