//! `slurp` and `tempfile`.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};

use super::{Place, described};
use crate::os::{self, paths};

pub(crate) const SLURP: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.slurp",
    summary: "Reads a file, as base64.",
    params: &[Param::path("src").alias("path").required()],
    effect: Effect::ReadOnly,
    run: slurp,
    ..ModuleSpec::DEFAULT
};

pub(crate) const TEMPFILE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.tempfile",
    summary: "Makes a temporary file or directory, which stays until a task removes it.",
    params: &[
        Param::str("state").choices(&["file", "directory"]).default_str("file"),
        Param::path("path"),
        Param::str("prefix").default_str("ansible."),
        Param::str("suffix"),
    ],
    supports_check_mode: false,
    effect: Effect::Files,
    run: |cx, args| described(cx, temporary(cx, args)),
    ..ModuleSpec::DEFAULT
};

fn slurp(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let source = Place::new(cx, args.str("src"));
    let content = os::read(&source).map_err(|error| {
        let message = match error.kind() {
            ErrorKind::NotFound => format!("file not found: {source}"),
            ErrorKind::PermissionDenied => format!("file is not readable: {source}"),
            ErrorKind::IsADirectory => format!("source is a directory and must be a file: {source}"),
            _ => format!("unable to slurp file: {}", os::errno(&error)),
        };
        Failure::new(message).at(args.span("src"))
    })?;
    let outcome = Outcome::unchanged().with("content", BASE64_STANDARD.encode(content));
    Ok(outcome.with("source", source.written).with("encoding", "base64"))
}

fn temporary(cx: &TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    // Python's letters: roles put these names into those of objects and hosts.
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let random = getrandom::u64().map_err(|error| Failure::new(error.to_string()))?.to_le_bytes();
    let letters = random.map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
    let name = format!("{}{}{}", args.str("prefix"), String::from_iter(letters), args.str("suffix"));

    let dir = cx.resolve(args.opt_str("path").or(cx.env_var("TMPDIR")).unwrap_or("/tmp"));
    let mut builder = tempfile::Builder::new();
    builder.prefix(&name).rand_bytes(0).disable_cleanup(true);
    let path = match args.str("state") {
        "file" => builder.tempfile_in(&dir).map(|file| file.path().to_owned()),
        _ => builder.permissions(PermissionsExt::from_mode(0o700)).tempdir_in(&dir).map(|dir| dir.path().to_owned()),
    };
    let path = path.map_err(|error| Failure::new(os::errno(&error)))?;
    Ok(Outcome::changed().with("path", paths::text(&paths::normalize(&path))))
}
