//! Lookups of what surrounds a task: variables, the environment, programs and URLs.

use engine::{Param, TaskCx};
use template::regex::{Flags, Regex};
use template::{Error, Host, Templar};
use value::{Map, Value, python};

use super::{Found, each, options};
use crate::os::Capped;
use crate::params::joined;
use crate::programs::{self, SHELL};
use crate::web;

pub(super) fn vars(cx: &TaskCx<'_>, templar: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    each(terms, |term| {
        let name = identifier(term)?;
        let missing = || Error::undefined(format!("No variable found with this name: {name}"));
        let found = templar.variable(name).transpose().or_else(|| Some(templar.template(&cx.host_variable(name)?)));
        match found.unwrap_or_else(|| Err(missing())) {
            Err(error) if error.is_undefined() && !given["default"].is_none() => Ok(given["default"].clone()),
            found => found,
        }
    })
}

pub(super) fn varnames(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let mut names = Vec::new();
    for term in terms {
        let regex = Regex::new(identifier(term)?, Flags::default())?;
        for name in cx.variable_names() {
            names.extend(regex.search(&name)?.map(|_| Value::from(&name)));
        }
    }
    Ok(names)
}

fn identifier(term: &Value) -> Result<&str, Error> {
    term.as_str()
        .ok_or_else(|| Error::new(format!("Invalid setting identifier: it is not a string, but {}", term.type_name())))
}

pub(super) fn env(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    each(terms, |term| {
        let name = identifier(term)?.split_whitespace().next().unwrap_or_default();
        // A run's kubeconfig is made only when something asks for it.
        let granted = name.ends_with("KUBECONFIG").then(|| programs::child_environment(cx)).transpose()?;
        match (granted.as_ref().unwrap_or(cx.environment()).get(name), given.get("default")) {
            (Some(value), _) => Ok(value.into()),
            (None, Some(Value::Object(_))) => {
                Err(Error::undefined(format!("The \"env\" lookup, found an undefined variable: {name}")))
            }
            (None, default) => Ok(default.cloned().unwrap_or("".into())),
        }
    })
}

pub(super) fn pipe(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    each(terms, |term| Ok(printed_by(cx, "pipe", term)?.trim_end_matches(python::is_space).into()))
}

pub(super) fn lines(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let outputs = terms.iter().map(|term| printed_by(cx, "lines", term)).collect::<Result<Vec<_>, _>>()?;
    python::check_parts(outputs.iter().flat_map(|output| output.lines()))?;
    Ok(outputs.iter().flat_map(|output| output.lines()).map(Value::from).collect())
}

fn printed_by(cx: &TaskCx<'_>, lookup: &str, line: &Value) -> Result<String, Error> {
    let output = programs::run(cx, cx.command(SHELL)?.arg("-c").arg(&*line.to_text()), b"")?;
    if output.code == 0 {
        return Ok(output.stdout());
    }
    let failure = engine::Failure::new(format!("lookup_plugin.{lookup}({line}) returned {}", output.code));
    Err(output.stderr().lines().next_back().into_iter().fold(failure, engine::Failure::note).into())
}

pub(super) fn url(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    const OPTIONS: &[Param] = joined![
        &[Param::bool("split_lines").default_bool(true), Param::float("timeout"), Param::str("follow_redirects")],
        web::PARAMS
    ];
    let args = options(cx, "url", OPTIONS, given)?;
    let mut found = Vec::new();
    for url in terms.iter().map(Value::to_text) {
        let mut body = Capped::default();
        let response = web::send(cx, web::request(cx, &args, &url)?, &mut body);
        let response = response.map_err(|cause| Error::new(format!("Failed lookup url for {url} : {cause}")))?;
        if !response.status.is_success() {
            return Err(Error::new(format!("Received HTTP error for {url} : {}", response.message())));
        }
        let text = String::from_utf8_lossy(&body.0);
        if args.bool("split_lines") {
            python::check_parts(text.lines())?;
            found.extend(text.lines().map(Value::from));
        } else {
            found.push(text.into());
        }
    }
    Ok(found)
}
