//! One connection to a cluster: requests, retries and limits.

mod access;
mod config;
mod discovery;
mod fence;
mod transport;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, UPGRADE, USER_AGENT, WARNING};
use http::{HeaderValue, Method, Response, StatusCode};
use http_body_util::BodyExt;
use kube::client::Body;
use parking_lot::Mutex;
use value::Value;

pub(crate) use self::access::REFUSAL_LASTS;
pub use self::config::{Connection, Kubeconfig, is_loopback};
pub use self::fence::Fence;
use crate::address::Url;
use crate::error::root_cause;
use crate::raw::Json;
use crate::serve::BoxError;
use crate::{Error, Result, runtime};

pub const MAX_RESPONSE_BYTES: usize = 128 << 20;
/// What Ansible's client calls itself. Objects in users' clusters already name it as the manager of their fields.
pub(crate) const FIELD_MANAGER: &str = "OpenAPI-Generator";
pub(crate) const JSON: &str = "application/json";
const AGENT: &str = concat!("rolecall/", env!("CARGO_PKG_VERSION"));
const MAX_ATTEMPTS: u32 = 10;
const MAX_RETRY_AFTER_SECONDS: u64 = 30;

/// Cheap to clone; clones share connections, discovery, the fence and the counters.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    fenced: bool,
    /// For a whole call, retries included.
    time_limit: Option<Duration>,
}

struct Shared {
    config: kube::Config,
    http: Mutex<kube::Client>,
    server: String,
    timeout: Duration,
    fence: Fence,
    counts: Mutex<BTreeMap<(&'static str, u16), u64>>,
    discovery: discovery::Discovery,
    rights: access::Rights,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestCount {
    pub method: &'static str,
    /// 0 where no answer came.
    pub code: u16,
    pub count: u64,
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) accept: &'static str,
    pub(crate) content_type: &'static str,
    pub(crate) body: Bytes,
}

/// The body of an answer, as the client gets it or as the proxy passes it on.
pub(crate) trait Chunks: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Unpin {}

impl<B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Unpin> Chunks for B {}

impl Request {
    pub(crate) fn new(method: Method, url: Url) -> Self {
        Self { method, url, accept: JSON, content_type: JSON, body: Bytes::new() }
    }

    pub(crate) fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    pub(crate) fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub(crate) fn body(self, body: String) -> Self {
        Self { body: body.into(), ..self }
    }

    pub(crate) fn build(&self) -> Result<http::Request<Bytes>> {
        let request = http::Request::builder().method(&self.method).uri(self.url.as_str()).header(ACCEPT, self.accept);
        let request = if self.body.is_empty() { request } else { request.header(CONTENT_TYPE, self.content_type) };
        request.body(self.body.clone()).map_err(|error| Error::Invalid(format!("cannot make the request: {error}")))
    }
}

impl Client {
    /// The cluster of `KUBECONFIG`, else of the Pod, else of `~/.kube/config`. Nothing is sent yet.
    pub fn infer() -> Result<Self> {
        Self::connect(&Connection::default())
    }

    pub fn from_kubeconfig(path: impl AsRef<Path>) -> Result<Self> {
        Self::connect(&Connection { kubeconfig: Some(Kubeconfig::Path(path.as_ref().into())), ..Connection::default() })
    }

    pub fn connect(connection: &Connection) -> Result<Self> {
        let config = connection.resolve()?;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        install_tls_provider();
        let _runtime = runtime().enter();
        let http = transport::open(config.clone())
            .map_err(|error| Error::Config(format!("cannot use the credentials for {server}: {error}")))?;
        let shared = Shared {
            config,
            http: Mutex::new(http),
            server,
            timeout: connection.timeout()?,
            fence: Fence::default(),
            counts: Mutex::default(),
            discovery: discovery::Discovery::default(),
            rights: access::Rights::default(),
        };
        Ok(Self { shared: Arc::new(shared), fenced: true, time_limit: None })
    }

    /// Such as `https://10.0.0.1:443`.
    pub fn server(&self) -> &str {
        &self.shared.server
    }

    /// The namespace of the kubeconfig's context or of the Pod. No call falls back on it.
    pub fn default_namespace(&self) -> &str {
        &self.shared.config.default_namespace
    }

    pub fn fence(&self) -> &Fence {
        &self.shared.fence
    }

    /// A clone whose writes pass the fence, as those to the Lease must.
    #[must_use]
    pub fn unfenced(&self) -> Self {
        Self { fenced: false, ..self.clone() }
    }

    /// A clone whose calls fail after this long, retries included.
    #[must_use]
    pub fn with_timeout(&self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self.clone() }
    }

    /// For protocols that we have no call for. It passes the fence and the counters.
    pub fn kube(&self) -> kube::Client {
        self.shared.http.lock().clone()
    }

    pub fn request_counts(&self) -> Vec<RequestCount> {
        self.shared.counts.lock().iter().map(|(&(method, code), &count)| RequestCount { method, code, count }).collect()
    }

    /// Any path that answers with JSON, such as `/version`.
    pub fn get_path(&self, path: &str) -> Result<Value> {
        Json(&runtime().block_on(self.call(&Request::get(Url::new(path))))?).parse()
    }

    /// An object's `metadata`, less `managedFields`, however deep the rest is.
    pub fn metadata(&self, at: crate::At<'_>) -> Result<Value> {
        let object = runtime().block_on(self.call(&Request::get(at.url()?)))?;
        Json(&Json(&object).get("metadata").with("managedFields", None)).parse()
    }

    /// Sends a request once, with our credentials, and returns whatever comes back, however long that takes.
    pub async fn forward(&self, mut request: http::Request<Bytes>) -> Result<Response<Body>> {
        // An upgrade is an exec or the like, though it may open with GET.
        let writes = !request.method().is_safe() || request.headers().contains_key(UPGRADE);
        if writes && self.fenced && !self.shared.fence.is_open() {
            return Err(Error::Fenced);
        }
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
        let method = ["GET", "POST", "PUT", "PATCH", "DELETE"].into_iter().find(|name| request.method() == *name);
        let response = self.kube().send(request.map(Body::from)).await;
        let code = response.as_ref().map_or(0, |response| response.status().as_u16());
        *self.shared.counts.lock().entry((method.unwrap_or("OTHER"), code)).or_default() += 1;
        response.map_err(|error| self.unreachable(&error))
    }

    pub(crate) async fn call(&self, request: &Request) -> Result<String> {
        self.call_noting(request, &mut Vec::new()).await
    }

    pub(crate) async fn call_noting(&self, request: &Request, warnings: &mut Vec<String>) -> Result<String> {
        let exchange = async {
            let (head, body) = self.open(|| request.build()).await?.into_parts();
            warnings.extend(head.headers.get_all(WARNING).iter().filter_map(warning_text));
            String::from_utf8(self.collect(body).await?).map_err(|error| Error::Malformed(error.to_string()))
        };
        match self.time_limit {
            Some(limit) => tokio::time::timeout(limit, exchange).await.map_err(|_| self.timed_out(limit))?,
            None => exchange.await,
        }
    }

    /// The start of a successful answer. Asks again for as long as the server says when to.
    pub(crate) async fn open(&self, build: impl Fn() -> Result<http::Request<Bytes>>) -> Result<Response<Body>> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let request = build()?;
            let repeatable = request.method().is_safe();
            let response = match self.in_time(self.forward(request)).await? {
                // A kept connection may have been closed at the other end.
                Err(Error::Unreachable { .. }) if repeatable && attempt == 1 => continue,
                response => response?,
            };
            let status = response.status();
            if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
                return Ok(response);
            }
            let pause = retry_after(&response).filter(|_| attempt < MAX_ATTEMPTS);
            let body = self.collect(response.into_body()).await?;
            match pause {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(Error::api(status.as_u16(), String::from_utf8_lossy(&body).into_owned())),
            }
        }
    }

    pub(crate) async fn collect(&self, mut body: impl Chunks) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        while let Some(chunk) = self.in_time(self.next_chunk(&mut body)).await?? {
            if all.len() + chunk.len() > MAX_RESPONSE_BYTES {
                return Err(Error::TooLarge);
            }
            all.extend_from_slice(&chunk);
        }
        Ok(all)
    }

    pub(crate) async fn next_chunk(&self, body: &mut impl Chunks) -> Result<Option<Bytes>> {
        let frame = body.frame().await.transpose().map_err(|error| self.unreachable(&*error.into()))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub(crate) fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        Error::Unreachable { server: self.shared.server.clone(), cause: root_cause(error) }
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::time::timeout(self.shared.timeout, work).await.map_err(|_| self.timed_out(self.shared.timeout))
    }

    fn timed_out(&self, limit: Duration) -> Error {
        self.drop_idle_connections();
        Error::Timeout(limit)
    }

    /// Where one connection has died without a word, the others are likely to have too. Those in use carry on.
    pub(crate) fn drop_idle_connections(&self) {
        if let Ok(fresh) = transport::open(self.shared.config.clone()) {
            *self.shared.http.lock() = fresh;
        }
    }

    /// How long a watch may be silent: 70 s by default, as the server sends a bookmark every minute.
    pub(crate) fn longest_silence(&self) -> Duration {
        self.shared.timeout.saturating_mul(7) / 4
    }
}

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let status = response.status();
    let seconds: u64 = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error())
        .then(|| Duration::from_secs(seconds.min(MAX_RETRY_AFTER_SECONDS)))
}

/// The server writes `299 - "text"`.
fn warning_text(header: &HeaderValue) -> Option<String> {
    let quoted = str::from_utf8(header.as_bytes()).ok()?.strip_prefix("299 - ")?;
    Some(Json(quoted).text().into_owned())
}

/// Chooses the cryptography for all TLS in the process. Calling it again does nothing.
pub fn install_tls_provider() {
    let _ = tls_provider().install_default();
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
pub(crate) fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
