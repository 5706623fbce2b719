use testbed::{Json, Keeper, Ran, assert_in_order, temp_project};

use crate::rolecall;

const WATCHES: &str = "- {group: shop.example.com, version: v1, kind: Shop, role: shop, followReads: true}\n";

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.shop.example.com}
spec:
  group: shop.example.com
  names: {kind: Shop, plural: shops}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                quotaName: {type: string}
                limits: {type: object, properties: {maxItems: {type: integer}}}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

const ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shop}
rules:
  - {apiGroups: [shop.example.com], resources: ['*'], verbs: ['*']}
  - {apiGroups: [''], resources: [configmaps], verbs: [get, create, patch]}
";

fn project(tasks: &str, files: &[(&str, &str)]) -> Keeper {
    temp_project(&[&[("watches.yaml", WATCHES), ("roles/shop/tasks/main.yml", tasks.trim_start())], files].concat())
}

/// The report, one line for each finding and need, and the verdict last.
#[track_caller]
fn check(tasks: &str, files: &[(&str, &str)], expected: &str) {
    let ran = Ran::of(rolecall(&project(tasks, files)).args(["check", "--json"]));
    let report: Json = ran.stdout.parse().unwrap();
    let line = |entry: &Json, first: &str, second: &str| {
        let file = entry["file"].as_str().unwrap_or_default().rsplit('/').next().unwrap();
        format!("{file}:{} {} {}", entry["line"], entry[first].as_str().unwrap(), entry[second].as_str().unwrap())
    };
    let findings = report["findings"].as_array().unwrap().iter().map(|finding| line(finding, "severity", "message"));
    let needs = report["needs"].as_array().unwrap().iter().map(|need| line(need, "kind", "name"));
    let lines: Vec<String> = findings.chain(needs).chain(report["verdict"].as_str().map(str::to_owned)).collect();
    assert_eq!(lines.join("\n"), expected.trim());
    ran.exited(i32::from(report["verdict"] == "will-not-run"));
}

#[test]
fn what_fails_every_run_is_an_error() {
    check(
        r#"
- k8s_inf: {kind: Pod}
- k8s: {definiton: {}, state: gone}
- debug: {msg: "{{ 1 | uper }} {{ lookup('tempalte', 'a') }}"}
- debug: {msg: "{{ lookup('template', 'absent.j2') }}"}
- template: {src: page.j2, dest: /tmp/page}
- slurp: {}
- {debug: {}, when: "1 =="}
"#,
        &[
            ("roles/shop/templates/page.j2", "one\n{% include 'part.j2' %}"),
            ("roles/shop/templates/part.j2", "{% if %}"),
        ],
        "
main.yml:1 error there is no module `k8s_inf`
main.yml:2 error `k8s` has no parameter `definiton`
main.yml:2 error `state` cannot be `gone`
main.yml:3 error there is no filter `uper`
main.yml:3 error there is no lookup `tempalte`
main.yml:4 error the template `absent.j2` was not found
main.yml:6 error `slurp` needs the parameter `src`
main.yml:7 error template error while templating string: unexpected 'end of template'
part.j2:1 error template error while templating string: Expected an expression, got 'end of statement block'
will-not-run",
    );
}

#[test]
fn what_a_run_may_never_reach_is_no_error() {
    check(
        r#"
- {debug: {msg: "{{ 1 | uper }}"}, when: loud}
- debug: {msg: "{% if false %}{{ 1 is strange }}{% endif %}"}
- include_role: {name: "{{ flavour }}"}
- {copy: {src: absent, dest: /tmp/copy}, ignore_errors: true}
- debug: {msg: "{{ lookup('file', 'absent', errors='ignore') }}"}
"#,
        &[("roles/other/tasks/main.yml", "- command: helm list")],
        "
main.yml:2 note there is no test `strange`
main.yml:3 note which role this names is known only in a run
main.yml:1 warning there is no filter `uper`
main.yml:4 warning the file `absent` was not found
main.yml:1 program helm
native",
    );
}

#[test]
fn a_fault_that_a_run_can_survive_is_no_error() {
    for tasks in [
        "- {block: [slurp: {}], rescue: [ping: {}]}",
        "- {block: [slurp: {}], ignore_errors: true}",
        "- {slurp: {}, failed_when: false}",
        "- {slurp: {}, loop: '{{ files }}'}",
        "- {slurp: {}, tags: never}",
        "[{meta: end_play, when: paused}, slurp: {}]",
    ] {
        check(tasks, &[], "main.yml:1 warning `slurp` needs the parameter `src`\nnative");
    }
}

#[test]
fn an_unknown_module_stops_the_role_from_loading_whatever_its_condition() {
    check("- {nonesuch: {}, when: false}", &[], "main.yml:1 error there is no module `nonesuch`\nwill-not-run");
}

#[test]
fn a_broken_file_behind_a_condition_is_a_warning_and_so_are_other_hosts_and_users() {
    check(
        "- {include_tasks: odd.yml, when: odd}\n- {ping: {}, become: true}\n- {ping: {}, delegate_to: db}",
        &[("roles/shop/tasks/odd.yml", "- name: nothing")],
        "
main.yml:2 warning `become` fails a task unless rolecall runs as root already
main.yml:3 warning rolecall runs tasks only on localhost, not on `db`
odd.yml:1 warning no module/action detected in task
native",
    );
}

#[test]
fn python_and_programs_are_listed() {
    check(
        r#"
- shell: kubectl get pods | grep -c Running
- debug: {msg: "{{ 1 | own }} {{ lookup('pipe', 'date +%s') }}"}
- community.crypto.openssl_privatekey: {path: key}
- homemade: {}
"#,
        &[("roles/shop/filter_plugins/own.py", "FILTERS = {'own': str}"), ("roles/shop/library/homemade.py", "")],
        "
main.yml:2 program date
main.yml:1 program grep
main.yml:1 program kubectl
main.yml:1 program sh
main.yml:2 python python3
main.yml:4 ansible ansible-core
main.yml:3 ansible community.crypto
needs-python",
    );
}

#[test]
fn fields_that_never_arrive_are_found() {
    check(
        r#"
- debug: {msg: "{{ quotaName }} {{ quota_name }}"}
- debug: {msg: "{{ limits.maxItems }} {{ limits.max_items }} {{ extra.anyThing }}"}
- debug: {msg: "{{ colour | default('red') }} {{ size }} {{ ansible_operator_meta.name }}"}
- debug: {msg: "{{ _shop_example_com_shop_spec.quotaName }} {{ _shop_example_com_shop.spec.other }}"}
- set_fact: {ownName: 1}
- debug: {msg: "{{ ownName }}"}
"#,
        &[("config/crd/bases/shop.yaml", CRD), ("roles/shop/defaults/main.yml", "size: 1")],
        "
main.yml:1 warning no Shop sets `quotaName`, since the keys of its spec become snake_case
main.yml:2 warning no Shop sets `limits.maxItems`, since the keys of its spec become snake_case
main.yml:3 warning `colour` is read, but the CRD of Shop has no such field
main.yml:4 warning `_shop_example_com_shop.spec.other` is read, but the CRD of Shop has no such field
native",
    );
}

#[test]
fn rights_that_the_roles_lack_are_found() {
    check(
        r#"
- k8s: {definition: {apiVersion: v1, kind: ConfigMap}}
- k8s: {api_version: v1, kind: ConfigMap, name: old, state: absent}
- {k8s: {template: "{{ item }}.j2"}, loop: [ingress]}
- debug: {msg: "{{ lookup('k8s', kind='Secret', resource_name='a') }}"}
- k8s_info: {kind: "{{ 'Pod' }}"}
"#,
        &[
            ("config/rbac/role.yaml", ROLE),
            ("roles/shop/templates/ingress.j2", "apiVersion: networking.k8s.io/v1\nkind: Ingress\n"),
        ],
        "
main.yml:2 warning the operator's roles do not let it delete configmaps
main.yml:3 warning the operator's roles do not let it get, create, patch ingresses in networking.k8s.io
main.yml:4 warning the operator's roles do not let it get secrets
native",
    );
}

#[test]
fn a_setting_that_only_the_dockerfile_makes_is_found_and_honoured() {
    let dockerfile = "# ENV ANSIBLE_JINJA2_NATIVE=true\nENV ANSIBLE_HASH_BEHAVIOUR merge\n\
                      RUN echo 'jinja2_extensions = jinja2.ext.do' >> /etc/ansible/ansible.cfg";
    let tasks = r#"- debug: {msg: "{% do [].append(1) %}"}"#;
    let extensions = "Dockerfile:3 warning only the Dockerfile sets `jinja2_extensions`, which changes what roles do";
    let merge = "Dockerfile:2 warning only the Dockerfile sets `hash_behaviour`, which changes what roles do";
    check(tasks, &[("Dockerfile", dockerfile)], &format!("{merge}\n{extensions}\nnative"));
    let config = ("ansible.cfg", "[defaults]\nhash_behaviour = merge");
    check(tasks, &[("Dockerfile", dockerfile), config], &format!("{extensions}\nnative"));
}

#[test]
fn what_an_earlier_task_provides_is_not_missed() {
    check(
        r#"
- command: openssl genrsa -out tls.key
- include_vars: ../../../common.yml
- debug: {msg: "{{ lookup('file', 'tls.key') }} {{ region }}"}
"#,
        &[("config/crd/bases/shop.yaml", CRD), ("common.yml", "region: north")],
        "main.yml:1 program openssl\nnative",
    );
}

#[test]
fn a_fact_that_is_not_gathered_and_a_manifest_that_cannot_be_read_are_warnings() {
    check(
        r#"- debug: {msg: "{{ ansible_default_ipv4.address }} {{ ansible_dns.search }}"}"#,
        &[("config/rbac/role.yaml", "rules: [")],
        "
role.yaml:1 warning invalid YAML: unclosed bracket '['
main.yml:1 warning rolecall does not gather the fact `ansible_default_ipv4`
native",
    );
}

#[test]
fn a_missing_include_is_an_error() {
    let ran = Ran::of(rolecall(&project("- include_tasks: absent.yml", &[])).arg("check")).exited(1);
    assert_in_order(&ran.stdout, &["error: Could not find", "absent.yml", "roles/shop/tasks/main.yml:1"]);
}

#[test]
fn a_package_s_files_are_checked_too() {
    let watches = "- {group: shop.example.com, version: v1, kind: Shop, keg: package}";
    let descriptor = "compose:\n  - name: Create\n    deploy:\n      - objects: {file: absent.yaml}\n";
    let project = temp_project(&[("watches.yaml", watches), ("package/kegd.yaml", descriptor)]);
    let ran = Ran::of(rolecall(&project).arg("check")).exited(1);
    assert_in_order(&ran.stdout, &["absent.yaml", "package/kegd.yaml:4", "Verdict: will not run"]);
}

#[test]
fn files_as_windows_saves_them_check_the_same() {
    check("\u{feff}---\r\n- command: helm list\r\n---\r\n", &[], "main.yml:2 program helm\nnative");
}

#[test]
fn the_text_shows_the_source_and_ends_with_the_verdict() {
    let ran = Ran::of(rolecall(&project("- debug: {mgs: hello}", &[])).arg("check")).exited(1);
    assert_in_order(
        &ran.stdout,
        &["roles/shop/tasks/main.yml:1:11", "- debug: {mgs: hello}", "hint: did you mean `msg`?"],
    );
    assert!(ran.stdout.ends_with("Verdict: will not run: `debug` has no parameter `mgs`\n"), "{}", ran.stdout);
}

#[test]
fn a_folder_that_is_no_project_says_so() {
    let ran = Ran::of(rolecall(&temp_project(&[])).arg("check")).exited(1);
    assert_in_order(&ran.stdout, &["cannot read", "watches.yaml", "Verdict: will not run"]);
}

#[test]
fn the_examples_have_no_warnings() {
    for example in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples")).unwrap().flatten() {
        let ran = Ran::of(rolecall(&temp_project(&[])).arg("check").arg(example.path())).exited(0);
        assert!(!ran.stdout.contains("warning") && ran.stdout.ends_with("Verdict: runs natively\n"), "{}", ran.stdout);
    }
}
