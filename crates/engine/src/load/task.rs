//! Lists of tasks and blocks.

use std::path::Path;
use std::sync::Arc;

use value::yaml::Node;
use value::{Diagnostic, Map, Value};

use super::action::{Call, is_with_loop};
use super::keywords::{self, conditions, given, listed};
use super::{LoadError, Loader, Result, invalid};
use crate::plan::{Action, Block, EntryPoints, Imported, Loop, Place, Step, Steps, Task};

const NAMING_ARGS: [&str; 6] = ["_raw_params", "name", "tasks_from", "vars_from", "defaults_from", "handlers_from"];

/// The arguments of an include or import that say what to load.
pub(crate) fn naming_args(task: &Task) -> Value {
    NAMING_ARGS.into_iter().filter_map(|key| Some((key, task.args.value.get(key)?))).collect()
}

impl Loader<'_> {
    /// What an include or import loads, given its [`naming_args`] without templates.
    pub(crate) fn named_by(&mut self, task: &Task, args: &Value) -> Result<Imported> {
        let (key, loaded) = if let Some(file) = args.get("_raw_params") {
            ("_raw_params", self.named_file(task, file.to_text().trim()).map(Imported::Tasks))
        } else {
            ("name", self.role(&args["name"].to_text(), &task.place, EntryPoints::from_args(args)).map(Imported::Role))
        };
        loaded.map_err(|error| error.at(task.args.get(key).map_or(task.span(), |name| &name.span)))
    }

    /// A file that holds no list fails an include as a missing one does. Any other fault in it ends the run.
    fn named_file(&mut self, task: &Task, name: &str) -> Result<Steps> {
        let (library, path) = (self.library, self.library.find_task_file(task, name)?);
        let holds_no_list = || library.document(&path).is_ok_and(|node| node.as_list().is_none());
        match self.task_file(&path, &task.place) {
            Err(LoadError::Invalid(cause)) if task.is_dynamic_include() && holds_no_list() => {
                Err(LoadError::Missing(cause))
            }
            loaded => loaded,
        }
    }

    pub(super) fn task_file(&mut self, path: &Path, place: &Arc<Place>) -> Result<Steps> {
        let library = self.library;
        library.task_files.get((path.to_owned(), place.clone()), path, |source| {
            let node = library.parse_task_file(source)?;
            let steps =
                self.inside(path, |loader| loader.steps(Some(&node).filter(|node| node.value.is_truthy()), place))?;
            Ok(Steps { file: path.to_string_lossy().into(), ..steps })
        })
    }

    pub(super) fn steps(&mut self, list: Option<&Node>, place: &Arc<Place>) -> Result<Steps> {
        let steps = self.each(list, "tasks", |loader, node| {
            if node.is_null() {
                Ok(None)
            } else if ["block", "rescue", "always"].iter().any(|key| node.get(key).is_some()) {
                loader.block(node, place).map(Step::Block).map(Some)
            } else {
                loader.task(node, place).map(Step::Task).map(Some)
            }
        });
        Ok(Steps::new(steps?.into_iter().flatten().collect()))
    }

    fn block(&mut self, node: &Node, place: &Arc<Place>) -> Result<Block> {
        keywords::BLOCK.check(node, |_| false)?;
        if let Some((key, _)) =
            ["rescue", "always"].iter().find_map(|key| node.entry(key).filter(|(_, steps)| steps.value.is_truthy()))
            && !node.value["block"].is_truthy()
        {
            return Err(invalid(format!("'{}' keyword cannot be used without 'block'", key.value), &key.span));
        }
        let place = keywords::with_collections(place, node);
        Ok(Block {
            span: node.span.clone(),
            keywords: Arc::new(keywords::inherited(node)?),
            body: self.steps(node.get("block"), &place)?,
            rescue: self.steps(node.get("rescue"), &place)?,
            always: self.steps(node.get("always"), &place)?,
        })
    }

    pub(super) fn task(&mut self, node: &Node, place: &Arc<Place>) -> Result<Arc<Task>> {
        let place = keywords::with_collections(place, node);
        let call =
            self.library.call(node, if place.in_handlers { keywords::HANDLER } else { keywords::TASK }, &place)?;
        let mut inherited = keywords::inherited(node)?;
        inherited.vars.extend(call.inline_vars.iter().map(|(name, value)| (&name.value, &value.value)));
        let mut task = Task {
            node: node.clone(),
            action_name: call.name.value.to_text(),
            action_span: call.name.span.clone(),
            action: call.action,
            args: call.args.clone(),
            variable_args: call.variable_args.clone(),
            register: register(node)?,
            repeat: repeat(node)?,
            name: given(node, "name").map(|name| name.value).filter(|name| *name != ""),
            default_name: default_name(&call),
            keywords: Arc::new(inherited),
            changed_when: conditions(node, "changed_when"),
            failed_when: conditions(node, "failed_when"),
            until: conditions(node, "until"),
            retries: given(node, "retries"),
            delay: given(node, "delay"),
            async_limit: given(node, "async"),
            poll: given(node, "poll"),
            listen: listed(node, "listen").iter().map(Node::to_value).collect(),
            apply: None,
            imported: None,
            place,
        };
        self.check_lookup(&task)?;
        match task.action {
            Action::Module(_) | Action::External => {}
            Action::Meta => check_meta(&task)?,
            _ => self.finish_include(&mut task, &call)?,
        }
        Ok(Arc::new(task))
    }

    /// Refuses a `with_` that can only be a slip. Any other may be a plugin's, which is known when it is reached.
    fn check_lookup(&self, task: &Task) -> Result<()> {
        let (library, name) = (self.library, task.repeat.as_ref().and_then(|repeat| repeat.lookup.as_ref()));
        let is_certain = |name: &str| {
            !name.contains('.') && library.plugin_dirs().lookups.is_empty() && library.registry.lookup(name).is_none()
        };
        let Some(name) = name.filter(|name| !library.is_surveyed() && is_certain(name)) else { return Ok(()) };
        let Some(nearest) = library.registry.nearest_lookup(name) else { return Ok(()) };
        let error = Diagnostic::error(format!("'with_{name}' is not a valid attribute for a Task"));
        let key = task.node.entry(&format!("with_{name}")).map(|(key, _)| &key.span);
        Err(error.at(key).hint(format!("did you mean `with_{nearest}`?")).into())
    }

    fn finish_include(&mut self, task: &mut Task, call: &Call) -> Result<()> {
        check_include_args(task)?;
        if !task.is_dynamic_include() {
            if task.repeat.is_some() {
                let error = Diagnostic::error(format!("You cannot use loops on '{}' statements", task.action_name));
                return Err(error.at(&task.action_span).hint("use `include_tasks` or `include_role`").into());
            }
            let args = naming_args(task);
            task.imported = (!args.has_templates()).then(|| self.named_by(task, &args)).transpose()?;
        } else if call.is_retired_include {
            let passed_on = crate::plan::Keywords { vars: Map::new(), when: Vec::new(), ..(*task.keywords).clone() };
            task.apply = Some(Arc::new(passed_on));
        } else {
            keywords::INCLUDE.check(&task.node, |key| key.value == call.name.value || is_with_loop(key))?;
            if let Some(apply) = given(&task.args, "apply") {
                keywords::BLOCK.check(&apply, |_| false)?;
                task.apply = Some(Arc::new(keywords::inherited(&apply)?));
            }
        }
        Ok(())
    }
}

fn default_name(call: &Call) -> value::Text {
    match call.action {
        Action::IncludeRole => format!("{} : {}", call.name.value, call.args.value["name"]).into(),
        _ => call.name.value.to_text(),
    }
}

fn check_include_args(task: &Task) -> Result<()> {
    let is_role = matches!(task.action, Action::IncludeRole | Action::ImportRole);
    let mut known = match is_role {
        true => [&NAMING_ARGS[1..], &["public", "allow_duplicates", "rolespec_validate"]].concat(),
        false => vec!["_raw_params", "file"],
    };
    known.extend(task.is_dynamic_include().then_some("apply"));
    task.args.only_keys(&known)?;
    if !task.args.value[known[0]].is_truthy() {
        let wanted = if is_role { "the `name` of a role" } else { "a file" };
        return Err(invalid(format!("`{}` needs {wanted}", task.action_name), &task.action_span));
    }
    if is_role && task.place.in_handlers {
        return Err(invalid(format!("Using '{}' as a handler is not supported", task.action_name), &task.action_span));
    }
    Ok(())
}

fn check_meta(task: &Task) -> Result<()> {
    if task.args.value["_raw_params"] == "end_role" && (task.place.role_dir.is_none() || task.place.in_handlers) {
        return Err(invalid("'end_role' can stand only among a role's tasks", &task.args.span));
    }
    Ok(())
}

fn register(node: &Node) -> Result<Option<value::Text>> {
    match given(node, "register") {
        Some(name) if !keywords::is_identifier(&name.value) => {
            Err(invalid(format!("Invalid variable name in 'register' specified: '{}'", name.value), &name.span))
        }
        name => Ok(name.map(|name| name.value.to_text())),
    }
}

fn repeat(node: &Node) -> Result<Option<Loop>> {
    let entries = node.as_map().unwrap_or_default().iter();
    let mut loops = entries.filter(|(key, source)| is_with_loop(key) || key.value == "loop" && !source.is_null());
    let control = given(node, "loop_control").unwrap_or_else(|| Node::map(Vec::new(), node.span.clone()));
    keywords::LOOP_CONTROL.check(&control, |_| false)?;
    let Some((key, source)) = loops.next() else { return Ok(None) };
    if let Some((second, _)) = loops.next() {
        return Err(invalid("duplicate loop in task", &second.span));
    }
    if source.is_null() {
        return Err(invalid(format!("you must specify a value when using {}", key.value), &key.span));
    }
    let value = |key| given(&control, key).map(|node| node.value);
    Ok(Some(Loop {
        lookup: key.as_str().and_then(|key| key.strip_prefix("with_")).map(Into::into),
        source: source.clone(),
        variable: value("loop_var").unwrap_or_else(|| "item".into()),
        index_variable: value("index_var"),
        label: value("label").filter(Value::is_truthy),
        pause: given(&control, "pause"),
        extended: given(&control, "extended"),
        extended_allitems: given(&control, "extended_allitems"),
        break_when: conditions(&control, "break_when"),
    }))
}
