//! Lets a run's child processes use the cluster, without giving them our credentials.
//!
//! One TLS server on loopback starts on first need. It adds the owner to what is created and passes all else through.

mod protobuf;
mod relay;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE};
use http::{Method, StatusCode};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Frame;
use parking_lot::Mutex;
use value::{Value, value};

pub use self::relay::Relayed;
use crate::cache::Run;
use crate::client::JSON;
use crate::ownership::{Identity, Stamp};
use crate::raw::{Json, digest};
use crate::serve::{self, Request, Response, Server, refuse};
use crate::task::Cancel;
use crate::{Client, Error, Resource, Result, Route, Scratch};

/// By the digest of their token.
static GRANTS: LazyLock<Mutex<HashMap<u64, Issued>>> = LazyLock::new(Mutex::default);

/// A token, what it allows, and the end of its run.
type Issued = (String, Arc<Grant>, Cancel);

/// What one run's children may do.
pub(crate) struct Grant {
    pub(crate) client: Client,
    pub(crate) owner: Option<Identity>,
    pub(crate) run: Option<Weak<Run>>,
    pub(crate) read_only: bool,
    pub(crate) secrets: Box<dyn Fn(&Value) + Send + Sync>,
}

/// A token and its kubeconfig. Dropping it revokes the one, deletes the other and ends the requests under way.
pub(crate) struct Pass {
    id: u64,
    file: PathBuf,
    _folder: Scratch,
}

impl Pass {
    pub(crate) fn issue(grant: Grant) -> Result<Self> {
        let failed =
            |error: io::Error| Error::Invalid(format!("cannot make a kubeconfig for child processes: {error}"));
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| failed(io::Error::other(error.to_string())))?;
        let token = hex::encode(secret);
        let folder = Scratch::new().map_err(failed)?;
        let pass = Self { id: digest(&token), file: folder.path().join("kubeconfig"), _folder: folder };
        write_kubeconfig(&pass.file, &token).map_err(failed)?;
        GRANTS.lock().insert(pass.id, (token, Arc::new(grant), Cancel::default()));
        Ok(pass)
    }

    pub(crate) fn kubeconfig(&self) -> &Path {
        &self.file
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let revoked = GRANTS.lock().remove(&self.id);
        revoked.into_iter().for_each(|(.., ended)| ended.cancel());
    }
}

fn write_kubeconfig(path: &Path, token: &str) -> io::Result<()> {
    static PROXY: Mutex<Option<(Server, String)>> = Mutex::new(None);
    let mut proxy = PROXY.lock();
    let (server, certificate) = match &mut *proxy {
        Some(proxy) => proxy,
        none => {
            let identity = serve::Identity::self_signed(&["127.0.0.1"])?;
            let server = serve::serve(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Some(&identity), admit)?;
            none.insert((server, STANDARD.encode(identity.certificate_pem())))
        }
    };
    let cluster =
        value!({"server": format!("https://{}", server.address()), "certificate-authority-data": certificate.as_str()});
    let config = value!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "rolecall", "cluster": cluster}],
        "users": [{"name": "rolecall", "user": {"token": token}}],
        "contexts": [{"name": "rolecall", "context": {"cluster": "rolecall", "user": "rolecall"}}],
        "current-context": "rolecall"
    });
    // Helm warns of a kubeconfig whose own mode lets others read it.
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(&value::json::to_vec(&config))
}

async fn admit(request: Request) -> Response {
    let token = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let granted =
        token.and_then(|token| GRANTS.lock().get(&digest(token)).filter(|(issued, ..)| issued == token).cloned());
    let Some((_, grant, ended)) = granted else {
        return refuse(StatusCode::UNAUTHORIZED, "this token is not that of a run in progress");
    };
    let until = ended.clone();
    let response = tokio::select! {
        () = ended.cancelled() => Err(Error::Cancelled),
        response = grant.handle(request, async move { until.cancelled().await }) => response,
    };
    let response = response.unwrap_or_else(|error| {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Fenced | Error::Cancelled => StatusCode::FORBIDDEN,
            Error::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::BAD_GATEWAY,
        };
        refuse(status, &error.to_string())
    });
    response.map(|body| {
        StreamBody::new(BodyStream::new(body).take_until(async move { ended.cancelled().await })).boxed_unsync()
    })
}

impl Grant {
    async fn handle(&self, request: Request, ended: impl Future<Output = ()> + Send + 'static) -> Result<Response> {
        let mut relayed = Relayed::read(request).await?;
        let writes = !relayed.request.method().is_safe();
        if self.read_only && (writes || relayed.is_upgrade()) {
            return Ok(refuse(StatusCode::FORBIDDEN, "a plan changes nothing"));
        }
        let route = Route::parse(relayed.request.uri().path()).unwrap_or_default();
        let whole = route.subresource.is_empty() && !route.plural.is_empty();
        let resource = if whole { self.resource(&route).await? } else { None };
        if let Some(resource) = resource.as_ref().filter(|_| relayed.request.method() == Method::POST) {
            self.add_owner(&mut relayed.request, resource, &route.namespace)?;
        }
        let reads = !writes && !relayed.request.uri().query().unwrap_or("").contains("watch=");
        let read_by_name = resource.as_ref().filter(|_| reads && !route.name.is_empty());
        let gets_secrets = (reads || writes) && route.api_version == "v1" && route.plural == "secrets";
        let own_write = self.run().filter(|_| writes).and_then(|run| run.child_writes(&route));
        let inspects = read_by_name.is_some() || gets_secrets || own_write.is_some();
        if inspects {
            relayed.request.headers_mut().remove(ACCEPT_ENCODING);
        }
        // kubectl and helm would wait for ever. Streams send their head at once, but a Pod behind `proxy` need not.
        let sent = relayed.send(&self.client, ended);
        let response =
            if route.subresource.starts_with("proxy") { sent.await } else { self.client.in_time(sent).await.flatten() };
        if writes {
            self.run().iter().for_each(|run| run.lose_track());
            resource.iter().for_each(|resource| self.client.note_write(resource, &route.name, true));
        }
        let response = response?;
        if !inspects || !response.status().is_success() {
            // Watches, and logs that are followed, may be quiet for any time.
            let is_finite = route.subresource.is_empty() && (reads || writes);
            return Ok(if is_finite { response.map(|body| self.while_heard(body)) } else { response });
        }

        let (head, body) = response.into_parts();
        let body = self.client.collect(body).await?;
        let answer = str::from_utf8(&body).unwrap_or_default();
        own_write.into_iter().for_each(|write| write.answered(answer));
        if let Some((resource, run)) = read_by_name.zip(self.run()) {
            run.child_saw(resource, answer);
        }
        if gets_secrets && let Ok(secrets) = Json(answer).parse() {
            (self.secrets)(&secrets);
        }
        Ok(Response::from_parts(head, serve::full(body)))
    }

    /// Passes a body on, and breaks it off if the server falls silent in the middle.
    fn while_heard(&self, body: serve::Body) -> serve::Body {
        let frames = stream::try_unfold((self.client.clone(), body), |(client, mut body)| async move {
            let chunk = client.in_time(client.next_chunk(&mut body)).await??;
            Ok(chunk.map(|chunk| (Frame::data(chunk), (client, body))))
        });
        StreamBody::new(frames).boxed_unsync()
    }

    fn run(&self) -> Option<Arc<Run>> {
        self.run.as_ref()?.upgrade()
    }

    async fn resource(&self, route: &Route) -> Result<Option<Arc<Resource>>> {
        match self.client.discover(&route.api_version, &route.plural).await {
            Ok(resource) => Ok(Some(resource).filter(|resource| resource.api_version == route.api_version)),
            Err(Error::UnknownKind { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn add_owner(&self, request: &mut http::Request<Bytes>, resource: &Arc<Resource>, namespace: &str) -> Result<()> {
        let Some(stamp) = self.owner.as_ref().and_then(|owner| owner.stamp(resource, namespace)) else { return Ok(()) };
        let content_type = request.headers().get(CONTENT_TYPE).and_then(|header| header.to_str().ok()).unwrap_or(JSON);
        let body = if content_type.contains("protobuf") {
            protobuf::stamp(request.body(), &stamp)
        } else {
            stamp_json(request.body(), &stamp)
        };
        *request.body_mut() = body
            .ok_or_else(|| Error::Invalid("the object must be JSON or protobuf, for its owner to be added".into()))?
            .into();
        if let Some(run) = self.run() {
            run.child_creates(resource, namespace, stamp.link());
        }
        Ok(())
    }
}

fn stamp_json(body: &[u8], stamp: &Stamp) -> Option<Vec<u8>> {
    let object = Json(str::from_utf8(body).ok()?);
    let stamped = stamp.apply(&value!({"metadata": object.get("metadata").parse().ok()?}));
    Some(object.with("metadata", Some(&value::json::to_string(&stamped["metadata"]))).into_bytes())
}
