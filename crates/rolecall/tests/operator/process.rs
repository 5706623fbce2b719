//! Signals, files and child processes.

use std::path::Path;

use testbed::{Keeper, OperatorProcess, Signal, condition, eventually, eventually_eq, eventually_some, json};

use crate::stage::*;

#[test]
fn sigterm_lets_a_run_finish_and_be_recorded_and_starts_no_other() {
    let stage = Stage::new("", &format!("{HOLD}{PUBLISH}"));
    let mut operator =
        stage.operator().args(&["--max-concurrent-reconciles=1", "--graceful-shutdown-timeout=5m"]).start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    stage.create("queued", json!({}));
    operator.signal(Signal::TERM);
    operator.wait_for_log("Stopping and waiting");
    stage.release("a");
    assert_eq!(operator.wait_for_exit().code(), Some(0));
    assert!(holds(&stage.get("App", "a"), "Successful") && stage.get("App", "queued")["status"].is_null());
}

#[test]
fn a_run_that_outlasts_the_grace_period_is_ended_with_its_command() {
    let stage = Stage::new("", "- shell: echo $$ > {{ role_path }}/pid; exec sleep 600");
    let mut operator = stage.operator().args(&["--graceful-shutdown-timeout=100ms"]).start();
    stage.create("a", json!({}));
    let command = read_pid(&stage);
    assert_eq!(operator.terminate().code(), Some(1));
    eventually("the command to end", || state(command).is_none_or(|(state, _)| state == "Z"));
    assert_eq!(condition(&stage.get("App", "a"), "Running")["reason"], "Running");
}

#[test]
fn a_run_cut_short_by_kill_9_is_done_again() {
    let stage = Stage::new("", &format!("{PUBLISH}{HOLD}"));
    let mut operator = stage.operator().start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    let made = stage.get("ConfigMap", "a");
    operator.kill();
    stage.release("a");
    operator.restart();
    stage.succeeded("a");
    assert_eq!(stage.get("ConfigMap", "a"), made);
}

fn files_under(dir: &Path) -> Vec<String> {
    let entries = dir.read_dir().into_iter().flatten().flatten();
    entries
        .flat_map(|entry| files_under(&entry.path()).into_iter().chain([entry.path().display().to_string()]))
        .collect()
}

#[test]
fn files_exist_only_where_a_role_makes_them_and_go_with_their_resource() {
    let stage =
        Stage::new("", &format!("{PUBLISH}- {{shell: echo run >> notes; cat notes, register: notes, when: scribble}}"));
    let mut operator = stage.operator().start();
    let tmp = operator.tmp();
    let notes = || {
        files_under(&tmp)
            .into_iter()
            .filter(|path| path.contains(&format!("/{}/", stage.namespace)))
            .collect::<Vec<_>>()
    };
    stage.create("clean", json!({"scribble": false}));
    stage.succeeded("clean");
    assert_eq!(files_under(&tmp), [""; 0]);

    for name in ["a", "b"] {
        stage.create(name, json!({"scribble": true}));
        stage.succeeded(name);
    }
    stage.edit("a", json!({"size": 1}));
    stage.succeeded("a");
    let path = tmp.join(format!("ansible-operator/runner/{}/v1/App/{}/a/project/notes", stage.group, stage.namespace));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "run\nrun\n");
    stage.delete("App", "a");
    eventually_eq(|| notes().len(), 3);
    operator.kill();
    stage.delete("App", "b");
    operator.restart();
    eventually_eq(notes, [""; 0]);
}

#[test]
fn a_start_removes_the_files_of_a_killed_operator_but_not_of_a_live_one() {
    let stage = Stage::new("", HOLD);
    let mut operator = stage.operator().start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    let tmp = operator.tmp();
    let in_use = files_under(&tmp);
    assert!(in_use.iter().any(|path| path.ends_with("kubeconfig")), "{in_use:?}");

    let other = Stage::new("", NOTHING);
    let mut neighbour = other.operator().env("TMPDIR", &tmp).start();
    assert_eq!(files_under(&tmp), in_use);
    operator.kill();
    neighbour.kill();
    neighbour.restart();
    assert_eq!(files_under(&tmp).into_iter().filter(|path| path.contains("scratch")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn tasks_have_somewhere_to_write_when_the_temporary_directory_is_not() {
    let tasks = "- {tempfile: , register: made}\n- file: {path: '{{ made.path }}', state: absent}\n- set_fact: {text: '{{ made.path | dirname }}'}";
    let stage = Stage::new("", &format!("{tasks}{PUBLISH}"));
    stage.write("watches.yaml", "- {group: $GROUP, version: v1, kind: App, playbook: site.yml}");
    stage.write("site.yml", "- {hosts: localhost, roles: [app]}");
    let _operator = stage.operator().env("TMPDIR", stage.project.dir().join("none")).start();
    stage.create("a", json!({}));
    stage.published("a", "/dev/shm");
}

#[test]
fn resources_that_come_and_go_leave_nothing_in_the_metrics() {
    let stage = Stage::new("", NOTHING);
    let operator = stage.operator().start();
    let series = || operator.metrics().lines().filter(|line| line.starts_with("resource_created_at_seconds{")).count();
    let create = |_| {
        stage.create_with(json!({"generateName": "job-"}), json!({}))["metadata"]["name"].as_str().unwrap().to_owned()
    };
    let names: Vec<_> = (0..10).map(create).collect();
    eventually_eq(series, 10);
    names.iter().for_each(|name| stage.delete("App", name));
    eventually_eq(series, 0);
}

/// The operator, started by a shell that has run `ulimit` with these flags, and the folder with that script.
fn limited(stage: &Stage<'_>, flags: &str, namespaces: &str) -> (OperatorProcess, Keeper) {
    let bin = testbed::temp_project(&[("limited", &format!("#!/bin/sh\nulimit {flags}\nexec {BINARY:?} \"$@\"\n"))]);
    let operator = OperatorProcess::new(bin.dir().join("limited"), stage.project.dir(), stage.plane.kubeconfig());
    (operator.env("WATCH_NAMESPACE", namespaces).args(&["--explain-port=0"]).start(), bin)
}

#[test]
fn a_low_soft_limit_on_descriptors_does_not_keep_watches_from_starting() {
    let stage = Stage::new("", PUBLISH);
    let namespaces: Vec<_> = (0..40).map(|number| format!("empty-{number}")).chain([stage.namespace.clone()]).collect();
    let (operator, _bin) = limited(&stage, "-S -n 32", &namespaces.join(","));
    eventually("every watch to be open", || operator.metric("process_open_fds", &[]) > 41.0);
    stage.create("a", json!({}));
    stage.published("a", "hello");
}

#[test]
fn waiting_runs_leave_room_for_data_under_a_limit_on_memory() {
    let stage = Stage::new("", "- pause: {minutes: 10}");
    let (operator, _bin) = limited(&stage, "-d 1048576", &stage.namespace);
    (0..30).for_each(|number| drop(stage.create(&format!("slow-{number}"), json!({}))));
    let load = || ["controller_runtime_active_workers", "workqueue_depth"].map(|name| operator.metric(name, &[]));
    eventually_eq(load, [21.0, 9.0]);
}

/// A subreaper inherits orphans as PID 1 does, and takes no privilege to set up.
#[test]
fn orphans_are_reaped_and_signals_are_passed_on() {
    let stage = Stage::new("", "- shell: (sleep 600 >/dev/null 2>&1 & echo $! > {{ role_path }}/pid)");
    let wrapper = format!(
        "#!/usr/bin/env python3\nimport ctypes, os, sys\nctypes.CDLL(None).prctl(36, 1, 0, 0, 0)\nos.execv({BINARY:?}, sys.argv)\n"
    );
    let bin = testbed::temp_project(&[("ansible-operator", &wrapper)]);
    let operator =
        OperatorProcess::new(bin.dir().join("ansible-operator"), stage.project.dir(), &stage.user.kubeconfig);
    let mut operator = operator.env("WATCH_NAMESPACE", &stage.namespace).args(&["--explain-port=0"]).start();
    stage.create("a", json!({}));
    let orphan = read_pid(&stage);
    stage.succeeded("a");
    eventually_eq(|| state(orphan).map(|(_, parent)| parent), Some(operator.pid()));
    testbed::output_of(std::process::Command::new("sh").args(["-c", &format!("kill {orphan}")]));
    eventually("the orphan to be reaped", || state(orphan).is_none());
    assert_eq!(operator.terminate().code(), Some(0));
}

fn read_pid(stage: &Stage<'_>) -> u32 {
    eventually_some("a pid", || {
        std::fs::read_to_string(stage.project.dir().join("roles/app/pid")).ok()?.trim().parse().ok()
    })
}

/// The letter for a process's state, and its parent.
fn state(pid: u32) -> Option<(String, u32)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}
