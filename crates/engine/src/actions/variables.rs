//! `set_fact`, `include_vars` and `set_stats`.

use std::path::{Path, PathBuf};

use template::Host;
use template::regex::{Flags, Regex};
use value::{Map, Value, value};

use super::BASE;
use crate::load::{entries, is_identifier};
use crate::{Args, Config, Failure, ModuleSpec, Outcome, Param, ParamType, Rule, TaskCx, to_bool};

/// Symbolic links can make a directory its own descendant.
const MAX_DIRECTORY_DEPTH: i64 = 16;

pub(super) const SET_FACT: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.set_fact",
    summary: "Sets variables for the rest of the run.",
    params: &[Param::bool("cacheable").default_bool(false)],
    open: true,
    run: set_fact,
    ..BASE
};

pub(super) const INCLUDE_VARS: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.include_vars",
    summary: "Reads variables from a file, or from the files of a directory.",
    params: &[
        Param::str("file").alias("_raw_params"),
        Param::str("dir"),
        Param::str("name"),
        Param::int("depth").default_int(0),
        Param::str("files_matching"),
        Param::raw("ignore_files"),
        Param::list("extensions").elements(ParamType::Str),
        Param::bool("ignore_unknown_extensions").default_bool(false),
        Param::str("hash_behaviour").choices(&["replace", "merge"]),
    ],
    rules: &[Rule::MutuallyExclusive(&["file", "dir"]), Rule::RequiredOneOf(&["file", "dir"])],
    run: include_vars,
    ..BASE
};

pub(super) const SET_STATS: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.set_stats",
    summary: "Adds figures to the run's report.",
    params: &[
        Param::dict("data"),
        Param::bool("aggregate").default_bool(true),
        Param::bool("per_host").default_bool(false),
    ],
    run: set_stats,
    ..BASE
};

fn set_fact(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let mut facts = Map::with_capacity(args.given().len());
    for (name, value) in args.given().iter().filter(|(name, _)| **name != "cacheable") {
        let is_word = |text: &str| ["true", "false", "yes", "no"].iter().any(|word| word.eq_ignore_ascii_case(text));
        let flag =
            value.as_str().filter(|text| is_word(text) && !cx.config().template.native).and_then(|_| to_bool(value));
        facts.insert(variable_name(cx, name)?, flag.map_or_else(|| value.clone(), Value::from));
    }
    if facts.is_empty() {
        return Err(Failure::new("No key/value pairs provided, at least one is required for this action to succeed"));
    }
    Ok(Map::with_capacity(3).with("ansible_facts", facts).into())
}

fn set_stats(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let entries = args.map("data").into_iter().flatten();
    let data: Map =
        entries.map(|(name, value)| Ok((variable_name(cx, name)?, value))).collect::<Result<_, Failure>>()?;
    let stats = value!({"data": data, "per_host": args.bool("per_host"), "aggregate": args.bool("aggregate")});
    Ok(Outcome::unchanged().with("ansible_stats", stats))
}

fn variable_name(cx: &TaskCx<'_>, written: &Value) -> Result<Value, Failure> {
    let name = cx.templar().template(written)?;
    if is_identifier(&name) {
        return Ok(name);
    }
    Err(Failure::new(format!(
        "The variable name '{name}' is not valid. Variables must start with a letter or underscore character, \
         and contain only letters, numbers and underscores."
    )))
}

fn include_vars(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (files, mut variables) = read_files(cx, args).map_err(|failure| {
        let message = failure.message().to_owned();
        failure
            .with("message", message)
            .with("ansible_facts", Map::new())
            .with("ansible_included_var_files", value!([]))
    })?;
    if let Some(name) = args.opt_str("name").filter(|name| !name.is_empty()) {
        variables = Map::new().with(name, variables);
    }
    if args.str("hash_behaviour") == "merge" {
        let mut merged: Map = variables.keys().filter_map(|name| Some((name, cx.variable(name.as_str()?)?))).collect();
        Config { merge_maps: true, ..Config::default() }.combine(&mut merged, &variables);
        variables = merged;
    }
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
    Ok(Map::new().with("ansible_included_var_files", files).with("ansible_facts", variables).into())
}

fn read_files(cx: &TaskCx<'_>, args: &Args) -> Result<(Vec<PathBuf>, Map), Failure> {
    let files = match args.opt_str("dir") {
        Some(dir) => files_in(cx, args, dir).map_err(|failure| failure.at(args.span("dir")))?,
        None => vec![
            cx.find_file("vars", args.str("file").trim_end_matches('\n'))
                .map_err(|failure| failure.at(args.span("file")))?,
        ],
    };
    let mut variables = Map::new();
    for file in &files {
        match cx.load_yaml(file)? {
            Value::Map(more) if variables.is_empty() => variables = more,
            Value::Map(more) => variables.extend(more),
            other if !other.is_truthy() => {}
            _ => return Err(Failure::new(format!("{} must be stored as a dictionary/hash", file.display()))),
        }
    }
    Ok((files, variables))
}

fn files_in(cx: &TaskCx<'_>, args: &Args, dir: &str) -> Result<Vec<PathBuf>, Failure> {
    let base = match cx.role() {
        Some(role) if Path::new(dir).starts_with("vars") => role.path.clone(),
        Some(role) => role.path.join("vars"),
        None => cx.task().map_or(cx.cwd(), |task| task.dir()).to_owned(),
    };
    let root = base.join(cx.config().localize(dir));
    if !root.is_dir() {
        return Err(Failure::new(format!("{} directory does not exist", root.display())));
    }
    let (mut dirs, mut level) = (Vec::new(), vec![root]);
    for _ in 0..Some(args.int("depth")).filter(|depth| *depth > 0).unwrap_or(i64::MAX).min(MAX_DIRECTORY_DEPTH) {
        let below = level.iter().flat_map(|dir| entries(dir)).filter(|path| path.is_dir()).collect();
        dirs.append(&mut std::mem::replace(&mut level, below));
    }
    dirs.sort_by(|first, second| first.as_os_str().cmp(second.as_os_str()));

    let wanted = Regex::new(args.str("files_matching"), Flags::default())?;
    let ignored = match args.value("ignore_files") {
        Value::Text(words) => words.split_whitespace().map(Value::from).collect(),
        other => other,
    };
    let ignored = ignored.items().iter().map(|pattern| Regex::new(&format!("{pattern}$"), Flags::default()));
    let ignored = ignored.collect::<Result<Vec<_>, _>>()?;
    let extensions: Vec<_> =
        if args.has("extensions") { args.strs("extensions").collect() } else { vec!["yaml", "yml", "json"] };

    let mut files = Vec::new();
    for file in dirs.iter().flat_map(|dir| entries(dir)).filter(|path| path.is_file()) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_in_name = |regex: &std::sync::Arc<Regex>| matches!(regex.search(&name), Ok(Some(_)));
        if !is_in_name(&wanted) || ignored.iter().any(is_in_name) {
            continue;
        }
        if file.extension().is_some_and(|found| extensions.iter().any(|known| found == *known)) {
            files.push(file);
        } else if !args.bool("ignore_unknown_extensions") {
            return Err(Failure::new(format!(
                "{} does not have a valid extension: {}",
                file.display(),
                extensions.join(", ")
            )));
        }
    }
    Ok(files)
}
