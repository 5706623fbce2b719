//! `file`.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use jiff::Timestamp;
use rustix::fs::{AtFlags, Timespec, Timestamps};

use super::attributes::{self, Attributes, Changes};
use super::{Place, State, described, stat};
use crate::os::{self, paths};
use crate::params::joined;

pub(crate) const FILE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.file",
    summary: "Makes or removes files, directories and links, and sets their attributes.",
    params: joined![
        &[
            Param::path("path").alias("dest").alias("name").required(),
            Param::str("state").choices(&["absent", "directory", "file", "hard", "link", "touch"]),
            Param::path("src"),
            Param::bool("recurse").default_bool(false),
            Param::bool("force").default_bool(false),
            Param::bool("follow").default_bool(true),
            Param::str("modification_time"),
            Param::str("modification_time_format").default_str("%Y%m%d%H%M.%S"),
            Param::str("access_time"),
            Param::str("access_time_format").default_str("%Y%m%d%H%M.%S"),
        ],
        attributes::PARAMS,
    ],
    effect: Effect::Files,
    run: |cx, args| described(cx, file(cx, args)),
    ..ModuleSpec::DEFAULT
};

struct Job<'a> {
    cx: &'a TaskCx<'a>,
    args: &'a Args,
    attributes: Attributes<'a>,
    /// `None` keeps the time that the file has.
    accessed: Option<Timestamp>,
    modified: Option<Timestamp>,
    changes: Changes,
}

fn file(cx: &TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (mut place, src) = (Place::new(cx, args.str("path")), args.str("src"));
    if args.str("state") == "hard" && place.is_dir() && !src.is_empty() {
        place = place.child(paths::basename(src));
    }
    let state = args.opt_str("state").unwrap_or(match place.state() {
        State::Absent if args.bool("recurse") => "directory",
        State::Absent => "file",
        current => current.name(),
    });
    if args.bool("recurse") && state != "directory" {
        return Err(refuse(&place, "recurse option requires state to be 'directory'".into()));
    }
    if !src.is_empty() && !matches!(state, "link" | "hard") {
        return Err(refuse(&place, "src option requires state to be 'link' or 'hard'".into()));
    }
    if args.bool("follow") && matches!(state, "file" | "directory") {
        place = place.followed();
    }
    let time = |name| wanted_time(args, name, state == "touch");
    let (accessed, modified) = (time("access_time")?, time("modification_time")?);
    let mut job =
        Job { cx, args, attributes: Attributes::new(cx, args), accessed, modified, changes: Changes::of(&place) };
    job.changes.note("state", place.state().name(), state);

    let outcome = match state {
        "absent" if place.state() == State::Absent => {
            return Ok(Outcome::unchanged().with("path", place.written).with("state", state));
        }
        "absent" => job.remove(&place)?.with("path", place.written).with("state", state),
        "directory" => Outcome::new(job.directory(&place)?).with("path", place.written),
        "touch" => Outcome::new(job.touch(&place)?).with("dest", place.written),
        "link" => Outcome::new(job.link(&place, src)?).with("dest", place.written).with("src", args.value("src")),
        "hard" => Outcome::new(job.hard_link(&place, src)?).with("dest", place.written).with("src", args.value("src")),
        _ => match place.state() {
            State::File | State::Hard => Outcome::new(job.settle(&place)?).with("path", place.written),
            other => {
                let message = format!("file ({place}) is {}, cannot continue", other.name());
                return Err(refuse(&place, message).with("state", other.name()));
            }
        },
    };
    Ok(outcome.with("diff", job.changes.into_diff()))
}

impl Job<'_> {
    fn remove(&self, place: &Place) -> Result<Outcome, Failure> {
        let (removed, step) = match place.state() {
            _ if self.cx.check_mode() => (Ok(()), ""),
            State::Directory => (fs::remove_dir_all(place), "rmtree"),
            _ => (fs::remove_file(place), "unlinking"),
        };
        removed
            .map(|()| Outcome::changed())
            .map_err(|error| refuse(place, format!("{step} failed: {}", os::errno(&error))))
    }

    fn touch(&mut self, place: &Place) -> Result<bool, Failure> {
        let is_new = place.state() == State::Absent;
        if is_new && self.cx.check_mode() {
            return Ok(true);
        }
        if is_new && let Err(error) = fs::File::create(place) {
            return Err(refuse(place, format!("Error, could not touch target: {}: b'{place}'", os::errno(&error))));
        }
        Ok(self.settle(place)? | is_new)
    }

    fn directory(&mut self, place: &Place) -> Result<bool, Failure> {
        match place.state() {
            State::Absent if self.cx.check_mode() => Ok(true),
            State::Absent => {
                let made = make_directories(place).map_err(|error| {
                    refuse(
                        place,
                        format!("There was an issue creating {place} as requested: {}: b'{place}'", os::errno(&error)),
                    )
                })?;
                made.iter().rev().try_for_each(|dir| self.settle(dir).map(drop)).map(|()| true)
            }
            State::Directory if self.args.bool("recurse") => {
                let mut changed = self.settle(place)?;
                let changes = std::mem::take(&mut self.changes);
                // What cannot be read, or is a link that leads nowhere, is passed over.
                for entry in walkdir::WalkDir::new(place)
                    .min_depth(1)
                    .follow_links(self.args.bool("follow"))
                    .into_iter()
                    .flatten()
                {
                    changed |= self.settle(&Place::at(entry.into_path()))?;
                }
                self.changes = changes;
                Ok(changed)
            }
            State::Directory => self.settle(place),
            other => Err(refuse(place, format!("{place} already exists as a {}", other.name()))),
        }
    }

    fn link(&mut self, place: &Place, src: &str) -> Result<bool, Failure> {
        let (state, force) = (place.state(), self.args.bool("force"));
        let beside = if state == State::Directory { &place.written } else { paths::dirname(&place.written) };
        let target = paths::join(beside, src);
        if !force && !src.is_empty() && !self.cx.resolve(&target).exists() {
            let message =
                format!("src file does not exist, use \"force=yes\" if you really want to create the link: {target}");
            return Err(refuse(place, message).with("src", src));
        }
        let differs = match state {
            State::Link => {
                !src.is_empty() && self.changes.note("src", paths::text(&place.read_link().unwrap_or_default()), src)
            }
            State::Directory | State::File | State::Hard if !force => {
                return Err(refuse(place, format!("refusing to convert from {} to symlink for {place}", state.name())));
            }
            State::Directory if paths::list(place).is_ok_and(|names| !names.is_empty()) => {
                return Err(refuse(place, format!("the directory {place} is not empty, refusing to convert it")));
            }
            _ if src.is_empty() => return Err(Failure::new("src is required for creating new symlinks")),
            _ => true,
        };
        self.relink(place, differs, &|path| symlink(src, path))
    }

    fn hard_link(&mut self, place: &Place, src: &str) -> Result<bool, Failure> {
        let (state, source) = (place.state(), Place::new(self.cx, src));
        let refuse = |message: &str| Err(Failure::new(message).with("dest", &place.written).with("src", src));
        let inode = |place: &Place| place.symlink_metadata().ok().map(|metadata| metadata.ino());
        let differs = !src.is_empty() && inode(place) != inode(&source);
        match state {
            State::Hard if !differs => {}
            _ if src.is_empty() => return Err(Failure::new("src is required for creating new hardlinks")),
            _ if !source.exists() => return refuse("src does not exist"),
            State::Hard if !self.args.bool("force") => {
                return refuse("Cannot link, different hard link exists at destination");
            }
            State::File if !self.args.bool("force") => return refuse("Cannot link, file exists at destination"),
            _ => {}
        }
        self.relink(place, differs, &|path| fs::hard_link(&source, path))
    }

    fn relink(&mut self, place: &Place, differs: bool, make: Linker<'_>) -> Result<bool, Failure> {
        if differs && !self.cx.check_mode() {
            replace_with_link(place, make)
                .map_err(|error| refuse(place, format!("Error while linking: {}", os::errno(&error))))?;
        }
        Ok(place.exists() && self.settle(place)? || differs)
    }

    /// Sets attributes and times.
    fn settle(&mut self, place: &Place) -> Result<bool, Failure> {
        let place = &if self.args.bool("follow") { place.followed() } else { place.clone() };
        let mut changed = self.attributes.apply_noting(place, &mut self.changes)?;
        if self.accessed.is_none() && self.modified.is_none() {
            return Ok(changed);
        }
        let metadata = place.metadata().map_err(place.cannot("inspect"))?;
        let [accessed, modified, _] = stat::times(&metadata);
        let mut set = |name, old: f64, new: Option<Timestamp>| match new {
            Some(new) if self.changes.note(name, old, new.as_duration().as_secs_f64()) => {
                changed = true;
                Timespec { tv_sec: new.as_second(), tv_nsec: new.subsec_nanosecond().into() }
            }
            _ => Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_OMIT },
        };
        let times = Timestamps {
            last_modification: set("mtime", modified, self.modified),
            last_access: set("atime", accessed, self.accessed),
        };
        if !self.cx.check_mode() {
            let updated = rustix::fs::utimensat(rustix::fs::CWD, &**place, &times, AtFlags::empty());
            updated.map_err(Into::into).map_err(place.cannot("set the times of"))?;
        }
        Ok(changed)
    }
}

type Linker<'a> = &'a dyn Fn(&Path) -> std::io::Result<()>;

/// In one step, so that the path never names nothing.
pub(super) fn replace_with_link(place: &Place, make: Linker<'_>) -> std::io::Result<()> {
    let link = tempfile::Builder::new().make_in(place.parent().unwrap_or(place), make)?;
    if place.state() == State::Directory {
        fs::remove_dir(place)?;
    }
    Ok(link.persist(place)?)
}

/// Makes a directory and its parents, and gives those that are new, the outermost first.
pub(super) fn make_directories(dir: &Path) -> std::io::Result<Vec<Place>> {
    let missing = dir.ancestors().take_while(|dir| !dir.exists());
    let mut missing: Vec<Place> = missing.map(|dir| Place::at(dir.to_owned())).collect();
    missing.reverse();
    fs::create_dir_all(dir).map(|()| missing)
}

fn wanted_time(args: &Args, name: &str, is_touch: bool) -> Result<Option<Timestamp>, Failure> {
    let format = args.str(&format!("{name}_format"));
    match args.opt_str(name).unwrap_or(if is_touch { "now" } else { "preserve" }) {
        "preserve" => Ok(None),
        "now" => Ok(Some(Timestamp::now())),
        written => jiff::civil::DateTime::strptime(format, written)
            .and_then(|time| jiff::tz::TimeZone::system().to_timestamp(time))
            .map(Some)
            .map_err(|error| {
                Failure::new(format!(
                    "Error while obtaining timestamp for time {written} using format {format}: {error}"
                ))
            }),
    }
}

fn refuse(place: &Place, message: String) -> Failure {
    Failure::new(message).with("path", &place.written)
}
