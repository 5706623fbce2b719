//! Modules that speak HTTP, and how their arguments become a request.

mod body;
pub(crate) mod get_url;
pub(crate) mod uri;

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use engine::{Args, Failure, Param, ParamType, TaskCx};
use reqwest::Method;
use reqwest::header::HeaderMap;

use crate::files::Place;
use crate::http::{self, Connection, Login, Redirects, Request, Response};
use crate::os;

pub(crate) const PARAMS: &[Param] = &[
    Param::dict("headers"),
    Param::list("unredirected_headers").elements(ParamType::Str),
    Param::str("url_username").alias("user").alias("username"),
    Param::str("url_password").alias("password").no_log(),
    Param::bool("force_basic_auth").default_bool(false),
    Param::bool("use_netrc").default_bool(true),
    Param::bool("validate_certs").default_bool(true),
    Param::path("ca_path"),
    Param::path("client_cert"),
    Param::path("client_key"),
    Param::bool("use_proxy").default_bool(true),
    Param::path("unix_socket"),
    Param::bool("force").default_bool(false),
    Param::bool("decompress").default_bool(true),
    Param::str("http_agent").default_str("ansible-httpget"),
    Param::list("ciphers").unsupported(),
    Param::bool("use_gssapi").unsupported(),
];

/// A GET, with those of [`PARAMS`] and `timeout` that the task's module has.
pub(crate) fn request<'a>(cx: &TaskCx<'_>, args: &Args, url: &'a str) -> Result<Request<'a>, Failure> {
    if let Some(password) = url::Url::parse(url).ok().as_ref().and_then(url::Url::password) {
        cx.secrets().add(&password.into());
    }
    let mut headers = HeaderMap::new();
    let mut set = |name: &str, value: &str| http::set_header(&mut headers, name, value).map_err(Failure::new);
    set("user-agent", args.opt_str("http_agent").unwrap_or("ansible-httpget"))?;
    set("accept-encoding", "identity")?;
    set("connection", "close")?;
    if args.bool("force") {
        set("cache-control", "no-cache")?;
    }
    for (name, value) in args.map("headers").into_iter().flatten() {
        set(&name.to_text(), &value.to_text())?;
    }
    let user = args.opt_str("url_username").filter(|user| !user.is_empty());
    let netrc = cx.env_var("NETRC").map(Into::into).or_else(|| Some(Path::new(cx.env_var("HOME")?).join(".netrc")));
    Ok(Request {
        method: Method::GET,
        url,
        headers,
        unredirected: args.strs("unredirected_headers").map(str::to_owned).collect(),
        body: None,
        login: user.map(|user| Login { user: user.into(), password: args.str("url_password").into() }),
        force_basic_auth: args.bool("force_basic_auth"),
        netrc: netrc.filter(|_| args.opt_bool("use_netrc") != Some(false)),
        redirects: match args.opt_str("follow_redirects") {
            Some("no" | "none") => Redirects::None,
            Some("safe") => Redirects::Safe,
            Some("yes" | "all") => Redirects::All,
            _ => Redirects::Urllib,
        },
        decompress: args.opt_bool("decompress") != Some(false),
        timeout: Duration::try_from_secs_f64(args.opt_float("timeout").unwrap_or(10.0)).unwrap_or_default(),
        connection: connection(cx, args)?,
    })
}

fn connection(cx: &TaskCx<'_>, args: &Args) -> Result<Connection, Failure> {
    let read = |path: &str| {
        let place = Place::new(cx, path);
        os::read(&place).map_err(place.cannot("read"))
    };
    let path = |name| args.opt_str(name).filter(|path| !path.is_empty());
    let identity =
        [path("client_cert"), path("client_key")].into_iter().flatten().map(read).collect::<Result<Vec<_>, _>>()?;
    let own_authorities = cx.task_env().iter().rev().find(|(name, _)| name == "SSL_CERT_FILE").map(|(_, path)| &**path);
    let proxy = |name: &str| {
        let value = cx.env_var(name).or(cx.env_var(&name.to_uppercase()));
        value.filter(|value| !value.is_empty() && args.opt_bool("use_proxy") != Some(false)).map(str::to_owned)
    };
    // reqwest takes `*` for every name, but for no address.
    let is_direct = proxy("no_proxy").is_some_and(|hosts| hosts == "*");
    let proxy = |name: &str| proxy(name).filter(|_| !is_direct);
    Ok(Connection {
        insecure: !args.bool("validate_certs"),
        authorities: path("ca_path").or(own_authorities).map(read).transpose()?,
        identity: path("client_cert").map(|_| identity.join(&b'\n')),
        unix_socket: path("unix_socket").map(|path| cx.resolve(path)),
        http_proxy: proxy("http_proxy"),
        https_proxy: proxy("https_proxy"),
        no_proxy: proxy("no_proxy"),
    })
}

pub(crate) fn send(cx: &TaskCx<'_>, request: Request<'_>, sink: &mut dyn Write) -> Result<Response, String> {
    request.send(sink, &|| cx.cancel().is_cancelled())
}

/// Asks for the content only if it is newer than `file`.
fn only_if_newer(request: &mut Request<'_>, file: &Place) {
    let modified =
        file.metadata().ok().filter(|metadata| metadata.is_file()).and_then(|metadata| metadata.modified().ok());
    let date = modified
        .and_then(|time| jiff::Timestamp::try_from(time).ok())
        .map(|time| time.strftime("%a, %d %b %Y %H:%M:%S GMT"));
    if let Some(date) = date.and_then(|date| date.to_string().try_into().ok()) {
        request.headers.entry(reqwest::header::IF_MODIFIED_SINCE).or_insert(date);
    }
}
