//! What is loaded when, retired spellings, and surveys.

use std::sync::Arc;

use engine::{Config, Ending, Event, Plan, RunOptions, Survey, Target};
use value::Map;

use crate::{Project, facts, registry, run};

#[test]
fn later_runs_share_the_tasks_that_the_first_loaded() {
    let project = Project::new("- include_tasks: '{{ role_name }}.yml'").with("app/tasks/app.yml", "- debug:");
    let (plan, mut started) = (project.plan(), Vec::new());
    for _ in 0..2 {
        plan.run(RunOptions::default(), &mut |event: &Event<'_>| {
            if let Event::TaskStart(info) = event {
                started.push(info.task.clone());
            }
        });
    }
    assert!(Arc::ptr_eq(&started[1], &started[3]));
}

#[test]
fn file_that_changed_is_read_again() {
    let mut project = Project::new("- include_vars: made.yml\n- set_fact: {seen: '{{ made }}'}");
    let plan = project.plan();
    for made in 1..=3 {
        project = project.with("app/vars/made.yml", &format!("made: {made}"));
        assert_eq!(facts(run(&plan, RunOptions::default())), format!(r#"{{"seen":{made}}}"#));
    }
}

#[test]
fn runs_of_one_plan_share_no_variables() {
    let plan =
        Project::new("- set_fact: {sum: '{{ sum | default(0) | int + item }}'}\n  loop: '{{ [size] * 100 }}'").plan();
    std::thread::scope(|scope| {
        for size in 1..=8 {
            let (plan, extra_vars) = (&plan, Map::new().with("size", size));
            let expected = format!(r#"{{"sum":"{}"}}"#, size * 100);
            scope.spawn(move || {
                assert_eq!(facts(run(plan, RunOptions { extra_vars, ..RunOptions::default() })), expected)
            });
        }
    });
}

#[test]
fn broken_include_fails_only_the_run_that_reaches_it() {
    let project =
        Project::new("- {include_tasks: broken.yml, when: wanted}").with("app/tasks/broken.yml", "\n- debug: [");
    let ending = |wanted: bool| {
        project.run(RunOptions { extra_vars: Map::new().with("wanted", wanted), ..RunOptions::default() }).ending
    };
    assert_eq!(ending(false), Ending::Succeeded);
    assert!(matches!(ending(true), Ending::Invalid(cause) if cause.to_string().contains("broken.yml:")));
}

#[test]
fn retired_include_passes_on_its_variables_and_keywords() {
    let project = Project::new(
        "- include: add.yml word=inline
- {include: '{{ item }}.yml word=looped', loop: [add], ignore_errors: true}
- {include: add.yml, vars: {word: skipped}, when: false}",
    )
    .with(
        "app/tasks/add.yml",
        "- set_fact: {seen: '{{ seen | default([]) + [word] }}'}\n- {fail: {}, when: word == 'looped'}",
    );
    assert_eq!(facts(project.run(RunOptions::default())), r#"{"seen":["inline","looped"]}"#);
}

#[test]
fn image_paths_mean_the_project_outside_an_image() {
    let project =
        Project::new("- include_role: {name: /opt/ansible/other}").with("other/tasks/main.yml", "- set_fact: {a: 1}");
    let config = Config { project_dir: Some(project.path().to_owned()), ..Config::default() };
    let plan = Plan::load(&Target::Role("/opt/ansible/app".into()), Arc::new(config), registry()).unwrap();
    assert_eq!(facts(run(&plan, RunOptions::default())), r#"{"a":1}"#);
}

#[test]
fn survey_finds_every_task_and_every_problem() {
    let project = Project::new(
        "- {debug: {}, regsiter: slip}
- unknown_module:
- include_tasks: absent.yml
- {include_tasks: absent.yml, when: maybe}
- include_tasks: 'on-{{ platform }}.yml'",
    )
    .with("app/tasks/on-linux.yml", "- fail:\n- include_tasks: on-linux.yml")
    .with("app/tasks/unused.yml", "- assert:");
    let survey = Survey::of(&project.target(), Arc::default(), registry());
    let certain = |wanted| {
        survey.tasks.iter().filter(move |placed| placed.conditional != wanted).map(|placed| &*placed.task.action_name)
    };
    assert_eq!(certain(true).collect::<Vec<_>>(), ["unknown_module", "include_tasks", "include_tasks"]);
    assert_eq!(certain(false).collect::<Vec<_>>(), ["include_tasks", "fail", "include_tasks"]);
    let mut problems: Vec<_> = survey
        .problems
        .iter()
        .map(|problem| (problem.span.as_ref().unwrap().line(), problem.severity.name()))
        .collect();
    problems.sort_unstable();
    assert_eq!(problems, [(1, "error"), (3, "error"), (4, "warning"), (5, "note")]);
}
