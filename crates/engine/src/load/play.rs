//! Playbooks and their plays.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use template::Templar;
use value::yaml::Node;
use value::{Diagnostic, Map, Source, Span, value};

use super::action::unqualified;
use super::keywords::{self, given, listed};
use super::library::RoleKey;
use super::paths::{normalize, not_found};
use super::{LoadError, Loader, Result, invalid};
use crate::Target;
use crate::inventory::VarsDir;
use crate::plan::{EntryPoints, Place, Play, RoleUse, Task};

impl Loader<'_> {
    /// The target's directory and its plays. `known` are the variables that an imported playbook's name may use.
    pub(crate) fn target(&mut self, target: &Target, known: &Map) -> Result<(PathBuf, Vec<Play>)> {
        let (Target::Playbook(path) | Target::Role(path)) = target;
        let path = normalize(&self.library.config.localize(path));
        let dir = path.parent().unwrap_or(&path).to_owned();
        let plays = match target {
            Target::Playbook(_) => self.playbook(&path, known)?,
            Target::Role(_) => vec![self.play_of_role(&path, &dir)?],
        };
        Ok((dir, plays))
    }

    fn playbook(&mut self, path: &Path, known: &Map) -> Result<Vec<Play>> {
        if !path.exists() {
            return Err(not_found(format!("the playbook {} could not be found", path.display()), &[path.to_owned()]));
        }
        let node = self.library.parse_task_file(&Source::read(path)?)?;
        if !node.value.is_truthy() {
            return Err(invalid("a playbook must contain at least one play", &node.span));
        }
        let dir = path.parent().unwrap_or(path);
        self.library.add_plugins_in(dir);
        let vars_dir = Arc::new(VarsDir::load(self.library, dir)?);
        let is_import = |key: &Node| matches!(key.as_str().map(unqualified), Some("import_playbook" | "include"));
        let plays = self.inside(path, |loader| {
            loader.each(Some(&node), "plays", |loader, entry| {
                let Some((_, name)) = entry.as_map().unwrap_or_default().iter().find(|(key, _)| is_import(key)) else {
                    return Ok(vec![loader.play(entry, dir, vars_dir.clone())?]);
                };
                keywords::PLAYBOOK_IMPORT.check(entry, is_import)?;
                loader.imported_playbook(entry, name, dir, known).map_err(|error| error.at(&name.span))
            })
        });
        Ok(plays?.into_iter().flatten().collect())
    }

    fn imported_playbook(&mut self, entry: &Node, name: &Node, dir: &Path, known: &Map) -> Result<Vec<Play>> {
        let outer = keywords::inherited(entry)?;
        let mut variables = outer.vars.clone().with("playbook_dir", dir.to_string_lossy().into_owned());
        variables.extend(known);
        let name = Templar::new(&variables, &self.library.config.template).template(&name.value);
        let name = name.map_err(|error| LoadError::Missing(error.diagnostic()))?.to_text();
        let in_collection = self.library.find_in_collections(&name, "playbooks", &[], &["yml", "yaml"]);
        let path = in_collection.map_or_else(|| dir.join(self.library.config.localize(name.trim())), |(path, _)| path);
        let mut plays = self.playbook(&normalize(&path), &variables)?;
        for play in &mut plays {
            let keywords = Arc::make_mut(&mut play.keywords);
            keywords.vars.extend(&outer.vars);
            keywords.tags.extend(outer.tags.iter().cloned());
            keywords.when.splice(..0, outer.when.iter().cloned());
        }
        Ok(plays)
    }

    fn play_of_role(&mut self, path: &Path, dir: &Path) -> Result<Play> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !path.is_dir() {
            return Err(not_found(format!("the role {} was not found", path.display()), &[path.to_owned()]));
        }
        let span = Span::whole(&Source::new(path, &*name));
        let mut play = self.play(&Node::from_value(&value!({"hosts": "localhost"}), &span), dir, Arc::default())?;
        let role = self.role_at(RoleKey {
            name: Into::into(&*name),
            collection: collection_of(path).map(Into::into),
            path: path.to_owned(),
            playbook_dir: dir.to_owned(),
            entry_points: EntryPoints::default(),
        })?;
        let name = Node::scalar(Into::into(&*name), span);
        play.roles.push(RoleUse { name, role: Some(role), params: Map::new(), keywords: Arc::default() });
        Ok(play)
    }

    fn play(&mut self, node: &Node, dir: &Path, vars_dir: Arc<VarsDir>) -> Result<Play> {
        keywords::PLAY.check(node, |_| false)?;
        let hosts = given(node, "hosts").filter(|hosts| hosts.value.is_truthy()).ok_or_else(|| {
            Diagnostic::error("the field 'hosts' is required but was not set")
                .at(&node.span)
                .hint("add `hosts: localhost`")
        })?;
        let collections = collection_of(dir).into_iter().map(Into::into).collect();
        let place = Arc::new(Place { playbook_dir: dir.to_owned(), role_dir: None, collections, in_handlers: false });
        let place = keywords::with_collections(&place, node);
        let mut inherited = keywords::inherited(node)?;
        // Nobody is there to answer, so a prompt takes its default, as it does in Ansible without a terminal.
        let prompts = listed(node, "vars_prompt").iter();
        inherited.vars.extend(prompts.map(|prompt| (&prompt.value["name"], prompt.value["default"].to_text())));
        Ok(Play {
            name: given(node, "name").map(|name| name.value),
            hosts,
            vars_files: listed(node, "vars_files").to_vec(),
            vars_dir,
            gather_facts: given(node, "gather_facts"),
            gathering_task: self.gathering_task(node, inherited.tags.is_empty(), &place)?,
            keywords: Arc::new(inherited),
            force_handlers: given(node, "force_handlers"),
            roles: self.each(node.get("roles"), "roles", |loader, entry| loader.role_use(entry, &place))?,
            handlers: self
                .steps(node.get("handlers"), &Arc::new(Place { in_handlers: true, ..Place::clone(&place) }))?,
            pre_tasks: self.steps(node.get("pre_tasks"), &place)?,
            tasks: self.steps(node.get("tasks"), &place)?,
            post_tasks: self.steps(node.get("post_tasks"), &place)?,
            place,
        })
    }

    fn gathering_task(&mut self, play: &Node, always: bool, place: &Arc<Place>) -> Result<Option<Arc<Task>>> {
        let settings = ["gather_subset", "gather_timeout", "fact_path"].into_iter();
        let args: Map = settings.filter_map(|key| Some((key, given(play, key)?.value))).collect();
        let task = value!({"name": "Gathering Facts", "setup": args, "tags": always.then_some("always")});
        self.library
            .registry
            .module("setup")
            .map(|_| self.task(&Node::from_value(&task, &play.span), place))
            .transpose()
    }
}

/// `namespace.name`, if `path` lies in a collection.
fn collection_of(path: &Path) -> Option<String> {
    let mut parts = path.iter().skip_while(|part| *part != "ansible_collections").skip(1);
    Some(format!("{}.{}", parts.next()?.to_str()?, parts.next()?.to_str()?))
}
