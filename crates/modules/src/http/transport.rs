//! One request and its response, on the calling thread, with every wait bounded and cancellable.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Certificate, Client, Identity, Method, NoProxy, Proxy, redirect};
use tokio::runtime::Runtime;
use url::Url;

use crate::os::{self, Stop, TICK};

pub(super) type Exchange = reqwest::Response;

/// How to reach a server, and whom to trust.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Connection {
    pub(crate) insecure: bool,
    /// PEM certificates to trust in place of the system's.
    pub(crate) authorities: Option<Vec<u8>>,
    /// A PEM certificate and its key.
    pub(crate) identity: Option<Vec<u8>>,
    pub(crate) unix_socket: Option<PathBuf>,
    pub(crate) http_proxy: Option<String>,
    pub(crate) https_proxy: Option<String>,
    pub(crate) no_proxy: Option<String>,
}

pub(super) struct Transport<'a> {
    runtime: Option<Runtime>,
    timeout: Duration,
    stop: Stop<'a>,
}

impl<'a> Transport<'a> {
    pub(super) fn new(timeout: Duration, stop: Stop<'a>) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self { runtime: Some(runtime.map_err(|error| describe(&error))?), timeout, stop })
    }

    pub(super) fn send(
        &self,
        connection: &Connection,
        method: &Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Option<Vec<u8>>,
    ) -> Result<Exchange, String> {
        let client = connection.client(url.scheme() == "https").map_err(|error| describe(&error))?;
        if body.as_ref().map_or(matches!(*method, Method::POST | Method::PUT | Method::PATCH), Vec::is_empty) {
            headers.insert(reqwest::header::CONTENT_LENGTH, 0.into());
        }
        let request = client.request(method.clone(), url.clone()).headers(headers).body(body.unwrap_or_default());
        self.wait(async { request.send().await })?
            .map_err(|error| format!("Request failed: <urlopen error {}>", describe(&error)))
    }

    pub(super) fn read(&self, mut exchange: Exchange, sink: &mut dyn Write) -> Result<(), String> {
        let failed = |error: &(dyn Error + 'static)| format!("Connection failure: {}", describe(error));
        while let Some(chunk) = self.wait(exchange.chunk())?.map_err(|error| failed(&error))? {
            sink.write_all(&chunk).map_err(|error| failed(&error))?;
        }
        Ok(())
    }

    fn wait<T>(&self, step: impl Future<Output = T>) -> Result<T, String> {
        let (started, mut step) = (Instant::now(), std::pin::pin!(step));
        while let Some(runtime) = self.runtime.as_ref().filter(|_| !(self.stop)()) {
            match runtime.block_on(async { tokio::time::timeout(TICK, &mut step).await }) {
                Ok(result) => return Ok(result),
                Err(_) if started.elapsed() >= self.timeout => return Err("Connection failure: timed out".into()),
                Err(_) => {}
            }
        }
        Err(os::cancelled().to_string())
    }
}

impl Drop for Transport<'_> {
    /// Dropping the runtime itself would wait for a name lookup that hangs.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Connection {
    /// Reading the system's certificates takes milliseconds, so clients are kept. They hold no connections.
    fn client(&self, tls: bool) -> reqwest::Result<Client> {
        const KEPT: usize = 16;
        static CLIENTS: Mutex<Vec<(Connection, bool, Client)>> = Mutex::new(Vec::new());
        if let Some((.., client)) = CLIENTS.lock().iter().find(|kept| kept.0 == *self && kept.1 == tls) {
            return Ok(client.clone());
        }
        let client = self.build(tls)?;
        let mut clients = CLIENTS.lock();
        clients.insert(0, (self.clone(), tls, client.clone()));
        clients.truncate(KEPT);
        Ok(client)
    }

    fn build(&self, tls: bool) -> reqwest::Result<Client> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the only provider that we build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .http1_only()
            .http1_title_case_headers()
            .pool_max_idle_per_host(0)
            .tls_danger_accept_invalid_certs(self.insecure);
        if let Some(address) = if tls { &self.https_proxy } else { &self.http_proxy } {
            builder =
                builder.proxy(Proxy::all(address)?.no_proxy(self.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        if let Some(path) = &self.unix_socket {
            builder = builder.unix_socket(path.clone());
        }
        if let Some(pem) = &self.identity {
            builder = builder.identity(Identity::from_pem(pem)?);
        }
        match &self.authorities {
            // Plain HTTP must work in an image that has no certificates.
            _ if !tls => builder.tls_certs_only([]),
            Some(pem) => builder.tls_certs_only(Certificate::from_pem_bundle(pem)?),
            None => builder,
        }
        .build()
    }
}

/// The words after the status code.
pub(super) fn reason(exchange: &Exchange) -> String {
    match exchange.extensions().get::<hyper::ext::ReasonPhrase>() {
        Some(phrase) => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
        None => exchange.status().canonical_reason().unwrap_or_default().to_owned(),
    }
}

/// The innermost cause. The outer ones only repeat the URL, which may hold a token.
fn describe(error: &(dyn Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    let text = cause.downcast_ref::<io::Error>().map_or_else(|| cause.to_string(), os::errno);
    if text.starts_with("invalid peer certificate") { format!("[SSL: CERTIFICATE_VERIFY_FAILED] {text}") } else { text }
}
