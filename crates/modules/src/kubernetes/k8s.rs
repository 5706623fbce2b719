//! `k8s`: brings objects to the state that a task describes.

use std::sync::Arc;

use cluster::{At, Error, Patch, Resource};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};
use value::{Map, Value, value};

use super::api::{Api, Selection};
use super::object::diff::report;
use super::object::{apply, as_json, hidden, metadata, selector, text, triggers};
use super::params::{GROUPS, HIDDEN_FIELDS, LABEL_SELECTORS, MERGE_TYPE, NAME, SOURCE, WAIT, with_connection};
use super::wait::Wait;
use super::{failure, sources};

pub(super) const K8S: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s",
    aliases: &["community.kubernetes.k8s", "community.okd.k8s", "redhat.openshift.k8s", "k8s_raw", "openshift_raw"],
    summary: "Creates, patches, applies, replaces or deletes Kubernetes objects.",
    params: with_connection!(SOURCE, OWN, NAME, WAIT),
    rules: &[
        Rule::MutuallyExclusive(&["resource_definition", "src"]),
        Rule::MutuallyExclusive(&["merge_type", "apply"]),
        Rule::MutuallyExclusive(&["template", "resource_definition"]),
        Rule::MutuallyExclusive(&["template", "src"]),
        Rule::MutuallyExclusive(&["name", "generate_name"]),
    ],
    groups: GROUPS,
    effect: Effect::Cluster,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 14] = [
    Param::str("state").choices(&["present", "absent", "patched"]).default_str("present"),
    Param::raw("template"),
    Param::bool("apply").default_bool(false),
    Param::bool("force").default_bool(false),
    MERGE_TYPE,
    Param::dict("server_side_apply")
        .options(&[Param::str("field_manager").required(), Param::bool("force_conflicts").default_bool(false)]),
    Param::str("generate_name"),
    Param::bool("append_hash").default_bool(false),
    LABEL_SELECTORS,
    Param::bool("delete_all").alias("all").default_bool(false),
    Param::dict("delete_options").options(&[
        Param::str("propagationPolicy").choices(&["Foreground", "Background", "Orphan"]),
        Param::int("gracePeriodSeconds"),
        Param::dict("preconditions").options(&[Param::str("resourceVersion"), Param::str("uid")]),
    ]),
    Param::bool("continue_on_error").default_bool(false),
    HIDDEN_FIELDS,
    Param::dict("validate").options(&[Param::bool("fail_on_error"), Param::str("version"), Param::bool("strict")]),
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let objects = sources::objects(cx, args)?;
    let api = Api::open_to_write(cx, args)?;
    if args.has("validate") {
        cx.warn(
            "`validate` has no effect: the API server checks each object, and warns of fields that it does not know",
        );
    }
    let deletes_all = args.bool("delete_all")
        && args.str("state") == "absent"
        && !["name", "resource_definition", "src", "template"].iter().any(|name| args.has(name));
    let mut results = Vec::with_capacity(objects.len());
    for object in if deletes_all { all_of_kind(&api, args)? } else { objects } {
        results.push(match reconcile(&api, args, &object) {
            Err(failure) if args.bool("continue_on_error") => {
                let error = failure.fields().clone().with("msg", failure.message());
                Map::new().with("changed", false).with("result", Map::new()).with("error", error)
            }
            result => result?,
        });
    }
    Ok(match <[Map; 1]>::try_from(results) {
        Ok([only]) => only.into(),
        Err(results) => Outcome::new(results.iter().any(|result| result["changed"].is_truthy()))
            .with("result", value!({"results": results})),
    })
}

fn all_of_kind(api: &Api<'_>, args: &Args) -> Result<Vec<Value>, Failure> {
    let kind =
        args.opt_str("kind").ok_or_else(|| Failure::new("'kind' option is required to specify the resource type."))?;
    let resource = api.resource(args.str("api_version"), kind)?;
    let labels = selector::joined(args.list("label_selectors"));
    let everything = Selection { query: resource.all(args.str("namespace")).labels(&labels), name: "" };
    api.read(everything, false).map_err(|error| failure::of_read(&error))
}

/// Does to one object what the task asks, and returns that object's result.
pub(super) fn reconcile(api: &Api<'_>, args: &Args, object: &Value) -> Result<Map, Failure> {
    api.cx.secrets().add_object(object);
    let resource = api.resource(&object["apiVersion"].to_text(), &object["kind"].to_text())?;
    let definition = definition(args, &resource, object);
    let (namespace, name) = (metadata(&definition, "namespace"), metadata(&definition, "name"));
    let job = Job { api, args, at: resource.at(&namespace, &name), definition: &definition };
    let mut result = if args.str("state") == "absent" { job.remove() } else { job.ensure() }?;
    let warnings = api.session.take_warnings();
    if !warnings.is_empty() {
        result.insert("warnings", warnings);
    }
    Ok(result)
}

fn definition(args: &Args, resource: &Arc<Resource>, object: &Value) -> Value {
    let mut definition = as_json(object);
    for (field, proper) in [("kind", &resource.kind), ("apiVersion", &resource.api_version)] {
        if text(&definition[field]) != **proper {
            definition.make_map().insert(field, proper.as_str());
        }
    }
    // Only a ConfigMap or a Secret has a hash; other kinds keep their name.
    if args.bool("append_hash")
        && let Some(field) =
            ["name", "generateName"].into_iter().find(|field| definition["metadata"][*field].is_truthy())
        && let Ok(hash) = template::config_hash(&definition)
    {
        *definition.entry(&["metadata", field]) = format!("{}-{hash}", definition["metadata"][field]).into();
    }
    definition
}

struct Job<'a> {
    api: &'a Api<'a>,
    args: &'a Args,
    at: At<'a>,
    definition: &'a Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Apply,
    Create,
    Replace,
    Update,
}

impl Method {
    /// Its name in the result, and in a failure.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Apply => ("apply", "apply"),
            Self::Create => ("create", "create"),
            Self::Replace => ("replace", "replace"),
            Self::Update => ("update", "patch"),
        }
    }
}

impl Job<'_> {
    fn ensure(&self) -> Result<Map, Failure> {
        let selectors = self.args.list("label_selectors");
        if !selectors.is_empty() && !selector::selects(selectors, self.definition) {
            return Ok(self.filtered());
        }
        match self.create_unread() {
            Some((method, object)) => self.finish(method, None, object),
            None => self.converge(false),
        }
    }

    /// Saves the read of an object that a watch has never heard of. Whatever goes wrong, the ordinary way follows.
    fn create_unread(&self) -> Option<(Method, Value)> {
        let needs_read = self.at.name.is_empty() || self.args.has("server_side_apply") || self.is_project();
        if needs_read || !self.api.session.seems_absent(self.at) {
            return None;
        }
        let method = self.method(false)?;
        let created = match method {
            Method::Apply => self.apply(None),
            _ => self.api.create(self.at, self.definition),
        };
        Some((method, created.ok()?))
    }

    fn converge(&self, is_retry: bool) -> Result<Map, Failure> {
        let existing = match self.existing(if is_retry { self.at.live() } else { self.at }) {
            Err(error) if error.code() == Some(403) && self.is_project() => return self.request_project(),
            Ok(None) if self.is_project() && self.is_okd() => return self.request_project(),
            existing => existing.map_err(|error| failure::of_read(&error))?,
        };
        let Some(method) = self.method(existing.is_some()) else { return Ok(self.not_created()) };
        let kept = existing.as_ref().and_then(|live| triggers::with_live_images(self.definition, live));
        let definition = kept.as_ref().filter(|_| self.is_okd()).unwrap_or(self.definition);
        match (Job { definition, ..*self }).write(method, existing.as_ref()) {
            Ok(object) => self.finish(method, existing, object),
            // The object went between the read, which may have been from memory, and the write.
            Err(error) if error.is_not_found() && existing.is_some() && !is_retry => self.converge(true),
            Err(error) => Err(failure::of(&format!("Failed to {} object", method.names().1), &error)),
        }
    }

    fn is_project(&self) -> bool {
        matches!(&*self.at.resource.kind, "Project" | "ProjectRequest")
    }

    /// Whether the task means OpenShift's edition of the module, by its full name or by `collections`.
    fn is_okd(&self) -> bool {
        let is_okd = |collection: &str| matches!(collection, "community.okd" | "redhat.openshift");
        match self.api.cx.task().and_then(|task| task.action_name.rsplit_once('.')) {
            Some((collection, _)) => is_okd(collection),
            None => {
                let mut listed = self.api.cx.collections().into_iter();
                listed.find(|name| is_okd(name) || name.contains("kubernetes")).is_some_and(|name| is_okd(&name))
            }
        }
    }

    fn existing(&self, at: At<'_>) -> cluster::Result<Option<Value>> {
        if at.name.is_empty() {
            return Ok(None);
        }
        // Some kinds, such as reviews, can only be created.
        self.api.find(at).or_else(|error| if error.code() == Some(405) { Ok(None) } else { Err(error) })
    }

    fn method(&self, exists: bool) -> Option<Method> {
        match exists {
            _ if self.args.bool("apply") => Some(Method::Apply),
            false => (self.args.str("state") != "patched").then_some(Method::Create),
            true if self.args.bool("force") => Some(Method::Replace),
            true => Some(Method::Update),
        }
    }

    fn write(&self, method: Method, existing: Option<&Value>) -> cluster::Result<Value> {
        match method {
            Method::Apply => self.apply(existing),
            Method::Replace => self.api.replace(self.at, self.definition),
            Method::Update => self.update(),
            Method::Create => match self.api.create(self.at, self.definition) {
                Err(error) if error.is_conflict() => {
                    let name = self.at.name;
                    self.api.cx.warn(format!("{name} was not found, but creating it returned a 409 Conflict error"));
                    Ok(value!({}))
                }
                answer => answer,
            },
        }
    }

    /// Any error moves on to the next kind of patch, and the last one is reported.
    fn update(&self) -> cluster::Result<Value> {
        let patch = |kind| {
            self.api.patch(self.at, if kind == "merge" { Patch::Merge } else { Patch::Strategic }, self.definition)
        };
        let mut kinds = self.args.strs("merge_type");
        match kinds.next() {
            Some(first) => kinds.fold(patch(first), |answer, kind| answer.or_else(|_| patch(kind))),
            None => patch("strategic-merge").or_else(|_| patch("merge")),
        }
    }

    fn apply(&self, existing: Option<&Value>) -> cluster::Result<Value> {
        let Self { api, at, definition, .. } = *self;
        let Resource { api_version, kind, .. } = &**at.resource;
        if at.name.is_empty() {
            return Err(Error::Invalid(format!("name is required to apply {api_version}.{kind}")));
        }
        if let Some(options) = self.args.options("server_side_apply") {
            let apply = Patch::Apply { manager: options.str("field_manager"), force: options.bool("force_conflicts") };
            return api.patch(at, apply, definition);
        }
        let Some(existing) = existing else { return api.create(at, &apply::annotated(definition)) };
        match apply::patch(existing, definition) {
            Ok(Some(patch)) => api.patch(at, Patch::Merge, &patch),
            Ok(None) => {
                api.session.note_applied(at);
                Ok(existing.clone())
            }
            Err(cause) => {
                Err(Error::Invalid(format!("Could not apply strategic merge to {kind}/{}: {cause}", at.name)))
            }
        }
    }

    fn finish(&self, method: Method, existing: Option<Value>, mut object: Value) -> Result<Map, Failure> {
        let mut result = Map::with_capacity(4).with("changed", true).with("result", Value::None);
        result.insert("method", method.names().0);
        let mut in_time = true;
        if let Some(wait) = Wait::after_write(self.api, self.args) {
            let name = object["metadata"]["name"].as_str().unwrap_or(self.at.name);
            let waited = wait.until_ready(self.api, self.at.resource.at(self.at.namespace, name), &object);
            let waited = waited.map_err(|error| failure::of_read(&error))?;
            result.insert("duration", waited.seconds);
            (in_time, object) = (waited.in_time, waited.object());
        }
        let hidden = self.args.list("hidden_fields");
        if method != Method::Create {
            report(&existing.unwrap_or_else(|| value!({})), &object, hidden, self.api.cx.diff_mode(), &mut result);
        }
        result.insert("result", hidden::without(&object, hidden));
        if in_time { Ok(result) } else { Err(self.timed_out(&result)) }
    }

    fn remove(&self) -> Result<Map, Failure> {
        let labels = selector::joined(self.args.list("label_selectors"));
        let selection =
            Selection { query: self.at.resource.all(self.at.namespace).labels(&labels), name: self.at.name };
        let by_label = self.at.name.is_empty() && !labels.is_empty();
        let found = if by_label { self.api.read(selection, false) } else { self.existing(self.at).map(Vec::from_iter) };
        let found = found.map_err(|error| failure::of_read(&error))?;
        let mut answers = found.iter().map(|object| self.delete(object)).collect::<Result<Vec<_>, _>>()?;
        let answer = match answers.len() {
            0 => value!({}),
            _ if by_label => answers.into(),
            _ => hidden::without(&answers.remove(0), self.args.list("hidden_fields")),
        };
        let mut result = Map::new().with("changed", !found.is_empty()).with("result", answer).with("method", "delete");
        let Some(wait) = Wait::after_write(self.api, self.args) else { return Ok(result) };
        let waited = wait.until_gone(self.api, selection, found).map_err(|error| failure::of_read(&error))?;
        result.insert("duration", waited.seconds);
        if waited.in_time { Ok(result) } else { Err(self.timed_out(&result)) }
    }

    fn delete(&self, object: &Value) -> Result<Value, Failure> {
        let options = self
            .args
            .map("delete_options")
            .map(|options| Value::from(options.clone().with("apiVersion", "v1").with("kind", "DeleteOptions")));
        let (namespace, name) = (metadata(object, "namespace"), metadata(object, "name"));
        match self.api.delete(self.at.resource.at(&namespace, &name), options.as_ref()) {
            Err(error) if error.is_not_found() => Ok(value!({})),
            answer => answer.map_err(|error| failure::of("Failed to delete object", &error)),
        }
    }

    /// On OpenShift, someone who may not see a Project may still be allowed to ask for it.
    fn request_project(&self) -> Result<Map, Failure> {
        let requests = self.api.resource(&self.at.resource.api_version, "ProjectRequest")?;
        let mut request = self.definition.clone();
        request.make_map().insert("kind", "ProjectRequest");
        let project = self.api.create(requests.at("", self.at.name).unowned(), &request);
        self.finish(Method::Create, None, project.map_err(|error| failure::of("Failed to create object", &error))?)
    }

    fn timed_out(&self, result: &Map) -> Failure {
        let (kind, name) = (&self.at.resource.kind, &self.definition["metadata"]["name"]);
        Failure::new(format!("\"{kind}\" \"{name}\": Timed out waiting on resource")).with_fields(result)
    }

    fn filtered(&self) -> Map {
        if self.at.name.is_empty() {
            self.api.cx.warn(
                "nothing was done: unless `state` is absent, `label_selectors` filters the task's own definitions and \
                 selects nothing in the cluster",
            );
        }
        let (kind, metadata) = (&self.at.resource.kind, &self.definition["metadata"]);
        let (name, namespace) = (&metadata["name"], &metadata["namespace"]);
        let message = format!("resource 'kind={kind},name={name},namespace={namespace}' filtered by label_selectors.");
        Map::new().with("changed", false).with("result", Map::new()).with("msg", message)
    }

    fn not_created(&self) -> Map {
        let (kind, name) = (&self.at.resource.kind, &self.definition["metadata"]["name"]);
        let warning = format!(
            "resource 'kind={kind},name={name}' was not found but will not be created as 'state' parameter has been set \
             to 'patched'"
        );
        Map::new().with("changed", false).with("result", Map::new()).with("warnings", vec![warning])
    }
}
