//! What `play` prints as it goes.

use crate::{play, playbook};

#[test]
fn prints_what_ansible_playbook_prints() {
    let ran =
        play(&[("play.yml", include_str!("output/play.yml")), ("more.yml", "- debug: {var: item}")], &[]).exited(2);
    assert_eq!(ran.stdout, include_str!("output/recorded.txt"));
}

#[test]
fn diff_shows_how_a_file_changes_and_check_leaves_it() {
    let tasks = "
  - copy: {content: \"new\\n\", dest: file.txt}
  - debug: {msg: \"still {{ lookup('file', 'file.txt') }}\"}";
    let ran = play(&[("play.yml", &playbook(tasks)), ("file.txt", "old\n")], &["--check", "--diff"]).exited(0);
    testbed::assert_in_order(&ran.stdout, &["--- before", "-old\n+new\n", "changed: [localhost]", "still old"]);
}

#[test]
fn skipped_tasks_can_be_hidden() {
    let tasks = playbook("  - {name: hidden, debug: {}, when: false}\n  - {name: shown, debug: {}}");
    let ran = play(&[("play.yml", &tasks), ("ansible.cfg", "[defaults]\ndisplay_skipped_hosts = no")], &[]).exited(0);
    assert!(ran.stdout.contains("TASK [shown]") && !ran.stdout.contains("hidden"), "{}", ran.stdout);
}

#[test]
fn syntax_check_runs_nothing() {
    assert_eq!(play(&[("play.yml", &playbook("  - fail:"))], &["--syntax-check"]).exited(0).stdout, "");
    play(&[("play.yml", &playbook("  - fial:"))], &["--syntax-check"]).exited(4);
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let files = [
        ("play.yml", "- hosts: web\n  gather_facts: false\n  tasks:\n  - debug: msg={{ (size + 1) * 2 }}\n---\n"),
        ("ansible.cfg", "[defaults]\nInventory = hosts\njinja2_native = TRUE\n"),
        ("hosts", "[web]\nlocalhost size=2\n"),
    ];
    let saved = files.map(|(path, text)| (path, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    let clean = play(&files, &[]).exited(0).stdout;
    assert!(clean.contains("\"msg\": 6"), "{clean}");
    assert_eq!(play(&saved.each_ref().map(|(path, text)| (*path, &**text)), &[]).exited(0).stdout, clean);
}
