use value::{Diagnostic, Source, TextKind, duration, nearest, yaml};

#[test]
fn a_part_of_a_quoted_template_is_found_in_its_line() {
    let node = yaml::load(&Source::new("main.yml", "a: 1\nport: \"\\t{{ prot }}\"\n")).unwrap();
    let text = node.value["port"].as_text().unwrap();
    let span = text.span().unwrap().narrow(text, 4..8);
    let rendered = Diagnostic::error("`prot` is undefined").at(&span).hint("did you mean `port`?").render(false);
    let expected = r#"error: `prot` is undefined
 --> main.yml:2:13
  |
2 | port: "\t{{ prot }}"
  |             ^^^^

hint: did you mean `port`?"#;
    assert_eq!(rendered, expected);
}

#[test]
fn an_unquoted_template_gets_its_line_and_the_cure() {
    let error = yaml::load(&Source::new("main.yml", "a: 1\nb: {{ c }}\n")).unwrap_err();
    assert_eq!(error.span.as_ref().unwrap().line(), 2);
    assert_eq!(error.hint.as_deref(), Some("a value that starts with `{{` must be in quotes"));
}

#[test]
fn an_error_in_data_does_not_quote_the_data() {
    let error = yaml::parse("password: 'hunter2-secret\n", TextKind::Unsafe).unwrap_err();
    assert!(!error.render(false).contains("hunter2"), "{error}");
}

#[test]
fn empty_documents_in_a_file_do_not_count() {
    let node = yaml::load(&Source::new("main.yml", "\u{feff}---\r\n# nothing\r\n---\r\n- a\r\n---\r\n")).unwrap();
    assert_eq!(node.value.repr(), "['a']");
}

#[test]
fn the_nearest_name_is_a_likely_slip_or_nothing() {
    let names = ["service_port", "size", "quota_name"];
    assert_eq!(nearest("service_prot", names), Some("service_port"));
    assert_eq!(nearest("quotaName", names), Some("quota_name"));
    assert_eq!(nearest("replicas", names), None);
}

#[test]
fn durations_fail_in_the_words_of_go() {
    assert_eq!(duration::parse("60").unwrap_err(), r#"time: missing unit in duration "60""#);
    assert_eq!(duration::parse("1d").unwrap_err(), r#"time: unknown unit "d" in duration "1d""#);
    assert_eq!(duration::parse("soon").unwrap_err(), r#"time: invalid duration "soon""#);
}

#[test]
fn space_that_cannot_be_seen_is_named() {
    for (text, cause) in [("- a: b\n\tc: d\n", "not tabs"), ("- a:\u{a0}b\n  c: d\n", "no-break space")] {
        let error = yaml::load(&Source::new("play.yml", text)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
