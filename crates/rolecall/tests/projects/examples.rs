use std::path::Path;

use crate::{TEST, rolecall};

#[track_caller]
fn passes(example: &str, cases: usize) {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(example);
    rolecall(&dir, "check").exited(0);
    let results = rolecall(&dir, TEST).exited(0).stdout;
    assert!(results.ends_with(&format!("\n{cases} passed, 0 failed\n")), "{results}");
}

#[test]
fn memcached() {
    passes("memcached", 2);
}

#[test]
fn gitops() {
    passes("gitops", 1);
}

#[test]
fn bitcoin() {
    passes("bitcoin", 1);
}

#[test]
fn package() {
    passes("package", 1);
}
