//! Variables that a role reads and a resource can never set: by their spelling, or because the CRD drops the field.

use std::collections::HashSet;
use std::path::Path;

use engine::PlacedTask;
use operator::snake_case;
use operator::watches::Watch;
use template::VariableUse;
use value::{Diagnostic, Severity, Source, Text, Value, yaml};

use super::{Report, Topic};
use crate::layout::Layout;

/// What Ansible or the operator defines, besides names that start with `ansible_`, `_`, `role_` or `template_`.
const GIVEN: &str = "environment group_names groups hostvars inventory_dir inventory_file inventory_hostname inventory_hostname_short \
    item meta null omit play_hosts playbook_dir vars";
/// The starts of facts that Ansible gathers and rolecall does not.
const UNGATHERED_FACTS: &str = "all_ipv default_ipv devices interfaces lsb memfree memory_mb mounts pkg_mgr processor_cores \
    processor_count python_version selinux service_mgr virtualization";

#[derive(Default)]
pub(super) struct Variables {
    pub(super) reads: Vec<VariableUse>,
    /// Some variables get their names only in a run.
    pub(super) may_be_incomplete: bool,
    /// Defaults and the like, which a resource may be meant to override.
    declared: HashSet<Text>,
    /// What tasks set for themselves.
    assigned: HashSet<Text>,
}

/// Why a read finds nothing of the resource.
enum Gap {
    /// The key is there, under this other spelling.
    Renamed(String),
    Pruned,
}

impl Variables {
    pub(super) fn declare(&mut self, variables: &Value) {
        self.declared.extend(names(variables));
    }

    pub(super) fn assign(&mut self, variables: &Value) {
        self.assigned.extend(names(variables));
    }

    /// `include_vars` may load any of a role's files of variables.
    pub(super) fn declare_files_of(&mut self, role: &Path) {
        for entry in ["vars", "defaults"].iter().flat_map(|dir| walkdir::WalkDir::new(role.join(dir))).flatten() {
            self.declare(&read(entry.path()));
        }
    }

    pub(super) fn note_assignments(&mut self, placed: &PlacedTask) {
        let task = &placed.task;
        let (keywords, args) = (&task.node.value, &task.args.value);
        let named = match (task.action_name.rsplit('.').next(), args["name"].as_text()) {
            (Some("set_fact" | "include"), _) => names(args).collect(),
            (Some("include_vars"), Some(name)) => vec![name.clone()],
            (Some("include_vars"), None) => {
                let name = args["_raw_params"].as_str().or(args["file"].as_str());
                let file = name.and_then(|name| placed.find_file("vars", Path::new(name)));
                self.may_be_incomplete |= file.is_none();
                file.iter().for_each(|file| self.declare(&read(file)));
                Vec::new()
            }
            _ => Vec::new(),
        };
        self.may_be_incomplete |= named.iter().any(|name| Text::looks_like_template(name));
        self.assigned.extend(named.into_iter().chain(task.register.clone()));
        self.assigned.extend(
            ["loop_var", "index_var"].iter().filter_map(|key| keywords["loop_control"][*key].as_text().cloned()),
        );
        self.assign(&keywords["vars"]);
        self.assign(&args["apply"]["vars"]);
    }

    pub(super) fn check(mut self, watch: &Watch, layout: &Layout, report: &mut Report) {
        self.assign(&watch.vars.clone().into());
        watch.finalizer.iter().for_each(|finalizer| self.assign(&finalizer.vars.clone().into()));
        let version = layout.crd(&watch.gvk.group, &watch.gvk.kind).and_then(|crd| crd.version(&watch.gvk.version));
        let root = version.map_or(&Value::None, |version| &version["schema"]["openAPIV3Schema"]);
        let spec = &root["properties"]["spec"];
        let samples: Vec<&Value> = layout
            .samples
            .iter()
            .filter(|sample| sample.kind() == watch.gvk.kind)
            .map(|sample| &sample.object["spec"])
            .collect();
        let (whole, mut told) = (watch.gvk.variable(), HashSet::new());

        for read in &self.reads {
            let path: Vec<&str> = [&read.name].into_iter().chain(&read.path).map(Text::as_str).collect();
            let found = match path[..] {
                [name, "spec", ref keys @ ..] if name == whole => gap(spec, keys, false).map(|(at, gap)| (at + 2, gap)),
                [name, ref keys @ ..] if name.strip_prefix(&whole) == Some("_spec") => {
                    gap(spec, keys, false).map(|(at, gap)| (at + 1, gap))
                }
                _ if self.assigned.contains(&read.name) => None,
                _ => self.gap_of_variable(&path, spec, &samples, watch.snake_case_parameters),
            };
            let finding = match found {
                Some((at, gap)) => explain(&path[..=at], gap, watch, self.declared.contains(&read.name)),
                None if is_ungathered_fact(&path)
                    && !self.assigned.contains(&read.name)
                    && !self.declared.contains(&read.name) =>
                {
                    Diagnostic::warning(format!(
                        "rolecall does not gather the fact `{}`",
                        path[usize::from(path[0] == "ansible_facts")]
                    ))
                }
                None => continue,
            };
            if told.insert(finding.message.clone()) {
                report.add(Topic::Variable, Severity::Warning, finding.at(read.span.as_ref()));
            }
        }
    }

    fn gap_of_variable(&self, path: &[&str], spec: &Value, samples: &[&Value], converts: bool) -> Option<(usize, Gap)> {
        let name = path[0];
        let is_given = GIVEN.split_whitespace().any(|given| given == name)
            || ["ansible_", "_", "role_", "template_"].iter().any(|start| name.starts_with(start));
        let variable_of = |key: &Text| if converts { snake_case(key) } else { key.to_string() };
        let is_in_sample =
            samples.iter().flat_map(|spec| names(spec)).any(|key| key == name || variable_of(&key) == name);
        // A variable that has a value of the project's own need not be meant for resources at all.
        let is_wanted = is_in_sample || !(is_given || self.may_be_incomplete || self.declared.contains(name));
        match gap(spec, path, converts) {
            Some((at, Gap::Renamed(spelling))) => Some((at, Gap::Renamed(spelling))),
            _ if is_wanted && converts && name.contains(char::is_uppercase) => {
                Some((0, Gap::Renamed(snake_case(name))))
            }
            Some((at, Gap::Pruned)) if is_wanted && (at == 0 || !self.declared.contains(name)) => {
                Some((at, Gap::Pruned))
            }
            _ => None,
        }
    }
}

/// What is wrong with a file is reported where a task loads it.
fn read(path: &Path) -> Value {
    Source::read(path).and_then(|source| yaml::load(&source)).map(|file| file.value).unwrap_or_default()
}

fn names(variables: &Value) -> impl Iterator<Item = Text> {
    variables.as_map().into_iter().flatten().filter_map(|(name, _)| name.as_text().cloned())
}

/// Follows `keys` down a schema, and gives the first that no resource can have.
fn gap(mut schema: &Value, keys: &[&str], converts: bool) -> Option<(usize, Gap)> {
    for (at, key) in keys.iter().enumerate() {
        let mut properties = schema["properties"].as_map().into_iter().flat_map(|properties| properties.fields());
        schema = match properties.find(|(name, _)| if converts { snake_case(name) == *key } else { name == key }) {
            Some((_, property)) => property,
            None if schema["properties"].get(key).is_some() => return Some((at, Gap::Renamed(snake_case(key)))),
            None => {
                let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"].is_truthy()
                    || !schema["additionalProperties"].is_none();
                return (schema["type"] == "object" && !keeps_unknown).then_some((at, Gap::Pruned));
            }
        };
    }
    None
}

fn explain(path: &[&str], gap: Gap, watch: &Watch, has_default: bool) -> Diagnostic {
    let (read, kind) = (path.join("."), &watch.gvk.kind);
    match gap {
        Gap::Renamed(spelling) => {
            let meant = [&path[..path.len() - 1], &[&spelling]].concat().join(".");
            Diagnostic::warning(format!("no {kind} sets `{read}`, since the keys of its spec become snake_case"))
                .hint(format!("read `{meant}`, or set `snakeCaseParameters: false` in the watch"))
        }
        Gap::Pruned => Diagnostic::warning(format!("`{read}` is read, but the CRD of {kind} has no such field"))
            .note("the API server drops the fields that a CRD does not list")
            .hint(match has_default {
                true => "add the field to the CRD's schema; until then the role's default always holds",
                false => "add the field to the CRD's schema, or give the variable a default",
            }),
    }
}

fn is_ungathered_fact(path: &[&str]) -> bool {
    let fact = if let ["ansible_facts", fact, ..] = path { Some(*fact) } else { path[0].strip_prefix("ansible_") };
    fact.is_some_and(|fact| UNGATHERED_FACTS.split_whitespace().any(|start| fact.starts_with(start)))
}
