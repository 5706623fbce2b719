//! `template`, and what the lookup of that name shares with it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use template::{FileOptions, Syntax, TemplateFile};
use value::{DateTime, Map, Value, python};

use super::copy::{DESTINATION, Origin, put};
use super::{Place, require_utf8};
use crate::os::accounts::Accounts;
use crate::os::paths;
use crate::params::joined;

pub(crate) const TEMPLATE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.template",
    summary: "Renders a template into a file.",
    params: joined![
        &[
            Param::path("src"),
            Param::str("newline_sequence"),
            Param::bool("trim_blocks").default_bool(true),
            Param::bool("lstrip_blocks").default_bool(false),
            Param::str("block_start_string"),
            Param::str("block_end_string"),
            Param::str("variable_start_string"),
            Param::str("variable_end_string"),
            Param::str("comment_start_string"),
            Param::str("comment_end_string"),
            Param::str("output_encoding").default_str("utf-8"),
        ],
        DESTINATION,
    ],
    effect: Effect::Files,
    run: render,
    ..ModuleSpec::DEFAULT
};

fn render(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (Some(src), Some(dest)) = (args.opt_str("src"), args.opt_str("dest")) else {
        return Err(Failure::new("src and dest are required"));
    };
    require_utf8("output_encoding", args.str("output_encoding"))?;
    let mut syntax = syntax(args.given());
    syntax.newline = syntax.newline.replace(r"\r", "\r").replace(r"\n", "\n").into();
    if !matches!(&*syntax.newline, "\n" | "\r" | "\r\n") {
        return Err(Failure::new(r"newline_sequence needs to be one of: \n, \r or \r\n"));
    }
    let path = cx.find_file("templates", src).map_err(|failure| failure.at(args.span("src")))?;
    let file = cx.load_template(&path)?;
    let dirs = cx.search_path().into_iter().chain(path.parent().map(Path::to_owned));
    let search_path: Vec<PathBuf> = with_templates(dirs).collect();
    let variables = variables(cx, &file, src).with("template_destpath", dest);
    let options =
        FileOptions { syntax, search_path: &search_path, variables: Some(&variables), ..FileOptions::default() };
    let content = python::to_bytes(&cx.templar().render_file(&file, &options)?.to_text());
    put(cx, args, &Origin { path: Some(&path), content: Some(&content) }, &Place::new(cx, dest))
}

/// Ansible's syntax, changed by those of `options` that name a setting of Jinja's.
pub(crate) fn syntax(options: &Map) -> Syntax {
    let mut syntax = Syntax::default();
    for (name, value) in options.fields().filter(|(_, value)| !value.is_none()) {
        syntax.set(name, value);
    }
    syntax
}

/// Each directory, after its `templates`.
pub(crate) fn with_templates(dirs: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    dirs.flat_map(|dir| [dir.join("templates"), dir])
}

/// What a template is told about itself. `name` is how the task called it.
pub(crate) fn variables(cx: &TaskCx<'_>, file: &TemplateFile, name: &str) -> Map {
    let managed = cx.config().ansible_managed.as_deref();
    let variables = Map::with_capacity(4)
        .with("ansible_managed", "Ansible managed")
        .with("template_path", Value::unsafe_text(name))
        .with("template_fullpath", Value::unsafe_text(&paths::text(file.path())))
        .with("template_destpath", Value::None);
    // The rest takes system calls, and next to no template reads it.
    if managed.is_none() && !["template_", "include"].iter().any(|word| file.source().text().contains(word)) {
        return variables;
    }
    let metadata = file.path().metadata().ok();
    let local = |time: jiff::Timestamp| Value::from(DateTime::naive(jiff::tz::TimeZone::system().to_datetime(time)));
    let modified =
        metadata.as_ref().and_then(|metadata| metadata.modified().ok()?.try_into().ok()).map(local).unwrap_or_default();
    let owner = metadata.map(|metadata| Accounts::users().label(metadata.uid())).unwrap_or_default();
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let managed = managed.map(|text| {
        let text = python::strftime(&modified, text).unwrap_or_else(|_| text.to_owned());
        Value::unsafe_text(&text.replace("{host}", &host).replace("{uid}", &owner).replace("{file}", name))
    });
    let mut variables = variables
        .with("template_host", host)
        .with("template_uid", owner)
        .with("template_mtime", modified)
        .with("template_run_date", local(jiff::Timestamp::now()));
    variables.extend(managed.map(|text| ("ansible_managed", text)));
    variables
}
