//! `keg:` in watches.yaml.

use std::process::Command;

use testbed::faults::{Fault, Proxy, Request, Target};
use testbed::{
    Keeper, OperatorProcess, Ran, Sandbox, assert_in_order, condition, eventually, eventually_eq, json, shared,
};

use crate::{
    CHART, POST_INSTALL_HOOK, READY, ROLECALL, apply_app, config_map, names, operator, path_with_helm, set_flag, stands,
};

fn project(sandbox: &Sandbox<'_>, files: &[(&str, &str)]) -> Keeper {
    sandbox.crd("App");
    let watches = [("watches.yaml", "[{group: $GROUP, version: v1, kind: App, keg: ., vars: {region: north}}]")];
    sandbox.project(&[files, &watches].concat())
}

fn start(sandbox: &Sandbox<'_>, files: &[(&str, &str)]) -> (Keeper, OperatorProcess) {
    let project = project(sandbox, files);
    let operator = operator(sandbox, project.dir(), sandbox.plane.kubeconfig()).start();
    (project, operator)
}

fn deployed(sandbox: &Sandbox<'_>) -> Vec<String> {
    names(sandbox, "ConfigMap").into_iter().filter(|name| !name.starts_with("keg-")).collect()
}

#[test]
fn a_resource_is_created_repaired_changed_and_deleted() {
    let sandbox = shared().sandbox();
    let strategy = "
compose:
- name: Create
  deploy:
  - objects: {file: kept.yaml}
  - {objects: {file: flag.yaml}, immediateCleanupOn: Success}
  checkReady: {script: ready.py, maxAttempts: -1}
  getOutputs: outputs.py";
    let outputs = "
def getOutputs(keg, props, result, log):
    result.setOutput('flag', keg.objects.get('v1', 'ConfigMap', 'flag', '$NAMESPACE')[1]['data']['size'])";
    let (kept, flag) =
        (config_map("kept", "text: '{{ region }} {{ userText }}'"), config_map("flag", "size: '{{ size }}'"));
    let files = [
        ("kegd.yaml", strategy),
        ("objects/kept.yaml", &kept),
        ("objects/flag.yaml", &flag),
        ("scripts/ready.py", READY),
        ("scripts/outputs.py", outputs),
    ];
    let (_project, mut operator) = start(&sandbox, &files);
    apply_app(&sandbox, "size: 1, userText: '{{ 7 * 7 }}'");
    stands(&sandbox, "Progressing", "the flag is None");
    set_flag(&sandbox, "up");
    let ready = stands(&sandbox, "Ready", "");
    assert_eq!(ready["status"]["outputs"], json!({"flag": "1"}));
    assert_eq!(deployed(&sandbox), ["kept"]);

    operator.restart();
    eventually("a run", || operator.reconciles() > 0);
    sandbox.delete("ConfigMap", "kept");
    sandbox.wait("ConfigMap", "kept", |_| true);
    sandbox.patch("ConfigMap", "kept", json!({"data": {"text": "edited"}}));
    sandbox.wait("ConfigMap", "kept", |kept| kept["data"]["text"] == "north {{ 7 * 7 }}");
    assert_eq!(deployed(&sandbox), ["kept"]);
    assert_eq!(sandbox.get("App", "web")["status"], ready["status"]);

    apply_app(&sandbox, "size: 2");
    stands(&sandbox, "Progressing", "the flag is None");
    set_flag(&sandbox, "up");
    assert_eq!(stands(&sandbox, "Ready", "")["status"]["outputs"], json!({"flag": "2"}));

    sandbox.delete("App", "web");
    sandbox.wait_gone("App", "web");
    assert!(names(&sandbox, "ConfigMap").is_empty());
}

#[test]
fn a_release_is_upgraded_only_for_a_change_or_for_drift() {
    let sandbox = shared().sandbox();
    let own = [
        ("kegd.yaml", "compose: [{name: Create, deploy: [{helm: {chart: app, name: app, values: v.yaml}}]}]"),
        ("helm/v.yaml", "colour: {{ colour }}"),
    ];
    let (_project, mut operator) = start(&sandbox, &[&own[..], &CHART].concat());
    apply_app(&sandbox, "colour: blue");
    stands(&sandbox, "Ready", "");
    sandbox.patch("ConfigMap", "app", json!({"data": {"theirs": "kept"}}));
    apply_app(&sandbox, "colour: blue, unused: 1");
    stands(&sandbox, "Ready", "");
    operator.restart();
    eventually("a run", || operator.reconciles() > 0);
    assert_eq!(names(&sandbox, "Secret").len(), 1);

    sandbox.patch("ConfigMap", "app", json!({"data": {"colour": "edited"}}));
    sandbox.wait("ConfigMap", "app", |app| app["data"]["colour"] == "blue");
    apply_app(&sandbox, "colour: pink");
    stands(&sandbox, "Ready", "");
    assert_eq!(sandbox.get("ConfigMap", "app")["data"]["colour"], "pink");
    sandbox.delete("ConfigMap", "app");
    sandbox.wait("ConfigMap", "app", |_| true);

    sandbox.delete("App", "web");
    sandbox.wait_gone("App", "web");
    assert!(names(&sandbox, "ConfigMap").is_empty() && names(&sandbox, "Secret").is_empty());
}

#[test]
fn a_fault_in_an_install_skips_no_hook_and_leaves_nothing_pending() {
    // The first fails the install. The second only keeps Helm from recording that it is done.
    for (verb, plural, earlier) in [("create", "services", 0), ("update", "secrets", 1)] {
        let sandbox = shared().sandbox();
        let own = [
            ("kegd.yaml", "compose: [{name: Create, deploy: [{helm: {chart: app, name: app}}]}]"),
            ("helm/app/templates/hook.yaml", POST_INSTALL_HOOK),
            (
                "helm/app/templates/service.yaml",
                "{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {clusterIP: None}}",
            ),
        ];
        let project = project(&sandbox, &[&own[..], &CHART].concat());
        let proxy = Proxy::start(sandbox.plane, sandbox.plane.kubeconfig()).unwrap();
        let request = Request::core(verb, plural);
        proxy.arm(Target { request, earlier }, Fault::Refuse(500));
        let _operator = operator(&sandbox, project.dir(), proxy.kubeconfig()).start();
        apply_app(&sandbox, "");
        stands(&sandbox, "Ready", "");
        assert_eq!(deployed(&sandbox), ["app", "installed"]);
        let statuses = sandbox.list("Secret").into_iter().map(|record| record["metadata"]["labels"]["status"].clone());
        assert_eq!(statuses.collect::<Vec<_>>(), ["failed", "deployed"]);
    }
}

#[test]
fn a_failed_deploy_is_cleaned_up_once_it_has_failed_again() {
    let sandbox = shared().sandbox();
    let strategy = "compose: [{name: Create, deploy: [{objects: {file: a.yaml}, immediateCleanupOn: Failure}]}]";
    let objects = config_map("a", "") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: '{{ name }}'}}";
    let project = project(&sandbox, &[("kegd.yaml", strategy), ("objects/a.yaml", &objects)]);
    let proxy = Proxy::start(sandbox.plane, sandbox.plane.kubeconfig()).unwrap();
    let request = Request::core("patch", "secrets");
    proxy.arm(Target { request, earlier: 0 }, Fault::Refuse(500));
    let _operator = operator(&sandbox, project.dir(), proxy.kubeconfig()).start();
    let deletes = || proxy.journal().iter().filter(|seen| seen.request.verb == "delete").count();
    apply_app(&sandbox, "name: valid");
    stands(&sandbox, "Ready", "");
    assert_eq!((proxy.is_armed(), deletes()), (false, 0));

    apply_app(&sandbox, "name: Not_Valid");
    eventually("the cleanup", || deletes() > 0);
}

#[test]
fn a_cleanup_that_fails_halfway_still_ends_ready() {
    let sandbox = shared().sandbox();
    let strategy = "
compose:
- name: Create
  deploy: [{objects: {file: flag.yaml}, immediateCleanupOn: Success}]
  checkReady: {script: ready.py, maxAttempts: -1}";
    let files = [("kegd.yaml", strategy), ("objects/flag.yaml", &config_map("flag", "")), ("scripts/ready.py", READY)];
    let project = project(&sandbox, &files);
    let proxy = Proxy::start(sandbox.plane, sandbox.plane.kubeconfig()).unwrap();
    let request = Request::core("delete", "configmaps");
    proxy.arm(Target { request, earlier: 0 }, Fault::FailAfter);
    let _operator = operator(&sandbox, project.dir(), proxy.kubeconfig()).start();
    apply_app(&sandbox, "");
    set_flag(&sandbox, "up");
    stands(&sandbox, "Ready", "");
    assert!(!proxy.is_armed() && deployed(&sandbox).is_empty());
}

#[test]
fn a_plan_shows_the_objects_names_the_release_and_writes_nothing() {
    let sandbox = shared().sandbox();
    let own = [
        (
            "kegd.yaml",
            "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}, {helm: {chart: app, name: app}}]}]",
        ),
        ("objects/a.yaml", &config_map("a", "")),
    ];
    let project = project(&sandbox, &[&own[..], &CHART].concat());
    apply_app(&sandbox, "");
    let mut command = Command::new(ROLECALL);
    command.arg("plan").arg(project.dir()).env("KUBECONFIG", sandbox.plane.kubeconfig()).env("PATH", path_with_helm());
    assert_in_order(&Ran::of(&mut command).exited(1).stdout, &["create ConfigMap", "not run", "deploy Helm release"]);
    assert!(names(&sandbox, "ConfigMap").is_empty() && names(&sandbox, "Secret").is_empty());
}

#[test]
fn what_a_failure_cleaned_up_stays_away_until_the_next_edit() {
    let sandbox = shared().sandbox();
    let strategy = "
compose:
- name: Create
  deploy: [{objects: {file: flag.yaml}, immediateCleanupOn: Failure}]
  checkReady: {script: ready.py, maxAttempts: -1}";
    let files = [("kegd.yaml", strategy), ("objects/flag.yaml", &config_map("flag", "")), ("scripts/ready.py", READY)];
    let (_project, mut operator) = start(&sandbox, &files);
    apply_app(&sandbox, "");
    set_flag(&sandbox, "broken");
    stands(&sandbox, "CheckFailed", "ready.py: the flag is broken");
    operator.restart();
    eventually("a run", || operator.reconciles() > 0);
    stands(&sandbox, "CheckFailed", "ready.py: the flag is broken");
    assert!(deployed(&sandbox).is_empty());

    apply_app(&sandbox, "attempt: 2");
    set_flag(&sandbox, "up");
    stands(&sandbox, "Ready", "");
    set_flag(&sandbox, "broken");
    stands(&sandbox, "CheckFailed", "");
    assert_eq!(deployed(&sandbox), ["flag"]);
}

#[test]
fn a_spec_that_fails_is_reported_and_can_still_be_deleted() {
    let sandbox = shared().sandbox();
    let objects = [config_map("ours", ""), config_map("{{ second.name }}", "")].concat();
    let files =
        [("kegd.yaml", "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}]}]"), ("objects/a.yaml", &objects)];
    let _running = start(&sandbox, &files);
    sandbox.apply(&config_map("theirs", ""));
    apply_app(&sandbox, "second: {name: theirs}");
    let app = stands(&sandbox, "RunFailed", "configmaps \"theirs\" already exists");
    assert_eq!(condition(&app, "Failure")["status"], "True");
    apply_app(&sandbox, "system_properties: 1");
    stands(&sandbox, "RunFailed", "reserved");
    sandbox.delete("App", "web");
    sandbox.wait_gone("App", "web");
    assert_eq!(names(&sandbox, "ConfigMap"), ["theirs"]);
}

#[test]
fn objects_go_with_their_resource_even_if_the_record_went_first() {
    let sandbox = shared().sandbox();
    let files = [
        ("kegd.yaml", "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}]}]"),
        ("objects/a.yaml", &config_map("a", "")),
    ];
    let _running = start(&sandbox, &files);
    let uid = apply_app(&sandbox, "")["metadata"]["uid"].as_str().unwrap().to_owned();
    stands(&sandbox, "Ready", "");
    sandbox.delete("ConfigMap", &format!("keg-web-{uid}"));
    sandbox.delete("App", "web");
    sandbox.wait_gone("App", "web");
    eventually_eq(|| names(&sandbox, "ConfigMap").len(), 0);
}

#[test]
fn an_edited_record_cannot_have_things_deleted_in_another_namespace() {
    let (sandbox, other) = (shared().sandbox(), shared().sandbox());
    let files = [
        ("kegd.yaml", "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}]}]"),
        ("objects/a.yaml", &config_map("a", "")),
    ];
    let _running = start(&sandbox, &files);
    let keg = format!("keg-web-{}", apply_app(&sandbox, "")["metadata"]["uid"].as_str().unwrap());
    stands(&sandbox, "Ready", "");
    let theirs = &other.apply(&config_map("theirs", ""))["metadata"];
    let entry = json!({
        "group": "v1", "kind": "ConfigMap", "name": "theirs", "namespace": other.namespace, "uid": theirs["uid"],
        "state": "Created", "tags": {"DeployedOn": ["Create"]},
    });
    let record = json!({"composition": {"objects": [entry]}}).to_string();
    sandbox.patch("ConfigMap", &keg, json!({"data": {"record": record}}));
    sandbox.delete("App", "web");
    sandbox.wait_gone("App", "web");
    assert_eq!(names(&other, "ConfigMap"), ["theirs"]);
}
