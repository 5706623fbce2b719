use template::{Outline, Settings};

fn outline(text: &str) -> Outline {
    Outline::of_text(crate::variables(&format!("it: |\n  {text}"))["it"].as_text().unwrap(), &Settings::default())
}

#[track_caller]
fn check_variables(text: &str, expected: &[&str]) {
    let shown = |used: &template::VariableUse| {
        used.path.iter().fold(used.name.to_string(), |all, key| all + "." + key) + if used.guarded { "?" } else { "" }
    };
    assert_eq!(outline(text).variables.iter().map(shown).collect::<Vec<_>>(), expected);
}

#[test]
fn variables_come_with_their_literal_keys() {
    check_variables(
        "{{ a.b['c'][n].d }} {{ e.f.split(g) }} {{ h.i | default(j) }}",
        &["a.b.c", "n", "e.f", "g", "h.i?", "j"],
    );
}

#[test]
fn what_the_template_defines_itself_is_left_out() {
    check_variables("{% for x in all if x %}{{ x.a }}{{ loop.index }}{{ range(n) }}{% endfor %}", &["all", "n"]);
    check_variables("{% set a = a | d %}{{ a }}{% macro m(p) %}{{ p }}{{ b }}{% endmacro %}{{ m(1) }}", &["a?", "b"]);
}

#[test]
fn filters_and_tests_are_found_by_name_too() {
    let found = outline("{{ a | mine | selectattr('k', 'match', 'x') is defined }}").plugins;
    let shown: Vec<_> = found.iter().map(|used| (used.name.as_str(), used.builtin, used.indirect)).collect();
    assert_eq!(
        shown,
        [("mine", false, false), ("selectattr", true, false), ("match", true, true), ("defined", true, false)]
    );
    assert_eq!(found[0].span.as_ref().unwrap().text(), "mine");
}

#[test]
fn lookups_and_includes_keep_what_is_literal() {
    let found = outline("{{ q('k8s', name, kind='Pod') }}{% include 'a.j2' ignore missing %}{% import other as m %}");
    let lookup = &found.lookups[0];
    assert_eq!((lookup.name.as_deref(), &lookup.terms[..]), (Some("k8s"), &[None][..]));
    assert_eq!(lookup.options, [("kind".into(), Some("Pod".into()))]);
    let includes: Vec<_> =
        found.includes.iter().map(|include| (include.name.as_deref(), include.ignore_missing)).collect();
    assert_eq!(includes, [(Some("a.j2"), true), (None, false)]);
}

#[test]
fn a_syntax_error_is_the_whole_outline() {
    let found = outline("{{ a + }}");
    assert!(found.error.is_some() && found.variables.is_empty());
}
