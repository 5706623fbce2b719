//! Filters that take a regular expression.

use std::sync::Arc;

use value::Value;

use super::Filter;
use crate::plugin::Origin::Ansible;
use crate::plugin::{Arg, Call, expected};
use crate::regex::{self, Flags, Match, Regex};
use crate::{Error, Result, limits};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["regex_replace"], "Replaces each match of a pattern.", replace),
    Ansible.plugin(&["regex_search"], "The first match of a pattern, or some of its groups.", search),
    Ansible.plugin(&["regex_findall"], "Every match of a pattern.", find_all),
    Ansible.plugin(&["regex_escape"], "A pattern that matches just this text.", escape),
];

pub(crate) fn compile(pattern: &str, ignore_case: Arg<'_>, multiline: Arg<'_>) -> Result<Arc<Regex>> {
    Regex::new(pattern, Flags { ignore_case: ignore_case.flag()?, multiline: multiline.flag()?, dot_all: false })
}

fn replace(call: Call<'_>) -> Result<Value> {
    let [pattern, replacement, ignore_case, multiline, count, mandatory] =
        call.bind(["pattern", "replacement", "ignorecase", "multiline", "count", "mandatory_count"])?;
    let (regex, text) = (compile(pattern.str_or("")?, ignore_case, multiline)?, call.text()?);
    let (replaced, found) = match usize::try_from(count.int_or(0)?) {
        Ok(count) => regex.replace(&text, replacement.str_or("")?, count)?,
        Err(_) => (text.to_string(), 0),
    };
    if mandatory.flag()? && mandatory.or(0) != Value::from(found) {
        return Err(Error::new(format!(
            "the pattern should match {} times, but matches {found} times",
            mandatory.or(0)
        )));
    }
    Ok(replaced.into())
}

fn search(call: Call<'_>) -> Result<Value> {
    let pattern = call.args.positional.first().or(call.args.get("regex"));
    let pattern = pattern.ok_or_else(|| Error::new("missing required argument 'regex'"))?;
    let flag = |name| call.args.get(name).is_some_and(Value::is_truthy);
    let flags = Flags { ignore_case: flag("ignorecase"), multiline: flag("multiline"), dot_all: false };
    let regex = Regex::new(pattern.as_str().ok_or_else(|| expected("a pattern", pattern))?, flags)?;
    let wanted = call.args.skip(1).positional.iter().map(|group| group_index(group, &regex));
    let (wanted, text) = (wanted.collect::<Result<Vec<_>>>()?, call.text()?);
    let Some(found) = regex.search(&text)? else { return Ok(Value::None) };
    if wanted.is_empty() {
        return Ok(found.group(0).into());
    }
    let group = |index: Option<usize>| Ok(found.group(index.ok_or_else(|| Error::new("no such group"))?).into());
    wanted.into_iter().map(group).collect::<Result<Vec<Value>>>().map(Value::from)
}

/// The group that `\1` or `\g<name>` names. That the pattern lacks it is an error only if something matches.
fn group_index(reference: &Value, regex: &Regex) -> Result<Option<usize>> {
    let unknown = || Error::new(r"Unknown argument: name a group as '\1' or '\g<name>'");
    let reference = reference.as_str().and_then(|text| text.strip_prefix('\\')).ok_or_else(unknown)?;
    if let Some((name, _)) = reference.strip_prefix("g<").and_then(|named| named.rsplit_once('>')) {
        return Ok(regex.group_named(name));
    }
    let digits = reference.split(|letter: char| !letter.is_ascii_digit()).next().unwrap_or_default();
    Ok(Some(digits.parse().map_err(|_| unknown())?).filter(|index| *index <= regex.group_count()))
}

fn find_all(call: Call<'_>) -> Result<Value> {
    let [pattern, multiline, ignore_case] = call.bind(["regex", "multiline", "ignorecase"])?;
    let (regex, text) = (compile(pattern.str()?, ignore_case, multiline)?, call.text()?);
    let group = |found: &Match<'_>, index| Value::from(found.group(index).unwrap_or_default());
    let shown = |found: Match<'_>| match regex.group_count() {
        only @ (0 | 1) => group(&found, only),
        several => Value::tuple((1..=several).map(|index| group(&found, index))),
    };
    limits::collect(regex.find_all(&text).map(|found| found.map(shown)))
}

fn escape(call: Call<'_>) -> Result<Value> {
    match call.bind(["re_type"])?[0].str_or("python")? {
        "python" => Ok(regex::escape(&call.text()?).into()),
        "posix_basic" => Ok(regex::escape_each(&call.text()?, "].[^$*\\").into()),
        other => Err(Error::new(format!("Invalid regex type ({other}): use python or posix_basic"))),
    }
}
