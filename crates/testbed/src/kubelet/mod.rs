//! A stand-in kubelet for our own tests, which a real API server asks for `exec`, logs and port forwards.
//!
//! A container is a directory, and its commands are ordinary processes of this machine. Only the Pods made here are
//! served, and their names cannot be guessed.

mod exec;
mod forward;
mod spdy;

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cluster::serve::{self, Identity, Request, Response, Server};
use http::StatusCode;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::{Json, Keeper, Sandbox, json};

/// One Pod on a node of its own, until it is dropped. It panics where the rest of the crate returns an error.
pub struct LivePod {
    pub name: String,
    containers: Arc<Containers>,
    _server: Server,
    _files: Keeper,
}

struct Containers {
    pod: String,
    directories: HashMap<String, PathBuf>,
    logs: Mutex<HashMap<(String, bool), String>>,
    exposed: Mutex<Vec<u16>>,
}

impl LivePod {
    /// A running Pod with these containers and the label `app: live`.
    #[track_caller]
    pub fn start(sandbox: &Sandbox<'_>, containers: &[&str]) -> Self {
        let name = format!("live-{}", Uuid::new_v4().simple());
        let files = Keeper::new("pod").unwrap();
        let directories: HashMap<_, _> =
            containers.iter().map(|container| ((*container).to_owned(), files.dir().join(container))).collect();
        directories.values().for_each(|directory| std::fs::create_dir(directory).unwrap());
        let shared =
            Arc::new(Containers { pod: name.clone(), directories, logs: Mutex::default(), exposed: Mutex::default() });

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (identity, served) = (Identity::self_signed(&["127.0.0.1"]).unwrap(), shared.clone());
        let server = serve::serve(listener, Some(&identity), move |request| std::future::ready(served.answer(request)));
        let server = server.unwrap();
        register(sandbox, &name, containers, server.address().port());
        Self { name, containers: shared, _server: server, _files: files }
    }

    /// Where the container's commands start.
    pub fn directory(&self, container: &str) -> &Path {
        &self.containers.directories[container]
    }

    /// Makes a loopback port of this machine one of the Pod's.
    pub fn expose(&self, port: u16) {
        self.containers.exposed.lock().push(port);
    }

    pub fn set_log(&self, container: &str, text: &str) {
        self.containers.logs.lock().insert((container.into(), false), text.into());
    }

    /// The log from before the container's last restart.
    pub fn set_previous_log(&self, container: &str, text: &str) {
        self.containers.logs.lock().insert((container.into(), true), text.into());
    }
}

#[track_caller]
fn register(sandbox: &Sandbox<'_>, name: &str, containers: &[&str], port: u16) {
    let each = |describe: fn(&str) -> Json| containers.iter().copied().map(describe).collect::<Json>();
    let node = json!({
        "metadata": {"name": name},
        "status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        },
    });
    let pod = json!({
        "metadata": {"name": name, "labels": {"app": "live"}},
        "spec": {"nodeName": name, "containers": each(|name| json!({"name": name, "image": "none"}))},
    });
    sandbox.api().create("/api/v1/nodes", &node).unwrap();
    sandbox.api().create(&sandbox.kind("Pod").collection(&sandbox.namespace), &pod).unwrap();
    let running = each(|name| json!({"name": name, "ready": true, "started": true, "state": {"running": {}}}));
    sandbox.patch_status("Pod", name, json!({"phase": "Running", "containerStatuses": running}));
}

impl Containers {
    fn answer(&self, request: Request) -> Response {
        let uri = request.uri().clone();
        let query: Vec<(String, String)> =
            url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes()).into_owned().collect();
        let route = match uri.path().split('/').collect::<Vec<_>>()[..] {
            ["", action, _, pod, container] if pod == self.pod => {
                self.directories.get(container).map(|directory| (action, container, directory))
            }
            ["", "portForward", _, pod] if pod == self.pod => return self.forward(request, &query),
            _ => None,
        };
        match route {
            Some(("exec", _, directory)) => exec::accept(request, directory, &query),
            Some(("containerLogs", container, _)) => self.log(container, &query),
            _ => serve::respond(StatusCode::NOT_FOUND, "text/plain", "no such container"),
        }
    }

    fn forward(&self, request: Request, query: &[(String, String)]) -> Response {
        let port = query.iter().find(|(name, _)| name == "port").and_then(|(_, port)| port.parse().ok());
        match port.filter(|port| self.exposed.lock().contains(port)) {
            Some(port) => forward::accept(request, port),
            None => serve::respond(StatusCode::NOT_FOUND, "text/plain", "no such port"),
        }
    }

    fn log(&self, container: &str, query: &[(String, String)]) -> Response {
        let option = |name: &str| query.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let log = self.logs.lock().get(&(container.into(), option("previous").is_some())).cloned().unwrap_or_default();
        let lines: Vec<&str> = log.split_inclusive('\n').collect();
        let tail = option("tailLines").and_then(|count| count.parse().ok()).unwrap_or(usize::MAX);
        serve::respond(StatusCode::OK, "text/plain", lines[lines.len().saturating_sub(tail)..].concat())
    }
}
