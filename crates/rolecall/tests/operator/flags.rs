//! The command line, and what ends `run` before it starts.

use std::process::Command;

use testbed::{Ran, json};

use crate::stage::*;

fn run(watches: &str, args: &[&str]) -> Ran {
    let project = testbed::temp_project(&[("watches.yaml", watches), ("roles/app/tasks/main.yml", NOTHING)]);
    let mut command = Command::new(BINARY);
    command
        .current_dir(project.dir())
        .env_clear()
        .env("HOME", project.dir())
        .env("KUBECONFIG", project.dir().join("none"));
    Ran::of(command.arg("run").args(args))
}

#[test]
fn a_bad_call_or_project_exits_with_1_and_says_why() {
    let good = "- {group: example.com, version: v1, kind: App, role: app}";
    let cases: &[(&str, &[&str], &[&str])] = &[
        (
            "- version: v1\n  kind: App\n  role: apq\n",
            &[],
            &["watches.yaml:3:", "`apq` was not found", "did you mean `app`?"],
        ),
        ("- version: v1\n  kind: [\n", &[], &["watches.yaml:"]),
        (good, &["--watches-file=other.yaml"], &["other.yaml", "--watches-file"]),
        (good, &[], &["hint: set KUBECONFIG"]),
        (good, &["--no-such-flag"], &["--no-such-flag"]),
        (good, &["--reconcile-period=10"], &["missing unit in duration"]),
        (good, &["--leader-elect", "--enable-leader-election"], &["cannot be used with"]),
        (good, &["--metrics-addr=:1", "--metrics-bind-address=:2"], &["cannot be used with"]),
        (good, &["--metrics-require-rbac"], &["add --metrics-secure"]),
        (good, &["--ansible-args=--become"], &["--ansible-args", "--become"]),
    ];
    for (watches, args, expected) in cases {
        assert_has(&run(watches, args).exited(1).stderr, expected);
    }
}

#[test]
fn a_selector_that_the_server_refuses_ends_the_start() {
    let stage = Stage::new("", NOTHING);
    let mut operator = stage.operator().args(&["--watch-label-selector=a b c"]);
    operator.spawn().unwrap();
    assert_eq!(operator.wait_for_exit().code(), Some(1));
    assert_has(&operator.log(), &["--watch-label-selector"]);
}

#[test]
fn every_flag_of_ansible_operator_is_taken_and_the_last_repeat_wins() {
    let stage = Stage::new("", "- fail:");
    let text = "- set_fact: {text: \"{{ ansible_verbosity }} {{ lookup('env', 'ANSIBLE_COLLECTIONS_PATH') }}\"}";
    stage.write("elsewhere/app/tasks/main.yml", &format!("{text}{PUBLISH}"));
    let flags = "--watches-file=none --watches-file ./watches.yaml --reconcile-period 1m --max-concurrent-reconciles=2 \
        --inject-owner-ref=true --ansible-roles-path=elsewhere --ansible-collections-path=/none --ansible-verbosity=4 \
        --ansible-log-events=Tasks --metrics-secure=false --enable-http2 --enable-leader-election --leader-elect-resource-lock=leases \
        --leader-elect-lease-duration=2h --leader-elect-renew-deadline=1h --graceful-shutdown-timeout=1s --proxy-port=1 stray --zap-devel \
        --zap-log-level=2 --zap-stacktrace-level=error --zap-time-encoding=iso8601 --leader-election-namespace";
    let flags: Vec<_> = flags.split_whitespace().chain([&*stage.namespace]).collect();
    let operator = stage.operator().args(&flags).env("OPERATOR_NAME", "named").start();
    stage.create("a", json!({}));
    stage.create_with(
        json!({"name": "b", "annotations": {"ansible.sdk.operatorframework.io/verbosity": "1"}}),
        json!({}),
    );
    stage.published("a", "4 /none");
    stage.published("b", "1 /none");
    assert!(stage.get("Lease", "named").is_object());
    operator.wait_for_log("Z\tINFO\tcmd\tVersion\t{");
}

#[test]
fn version_works_under_the_name_ansible_operator() {
    let bin = testbed::temp_project(&[]);
    std::os::unix::fs::symlink(BINARY, bin.dir().join("ansible-operator")).unwrap();
    let version = testbed::output_of(Command::new(bin.dir().join("ansible-operator")).arg("version"));
    assert!(version.starts_with(&format!("rolecall version: \"{}\"", env!("CARGO_PKG_VERSION"))), "{version}");
}
