//! Tests in the layout of kuttl, the Kubernetes test tool: reading them, and carrying out their steps.

mod command;
mod compare;
mod fields;
mod run;
mod step;
mod suite;
#[cfg(test)]
mod tests;

pub(crate) use self::command::Shell;
pub(crate) use self::compare::first_mismatch;
pub(crate) use self::run::Runner;
pub(crate) use self::step::Step;
pub(crate) use self::suite::{Case, Suite};
