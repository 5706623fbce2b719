//! The examples and the scaffold, put through `rolecall test`; and what that command finds in a project with faults.

mod examples;
mod findings;
mod scaffold;

use std::path::Path;
use std::process::Command;

/// A busy machine is no reason for a step to fail.
const TEST: &str = "test --timeout=2m";

fn rolecall(dir: &Path, line: &str) -> testbed::Ran {
    testbed::Ran::of(Command::new(env!("CARGO_BIN_EXE_rolecall")).current_dir(dir).args(line.split(' ')))
}
