//! Secrets in events and reports.

use engine::{Event, Observer, Report, RunOptions, Secrets, Transcript};
use value::{Value, json, value};

use crate::Project;

/// `correct horse`, and a value too short to be masked outside its Secret.
const SECRET: &str = "{kind: Secret, metadata: {name: db}, data: {password: Y29ycmVjdCBob3JzZQ==, pin: MTIz}}";

/// All that a run tells.
fn told(tasks: &str) -> (String, Report) {
    let project =
        Project::new(tasks).with("app/vars/main.yml", &format!("secret: {SECRET}")).with("app/tasks/empty.yml", "");
    let (mut transcript, mut causes) = (Transcript::new(Vec::new()), String::new());
    transcript.verbosity = 3;
    let report = project.plan().run(RunOptions::default(), &mut |event: &Event<'_>| {
        transcript.event(event);
        if let Event::TaskEnd(result) = event {
            causes.extend(result.diagnostic().map(|cause| cause.to_string()));
        }
    });
    (format!("{}{causes}{:?}", String::from_utf8(transcript.into_inner()).unwrap(), report.failures), report)
}

#[test]
fn values_of_a_secret_are_masked_everywhere_but_in_variables() {
    let (text, report) = told(
        "- {fetch: {object: '{{ secret }}'}, register: read}
- set_fact: {password: '{{ read.object.data.password | b64decode }}'}
- {name: 'use {{ password }}', debug: {msg: 'is {{ item }}'}, loop: ['{{ password }}']}
- {include_tasks: empty.yml, loop: ['{{ password }}']}
- {debug: {}, loop: '{{ password }}', ignore_errors: true}
- fail: {msg: 'postgres://app:{{ password }}@db'}",
    );
    for hidden in ["correct horse", "Y29ycmVjdCBob3JzZQ", "MTIz"] {
        assert!(!text.contains(hidden), "{hidden} in {text}");
    }
    assert_eq!(report.failures[0].message.as_deref(), Some("postgres://app:********@db"));
    assert_eq!(report.facts["password"], "correct horse");
}

#[test]
fn refusal_that_quotes_a_secret_is_masked() {
    let (text, _) = told("- fetch: {object: '{{ secret }}', refuse: true}");
    assert!(text.contains("refused") && !text.contains("Y29ycmVjdCBob3JzZQ"), "{text}");
}

#[test]
fn no_log_parameter_is_masked_even_if_another_is_wrong() {
    let (text, _) = told("- echo: {count: '{{ word }}', token: '{{ word }}'}\n  vars: {word: open-sesame}");
    assert!(text.contains("unable to convert") && !text.contains("open-sesame"), "{text}");
    let (text, _) = told("- echo: {state: '{{ word }}', token: '{{ word }}'}\n  vars: {word: open-sesame}");
    assert!(text.contains("got: ********"), "{text}");
}

#[test]
fn no_log_hides_results_labels_and_causes() {
    let (text, report) = told("- {no_log: true, block: [{fail: {msg: 'pin {{ item }}'}, loop: [4711]}]}");
    assert!(text.contains("censored") && !text.contains("4711"), "{text}");
    assert_eq!(report.failures[0].message, None);
}

#[test]
fn secret_is_masked_in_its_quoted_and_overlapping_forms() {
    let secrets = Secrets::default();
    secrets.add(&value!(["line one\nline \"two\"", "abcdefgh", "efghijkl", "short"]));
    assert_eq!(
        secrets.mask(r#"{"a": "line one\nline \"two\""} abcdefghijkl short"#),
        r#"{"a": "********"} ******** short"#
    );
    assert_eq!(secrets.redact(&value!({"n": 1, "abcdefgh": ["abcdefgh"]})), value!({"n": 1, "********": ["********"]}));
    secrets.add(&r"\xa9 half a letter".into());
    assert_eq!(secrets.mask("caféhalfaletter"), "caf********");
    for odd in ["a'b\"c,de", "no\u{a0}break", "back\u{8}space"].map(Value::from) {
        secrets.add(&odd);
        assert_eq!([secrets.mask(&odd.repr()), secrets.mask(&json::to_string(&odd))], ["'********'", "\"********\""]);
    }
    secrets.add(&Value::from(12_345_678));
    assert_eq!(secrets.redact(&value!([12_345_678])), value!(["********"]));
}

#[test]
fn a_value_of_many_lines_is_masked_when_cut_up_or_indented_but_its_common_lines_are_not() {
    let secrets = Secrets::default();
    secrets.add(&"apiVersion: v1\npin: 1234\ntoken: abcdefghijklmnop\n".into());
    let printed = value!(["first", "apiVersion: v1", "pin: 1234", "token: abcdefghijklmnop", "last"]);
    assert_eq!(secrets.redact(&printed), value!(["first", "********", "last"]));
    assert_eq!(secrets.mask(&printed.repr()), "['first', '********', 'last']");
    assert_eq!(secrets.mask("a: |\n  apiVersion: v1\n  pin: 1234\n  token: abcdefghijklmnop\n"), "a: |\n  ********\n");
    assert_eq!(secrets.mask("token: abcdefghijklmnop, apiVersion: v1"), "********, apiVersion: v1");
}
