//! From YAML files to a plan.

mod action;
mod cache;
pub(crate) mod document;
mod key_values;
mod keywords;
mod library;
mod paths;
mod play;
mod role;
mod task;

use std::path::{Path, PathBuf};

use value::yaml::Node;
use value::{Diagnostic, Span};

pub use key_values::parse_key_values;
pub(crate) use keywords::is_identifier;
pub(crate) use library::Library;
pub(crate) use paths::{candidates, entries, nearest_file, variable_files};
pub(crate) use task::naming_args;

use crate::Ending;

/// How deep blocks, imports and role dependencies may nest in what is loaded at once.
const MAX_STATIC_DEPTH: usize = 128;

/// One descent through files that import each other.
pub(crate) struct Loader<'a> {
    library: &'a Library,
    open: Vec<PathBuf>,
    depth: usize,
}

/// Ansible treats these two differently, in exit codes and in what an include does next.
#[derive(Clone, Debug)]
pub(crate) enum LoadError {
    Invalid(Diagnostic),
    Missing(Diagnostic),
}

type Result<T, E = LoadError> = std::result::Result<T, E>;

impl<'a> Loader<'a> {
    pub(crate) fn new(library: &'a Library) -> Self {
        Self { library, open: Vec::new(), depth: 0 }
    }

    fn inside<T>(&mut self, path: &Path, load: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.open.iter().any(|open| open == path) {
            let error = Diagnostic::error(format!("{} imports or depends on itself", path.display()));
            return Err(LoadError::Missing(
                error.hint("to repeat tasks, use `include_tasks` with a `when` that ends it"),
            ));
        }
        self.open.push(path.to_owned());
        let loaded = load(self);
        self.open.pop();
        loaded
    }

    /// Loads each item of a list. A survey notes an item's error and goes on.
    fn each<T>(
        &mut self,
        list: Option<&Node>,
        what: &str,
        mut load: impl FnMut(&mut Self, &Node) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(list) = list.filter(|list| !list.is_null()) else { return Ok(Vec::new()) };
        let items = list.as_list().ok_or_else(|| invalid(format!("expected a list of {what}"), &list.span))?;
        if self.depth == MAX_STATIC_DEPTH {
            return Err(invalid(
                format!("blocks and imports nest deeper than the limit of {MAX_STATIC_DEPTH}"),
                &list.span,
            ));
        }
        self.depth += 1;
        let library = self.library;
        let loaded = items.iter().filter_map(|item| library.tolerate(load(self, item)).transpose()).collect();
        self.depth -= 1;
        loaded
    }
}

fn invalid(message: impl Into<String>, span: &Span) -> LoadError {
    Diagnostic::error(message).at(span).into()
}

impl LoadError {
    pub(crate) fn at(self, span: &Span) -> Self {
        match self {
            Self::Invalid(diagnostic) => Self::Invalid(diagnostic.at(span)),
            Self::Missing(diagnostic) => Self::Missing(diagnostic.at(span)),
        }
    }
}

impl From<Diagnostic> for LoadError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(diagnostic)
    }
}

impl From<LoadError> for Diagnostic {
    fn from((LoadError::Invalid(diagnostic) | LoadError::Missing(diagnostic)): LoadError) -> Self {
        diagnostic
    }
}

impl From<LoadError> for Ending {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Invalid(diagnostic) => Self::Invalid(diagnostic),
            LoadError::Missing(diagnostic) => Self::Aborted(diagnostic),
        }
    }
}
