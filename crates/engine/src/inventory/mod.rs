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

#[derive(Clone, Default)]
struct Group {
    hosts: Vec<Text>,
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
        let hosts = &mut self.groups.entry(group.into()).or_default().hosts;
        let is_new = !hosts.contains(&host);
        hosts.extend(is_new.then_some(host));
        is_new
    }

    pub(crate) fn add_child(&mut self, group: &str, child: &str) {
        self.groups.entry(child.into()).or_default();
        let children = &mut self.groups.entry(group.into()).or_default().children;
        if !children.iter().any(|known| known == child) {
            children.push(child.into());
        }
    }

    fn members(&self, group: &str) -> Vec<Text> {
        let all = self.hosts.keys().map(Value::to_text);
        let is_grouped = |host: &Text| {
            self.groups
                .iter()
                .any(|(name, group)| !matches!(&**name, "all" | "ungrouped") && group.hosts.contains(host))
        };
        match group {
            "all" => return all.collect(),
            "ungrouped" => return all.filter(|host| !is_grouped(host)).collect(),
            _ => {}
        }
        let (mut family, mut next, mut members) = (vec![Text::from(group)], 0, Vec::new());
        while let Some(group) = family.get(next).and_then(|name| self.groups.get(name)) {
            extend_distinct(&mut members, &group.hosts);
            extend_distinct(&mut family, &group.children);
            next += 1;
        }
        members
    }

    fn group_names(&self) -> impl Iterator<Item = &str> {
        let named = self.groups.keys().map(Text::as_str).filter(|name| !matches!(*name, "all" | "ungrouped"));
        ["all", "ungrouped"].into_iter().chain(named)
    }

    /// The variable `groups`.
    pub(crate) fn groups(&self) -> Value {
        self.group_names().map(|name| (name, self.members(name))).collect()
    }

    /// The groups of localhost but `all`, by name.
    pub(crate) fn own_groups(&self) -> Vec<&str> {
        let has_localhost = |name: &&str| self.members(name).iter().any(|host| host == LOCALHOST);
        let mut names: Vec<_> = self.group_names().skip(1).filter(has_localhost).collect();
        names.sort_unstable();
        names
    }

    /// The variables of localhost, from its groups up to its own.
    pub(crate) fn variables(&self, beside_playbook: &VarsDir, config: &Config) -> Map {
        let dirs = || self.vars_dirs.iter().map(|dir| &**dir).chain([beside_playbook]);
        let mut variables = Map::new();
        let mut add = |more: Option<&Map>| more.into_iter().for_each(|more| config.combine(&mut variables, more));
        if !self.groups.is_empty() || dirs().any(|dir| !dir.groups.is_empty()) {
            let mut own = self.own_groups();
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
