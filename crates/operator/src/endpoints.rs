//! The ports: probes, metrics and `explain`. They are served apart from the runs, so they answer under any load.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cluster::Client;
use cluster::serve::{Identity, Request, Response, Server, respond, serve};
use foldhash::HashMap;
use http::StatusCode;
use http::header::AUTHORIZATION;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use value::{Diagnostic, value};

use crate::shared::Shared;
use crate::{MetricsOptions, explain, metrics};

const TEXT: &str = "text/plain; charset=utf-8";
const VERDICT_LASTS: Duration = Duration::from_secs(30);
const MAX_VERDICTS: usize = 256;

pub(crate) fn probes(address: &str, shared: &Arc<Shared>) -> Result<Server, Diagnostic> {
    let shared = Arc::clone(shared);
    let answer = move |request: Request| {
        std::future::ready(match request.uri().path().trim_end_matches('/') {
            "/healthz" | "/healthz/ping" | "/healthz/healthz" => respond(StatusCode::OK, TEXT, "ok"),
            "/readyz" | "/readyz/readyz" => match shared.unready() {
                None => respond(StatusCode::OK, TEXT, "ok"),
                Some(why) => respond(StatusCode::SERVICE_UNAVAILABLE, TEXT, why),
            },
            _ => plain(StatusCode::NOT_FOUND),
        })
    };
    listen(address)
        .and_then(|listener| serve(listener, None, answer))
        .map_err(|error| cannot_listen(address, "--health-probe-bind-address", &error))
}

pub(crate) fn metrics(options: &MetricsOptions, shared: &Arc<Shared>) -> Result<Server, Diagnostic> {
    let shared = Arc::clone(shared);
    let guard = options.require_rbac.then(|| Guard { client: shared.client.unfenced(), verdicts: Mutex::default() });
    let answer = blocking(move |request| {
        if request.uri().path() != "/metrics" {
            return plain(StatusCode::NOT_FOUND);
        }
        match guard.as_ref().map_or(Ok(StatusCode::OK), |guard| guard.verdict(request)) {
            Ok(StatusCode::OK) => respond(StatusCode::OK, metrics::CONTENT_TYPE, shared.metrics()),
            Ok(refusal) => plain(refusal),
            Err(error) => {
                shared.log.error("metrics", "Authentication failed").with("error", error);
                plain(StatusCode::INTERNAL_SERVER_ERROR)
            }
        }
    });
    let start = || {
        let identity = options.tls.then(|| Identity::self_signed(&["localhost", "127.0.0.1"])).transpose()?;
        let identity = identity.map(|identity| if options.http2 { identity.with_http2() } else { identity });
        serve(listen(&options.address)?, identity.as_ref(), answer)
    };
    start().map_err(|error| cannot_listen(&options.address, "--metrics-bind-address", &error))
}

/// On loopback only, so that from outside the Pod the one way in is a port forward, which RBAC guards.
pub(crate) fn explain(port: u16, shared: &Arc<Shared>) -> std::io::Result<Server> {
    let shared = Arc::clone(shared);
    let answer = blocking(move |request| match explain::answer(&shared, request.uri().path()) {
        Some(json) => respond(StatusCode::OK, "application/json", json),
        None => plain(StatusCode::NOT_FOUND),
    });
    serve(TcpListener::bind((Ipv4Addr::LOCALHOST, port))?, None, answer)
}

type Answer = std::pin::Pin<Box<dyn Future<Output = Response> + Send>>;

fn blocking(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> impl Fn(Request) -> Answer + Send + Sync {
    let answer = Arc::new(answer);
    move |request| {
        let answer = Arc::clone(&answer);
        let working = tokio::task::spawn_blocking(move || answer(&request));
        Box::pin(async { working.await.unwrap_or_else(|_| plain(StatusCode::INTERNAL_SERVER_ERROR)) })
    }
}

fn plain(status: StatusCode) -> Response {
    respond(status, TEXT, status.canonical_reason().unwrap_or_default())
}

/// `:PORT` means every address, of both families where there is IPv6.
fn listen(address: &str) -> std::io::Result<TcpListener> {
    if !address.starts_with(':') {
        return TcpListener::bind(address);
    }
    TcpListener::bind(format!("[::]{address}")).or_else(|_| TcpListener::bind(format!("0.0.0.0{address}")))
}

fn cannot_listen(address: &str, flag: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot listen on {address}: {error}"))
        .hint(format!("give {flag} another HOST:PORT, or 0 to turn it off"))
}

/// Lets in those whom the cluster allows to get `/metrics`.
struct Guard {
    client: Client,
    /// By the token's hash.
    verdicts: Mutex<HashMap<[u8; 32], (StatusCode, Instant)>>,
}

impl Guard {
    fn verdict(&self, request: &Request) -> cluster::Result<StatusCode> {
        let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
        let Some((_, token)) =
            header.filter(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
        else {
            return Ok(StatusCode::UNAUTHORIZED);
        };
        let hash = Sha256::digest(token).into();
        if let Some((verdict, _)) = self.verdicts.lock().get(&hash).filter(|(_, at)| at.elapsed() < VERDICT_LASTS) {
            return Ok(*verdict);
        }
        let verdict = self.review(token)?;
        let mut verdicts = self.verdicts.lock();
        if verdicts.len() >= MAX_VERDICTS {
            verdicts.clear();
        }
        verdicts.insert(hash, (verdict, Instant::now()));
        Ok(verdict)
    }

    fn review(&self, token: &str) -> cluster::Result<StatusCode> {
        let ask = |api_version: &str, kind: &str, spec| {
            let review = value!({"apiVersion": api_version, "kind": kind, "spec": spec});
            self.client
                .session()
                .create(self.client.resource(api_version, kind)?.at("", ""), &review)
                .map(|answer| answer["status"].clone())
        };
        let who = ask("authentication.k8s.io/v1", "TokenReview", value!({"token": token}))?;
        if !who["authenticated"].is_truthy() {
            return Ok(StatusCode::UNAUTHORIZED);
        }
        let mut spec = value!({"nonResourceAttributes": {"verb": "get", "path": "/metrics"}});
        for (from, to) in [("username", "user"), ("uid", "uid"), ("groups", "groups"), ("extra", "extra")] {
            *spec.entry(&[to]) = who["user"][from].clone();
        }
        let allowed = ask("authorization.k8s.io/v1", "SubjectAccessReview", spec)?["allowed"].is_truthy();
        Ok(if allowed { StatusCode::OK } else { StatusCode::FORBIDDEN })
    }
}
