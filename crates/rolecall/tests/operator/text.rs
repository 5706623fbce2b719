//! A resource's text stays text, and secrets stay secret.

use testbed::{Program, json};

use crate::stage::*;

#[test]
fn variables_come_in_snake_case_beside_the_resource_as_written() {
    let text = "- set_fact: {text: \"{{ node_affinity.match_fields[0].field_name }} {{ vars[raw].spec.nodeAffinity | list | first }} \
                {{ vars[raw ~ '_spec'].podLabels | list | first }} {{ pod_labels | list | first }} {{ meta.name }} {{ from_watch }} \
                {{ vars[raw].status.conditions[0].type }} {{ from_args }}\"}";
    let keys = "vars: {from_watch: '{{ 6 * 7 }}', raw: \"_{{ '$GROUP' | replace('.', '_') }}_app\"}";
    let stage = Stage::new(keys, &format!("{text}{PUBLISH}- {{fail: , tags: [other]}}"));
    let operator = stage.operator().args(&["--ansible-args", "'--skip-tags other -e from_args=given'"]).start();
    stage.create(
        "a",
        json!({"nodeAffinity": {"matchFields": [{"fieldName": "keepMe"}]}, "podLabels": {"myLabel": "x"}}),
    );
    stage.published("a", "keepMe matchFields myLabel my_label a 42 Running given");
    stage.succeeded("a");
    operator.wait_for_log("the keys in spec.podLabels reach the role in snake_case");
}

#[test]
fn templates_in_a_resource_or_in_what_is_read_are_never_evaluated() {
    let tasks = r#"
- {k8s_info: {kind: ConfigMap, name: theirs, namespace: $NAMESPACE}, register: found}
- set_fact: {whole: "{{ vars['_' ~ '$GROUP' | replace('.', '_') ~ '_app'] }}"}
- set_fact:
    text: >-
      is {{ alert }} {{ whole.spec.sum }} {{ whole.metadata.annotations.note }} {{ whole.status.note }}
      {{ found.resources[0].data.text }} {{ lookup('k8s', kind='ConfigMap', resource_name='theirs', namespace='$NAMESPACE').data.text }}
"#;
    let stage = Stage::new("reconcilePeriod: 20ms", &format!("{tasks}{PUBLISH}"));
    stage.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {text: '{{ 4*4 }}'}}");
    stage.create_with(
        json!({"name": "a", "annotations": {"note": "{{ 2*2 }}"}}),
        json!({"alert": "{{ $labels.job }}", "sum": "{{ 7*7 }}"}),
    );
    stage.patch_status("App", "a", json!({"note": "{{ 3*3 }}"}));
    let operator = stage.operator().start();
    stage.published("a", "is {{ $labels.job }} {{ 7*7 }} {{ 2*2 }} {{ 3*3 }} {{ 4*4 }} {{ 4*4 }}");
    triggers_until(&operator, "a", "period");
    assert_eq!(operator.log().matches("spec.alert looks like a template").count(), 1);
}

#[test]
fn a_watch_can_opt_in_to_templates_but_no_spec_can_change_a_setting() {
    let stage = Stage::new("markUnsafe: false", PUBLISH);
    let operator = stage.operator().start();
    stage.create("a", json!({"text": "is {{ 7*7 }} {{ ansible_connection }}", "ansibleConnection": "ssh"}));
    stage.published("a", "is 49 local");
    operator.wait_for_log("spec.ansibleConnection would change a setting");
}

#[test]
fn secrets_are_masked_in_all_that_we_say_and_in_nothing_that_the_role_writes() {
    let tasks = r#"
- {k8s_info: {kind: Secret, name: key, namespace: $NAMESPACE}, register: found}
- set_fact: {text: "{{ found.resources[0].data.key | b64decode }}", made: "{{ lookup('password', '/dev/null chars=q length=12') }}"}
- debug: {var: found}
- debug: {msg: "{{ item }}"}
  loop: ["{{ text }}", "{{ made }}"]
"#;
    let stage = Stage::new(
        "",
        &format!("{tasks}{PUBLISH}- {{name: 'with {{{{ text }}}}', fail: {{msg: 'bad key {{{{ text }}}}'}}}}"),
    );
    stage.apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: correct-horse}}");
    let operator = stage.operator().args(&["--ansible-log-events=everything"]).start();
    stage.create("a", json!({}));
    assert_eq!([stage.failed("a"), stage.event("ReconcileFailed")], ["bad key ********"; 2]);
    stage.published("a", "correct-horse");
    operator.wait_for_log("Reconciler error");
    for secret in ["correct-horse", "Y29ycmVjdC1ob3JzZQ", "qqqqqqqqqqqq"] {
        assert!(!operator.log().contains(secret), "{secret} is in the log");
    }
}

#[test]
fn a_failed_no_log_item_gives_its_place_and_no_value() {
    let stage = Stage::new(
        "",
        "- name: sign in\n  fail: {msg: '{{ item }}'}\n  when: item != 'a'\n  loop: [a, \"{{ 'nip' | reverse }}-1\"]\n  no_log: true\n",
    );
    let operator = stage.operator().start();
    stage.create("a", json!({}));
    let message = stage.failed("a");
    assert_has(&message, &["roles/app/tasks/main.yml:", "`no_log` hides the details", "for item 2 of 2"]);
    operator.wait_for_log("Reconciler error");
    assert_has(&operator.log(), &["sign in"]);
    assert!(!message.contains("pin-1") && !operator.log().contains("pin-1"));
}

#[test]
fn a_secret_that_a_command_reads_is_masked_too() {
    let read = r#""$KUBECTL" --cache-dir=. -n $NAMESPACE get secret key -o jsonpath={.data.key} | base64 -d"#;
    let stage =
        Stage::new("", &format!("- shell: '{read}'\n  register: read\n- fail: {{msg: 'got {{{{ read.stdout }}}}'}}"));
    stage.apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: correct-horse}}");
    let _operator = stage.operator().env("KUBECTL", Program::Kubectl.path().unwrap()).start();
    stage.create("a", json!({}));
    assert_eq!(stage.failed("a"), "got ********");
}
