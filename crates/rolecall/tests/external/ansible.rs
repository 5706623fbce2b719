//! Modules and plugins that run through an installed ansible-core.

use std::process::Command;

use testbed::{Program, Ran, temp_project};

const MODULE: &str = "#!/usr/bin/python
import os
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.shared import WORD

module = AnsibleModule({'text': {'required': True}}, supports_check_mode=True)
text = module.params['text']
if text == 'fail':
    module.fail_json(msg='as asked', code=3)
if text == 'crash':
    os._exit(9)
facts = {'learned': WORD}
module.exit_json(changed=True, text=text, checked=module.check_mode, color=os.environ.get('COLOR'), ansible_facts=facts)
";

#[track_caller]
fn passes(tasks: &str) {
    passes_with(tasks, |command| command);
}

#[track_caller]
fn passes_with(tasks: &str, prepare: impl Fn(&mut Command) -> &mut Command) {
    let project = temp_project(&[
        ("play.yml", "- {hosts: localhost, gather_facts: false, roles: [app]}"),
        ("roles/app/tasks/main.yml", tasks),
        ("roles/app/library/echo.py", MODULE),
        ("roles/app/library/in_shell.sh", "#!/bin/sh\n# WANT_JSON\necho '{\"changed\": false, \"shell\": true}'\n"),
        ("roles/app/module_utils/shared.py", "WORD = 'shared'"),
        ("roles/app/files/parts/1", "one\n"),
        ("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
        (
            "chart/templates/map.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {a: {{ .Values.a }} }",
        ),
    ]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_rolecall"));
    Ran::of(prepare(command.args(["play", "play.yml"]).current_dir(project.dir()))).exited(0);
}

#[test]
fn a_role_s_own_module_gets_its_arguments_as_data() {
    passes(
        r#"
- {echo: {text: !unsafe "{{ 7 * 7 }}"}, environment: {COLOR: blue}, check_mode: true, register: python}
- {in_shell: {}, register: shell}
- assert:
    that:
      - python is changed and python.checked and python.color == 'blue' and python.text | length == 11
      - learned == 'shared'
      - shell.shell and shell is not changed
"#,
    );
}

#[test]
fn a_module_that_fails_or_crashes_fails_that_task_alone() {
    passes(
        r#"
- {echo: {text: fail}, register: failing, ignore_errors: true}
- {echo: {text: crash}, register: crashing, ignore_errors: true}
- assert: {that: [failing is failed, failing.msg == 'as asked', failing.code == 3, crashing is failed]}
"#,
    );
}

#[test]
fn modules_and_plugins_of_ansible_and_its_collections_run() {
    passes(
        r#"
- {assemble: {src: parts, dest: ./whole, remote_src: false}, register: assembled}
- {community.general.ini_file: {path: ./app.ini, section: db, option: port, value: 1}, register: first}
- {ini_file: {path: ./app.ini, section: db, option: port, value: 1}, register: second}
- {ansible.utils.update_fact: {updates: [{path: first.msg, value: new}]}, register: updated}
- {community.kubernetes.helm_template: {chart_ref: chart, binary_path: /absent/helm}, register: helm, ignore_errors: true}
- assert:
    that:
      - "'/absent/helm' in helm.msg"
      - updated.first.msg == 'new'
      - assembled is changed and lookup('file', playbook_dir ~ '/whole') == 'one'
      - first is changed and second is not changed
      - "[1, 1] | community.general.counter == {1: 2}"
      - "query('community.general.filetree', role_path ~ '/files/parts') | map(attribute='path') == ['1']"
"#,
    );
}

#[test]
fn any_short_name_that_ansible_redirects_is_known() {
    passes(
        r#"
- {iso_extract: {image: absent.iso, dest: ., files: [a]}, register: module, ignore_errors: true}
- assert: {that: "'absent.iso' in module.msg"}
"#,
    );
}

#[test]
fn community_crypto_makes_a_certificate_once() {
    passes(
        r#"
- {community.crypto.openssl_privatekey: {path: ./key, type: ECC, curve: secp256r1}, loop: [1, 2], register: key}
- community.crypto.x509_certificate_pipe: {privatekey_content: "{{ lookup('file', 'key') }}", provider: selfsigned}
  register: made
- assert: {that: ["key.results | map(attribute='changed') == [true, false]", made.certificate is match('-----BEGIN')]}
"#,
    );
}

#[test]
fn helm_installs_a_chart_once() {
    let sandbox = testbed::shared().sandbox();
    let tasks = r#"
- kubernetes.core.helm: {name: app, chart_ref: ./chart, namespace: $NAMESPACE, values: {a: one}, binary_path: $HELM}
  loop: [1, 2]
  register: helm
- assert:
    that:
      - helm.results | map(attribute='changed') == [true, false]
      - lookup('k8s', kind='ConfigMap', namespace='$NAMESPACE', resource_name='app').data.a == 'one'
"#;
    let tasks = sandbox.expand(tasks).replace("$HELM", &Program::Helm.path().unwrap().to_string_lossy());
    passes_with(&tasks, |command| command.env("KUBECONFIG", sandbox.plane.kubeconfig()));
}
