//! Who runs when, and how many at once.

use testbed::{eventually, eventually_eq, json};

use crate::stage::*;

#[test]
fn a_new_resource_goes_before_reruns_that_have_waited_longer() {
    let stage = Stage::new("", HOLD);
    let mut operator = stage.operator().args(&["--max-concurrent-reconciles=1"]).start();
    let names: Vec<_> = (0..10).map(|number| format!("old-{number}")).collect();
    names.iter().for_each(|name| drop(stage.create(name, json!({}))));
    names.iter().for_each(|name| drop(stage.succeeded(name)));
    operator.kill();
    stage.create("a-first", json!({"hold": true}));
    operator.restart();
    stage.await_held("a-first");
    eventually_eq(|| operator.metric("workqueue_depth", &[]), 10.0);
    stage.create("new", json!({}));
    eventually_eq(|| operator.metric("workqueue_depth", &[]), 11.0);
    assert_eq!(
        (operator.probe("/healthz"), operator.metric("controller_runtime_active_workers", &[])),
        (Some(200), 1.0)
    );

    stage.release("a-first");
    triggers_until(&operator, "old-9", "the operator started");
    let order: Vec<_> = runs(&operator).into_iter().map(|run| run.0).skip_while(|name| name != "a-first").collect();
    assert_eq!(order[1], "new");
}

#[test]
fn runs_that_wait_starve_no_one() {
    let stage = Stage::new("", "- {pause: {minutes: 10}, when: slow}");
    let operator = stage.operator().start();
    (0..30).for_each(|number| drop(stage.create(&format!("slow-{number}"), json!({"slow": true}))));
    eventually_eq(|| operator.metric("controller_runtime_active_workers", &[]), 30.0);
    stage.create("quick", json!({"slow": false}));
    stage.succeeded("quick");
}

#[test]
fn an_edit_gets_a_thread_when_waiting_reruns_want_them_all() {
    let stage = Stage::new("", "- {pause: {minutes: 10}, when: slow}");
    (0..260).for_each(|number| drop(stage.create(&format!("slow-{number}"), json!({"slow": true}))));
    let operator = stage.operator().start();
    eventually_eq(|| operator.metric("controller_runtime_active_workers", &[]), 252.0);
    stage.create("quick", json!({"slow": false}));
    stage.succeeded("quick");
}

#[test]
fn commands_that_hang_starve_no_one() {
    let stage = Stage::new("", &format!("{HOLD}- command: 'true'"));
    let _operator = stage.operator().start();
    (0..18).for_each(|number| drop(stage.create(&format!("hung-{number}"), json!({"hold": true}))));
    stage.create("quick", json!({}));
    stage.succeeded("quick");
}

#[test]
fn the_environment_beats_the_flag_and_one_cap_can_span_all_watches() {
    let stage = Stage::new("", "- pause: {minutes: 10}");
    stage.write("watches.yaml", "- {group: $GROUP, version: v1, kind: App, role: app}\n- {version: v1, kind: Secret, role: app, manageStatus: false}");
    let variable = format!("MAX_CONCURRENT_RECONCILES_APP_{}", stage.group.replace('.', "_").to_uppercase());
    let operator = stage
        .operator()
        .args(&["--max-concurrent-reconciles=9", "--max-total-reconciles=3"])
        .env(&variable, "2")
        .start();
    let load = |controller: &str| {
        let label = format!("controller=\"{controller}-v1-controller\"");
        ["controller_runtime_active_workers", "workqueue_depth"].map(|name| operator.metric(name, &[&label]))
    };
    ["a", "b", "c"].iter().for_each(|name| drop(stage.create(name, json!({}))));
    eventually_eq(|| load("app"), [2.0, 1.0]);
    ["a", "b", "c"]
        .iter()
        .for_each(|name| drop(stage.apply(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}}}"))));
    eventually_eq(|| [load("app"), load("secret")], [[2.0, 1.0], [1.0, 2.0]]);
}

#[test]
fn a_run_past_its_time_limit_fails_and_frees_its_worker() {
    let stage = Stage::new("", HOLD);
    let _operator = stage.operator().args(&["--run-timeout=1s", "--max-concurrent-reconciles=1"]).start();
    stage.create("hung", json!({"hold": true}));
    assert_has(&stage.failed("hung"), &["main.yml:2:", "time limit of 1s, in task \"hold\"", "--run-timeout"]);
    stage.create("next", json!({}));
    stage.succeeded("next");
}

#[test]
fn a_command_that_is_killed_fails_only_its_run() {
    let stage = Stage::new("", "- {shell: kill -9 $$, when: crash}");
    let _operator = stage.operator().args(&["--max-concurrent-reconciles=1"]).start();
    stage.create("a", json!({"crash": true}));
    stage.failed("a");
    stage.edit("a", json!({"crash": false}));
    stage.succeeded("a");
}

#[test]
fn edits_during_a_run_collapse_into_one_more() {
    let stage = Stage::new("", &format!("{HOLD}{PUBLISH}"));
    let operator = stage.operator().start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    ["one", "two", "three"].iter().for_each(|text| stage.edit("a", json!({"text": text})));
    stage.create("witness", json!({}));
    stage.succeeded("witness");
    stage.release("a");
    stage.published("a", "three");
    stage.succeeded("a");
    eventually("the log", || runs(&operator).iter().any(|run| run.1.contains("it was edited")));
    assert_eq!(runs(&operator).iter().filter(|run| run.1.contains("it was edited")).count(), 1);
}
