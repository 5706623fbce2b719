//! `rolecall keg script`.

use std::process::Command;

use testbed::{Json, Ran, json, output_of, temp_project};

use crate::{ROLECALL, assert_has, parse};

fn run_file(script: &str, entry: &str, input: &Json) -> Json {
    let dir = temp_project(&[("script.py", script), ("case.json", &input.to_string())]);
    let mut command = Command::new(ROLECALL);
    command.args(["keg", "script", "script.py", "--entry", entry, "--input", "case.json"]).current_dir(dir.dir());
    parse(&Ran::of(&mut command).exited(0).stdout)
}

/// Runs `body` as the function `entry`, from line 2 on.
fn run(entry: &str, body: &str, input: &Json) -> Json {
    run_file(&format!("def {entry}(keg, props, result, log):\n{}", indented(body)), entry, input)
}

fn indented(body: &str) -> String {
    body.trim_start_matches('\n').lines().map(|line| format!("    {line}\n")).collect()
}

#[track_caller]
fn error(body: &str) -> String {
    let report = run("checkReady", body, &json!({}));
    assert_eq!(report["verdict"], "error", "{body}");
    report["reason"].as_str().unwrap().into()
}

#[test]
fn ordinary_python_means_what_it_does_in_cpython() {
    const CPYTHON: &str = "
import json, sys, types
log, error, names = [], None, {}
try:
    exec(sys.argv[1], names)
    names['checkReady'](None, None, None, types.SimpleNamespace(entry=lambda value: log.append(str(value))))
except Exception as raised:
    error = type(raised).__name__
print(json.dumps({'log': log, 'error': error}))";
    const HEAD: &str =
        "def checkReady(keg, props, result, _log):\n    log = lambda *values: [_log.entry(it) for it in values]\n";
    for paragraph in include_str!("python.txt").split("\n\n").skip(1) {
        let script = format!("{HEAD}{}", indented(paragraph));
        let expected = parse(&output_of(Command::new("python3").args(["-c", CPYTHON, &script])));
        let report = run_file(&script, "checkReady", &json!({}));
        assert_eq!(report["log"], expected["log"], "{paragraph}\n{report}");
        match expected["error"].as_str() {
            Some(kind) => assert_has(&report["reason"].to_string(), kind),
            None => assert_eq!(report["verdict"], "ready", "{paragraph}\n{report}"),
        }
    }
}

#[test]
fn the_last_call_of_the_builder_decides() {
    for (body, verdict, reason) in [
        ("return False", "ready", None),
        ("result.notReady()", "not_ready", None),
        ("result.failed('no').not_ready()", "not_ready", None),
        ("result.not_ready().failed(404)", "failed", Some("404")),
        ("assert result.failed('no').has_failed() == (True, 'no') and result.ready().is_ready()", "ready", None),
    ] {
        let expected = json!({"verdict": verdict, "reason": reason, "outputs": {}, "log": []});
        assert_eq!(run("checkReady", body, &json!({})), expected, "{body}");
    }
}

#[test]
fn objects_are_found_by_name_kind_and_labels() {
    let object = |kind, name, namespace: Option<&str>, labels| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": labels}});
    let input = json!({
        "objects": [
            object("Pod", "a", Some("shop"), json!({"app": "web", "example.com/tier": "front"})),
            object("Pod", "b", Some("shop"), json!({"app": "web"})),
            object("Namespace", "shop", None, json!({"app": "web"})),
        ],
        "helm_releases": [{"name": "db", "namespace": "shop", "revision": 2, "objects": [object("Pod", "c", Some("shop"), json!({}))]}],
    });
    let body = "
names = lambda objects: [it['metadata']['name'] for it in objects]
print(keg.objects.get('v1', 'Pod', 'a'), keg.objects.get('v1', 'Pod', 'c', namespace='shop'))
print(keg.objects.get('v1', 'Pod', 'a', 'shop')[0], keg.objects.get('v1', 'Namespace', 'shop')[0])
print(names(keg.objects.filterByKind('v1', 'Pod').getByLabels(app='web')))
print(names(keg.objects.get_by_labels(**{'app': 'web', 'example.com/tier': 'front'})))
_, db = keg.helm_releases.get('db', 'shop')
print(db.info, db.objects.get('v1', 'Pod', 'c', 'shop')[0], keg.helm_releases.get('db', 'other'))";
    let expected = [
        "(False, None) (False, None)",
        "True True",
        "['a', 'b']",
        "['a']",
        "{'name': 'db', 'namespace': 'shop', 'revision': 2} True (False, None)",
    ];
    assert_eq!(run("checkReady", body, &input)["log"], json!(expected));
}

#[test]
fn outputs_keep_their_types_and_go_with_a_failure() {
    let set = "result.setOutput('a', (1, {2: None}))\nresult.set_output('b', result.decode(props['text']))";
    let outputs = |rest: &str| run("getOutputs", &format!("{set}\n{rest}"), &json!({"props": {"text": "aMOp"}}));
    assert_eq!(outputs("")["outputs"], json!({"a": [1, {"2": null}], "b": "hé"}));
    assert_eq!(outputs("result.setOutput('b', result.decode('6Q==\\n', 'latin-1'))")["outputs"]["b"], "é");
    assert_eq!(outputs("result.failed('no')"), json!({"verdict": "failed", "reason": "no", "outputs": {}, "log": []}));
    assert_has(&outputs("result.setOutput('c', {1})")["reason"].to_string(), "a value of type set");
    assert_has(&outputs("result.setOutput('c', 'x' * 2 ** 21)")["reason"].to_string(), "limit of 1 MiB");
}

#[test]
fn an_error_gives_its_line_its_kind_and_the_last_hundred_entries() {
    let body = "
def numbers():
    yield from (n for n in
        range(150))
for n in numbers():
    log.entry('%d' %
        n)
props['absent']";
    let report = run("checkReady", body, &json!({}));
    assert_eq!(report["reason"], "line 8: KeyError: 'absent'");
    assert_eq!(report["log"], json!((50..150).map(|n| n.to_string()).collect::<Vec<_>>()));
    assert_has(&error("pass\nif props\n    pass"), "line 3: SyntaxError");
    assert_has(&run_file("x = 1", "getOutputs", &json!({}))["reason"].to_string(), "no function named getOutputs");
}

#[test]
fn an_error_within_a_builtin_or_a_generator_names_a_line_too() {
    for body in [
        "keg.helm_releases.get('db')",
        "for n in map(int, 'x'): pass",
        "a, b = (props[n] for n in 'ab')",
        "if all(numbers()): pass",
    ] {
        let reason = error(&format!("def numbers(): yield int('x')\n{body}"));
        assert!(reason.starts_with("line 3: "), "{body}: {reason}");
    }
}

#[test]
fn a_global_may_have_the_name_of_a_builtin() {
    let script = "
list, len = 'a', 1
def print(value):
    global len
    len += value
def checkReady(keg, props, result, log):
    print(2)
    log.entry('%s %d' % (list, len))";
    assert_eq!(run_file(script, "checkReady", &json!({}))["log"], json!(["a 3"]));
}

#[test]
fn a_file_as_an_editor_saves_it_runs() {
    let script =
        "\u{feff}LIMIT = 2\r\ndef checkReady(keg, props, result, log):\r\n\tif LIMIT:\r\n\t\tresult.notReady()";
    assert_eq!(run_file(script, "checkReady", &json!({}))["verdict"], "not_ready");
}

#[test]
fn scripts_reach_nothing_outside() {
    for body in ["import os", "from os import path", "open('x')", "eval('1')", "globals()", "log._x", "().__class__"] {
        assert_has(&error(&format!("return\n{body}")), "line 3: SyntaxError: scripts cannot");
    }
    assert_has(&error("getattr(keg, '__class__', None)"), "scripts cannot");
    assert_has(&error("print(f'{hasattr(log, \"_x\")=}')"), "scripts cannot");
    assert_has(&error("text = '{0.objects}'\ntext.format(keg)"), "format fields cannot read attributes");
}

#[test]
fn an_endless_loop_ends_with_an_error_that_cannot_be_caught() {
    let body = "while True:\n    try:\n        while True:\n            pass\n    except BaseException:\n        pass";
    assert_has(&error(body), "ran for more than 5 seconds");
}

#[test]
fn a_generator_is_never_cut_short_in_silence() {
    let reason = error("def endless():\n    while True:\n        yield\nlist(endless())");
    // On a busy machine the time runs out first.
    assert!(reason.contains("at most 10000 items") || reason.contains("TimeoutError"), "{reason}");
}

#[test]
fn too_much_memory_ends_with_an_error_that_cannot_be_caught() {
    assert_has(&error("try:\n    'x' * 2 ** 33\nexcept BaseException:\n    pass"), "more than 128 MiB");
    let report =
        run("checkReady", "log.entry('before')\nall = []\nwhile True:\n    all.append('x' * 2 ** 20)", &json!({}));
    assert_has(&report["reason"].to_string(), "more than 128 MiB");
    assert_eq!(report["log"], json!(["before"]));
    assert_has(&error(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))), "Error");
}
