//! A watch whose work is a kegd package.

use std::path::Path;

use value::Diagnostic;

use crate::ProjectSource;
use crate::watches::Watch;
use crate::work::{Done, Job, Work};

pub(crate) enum Package {}

impl Package {
    pub(crate) fn load(_path: &Path, watch: &Watch, _source: &ProjectSource) -> Result<Self, Diagnostic> {
        Err(Diagnostic::error("`keg` is not supported").at(watch.span_of("keg")))
    }
}

impl Work for Package {
    fn run(&self, _job: &Job<'_>) -> Done {
        match *self {}
    }
}
