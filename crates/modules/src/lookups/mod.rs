//! Ansible's lookups, but for `k8s`.

mod files;
mod lists;
mod random;
mod sequence;
mod surroundings;
mod tables;

use engine::{Args, Effect, LookupSpec, Param, TaskCx};
use template::{Error, ErrorKind, Templar};
use value::{Map, Value};

type Found = Result<Vec<Value>, Error>;

pub(crate) const ALL: &[LookupSpec] = &[
    lookup("ansible.builtin.csvfile", "A cell of a CSV or TSV file, by its row's key.", tables::csvfile),
    lookup("ansible.builtin.dict", "The entries of a mapping, each as `key` and `value`.", lists::dict),
    lookup("ansible.builtin.env", "An environment variable of the run.", surroundings::env),
    lookup("ansible.builtin.file", "The text of a file.", files::file),
    lookup("ansible.builtin.fileglob", "The files that fit a pattern, sorted.", files::fileglob),
    lookup("ansible.builtin.first_found", "The first of several files that exists.", files::first_found),
    lookup("ansible.builtin.indexed_items", "Each item with its index.", lists::indexed_items),
    lookup("ansible.builtin.ini", "A value from an INI or properties file.", tables::ini),
    lookup("ansible.builtin.items", "The items of lists, flattened once.", |_, _, terms, _| Ok(lists::flatten(terms))),
    LookupSpec {
        effect: Effect::External,
        ..lookup("ansible.builtin.lines", "The lines that a shell command prints.", surroundings::lines)
    },
    lookup("ansible.builtin.list", "Its terms, as they are.", |_, _, terms, _| Ok(terms.to_vec())),
    lookup("ansible.builtin.nested", "Every combination of the items of several lists.", lists::nested),
    lookup(
        "ansible.builtin.password",
        "A random password, kept in a file unless that is `/dev/null`.",
        random::password,
    ),
    LookupSpec {
        effect: Effect::External,
        ..lookup("ansible.builtin.pipe", "What a shell command prints.", surroundings::pipe)
    },
    lookup("ansible.builtin.random_choice", "One of its terms.", random::choice),
    lookup("ansible.builtin.sequence", "A range of numbers, as text.", sequence::sequence),
    lookup("ansible.builtin.subelements", "Each item, paired with each entry of a list inside it.", lists::subelements),
    lookup("ansible.builtin.template", "A rendered template file.", files::template),
    lookup("ansible.builtin.together", "Several lists, side by side.", lists::together),
    lookup("ansible.builtin.unvault", "The text of a file, decrypted and untrimmed.", files::unvault),
    lookup("ansible.builtin.url", "The content at a URL.", surroundings::url),
    lookup(
        "ansible.builtin.varnames",
        "The names of the variables that fit a regular expression.",
        surroundings::varnames,
    ),
    lookup("ansible.builtin.vars", "A variable, by name.", surroundings::vars),
    lookup("community.general.cartesian", "As `nested`.", lists::nested),
    lookup("community.general.flattened", "The items of lists, at any depth.", |_, _, terms, _| {
        Ok(lists::flatten_fully(terms))
    }),
    lookup(
        "community.general.random_string",
        "Random text, with a least number of each class of character.",
        random::string,
    ),
];

const fn lookup(
    name: &'static str,
    summary: &'static str,
    run: fn(&TaskCx<'_>, &Templar<'_>, &[Value], &Map) -> Found,
) -> LookupSpec {
    LookupSpec { name, aliases: &[], summary, effect: Effect::ReadOnly, run }
}

/// A lookup's options. As in Ansible, those that it does not know are passed over.
fn options(cx: &TaskCx<'_>, lookup: &str, params: &'static [Param], given: &Map) -> Result<Args, Error> {
    let mut known = given.clone();
    known.retain(|name, _| params.iter().any(|param| param.answers_to(&name.to_text())));
    Args::validate(cx, lookup, params, &known).map_err(|failure| Error::of(ErrorKind::Options, failure.message()))
}

/// Splits a term such as `path length=8` into its plain words and the options, which win over `given`.
fn inline_options(lookup: &str, params: &[Param], term: &Value, given: &Map) -> Result<(String, Map), Error> {
    let mut inline = engine::parse_key_values(&term.to_text())?;
    let words = inline.remove("_raw_params").map(|words| words.to_string()).unwrap_or_default();
    if let Some((name, _)) = inline.fields().find(|(name, _)| !params.iter().any(|param| param.answers_to(name))) {
        return Err(Error::new(format!("Unrecognized parameter(s) given to {lookup} lookup: {name}")));
    }
    Ok((words, given.iter().chain(&inline).collect()))
}

fn each(terms: &[Value], find: impl FnMut(&Value) -> Result<Value, Error>) -> Found {
    terms.iter().map(find).collect()
}
