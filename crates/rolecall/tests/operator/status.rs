//! What a resource's status says, and when it is written.

use testbed::{Json, condition, eventually, json};

use crate::stage::*;

const PERIOD: &str = "ansible.sdk.operatorframework.io/reconcile-period";

fn summary(app: &Json) -> Vec<String> {
    let line = |c: &Json| {
        format!("{} {} {} {}", c["type"], c["status"], c["reason"], c["message"]).replace('"', "").trim().to_owned()
    };
    app["status"]["conditions"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn conditions_follow_success_an_edit_and_failure() {
    let stage = Stage::new("", &format!("{PUBLISH}{HOLD}- {{fail: {{msg: too big}}, when: size > 1}}"));
    let _operator = stage.operator().start();
    stage.create("a", json!({"size": 1}));
    stage.kubectl(&["wait", "--for=condition=Successful", "--timeout=60s", "apps.$GROUP/a"]);
    let app = stage.get("App", "a");
    let expected = [
        "Running True Successful Awaiting next reconciliation",
        "Successful True Successful Last reconciliation succeeded",
        "Failure False",
    ];
    assert_eq!(summary(&app), expected);
    let result = &condition(&app, "Running")["ansibleResult"];
    assert_eq!(["ok", "changed", "skipped", "failures"].map(|count| result[count].as_u64().unwrap()), [1, 1, 2, 0]);

    stage.edit("a", json!({"size": 2, "hold": true}));
    stage.await_held("a");
    assert_eq!(
        summary(&stage.get("App", "a")),
        ["Failure False", "Successful False", "Running True Running Running reconciliation"]
    );
    stage.release("a");
    assert_eq!(stage.failed("a"), "too big");
    assert_eq!(
        summary(&stage.get("App", "a")),
        ["Successful False", "Running False Running Running reconciliation", "Failure True Failed too big"]
    );
}

#[test]
fn a_first_run_makes_no_needless_call_and_a_rerun_makes_none() {
    let stage = Stage::new("reconcilePeriod: 50ms", PUBLISH);
    let operator = stage.operator().start();
    let calls = || stage.calls(&stage.user);
    stage.create("a", json!({}));
    stage.succeeded("a");
    eventually("the watch on ConfigMaps", || {
        calls().iter().any(|call| call.verb == "watch" && call.resource == "configmaps")
    });
    await_more_runs(&operator, 5);

    let before = calls().len();
    stage.create("b", json!({}));
    stage.succeeded("b");
    await_more_runs(&operator, 20);
    let made: Vec<_> = calls()[before..].iter().map(|call| format!("{} {}", call.verb, call.resource)).collect();
    let writes: Vec<_> = made.iter().filter(|call| !call.starts_with("get")).collect();
    assert_eq!(writes[..3], ["update apps/status", "create configmaps", "update apps/status"], "{made:?}");
    assert!(made.len() <= 6, "{made:?}");

    let before = calls().len();
    await_more_runs(&operator, 20);
    assert_eq!(calls()[before..], []);
}

#[test]
fn a_failure_is_retried_with_no_period_becomes_one_event_and_hurts_no_one_else() {
    let stage = Stage::new("manageStatus: false", &format!("- {{fail: {{msg: no luck}}, when: bad}}{PUBLISH}"));
    let operator = stage.operator().args(&["--reconcile-period=0s"]).start();
    stage.create("bad", json!({"bad": true}));
    stage.create("good", json!({"bad": false}));
    stage.published("good", "hello");
    eventually("retries", || operator.metric("controller_runtime_reconcile_errors_total", &[]) >= 3.0);
    assert_eq!((stage.event("ReconcileFailed").as_str(), stage.list("Event").len()), ("no luck", 1));
    assert_eq!(stage.get("App", "bad")["status"], Json::Null);
    assert_has(
        &operator.log(),
        &["Reconciler error", "event runner on failed", "[playbook task failed]", "fatal: [localhost]: FAILED!"],
    );
}

#[test]
fn ignored_and_rescued_failures_are_successes() {
    let tasks = "- {command: 'false', ignore_errors: true}\n- {block: [{fail: }], rescue: [{set_fact: {a: 1}}]}";
    let stage = Stage::new("", tasks);
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    assert_eq!(condition(&stage.succeeded("a"), "Running")["ansibleResult"]["failures"], 0);
}

#[test]
fn a_role_that_cannot_load_is_a_failure_with_its_place_until_it_is_mended() {
    let stage = Stage::new("", "- name: fine\n  debug:\n- name: broken\n  debug: msg: here\n");
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    assert_has(&stage.failed("a"), &["roles/app/tasks/main.yml:4:"]);
    stage.write("roles/app/tasks/main.yml", NOTHING);
    stage.succeeded("a");
}

#[test]
fn an_undefined_variable_is_shown_in_its_line_with_the_name_that_exists() {
    let stage = Stage::new("", "- debug:\n    msg: \"{{ quotaName }}\"\n");
    let operator = stage.operator().start();
    stage.create("a", json!({"quotaName": "small"}));
    assert_has(&stage.failed("a"), &["quotaName", "undefined"]);
    operator.wait_for_log("snakeCaseParameters");
    assert_has(&operator.log(), &["roles/app/tasks/main.yml:2:", "`quota_name`"]);
}

#[test]
fn requeue_after_ends_the_run_and_sets_the_next_without_a_failure() {
    let stage = Stage::new("", &format!("- operator_sdk.util.requeue_after: {{time: '{{{{ time }}}}'}}{PUBLISH}"));
    let operator = stage.operator().start();
    stage.create("late", json!({"time": "1h"}));
    stage.create("soon", json!({"time": "1s"}));
    triggers_until(&operator, "soon", "asked for another");
    operator.wait_for_log("Set the reconciliation to occur after 1h0m0s");
    assert_eq!(triggers_until(&operator, "late", "").len(), 1);
    assert_eq!(summary(&stage.get("App", "late")), ["Running True Running Running reconciliation"]);
    assert_eq!(
        (stage.list("ConfigMap").len(), operator.metric("controller_runtime_reconcile_errors_total", &[])),
        (0, 0.0)
    );
}

#[test]
fn the_period_annotation_beats_the_watch_and_a_bad_one_is_a_failure() {
    let stage = Stage::new("reconcilePeriod: 1h", NOTHING);
    let operator = stage.operator().start();
    stage.create_with(json!({"name": "often", "annotations": {PERIOD: "50ms"}}), json!({}));
    stage.create_with(json!({"name": "bad", "annotations": {PERIOD: "soon"}}), json!({}));
    triggers_until(&operator, "often", "its period was up");
    assert_eq!(stage.failed("bad"), "Unable to parse reconcile period annotation: time: invalid duration \"soon\"");
    stage.annotate("bad", PERIOD, Json::Null);
    stage.succeeded("bad");
}

#[test]
fn a_roles_own_status_is_kept_and_its_later_condition_wins() {
    let set = |reason: &str| {
        format!(
            "- operator_sdk.util.k8s_status: {{api_version: $GROUP/v1, kind: App, name: a, namespace: $NAMESPACE, status: {{phase: Up}}, \
             conditions: [{{type: Mine, status: 'True', reason: {reason}, message: m}}]}}\n"
        )
    };
    let stage = Stage::new("", &(set("First") + &set("Second")));
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    let app = stage.succeeded("a");
    let own: Vec<_> = summary(&app).into_iter().filter(|line| line.starts_with("Mine")).collect();
    assert_eq!((own, &app["status"]["phase"]), (vec!["Mine True Second m".to_owned()], &json!("Up")));
}

fn crd(version: &str) -> String {
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: apps.$GROUP}}, spec: {{group: $GROUP, \
         scope: Namespaced, names: {{kind: App, plural: apps}}, versions: [{{name: v1, served: true, storage: true, {version}}}]}}}}"
    )
}

#[test]
fn a_schema_that_prunes_our_fields_causes_no_further_writes() {
    let stage = Stage::without_crd(testbed::shared(), "reconcilePeriod: 20ms", NOTHING);
    let entry = "{type: object, properties: {type: {type: string}, status: {type: string}}}";
    let status = format!("{{type: object, properties: {{conditions: {{type: array, items: {entry}}}}}}}");
    stage.apply(&crd(&format!("subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{type: object, properties: {{status: {status}}}}}}}")));
    let operator = stage.operator().start();
    stage.create("a", json!({}));
    stage.wait("App", "a", |app| condition(app, "Successful")["status"] == "True");
    await_more_runs(&operator, 10);
    assert_eq!(stage.calls(&stage.user).iter().filter(|call| call.is_write()).count(), 2);
}

#[test]
fn a_kind_without_the_status_subresource_says_what_to_do() {
    let stage = Stage::without_crd(testbed::shared(), "", PUBLISH);
    stage.apply(&crd("schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"));
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    assert_has(&stage.event("ReconcileFailed"), &["App has no status subresource", "manageStatus: false"]);
    assert!(stage.list("ConfigMap").is_empty());
}
