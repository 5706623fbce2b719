//! An error points into the user's file, says what to try, and never quotes a value.

use template::{PluginKind, Settings, Templar, catalogue};
use value::{Diagnostic, Map};

use crate::{render, variables};

/// Why the variable `it` fails.
fn failure(file: &str) -> Diagnostic {
    Templar::new(&variables(file), &Settings::default()).variable("it").unwrap_err().diagnostic()
}

#[track_caller]
fn check(file: &str, line: usize, marked: &str, words: &str) {
    let diagnostic = failure(file);
    let span = diagnostic.span.as_ref().unwrap();
    assert_eq!((span.line(), span.text()), (line, marked));
    assert!(diagnostic.render(false).contains(words), "{}", diagnostic.render(false));
}

#[test]
fn an_undefined_variable_is_shown_with_the_nearest_name() {
    check("service_port: 1\nit: \"port {{ service_prot }}\"", 2, "service_prot", "did you mean `service_port`?");
}

#[test]
fn a_camel_case_name_points_to_the_conversion() {
    check("quota_name: a\nit: '{{ quotaName }}'", 2, "quotaName", "snakeCaseParameters");
}

#[test]
fn a_missing_key_is_shown_with_the_nearest_key() {
    check("spec: {replicas: 1}\nit: |\n  a\n  {{ spec.replica + 1 }}", 4, "spec.replica", "did you mean `replicas`?");
}

#[test]
fn a_fault_in_another_variable_is_shown_there() {
    check("inner: '{{ 1 / 0 }}'\nit: '{{ inner }}'", 1, "1 / 0", "in the value of `inner`");
}

#[test]
fn an_unknown_filter_or_test_is_shown_with_the_nearest() {
    check("it: '{{ 1 | to_jsno }}'", 1, "to_jsno", "did you mean `to_json`?");
    check("it: '{{ 1 is defnied }}'", 1, "defnied", "did you mean `defined`?");
    check("it: '{{ [] | lists_mergeby }}'", 1, "lists_mergeby", "`community.general.lists_mergeby`");
}

#[test]
fn a_filter_names_itself_and_its_argument() {
    check("it: '{{ [1] | join(sep=1) }}'", 1, "join", "join: got an unexpected keyword argument 'sep'");
}

#[test]
fn a_syntax_error_is_shown_at_its_token() {
    check("it: |\n  {% if true %}\n  {% endfor %}", 3, "endfor", "'elif' or 'else' or 'endif'");
}

#[test]
fn a_variable_defined_by_itself_is_named() {
    check("it: '{{ it }}'", 1, "it", "`it` is defined by itself");
}

#[test]
fn no_filter_or_test_quotes_the_value_that_it_refuses() {
    let secrets = ["'hunter2: [x'", "[hunter2, 1]", "{k: hunter2}", "[{k: hunter2}, {k: hunter2}]"];
    let plugins = [(PluginKind::Filter, "|"), (PluginKind::Test, "is")].into_iter().flat_map(|(kind, operator)| {
        catalogue(kind).into_iter().map(move |entry| match entry.needs_prefix {
            true => format!("{operator} {}.{}", entry.source, entry.name),
            false => format!("{operator} {}", entry.name),
        })
    });
    // The first two name the path or the key that they were given, and the others are slow.
    let plugins = plugins
        .filter(|plugin| !["_file", "extract", "password_hash", " vault"].iter().any(|name| plugin.ends_with(name)));
    let uses: Vec<_> =
        plugins.flat_map(|plugin| ["", "(1)", "('k')"].map(|arguments| format!("{plugin}{arguments}"))).collect();
    let mut leaks = Vec::new();
    for secret in secrets {
        let variables: Map = variables(&format!("secret: {secret}"));
        let errors = uses.iter().filter_map(|text| render(&variables, &format!("{{{{ secret {text} }}}}")).err());
        leaks.extend(errors.map(|error| error.diagnostic().render(false)).filter(|text| text.contains("hunter2")));
    }
    assert_eq!(leaks, [""; 0]);
}
