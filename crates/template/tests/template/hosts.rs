//! Includes, lookups and the project's own plugins, through a host that keeps its files in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use template::{Error, FileOptions, Host, PluginKind, Settings, Templar, TemplateFile};
use value::{Map, Source, Text, Value, value};

pub(crate) struct Project {
    pub(crate) variables: Map,
    pub(crate) files: &'static [(&'static str, &'static str)],
}

impl Host for Project {
    fn variable(&self, name: &str) -> Option<Value> {
        self.variables.variable(name)
    }

    fn variable_names(&self) -> Vec<Text> {
        self.variables.variable_names()
    }

    fn host_variable(&self, name: &str) -> Option<Value> {
        self.variable(name)
    }

    fn lookup(&self, templar: &Templar<'_>, name: &str, terms: &[Value], _: &Map) -> Result<Vec<Value>, Error> {
        match name {
            "list" => Ok(terms.to_vec()),
            // As many of Ansible's lookups do, it evaluates its terms once more.
            "evaluate" => terms.iter().map(|term| templar.template(term)).collect(),
            "template" => {
                let file =
                    self.template_file(Path::new(&terms[0].to_string()))?.ok_or_else(|| Error::new("no such file"))?;
                Ok(vec![
                    templar
                        .render_file(&file, &FileOptions { search_path: &[PathBuf::new()], ..Default::default() })?,
                ])
            }
            _ => Err(Error::no_such_lookup(name)),
        }
    }

    fn template_file(&self, path: &Path) -> Result<Option<Arc<TemplateFile>>, Error> {
        let file = self.files.iter().find(|(name, _)| path.ends_with(name));
        Ok(file.map(|(name, text)| Arc::new(TemplateFile::new(Source::new(name, *text)))))
    }

    fn has_plugin(&self, kind: PluginKind, name: &str) -> Result<bool, Error> {
        Ok(kind == PluginKind::Filter && name == "arguments")
    }

    fn call_plugin(&self, _: PluginKind, _: &str, args: &[Value], kwargs: &Map) -> Result<Value, Error> {
        Ok(value!([args.to_vec(), kwargs]))
    }
}

impl Project {
    pub(crate) fn render(&self, text: &str) -> Result<Value, Error> {
        Templar::new(self, &Settings::default()).template(&text.into())
    }
}

fn project() -> Project {
    let files = &[
        ("row.j2", "<{{ name }}:{{ item }}>"),
        ("macros.j2", "{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}{% set port = 80 %}"),
        ("base.j2", "({% block body %}base{% endblock %})"),
        ("child.j2", "{% extends 'base.j2' %}{% block body %}{{ super() }}+{{ name }}{% endblock %}"),
        ("web.j2", "for {{ name }}\n"),
    ];
    Project { variables: crate::variables("name: web"), files }
}

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(project().render(text).unwrap().to_string(), expected);
}

#[test]
fn an_included_file_sees_variables_and_the_loop_item() {
    check("{% for item in [1, 2] %}{% include 'row.j2' %}{% endfor %}", "<web:1><web:2>");
    check("a{% include 'absent.j2' ignore missing %}b", "ab");
}

#[test]
fn an_import_gives_macros_and_assignments() {
    check("{% import 'macros.j2' as m %}{% from 'macros.j2' import port %}{{ m.twice(name) }}:{{ port }}", "webweb:80");
}

#[test]
fn a_child_fills_the_blocks_of_its_parent() {
    check("{{ lookup('template', 'child.j2') }}", "(base+web)");
}

#[test]
fn an_include_cannot_leave_the_search_path() {
    assert!(project().render("{% include '../row.j2' %}").unwrap_err().message().contains("template not found"));
}

#[test]
fn the_terms_of_a_lookup_are_templates_too() {
    check("{{ lookup('template', '{{ name }}.j2') }}", "for web\n");
}

#[test]
fn a_lookup_joins_texts_and_a_query_does_not() {
    check(
        "{{ [lookup('list', 'a', 'b'), query('list', 'a'), lookup('template', 'x', errors='ignore')] }}",
        "['a,b', ['a'], None]",
    );
}

#[test]
fn a_filter_of_the_project_is_called_directly_and_through_map() {
    check("{{ 1 | arguments(range(2), k=3) }}", "[[1, [0, 1]], {'k': 3}]");
    check("{{ [1] | map('arguments') }}", "[[[1], {}]]");
}
