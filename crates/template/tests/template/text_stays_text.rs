//! Tags in text that came from outside are never evaluated, whatever a template does to that text.

use template::{Settings, Templar};
use value::{Value, value};

use crate::hosts::Project;

const WAYS_TO_PASS_IT_ON: &[&str] = &[
    "note",
    "spec",
    "spec.note ~ ''",
    "'' + note",
    "[note] | join",
    "note | upper | lower",
    "note | b64encode | b64decode",
    "encoded | b64decode",
    "spec | to_json | from_json",
    "spec | to_yaml | from_yaml",
    "spec | string",
    "'%s' % note",
    "'{}'.format(note)",
    "note | regex_replace('x', 'y')",
    "note | list | join",
    "spec | json_query('note')",
    "spec | combine({}) | dict2items",
    "keyed | list | first ~ ''",
    "keyed | to_json | from_json | list",
    "pair | first ~ ''",
    "alias",
    "alias ~ ''",
    "vars['note'] ~ ''",
    "vars.get('alias')",
    "hostvars.localhost.alias ~ ''",
    "hostvars | json_query('localhost.note') ~ ''",
    "lookup('template', 'note.j2') ~ ''",
    "half ~ '{ 6 * 7 }}'",
];

fn project() -> Project {
    let mut variables = crate::variables("alias: '{{ note }}'");
    let note = "{{ 6 * 7 }}";
    let outside = value!({
        "note": note, "spec": {"note": note}, "keyed": {(note): 1}, "pair": Value::tuple([note.into()]),
        "encoded": "e3sgNiAqIDcgfX0=", "half": "{",
    });
    variables.extend(outside.mark_unsafe().as_map().unwrap());
    Project { variables, files: &[("note.j2", "{{ note }}"), ("local.j2", "{{ local }}")] }
}

#[test]
fn no_result_made_from_outside_text_is_a_template() {
    for way in WAYS_TO_PASS_IT_ON {
        let result = project().render(&format!("{{{{ {way} }}}}")).unwrap();
        assert!(!result.has_templates() && !result.to_string().contains("42"), "{way} gave {result:?}");
    }
}

#[test]
fn outside_text_is_not_evaluated_by_lookups_or_includes() {
    let uses = ["{{ lookup('evaluate', WAY) }}", "{% set local = WAY %}{% include 'local.j2' %}"];
    for text in uses.iter().flat_map(|text| WAYS_TO_PASS_IT_ON.iter().map(|way| text.replace("WAY", way))) {
        let result = project().render(&text).unwrap();
        assert!(!result.has_templates() && !result.to_string().contains("42"), "{text} gave {result:?}");
    }
}

#[test]
fn outside_text_cannot_become_a_condition() {
    let (project, settings) = (project(), Settings::default());
    let error = Templar::new(&project, &settings).condition(&"'{{ note }}' == 'x'".into()).unwrap_err();
    assert!(error.message().contains("marked as unsafe"), "{error}");
}
