//! Stands between an operator and the API server, notes what passes, and makes one thing go wrong on demand.

use std::fmt;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::*;
use cluster::serve::{self, Identity, Response, Server, refuse};
use cluster::{Client, Relayed, Route};
use futures_util::stream;
use http::header::{ACCEPT, AUTHORIZATION, RETRY_AFTER};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, StreamBody};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::events::{Flow, Valve};
use super::helm;
use crate::{Error, Plane, Result, json};

/// Serves until it is dropped. It admits only the holder of its latest kubeconfig.
pub struct Proxy {
    shared: Arc<Shared>,
    server: Server,
    certificate: String,
    kubeconfig: PathBuf,
}

/// What becomes of one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The client is cut off for good, and the request is lost.
    CrashBefore,
    /// The request is carried out, and the client is cut off before it learns so.
    CrashAfter,
    /// It is answered with this status, and not carried out.
    Refuse(u16),
    /// It is carried out, and answered with 500.
    FailAfter,
    /// It is carried out, and never answered.
    Silence,
    /// It is carried out, and the answer stops after its head.
    Stall,
}

/// A sort of request, whichever object it is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// As RBAC has it.
    pub verb: &'static str,
    pub api_version: String,
    pub plural: String,
    pub subresource: String,
}

/// The request of its sort that comes after `earlier` others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub request: Request,
    pub earlier: usize,
}

/// A request that reached the server.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub namespace: String,
    /// 0 if no answer came.
    pub code: u16,
    /// Whether it is for one revision in Helm's history of a release.
    pub(super) is_helm_record: bool,
}

struct Shared {
    upstream: Client,
    flow: watch::Sender<Flow>,
    state: Mutex<State>,
}

struct State {
    /// `None` after a crash.
    authorization: Option<String>,
    trap: Option<(Target, Fault)>,
    journal: Vec<Exchange>,
}

impl Proxy {
    /// Requests reach the plane as whoever `upstream`, a kubeconfig, names.
    pub fn start(plane: &Plane, upstream: &Path) -> Result<Self> {
        let upstream = Client::from_kubeconfig(upstream).map_err(|err| Error::cannot("reach the API server", err))?;
        let state = State { authorization: None, trap: None, journal: Vec::new() };
        let shared = Arc::new(Shared { upstream, flow: watch::Sender::default(), state: Mutex::new(state) });
        let listen = |shared: Arc<Shared>| {
            let identity = Identity::self_signed(&["127.0.0.1"])?;
            // A request is seen through even if its sender hangs up, or the journal would miss it.
            let handle = move |request| {
                let answer = tokio::spawn(shared.clone().handle(request));
                async { answer.await.unwrap_or_else(|err| refuse(StatusCode::BAD_GATEWAY, &err.to_string())) }
            };
            let server = serve::serve(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Some(&identity), handle)?;
            Ok((server, BASE64_STANDARD.encode(identity.certificate_pem())))
        };
        let (server, certificate) =
            listen(shared.clone()).map_err(|err: std::io::Error| Error::cannot("start the fault proxy", err))?;
        let kubeconfig = plane.dir().join(format!("proxy-{}.kubeconfig", server.address().port()));
        let proxy = Self { shared, server, certificate, kubeconfig };
        proxy.admit_successor()?;
        Ok(proxy)
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Puts new credentials into the kubeconfig. Whoever has read it before stays cut off.
    pub fn admit_successor(&self) -> Result<()> {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let server = format!("https://{}", self.server.address());
        let cluster = json!({"server": server, "certificate-authority-data": self.certificate});
        let config = crate::plane::kubeconfig_text(&cluster, &token, self.shared.upstream.default_namespace());
        std::fs::write(&self.kubeconfig, config).map_err(|err| Error::cannot("write a kubeconfig", err))?;
        self.shared.state.lock().authorization = Some(format!("Bearer {token}"));
        Ok(())
    }

    /// Sets the one trap, counting requests from now on.
    pub fn arm(&self, target: Target, fault: Fault) {
        self.shared.state.lock().trap = Some((target, fault));
    }

    pub fn is_armed(&self) -> bool {
        self.shared.state.lock().trap.is_some()
    }

    pub fn has_crashed(&self) -> bool {
        self.shared.state.lock().authorization.is_none()
    }

    /// Keeps back the watch events of one kind, given by its plural, or of all kinds if that is empty.
    pub fn hold_events(&self, plural: &str) {
        self.shared.flow.send_modify(|flow| flow.held = Some(plural.to_owned()));
    }

    pub fn release_events(&self) {
        self.shared.flow.send_modify(|flow| flow.held = None);
    }

    /// Drops the events that are held, and ends their watches with 410, as a server does that has forgotten them.
    pub fn lose_events(&self) {
        self.shared.flow.send_modify(|flow| flow.expired.extend(flow.held.take()));
    }

    /// The watches that are open now stay so, and never deliver another event.
    pub fn silence_watches(&self) {
        self.shared.flow.send_modify(|flow| flow.silenced += 1);
    }

    /// Requests for stored objects, in the order of their answers.
    pub fn journal(&self) -> Vec<Exchange> {
        self.shared.state.lock().journal.clone()
    }
}

impl Shared {
    async fn handle(self: Arc<Self>, incoming: serve::Request) -> Response {
        let authorization = incoming.headers().get(AUTHORIZATION).cloned();
        let relayed = match Relayed::read(incoming).await {
            Ok(relayed) => relayed,
            Err(err) => return refuse(StatusCode::BAD_REQUEST, &err.to_string()),
        };
        let described = describe(&relayed.request);
        let fault = {
            let mut state = self.state.lock();
            if state.authorization.as_ref().zip(authorization).is_none_or(|(wanted, given)| given != wanted) {
                return cut_off();
            }
            described.as_ref().and_then(|(request, _)| state.spring(request))
        };
        match fault {
            Some(Fault::CrashBefore) => return cut_off(),
            Some(Fault::Refuse(code)) => return refusal(code),
            _ => {}
        }

        let in_lines = !relayed.request.headers().get(ACCEPT).is_some_and(is_protobuf);
        let watched = described.as_ref().filter(|(request, _)| request.verb == "watch" && in_lines);
        let valve = watched.map(|(request, _)| Valve::new(request.plural.clone(), self.flow.subscribe()));
        let is_helm_record = helm::is_for_record(&relayed.request);
        let response = relayed.send(&self.upstream, std::future::pending()).await;
        if let Some((request, namespace)) = described {
            let code = response.as_ref().map_or(0, |response| response.status().as_u16());
            self.state.lock().journal.push(Exchange { request, namespace, code, is_helm_record });
        }
        match (fault, response, valve) {
            (Some(Fault::CrashAfter), ..) => cut_off(),
            (Some(Fault::FailAfter), ..) => refusal(500),
            (Some(Fault::Silence), ..) => std::future::pending().await,
            (Some(Fault::Stall), Ok(response), _) => {
                response.map(|_| StreamBody::new(stream::pending()).boxed_unsync())
            }
            (_, Err(err), _) => refuse(StatusCode::BAD_GATEWAY, &err.to_string()),
            (_, Ok(response), Some(valve)) if response.status().is_success() => response.map(|body| valve.fit(body)),
            (_, Ok(response), _) => response,
        }
    }
}

impl State {
    fn spring(&mut self, request: &Request) -> Option<Fault> {
        let (target, _) = self.trap.as_mut().filter(|(target, _)| target.request == *request)?;
        if target.earlier > 0 {
            target.earlier -= 1;
            return None;
        }
        let (_, fault) = self.trap.take()?;
        if matches!(fault, Fault::CrashBefore | Fault::CrashAfter) {
            self.authorization = None;
        }
        Some(fault)
    }
}

/// With its namespace. `None` for discovery, reviews and dry runs, which touch nothing that is stored.
fn describe<B>(request: &http::Request<B>) -> Option<(Request, String)> {
    let Route { api_version, namespace, plural, name, subresource } = Route::parse(request.uri().path())?;
    let has = |start: &str| request.uri().query().unwrap_or("").split('&').any(|param| param.starts_with(start));
    let verb = match *request.method() {
        _ if has("dryRun=") || plural.ends_with("reviews") => return None,
        Method::GET if has("watch=") => "watch",
        Method::GET if name.is_empty() => "list",
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        Method::DELETE => "delete",
        _ => "get",
    };
    Some((Request { verb, api_version, plural, subresource }, namespace))
}

fn is_protobuf(accept: &HeaderValue) -> bool {
    accept.to_str().is_ok_and(|accept| accept.contains("protobuf"))
}

fn cut_off() -> Response {
    refuse(StatusCode::UNAUTHORIZED, "this client has been cut off")
}

fn refusal(code: u16) -> Response {
    let status = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = refuse(status, "an injected fault");
    if status == StatusCode::TOO_MANY_REQUESTS {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

impl Request {
    /// For a kind of the core group, and no subresource.
    pub fn core(verb: &'static str, plural: &str) -> Self {
        Self { verb, api_version: "v1".into(), plural: plural.into(), subresource: String::new() }
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.verb, "get" | "list" | "watch")
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.verb, self.plural, self.subresource)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` number {}", self.request, self.earlier + 1)
    }
}
