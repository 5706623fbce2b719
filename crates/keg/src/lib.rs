//! kegd packages: objects and Helm charts, with scripts that say when they are ready.
//!
//! A [`Package`] and a [`Request`] give a [`Plan`], with no cluster. [`run`] carries a plan out to the end. An operator
//! uses [`converge`] and [`finish`] instead, and holds no thread in between.
//!
//! Invariants:
//! - The keg's record has the shape that IBM's driver gave it. What we need beyond that is in its annotations.
//! - An entry is in the record before what it names is created, so an operation cut short loses track of nothing.
//! - Nothing is changed or deleted unless it proves to be this keg's, whatever the record says.
//! - No file outside the package is read.

mod contents;
mod descriptor;
mod files;
mod helm;
mod names;
mod operation;
mod package;
mod plan;
mod record;
mod request;
mod revision;
mod store;
mod strategy;
mod terminal;

pub use crate::contents::Contents;
pub use crate::files::{MAX_PACKAGE_BYTES, MAX_PACKAGE_FILES};
pub use crate::helm::find_helm;
pub use crate::operation::{Change, Context, Converged, Outcome, Progress, converge, finish, run, sweep};
pub use crate::package::{Package, check_syntax};
pub use crate::plan::Plan;
pub use crate::request::{Location, Request};
pub use crate::terminal::run_in_terminal;

/// On each object and release that a keg deploys, with the keg's name.
const KEG_LABEL: &str = "keg.kubedriver.alm/keg";

fn digest(of: impl AsRef<[u8]>) -> String {
    hex::encode(&<sha2::Sha256 as sha2::Digest>::digest(of)[..16])
}

/// A failed call, as in "cannot `what`: cause".
pub fn api_error(what: impl std::fmt::Display, error: &cluster::Error) -> value::Diagnostic {
    let mut problem = value::Diagnostic::error(format!("cannot {what}: {error}"));
    problem.hint = error.hint().map(Into::into);
    problem
}

/// An answer in which "not found" is no error.
fn found<T>(answer: cluster::Result<T>) -> cluster::Result<Option<T>> {
    match answer {
        Err(cluster::Error::UnknownKind { .. }) => Ok(None),
        Err(error) if error.code() == Some(404) => Ok(None),
        answer => answer.map(Some),
    }
}
