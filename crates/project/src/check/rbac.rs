//! Rights that tasks need and the project's roles do not grant. A kind that only a run can tell is passed over.

use std::collections::BTreeMap;
use std::path::Path;

use engine::{ModuleSpec, PlacedTask};
use operator::watches::Watch;
use template::Outline;
use value::yaml::Node;
use value::{Diagnostic, Map, Severity, Span, Text, Value};

use super::modules::argument;
use super::scan::Scan;
use super::{Report, Topic};
use crate::layout::Layout;

const CORE_KINDS: &str = "configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims persistentvolumes pods \
    podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services";

/// Requests for one kind.
pub(super) struct Call {
    api_version: String,
    kind: String,
    subresource: &'static str,
    /// Of verbs joined by `|`, any will do.
    verbs: &'static [&'static str],
    span: Span,
}

impl Scan<'_> {
    pub(super) fn calls_of(&mut self, module: &ModuleSpec, placed: &PlacedTask) {
        let given = |name| argument(module, &placed.task, name);
        let span = &placed.task.action_span;
        // With a connection of its own, a task does not use the operator's rights.
        if module.param("kubeconfig").is_some()
            && ["kubeconfig", "host", "api_key"].into_iter().any(|name| given(name).is_some())
        {
            return;
        }
        let state = given("state").map_or(Some("present"), |state| state.as_str());
        let is_named = given("name").is_some();
        let (fixed_kind, subresource, verbs): (_, _, &[&str]) = match (module.short_name(), state) {
            ("k8s", Some("present")) if given("force").is_some() => (None, "", &["get", "create", "update|patch"]),
            ("k8s", Some("present")) => (None, "", &["get", "create", "patch"]),
            ("k8s", Some("absent")) => (None, "", &["get|list", "delete"]),
            ("k8s", Some("patched")) | ("k8s_json_patch", _) => (None, "", &["get", "patch"]),
            ("k8s", _) => (None, "", &["get"]),
            ("k8s_info", _) => (None, "", if is_named { &["get"] } else { &["list"] }),
            ("k8s_scale", _) => (None, "scale", &["patch"]),
            ("k8s_status", _) => (None, "status", &["update|patch"]),
            ("k8s_service", Some("present")) => (Some("Service"), "", &["get", "create", "patch"]),
            ("k8s_exec" | "k8s_cp", _) => (Some("Pod"), "exec", &["get|create"]),
            ("k8s_log", _) => (Some("Pod"), "log", &["get"]),
            ("k8s_event", _) => (Some("Event"), "", &["create"]),
            _ => return,
        };
        if module.short_name() == "k8s_info" {
            self.reads_cluster.get_or_insert_with(|| span.clone());
        }
        let named =
            |kind: &Node| kind_of(&given("api_version").map_or("v1".into(), |version| version.to_value()), &kind.value);
        let mut kinds = match fixed_kind {
            Some(kind) => vec![("v1".to_owned(), kind.to_owned())],
            None => ["resource_definition", "template"]
                .into_iter()
                .filter_map(given)
                .flat_map(|node| self.kinds_in(&node.value, placed))
                .collect(),
        };
        if kinds.is_empty() {
            kinds.extend(given("kind").and_then(named));
        }
        self.calls.extend(kinds.into_iter().map(|(api_version, kind)| Call {
            api_version,
            kind,
            subresource,
            verbs,
            span: span.clone(),
        }));
    }

    pub(super) fn calls_of_lookup(&mut self, options: &Map, span: &Span) {
        let verbs: &[&str] = if options.contains_key("resource_name") { &["get"] } else { &["list"] };
        if let Some((api_version, kind)) = kind_of(options.get("api_version").unwrap_or(&"v1".into()), &options["kind"])
        {
            self.reads_cluster.get_or_insert_with(|| span.clone());
            self.calls.push(Call { api_version, kind, subresource: "", verbs, span: span.clone() });
        }
    }

    /// The kinds in a `definition` or a `template`: in the mapping, in its text, or in the files that it names.
    fn kinds_in(&self, definition: &Value, placed: &PlacedTask) -> Vec<(String, String)> {
        let Some(text) = definition.as_text() else {
            let inner =
                definition.items().iter().chain(definition.get("path")).flat_map(|item| self.kinds_in(item, placed));
            return inner.chain(kind_of(&definition["apiVersion"], &definition["kind"])).collect();
        };
        let lookups = Outline::of_text(text, &self.setting.config.template).lookups;
        let names =
            lookups.iter().flat_map(|lookup| &lookup.terms).flatten().filter_map(Value::as_str).chain([text.as_str()]);
        let find =
            |name: String| ["templates", "files"].iter().find_map(|subdir| placed.find_file(subdir, Path::new(&name)));
        let files = names
            .flat_map(|name| for_each_item(name, placed))
            .filter_map(find)
            .filter_map(|path| std::fs::read_to_string(path).ok());
        files.chain([text.to_string()]).flat_map(|text| kinds_in_text(&text)).collect()
    }
}

/// `name` with each item of the task's loop in it, if those are written out.
fn for_each_item(name: &str, placed: &PlacedTask) -> Vec<String> {
    let items =
        placed.task.repeat.as_ref().filter(|_| name.contains("{{ item }}")).map(|repeat| repeat.source.value.items());
    let names =
        |items: &[Value]| items.iter().filter_map(Value::as_str).map(|item| name.replace("{{ item }}", item)).collect();
    items.map_or_else(|| vec![name.to_owned()], names)
}

/// A template is no YAML until it is rendered, but its outermost keys start their lines.
fn kinds_in_text(text: &str) -> Vec<(String, String)> {
    let kind = |document: &str| {
        let field = |key| {
            Value::from(
                document
                    .lines()
                    .find_map(|line| line.strip_prefix(key))
                    .map(|rest: &str| rest.trim().trim_matches(['"', '\''])),
            )
        };
        kind_of(&field("apiVersion:"), &field("kind:"))
    };
    text.split("\n---").filter_map(kind).collect()
}

fn kind_of(api_version: &Value, kind: &Value) -> Option<(String, String)> {
    let literal = |value: &Value| value.as_str().filter(|text| !Text::looks_like_template(text)).map(str::to_owned);
    literal(api_version).zip(literal(kind))
}

pub(super) fn check(watch: &Watch, mut calls: Vec<Call>, layout: &Layout, report: &mut Report) {
    if layout.roles.is_empty() {
        return;
    }
    let own = |subresource, verbs| Call {
        api_version: watch.gvk.api_version(),
        kind: watch.gvk.kind.clone(),
        subresource,
        verbs,
        span: watch.span_of("kind").clone(),
    };
    calls.push(own("", &["get", "list", "watch"]));
    calls.extend(watch.finalizer.as_ref().map(|_| own("", &["update|patch"])));
    calls.extend(watch.manage_status.then(|| own("status", &["update|patch"])));

    let mut lacking = BTreeMap::<(String, String), (Vec<&str>, &Span)>::new();
    for call in &calls {
        let group = call.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let plural = layout.crd(group, &call.kind).map_or_else(|| plural(&call.kind), |crd| crd.plural.clone());
        // The modules look for a kind in every group if they are given a version alone.
        if group.is_empty() && !CORE_KINDS.split_whitespace().any(|core| core == plural) {
            continue;
        }
        let resource = if call.subresource.is_empty() { plural } else { format!("{plural}/{}", call.subresource) };
        for verbs in
            call.verbs.iter().filter(|verbs| !verbs.split('|').any(|verb| layout.allows(verb, group, &resource)))
        {
            let (missing, _) = lacking.entry((group.to_owned(), resource.clone())).or_insert((Vec::new(), &call.span));
            missing.extend(verbs.split('|').next().filter(|verb| !missing.contains(verb)));
        }
    }
    for ((group, resource), (verbs, span)) in lacking {
        let (verbs, of_group) =
            (verbs.join(", "), if group.is_empty() { String::new() } else { format!(" in {group}") });
        let warning =
            Diagnostic::warning(format!("the operator's roles do not let it {verbs} {resource}{of_group}")).at(span);
        let rule = format!("add the rule {{apiGroups: [\"{group}\"], resources: [{resource}], verbs: [{verbs}]}}");
        report.add(Topic::Rbac, Severity::Warning, warning.hint(rule));
    }
}

/// As Kubernetes guesses it. The modules also take a plural for a kind.
fn plural(kind: &str) -> String {
    let name = kind.to_lowercase();
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["ss", "us", "x", "ch", "sh", "dns"].iter().any(|end| name.ends_with(end)) => name + "es",
        _ if name.ends_with('s') => name,
        _ => name + "s",
    }
}
