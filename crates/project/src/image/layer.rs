//! A set of files, and the compressed tar that it becomes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use flate2::Compression;
use flate2::write::GzEncoder;
use indicatif::ProgressBar;
use jiff::Timestamp;
use oci_client::manifest::IMAGE_LAYER_GZIP_MEDIA_TYPE;
use tar::{EntryType, Header};
use value::Diagnostic;

use super::blob::{Blob, Content, Digesting, temporary_file_error};
use super::{Result, progress};

/// By path from the image's root, which puts a folder before what it holds.
#[derive(Default)]
pub(super) struct Layer(pub(super) BTreeMap<PathBuf, Entry>);

pub(super) enum Entry {
    Folder {
        mode: u32,
        owner: u64,
    },
    Text(String),
    Program(Vec<u8>),
    /// Of this file's mode, only whether it is executable counts.
    Copy(PathBuf),
    Link(&'static str),
}

pub(super) const FOLDER: Entry = Entry::Folder { mode: 0o755, owner: 0 };

#[derive(Clone)]
pub(super) struct Packed {
    pub(super) name: &'static str,
    pub(super) blob: Blob,
    /// The digest before compression.
    pub(super) diff_id: String,
}

impl Layer {
    pub(super) fn add(&mut self, path: impl AsRef<Path>, entry: Entry) {
        let path = path.as_ref();
        self.0.insert(path.strip_prefix("/").unwrap_or(path).to_owned(), entry);
    }

    pub(super) fn pack(&self, name: &'static str, date: Timestamp) -> Result<Packed> {
        let file = tempfile::tempfile().map_err(temporary_file_error)?;
        let mut tar = tar::Builder::new(Digesting::new(GzEncoder::new(Digesting::new(file), Compression::default())));
        let bar = progress(format!("compressing {name}"), self.0.values().map(Entry::size).sum());
        for (path, entry) in &self.0 {
            entry.append(&mut tar, path, date, &bar).map_err(|error| match entry {
                Entry::Copy(source) => Diagnostic::io("pack", source, error),
                _ => temporary_file_error(error),
            })?;
        }
        let finish = || {
            let (gzip, diff_id) = tar.into_inner()?.finish();
            let (file, digest) = gzip.finish()?.finish();
            let (media_type, size) = (IMAGE_LAYER_GZIP_MEDIA_TYPE.to_owned(), file.metadata()?.len());
            Ok(Packed { name, blob: Blob { media_type, digest, size, content: Content::File(Rc::new(file)) }, diff_id })
        };
        finish().map_err(temporary_file_error)
    }
}

impl Entry {
    fn size(&self) -> u64 {
        match self {
            Self::Text(text) => text.len() as u64,
            Self::Program(bytes) => bytes.len() as u64,
            Self::Copy(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            Self::Folder { .. } | Self::Link(_) => 0,
        }
    }

    fn append(
        &self,
        tar: &mut tar::Builder<impl Write>,
        path: &Path,
        date: Timestamp,
        bar: &ProgressBar,
    ) -> io::Result<()> {
        let size = self.size();
        let mut header = file_header(size);
        header.set_mtime(date.as_second().unsigned_abs());
        let content: Box<dyn Read> = match self {
            Self::Folder { mode, owner } => {
                header.set_entry_type(EntryType::Directory);
                header.set_mode(*mode);
                header.set_uid(*owner);
                Box::new(io::empty())
            }
            Self::Text(text) => Box::new(text.as_bytes()),
            Self::Program(bytes) => {
                header.set_mode(0o755);
                Box::new(&bytes[..])
            }
            Self::Copy(source) => {
                let file = File::open(source)?;
                if file.metadata()?.permissions().mode() & 0o100 != 0 {
                    header.set_mode(0o755);
                }
                Box::new(file)
            }
            Self::Link(target) => {
                header.set_entry_type(EntryType::Symlink);
                header.set_mode(0o777);
                return tar.append_link(&mut header, path, target);
            }
        };
        let mut content = bar.wrap_read(content).take(size);
        tar.append_data(&mut header, path, &mut content)?;
        if content.limit() > 0 { Err(io::Error::other("it changed while it was read")) } else { Ok(()) }
    }
}

/// For a file of root's that all may read.
pub(super) fn file_header(size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}
