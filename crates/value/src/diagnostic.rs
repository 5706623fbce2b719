//! Messages for users: what is wrong, where, and what to try.

use std::fmt::{self, Write};
use std::io::IsTerminal;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Span;

/// One problem. `Display` gives it on one line; [`Diagnostic::render`] shows it in its source.
///
/// It dereferences to its fields, which are boxed so that a `Result` holding it stays small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
    pub notes: Vec<String>,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self(Box::new(Details { severity, message: message.into(), span: None, notes: Vec::new(), hint: None }))
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// An I/O failure, as in "cannot `action` `path`: cause".
    pub fn io(action: &str, path: &std::path::Path, cause: impl fmt::Display) -> Self {
        Self::error(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Points at `span` (a `&Span` or an `Option<&Span>`) unless it points somewhere already: the innermost place wins.
    #[must_use]
    pub fn at<'a>(mut self, span: impl Into<Option<&'a Span>>) -> Self {
        if self.span.is_none() {
            self.span = span.into().cloned();
        }
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Several lines, with no newline at the end.
    pub fn render(&self, color: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = &self.span {
            let first_line = span.text().lines().next().unwrap_or_default();
            let marked = span.range().start..span.range().start + first_line.len();
            let snippet = Snippet::source(span.source().text()).path(span.source().display_path());
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked)));
        }
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.no_name().message(note)));
        let mut text = if color { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
        if let Some(hint) = &self.0.hint {
            let label = if color { "\x1b[1;36mhint\x1b[0m" } else { "hint" };
            let _ = write!(text, "\n\n{label}: {hint}");
        }
        text
    }

    /// Renders it on standard error, in colour if that is wanted there.
    pub fn report(&self) {
        use std::io::Write;
        let mut stderr = std::io::stderr();
        let _ = writeln!(stderr, "{}", self.render(color_enabled(&std::io::stderr())));
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Whether to colour what goes to `stream`: only on a terminal, and never under `NO_COLOR`.
pub fn color_enabled(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The candidate that `name` is most likely a slip for, if any is close. Letter case, `_` and `-` do not count.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_NAME: usize = 200;
    let fold = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let wanted = fold(name);
    let allowed = (wanted.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref() != name && name.len().max(candidate.as_ref().len()) <= LONGEST_NAME)
        .map(|candidate| (strsim::osa_distance(&wanted, &fold(candidate.as_ref())), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < wanted.len())
        .min_by(|(a, first), (b, second)| (a, first.as_ref()).cmp(&(b, second.as_ref())))
        .map(|(_, candidate)| candidate)
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(out, "{span}: ")?;
        }
        out.write_str(&self.message)?;
        self.0.hint.iter().try_for_each(|hint| write!(out, " (hint: {hint})"))
    }
}

impl std::error::Error for Diagnostic {}
