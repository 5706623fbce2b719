//! `unarchive`, with no outside program. No member is written outside `dest`.

use std::fs;
use std::io::{self, Read, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, Rule, TaskCx};

use super::attributes::{self, Attributes};
use super::file::replace_with_link;
use super::write::Draft;
use super::{Place, described};
use crate::os::{digest, mode, paths};
use crate::params::joined;
use crate::web;

pub(crate) const UNARCHIVE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.unarchive",
    summary: "Unpacks a zip file or a tar file (plain, gzip, bzip2 or zstd). `extra_opts` takes `--strip-components`.",
    params: joined![
        &[
            Param::path("src").required(),
            Param::path("dest").required(),
            Param::bool("remote_src"),
            Param::bool("copy"),
            Param::path("creates"),
            Param::bool("list_files").default_bool(false),
            Param::list("include").elements(ParamType::Str),
            Param::list("exclude").elements(ParamType::Str),
            Param::list("extra_opts").elements(ParamType::Str),
            Param::bool("validate_certs").default_bool(true),
            Param::int("io_buffer_size"),
            Param::bool("keep_newer").unsupported(),
            Param::bool("decrypt").unsupported(),
        ],
        attributes::PARAMS,
    ],
    rules: &[Rule::MutuallyExclusive(&["include", "exclude"]), Rule::MutuallyExclusive(&["copy", "remote_src"])],
    effect: Effect::Files,
    run: |cx, args| described(cx, unarchive(cx, args)),
    ..ModuleSpec::DEFAULT
};

/// How much one archive may unpack to.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;

enum Member<'a> {
    Directory,
    File(&'a mut dyn Read),
    Link(PathBuf),
    HardLink(PathBuf),
}

struct Unpacking<'a> {
    cx: &'a TaskCx<'a>,
    args: &'a Args,
    dest: PathBuf,
    stripped: usize,
    budget: u64,
    names: Vec<String>,
    changed: bool,
}

fn unarchive(cx: &TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    if let Some(path) = args.opt_str("creates").filter(|path| Place::new(cx, path).exists()) {
        return Ok(Outcome::skipped(format!("skipped, since {path} exists")));
    }
    let (src, dest) = (args.str("src"), Place::new(cx, args.str("dest")));
    if !dest.is_dir() {
        return Err(Failure::new(format!("dest '{dest}' must be an existing dir")));
    }
    let is_remote = args.bool("remote_src") || args.opt_bool("copy") == Some(false);
    let mut archive = if is_remote && src.contains("://") {
        web::get_url::download(cx, args, src)?
    } else {
        let path = if is_remote { cx.resolve(src) } else { cx.find_file("files", src)? };
        fs::File::open(path).map_err(|_| Failure::new(format!("Source '{src}' does not exist")))?
    };
    let stripped = stripped_components(args)?;
    let mut job = Unpacking {
        cx,
        args,
        dest: paths::realpath(&dest),
        stripped,
        budget: MAX_UNPACKED_BYTES,
        names: Vec::new(),
        changed: false,
    };
    let handler =
        job.unpack(&mut archive).map_err(|error| Failure::new(format!("failed to unpack {src} to {dest}: {error}")))?;
    let mut outcome = Outcome::new(job.changed).with("handler", handler).with("dest", dest.written).with("src", src);
    if args.bool("list_files") {
        outcome.set("files", job.names);
    }
    Ok(outcome)
}

fn stripped_components(args: &Args) -> Result<usize, Failure> {
    let options = args.strs("extra_opts").collect::<Vec<_>>().join(" ");
    let count = options.strip_prefix("--strip-components").or(options.strip_prefix("--strip"));
    let count =
        count.and_then(|count| count.trim_start_matches(['=', ' ']).parse().ok()).or(options.is_empty().then_some(0));
    count.ok_or_else(|| {
        Failure::new(format!("rolecall supports only --strip-components in `extra_opts`, not {options}"))
    })
}

impl Unpacking<'_> {
    /// Gives Ansible's name for the format.
    fn unpack(&mut self, archive: &mut fs::File) -> io::Result<&'static str> {
        let mut magic = [0; 4];
        archive.read_exact(&mut magic).and_then(|()| archive.rewind())?;
        let (handler, stream): (_, Box<dyn Read>) = match magic {
            [b'P', b'K', 3 | 5, _] => return self.unzip(archive).map(|()| "ZipArchive"),
            [0x1f, 0x8b, ..] => ("TgzArchive", Box::new(flate2::read::MultiGzDecoder::new(archive))),
            [b'B', b'Z', b'h', _] => ("TarBzipArchive", Box::new(bzip2::read::MultiBzDecoder::new(archive))),
            [0x28, 0xb5, 0x2f, 0xfd] => ("TarZstdArchive", Box::new(zstd::Decoder::new(archive)?)),
            [0xfd, b'7', b'z', b'X'] => return Err(io::Error::other("rolecall does not support xz")),
            _ => ("TarArchive", Box::new(io::BufReader::new(archive))),
        };
        for entry in tar::Archive::new(stream).entries()? {
            let mut entry = entry?;
            let (name, mode) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().mode()?);
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            let member = match entry.header().entry_type() {
                tar::EntryType::Directory => Member::Directory,
                tar::EntryType::Symlink => Member::Link(target),
                tar::EntryType::Link => Member::HardLink(target),
                tar::EntryType::Regular | tar::EntryType::GNUSparse => Member::File(&mut entry),
                _ => continue,
            };
            self.extract(name, Some(mode), member)?;
        }
        Ok(handler)
    }

    fn unzip(&mut self, archive: &mut fs::File) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(archive)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let (name, mode) = (String::from_utf8_lossy(entry.name_raw()).into_owned(), entry.unix_mode());
            let member = if entry.is_dir() {
                Member::Directory
            } else if entry.is_symlink() {
                Member::Link(io::read_to_string((&mut entry).take(4096))?.into())
            } else {
                Member::File(&mut entry)
            };
            self.extract(name, mode, member)?;
        }
        Ok(())
    }

    fn extract(&mut self, name: String, mode: Option<u32>, member: Member<'_>) -> io::Result<()> {
        self.cx.cancel().check().map_err(|_| crate::os::cancelled())?;
        let is_listed = |list| {
            let wholes = || Path::new(&name).ancestors().map(paths::text);
            self.args.strs(list).any(|pattern| {
                wholes().any(|whole| paths::matches(pattern.trim_end_matches('/'), whole.trim_end_matches('/')))
            })
        };
        if is_listed("exclude") || !(self.args.list("include").is_empty() || is_listed("include")) {
            return Ok(());
        }
        let Some(place) = self.locate(Path::new(&name))? else { return Ok(()) };
        self.names.push(name);
        let may_write = !self.cx.check_mode();
        if may_write {
            fs::create_dir_all(place.parent().unwrap_or(&place))?;
        }
        self.changed |= match member {
            Member::Directory if place.is_dir() => false,
            Member::Directory => may_write.then(|| fs::create_dir(&place)).transpose().map(|_| true)?,
            Member::Link(target) if place.read_link().is_ok_and(|old| old == target) => false,
            Member::Link(target) => may_write
                .then(|| replace_with_link(&place, &|link| symlink(&target, link)))
                .transpose()
                .map(|_| true)?,
            Member::HardLink(_) if !may_write => !place.exists(),
            Member::HardLink(target) => {
                let original =
                    self.locate(&target)?.filter(|original| !original.is_symlink()).ok_or_else(|| outside(&target))?;
                self.write(&place, &mut fs::File::open(original)?)?
            }
            Member::File(content) => self.write(&place, content)?,
        };
        if may_write && !place.is_symlink() {
            let attributes = Attributes::new(self.cx, self.args);
            // A directory stays writable for us, since its members follow.
            let mode = mode.map(|mode| mode & 0o777 | if place.is_dir() { 0o700 } else { 0 });
            let before = place.metadata()?.mode();
            mode.map(|mode| fs::set_permissions(&place, PermissionsExt::from_mode(mode))).transpose()?;
            let adjusted = attributes.apply(&place).map_err(io::Error::other)?;
            self.changed |=
                (place.metadata()?.mode() ^ before) & mode::BITS != 0 || (adjusted && attributes.mode.is_none());
        }
        Ok(())
    }

    /// Where a member goes; `None` if stripping leaves nothing of its name.
    fn locate(&self, name: &Path) -> io::Result<Option<Place>> {
        let inside: PathBuf =
            name.components().filter(|part| *part != Component::RootDir).skip(self.stripped).collect();
        if inside.components().any(|part| part == Component::ParentDir) {
            return Err(outside(name));
        }
        let path = paths::normalize(&self.dest.join(inside));
        // An earlier member may be a link that leads elsewhere.
        let above = path.ancestors().skip(1).find_map(|dir| dir.canonicalize().ok());
        match path == self.dest {
            true => Ok(None),
            false if above.is_some_and(|dir| dir.starts_with(&self.dest)) => Ok(Some(Place::at(path))),
            false => Err(outside(name)),
        }
    }

    /// Tells whether the content differs from what is there.
    fn write(&mut self, place: &Place, content: &mut dyn Read) -> io::Result<bool> {
        let old = (place.is_file() && !place.is_symlink()).then(|| digest::of_file("sha256", place)).transpose()?;
        let mut content = content.take(self.budget);
        let (draft, new) = if self.cx.check_mode() {
            (None, digest::of("sha256", &mut content)?)
        } else {
            let draft = Draft::new(self.args, place, &mut content).map_err(io::Error::other)?;
            let new = digest::of_file("sha256", draft.path())?;
            (Some(draft), new)
        };
        self.budget = content.limit();
        if self.budget == 0 {
            return Err(io::Error::other(format!("it holds more than the limit of {} GiB", MAX_UNPACKED_BYTES >> 30)));
        }
        let differs = old != Some(new);
        draft.filter(|_| differs).map(|draft| draft.commit(self.args)).transpose().map_err(io::Error::other)?;
        Ok(differs)
    }
}

fn outside(name: &Path) -> io::Error {
    io::Error::other(format!("the member {} leads outside the destination", name.display()))
}
