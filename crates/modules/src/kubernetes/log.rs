//! `k8s_log`: reads a Pod's log.

use cluster::{At, Error};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};
use value::Value;

use super::api::{Api, Selection};
use super::failure;
use super::object::{metadata, selector, text};
use super::params::{API_VERSION, GROUPS, LABEL_SELECTORS, with_connection};

pub(super) const K8S_LOG: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_log",
    aliases: &["community.kubernetes.k8s_log"],
    summary: "Reads the log of a Pod, or of the first Pod that a selector or a workload names.",
    params: with_connection!(OWN),
    rules: &[Rule::MutuallyExclusive(&["container", "all_containers"])],
    groups: GROUPS,
    effect: Effect::ReadOnly,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 10] = [
    Param::str("kind").default_str("Pod"),
    API_VERSION,
    Param::str("name"),
    Param::str("namespace"),
    LABEL_SELECTORS,
    Param::str("container"),
    Param::bool("all_containers"),
    Param::str("since_seconds"),
    Param::int("tail_lines"),
    Param::bool("previous").default_bool(false),
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open(cx, args)?;
    let (pods, namespace) = (api.resource("v1", "Pod")?, args.str("namespace"));
    let name = match pod_selector(&api, args)? {
        labels if labels.is_empty() => args.str("name").to_owned(),
        labels => {
            let found = api.read(Selection { query: pods.all(namespace).labels(&labels), name: "" }, true);
            let found = found.map_err(|error| failure::of_read(&error))?;
            let none = || Failure::new(format!("No pods in namespace {namespace} matched selector {labels}"));
            metadata(found.first().ok_or_else(none)?, "name").into_owned()
        }
    };
    let pod = pods.at(namespace, &name);
    let log = read(&api, args, pod).map_err(|error| unreadable(pod, &error))?;
    value::python::check_parts(log.split('\n'))?;
    let lines: Value = log.split('\n').map(Value::unsafe_text).collect();
    Ok(Outcome::unchanged().with("log", log).with("log_lines", lines))
}

/// Empty if the task names the Pod itself.
fn pod_selector(api: &Api<'_>, args: &Args) -> Result<String, Failure> {
    let (name, labels) = (args.str("name"), selector::joined(args.list("label_selectors")));
    let resource = api.resource(args.str("api_version"), args.str("kind"))?;
    let problem = match (name.is_empty(), labels.is_empty(), resource.kind == "Pod") {
        (false, false, _) => "Only one of name or label_selectors can be provided",
        (true, _, false) => "name must be provided for resources that do not support the log subresource",
        (true, true, true) => "name must be provided for resources that do not support namespaced base url",
        (.., true) => return Ok(labels),
        (false, true, false) => {
            let object = api.get(resource.at(args.str("namespace"), name)).map_err(|error| failure::of_read(&error))?;
            return match selector::of_pods(&object["spec"]["selector"]) {
                Some(labels) if !labels.is_empty() => Ok(labels),
                _ => Err(Failure::new(format!(
                    "{} {} does not support the log subresource directly, and no Pod selector was found on the object",
                    resource.api_version, resource.kind
                ))),
            };
        }
    };
    Err(Failure::new(problem))
}

fn read(api: &Api<'_>, args: &Args, pod: At<'_>) -> cluster::Result<String> {
    let containers = match args.bool("all_containers") {
        true => api.get(pod)?["status"]["containerStatuses"].items().iter().map(|it| it["name"].clone()).collect(),
        false => vec![args.value("container")],
    };
    let option = |name| args.get(name).filter(|value| value.is_truthy()).map(Value::to_string).unwrap_or_default();
    let [since, tail, previous] = ["since_seconds", "tail_lines", "previous"].map(option);
    let mut log = Vec::new();
    for container in containers.iter().map(text) {
        let options =
            [("container", &*container), ("sinceSeconds", &since), ("tailLines", &tail), ("previous", &previous)];
        log.extend(api.session.log(pod, &options)?);
    }
    Ok(String::from_utf8_lossy(&log).into_owned())
}

fn unreadable(pod: At<'_>, error: &Error) -> Failure {
    if error.is_not_found() {
        return Failure::new(format!("Pod {}/{} not found.", pod.namespace, pod.name));
    }
    let cause = error.as_api().map_or_else(|| error.to_string(), cluster::ApiError::message);
    failure::worded(format!("Unable to retrieve log from Pod due to: {cause}"), error)
}
