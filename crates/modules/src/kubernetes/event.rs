//! `k8s_event`: records a core Event, counting repeats.

use cluster::{At, Patch};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use jiff::Timestamp;
use value::{Value, value};

use super::api::Api;
use super::failure;
use super::object::{overlay, text};
use super::params::with_connection;

pub(super) const K8S_EVENT: ModuleSpec = ModuleSpec {
    name: "operator_sdk.util.k8s_event",
    summary: "Creates an Event, or counts a repeat of one.",
    params: with_connection!(OWN),
    supports_check_mode: false,
    effect: Effect::Cluster,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 11] = [
    Param::str("name").required(),
    Param::str("namespace").required(),
    Param::str("reason").required(),
    Param::str("message").required(),
    Param::str("type").choices(&["Normal", "Warning"]),
    Param::str("reportingComponent"),
    Param::dict("source").options(&[Param::str("component").required()]),
    Param::dict("involvedObject").options(&[
        Param::str("apiVersion").required(),
        Param::str("kind").required(),
        Param::str("name").required(),
        Param::str("namespace").required(),
    ]),
    Param::bool("appendTimestamp"),
    // The collection takes these two and does nothing with them.
    Param::str("state").choices(&["present", "absent"]).default_str("present"),
    Param::list("merge_type").elements(ParamType::Str).choices(&["json", "merge", "strategic-merge"]),
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open_to_write(cx, args)?;
    let (events, now) = (api.resource("v1", "Event")?, Timestamp::now());
    let name = match args.bool("appendTimestamp") {
        true => format!("{}.{}", args.str("name"), now.strftime("%F %T%.6f+00:00")),
        false => args.str("name").to_owned(),
    };
    let at = events.at(args.str("namespace"), &name);
    let mut event =
        value!({"kind": "Event", "eventTime": null, "metadata": {"name": at.name, "namespace": at.namespace}});
    event
        .make_map()
        .extend(["message", "reason", "reportingComponent", "source", "type"].map(|it| (it, args.value(it))));
    let written = if args.bool("appendTimestamp") {
        api.create(at, &event)
    } else {
        event.make_map().insert("involvedObject", involved(&api, args.value("involvedObject"))?);
        count(&api, at, event, &now.strftime("%FT%TZ").to_string())
    };
    let unable = |error| failure::worded(format!("Unable to create event: {}", failure::exception(&error)), &error);
    Ok(Outcome::changed().with("result", written.map_err(unable)?))
}

/// With the object's uid and version, if it exists.
fn involved(api: &Api<'_>, mut reference: Value) -> Result<Value, Failure> {
    if !reference.is_truthy() {
        return Ok(reference);
    }
    let Some(resource) = api.find_resource(&text(&reference["apiVersion"]), &text(&reference["kind"]))? else {
        return Ok(reference);
    };
    let found = api.find(resource.at(&text(&reference["namespace"]), &text(&reference["name"])));
    if let Some(object) = found.map_err(|error| failure::of_read(&error))? {
        reference.make_map().extend(["uid", "resourceVersion"].map(|field| (field, &object["metadata"][field])));
    }
    Ok(reference)
}

fn count(api: &Api<'_>, at: At<'_>, mut event: Value, now: &str) -> cluster::Result<Value> {
    let prior = api.find(at.live())?;
    let (count, first) = match prior.as_ref().filter(|prior| prior["reason"] == event["reason"]) {
        Some(prior) => (prior["count"].as_int().unwrap_or(0), prior["firstTimestamp"].clone()),
        None => (0, now.into()),
    };
    overlay(&mut event, &value!({"count": count + 1, "firstTimestamp": first, "lastTimestamp": now}));
    if prior.is_some() { api.patch(at, Patch::Strategic, &event) } else { api.create(at, &event) }
}
