//! A new kind: its CRD, sample, rights, watch and test, and what runs for it.

use std::path::Path;

use value::{Diagnostic, Value, yaml};

use super::{Change, Changes, Names};
use crate::layout::Rule;

#[derive(Clone, Debug)]
pub struct Api {
    /// The project's domain is added, unless it ends in that already.
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: Option<String>,
    pub runs: Runs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    Role,
    Playbook,
    PlaybookWithRole,
    Keg,
}

const TASKS: &str = include_str!("templates/api/tasks.yml");
const DEFAULTS: &str = include_str!("templates/api/defaults.yml");
const PLAY: &str = include_str!("templates/api/playbook.yml");
const SAMPLE: &str = include_str!("templates/api/sample.yaml");
const ROLE_FILE: &str = "config/rbac/role.yaml";
const VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];

/// Adds a kind to the project in `dir`, which may be one that operator-sdk made.
pub fn create_api(dir: &Path, api: &Api) -> Result<Vec<Change>, Diagnostic> {
    let mut changes = Changes::new(dir);
    if !changes.exists("PROJECT") {
        return Err(Diagnostic::error("there is no PROJECT file here")
            .hint("go to the project's folder, or make one with `rolecall init --domain example.com`"));
    }
    add(&mut changes, api)?;
    changes.write()
}

pub(super) fn add(changes: &mut Changes, api: &Api) -> Result<(), Diagnostic> {
    let project = yaml::load(&changes.read("PROJECT")?)?;
    let domain = project.value["domain"].as_str().unwrap_or_default();
    let group = api.group.strip_suffix(&format!(".{domain}")).unwrap_or(&api.group);
    let api = &Api { group: group.to_owned(), ..api.clone() };
    let names = Names::of_api(api, domain)?;
    refuse_a_second_watch(changes, &names)?;

    let crd = "bases/@GROUP@_@PLURAL@.yaml";
    let sample = if api.group.is_empty() { "@VERSION@_@NAME@.yaml" } else { "@SHORT_GROUP@_@VERSION@_@NAME@.yaml" };
    let (watch_keys, own_files) = what_runs(api.runs);
    let common_files = [
        (format!("config/crd/{crd}"), include_str!("templates/api/crd.yaml")),
        (format!("config/samples/{sample}"), SAMPLE),
        ("tests/@NAME@/00-create.yaml".to_owned(), SAMPLE),
        ("tests/@NAME@/00-assert.yaml".to_owned(), include_str!("templates/api/assert.yaml")),
    ];
    for (path, template) in common_files {
        changes.create(&names.fill(&path), names.fill(template));
    }
    for (path, template) in own_files {
        changes.create(&names.fill(path), names.fill(&template));
    }

    let watch = format!("- group: @GROUP@\n  version: @VERSION@\n  kind: @KIND@\n{}", indent(&watch_keys, 2));
    let items = [
        ("watches.yaml", None, watch.as_str()),
        ("PROJECT", Some("resources"), include_str!("templates/api/resource.yaml")),
        ("config/crd/kustomization.yaml", Some("resources"), &format!("- {crd}")),
        ("config/samples/kustomization.yaml", Some("resources"), &format!("- {sample}")),
        (ROLE_FILE, Some("rules"), include_str!("templates/api/rules.yaml")),
    ];
    items.into_iter().try_for_each(|(path, key, item)| changes.append(path, key, &names.fill(item)))?;
    allow_config_maps(changes)
}

/// What is scaffolded keeps a ConfigMap, for which a project that operator-sdk made has no right.
fn allow_config_maps(changes: &mut Changes) -> Result<(), Diagnostic> {
    let rules = Rule::all_of(&yaml::load(&changes.read(ROLE_FILE)?)?);
    if VERBS.iter().all(|verb| rules.iter().any(|rule| rule.allows(verb, "", "configmaps"))) {
        return Ok(());
    }
    let rule = format!("- apiGroups: [\"\"]\n  resources: [configmaps]\n  verbs: [{}]", VERBS.join(", "));
    changes.append(ROLE_FILE, Some("rules"), &rule)
}

/// The keys that the watch needs, and the files that they name.
fn what_runs(runs: Runs) -> (String, Vec<(&'static str, String)>) {
    let with_extras = |target: &str| {
        format!(
            "{target}\n# Run again when an object that a task read changes.\nfollowReads: true\n\
             # Keep a Ready condition that follows the objects that the tasks applied.\nreadyCheck: auto\n"
        )
    };
    let role =
        [("roles/@NAME@/tasks/main.yml", TASKS.to_owned()), ("roles/@NAME@/defaults/main.yml", DEFAULTS.to_owned())];
    let playbook = |rest: &str| ("playbooks/@NAME@.yml", format!("{PLAY}{rest}"));
    match runs {
        Runs::Role => (with_extras("role: @NAME@"), role.into()),
        Runs::Playbook => {
            let rest = format!("  vars:\n{}  tasks:\n{}", indent(DEFAULTS, 4), indent(TASKS, 2));
            (with_extras("playbook: playbooks/@NAME@.yml"), vec![playbook(&rest)])
        }
        Runs::PlaybookWithRole => {
            let files = role.into_iter().chain([playbook("  roles:\n  - @NAME@\n")]);
            (with_extras("playbook: playbooks/@NAME@.yml"), files.collect())
        }
        Runs::Keg => {
            let files = [
                ("kegs/@NAME@/kegd.yaml", include_str!("templates/keg/kegd.yaml")),
                ("kegs/@NAME@/objects/configmap.yaml", include_str!("templates/keg/configmap.yaml")),
                ("kegs/@NAME@/scripts/ready.py", include_str!("templates/keg/ready.py.txt")),
            ];
            ("keg: kegs/@NAME@\n".to_owned(), files.map(|(path, text)| (path, text.to_owned())).into())
        }
    }
}

fn refuse_a_second_watch(changes: &Changes, names: &Names) -> Result<(), Diagnostic> {
    let watches = yaml::load(&changes.read("watches.yaml")?)?;
    let says = |watch: &Value, key: &str, name: &str| {
        let mut fields = watch.as_map().into_iter().flat_map(value::Map::fields);
        fields.any(|(found, value)| found.eq_ignore_ascii_case(key) && *value == *names.fill(name))
    };
    let mut watches = watches.as_list().unwrap_or_default().iter();
    match watches.find(|watch| says(&watch.value, "group", "@GROUP@") && says(&watch.value, "kind", "@KIND@")) {
        Some(watch) => Err(Diagnostic::error(names.fill("@KIND@.@GROUP@ is watched already"))
            .at(&watch.span)
            .hint("choose another kind; a further version of this one goes into its CRD under config/crd")),
        None => Ok(()),
    }
}

fn indent(text: &str, columns: usize) -> String {
    text.lines().map(|line| format!("{:columns$}{line}\n", "")).collect()
}
