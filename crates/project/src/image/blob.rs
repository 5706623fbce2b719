//! Content that is known by its digest.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::rc::Rc;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use value::Diagnostic;

use super::Result;
use super::registry::Registry;

#[derive(Clone)]
pub(super) struct Blob {
    pub(super) media_type: String,
    pub(super) digest: String,
    pub(super) size: u64,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Memory(Vec<u8>),
    /// A temporary file with no name, so that nothing is left however we end.
    File(Rc<File>),
    /// A base's layer. It is fetched only if its destination lacks it.
    Remote(Registry),
}

impl Blob {
    pub(super) fn of_json(media_type: &str, document: &Json) -> Self {
        let bytes = document.to_string().into_bytes();
        let (digest, size) = (digest_name(Sha256::new_with_prefix(&bytes)), bytes.len() as u64);
        Self { media_type: media_type.to_owned(), digest, size, content: Content::Memory(bytes) }
    }

    pub(super) fn descriptor(&self) -> Json {
        json!({"mediaType": self.media_type, "digest": self.digest, "size": self.size})
    }

    /// Its place in an OCI layout.
    pub(super) fn path(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }

    pub(super) fn short_digest(&self) -> String {
        self.digest.chars().take(19).collect()
    }

    pub(super) fn open(&self) -> Result<Box<dyn Read + Send>> {
        let file = match &self.content {
            Content::Memory(bytes) => return Ok(Box::new(io::Cursor::new(bytes.clone()))),
            Content::File(file) => file.try_clone(),
            Content::Remote(registry) => Ok(registry.download(self)?),
        };
        let mut file = file.map_err(temporary_file_error)?;
        file.rewind().map_err(temporary_file_error)?;
        Ok(Box::new(file))
    }
}

pub(super) fn temporary_file_error(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot use a temporary file: {error}")).hint("set TMPDIR to a folder with room")
}

/// Passes bytes on, and takes their digest.
pub(super) struct Digesting<W> {
    inner: W,
    hasher: Sha256,
}

impl<W> Digesting<W> {
    pub(super) fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new() }
    }

    pub(super) fn finish(self) -> (W, String) {
        (self.inner, digest_name(self.hasher))
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

fn digest_name(hasher: Sha256) -> String {
    format!("sha256:{}", hex::encode(hasher.finalize()))
}
