//! A package's files, in a folder or a zip. Every name is relative to its root, and cannot leave it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::{Diagnostic, Source};

/// The most that a zip may unpack to, and that one file or chart may hold.
pub const MAX_PACKAGE_BYTES: u64 = 64 << 20;
pub const MAX_PACKAGE_FILES: usize = 10_000;

pub(crate) struct Files {
    /// As the user gave it, for messages.
    path: PathBuf,
    kind: Kind,
}

enum Kind {
    /// With no link left in its path.
    Folder(PathBuf),
    Zip(BTreeMap<String, Vec<u8>>),
}

impl Files {
    pub(crate) fn open(path: &Path) -> Result<Self, Diagnostic> {
        let open = || match path.is_dir() {
            true => path.canonicalize().map(Kind::Folder),
            false => unzip(fs::File::open(path)?).map(Kind::Zip),
        };
        let kind = open().map_err(|error| Diagnostic::io("read the package", path, error))?;
        Ok(Self { path: path.into(), kind })
    }

    pub(crate) fn shown(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(crate) fn is_file(&self, name: &str) -> bool {
        match &self.kind {
            Kind::Folder(root) => root.join(name).is_file(),
            Kind::Zip(files) => files.contains_key(name),
        }
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<Vec<u8>, Diagnostic> {
        let read = || match &self.kind {
            _ if !self.is_file(name) => Err(io::Error::other("the package has no such file")),
            Kind::Folder(root) => read_at_most(fs::File::open(confined(root, &root.join(name))?)?, MAX_PACKAGE_BYTES),
            Kind::Zip(files) => Ok(files[name].clone()),
        };
        read().map_err(|error| Diagnostic::io("read", &self.shown(name), error))
    }

    /// Without a byte order mark, and with Unix line ends.
    pub(crate) fn text(&self, name: &str) -> Result<Arc<Source>, Diagnostic> {
        let text = String::from_utf8(self.bytes(name)?);
        let text = text.map_err(|error| Diagnostic::io("read", &self.shown(name), error).hint("save it as UTF-8"))?;
        Ok(Source::new(self.shown(name), text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
    }

    /// Every file below `folder`, by its name from there. Empty if there is no such folder.
    pub(crate) fn below(&self, folder: &str) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
        match &self.kind {
            Kind::Folder(root) if root.join(folder).is_dir() => {
                walk(root, &root.join(folder)).map_err(|error| Diagnostic::io("read", &self.shown(folder), error))
            }
            Kind::Folder(_) => Ok(Vec::new()),
            Kind::Zip(files) => {
                let inside = |name: &str| Some(name.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
                Ok(files.iter().filter_map(|(name, bytes)| Some((inside(name)?, bytes.clone()))).collect())
            }
        }
    }
}

/// `name` as seen from `folder`, with its `.` and `..` resolved. `None` if it is absolute or leaves the root.
pub(crate) fn join(folder: &str, name: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    (!name.starts_with('/')).then(|| parts.join("/"))
}

fn confined(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real.starts_with(root) { Ok(real) } else { Err(io::Error::other("a link leads out of the package")) }
}

fn walk(root: &Path, folder: &Path) -> io::Result<Vec<(String, Vec<u8>)>> {
    let (mut files, mut room) = (Vec::new(), MAX_PACKAGE_BYTES);
    for (count, entry) in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().enumerate() {
        let entry = entry?;
        let real = confined(root, entry.path())?;
        check_count(count)?;
        if let Some(name) = entry.path().strip_prefix(folder).ok().filter(|_| entry.file_type().is_file()) {
            let bytes = read_at_most(fs::File::open(real)?, room)?;
            room -= bytes.len() as u64;
            files.push((name.to_string_lossy().into_owned(), bytes));
        }
    }
    Ok(files)
}

fn unzip(file: fs::File) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let not_zip = |error| io::Error::other(format!("it is neither a folder nor a zip ({error})"));
    let mut archive = zip::ZipArchive::new(io::BufReader::new(file)).map_err(not_zip)?;
    check_count(archive.len())?;
    let (mut files, mut room) = (BTreeMap::new(), MAX_PACKAGE_BYTES);
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let written = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let name = join("", &written).filter(|_| !entry.is_symlink());
        let name = name.ok_or_else(|| io::Error::other(format!("`{written}` is a link or leaves the package")))?;
        if !written.ends_with('/') && !name.starts_with("__MACOSX/") {
            let bytes = read_at_most(entry, room)?;
            room -= bytes.len() as u64;
            files.insert(name, bytes);
        }
    }
    Ok(without_wrapper(files))
}

/// Zipping a folder, rather than what is in it, puts its name before every file's.
fn without_wrapper(files: BTreeMap<String, Vec<u8>>) -> BTreeMap<String, Vec<u8>> {
    let first = files.keys().next().and_then(|name| name.split_inclusive('/').next()).unwrap_or_default().to_owned();
    if !first.ends_with('/') || first == "Lifecycle/" || !files.keys().all(|name| name.starts_with(&first)) {
        return files;
    }
    files.into_iter().map(|(name, bytes)| (name[first.len()..].to_owned(), bytes)).collect()
}

fn check_count(files: usize) -> io::Result<()> {
    if files > MAX_PACKAGE_FILES {
        return Err(io::Error::other(format!("it has more than the limit of {MAX_PACKAGE_FILES} files")));
    }
    Ok(())
}

fn read_at_most(reader: impl Read, room: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(room + 1).read_to_end(&mut bytes)? as u64 > room {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_PACKAGE_BYTES >> 20)));
    }
    Ok(bytes)
}
