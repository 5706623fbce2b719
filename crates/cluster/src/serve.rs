//! A small HTTP(S) server on the shared runtime.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::runtime;
use crate::task::Task;

/// Longer than Go keeps an idle connection, so that it is the client who closes it.
const IDLE: Duration = Duration::from_secs(120);
const HANDSHAKE: Duration = Duration::from_secs(30);

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub type Body = UnsyncBoxBody<Bytes, BoxError>;
pub type Request = http::Request<hyper::body::Incoming>;
pub type Response = http::Response<Body>;

/// Serves until it is dropped, which closes its connections too.
pub struct Server {
    address: SocketAddr,
    _task: Task,
}

impl Server {
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// A certificate and its key, which never leaves memory.
#[derive(Clone)]
pub struct Identity {
    certificate_pem: String,
    config: rustls::ServerConfig,
}

impl Identity {
    /// For these host names and IP addresses.
    pub fn self_signed(names: &[&str]) -> io::Result<Self> {
        let names: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
        let signed = rcgen::generate_simple_self_signed(names).map_err(io::Error::other)?;
        let key = PrivatePkcs8KeyDer::from(signed.signing_key.serialize_der());
        let config = rustls::ServerConfig::builder_with_provider(Arc::new(crate::client::tls_provider()));
        let config = config.with_safe_default_protocol_versions().map_err(io::Error::other)?.with_no_client_auth();
        let config = config.with_single_cert(vec![signed.cert.der().clone()], key.into()).map_err(io::Error::other)?;
        Ok(Self { certificate_pem: signed.cert.pem(), config })
    }

    /// Offer HTTP/2 as well.
    #[must_use]
    pub fn with_http2(mut self) -> Self {
        self.config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        self
    }

    /// What a client must trust.
    pub fn certificate_pem(&self) -> &str {
        &self.certificate_pem
    }
}

/// Handlers run on the runtime, so one that blocks must use `spawn_blocking`. They may upgrade the connection.
pub fn serve<F>(
    listener: std::net::TcpListener,
    identity: Option<&Identity>,
    handle: impl Fn(Request) -> F + Send + Sync + 'static,
) -> io::Result<Server>
where
    F: Future<Output = Response> + Send + 'static,
{
    let address = listener.local_addr()?;
    listener.set_nonblocking(true)?;
    let _runtime = runtime().enter();
    let listener = TcpListener::from_std(listener)?;
    let tls = identity.map(|identity| TlsAcceptor::from(Arc::new(identity.config.clone())));
    let handle = Arc::new(handle);
    let task = Task::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of descriptors, most likely.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            let _ = stream.set_nodelay(true);
            let (tls, handle) = (tls.clone(), handle.clone());
            connections.spawn(async move {
                let Some(tls) = tls else { return converse(stream, false, handle).await };
                if let Ok(Ok(stream)) = timeout(HANDSHAKE, tls.accept(stream)).await {
                    let http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                    converse(stream, http2, handle).await;
                }
            });
        }
    });
    Ok(Server { address, _task: task })
}

async fn converse<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    http2: bool,
    handle: Arc<impl Fn(Request) -> F + Send + Sync + 'static>,
) where
    F: Future<Output = Response> + Send + 'static,
{
    let service = service_fn(move |request| {
        let response = handle(request);
        async move { Ok::<_, Infallible>(response.await) }
    });
    let stream = TokioIo::new(stream);
    // A client that hangs up or speaks nonsense is no concern of ours.
    if http2 {
        let _ = auto::Builder::new(TokioExecutor::new()).http2_only().serve_connection(stream, service).await;
    } else {
        let mut builder = hyper::server::conn::http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE);
        let _ = builder.serve_connection(stream, service).with_upgrades().await;
    }
}

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(BoxError::from).boxed_unsync()
}

pub fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(full(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// A refusal as the API server words one.
pub fn refuse(status: StatusCode, message: &str) -> Response {
    let reason = status.canonical_reason().unwrap_or_default().replace(' ', "");
    let body = value::value!({
        "kind": "Status", "apiVersion": "v1", "status": "Failure", "message": message, "reason": reason, "code": status.as_u16()
    });
    respond(status, crate::client::JSON, value::json::to_string(&body))
}
