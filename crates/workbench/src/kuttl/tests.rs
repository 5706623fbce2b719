use testbed::{temp_project, to_json};
use value::{Source, yaml};

use super::command::expand;
use super::compare::{diff, first_mismatch};
use super::*;

const MAP: &str = "{apiVersion: v1, kind: ConfigMap}";

fn compare(expected: &str, actual: &str) -> Option<(String, String)> {
    let [node, actual] = [expected, actual].map(|text| yaml::load(&Source::new("", text)).unwrap());
    let (expected, actual) = (to_json(&node.value).unwrap(), to_json(&actual.value).unwrap());
    first_mismatch(&expected, &node, &actual).map(|mismatch| (mismatch.path, diff(&expected, &actual)))
}

#[test]
fn maps_may_have_more_but_lists_and_scalars_must_be_alike() {
    for (expected, actual, path) in [
        ("{a: {b: 1}}", "{a: {b: 1, c: 2}, d: 3}", None),
        ("{a: [{b: 1}]}", "{a: [{b: 1, c: 2}]}", None),
        ("{a: 1.0}", "{a: 1}", None),
        ("{a: 1}", "{a: '1'}", Some("a")),
        ("{a: null}", "{}", Some("a")),
        ("{a: [1]}", "{a: [1, 2]}", Some("a")),
        ("{a: [{b: 1}, {b: 2}]}", "{a: [{b: 1}, {b: 3}]}", Some("a[1].b")),
    ] {
        assert_eq!(compare(expected, actual).map(|(path, _)| path).as_deref(), path, "{expected} in {actual}");
    }
}

#[test]
fn a_diff_shows_only_what_was_asked_about() {
    let (_, diff) = compare("{a: {b: 1, c: 2}}", "{a: {b: 1, c: 3, noise: 4}, more: 5}").unwrap();
    assert_eq!(diff, "- expected, + found\n  a:\n    b: 1\n-   c: 2\n+   c: 3");
}

#[test]
fn a_diff_never_shows_a_secrets_values() {
    let (_, diff) =
        compare("{kind: Secret, data: {a: c2FtZQ, b: b25l}}", "{kind: Secret, data: {a: c2FtZQ, b: dHdv}}").unwrap();
    assert!(diff.contains("+   b: (hidden, and different)") && diff.contains("    a: (hidden)"), "{diff}");
    assert!(["c2FtZQ", "b25l", "dHdv"].iter().all(|value| !diff.contains(value)), "{diff}");
}

#[test]
fn variables_are_filled_in_as_kuttl_does() {
    let environment = [("A".to_owned(), "x".to_owned())].into();
    assert_eq!(expand("$A ${A}b $Ab $$A {.a} $ é$", &environment), "x xb  $A {.a} $ é$");
}

#[test]
fn files_group_into_steps_by_number_and_cases_may_be_nested() {
    let project = temp_project(&[
        ("tests/e2e/a/10-assert-more.yaml", MAP),
        ("tests/e2e/a/10-Change.YML", MAP),
        ("tests/e2e/a/10-ASSERT.yaml", MAP),
        ("tests/e2e/a/2-errors.yaml", MAP),
        ("tests/e2e/a/02--first.yaml", "{apiVersion: kuttl.dev/v1beta1, kind: TestStep, apply: [listed.yaml]}"),
        ("tests/e2e/a/listed.yaml", MAP),
        ("tests/e2e/a/assert.yaml", MAP),
        ("tests/other/inventory.yaml", "not: [a, test"),
    ]);
    let suite = Suite::read(project.dir()).unwrap();
    let [case] = &suite.cases[..] else { panic!("one case") };
    let shape: Vec<_> = case.steps.iter().map(|s| (&*s.name, s.apply.len(), s.asserts.len(), s.errors.len())).collect();
    assert_eq!((&*case.name, shape), ("e2e/a", vec![("02--first", 1, 0, 1), ("10-change", 1, 2, 0)]));
    assert!(matches!(&suite.warnings[..], [only] if only.message.ends_with("/assert.yaml belongs to no step")));
}

#[test]
fn kuttl_test_yaml_names_the_folders() {
    let settings = "{apiVersion: kuttl.dev/v1beta1, kind: TestSuite, testDirs: [e2e], timeout: 7, startKIND: true}";
    let project = temp_project(&[("kuttl-test.yaml", settings), ("e2e/a/0-x.yaml", MAP), ("tests/b/0-x.yaml", MAP)]);
    let suite = Suite::read(project.dir()).unwrap();
    assert_eq!((suite.cases.len(), &*suite.cases[0].name, suite.timeout.unwrap().as_secs()), (1, "a", 7));
    assert!(suite.warnings[0].message.ends_with("no effect here: startKIND"));
}

#[test]
fn what_would_not_be_honoured_is_refused_by_name() {
    for (settings, expected) in [
        ("kind: TestAssert, assertAll: []", "unknown key `assertAll` in a TestAssert"),
        ("kind: TestStep, comands: []", "did you mean `commands`?"),
        ("kind: TestAssert, timeout: 5s", "`timeout` must be a whole number of seconds"),
        ("kind: TestStep, commands: [{}]", "give either `command` or `script`"),
        ("kind: TestStep, delete: [{name: a}]", "needs `apiVersion` and `kind`"),
        ("kind: TestStep, apply: [gone.yaml]", "`gone.yaml` is no file or folder"),
        ("kind: TestFile", "`TestFile` is not supported"),
    ] {
        let project = temp_project(&[("tests/a/00-x.yaml", &format!("{{apiVersion: kuttl.dev/v1beta1, {settings}}}"))]);
        let error = Suite::read(project.dir()).err().unwrap().to_string();
        assert!(error.contains("00-x.yaml:1:") && error.contains(expected), "{error}");
    }
}

#[test]
fn an_empty_assertion_does_not_pass_in_silence() {
    let project = temp_project(&[("tests/a/00-create.yaml", MAP), ("tests/a/00-assert.yaml", "---\n# To do\n")]);
    let warnings = Suite::read(project.dir()).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.message.ends_with("00-assert.yaml is empty, so it tests nothing")));
}
