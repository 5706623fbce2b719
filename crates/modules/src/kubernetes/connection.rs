//! Which cluster a task talks to, and as whom.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use cluster::{Client, Connection, Kubeconfig, Session};
use engine::{Args, Failure, OnCancel, TaskCx, to_bool};
use parking_lot::Mutex;
use value::{Map, Value, json};

use super::params::CONNECTION;
use super::{Kubernetes, failure};

const PREFIX: &str = "K8S_AUTH_";

/// The connections that a run's tasks have made. A role may write one kubeconfig after another to the same path.
#[derive(Default)]
struct Opened(Mutex<HashMap<(Connection, FileContents), Client>>);

type FileContents = Vec<Option<Vec<u8>>>;

/// The operator's session, unless the task asks for another cluster or identity: then one that ends with the task.
pub(super) fn session(cx: &TaskCx<'_>, args: &Args) -> Result<(Arc<Session>, Option<OnCancel>), Failure> {
    let operator = cx.extension::<Kubernetes>();
    let options = options(cx, args, operator.is_some());
    let only_tunes = |name: &str| matches!(name, "validate_certs" | "ca_cert" | "no_proxy" | "persist_config");
    if let Some(operator) = operator.filter(|_| options.fields().all(|(name, _)| only_tunes(name))) {
        return Ok((operator.session.clone(), None));
    }
    let connection = describe(cx, &options, operator.is_some())?;
    let contents = files(&connection).map(|path| crate::os::read(&path).ok()).collect();
    let key = (connection, contents);
    let opened = cx.run_state::<Opened>();
    let mut opened = opened.0.lock();
    let client = match opened.get(&key) {
        Some(client) => client,
        None => {
            let client = connect(&key.0, options["no_proxy"].as_str().unwrap_or(""))
                .map_err(|error| failure::of("Could not create API client", &error))?;
            opened.entry(key).or_insert(client)
        }
    };
    let (session, guard) = for_task(cx, client);
    Ok((session, Some(guard)))
}

/// A session that is cancelled with the task, as by its `timeout`, and leaves the run's own as it is.
pub(super) fn for_task(cx: &TaskCx<'_>, client: &Client) -> (Arc<Session>, OnCancel) {
    let session = Arc::new(client.session());
    let cancelled = session.clone();
    (session, cx.cancel().on_cancel(move || cancelled.cancel()))
}

/// The connection parameters that are set, by an argument or else by `K8S_AUTH_<NAME>`.
fn options(cx: &TaskCx<'_>, args: &Args, in_operator: bool) -> Map {
    let mut names = cx.environment().iter().map(|(name, _)| name).chain(cx.task_env().iter().map(|(name, _)| &**name));
    let has_variables = names.any(|name| name.starts_with(PREFIX));
    let variable = |name: &str| {
        let variable = format!("{PREFIX}{}", name.to_uppercase());
        // An operator sets this one itself, so only the task can change it.
        let is_hidden = in_operator && name == "kubeconfig" && !cx.task_env().iter().any(|(own, _)| *own == variable);
        cx.env_var(&variable).filter(|value| !value.is_empty() && !is_hidden).map(Value::from)
    };
    let set = CONNECTION.iter().filter_map(|param| {
        let from_environment = || std::iter::once(param.name).chain(param.aliases()).find_map(variable);
        let given = args.get(param.name).filter(|value| **value != "").cloned();
        Some((param.name, given.or_else(|| has_variables.then(from_environment)?)?))
    });
    set.collect()
}

fn describe(cx: &TaskCx<'_>, options: &Map, in_operator: bool) -> Result<Connection, Failure> {
    let text = |name: &str| options.get(name).map(Value::to_string);
    let path = |name: &str| text(name).map(|path| cx.resolve(path));
    let has_login = options.contains_key("host")
        && ["api_key", "password", "client_key"].iter().any(|secret| options.contains_key(secret));
    cx.secrets().add(&options["api_key"]);
    let kubeconfig = match &options["kubeconfig"] {
        _ if has_login => None,
        inline @ Value::Map(_) => {
            inline["users"].items().iter().for_each(|user| cx.secrets().add(&user["user"]));
            Some(Kubeconfig::Text(json::to_string(inline)))
        }
        Value::Text(paths) => {
            let found = paths.split(':').map(|path| cx.find_file("files", path)).collect::<Result<Vec<_>, _>>()?;
            Some(Kubeconfig::Path(std::env::join_paths(found).map_err(|error| Failure::new(error.to_string()))?.into()))
        }
        // An operator's own credentials are never sent to a host that a task names.
        Value::None if in_operator => None,
        Value::None => usual_kubeconfig(cx, options.contains_key("host")).map(Kubeconfig::Path),
        other => return Err(Failure::new(format!("kubeconfig must be a path or a map, not {}", other.type_name()))),
    };
    let groups = match &options["impersonate_groups"] {
        Value::Text(groups) => groups.split(',').filter(|group| !group.is_empty()).map(str::to_owned).collect(),
        groups => groups.items().iter().map(Value::to_string).collect(),
    };
    Ok(Connection {
        kubeconfig,
        context: text("context"),
        host: text("host"),
        token: text("api_key"),
        username: text("username"),
        password: text("password"),
        validate_certs: options.get("validate_certs").map(|flag| to_bool(flag).unwrap_or(true)),
        ca_cert: path("ca_cert"),
        client_cert: path("client_cert"),
        client_key: path("client_key"),
        proxy: text("proxy"),
        impersonate_user: text("impersonate_user"),
        impersonate_groups: groups,
        timeout: None,
    })
}

fn files(connection: &Connection) -> impl Iterator<Item = PathBuf> {
    let kubeconfigs = match &connection.kubeconfig {
        Some(Kubeconfig::Path(paths)) => Some(std::env::split_paths(paths)),
        _ => None,
    };
    let others = [&connection.ca_cert, &connection.client_cert, &connection.client_key];
    kubeconfigs.into_iter().flatten().chain(others.into_iter().flatten().cloned())
}

/// A `host` without credentials takes those of the user's kubeconfig.
fn usual_kubeconfig(cx: &TaskCx<'_>, has_host: bool) -> Option<PathBuf> {
    let named = cx.env_var("KUBECONFIG").filter(|paths| !paths.is_empty()).map(PathBuf::from);
    let in_home = || Some(PathBuf::from(cx.env_var("HOME")?).join(".kube/config"));
    named.or_else(|| in_home().filter(|path| has_host && path.exists()))
}

fn connect(connection: &Connection, no_proxy: &str) -> cluster::Result<Client> {
    if connection.proxy.is_some() {
        let direct = Client::connect(&Connection { proxy: None, ..connection.clone() })?;
        let host = url::Url::parse(direct.server()).ok().and_then(|url| url.host_str().map(|host| format!(".{host}")));
        let covers =
            |entry: &str| host.iter().any(|host| host.ends_with(&format!(".{}", entry.trim_start_matches('.'))));
        if no_proxy.split(',').map(str::trim).any(|entry| entry == "*" || covers(entry)) {
            return Ok(direct);
        }
    }
    Client::connect(connection)
}
