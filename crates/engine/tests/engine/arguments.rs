//! Checking and converting a module's arguments.

use engine::{Environment, RunOptions};
use value::json;

use crate::Project;

/// What the module was given, or why it was not called.
#[track_caller]
fn check(task: &str, expected: &str) {
    let env = Environment::from_iter([("HOME", "/home/me"), ("APP", "shop")]);
    let project = Project::new(&format!("- {{register: result, ignore_errors: true, {task}}}"));
    let report = project.run(RunOptions { env, ..RunOptions::default() });
    let result = &report.facts["result"];
    let got = result.get("given").map_or_else(|| result["msg"].to_string(), json::to_string);
    assert!(got.starts_with(expected), "{got}");
}

#[test]
fn values_are_converted_to_their_parameters_types() {
    check("echo: {words: 3, count: '4', flag: 'On'}", r#"{"text":"3","count":4,"flag":true}"#);
    check("echo: {ports: '80,443', labels: 'a=1 b=\"2 3\"'}", r#"{"ports":[80,443],"labels":{"a":"1","b":"2 3"}}"#);
    check("echo: {path: '~/${APP}/$NONE'}", r#"{"path":"/home/me/shop/$NONE"}"#);
    check(
        "echo: {wait: {seconds: 2.0}, state: yes, count: null}",
        r#"{"wait":{"seconds":2},"state":"yes","count":null}"#,
    );
}

#[test]
fn wrong_arguments_fail_the_task() {
    check("echo: {count: 1.5}", "argument 'count' is of type <class 'float'> and we were unable to convert to int");
    check("echo: {flag: maybe}", "argument 'flag' is of type <class 'str'> and we were unable to convert to bool");
    check("echo: {state: gone}", "value of state must be one of: absent, present, yes, got: gone");
    check("echo: {wait: {}}", "missing required arguments: seconds");
    check("echo: {words: a, path: b}", "parameters are mutually exclusive: text|path");
    check("echo: {proxy: a}", "rolecall does not support the parameter `proxy` of `echo`");
}

#[test]
fn module_defaults_lie_under_the_arguments() {
    let defaults = "module_defaults: {group/test.tools.all: {count: 1, flag: true}, echo: {count: 2, words: default}}";
    check(&format!("{defaults}, echo: {{text: own}}"), r#"{"count":2,"flag":true,"text":"own"}"#);
}
