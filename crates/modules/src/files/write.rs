//! Replacing a file's content in one step, so that no reader sees half of it.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use engine::{Args, Effect, Failure, TaskCx};
use tempfile::NamedTempFile;

use super::Place;
use crate::os::child::Output;
use crate::os::{mode, paths};
use crate::programs;

/// The next content of a file. Dropping it leaves the file as it was.
pub(crate) struct Draft<'a> {
    dest: &'a Place,
    file: NamedTempFile,
    /// The draft is not beside `dest`, because that directory is closed to us.
    in_place: bool,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(args: &Args, dest: &'a Place, content: &mut dyn Read) -> Result<Self, Failure> {
        // A validator may go by the extension.
        let suffix = dest.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let make = |dir: &Path| tempfile::Builder::new().suffix(&suffix).tempfile_in(dir);
        let beside = make(dest.parent().unwrap_or(dest));
        let in_place = beside.is_err() && args.bool("unsafe_writes");
        let mut file = if in_place { make(&std::env::temp_dir()) } else { beside }.map_err(|error| {
            let dir = paths::dirname(&dest.written);
            Failure::new(match error.kind() {
                io::ErrorKind::NotFound => format!("Destination directory {dir} does not exist"),
                _ => format!("Destination {dir} not writable"),
            })
        })?;
        io::copy(content, &mut file).map_err(dest.cannot("write"))?;
        Ok(Self { dest, file, in_place })
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    /// Runs the task's `validate` command on it. Gives that command's output if it objects.
    pub(crate) fn objection(&self, cx: &TaskCx<'_>, args: &Args) -> Result<Option<Output>, Failure> {
        let Some(line) = args.opt_str("validate").filter(|line| !line.is_empty()) else { return Ok(None) };
        if !line.contains("%s") {
            return Err(Failure::new(format!("validate must contain %s: {line}")));
        }
        cx.permit(Effect::External)?;
        let path = paths::text(self.file.path());
        let words: Vec<String> = programs::split(line)?.iter().map(|word| word.replace("%s", &path)).collect();
        Ok(Some(programs::run(cx, &mut programs::from_words(cx, &words)?, b"")?).filter(|output| output.code != 0))
    }

    /// Puts it in place, with the old file's owner and mode. Gives the backup's path, if the task wants one.
    pub(crate) fn commit(self, args: &Args) -> Result<Option<String>, Failure> {
        let dest = self.dest;
        let backup = (args.bool("backup") && dest.exists()).then(|| back_up(dest)).transpose()?;
        let old = dest.symlink_metadata().ok().filter(|old| !old.is_symlink());
        if let Some(old) = &old {
            // Only root may give a file away, and for others the new owner will do.
            let _ = chown(self.file.path(), Some(old.uid()), Some(old.gid()));
        }
        // A device such as /dev/null must not be replaced by a file.
        let is_special = old.as_ref().is_some_and(|old| !old.is_file());
        let mode = old.map_or(0o666 & !mode::umask(), |old| old.mode() & mode::BITS);
        fs::set_permissions(self.file.path(), PermissionsExt::from_mode(mode)).map_err(dest.cannot("write"))?;
        let overwrite = |file: &NamedTempFile| io::copy(&mut file.reopen()?, &mut fs::File::create(dest)?).map(drop);
        let written = match self.in_place || is_special {
            true => overwrite(&self.file),
            false => self.file.persist(dest).map(drop).or_else(|refusal| {
                if args.bool("unsafe_writes") { overwrite(&refusal.file) } else { Err(refusal.error) }
            }),
        };
        written.map(|()| backup).map_err(dest.cannot("replace"))
    }
}

fn back_up(place: &Place) -> Result<String, Failure> {
    let suffix = format!(".{}.{}~", std::process::id(), jiff::Zoned::now().strftime("%Y-%m-%d@%H:%M:%S"));
    let mut copy = place.as_os_str().to_owned();
    copy.push(&suffix);
    fs::copy(place, copy).map_err(place.cannot("back up"))?;
    Ok(format!("{place}{suffix}"))
}
