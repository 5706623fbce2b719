//! `k8s_info`: reads objects, and can wait for them.

use cluster::Error;
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use value::Value;

use super::api::{Api, Selection};
use super::failure;
use super::object::{hidden, metadata, selector};
use super::params::{API_VERSION, GROUPS, HIDDEN_FIELDS, LABEL_SELECTORS, WAIT, with_connection};
use super::wait::Wait;

pub(super) const K8S_INFO: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_info",
    aliases: &["community.kubernetes.k8s_info", "community.kubernetes.k8s_facts", "kubernetes.core.k8s_facts"],
    summary: "Reads Kubernetes objects, by name or by selectors.",
    params: with_connection!(OWN, WAIT),
    groups: GROUPS,
    effect: Effect::ReadOnly,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 8] = [
    Param::str("kind").required(),
    API_VERSION,
    Param::str("name"),
    Param::str("namespace"),
    LABEL_SELECTORS,
    Param::list("field_selectors").elements(ParamType::Str),
    HIDDEN_FIELDS,
    Param::bool("metadata_only").default_bool(false),
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open(cx, args)?;
    let (api_version, kind) = (args.str("api_version"), args.str("kind"));
    let Some(resource) = api.find_resource(api_version, kind)? else {
        let message = format!("Failed to find API for resource with apiVersion \"{api_version}\" and kind \"{kind}\"");
        return Ok(Outcome::unchanged()
            .with("resources", Vec::<Value>::new())
            .with("msg", message)
            .with("api_found", false));
    };
    let [labels, fields] = ["label_selectors", "field_selectors"].map(|name| selector::joined(args.list(name)));
    let query = resource.all(args.str("namespace")).labels(&labels).fields(&fields);
    let selection = Selection { query, name: args.str("name") };
    let found = match (api.read(selection, false), Wait::asked(args).filter(|_| !api.session.is_plan())) {
        (Err(error), _) if error.code() == Some(400) => {
            cx.warn(format!("nothing was found, because the server refused the request: {error}"));
            Vec::new()
        }
        (Err(error), _) => return Err(unreadable(args, &error)),
        (Ok(found), Some(wait)) => once_ready(&api, args, &wait, selection, found)?,
        (Ok(found), None) => found,
    };
    let shown = |mut object: Value| {
        if args.bool("metadata_only") {
            object.make_map().retain(|field, _| ["apiVersion", "kind", "metadata"].iter().any(|kept| field == kept));
        }
        hidden::without(&object, args.list("hidden_fields"))
    };
    Ok(Outcome::unchanged().with("resources", found.into_iter().map(shown).collect::<Value>()).with("api_found", true))
}

/// That nothing appears in time is no failure; that something is not ready in time is.
fn once_ready(
    api: &Api<'_>,
    args: &Args,
    wait: &Wait,
    selection: Selection<'_>,
    found: Vec<Value>,
) -> Result<Vec<Value>, Failure> {
    let found = wait.until_found(api, selection, found).map_err(|error| unreadable(args, &error))?.found;
    let resource = selection.query.resource;
    let ready = |object: &Value| {
        let (namespace, name) = (metadata(object, "namespace"), metadata(object, "name"));
        let waited = wait.until_ready(api, resource.at(&namespace, &name), object);
        match waited.map_err(|error| unreadable(args, &error))? {
            waited if waited.in_time => Ok(waited.object()),
            waited => Err(Failure::new(format!(
                "Failed to gather information about {}(s) even after waiting for {} seconds",
                resource.kind, waited.seconds
            ))),
        }
    };
    found.iter().map(ready).collect()
}

fn unreadable(args: &Args, error: &Error) -> Failure {
    let [labels, fields] = ["label_selectors", "field_selectors"].map(|name| Value::from(args.list(name).to_vec()));
    let message = format!(
        "Exception '{}' raised while trying to get resource using (name={}, namespace={}, label_selectors={labels}, \
         field_selectors={fields})",
        failure::exception(error),
        args.value("name"),
        args.value("namespace"),
    );
    failure::worded(message, error)
}
