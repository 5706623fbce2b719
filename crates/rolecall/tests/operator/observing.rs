//! Logs and metrics.

use std::process::Command;

use testbed::{Json, assert_in_order, eventually, eventually_eq, json};

use crate::stage::*;

const CHATTY: &str = "- debug: {msg: 'size is {{ size }}'}\n- {name: judge, fail: {msg: too big}, when: size > 1}\n";

#[test]
fn a_run_is_logged_in_ansible_operators_words_and_a_rerun_with_no_news_on_one_line() {
    let stage = Stage::new("reconcilePeriod: 20ms", &format!("{CHATTY}{PUBLISH}"));
    let operator = stage.operator().start();
    stage.create("a", json!({"size": 1}));
    eventually("reruns", || runs(&operator).len() > 20);
    let messages: Vec<_> = lines(&operator).iter().map(|line| line["msg"].to_string()).collect();
    let start = ["Version", "Watching resource", "Starting workers"];
    assert_in_order(
        &messages.concat(),
        &[&start[..], &["[playbook debug]", "[playbook task start]", "exited successfully"]].concat(),
    );
    assert!(messages.iter().filter(|message| message.contains("[playbook debug]")).count() < 5, "{messages:?}");
    operator.wait_for_log("PLAY RECAP");
    assert_has(
        &operator.log(),
        &["TASK [app : publish] ***", "size is 1", ": ok=2    changed=1    unreachable=0    failed=0    skipped=1 "],
    );
}

#[test]
fn json_mode_prints_only_json_and_the_level_holds_for_tasks_too() {
    let stage = Stage::new("", CHATTY);
    let operator = stage.operator().args(&["--zap-encoder=json", "--zap-log-level=error"]).start();
    stage.create("a", json!({"size": 2}));
    operator.wait_for_log("Reconciler error");
    let log = operator.log();
    for line in log[..log.rfind('\n').unwrap()].lines() {
        assert_eq!(line.parse::<Json>().unwrap()["level"], "error");
    }
    assert_has(&log, &[r#""EventData.FailedTaskPath":"roles/app/tasks/main.yml:2""#]);
}

#[test]
fn metrics_have_the_names_that_dashboards_know_beside_a_roles_own() {
    let own = "- operator_sdk.util.osdk_metric: {name: widgets, description: Widgets., gauge: {set: 7}}\n- pause: {seconds: 1}\n";
    let stage = Stage::new("", &format!("{CHATTY}{own}"));
    let operator = stage.operator().start();
    stage.create("good", json!({"size": 1}));
    stage.create("bad", json!({"size": 2}));
    let (gvk, controller) = (format!("GVK=\"{}/v1, Kind=App\"", stage.group), "controller=\"app-v1-controller\"");
    eventually_eq(
        || operator.metric("controller_runtime_reconcile_total", &[controller, "result=\"requeue_after\""]),
        1.0,
    );
    let at_least_one: &[(&str, &[&str])] = &[
        ("widgets", &[]),
        ("ansible_operator_build_info", &["version="]),
        ("ansible_operator_reconcile_result", &[&gvk, "result=\"succeeded\""]),
        ("ansible_operator_reconcile_result", &[&gvk, "result=\"failed\""]),
        ("ansible_operator_reconciles_sum", &[&gvk]),
        ("controller_runtime_reconcile_total", &[controller, "result=\"error\""]),
        ("controller_runtime_reconcile_errors_total", &[controller]),
        ("controller_runtime_reconcile_time_seconds_sum", &[controller]),
        ("controller_runtime_max_concurrent_reconciles", &[controller]),
        ("workqueue_adds_total", &[controller, "name=\"app-v1-controller\""]),
        ("workqueue_retries_total", &[controller]),
        ("workqueue_queue_duration_seconds_count", &[controller]),
        ("workqueue_work_duration_seconds_bucket", &[controller, "le=\"+Inf\""]),
        ("resource_created_at_seconds", &["kind=\"App\"", "name=\"good\""]),
        ("rest_client_requests_total", &["code=\"200\"", "method=\"PUT\""]),
        ("process_resident_memory_bytes", &[]),
    ];
    at_least_one.iter().for_each(|(name, labels)| eventually(name, || operator.metric(name, labels) >= 1.0));
}

#[test]
fn a_role_cannot_publish_a_metric_under_one_of_our_names() {
    let stage =
        Stage::new("", "- operator_sdk.util.osdk_metric: {name: '{{ name }}', description: Mine., gauge: {set: 1}}");
    let _operator = stage.operator().start();
    let ours = ["workqueue_depth", "rest_client_requests_total", "ansible_operator_reconciles_sum"];
    for (number, name) in ours.into_iter().enumerate() {
        stage.create(&format!("a{number}"), json!({"name": name}));
        assert_has(&stage.failed(&format!("a{number}")), &["operator's own"]);
    }
    stage.create("alike", json!({"name": "workqueue_depth_of_jobs"}));
    stage.succeeded("alike");
}

#[test]
fn secure_metrics_are_served_only_to_those_whom_rbac_allows() {
    const SCRAPE: &str = "
import http.client, ssl, sys
server = http.client.HTTPSConnection(sys.argv[1], context=ssl._create_unverified_context())
server.request('GET', '/metrics', headers={'Authorization': 'Bearer ' + sys.argv[2]})
answer = server.getresponse()
print(answer.status, b'workqueue_depth' in answer.read())
";
    let stage = Stage::new("", NOTHING);
    let operator = stage.operator().args(&["--metrics-secure", "--metrics-require-rbac"]).start();
    let scrape = |token: &str| {
        testbed::output_of(Command::new("python3").args(["-c", SCRAPE, &operator.metrics_port.to_string(), token]))
    };
    let answers = ["", "no-token", &stage.user_with("[]").token, &stage.user.token].map(scrape);
    assert_eq!(answers.concat(), "401 False\n401 False\n403 False\n200 True\n");
}
