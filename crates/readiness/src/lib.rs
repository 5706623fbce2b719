//! Whether what was deployed is ready: built-in rules, scripts, and when to stop waiting.
//!
//! Invariants:
//! - A verdict depends only on the objects given. Nothing here reads a cluster, and scripts have no clock, so asking
//!   again is useful only after an object has changed.
//! - A script's text is parsed and run only in a child process, under limits.

mod retries;
pub mod rules;
pub mod script;

pub use crate::retries::{Retries, RetryDefaults, Schedule};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ready,
    /// Not yet, and what is awaited.
    NotReady(String),
    /// Waiting will not help, and why.
    Failed(String),
}
