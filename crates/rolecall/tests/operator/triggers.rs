//! What starts a run, and what does not.
//!
//! Events of one kind arrive in order. So a change that must start nothing is followed by one that does, and the
//! triggers up to that one tell.

use testbed::{Json, eventually, json};

use crate::stage::*;

#[test]
fn dependents_are_repaired_but_their_creation_and_status_start_nothing() {
    let service = "- k8s: {definition: {apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NAMESPACE}, \
                   spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}}";
    let stage = Stage::new("", service);
    let operator = stage.operator().start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    eventually("the watch", || {
        stage.calls(&stage.user).iter().any(|call| call.verb == "watch" && call.resource == "services")
    });
    for address in ["192.0.2.1", "192.0.2.2"] {
        stage.patch_status("Service", "web", json!({"loadBalancer": {"ingress": [{"ip": address}]}}));
    }
    stage.delete("Service", "web");
    let deleted = format!("Service {}/web was deleted", stage.namespace);
    let triggers = triggers_until(&operator, "a", &deleted);
    assert!(triggers.len() == 2 && !triggers[1].contains("changed"), "{triggers:?}");

    stage.patch("Service", "web", json!({"spec": {"selector": {"app": "other"}}}));
    stage.wait("Service", "web", |service| service["spec"]["selector"]["app"] == "web");
}

#[test]
fn status_labels_and_annotations_start_a_run_only_where_the_watch_asks() {
    for (keys, expected) in [
        ("", None),
        ("watchLabelsChanges: true", Some("labels")),
        ("watchAnnotationsChanges: true", Some("annotations")),
    ] {
        let stage = Stage::new(keys, NOTHING);
        let operator = stage.operator().start();
        stage.create("a", json!({}));
        stage.succeeded("a");
        stage.patch_status("App", "a", json!({"seen": true}));
        stage.patch("App", "a", json!({"metadata": {"labels": {"tier": "web"}}}));
        stage.annotate("a", "note", "new");
        stage.edit("a", json!({"size": 2}));
        let triggers = triggers_until(&operator, "a", "it was edited at spec.size").join("; ");
        let seen: Vec<_> = ["labels", "annotations"]
            .into_iter()
            .filter(|what| triggers.contains(&format!("its {what} changed")))
            .collect();
        assert_eq!(
            (seen, triggers.split("; ").count()),
            (Vec::from_iter(expected), 2 + expected.iter().len()),
            "{triggers}"
        );
    }
}

#[test]
fn without_owner_references_or_dependent_watches_nothing_else_is_followed() {
    for (keys, flag, owned) in
        [("watchDependentResources: false", "--inject-owner-ref", true), ("", "--inject-owner-ref=false", false)]
    {
        let stage = Stage::new(keys, PUBLISH);
        let operator = stage.operator().args(&[flag]).start();
        stage.create("a", json!({}));
        assert_eq!(stage.published("a", "hello")["metadata"]["ownerReferences"].is_array(), owned);
        stage.succeeded("a");
        stage.delete("ConfigMap", "a");
        stage.edit("a", json!({"size": 1}));
        assert!(!triggers_until(&operator, "a", "it was edited").join("").contains("deleted"));
        stage.published("a", "hello");
    }
}

#[test]
fn cluster_scoped_dependents_are_watched_on_request_and_blacklisted_ones_never() {
    let keys = "watchClusterScopedResources: true, blacklist: [{version: v1, kind: ConfigMap}]";
    let role = "- k8s: {definition: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NAMESPACE}}}";
    let stage = Stage::without_crd(testbed::shared(), keys, &format!("{role}{PUBLISH}"));
    stage.crd("App");
    let _operator = stage.operator().env("WATCH_NAMESPACE", "").start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    stage.delete("ClusterRole", &stage.namespace);
    stage.wait("ClusterRole", &stage.namespace, |_| true);
    assert!(stage.get("ConfigMap", "a")["metadata"]["ownerReferences"].is_array());
    assert!(
        !stage
            .calls(&stage.user)
            .iter()
            .any(|call| call.resource == "configmaps" && matches!(&*call.verb, "list" | "watch"))
    );
}

#[test]
fn a_selector_holds_for_every_trigger_and_gaining_the_label_starts_a_run() {
    let stage = Stage::new("selector: {matchLabels: {run: 'yes'}}, reconcilePeriod: 50ms", PUBLISH);
    let operator = stage.operator().start();
    let label = |value: Json| stage.patch("App", "a", json!({"metadata": {"labels": {"run": value}}}));
    stage.create("a", json!({}));
    stage.create_with(json!({"name": "witness", "labels": {"run": "yes"}}), json!({}));
    stage.succeeded("witness");
    assert!(stage.get("App", "a")["status"].is_null());

    label("yes".into());
    stage.succeeded("a");
    label(Json::Null);
    eventually("a to be forgotten", || !operator.metrics().contains("name=\"a\""));
    await_more_runs(&operator, 3);
    stage.delete("ConfigMap", "a");
    await_more_runs(&operator, 5);
    assert!(stage.get("ConfigMap", "a").is_null());
}

#[test]
fn with_follow_reads_a_rotated_secret_reruns_the_role() {
    let read = "- {k8s_info: {kind: Secret, name: key, namespace: $NAMESPACE}, register: found}\n\
                - set_fact: {text: '{{ found.resources[0].data.key | b64decode }}'}";
    let stage = Stage::new("followReads: true", &format!("{read}{PUBLISH}"));
    let operator = stage.operator().start();
    let rotate = |key: &str| {
        stage.apply(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: key}}, stringData: {{key: {key}}}}}"))
    };
    rotate("first");
    stage.create("a", json!({}));
    stage.published("a", "first");
    rotate("second");
    stage.published("a", "second");
    triggers_until(&operator, "a", &format!("Secret {}/key changed", stage.namespace));
}

#[test]
fn a_fight_over_a_field_is_won_by_the_role_slowed_and_named() {
    let stage = Stage::new("", PUBLISH);
    let operator = stage.operator().start();
    stage.create("a", json!({}));
    let path = format!("{}?fieldManager=rival", stage.path("ConfigMap", "a"));
    eventually("the loop to be slowed", || {
        stage.published("a", "hello");
        stage.api().patch(&path, &json!({"data": {"text": "mine"}})).unwrap();
        stage.published("a", "hello");
        stage
            .list("Event")
            .iter()
            .any(|event| event["message"].as_str().unwrap().ends_with("/a changed at data.text, by rival"))
    });
    operator.wait_for_log("runs are slowed");
    assert!(operator.metric("rolecall_slowed_triggers_total", &[]) >= 1.0);
}

#[test]
fn a_role_that_stamps_a_new_value_in_every_run_is_slowed_and_still_takes_edits() {
    let stamp = "- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: stamp, namespace: $NAMESPACE}, \
                 data: {at: 'n{{ 1000000000 | random }}'}}}";
    let stage = Stage::new("", &format!("{stamp}{PUBLISH}"));
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    stage.edit("a", json!({"size": 1}));
    assert_has(&stage.event("ReconcileLoop"), &["/stamp changed", "by its own run"]);
    stage.edit("a", json!({"text": "edited"}));
    stage.published("a", "edited");
}

#[test]
fn a_paused_resource_does_not_run_until_it_is_resumed() {
    let stage = Stage::new("", PUBLISH);
    let operator = stage.operator().start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    stage.annotate("a", operator::PAUSED, "true");
    stage.edit("a", json!({"text": "later"}));
    operator.wait_for_log("Resource is paused");
    assert_eq!(stage.get("ConfigMap", "a")["data"]["text"], "hello");
    stage.annotate("a", operator::PAUSED, Json::Null);
    stage.published("a", "later");
    stage.succeeded("a");
}

#[test]
fn a_role_that_keeps_editing_its_own_resource_is_slowed() {
    let edit = "- k8s: {definition: {apiVersion: $GROUP/v1, kind: App, metadata: {name: a, namespace: $NAMESPACE}, \
                spec: {count: '{{ count | int + 1 }}'}}}";
    let stage = Stage::new("", edit);
    let _operator = stage.operator().start();
    stage.create("a", json!({"count": 0}));
    assert_has(&stage.event("ReconcileLoop"), &["it was edited", "by its own run"]);
}
