//! HTTP as Ansible's `open_url` does it: its redirects, cookies and logins, and a new connection for each request.

mod login;
mod transport;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use url::Url;

pub(crate) use self::login::Login;
pub(crate) use self::transport::Connection;
use self::transport::{Exchange, Transport};
use crate::os::{self, Stop};

const MAX_REDIRECTS: usize = 10;

pub(crate) struct Request<'a> {
    pub(crate) method: Method,
    pub(crate) url: &'a str,
    pub(crate) headers: HeaderMap,
    /// Headers that only the first request carries.
    pub(crate) unredirected: Vec<String>,
    pub(crate) body: Option<Vec<u8>>,
    pub(crate) login: Option<Login>,
    /// Send the login at once, not when the server asks for it.
    pub(crate) force_basic_auth: bool,
    pub(crate) netrc: Option<PathBuf>,
    pub(crate) redirects: Redirects,
    pub(crate) decompress: bool,
    /// For each step (connecting, each read), not for the whole.
    pub(crate) timeout: Duration,
    pub(crate) connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Redirects {
    None,
    /// Only for GET and HEAD.
    Safe,
    /// Also for a POST that is told to GET.
    Urllib,
    All,
}

pub(crate) struct Response {
    /// Where the redirects led.
    pub(crate) url: String,
    pub(crate) redirected: bool,
    pub(crate) status: StatusCode,
    reason: String,
    pub(crate) headers: HeaderMap,
    pub(crate) cookies: Vec<Cookie>,
}

pub(crate) struct Cookie {
    host: String,
    pub(crate) name: String,
    pub(crate) value: String,
}

impl Request<'_> {
    /// Writes the final response's body to `sink`. An error is the message that Ansible would give.
    pub(crate) fn send(mut self, sink: &mut dyn Write, stop: Stop<'_>) -> Result<Response, String> {
        let mut url = Url::parse(self.url).map_err(|error| format!("unknown url type: {error}"))?;
        if url.scheme() == "file" {
            return read_file(&url, sink);
        }
        let login = self.take_login(&mut url);
        let (first, transport) = (url.clone(), Transport::new(self.timeout, stop)?);
        let (mut cookies, mut hops, mut answer) = (Vec::new(), 0, None);
        loop {
            let mut headers = self.headers.clone();
            add_cookies(&mut headers, &cookies, &url);
            let answered = answer.take().map(|login| headers.insert(header::AUTHORIZATION, login)).is_some();
            let exchange = transport.send(&self.connection, &self.method, &url, headers, self.body.clone())?;
            keep_cookies(&mut cookies, exchange.headers(), &url);

            if let Some(next) = self.redirect(&exchange, &url).filter(|_| hops < MAX_REDIRECTS) {
                self.prepare_redirect(exchange.status(), next.origin() == url.origin());
                (url, hops) = (next, hops + 1);
                continue;
            }
            if exchange.status() == StatusCode::UNAUTHORIZED && !answered && url.authority() == first.authority() {
                answer = login.as_ref().and_then(|login| login.answer(exchange.headers(), &self.method, &url));
                if answer.is_some() {
                    continue;
                }
            }
            let response = Response {
                url: if hops == 0 && !self.url.contains('@') { self.url.to_owned() } else { url.into() },
                redirected: hops > 0,
                status: exchange.status(),
                reason: transport::reason(&exchange),
                headers: exchange.headers().clone(),
                cookies,
            };
            let is_gzip = response.header("content-encoding").is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
            if self.decompress && is_gzip && self.method != Method::HEAD {
                transport.read(exchange, &mut flate2::write::MultiGzDecoder::new(sink))?;
            } else {
                transport.read(exchange, sink)?;
            }
            return Ok(response);
        }
    }

    /// The login that is kept for when the server asks. One that goes out at once becomes a header.
    fn take_login(&mut self, url: &mut Url) -> Option<Login> {
        let in_url = Login::take_from(url);
        let at_once = match self.login.take().or(in_url) {
            Some(login) if !self.force_basic_auth => return Some(login),
            Some(login) => login,
            None => Login::from_netrc(self.netrc.as_ref()?, url.host_str()?)?,
        };
        self.headers.insert(header::AUTHORIZATION, at_once.basic()?);
        None
    }

    fn redirect(&self, exchange: &Exchange, from: &Url) -> Option<Url> {
        let status = exchange.status().as_u16();
        let is_safe = matches!(self.method, Method::GET | Method::HEAD);
        let allowed = match self.redirects {
            Redirects::None => false,
            Redirects::Safe => is_safe,
            Redirects::Urllib => is_safe || (self.method == Method::POST && status <= 303),
            Redirects::All => true,
        };
        let location = exchange.headers().get(header::LOCATION).filter(|_| allowed)?;
        let next = from.join(&String::from_utf8_lossy(location.as_bytes())).ok()?;
        (matches!(status, 301..=303 | 307 | 308) && matches!(next.scheme(), "http" | "https")).then_some(next)
    }

    fn prepare_redirect(&mut self, status: StatusCode, same_origin: bool) {
        for name in &self.unredirected {
            self.headers.remove(name.to_lowercase());
        }
        if !same_origin {
            self.headers.remove(header::AUTHORIZATION);
        }
        if status.as_u16() <= 303 {
            self.body = None;
            self.headers.remove(header::CONTENT_TYPE);
            self.headers.remove(header::CONTENT_LENGTH);
            if self.method == Method::POST || (status.as_u16() != 301 && self.method != Method::HEAD) {
                self.method = Method::GET;
            }
        }
    }
}

impl Response {
    /// A header's values, joined.
    pub(crate) fn header(&self, name: &str) -> Option<String> {
        let values = self.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        Some(values.collect::<Vec<_>>()).filter(|values| !values.is_empty()).map(|values| values.join(", "))
    }

    pub(crate) fn message(&self) -> String {
        match self.status.is_success() {
            true => format!("OK ({} bytes)", self.header("content-length").as_deref().unwrap_or("unknown")),
            false => format!("HTTP Error {}: {}", self.status.as_u16(), self.reason),
        }
    }

    /// The name under which to save the body in a directory.
    pub(crate) fn file_name(&self) -> String {
        let offered = self.header("content-disposition").and_then(|header| parameter(&header, "filename"));
        let path = offered.or_else(|| Some(Url::parse(&self.url).ok()?.path().to_owned())).unwrap_or_default();
        Some(os::paths::basename(&path)).filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("index.html").into()
    }
}

/// A parameter of a header such as `text/html; charset="utf-8"`.
pub(crate) fn parameter(header: &str, name: &str) -> Option<String> {
    let mut parameters = header.split(';').filter_map(|part| part.split_once('='));
    let (_, value) = parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches('"').to_owned())
}

/// The value is not quoted in the error, since it may be a token.
pub(crate) fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    let key = HeaderName::try_from(name).map_err(|_| format!("Invalid header name '{name}'"))?;
    headers.insert(key, HeaderValue::try_from(value).map_err(|_| format!("Invalid header value for '{name}'"))?);
    Ok(())
}

fn read_file(url: &Url, sink: &mut dyn Write) -> Result<Response, String> {
    let path = url.to_file_path().map_err(|()| "file:// scheme is supported only on localhost".to_owned())?;
    let size = std::fs::File::open(&path)
        .and_then(|mut file| io::copy(&mut file, sink))
        .map_err(|error| format!("Request failed: <urlopen error {}: '{}'>", os::errno(&error), path.display()))?;
    Ok(Response {
        url: url.to_string(),
        redirected: false,
        status: StatusCode::OK,
        reason: String::new(),
        headers: HeaderMap::from_iter([(header::CONTENT_LENGTH, size.into())]),
        cookies: Vec::new(),
    })
}

fn keep_cookies(cookies: &mut Vec<Cookie>, headers: &HeaderMap, url: &Url) {
    let host = url.host_str().unwrap_or_default();
    for line in headers.get_all(header::SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
        let Some((name, value)) = line.split(';').next().and_then(|pair| pair.split_once('=')) else { continue };
        cookies.retain(|cookie| cookie.host != host || cookie.name != name.trim());
        if parameter(line, "max-age").is_none_or(|age| age != "0") {
            cookies.push(Cookie { host: host.into(), name: name.trim().into(), value: value.trim().into() });
        }
    }
}

fn add_cookies(headers: &mut HeaderMap, cookies: &[Cookie], url: &Url) {
    let line = cookie_line(cookies.iter().filter(|cookie| url.host_str() == Some(&cookie.host)));
    if let Some(line) = HeaderValue::try_from(line).ok().filter(|line| !line.is_empty()) {
        headers.entry(header::COOKIE).or_insert(line);
    }
}

pub(crate) fn cookie_line<'a>(cookies: impl Iterator<Item = &'a Cookie>) -> String {
    cookies.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect::<Vec<_>>().join("; ")
}
