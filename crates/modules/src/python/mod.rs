//! What is not built in: a project's own plugins, on a bare `python3`, and other modules, through ansible-core.

mod interpreter;
mod routing;
mod sources;
mod wire;
mod worker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use engine::{Effect, Failure, Fallback, Outcome, PluginDirs, TaskCx};
use parking_lot::RwLock;
use template::{Error, Host, PluginKind, Templar};
use value::{Map, Text, TextKind, Value, value, yaml};

use self::interpreter::Interpreter;
pub use self::sources::{Provider, provider_of_lookup, provider_of_module, provider_of_plugin};
use self::worker::Worker;
use crate::os::child::Turn;
use crate::os::paths;
use crate::programs;

/// A filter or test only computes; a lookup may ask a server.
const PLUGIN_TIME_LIMIT: Duration = Duration::from_secs(30);
const LOOKUP_TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(crate) struct Bridge {
    worker: Worker,
    known: RwLock<Vec<Known>>,
}

/// Which names are plugins. That is asked at each use of any filter, so the answers are kept.
struct Known {
    dirs: Weak<PluginDirs>,
    kind: PluginKind,
    /// Only the project's own count.
    only_own: bool,
    names: HashMap<String, bool>,
}

impl Fallback for Bridge {
    fn has_module(&self, dirs: &PluginDirs, collections: &[Text], name: &str) -> bool {
        provider_of_module(dirs, collections, name).is_some()
    }

    fn run_module(&self, cx: &mut TaskCx<'_>, name: &str, args: &Map) -> Result<Outcome, Failure> {
        cx.permit(Effect::External)?;
        let dirs = cx.plugin_dirs();
        let request = value!({
            "name": sources::current_name(&dirs, &cx.collections(), name),
            "args": args,
            "check": cx.check_mode(),
            "diff": cx.diff_mode(),
            "search": cx.collections(),
            "search_path": texts(&cx.search_path()),
            "modules": texts(&dirs.modules),
            "module_utils": texts(&dirs.module_utils),
            "collections": texts(&dirs.collections),
        });
        let needs = |what: &str| {
            let failure = Failure::new(format!("the module `{name}` is not built into rolecall, and {what}"));
            failure.hint("install python3, ansible-core and the module's collection where this runs")
        };
        let python = python(cx).ok_or_else(|| needs("there is no python3 to run it"))?;
        let stop = || cx.cancel().is_cancelled();
        let _turn = Turn::wait(&stop).map_err(|error| Failure::new(error.to_string()))?;
        let mut command = cx.command(python)?;
        let reply = Interpreter::start(&mut command, "task")
            .and_then(|mut task| task.call(&request, &|_, _| Ok(own_variables(cx)), None, &stop));
        let reply = reply.map_err(|cause| Failure::new(format!("the module `{name}` failed: {cause}")))?;
        match (reply["missing"].as_str(), reply["value"].as_map()) {
            (Some("ansible-core"), _) => Err(needs("ansible-core is not installed")),
            (Some(_), _) => Err(needs("ansible-core does not find it")),
            (None, Some(result)) => Ok(result.clone().into()),
            (None, None) => Err(Failure::new(reply["error"].to_string())),
        }
    }

    fn has_plugin(&self, cx: &TaskCx<'_>, kind: PluginKind, name: &str) -> Result<bool, Error> {
        self.knows(cx, kind, name, false)
    }

    fn shadows_builtin(&self, cx: &TaskCx<'_>, kind: PluginKind, name: &str) -> bool {
        self.knows(cx, kind, name, true).unwrap_or_default()
    }

    fn call_plugin(
        &self,
        cx: &TaskCx<'_>,
        kind: PluginKind,
        name: &str,
        args: &[Value],
        kwargs: &Map,
    ) -> Result<Value, Error> {
        let request = plugin_request(cx, kind, name).with("args", args.to_vec()).with("kwargs", kwargs);
        let is_tainted = args.iter().chain(kwargs.values()).any(Value::has_unsafe);
        let result = self.worker.call(cx, request, &|_, _| Ok(Value::None), PLUGIN_TIME_LIMIT)?;
        let result = result.ok_or_else(|| Error::no_such_plugin(kind, name))?;
        Ok(if is_tainted { result.mark_unsafe() } else { result })
    }

    fn lookup(
        &self,
        cx: &TaskCx<'_>,
        templar: &Templar<'_>,
        name: &str,
        terms: &[Value],
        options: &Map,
    ) -> Result<Vec<Value>, Error> {
        let dirs = cx.plugin_dirs();
        provider_of_lookup(&dirs, name).ok_or_else(|| Error::no_such_lookup(name))?;
        cx.permit(Effect::External)?;
        let request = request("lookup", name, &dirs.lookups, &dirs)
            .with("args", terms.to_vec())
            .with("kwargs", options)
            .with("cwd", paths::text(cx.cwd()))
            .with("env", programs::child_environment(cx)?.iter().collect::<Map>());

        // Python's text has no mark of being data, so none is rendered once the plugin has seen some that is.
        let has_seen_data = std::cell::Cell::new(terms.iter().chain(options.values()).any(Value::has_unsafe));
        let oracle = |question: &str, about: &Value| {
            let answer = match question {
                "variable" => Ok(Vec::from_iter(cx.variable(&about.to_text())).into()),
                "names" => Ok(cx.variable_names().into()),
                "template" if has_seen_data.get() => Ok(about.clone()),
                "template" => templar.template(about).map_err(|error| error.to_string()),
                _ => yaml::parse(&about.to_text(), TextKind::Plain).map_err(|error| error.to_string()),
            };
            answer.inspect(|answer: &Value| has_seen_data.set(has_seen_data.get() || answer.has_unsafe()))
        };
        match self.worker.call(cx, request, &oracle, LOOKUP_TIME_LIMIT)?.ok_or_else(|| Error::no_such_lookup(name))? {
            Value::List(found) | Value::Tuple(found) => Ok(found.into_vec()),
            other => Ok(vec![other]),
        }
    }
}

impl Bridge {
    /// Python is started only for a name that the project's files, or a collection, may well define.
    fn knows(&self, cx: &TaskCx<'_>, kind: PluginKind, name: &str, only_own: bool) -> Result<bool, Error> {
        let dirs = cx.plugin_dirs();
        let fits = |known: &Known| {
            known.dirs.as_ptr() == Arc::as_ptr(&dirs) && known.kind == kind && known.only_own == only_own
        };
        if let Some(known) = self.known.read().iter().find(|known| fits(known)).and_then(|known| known.names.get(name))
        {
            return Ok(*known);
        }
        let is_likely = match only_own {
            true => sources::own_plugin(&dirs, kind, name).is_some(),
            false => !sources::plugin_dirs(&dirs, kind).is_empty() || provider_of_plugin(&dirs, kind, name).is_some(),
        };
        let request = || plugin_request(cx, kind, name).with("only_own", only_own);
        let known = is_likely && self.worker.call(cx, request(), &|_, _| Ok(Value::None), PLUGIN_TIME_LIMIT)?.is_some();
        let mut all = self.known.write();
        // Directories that nobody holds belong to a plan that has since loaded more roles.
        all.retain(|known| known.dirs.strong_count() > 0);
        match all.iter_mut().find(|known| fits(known)) {
            Some(entry) => drop(entry.names.insert(name.to_owned(), known)),
            None => all.push(Known {
                dirs: Arc::downgrade(&dirs),
                kind,
                only_own,
                names: HashMap::from([(name.to_owned(), known)]),
            }),
        }
        Ok(known)
    }
}

/// For an action plugin: the task's variables as they are written, but for those that steer Ansible.
fn own_variables(cx: &TaskCx<'_>) -> Value {
    let names =
        cx.variable_names().into_iter().filter(|name| !name.starts_with("ansible_") || name == "ansible_operator_meta");
    names.filter_map(|name| Some((name.clone(), cx.variable(&name)?))).collect()
}

fn plugin_request(cx: &TaskCx<'_>, kind: PluginKind, name: &str) -> Map {
    let dirs = cx.plugin_dirs();
    request(kind.as_str(), name, sources::plugin_dirs(&dirs, kind), &dirs)
}

fn request(kind: &str, name: &str, own: &[PathBuf], dirs: &PluginDirs) -> Map {
    let name = name.trim_start_matches("ansible.legacy.");
    Map::new()
        .with("kind", kind)
        .with("name", name)
        .with("dirs", texts(own))
        .with("collections", texts(&dirs.collections))
}

fn python(cx: &TaskCx<'_>) -> Option<PathBuf> {
    Interpreter::locate(cx.environment().get("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin"))
}

fn texts(dirs: &[PathBuf]) -> Vec<String> {
    dirs.iter().map(|dir| paths::text(dir)).collect()
}
