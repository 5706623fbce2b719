//! Hosts and groups. Tasks run only on localhost, but groups decide which plays run, and bring variables.

mod files;
mod pattern;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use value::{Map, Text, Value};

use crate::Config;
use crate::load::{Library, LoadError, entries, variable_files};

pub(crate) const LOCALHOST: &str = "localhost";

#[derive(Clone, Default)]
pub(crate) struct Inventory {
    /// Each host with its variables. Localhost is missing if it is only implicit.
    hosts: Map,
    groups: BTreeMap<Text, Group>,
    vars_dirs: Vec<Arc<VarsDir>>,
}

type Hosts = indexmap::IndexSet<Text>;

#[derive(Clone, Default)]
struct Group {
    hosts: Hosts,
    children: Vec<Text>,
    vars: Map,
}

/// The `group_vars` and `host_vars` of one directory.
#[derive(Default)]
pub(crate) struct VarsDir {
    groups: HashMap<String, Map>,
    localhost: Map,
}

pub(crate) fn is_localhost(name: &str) -> bool {
    matches!(name, LOCALHOST | "127.0.0.1" | "::1")
}

impl Inventory {
    pub(crate) fn load(library: &Library) -> Result<Self, LoadError> {
        let mut inventory = Self::default();
        for source in &library.config.inventory {
            inventory.read(library, &library.config.localize(source))?;
        }
        if library.config.inventory.is_empty() && !library.config.implicit_localhost {
            inventory.add_host(LOCALHOST, &Map::new());
        }
        Ok(inventory)
    }

    /// Whether that changed anything.
    pub(crate) fn add_host(&mut self, name: &str, vars: &Map) -> bool {
        let name = if is_localhost(name) { LOCALHOST } else { name };
        let before = self.hosts.get(name).cloned();
        self.hosts.entry(name).make_map().extend(vars);
        before.as_ref() != self.hosts.get(name)
    }

    /// Whether that changed anything.
    pub(crate) fn add_to_group(&mut self, group: &str, host: &str) -> bool {
        let host = Text::from(if is_localhost(host) { LOCALHOST } else { host });
        self.groups.entry(group.into()).or_default().hosts.insert(host)
    }

    pub(crate) fn add_child(&mut self, group: &str, child: &str) {
        self.groups.entry(child.into()).or_default();
        let children = &mut self.groups.entry(group.into()).or_default().children;
        if !children.iter().any(|known| known == child) {
            children.push(child.into());
        }
    }

    /// In Ansible's order: a group's own hosts, then those of each generation below it.
    fn members(&self, group: &str) -> Vec<Text> {
        let mut members = Hosts::default();
        if matches!(group, "all" | "ungrouped") {
            members.extend(self.hosts.keys().map(Value::to_text).filter(|host| !self.is_grouped(host)));
        }
        members.extend(
            self.family(group).flat_map(|group| group.hosts.iter().cloned()).filter(|host| self.is_grouped(host)),
        );
        members.into_iter().collect()
    }

    /// The group and all below it, generation by generation.
    fn family(&self, group: &str) -> impl Iterator<Item = &Group> {
        let is_below_another = |name: &Text| self.named_groups().any(|parent| parent.children.contains(name));
        let mut names = vec![Text::from(group)];
        if group == "all" {
            let known = self.groups.get("all").into_iter().flat_map(|all| &all.children).chain(self.groups.keys());
            extend_distinct(&mut names, &known.filter(|name| !is_below_another(name)).cloned().collect::<Vec<_>>());
        }
        let mut next = usize::from(group == "all");
        while let Some(name) = names.get(next) {
            let children = self.groups.get(name).map_or(&[][..], |group| &group.children);
            extend_distinct(&mut names, children);
            next += 1;
        }
        names.into_iter().filter_map(|name| self.groups.get(&name))
    }

    fn named_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|(name, _)| !matches!(name.as_str(), "all" | "ungrouped")).map(|(_, group)| group)
    }

    fn is_grouped(&self, host: &str) -> bool {
        self.named_groups().any(|group| group.hosts.contains(host))
    }

    fn group_names(&self) -> impl Iterator<Item = &str> {
        let named = self.groups.keys().map(Text::as_str).filter(|name| !matches!(*name, "all" | "ungrouped"));
        ["all", "ungrouped"].into_iter().chain(named)
    }

    /// The variable `groups`.
    pub(crate) fn groups(&self) -> Value {
        self.group_names().map(|name| (name, self.members(name))).collect()
    }

    /// The groups of a host but `all`, by name.
    pub(crate) fn groups_of(&self, host: &str) -> Vec<&str> {
        if !self.is_grouped(host) {
            return Vec::from_iter(self.hosts.contains_key(host).then_some("ungrouped"));
        }
        self.group_names().skip(2).filter(|name| self.family(name).any(|group| group.hosts.contains(host))).collect()
    }

    pub(crate) fn lists_localhost(&self) -> bool {
        self.hosts.contains_key(LOCALHOST)
    }

    /// Each host but localhost, with what the inventory or `add_host` says of it.
    pub(crate) fn other_hosts(&self) -> Map {
        let described = |(name, own): (&str, &Value)| {
            let groups = self.groups_of(name);
            let inherited =
                ["all"].iter().chain(&groups).filter_map(|group| self.groups.get(*group)).flat_map(|group| &group.vars);
            let variables: Map = inherited.chain(own.as_map().into_iter().flatten()).collect();
            (Value::from(name), variables.with("inventory_hostname", name).with("group_names", groups))
        };
        self.hosts.fields().filter(|(name, _)| *name != LOCALHOST).map(described).collect()
    }

    /// The variables of localhost, from its groups up to its own.
    pub(crate) fn variables(&self, beside_playbook: &VarsDir, config: &Config) -> Map {
        let dirs = || self.vars_dirs.iter().map(|dir| &**dir).chain([beside_playbook]);
        let mut variables = Map::new();
        let mut add = |more: Option<&Map>| more.into_iter().for_each(|more| config.combine(&mut variables, more));
        if !self.groups.is_empty() || dirs().any(|dir| !dir.groups.is_empty()) {
            let mut own = self.groups_of(LOCALHOST);
            own.sort_by_key(|name| self.depth(name));
            let written = |name: &str| self.groups.get(name).map(|group| &group.vars);
            add(written("all"));
            own.iter().for_each(|name| add(written(name)));
            dirs().for_each(|dir| add(dir.groups.get("all")));
            dirs().for_each(|dir| own.iter().for_each(|name| add(dir.groups.get(*name))));
        }
        add(self.hosts[LOCALHOST].as_map());
        dirs().for_each(|dir| add(Some(&dir.localhost)));
        variables
    }

    /// How many generations of groups stand above it.
    fn depth(&self, group: &str) -> usize {
        let parents = |generation: &Vec<&str>| {
            let groups = self.groups.iter().filter(|(name, _)| *name != "all");
            let parents =
                groups.filter(|(_, parent)| parent.children.iter().any(|child| generation.contains(&&**child)));
            Some(parents.map(|(name, _)| name.as_str()).collect::<Vec<_>>()).filter(|parents| !parents.is_empty())
        };
        std::iter::successors(Some(vec![group]), parents).take(self.groups.len()).count()
    }
}

impl VarsDir {
    pub(crate) fn load(library: &Library, dir: &Path) -> Result<Self, LoadError> {
        let read = |subdir: &str, name: &str| {
            let mut variables = Map::new();
            for file in variable_files(&dir.join(subdir), name, true) {
                library.config.combine(&mut variables, &library.variables(&file)?);
            }
            Ok::<_, LoadError>(variables)
        };
        let mut groups = HashMap::new();
        for name in entries(&dir.join("group_vars")).iter().filter_map(|path| path.file_stem()?.to_str()) {
            match read("group_vars", name) {
                // Ansible never reads the file of a group that localhost is not in, such as another stage's vault.
                Err(_) if name != "all" && library.config.inventory.is_empty() => {}
                variables => drop(groups.insert(name.to_owned(), variables?)),
            }
        }
        Ok(Self { groups, localhost: read("host_vars", LOCALHOST)? })
    }
}

fn extend_distinct(list: &mut Vec<Text>, more: &[Text]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
