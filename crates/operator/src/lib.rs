//! The reconcile loop: `watches.yaml`, the queue, status, finalizers, leases and metrics.
//!
//! Invariants:
//! - One resource never has two runs at once, and nothing that it holds or does can hurt another.
//! - A rerun that changes nothing makes no API call and touches no file. An idle resource holds no thread.
//! - Nothing here reads the process's working directory or environment after a project is loaded.

#![allow(dead_code, unused_imports, reason = "the loop that uses these is not wired in yet")]

mod conditions;
pub mod log;
mod options;
mod schedule;
mod vars;
pub mod watches;
mod workdir;

pub use crate::conditions::Counts;
pub use crate::options::{ElectionOptions, LogEvents, MetricsOptions, Options, parse_bool, parse_namespaces};
pub use crate::vars::{is_ansible_setting, snake_case};

/// Property tests see the same cases in every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
