//! A seeded slice of the fault sweep over each example, and proof that the sweep finds a real flaw.

use std::path::Path;
use std::process::Command;

use testbed::{Ran, temp_project};

fn sweep(project: &Path, arguments: &[&str]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rolecall"));
    Ran::of(command.arg("test").arg(project).args(["--faults"]).args(arguments))
}

/// One trial of each family: drift, a crash, held events and a wrong answer.
fn check_slice(example: &str, case: &str) {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(example);
    let ran = sweep(&project, &["--case", case, "--trials=4", "--seed=1", "--timeout=2m"]).exited(0);
    assert!(ran.stderr.contains("4/4") && ran.stderr.contains("held"), "{}", ran.stderr);
}

#[test]
fn memcached_ends_the_same_under_faults() {
    check_slice("memcached", "resize");
}

#[test]
fn gitops_ends_the_same_under_faults() {
    check_slice("gitops", "follow");
}

#[test]
fn bitcoin_ends_the_same_under_faults() {
    check_slice("bitcoin", "sync");
}

#[test]
fn the_package_ends_the_same_under_faults() {
    check_slice("package", "lifecycle");
}

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pairs.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pair, plural: pairs}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

/// A crash between its two writes leaves the second undone for good.
const FRAGILE: &str = "
- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: '{{ meta.namespace }}'}}}
  register: first
- k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: second, namespace: '{{ meta.namespace }}'}}}
  when: first is changed
";

const ASSERT: &str = "
{apiVersion: kuttl.dev/v1beta1, kind: TestAssert, timeout: 120}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}
";

#[test]
fn a_role_that_cannot_survive_a_crash_is_found_out() {
    let project = temp_project(&[
        ("watches.yaml", "[{group: example.com, version: v1, kind: Pair, role: pair, manageStatus: false}]"),
        ("config/crd/pair.yaml", CRD),
        ("roles/pair/tasks/main.yml", FRAGILE),
        ("tests/pair/00-create.yaml", "{apiVersion: example.com/v1, kind: Pair, metadata: {name: one}}"),
        ("tests/pair/00-assert.yaml", ASSERT),
    ]);
    // This seed's first crash falls between the two. The sweep waits out the timeout, which the step overrides.
    let ran = sweep(project.dir(), &["--trials=2", "--seed=0", "--timeout=5s"]).exited(1);
    testbed::assert_in_order(
        &ran.stdout,
        &["FAILED  pair under faults", "secrets/second is missing", "the fault: a crash"],
    );
}
