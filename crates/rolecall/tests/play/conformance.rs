//! The corpus in `conformance/`, whose results are recorded from ansible-core.

use std::process::Command;

use testbed::Ran;

#[test]
fn every_recorded_case_gives_what_ansible_gave() {
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/../../conformance/run.py");
    let ran = Ran::of(Command::new("python3").args([runner, "--", env!("CARGO_BIN_EXE_rolecall"), "play"])).exited(0);
    assert!(ran.stdout.ends_with(" passed, 0 failed\n"), "{}", ran.stdout);
}
