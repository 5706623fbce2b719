//! `get_url`.

use std::fs::File;
use std::io::{self, Seek};
use std::time::Instant;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use reqwest::Method;
use value::{Map, Value};

use crate::files::attributes::{self, Attributes};
use crate::files::write::Draft;
use crate::files::{Place, described};
use crate::http::{Request, Response};
use crate::os::{Capped, digest, paths};
use crate::params::joined;

pub(crate) const GET_URL: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.get_url",
    summary: "Downloads a file.",
    params: joined![
        &[
            Param::str("url").required(),
            Param::path("dest").required(),
            Param::str("checksum"),
            Param::bool("backup").default_bool(false),
            Param::int("timeout").default_int(10),
            Param::path("tmp_dest"),
        ],
        super::PARAMS,
        attributes::PARAMS,
    ],
    effect: Effect::Files,
    run: |cx, args| {
        let result =
            get_url(cx, args).map_err(|failure| failure.with("url", args.str("url")).with("dest", args.str("dest")));
        described(cx, result)
    },
    ..ModuleSpec::DEFAULT
};

fn get_url(cx: &TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (url, dest, attributes) = (args.str("url"), Place::new(cx, args.str("dest")), Attributes::new(cx, args));
    let result =
        Map::new().with("checksum_dest", Value::None).with("checksum_src", Value::None).with("dest", &dest.written);
    let mut outcome = Outcome::from(result.with("changed", false).with("elapsed", 0).with("url", url));
    let checksum = wanted_checksum(cx, args)?;
    let mut request = super::request(cx, args, url)?;
    match &checksum {
        _ if args.bool("force") || !dest.is_file() => {}
        Some((algorithm, wanted)) if digest::of_file(algorithm, &dest).map_err(dest.cannot("read"))? == *wanted => {
            let changed = attributes.apply(&dest)?;
            let message =
                if changed { "file already exists but file attributes changed" } else { "file already exists" };
            return Ok(outcome.with("changed", changed).with("msg", message));
        }
        Some(_) => {}
        None => super::only_if_newer(&mut request, &dest),
    }
    if cx.check_mode() {
        request.method = Method::HEAD;
    }
    let started = Instant::now();
    let (response, content) = fetch(cx, args, request)?;
    outcome = outcome.with("elapsed", started.elapsed().as_secs()).with("msg", response.message());
    if response.status == 304 {
        return Ok(outcome.with("status_code", 304));
    }

    let file = if dest.is_dir() { dest.child(&response.file_name()) } else { dest };
    let rewound = || (&content).rewind().map(|()| &content);
    let sum =
        |algorithm| rewound().and_then(|mut content| digest::of(algorithm, &mut content)).map_err(file.cannot("check"));
    let (new, old) = (sum("sha1")?, digest::of_file("sha1", &file).ok());
    let differs = old.as_ref() != Some(&new);
    outcome = outcome.with("dest", &file.written).with("checksum_src", new).with("checksum_dest", old);
    if cx.check_mode() {
        return Ok(outcome.with("changed", differs));
    }
    if let Some((algorithm, wanted)) = &checksum
        && let actual = sum(algorithm)?
        && actual != *wanted
    {
        return Err(Failure::new(format!("The checksum for {file} did not match {wanted}; it was {actual}.")));
    }
    if differs {
        let backup = Draft::new(args, &file, &mut rewound().map_err(file.cannot("write"))?)?.commit(args)?;
        backup.into_iter().for_each(|path| outcome.set("backup_file", path));
    }
    Ok(outcome
        .with("changed", attributes.apply(&file)? || differs)
        .with("md5sum", sum("md5")?)
        .with("status_code", 200))
}

/// The content at `url`, in a file that has no name.
pub(crate) fn download(cx: &TaskCx<'_>, args: &Args, url: &str) -> Result<File, Failure> {
    let (_, mut content) = fetch(cx, args, super::request(cx, args, url)?)?;
    content.rewind().map(|()| content).map_err(|error| Failure::new(error.to_string()))
}

fn fetch(cx: &TaskCx<'_>, args: &Args, request: Request<'_>) -> Result<(Response, File), Failure> {
    let dir = args.opt_str("tmp_dest").map_or_else(std::env::temp_dir, |dir| cx.resolve(dir));
    let mut content = tempfile::tempfile_in(&dir).map_err(|error| Failure::io("make a file in", &dir, error))?;
    Ok((succeed(cx, request, &mut content)?, content))
}

fn succeed(cx: &TaskCx<'_>, request: Request<'_>, sink: &mut dyn io::Write) -> Result<Response, Failure> {
    let response = super::send(cx, request, sink).map_err(Failure::new)?;
    match response.status.as_u16() {
        200 | 304 => Ok(response),
        status => {
            let failure = Failure::new("Request failed").note(response.message());
            Err(failure.with("status_code", status).with("response", response.message()))
        }
    }
}

/// The algorithm and the digest. The task may give, in place of the digest, the address of a list of them.
fn wanted_checksum<'a>(cx: &TaskCx<'_>, args: &'a Args) -> Result<Option<(&'a str, String)>, Failure> {
    let Some(written) = args.opt_str("checksum").filter(|written| !written.is_empty()) else { return Ok(None) };
    let parts = written.split_once(':');
    let (algorithm, given) =
        parts.ok_or_else(|| Failure::new("The checksum parameter has to be in format <algorithm>:<checksum>"))?;
    let mut digest = given.to_owned();
    if given.contains("://") {
        let mut list = Capped::default();
        succeed(cx, super::request(cx, args, given)?, &mut list)?;
        let (list, name) =
            (String::from_utf8_lossy(&list.0), paths::basename(args.str("url").split('?').next().unwrap_or_default()));
        let mut entries = list.lines().filter_map(|line| line.split_once(' '));
        let named =
            entries.find(|(_, file)| file.trim_start_matches([' ', '*', '.', '/']) == name).map(|(digest, _)| digest);
        let found = named.or(Some(list.trim()).filter(|only| !only.contains(char::is_whitespace)));
        digest = found
            .ok_or_else(|| Failure::new(format!("Unable to find a checksum for file '{name}' in '{given}'")))?
            .to_owned();
    }
    digest.retain(char::is_alphanumeric);
    if digest.is_empty() || !digest.chars().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Failure::new("The checksum format is invalid"));
    }
    Ok(Some((algorithm, digest.to_lowercase())))
}
