//! Finds the operator that runs a resource, and asks it.

use std::fmt;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cluster::serve::BoxError;
use cluster::{Client, Key, Resource};
use http::StatusCode;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use tokio::io::{AsyncRead, AsyncWrite};
use value::Diagnostic;

use super::{Beacon, DEFAULT_PORT, Explanation};
use crate::{cluster_problem, pod};

const PATIENCE: Duration = Duration::from_secs(15);

pub struct Question {
    /// As kubectl takes it: a kind, plural or short name, perhaps followed by `.GROUP`.
    pub kind: String,
    pub name: String,
    /// `None` means the kubeconfig's.
    pub namespace: Option<String>,
    /// `None` looks for the operator.
    pub route: Option<Route>,
}

/// A way to an operator's port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// Through the API server, which takes the right to `pods/portforward`.
    Pod {
        namespace: String,
        name: String,
        port: u16,
    },
    Local {
        port: u16,
    },
}

pub fn fetch(client: &Client, question: &Question) -> Result<Explanation, Diagnostic> {
    let resource = find_kind(client, &question.kind)?;
    let namespace = question.namespace.as_deref().unwrap_or(client.default_namespace());
    let at = resource.at(namespace, &question.name);
    let metadata = client.metadata(at).map_err(|error| match error.is_not_found() && resource.namespaced {
        true => Diagnostic::error(format!("there is no {}", at.to_ref())).hint("name its namespace with -n"),
        false => cluster_problem(error),
    })?;
    let routes = match &question.route {
        Some(route) => vec![route.clone()],
        None => find_routes(client, &resource, namespace).map_err(cluster_problem)?,
    };
    let path = super::path(&metadata["uid"].to_text(), &Key::new(at.namespace, at.name));
    let mut problem = Diagnostic::error(format!("found no operator that runs {}", at.to_ref()));
    for route in routes {
        let asking = async { tokio::time::timeout(PATIENCE, route.ask(client, &path)).await? };
        match cluster::runtime().block_on(asking) {
            Ok(explanation) => return Ok(explanation),
            Err(error) => problem.notes.push(format!("{route}: {error}")),
        }
    }
    Err(problem.hint("an operator with --leader-elect is found by its Lease; name any other with --pod NAMESPACE/POD"))
}

fn find_kind(client: &Client, written: &str) -> Result<Arc<Resource>, Diagnostic> {
    let all = client.resources().map_err(cluster_problem)?;
    let mut found: Vec<_> = all.iter().filter(|resource| resource.goes_by(written)).collect();
    found.sort_by_key(|resource| (&resource.group, !resource.preferred));
    found.dedup_by_key(|resource| &resource.group);
    match found[..] {
        [only] => Ok(only.clone()),
        [] => {
            let mut problem = Diagnostic::error(format!("the cluster has no kind `{written}`"));
            let near = value::nearest(written, all.iter().map(|resource| resource.kind.to_lowercase()));
            problem.hint = near.map(|near| format!("did you mean `{near}`?"));
            Err(problem)
        }
        _ => {
            let names: Vec<_> =
                found.iter().map(|resource| format!("{}.{}", resource.plural, resource.group)).collect();
            Err(Diagnostic::error(format!("several kinds are called `{written}`"))
                .hint(format!("write {}", names.join(" or "))))
        }
    }
}

/// With no beacon, the operator may still be a `rolecall run` on this machine.
fn find_routes(client: &Client, resource: &Resource, namespace: &str) -> cluster::Result<Vec<Route>> {
    let route = |Beacon { host, namespace, port, .. }| match namespace {
        Some(namespace) => Some(Route::Pod { namespace, name: host, port }),
        None => (host == pod::host_name()).then_some(Route::Local { port }),
    };
    let routes: Vec<_> = Beacon::find(client, resource, namespace)?.into_iter().filter_map(route).collect();
    Ok(if routes.is_empty() { vec![Route::Local { port: DEFAULT_PORT }] } else { routes })
}

impl Route {
    async fn ask(&self, client: &Client, path: &str) -> Result<Explanation, BoxError> {
        match self {
            Self::Local { port } => {
                get(tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await?, path).await
            }
            Self::Pod { namespace, name, port } => {
                let mut forward =
                    match kube::Api::<Pod>::namespaced(client.kube(), namespace).portforward(name, &[*port]).await {
                        Err(kube::Error::Api(refusal)) => return Err(refusal.message.into()),
                        forward => forward?,
                    };
                get(forward.take_stream(*port).ok_or("the port was not forwarded")?, path).await
            }
        }
    }
}

async fn get(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    path: &str,
) -> Result<Explanation, BoxError> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = http::Request::get(path).header(http::header::HOST, "localhost").body(Empty::<Bytes>::new())?;
    let response = sender.send_request(request).await?;
    if response.status() != StatusCode::OK {
        return Err("it does not watch this resource, or it is a standby".into());
    }
    let body = Limited::new(response.into_body(), cluster::MAX_RESPONSE_BYTES).collect().await?;
    Ok(serde_json::from_slice(&body.to_bytes())?)
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pod { namespace, name, port } => write!(out, "port {port} of Pod {namespace}/{name}"),
            Self::Local { port } => write!(out, "port {port} of this machine"),
        }
    }
}
