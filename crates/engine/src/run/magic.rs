//! The variables that Ansible supplies.

use std::path::Path;

use value::{Map, Text, Value, value};

use super::Surroundings;
use super::variables::{Sight, View};
use crate::inventory::LOCALHOST;
use crate::{Environment, Role};

const NAMES: &str = "playbook_dir inventory_hostname inventory_hostname_short groups group_names ansible_facts \
    ansible_version ansible_check_mode ansible_diff_mode ansible_verbosity ansible_run_tags ansible_skip_tags \
    ansible_forks ansible_config_file ansible_inventory_sources ansible_playbook_python ansible_play_name play_hosts \
    ansible_play_hosts ansible_play_hosts_all ansible_play_batch role_names ansible_play_role_names \
    ansible_dependent_role_names ansible_role_names ansible_search_path environment role_name role_path role_uuid \
    ansible_role_name ansible_collection_name ansible_parent_role_names ansible_parent_role_paths ansible_connection \
    ansible_host ansible_python_interpreter inventory_dir inventory_file";

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    NAMES.split(' ')
}

impl View<'_, '_> {
    /// Those that no other variable can hide.
    pub(super) fn magic(&self, name: &str) -> Option<Value> {
        let (shared, host) = (self.runner.shared, &self.runner.host);
        let (options, config) = (&shared.options, shared.plan.config());
        Some(match name {
            "playbook_dir" => {
                shared.prepare_work_dir();
                path(self.work_dir())
            }
            "groups" => host.inventory.groups(),
            "ansible_version" => {
                value!({"string": "2.18.19", "full": "2.18.19", "major": 2, "minor": 18, "revision": 19})
            }
            "ansible_check_mode" => options.check_mode.into(),
            "ansible_diff_mode" => options.diff_mode.into(),
            "ansible_verbosity" => i64::from(options.verbosity).into(),
            "ansible_run_tags" if options.tags.is_empty() => value!(["all"]),
            "ansible_run_tags" => options.tags.clone().into(),
            "ansible_skip_tags" => options.skip_tags.clone().into(),
            "ansible_forks" => 5.into(),
            "ansible_config_file" => config.file.as_deref().map(path).into(),
            "ansible_inventory_sources" => config.inventory.iter().map(|source| path(source)).collect(),
            "ansible_playbook_python" => python(&options.env),
            _ if self.sight == Sight::Host => return None,
            _ => return self.of_play(name).or_else(|| self.of_role(name)),
        })
    }

    fn of_play(&self, name: &str) -> Option<Value> {
        let state = &self.runner.state;
        let own = || state.roles.iter().map(|role| role.full_name.clone());
        let dependencies = || {
            let mut names = Vec::new();
            state.roles.iter().for_each(|role| dependency_names(role, &mut names));
            names
        };
        Some(match name {
            "ansible_play_name" => state.name.clone().into(),
            "play_hosts" | "ansible_play_hosts" | "ansible_play_hosts_all" | "ansible_play_batch" => {
                value!([LOCALHOST])
            }
            "role_names" | "ansible_play_role_names" => own().map(Value::from).collect(),
            "ansible_dependent_role_names" => distinct(dependencies()),
            "ansible_role_names" => distinct(own().chain(dependencies()).collect()),
            "ansible_search_path" => self.search_path().iter().map(|dir| path(dir)).collect(),
            "environment" => {
                self.outermost_first(|keywords| &keywords.environment).iter().map(|node| node.to_value()).collect()
            }
            _ => return None,
        })
    }

    fn of_role(&self, name: &str) -> Option<Value> {
        let parents = |part: fn(&Role) -> Value| {
            let pairs = self.frame.roles().zip(self.frame.roles().skip(1));
            let parents = pairs.filter(|((inner, _), _)| inner.is_included).map(|(_, (outer, _))| part(&outer.role));
            Some(parents.collect::<Value>()).filter(Value::is_truthy)
        };
        match name {
            "role_name" => self.role().map(|role| role.name.clone().into()),
            "ansible_role_name" => self.role().map(|role| role.full_name.clone().into()),
            "role_path" => self.role().map(|role| path(&role.path)),
            "role_uuid" => {
                self.role().map(|role| format!("00000000-0000-0000-0000-{:012x}", path_hash(&role.path)).into())
            }
            "ansible_collection_name" => self.role().map(|role| role.collection.clone().into()),
            "ansible_parent_role_names" => parents(|role| role.full_name.clone().into()),
            "ansible_parent_role_paths" => parents(|role| path(&role.path)),
            _ => None,
        }
    }

    /// Those that any other variable hides.
    pub(super) fn connection_default(&self, name: &str) -> Option<Value> {
        let shared = self.runner.shared;
        let source = || shared.plan.config().inventory.first().filter(|source| source.exists());
        let nominal = shared.options.inventory_file.as_ref();
        Some(match name {
            _ if self.sight == Sight::Static => return None,
            "ansible_host" if !self.runner.host.inventory.lists_localhost() => "127.0.0.1".into(),
            "inventory_hostname" | "inventory_hostname_short" | "ansible_host" => LOCALHOST.into(),
            "group_names" => Some(self.runner.host.inventory.groups_of(LOCALHOST))
                .filter(|own| !own.is_empty())
                .unwrap_or(vec!["ungrouped"])
                .into(),
            "ansible_facts" => namespaced(&self.runner.host.facts).into(),
            "ansible_connection" => "local".into(),
            "ansible_python_interpreter" => python(&shared.options.env),
            "inventory_file" => path(source().or(nominal)?),
            "inventory_dir" => match source() {
                Some(source) => path(source.ancestors().find(|dir| dir.is_dir())?),
                None => path(nominal?.parent()?),
            },
            _ => return None,
        })
    }
}

/// Facts under the names that they have in `ansible_facts`.
pub(super) fn namespaced(facts: &Map) -> Map {
    let short = |name| str::strip_prefix(name, "ansible_").filter(|short| *short != "local").unwrap_or(name);
    facts.fields().map(|(name, value)| (short(name), value)).collect()
}

fn path(path: &Path) -> Value {
    Value::from(&*path.to_string_lossy())
}

fn python(env: &Environment) -> Value {
    let mut places = std::env::split_paths(env.get("PATH").unwrap_or_default()).map(|dir| dir.join("python3"));
    path(&places.find(|place| place.is_file()).unwrap_or_else(|| "/usr/bin/python3".into()))
}

fn path_hash(path: &Path) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), path) >> 16
}

fn dependency_names(role: &Role, names: &mut Vec<Text>) {
    for dependency in role.dependencies.iter().filter_map(|used| used.role.as_deref()) {
        names.push(dependency.full_name.clone());
        dependency_names(dependency, names);
    }
}

fn distinct(mut names: Vec<Text>) -> Value {
    names.sort();
    names.dedup();
    names.into()
}
