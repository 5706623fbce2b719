//! `ini` and `csvfile`.

use engine::{Args, Param, TaskCx};
use template::regex::{Flags, Regex};
use template::{Error, Templar};
use value::{Map, Value};

use super::{Found, files, inline_options, options};
use crate::files::require_utf8;

pub(super) fn ini(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    const OPTIONS: &[Param] = &[
        Param::str("file").default_str("ansible.ini"),
        Param::str("type").choices(&["ini", "properties"]).default_str("ini"),
        Param::str("section").default_str("global"),
        Param::raw("default").default_str(""),
        Param::bool("re"),
        Param::bool("case_sensitive"),
        Param::bool("allow_no_value").alias("allow_none"),
        Param::bool("interpolation").default_bool(true),
        Param::str("encoding"),
    ];
    let mut found = Vec::new();
    for term in terms {
        let (key, args, text) = open(cx, "ini", OPTIONS, term, given)?;
        let fold = |name: &str| if args.bool("case_sensitive") { name.to_owned() } else { name.to_lowercase() };
        let entries = section(&text, &args, &fold)?;
        let finish = |value: &Value| {
            if args.bool("interpolation") {
                interpolate(&value.to_text(), &entries, &fold, 10).map(Value::from)
            } else {
                Ok(value.clone())
            }
        };
        if args.bool("re") {
            let regex = Regex::new(&key, Flags::default())?;
            for (name, value) in entries.fields() {
                found.extend(regex.match_start(name)?.map(|_| finish(value)).transpose()?);
            }
            continue;
        }
        match entries.get(&fold(&key)) {
            Some(Value::None) => {}
            Some(value) => found.push(finish(value)?),
            None => found.push(args.value("default")),
        }
    }
    Ok(found)
}

/// The key, the options and the file's text.
fn open(
    cx: &TaskCx<'_>,
    lookup: &str,
    params: &'static [Param],
    term: &Value,
    given: &Map,
) -> Result<(String, Args, String), Error> {
    let (key, written) = inline_options(lookup, params, term, given)?;
    if key.is_empty() {
        return Err(Error::new("Search key is required but was not found"));
    }
    let args = options(cx, lookup, params, &written)?;
    require_utf8("encoding", args.str("encoding"))?;
    let text = files::read(cx, lookup, args.str("file"))?.trim_start_matches('\u{feff}').to_owned();
    Ok((key, args, text))
}

/// The wanted section's entries over those of `DEFAULT`, as Python's `configparser` reads them.
fn section(text: &str, args: &Args, fold: &dyn Fn(&str) -> String) -> Result<Map, Error> {
    let (file, is_properties) = (args.str("file"), args.str("type") == "properties");
    let wanted = if is_properties { "" } else { args.str("section") };
    let mut sections = Value::from(Map::from_iter(is_properties.then(|| ("", Map::new()))));
    let (mut current, mut last) = ("", None::<(String, usize)>);
    for (index, line) in text.lines().enumerate() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some((key, _)) = last.as_ref().filter(|(_, outer)| indent > *outer) {
            let value = sections.entry(&[current, key]);
            *value = format!("{value}\n{content}").into();
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            (current, last) = (name, None);
            sections.entry(&[name]).make_map();
        } else {
            let (key, value) =
                content.split_once(['=', ':']).map_or((content, None), |(key, value)| (key.trim(), Some(value.trim())));
            if sections.get(current).is_none() || (value.is_none() && !args.bool("allow_no_value")) {
                return Err(Error::new(format!(
                    "line {} of {file} is neither a section nor an entry of one",
                    index + 1
                )));
            }
            if sections.entry(&[current]).make_map().insert(fold(key), value).is_some() {
                return Err(Error::new(format!("Duplicate option in '{file}': '{key}' in line {}", index + 1)));
            }
            last = Some((fold(key), indent));
        }
    }
    let own = sections[wanted].as_map().ok_or_else(|| Error::new(format!("No section '{wanted}' in {file}")))?;
    Ok(sections["DEFAULT"].as_map().into_iter().flatten().chain(own).collect())
}

/// Fills in each `%(name)s`.
fn interpolate(text: &str, entries: &Map, fold: &dyn Fn(&str) -> String, depth_left: usize) -> Result<String, Error> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        filled += before;
        if let Some(after) = after.strip_prefix('%') {
            filled.push('%');
            rest = after;
            continue;
        }
        let reference = after.strip_prefix('(').and_then(|after| after.split_once(")s")).filter(|_| depth_left > 0);
        let (value, after) =
            reference.and_then(|(name, after)| Some((entries.get(&fold(name))?, after))).ok_or_else(|| {
                Error::new("'%' must be followed by '%' or '(name)s' of another entry")
                    .hint("pass `interpolation=false` to read it as it is")
            })?;
        filled += &interpolate(&value.to_text(), entries, fold, depth_left - 1)?;
        value::python::check_size(filled.len() as u64)?;
        rest = after;
    }
    Ok(filled + rest)
}

pub(super) fn csvfile(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    const OPTIONS: &[Param] = &[
        Param::str("file").default_str("ansible.csv"),
        Param::str("delimiter").default_str("TAB"),
        Param::int("col").default_int(1),
        Param::int("keycol").default_int(0),
        Param::raw("default"),
        Param::str("encoding"),
    ];
    let mut found = Vec::new();
    for term in terms {
        let (key, args, text) = open(cx, "csvfile", OPTIONS, term, given)?;
        let delimiter = args.str("delimiter").replace("TAB", "\t").parse();
        let delimiter = delimiter.map_err(|_| Error::new("csvfile: \"delimiter\" must be a 1-character string"))?;
        let cell = |row: &Value, name| value::python::get_item(row, &args.value(name));
        let row = rows(&text, delimiter).into_iter().find(|row| cell(row, "keycol").is_ok_and(|cell| cell == *key));
        let value = row.map_or_else(|| Ok(args.value("default")), |row| cell(&row, "col"))?;
        found.extend(
            value
                .as_list()
                .map_or(std::slice::from_ref(&value), |items| items)
                .iter()
                .filter(|item| !item.is_none())
                .cloned(),
        );
    }
    Ok(found)
}

fn rows(text: &str, delimiter: char) -> Vec<Value> {
    let (mut rows, mut row, mut cell, mut is_quoted) = (Vec::new(), Vec::new(), String::new(), false);
    let mut letters = text.chars().chain(['\n']).peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '"' if is_quoted && letters.next_if_eq(&'"').is_some() => cell.push('"'),
            '"' if is_quoted || cell.is_empty() => is_quoted = !is_quoted,
            _ if is_quoted => cell.push(letter),
            '\r' | '\n' => {
                row.push(std::mem::take(&mut cell));
                rows.push(std::mem::take(&mut row).into());
            }
            _ if letter == delimiter => row.push(std::mem::take(&mut cell)),
            _ => cell.push(letter),
        }
    }
    rows
}
