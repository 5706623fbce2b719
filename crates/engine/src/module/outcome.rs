//! How a module ends.

use std::fmt;
use std::path::Path;

use value::{Diagnostic, Map, Span, Value};

use crate::Cancelled;

pub(super) const WITHHELD: &str = "not run, since it could change something";

/// What a module that succeeded gives to `register`.
///
/// The executor adds `failed`, `stdout_lines` and `stderr_lines`, takes `ansible_facts` as facts, shows `warnings`,
/// and marks all text as data. As in Ansible, an `rc` other than 0 is a failure unless `failed` is given.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(crate) fields: Map,
    pub(crate) ends_run: bool,
}

/// A module's failure. Its message becomes the result's `msg`; place and hint are for people.
#[derive(Clone, Debug)]
pub struct Failure(pub(crate) Box<Details>);

#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub(crate) kind: FailureKind,
    pub(crate) message: String,
    pub(crate) diagnostic: Diagnostic,
    pub(crate) fields: Map,
    /// It came before Ansible would have templated the task's keywords: from `when`, a loop's list or an include.
    pub(crate) is_early: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Module,
    Undefined,
    Template,
    Condition,
    Withheld,
}

impl FailureKind {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Module | Self::Withheld => "the module failed",
            Self::Undefined => "a variable is undefined",
            Self::Template => "a template failed",
            Self::Condition => "`failed_when` or `until` failed the task",
        }
    }
}

impl Outcome {
    pub fn new(changed: bool) -> Self {
        Self::from(Map::with_capacity(4).with("changed", changed))
    }

    pub fn changed() -> Self {
        Self::new(true)
    }

    pub fn unchanged() -> Self {
        Self::new(false)
    }

    /// As for a command in check mode.
    pub fn skipped(message: impl Into<String>) -> Self {
        Self::unchanged().with("skipped", true).with("msg", message.into())
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set(key, value);
        self
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.insert(key, value);
    }

    pub fn fields(&self) -> &Map {
        &self.fields
    }

    pub fn is_changed(&self) -> bool {
        self.fields["changed"].is_truthy()
    }

    /// No task runs after this one, and the run ends as [`Ending::Stopped`](crate::Ending::Stopped).
    #[must_use]
    pub fn ending_run(self) -> Self {
        Self { ends_run: true, ..self }
    }
}

/// A whole result, as a Python module prints it. It may say `failed` or `skipped`.
impl From<Map> for Outcome {
    fn from(fields: Map) -> Self {
        Self { fields, ends_run: false }
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(message).into()
    }

    /// "cannot `action` `path`: cause".
    pub fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Diagnostic::io(action, path, cause).into()
    }

    /// Adds a field to the result, such as `rc` or `changed`.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.fields.insert(key, value);
        self
    }

    #[must_use]
    pub fn with_fields(mut self, fields: &Map) -> Self {
        self.0.fields.extend(fields);
        self
    }

    /// Points at `span`, unless it points somewhere already. With no place of its own, it points at its task.
    #[must_use]
    pub fn at<'a>(mut self, span: impl Into<Option<&'a Span>>) -> Self {
        self.0.diagnostic = self.0.diagnostic.at(span);
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.diagnostic = self.0.diagnostic.hint(hint);
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.diagnostic = self.0.diagnostic.note(note);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn fields(&self) -> &Map {
        &self.0.fields
    }

    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0.diagnostic
    }

    pub(crate) fn of_kind(mut self, kind: FailureKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn early(mut self) -> Self {
        self.0.is_early = true;
        self
    }

    /// Changes the result's `msg`, and leaves the diagnostic as it is.
    pub(crate) fn worded(mut self, wording: impl FnOnce(&str) -> String) -> Self {
        self.0.message = wording(&self.0.message);
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.message())
    }
}

impl std::error::Error for Failure {}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        let message = diagnostic.message.clone();
        Self(Box::new(Details { kind: FailureKind::Module, message, diagnostic, fields: Map::new(), is_early: false }))
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        failure.0.diagnostic
    }
}

impl From<template::Error> for Failure {
    fn from(error: template::Error) -> Self {
        let kind = match error.kind() {
            template::ErrorKind::Undefined => FailureKind::Undefined,
            template::ErrorKind::Limit if error.message() == WITHHELD => FailureKind::Withheld,
            _ => FailureKind::Template,
        };
        Self::from(error.diagnostic()).of_kind(kind).worded(|_| error.to_string())
    }
}

impl From<value::python::Error> for Failure {
    fn from(error: value::python::Error) -> Self {
        Self::new(error.message)
    }
}

impl From<Cancelled> for Failure {
    fn from(_: Cancelled) -> Self {
        Self::new("the run was cancelled")
    }
}

/// So that a lookup can use `?` on what it shares with a module.
impl From<Failure> for template::Error {
    fn from(failure: Failure) -> Self {
        match failure.0.kind {
            FailureKind::Undefined => Self::undefined(failure.0.message),
            FailureKind::Withheld => Self::of(template::ErrorKind::Limit, WITHHELD),
            _ => failure.0.diagnostic.into(),
        }
    }
}
