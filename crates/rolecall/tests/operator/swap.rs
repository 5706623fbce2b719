//! Taking over from `ansible-operator`, and handing back. Its objects are written here as it leaves them.

use testbed::{Json, condition, eventually, json};

use crate::replicas::candidate;
use crate::stage::*;

const TASKS: &str = r#"
- k8s:
    definition:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: $NAMESPACE}
      spec:
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
- k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: $NAMESPACE}, stringData: {key: k}}}
- k8s: {apply: true, definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: applied, namespace: $NAMESPACE}}}
- k8s: {definition: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NAMESPACE}}}
"#;
const LONG_AGO: &str = "2024-01-01T00:00:00Z";

/// A settled resource `a`. Returns the kind and name of each of its dependents.
fn leave_as_ansible_operator(stage: &Stage<'_>) -> Vec<(&'static str, String)> {
    let app = stage.create_with(json!({"name": "a", "finalizers": ["example.com/clean"]}), json!({}));
    let old = |kind: &str, status: &str, reason: &str, message: &str| json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": LONG_AGO});
    let mut running = old("Running", "True", "Successful", "Awaiting next reconciliation");
    running["ansibleResult"] =
        json!({"ok": 5, "changed": 5, "skipped": 0, "failures": 0, "completion": "2024-01-01T00:00:00.779737+00:00"});
    let successful = old("Successful", "True", "Successful", "Last reconciliation succeeded");
    stage.patch_status("App", "a", json!({"conditions": [running, successful, old("Failure", "False", "", "")]}));

    let (namespace, labels) = (&stage.namespace, json!({"app": "web"}));
    let owners = json!([{"apiVersion": app["apiVersion"], "kind": "App", "name": "a", "uid": app["metadata"]["uid"]}]);
    let owned = |name: &str| json!({"name": name, "ownerReferences": owners});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]}});
    let mut applied = owned("applied");
    applied["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = stage
        .expand(r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"applied","namespace":"$NAMESPACE"}}"#)
        .into();
    let tracked = json!({
        "operator-sdk/primary-resource": format!("{namespace}/a"),
        "operator-sdk/primary-resource-type": format!("App.{}", stage.group),
    });
    let objects = [
        ("ConfigMap", json!({"metadata": owned("a"), "data": {"text": "hello"}})),
        ("ConfigMap", json!({"metadata": applied})),
        (
            "Deployment",
            json!({"metadata": owned("web"), "spec": {"selector": {"matchLabels": labels}, "template": pod}}),
        ),
        ("Secret", json!({"metadata": owned("key"), "stringData": {"key": "k"}})),
        ("ClusterRole", json!({"metadata": {"name": namespace, "annotations": tracked}})),
    ];
    let create = |(kind, object): (&'static str, Json)| {
        let path = format!("{}?fieldManager=OpenAPI-Generator", stage.kind(kind).collection(namespace));
        (kind, stage.api().create(&path, &object).unwrap()["metadata"]["name"].as_str().unwrap().to_owned())
    };
    objects.map(create).into()
}

#[test]
fn the_swap_changes_no_dependent_and_leaves_the_way_back_open() {
    let stage = Stage::new("finalizer: {name: example.com/clean, vars: {text: bye}}", &format!("{TASKS}{PUBLISH}"));
    let names = leave_as_ansible_operator(&stage);
    let dependents = || names.iter().map(|(kind, name)| stage.get(kind, name)).collect::<Vec<_>>();
    let before = dependents();
    stage.apply(
        "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lock},
          spec: {holderIdentity: old-pod_1, leaseDurationSeconds: 3600, leaseTransitions: 0}}",
    );

    let mut operator = candidate(&stage, stage.operator()).start();
    eventually("a look at the Lease", || stage.calls(&stage.user).iter().any(|call| call.resource == "leases"));
    assert!(stage.calls(&stage.user).iter().all(|call| !call.is_write()));
    stage.patch("Lease", "lock", json!({"spec": {"leaseDurationSeconds": 1}}));
    let app = stage.succeeded("a");
    assert_eq!(condition(&app, "Successful")["lastTransitionTime"], LONG_AGO);
    assert_eq!(app["metadata"]["finalizers"], json!(["example.com/clean"]));
    assert_eq!(dependents(), before);
    stage.delete("ConfigMap", "a");
    stage.published("a", "hello");

    // `ansible-operator` panics on counts that are no integers, and resets times in any other form.
    assert_eq!(operator.terminate().code(), Some(0));
    assert_eq!(stage.get("Lease", "lock")["spec"]["holderIdentity"], "");
    let result = &condition(&app, "Running")["ansibleResult"];
    assert!(["ok", "changed", "skipped", "failures"].iter().all(|count| result[count].is_i64()));
    let form = result["completion"].as_str().unwrap().replace(|letter: char| letter.is_ascii_digit(), "0");
    assert_eq!(form, "0000-00-00T00:00:00.000000+00:00");
}
