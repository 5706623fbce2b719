//! The reconcile loop: `watches.yaml`, the queue, status, finalizers, leases and metrics.
//!
//! A `Controller` turns what the cluster reports into places in the `schedule`'s queue. A thread takes each turn to
//! `reconcile`, which runs the watch's `Work` and records the outcome; its `Journal` feeds the log and `explain`.
//!
//! Invariants:
//! - One resource never has two runs at once, and nothing that it holds or does can hurt another.
//! - A rerun that changes nothing makes no API call and touches no file. An idle resource holds no thread.
//! - Nothing here reads the process's working directory or environment after a project is loaded.

mod annotations;
mod conditions;
mod controller;
mod election;
mod endpoints;
pub mod explain;
mod journal;
pub mod log;
mod metrics;
mod operator;
mod options;
mod package;
mod pod;
mod project;
mod ready;
mod reason;
mod reconcile;
mod role;
mod schedule;
mod shared;
mod vars;
pub mod watches;
mod work;
mod workdir;

pub use crate::annotations::{PAUSED, is_paused};
pub use crate::conditions::Counts;
pub use crate::operator::{Operator, Signals, cluster_problem};
pub use crate::options::{ElectionOptions, LogEvents, MetricsOptions, Options, parse_bool, parse_namespaces};
pub use crate::pod::settle_in;
pub use crate::project::{Finished, Project, ProjectSource};
pub use crate::vars::{is_ansible_setting, snake_case};
pub use crate::work::{Gate, Rehearsal};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What `ROLECALL_COMMIT` said when this was built.
pub const COMMIT: &str = match option_env!("ROLECALL_COMMIT") {
    Some(commit) => commit,
    None => "unknown",
};

/// Stands in for something that need only be recognised.
fn digest(of: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), of)
}

/// Property tests see the same cases in every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
