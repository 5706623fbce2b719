//! Users' files, and places in them.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Diagnostic;

/// The largest file that is read as a source. The largest CRDs in the wild take a few MiB.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

/// A text that diagnostics can point into.
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    /// `path` may be a made-up name, such as `<extra vars>`.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into() })
    }

    /// Reads a UTF-8 file of at most [`MAX_FILE_BYTES`], exactly as it is.
    pub fn read(path: impl AsRef<Path>) -> Result<Arc<Self>, Diagnostic> {
        let path = path.as_ref();
        let failed = |cause: &dyn fmt::Display| Diagnostic::error(format!("cannot read {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        let read = |file: std::fs::File| -> io::Result<usize> { file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes) };
        if std::fs::File::open(path).and_then(read).map_err(|error| failed(&error))? as u64 > MAX_FILE_BYTES {
            return Err(failed(&format_args!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let line = 1 + memchr::memchr_iter(b'\n', &error.as_bytes()[..error.utf8_error().valid_up_to()]).count();
            failed(&format_args!("line {line} is not UTF-8")).hint("save the file as UTF-8")
        })?;
        Ok(Self::new(path, text))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The path as shown to users: relative to the process's directory when it lies below it.
    pub fn display_path(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let path = self.path.strip_prefix(here).unwrap_or(&self.path);
        path.strip_prefix(".").unwrap_or(path).display().to_string()
    }
}

/// A range of bytes in a [`Source`]. It displays as `path:line:column`.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// The range is cut to the text and to whole characters.
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let start = source.text.floor_char_boundary(range.start);
        let end = source.text.ceil_char_boundary(range.end.max(start));
        Self { source: Arc::clone(source), start: start as u32, end: end as u32 }
    }

    pub fn whole(source: &Arc<Source>) -> Self {
        Self::new(source, 0..source.text.len())
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', self.before().as_bytes()).count()
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        1 + self.before().chars().rev().take_while(|letter| *letter != '\n').count()
    }

    fn before(&self) -> &str {
        &self.source.text[..self.start as usize]
    }

    /// Where `decoded[part]` was written, given that `decoded` is what this span reads as.
    ///
    /// Quotes, escapes and folding shift offsets, so the part's first word is looked up by its count of earlier
    /// occurrences. If that fails, the answer is the whole span.
    #[must_use]
    pub fn narrow(&self, decoded: &str, part: Range<usize>) -> Self {
        let written = self.text();
        let at = |offset: usize, len: usize| {
            let start = self.start as usize + offset;
            Self::new(&self.source, start..start + len)
        };
        if written == decoded {
            return at(part.start, part.len());
        }
        let Some(piece) = decoded.get(part.clone()) else { return self.clone() };
        let Some(word) = piece.split_whitespace().next() else { return self.clone() };
        let earlier = decoded[..part.start].matches(word).count();
        match written.match_indices(word).nth(earlier) {
            Some((offset, _)) if written[offset..].starts_with(piece) => at(offset, piece.len()),
            Some((offset, _)) => at(offset, word.len()),
            None => self.clone(),
        }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.path() == other.path()
    }
}

impl Eq for Span {}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.source.display_path(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(out)
    }
}
