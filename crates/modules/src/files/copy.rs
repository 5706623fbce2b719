//! `copy`, and the part of it that `template` shares.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use value::{Value, json, value};

use super::attributes::{self, Attributes, Changes};
use super::file::{make_directories, replace_with_link};
use super::write::Draft;
use super::{Place, described};
use crate::os::{self, digest, mode, paths};
use crate::params::joined;

/// Where and how a file is put.
pub(super) const DESTINATION: &[Param] = joined![
    &[
        Param::path("dest"),
        Param::bool("force").default_bool(true),
        Param::bool("backup").default_bool(false),
        Param::bool("follow").default_bool(false),
        Param::str("validate"),
        Param::raw("directory_mode"),
        Param::bool("remote_src").default_bool(false),
    ],
    attributes::PARAMS,
];

pub(crate) const COPY: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.copy",
    summary: "Writes text to a file, or copies a file or a directory.",
    params: joined![
        &[
            Param::path("src"),
            Param::raw("content"),
            Param::str("checksum"),
            Param::bool("decrypt").default_bool(true),
            Param::bool("local_follow"),
        ],
        DESTINATION,
    ],
    effect: Effect::Files,
    run: copy,
    ..ModuleSpec::DEFAULT
};

/// Larger files are left out of a diff.
const MAX_DIFF_BYTES: u64 = 104_448;

/// What is to be written.
pub(super) struct Origin<'a> {
    /// The file that it comes from, if any.
    pub(super) path: Option<&'a Path>,
    /// `None` reads `path` as it goes, whatever its size.
    pub(super) content: Option<&'a [u8]>,
}

fn copy(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (src, dest) = (args.str("src"), Place::new(cx, args.str("dest")));
    let refuse = |message: &str| Err(Failure::new(message));
    match args.get("content") {
        None if src.is_empty() => return refuse("src (or content) is required"),
        _ if dest.written.is_empty() => return refuse("dest is required"),
        Some(_) if !src.is_empty() => return refuse("src and content are mutually exclusive"),
        Some(_) if dest.written.ends_with('/') || dest.is_dir() => {
            return refuse("can not use content with a dir as dest");
        }
        Some(content) => {
            let bytes = match content {
                Value::Bytes(bytes) => bytes.to_vec(),
                Value::List(_) | Value::Map(_) => json::dump(content, &json::Style::PYTHON)?.into_bytes(),
                other => value::python::to_bytes(&other.to_text()),
            };
            return put(cx, args, &Origin { path: None, content: Some(&bytes) }, &dest);
        }
        None => {}
    }
    let source = if args.bool("remote_src") {
        cx.resolve(src)
    } else {
        cx.find_file("files", src).map_err(|failure| failure.at(args.span("src")))?
    };
    if !source.exists() {
        return Err(Failure::new(format!("Source {src} not found")).at(args.span("src")));
    }
    if !source.is_dir() {
        return put_file(cx, args, &source, &dest);
    }
    let top = if src.ends_with('/') { dest.clone() } else { dest.child(paths::basename(src)) };
    let outcome = Outcome::new(copy_tree(cx, args, &source, &top)?).with("src", paths::text(&source));
    match args.bool("remote_src") {
        true => described(
            cx,
            Ok(outcome.with("dest", dest.written).with("md5sum", Value::None).with("checksum", Value::None)),
        ),
        false => Ok(outcome.with("dest", dest.child("").written)),
    }
}

fn copy_tree(cx: &TaskCx<'_>, args: &Args, source: &Path, top: &Place) -> Result<bool, Failure> {
    let follow = args.opt_bool("local_follow").unwrap_or(!args.bool("remote_src"));
    let attributes = Attributes::new(cx, args).with_mode(args.value("directory_mode"));
    // Listed first, since the copy may lie inside its source.
    let entries: Vec<_> = walkdir::WalkDir::new(source).follow_links(follow).sort_by_file_name().into_iter().collect();
    let mut changed = false;
    for entry in entries {
        cx.cancel().check()?;
        let (path, is_link) = match entry {
            Ok(entry) => (entry.path().to_owned(), entry.file_type().is_symlink()),
            // A link that leads nowhere, or in a circle, is copied as a link.
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                Some(path) => (path.to_owned(), true),
                None => return Err(Failure::io("read", source, error)),
            },
        };
        let dest = top.child(&paths::text(path.strip_prefix(source).unwrap_or(&path)));
        changed |= if is_link {
            let target = path.read_link().map_err(|error| Failure::io("read", &path, error))?;
            let differs = dest.read_link().ok().as_ref() != Some(&target);
            if differs && !cx.check_mode() {
                replace_with_link(&dest, &|link| symlink(&target, link)).map_err(dest.cannot("link"))?;
            }
            differs
        } else if path.is_dir() {
            ensure_directory(cx, &attributes, &dest)? || (path != source && attributes.apply(&dest)?)
        } else {
            put_file(cx, args, &path, &dest)?.is_changed()
        };
    }
    Ok(changed)
}

/// Tells whether it was missing.
fn ensure_directory(cx: &TaskCx<'_>, attributes: &Attributes<'_>, dir: &Place) -> Result<bool, Failure> {
    let is_missing = !dir.is_dir();
    if is_missing && !cx.check_mode() {
        make_directories(dir)
            .map_err(dir.cannot("make"))?
            .iter()
            .try_for_each(|made| attributes.apply(made).map(drop))?;
    }
    Ok(is_missing)
}

fn put_file(cx: &TaskCx<'_>, args: &Args, source: &Path, dest: &Place) -> Result<Outcome, Failure> {
    let mut start = Vec::new();
    let read = fs::File::open(source).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map_err(|error| Failure::io("read", source, error))?;
    if !start.is_empty() && !source.is_file() {
        return Err(Failure::new(format!("{} is not a regular file, so it may have no end", source.display())));
    }
    let is_encrypted = args.bool("decrypt") && !args.bool("remote_src") && template::vault::is_encrypted(&start);
    let plain = is_encrypted.then(|| super::source_content(cx, source, true)).transpose()?;
    put(cx, args, &Origin { path: Some(source), content: plain.as_deref() }, dest)
}

/// Makes `dest`, or the file of the origin's name inside it, hold the origin's content.
pub(super) fn put(cx: &TaskCx<'_>, args: &Args, origin: &Origin<'_>, dest: &Place) -> Result<Outcome, Failure> {
    let source = origin.path.map(paths::text).unwrap_or_default();
    let is_dir = dest.written.ends_with('/') || dest.is_dir();
    let file = if is_dir { dest.child(paths::basename(&source)) } else { dest.clone() };
    let file = if args.bool("follow") { file.followed() } else { file };
    if file.exists() && !args.bool("force") {
        return Ok(Outcome::unchanged().with("dest", &dest.written).with("src", source));
    }
    let unreadable = |error| Failure::io("read", Path::new(&source), error);
    let sum = |algorithm| origin.open().and_then(|mut content| digest::of(algorithm, &mut content)).map_err(unreadable);
    let checksum = sum("sha1")?;
    if let Some(expected) = args.opt_str("checksum").filter(|expected| !expected.is_empty() && *expected != checksum) {
        let failure = Failure::new("Copied file does not match the expected checksum. Transfer failed.");
        return Err(failure.with("checksum", checksum).with("expected_checksum", expected));
    }
    let mut attributes = Attributes::new(cx, args);
    if attributes.mode == "preserve" {
        attributes.mode =
            origin.path.and_then(|path| path.metadata().ok()).map(|metadata| metadata.mode() & mode::BITS).into();
    }

    let is_current =
        file.is_file() && !file.is_symlink() && digest::of_file("sha1", &file).is_ok_and(|old| old == checksum);
    let mut outcome = Outcome::new(!is_current);
    if !args.bool("remote_src") {
        if is_current {
            let mut changes = Changes::of(&file);
            let outcome = Outcome::new(attributes.apply_noting(&file, &mut changes)?).with("diff", changes.into_diff());
            return described(
                cx,
                Ok(outcome.with("path", &file.written).with("checksum", checksum).with("dest", file.written)),
            );
        }
        outcome.set("diff", Vec::from_iter(cx.diff_mode().then(|| diff(&file, origin))));
        if cx.check_mode() {
            return Ok(outcome);
        }
    }
    if !is_current && !cx.check_mode() {
        if is_dir {
            ensure_directory(cx, &attributes.with_mode(args.value("directory_mode")), dest)?;
        }
        let backup = write(cx, args, &mut origin.open().map_err(unreadable)?, &file).map_err(|failure| {
            failure.with_fields(outcome.fields()).with("changed", false).with("checksum", &checksum)
        })?;
        backup.into_iter().for_each(|path| outcome.set("backup_file", path));
    }
    let outcome = outcome.with("changed", attributes.apply(&file)? || !is_current).with("md5sum", sum("md5")?);
    described(cx, Ok(outcome.with("dest", file.written).with("src", &source).with("checksum", checksum)))
}

fn write(cx: &TaskCx<'_>, args: &Args, content: &mut dyn Read, file: &Place) -> Result<Option<String>, Failure> {
    let draft = Draft::new(args, file, content)?;
    if let Some(output) = draft.objection(cx, args)? {
        let failure = Failure::new("failed to validate").with("exit_status", output.code);
        return Err(failure.with("stdout", output.stdout()).with("stderr", output.stderr()));
    }
    draft.commit(args)
}

fn diff(dest: &Place, origin: &Origin<'_>) -> Value {
    let start = |content: io::Result<Box<dyn Read + '_>>| {
        let mut bytes = os::Capped::default();
        let _ = content.and_then(|content| io::copy(&mut content.take(MAX_DIFF_BYTES + 1), &mut bytes));
        bytes.0
    };
    let old = Origin { path: Some(dest).filter(|dest| dest.is_file()).map(|dest| &**dest), content: None };
    let header = origin.path.map_or_else(|| "dynamically generated".to_owned(), paths::text);
    let mut diff = value!({"after_header": header});
    diff.make_map().extend(dest.exists().then_some(("before_header", &dest.written)));
    for (side, short, bytes) in [("before", "dst", start(old.open())), ("after", "src", start(origin.open()))] {
        let (key, value) = match bytes {
            _ if bytes.len() as u64 > MAX_DIFF_BYTES => (format!("{short}_larger"), MAX_DIFF_BYTES.into()),
            _ if bytes.contains(&0) => (format!("{short}_binary"), 1.into()),
            _ => (side.to_owned(), Value::from(String::from_utf8_lossy(&bytes))),
        };
        diff.make_map().insert(key, value);
    }
    diff
}

impl Origin<'_> {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match (self.content, self.path) {
            (None, Some(path)) => Box::new(fs::File::open(path)?),
            (content, _) => Box::new(content.unwrap_or_default()),
        })
    }
}
