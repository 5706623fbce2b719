//! A project on the throwaway control plane: `dev` and `test`.
//!
//! Invariants:
//! - Roles and commands get a kubeconfig for the throwaway cluster, and no variable that leads to another.
//! - A project that cannot be loaded is reported before anything is downloaded or started.
//! - Nothing is written into the project.

mod bench;
mod dev;
mod environment;
mod kuttl;
mod motion;
mod objects;
mod say;
mod sources;
mod test;

pub use crate::dev::{DevOptions, dev};
pub use crate::test::{TestOptions, test};

type Result<T, E = value::Diagnostic> = std::result::Result<T, E>;
