//! A project's plugins, on a Python that has no packages.

use std::process::Command;

use testbed::{Keeper, Ran, output_of};

use crate::{playbook, rolecall};

const FILTERS: &str = "
import os, time
from ansible.errors import AnsibleFilterError

class FilterModule:
    def filters(self):
        return {
            'pid': lambda _: os.getpid(),
            'crash': lambda _: os._exit(7),
            'hang': lambda _: time.sleep(600),
            'divide': lambda number: number / 0,
            'same': lambda value: value,
        }
";

const LOOKUP: &str = r#"
from six import string_types
from ansible import errors
from ansible.plugins.lookup import LookupBase
from ansible.utils.listify import listify_lookup_plugin_terms

DOCUMENTATION = """
name: greet
options:
  times: {type: int, default: 1, description: How often}
"""

class LookupModule(LookupBase):
    def run(self, terms, variables, **options):
        self.set_options(var_options=variables, direct=options)
        print("This must not reach the pipe.")
        if not isinstance(terms[0], string_types):
            raise errors.AnsibleError("text, please")
        names = listify_lookup_plugin_terms(terms, self._templar)
        return [variables["greeting"] * self.get_option("times") + name for name in names]
"#;

fn project(tasks: &str) -> Keeper {
    let python = output_of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    let bare = format!("#!/bin/sh\nexec '{}' -I -S \"$@\"\n", python.trim());
    let broken = "import no_such_package\n# 'lacking':";
    playbook(
        tasks,
        &[
            ("filter_plugins/own.py", FILTERS),
            ("filter_plugins/broken.py", broken),
            ("lookup_plugins/greet.py", LOOKUP),
            (
                "test_plugins/own.py",
                "class TestModule:\n  def tests(self): return {'short': lambda text: len(text) < 3}",
            ),
            ("bin/python3", &bare),
            ("library/own.py", ""),
        ],
    )
}

#[track_caller]
fn play(project: &Keeper, path: &str) -> Ran {
    Ran::of(rolecall(project).args(["play", "play.yml"]).env("PATH", project.dir().join(path)))
}

#[test]
fn a_crash_or_a_hang_fails_that_task_alone() {
    let tasks = r#"
- set_fact: {first: "{{ 1 | pid }}", second: "{{ 1 | pid }}"}
- {debug: {msg: "{{ 1 | crash }}"}, register: crashed, ignore_errors: true}
- {command: "true {{ 1 | hang }}", register: hung, ignore_errors: true}
- set_fact: {third: "{{ 1 | pid }}"}
- assert:
    that:
      - first == second and second != third
      - "'the filter `crash` failed: Python ended with status 7' in crashed.msg"
      - "'the filter `hang` failed: no answer in 30 seconds' in hung.msg"
"#;
    play(&project(tasks), "bin").exited(0);
}

#[test]
fn an_exception_names_its_line_and_keeps_the_worker() {
    let tasks = r#"
- set_fact: {before: "{{ 1 | pid }}"}
- {debug: {msg: "{{ 1 | divide }}"}, register: raised, ignore_errors: true}
- {debug: {msg: "{{ 1 | lacking }}"}, register: unloaded, ignore_errors: true}
- assert:
    that:
      - before | int == 1 | pid
      - "raised.msg is search('ZeroDivisionError.*filter_plugins/own.py:11')"
      - "'no_such_package' in unloaded.msg"
"#;
    play(&project(tasks), "bin").exited(0);
}

#[test]
fn values_come_back_as_they_went_and_data_stays_data() {
    let tasks = r#"
- set_fact: {back: "{{ data | same }}"}
  vars: {data: !unsafe "{{ 7 * 7 }}"}
- assert:
    that:
      - back | length == 11
      - odd | same == odd
      - (1, 2) | same | type_debug == 'tuple'
  vars:
    odd: {1: one, __rolecall__: [float, inf], day: 2020-01-02, big: 123456789012345678901234567890, text: "é\n\U0001F600"}
"#;
    play(&project(tasks), "bin").exited(0);
}

#[test]
fn lookups_and_tests_run_too() {
    let tasks = r#"
- set_fact: {greeting: "hi "}
- {debug: {msg: "{{ lookup('greet', 1) }}"}, register: refused, ignore_errors: true}
- assert:
    that:
      - query('greet', 'a', 'b', times='2') == ['hi hi a', 'hi hi b']
      - "'text, please' in refused.msg"
      - "['ab', 'abc'] | select('short') == ['ab']"
"#;
    play(&project(tasks), "bin").exited(0);
}

#[test]
fn what_is_missing_is_named() {
    let without_python = play(&project(r#"- debug: {msg: "{{ 1 | same }}"}"#), "nowhere").exited(2);
    assert!(without_python.stdout.contains("the filter `same` is not built into rolecall, and there is no python3"));
    let without_ansible = play(&project("- own: {}"), "bin").exited(2);
    assert!(
        without_ansible
            .stdout
            .contains("the module `own` is not built into rolecall, and ansible-core is not installed")
    );
}

#[test]
fn built_in_filters_need_no_python_beside_a_project_s_own() {
    play(&project("- assert: {that: \"'a' | upper == 'A'\"}"), "nowhere").exited(0);
}
