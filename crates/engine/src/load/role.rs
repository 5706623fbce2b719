//! Roles, and the entries that name them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::yaml::Node;
use value::{Diagnostic, Map, Text, Value, value};

use super::library::RoleKey;
use super::paths::{normalize, not_found, spellings, variable_files};
use super::{Loader, Result, invalid, keywords};
use crate::plan::{EntryPoints, Place, Role, RoleUse, Steps, Task};

impl Loader<'_> {
    pub(crate) fn role(&mut self, name: &str, place: &Place, entry_points: EntryPoints) -> Result<Arc<Role>> {
        let (path, collection) = self.library.find_role(name, place)?;
        let name = if collection.is_some() { name.rsplit('.').next().unwrap_or(name) } else { name };
        let playbook_dir = place.playbook_dir.clone();
        self.role_at(RoleKey { name: name.into(), collection, path, playbook_dir, entry_points })
    }

    pub(super) fn role_at(&mut self, key: RoleKey) -> Result<Arc<Role>> {
        let library = self.library;
        library.role(key, |key| {
            let entry = key.path.join(key.entry_points.tasks.as_deref().unwrap_or_default());
            self.inside(&entry, |loader| loader.read_role(key))
        })
    }

    /// An entry of `roles` or `dependencies`.
    pub(super) fn role_use(&mut self, node: &Node, place: &Arc<Place>) -> Result<RoleUse> {
        let name = if node.as_map().is_some() {
            node.get("role").or(node.get("name")).or(node.get("src"))
        } else {
            Some(node)
        };
        let name = name.filter(|name| name.as_str().is_some() || name.value.is_number());
        let name = name.ok_or_else(|| invalid("role definitions must contain a role name", &node.span))?;
        let place = keywords::with_collections(place, node);
        let load = || self.role(&name.value.to_text(), &place, EntryPoints::default());
        let role = (!name.value.has_templates()).then(load).transpose().map_err(|error| error.at(&name.span))?;
        let (known, params): (Vec<_>, Vec<_>) =
            node.as_map().unwrap_or_default().iter().cloned().partition(|(key, _)| keywords::ROLE.has(key));
        Ok(RoleUse {
            name: name.clone(),
            role,
            params: params.into_iter().map(|(key, value)| (key.value, value.value)).collect(),
            keywords: Arc::new(keywords::inherited(&Node::map(known, node.span.clone()))?),
        })
    }

    fn read_role(&mut self, key: &RoleKey) -> Result<Role> {
        let RoleKey { name, collection, path, playbook_dir, entry_points } = key.clone();
        if collection.is_none() {
            self.library.add_plugins_in(&path);
        }
        let meta = entry_file(&path, "meta", None)?.map(|file| self.library.document(&file)).transpose()?;
        let meta = meta.filter(|meta| meta.value.is_truthy());
        meta.iter().try_for_each(|meta| keywords::ROLE_META.check(meta, |_| false))?;
        let from_meta = |key| meta.as_ref().and_then(|meta| meta.get(key));

        let named = meta.iter().flat_map(|meta| keywords::listed(meta, "collections")).map(|name| name.value.to_text());
        let collections = collection.iter().cloned().chain(named).collect();
        let place = Arc::new(Place { playbook_dir, role_dir: Some(path.clone()), collections, in_handlers: false });
        let dependencies =
            self.each(from_meta("dependencies"), "roles", |loader, node| loader.dependency(node, &place))?;

        let defaults = self.role_variables(&path, "defaults", entry_points.defaults.as_deref())?;
        let vars = self.role_variables(&path, "vars", entry_points.vars.as_deref())?;
        let config = &self.library.config;
        let exported = |own: &Map, part: fn(&Role) -> &Map| {
            let mut all = Map::new();
            let inherited = dependencies.iter().filter_map(|used| used.role.as_deref()).map(part);
            inherited.chain([own]).for_each(|more| config.combine(&mut all, more));
            all
        };
        let exported_defaults = exported(&defaults, |role| &role.exported_defaults);
        let exported_vars = exported(&vars, |role| &role.exported_vars);

        let handler_place = Arc::new(Place { in_handlers: true, ..Place::clone(&place) });
        Ok(Role {
            full_name: collection
                .as_ref()
                .map_or_else(|| name.clone(), |collection| format!("{collection}.{name}").into()),
            allow_duplicates: from_meta("allow_duplicates").and_then(|flag| crate::to_bool(&flag.value)) == Some(true),
            validation: self.validation(key, from_meta("argument_specs"), &place)?,
            tasks: self.role_steps(&path, "tasks", entry_points.tasks.as_deref(), &place)?,
            handlers: self.role_steps(&path, "handlers", entry_points.handlers.as_deref(), &handler_place)?,
            name,
            path,
            collection,
            entry_points,
            defaults,
            vars,
            exported_defaults,
            exported_vars,
            dependencies,
        })
    }

    fn dependency(&mut self, node: &Node, place: &Arc<Place>) -> Result<RoleUse> {
        let used = self.role_use(node, place)?;
        if used.role.is_none() {
            let error = Diagnostic::error("rolecall does not support a template as the name of a dependency");
            return Err(error.at(&used.name.span).hint("use `include_role` in the role's first task").into());
        }
        Ok(used)
    }

    fn role_steps(&mut self, role: &Path, subdir: &str, from: Option<&str>, place: &Arc<Place>) -> Result<Steps> {
        let steps = entry_file(role, subdir, from)?.map(|file| self.task_file(&file, place)).transpose();
        Ok(self.library.tolerate(steps)?.flatten().unwrap_or_default())
    }

    fn role_variables(&self, role: &Path, subdir: &str, from: Option<&str>) -> Result<Map> {
        let files = variable_files(&role.join(subdir), from.unwrap_or("main"), from.is_some());
        check_entry(role, subdir, from, files.first())?;
        let mut variables = Map::new();
        for file in files {
            let more = self.library.tolerate(self.library.variables(&file))?;
            self.library.config.combine(&mut variables, &more.unwrap_or_default());
        }
        Ok(variables)
    }

    /// The task that Ansible puts first in a role that declares its arguments.
    fn validation(&mut self, key: &RoleKey, in_meta: Option<&Node>, place: &Arc<Place>) -> Result<Option<Arc<Task>>> {
        let file = spellings(&key.path.join("meta"), "argument_specs", false).find(|path| path.is_file());
        let document = file.map(|file| self.library.document(&file)).transpose()?;
        let specs = document.as_ref().map_or(in_meta, |document| document.get("argument_specs"));
        let entry = key.entry_points.tasks.clone().unwrap_or_else(|| Text::from("main"));
        let Some(spec) = specs.and_then(|specs| specs.get(&entry)).filter(|spec| spec.value.is_truthy()) else {
            return Ok(None);
        };
        let about = spec.value.get("short_description").map(|text| format!(" - {text}")).unwrap_or_default();
        let task = value!({
            "name": format!("Validating arguments against arg spec '{entry}'{about}"),
            "ansible.builtin.validate_argument_spec": {
                "argument_spec": spec.value.get("options").cloned().unwrap_or_else(|| Value::from(Map::new())),
                "validate_args_context": {
                    "type": "role",
                    "name": &key.name,
                    "argument_spec_name": &entry,
                    "path": key.path.to_string_lossy().into_owned()
                }
            },
            "tags": ["always"]
        });
        self.task(&Node::from_value(&task, &spec.span), place).map(Some)
    }
}

fn entry_file(role: &Path, subdir: &str, from: Option<&str>) -> Result<Option<PathBuf>> {
    let file = spellings(&role.join(subdir), from.unwrap_or("main"), from.is_some()).find(|path| path.is_file());
    check_entry(role, subdir, from, file.as_ref())?;
    Ok(file)
}

/// A file that was asked for by name must exist, and inside the role.
fn check_entry(role: &Path, subdir: &str, from: Option<&str>, found: Option<&PathBuf>) -> Result<()> {
    let dir = role.join(subdir);
    match (from, found) {
        (Some(name), None) if dir.is_dir() => {
            let places: Vec<_> = spellings(&dir, name, false).collect();
            let message = format!("Could not find specified file in role: {subdir}/{name}");
            Err(Diagnostic::from(not_found(message, &places)).into())
        }
        (Some(name), Some(file)) if !normalize(file).starts_with(&dir) => {
            Err(Diagnostic::error(format!("`{name}` is not inside {}", dir.display())).into())
        }
        _ => Ok(()),
    }
}
