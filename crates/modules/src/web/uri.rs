//! `uri`.

use std::time::Instant;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, Rule, TaskCx};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use value::{Map, Value, json, value};

use super::body;
use crate::files::attributes::{self, Attributes};
use crate::files::write::Draft;
use crate::files::{Place, described};
use crate::http::{self, Request, Response};
use crate::os::Capped;
use crate::params::joined;

pub(crate) const URI: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.uri",
    summary: "Sends an HTTP request. `status_code` defaults to 200.",
    params: joined![
        &[
            Param::str("url").required(),
            Param::str("method").default_str("GET"),
            Param::raw("body"),
            Param::str("body_format").choices(&["form-urlencoded", "json", "raw", "form-multipart"]).default_str("raw"),
            Param::path("src"),
            Param::bool("remote_src").default_bool(false),
            Param::list("status_code").elements(ParamType::Int),
            Param::bool("return_content").default_bool(false),
            Param::str("follow_redirects")
                .choices(&["all", "no", "none", "safe", "urllib2", "yes"])
                .default_str("safe"),
            Param::int("timeout").default_int(30),
            Param::path("dest"),
            Param::path("creates"),
            Param::path("removes"),
        ],
        super::PARAMS,
        attributes::PARAMS,
    ],
    rules: &[Rule::MutuallyExclusive(&["body", "src"])],
    effect: Effect::ReadOnly,
    run: uri,
    ..ModuleSpec::DEFAULT
};

fn uri(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    if cx.check_mode() {
        return Ok(Outcome::skipped("This action (uri) does not support check mode."));
    }
    for (name, excuses, state) in [("creates", true, "exists"), ("removes", false, "does not exist")] {
        if let Some(path) = args.opt_str(name).filter(|path| Place::new(cx, path).exists() == excuses) {
            return Ok(Outcome::unchanged().with("stdout", format!("skipped, since '{path}' {state}")));
        }
    }
    let dest = args.opt_str("dest").map(|dest| Place::new(cx, dest));
    let request = prepare(cx, args, dest.as_ref())?;
    let (started, mut body) = (Instant::now(), Capped::default());
    let response = super::send(cx, request, &mut body).inspect_err(|_| body.0 = Vec::new());

    let mut result = match &response {
        Ok(response) => fields(response, args.str("url")),
        Err(message) => {
            Map::new().with("redirected", false).with("url", args.str("url")).with("status", -1).with("msg", message)
        }
    };
    result = result.with("elapsed", started.elapsed().as_secs()).with("changed", false);
    let expected = args.get("status_code").cloned().unwrap_or_else(|| value!([200]));
    let is_expected = expected.items().contains(&result["status"]);
    if let (Ok(response), Some(dest)) = (&response, dest) {
        let file = if dest.is_dir() { dest.child(&response.file_name()) } else { dest };
        if is_expected && response.status != 304 {
            Draft::new(args, &file, &mut &body.0[..])?.commit(args)?;
            Attributes::new(cx, args).apply(&file)?;
            result.insert("changed", true);
        }
        result.insert("path", file.written);
    }

    let content_type = result["content_type"].as_str().unwrap_or_default().to_lowercase();
    let text = match http::parameter(&content_type, "charset").as_deref() {
        Some("iso-8859-1" | "latin-1" | "latin1") => body.0.iter().copied().map(char::from).collect(),
        _ => String::from_utf8_lossy(&body.0),
    };
    let subtype = content_type.split(';').next().and_then(|kind| kind.trim().rsplit(['/', '+']).next());
    if matches!(subtype, Some("json" | "javascript")) {
        match json::parse(&*text) {
            Err(error) if error.is_limit() => return Err(Failure::new(format!("cannot read the response: {error}"))),
            parsed => result.extend(parsed.ok().map(|parsed| ("json", parsed))),
        }
    }
    result.extend(args.bool("return_content").then_some(("content", text)));
    if is_expected {
        return described(cx, Ok(result.into()));
    }
    let cause = result.remove("msg").unwrap_or_default();
    described(
        cx,
        Err(Failure::new(format!("Status code was {} and not {expected}: {cause}", result["status"]))
            .with_fields(&result)),
    )
}

fn prepare<'a>(cx: &TaskCx<'_>, args: &'a Args, dest: Option<&Place>) -> Result<Request<'a>, Failure> {
    let mut request = super::request(cx, args, args.str("url"))?;
    let method = args.str("method").to_uppercase();
    let method =
        Method::from_bytes(method.as_bytes()).ok().filter(|_| method.bytes().all(|letter| letter.is_ascii_uppercase()));
    request.method = method
        .ok_or_else(|| Failure::new("Parameter 'method' needs to be a single word in uppercase, like GET or POST."))?;
    if !request.method.is_safe() {
        cx.permit(Effect::External)?;
    }
    if let Some(dest) = dest {
        cx.permit(Effect::Files)?;
        if !args.bool("force") {
            super::only_if_newer(&mut request, dest);
        }
    }
    if let Some((bytes, content_type)) = body::encode(cx, args)? {
        if args.str("body_format") == "form-multipart" || !request.headers.contains_key(CONTENT_TYPE) {
            http::set_header(&mut request.headers, CONTENT_TYPE.as_str(), &content_type).map_err(Failure::new)?;
        }
        request.body = Some(bytes);
    }
    Ok(request)
}

fn fields(response: &Response, url: &str) -> Map {
    // The server's headers share the result with our fields, and must not pass for those that steer the run.
    const RESERVED: [&str; 6] = ["failed", "skipped", "rc", "warnings", "ansible_facts", "path"];
    let mut fields = Map::new();
    for name in response.headers.keys().map(|name| name.as_str()) {
        let key = name.replace('-', "_");
        fields.extend((!RESERVED.contains(&&*key)).then(|| (key, response.header(name))));
    }
    let location = fields["location"].as_str().and_then(|location| url::Url::parse(url).ok()?.join(location).ok());
    fields.extend(location.map(|location| ("location", String::from(location))));
    if response.status.is_success() {
        let cookies: Value = response.cookies.iter().map(|cookie| (&cookie.name, &cookie.value)).collect();
        fields = fields.with("cookies_string", http::cookie_line(response.cookies.iter())).with("cookies", cookies);
    }
    let fields = fields.with("redirected", response.redirected).with("url", &response.url);
    fields.with("status", response.status.as_u16()).with("msg", response.message())
}
