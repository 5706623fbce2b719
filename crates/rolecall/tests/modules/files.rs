use crate::{passes, playbook};

#[test]
fn an_empty_path_does_not_mean_the_working_directory() {
    let project = playbook("- file: {path: '', state: absent}", &[]);
    passes(&project);
    assert!(project.dir().join("play.yml").exists());
}

#[test]
fn an_edit_keeps_bytes_that_are_not_utf8_and_line_ends() {
    let project = playbook("- lineinfile: {path: conf, regexp: ^b, line: b=é}", &[]);
    let path = project.write("conf", b"a=\xe9\r\nb=1\n").unwrap();
    passes(&project);
    assert_eq!(std::fs::read(path).unwrap(), b"a=\xe9\r\nb=\xc3\xa9\n");
}

#[test]
fn a_refused_edit_leaves_no_trace() {
    let tasks =
        "- {copy: {content: new, dest: dir/conf, validate: 'false %s'}, register: r, failed_when: r is not failed}";
    let project = playbook(tasks, &[("dir/conf", "old")]);
    passes(&project);
    assert_eq!(project.dir().join("dir").read_dir().unwrap().count(), 1);
    assert_eq!(std::fs::read_to_string(project.dir().join("dir/conf")).unwrap(), "old");
}

#[test]
fn no_member_of_an_archive_lands_outside_the_destination() {
    let archives = "
import io, tarfile
def pack(name, *members):
    with tarfile.open(name, 'w') as archive:
        for path, link in members:
            member = tarfile.TarInfo(path)
            member.type, member.linkname = (tarfile.SYMTYPE, link) if link else (tarfile.REGTYPE, '')
            archive.addfile(member, io.BytesIO())
pack('dots.tar', ('../escaped', ''))
pack('link.tar', ('up', '..'), ('up/escaped', ''))
";
    let tasks = "
- command: python3 archives.py
- unarchive: {src: '{{ item }}', dest: inside}
  loop: [dots.tar, link.tar]
  register: r
  failed_when: \"'leads outside the destination' not in r.msg\"
";
    let project = playbook(tasks, &[("archives.py", archives), ("inside/keep", "")]);
    passes(&project);
    assert!(!project.dir().join("escaped").exists());
}

#[test]
fn git_takes_no_option_for_a_repository_or_version() {
    let tasks = "
- git: {repo: '{{ item.0 }}', version: '{{ item.1 }}', dest: clone}
  loop: [[--upload-pack=true, main], [origin, --help]]
  register: r
  failed_when: \"'cannot start with a dash' not in r.msg\"
";
    passes(&playbook(tasks, &[]));
}

#[test]
fn a_file_name_that_is_data_is_not_rendered() {
    let tasks = r#"
- set_fact: {found: "{{ query('first_found', name, skip=true) }}"}
  vars: {name: !unsafe "{{ 'play' }}.yml"}
- assert: {that: "found == []"}
"#;
    passes(&playbook(tasks, &[]));
}

#[test]
fn a_command_ends_with_its_task_s_timeout() {
    let tasks = "
- {shell: sleep 600 | cat, timeout: 1, register: r, ignore_errors: true}
- assert: {that: r is failed}
";
    passes(&playbook(tasks, &[]));
}

#[test]
fn the_facts_that_operators_read_are_gathered() {
    let tasks = r#"
- {setup: {}, environment: {COLOR: blue}}
- {command: id -u, register: id}
- assert:
    that:
      - ansible_facts.user_uid == id.stdout | int
      - ansible_env.COLOR == 'blue'
      - ansible_date_time.iso8601 is match('\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$')
      - ansible_date_time.iso8601_basic is match('\d{8}T\d{12}$')
      - ansible_date_time.epoch | int > 1700000000
"#;
    passes(&playbook(tasks, &[]));
}

#[test]
fn a_lookup_that_would_fill_the_memory_is_refused() {
    let tasks = r#"
- debug: {msg: "{{ query('sequence', 'end=99999999999') }}"}
  register: r
  ignore_errors: true
- {debug: {msg: "{{ lookup('file', '/dev/zero') }}"}, register: endless, ignore_errors: true}
- assert: {that: ["'limit of 1000000 items' in r.msg", "'limit of 128 MiB' in endless.msg"]}
"#;
    passes(&playbook(tasks, &[]));
}

#[test]
fn binary_content_survives_lookups_filters_and_files() {
    let tasks = r#"
- {copy: {content: "{{ data | b64decode }}", dest: ./store.jks}}
- set_fact: {read: "{{ lookup('file', 'store.jks') }}"}
- {template: {src: store.j2, dest: ./rendered.jks}}
- {slurp: {src: ./rendered.jks}, register: rendered}
- assert: {that: [read | b64encode == data, rendered.content == data]}
"#;
    passes(&playbook(&format!("- set_fact: {{data: /u3+7QAAAAKAwyg=}}{tasks}"), &[("store.j2", "{{ read }}")]));
}
