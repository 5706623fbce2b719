//! The cluster's errors in the collections' words, which roles match on, with hints of our own.

use std::sync::LazyLock;

use cluster::{ApiError, Error};
use engine::{Failure, MASK};
use fancy_regex::Regex;
use value::python::bytes_repr;

/// As in `Failed to create object: b'{"kind":"Status",...}'`, with the HTTP reason phrase as `reason`.
pub(super) fn of(start: &str, error: &Error) -> Failure {
    let failure = worded(format!("{start}: {}", cause(error)), error);
    match error.as_api() {
        Some(refusal) => failure.with("reason", refusal.reason),
        None => failure,
    }
}

pub(super) fn of_read(error: &Error) -> Failure {
    of("Failed to retrieve requested object", error)
}

/// As [`of`], with the HTTP status too.
pub(super) fn with_status(start: &str, error: &Error) -> Failure {
    let failure = of(start, error);
    match error.code() {
        Some(code) => failure.with("status", code).with("error", code),
        None => failure,
    }
}

/// A message of the caller's own, with what we can say about the error.
pub(super) fn worded(message: String, error: &Error) -> Failure {
    let failure = Failure::new(message);
    match error.hint().map(str::to_owned).or_else(|| hint(error.as_api()?)) {
        Some(hint) => failure.hint(hint),
        None => failure,
    }
}

pub(super) fn unknown_kind(api_version: &str, kind: &str) -> Failure {
    let message =
        format!("Failed to find exact match for {api_version}.{kind} by [kind, name, singularName, shortNames]");
    Failure::new(message).hint("check `api_version` and `kind`, and that the kind's CRD is installed")
}

/// How Python's client prints one of its exceptions, less the headers and the traceback.
pub(super) fn exception(error: &Error) -> String {
    match error.as_api() {
        Some(refusal) => format!("{}\nReason: {}\nHTTP response body: {}", refusal.code, refusal.reason, cause(error)),
        None => error.to_string(),
    }
}

fn cause(error: &Error) -> String {
    error.as_api().map_or_else(|| error.to_string(), |refusal| bytes_repr(refusal.body.as_bytes()))
}

/// The server quotes the whole object when it cannot decode the result of a patch. For a Secret, that quote must go.
pub(super) fn without_echo(error: Error) -> Error {
    const START: &str = r#"Invalid value: \""#;
    let Some(refusal) = error.as_api() else { return error };
    let mut parts = refusal.body.split(START);
    let mut body = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let end = part.match_indices(r#"\": "#).map(|(at, _)| at).find(|at| part[..*at].ends_with(['}', ']']));
        let echo = end.filter(|_| part.starts_with('{') || part.starts_with("map["));
        body.extend([START, echo.map_or("", |_| MASK), &part[echo.unwrap_or(0)..]]);
    }
    Error::Api(ApiError { code: refusal.code, reason: refusal.reason, body }.into())
}

fn hint(refusal: &ApiError) -> Option<String> {
    /// For a built-in kind, a custom resource and a server-side apply.
    static WANTS_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"cannot unmarshal string into Go struct field \w*\.(\S+) of type u?int",
            r#"(\S+) in body must be of type (?:integer|number): "string""#,
            r"\.(\S+): expected numeric \(int or float\), got string",
        ];
        Regex::new(&patterns.join("|")).expect("the patterns are valid")
    });
    let message = refusal.message();
    if refusal.code == 403 && message.contains(" cannot ") {
        return Some("add the verb to the Role or ClusterRole that this runs under".into());
    }
    let found = WANTS_NUMBER.captures(&message).ok()??;
    let field = found.iter().skip(1).flatten().next()?.as_str();
    Some(format!(
        "`{field}` must be a number, but a quoted template gives text, even with `| int`: write the definition as \
         YAML text or a template file, where the number needs no quotes, or set `jinja2_native`"
    ))
}
