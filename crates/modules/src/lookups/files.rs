//! Lookups that find and read the project's files.

use std::path::{Path, PathBuf};

use engine::{Param, TaskCx, to_bool};
use template::{Error, ErrorKind, FileOptions, Templar};
use value::{Map, Text, TextKind, Value, python};

use super::{Found, each, options};
use crate::files::source_content;
use crate::files::template::{syntax, variables, with_templates};
use crate::os::paths;

pub(super) fn file(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    const OPTIONS: &[Param] = &[Param::bool("lstrip"), Param::bool("rstrip").default_bool(true)];
    let args = options(cx, "file", OPTIONS, given)?;
    each(terms, |term| {
        let text = read(cx, "file", &term.to_text())?;
        let text = text.trim_start_matches(|letter| args.bool("lstrip") && python::is_space(letter));
        Ok(text.trim_end_matches(|letter| args.bool("rstrip") && python::is_space(letter)).into())
    })
}

pub(super) fn unvault(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    each(terms, |term| Ok(read(cx, "unvault", &term.to_text())?.into()))
}

/// The text of a file in or beside `files`.
pub(super) fn read(cx: &TaskCx<'_>, lookup: &str, name: &str) -> Result<String, Error> {
    let issue = |cause: &str| format!("The '{lookup}' lookup had an issue accessing the file '{name}'. {cause}");
    let path = cx
        .find_file("files", name)
        .map_err(|missing| reworded(&missing, issue("file not found, use -vvvvv to see paths searched")))?;
    let bytes = source_content(cx, &path, true).map_err(|failure| reworded(&failure, issue(failure.message())))?;
    Ok(python::to_text(&bytes))
}

fn reworded(failure: &engine::Failure, message: String) -> Error {
    let mut diagnostic = failure.diagnostic().clone();
    diagnostic.message = message;
    diagnostic.into()
}

pub(super) fn template(cx: &TaskCx<'_>, templar: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    let flag = |name| given.get(name).and_then(to_bool);
    let (convert_data, native) = (flag("convert_data").unwrap_or(true), flag("jinja2_native").unwrap_or(false));
    let stays_text = !convert_data || (templar.settings().native && !native);
    let mut delimiters = given.clone();
    delimiters.retain(|name, _| {
        name.as_str().is_some_and(|name| name.starts_with("variable_") || name.starts_with("comment_"))
    });
    each(terms, |term| {
        let name = term.to_text();
        let path = cx.find_file("templates", &name).map_err(|missing| {
            reworded(&missing, format!("the template file {name} could not be found for the lookup"))
        })?;
        let file = cx.load_template(&path)?;
        let own_dir = path.parent().map(Path::to_owned);
        let search_path: Vec<PathBuf> =
            own_dir.into_iter().chain(with_templates(cx.search_path().into_iter())).collect();
        let mut variables = variables(cx, &file, &name);
        variables.extend(given["template_vars"].as_map().into_iter().flatten());
        let options = FileOptions {
            syntax: syntax(&delimiters),
            search_path: &search_path,
            variables: Some(&variables),
            convert_data,
            native,
        };
        let rendered = templar.render_file(&file, &options)?;
        Ok(if stays_text { Text::new(&rendered.to_text(), TextKind::Native).into() } else { rendered })
    })
}

pub(super) fn fileglob(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    let matches = |term: &Value| {
        let term = term.to_text();
        let dirs = match paths::dirname(&term) {
            "" => cx.search_path().into_iter().flat_map(|dir| [dir.join("files"), dir]).collect(),
            dir => Vec::from_iter(cx.find_file("files", dir).ok()),
        };
        let files_in = |dir: &PathBuf| {
            let found = paths::glob(dir, paths::basename(&term)).into_iter().map(|name| dir.join(name));
            found.filter(|path| path.is_file()).map(|path| paths::text(&path).into()).collect::<Vec<Value>>()
        };
        dirs.iter().map(files_in).find(|files| !files.is_empty()).unwrap_or_default()
    };
    Ok(terms.iter().flat_map(matches).collect())
}

pub(super) fn first_found(cx: &TaskCx<'_>, templar: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    let mut search = Search { templar, options: given.clone(), given, candidates: Vec::new() };
    search.add(&if terms.is_empty() { given["files"].clone() } else { terms.to_vec().into() })?;

    // As a loop, it looks where the task's module keeps its files.
    let is_loop = |task: &&engine::Task| {
        task.repeat.as_ref().and_then(|repeat| repeat.lookup.as_ref()).is_some_and(|name| name.ends_with("first_found"))
    };
    let action = cx.task().filter(is_loop).map_or("", |task| &task.action_name);
    let subdir = [("template", "templates"), ("var", "vars")]
        .into_iter()
        .find(|(word, _)| action.contains(word))
        .map_or("files", |(_, subdir)| subdir);
    match search.candidates.iter().find_map(|name| cx.find_file(subdir, name).ok()) {
        Some(path) => Ok(vec![paths::text(&paths::normalize(&path)).into()]),
        None if to_bool(&search.options["skip"]) == Some(true) => Ok(Vec::new()),
        None => Err(Error::of(ErrorKind::Lookup, "No file was found when using first_found.")),
    }
}

struct Search<'a> {
    templar: &'a Templar<'a>,
    given: &'a Map,
    /// A term that is a mapping replaces them.
    options: Map,
    candidates: Vec<String>,
}

impl Search<'_> {
    fn add(&mut self, term: &Value) -> Result<(), Error> {
        let files = match term {
            Value::List(terms) | Value::Tuple(terms) => return terms.iter().try_for_each(|term| self.add(term)),
            Value::Map(options) => {
                self.options = self.given.iter().chain(options).collect();
                &options["files"]
            }
            Value::Text(_) | Value::None => term,
            _ => {
                return Err(Error::new(format!(
                    "Invalid term supplied, can handle string, mapping or list of strings but got: {}",
                    term.type_name()
                )));
            }
        };
        let (files, dirs) = (self.names(files, &[',', ';'])?, self.names(&self.options["paths"], &[',', ':', ';'])?);
        let dirs = if self.options["paths"].is_truthy() { dirs } else { vec![String::new()] };
        self.candidates.extend(dirs.iter().flat_map(|dir| files.iter().map(|file| paths::join(dir, file))));
        Ok(())
    }

    /// A name that needs an undefined variable is left out.
    fn names(&self, written: &Value, separators: &[char]) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        for item in
            super::lists::flatten_fully(std::slice::from_ref(written)).into_iter().filter(|item| !item.is_none())
        {
            match self.templar.template(&item) {
                Err(error) if error.is_undefined() => {}
                name => {
                    names.extend(name?.to_text().split(separators).filter(|name| !name.is_empty()).map(str::to_owned))
                }
            }
        }
        Ok(names)
    }
}
