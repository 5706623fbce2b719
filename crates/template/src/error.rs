//! Why a template failed, in Ansible's words and as a diagnostic for people.

use std::fmt;

use value::{Diagnostic, Span, Text, Value, python};

use crate::template::Place;
use crate::{Host, PluginKind};

/// It displays as Ansible words it; [`Error::diagnostic`] adds the place and what to try.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Something undefined was used. A variable whose own template fails this way is undefined in turn.
    Undefined,
    Syntax,
    /// No filter, test or lookup has that name.
    Unknown,
    /// A lookup plugin failed.
    Lookup,
    /// A lookup was given bad options. Its `errors=` does not excuse this.
    Options,
    /// One of [`crate::limits`] was passed, or the run was cancelled.
    Limit,
    Other,
}

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    place: Option<Place>,
    missing: Option<Missing>,
    /// What a missing variable's name is compared with.
    known_names: Vec<Text>,
    notes: Vec<String>,
    hint: Option<String>,
}

/// The name that was not found.
#[derive(Clone, Debug)]
pub(crate) enum Missing {
    Variable(Text),
    /// With the mapping that lacks it.
    Key(Text, Value),
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Other, message)
    }

    pub fn undefined(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Undefined, message)
    }

    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, known_names, notes) = (message.into(), Vec::new(), Vec::new());
        Self(Box::new(Details {
            kind,
            message,
            span: None,
            place: None,
            missing: None,
            known_names,
            notes,
            hint: None,
        }))
    }

    pub fn no_such_lookup(name: &str) -> Self {
        Self::of(ErrorKind::Unknown, format!("lookup plugin ({name}) not found"))
    }

    pub fn no_such_plugin(kind: PluginKind, name: &str) -> Self {
        let error = Self::of(ErrorKind::Unknown, format!("No {} named '{name}' found.", kind.as_str()));
        match crate::plugin::nearest_name(kind, name) {
            Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
            None => error,
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn is_undefined(&self) -> bool {
        self.0.kind == ErrorKind::Undefined
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The variable that does not exist, if that is the cause.
    pub fn undefined_variable(&self) -> Option<&str> {
        if let Some(Missing::Variable(name)) = &self.0.missing { Some(name) } else { None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// The innermost place in a user's file that is known.
    pub fn span(&self) -> Option<Span> {
        self.0.span.clone().or_else(|| self.0.place.as_ref()?.span())
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let message = match self.undefined_variable() {
            Some(name) => format!("`{name}` is undefined"),
            None => self.0.message.clone(),
        };
        let mut diagnostic = Diagnostic::error(message).at(self.span().as_ref());
        diagnostic.notes.clone_from(&self.0.notes);
        diagnostic.hint = self.0.hint.clone().or_else(|| self.suggestion());
        diagnostic
    }

    fn suggestion(&self) -> Option<String> {
        let (name, nearest) = match self.0.missing.as_ref()? {
            Missing::Variable(name) => (name, value::nearest(name, &self.0.known_names)?.as_str()),
            Missing::Key(name, map) => (name, value::nearest(name, map.as_map()?.fields().map(|(key, _)| key))?),
        };
        let converted = nearest.contains('_')
            && name.contains(char::is_uppercase)
            && nearest.replace('_', "") == name.replace('_', "").to_lowercase();
        let why = if converted {
            " The keys of a spec become snake_case variables, unless the watch sets `snakeCaseParameters: false`"
        } else {
            ""
        };
        Some(format!("did you mean `{nearest}`?{why}"))
    }

    pub(crate) fn missing(mut self, missing: Missing) -> Self {
        self.0.missing = Some(missing);
        self
    }

    /// Points at `place`, unless it points into a file already.
    pub(crate) fn at(mut self, place: impl FnOnce() -> Place) -> Self {
        if self.0.span.is_none() && !self.0.place.as_ref().is_some_and(Place::is_in_file) {
            self.0.place = Some(place());
        }
        self
    }

    pub(crate) fn in_variable(mut self, name: &str) -> Self {
        if self.0.notes.len() < 5 {
            self.0.notes.push(format!("in the value of `{name}`"));
        }
        self
    }

    /// Names the filter or test that failed, if the failure is its own.
    pub(crate) fn in_plugin(mut self, name: &str) -> Self {
        if self.0.kind == ErrorKind::Other && !self.0.message.contains(name) {
            self.0.message = format!("{name}: {}", self.0.message);
        }
        self
    }

    pub(crate) fn into_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_names_of(mut self, host: &dyn Host) -> Self {
        if self.undefined_variable().is_some() && self.0.known_names.is_empty() {
            self.0.known_names = host.variable_names();
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<python::Error> for Error {
    fn from(error: python::Error) -> Self {
        let kind = if error.kind == python::ErrorKind::Limit { ErrorKind::Limit } else { ErrorKind::Other };
        Self::of(kind, error.message)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        let mut error = Self::new(&*diagnostic.message);
        (error.0.span, error.0.notes) = (diagnostic.span.clone(), diagnostic.notes.clone());
        error.0.hint.clone_from(&diagnostic.hint);
        error
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic()
    }
}
