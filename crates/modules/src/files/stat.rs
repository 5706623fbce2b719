//! `stat`.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use rustix::fs::Access;
use value::{Map, value};

use super::Place;
use crate::os::accounts::Accounts;
use crate::os::{self, digest, mode, paths};
use crate::programs;

pub(crate) const STAT: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.stat",
    summary: "Tells whether a path exists, and what it is. The MIME type is `unknown` unless `get_mime` is given.",
    params: &[
        Param::path("path").alias("dest").alias("name").required(),
        Param::bool("follow").default_bool(false),
        Param::bool("get_checksum").default_bool(true),
        Param::str("checksum_algorithm")
            .alias("checksum")
            .alias("checksum_algo")
            .choices(digest::ALGORITHMS)
            .default_str("sha1"),
        Param::bool("get_mime").alias("mime").alias("mime_type").alias("mime-type"),
        Param::bool("get_attributes").alias("attr").alias("attributes").default_bool(true),
    ],
    effect: Effect::ReadOnly,
    run: stat,
    ..ModuleSpec::DEFAULT
};

fn stat(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let place = Place::new(cx, args.str("path"));
    let metadata = match if args.bool("follow") { place.metadata() } else { place.symlink_metadata() } {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Outcome::unchanged().with("stat", value!({"exists": false})));
        }
        other => other.map_err(|error| Failure::new(os::reason(&error)))?,
    };
    let may = |access| rustix::fs::access(&*place, access).is_ok();
    let mut stat = fields(&place.written, &metadata)
        .with("exists", true)
        .with("blocks", metadata.blocks())
        .with("block_size", metadata.blksize())
        .with("device_type", metadata.rdev())
        .with("readable", may(Access::READ_OK))
        .with("writeable", may(Access::WRITE_OK))
        .with("executable", may(Access::EXEC_OK));
    if metadata.is_symlink() {
        stat.insert("lnk_source", paths::text(&paths::realpath(&place)));
        stat.insert("lnk_target", paths::text(&place.read_link().unwrap_or_default()));
    }
    stat.extend(Accounts::users().name_of(metadata.uid()).map(|name| ("pw_name", name)));
    stat.extend(Accounts::groups().name_of(metadata.gid()).map(|name| ("gr_name", name)));
    if metadata.is_file() && may(Access::READ_OK) && args.bool("get_checksum") {
        stat.insert("checksum", digest::of_file(args.str("checksum_algorithm"), &place).map_err(place.cannot("read"))?);
    }
    if args.opt_bool("get_mime") != Some(false) {
        let known = args.bool("get_mime").then(|| mime_type(cx, &place)).flatten();
        let (mime_type, charset) = known.unwrap_or(("unknown".into(), "unknown".into()));
        stat = stat.with("mimetype", mime_type).with("charset", charset);
    }
    if args.bool("get_attributes") {
        stat = stat.with("version", value!(null)).with("attributes", value!([])).with("attr_flags", "");
    }
    Ok(Outcome::unchanged().with("stat", stat))
}

fn mime_type(cx: &TaskCx<'_>, place: &Place) -> Option<(String, String)> {
    let output =
        programs::run(cx, cx.command("file").ok()?.args(["--brief", "--mime"]).arg(&**place), b"").ok()?.stdout();
    output.trim().split_once("; charset=").map(|(mime_type, charset)| (mime_type.to_owned(), charset.to_owned()))
}

/// What `stat` and `find` both tell.
pub(super) fn fields(path: &str, metadata: &Metadata) -> Map {
    const FLAGS: [&str; 12] =
        ["xoth", "woth", "roth", "xgrp", "wgrp", "rgrp", "xusr", "wusr", "rusr", "", "isgid", "isuid"];
    let (kind, [accessed, modified, changed]) = (metadata.file_type(), times(metadata));
    let mut fields = Map::with_capacity(48)
        .with("path", path)
        .with("mode", format!("{:04o}", metadata.mode() & mode::BITS))
        .with("isdir", kind.is_dir())
        .with("ischr", kind.is_char_device())
        .with("isblk", kind.is_block_device())
        .with("isreg", kind.is_file())
        .with("isfifo", kind.is_fifo())
        .with("islnk", kind.is_symlink())
        .with("issock", kind.is_socket())
        .with("uid", metadata.uid())
        .with("gid", metadata.gid())
        .with("size", metadata.len())
        .with("inode", metadata.ino())
        .with("dev", metadata.dev())
        .with("nlink", metadata.nlink())
        .with("atime", accessed)
        .with("mtime", modified)
        .with("ctime", changed);
    let flags = FLAGS.into_iter().enumerate().filter(|(_, name)| !name.is_empty());
    fields.extend(flags.map(|(bit, name)| (name, metadata.mode() >> bit & 1 == 1)));
    fields
}

/// When it was accessed, modified and changed, in seconds.
pub(crate) fn times(metadata: &Metadata) -> [f64; 3] {
    let accessed = (metadata.atime(), metadata.atime_nsec());
    [accessed, (metadata.mtime(), metadata.mtime_nsec()), (metadata.ctime(), metadata.ctime_nsec())]
        .map(|(seconds, nanoseconds)| seconds as f64 + nanoseconds as f64 * 1e-9)
}
