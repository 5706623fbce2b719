//! What the modules return and write. The playbooks that [`check`] runs here pass under `ansible-playbook` too, with
//! kubernetes.core 5.4 and operator_sdk.util 0.5.

use std::net::TcpListener;

use cluster::serve::{respond, serve};
use testbed::{shared, shared_with_node, temp_project};

use crate::{check, play};

#[test]
fn an_object_is_created_patched_replaced_and_deleted() {
    check(&shared().sandbox(), "lifecycle", &[]);
}

#[test]
fn manifests_come_from_files_templates_and_text_and_a_second_time_change_nothing() {
    check(&shared().sandbox(), "sources", &[]);
}

#[test]
fn failures_are_worded_as_the_collection_words_them() {
    let sandbox = shared().sandbox();
    sandbox.crd("Widget");
    check(&sandbox, "failures", &[]);
}

#[test]
fn apply_merges_three_ways_and_server_side_apply_can_be_a_dry_run() {
    check(&shared().sandbox(), "apply", &[]);
}

#[test]
fn check_mode_writes_nothing() {
    check(&shared().sandbox(), "check_mode", &[]);
}

#[test]
fn objects_and_the_cluster_are_read() {
    let sandbox = shared().sandbox();
    sandbox.crd("Widget");
    let ran = check(&sandbox, "reading", &[]);
    assert!(ran.stderr.contains("the server refused the request"), "{}", ran.stderr);
    assert!(ran.stdout.contains("/missing to exist"), "{}", ran.stdout);
}

#[test]
fn status_is_merged_and_events_are_counted() {
    let sandbox = shared().sandbox();
    sandbox.crd("Widget");
    check(&sandbox, "status", &[]);
}

#[test]
fn services_and_json_patches() {
    check(&shared().sandbox(), "patching", &[]);
}

#[test]
fn the_openshift_edition_keeps_an_image_that_a_trigger_set() {
    check(&shared().sandbox(), "openshift", &[]);
}

/// With an hour between two looks, only a watch can end these waits.
#[test]
fn waits_end_when_the_object_changes() {
    check(&shared_with_node().sandbox(), "waiting", &[("sleep", "3600")]);
}

#[test]
fn retired_spellings_resolve() {
    let sandbox = shared().sandbox();
    sandbox.crd("Widget");
    let tasks = "
- community.kubernetes.k8s: &widget {api_version: $GROUP/v1, kind: Widget, name: w, namespace: $NAMESPACE}
- kubernetes.core.k8s: *widget
- community.okd.k8s: *widget
- k8s_raw: *widget
- k8s_status: {<<: *widget, status: {a: 1}}
- {k8s_facts: *widget, register: facts}
- assert:
    that: facts.resources == query('community.kubernetes.k8s', api_version='$GROUP/v1', kind='widget')
";
    play(&sandbox, tasks, 0, |command| command);
    assert_eq!(sandbox.get("Widget", "w")["status"]["a"], 1);
}

#[test]
fn a_kind_can_be_used_in_the_task_after_its_crd_and_found_by_its_bare_version() {
    let sandbox = shared().sandbox();
    let tasks = "
- k8s:
    api_version: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    name: latecomers.$GROUP
    definition:
      spec:
        group: $GROUP
        scope: Namespaced
        names: {kind: Latecomer, plural: latecomers}
        versions: [{name: v1alpha7, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
- k8s: {api_version: $GROUP/v1alpha7, kind: Latecomer, name: a, namespace: $NAMESPACE}
- k8s: {api_version: v1alpha7, kind: Latecomer, name: b, namespace: $NAMESPACE}
";
    play(&sandbox, tasks, 0, |command| command);
    assert_eq!(sandbox.list("$GROUP/v1alpha7/Latecomer").len(), 2);
}

#[test]
fn a_manifest_is_fetched_from_a_url() {
    let sandbox = shared().sandbox();
    let manifest = |_| {
        std::future::ready(respond(200.try_into().unwrap(), "text/plain", "{kind: ConfigMap, metadata: {name: a}}"))
    };
    let server = serve(TcpListener::bind("127.0.0.1:0").unwrap(), None, manifest).unwrap();
    let tasks = format!("- k8s: {{src: 'http://{}/a.yml', namespace: $NAMESPACE}}", server.address());
    play(&sandbox, &tasks, 0, |command| command);
    assert_eq!(sandbox.get("ConfigMap", "a")["kind"], "ConfigMap");
}

#[test]
fn a_manifest_with_a_byte_order_mark_and_crlf_gives_the_same_object() {
    let sandbox = shared().sandbox();
    let saved = "\u{feff}---\r\nkind: ConfigMap\r\nmetadata: {name: $NAME}\r\ndata:\r\n  a: |\r\n    b\r\n---\r\n";
    let files =
        temp_project(&[("src", &saved.replace("$NAME", "src")), ("template", &saved.replace("$NAME", "template"))]);
    let task = |way| format!("- k8s: {{{way}: {}/{way}, namespace: $NAMESPACE}}\n", files.dir().display());
    play(&sandbox, &(task("src") + &task("template")), 0, |command| command);
    assert_eq!(["src", "template"].map(|name| sandbox.get("ConfigMap", name)["data"]["a"].clone()), ["b\n", "b\n"]);
}

#[test]
fn selectors_alone_patch_nothing_and_say_so() {
    let tasks = "- k8s: {kind: ConfigMap, namespace: $NAMESPACE, label_selectors: [a=b], state: patched}";
    let ran = play(&shared().sandbox(), tasks, 0, |command| command);
    assert!(ran.stdout.contains("changed=0") && ran.stderr.contains("nothing was done"), "{}", ran.stderr);
}

#[test]
fn text_where_a_number_belongs_is_explained() {
    let tasks = r#"
- name: make the app
  k8s: {api_version: apps/v1, kind: Deployment, name: a, namespace: $NAMESPACE, definition: {spec: {replicas: "{{ 1 + 1 }}"}}}
"#;
    let ran = play(&shared().sandbox(), tasks, 2, |command| command);
    for part in ["`spec.replicas` must be a number", "tasks.yml:", "jinja2_native"] {
        assert!(ran.stderr.contains(part), "{part} in {}", ran.stderr);
    }
}

#[test]
fn a_tasks_timeout_ends_its_wait_and_leaves_the_connection_usable() {
    let sandbox = shared().sandbox();
    let tasks = "
- k8s_info: {kind: ConfigMap, name: never, namespace: $NAMESPACE, wait: true, wait_timeout: 3600, wait_sleep: 3600}
  timeout: 1
  ignore_errors: true
- k8s: {kind: ConfigMap, name: after, namespace: $NAMESPACE}
";
    assert!(play(&sandbox, tasks, 0, |command| command).stdout.contains("ignored=1"));
}

#[test]
fn no_output_shows_a_secrets_values_however_short() {
    let sandbox = shared().sandbox();
    sandbox
        .apply("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {old: long-old-password, pin: Zq7}}");
    let tasks = "
- k8s_info: &secret {kind: Secret, name: s, namespace: $NAMESPACE}
  register: read
- debug: {msg: 'it is {{ read.resources[0].data.old | b64decode }}'}
- k8s: {<<: *secret, definition: {stringData: {pin: '{{ pin }}'}}}
- k8s: {<<: *secret, definition: {stringData: {pin: '{{ pin }}', port: 5432}}, merge_type: '{{ item }}'}
  loop: [merge, strategic-merge]
";
    let ran = play(&sandbox, tasks, 2, |command| command.args(["-vv", "--diff", "-e", "pin=Xw9"]));
    let output = ran.stdout + &ran.stderr;
    assert!(output.contains("it is ********") && output.contains("cannot unmarshal number"), "{output}");
    for value in ["long-old-password", "bG9uZy1vbGQtcGFzc3dvcmQ", "Zq7", "WnE3", "Xw9", "WHc5"] {
        assert!(!output.contains(value), "{value} in {output}");
    }
}
