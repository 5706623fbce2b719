//! `replace`.

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use template::regex::{Flags, Regex};
use value::value;

use super::edit::{self, Edit};
use super::require_utf8;
use crate::params::joined;

pub(crate) const REPLACE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.replace",
    summary: "Replaces each match of a regular expression in a file.",
    params: joined![
        &[
            Param::str("regexp").required(),
            Param::str("replace"),
            Param::str("after"),
            Param::str("before"),
            Param::str("encoding").default_str("utf-8"),
        ],
        edit::PARAMS,
    ],
    effect: Effect::Files,
    run: replace,
    ..ModuleSpec::DEFAULT
};

fn replace(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    require_utf8("encoding", args.str("encoding"))?;
    let edit = Edit::open(cx, args)?;
    edit.require("Path")?;
    let (old, argument) = (edit.text(), |name| edit.argument(name).unwrap_or_default());
    let (after, before) = (argument("after"), argument("before"));
    let lazy = if after.is_empty() || before.is_empty() { "" } else { "?" };
    let pattern = format!("{after}(?P<subsection>.*{lazy}){before}");
    let bounds = Regex::new(&pattern, Flags { dot_all: true, ..Flags::default() })?;
    let Some(section) = bounds.search(old)?.and_then(|found| found.group(bounds.group_named("subsection")?)) else {
        let message = format!("Pattern for before/after params did not match the given file: {pattern}");
        return Ok(Outcome::unchanged().with("rc", 0).with("msg", message));
    };
    let start = section.as_ptr().addr() - old.as_ptr().addr();

    let regex = Regex::new(&argument("regexp"), Flags { multiline: true, ..Flags::default() })?;
    let (section_now, count) = regex.replace(section, &argument("replace"), 0)?;
    let new = [&old[..start], &section_now, &old[start + section.len()..]].concat();
    let saved = edit.save(&new, &format!("{count} replacements made"))?;
    let mut outcome = saved.outcome.with("rc", 0);
    if cx.diff_mode() && new != old {
        let path = &edit.place.written;
        outcome.set("diff", value!({"before_header": path, "before": old, "after_header": path, "after": new}));
    }
    Ok(saved.backup.into_iter().fold(outcome, |outcome, path| outcome.with("backup_file", path)))
}
