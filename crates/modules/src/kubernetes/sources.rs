//! Where a task's objects come from: `definition`, `src` or `template`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use engine::{Args, Failure, TaskCx, to_bool};
use parking_lot::Mutex;
use template::{FileOptions, Syntax, TemplateFile};
use value::{Map, Value};

use super::object::definitions::{Defaults, completed, documents, parse};
use crate::os::Capped;
use crate::web::get_url::{self, GET_URL};

/// The objects that a task describes. With no source, that is one made of its top-level arguments.
pub(super) fn objects(cx: &TaskCx<'_>, args: &Args) -> Result<Vec<Value>, Failure> {
    let given = |name| args.get(name).filter(|value| value.is_truthy());
    let found = match (given("resource_definition"), given("template"), given("src")) {
        (Some(definition), ..) => documents(definition).map_err(unloadable)?,
        (_, Some(templates), _) => rendered(cx, templates)?,
        (.., Some(src)) => fetched(cx, &src.to_text())?,
        (None, None, None) => vec![value::value!({})],
    };
    let given = args.given();
    let defaults = Defaults {
        kind: &given["kind"],
        api_version: &args.value("api_version"),
        name: &given["name"],
        namespace: &given["namespace"],
        generate_name: &given["generate_name"],
    };
    completed(found, defaults).map_err(unloadable)
}

fn unloadable(cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("Failed to load resource definition: {cause}"))
}

/// The documents of a file, which is not a template, or of a URL.
pub(super) fn fetched(cx: &TaskCx<'_>, src: &str) -> Result<Vec<Value>, Failure> {
    if ["http://", "https://"].iter().any(|scheme| src.starts_with(scheme)) {
        return parse(&download(cx, src).map_err(unloadable)?).map_err(unloadable);
    }
    read(cx, &cx.find_file("files", src)?)
}

fn download(cx: &TaskCx<'_>, url: &str) -> Result<String, Failure> {
    // The task's own connection parameters are for the cluster, not for this server.
    let settings = Args::for_module(cx, &GET_URL, &Map::new().with("url", url).with("dest", ""))?;
    let (mut file, mut content) = (get_url::download(cx, &settings, url)?, Capped::default());
    std::io::copy(&mut file, &mut content).map_err(|error| Failure::new(error.to_string()))?;
    String::from_utf8(content.0).map_err(|error| Failure::new(error.to_string()))
}

/// A file is parsed once for as long as the engine keeps its text, which is until it changes.
fn read(cx: &TaskCx<'_>, path: &Path) -> Result<Vec<Value>, Failure> {
    type Parsed = (Weak<TemplateFile>, Vec<Value>);
    static PARSED: Mutex<BTreeMap<PathBuf, Parsed>> = Mutex::new(BTreeMap::new());
    let file = cx.load_template(path)?;
    if let Some((_, documents)) = PARSED.lock().get(path).filter(|(parsed, _)| parsed.as_ptr() == Arc::as_ptr(&file)) {
        return Ok(documents.clone());
    }
    let documents = parse(file.source().text()).map_err(|cause| unloadable(format!("{}: {cause}", path.display())))?;
    let mut parsed = PARSED.lock();
    parsed.retain(|_, (file, _)| file.strong_count() > 0);
    parsed.insert(path.into(), (Arc::downgrade(&file), documents.clone()));
    Ok(documents)
}

fn rendered(cx: &TaskCx<'_>, templates: &Value) -> Result<Vec<Value>, Failure> {
    let search_path: Vec<PathBuf> = cx.search_path().into_iter().flat_map(|dir| [dir.join("templates"), dir]).collect();
    let mut found = Vec::new();
    for template in templates.as_list().map_or(std::slice::from_ref(templates), |templates| templates) {
        let Some(name) = template.as_str().or(template["path"].as_str()) else {
            return Err(Failure::new("Please specify path for template.").hint("give a path, or a map with `path`"));
        };
        let file = cx.load_template(&cx.find_file("templates", name)?)?;
        let options = FileOptions { syntax: syntax(template)?, search_path: &search_path, ..FileOptions::default() };
        let text = cx.templar().render_file(&file, &options)?.to_text();
        found.extend(parse(&text).map_err(|cause| unloadable(format!("{name}, once rendered: {cause}")))?);
    }
    Ok(found)
}

fn syntax(template: &Value) -> Result<Syntax, Failure> {
    let mut syntax = Syntax::default();
    for (name, value) in
        template.as_map().into_iter().flat_map(|map| map.fields()).filter(|(_, value)| !value.is_none())
    {
        let value = match name {
            "trim_blocks" | "lstrip_blocks" => to_bool(value).unwrap_or(false).into(),
            "newline_sequence" => match value.to_text().replace(r"\n", "\n").replace(r"\r", "\r").as_str() {
                newline @ ("\n" | "\r" | "\r\n") => newline.into(),
                _ => return Err(Failure::new(r"newline_sequence needs to be one of: \n, \r or \r\n")),
            },
            "variable_start_string" | "variable_end_string" | "block_start_string" | "block_end_string" => {
                value.clone()
            }
            _ => continue,
        };
        syntax.set(name, &value);
    }
    Ok(syntax)
}
