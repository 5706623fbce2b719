//! What `play` says of a mistake, and where it points.

use testbed::assert_in_order;

use crate::{play, playbook};

#[track_caller]
fn check(tasks: &str, code: i32, expected: &[&str]) {
    check_files(&[("play.yml", &playbook(tasks))], code, expected);
}

#[track_caller]
fn check_files(files: &[(&str, &str)], code: i32, expected: &[&str]) {
    assert_in_order(&play(files, &[]).exited(code).stderr, expected);
}

#[test]
fn undefined_variable_is_shown_in_its_line_with_the_nearest_name() {
    let files = [
        ("play.yml", "- {hosts: localhost, gather_facts: false, roles: [cache]}"),
        ("roles/cache/defaults/main.yml", "service_port: 11211"),
        ("roles/cache/tasks/main.yml", "- name: start\n  debug:\n    msg: \"{{ service_prot }}\""),
    ];
    insta::assert_snapshot!(play(&files, &[]).exited(2).stderr, @r#"
    error: `service_prot` is undefined
     --> roles/cache/tasks/main.yml:3:14
      |
    3 |     msg: "{{ service_prot }}"
      |              ^^^^^^^^^^^^

    hint: did you mean `service_port`?
    "#);
}

#[test]
fn camel_case_name_suggests_its_snake_case_and_the_setting() {
    let tasks = "  - {debug: {msg: '{{ quotaName }}'}, vars: {quota_name: small}}";
    check(tasks, 2, &["`quotaName` is undefined", "did you mean `quota_name`?", "snakeCaseParameters"]);
}

#[test]
fn every_spelling_of_k8s_resolves() {
    let names = ["k8s", "community.kubernetes.k8s", "kubernetes.core.k8s", "k8s_facts", "k8s_status"];
    let tasks: String = names.map(|name| format!("  - {{{name}: {{kind: Pod}}, when: false}}\n")).concat();
    assert!(play(&[("play.yml", &playbook(&tasks))], &[]).exited(0).stdout.contains("skipped=5"));
}

#[test]
fn slips_of_the_pen_get_the_nearest_name() {
    check("  - debgu: {}", 4, &["couldn't resolve module/action 'debgu'", "play.yml:4:5", "did you mean `debug`?"]);
    check("  - {debug: {}, regsiter: r}", 4, &["'regsiter' is not a valid attribute", "did you mean `register`?"]);
    check("  - debug: {mgs: hi}", 2, &["Unsupported parameters", "play.yml:4:13", "did you mean `msg`?"]);
    check("  - debug: {msg: \"{{ lookup('evn', 'A') }}\"}", 2, &["did you mean `env`?"]);
    check(
        "  - {debug: {}, with_item: [1]}",
        4,
        &["'with_item' is not a valid attribute", "did you mean `with_items`?"],
    );
    let include = playbook("  - include_tasks: deplyo.yml");
    check_files(&[("play.yml", &include), ("deploy.yml", "")], 2, &["play.yml:4:20", "did you mean `deploy.yml`?"]);
    let roles = "- {hosts: localhost, roles: [memcahced]}";
    check_files(&[("play.yml", roles), ("roles/memcached/tasks/main.yml", "")], 1, &["did you mean `memcached`?"]);
    let notify =
        playbook("  - {debug: {}, changed_when: true, notify: restrat}\n  handlers: [{name: restart, debug: {}}]");
    check_files(&[("play.yml", &notify)], 1, &["'restrat' was not found", "did you mean `restart`?"]);
}

#[test]
fn misplaced_keys_say_where_they_belong() {
    check("  - debug:\n    msg: hi", 4, &["conflicting action statements: debug, msg", "indent it"]);
    check("  - {include_tasks: a.yml, environment: {}}", 4, &["'environment' is not a valid attribute", "`apply`"]);
    check("  - {import_tasks: a.yml, loop: [1]}", 4, &["cannot use loops", "`include_tasks`"]);
    check("  - {debug: {}, loop: {a: 1}}", 2, &["requires a list", "play.yml:4:23", "`dict2items`"]);
}

#[test]
fn other_hosts_and_users_are_refused_by_name() {
    check("  - {command: id, delegate_to: db}", 2, &["only on localhost, not on `db`"]);
    check("  - {command: id, become: true, become_user: nobody}", 2, &["does not support `become`"]);
    let ran = play(&[("play.yml", "- hosts: all")], &["-i", "localhost,db"]).exited(1);
    assert_in_order(&ran.stderr, &["also for `db`", "play.yml:1:10"]);
}

#[test]
fn bad_settings_are_errors_with_their_place() {
    let with_settings = |text| [("play.yml", "- hosts: localhost"), ("ansible.cfg", text)];
    check_files(&with_settings("[defaults]\nhash_behaviour = both"), 1, &["ansible.cfg:2:18", "replace, merge"]);
    check_files(&with_settings("roles_path = roles"), 1, &["`[defaults]`", "ansible.cfg:1:1"]);
    let vault = "$ANSIBLE_VAULT;1.1;AES256\n00\n";
    let files = [("play.yml", "- {hosts: localhost, vars_files: [locked.yml]}"), ("locked.yml", vault)];
    check_files(&files, 1, &["no vault secrets", "locked.yml:1:1", "--vault-password-file"]);
}

#[test]
fn recursion_ends_with_an_error() {
    let start = playbook("  - include_tasks: again.yml");
    check_files(
        &[("play.yml", &start), ("again.yml", "- include_tasks: again.yml")],
        1,
        &["limit of 500", "again.yml:1"],
    );
    check_files(
        &[("play.yml", &start), ("again.yml", "- import_tasks: again.yml")],
        2,
        &["imports or depends on itself"],
    );
    let files = [("play.yml", "- {hosts: localhost, roles: [a]}"), ("roles/a/meta/main.yml", "dependencies: [a]")];
    check_files(&files, 1, &["depends on itself", "meta/main.yml:1"]);
    check_files(&[("play.yml", "- import_playbook: play.yml")], 1, &["imports or depends on itself"]);
    check(&format!("  - {}{{debug: {{}}}}{}", "{block: [".repeat(150), "]}".repeat(150)), 4, &["limit of 128"]);
}

#[test]
fn file_without_an_end_is_refused() {
    check("  - debug: {msg: \"{{ lookup('file', '/dev/zero') }}\"}", 2, &["larger than the limit"]);
    check("  - include_vars: /dev/zero", 2, &["limit of 32 MiB"]);
    check("  - copy: {src: /dev/zero, dest: zeros, remote_src: true}", 2, &["not a regular file"]);
}

#[test]
fn loop_that_adds_to_a_fact_keeps_its_versions_only_for_register_and_within_a_limit() {
    let task = |more: &str| {
        let fact = "\"{{ all | default([]) + ['x' * 100000] }}\"";
        format!("  - {{set_fact: {{all: {fact}}}, loop: '{{{{ range(count) | list }}}}', {more}}}")
    };
    check(&(task("vars: {count: 80}") + "\n  - assert: {that: all | length == 80}"), 0, &[]);
    let first = "\n  - assert: {that: 'r.results[0].ansible_facts.all | length == 1'}";
    check(&(task("vars: {count: 3}, register: r") + first), 0, &[]);
    check(&task("vars: {count: 80}, register: r"), 2, &["limit of 256 MiB"]);
}

#[test]
fn loop_of_too_many_turns_is_refused_before_the_first() {
    check("  - {fail: , with_sequence: count=100001}", 2, &["100001 items, more than the limit of 100000"]);
    check("  - {fail: , with_sequence: count=1000 format=%01000000d}", 2, &["limit of 64 MiB"]);
}

#[test]
fn value_that_is_small_only_while_its_parts_are_shared_is_not_printed() {
    let tasks = "
  - {set_fact: {a: 1}, loop: '{{ range(6000) | list }}', loop_control: {extended: true, label: a}, register: r}
  - debug: {var: r}";
    check(tasks, 2, &["limit of 64 MiB"]);
}

#[test]
fn no_log_failure_gives_place_item_and_kind_but_no_value() {
    let tasks = "
  - {shell: 'echo hunter2 {{ item }}; exit {{ item }}', loop: [0, 1], no_log: true}";
    let ran = play(&[("play.yml", &playbook(tasks))], &["-vvv"]).exited(2);
    assert_in_order(&ran.stderr, &["the module failed", "play.yml:4:5", "for item 2 of 2"]);
    assert!(!(ran.stdout + &ran.stderr).contains("hunter2"));
    check("  - {debug: {msg: '{{ absent }}'}, no_log: true}", 2, &["a variable is undefined", "play.yml:4:23"]);
}

#[test]
fn generated_password_is_masked_in_output_but_not_in_files() {
    let tasks = "
  - set_fact: {password: \"{{ lookup('password', '/dev/null chars=x length=12') }}\"}
  - copy: {content: '{{ password }}', dest: kept}
  - assert: {that: \"lookup('file', 'kept') == 'x' * 12\"}
  - {name: 'with {{ password }}', fail: {msg: '{{ password }} or {{ password | b64encode }}'}}";
    let ran = play(&[("play.yml", &playbook(tasks))], &["-v"]).exited(2);
    assert_in_order(&ran.stdout, &["All assertions passed", "TASK [with ********]", "******** or ********"]);
    assert!(!(ran.stdout + &ran.stderr).contains("xxxxxxxx"));
}
