//! Whatever a template asks for, it ends with an error and not with a crash or a hang.

use template::{ErrorKind, Host, Settings, Templar};
use value::{Text, Value};

use crate::hosts::Project;

/// No thread that renders has less stack than this.
const STACK_BYTES: usize = 2 << 20;

fn outcome(variables: String, text: String) -> Result<String, template::Error> {
    let files = &[("self.j2", "{% include 'self.j2' %}"), ("again.j2", "{{ lookup('template', 'again.j2') }}")];
    let render =
        move || Project { variables: crate::variables(&variables), files }.render(&text).map(|value| value.to_string());
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(render).unwrap().join().unwrap()
}

#[track_caller]
fn check(texts: &[&str], words: &str) {
    for text in texts {
        let error = outcome(String::new(), (*text).to_owned()).map(|result| result.len()).expect_err(text);
        assert!(error.message().contains(words), "{text:.80}: {error}");
    }
}

#[test]
fn deep_syntax_is_refused() {
    let nested = |open: &str, close: &str| format!("{{{{ {}1{} }}}}", open.repeat(5000), close.repeat(5000));
    let texts = [
        nested("(", ")"),
        nested("[", "]"),
        nested("-", ""),
        nested("not ", ""),
        nested("f(", ")"),
        nested("", " + 1"),
        nested("", " | abs"),
        nested("", "[0]"),
        nested("1 if 1 else ", ""),
        "{% if 1 %}".repeat(5000),
    ];
    check(&texts.each_ref().map(String::as_str), "limit of");
}

#[test]
fn deep_patterns_and_queries_are_refused() {
    check(&["{{ 'a' is match('(' * 5000 ~ ')' * 5000) }}"], "invalid regular expression");
    check(
        &["{{ {} | json_query('[' * 5000 ~ 'a' ~ ']' * 5000) }}", "{{ {} | json_query('a' ~ '.a' * 5000) }}"],
        "deeply",
    );
}

#[test]
fn an_address_with_endless_masks_is_no_address() {
    assert_eq!(outcome(String::new(), "{{ ('1.1.1.1/' * 200000) | ipaddr }}".into()).unwrap(), "False");
}

#[test]
fn endless_recursion_is_refused() {
    let texts = [
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% for x in [1] recursive %}{{ loop([x]) }}{% endfor %}",
        "{% include 'self.j2' %}",
        "{{ lookup('template', 'again.j2') }}",
        "{% block b %}{{ self.b() }}{% endblock %}",
        "{{ 'a' | map(*['map'] * 5000) }}",
    ];
    check(&texts, "nest too deeply");
}

#[test]
fn a_long_chain_of_variables_works_and_an_endless_one_is_refused() {
    let chain =
        |length| (0..length).fold("v0: end\n".to_owned(), |all, n| all + &format!("v{}: '{{{{ v{n} }}}}'\n", n + 1));
    assert_eq!(outcome(chain(60), "{{ v60 }}".into()).unwrap(), "end");
    assert_eq!(outcome(chain(5000), "{{ v5000 }}".into()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn variables_that_double_are_refused() {
    let doubling = (0..60)
        .fold("v0: [x]\n".to_owned(), |all, n| all + &format!("v{}: ['{{{{ v{n} }}}}', '{{{{ v{n} }}}}']\n", n + 1));
    assert_eq!(outcome(doubling, "{{ v60 }}".into()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn the_deepest_value_goes_through_every_recursive_filter() {
    let deep = format!("deep: {}1{}", "{a: ".repeat(390), "}".repeat(390));
    for filters in [
        "to_json | from_json",
        "to_nice_yaml | from_yaml",
        "combine(deep, {'b': 1}, recursive=true)",
        "pprint",
        "json_query('@')",
    ] {
        outcome(deep.clone(), format!("{{{{ deep | {filters} | length }}}}")).expect(filters);
    }
}

#[test]
fn a_value_cannot_grow_too_deep_or_hold_itself() {
    let texts = [
        "{% set ns = namespace(v=[]) %}{% for _ in range(5000) %}{% set ns.v = [ns.v] %}{% endfor %}",
        "{% set ns = namespace(v=[1]) %}{% for _ in range(5000) %}{% set ns.v = ns.v | batch(1) %}{% endfor %}",
        "{% set ns = namespace(v=1) %}{% for _ in range(5000) %}{% set ns.v = ns.v | community.general.dict_kv('k') %}{% endfor %}",
        "{% set v = [] %}{{ v.append(v) }}{{ v }}",
    ];
    check(&texts, "nested deeper");
}

#[test]
fn a_huge_result_is_refused_before_it_is_built() {
    let texts = [
        "{{ 'a' * 10**12 }}",
        "{{ [1] * 10**12 }}",
        "{{ 10 ** (10 ** 9) }}",
        "{{ range(10**12) | list }}",
        "{{ 'a' | center(10**12) }}",
        "{{ '%1000000000000d' % 1 }}",
        "{{ '{:1000000000000}'.format(1) }}",
        "{{ 'a' | indent(10**12) }}",
        "{{ [[1]] | to_json(indent=10**12) }}",
        "{{ ('[' * 300 ~ ']' * 300) | from_json | to_json(indent=10**7) }}",
        "{{ [1] | batch(10**12, 0) }}",
        "{{ [1] | slice(10**12, 'a' * 10**4) }}",
        "{{ range(99) | product(repeat=9) }}",
        "{{ 'a' | comment(prefix_count=10**12) }}",
        "{{ ('a' * 10**5) | replace('a', 'a' * 10**5) }}",
        "{{ ('a' * 10**5) | regex_replace('a', 'a' * 10**6) }}",
        "{{ range(10**5) | join('a' * 10**6) }}",
        "{{ (['a' * 10**6] * 12) | permutations }}",
        "{{ range(10**5) | map('center', 10**6) }}",
        "{{ range(10**5) | zip_longest([], fillvalue='a' * 10**6) }}",
        "{{ ('\n' * 10**5) | wordwrap(wrapstring='a' * 10**6) }}",
        "{{ ('a' * 10**6) | json_query('[@, @] | ' * 40 ~ '@') }}",
        "{% for _ in range(10**5) %}{{ 'a' * 10**6 }}{% endfor %}",
        "[{{ '0,' * 10**7 }}]",
        "{{ 'a' is match('a' * 10**6) }}",
        "{{ 'a' | password_hash(rounds=10**9) }}",
        "{% set ns = namespace(v='a') %}{% for _ in range(99) %}{% set ns.v = ns.v ~ ns.v %}{% endfor %}",
    ];
    check(&texts, "limit");
}

#[test]
fn an_endless_loop_runs_out_of_steps() {
    check(
        &[
            "{% set all = range(10**5) | list %}{% for a in all %}{% for b in all if all | length %}{% endfor %}{% endfor %}",
        ],
        "steps",
    );
}

#[test]
fn a_long_list_can_be_built_one_item_at_a_time() {
    let text = "{% set ns = namespace(all=[]) %}{% set item = {'text': 'a' * 10000} %}\
        {% for _ in range(1500) %}{% set ns.all = ns.all + [item] %}{% endfor %}{{ ns.all | length }}";
    assert_eq!(outcome(String::new(), text.into()).unwrap(), "1500");
}

#[test]
fn a_loop_can_consult_what_it_is_filling() {
    let text = "{% set all, seen = [], {} %}{% for i in range(6000) if i not in seen %}\
        {{ all.append({'k': i}) }}{{ seen.update({i: [all | length]}) }}{% endfor %}{{ all | length }}";
    assert_eq!(outcome(String::new(), text.into()).unwrap(), "6000");
}

#[test]
fn a_pattern_that_backtracks_for_ever_elsewhere_is_quick() {
    assert_eq!(outcome(String::new(), "{{ ('a' * 99 ~ '!') is match('(a+)+$') }}".into()).unwrap(), "False");
}

#[test]
fn cancelling_the_run_ends_a_render() {
    struct Cancelled;
    impl Host for Cancelled {
        fn variable(&self, _: &str) -> Option<Value> {
            None
        }

        fn variable_names(&self) -> Vec<Text> {
            Vec::new()
        }

        fn cancelled(&self) -> bool {
            true
        }
    }
    let error =
        Templar::new(&Cancelled, &Settings::default()).template(&"{% for _ in range(10**5) %}{% endfor %}".into());
    assert_eq!(error.unwrap_err().message(), "the run was cancelled");
}
