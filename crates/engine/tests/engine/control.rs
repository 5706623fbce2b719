//! What whoever starts a run can do to it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use engine::{Cancel, Effect, Ending, Event, Hooks, RunOptions, Status};
use value::{Map, Value};

use crate::{Project, facts};

#[derive(Default)]
struct Recorder {
    read_only: bool,
    heard: Mutex<Vec<&'static str>>,
}

impl Hooks for Recorder {
    fn permits(&self, effect: Effect) -> bool {
        !self.read_only || effect == Effect::ReadOnly
    }

    fn may_wait(&self) -> bool {
        !self.read_only
    }

    fn waiting(&self, waiting: bool) {
        self.heard.lock().unwrap().push(if waiting { "waits" } else { "works" });
    }

    fn prepare_work_dir(&self) {
        self.heard.lock().unwrap().push("directory");
    }
}

fn statuses(project: &Project, options: RunOptions) -> (Vec<Status>, engine::Report) {
    let mut statuses = Vec::new();
    let report = project.plan().run(options, &mut |event: &Event<'_>| {
        if let Event::TaskEnd(result) = event {
            statuses.push(result.status);
        }
    });
    (statuses, report)
}

#[test]
fn only_failures_that_stand_fail_the_run() {
    let project = Project::new(
        "- {fail: {msg: ignored}, ignore_errors: true}
- {block: [fail: {msg: rescued}], rescue: [debug: {}]}
- {block: [fail: {msg: first}], always: [{name: last, fail: {}, loop: [1]}]}",
    );
    let (statuses, report) = statuses(&project, RunOptions::default());
    assert_eq!(statuses, [Status::Ignored, Status::Rescued, Status::Ok, Status::Failed, Status::Failed]);
    let failures: Vec<_> = report.failures.iter().map(|failed| (&*failed.title, failed.message.as_deref())).collect();
    assert_eq!(failures, [("app : fail", Some("first")), ("app : last", Some("One or more items failed"))]);
    assert_eq!(report.ending, Ending::Failed);
}

#[test]
fn cancelling_ends_a_wait_and_runs_nothing_more() {
    let project =
        Project::new("- {block: [pause: {minutes: 60}], rescue: [set_fact: {a: 1}], always: [set_fact: {b: 1}]}");
    let cancel = Cancel::new();
    let report =
        project.plan().run(RunOptions { cancel: cancel.clone(), ..RunOptions::default() }, &mut |event: &Event<'_>| {
            if matches!(event, Event::Waiting { .. }) {
                let cancel = cancel.clone();
                std::thread::spawn(move || cancel.cancel());
            }
        });
    assert_eq!((report.ending, report.facts), (Ending::Cancelled, Map::new()));
}

#[test]
fn time_limit_ends_a_run_and_leaves_the_token_alone() {
    let (limit, cancel) = (Duration::from_millis(20), Cancel::new());
    let options = RunOptions { time_limit: Some(limit), cancel: cancel.clone(), ..RunOptions::default() };
    let report = Project::new("- {debug: {}, until: false, retries: 1000000000, delay: 0}").run(options);
    assert_eq!(report.ending, Ending::TimedOut(limit));
    assert!(!cancel.is_cancelled());
}

#[test]
fn waits_are_marked_and_the_directory_is_made_only_when_needed() {
    let heard = |tasks| {
        let hooks = Arc::new(Recorder::default());
        let options =
            RunOptions { hooks: Some(hooks.clone()), work_dir: Some("/work".into()), ..RunOptions::default() };
        Project::new(tasks).run(options);
        hooks.heard.lock().unwrap().clone()
    };
    assert_eq!(heard("- {debug: {}, until: false, retries: 1, delay: 0.001}"), ["waits", "works"]);
    assert_eq!(heard("- debug: {msg: '{{ playbook_dir }} {{ playbook_dir }}'}"), ["directory"]);
}

#[test]
fn refused_effects_are_withheld_and_nothing_waits() {
    let project =
        Project::new("- fetch:\n- echo:\n- {fetch: {}, loop: [1]}\n- {echo: {}, until: false}\n- pause: {minutes: 60}");
    let hooks = Arc::new(Recorder { read_only: true, ..Recorder::default() });
    let (statuses, report) = statuses(&project, RunOptions { hooks: Some(hooks), ..RunOptions::default() });
    assert_eq!(statuses, [Status::Withheld, Status::Ok, Status::Withheld, Status::Withheld, Status::Ok]);
    assert_eq!(report.stats.skipped, 3);
}

#[test]
fn module_can_end_the_run_on_the_spot() {
    let report = Project::new("- {block: [stop: {}], always: [fail: {}]}").run(RunOptions::default());
    assert_eq!(report.ending, Ending::Stopped);
}

#[test]
fn crashing_module_fails_its_task_alone() {
    let project = Project::new("- {block: [crash: {}], rescue: [set_fact: {why: '{{ ansible_failed_result.msg }}'}]}");
    assert_eq!(project.run(RunOptions::default()).facts["why"], "`crash` crashed");
}

#[test]
fn weak_variables_beat_only_defaults_that_stand_in_for_them() {
    let project = Project::new("- set_fact: {seen: '{{ a.name }} {{ b.name }} {{ c.name }} {{ d.name }}'}")
        .with("app/defaults/main.yml", "{a: {name: default}, b: {name: default}, c: {name: default, more: 1}}")
        .with("app/vars/main.yml", "b: {name: var}");
    let weak_vars = ["a", "b", "c", "d"].into_iter().map(|name| (name, Map::new().with("name", "weak"))).collect();
    let facts = facts(project.run(RunOptions { weak_vars, ..RunOptions::default() }));
    assert_eq!(facts, r#"{"seen":"weak var default weak"}"#);
}

#[test]
fn data_is_never_evaluated_wherever_it_travels() {
    let project = Project::new(
        "- {name: '{{ data }}', echo: 'text={{ data }}', register: result}
- {include_tasks: more.yml, loop: ['{{ result.given.text }}'], vars: {passed: '{{ item }}'}}
- {block: [fail: {msg: '{{ looped }}'}], rescue: [set_fact: {rescued: '{{ ansible_failed_task.args.msg }}'}]}
- set_fact: {seen: '{{ [looped, rescued, ansible_failed_result.msg] | unique }}'}",
    )
    .with(
        "app/tasks/more.yml",
        "- {set_fact: {looped: '{{ entry }}'}, loop: ['{{ passed }}'], loop_control: {loop_var: entry}}",
    );
    let extra_vars = Map::new().with("data", Value::unsafe_text("{{ 7 * 7 }}"));
    assert_eq!(
        project.run(RunOptions { extra_vars, ..RunOptions::default() }).facts["seen"],
        value::value!(["{{ 7 * 7 }}"])
    );
}
