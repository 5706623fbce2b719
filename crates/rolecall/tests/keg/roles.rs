//! `readyCheck` in watches.yaml.

use std::process::Command;

use testbed::{Json, Keeper, OperatorProcess, Ran, Sandbox, condition, eventually, json, shared};

use crate::{READY, ROLECALL, apply_app, assert_has, operator, set_flag, stands};

const FLAG: &str = "
- k8s:
    definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: flag, namespace: $NAMESPACE}}";

const DEPLOYMENT: &str = "
- fail: {msg: no such size}
  when: size == 0
- k8s:
    definition:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: $NAMESPACE}
      spec:
        replicas: '{{ size }}'
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}";

fn project(sandbox: &Sandbox<'_>, keys: &str, tasks: &str, script: &str) -> Keeper {
    sandbox.crd("App");
    let watches =
        format!("[{{group: $GROUP, version: v1, kind: App, role: app, watchDependentResources: false, {keys}}}]");
    sandbox.project(&[("watches.yaml", &watches), ("roles/app/tasks/main.yml", tasks), ("ready.py", script)])
}

fn start(sandbox: &Sandbox<'_>, project: &Keeper) -> OperatorProcess {
    operator(sandbox, project.dir(), sandbox.plane.kubeconfig()).start()
}

/// Plays the Deployment's controller.
fn roll_out(sandbox: &Sandbox<'_>, available: u32, progressing: &str) {
    let deployment = sandbox.get("Deployment", "web");
    let status = json!({
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": deployment["spec"]["replicas"], "updatedReplicas": deployment["spec"]["replicas"],
        "readyReplicas": available, "availableReplicas": available,
        "conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": progressing}],
    });
    sandbox.patch_status("Deployment", "web", status);
}

#[test]
fn auto_follows_a_deployment_up_and_down_without_running_the_role() {
    let sandbox = shared().sandbox();
    let project = project(&sandbox, "readyCheck: auto", DEPLOYMENT, "");
    let mut operator = start(&sandbox, &project);
    apply_app(&sandbox, "size: 3");
    let waiting = stands(&sandbox, "Progressing", "Deployment web: 0 of 3 available");
    assert_eq!(condition(&waiting, "Successful")["status"], "True");
    for (available, progressing, reason, message) in [
        (1, "ReplicaSetUpdated", "Progressing", "Deployment web: 1 of 3 available"),
        (1, "ProgressDeadlineExceeded", "CheckFailed", "ProgressDeadlineExceeded"),
        (3, "NewReplicaSetAvailable", "Ready", ""),
        (2, "NewReplicaSetAvailable", "Progressing", "2 of 3 available"),
        (3, "NewReplicaSetAvailable", "Ready", ""),
    ] {
        roll_out(&sandbox, available, progressing);
        stands(&sandbox, reason, message);
    }
    assert_eq!(operator.reconciles(), 1);

    let before = sandbox.get("App", "web");
    operator.restart();
    eventually("a run", || operator.reconciles() == 1);
    assert_eq!(sandbox.get("App", "web"), before);

    apply_app(&sandbox, "size: 4");
    stands(&sandbox, "Progressing", "has not seen the latest change");
    sandbox.delete("Deployment", "web");
    stands(&sandbox, "Progressing", "Deployment web: not found");
    apply_app(&sandbox, "size: 0");
    stands(&sandbox, "RunFailed", "no such size");
}

#[test]
fn a_script_gives_up_on_schedule_and_still_notices_a_recovery() {
    let sandbox = shared().sandbox();
    let project = project(&sandbox, "readyCheck: {script: ready.py, maxAttempts: 3, intervalSeconds: 1}", FLAG, READY);
    let operator = start(&sandbox, &project);
    apply_app(&sandbox, "");
    stands(&sandbox, "RetriesExhausted", "max attempts of 3 (attempts 3): the flag is None");
    set_flag(&sandbox, "up");
    stands(&sandbox, "Ready", "");
    set_flag(&sandbox, "broken");
    stands(&sandbox, "CheckFailed", "ready.py: the flag is broken");
    assert_eq!(operator.reconciles(), 1);
}

#[test]
fn a_script_sees_the_spec_and_the_operator_outlives_its_faults() {
    let sandbox = shared().sandbox();
    let script = "
def checkReady(keg, props, result, log):
    assert props['wantedBytes'] == props['wanted_bytes'] and '{{ ansible_operator_meta.name }}' == 'web'
    held = ['x' * 2 ** 20 for _ in range(props['wantedBytes'] >> 20)]";
    let project = project(&sandbox, "readyCheck: {script: ready.py}", FLAG, script);
    let _operator = start(&sandbox, &project);
    apply_app(&sandbox, "wantedBytes: 9000000000");
    stands(&sandbox, "CheckFailed", "MemoryError");
    apply_app(&sandbox, "wantedBytes: 1");
    stands(&sandbox, "Ready", "");
}

#[test]
fn objects_that_may_not_be_watched_are_polled() {
    let sandbox = shared().sandbox();
    let project = project(&sandbox, "readyCheck: {script: ready.py, maxAttempts: -1, intervalSeconds: 1}", FLAG, READY);
    let user = sandbox.user_with(
        "[{apiGroups: [$GROUP], resources: ['*'], verbs: ['*']}, {apiGroups: [''], resources: [configmaps], verbs: [get, create, patch]}]",
    );
    let _operator = operator(&sandbox, project.dir(), &user.kubeconfig).start();
    apply_app(&sandbox, "");
    stands(&sandbox, "Progressing", "the flag is None");
    set_flag(&sandbox, "up");
    stands(&sandbox, "Ready", "");
}

#[test]
fn without_the_key_there_is_no_ready_condition() {
    let sandbox = shared().sandbox();
    let project = project(&sandbox, "", FLAG, "");
    let _operator = start(&sandbox, &project);
    apply_app(&sandbox, "");
    let app = sandbox.wait("App", "web", |app| condition(app, "Successful")["status"] == "True");
    assert_eq!([condition(&app, "Ready"), &app["status"]["observedGeneration"]], [&Json::Null; 2]);
}

#[test]
fn a_check_that_cannot_work_stops_the_operator_from_starting() {
    for (keys, message) in [
        ("readyCheck: yes", "must be `auto` or"),
        ("readyCheck: {script: absent.py}", "cannot read"),
        ("readyCheck: {script: ready.py, attempts: 1}", "unknown key `attempts`"),
        ("readyCheck: {script: ready.py}", "ready.py:1:1"),
    ] {
        let sandbox = shared().sandbox();
        let project = project(&sandbox, keys, FLAG, "import os");
        let mut command = Command::new(ROLECALL);
        command.arg("run").current_dir(project.dir()).env("KUBECONFIG", sandbox.plane.kubeconfig());
        assert_has(&Ran::of(&mut command).exited(1).stderr, message);
    }
}
