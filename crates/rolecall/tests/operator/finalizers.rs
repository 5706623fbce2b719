//! Deletion, and who owns what.

use testbed::faults::Proxy;
use testbed::{eventually, json};

use crate::stage::*;

const FINALIZER: &str = "finalizer: {name: example.com/clean, vars: {text: bye, hold: false}}";

#[test]
fn a_resource_deleted_in_mid_run_is_still_finalized() {
    let stage = Stage::new(FINALIZER, &format!("{HOLD}{PUBLISH}"));
    let _operator = stage.operator().start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    stage.delete("App", "a");
    stage.release("a");
    stage.wait_gone("App", "a");
    assert_eq!(stage.get("ConfigMap", "a")["data"]["text"], "bye");
}

#[test]
fn a_resource_deleted_while_we_are_down_is_finalized_and_other_finalizers_stay() {
    let stage = Stage::new(FINALIZER, PUBLISH);
    let mut operator = stage.operator().start();
    stage.create_with(json!({"name": "a", "finalizers": ["example.com/other"]}), json!({}));
    assert_eq!(stage.succeeded("a")["metadata"]["finalizers"], json!(["example.com/other", "example.com/clean"]));
    operator.kill();
    stage.delete("App", "a");
    operator.restart();
    stage.wait("App", "a", |app| app["metadata"]["finalizers"] == json!(["example.com/other"]));
    assert_eq!(stage.get("ConfigMap", "a")["data"]["text"], "bye");
}

#[test]
fn the_run_of_a_deleted_resource_says_nothing_of_its_successor() {
    let tasks = "- {fail: {msg: the new one}, when: hold is undefined}\n\
                 - k8s_status: {api_version: $GROUP/v1, kind: App, name: a, namespace: $NAMESPACE, status: {old: true}}";
    let stage = Stage::new("", &format!("{HOLD}{tasks}"));
    let _operator = stage.operator().start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    stage.delete("App", "a");
    let created = stage.create("a", json!({}));
    let versions = stage.api().watch(
        &stage.kind("App").collection(&stage.namespace),
        created["metadata"]["resourceVersion"].as_str().unwrap(),
    );
    stage.release("a");
    let verdict = versions.unwrap().map(|(_, app)| app).find(|app| holds(app, "Successful") || holds(app, "Failure"));
    assert!(verdict.is_some_and(|app| holds(&app, "Failure") && app["status"]["old"].is_null()));
}

#[test]
fn a_finalizer_that_cannot_load_fails_or_asks_for_time_keeps_the_resource() {
    let stage = Stage::new("finalizer: {name: example.com/clean, role: clean}", NOTHING);
    stage.write("roles/clean/tasks/main.yml", "- debug: msg: here\n");
    let operator = stage.operator().start();
    stage.create("a", json!({"step": "fail"}));
    stage.succeeded("a");
    stage.delete("App", "a");
    assert_has(&stage.failed("a"), &["roles/clean/tasks/main.yml:1:"]);

    let tasks = "- {fail: {msg: not yet}, when: step == 'fail'}\n- {requeue_after: {time: 1h}, when: step == 'wait'}";
    std::fs::rename(stage.write("mended.yml", tasks), stage.project.dir().join("roles/clean/tasks/main.yml")).unwrap();
    eventually("the mended role to run", || stage.failed("a") == "not yet");
    stage.edit("a", json!({"step": "wait"}));
    operator.wait_for_log("Set the reconciliation to occur after 1h");
    stage.edit("a", json!({"step": "go"}));
    stage.wait_gone("App", "a");
}

#[test]
fn only_what_is_created_is_owned_and_what_lies_elsewhere_is_left_behind_and_named() {
    let elsewhere = testbed::shared().sandbox();
    let make = |name: &str, namespace: &str| {
        format!(
            "- k8s: {{definition: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: {namespace}}}, data: {{a: b}}}}}}\n"
        )
    };
    let stage = Stage::new(
        "",
        &[make("near", "$NAMESPACE"), make("theirs", "$NAMESPACE"), make("far", &elsewhere.namespace)].concat(),
    );
    stage.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}}");
    let operator = stage.operator().start();
    let app = stage.create("a", json!({}));
    stage.succeeded("a");

    let owner = json!({"apiVersion": app["apiVersion"], "kind": "App", "name": "a", "uid": app["metadata"]["uid"]});
    assert_eq!(stage.get("ConfigMap", "near")["metadata"]["ownerReferences"], json!([owner]));
    let (theirs, far) = (stage.get("ConfigMap", "theirs"), elsewhere.get("ConfigMap", "far"));
    assert!(
        theirs["data"]["a"] == "b"
            && theirs["metadata"]["ownerReferences"].is_null()
            && far["metadata"]["ownerReferences"].is_null()
    );
    let marks = json!({
        "operator-sdk/primary-resource": format!("{}/a", stage.namespace),
        "operator-sdk/primary-resource-type": format!("App.{}", stage.group),
    });
    assert_eq!(far["metadata"]["annotations"], marks);

    stage.delete("App", "a");
    operator.wait_for_log(&format!("\"objects\":\"ConfigMap {}/far\"", elsewhere.namespace));
    assert_eq!(elsewhere.get("ConfigMap", "far"), far);
}

#[test]
fn a_finalizer_in_the_operators_own_namespace_is_warned_of() {
    let stage = Stage::new(FINALIZER, NOTHING);
    let operator = stage.operator().env("POD_NAMESPACE", &stage.namespace).start();
    stage.create("a", json!({}));
    operator.wait_for_log("delete the resources before the namespace");
}

#[test]
fn a_finalizer_that_deletes_a_dependent_runs_once() {
    let clean = format!("- k8s: {{state: absent, kind: ConfigMap, name: a, namespace: $NAMESPACE}}{HOLD}");
    let stage = Stage::new("finalizer: {name: example.com/clean, role: clean, vars: {hold: true}}", PUBLISH);
    stage.write("roles/clean/tasks/main.yml", &clean);
    let proxy = Proxy::start(stage.plane, &stage.user.kubeconfig).unwrap();
    let operator = stage.operator_with(proxy.kubeconfig()).start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    stage.delete("App", "a");
    stage.await_held("a");
    proxy.hold_events("apps");
    let before = operator.reconciles();
    stage.release("a");
    stage.wait_gone("App", "a");
    eventually("the turn that the dependent's deletion asked for", || operator.reconciles() >= before + 2);
    let runs = |result| operator.metric("ansible_operator_reconcile_result", &[result]);
    assert_eq!(runs("succeeded") + runs("failed"), 2.0);
}
