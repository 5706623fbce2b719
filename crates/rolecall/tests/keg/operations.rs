//! `rolecall keg run` with plain objects.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use testbed::{Keeper, Ran, Sandbox, json, shared};

use crate::{READY, assert_has, complete, config_map, errors, fail, keg_command, names, record, set_flag};

/// Deploys `flag` and three objects that are cleaned up at once, and waits with these retry keys.
fn flagged(sandbox: &Sandbox<'_>, retries: &str) -> Keeper {
    let strategy = format!(
        "
compose:
- name: Create
  deploy:
  - objects: {{file: flag.yaml}}
  - {{object: {{group: v1, kind: ConfigMap, name: always, config: {{}}}}, immediateCleanupOn: Always}}
  - {{object: {{group: v1, kind: ConfigMap, name: on-failure, config: {{}}}}, immediateCleanupOn: Failure}}
  - {{object: {{group: v1, kind: ConfigMap, name: on-success, config: {{}}}}, immediateCleanupOn: Success}}
  checkReady: {{script: '{{{{ \"ready\" }}}}.py', {retries}}}
  getOutputs: outputs.py"
    );
    let outputs = "
def getOutputs(keg, props, result, log):
    result.setOutput('seen', len(keg.objects.get_by_labels(**{'keg.kubedriver.alm/keg': 'keg-web-1'})))";
    let flag = config_map("flag", "");
    let files = [
        ("kegd.yaml", &*strategy),
        ("objects/flag.yaml", &flag),
        ("scripts/ready.py", READY),
        ("scripts/outputs.py", outputs),
    ];
    sandbox.project(&files)
}

fn plain(sandbox: &Sandbox<'_>, objects: &str) -> Keeper {
    sandbox.project(&[
        ("kegd.yaml", "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}]}]"),
        ("objects/a.yaml", objects),
    ])
}

/// Starts an operation, and returns once it has said that it waits for `what`.
#[track_caller]
fn waiting(sandbox: &Sandbox<'_>, operation: &str, package: &Keeper, what: &str) -> Child {
    let mut child = keg_command(sandbox, operation, package.dir()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("waiting") && line.contains(what)), "it never waited for {what}");
    child
}

fn printed(child: Child) -> String {
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

/// Only an event can end this wait in time.
const PATIENT: &str = "intervalSeconds: 3000, timeoutSeconds: 120";

#[test]
fn ready_follows_the_object_and_then_come_outputs_and_cleanup() {
    let sandbox = shared().sandbox();
    let package = flagged(&sandbox, PATIENT);
    let create = waiting(&sandbox, "Create", &package, "the flag is None");
    set_flag(&sandbox, "up");
    assert_eq!(printed(create), "{\"status\":\"COMPLETE\",\"outputs\":{\"seen\":4},\"errors\":[]}\n");
    assert_eq!(names(&sandbox, "ConfigMap"), ["flag", "keg-web-1", "on-failure"]);

    let flag = sandbox.get("ConfigMap", "flag")["metadata"].clone();
    assert_eq!(
        flag["labels"],
        json!({"app.kubernetes.io/managed-by": "kubedriver.alm", "keg.kubedriver.alm/keg": "keg-web-1"})
    );
    let entry = json!({
        "group": "v1", "kind": "ConfigMap", "name": "flag", "namespace": sandbox.namespace, "uid": flag["uid"],
        "state": "Created", "tags": {"DeployedOn": ["Create"]},
    });
    assert_eq!(record(&sandbox)["objects"][0], entry);
    for _ in 0..2 {
        complete(&sandbox, "Delete", package.dir(), &[]);
        assert!(names(&sandbox, "ConfigMap").is_empty());
    }
}

#[test]
fn a_failed_check_ends_the_operation_at_once() {
    let sandbox = shared().sandbox();
    let package = flagged(&sandbox, PATIENT);
    let create = waiting(&sandbox, "Create", &package, "the flag");
    set_flag(&sandbox, "broken");
    assert_eq!(errors(&printed(create)), "ready.py: the flag is broken");
    assert_eq!(names(&sandbox, "ConfigMap"), ["flag", "keg-web-1", "on-success"]);
}

#[test]
fn attempts_and_time_run_out() {
    let sandbox = shared().sandbox();
    let attempts = fail(&sandbox, "Create", flagged(&sandbox, "maxAttempts: 3, intervalSeconds: 1").dir(), &[]);
    assert_eq!(attempts, "Retryable task Ready Check has exceeded max attempts of 3 (attempts 3)");
    let time = fail(&sandbox, "Create", flagged(&sandbox, "timeoutSeconds: 1").dir(), &[]);
    assert_has(&time, "has exceeded timeout of 1 seconds after 2 attempts");
    let package = flagged(&sandbox, "");
    let once =
        Ran::of(keg_command(&sandbox, "Create", package.dir()).env("ROLECALL_READY_MAX_ATTEMPTS", "1")).exited(1);
    assert_has(&once.stdout, "max attempts of 1");
}

#[test]
fn changes_use_up_no_attempts() {
    let sandbox = shared().sandbox();
    let package = flagged(&sandbox, &format!("maxAttempts: 3, {PATIENT}"));
    let mut create = waiting(&sandbox, "Create", &package, "the flag");
    let mut said = BufReader::new(create.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    for state in ["a", "b", "c", "d", "e"] {
        set_flag(&sandbox, state);
        assert!(said.any(|line| line.ends_with(&format!("the flag is {state}"))));
    }
    set_flag(&sandbox, "up");
    assert_has(&printed(create), "COMPLETE");
}

#[test]
fn a_second_operation_waits_for_the_first() {
    let sandbox = shared().sandbox();
    let package = flagged(&sandbox, PATIENT);
    let create = waiting(&sandbox, "Create", &package, "the flag");
    let delete = waiting(&sandbox, "Delete", &package, "another operation (Create)");
    set_flag(&sandbox, "up");
    assert_has(&printed(create), "\"seen\":4");
    assert_has(&printed(delete), "COMPLETE");
    assert!(names(&sandbox, "ConfigMap").is_empty());
}

#[test]
fn an_interrupted_operation_gives_up_its_lock_and_cleans_nothing_up() {
    let sandbox = shared().sandbox();
    let package = flagged(&sandbox, PATIENT);
    let create = waiting(&sandbox, "Create", &package, "the flag");
    Ran::of(Command::new("sh").args(["-c", &format!("kill -INT {}", create.id())])).exited(0);
    assert_eq!(errors(&printed(create)), "the operation was cancelled");
    assert!(sandbox.get("ConfigMap", "keg-web-1")["metadata"]["annotations"]["rolecall.dev/keg-lock"].is_null());
    assert_eq!(names(&sandbox, "ConfigMap").len(), 5);
}

#[test]
fn an_operation_that_was_killed_half_way_can_be_run_again() {
    let sandbox = shared().sandbox();
    let package = plain(&sandbox, &["a", "b", "c"].map(|name| config_map(name, "")).concat());
    sandbox.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: b, finalizers: [example.com/hold]}}");
    sandbox.delete("ConfigMap", "b");
    let mut create = waiting(&sandbox, "Create", &package, "is still being deleted");
    create.kill().and_then(|()| create.wait()).unwrap();
    let first = sandbox.get("ConfigMap", "a")["metadata"]["uid"].clone();
    assert_eq!(record(&sandbox)["objects"][0]["state"], "Create Pending");

    sandbox.patch("ConfigMap", "b", json!({"metadata": {"finalizers": null}}));
    complete(&sandbox, "Create", package.dir(), &[]);
    assert_eq!(names(&sandbox, "ConfigMap"), ["a", "b", "c", "keg-web-1"]);
    assert_eq!(record(&sandbox)["objects"][0]["uid"], first);
}

#[test]
fn a_rerun_applies_changes_keeps_what_others_added_and_recreates() {
    let sandbox = shared().sandbox();
    let data = "size: '{{ size }}', {% if size == 1 %}first: 2026-01-02{% endif %}";
    let job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j},
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}}\n";
    let stray =
        "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: stray}, unknown: 1, data: {size: '{{ size }}'}}";
    let package = plain(&sandbox, &[&config_map("a", data), &config_map("b", ""), job, stray].concat());
    complete(&sandbox, "Create", package.dir(), &["--set=size=1"]);
    assert_eq!(sandbox.get("ConfigMap", "a")["data"], json!({"size": "1", "first": "2026-01-02"}));
    sandbox.patch("ConfigMap", "a", json!({"data": {"theirs": "kept"}}));
    sandbox.delete("ConfigMap", "b");

    complete(&sandbox, "Create", package.dir(), &["--set=size=2"]);
    assert_eq!(sandbox.get("ConfigMap", "a")["data"], json!({"size": "2", "theirs": "kept"}));
    assert_eq!(sandbox.get("ConfigMap", "stray")["data"]["size"], "2");
    let states: Vec<_> = (0..3).map(|index| record(&sandbox)["objects"][index]["state"].clone()).collect();
    assert_eq!(states, ["Updated", "Created", "Updated"]);
    complete(&sandbox, "Delete", package.dir(), &[]);
    assert!(names(&sandbox, "Job").is_empty());
}

#[test]
fn someone_elses_object_is_neither_changed_nor_deleted() {
    let sandbox = shared().sandbox();
    let package = plain(&sandbox, &["theirs", "ours", "replaced"].map(|name| config_map(name, "by: keg")).concat());
    let theirs = sandbox.apply(&config_map("theirs", "by: hand"));
    for _ in 0..2 {
        assert_has(&fail(&sandbox, "Create", package.dir(), &[]), "configmaps \"theirs\" already exists");
    }
    assert_eq!(record(&sandbox)["objects"][0]["state"], "Create Failed");
    assert_eq!(sandbox.get("ConfigMap", "ours")["data"]["by"], "keg");
    sandbox.delete("ConfigMap", "replaced");
    sandbox.apply(&config_map("replaced", "by: hand"));

    complete(&sandbox, "Delete", package.dir(), &[]);
    assert_eq!(names(&sandbox, "ConfigMap"), ["replaced", "theirs"]);
    assert_eq!(sandbox.get("ConfigMap", "theirs"), theirs);
}

#[test]
fn a_keg_of_the_same_name_in_another_namespace_is_someone_else() {
    let (first, second) = (shared().sandbox(), shared().sandbox());
    let package = plain(&first, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NAMESPACE}}");
    complete(&first, "Create", package.dir(), &[]);
    for _ in 0..2 {
        assert_has(&fail(&second, "Create", package.dir(), &[]), "already exists");
    }
    complete(&second, "Delete", package.dir(), &[]);
    assert_eq!(names(&first, "ConfigMap"), ["a", "keg-web-1"]);
}

#[test]
fn a_record_that_the_driver_wrote_is_taken_over() {
    let sandbox = shared().sandbox();
    sandbox.apply(&config_map("theirs", ""));
    let as_driver = "--field-manager=OpenAPI-Generator";
    sandbox.kubectl(&["create", "configmap", "a", "--from-literal=dropped=1", as_driver]);
    sandbox.kubectl(&["label", "configmap", "a", "keg.kubedriver.alm/keg=keg-web-1", as_driver]);
    sandbox.patch("ConfigMap", "a", json!({"data": {"theirs": "kept"}}));
    let entry = |name, state| {
        format!(
            "{{group: v1, kind: ConfigMap, name: {name}, namespace: $NAMESPACE, state: {state}, tags: {{DeployedOn: [Create]}}}}"
        )
    };
    let entries = [entry("a", "Created"), entry("theirs", "Create Failed")].join(", ");
    sandbox.apply(&config_map("keg-web-1", &format!("record: 'composition: {{objects: [{entries}]}}'")));
    let package = plain(&sandbox, &config_map("a", "by: keg"));
    complete(&sandbox, "Create", package.dir(), &[]);
    assert_eq!(sandbox.get("ConfigMap", "a")["data"], json!({"by": "keg", "theirs": "kept"}));
    complete(&sandbox, "Delete", package.dir(), &[]);
    assert_eq!(names(&sandbox, "ConfigMap"), ["theirs"]);
}

#[test]
fn each_operation_removes_the_groups_that_it_ends() {
    let sandbox = shared().sandbox();
    let strategy = "
cleanupOn: Purge
compose:
- {name: Start, deploy: [{objects: {file: a.yaml}}]}
- {name: Attach, cleanupOn: Detach, uniqueBy: request_properties.peer, deploy: [{objects: {file: a.yaml}}]}";
    let object = config_map("{{ request_properties.peer | default('started') }}", "");
    let package = sandbox.project(&[("kegd.yaml", strategy), ("objects/a.yaml", &object)]);
    for (operation, args, left) in [
        ("Unknown", &[][..], &[][..]),
        ("Start", &[], &["keg-web-1", "started"]),
        ("Attach", &["--request=peer=x"], &["keg-web-1", "started", "x"]),
        ("Attach", &["--request=peer=y"], &["keg-web-1", "started", "x", "y"]),
        ("Detach", &["--request=peer=x"], &["keg-web-1", "started", "y"]),
        ("Stop", &[], &["keg-web-1", "y"]),
        ("Purge", &[], &[]),
    ] {
        complete(&sandbox, operation, package.dir(), args);
        assert_eq!(names(&sandbox, "ConfigMap"), left, "after {operation}");
    }
}

#[test]
fn a_definition_and_its_first_object_go_in_one_operation() {
    let sandbox = shared().sandbox();
    let widget = "{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: first}}";
    assert_has(
        &fail(&sandbox, "Create", plain(&sandbox, &format!("{}---\n{widget}", config_map("a", ""))).dir(), &[]),
        "no kind Widget",
    );
    assert!(names(&sandbox, "ConfigMap").is_empty());

    let definition = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$GROUP}
spec:
  group: $GROUP
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let package = plain(&sandbox, &format!("{definition}\n---\n{widget}"));
    complete(&sandbox, "Create", package.dir(), &[]);
    assert_eq!(names(&sandbox, "Widget"), ["first"]);
    complete(&sandbox, "Delete", package.dir(), &[]);
}

#[test]
fn no_message_shows_a_secrets_value() {
    let sandbox = shared().sandbox();
    let package = sandbox.project(&[
        ("kegd.yaml", "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}], checkReady: r.py}]"),
        ("objects/a.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: '{{ password }}'}}"),
        ("scripts/r.py", "def checkReady(keg, props, result, log):\n    print(keg.objects.get_by_labels()[0]['data'])\n    int(props['password'])"),
    ]);
    let ran = Ran::of(keg_command(&sandbox, "Create", package.dir()).arg("--set=password=correct-horse")).exited(1);
    assert_has(&ran.stdout, "ready check script r.py: line 3: ValueError");
    for shown in ["correct-horse", "Y29ycmVjdC1ob3JzZQ"] {
        assert!(!ran.stdout.contains(shown) && !ran.stderr.contains(shown), "{}", ran.stderr);
    }
}
